/* Event dispatchers: queues, waits and the order of streams. */
#define TOPIC "evd"
#include "fixture.h"

/* Distinct pointers for software events. */
static char marks[4 * DEPTH];

static DAT_RETURN wait_for(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			   DAT_COUNT *more)
{
	DAT_EVENT event;

	return dat_evd_wait(evd, timeout, threshold, &event, more);
}

static void post_marks(DAT_EVD_HANDLE evd, int count)
{
	for (int i = 0; i < count; i++)
		OK(post_software(evd, &marks[i % COUNT_OF(marks)]));
}

static void expect_marks(DAT_EVD_HANDLE evd, int count)
{
	for (int i = 0; i < count; i++)
		expect_software(evd, &marks[i % COUNT_OF(marks)]);
	expect_empty(evd);
}

static DAT_EVD_STATE switches_of(DAT_EVD_HANDLE evd)
{
	return query_evd(evd).evd_state & (DAT_EVD_STATE_ENABLED | DAT_EVD_STATE_DISABLED |
					   DAT_EVD_STATE_WAITABLE | DAT_EVD_STATE_UNWAITABLE);
}

CASE(query_follows_the_state)
{
	DAT_EVD_HANDLE evd = make_sized_evd(DAT_EVD_SOFTWARE_FLAG, 5);
	DAT_EVD_PARAM param = query_evd(evd);

	ck_assert_int_ge(param.evd_qlen, 5);
	ck_assert_int_eq(param.evd_flags, DAT_EVD_SOFTWARE_FLAG);
	ck_assert_ptr_null(param.cno_handle);
	ck_assert_int_eq(switches_of(evd), DAT_EVD_STATE_ENABLED | DAT_EVD_STATE_WAITABLE);
	OK(dat_evd_disable(evd));
	OK(dat_evd_disable(evd));
	OK(dat_evd_set_unwaitable(evd));
	ck_assert_int_eq(switches_of(evd), DAT_EVD_STATE_DISABLED | DAT_EVD_STATE_UNWAITABLE);
	OK(dat_evd_enable(evd));
	OK(dat_evd_enable(evd));
	OK(dat_evd_clear_unwaitable(evd));
	ck_assert_int_eq(switches_of(evd), DAT_EVD_STATE_ENABLED | DAT_EVD_STATE_WAITABLE);
}

static const DAT_EVD_FLAGS streams[] = { DAT_EVD_SOFTWARE_FLAG, DAT_EVD_CR_FLAG,
					 DAT_EVD_DTO_FLAG,      DAT_EVD_CONNECTION_FLAG,
					 DAT_EVD_RMR_BIND_FLAG, DAT_EVD_ASYNC_FLAG };

CASE(merge_matrix_is_true)
{
	for (int i = 0; i < COUNT_OF(streams); i++) {
		for (int j = 0; j < COUNT_OF(streams); j++) {
			bool allowed = adapter.provider.evd_stream_merging_supported[i][j];
			DAT_EVD_HANDLE evd;

			FAILS(dat_evd_create(adapter.ia, 8, NULL, streams[i] | streams[j], &evd),
			      allowed ? DAT_SUCCESS : DAT_INVALID_PARAMETER);
		}
	}
}

CASE(every_merge_is_allowed)
{
	for (int set = 1; set < 1 << COUNT_OF(streams); set++) {
		DAT_EVD_FLAGS flags = 0;

		for (int i = 0; i < COUNT_OF(streams); i++)
			flags |= set & 1 << i ? streams[i] : 0;

		DAT_EVD_HANDLE evd = make_sized_evd(flags, 8);

		ck_assert_int_eq(query_evd(evd).evd_flags, flags);
		OK(dat_evd_free(evd));
	}
}

CASE(merged_streams_keep_a_connections_order)
{
	enum {
		MESSAGES = 8
	};
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_DEFAULT_FLAG | DAT_EVD_SOFTWARE_FLAG);
	struct pair pair = { make_end(),
			     { NULL, evd, evd, evd },
			     listen_on(evd, DAT_PSP_CONSUMER_FLAG) };
	struct buffer buffer = make_buffer(PAGE);

	OK(create_ep(&pair.passive, NULL));
	for (int i = 0; i < MESSAGES; i++)
		OK(post_recv(&pair.passive, all_of(&buffer), i));
	OK(dat_cr_accept(request_from(&pair.active, &pair.listener), pair.passive.ep, 0, NULL));
	expect_connection(&pair.active, DAT_CONNECTION_EVENT_ESTABLISHED);
	for (int i = 0; i < MESSAGES; i++)
		OK(post_send(&pair.active, buffer_segment(&buffer, 0, 8), i));
	OK(dat_ep_disconnect(pair.active.ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_end(&pair.active, DAT_CONNECTION_EVENT_DISCONNECTED);

	expect_connection(&pair.passive, DAT_CONNECTION_EVENT_ESTABLISHED);
	for (int i = 0; i < MESSAGES; i++)
		expect_done(evd, i, 8);
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_DISCONNECTED);
	post_marks(evd, 1);
	expect_marks(evd, 1);
}

