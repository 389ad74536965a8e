/* The one place where a consumer's thread sleeps, and so the one place where it can be cancelled.
 */
#ifndef DAPL_CORE_NAP_H
#define DAPL_CORE_NAP_H

#include <poll.h>

#include "dapl/core/ia.h"

/* A waiter on an adapter whose callers move data spins this long first: waking costs more. */
#define SPIN_NS 50000

enum {
	NAP_BELL,
	NAP_TRANSPORT,
	NAP_ALARM, /* nap_take's own */
	NAP_DESCRIPTORS
};

struct nap {
	struct object *object; /* being visited */
	uint64_t deadline;
	int cancel_state; /* the caller's; cancellation is off outside the sleep itself */
	/* Undoes the wait, the visit included. Called with no lock held. */
	void (*cancelled)(struct object *object);

	/* It sleeps while *word is `value`, or, with no word, until a descriptor is readable. */
	atomic_uint *word;
	unsigned int value;
	struct pollfd descriptors[NAP_DESCRIPTORS];
};

uint64_t nap_deadline(DAT_TIMEOUT timeout);

/* With no lock held. May end early; false if a signal ended a sleep on descriptors. */
bool nap_take(struct nap *nap);

#endif
