/* Consumer notification objects: triggers, agents and descriptors. */
#define TOPIC "cno"
#include "fixture.h"

#include <fcntl.h>
#include <poll.h>

static DAT_EVD_HANDLE evd_on(DAT_CNO_HANDLE cno)
{
	DAT_EVD_HANDLE evd;

	OK(dat_evd_create(adapter.ia, DEPTH, cno, DAT_EVD_SOFTWARE_FLAG, &evd));
	return evd;
}

static void expect_trigger(DAT_CNO_HANDLE cno, DAT_EVD_HANDLE expected)
{
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;

	OK(dat_cno_wait(cno, patience(), &evd));
	ck_assert_ptr_eq(evd, expected);
}

static void expect_no_trigger(DAT_CNO_HANDLE cno)
{
	DAT_EVD_HANDLE evd;

	FAILS(dat_cno_wait(cno, MILLISECOND, &evd), DAT_QUEUE_EMPTY);
}

CASE(timeout_is_a_bare_queue_empty)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE evd = evd_on(cno);

	RETURNS(dat_cno_wait(cno, MILLISECOND, &evd), DAT_QUEUE_EMPTY);
	ck_assert_ptr_null(evd);
}

CASE(trigger_is_sticky_and_does_not_count)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE evd = evd_on(cno);

	ck_assert_ptr_eq(query_evd(evd).cno_handle, cno);
	OK(post_software(evd, NULL));
	OK(post_software(evd, NULL));
	expect_trigger(cno, evd);
	expect_software(evd, NULL);
	expect_software(evd, NULL);
	expect_no_trigger(cno);
}

CASE(trigger_wakes_one_waiter)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE evd = evd_on(cno);
	struct waiter *waiters[] = { start_cno_waiter(cno), start_cno_waiter(cno) };
	uint64_t started = now();

	OK(post_software(evd, NULL));
	while (!waiters[0]->returned && !waiters[1]->returned)
		keep_trying(started, "a waiter to wake");
	expect_waiting(waiters[waiters[0]->returned ? 1 : 0]);
	expect_software(evd, NULL);
	OK(post_software(evd, NULL));
	for (int i = 0; i < 2; i++) {
		OK(finish_waiter(waiters[i]));
		ck_assert_ptr_eq(waiters[i]->triggered, evd);
	}
}

CASE(disabled_evd_does_not_trigger)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE evd = evd_on(cno);

	OK(dat_evd_disable(evd));
	OK(post_software(evd, NULL));
	expect_no_trigger(cno);
	expect_software(evd, NULL);
	OK(dat_evd_enable(evd));
	OK(post_software(evd, NULL));
	expect_trigger(cno, evd);
}

CASE(unwaitable_evd_triggers)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE evd = evd_on(cno);

	OK(dat_evd_set_unwaitable(evd));
	OK(post_software(evd, NULL));
	expect_trigger(cno, evd);
}

CASE(direct_waiter_comes_first)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE evd = evd_on(cno);
	struct waiter *waiter = start_evd_waiter(evd, 1);

	OK(post_software(evd, NULL));
	OK(finish_waiter(waiter));
	expect_no_trigger(cno);
}

CASE(evd_moves_and_detaches)
{
	DAT_CNO_HANDLE first = make_cno(), second = make_cno();
	DAT_EVD_HANDLE evd = evd_on(first);

	FAILS_WITH(dat_cno_free(first), DAT_INVALID_STATE, DAT_INVALID_STATE_CNO_IN_USE);
	OK(dat_evd_modify_cno(evd, second));
	OK(post_software(evd, NULL));
	expect_trigger(second, evd);
	expect_software(evd, NULL);
	OK(dat_cno_free(first));
	OK(dat_evd_modify_cno(evd, DAT_HANDLE_NULL));
	ck_assert_ptr_null(query_evd(evd).cno_handle);
	OK(post_software(evd, NULL));
	expect_no_trigger(second);
	OK(dat_cno_free(second));
}

/* srdma drains only the EVD that the wait names. */
CASE(every_evd_with_events_is_named)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE evds[] = { evd_on(cno), evd_on(cno), evd_on(cno) };

	for (int i = 0; i < COUNT_OF(evds); i++)
		OK(post_software(evds[i], NULL));
	for (int i = 0; i < COUNT_OF(evds); i++) {
		DAT_EVD_HANDLE named;
		DAT_EVENT event;

		OK(dat_cno_wait(cno, patience(), &named));
		OK(dat_evd_dequeue(named, &event));
	}
}

