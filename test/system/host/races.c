/* Calls on an object that another thread is changing or freeing. The sanitizers watch these. */
#define TOPIC "races"
#include "test/system/host/traffic.h"

#include <signal.h>

enum {
	ROUNDS = 150,
	SEGMENTS = 4,
	/* After FREES frees, one of the next SUCCESSORS objects reuses a freed object's memory. */
	FREES = 70,
	SUCCESSORS = 80,
	PAUSE_US = 50,
	MAX_PAUSES = 50,
	CASE_US = 3 * SECOND, /* a slow host makes fewer rounds */
};

static struct end end;
static struct buffer buffer;
static DAT_LMR_TRIPLET vector[SEGMENTS];

static _Atomic(DAT_HANDLE) target;
static atomic_bool stops;
/* Relaxed, so that a sanitizer sees no order between the threads but the library's own. */
static atomic_uint calls, successes, hold_ups;
static atomic_bool is_held;

static uint64_t began;

static void prepare(void)
{
	began = now();
	end = make_evds();
	buffer = make_buffer(PAGE);
	for (int i = 0; i < SEGMENTS; i++)
		vector[i] = all_of(&buffer);
}

static bool has_time_for(int round)
{
	return !round || (round < ROUNDS && now() - began < CASE_US);
}

static void note_call(DAT_RETURN status)
{
	atomic_fetch_add_explicit(&successes, !status, memory_order_relaxed);
	atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed);
}

/* Sleeping, unlike yielding, soon takes a shared processor back from the other thread. */
static void await_count(const atomic_uint *count, unsigned int from, unsigned int more)
{
	for (uint64_t started = now();
	     atomic_load_explicit(count, memory_order_relaxed) - from < more;) {
		EXPECT(now() - started < patience());
		usleep(PAUSE_US);
	}
}

/* Returns once the other thread has made a call that began after this did. */
static void await_call(void)
{
	await_count(&calls, atomic_load_explicit(&calls, memory_order_relaxed), 2);
}

/* The stopped thread may hold a lock that the other needs, so the stop has a time limit. */
static void stay_until_released(int number)
{
	(void)number;
	atomic_fetch_add_explicit(&hold_ups, 1, memory_order_relaxed);
	for (int i = 0; i < MAX_PAUSES && atomic_load_explicit(&is_held, memory_order_relaxed); i++)
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE_US * 1000L }, NULL);
}

/* Stands in for the scheduler, which can stop a thread anywhere in a call. */
static void hold_up(pthread_t thread)
{
	unsigned int before = atomic_load_explicit(&hold_ups, memory_order_relaxed);

	atomic_store_explicit(&is_held, true, memory_order_relaxed);
	EXPECT(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = stay_until_released }, NULL));
	EXPECT(!pthread_kill(thread, SIGUSR1));
	await_count(&hold_ups, before, 1);
}

static void release(void)
{
	atomic_store_explicit(&is_held, false, memory_order_relaxed);
	await_call();
}

static void stop(pthread_t thread)
{
	stops = true;
	join_thread(thread);
}

/* ---- dat_ep_modify ---- */

static void *post_long_vectors(void *unused)
{
	while (!stops)
		note_call(dat_ep_post_recv(end.ep, SEGMENTS, vector, cookie_of(0), 0));
	return unused;
}

static void reshape(DAT_COUNT depth, DAT_COUNT segments)
{
	const DAT_EP_PARAM wanted = { .ep_attr = { .max_recv_dtos = depth,
						   .max_recv_iov = segments } };

	OK(dat_ep_modify(end.ep,
			 DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS | DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV,
			 &wanted));
}

/* In one shape the queue is full, and in the other the vector is too long. */
CASE(post_fits_neither_side_of_a_modify)
{
	prepare();
	end = make_end();
	OK(post_recv(&end, all_of(&buffer), 0));
	reshape(1, SEGMENTS);
	pthread_t poster = start_thread(post_long_vectors, NULL);

	for (int round = 0; has_time_for(round) && !successes; round++) {
		await_call();
		hold_up(poster);
		reshape(2, 1);
		release();
		if (!successes)
			reshape(1, SEGMENTS);
	}
	stop(poster);
	ck_assert_uint_eq(successes, 0);
}

