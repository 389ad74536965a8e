/*
 * Waits that always end: on the event, after --timeout without progress, on Ctrl-C, or when
 * the peer is gone. Bytes that move on the run's connections are progress: see progress.h.
 * "what" names the thing awaited, as in "the peer's descriptor".
 */
#ifndef TOOLS_LIB_WAIT_H
#define TOOLS_LIB_WAIT_H

#include "tools/lib/call.h"

#include <stddef.h>
#include <stdint.h>

#define WAIT_FOR_EVER 1e18 /* as extra_seconds */

enum wait_mode {
	WAIT_BLOCK, /* dat_evd_wait */
	WAIT_POLL,  /* dat_evd_dequeue */
	WAIT_CNO,   /* dat_cno_wait, on a CNO that the EVD is attached to */
};

/* How to wait. All zeros is a plain blocking wait. */
struct waiter {
	enum wait_mode mode;
	DAT_CNO_HANDLE cno;
	double extra_seconds; /* allowed on top of --timeout */
	/* The wait fails as soon as one of these endpoints is disconnected. */
	const DAT_EP_HANDLE *eps;
	size_t ep_count;
	/* Optional, and asked some ten times a second with the context. */
	bool (*peer_is_gone)(void *context);
	bool (*peer_made_progress)(void *context); /* true restarts the timeout */
	void *context;
};

/* Takes the next event, of any kind. */
bool wait_event(const struct waiter *waiter, DAT_EVD_HANDLE evd, const char *what,
		DAT_EVENT *event);

/* The same, and it must have this number. The event may be NULL. */
bool wait_expected(const struct waiter *waiter, DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number,
		   const char *what, DAT_EVENT *event);

/* The same, and it must be a successful completion, plain or extended. The event may be NULL. */
bool wait_completion(const struct waiter *waiter, DAT_EVD_HANDLE evd, const char *what,
		     DAT_EVENT *event);
bool check_completion(const DAT_EVENT *event, const char *what);

/* Spins until done(argument), as for a byte that the peer writes. */
bool wait_until(const struct waiter *waiter, bool (*done)(void *), void *argument,
		const char *what);

/* Waits for poll(2) events on a descriptor. */
bool wait_descriptor(const struct waiter *waiter, int fd, short events, const char *what);

/* Sleeps; false only if the tool must stop. */
bool wait_seconds(double seconds);

/* One try, for servers that idle: 1 with an event, 0 with none in that time, -1 on failure. */
int wait_briefly(DAT_EVD_HANDLE evd, double seconds, DAT_EVENT *event);

/* For a thread that answers a request: connections with other hosts are no progress for it. */
void wait_note_caller(const DAT_SOCK_ADDR *address);

/* From now on, this thread's waits store the time there as they go on, for a watchdog to read. */
void wait_show_life(_Atomic double *alive_at);

/* How often this thread has polled an EVD and found it empty. */
uint64_t wait_empty_polls(void);

#endif
