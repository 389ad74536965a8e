/* Who moves the data of established connections: callers that poll, or else the data thread. */
#ifndef DAPL_IWARP_PROGRESS_H
#define DAPL_IWARP_PROGRESS_H

#include <pthread.h>

#include "dapl/transport.h"

struct progress {
	int epoll; /* the established sockets, level-triggered */
	int bell;
	pthread_t thread;
	atomic_bool stopping;

	atomic_bool ticking;  /* the thread has left the sockets to callers */
	atomic_bool timed;    /* it will wake soon unasked */
	atomic_bool recalled; /* a sleeper relies on it */
	atomic_bool lent;     /* a sleeper watches `epoll` */
	atomic_bool woken;    /* and has woken, so some socket is likely to be ready */

	/* What callers did since the thread last looked. Races lose a count at worst. */
	atomic_bool polled;
	atomic_uint moves;

	struct transport_ep *_Atomic deferred; /* a stack of those with posts held back */
};

struct transport_cq {
	/* Held from a receive's last byte to its completion: who saw the one must find the other.
	 */
	struct lock publishing;
	struct transport_ep *_Atomic recent; /* the last to have input; only a hint */
	atomic_uint rounds;                  /* towards the next look at all the sockets */
	atomic_uint idle_rounds;
};

int progress_start(struct progress *progress);
void progress_stop(struct progress *progress);

/* Has the connection's posts sent at the next empty poll or wait, or soon. Under its lock. */
void progress_defer(struct transport_ep *ep);

#endif