/* ---- Frees ---- */

static DAT_HANDLE make_endpoint(void)
{
	DAT_EP_ATTR attr = usual_attr();

	OK(create_ep(&end, &attr));
	return end.ep;
}

static DAT_RETURN post_to_endpoint(DAT_HANDLE ep)
{
	return dat_ep_post_recv(ep, 1, vector, cookie_of(0), 0);
}

static bool endpoint_is_untouched(DAT_HANDLE ep)
{
	DAT_COUNT receives, span;

	OK(dat_ep_recv_query(ep, &receives, &span));
	return !receives;
}

static DAT_HANDLE make_shared_queue(void)
{
	return make_srq(1);
}

static DAT_RETURN post_to_shared_queue(DAT_HANDLE srq)
{
	return dat_srq_post_recv(srq, 1, vector, cookie_of(0));
}

static bool shared_queue_is_untouched(DAT_HANDLE srq)
{
	DAT_SRQ_PARAM counts;

	OK(dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &counts));
	return !counts.available_dto_count;
}

static DAT_HANDLE make_dispatcher(void)
{
	return make_evd(DAT_EVD_SOFTWARE_FLAG);
}

static DAT_RETURN post_to_dispatcher(DAT_HANDLE evd)
{
	return post_software(evd, NULL);
}

static bool dispatcher_is_untouched(DAT_HANDLE evd)
{
	DAT_EVENT event;

	return DAT_GET_TYPE(dat_evd_dequeue(evd, &event)) == DAT_QUEUE_EMPTY;
}

static const struct victim {
	const char *name;
	DAT_HANDLE_TYPE type;
	DAT_HANDLE (*make)(void);
	DAT_RETURN (*post)(DAT_HANDLE handle);
	bool (*is_untouched)(DAT_HANDLE handle);
} victims[] = {
	{ "ep", DAT_HANDLE_TYPE_EP, make_endpoint, post_to_endpoint, endpoint_is_untouched },
	{ "srq", DAT_HANDLE_TYPE_SRQ, make_shared_queue, post_to_shared_queue,
	  shared_queue_is_untouched },
	{ "evd", DAT_HANDLE_TYPE_EVD, make_dispatcher, post_to_dispatcher,
	  dispatcher_is_untouched },
};

static void *post_to_target(void *argument)
{
	const struct victim *victim = argument;

	while (!stops)
		note_call(victim->post(target));
	return NULL;
}

static unsigned int count_flushes(void)
{
	unsigned int count = 0;
	DAT_EVENT event;

	for (; count <= DEPTH && !dat_evd_dequeue(end.recv, &event); count++)
		EXPECT(event.event_data.dto_completion_event_data.status == DAT_DTO_ERR_FLUSHED);
	return count;
}

CASE(every_receive_that_a_free_lets_in_is_flushed)
{
	unsigned int flushes = 0;

	prepare();
	pthread_t poster = start_thread(post_to_target, (void *)&victims[0]);

	for (int round = 0; has_time_for(round); round++) {
		target = make_endpoint();
		await_call();
		OK(dat_ep_free(target));
		flushes += count_flushes();
	}
	stop(poster);
	ck_assert_uint_gt(flushes, 0);
	ck_assert_uint_eq(flushes, successes);
}

static void replace_target(const struct victim *victim)
{
	DAT_HANDLE successors[SUCCESSORS];

	OK(free_object(victim->type, target));
	for (int i = 0; i < FREES; i++)
		OK(free_object(victim->type, victim->make()));
	for (int i = 0; i < SUCCESSORS; i++)
		successors[i] = victim->make();
	release();
	for (int i = 0; i < SUCCESSORS; i++) {
		EXPECT(victim->is_untouched(successors[i]));
		OK(free_object(victim->type, successors[i]));
	}
	count_flushes();
	target = victim->make();
}

TABLE_CASE(post_to_a_freed_handle_reaches_no_successor, victims)
{
	prepare();
	target = victims[row].make();
	pthread_t poster = start_thread(post_to_target, (void *)&victims[row]);

	for (int round = 0; has_time_for(round); round++) {
		await_call();
		hold_up(poster);
		replace_target(&victims[row]);
	}
	stop(poster);
}
