/*
 * Any thread may serve a connection, under that connection's lock; the only question is who is
 * woken. The data thread watches the sockets until callers are seen to poll, since waking it for
 * each message would then double the latency. It then only looks in at each tick, and watches
 * again when the polling stops. Unread data either wakes it or is found at the next tick.
 */
#include "dapl/tcp/progress.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/io.h"
#include "util/thread.h"

#define TICK NS_PER_MS
#define DEFERRAL (50 * NS_PER_US) /* at most, while nobody polls */

enum {
	LEAST_PATIENCE = 4,
	MOST_PATIENCE = 1024,
};

/* The data thread's own. */
struct habit {
	unsigned int polled_rounds; /* in a row */
	unsigned int patience;      /* how many of them make it step back */
};

/* What a look at the sockets found. */
struct finds {
	bool neglected;
	bool in_hand; /* a caller was serving a connection that is ready */
};

/* Once it has stepped back, the thread does not queue up behind a caller. */
static struct finds sweep(struct progress *progress)
{
	struct epoll_event events[SWEEP_BATCH];
	int count = io_ready(progress->epoll, events, SWEEP_BATCH);
	struct finds finds = { 0 };

	for (int i = 0; i < count; i++) {
		struct transport_ep *ep = events[i].data.ptr;

		if (!progress->ticking) {
			lock_take(&ep->lock, RANK_CONNECTION);
		} else if (!lock_try(&ep->lock, RANK_CONNECTION)) {
			finds.in_hand = true;
			continue;
		}
		conn_serve(ep, events[i].events);
		lock_drop(&ep->lock);
		finds.neglected = true;
	}
	return finds;
}

/* Whoever holds a deferred endpoint, off the stack, owns its link. */
static void push_deferred(struct progress *progress, struct transport_ep *ep)
{
	ep->next_deferred = progress->deferred;
	while (!atomic_compare_exchange_weak(&progress->deferred, &ep->next_deferred, ep))
		;
	if (!progress->timed && !atomic_exchange(&progress->timed, true))
		bell_ring(progress->bell);
}

void progress_defer(struct transport_ep *ep)
{
	if (ep->is_deferred)
		return;
	ep->is_deferred = true;
	drive_take_seat(ep);
	push_deferred(&ep->adapter->progress, ep);
}

static bool send_deferred(struct progress *progress, struct transport_ep *ep)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	bool had_posts = ep->tx.is_batching;

	if (had_posts)
		tx_push(ep);
	ep->is_deferred = !ack_release(ep);
	if (ep->is_deferred)
		push_deferred(progress, ep);
	lock_drop(&ep->lock);
	return had_posts;
}

bool progress_send_deferred(struct progress *progress, bool all)
{
	bool sent = false;

	if (!peek(&progress->deferred))
		return false;
	for (struct transport_ep *ep = atomic_exchange(&progress->deferred, NULL), *next; ep;
	     ep = next) {
		next = ep->next_deferred;
		if (all || drive_may_serve(ep))
			sent = send_deferred(progress, ep) || sent;
		else
			push_deferred(progress, ep);
	}
	return sent;
}

/*
 * Sleeps until the bell rings, `time` passes, or a socket of the set `epoll` is ready. True only
 * for the last.
 */
static bool rest(struct progress *progress, int epoll, uint64_t time)
{
	struct pollfd fds[] = { { progress->bell, POLLIN, 0 }, { epoll, POLLIN, 0 } };
	struct timespec limit = clock_timespec(time);

	if (ppoll(fds, 2, time == CLOCK_NEVER ? NULL : &limit, NULL) <= 0)
		return false;
	if (fds[0].revents)
		bell_clear(progress->bell);
	return !fds[0].revents;
}

static void send_batches(struct progress *progress)
{
	struct epoll_event events[SWEEP_BATCH];
	int count = io_ready(progress->batching, events, SWEEP_BATCH);

	for (int i = 0; i < count; i++) {
		struct transport_ep *ep = events[i].data.ptr;

		lock_take(&ep->lock, RANK_CONNECTION);
		if (!conn_serve(ep, EPOLLIN))
			tx_push(ep);
		lock_drop(&ep->lock);
	}
}

