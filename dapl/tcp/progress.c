/*
 * The data thread. Any thread may serve a connection, under that connection's lock, so the only
 * question is who is woken. Waking this thread for each message would double the latency of a
 * program that polls, so it stands by while callers keep up.
 *
 *   From                To           When                                          Changed by
 *   WATCHING            HOLDING      a connection holds something back             either
 *   HOLDING             WATCHING     a round ends, and nothing is held back        the thread
 *   WATCHING, HOLDING   STANDING_BY  callers have polled in most recent rounds     the thread
 *   STANDING_BY         WATCHING     a tick finds no polls, or data left waiting   the thread
 *   STANDING_BY         HOLDING      a caller goes to sleep and relies on it       the caller
 *
 * In every state, unread data either wakes the thread or is found at the next tick.
 */
#include "dapl/tcp/progress.h"

#include <errno.h>
#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/io.h"
#include "util/thread.h"

#define TICK NS_PER_MS
#define LONGEST_HOLD (50 * NS_PER_US) /* while nobody polls */
#define LONGEST_BATCH (60 * NS_PER_US)

enum {
	KEEPING_UP = 5,    /* the activity in one round that shows that callers need no help */
	CROWDED_TICKS = 4, /* where processes outnumber CPUs, all their ticks add up */
	LEAST_PATIENCE = 4,
	MOST_PATIENCE = 1024,
};

/* Keeps the thread from standing by too readily. */
struct backoff {
	unsigned int polled_rounds;
	unsigned int patience; /* how many of those it takes */
	uint64_t polled_at;
};

/* Does nothing if another thread has changed the state first. */
static bool change_state(struct progress *progress, enum progress_state from,
			 enum progress_state to)
{
	return progress->state == from &&
	       atomic_compare_exchange_strong(&progress->state, &from, to);
}

/* While it stands by, the thread does not queue up behind a caller. */
static bool serve_if_free(struct transport_ep *ep, uint32_t events)
{
	if (!lock_try(&ep->lock, RANK_CONNECTION))
		return false;
	conn_serve(ep, events);
	lock_drop(&ep->lock);
	return true;
}

/* A thread that has taken an endpoint off the stack owns its link. */
static void push_deferred(struct progress *progress, struct transport_ep *ep)
{
	ep->next_deferred = progress->deferred;
	while (!atomic_compare_exchange_weak(&progress->deferred, &ep->next_deferred, ep))
		;
	if (change_state(progress, PROGRESS_WATCHING, PROGRESS_HOLDING))
		bell_ring(progress->bell);
}

void progress_defer(struct transport_ep *ep)
{
	lock_assert_held(&ep->lock);
	if (ep->is_deferred)
		return;
	ep->is_deferred = true;
	poller_note_cqs(ep);
	push_deferred(&ep->adapter->progress, ep);
}

static void set_alarm(const struct progress *progress, uint64_t delay)
{
	timerfd_settime(progress->alarm, 0,
			&(struct itimerspec){ .it_value = clock_timespec(delay) }, NULL);
}

/*
 * A connection that sends batch after batch keeps putting the alarm off, so that the thread never
 * wakes. Setting a timer is slow, so one that has a third of its time left is good enough.
 */
void progress_defer_batch(struct transport_ep *ep)
{
	struct progress *progress = &ep->adapter->progress;
	uint64_t longest = progress->longest_batch;

	progress_defer(ep);
	uint64_t now = clock_now(), due = progress->alarm_due;

	if (due > now && progress->alarm_user != ep) {
		progress->alarm_user = NULL;
	} else if (due < now + longest / 3) {
		progress->alarm_user = ep;
		progress->alarm_due = now + longest;
		set_alarm(progress, longest);
	}
}

static bool send_deferred(struct progress *progress, struct transport_ep *ep)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	bool had_posts = ep->tx.is_batching;

	if (had_posts)
		tx_push(ep);
	bool has_retried = rx_retry(ep);

	ep->is_deferred = !ack_release(ep) || !has_retried;
	if (ep->is_deferred)
		push_deferred(progress, ep);
	lock_drop(&ep->lock);
	return had_posts;
}

bool progress_send_deferred(struct progress *progress, bool all)
{
	bool sent = false;

	if (!load_hint(&progress->deferred))
		return false;
	unsigned int alarms = progress->alarms;

	for (struct transport_ep *ep = atomic_exchange(&progress->deferred, NULL), *next; ep;
	     ep = next) {
		next = ep->next_deferred;
		if (all || poller_may_serve(ep))
			sent = send_deferred(progress, ep) || sent;
		else
			push_deferred(progress, ep);
	}
	/* The thread may have missed those that were put back. */
	if (unlikely(progress->alarms != alarms))
		set_alarm(progress, 1);
	return sent;
}

/* Sleeps until the bell rings, `time` passes, or the set `epoll` is ready, or the alarm goes. True
 * if it was the alarm and not the bell. */
static bool await(struct progress *progress, int epoll, uint64_t time)
{
	struct pollfd fds[] = { { progress->bell, POLLIN, 0 },
				{ progress->alarm, POLLIN, 0 },
				{ epoll, POLLIN, 0 } };
	struct timespec limit = clock_timespec(time);

	if (ppoll(fds, 3, time == CLOCK_NEVER ? NULL : &limit, NULL) <= 0)
		return false;
	if (fds[0].revents)
		bell_clear(progress->bell);
	if (fds[1].revents) {
		bell_clear(progress->alarm);
		progress->alarms++;
		progress_send_deferred(progress, true);
	}
	return !fds[0].revents && fds[1].revents;
}