/* dtest -p compares the result with DAT_QUEUE_EMPTY, without masking it. */
CASE(empty_dto_queue_answers_without_the_error_bit)
{
	DAT_EVENT event;
	DAT_COUNT more;

	RETURNS(dat_evd_dequeue(make_evd(DAT_EVD_DTO_FLAG), &event), DAT_QUEUE_EMPTY);
	RETURNS(dat_evd_dequeue(make_evd(DAT_EVD_RMR_BIND_FLAG), &event), DAT_QUEUE_EMPTY);
	RETURNS(wait_for(make_evd(DAT_EVD_DTO_FLAG), MILLISECOND, 1, &more), DAT_TIMEOUT_EXPIRED);
	FAILS_WITH(dat_evd_dequeue(make_evd(DAT_EVD_CR_FLAG), &event), DAT_QUEUE_EMPTY, 0);
	FAILS_WITH(wait_for(make_evd(DAT_EVD_CR_FLAG), MILLISECOND, 1, &more), DAT_TIMEOUT_EXPIRED,
		   0);
}

CASE(software_events_keep_their_order)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_SOFTWARE_FLAG);

	post_marks(evd, DEPTH);
	expect_marks(evd, DEPTH);
}

CASE(software_event_needs_its_number_and_flag)
{
	DAT_EVENT event = { .event_number = DAT_DTO_COMPLETION_EVENT };

	FAILS(dat_evd_post_se(make_evd(DAT_EVD_SOFTWARE_FLAG), &event), DAT_INVALID_PARAMETER);
	FAILS(post_software(make_evd(DAT_EVD_CR_FLAG), marks), DAT_INVALID_PARAMETER);
}

CASE(full_queue_refuses_a_software_event)
{
	DAT_EVD_HANDLE evd = make_sized_evd(DAT_EVD_SOFTWARE_FLAG, 4);
	DAT_COUNT length = query_evd(evd).evd_qlen;

	post_marks(evd, length);
	FAILS(post_software(evd, marks), DAT_QUEUE_FULL);
	expect_marks(evd, length);
	expect_empty(adapter.async_evd);
}

CASE(wait_removes_one_and_counts_the_rest)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_SOFTWARE_FLAG);
	DAT_COUNT more = -1;

	post_marks(evd, 3);
	OK(wait_for(evd, 0, 3, &more));
	ck_assert_int_eq(more, 2);
	expect_software(evd, &marks[1]);
}

CASE(timeout_removes_nothing)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_SOFTWARE_FLAG);
	DAT_COUNT more = -1;

	FAILS(wait_for(evd, 0, 1, &more), DAT_TIMEOUT_EXPIRED);
	ck_assert_int_eq(more, 0);
	post_marks(evd, 2);
	FAILS(wait_for(evd, MILLISECOND, 3, &more), DAT_TIMEOUT_EXPIRED);
	ck_assert_int_eq(more, 2);
	expect_marks(evd, 2);
}

static const struct {
	const char *name;
	DAT_EVD_FLAGS flags;
} wait_kinds[] = { { "software", DAT_EVD_SOFTWARE_FLAG }, { "dto", DAT_EVD_DTO_FLAG } };

TABLE_CASE(timeout_is_never_cut_short, wait_kinds)
{
	static const DAT_TIMEOUT timeouts[] = { 900, 900, 900, 1900, 20 * MILLISECOND };
	DAT_EVD_HANDLE evd = make_evd(wait_kinds[row].flags);
	DAT_COUNT more;

	for (int i = 0; i < COUNT_OF(timeouts); i++) {
		uint64_t started = now();

		FAILS(wait_for(evd, timeouts[i], 1, &more), DAT_TIMEOUT_EXPIRED);

		uint64_t waited = now() - started;

		ck_assert_uint_ge(waited, timeouts[i]);
	}
}

