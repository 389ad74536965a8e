/* How a closed MPI uses the library that it has loaded: it probes, and receives through an SRQ. */
#include "test/system/consumers/module.h"

#include <dlfcn.h>

#include "test/system/consumers/job.h"
#include "test/system/consumers/version.h"
#include "tools/lib/pattern.h"
#include "tools/lib/usage.h"

/* clang-format off */
#define CALLS(X) \
	X(dat_registry_list_providers) \
	X(dat_ia_openv) \
	X(dat_ia_query) \
	X(dat_ia_close) \
	X(dat_pz_create) \
	X(dat_evd_create) \
	X(dat_evd_wait) \
	X(dat_lmr_create) \
	X(dat_srq_create) \
	X(dat_srq_post_recv) \
	X(dat_ep_create_with_srq) \
	X(dat_psp_create) \
	X(dat_ep_connect) \
	X(dat_cr_accept) \
	X(dat_ep_post_send)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define SLOT(name) __typeof__(name) *name;

#ifdef LINKED
#define FIND(name) calls.name = name;
#define MODULE linked_module
#else
#define FIND(name) calls.name = look_up(library, #name);
#define MODULE_FOR(major) module_for_##major
#define EXPANDED(major) MODULE_FOR(major)
#define MODULE EXPANDED(API_MAJOR)

static void *look_up(void *library, const char *name)
{
	void *call = dlsym(library, name);

	CHECK(call);
	return call;
}
#endif

#define MUST(name, ...) CHECK(calls.name(__VA_ARGS__) == DAT_SUCCESS)

enum {
	PROBED = 10,
	LENGTH = 16,
	FIRST_QUALIFIER = 7471,
	LISTEN_TRIES = 16,
	SIZE = 20000
};

static struct {
	CALLS(SLOT)
} calls;

static struct {
	uint8_t out[SIZE], in[SIZE];
} buffers;

static DAT_IA_HANDLE ia;
static DAT_EVD_HANDLE receives, requests, news;
static DAT_LMR_CONTEXT context;
static DAT_EP_HANDLE ep;

static int descriptors_and_threads(void)
{
	return usage_descriptors() + usage_threads();
}

/* An open that fails must leave nothing behind. */
static void probe(void)
{
	DAT_PROVIDER_INFO infos[PROBED], *list[PROBED];
	DAT_COUNT count;

	for (int i = 0; i < PROBED; i++)
		list[i] = &infos[i];
	MUST(dat_registry_list_providers, PROBED, &count, list);
	for (int i = 0; i < count; i++) {
		DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
		int before = descriptors_and_threads();

		if (calls.dat_ia_open(infos[i].ia_name, LENGTH, &async_evd, &ia) == DAT_SUCCESS) {
			say("DAT %d opened %s, entry %d", API_MAJOR, infos[i].ia_name, i + 1);
			return;
		}
		CHECK(descriptors_and_threads() == before);
	}
	fail("no entry opens");
	job_abort();
}

static DAT_LMR_TRIPLET segment_of(const uint8_t *bytes)
{
	return (DAT_LMR_TRIPLET){ .lmr_context = context,
				  .virtual_address = (uintptr_t)bytes,
				  .segment_length = SIZE };
}

