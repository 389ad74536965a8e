/* An EVD's ring: filling it, taking from it and announcing it. All under the EVD's lock. */
#include <stdlib.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/cno.h"
#include "dapl/core/evd.h"
#include "dapl/core/srq.h"
#include "dapl/core/ud.h"
#include "util/libc.h"
#include "util/log.h"
#include "util/thread.h"

enum {
	SMALLEST_RING = 16
};

bool evd_reserve(struct evd *evd, uint32_t capacity)
{
	uint32_t size = SMALLEST_RING;

	if (evd->ring && capacity <= evd->mask + 1)
		return true;
	if (capacity > UINT32_MAX / 2)
		return false;
	while (size < capacity)
		size *= 2;
	struct event *ring = array_resize(NULL, size, sizeof(*ring));

	if (!ring)
		return false;
	for (uint32_t i = 0; evd->ring && i < evd_count(evd); i++)
		ring[i] = evd->ring[(evd->head + i) & evd->mask];
	free(evd->ring);
	evd->ring = ring;
	evd->mask = size - 1;
	evd->head = 0;
	return true;
}

static void report_overflow(struct loop_task *task)
{
	struct evd *evd = container_of(task, struct evd, overflow);

	log_once(LOG_ERROR, "an event was lost: there is no memory to enlarge its EVD");
	evd->object.ia->counters[DCNT_IA_ASYNC_CQ_ERROR]++;
	if (evd->object.handle != evd->object.ia->async_handle)
		ia_raise(evd->object.ia, DAT_ASYNC_ERROR_EVD_OVERFLOW, evd->object.handle,
			 DAT_EVD_OVERFLOW_ERROR);
}

static RARELY bool grow(struct evd *evd)
{
	if (evd_reserve(evd, evd_count(evd) + 1))
		return true;
	loop_task_defer(evd->object.ia->loop, &evd->overflow, report_overflow);
	return false;
}

static void set_count(struct evd *evd, uint32_t count)
{
	atomic_store_explicit(&evd->count, count, memory_order_relaxed);
}

struct event *evd_append(struct evd *evd, DAT_EVENT_NUMBER number)
{
	uint32_t count = evd_count(evd);

	lock_assert_held(&evd->object.lock);
	if (unlikely(count > evd->mask) && !grow(evd))
		return &evd->lost;
	struct event *event = &evd->ring[(evd->head + count) & evd->mask];

	set_count(evd, count + 1);
	event->number = number;
	event->holder = NULL;
	return event;
}

void evd_wake_waiter(struct evd *evd)
{
	if (!evd->waiter_sleeps)
		return;
	evd->waiter_sleeps = false;
	evd->counters[DCNT_EVD_WAIT_NOTIFY]++;
	if (evd->cq) {
		bell_ring(evd->bell);
	} else {
		evd->wakeups++;
		loop_wake(evd->object.ia->loop, &evd->wakeups);
	}
}

static void discard_all(struct evd *evd)
{
	DAT_EVENT unwanted;

	while (evd_count(evd))
		evd_take(evd, &unwanted);
}

DAT_EVENT_DATA *evd_append_plain(struct evd *evd, DAT_EVENT_NUMBER number)
{
	DAT_EVENT *event = evd->poller_event;

	if (!event || evd_count(evd))
		return &evd_append(evd, number)->data;
	evd->poller_event = NULL;
	event->event_number = number;
	event->evd_handle = evd->object.handle;
	return &event->event_data;
}

OUT_OF_LINE void evd_notify(struct evd *evd)
{
	lock_assert_held(&evd->object.lock);
	if (evd->threshold) {
		if (evd_count(evd) >= evd->threshold)
			evd_wake_waiter(evd);
	} else if (evd->cno) {
		if (!evd->disabled && evd_count(evd))
			cno_trigger(evd->cno, evd);
	} else if (evd->discards) {
		discard_all(evd);
	}
}