CASE(threshold_holds_a_waiter_back)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_SOFTWARE_FLAG);
	struct waiter *waiter = start_evd_waiter(evd, 3);

	post_marks(evd, 2);
	expect_waiting(waiter);
	OK(post_software(evd, &marks[2]));
	OK(finish_waiter(waiter));
	ck_assert_ptr_eq(waiter->event.event_data.software_event_data.pointer, &marks[0]);
	ck_assert_int_eq(waiter->more, 2);
}

CASE(threshold_counts_completions)
{
	struct pair pair = connected_pair();
	struct buffer buffer = make_buffer(PAGE);

	for (int i = 0; i < 3; i++)
		OK(post_recv(&pair.passive, all_of(&buffer), i));

	struct waiter *waiter = start_evd_waiter(pair.passive.recv, 3);

	for (int i = 0; i < 3; i++) {
		expect_waiting(waiter);
		OK(post_send(&pair.active, buffer_segment(&buffer, 0, 8), i));
		expect_done(pair.active.request, i, 8);
	}
	OK(finish_waiter(waiter));
	ck_assert_int_eq(waiter->more, 2);
	expect_done(pair.passive.recv, 1, 8);
}

TABLE_CASE(waiter_has_the_evd_to_itself, wait_kinds)
{
	DAT_EVD_HANDLE evd = make_evd(wait_kinds[row].flags);
	struct waiter *waiter = start_evd_waiter(evd, 1);
	DAT_EVENT event;
	DAT_COUNT more;

	FAILS(wait_for(evd, 0, 1, &more), DAT_INVALID_STATE);
	FAILS(dat_evd_dequeue(evd, &event), DAT_INVALID_STATE);
	OK(dat_evd_set_unwaitable(evd));
	FAILS(finish_waiter(waiter), DAT_INVALID_STATE);
	expect_empty(evd);
}

CASE(unwaitable_evd_still_queues)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_SOFTWARE_FLAG);
	DAT_COUNT more;

	OK(dat_evd_set_unwaitable(evd));
	post_marks(evd, 2);
	FAILS(wait_for(evd, 0, 1, &more), DAT_INVALID_STATE);
	ck_assert_ptr_eq(poll_event(evd).event_data.software_event_data.pointer, &marks[0]);
	OK(dat_evd_clear_unwaitable(evd));
	expect_software(evd, &marks[1]);
}

CASE(disabled_evd_still_wakes_its_waiter)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_SOFTWARE_FLAG);

	OK(dat_evd_disable(evd));

	struct waiter *waiter = start_evd_waiter(evd, 1);

	post_marks(evd, 1);
	OK(finish_waiter(waiter));
}

CASE(signal_interrupts_a_dto_wait)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_DTO_FLAG);
	struct waiter *waiter = start_evd_waiter(evd, 1);

	signal_waiter(waiter);
	RETURNS(finish_waiter(waiter), DAT_INTERRUPTED_CALL);
	expect_empty(evd);
}

CASE(signal_leaves_other_waits_alone)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_SOFTWARE_FLAG);
	struct waiter *waiter = start_evd_waiter(evd, 1);

	signal_waiter(waiter);
	expect_waiting(waiter);
	post_marks(evd, 1);
	OK(finish_waiter(waiter));
}

TABLE_CASE(free_aborts_the_waiter, wait_kinds)
{
	DAT_EVD_HANDLE evd = make_evd(wait_kinds[row].flags);
	struct waiter *waiter = start_evd_waiter(evd, 1);

	OK(dat_evd_free(evd));
	FAILS(finish_waiter(waiter), DAT_ABORT);
}

CASE(free_is_refused_while_fed)
{
	struct pair pair = make_pair();
	DAT_EVD_HANDLE fed[] = { pair.active.recv, pair.active.request, pair.active.connect,
				 pair.listener.evd };

	for (int i = 0; i < COUNT_OF(fed); i++)
		FAILS_WITH(dat_evd_free(fed[i]), DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_IN_USE);
	connect_pair(&pair);
	disconnect_pair(&pair);
	OK(dat_ep_free(pair.active.ep));
	OK(dat_psp_free(pair.listener.sp));
	for (int i = 0; i < COUNT_OF(fed); i++)
		OK(dat_evd_free(fed[i]));
}

CASE(resize_keeps_queued_events)
{
	DAT_EVD_HANDLE evd = make_sized_evd(DAT_EVD_SOFTWARE_FLAG, 8);

	/* Leave the queue wrapped round its end. */
	post_marks(evd, 5);
	expect_marks(evd, 5);
	post_marks(evd, 8);
	OK(dat_evd_resize(evd, 100));
	ck_assert_int_ge(query_evd(evd).evd_qlen, 100);

	DAT_RETURN shrunk = dat_evd_resize(evd, 2);

	if (shrunk != DAT_SUCCESS)
		FAILS(shrunk, DAT_INVALID_STATE);
	expect_marks(evd, 8);
	OK(dat_evd_resize(evd, 100));
	post_marks(evd, 100);
	OK(dat_evd_free(evd));
}

