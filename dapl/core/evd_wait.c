/* Waiting on an EVD. The waiter polls for itself, so no other thread has to wake first. */
#include "dapl/core/api.h"
#include "dapl/core/evd.h"
#include "dapl/core/sleep.h"
#include "util/thread.h"

/* Everything here holds the EVD's lock, and may drop it for a time. */

static void begin_waiting(struct evd *evd, uint32_t threshold)
{
	object_visit(&evd->object);
	evd->threshold = threshold;
	evd->refuses_dequeue = true;
	evd->waiter_evicted = false;
	evd->waiter = wait_note_now();
	evd->counters[DCNT_EVD_WAIT_BLOCKED]++;
}

static void end_waiting(struct evd *evd)
{
	evd->threshold = 0;
	evd->refuses_dequeue = !object_is_live(&evd->object);
	object_leave(&evd->object);
}

static void wake_up(struct evd *evd, const struct waiter *waiter)
{
	const struct pollfd *transport = &waiter->descriptors[SLEEP_TRANSPORT];

	evd->waiter_sleeps = false;
	if (waiter->descriptors[SLEEP_BELL].revents)
		bell_clear(evd->bell);
	if (transport->fd >= 0)
		evd_disarm(evd, transport->revents);
	evd_poll(evd);
}

static void waiter_cancelled(struct waiter *waiter)
{
	struct evd *evd = container_of(waiter->object, struct evd, object);

	evd_lock(evd);
	wake_up(evd, waiter);
	end_waiting(evd);
	evd_notify(evd);
	evd_unlock(evd);
}

static bool is_over(const struct evd *evd)
{
	return evd_count(evd) >= evd->threshold || evd->waiter_evicted ||
	       !object_is_live(&evd->object);
}

static void spin(struct evd *evd, const struct waiter *waiter)
{
	uint64_t limit = evd->cq ? waiter_spin_limit(waiter) : 0;

	while (limit && !is_over(evd)) {
		transport_cq_poll(evd->cq, true);
		if (clock_now() >= limit)
			break;
	}
}

/* False if a signal ended it. */
static bool arm_and_sleep(struct evd *evd, struct waiter *waiter)
{
	int descriptor = evd->cq ? transport_cq_arm(evd->cq, true) : -1;
	bool undisturbed = true;

	waiter->descriptors[SLEEP_BELL] = (struct pollfd){ .fd = evd->bell };
	waiter->descriptors[SLEEP_TRANSPORT] = (struct pollfd){ .fd = descriptor };
	waiter->wakeups = evd->cq ? NULL : &evd->wakeups;
	waiter->seen = evd->wakeups;
	evd_poll(evd);
	if (!is_over(evd)) {
		evd->waiter_sleeps = true;
		evd_unlock(evd);
		undisturbed = waiter_sleep(waiter);
		evd_lock(evd);
	}
	wake_up(evd, waiter);
	return undisturbed;
}

/* The reference leaves the error bit off where it sleeps on the CQ itself. */
static DAT_RETURN unfulfilled(const struct evd *evd, DAT_RETURN_TYPE why)
{
	return evd->cq && !evd->cno ? (DAT_RETURN)why : failure(why, DAT_NO_SUBTYPE);
}

static DAT_RETURN block(struct evd *evd, struct waiter *waiter)
{
	for (;;) {
		spin(evd, waiter);
		if (is_over(evd))
			return DAT_SUCCESS;
		if (waiter->deadline != CLOCK_NEVER && clock_now() >= waiter->deadline)
			return unfulfilled(evd, DAT_TIMEOUT_EXPIRED);
		if (evd->cq && evd->bell < 0)
			evd->bell = bell_open();
		if (evd->cq && evd->bell < 0)
			return status_of_errno(errno);
		if (!arm_and_sleep(evd, waiter) && !is_over(evd))
			return unfulfilled(evd, DAT_INTERRUPTED_CALL);
	}
}

static DAT_RETURN await_events(struct evd *evd, struct waiter *waiter, DAT_TIMEOUT timeout,
			       uint32_t threshold)
{
	waiter->object = &evd->object;
	waiter_set_timeout(waiter, timeout);
	begin_waiting(evd, threshold);
	DAT_RETURN status = block(evd, waiter);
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

static DAT_RETURN wait_locked(struct evd *evd, struct waiter *waiter, DAT_TIMEOUT timeout,
			      DAT_COUNT threshold, DAT_EVENT *event, DAT_COUNT *remaining)
{
	DAT_RETURN status = check_wait(evd, threshold, event, remaining);

	if (status)
		return status;
	evd->counters[DCNT_EVD_WAIT]++;
	bool is_news = evd_poll(evd);

	if (evd_count(evd) < (uint32_t)threshold && timeout) {
		status = await_events(evd, waiter, timeout, (uint32_t)threshold);
	} else if (evd_count(evd) < (uint32_t)threshold && evd->cq) {
		uint32_t before = evd_count(evd);

		transport_cq_poll(evd->cq, true);
		if (evd->threshold && object_is_live(&evd->object))
			return bad_state(DAT_INVALID_STATE_EVD_WAITER);
		is_news |= evd_count(evd) != before;
	}
	if (!object_is_live(&evd->object))
		return failure(DAT_ABORT, DAT_NO_SUBTYPE);
	if (!status && evd_count(evd) < (uint32_t)threshold)
		status = unfulfilled(evd, DAT_TIMEOUT_EXPIRED);
	if (!status)
		evd_take(evd, event);
	if (is_news)
		evd_notify(evd);
	*remaining = (DAT_COUNT)evd_count(evd);
	return status;
}

DAT_RETURN api_evd_wait(DAT_EVD_HANDLE handle, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			DAT_EVENT *event, DAT_COUNT *remaining)
{
	struct waiter waiter = { .cancelled = waiter_cancelled };

	waiter_begin(&waiter);
	struct evd *evd = object_lock(handle, DAT_HANDLE_TYPE_EVD);
	DAT_RETURN status = bad_handle(DAT_NO_SUBTYPE);

	if (evd) {
		status = wait_locked(evd, &waiter, timeout, threshold, event, remaining);
		evd_unlock(evd);
	}
	waiter_end(&waiter);
	return status;
}
