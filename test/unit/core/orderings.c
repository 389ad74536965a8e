/* The core under orderings and faults that a device produces only by chance. */
#include <dat2/dat_ib_extensions.h>
#include <stdlib.h>
#include <string.h>

#include "test/unit/core/fixture.h"
#include "tools/lib/client.h"

enum {
	EVD_LENGTH = 4,
	PATIENCE_US = 30000000
};

static DAT_SRQ_HANDLE srq;
static DAT_EP_HANDLE ep;

static const struct transport_completion success = { .length = 5 };

static struct transport_completion failed(DAT_DTO_COMPLETION_STATUS status)
{
	return (struct transport_completion){ .status = status };
}

/* Tests that loop run once with pushed completions and once with polled ones. */
static void open_adapter(bool reports_when_polled, bool shares_receives)
{
	const DAT_EP_ATTR attributes = { .max_recv_dtos = 4, .max_request_dtos = 4 };
	DAT_SRQ_ATTR shared = { .max_recv_dtos = 4 };
	DAT_PSP_HANDLE psp;

	script.reports_when_polled = reports_when_polled;
	open_scripted(EVD_LENGTH, DAT_EVD_DEFAULT_FLAG);
	OK(dat_psp_create(ia, PORT, evd, DAT_PSP_CONSUMER_FLAG, &psp));
	if (shares_receives) {
		OK(dat_srq_create(ia, pz, &shared, &srq));
		OK(dat_ep_create_with_srq(ia, pz, evd, evd, evd, srq, &attributes, &ep));
	} else {
		OK(dat_ep_create(ia, pz, evd, evd, evd, &attributes, &ep));
	}
}

static DAT_EVENT expect_on(DAT_EVD_HANDLE source, int number)
{
	DAT_EVENT event;
	DAT_COUNT more;

	OK(dat_evd_wait(source, PATIENCE_US, 1, &event, &more));
	ck_assert_int_eq(event.event_number, number);
	return event;
}

static DAT_EVENT expect(int number)
{
	return expect_on(evd, number);
}

static void expect_completion(uint64_t number, DAT_DTO_COMPLETION_STATUS status)
{
	DAT_EVENT event = expect(DAT_DTO_COMPLETION_EVENT);

	ck_assert_uint_eq(event.event_data.dto_completion_event_data.user_cookie.as_64, number);
	ck_assert_int_eq(event.event_data.dto_completion_event_data.status, status);
}

static void expect_nothing(void)
{
	DAT_EVENT event;

	scripted_settle();
	ck_assert_uint_eq(DAT_GET_TYPE(dat_evd_dequeue(evd, &event)), DAT_QUEUE_EMPTY);
}

static struct transport_ep *connect_fully(void)
{
	OK(try_connect(ep));
	scripted_establish(scripted_ep(ep));
	expect(DAT_CONNECTION_EVENT_ESTABLISHED);
	return scripted_ep(ep);
}

static DAT_CR_HANDLE take_call(void)
{
	scripted_call(PORT);
	return expect(DAT_CONNECTION_REQUEST_EVENT).event_data.cr_arrival_event_data.cr_handle;
}

static void post_receive(uint64_t number)
{
	OK(srq ? dat_srq_post_recv(srq, 0, NULL, cookie_of(number))
	       : dat_ep_post_recv(ep, 0, NULL, cookie_of(number), 0));
}

static void receive(struct transport_completion outcome)
{
	scripted_complete(scripted_ep(ep), scripted_receives(scripted_ep(ep)), 0, outcome);
}

GROUP("orderings", NULL, close_adapter);

