/* How long a graceful disconnect lasts, on a clock that only the test moves. */
#include "test/unit/core/fixture.h"
#include "test/unit/core/manual_clock.h"

enum {
	KIB = 1024,
	SMALL = 64 * KIB,
	LARGE = 100 * 128 * KIB, /* the manual allows it 100 s more */
	STEP_MS = 50,
	EARLIEST_MS = 7000,
	LATEST_MS = 8000,
};

static DAT_EP_HANDLE ep;
static struct transport_ep *wire;

static DAT_EVENT_DATA take(DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;

	OK(dat_evd_dequeue(evd, &event));
	ck_assert_int_eq(event.event_number, number);
	return event.event_data;
}

static void take_completion(DAT_DTO_COMPLETION_STATUS status)
{
	ck_assert_int_eq(take(DAT_DTO_COMPLETION_EVENT).dto_completion_event_data.status, status);
}

static void open_endpoint(bool reports_when_polled)
{
	script.reports_when_polled = reports_when_polled;
	open_scripted(SCRIPTED_DEPTH, DAT_EVD_DEFAULT_FLAG);
	OK(dat_ep_create(ia, pz, evd, evd, evd, NULL, &ep));
}

static void disconnect_with_sends(int count, uint32_t length)
{
	DAT_LMR_TRIPLET segment = { .segment_length = length };

	OK(try_connect(ep));
	wire = scripted_ep(ep);
	scripted_establish(wire);
	take(DAT_CONNECTION_EVENT_ESTABLISHED);
	for (int i = 0; i < count; i++)
		OK(dat_ep_post_send(ep, 1, &segment, (DAT_DTO_COOKIE){ 0 }, 0));
	OK(dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG));
}

static void pass_ms(int span)
{
	for (int passed = 0; passed < span; passed += STEP_MS) {
		clock_ns += STEP_MS * NS_PER_MS;
		scripted_settle();
	}
}

static void expect_to_last(int span)
{
	pass_ms(span - STEP_MS);
	ck_assert(!wire->has_ended);
}

static void expect_to_give_up(int extra_ms, int flushes)
{
	expect_to_last(EARLIEST_MS + extra_ms);
	pass_ms(LATEST_MS - EARLIEST_MS);
	ck_assert(wire->has_ended && !wire->ended_broken);
	for (int i = 0; i < flushes; i++)
		take_completion(DAT_DTO_ERR_FLUSHED);
	take(DAT_CONNECTION_EVENT_DISCONNECTED);
}

GROUP("draining", NULL, close_adapter);

LOOP_TEST(stuck_small_sends_are_flushed_after_7_to_8_seconds_on_each_connection, 0, 2)
{
	open_endpoint(_i);
	for (int connection = 0; connection < 2; connection++) {
		disconnect_with_sends(SCRIPTED_DEPTH, SMALL);
		expect_to_give_up(0, SCRIPTED_DEPTH);
		OK(dat_ep_reset(ep));
	}
}

LOOP_TEST(each_completion_renews_the_time_even_out_of_turn, 0, 2)
{
	open_endpoint(_i);
	disconnect_with_sends(3, SMALL);
	for (uint32_t index = 0; index < 2; index++) {
		expect_to_last(EARLIEST_MS);
		scripted_complete(wire, &wire->requests, index, (struct transport_completion){ 0 });
	}
	take_completion(DAT_DTO_SUCCESS);
	expect_to_give_up(0, 2);
}

TEST(one_message_that_keeps_moving_is_not_cut_short)
{
	open_endpoint(false);
	disconnect_with_sends(1, LARGE);
	for (int i = 0; i < 4; i++) {
		expect_to_last(EARLIEST_MS);
		wire->progress++;
	}
	expect_to_give_up(0, 1);
}

TEST(a_device_is_allowed_time_for_the_longest_request)
{
	open_endpoint(true);
	disconnect_with_sends(2, LARGE);
	expect_to_give_up(100 * 1000, 2);
}

LOOP_TEST(a_stop_of_the_process_is_not_held_against_the_peer, 0, 2)
{
	open_endpoint(_i);
	disconnect_with_sends(1, SMALL);
	clock_ns += 60 * NS_PER_S;
	expect_to_last(EARLIEST_MS / 2);
	scripted_complete(wire, &wire->requests, 0, (struct transport_completion){ 0 });
	pass_ms(2 * LATEST_MS);
	take_completion(DAT_DTO_SUCCESS);
	take(DAT_CONNECTION_EVENT_DISCONNECTED);
}
