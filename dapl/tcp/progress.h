/* Who moves the data of established connections: callers that poll, or else the data thread. */
#ifndef DAPL_TCP_PROGRESS_H
#define DAPL_TCP_PROGRESS_H

#include <pthread.h>

#include "dapl/transport.h"

/* For hints, where a race costs only time. */
#define load_hint(atomic) atomic_load_explicit(atomic, memory_order_relaxed)
#define store_hint(atomic, value) atomic_store_explicit(atomic, value, memory_order_relaxed)

enum {
	SWEEP_BATCH = 32,
	CQ_ARRIVALS = 64,
	MOST_POLLED = 256,
};

/* What the data thread is doing. progress.c has the transitions. */
enum progress_state {
	PROGRESS_WATCHING,    /* it sleeps until a connection is ready */
	PROGRESS_HOLDING,     /* the same, but not for long, since something is held back */
	PROGRESS_STANDING_BY, /* callers are polling, so it only looks in at each tick */
	PROGRESS_STOPPED,
};

struct progress {
	int epoll; /* the established connections, level-triggered */
	int bell;
	pthread_t thread;
	_Atomic uint64_t tick; /* how long the thread stands by between two looks */

	_Atomic enum progress_state state;
	atomic_uint round;    /* counts the thread's wake-ups */
	atomic_uint activity; /* in this round: 0 if nobody polled, else 1 + their work */
	atomic_uint yielders; /* pollers that are waiting for a CPU */
	atomic_bool is_lent;  /* a waiter sleeps on `epoll` too */

	/* A timerfd, which wakes the thread for posts that have been held for long enough. */
	int alarm;
	atomic_uint alarms; /* that have gone off */
	_Atomic uint64_t longest_batch;
	_Atomic uint64_t alarm_due;
	struct transport_ep *_Atomic alarm_user; /* NULL if several rely on it */

	struct transport_ep *_Atomic deferred; /* a stack of those that hold something back */
	struct transport_cq *spare_cqs;        /* under the control lock */

	atomic_uint sockets; /* how many in `epoll` are not in shared memory */
	/* See polled.c. The list has gaps, and nothing at or after its end. */
	atomic_uint polled_count, polled_end;
	struct transport_ep *_Atomic polled[MOST_POLLED];
};

/* Like an endpoint, it is reused but not freed while the adapter is open. */
struct transport_cq {
	struct evd *owner;
	struct progress *progress;
	struct transport_cq *next_spare;
	atomic_bool has_sleeper; /* on the connections themselves */

	/* Hints for whoever polls it. */
	struct transport_ep *_Atomic recent; /* the last connection to have input */
	atomic_uint sweep_debt;              /* grows towards the next look at all connections */
	atomic_uint idle_polls;
	_Atomic uint64_t idle_since;
	_Atomic uint64_t spin;   /* how long it stays idle before it yields the CPU */
	atomic_uintptr_t poller; /* the thread that polled it last */
	atomic_uint polled_round;

	/* Held from a receive's last byte to its completion, so that seeing one implies the other.
	 */
	struct lock publishing;
	uint32_t arrival_count;
	struct transport_completion arrivals[CQ_ARRIVALS];
};

/* ---- progress.c: the data thread ---- */

int progress_start(struct progress *progress);
void progress_stop(struct progress *progress);

/* Under the endpoint's lock. What it holds back will go at the next empty poll, or soon. */
void progress_defer(struct transport_ep *ep);
/* The same for a batch of posts, which cannot wait for a tick. */
void progress_defer_batch(struct transport_ep *ep);
/* Sends that, for all connections or for those that poller_may_serve. True if posts went. */
bool progress_send_deferred(struct progress *progress, bool all);

/* `work` is 0 if it moved nothing, and more than 1 if it moved much. */
void progress_note_poll(struct progress *progress, unsigned int work);
/* A caller stops polling, and what it waits for is now up to the thread. */
void progress_recall(struct progress *progress);

/* ---- poller.c: callers' threads ---- */

/* Under the endpoint's lock. Lets pollers see which CQs it feeds. */
void poller_note_cqs(struct transport_ep *ep);
/* False for a connection that another thread polls for, and this one does not. */
bool poller_may_serve(const struct transport_ep *ep);
void poller_free_cqs(struct progress *progress);

#endif