CASE(completions_trigger)
{
	DAT_CNO_HANDLE cno = make_cno();
	struct pair pair = make_pair();
	struct buffer buffer = make_buffer(PAGE);

	OK(dat_evd_modify_cno(pair.passive.recv, cno));
	connect_pair(&pair);
	for (int i = 0; i < 6; i++) {
		struct waiter *waiter = i % 2 ? start_cno_waiter(cno) : NULL;

		OK(post_recv(&pair.passive, all_of(&buffer), i));
		OK(post_send(&pair.active, buffer_segment(&buffer, 0, 8), i));
		expect_done(pair.active.request, i, 8);
		if (waiter)
			OK(finish_waiter(waiter));
		else
			expect_trigger(cno, pair.passive.recv);
		expect_done(pair.passive.recv, i, 8);
	}

	/* NetPIPE waits directly on an EVD that has a CNO. */
	exchange(&pair);
}

CASE(connection_events_trigger)
{
	DAT_CNO_HANDLE cno = make_cno();
	struct pair pair = make_pair();

	OK(dat_evd_modify_cno(pair.listener.evd, cno));
	OK(dat_evd_modify_cno(pair.active.connect, cno));
	start_connect(&pair.active, pair.listener.qual);
	expect_trigger(cno, pair.listener.evd);
	OK(dat_cr_accept(next_request(&pair.listener), pair.passive.ep, 0, NULL));
	expect_trigger(cno, pair.active.connect);
	expect_established(&pair);
}

CASE(freeing_the_last_evd_wakes_waiters)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE first = evd_on(cno), last = evd_on(cno);
	struct waiter *waiter = start_cno_waiter(cno);

	OK(dat_evd_free(first));
	expect_waiting(waiter);
	OK(dat_evd_free(last));
	OK(finish_waiter(waiter));
	ck_assert_ptr_null(waiter->triggered);
}

CASE(waiter_keeps_the_cno_busy_until_the_ia_closes)
{
	DAT_CNO_HANDLE cno = make_cno();
	struct waiter *waiters[] = { start_cno_waiter(cno), start_cno_waiter(cno) };

	FAILS_WITH(dat_cno_free(cno), DAT_INVALID_STATE, DAT_INVALID_STATE_CNO_IN_USE);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	for (int i = 0; i < 2; i++) {
		FAILS(finish_waiter(waiters[i]), DAT_ABORT);
		ck_assert_ptr_null(waiters[i]->triggered);
	}
}

/* The specification interrupts the wait; OFA DAPL goes on waiting. Neither loses the trigger. */
CASE(signal_loses_no_trigger)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE evd = evd_on(cno);
	struct waiter *waiter = start_cno_waiter(cno);

	signal_waiter(waiter);
	pause_briefly();
	OK(post_software(evd, NULL));
	if (finish_waiter(waiter) == DAT_SUCCESS) {
		ck_assert_ptr_eq(waiter->triggered, evd);
		return;
	}
	FAILS(waiter->result, DAT_INTERRUPTED_CALL);
	expect_trigger(cno, evd);
}

struct agent_log {
	atomic_int calls;
	DAT_EVD_HANDLE evd;
	DAT_RETURN dequeued;
};

/* Calls back into the library, which must therefore hold no lock. */
static void agent(DAT_PVOID instance_data, DAT_EVD_HANDLE evd)
{
	struct agent_log *log = instance_data;
	DAT_EVENT event;

	log->evd = evd;
	if (evd)
		log->dequeued = dat_evd_dequeue(evd, &event);
	log->calls++;
}

static void await_calls(struct agent_log *log, int calls)
{
	uint64_t started = now();

	while (log->calls < calls)
		keep_trying(started, "the agent to be called");
}

static DAT_CNO_HANDLE cno_with_agent(struct agent_log *log)
{
	DAT_OS_WAIT_PROXY_AGENT proxy = { log, agent };
	DAT_CNO_HANDLE cno;

	OK(dat_cno_create(adapter.ia, proxy, &cno));
	return cno;
}

static DAT_CNO_PARAM query_cno(DAT_CNO_HANDLE cno)
{
	DAT_CNO_PARAM param;

	OK(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &param));
	return param;
}