static void create_objects(void)
{
	const DAT_EP_ATTR attr = { .max_message_size = SIZE,
				   .max_request_dtos = LENGTH,
				   .max_request_iov = 1 };
	DAT_SRQ_ATTR srq_attr = { .max_recv_dtos = LENGTH, .max_recv_iov = 1 };
	DAT_LMR_TRIPLET inbox;
	DAT_LMR_HANDLE lmr;
	DAT_SRQ_HANDLE srq;
	DAT_PZ_HANDLE pz;

	MUST(dat_pz_create, ia, &pz);
	MUST(dat_evd_create, ia, LENGTH, NULL, DAT_EVD_DTO_FLAG, &receives);
	MUST(dat_evd_create, ia, LENGTH, NULL, DAT_EVD_DTO_FLAG, &requests);
	MUST(dat_evd_create, ia, LENGTH, NULL, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG, &news);
	MUST(dat_lmr_create, ia, DAT_MEM_TYPE_VIRTUAL,
	     (DAT_REGION_DESCRIPTION){ .for_va = &buffers }, sizeof(buffers), pz,
	     PRIVILEGES(DAT_MEM_PRIV_ALL_FLAG), &lmr, &context, NULL, NULL, NULL);
	MUST(dat_srq_create, ia, pz, &srq_attr, &srq);
	inbox = segment_of(buffers.in);
	MUST(dat_srq_post_recv, srq, 1, &inbox, (DAT_DTO_COOKIE){ .as_ptr = buffers.in });
	MUST(dat_ep_create_with_srq, ia, pz, receives, requests, news, srq, &attr, &ep);
}

/* The next qualifier is tried only if this one is in use, as it is for the second module. */
static DAT_CONN_QUAL listen_somewhere(void)
{
	DAT_PSP_HANDLE psp;

	for (DAT_CONN_QUAL qualifier = FIRST_QUALIFIER;; qualifier++) {
		DAT_RETURN status =
			calls.dat_psp_create(ia, qualifier, news, DAT_PSP_CONSUMER_FLAG, &psp);

		if (status == DAT_SUCCESS)
			return qualifier;
		CHECK(DAT_GET_TYPE(status) == DAT_CONN_QUAL_IN_USE &&
		      qualifier < FIRST_QUALIFIER + LISTEN_TRIES);
	}
}

static void open_adapter(void *library, struct card *own)
{
	DAT_PROVIDER_ATTR provider;
	DAT_IA_ATTR attr;

	(void)library;
	CALLS(FIND)
	probe();
	MUST(dat_ia_query, ia, NULL, DAT_IA_FIELD_ALL, &attr, DAT_PROVIDER_FIELD_ALL, &provider);
	CHECK(provider.dapl_version_major == API_MAJOR && attr.max_rdma_size >= SIZE);
	create_objects();
	*own = (struct card){ pass_address(attr.ia_address_ptr), listen_somewhere() };
}

static DAT_EVENT_DATA await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;
	DAT_COUNT more;

	MUST(dat_evd_wait, evd, JOB_PATIENCE_US, 1, &event, &more);
	CHECK(event.event_number == number);
	return event.event_data;
}

static void dial(struct card *peer)
{
	MUST(dat_ep_connect, ep, &peer->address.bare, peer->qualifier, JOB_PATIENCE_US, 0, NULL,
	     DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
}

static void accept_request(void)
{
	MUST(dat_cr_accept,
	     await(news, DAT_CONNECTION_REQUEST_EVENT).cr_arrival_event_data.cr_handle, ep, 0,
	     NULL);
}

static void send_message(uint64_t seed)
{
	DAT_LMR_TRIPLET outbox = segment_of(buffers.out);

	await(news, DAT_CONNECTION_EVENT_ESTABLISHED);
	pattern_fill(buffers.out, 0, SIZE, seed);
	MUST(dat_ep_post_send, ep, 1, &outbox, (DAT_DTO_COOKIE){ 0 }, DAT_COMPLETION_DEFAULT_FLAG);
}

static void receive_message(uint64_t seed)
{
	DAT_DTO_COMPLETION_EVENT_DATA done =
		await(receives, DAT_DTO_COMPLETION_EVENT).dto_completion_event_data;

	CHECK(done.status == DAT_DTO_SUCCESS && done.transfered_length == SIZE);
	message_check(done.user_cookie.as_ptr, SIZE, seed);
	CHECK(await(requests, DAT_DTO_COMPLETION_EVENT).dto_completion_event_data.status ==
	      DAT_DTO_SUCCESS);
}

static void close_adapter(void)
{
	MUST(dat_ia_close, ia, DAT_CLOSE_ABRUPT_FLAG);
}

const struct module MODULE = { open_adapter,    dial,         accept_request, send_message,
			       receive_message, close_adapter };
