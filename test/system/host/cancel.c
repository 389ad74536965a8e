/* A thread can be cancelled in a wait, at any moment, and a cancel cuts no other work short. */
#define TOPIC "cancel"
#include "test/system/host/traffic.h"

enum {
	ROUNDS = 60,
	MESSAGES = 4,
};

static struct pair pair;
static DAT_CNO_HANDLE cno;
static atomic_int taken;

static void *keep_waiting(void *argument)
{
	DAT_EVD_HANDLE triggered;
	DAT_EVENT event;
	DAT_COUNT more;

	pthread_setcanceltype(*(const int *)argument, NULL);
	for (;;) {
		if (cno)
			dat_cno_wait(cno, DAT_TIMEOUT_INFINITE, &triggered);
		else
			taken += !dat_evd_wait(pair.passive.recv, DAT_TIMEOUT_INFINITE, 1, &event,
					       &more);
	}
	return NULL;
}

static void *keep_looking(void *unused)
{
	DAT_EVD_HANDLE triggered;
	DAT_EVENT event;
	DAT_COUNT more;

	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;; taken++) {
		if (cno)
			dat_cno_wait(cno, 0, &triggered);
		else
			dat_evd_wait(pair.passive.recv, 0, 1, &event, &more);
	}
	return unused;
}

static const struct {
	const char *name;
	bool has_cno;
} looks[] = { { "evd", false }, { "cno", true } };

/* The cancel is sent between two waits, and its signal arrives inside the next. */
TABLE_CASE(signal_that_comes_late_strands_no_lock, looks)
{
	pair.passive.recv = make_evd(DAT_EVD_DTO_FLAG);
	cno = looks[row].has_cno ? make_cno() : DAT_HANDLE_NULL;
	for (int round = 0; round < 5 * ROUNDS; round++) {
		taken = 0;
		pthread_t looker = start_thread(keep_looking, NULL);

		for (uint64_t started = now(); !taken; usleep(50))
			keep_trying(started, "a wait to return");
		EXPECT(!pthread_cancel(looker) && !pthread_join(looker, NULL));
	}
	OK(dat_evd_free(pair.passive.recv));
	if (cno)
		OK(dat_cno_free(cno));
}

static const struct {
	const char *name;
	bool has_cno;
	int type;
} waits[] = {
	{ "evd/deferred", false, PTHREAD_CANCEL_DEFERRED },
	{ "evd/asynchronous", false, PTHREAD_CANCEL_ASYNCHRONOUS },
	{ "cno/deferred", true, PTHREAD_CANCEL_DEFERRED },
	{ "cno/asynchronous", true, PTHREAD_CANCEL_ASYNCHRONOUS },
};

/*
 * An asynchronous cancel can fall after a wait has taken an event and before the thread has counted
 * it. So we send one last message, and count the events that come before it.
 */
static void take_the_rest(const struct buffer *buffer, bool counts)
{
	OK(post_recv(&pair.passive, all_of(buffer), MESSAGES));
	OK(post_send(&pair.active, all_of(buffer), MESSAGES));
	while (next_event(pair.passive.recv)
		       .event_data.dto_completion_event_data.user_cookie.as_64 != MESSAGES)
		taken++;
	EXPECT(taken == MESSAGES || (!counts && taken == MESSAGES - 1));
	for (int i = 0; i <= MESSAGES; i++)
		expect_done(pair.active.request, i, buffer->size);
}

TABLE_CASE(waiter_amid_traffic_loses_nothing, waits)
{
	struct buffer buffer = make_buffer(sizeof(uint64_t));
	int type = waits[row].type;

	pair = connected_pair();
	cno = waits[row].has_cno ? make_cno() : DAT_HANDLE_NULL;
	OK(dat_evd_modify_cno(pair.passive.recv, cno));
	for (int round = 0; round < ROUNDS; round++) {
		taken = 0;
		pthread_t waiter = start_thread(keep_waiting, &type);

		for (int i = 0; i < MESSAGES; i++) {
			OK(post_recv(&pair.passive, all_of(&buffer), i));
			OK(post_send(&pair.active, all_of(&buffer), i));
			usleep(round % 4 * round);
		}
		EXPECT(!pthread_cancel(waiter) && !pthread_join(waiter, NULL));
		take_the_rest(&buffer, cno || type == PTHREAD_CANCEL_DEFERRED);
	}
	/* A CNO that still counted a waiter would refuse. */
	OK(dat_evd_modify_cno(pair.passive.recv, DAT_HANDLE_NULL));
	if (cno)
		OK(dat_cno_free(cno));
}

static bool has_finished;

/* This avoids the fixtures that wait, assert or open sockets, which are cancellation points. */
static void *have_a_session_while_cancelled(void *argument)
{
	struct flow *flow = argument;
	const struct pair *ends = &flow->pair;
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
	DAT_IA_HANDLE second;

	pthread_cancel(pthread_self());
	OK(open_ia(&async, &second));
	OK(dat_ia_close(second, DAT_CLOSE_ABRUPT_FLAG));
	start_connect(&ends->active, ends->listener.qual);
	OK(dat_cr_accept(poll_event(ends->listener.evd).event_data.cr_arrival_event_data.cr_handle,
			 ends->passive.ep, 0, NULL));
	poll_event(ends->active.connect);
	poll_event(ends->passive.connect);
	/* On a device a post may be a cancellation point: see the next case. */
	while (is_transport("TCP") && flow->rounds < ROUNDS)
		make_round(flow);
	OK(dat_lmr_free(make_buffer(PAGE).lmr));
	OK(dat_ep_disconnect(ends->active.ep, DAT_CLOSE_GRACEFUL_FLAG));
	poll_event(ends->passive.connect);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	has_finished = true;
	return NULL;
}

CASE(pending_cancel_cuts_no_other_call_short)
{
	struct flow flow = make_flow(true);

	join_thread(start_thread(have_a_session_while_cancelled, &flow));
	ck_assert(has_finished);
}

/* Soft-RoCE's doorbell is a cancellation point, so there the thread may end inside the post. */
static void *post_while_cancelled(void *buffer)
{
	pthread_cancel(pthread_self());
	OK(post_send(&pair.active, all_of(buffer), 1));
	pthread_testcancel();
	return NULL;
}

CASE(post_with_a_cancel_pending_completes_once)
{
	struct buffer source = patterned_buffer(PAGE, 1), target = make_buffer(PAGE);
	void *result;

	pair = connected_pair();
	exchange(&pair);
	OK(post_recv(&pair.passive, all_of(&target), 1));
	EXPECT(!pthread_join(start_thread(post_while_cancelled, &source), &result));
	EXPECT(result == PTHREAD_CANCELED);
	expect_done(pair.passive.recv, 1, PAGE);
	expect_pattern(target.bytes, PAGE, 1);
	expect_done(pair.active.request, 1, PAGE);
	expect_quiet(pair.active.request);
	exchange(&pair);
}
