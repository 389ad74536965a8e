/* An EVD's ring: filling it, taking from it and announcing it. All under the EVD's lock. */
#include <stdlib.h>
#include <string.h>

#include "dapl/core/cno.h"
#include "dapl/core/evd.h"
#include "dapl/core/quick.h"
#include "dapl/core/srq.h"
#include "dapl/core/work.h"
#include "util/log.h"
#include "util/thread.h"

bool evd_reserve(struct evd *evd, uint32_t capacity)
{
	uint32_t size = COMPLETION_BATCH;

	if (evd->ring && capacity <= evd->mask + 1)
		return true;
	if (capacity > UINT32_MAX / 2)
		return false;
	while (size < capacity)
		size *= 2;
	struct event *ring = reallocarray(NULL, size, sizeof(*ring));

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

struct event *evd_append_growing(struct evd *evd)
{
	uint32_t count = evd_count(evd);

	if (!evd_reserve(evd, count + 1)) {
		loop_task_defer(evd->object.ia->loop, &evd->overflow, report_overflow);
		return &evd->lost;
	}
	evd->count = count + 1;
	return &evd->ring[(evd->head + count) & evd->mask];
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

void evd_notify(struct evd *evd)
{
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
	default:
		/* The reference gives this for a send with immediate data too. */
		return DAT_IB_RDMA_WRITE_IMMED_DATA;
	}
}

static void add_extension_data(const struct event *event, DAT_EVENT *taken)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *transfer = &event->data.dto_completion_event_data;
	const DAT_IB_EXTENSION_EVENT_DATA extension = {
		.type = extension_type((DAT_IB_DTOS)transfer->operation),
		.status = transfer->status == DAT_DTO_SUCCESS ? DAT_OP_SUCCESS : DAT_IB_OP_ERR,
		.val.immed.data = event->immediate,
	};

	memcpy(taken->event_extension_data, &extension, sizeof(extension));
}

void evd_take_extras(const struct event *event, DAT_EVENT *taken)
{
	if (event->number == (DAT_EVENT_NUMBER)DAT_IB_DTO_EVENT)
		add_extension_data(event, taken);
	if (event->holder)
		srq_release_held(event->holder);
}

void evd_release_buffers(struct evd *evd, struct ep *holder)
{
	for (uint32_t i = 0; holder->held && i < evd_count(evd); i++) {
		struct event *event = &evd->ring[(evd->head + i) & evd->mask];

		if (event->holder == holder) {
			srq_release_held(holder);
			event->holder = NULL;
		}
	}
}

/* True if the CQ may hold more. */
static inline bool reap_batch(struct evd *evd)
{
	struct transport_completion batch[COMPLETION_BATCH];
	uint32_t count = transport_cq_poll(evd->cq, batch, COMPLETION_BATCH);

	if (count)
		work_complete(batch, count);
	return count == COMPLETION_BATCH;
}

bool evd_drain(struct evd *evd)
{
	uint32_t before = evd_count(evd);

	/* This ends: a queue refills only by posts, and those need this lock once it is deep. */
	while (evd->is_polled && reap_batch(evd))
		continue;
	return evd_count(evd) != before;
}

void evd_gather(struct evd *evd)
{
	if (evd_drain(evd))
		evd_notify(evd);
}

void evd_arm(struct evd *evd)
{
	if (!evd->armed)
		transport_cq_arm(evd->cq);
	evd->armed = true;
}

void evd_acknowledge(struct evd *evd)
{
	transport_cq_acknowledge(evd->cq);
	evd->armed = false;
	if (evd->watchers)
		evd_arm(evd);
}

bool evd_drive(struct evd *evd)
{
	struct transport_adapter *adapter = evd->object.ia->adapter;

	object_visit(&evd->object);
	evd_unlock(evd);
	transport_drive(adapter, evd->cq);
	evd_lock(evd);
	object_leave(&evd->object);
	return object_is_live(&evd->object);
}

static DAT_RETURN refusal(const struct evd *evd)
{
	return object_is_live(&evd->object) ? bad_state(DAT_INVALID_STATE_EVD_WAITER)
					    : bad_handle(DAT_NO_SUBTYPE);
}

/* For an EVD with no CQ to poll. */
static __attribute__((noinline)) DAT_RETURN dequeue_after_driving(struct evd *evd, DAT_EVENT *event)
{
	if (evd->object.ia->info.is_driven) {
		evd->counters[DCNT_EVD_DEQUEUE_POLL]++;
		if (!evd_drive(evd) || evd->refuses_dequeue)
			return refusal(evd);
	}
	if (!evd_count(evd)) {
		evd->counters[DCNT_EVD_DEQUEUE_NOT_FOUND]++;
		return evd->cq ? DAT_QUEUE_EMPTY : failure(DAT_QUEUE_EMPTY, DAT_NO_SUBTYPE);
	}
	evd->counters[DCNT_EVD_DEQUEUE_POLL_FOUND]++;
	evd_take(evd, event);
	return DAT_SUCCESS;
}

static inline DAT_RETURN dequeue(struct evd *evd, DAT_EVENT *event)
{
	if (unlikely(evd->refuses_dequeue))
		return refusal(evd);
	evd->counters[DCNT_EVD_DEQUEUE]++;
	if (evd_count(evd)) {
		evd->counters[DCNT_EVD_DEQUEUE_FOUND]++;
		evd_take(evd, event);
		return DAT_SUCCESS;
	}
	if (!evd->is_polled)
		return dequeue_after_driving(evd, event);

	evd->counters[DCNT_EVD_DEQUEUE_POLL]++;
	/* A whole batch can be of suppressed requests. */
	while (reap_batch(evd) && !evd_count(evd))
		continue;
	if (!evd_count(evd)) {
		evd->counters[DCNT_EVD_DEQUEUE_NOT_FOUND]++;
		return DAT_QUEUE_EMPTY; /* bare: the reference's dtest compares it so */
	}
	evd->counters[DCNT_EVD_DEQUEUE_POLL_FOUND]++;
	evd_take(evd, event);
	if (unlikely(evd->cno))
		evd_notify(evd);
	return DAT_SUCCESS;
}

DAT_RETURN general_evd_dequeue(DAT_EVD_HANDLE handle, DAT_EVENT *event)
{
	struct evd *evd = object_lock(handle, DAT_HANDLE_TYPE_EVD);

	if (unlikely(!evd))
		return bad_handle(DAT_NO_SUBTYPE);
	DAT_RETURN status = likely(event) ? dequeue(evd, event) : bad_argument(2);
	evd_unlock(evd);
	return status;
}

UNLESS_QUICK(evd_dequeue);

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
