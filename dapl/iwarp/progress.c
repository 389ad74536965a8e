/*
 * Any thread may serve a connection, under that connection's lock; the only question is who is
 * woken. The data thread watches the sockets until callers are seen to poll, since waking it for
 * each message would then double the latency. It then only looks in at each tick, and watches
 * again when the polling stops. Unread data either wakes it or is found at the next tick.
 */
#include "dapl/iwarp/progress.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include "dapl/iwarp/conn.h"
#include "dapl/iwarp/io.h"
#include "dapl/util/thread.h"

#define TICK NS_PER_MS
#define BURST_TIME (50 * NS_PER_US) /* that a burst of posts gets to grow, while nobody polls */

#define peek(atomic) atomic_load_explicit(atomic, memory_order_relaxed)
#define poke(atomic, value) atomic_store_explicit(atomic, value, memory_order_relaxed)

enum {
	EVENT_BATCH = 32,
	SWEEP_EVERY = 4,   /* polls: the others try only the most recent socket */
	YIELD_EVERY = 256, /* idle polls: the peer may be waiting for this CPU */
	BRISK_MOVES = 4,   /* in a tick: callers are keeping up by themselves */
	LEAST_PATIENCE = 4,
	MOST_PATIENCE = 1024,
};

/* The data thread's own. */
struct habit {
	unsigned int polled_rounds; /* in a row */
	unsigned int patience;      /* how many of them make it step back */
};

static bool serve(struct transport_ep *ep, uint32_t events)
{
	lock_take(&ep->lock);
	bool moved = conn_serve(ep, events);

	lock_drop(&ep->lock);
	return moved;
}

static bool sweep(struct progress *progress)
{
	struct epoll_event events[EVENT_BATCH];
	int count = io_ready(progress->epoll, events, EVENT_BATCH);

	for (int i = 0; i < count; i++)
		serve(events[i].data.ptr, events[i].events);
	return count > 0;
}

void progress_defer(struct transport_ep *ep)
{
	struct progress *progress = &ep->adapter->progress;

	if (ep->is_deferred)
		return;
	ep->is_deferred = true;
	ep->next_deferred = progress->deferred;
	while (!atomic_compare_exchange_weak(&progress->deferred, &ep->next_deferred, ep))
		;
	if (!progress->timed && !atomic_exchange(&progress->timed, true))
		bell_ring(progress->bell);
}

static bool send_deferred(struct progress *progress)
{
	if (!peek(&progress->deferred))
		return false;
	for (struct transport_ep *ep = atomic_exchange(&progress->deferred, NULL), *next; ep;
	     ep = next) {
		lock_take(&ep->lock);
		next = ep->next_deferred;
		ep->is_deferred = false;
		tx_push(ep);
		lock_drop(&ep->lock);
	}
	return true;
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
		send_deferred(progress);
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
	bool neglected = send_deferred(progress);

	neglected = sweep(progress) || neglected;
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

	while (!progress->stopping) {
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
	int error = progress->bell < 0
			    ? errno
			    : thread_start(&progress->thread, "dapl-data", run, progress);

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
}

/* A thread that keeps losing the race for data never leaves the kernel to see why: tell it. */
static void count_move(struct progress *progress)
{
	unsigned int moves = peek(&progress->moves);

	if (moves < BRISK_MOVES)
		poke(&progress->moves, moves + 1);
	if (moves + 1 == BRISK_MOVES && !peek(&progress->ticking))
		bell_ring(progress->bell);
}

static bool must_sweep(struct progress *progress)
{
	if (!peek(&progress->woken))
		return peek(&progress->lent);
	poke(&progress->woken, false);
	return true;
}

static bool drive_for(struct progress *progress, struct transport_cq *cq)
{
	struct transport_ep *recent = atomic_load_explicit(&cq->recent, memory_order_acquire);
	bool moved = recent && serve(recent, EPOLLIN);

	/* A busy connection delays the sweep, but must not starve the others. */
	unsigned int rounds = peek(&cq->rounds) + (moved ? 1 : SWEEP_EVERY);

	if (!recent || rounds >= SWEEP_EVERY * SWEEP_EVERY || (!moved && must_sweep(progress))) {
		rounds = 0;
		moved = sweep(progress) || moved;
	}
	poke(&cq->rounds, rounds);
	if (atomic_load_explicit(&cq->publishing.state, memory_order_acquire) != LOCK_FREE) {
		lock_take(&cq->publishing);
		lock_drop(&cq->publishing);
	}
	unsigned int idle_rounds = moved ? 0 : peek(&cq->idle_rounds) + 1;

	poke(&cq->idle_rounds, idle_rounds);
	if (idle_rounds && idle_rounds % YIELD_EVERY == 0)
		sched_yield();
	return moved;
}

void transport_drive(struct transport_adapter *adapter, struct transport_cq *cq)
{
	struct progress *progress = &adapter->progress;

	if (!peek(&progress->polled))
		poke(&progress->polled, true);
	bool sent = send_deferred(progress);

	if ((cq ? drive_for(progress, cq) : sweep(progress)) || sent)
		count_move(progress);
}

int transport_sleep_begin(struct transport_adapter *adapter, bool can_drive)
{
	struct progress *progress = &adapter->progress;

	send_deferred(progress);
	if (can_drive && !progress->ticking)
		return -1;
	if (can_drive && !atomic_exchange(&progress->lent, true))
		return progress->epoll;
	progress->recalled = true;
	if (progress->ticking)
		bell_ring(progress->bell);
	return -1;
}

void transport_sleep_end(struct transport_adapter *adapter, int descriptor)
{
	if (descriptor < 0)
		return;
	poke(&adapter->progress.woken, true);
	adapter->progress.lent = false;
}

int transport_cq_create(struct transport_adapter *adapter, uint32_t length,
			struct transport_cq **cq)
{
	(void)adapter, (void)length;
	*cq = calloc(1, sizeof(**cq));
	return *cq ? 0 : ENOMEM;
}

void transport_cq_destroy(struct transport_cq *cq)
{
	free(cq);
}

/* Completions go straight to the core, so a CQ is always empty and has nothing to wait on. */

uint32_t transport_cq_poll(struct transport_cq *cq, struct transport_completion *completions,
			   uint32_t room)
{
	(void)cq, (void)completions, (void)room;
	return 0;
}

void transport_cq_arm(struct transport_cq *cq)
{
	(void)cq;
}

void transport_cq_acknowledge(struct transport_cq *cq)
{
	(void)cq;
}

int transport_cq_descriptor(const struct transport_cq *cq)
{
	(void)cq;
	return -1;
}
