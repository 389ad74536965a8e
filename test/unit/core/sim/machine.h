/*
 * Simulates what lies under the core: the clock, the loop's wake-ups, epoll and the heap. The
 * linker diverts the core's calls here. No thread starts and nothing sleeps, so the seed decides
 * everything.
 */
#ifndef TEST_UNIT_CORE_SIM_MACHINE_H
#define TEST_UNIT_CORE_SIM_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

struct machine {
	uint64_t now;
	uint32_t quiet_sleeps; /* so many of the loop's timed sleeps pass with no move */
	long blocks;           /* of the heap, the pools of objects aside */
	int objects;
	int descriptors;
	int threads;
};

extern struct machine machine;

void machine_start(uint64_t seed);

/* A random number. */
uint32_t below(uint32_t limit);

static inline bool one_in(uint32_t chances)
{
	return !below(chances);
}

/*
 * The simulation defines this. It is called while the control loop has its lock down, and lets
 * the rest of the world make a move. `is_idle` means that the loop sleeps with no reason to
 * wake. False once the schedule is over.
 */
bool meanwhile(bool is_idle);

/* Ends the run as failed. */
_Noreturn void rule_broken(const char *file, int line, const char *rule);

#define EXPECT(rule) ((rule) ? (void)0 : rule_broken(__FILE__, __LINE__, #rule))

#endif
