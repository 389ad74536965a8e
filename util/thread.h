/* Time, wake-ups and threads, as a guest in someone else's process needs them. */
#ifndef UTIL_THREAD_H
#define UTIL_THREAD_H

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define CLOCK_NEVER UINT64_MAX

/* CLOCK_MONOTONIC, in nanoseconds. */
uint64_t clock_now(void);
struct timespec clock_timespec(uint64_t nanoseconds);

/* A bell is an eventfd. Ringing and clearing never block and are not cancellation points. */
int bell_open(void);
void bell_ring(int bell);
void bell_clear(int bell);

struct cancellation {
	int state;
	int type;
};

/*
 * For a call in which a thread may be cancelled asynchronously. Disabling is not enough: glibc
 * acts on a signal that was already on its way unless the type is deferred too.
 */
static inline struct cancellation cancellation_hold_off(void)
{
	struct cancellation callers;

	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &callers.type);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &callers.state);
	return callers;
}

static inline void cancellation_resume(struct cancellation callers)
{
	pthread_setcancelstate(callers.state, NULL);
	pthread_setcanceltype(callers.type, NULL);
}

/* Starts a thread that takes none of the program's signals. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
/* For one started with a null name. This is quicker: naming another thread goes through /proc. */
void thread_name_self(const char *name);

#endif
