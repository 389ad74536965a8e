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
/* The same clock as of the last timer tick. It never needs a system call. */
uint64_t clock_roughly_now(void);
struct timespec clock_timespec(uint64_t nanoseconds);

/* A bell is an eventfd. Ringing and clearing never block and are not cancellation points. */
int bell_open(void);
void bell_ring(int bell);
void bell_clear(int bell);

/* Makes cancellation points harmless until cancellation_restore, which takes the result. */
static inline int cancellation_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void cancellation_restore(int state)
{
	pthread_setcancelstate(state, NULL);
}

/* Starts a thread that takes none of the program's signals. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
/* For one started with a null name. This is quicker: naming another thread goes through /proc. */
void thread_name_self(const char *name);
/* The kernel's number for a thread that is still running, or 0. */
pid_t thread_id(pthread_t thread);

#endif