static void await_tick(struct progress *progress)
{
	uint64_t now = clock_now();
	uint64_t deadline = now + progress->tick * (progress->yielders ? CROWDED_TICKS : 1);

	while (now < deadline && await(progress, -1, deadline - now))
		now = clock_now();
}

static enum progress_state watch(struct progress *progress, bool is_holding,
				 struct backoff *backoff)
{
	polled_sweep(progress, NULL, polled_stop);
	await(progress, progress->epoll, is_holding ? LONGEST_HOLD : CLOCK_NEVER);
	if (is_holding)
		progress_send_deferred(progress, true);
	conn_sweep(progress->epoll, conn_lock_and_serve);
	/* Even a busy poller misses rounds, since it finds what this thread has completed. */
	uint64_t now = clock_now();

	if (now - backoff->polled_at > TICK)
		backoff->polled_rounds = 0;
	if (atomic_exchange(&progress->activity, 0) || progress->yielders) {
		backoff->polled_rounds++;
		backoff->polled_at = now;
	}
	return backoff->polled_rounds < backoff->patience ? PROGRESS_WATCHING
							  : PROGRESS_STANDING_BY;
}

static enum progress_state stand_by(struct progress *progress, struct backoff *backoff)
{
	await_tick(progress);
	unsigned int activity = atomic_exchange(&progress->activity, 0);
	bool sent_posts = progress_send_deferred(progress, true);
	struct sweep found = conn_sweep(progress->epoll, serve_if_free);
	unsigned int left_waiting = found.served + polled_sweep(progress, NULL, polled_tick).served;

	backoff->polled_rounds = 0;
	/* In a large transfer, one poll can outlast a tick. */
	if (activity >= KEEPING_UP || found.served < found.ready || progress->yielders) {
		backoff->patience = LEAST_PATIENCE;
		return PROGRESS_STANDING_BY;
	}
	if (!sent_posts && !left_waiting)
		return activity ? PROGRESS_STANDING_BY : PROGRESS_WATCHING;
	/* A program that polls now an EVD and now its memory would wait a tick in each round. */
	backoff->patience = MIN(2 * backoff->patience, MOST_PATIENCE);
	return PROGRESS_WATCHING;
}

static void *run(void *argument)
{
	struct progress *progress = argument;
	struct backoff backoff = { .patience = LEAST_PATIENCE };

	thread_name_self("dapl-data");
	for (enum progress_state state; (state = progress->state) != PROGRESS_STOPPED;) {
		store_hint(&progress->round, load_hint(&progress->round) + 1);
		change_state(progress, state,
			     state == PROGRESS_STANDING_BY
				     ? stand_by(progress, &backoff)
				     : watch(progress, state == PROGRESS_HOLDING, &backoff));
		if (progress->deferred)
			change_state(progress, PROGRESS_WATCHING, PROGRESS_HOLDING);
	}
	return NULL;
}

static void close_descriptors(const struct progress *progress)
{
	const int fds[] = { progress->epoll, progress->alarm, progress->bell };

	for (size_t i = 0; i < sizeof(fds) / sizeof(*fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

int progress_start(struct progress *progress)
{
	progress->tick = TICK;
	progress->epoll = epoll_create1(EPOLL_CLOEXEC);
	progress->longest_batch = LONGEST_BATCH;
	progress->alarm = progress->epoll < 0
				  ? -1
				  : timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	progress->bell = progress->alarm < 0 ? -1 : bell_open();
	int error =
		progress->bell < 0 ? errno : thread_start(&progress->thread, NULL, run, progress);

	if (error)
		close_descriptors(progress);
	return error;
}

void progress_stop(struct progress *progress)
{
	progress->state = PROGRESS_STOPPED;
	bell_ring(progress->bell);
	pthread_join(progress->thread, NULL);
	close_descriptors(progress);
	poller_free_cqs(progress);
}

void progress_note_poll(struct progress *progress, unsigned int work)
{
	unsigned int before = load_hint(&progress->activity);
	unsigned int after = MIN(MAX(before, 1) + work, KEEPING_UP);

	if (after == before)
		return;
	store_hint(&progress->activity, after);
	/* If callers always get the data first, the thread is woken but never leaves the kernel. */
	if (after == KEEPING_UP && load_hint(&progress->state) != PROGRESS_STANDING_BY)
		bell_ring(progress->bell);
}

/* Stops soon after the input that it found, though the peer may keep sending. */
static bool take_all_input(struct transport_ep *ep, uint32_t events)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	/* In shared memory, one turn takes it all. */
	uint64_t end = ep->stream.shm ? 0 : ep->rx.position + WIRE_LONGEST_FRAME;

	if (ep->state == CONN_OPEN)
		end += ep->stream.ops->unread(&ep->stream);
	else if (ep->state == CONN_DATAGRAM)
		end += ep->datagram.buffer_size;
	while (conn_serve(ep, events) && ep->rx.position < end)
		;
	lock_drop(&ep->lock);
	return true;
}

void transport_catch_up(struct transport_adapter *adapter)
{
	struct progress *progress = &adapter->progress;

	progress_send_deferred(progress, true);
	polled_sweep(progress, NULL, conn_lock_and_serve);
	/* epoll takes the ready ones in turn, so this reaches them all even if some stay ready. */
	for (size_t seen = 0; seen < adapter->ep_count; seen += SWEEP_BATCH)
		if (conn_sweep(progress->epoll, take_all_input).ready < SWEEP_BATCH)
			break;
	/* Another thread may have read some input, and be about to place it. */
	scratch_await_users(adapter->rx_scratch, RANK_INPUT);
}

void progress_recall(struct progress *progress)
{
	progress->activity = 0;
	if (change_state(progress, PROGRESS_STANDING_BY, PROGRESS_HOLDING))
		bell_ring(progress->bell);
}