LOOP_TEST(data_that_overtakes_the_handshake_establishes_the_passive_side, 0, 4)
{
	open_adapter(_i & 1, _i & 2);
	post_receive(1);
	OK(dat_cr_accept(take_call(), ep, 0, NULL));
	receive(success);
	expect(DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_completion(1, DAT_DTO_SUCCESS);
	ck_assert_int_eq(script.assumptions, 1);
	scripted_establish(scripted_ep(ep));
	expect_nothing();
}

static DAT_EP_PARAM query(DAT_EP_HANDLE handle)
{
	DAT_EP_PARAM found;

	OK(dat_ep_query(handle, DAT_EP_FIELD_ALL, &found));
	return found;
}

static void expect_path(void)
{
	const DAT_EP_ATTR found = query(ep).ep_attr;

	ck_assert_int_eq(found.ep_transport_specific_count, 1);
	ck_assert_str_eq(found.ep_transport_specific->name, "DAT_CONNECTION_PATH");
	ck_assert_str_eq(found.ep_transport_specific->value, "scripted");
}

static void expect_no_path(DAT_EP_HANDLE handle)
{
	ck_assert_int_eq(query(handle).ep_attr.ep_transport_specific_count, 0);
	ck_assert_ptr_null(query(handle).ep_attr.ep_transport_specific);
}

/* A peer may hang up before the program has read the ESTABLISHED event and asked. */
TEST(the_path_is_known_from_the_establishment_on)
{
	open_adapter(true, false);
	OK(try_connect(ep));
	expect_no_path(ep);
	scripted_establish(scripted_ep(ep));
	expect_path();
	scripted_end(scripted_ep(ep), TRANSPORT_CLOSED);
	expect_path();
	OK(dat_ep_reset(ep));
	expect_path();
}

TEST(queried_attributes_can_be_passed_back_after_a_free)
{
	open_adapter(true, false);
	connect_fully();
	const DAT_EP_PARAM found = query(ep);

	OK(dat_ep_free(ep));
	OK(dat_ep_create(ia, pz, evd, evd, evd, &found.ep_attr, &ep));
	expect_no_path(ep);
	OK(dat_ep_modify(ep, DAT_EP_FIELD_EP_ATTR_ALL, &found));
	expect_no_path(ep);
}

/* The sender has been told that it arrived. */
LOOP_TEST(data_that_overtakes_the_handshake_survives_a_disconnect, 0, 2)
{
	open_adapter(true, _i);
	post_receive(1);
	OK(dat_cr_accept(take_call(), ep, 0, NULL));
	receive(success);
	OK(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_completion(1, DAT_DTO_SUCCESS);
	expect(DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST(what_has_arrived_is_placed_before_any_key_is_withdrawn)
{
	static char memory[8];
	DAT_LMR_TRIPLET range = { (uintptr_t)memory, sizeof(memory), 0 };
	DAT_RMR_CONTEXT context;
	DAT_LMR_HANDLE lmr;
	DAT_RMR_HANDLE rmr;

	open_adapter(false, false);
	connect_fully();
	OK(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ memory },
			  sizeof(memory), pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, NULL,
			  NULL, NULL, NULL));
	OK(dat_rmr_create(pz, &rmr));
	for (int binds_withdrawn = 0; binds_withdrawn < 2; binds_withdrawn++) {
		OK(dat_rmr_bind(rmr, lmr, &range, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, ep,
				cookie_of(0), 0, &context));
		ck_assert_int_eq(script.catch_ups, binds_withdrawn);
	}
	OK(dat_rmr_free(rmr));
	ck_assert_int_eq(script.catch_ups, 2);
	OK(dat_lmr_free(lmr));
	ck_assert_int_eq(script.catch_ups, 3);
}

LOOP_TEST(the_active_side_keeps_early_data_until_its_event, 0, 4)
{
	open_adapter(_i & 1, _i & 2);
	post_receive(1);
	post_receive(2);
	OK(try_connect(ep));
	receive(success);
	receive(success);
	expect_nothing();
	scripted_establish(scripted_ep(ep));
	expect(DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_completion(1, DAT_DTO_SUCCESS);
	expect_completion(2, DAT_DTO_SUCCESS);
}

LOOP_TEST(a_send_that_overtakes_a_failed_read_is_flushed, 0, 2)
{
	const DAT_RMR_TRIPLET remote = { 0 };

	open_adapter(_i, false);
	struct transport_ep *wire = connect_fully();

	OK(dat_ep_post_rdma_read(ep, 0, NULL, cookie_of(1), &remote, 0));
	OK(dat_ep_post_send(ep, 0, NULL, cookie_of(2), 0));
	scripted_complete(wire, &wire->requests, 1, success);
	expect_nothing();
	scripted_complete(wire, &wire->requests, 0, failed(DAT_DTO_ERR_REMOTE_ACCESS));
	expect_completion(1, DAT_DTO_ERR_REMOTE_ACCESS);
	expect_completion(2, DAT_DTO_ERR_FLUSHED);
	expect(DAT_CONNECTION_EVENT_BROKEN);
	ck_assert(wire->ended_broken);
}

LOOP_TEST(a_flush_before_a_close_is_a_break_only_where_closes_do_not_flush, 0, 2)
{
	script.flushes_before_close = _i;
	open_adapter(true, false);
	struct transport_ep *wire = connect_fully();

	post_receive(1);
	receive(failed(DAT_DTO_ERR_FLUSHED));
	scripted_end(wire, TRANSPORT_CLOSED);
	expect_completion(1, DAT_DTO_ERR_FLUSHED);
	expect(_i ? DAT_CONNECTION_EVENT_DISCONNECTED : DAT_CONNECTION_EVENT_BROKEN);
}

static void send_and_complete(uint64_t number, DAT_DTO_COMPLETION_STATUS status)
{
	struct transport_ep *wire = scripted_ep(ep);

	OK(dat_ep_post_send(ep, 0, NULL, cookie_of(number), 0));
	expect_nothing();
	scripted_complete(wire, &wire->requests, 0, failed(status));
	expect_completion(number, status);
}

LOOP_TEST(a_doubled_flush_leaves_nothing_for_the_next_connection, 0, 2)
{
	script.flushes_before_close = true;
	open_adapter(_i, false);
	struct transport_ep *wire = connect_fully();

	send_and_complete(0, DAT_DTO_ERR_FLUSHED);
	ck_assert(scripted_repeat(wire, &wire->requests));
	scripted_end(wire, TRANSPORT_CLOSED);
	expect(DAT_CONNECTION_EVENT_DISCONNECTED);
	OK(dat_ep_reset(ep));
	connect_fully();
	for (int i = 1; i < 2 * SCRIPTED_DEPTH; i++)
		send_and_complete(i, DAT_DTO_SUCCESS);
	OK(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
	expect(DAT_CONNECTION_EVENT_DISCONNECTED);
}

LOOP_TEST(a_doubled_completion_does_not_pass_for_its_slots_next_post, 0, 4)
{
	open_adapter(_i & 1, _i & 2);
	struct transport_ep *wire = connect_fully();

	post_receive(0);
	receive(success);
	expect_completion(0, DAT_DTO_SUCCESS);
	for (int i = 1; i <= 4; i++)
		post_receive(i);
	ck_assert(scripted_repeat(wire, scripted_receives(wire)));
	for (int i = 1; i <= 4; i++) {
		expect_nothing();
		receive(success);
		expect_completion(i, DAT_DTO_SUCCESS);
	}
}

LOOP_TEST(a_graceful_disconnect_ends_with_nobody_polling, 0, 2)
{
	open_adapter(_i, false);
	struct transport_ep *wire = connect_fully();

	OK(dat_ep_post_send(ep, 0, NULL, cookie_of(1), DAT_COMPLETION_SUPPRESS_FLAG));
	OK(dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG));
	scripted_settle();
	ck_assert(!wire->has_ended);
	scripted_complete(wire, &wire->requests, 0, success);
	scripted_settle();
	ck_assert(wire->has_ended);
	expect(DAT_CONNECTION_EVENT_DISCONNECTED);
}

LOOP_TEST(a_late_shared_buffer_is_reported, 0, 2)
{
	DAT_SRQ_PARAM counts;

	open_adapter(true, true);
	connect_fully();
	post_receive(1);
	OK(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
	expect(DAT_CONNECTION_EVENT_DISCONNECTED);
	receive(failed(DAT_DTO_ERR_FLUSHED));
	script.is_late = _i;
	OK(dat_ep_free(ep));
	script.is_late = false;
	DAT_DTO_COMPLETION_EVENT_DATA flushed =
		expect(DAT_DTO_COMPLETION_EVENT).event_data.dto_completion_event_data;

	ck_assert_uint_eq(flushed.user_cookie.as_64, 1);
	ck_assert_int_eq(flushed.status, DAT_DTO_ERR_FLUSHED);
	ck_assert_ptr_eq(flushed.ep_handle, _i ? DAT_HANDLE_NULL : ep);
	OK(dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &counts));
	ck_assert_int_eq(counts.available_dto_count, 0);
	ck_assert_int_eq(counts.outstanding_dto_count, 0);
}

/* Fills an SRQ that is twice as deep as its transport's. */
static void outgrow_transport(bool reports_when_polled)
{
	script.srq_room = SCRIPTED_DEPTH / 2;
	open_adapter(reports_when_polled, true);
	connect_fully();
	OK(dat_srq_resize(srq, SCRIPTED_DEPTH));
	for (int i = 0; i < SCRIPTED_DEPTH; i++)
		post_receive(i);
}

/* Some still wait when the adapter is closed. */
LOOP_TEST(an_outgrown_srq_is_refilled_in_order, 0, 2)
{
	outgrow_transport(_i);
	for (int i = 0; i < 3 * SCRIPTED_DEPTH; i++) {
		receive(success);
		expect_completion(i, DAT_DTO_SUCCESS);
		if (i >= SCRIPTED_DEPTH / 2)
			post_receive(i + SCRIPTED_DEPTH / 2);
		scripted_settle();
	}
	for (int i = 0; i < SCRIPTED_DEPTH / 2; i++)
		post_receive(0);
}

TEST(a_refused_refill_fails_the_adapter)
{
	outgrow_transport(false);
	script.calls_until_failure = 1;
	receive(success);
	receive(success);
	expect_on(async_evd, DAT_ASYNC_ERROR_EP_BROKEN);
	expect_on(async_evd, DAT_ASYNC_ERROR_IA_CATASTROPHIC);
	expect_completion(0, DAT_DTO_SUCCESS);
	expect_completion(1, DAT_DTO_SUCCESS);
	expect(DAT_CONNECTION_EVENT_BROKEN);
}

LOOP_TEST(another_stack_may_send_with_immediate_data, 0, 2)
{
	DAT_IB_EXTENSION_EVENT_DATA extension;

	open_adapter(_i, false);
	connect_fully();
	post_receive(1);
	receive((struct transport_completion){ .value = 77,
					       .arrival = TRANSPORT_ARRIVAL_SEND_IMMEDIATE });
	DAT_EVENT event = expect(DAT_IB_DTO_EVENT);

	memcpy(&extension, event.event_extension_data, sizeof(extension));
	ck_assert_int_eq(event.event_data.dto_completion_event_data.operation,
			 DAT_IB_DTO_RECV_MSG_IMMED);
	ck_assert_int_eq(extension.type, DAT_IB_RDMA_WRITE_IMMED_DATA);
	ck_assert_uint_eq(extension.val.immed.data, 77);
}

LOOP_TEST(a_failed_accept_keeps_the_request_and_the_receives, 1, 3)
{
	open_adapter(true, false);
	post_receive(1);
	DAT_CR_HANDLE request = take_call();

	script.calls_until_failure = _i;
	ck_assert_uint_eq(dat_cr_accept(request, ep, 0, NULL), DAT_INSUFFICIENT_RESOURCES);
	OK(dat_cr_accept(request, ep, 0, NULL));
	receive(success);
	expect(DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_completion(1, DAT_DTO_SUCCESS);
}

LOOP_TEST(a_lost_adapter_breaks_its_connections_and_says_so_once, 0, 2)
{
	DAT_EVENT event;

	open_adapter(_i, false);
	connect_fully();
	post_receive(1);
	scripted_lose_adapter();
	scripted_lose_adapter();
	expect_completion(1, DAT_DTO_ERR_FLUSHED);
	expect(DAT_CONNECTION_EVENT_BROKEN);
	event = expect_on(async_evd, DAT_ASYNC_ERROR_IA_CATASTROPHIC);
	ck_assert_ptr_eq(event.event_data.asynch_error_event_data.dat_handle, ia);
	ck_assert_uint_eq(DAT_GET_TYPE(dat_evd_dequeue(async_evd, &event)), DAT_QUEUE_EMPTY);
}

TEST(a_program_that_never_dequeues_is_refused_before_memory_runs_out)
{
	uint64_t posted = 0;

	open_adapter(false, false);
	struct transport_ep *wire = connect_fully();

	for (; posted < 1000 && !dat_ep_post_send(ep, 0, NULL, cookie_of(posted), 0); posted++)
		scripted_complete(wire, &wire->requests, 0, success);
	ck_assert_uint_eq(posted, 2 * EVD_LENGTH + 8);
	for (uint64_t i = 0; i < posted; i++)
		expect_completion(i, DAT_DTO_SUCCESS);
	OK(dat_ep_post_send(ep, 0, NULL, cookie_of(0), 0));
}

LOOP_TEST(a_request_whose_event_is_dropped_is_refused_and_frees_its_endpoint, 0, 2)
{
	DAT_EVD_HANDLE requests;
	DAT_RSP_HANDLE rsp;

	open_adapter(false, false);
	OK(dat_evd_create(ia, 1, NULL, DAT_EVD_CR_FLAG, &requests));
	int objects = script.live_objects;

	OK(dat_rsp_create(ia, PORT + 1, _i ? ep : NULL, requests, &rsp));
	scripted_call(PORT + 1);
	OK(dat_rsp_free(rsp));
	ck_assert_int_eq(script.refusals, 0);
	OK(dat_evd_free(requests));
	ck_assert_int_eq(script.refusals, 1);
	ck_assert_int_le(script.live_objects, objects + 1); /* the CQ for unwanted events */
	connect_fully();
}

LOOP_TEST(a_failure_breaks_a_connection_that_has_no_request_evd, 0, 2)
{
	open_adapter(_i, false);
	OK(dat_ep_modify(ep, DAT_EP_FIELD_REQUEST_EVD_HANDLE, &(DAT_EP_PARAM){ 0 }));
	struct transport_ep *wire = connect_fully();

	OK(dat_ep_post_send(ep, 0, NULL, cookie_of(1), 0));
	scripted_complete(wire, &wire->requests, 0, failed(DAT_DTO_ERR_REMOTE_ACCESS));
	scripted_settle();
	ck_assert(wire->has_ended);
	expect(DAT_CONNECTION_EVENT_BROKEN);
}

LOOP_TEST(an_endpoint_with_no_receive_evd_makes_room_in_its_shared_queue, 0, 2)
{
	open_adapter(_i, true);
	OK(dat_ep_modify(ep, DAT_EP_FIELD_RECV_EVD_HANDLE, &(DAT_EP_PARAM){ 0 }));
	connect_fully();
	for (int i = 0; i < 2 * SCRIPTED_DEPTH; i++) {
		post_receive(1);
		receive(success);
		scripted_settle();
	}
}

LOOP_TEST(a_soft_watermark_passed_by_a_flush_is_reported, 0, 2)
{
	DAT_EVENT event;

	open_adapter(_i, true);
	OK(dat_ep_set_watermark(ep, 0, DAT_WATERMARK_INFINITE));
	post_receive(1);
	OK(try_connect(ep));
	receive(success);
	scripted_settle();
	OK(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
	scripted_settle();
	expect_on(async_evd, DAT_ASYNC_ERROR_EP_BROKEN);
	OK(dat_evd_dequeue(async_evd, &event));
	ck_assert_int_eq(event.event_data.asynch_error_event_data.reason,
			 DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
}

LOOP_TEST(a_close_is_logged_only_if_it_has_a_cause, 0, 2)
{
	setenv("DAPL_DBG_TYPE", "0x3", 1);
	script.cause = _i ? "sends were dropped" : NULL;
	unit_capture_stderr();
	open_adapter(false, false);
	scripted_end(connect_fully(), TRANSPORT_CLOSED);
	expect(DAT_CONNECTION_EVENT_DISCONNECTED);
	ck_assert_int_eq(strstr(unit_stderr(), _i ? script.cause : "connection") != NULL, _i);
}

LOOP_TEST(low_memory_is_reported_when_asked_for, 0, 2)
{
	setenv("DAPL_DBG_TYPE", "0x800000", 1);
	setenv("DAPL_DBG_SYS_MEM", _i ? "100" : "0", 1);
	unit_capture_stderr();
	open_adapter(false, false);
	ck_assert_int_eq(strstr(unit_stderr(), "of this host's memory is free") != NULL, _i);
}

static DAT_RETURN build_everything(void)
{
	static char memory[64];
	DAT_SRQ_ATTR shared = { .max_recv_dtos = 1 };
	DAT_HANDLE made;
	DAT_RETURN status;

	if ((status = dat_pz_create(ia, &pz)) ||
	    (status = dat_evd_create(ia, 1, NULL, DAT_EVD_DEFAULT_FLAG, &evd)) ||
	    (status = dat_psp_create(ia, PORT, evd, DAT_PSP_CONSUMER_FLAG, &made)) ||
	    (status = dat_rmr_create(pz, &made)) ||
	    (status = dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ memory },
				     sizeof(memory), pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA,
				     &made, NULL, NULL, NULL, NULL)) ||
	    (status = dat_srq_create(ia, pz, &shared, &srq)) || (status = dat_srq_resize(srq, 2)) ||
	    (status = dat_srq_post_recv(srq, 0, NULL, cookie_of(0))) ||
	    (status = dat_ep_create(ia, pz, NULL, NULL, evd, NULL, &ep)))
		return status;
	return try_connect(ep);
}

GROUP("faults", NULL, NULL);

TEST(any_transport_call_may_fail_without_a_leak)
{
	int failures = 0;

	for (DAT_RETURN status = DAT_ABORT; status; failures++) {
		script.calls_until_failure = failures + 1;
		status = scripted_open(&async_evd, &ia);
		if (!status) {
			status = build_everything();
			close_adapter();
		}
		ck_assert_uint_eq(status, script.calls_until_failure ? DAT_SUCCESS
								     : DAT_INSUFFICIENT_RESOURCES);
	}
	ck_assert_int_gt(failures, 10);
}
