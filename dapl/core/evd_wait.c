/* Waiting on an EVD. The waiter reaps or drives for itself, so no other thread has to wake first.
 */
#include <pthread.h>

#include "dapl/core/api.h"
#include "dapl/core/evd.h"
#include "dapl/core/nap.h"
#include "util/thread.h"

/* Everything here holds the EVD's lock, and may drop it for a time. */

static void begin_waiting(struct evd *evd, uint32_t threshold)
{
	object_visit(&evd->object);
	evd->threshold = threshold;
	evd->refuses_dequeue = true;
	evd->waiter_evicted = false;
	evd->counters[DCNT_EVD_WAIT_BLOCKED]++;
}

static void end_waiting(struct evd *evd)
{
	evd->threshold = 0;
	evd->refuses_dequeue = !object_is_live(&evd->object);
	evd->waiter_sleeps = false;
	object_leave(&evd->object);
}

static void waiter_cancelled(struct object *object)
{
	struct evd *evd = container_of(object, struct evd, object);

	evd_lock(evd);
	end_waiting(evd);
	evd_notify(evd);
	evd_unlock(evd);
}

static bool is_over(const struct evd *evd)
{
	return evd_count(evd) >= evd->threshold || evd->waiter_evicted ||
	       !object_is_live(&evd->object);
}

static void spin(struct evd *evd, uint64_t deadline)
{
	uint64_t until = evd->cq ? clock_now() + SPIN_NS : 0;

	if (until > deadline)
		until = deadline;
	do
		evd_drive(evd);
	while (!is_over(evd) && clock_now() < until);
}

/* False if a signal ended it. */
static bool doze(struct evd *evd, struct nap *nap)
{
	nap->word = evd->cq ? NULL : &evd->wakeups;
	nap->value = evd->wakeups;
	nap->descriptors[NAP_BELL].fd = evd->bell;
	nap->descriptors[NAP_TRANSPORT].fd = evd->is_polled ? transport_cq_descriptor(evd->cq) : -1;
	evd->waiter_sleeps = true;
	evd_unlock(evd);
	bool undisturbed = nap_take(nap);
	evd_lock(evd);
	evd->waiter_sleeps = false;

	if (nap->descriptors[NAP_BELL].revents)
		bell_clear(evd->bell);
	if (evd->is_polled && nap->descriptors[NAP_TRANSPORT].revents)
		evd_acknowledge(evd);
	evd_drain(evd);
	return undisturbed;
}

/* The reference leaves the error bit off where it sleeps on the CQ itself. */
static DAT_RETURN unfulfilled(const struct evd *evd, DAT_RETURN_TYPE why)
{
	return evd->cq && !evd->cno ? (DAT_RETURN)why : failure(why, DAT_NO_SUBTYPE);
}

static DAT_RETURN block(struct evd *evd, struct nap *nap)
{
	for (;;) {
		if (evd->object.ia->info.is_driven && !is_over(evd))
			spin(evd, nap->deadline);
		if (evd->is_polled && !evd->armed && !is_over(evd)) {
			evd_arm(evd);
			evd_drain(evd);
		}
		if (is_over(evd))
			return DAT_SUCCESS;
		if (nap->deadline != CLOCK_NEVER && clock_now() >= nap->deadline)
			return unfulfilled(evd, DAT_TIMEOUT_EXPIRED);
		if (evd->cq && evd->bell < 0)
			evd->bell = bell_open();
		if (evd->cq && evd->bell < 0)
			return status_of_errno(errno);
		if (!doze(evd, nap) && !is_over(evd))
			return unfulfilled(evd, DAT_INTERRUPTED_CALL);
	}
}

static DAT_RETURN await_events(struct evd *evd, DAT_TIMEOUT timeout, uint32_t threshold,
			       int cancel_state)
{
	struct nap nap = { .object = &evd->object,
			   .deadline = nap_deadline(timeout),
			   .cancel_state = cancel_state,
			   .cancelled = waiter_cancelled };

	begin_waiting(evd, threshold);
	DAT_RETURN status = block(evd, &nap);
	end_waiting(evd);

	if (!object_is_live(&evd->object))
		return failure(DAT_ABORT, DAT_NO_SUBTYPE);
	if (evd->waiter_evicted)
		status = bad_state(DAT_INVALID_STATE_EVD_UNWAITABLE);
	/* What came while the waiter hid the EVD from its CNO must not go unannounced. */
	if (status)
		evd_notify(evd);
	return status;
}

static DAT_RETURN check_wait(const struct evd *evd, DAT_COUNT threshold, const DAT_EVENT *event,
			     const DAT_COUNT *remaining)
{
	if (!event)
		return bad_argument(4);
	if (!remaining)
		return bad_argument(5);
	if (threshold < 1 || (uint32_t)threshold > evd->length)
		return bad_argument(3);
	if (evd->unwaitable)
		return bad_state(DAT_INVALID_STATE_EVD_UNWAITABLE);
	return evd->threshold ? bad_state(DAT_INVALID_STATE_EVD_WAITER) : DAT_SUCCESS;
}

static DAT_RETURN wait_locked(struct evd *evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			      int cancel_state, DAT_EVENT *event, DAT_COUNT *remaining)
{
	DAT_RETURN status = check_wait(evd, threshold, event, remaining);

	if (status)
		return status;
	evd->counters[DCNT_EVD_WAIT]++;
	bool reaped = evd_drain(evd);

	if (evd_count(evd) < (uint32_t)threshold) {
		if (timeout)
			status = await_events(evd, timeout, (uint32_t)threshold, cancel_state);
		else if (evd->object.ia->info.is_driven && evd_drive(evd) && evd->threshold)
			return bad_state(DAT_INVALID_STATE_EVD_WAITER);
	}
	if (!object_is_live(&evd->object))
		return failure(DAT_ABORT, DAT_NO_SUBTYPE);
	if (!status && evd_count(evd) < (uint32_t)threshold)
		status = unfulfilled(evd, DAT_TIMEOUT_EXPIRED);
	if (!status)
		evd_take(evd, event);
	if (reaped)
		evd_notify(evd);
	*remaining = (DAT_COUNT)evd_count(evd);
	return status;
}

DAT_RETURN api_evd_wait(DAT_EVD_HANDLE handle, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			DAT_EVENT *event, DAT_COUNT *remaining)
{
	/* MVAPICH2 ends its waiter by asynchronous cancellation. */
	struct cancellation callers = cancellation_hold_off();
	struct evd *evd = object_lock(handle, DAT_HANDLE_TYPE_EVD);
	DAT_RETURN status = bad_handle(DAT_NO_SUBTYPE);

	if (evd) {
		status = wait_locked(evd, timeout, threshold, callers.state, event, remaining);
		evd_unlock(evd);
	}
	cancellation_resume(callers);
	return status;
}
