/* Makes each of libdat's 73 calls, and checks its result in the terms of DAT 1.2. */
#include <dat/dat_registry.h>
#include <stdatomic.h>
#include <string.h>

#include "test/system/consumers/pair.h"
#include "test/system/consumers/scenarios.h"
#include "tools/lib/pattern.h"

#define FAILURE(type, subtype) (DAT_CLASS_ERROR | (DAT_RETURN)(type) | (DAT_RETURN)(subtype))
#define BAD_ARGUMENT(position) FAILURE(DAT_INVALID_PARAMETER, DAT_INVALID_ARG##position)
#define GIB ((DAT_VLEN)1 << 30)
#define PLAINLY DAT_COMPLETION_DEFAULT_FLAG

/* Declares an output whose 2.0 form is larger, with guard bytes that must not change. */
#define FENCED(type, name)          \
	struct {                    \
		type value;         \
		uint8_t fence[128]; \
	}(name);                    \
	memset(&(name), FENCE, sizeof(name))
#define CHECK_FENCE(name) \
	CHECK(pattern_check_constant(#name, (name).fence, sizeof((name).fence), FENCE))

enum {
	FENCE = 0x5a,
	SIZE = 4096,
	HALF = SIZE / 2,
	LENGTH = 16
};

static struct adapter adapter;
static struct buffer region;

static bool is_named(DAT_RETURN status, const char *type, const char *subtype)
{
	const char *major, *minor;

	return dat_strerror(status, &major, &minor) == DAT_SUCCESS && strcmp(major, type) == 0 &&
	       strcmp(minor, subtype) == 0;
}

#define CHECK_NAME(subtype) CHECK(is_named(FAILURE(DAT_ABORT, subtype), "DAT_ABORT", #subtype))

/* Tries the codes on both sides of each subtype that 2.0 inserted. */
static void return_codes(void)
{
	const char *major, *minor;
	DAT_HANDLE_TYPE type;

	CHECK_NAME(DAT_INVALID_HANDLE_SRQ);
	CHECK_NAME(DAT_INVALID_HANDLE1);
	CHECK_NAME(DAT_INVALID_STATE_SRQ_IN_USE);
	CHECK_NAME(DAT_PRIVILEGES_READ);
	CHECK_NAME(DAT_THREAD_SAFETY_NOT_FOUND);
	CHECK(is_named(DAT_NOT_IMPLEMENTED, "DAT_NOT_IMPLEMENTED", ""));
	CHECK(is_named(DAT_CONN_QUAL_UNAVAILABLE, "DAT_CONN_QUAL_UNAVAILABLE", ""));
	REFUSED(dat_strerror(DAT_THREAD_SAFETY_NOT_FOUND + 1, &major, &minor),
		DAT_INVALID_PARAMETER);
	REFUSED(dat_strerror(DAT_CONN_QUAL_UNAVAILABLE + DAT_ABORT, &major, &minor),
		DAT_INVALID_PARAMETER);
	CHECK(dat_strerror(0, NULL, &minor) == BAD_ARGUMENT(2));
	CHECK(dat_srq_free(NULL) == FAILURE(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_SRQ));
	CHECK(dat_get_handle_type(NULL, &type) == FAILURE(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE1));
	CHECK(dat_pz_free(adapter.pz) == FAILURE(DAT_INVALID_STATE, DAT_INVALID_STATE_PZ_IN_USE));
}

/* A 2.0 provider can arrive through these calls, and goes on to libdat2. */
static void registry(void)
{
	static const DAT_PROVIDER table;
	DAT_PROVIDER_INFO info = { "other", 1, 2, DAT_FALSE }, listed;
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	CHECK(list_adapters(&listed, 1) == 1);
	CHECK(listed.dapl_version_major == 1 && listed.dapl_version_minor == 2);
	CHECK(dat_registry_add_provider(&table, &info) == DAT_NOT_IMPLEMENTED);
	CHECK(dat_registry_remove_provider(&table, &info) == DAT_NOT_IMPLEMENTED);
	CHECK(dat_ia_open(info.ia_name, LENGTH, &async_evd, &ia) ==
	      FAILURE(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED));
	info.dapl_version_major = 2;
	MUST(dat_registry_add_provider(&table, &info));
	REFUSED(dat_registry_add_provider(&table, &info), DAT_PROVIDER_ALREADY_REGISTERED);
	MUST(dat_registry_remove_provider(&table, &info));
}

static void handles(void)
{
	DAT_IA_HANDLE object, number;
	DAT_HANDLE_TYPE type;
	DAT_CONTEXT context;
	DAT_PZ_PARAM zone;

	MUST(dats_get_ia_handle(adapter.ia, &object));
	MUST(dats_get_ia_handle(object, &number));
	CHECK(object != adapter.ia && number == adapter.ia);
	MUST(dat_get_handle_type(region.lmr, &type));
	CHECK(type == DAT_HANDLE_TYPE_LMR);
	MUST(dat_set_consumer_context(adapter.pz, cookie_of(0xfedcba9876543210U)));
	MUST(dat_get_consumer_context(adapter.pz, &context));
	CHECK(context.as_64 == 0xfedcba9876543210U);
	MUST(dat_pz_query(adapter.pz, DAT_PZ_FIELD_ALL, &zone));
	CHECK(zone.ia_handle == adapter.ia);
}

static void adapter_attributes(void)
{
	FENCED(DAT_IA_ATTR, ia);
	FENCED(DAT_PROVIDER_ATTR, provider);
	DAT_EVD_HANDLE async_evd;

	MUST(dat_ia_query(adapter.ia, &async_evd, DAT_IA_FIELD_ALL, &ia.value,
			  DAT_PROVIDER_FIELD_ALL, &provider.value));
	CHECK_FENCE(ia);
	CHECK_FENCE(provider);
	CHECK(async_evd == adapter.async_evd &&
	      ia.value.ia_address_ptr->sa_family == family_of(&adapter));
	CHECK(ia.value.max_lmr_block_size == UINT32_MAX &&
	      ia.value.max_lmr_virtual_address == UINTPTR_MAX);
	CHECK(ia.value.max_message_size >= 8 << 20 && ia.value.max_message_size <= 2 * GIB);
	CHECK(ia.value.max_rdma_size == ia.value.max_message_size);
	CHECK(ia.value.max_rmr_target_address == UINTPTR_MAX);
	CHECK(ia.value.max_rdma_read_per_ep_out_guaranteed == DAT_TRUE);
	CHECK(ia.value.num_transport_attr == 0 && ia.value.num_vendor_attr == 0 &&
	      !ia.value.vendor_attr);
	CHECK(strcmp(provider.value.provider_name, job.adapter) == 0 &&
	      provider.value.srq_supported == DAT_TRUE);
	CHECK(strcmp(provider.value.provider_specific_attr->name, "DAT_IB_PROVIDER_NAME") == 0);
	MUST(dat_ia_query(adapter.ia, NULL, DAT_IA_FIELD_IA_VENDOR_ATTR, &ia.value, 0, NULL));
	CHECK(dat_ia_query(adapter.ia, NULL, DAT_IA_FIELD_ALL + 1, &ia.value, 0, NULL) ==
	      BAD_ARGUMENT(3));
	CHECK(dat_ia_query(adapter.ia, NULL, DAT_IA_ALL, NULL, 0, NULL) == BAD_ARGUMENT(4));
	CHECK(dat_ia_query(adapter.ia, NULL, 0, NULL, DAT_PROVIDER_FIELD_ALL + 1,
			   &provider.value) == BAD_ARGUMENT(5));
}

static void post_software_event(DAT_EVD_HANDLE evd, void *pointer)
{
	const DAT_EVENT event = { .event_number = DAT_SOFTWARE_EVENT,
				  .event_data.software_event_data.pointer = pointer };

	MUST(dat_evd_post_se(evd, &event));
}

static void event_queues(void)
{
	DAT_EVD_HANDLE evd = evd_create(&adapter, LENGTH, DAT_EVD_SOFTWARE_FLAG);
	FENCED(DAT_EVENT, event);
	DAT_EVD_PARAM param;
	DAT_COUNT more;

	post_software_event(evd, &adapter);
	post_software_event(evd, &region);
	MUST(dat_evd_resize(evd, 4 * LENGTH));
	MUST(dat_evd_set_unwaitable(evd));
	MUST(dat_evd_query(evd, DAT_EVD_FIELD_ALL, &param));
	CHECK(param.evd_qlen >= 4 * LENGTH && (param.evd_state & DAT_EVD_STATE_UNWAITABLE));
	REFUSED(dat_evd_wait(evd, 0, 1, &event.value, &more), DAT_INVALID_STATE);
	MUST(dat_evd_clear_unwaitable(evd));
	CHECK(dat_evd_wait(evd, 0, 1, NULL, &more) == BAD_ARGUMENT(4));
	CHECK(dat_evd_dequeue(evd, NULL) == BAD_ARGUMENT(2) &&
	      dat_evd_post_se(evd, NULL) == BAD_ARGUMENT(2));
	MUST(dat_evd_wait(evd, 0, 1, &event.value, &more));
	CHECK(more == 1 && event.value.event_data.software_event_data.pointer == &adapter);
	MUST(dat_evd_dequeue(evd, &event.value));
	CHECK(event.value.event_number == DAT_SOFTWARE_EVENT && event.value.evd_handle == evd);
	CHECK(event.value.event_data.software_event_data.pointer == &region);
	CHECK_FENCE(event);
	REFUSED(dat_evd_wait(evd, 0, 1, &event.value, &more), DAT_TIMEOUT_EXPIRED);
	MUST(dat_evd_free(evd));
	REFUSED(dat_evd_dequeue(evd, &event.value), DAT_INVALID_HANDLE);
}

static void note_trigger(DAT_PVOID place, DAT_EVD_HANDLE evd)
{
	*(_Atomic(DAT_EVD_HANDLE) *)place = evd;
}

static void notification(void)
{
	static _Atomic(DAT_EVD_HANDLE) announced;
	DAT_EVD_HANDLE evd = evd_create(&adapter, LENGTH, DAT_EVD_SOFTWARE_FLAG), triggered;
	FENCED(DAT_CNO_PARAM, param);
	DAT_CNO_HANDLE cno;

	MUST(dat_cno_create(adapter.ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &cno));
	MUST(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &param.value));
	CHECK(param.value.ia_handle == adapter.ia && !param.value.agent.proxy_agent_func);
	MUST(dat_cno_modify_agent(cno,
				  (DAT_OS_WAIT_PROXY_AGENT){ (void *)&announced, note_trigger }));
	MUST(dat_cno_query(cno, DAT_CNO_FIELD_AGENT, &param.value));
	CHECK(param.value.agent.instance_data == &announced &&
	      param.value.agent.proxy_agent_func == note_trigger);
	CHECK_FENCE(param);
	CHECK(dat_cno_query(cno, DAT_CNO_FIELD_ALL + 1, &param.value) == BAD_ARGUMENT(2));
	MUST(dat_evd_modify_cno(evd, cno));
	MUST(dat_evd_disable(evd));
	post_software_event(evd, NULL);
	REFUSED(dat_cno_wait(cno, 0, &triggered), DAT_QUEUE_EMPTY);
	MUST(dat_evd_enable(evd));
	post_software_event(evd, NULL);
	MUST(dat_cno_wait(cno, JOB_PATIENCE_US, &triggered));
	CHECK(triggered == evd);
	while (announced != evd)
		job_poll("the agent");
	CHECK(dat_cno_free(cno) == FAILURE(DAT_INVALID_STATE, DAT_INVALID_STATE_CNO_IN_USE));
	MUST(dat_evd_free(evd));
	MUST(dat_cno_free(cno));
}

static void memory(void)
{
	const DAT_REGION_DESCRIPTION other = { .for_lmr_handle = region.lmr };
	const DAT_MEM_PRIV_FLAGS rights = DAT_MEM_PRIV_LOCAL_READ_FLAG;
	DAT_LMR_CONTEXT context;
	DAT_LMR_PARAM param;
	DAT_LMR_HANDLE lmr;

	MUST(dat_lmr_query(region.lmr, DAT_LMR_FIELD_ALL, &param));
	CHECK(param.ia_handle == adapter.ia && param.pz_handle == adapter.pz);
	CHECK(param.region_desc.for_va == region.bytes && param.length == SIZE);
	CHECK(param.mem_priv == DAT_MEM_PRIV_ALL_FLAG && param.lmr_context == region.lmr_context);
	CHECK(param.rmr_context == region.rmr_context && param.registered_size == SIZE);
	CHECK(param.registered_address == (uintptr_t)region.bytes);
	CHECK(dat_lmr_query(region.lmr, DAT_LMR_FIELD_ALL + 1, &param) == BAD_ARGUMENT(2));
	CHECK(dat_lmr_create(adapter.ia, DAT_MEM_TYPE_LMR, other, 0, adapter.pz, rights, NULL, NULL,
			     NULL, NULL, NULL) == BAD_ARGUMENT(7));
	MUST(dat_lmr_create(adapter.ia, DAT_MEM_TYPE_LMR, other, 0, adapter.pz, rights, &lmr,
			    &context, NULL, NULL, NULL));
	MUST(dat_lmr_query(lmr, DAT_LMR_FIELD_LMR_CONTEXT | DAT_LMR_FIELD_REGISTERED_SIZE, &param));
	CHECK(param.lmr_context == context && param.registered_size == SIZE);
	MUST(dat_lmr_free(lmr));
	CHECK(dat_lmr_free(lmr) == FAILURE(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_LMR));
}

/* The list is longer than libdat converts at once, and its fault is at the end. */
static void syncing(void)
{
	enum {
		COUNT = 150
	};
	DAT_LMR_TRIPLET list[COUNT];

	for (size_t i = 0; i < COUNT; i++)
		list[i] = local_segment(&region, region.bytes + i, 1);
	MUST(dat_lmr_sync_rdma_read(adapter.ia, list, COUNT));
	MUST(dat_lmr_sync_rdma_write(adapter.ia, list, COUNT));
	MUST(dat_lmr_sync_rdma_write(adapter.ia, NULL, 0));
	CHECK(dat_lmr_sync_rdma_write(adapter.ia, NULL, 1) == BAD_ARGUMENT(2));
	CHECK(dat_lmr_sync_rdma_write(adapter.ia, list, UINT64_MAX) == BAD_ARGUMENT(3));
	list[COUNT - 1].segment_length = SIZE;
	CHECK(dat_lmr_sync_rdma_read(adapter.ia, list, COUNT) == BAD_ARGUMENT(2));
	list[COUNT - 1].segment_length = 4 * GIB + 1;
	REFUSED(dat_lmr_sync_rdma_write(adapter.ia, list, COUNT), DAT_LENGTH_ERROR);
}

/* The mask bits below the attributes name other fields in 2.0, so libdat must convert them. */
static void endpoint_fields(void)
{
	struct end end = end_create(&adapter, NULL);
	DAT_EP_PARAM wanted = { .request_evd_handle = end.receives,
				.ep_attr = { .max_message_size = 4 * GIB,
					     .max_rdma_size = 12345,
					     .max_recv_dtos = 37 } };
	FENCED(DAT_EP_PARAM, param);

	MUST(dat_ep_modify(end.ep,
			   DAT_EP_FIELD_REQUEST_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE |
				   DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE |
				   DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS,
			   &wanted));
	MUST(dat_ep_query(end.ep, DAT_EP_FIELD_ALL, &param.value));
	CHECK_FENCE(param);
	CHECK(param.value.ia_handle == adapter.ia &&
	      param.value.ep_state == DAT_EP_STATE_UNCONNECTED);
	CHECK(param.value.pz_handle == adapter.pz && param.value.recv_evd_handle == end.receives);
	CHECK(param.value.request_evd_handle == end.receives &&
	      param.value.connect_evd_handle == end.news);
	CHECK(param.value.ep_attr.max_message_size == adapter.limits.max_message_size);
	CHECK(param.value.ep_attr.max_rdma_size == 12345 &&
	      param.value.ep_attr.max_recv_dtos == 37);
	CHECK(!param.value.srq_handle && !param.value.ep_attr.ep_provider_specific);
	CHECK(dat_ep_modify(end.ep, DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR, &wanted) == BAD_ARGUMENT(2));
	CHECK(dat_ep_modify(end.ep, DAT_EP_FIELD_SRQ_HANDLE << 1, &wanted) == BAD_ARGUMENT(2));
	CHECK(dat_ep_query(end.ep, DAT_EP_FIELD_SRQ_HANDLE << 1, &wanted) == BAD_ARGUMENT(2));
	CHECK(dat_ep_modify(end.ep, DAT_EP_FIELD_PZ_HANDLE, NULL) == BAD_ARGUMENT(3));
	MUST(dat_ep_free(end.ep));
}

static DAT_EP_STATE state_of(const struct end *end)
{
	DAT_BOOLEAN receives, requests;
	DAT_EP_STATE state;

	MUST(dat_ep_get_status(end->ep, &state, &receives, &requests));
	return state;
}

static DAT_CR_HANDLE await_request(DAT_EVD_HANDLE evd, DAT_HANDLE listener, DAT_CONN_QUAL qualifier)
{
	DAT_CR_ARRIVAL_EVENT_DATA request =
		await_event(evd, DAT_CONNECTION_REQUEST_EVENT).event_data.cr_arrival_event_data;

	CHECK(request.sp_handle.psp_handle == listener && request.conn_qual == qualifier);
	CHECK(request.local_ia_address_ptr->sa_family == family_of(&adapter));
	return request.cr_handle;
}

/* One request is handed off and rejected; the next is accepted, and then duplicated. */
static void public_listeners(void)
{
	DAT_EVD_HANDLE evd = evd_create(&adapter, LENGTH, DAT_EVD_CR_FLAG);
	struct end ends[4];
	DAT_CONN_QUAL first, second;
	DAT_PSP_HANDLE psp, other;
	DAT_PSP_PARAM listener;
	DAT_CR_PARAM request;
	DAT_CR_HANDLE cr;

	for (size_t i = 0; i < 4; i++)
		ends[i] = end_create(&adapter, NULL);
	MUST(dat_psp_create_any(adapter.ia, &first, evd, DAT_PSP_CONSUMER_FLAG, &psp));
	MUST(dat_psp_create_any(adapter.ia, &second, evd, DAT_PSP_CONSUMER_FLAG, &other));
	REFUSED(dat_psp_create(adapter.ia, second, evd, DAT_PSP_CONSUMER_FLAG, &other),
		DAT_CONN_QUAL_IN_USE);
	MUST(dat_psp_free(other));
	MUST(dat_psp_create(adapter.ia, second, evd, DAT_PSP_CONSUMER_FLAG, &other));
	MUST(dat_psp_query(other, DAT_PSP_FIELD_ALL, &listener));
	CHECK(listener.conn_qual == second && listener.evd_handle == evd);

	end_dial(&adapter, &ends[0], first);
	MUST(dat_cr_handoff(await_request(evd, psp, first), second));
	MUST(dat_cr_reject(await_request(evd, other, second)));
	await_event(ends[0].news, DAT_CONNECTION_EVENT_PEER_REJECTED);
	CHECK(state_of(&ends[0]) == DAT_EP_STATE_DISCONNECTED);
	MUST(dat_ep_reset(ends[0].ep));
	end_dial(&adapter, &ends[0], first);
	pair_accept(evd, &ends[0], &ends[1]);

	MUST(dat_ep_dup_connect(ends[2].ep, ends[0].ep, JOB_PATIENCE_US, sizeof("again"), "again",
				DAT_QOS_BEST_EFFORT));
	cr = await_request(evd, psp, first);
	MUST(dat_cr_query(cr, DAT_CR_FIELD_ALL, &request));
	CHECK(strcmp(request.private_data, "again") == 0);
	MUST(dat_cr_accept(cr, ends[3].ep, sizeof("gladly"), "gladly"));
	CHECK(strcmp(await_event(ends[2].news, DAT_CONNECTION_EVENT_ESTABLISHED)
			     .event_data.connect_event_data.private_data,
		     "gladly") == 0);
}

static void reserved_listener(void)
{
	DAT_EVD_HANDLE evd = evd_create(&adapter, LENGTH, DAT_EVD_CR_FLAG);
	struct end active = end_create(&adapter, NULL), passive = end_create(&adapter, NULL);
	DAT_CONN_QUAL qualifier;
	DAT_RSP_PARAM listener;
	DAT_EP_PARAM param;
	DAT_HANDLE point;

	MUST(dat_psp_create_any(adapter.ia, &qualifier, evd, DAT_PSP_CONSUMER_FLAG, &point));
	MUST(dat_psp_free(point));
	MUST(dat_rsp_create(adapter.ia, qualifier, passive.ep, evd, &point));
	MUST(dat_rsp_query(point, DAT_RSP_FIELD_ALL, &listener));
	CHECK(listener.ep_handle == passive.ep && state_of(&passive) == DAT_EP_STATE_RESERVED);
	end_dial(&adapter, &active, qualifier);
	pair_accept(evd, &active, &(struct end){ .news = passive.news });
	MUST(dat_rsp_free(point));
	MUST(dat_ep_query(active.ep, DAT_EP_FIELD_REMOTE_PORT_QUAL, &param));
	CHECK(param.remote_port_qual == qualifier && state_of(&passive) == DAT_EP_STATE_CONNECTED);
	MUST(dat_ep_query(active.ep, DAT_EP_FIELD_EP_ATTR_ALL, &param));
	CHECK(param.ep_attr.ep_transport_specific_count == 1 &&
	      strcmp(param.ep_attr.ep_transport_specific->name, "DAT_CONNECTION_PATH") == 0);
	MUST(dat_ep_disconnect(active.ep, DAT_CLOSE_GRACEFUL_FLAG));
	CHECK(await_event(passive.news, DAT_CONNECTION_EVENT_DISCONNECTED)
		      .event_data.connect_event_data.ep_handle == passive.ep);
}

/* The long segment would be valid if its length were cut to 32 bits. */
static void bad_posts(void)
{
	struct end end = end_create(&adapter, NULL);
	DAT_LMR_TRIPLET good = local_segment(&region, region.bytes, 1), huge = good;
	DAT_RMR_TRIPLET remote = remote_segment(window_of(&region), 0, 1);

	huge.segment_length += 4 * GIB;
	REFUSED(dat_ep_post_send(end.ep, 1, &huge, cookie_of(0), PLAINLY), DAT_LENGTH_ERROR);
	REFUSED(dat_ep_post_recv(end.ep, 1, &huge, cookie_of(0), PLAINLY), DAT_LENGTH_ERROR);
	REFUSED(dat_ep_post_rdma_read(end.ep, 1, &huge, cookie_of(0), &remote, PLAINLY),
		DAT_LENGTH_ERROR);
	REFUSED(dat_ep_post_rdma_write(end.ep, 1, &huge, cookie_of(0), &remote, PLAINLY),
		DAT_LENGTH_ERROR);
	CHECK(dat_ep_post_recv(end.ep, -1, &good, cookie_of(0), PLAINLY) == BAD_ARGUMENT(2));
	CHECK(dat_ep_post_recv(end.ep, 65, &good, cookie_of(0), PLAINLY) == BAD_ARGUMENT(2));
	CHECK(dat_ep_post_recv(end.ep, 1, NULL, cookie_of(0), PLAINLY) == BAD_ARGUMENT(3));
	CHECK(dat_ep_post_rdma_write(end.ep, 1, &good, cookie_of(0), NULL, PLAINLY) ==
	      BAD_ARGUMENT(5));
	CHECK(dat_ep_post_send(end.ep, 1, &good, cookie_of(0), PLAINLY) ==
	      FAILURE(DAT_INVALID_STATE, DAT_INVALID_STATE_EP_UNCONNECTED));
}

static DAT_RMR_CONTEXT bind_window(DAT_RMR_HANDLE rmr, const struct end *end, DAT_LMR_TRIPLET range)
{
	DAT_RMR_BIND_COMPLETION_EVENT_DATA done;
	DAT_RMR_CONTEXT context;

	MUST(dat_rmr_bind(rmr, &range, DAT_MEM_PRIV_ALL_FLAG, end->ep, cookie_of(7), PLAINLY,
			  &context));
	done = await_event(end->requests, DAT_RMR_BIND_COMPLETION_EVENT)
		       .event_data.rmr_completion_event_data;
	CHECK(done.rmr_handle == rmr && done.user_cookie.as_64 == 7 &&
	      done.status == DAT_RMR_BIND_SUCCESS);
	return context;
}

/* Errors must number the arguments as 1.2 does, and a freed LMR's context must be refused. */
static void bad_binds(DAT_RMR_HANDLE rmr, DAT_EP_HANDLE ep)
{
	const DAT_MEM_PRIV_FLAGS all = DAT_MEM_PRIV_ALL_FLAG;
	struct buffer gone = region_create(&adapter, SIZE);
	DAT_LMR_TRIPLET range = local_segment(&gone, gone.bytes, SIZE + 1);
	DAT_RMR_CONTEXT context;

	CHECK(dat_rmr_bind(rmr, &range, all, ep, cookie_of(0), PLAINLY, &context) ==
	      BAD_ARGUMENT(2));
	range.segment_length = SIZE;
	CHECK(dat_rmr_bind(rmr, NULL, all, ep, cookie_of(0), PLAINLY, &context) == BAD_ARGUMENT(2));
	CHECK(dat_rmr_bind(rmr, &range, 0x4000, ep, cookie_of(0), PLAINLY, &context) ==
	      BAD_ARGUMENT(3));
	CHECK(dat_rmr_bind(rmr, &range, all, ep, cookie_of(0), 0x4000, &context) ==
	      BAD_ARGUMENT(6));
	CHECK(dat_rmr_bind(rmr, &range, all, ep, cookie_of(0), PLAINLY, NULL) == BAD_ARGUMENT(7));
	region_free(&gone);
	CHECK(dat_rmr_bind(rmr, &range, all, ep, cookie_of(0), PLAINLY, &context) ==
	      BAD_ARGUMENT(2));
}

/* Writes through a window and reads back. The remote length is one that 32 bits cannot hold. */
static void windows(void)
{
	struct end user = end_create(&adapter, NULL), owner = end_create(&adapter, NULL);
	struct buffer target = region_create(&adapter, SIZE);
	struct window window = { .address = (uintptr_t)target.bytes + HALF };
	DAT_RMR_PARAM param;
	DAT_RMR_HANDLE rmr;

	pair_connect(&adapter, &user, &owner);
	MUST(dat_rmr_create(adapter.pz, &rmr));
	bad_binds(rmr, owner.ep);
	window.context =
		bind_window(rmr, &owner, local_segment(&target, target.bytes + HALF, HALF));
	MUST(dat_rmr_query(rmr, DAT_RMR_FIELD_ALL, &param));
	CHECK(param.pz_handle == adapter.pz && param.lmr_triplet.lmr_context == target.lmr_context);
	CHECK(param.lmr_triplet.virtual_address == window.address &&
	      param.lmr_triplet.segment_length == HALF);
	CHECK(param.mem_priv == DAT_MEM_PRIV_ALL_FLAG && param.rmr_context == window.context);
	CHECK(dat_rmr_query(rmr, DAT_RMR_FIELD_ALL + 1, &param) == BAD_ARGUMENT(2));

	DAT_RMR_TRIPLET remote = remote_segment(window, 0, HALF);

	remote.segment_length = 4 * GIB;
	pattern_fill(region.bytes, 0, HALF, 1);
	post_write(user.ep, local_segment(&region, region.bytes, HALF), remote, 1);
	post_read(user.ep, local_segment(&region, region.bytes + HALF, HALF), remote, 2);
	CHECK(completion_of(poll_event(user.requests)).user_cookie.as_64 == 1);
	CHECK(completion_of(poll_event(user.requests)).transfered_length == HALF);
	message_check(target.bytes + HALF, HALF, 1);
	message_check(region.bytes + HALF, HALF, 1);
	CHECK(dat_lmr_free(target.lmr) == FAILURE(DAT_INVALID_STATE, DAT_INVALID_STATE_LMR_IN_USE));
	bind_window(rmr, &owner, local_segment(&target, target.bytes, HALF));
	bind_window(rmr, &owner, (DAT_LMR_TRIPLET){ 0 });
	MUST(dat_rmr_free(rmr));
	region_free(&target);
}

static DAT_SRQ_HANDLE create_shared_queue(void)
{
	DAT_SRQ_ATTR attr = { .max_recv_dtos = LENGTH, .max_recv_iov = 1 };
	DAT_LMR_TRIPLET buffer = local_segment(&region, region.bytes + HALF, HALF);
	DAT_SRQ_HANDLE srq;
	DAT_SRQ_PARAM param;

	MUST(dat_srq_create(adapter.ia, adapter.pz, &attr, &srq));
	MUST(dat_srq_post_recv(srq, 1, &buffer, cookie_of(9)));
	buffer.segment_length += 4 * GIB;
	REFUSED(dat_srq_post_recv(srq, 1, &buffer, cookie_of(0)), DAT_LENGTH_ERROR);
	MUST(dat_srq_resize(srq, 2 * LENGTH));
	MUST(dat_srq_set_lw(srq, 1));
	MUST(dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &param));
	CHECK(param.srq_state == DAT_SRQ_STATE_OPERATIONAL && param.pz_handle == adapter.pz);
	CHECK(param.max_recv_dtos >= 2 * LENGTH && param.low_watermark == 1);
	CHECK(param.available_dto_count == 1 && param.outstanding_dto_count == 1);
	return srq;
}

