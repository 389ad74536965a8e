/* Look-ups and address handles, in orders and with faults that no device gives on demand. */
#include <dat2/dat_ib_extensions.h>
#include <string.h>

#include "test/unit/core/fixture.h"

#define UD(name) ((DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_##name)

static DAT_EP_HANDLE ep;

static DAT_EP_HANDLE make_ep(void)
{
	const DAT_EP_ATTR attributes = { .service_type = (DAT_SERVICE_TYPE)DAT_IB_SERVICE_TYPE_UD,
					 .max_recv_dtos = 2,
					 .max_request_dtos = 2 };
	DAT_EP_HANDLE made;

	OK(dat_ep_create(ia, pz, evd, evd, evd, &attributes, &made));
	return made;
}

static void open_adapter(void)
{
	script.has_datagrams = true;
	script.calls_are_lookups = true;
	open_scripted(16, DAT_EVD_CONNECTION_FLAG | DAT_EVD_CR_FLAG | DAT_EVD_DTO_FLAG);
	ep = make_ep();
}

static DAT_IB_EXTENSION_EVENT_DATA extension;

static DAT_EVENT_DATA expect(DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;

	OK(dat_evd_dequeue(evd, &event));
	ck_assert_uint_eq(event.event_number, number);
	memcpy(&extension, event.event_extension_data, sizeof(extension));
	return event.event_data;
}

static void expect_nothing(void)
{
	DAT_EVENT event;

	scripted_settle();
	ck_assert_uint_eq(DAT_GET_TYPE(dat_evd_dequeue(evd, &event)), DAT_QUEUE_EMPTY);
}

static DAT_DTO_COMPLETION_EVENT_DATA expect_transfer(DAT_DTO_COMPLETION_STATUS status)
{
	DAT_DTO_COMPLETION_EVENT_DATA done =
		expect((DAT_EVENT_NUMBER)DAT_IB_DTO_EVENT).dto_completion_event_data;

	ck_assert_int_eq(done.status, status);
	return done;
}

static struct transport_lookup *look_up(void)
{
	OK(try_connect(ep));
	return script.last_lookup;
}

static DAT_CR_HANDLE take_call(void)
{
	DAT_PSP_HANDLE psp;

	OK(dat_psp_create(ia, PORT, evd, DAT_PSP_CONSUMER_FLAG, &psp));
	ck_assert(scripted_call(PORT));
	return expect(UD(REQUEST_EVENT)).cr_arrival_event_data.cr_handle;
}

static DAT_IB_ADDR_HANDLE get_handle(void)
{
	scripted_find(look_up(), "");
	expect(UD(EVENT_ESTABLISHED));
	return extension.remote_ah;
}

static DAT_RETURN post_to(DAT_EP_HANDLE from, DAT_IB_ADDR_HANDLE handle)
{
	return dat_ib_post_send_ud(from, 0, NULL, &handle, (DAT_DTO_COOKIE){ 0 }, 0);
}

static void post_receive(void)
{
	OK(dat_ep_post_recv(ep, 0, NULL, (DAT_DTO_COOKIE){ 0 }, 0));
}

static void complete(DAT_EP_HANDLE on, bool is_send, struct transport_completion outcome)
{
	struct transport_ep *scripted = scripted_ep(on);

	scripted_complete(scripted, is_send ? &scripted->requests : &scripted->receives, 0,
			  outcome);
	scripted_settle();
}

GROUP("look-ups", open_adapter, close_adapter);

static const struct {
	enum transport_ending ending;
	DAT_EVENT_NUMBER active;
} endings[] = {
	{ TRANSPORT_REJECTED, UD(REJECT_EVENT) },
	{ TRANSPORT_REFUSED, DAT_CONNECTION_EVENT_NON_PEER_REJECTED },
	{ TRANSPORT_UNREACHABLE, DAT_CONNECTION_EVENT_UNREACHABLE },
	{ TRANSPORT_CLOSED, DAT_CONNECTION_EVENT_NON_PEER_REJECTED },
	{ TRANSPORT_BROKEN, UD(ERROR_EVENT) },
};

LOOP_TEST(each_failure_has_one_event_and_spares_the_rest, 0, UNIT_COUNT(endings))
{
	struct transport_lookup *active = look_up(), *spared = look_up();

	OK(dat_cr_accept(take_call(), ep, 0, NULL));
	scripted_fail(script.last_lookup, endings[_i].ending, "why");
	ck_assert_int_eq(expect(UD(ERROR_EVENT)).connect_event_data.private_data_size, 0);
	ck_assert(extension.type == DAT_IB_UD_CONNECT_ERROR && !extension.remote_ah.ah);
	scripted_fail(active, endings[_i].ending, "why");
	ck_assert_int_eq(expect(endings[_i].active).connect_event_data.private_data_size,
			 endings[_i].ending == TRANSPORT_REJECTED ? 3 : 0);
	scripted_find(spared, "");
	expect(UD(EVENT_ESTABLISHED));
	expect_nothing();
}

TEST(outcomes_may_come_in_any_order)
{
	struct transport_lookup *first = look_up(), *second = look_up();

	scripted_find(second, "second");
	scripted_find(first, "first");
	ck_assert_mem_eq(expect(UD(EVENT_ESTABLISHED)).connect_event_data.private_data, "second",
			 6);
	ck_assert_mem_eq(expect(UD(EVENT_ESTABLISHED)).connect_event_data.private_data, "first", 5);
}