static DAT_IB_EXT_TYPE extension_type(DAT_IB_DTOS operation)
{
	switch (operation) {
	case DAT_IB_DTO_FETCH_ADD:
		return DAT_IB_FETCH_AND_ADD;
	case DAT_IB_DTO_CMP_SWAP:
		return DAT_IB_CMP_AND_SWAP;
	case DAT_IB_DTO_RDMA_WRITE_IMMED:
		return DAT_IB_RDMA_WRITE_IMMED;
	case DAT_IB_DTO_SEND_UD:
		return DAT_IB_UD_SEND;
	case DAT_IB_DTO_RECV_UD:
		return DAT_IB_UD_RECV;
	default:
		/* The reference gives this for a send with immediate data too. */
		return DAT_IB_RDMA_WRITE_IMMED_DATA;
	}
}

static void describe_transfer(const struct event *event, DAT_IB_EXTENSION_EVENT_DATA *extension)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *transfer = &event->data.dto_completion_event_data;

	extension->type = extension_type((DAT_IB_DTOS)transfer->operation);
	extension->status = transfer->status == DAT_DTO_SUCCESS ? DAT_OP_SUCCESS : DAT_IB_OP_ERR;
	extension->val.immed.data = event->immediate;
}

static void add_extension_data(const struct event *event, DAT_EVENT *taken)
{
	DAT_IB_EXTENSION_EVENT_DATA extension = { 0 };

	if (event->number == (DAT_EVENT_NUMBER)DAT_IB_DTO_EVENT)
		describe_transfer(event, &extension);
	else
		ud_describe_event(event, &extension);
	memcpy(taken->event_extension_data, &extension, sizeof(extension));
}

static OUT_OF_LINE void take_extras(const struct event *event, DAT_EVENT *taken)
{
	if (evd_is_extension(event->number))
		add_extension_data(event, taken);
	if (event->holder)
		srq_release_held(event->holder);
}

static const struct event *oldest(const struct evd *evd)
{
	return &evd->ring[evd->head & evd->mask];
}

static bool has_extras(const struct event *event)
{
	return unlikely(evd_is_extension(event->number) || event->holder);
}

void evd_take(struct evd *evd, DAT_EVENT *taken)
{
	const struct event *event = oldest(evd);
	bool needs_extras = has_extras(event);

	lock_assert_held(&evd->object.lock);
	evd->head++;
	set_count(evd, evd_count(evd) - 1);
	taken->event_number = event->number;
	taken->evd_handle = evd->object.handle;
	taken->event_data = event->data;
	if (needs_extras)
		take_extras(event, taken);
}

void evd_release_buffers(struct evd *evd, struct ep *holder)
{
	for (uint32_t i = 0; holder->held && i < evd_count(evd); i++) {
		struct event *event = evd_event_at(evd, i);

		if (event->holder == holder) {
			srq_release_held(holder);
			event->holder = NULL;
		}
	}
}

bool evd_poll(struct evd *evd)
{
	uint32_t before = evd_count(evd);

	lock_assert_held(&evd->object.lock);
	/* A closing adapter frees queues without reaping their tokens. */
	if (evd->cq && object_is_live(&evd->object))
		transport_cq_poll(evd->cq, false);
	return evd_count(evd) != before;
}

void evd_gather(struct evd *evd)
{
	if (evd_poll(evd))
		evd_notify(evd);
}

/* The loop and a waiter share the descriptor, so either arms it again for the loop. */
void evd_disarm(struct evd *evd, bool was_readable)
{
	transport_cq_disarm(evd->cq, was_readable);
	if (evd->watch.ready)
		transport_cq_arm(evd->cq, false);
}

void core_run_unlocked(struct evd *owner, void (*run)(struct transport_cq *cq))
{
	DAT_EVENT *poller_event = owner->poller_event;

	owner->poller_event = NULL; /* no other thread may fill it */
	object_visit(&owner->object);
	evd_unlock(owner);
	lock_assert_may_take(RANK_CONTROL);
	run(owner->cq);
	evd_lock(owner);
	object_leave(&owner->object);
	owner->poller_event = poller_event;
}

/* ---- Dequeuing. Whatever returns a status has dropped the EVD's lock. ---- */

static DAT_RETURN conclude(struct evd *evd, DAT_EVD_COUNTERS outcome, DAT_RETURN status)
{
	evd->counters[DCNT_EVD_DEQUEUE]++;
	evd->counters[outcome]++;
	return object_unlock_with(&evd->object, status);
}

static RARELY DAT_RETURN refuse(struct evd *evd, DAT_RETURN status)
{
	return object_unlock_with(&evd->object, status);
}

