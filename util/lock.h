/*
 * A sleeping lock whose uncontended path is inline: a pthread mutex would cost as much as the
 * rest of a post. A zeroed lock is free, needs no clean-up, and is not a cancellation point.
 */
#ifndef UTIL_LOCK_H
#define UTIL_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>

#include "util/compiler.h"

enum {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_CONTENDED
};

/* A thread may wait for a lock only if it comes later in this list than all that it holds. */
enum lock_rank {
	RANK_CONTROL,    /* an adapter: all but posts, dequeues, waits and software events */
	RANK_POSTING,    /* an endpoint or an SRQ */
	RANK_CONNECTION, /* TCP: one connection */
	RANK_INPUT,      /* TCP: a buffer for reading */
	RANK_PUBLISHING, /* TCP: a CQ's completed receives */
	RANK_OUTPUT,     /* TCP: a buffer for writing, or the receives of an SRQ */
	RANK_EVD,        /* its events, its CQ, and the completing end of its queues */
	RANK_TABLE,      /* a CNO, an SRQ's counts, or a table of keys, windows or providers */
	RANK_POOLS,      /* the memory of objects */
	RANK_LEAF,       /* the loop's tasks, or the descriptors that a forked child closes */
};

struct lock {
	atomic_uint state;
};

/* With --enable-assertions each thread lists its locks, and a broken rule ends the process. */
#ifdef LOCK_ASSERTIONS
void lock_check_order(enum lock_rank rank, const char *file, int line);
void lock_check_held(const struct lock *lock, const char *file, int line);
void lock_note_taken(const struct lock *lock, enum lock_rank rank);
void lock_note_dropped(const struct lock *lock);
#else
#define lock_check_order(rank, file, line) ((void)(rank))
#define lock_check_held(lock, file, line) ((void)sizeof(lock))
#define lock_note_taken(lock, rank) ((void)(rank))
#define lock_note_dropped(lock) ((void)0)
#endif

#define lock_assert_held(lock) lock_check_held(lock, __FILE__, __LINE__)
/* This thread holds no lock of that rank or a later one. */
#define lock_assert_may_take(rank) lock_check_order(rank, __FILE__, __LINE__)

void lock_wait(struct lock *lock);

/* Sleeps while *word is `value`; may return early. */
void futex_sleep(atomic_uint *word, unsigned int value);
void futex_wake(atomic_uint *word);

/* It never waits, so it may be used out of order. */
static inline bool lock_try(struct lock *lock, enum lock_rank rank)
{
	unsigned int expected = LOCK_FREE;

	if (!atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
						     memory_order_acquire, memory_order_relaxed))
		return false;
	lock_note_taken(lock, rank);
	return true;
}

static inline void lock_take(struct lock *lock, enum lock_rank rank)
{
	lock_assert_may_take(rank);
	if (likely(lock_try(lock, rank)))
		return;
	lock_wait(lock);
	lock_note_taken(lock, rank);
}

/* True if the caller must wake a sleeper. */
static inline bool lock_release(struct lock *lock)
{
	lock_note_dropped(lock);
	return unlikely(atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release) ==
			LOCK_CONTENDED);
}

static inline void lock_drop(struct lock *lock)
{
	if (lock_release(lock))
		futex_wake(&lock->state);
}

/* Returns once whoever holds it now has dropped it. */
static inline void lock_await_holder(struct lock *lock, enum lock_rank rank)
{
	if (atomic_load_explicit(&lock->state, memory_order_acquire) == LOCK_FREE)
		return;
	lock_take(lock, rank);
	lock_drop(lock);
}

#endif