/* A program may post a batch between its polls, and then make no call for a long time. */
static void await_tick(struct progress *progress)
{
	uint64_t now = clock_now();
	uint64_t deadline = now + TICK;

	while (now < deadline && rest(progress, progress->batching, deadline - now)) {
		send_batches(progress);
		now = clock_now();
	}
}

static void watch(struct progress *progress, struct habit *habit)
{
	progress->timed = false;
	if (progress->deferred) {
		progress->timed = true;
		rest(progress, progress->epoll, DEFERRAL);
		progress_send_deferred(progress, true);
	} else {
		rest(progress, progress->epoll, CLOCK_NEVER);
	}
	sweep(progress);
	poke(&progress->moves, 0);
	bool polled = atomic_exchange(&progress->polled, false);

	if (atomic_exchange(&progress->recalled, false) || !polled)
		habit->polled_rounds = 0;
	else if (++habit->polled_rounds >= habit->patience)
		progress->ticking = true;
}

static void tick(struct progress *progress, struct habit *habit)
{
	progress->timed = true;
	if (!progress->recalled)
		await_tick(progress);
	bool polled = atomic_exchange(&progress->polled, false);
	bool brisk = atomic_exchange(&progress->moves, 0) >= BRISK_MOVES;
	bool neglected = progress_send_deferred(progress, true);
	struct finds finds = sweep(progress);

	/* In a large transfer, one move can outlast a tick. */
	polled = polled || finds.in_hand;
	brisk = brisk || finds.in_hand;
	neglected = neglected || finds.neglected;
	/* A program that polls now an EVD and now its memory would wait a tick in each round. */
	if (brisk)
		habit->patience = LEAST_PATIENCE;
	else if (neglected)
		habit->patience = MIN(2 * habit->patience, MOST_PATIENCE);
	if (atomic_exchange(&progress->recalled, false) || !polled || (neglected && !brisk)) {
		habit->polled_rounds = 0;
		progress->ticking = false;
	}
}

static void *run(void *argument)
{
	struct progress *progress = argument;
	struct habit habit = { .patience = LEAST_PATIENCE };

	thread_name_self("dapl-data");
	while (!progress->stopping) {
		poke(&progress->round, peek(&progress->round) + 1);
		if (progress->ticking)
			tick(progress, &habit);
		else
			watch(progress, &habit);
	}
	return NULL;
}

static void close_descriptors(const struct progress *progress)
{
	const int fds[] = { progress->epoll, progress->batching, progress->bell };

	for (size_t i = 0; i < sizeof(fds) / sizeof(*fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

int progress_start(struct progress *progress)
{
	progress->epoll = epoll_create1(EPOLL_CLOEXEC);
	progress->batching = progress->epoll < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);
	progress->bell = progress->batching < 0 ? -1 : bell_open();
	int error =
		progress->bell < 0 ? errno : thread_start(&progress->thread, NULL, run, progress);

	if (error)
		close_descriptors(progress);
	return error;
}

void progress_stop(struct progress *progress)
{
	progress->stopping = true;
	bell_ring(progress->bell);
	pthread_join(progress->thread, NULL);
	close_descriptors(progress);
	drive_free_cqs(progress);
}

/* A thread that keeps losing the race for data never leaves the kernel to see why: tell it. */
void progress_note_poll(struct progress *progress, bool moved)
{
	unsigned int before = peek(&progress->moves);

	if (!peek(&progress->polled))
		poke(&progress->polled, true);
	if (!moved || before >= BRISK_MOVES)
		return;
	poke(&progress->moves, before + 1);
	if (before + 1 == BRISK_MOVES && !peek(&progress->ticking))
		bell_ring(progress->bell);
}

void progress_recall(struct progress *progress)
{
	progress->recalled = true;
	if (progress->ticking)
		bell_ring(progress->bell);
}