TEST(an_event_that_outlives_its_endpoint_points_at_nothing)
{
	scripted_find(look_up(), "data");
	OK(dat_ep_free(ep));
	DAT_CONNECTION_EVENT_DATA shown = expect(UD(EVENT_ESTABLISHED)).connect_event_data;

	ck_assert(shown.ep_handle == ep && !shown.private_data && !shown.private_data_size);
	ck_assert(!extension.remote_ah.ah && !extension.context.as_ptr);
	ck_assert_int_eq(script.destinations, 0);
}

TEST(a_context_cannot_be_freed_before_its_event_is_taken)
{
	get_handle();
	char *seen = extension.context.as_ptr;

	scripted_find(look_up(), "data");
	/* The handle took the number in between. */
	ck_assert_uint_eq(DAT_GET_TYPE(dat_ib_ud_cm_free(ep, seen + 2)), DAT_INVALID_HANDLE);
	expect(UD(EVENT_ESTABLISHED));
	ck_assert_ptr_eq(extension.context.as_ptr, seen + 2);
	OK(dat_ib_ud_cm_free(ep, seen + 2));
}

/* The first call hands over the receive, and the second begins the look-up. */
LOOP_TEST(a_first_accept_that_fails_changes_nothing, 1, 3)
{
	DAT_CR_HANDLE cr = take_call();

	post_receive();
	script.calls_until_failure = _i;
	ck_assert_uint_eq(DAT_GET_TYPE(dat_cr_accept(cr, ep, 0, NULL)), DAT_INSUFFICIENT_RESOURCES);
	expect_nothing();
	OK(dat_cr_accept(cr, ep, 0, NULL));
	ck_assert_uint_eq(scripted_ep(ep)->receives.count, 1);
}

TEST(a_datagram_may_overtake_the_outcome_and_is_always_plain)
{
	post_receive();
	OK(dat_cr_accept(take_call(), ep, 0, NULL));
	complete(ep, false,
		 (struct transport_completion){ .length = 41,
						.arrival = TRANSPORT_ARRIVAL_SEND_INVALIDATE });
	DAT_DTO_COMPLETION_EVENT_DATA done = expect_transfer(DAT_DTO_SUCCESS);

	ck_assert(done.operation == (DAT_DTOS)DAT_IB_DTO_RECV_UD && done.transfered_length == 41);
	expect_nothing();
	ck_assert_int_eq(script.assumptions, 0);
}

LOOP_TEST(a_failed_endpoint_ends_its_lookups_and_flushes, 0, 2)
{
	DAT_IB_ADDR_HANDLE handle = get_handle();

	look_up();
	post_receive();
	OK(post_to(ep, handle));
	if (_i) {
		complete(ep, false,
			 (struct transport_completion){ .status = DAT_DTO_ERR_LOCAL_LENGTH });
		expect_transfer(DAT_DTO_ERR_LOCAL_LENGTH);
	} else {
		scripted_end(scripted_ep(ep), TRANSPORT_BROKEN);
	}
	expect(UD(ERROR_EVENT));
	for (int i = _i; i < 2; i++)
		expect_transfer(DAT_DTO_ERR_FLUSHED);
	expect(DAT_CONNECTION_EVENT_BROKEN);
	OK(post_to(ep, handle));
	expect_transfer(DAT_DTO_ERR_FLUSHED);
	ck_assert_uint_eq(DAT_GET_TYPE(try_connect(ep)), DAT_INVALID_STATE);
	OK(dat_ep_reset(ep));
	ck_assert_int_eq(script.destinations, 0);
	OK(post_to(ep, get_handle()));
}

GROUP("handles", open_adapter, close_adapter);

LOOP_TEST(a_destination_lasts_until_its_last_send_completes, 0, 2)
{
	DAT_IB_ADDR_HANDLE handle = get_handle();
	DAT_EP_HANDLE other = make_ep();

	OK(post_to(other, handle));
	OK(post_to(other, handle));
	OK(_i ? dat_ep_free(ep) : dat_ib_ud_ah_free(ep, &handle));
	ck_assert_uint_eq(DAT_GET_TYPE(post_to(other, handle)), DAT_INVALID_HANDLE);
	complete(other, true, (struct transport_completion){ 0 });
	ck_assert_int_eq(script.destinations, 1);
	complete(other, true, (struct transport_completion){ 0 });
	ck_assert_int_eq(script.destinations, 0);
}

TEST(a_refused_send_does_not_keep_its_destination)
{
	DAT_IB_ADDR_HANDLE handle = get_handle();

	script.calls_until_failure = 1;
	ck_assert_uint_eq(DAT_GET_TYPE(post_to(ep, handle)), DAT_INSUFFICIENT_RESOURCES);
	OK(post_to(ep, handle));
	OK(post_to(ep, handle));
	ck_assert_uint_eq(DAT_GET_TYPE(post_to(ep, handle)), DAT_INSUFFICIENT_RESOURCES);
	OK(dat_ep_free(ep));
	ck_assert_int_eq(script.destinations, 0);
}

/* The tear-down finds whatever is left. */
TEST(a_close_frees_lookups_and_handles_in_every_state)
{
	DAT_IB_ADDR_HANDLE freed = get_handle();

	OK(post_to(ep, freed));
	OK(post_to(ep, get_handle()));
	OK(dat_ib_ud_ah_free(ep, &freed));
	scripted_find(look_up(), "unread");
	look_up();
	ck_assert_int_eq(script.destinations, 3);
}

TEST(thousands_of_handles_stay_distinct)
{
	static DAT_IB_ADDR_HANDLE handles[5000];

	for (int i = 0; i < UNIT_COUNT(handles); i++)
		handles[i] = get_handle();
	for (int i = 0; i < UNIT_COUNT(handles); i++) {
		OK(dat_ib_ud_ah_free(ep, &handles[i]));
		ck_assert_int_eq(script.destinations, UNIT_COUNT(handles) - i - 1);
	}
}
