/* The one place where a consumer's thread sleeps, and where a wait can be cancelled. */
#ifndef DAPL_CORE_SLEEP_H
#define DAPL_CORE_SLEEP_H

#include <poll.h>

#include "dapl/core/ia.h"

enum {
	SLEEP_BELL,
	SLEEP_TRANSPORT,
	SLEEP_ALARM,
	SLEEP_DESCRIPTORS
};

/* One call of dat_evd_wait or dat_cno_wait. */
struct waiter {
	struct object *object; /* being visited */
	uint64_t deadline;
	int cancel_state; /* the caller's: cancellation is off outside the sleep itself */
	int cancel_type;
	/* Undoes the wait, the visit included. Called with no lock held. */
	void (*cancelled)(struct waiter *waiter);

	/* It sleeps while *wakeups is `seen`, or, if that is NULL, until a descriptor is readable.
	 */
	atomic_uint *wakeups;
	unsigned int seen;
	struct pollfd descriptors[SLEEP_DESCRIPTORS];
};

/* These two enclose the whole call, since MVAPICH2 cancels its waiter asynchronously. */
void waiter_begin(struct waiter *waiter);
void waiter_end(const struct waiter *waiter);

void waiter_set_timeout(struct waiter *waiter, DAT_TIMEOUT timeout);
/* The time until which it should poll rather than sleep, or 0 if it should not poll at all. */
uint64_t waiter_spin_limit(const struct waiter *waiter);

/* With no lock held. May end early; false if a signal ended a sleep on descriptors. */
bool waiter_sleep(struct waiter *waiter);

#endif
