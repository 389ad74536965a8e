/* The contended half of lock.h. */
#include "dapl/util/lock.h"

#include <errno.h>
#include <linux/futex.h>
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
