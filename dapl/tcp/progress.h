/* Who moves the data of established connections: callers that poll, or else the data thread. */
#ifndef DAPL_TCP_PROGRESS_H
#define DAPL_TCP_PROGRESS_H

#include <pthread.h>

#include "dapl/transport.h"

/* For hints, where a race costs only time. */
#define peek(atomic) atomic_load_explicit(atomic, memory_order_relaxed)
#define poke(atomic, value) atomic_store_explicit(atomic, value, memory_order_relaxed)

enum {
	BRISK_MOVES = 4, /* in a tick: callers are keeping up by themselves */
	SWEEP_BATCH = 32,
	CQ_ARRIVALS = 64,
};

struct progress {
	int epoll;    /* the established sockets, level-triggered */
	int batching; /* those of them whose posts wait for input: the thread always watches these
		       */
	int bell;
	pthread_t thread;
	atomic_bool stopping;

	atomic_bool ticking;  /* the thread has left the sockets to callers */
	atomic_bool timed;    /* it will wake soon unasked */
	atomic_bool recalled; /* a sleeper relies on it */
	atomic_bool lent;     /* a sleeper watches `epoll` */
	atomic_bool woken;    /* and has woken, so some socket is likely to be ready */
	atomic_uint round;    /* of the thread's */

	/* What callers did since the thread last looked. Races lose a count at worst. */
	atomic_bool polled;
	atomic_uint moves;

	struct transport_ep *_Atomic deferred; /* a stack of those with posts or an ack held back */
	struct transport_cq *spare_cqs;        /* under the control lock */
};

/* Like an endpoint, it is reused but not freed while the adapter is open. */
struct transport_cq {
	/* Held from a receive's last byte to its completion: who saw the one must find the other.
	 */
	struct lock publishing;
	struct transport_ep *_Atomic recent; /* the last to have input; only a hint */
	atomic_uint rounds;                  /* towards the next look at all the sockets */
	atomic_uint idle_rounds;
	atomic_bool is_crowded; /* other pollers share the CPU */

	/* Who polled it last, and in which of the data thread's rounds. */
	atomic_uintptr_t poller;
	atomic_uint polled_round;

	struct progress *progress;
	struct transport_cq *next_spare;

	/* Completed receives on their way to the core. Under `publishing`. */
	uint32_t arrival_count;
	struct transport_completion arrivals[CQ_ARRIVALS];
};

/* An endpoint's CQs, as a thread may read them without its lock. They can be out of date. */
struct seat {
	struct transport_cq *_Atomic cqs[2];
};

/* ---- progress.c: the data thread ---- */

int progress_start(struct progress *progress);
void progress_stop(struct progress *progress);

/* Has what the connection holds back sent at an empty poll or wait, or soon. Under its lock. */
void progress_defer(struct transport_ep *ep);
/* Sends those of all connections, or of those that drive_may_serve. True if posts went. */
bool progress_send_deferred(struct progress *progress, bool all);

void progress_note_poll(struct progress *progress, bool moved);
/* A caller stops driving, and what it waits for is up to the thread. */
void progress_recall(struct progress *progress);

/* ---- drive.c: callers' threads ---- */

/* Under the endpoint's lock. */
void drive_take_seat(struct transport_ep *ep);
/* False for a connection that another thread polls for, and this one does not. */
bool drive_may_serve(const struct transport_ep *ep);
void drive_free_cqs(struct progress *progress);

#endif
