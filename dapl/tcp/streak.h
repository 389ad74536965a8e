/* Whether to count on a prompt reply. Each disappointment doubles the evidence that it takes. */
#ifndef DAPL_TCP_STREAK_H
#define DAPL_TCP_STREAK_H

#include <stdbool.h>
#include <stdint.h>

enum {
	LEAST_STREAK = 4,
	MOST_MISSES = 10,
	STREAK_TO_FORGIVE = 64,
};

struct streak {
	uint32_t length; /* replies in a row */
	uint32_t misses; /* replies that were counted on, and did not come */
};

static inline bool streak_is_trusted(const struct streak *streak)
{
	return streak->length >= (uint32_t)LEAST_STREAK << streak->misses;
}

static inline void streak_extend(struct streak *streak)
{
	if (streak->length < ((uint32_t)LEAST_STREAK << streak->misses) + STREAK_TO_FORGIVE)
		streak->length++;
	else
		streak->misses = 0;
}

static inline void streak_break(struct streak *streak, bool is_miss)
{
	streak->misses += is_miss && streak->misses < MOST_MISSES;
	streak->length = 0;
}

#endif
