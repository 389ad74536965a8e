#include "tools/lib/objects.h"

#include "tools/lib/file_limit.h"
#include "tools/lib/report.h"
#include "util/libc.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

/* Free qualifiers are sought below the ports that the kernel gives to outgoing connections. */
enum {
	SEARCH_FIRST = 16384,
	SEARCH_SPAN = 16000,
	SEARCH_TRIES = 100
};

enum {
	FILES_PER_LISTENER = 2 /* over TCP: one more is for callers on this host */
};

struct object {
	struct object *older;
	DAT_HANDLE handle;
	DAT_RETURN (*release)(DAT_HANDLE);
	const char *label;
	void *memory; /* behind an LMR */
	size_t size;
};

bool objects_adopt(struct objects *objects, DAT_HANDLE handle, DAT_RETURN (*release)(DAT_HANDLE),
		   const char *label)
{
	struct object *object = malloc(sizeof(*object));

	if (!object) {
		release(handle);
		fail("out of memory");
		return false;
	}
	*object = (struct object){ objects->newest, handle, release, label, NULL, 0 };
	objects->newest = object;
	return true;
}

static bool free_newer_than(struct objects *objects, const struct object *kept)
{
	bool ok = true;

	while (objects->newest != kept) {
		struct object *object = objects->newest;

		call_begin();
		if (!call_succeeded(object->label,
				    call_end(object->label, object->release(object->handle))))
			ok = false;
		else if (object->memory)
			munmap(object->memory, object->size);
		objects->newest = object->older;
		free(object);
	}
	return ok;
}

bool objects_free(struct objects *objects)
{
	report_step("teardown");
	return free_newer_than(objects, NULL);
}

static DAT_RETURN free_memory(DAT_HANDLE memory)
{
	free(memory);
	return DAT_SUCCESS;
}

void *make_memory(struct objects *objects, size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		fail("out of memory");
	return memory && objects_adopt(objects, memory, free_memory, "memory free") ? memory : NULL;
}

bool make_cno(struct objects *objects, DAT_CNO_HANDLE *cno)
{
	const DAT_OS_WAIT_PROXY_AGENT no_agent = { 0 };

	return TIMED_CALL("CNO create", dat_cno_create, objects->adapter->ia, no_agent, cno) &&
	       objects_adopt(objects, *cno, dat_cno_free, "CNO free");
}

bool make_evd(struct objects *objects, size_t length, DAT_EVD_FLAGS flags, DAT_CNO_HANDLE cno,
	      DAT_EVD_HANDLE *evd)
{
	const struct adapter *adapter = objects->adapter;
	DAT_COUNT allowed = (DAT_COUNT)MIN(length, (size_t)adapter->limits.max_evd_qlen);

	return TIMED_CALL("EVD create", dat_evd_create, adapter->ia, allowed, cno, flags, evd) &&
	       objects_adopt(objects, *evd, dat_evd_free, "EVD free");
}

static bool fail_to_register(size_t size, DAT_RETURN code)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
		return fail("cannot register %zu bytes: %s", size, return_words(code));
	return fail(
		"cannot register %zu bytes: %s; locked memory is limited to %ju bytes (ulimit -l)",
		size, return_words(code), (uintmax_t)limit.rlim_cur);
}

bool make_buffer(struct objects *objects, size_t size, DAT_MEM_PRIV_FLAGS rights,
		 struct buffer *buffer)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	DAT_REGION_DESCRIPTION region = { .for_va = memory };
	DAT_VLEN registered_size;
	DAT_VADDR registered_address;

	if (memory == MAP_FAILED)
		return fail("cannot allocate %zu bytes: %s", size, strerror(errno));
	*buffer = (struct buffer){ .bytes = memory, .size = size };
	call_begin();

	DAT_RETURN code = dat_lmr_create(objects->adapter->ia, DAT_MEM_TYPE_VIRTUAL, region, size,
					 objects->adapter->pz, rights, DAT_VA_TYPE_VA, &buffer->lmr,
					 &buffer->lmr_context, &buffer->rmr_context,
					 &registered_size, &registered_address);

	if (call_end("LMR create", code) != DAT_SUCCESS) {
		fail_to_register(size, code);
	} else if (objects_adopt(objects, buffer->lmr, dat_lmr_free, "LMR free")) {
		objects->newest->memory = memory;
		objects->newest->size = size;
		return true;
	}
	munmap(memory, size);
	return false;
}

