#include "dapl/core/nap.h"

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

uint64_t nap_deadline(DAT_TIMEOUT timeout)
{
	return timeout == DAT_TIMEOUT_INFINITE ? CLOCK_NEVER : clock_now() + timeout * NS_PER_US;
}

static void sleep_on_word(const struct nap *nap)
{
	const struct timespec deadline = clock_timespec(nap->deadline);
	int type;

	/* A futex is no cancellation point, but a wait must be one. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	pthread_setcancelstate(nap->cancel_state, NULL);
	pthread_testcancel();
	syscall(SYS_futex, nap->word, FUTEX_WAIT_BITSET_PRIVATE, nap->value,
		nap->deadline == CLOCK_NEVER ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_setcanceltype(type, NULL);
}

/* Returns as ppoll does. */
static int poll_for(struct nap *nap, uint64_t span)
{
	const struct timespec limit = clock_timespec(span);

	for (int i = 0; i < NAP_DESCRIPTORS; i++) {
		nap->descriptors[i].events = POLLIN;
		nap->descriptors[i].revents = 0;
	}
	pthread_setcancelstate(nap->cancel_state, NULL);
	int ready =
		ppoll(nap->descriptors, NAP_DESCRIPTORS, span == CLOCK_NEVER ? NULL : &limit, NULL);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return ready;
}

static uint64_t time_left(const struct nap *nap)
{
	uint64_t now = clock_now();

	return nap->deadline > now ? nap->deadline - now : 0;
}

/* False if the process has no descriptor to spare. */
static bool set_alarm(struct nap *nap)
{
	const struct itimerspec when = { .it_value = clock_timespec(nap->deadline) };
	int alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	nap->descriptors[NAP_ALARM].fd = alarm;
	return alarm >= 0 && !timerfd_settime(alarm, TFD_TIMER_ABSTIME, &when, NULL);
}

static int poll_until_deadline(struct nap *nap)
{
	uint64_t left = time_left(nap);
	int ready = poll_for(nap, MIN(left, SHORT_SLEEP_NS));

	if (ready || left <= SHORT_SLEEP_NS)
		return ready;
	return poll_for(nap, set_alarm(nap) ? CLOCK_NEVER : time_left(nap));
}

static bool sleep_once(struct nap *nap)
{
	if (nap->word) {
		sleep_on_word(nap);
		return true;
	}
	int ready = nap->deadline == CLOCK_NEVER ? poll_for(nap, CLOCK_NEVER)
						 : poll_until_deadline(nap);

	return ready >= 0 || errno != EINTR;
}

static void get_up(const struct nap *nap)
{
	const struct ia *ia = nap->object->ia;

	if (nap->descriptors[NAP_ALARM].fd >= 0)
		close(nap->descriptors[NAP_ALARM].fd);
	if (ia->info.is_driven)
		transport_sleep_end(ia->adapter, nap->descriptors[NAP_TRANSPORT].fd);
}

static void clean_up(void *argument)
{
	struct nap *nap = argument;

	get_up(nap);
	nap->cancelled(nap->object);
}

bool nap_take(struct nap *nap)
{
	const struct ia *ia = nap->object->ia;
	bool undisturbed;

	nap->descriptors[NAP_ALARM].fd = -1;
	if (ia->info.is_driven)
		nap->descriptors[NAP_TRANSPORT].fd = transport_sleep_begin(ia->adapter, !nap->word);
	pthread_cleanup_push(clean_up, nap);
	undisturbed = sleep_once(nap);
	pthread_cleanup_pop(0);
	get_up(nap);
	return undisturbed;
}
