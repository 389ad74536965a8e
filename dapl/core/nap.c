#include "dapl/core/nap.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/util/thread.h"

uint64_t nap_deadline(DAT_TIMEOUT timeout)
{
	return timeout == DAT_TIMEOUT_INFINITE ? CLOCK_NEVER : clock_now() + timeout * NS_PER_US;
}

static void sleep_on_word(const struct nap *nap, const struct timespec *limit)
{
	int type;

	/* A futex is no cancellation point, but a wait must be one. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	pthread_setcancelstate(nap->cancel_state, NULL);
	pthread_testcancel();
	syscall(SYS_futex, nap->word, FUTEX_WAIT_PRIVATE, nap->value, limit, NULL, 0);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_setcanceltype(type, NULL);
}

static bool sleep_on_descriptors(struct nap *nap, const struct timespec *limit)
{
	for (int i = 0; i < NAP_DESCRIPTORS; i++) {
		nap->descriptors[i].events = POLLIN;
		nap->descriptors[i].revents = 0;
	}
	pthread_setcancelstate(nap->cancel_state, NULL);
	bool interrupted =
		ppoll(nap->descriptors, NAP_DESCRIPTORS, limit, NULL) < 0 && errno == EINTR;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return !interrupted;
}

static bool sleep_once(struct nap *nap)
{
	uint64_t now = nap->deadline == CLOCK_NEVER ? 0 : clock_now();
	struct timespec left = clock_timespec(nap->deadline > now ? nap->deadline - now : 0);
	const struct timespec *limit = nap->deadline == CLOCK_NEVER ? NULL : &left;

	if (!nap->word)
		return sleep_on_descriptors(nap, limit);
	sleep_on_word(nap, limit);
	return true;
}

static void resume_transport(const struct nap *nap)
{
	const struct ia *ia = nap->object->ia;

	if (ia->info.is_driven)
		transport_sleep_end(ia->adapter, nap->descriptors[NAP_TRANSPORT].fd);
}

static void clean_up(void *argument)
{
	struct nap *nap = argument;

	resume_transport(nap);
	nap->cancelled(nap->object);
}

bool nap_take(struct nap *nap)
{
	const struct ia *ia = nap->object->ia;
	bool undisturbed;

	if (ia->info.is_driven)
		nap->descriptors[NAP_TRANSPORT].fd = transport_sleep_begin(ia->adapter, !nap->word);
	transport_hurry(ia->adapter);
	pthread_cleanup_push(clean_up, nap);
	undisturbed = sleep_once(nap);
	pthread_cleanup_pop(0);
	resume_transport(nap);
	return undisturbed;
}