static RARELY DAT_RETURN refuse_for_state(struct evd *evd)
{
	return refuse(evd, object_is_live(&evd->object) ? bad_state(DAT_INVALID_STATE_EVD_WAITER)
							: bad_handle(DAT_NO_SUBTYPE));
}

static OUT_OF_LINE FLATTENED DAT_RETURN poll_and_take(struct evd *evd, DAT_EVENT *event)
{
	evd->counters[DCNT_EVD_DEQUEUE_POLL]++;
	evd->poller_event = event;
	transport_cq_poll(evd->cq, true);
	if (evd->poller_event) {
		evd->poller_event = NULL;
		if (unlikely(evd->refuses_dequeue)) /* the lock may have been dropped */
			return refuse_for_state(evd);
		/* OFA DAPL leaves the error bit off after a poll, and its dtest relies on that. */
		if (!evd_count(evd))
			return conclude(evd, DCNT_EVD_DEQUEUE_NOT_FOUND, DAT_QUEUE_EMPTY);
		evd_take(evd, event);
	}
	if (unlikely(evd->cno))
		evd_notify(evd);
	return conclude(evd, DCNT_EVD_DEQUEUE_POLL_FOUND, DAT_SUCCESS);
}

static DAT_RETURN take(struct evd *evd, DAT_EVENT *event)
{
	evd_take(evd, event);
	return conclude(evd, DCNT_EVD_DEQUEUE_FOUND, DAT_SUCCESS);
}

static RARELY DAT_RETURN take_out_of_line(struct evd *evd, DAT_EVENT *event)
{
	return take(evd, event);
}

/* Every call that it makes is its last act, so it needs no stack frame. */
static DAT_RETURN dequeue(struct evd *evd, DAT_EVENT *event)
{
	if (unlikely(!event))
		return refuse(evd, bad_argument(2));
	if (unlikely(evd->refuses_dequeue))
		return refuse_for_state(evd);
	if (evd_count(evd))
		return has_extras(oldest(evd)) ? take_out_of_line(evd, event) : take(evd, event);
	if (likely(evd->cq))
		return poll_and_take(evd, event);
	return conclude(evd, DCNT_EVD_DEQUEUE_NOT_FOUND, failure(DAT_QUEUE_EMPTY, DAT_NO_SUBTYPE));
}

static OUT_OF_LINE DAT_RETURN lock_and_dequeue(DAT_EVD_HANDLE handle, DAT_EVENT *event)
{
	struct evd *evd = object_lock(handle, DAT_HANDLE_TYPE_EVD);

	return evd ? dequeue(evd, event) : bad_handle(DAT_NO_SUBTYPE);
}

FLATTENED DAT_RETURN api_evd_dequeue(DAT_EVD_HANDLE handle, DAT_EVENT *event)
{
	struct object *object = object_at(handle);

	if (!object_try_lock(object, DAT_HANDLE_TYPE_EVD))
		return lock_and_dequeue(handle, event);
	if (!object_is(object, handle, DAT_HANDLE_TYPE_EVD))
		return object_unlock_with(object, bad_handle(DAT_NO_SUBTYPE));
	return dequeue(container_of(object, struct evd, object), event);
}

static DAT_RETURN post_software_event(struct evd *evd, const DAT_EVENT *event)
{
	if (!(evd->flags & DAT_EVD_SOFTWARE_FLAG))
		return bad_argument(1);
	if (!event || event->event_number != DAT_SOFTWARE_EVENT)
		return bad_argument(2);
	if (evd_count(evd) >= evd->length)
		return failure(DAT_QUEUE_FULL, DAT_NO_SUBTYPE);
	evd_append(evd, DAT_SOFTWARE_EVENT)->data.software_event_data =
		event->event_data.software_event_data;
	evd_notify(evd);
	return DAT_SUCCESS;
}

DAT_RETURN api_evd_post_se(DAT_EVD_HANDLE handle, const DAT_EVENT *event)
{
	struct evd *evd = object_lock(handle, DAT_HANDLE_TYPE_EVD);

	if (!evd)
		return bad_handle(DAT_NO_SUBTYPE);
	DAT_RETURN status = post_software_event(evd, event);
	evd_unlock(evd);
	return status;
}