CASE(resize_keeps_a_waiter)
{
	DAT_EVD_HANDLE evd = make_sized_evd(DAT_EVD_SOFTWARE_FLAG, 8);
	struct waiter *waiter = start_evd_waiter(evd, 1);

	OK(dat_evd_resize(evd, 100));
	post_marks(evd, 1);
	OK(finish_waiter(waiter));
}

CASE(resize_under_traffic_loses_nothing)
{
	struct pair pair = connected_pair();
	struct buffer buffer = make_buffer(PAGE);

	for (int i = 0; i < DEPTH; i++)
		OK(post_recv(&pair.passive, all_of(&buffer), i));
	for (int i = 0; i < DEPTH; i++) {
		OK(post_send(&pair.active, buffer_segment(&buffer, 0, i + 1), i));
		if (i % 16 == 8) {
			OK(dat_evd_resize(pair.passive.recv, 4 * DEPTH + 16 * i));
			OK(dat_evd_resize(pair.active.request, 4 * DEPTH + 16 * i));
		}
	}
	for (int i = 0; i < DEPTH; i++) {
		expect_done(pair.active.request, i, i + 1);
		expect_done(pair.passive.recv, i, i + 1);
	}
	exchange(&pair);
}

CASE(short_evd_loses_no_completion)
{
	DAT_EP_ATTR attr = usual_attr();
	struct end ends[2];

	for (int i = 0; i < 2; i++) {
		ends[i].recv = ends[i].request = make_sized_evd(DAT_EVD_DTO_FLAG, 2);
		ends[i].connect = make_evd(DAT_EVD_CONNECTION_FLAG);
		OK(create_ep(&ends[i], &attr));
	}

	struct pair pair = pair_of(ends[0], ends[1]);
	struct buffer buffer = make_buffer(PAGE);

	connect_pair(&pair);
	for (int i = 0; i < DEPTH; i++) {
		OK(post_recv(&pair.passive, all_of(&buffer), i));
		OK(post_send(&pair.active, buffer_segment(&buffer, 0, 8), i));
	}
	pause_briefly();
	for (int i = 0; i < DEPTH; i++) {
		expect_done(pair.active.request, i, 8);
		expect_done(pair.passive.recv, i, 8);
	}
	expect_empty(adapter.async_evd);
}

CASE(short_evd_loses_no_connection_event)
{
	enum {
		CALLERS = 10
	};
	struct listener listener = make_listener();
	struct end caller = make_evds();
	struct end callers[CALLERS];

	caller.connect = make_sized_evd(DAT_EVD_CONNECTION_FLAG, 1);
	for (int i = 0; i < CALLERS; i++) {
		uint64_t started = now();

		callers[i] = caller;
		OK(create_ep(&callers[i], NULL));
		OK(dat_cr_reject(request_from(&callers[i], &listener), 0, NULL));
		while (state_of(&callers[i]) != DAT_EP_STATE_DISCONNECTED)
			keep_trying(started, "a reject");
	}
	for (int i = 0; i < CALLERS; i++)
		expect_connection(&callers[i], DAT_CONNECTION_EVENT_PEER_REJECTED);
	expect_empty(adapter.async_evd);
}

struct takers {
	DAT_EVD_HANDLE evd;
	atomic_int taken[COUNT_OF(marks)];
};

static void *take_all(void *argument)
{
	struct takers *takers = argument;
	DAT_EVENT event;

	while (dat_evd_dequeue(takers->evd, &event) == DAT_SUCCESS)
		takers->taken[(char *)event.event_data.software_event_data.pointer - marks]++;
	return NULL;
}

CASE(concurrent_dequeuers_get_different_events)
{
	static struct takers takers;
	pthread_t threads[3];

	takers.evd = make_sized_evd(DAT_EVD_SOFTWARE_FLAG, COUNT_OF(marks));
	post_marks(takers.evd, COUNT_OF(marks));
	for (int i = 0; i < COUNT_OF(threads); i++)
		threads[i] = start_thread(take_all, &takers);
	for (int i = 0; i < COUNT_OF(threads); i++)
		join_thread(threads[i]);
	for (int i = 0; i < COUNT_OF(marks); i++)
		ck_assert_int_eq(takers.taken[i], 1);
}