CASE(agent_is_called_once_for_each_arming)
{
	static struct agent_log log;
	DAT_OS_WAIT_PROXY_AGENT proxy = { &log, agent };
	DAT_CNO_HANDLE cno = cno_with_agent(&log);
	DAT_EVD_HANDLE evd = evd_on(cno);

	ck_assert_int_eq(query_cno(cno).proxy_type, DAT_PROXY_TYPE_AGENT);
	ck_assert_ptr_eq(query_cno(cno).proxy.agent.instance_data, &log);
	OK(post_software(evd, NULL));
	await_calls(&log, 1);
	ck_assert_ptr_eq(log.evd, evd);
	OK(log.dequeued);

	OK(post_software(evd, NULL));
	pause_briefly();
	ck_assert_int_eq(log.calls, 1);
	expect_trigger(cno, evd);
	expect_software(evd, NULL);

	OK(dat_cno_modify_agent(cno, proxy));
	OK(post_software(evd, NULL));
	await_calls(&log, 2);
}

CASE(agent_is_called_for_a_completion)
{
	static struct agent_log log;
	struct pair pair = connected_pair();
	struct buffer buffer = make_buffer(PAGE);

	OK(dat_evd_modify_cno(pair.passive.recv, cno_with_agent(&log)));
	OK(post_recv(&pair.passive, all_of(&buffer), 1));
	OK(post_send(&pair.active, buffer_segment(&buffer, 0, 8), 2));
	await_calls(&log, 1);
	ck_assert_ptr_eq(log.evd, pair.passive.recv);
	OK(log.dequeued);
}

CASE(agent_can_be_removed)
{
	static struct agent_log log;
	DAT_CNO_HANDLE cno = cno_with_agent(&log);
	DAT_EVD_HANDLE evd = evd_on(cno);

	OK(dat_cno_modify_agent(cno, DAT_OS_WAIT_PROXY_AGENT_NULL));
	ck_assert_int_eq(query_cno(cno).proxy_type, DAT_PROXY_TYPE_NONE);
	OK(post_software(evd, NULL));
	expect_trigger(cno, evd);
	ck_assert_int_eq(log.calls, 0);
}

CASE(agent_hears_of_an_abrupt_close)
{
	static struct agent_log log = { .evd = &log };

	evd_on(cno_with_agent(&log));
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	await_calls(&log, 1);
	ck_assert_ptr_null(log.evd);
}

CASE(trigger_call_reports_and_clears)
{
	DAT_CNO_HANDLE cno = make_cno();
	DAT_EVD_HANDLE evd = evd_on(cno), named = evd;

	OK(LATE(dat_cno_trigger)(cno, &named));
	ck_assert_ptr_null(named);
	OK(post_software(evd, NULL));
	OK(LATE(dat_cno_trigger)(cno, &named));
	ck_assert_ptr_eq(named, evd);
	expect_software(evd, NULL);
	expect_no_trigger(cno);
}

static bool is_readable(DAT_FD fd, DAT_TIMEOUT within)
{
	struct pollfd entry = { .fd = fd, .events = POLLIN };

	return poll(&entry, 1, (int)(within / MILLISECOND)) == 1 && entry.revents == POLLIN;
}

CASE(descriptor_is_readable_while_triggered)
{
	DAT_CNO_HANDLE cno;
	DAT_FD fd;

	OK(LATE(dat_cno_fd_create)(adapter.ia, &fd, &cno));
	ck_assert_int_eq(query_cno(cno).proxy_type, DAT_PROXY_TYPE_FD);
	ck_assert_int_eq(query_cno(cno).proxy.fd, fd);

	DAT_EVD_HANDLE evd = evd_on(cno);

	ck_assert(!is_readable(fd, 0));
	OK(post_software(evd, NULL));
	ck_assert(is_readable(fd, patience()));
	ck_assert(is_readable(fd, 0));
	expect_trigger(cno, evd);
	expect_software(evd, NULL);
	ck_assert(!is_readable(fd, 0));
	OK(dat_evd_free(evd));
	OK(dat_cno_free(cno));
	ck_assert_int_eq(fcntl(fd, F_GETFD), -1);
}

CASE(descriptor_announces_completions)
{
	struct pair pair = connected_pair();
	struct buffer buffer = make_buffer(PAGE);
	DAT_EVD_HANDLE named;
	DAT_CNO_HANDLE cno;
	DAT_FD fd;

	OK(LATE(dat_cno_fd_create)(adapter.ia, &fd, &cno));
	OK(dat_evd_modify_cno(pair.passive.recv, cno));
	for (int i = 0; i < 3; i++) {
		OK(post_recv(&pair.passive, all_of(&buffer), i));
		OK(post_send(&pair.active, buffer_segment(&buffer, 0, 8), i));
		ck_assert(is_readable(fd, patience()));
		OK(LATE(dat_cno_trigger)(cno, &named));
		ck_assert_ptr_eq(named, pair.passive.recv);
		expect_done(named, i, 8);
		ck_assert(!is_readable(fd, 0));
	}
}
