/*
 * Waits on a stack. Each ends in give_up after --timeout without progress, on Ctrl-C, or when the
 * peer has gone. They read the clock only if the answer is slow to come.
 */
#ifndef TOOLS_MEASURE_AWAIT_H
#define TOOLS_MEASURE_AWAIT_H

#include "tools/measure/stack.h"

#include <stdbool.h>

enum yielding {
	YIELD_WHEN_SLOW, /* so that a poller does not keep the CPU from what it waits for */
	YIELD_ALWAYS,
	YIELD_NEVER,
};

struct waiting {
	bool sleeps; /* for completions, instead of polling */
	enum yielding yields;
	bool (*is_gone)(struct link *link); /* optional */
	struct link *link;                  /* while a measure runs */
	double extra_seconds;               /* on top of --timeout */
};

extern struct waiting waiting;

/* Never NOTHING_YET. */
enum outcome next_outcome(unsigned int lane);

/* Spins, with no call to the stack, until the peer writes another value there. Returns that. */
uint8_t next_value(const volatile uint8_t *byte, uint8_t old);

/* For a loop that may be too busy ever to wait. Gives up after Ctrl-C. */
void check_interruption(void);
/* For other waits. Gives up if the tool must stop, or if it has waited for too long. */
void check_patience(double seconds_waited, const char *what);

#endif
