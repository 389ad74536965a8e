/* A clock that only the test moves, for a suite of one file. Link with --wrap=clock_now. */
#ifndef TEST_UNIT_CORE_MANUAL_CLOCK_H
#define TEST_UNIT_CORE_MANUAL_CLOCK_H

#include "util/thread.h"

static _Atomic uint64_t clock_ns = NS_PER_S;

uint64_t diverted_clock_now(void) __asm__("__wrap_clock_now");

uint64_t diverted_clock_now(void)
{
	return clock_ns;
}

#endif
