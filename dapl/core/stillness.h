/* How datinfo learns for how long something has been so, with no help from posts or dequeues. */
#ifndef DAPL_CORE_STILLNESS_H
#define DAPL_CORE_STILLNESS_H

#include "util/thread.h"

/* A counter, as an asker last saw it. Zeroes mean that nobody has looked. */
struct stillness {
	uint64_t count;
	uint64_t since;
};

/* Returns the least time for which the counter has had this value. */
static inline uint64_t stillness_look(struct stillness *still, uint64_t count)
{
	uint64_t now = clock_now();

	if (!still->since || count != still->count)
		*still = (struct stillness){ count, now };
	return now - still->since;
}

/* Taken only by a wait that has found nothing. */
struct wait_note {
	pthread_t thread;
	uint64_t since;
};

static inline struct wait_note wait_note_now(void)
{
	return (struct wait_note){ pthread_self(), clock_roughly_now() };
}

#endif