bool make_srq(struct objects *objects, DAT_COUNT depth, DAT_SRQ_HANDLE *srq)
{
	const struct adapter *adapter = objects->adapter;
	DAT_SRQ_ATTR attributes = { .max_recv_dtos = depth, .max_recv_iov = 1 };

	return TIMED_CALL("SRQ create", dat_srq_create, adapter->ia, adapter->pz, &attributes,
			  srq) &&
	       objects_adopt(objects, *srq, dat_srq_free, "SRQ free");
}

DAT_EP_ATTR ep_attributes(const struct adapter *adapter, DAT_COUNT receives, DAT_COUNT requests,
			  DAT_COUNT reads)
{
	return (DAT_EP_ATTR){
		.service_type = DAT_SERVICE_TYPE_RC,
		.max_message_size = adapter->limits.max_message_size,
		.max_rdma_size = adapter->limits.max_rdma_size,
		.max_recv_dtos = receives,
		.max_request_dtos = requests,
		.max_recv_iov = 1,
		.max_request_iov = 1,
		.max_rdma_read_in = MIN(reads, adapter->limits.max_rdma_read_per_ep_in),
		.max_rdma_read_out = MIN(reads, adapter->limits.max_rdma_read_per_ep_out),
		.max_rdma_read_iov = 1,
		.max_rdma_write_iov = 1,
	};
}

bool make_ep(struct objects *objects, const struct evds *evds, DAT_SRQ_HANDLE srq,
	     DAT_EP_ATTR *attributes, DAT_EP_HANDLE *ep)
{
	const struct adapter *adapter = objects->adapter;
	bool made;

	if (srq)
		made = TIMED_CALL("EP create", dat_ep_create_with_srq, adapter->ia, adapter->pz,
				  evds->receive, evds->request, evds->connection, srq, attributes,
				  ep);
	else
		made = TIMED_CALL("EP create", dat_ep_create, adapter->ia, adapter->pz,
				  evds->receive, evds->request, evds->connection, attributes, ep);
	return made && objects_adopt(objects, *ep, dat_ep_free, "EP free");
}

const char *shortage_words(DAT_RETURN code, size_t freed)
{
	static _Thread_local char words[192];

	snprintf(words, sizeof(words), "%s", return_words(code));
	if (DAT_GET_TYPE(code) == DAT_INSUFFICIENT_RESOURCES)
		file_limit_explain(words, sizeof(words), FILES_PER_LISTENER * freed);
	return words;
}

/* Listens on all of them or on none; *qualifier is left at the one that failed. */
static DAT_RETURN listen_on_run(struct objects *objects, DAT_EVD_HANDLE requests, size_t count,
				DAT_CONN_QUAL *qualifier)
{
	const struct object *before = objects->newest;

	for (; count > 0; count--, ++*qualifier) {
		DAT_PSP_HANDLE psp;

		call_begin();

		DAT_RETURN code = dat_psp_create(objects->adapter->ia, *qualifier, requests,
						 DAT_PSP_CONSUMER_FLAG, &psp);

		if (call_end("PSP create", code) == DAT_SUCCESS &&
		    !objects_adopt(objects, psp, dat_psp_free, "PSP free"))
			code = DAT_CLASS_ERROR | DAT_INSUFFICIENT_RESOURCES;
		if (code != DAT_SUCCESS) {
			free_newer_than(objects, before);
			return code;
		}
	}
	return DAT_SUCCESS;
}

bool make_listeners(struct objects *objects, DAT_EVD_HANDLE requests, size_t count, bool anywhere,
		    DAT_CONN_QUAL *first)
{
	for (int tries = anywhere ? SEARCH_TRIES : 1;;) {
		uint32_t random;

		if (anywhere && random_fill(&random, sizeof(random)))
			*first = SEARCH_FIRST + random % SEARCH_SPAN;

		DAT_CONN_QUAL qualifier = *first;
		DAT_RETURN code = listen_on_run(objects, requests, count, &qualifier);
		bool taken = DAT_GET_TYPE(code) == DAT_CONN_QUAL_IN_USE;

		if (code == DAT_SUCCESS)
			return true;
		if (!taken || --tries == 0)
			return fail("cannot listen on port %ju: %s", (uintmax_t)qualifier,
				    taken ? "it is in use; is another server running?"
					  : shortage_words(code, qualifier - *first));
	}
}
