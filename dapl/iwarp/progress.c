/*
 * Any thread may serve a connection, under that connection's lock; the only question is who is
 * woken. The data thread watches the sockets until callers are seen to poll, since waking it for
 * each message would then double the latency. It then only looks in at each tick, and watches
 * again when the polling stops. Unread data either wakes it or is found at the next tick.
 */
#include "dapl/iwarp/progress.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "dapl/iwarp/conn.h"
#include "dapl/iwarp/io.h"
#include "dapl/util/thread.h"

#define TICK NS_PER_MS
#define BURST_TIME (50 * NS_PER_US) /* that a burst of posts gets to grow, while nobody polls */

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
			lock_take(&ep->lock);
		} else if (!lock_try(&ep->lock)) {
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

bool progress_send_deferred(struct progress *progress, bool all)
{
	bool sent = false;

	if (!peek(&progress->deferred))
		return false;
	for (struct transport_ep *ep = atomic_exchange(&progress->deferred, NULL), *next; ep;
	     ep = next) {
		next = ep->next_deferred;
		if (!all && !drive_may_serve(ep)) {
			push_deferred(progress, ep);
			continue;
		}
		lock_take(&ep->lock);
		ep->is_deferred = false;
		tx_push(ep);
		lock_drop(&ep->lock);
		sent = true;
	}
	return sent;
}

/* Sleeps until the bell rings, `time` passes, or, if it is `watching`, a socket is ready. */
static void rest(struct progress *progress, bool watching, uint64_t time)
{
	struct pollfd fds[] = { { progress->bell, POLLIN, 0 }, { progress->epoll, POLLIN, 0 } };
	struct timespec limit = clock_timespec(time);

	if (ppoll(fds, watching ? 2 : 1, time == CLOCK_NEVER ? NULL : &limit, NULL) > 0 &&
	    fds[0].revents)
		bell_clear(progress->bell);
}

static void watch(struct progress *progress, struct habit *habit)
{
	progress->timed = false;
	if (progress->deferred) {
		progress->timed = true;
		rest(progress, true, BURST_TIME);
		progress_send_deferred(progress, true);
	} else {
		rest(progress, true, CLOCK_NEVER);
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
		rest(progress, false, TICK);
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

int progress_start(struct progress *progress)
{
	progress->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (progress->epoll < 0)
		return errno;
	progress->bell = bell_open();
	int error =
		progress->bell < 0 ? errno : thread_start(&progress->thread, NULL, run, progress);

	if (error) {
		if (progress->bell >= 0)
			close(progress->bell);
		close(progress->epoll);
	}
	return error;
}

void progress_stop(struct progress *progress)
{
	progress->stopping = true;
	bell_ring(progress->bell);
	pthread_join(progress->thread, NULL);
	close(progress->bell);
	close(progress->epoll);
	drive_free_cqs(progress);
}

/* A thread that keeps losing the race for data never leaves the kernel to see why: tell it. */
void progress_note_poll(struct progress *progress, unsigned int moves)
{
	unsigned int before = peek(&progress->moves);

	if (!peek(&progress->polled))
		poke(&progress->polled, true);
	if (!moves || before >= BRISK_MOVES)
		return;
	poke(&progress->moves, before + moves);
	if (before + moves >= BRISK_MOVES && !peek(&progress->ticking))
		bell_ring(progress->bell);
}

void progress_recall(struct progress *progress)
{
	progress->recalled = true;
	if (progress->ticking)
		bell_ring(progress->bell);
}
