/*
 * A sleeping lock whose uncontended path is inline: a pthread mutex would cost as much as the
 * rest of a post. All zeroes is unlocked, it needs no clean-up, and it is never cancelled.
 */
#ifndef DAPL_UTIL_LOCK_H
#define DAPL_UTIL_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

enum {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_CONTENDED
};

struct lock {
	atomic_uint state;
};

void lock_wait(struct lock *lock);

/* Sleeps while *word is `value`; may return early. */
void futex_sleep(atomic_uint *word, unsigned int value);
void futex_wake(atomic_uint *word);

static inline bool lock_try(struct lock *lock)
{
	unsigned int expected = LOCK_FREE;

	return atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
						       memory_order_acquire, memory_order_relaxed);
}

static inline void lock_take(struct lock *lock)
{
	if (unlikely(!lock_try(lock)))
		lock_wait(lock);
}

/* True if the caller must wake a sleeper. */
static inline bool lock_release(struct lock *lock)
{
	return unlikely(atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release) ==
			LOCK_CONTENDED);
}

static inline void lock_drop(struct lock *lock)
{
	if (lock_release(lock))
		futex_wake(&lock->state);
}

#endif
