#include "dapl/core/sleep.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "util/thread.h"

/*
 * The timeout of ppoll stands still while the process is stopped, so it is trusted only this far.
 * Most sleeps end sooner, and are spared the system calls of an alarm.
 */
#define SHORT_SLEEP_NS (20 * NS_PER_MS)

/* Disabling is not enough: glibc acts on a signal already on its way unless the type is deferred.
 */
void waiter_begin(struct waiter *waiter)
{
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &waiter->cancel_type);
	waiter->cancel_state = cancellation_disable();
}

void waiter_end(const struct waiter *waiter)
{
	cancellation_restore(waiter->cancel_state);
	pthread_setcanceltype(waiter->cancel_type, NULL);
}

void waiter_set_timeout(struct waiter *waiter, DAT_TIMEOUT timeout)
{
	waiter->deadline =
		timeout == DAT_TIMEOUT_INFINITE ? CLOCK_NEVER : clock_now() + timeout * NS_PER_US;
}

uint64_t waiter_spin_limit(const struct waiter *waiter)
{
	uint64_t span = waiter->object->ia->info.spin_time;

	return span ? MIN(clock_now() + span, waiter->deadline) : 0;
}

static void sleep_on_futex(const struct waiter *waiter)
{
	const struct timespec deadline = clock_timespec(waiter->deadline);

	/* A futex is no cancellation point, but a wait must be one. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	cancellation_restore(waiter->cancel_state);
	pthread_testcancel();
	syscall(SYS_futex, waiter->wakeups, FUTEX_WAIT_BITSET_PRIVATE, waiter->seen,
		waiter->deadline == CLOCK_NEVER ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
	cancellation_disable();
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, NULL);
}

/* Returns as ppoll does. */
static int poll_for(struct waiter *waiter, uint64_t span)
{
	const struct timespec limit = clock_timespec(span);

	for (int i = 0; i < SLEEP_DESCRIPTORS; i++) {
		waiter->descriptors[i].events = POLLIN;
		waiter->descriptors[i].revents = 0;
	}
	cancellation_restore(waiter->cancel_state);
	int ready = ppoll(waiter->descriptors, SLEEP_DESCRIPTORS,
			  span == CLOCK_NEVER ? NULL : &limit, NULL);
	cancellation_disable();
	return ready;
}

static uint64_t time_left(const struct waiter *waiter)
{
	uint64_t now = clock_now();

	return waiter->deadline > now ? waiter->deadline - now : 0;
}

/* False if the process has no descriptor to spare. */
static bool set_alarm(struct waiter *waiter)
{
	const struct itimerspec when = { .it_value = clock_timespec(waiter->deadline) };
	int alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	waiter->descriptors[SLEEP_ALARM].fd = alarm;
	return alarm >= 0 && !timerfd_settime(alarm, TFD_TIMER_ABSTIME, &when, NULL);
}

static int poll_until_deadline(struct waiter *waiter)
{
	uint64_t left = time_left(waiter);
	int ready = poll_for(waiter, MIN(left, SHORT_SLEEP_NS));

	if (ready || left <= SHORT_SLEEP_NS)
		return ready;
	return poll_for(waiter, set_alarm(waiter) ? CLOCK_NEVER : time_left(waiter));
}

static bool sleep_once(struct waiter *waiter)
{
	if (waiter->wakeups) {
		sleep_on_futex(waiter);
		return true;
	}
	int ready = waiter->deadline == CLOCK_NEVER ? poll_for(waiter, CLOCK_NEVER)
						    : poll_until_deadline(waiter);

	return ready >= 0 || errno != EINTR;
}

static void close_alarm(const struct waiter *waiter)
{
	if (waiter->descriptors[SLEEP_ALARM].fd >= 0)
		close(waiter->descriptors[SLEEP_ALARM].fd);
}

static void clean_up(void *argument)
{
	struct waiter *waiter = argument;

	close_alarm(waiter);
	waiter->cancelled(waiter);
}

bool waiter_sleep(struct waiter *waiter)
{
	bool undisturbed;

	lock_assert_may_take(RANK_CONTROL);
	waiter->descriptors[SLEEP_ALARM].fd = -1;
	if (waiter->wakeups)
		transport_idle(waiter->object->ia->adapter, true);
	pthread_cleanup_push(clean_up, waiter);
	undisturbed = sleep_once(waiter);
	pthread_cleanup_pop(0);
	close_alarm(waiter);
	return undisturbed;
}
