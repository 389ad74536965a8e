/* The contended half of lock.h, and its assertions. */
#include "util/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static void futex(atomic_uint *word, int operation, unsigned int value)
{
	int saved = errno;

	syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
	errno = saved;
}

void futex_sleep(atomic_uint *word, unsigned int value)
{
	futex(word, FUTEX_WAIT_PRIVATE, value);
}

void futex_wake(atomic_uint *word)
{
	futex(word, FUTEX_WAKE_PRIVATE, 1);
}

void lock_wait(struct lock *lock)
{
	while (atomic_exchange_explicit(&lock->state, LOCK_CONTENDED, memory_order_acquire) !=
	       LOCK_FREE)
		futex_sleep(&lock->state, LOCK_CONTENDED);
}

#ifdef LOCK_ASSERTIONS
/* A thread has at most one of each rank. */
static _Thread_local const struct lock *held[RANK_LEAF + 1];

static void require(bool holds, const char *rule, const char *file, int line)
{
	if (holds)
		return;
	dprintf(STDERR_FILENO, "%s:%d: %s\n", file, line, rule);
	__builtin_trap();
}

/* The rank at which this thread holds it, or -1. */
static int rank_of(const struct lock *lock)
{
	int rank = RANK_LEAF;

	while (rank >= 0 && held[rank] != lock)
		rank--;
	return rank;
}

void lock_check_order(enum lock_rank rank, const char *file, int line)
{
	for (int later = rank; later <= RANK_LEAF; later++)
		require(!held[later], "a lock is taken out of order", file, line);
}

void lock_check_held(const struct lock *lock, const char *file, int line)
{
	require(rank_of(lock) >= 0, "this thread lacks a lock that it needs", file, line);
}

void lock_note_taken(const struct lock *lock, enum lock_rank rank)
{
	require(!held[rank], "a second lock of one rank is taken", __FILE__, __LINE__);
	held[rank] = lock;
}

void lock_note_dropped(const struct lock *lock)
{
	lock_assert_held(lock);
	held[rank_of(lock)] = NULL;
}
#endif