static void shared_queue(void)
{
	DAT_SRQ_HANDLE srq = create_shared_queue();
	struct end sender = end_create(&adapter, NULL), sharer = end_create(&adapter, srq);
	DAT_DTO_COMPLETION_EVENT_DATA done;
	DAT_ASYNCH_ERROR_EVENT_DATA alarm;
	DAT_COUNT held = -1, span;
	DAT_EP_PARAM param;

	MUST(dat_ep_set_watermark(sharer.ep, 5, DAT_WATERMARK_INFINITE));
	MUST(dat_ep_query(sharer.ep, DAT_EP_FIELD_SRQ_HANDLE | DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW,
			  &param));
	CHECK(param.srq_handle == srq && param.ep_attr.srq_soft_hw == 5);
	pair_connect(&adapter, &sender, &sharer);
	pattern_fill(region.bytes, 0, HALF, 2);
	post_send(sender.ep, local_segment(&region, region.bytes, HALF - 1), 0);
	done = completion_of(poll_event(sharer.receives));
	CHECK(done.ep_handle == sharer.ep && done.user_cookie.as_64 == 9 &&
	      done.transfered_length == HALF - 1);
	message_check(region.bytes + HALF, HALF - 1, 2);
	alarm = poll_event(adapter.async_evd).event_data.asynch_error_event_data;
	CHECK(alarm.dat_handle == srq && alarm.reason == DAT_SRQ_LOW_WATERMARK_EVENT);
	MUST(dat_ep_recv_query(sharer.ep, &held, &span));
	CHECK(held == 0);
	CHECK(dat_srq_free(srq) == FAILURE(DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_IN_USE));
	MUST(dat_ep_free(sharer.ep));
	MUST(dat_srq_free(srq));
}

static void make_calls(void)
{
	adapter_open(&adapter, job.adapter);
	region = region_create(&adapter, SIZE);
	return_codes();
	registry();
	handles();
	adapter_attributes();
	event_queues();
	notification();
	memory();
	syncing();
	endpoint_fields();
	public_listeners();
	reserved_listener();
	bad_posts();
	windows();
	shared_queue();
	REFUSED(dat_ia_close(adapter.ia, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE);
	MUST(dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
	CHECK(dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG) ==
	      FAILURE(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_IA));
}

void run_calls(void)
{
	job_run(1, 0, make_calls);
}
