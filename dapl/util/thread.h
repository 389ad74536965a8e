/* Time, wake-ups and threads, as a guest in someone else's process needs them. */
#ifndef DAPL_UTIL_THREAD_H
#define DAPL_UTIL_THREAD_H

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

/* Starts a thread that takes none of the program's signals. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

#endif
