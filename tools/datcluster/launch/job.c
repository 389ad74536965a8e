/*
 * PMIx cannot delete a key, and each commit and fence carries all that a rank has ever put. So
 * there are only two keys, which take turns: a rank may be one beat ahead of its readers.
 */
#include "tools/datcluster/launch/job.h"

#include "tools/lib/report.h"

#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
/* It needs strings.h, and does not include it. */
#include <strings.h>

#include <pmix.h>

static const char *const KEYS[] = { "datcluster.even", "datcluster.odd" };

static pmix_proc_t self;
static uint32_t beat;
static _Atomic uint32_t last_ended;
static _Atomic pmix_status_t fence_status;
static int bell = -1;

static bool succeeded(const char *function, pmix_status_t status)
{
	return status == PMIX_SUCCESS || fail("%s failed: %s", function, PMIx_Error_string(status));
}

static pmix_status_t get(uint32_t rank, const char *key, const pmix_info_t *how, size_t count,
			 pmix_value_t **value)
{
	pmix_proc_t owner = self;

	owner.rank = rank;
	return PMIx_Get(&owner, key, how, count, value);
}

bool job_join(uint32_t *rank, uint32_t *size)
{
	pmix_value_t *value;

	bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (bell < 0)
		return fail("cannot make an eventfd: %m");
	/* PMIx's stores in shared memory lose, or never free, a value that is replaced. */
	setenv("PMIX_MCA_gds", "hash", 1);
	if (!succeeded("PMIx_Init", PMIx_Init(&self, NULL, 0)) ||
	    !succeeded("PMIx_Get", get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, NULL, 0, &value)))
		return false;
	*rank = self.rank;
	*size = value->data.uint32;
	PMIX_VALUE_RELEASE(value);
	return true;
}

/* Runs on PMIx's thread. */
static void end_beat(pmix_status_t status, void *unused)
{
	(void)unused;
	fence_status = status;
	last_ended++;
	eventfd_write(bell, 1);
}

/* The beat's number comes first, so that a reader can tell mail that is stale. */
static bool put(json_object *mail)
{
	pmix_value_t value = { .type = PMIX_BYTE_OBJECT };
	int length = asprintf(&value.data.bo.bytes, "%010" PRIu32 " %s", beat,
			      json_object_to_json_string_ext(mail, JSON_C_TO_STRING_PLAIN));

	json_object_put(mail);
	if (length < 0)
		return fail("out of memory");
	value.data.bo.size = (size_t)length + 1;
	pmix_status_t status = PMIx_Put(PMIX_GLOBAL, KEYS[beat % 2], &value);

	free(value.data.bo.bytes);
	return succeeded("PMIx_Put", status) && succeeded("PMIx_Commit", PMIx_Commit());
}

bool job_post(json_object *mail)
{
	static const pmix_info_t collect = { .key = PMIX_COLLECT_DATA,
					     .value = { .type = PMIX_BOOL, .data.flag = true } };

	beat++;
	if (!put(mail))
		return false;
	pmix_status_t status = PMIx_Fence_nb(NULL, 0, &collect, 1, end_beat, NULL);

	if (status != PMIX_OPERATION_SUCCEEDED)
		return succeeded("PMIx_Fence_nb", status);
	end_beat(PMIX_SUCCESS, NULL);
	return true;
}

bool job_await(int milliseconds)
{
	struct pollfd watch = { .fd = bell, .events = POLLIN };
	eventfd_t rings;

	while (last_ended != beat && poll(&watch, 1, milliseconds) > 0)
		eventfd_read(bell, &rings);
	return last_ended == beat;
}

static bool read_if_fresh(uint32_t rank, const pmix_info_t *how, size_t count, json_object **mail)
{
	pmix_value_t *value = NULL;
	char *text;

	if (get(rank, KEYS[beat % 2], how, count, &value) != PMIX_SUCCESS || !value)
		return false;
	const pmix_byte_object_t *bytes = &value->data.bo;
	bool is_fresh = value->type == PMIX_BYTE_OBJECT && bytes->size &&
			!bytes->bytes[bytes->size - 1] && strtoul(bytes->bytes, &text, 10) == beat;

	if (is_fresh)
		*mail = json_tokener_parse(text);
	PMIX_VALUE_RELEASE(value);
	return is_fresh;
}

bool job_read(uint32_t rank, json_object **mail)
{
	/*
	 * A scope makes the library ask this host's server, and not its own cache. Open MPI 5 drops
	 * what a fence collects, so there PMIX_GET_REFRESH_CACHE must also have the server fetch
	 * it.
	 */
	const pmix_info_t how[] = {
		{ .key = PMIX_DATA_SCOPE,
		  .value = { .type = PMIX_SCOPE, .data.scope = PMIX_REMOTE } },
		{ .key = "pmix.get.refresh", .value = { .type = PMIX_BOOL, .data.flag = true } },
	};

	*mail = NULL;
	if (!succeeded("PMIx's fence", fence_status))
		return false;
	return read_if_fresh(rank, how, 1, mail) || read_if_fresh(rank, how, 2, mail) ||
	       fail("PMIx did not deliver rank %" PRIu32 "'s latest message; use --hosts", rank);
}

void job_leave(void)
{
	PMIx_Finalize(NULL, 0);
}

void job_abort(int status)
{
	PMIx_Abort(status, "datcluster lost touch with its ranks", NULL, 0);
}
