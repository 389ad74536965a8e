#include "util/thread.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t clock_roughly_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

struct timespec clock_timespec(uint64_t nanoseconds)
{
	return (struct timespec){ .tv_sec = (time_t)(nanoseconds / NS_PER_S),
				  .tv_nsec = (long)(nanoseconds % NS_PER_S) };
}

int bell_open(void)
{
	return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void bell_ring(int bell)
{
	uint64_t one = 1;

	syscall(SYS_write, bell, &one, sizeof(one));
}

void bell_clear(int bell)
{
	uint64_t count;

	syscall(SYS_read, bell, &count, sizeof(count));
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	sigset_t all;
	sigset_t saved;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	int error = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (!error && name)
		pthread_setname_np(*thread, name);
	return error;
}

void thread_name_self(const char *name)
{
	pthread_setname_np(pthread_self(), name);
}

/* The kernel names a thread's CPU clock by the complement of its id, above three bits of flags. */
pid_t thread_id(pthread_t thread)
{
	clockid_t clock;

	return pthread_getcpuclockid(thread, &clock) ? 0 : (pid_t)(~(uint32_t)clock >> 3);
}
