/* Turns a transport's completions into events: in order, and exactly one for each post. */
#include "dapl/core/work.h"

#include "dapl/core/connection.h"
#include "dapl/core/ep.h"
#include "dapl/core/srq.h"

static void update_directness(struct work_queue *queue)
{
	queue->is_direct = queue->phase == QUEUE_OPEN && !queue->has_failed &&
			   !queue->is_draining && !queue->parked && !ep_is_datagram(queue->ep);
}

static void count_arrival(struct ep *ep, DAT_EP_COUNTERS counter, uint32_t length)
{
	ep->counters[counter]++;
	ep->counters[counter + 1] += length;
}

static void retire_oldest(struct work_queue *queue, struct work *oldest)
{
	uint32_t retired = atomic_load_explicit(&queue->retired, memory_order_relaxed);

	work_close(oldest);
	queue->oldest = work_after(queue, oldest);
	atomic_store_explicit(&queue->retired, retired + 1, memory_order_release);
}

static void describe(const struct work_queue *queue, const struct work *work,
		     DAT_DTO_COMPLETION_STATUS status, uint32_t length, DAT_EVENT_DATA *data)
{
	data->dto_completion_event_data = (DAT_DTO_COMPLETION_EVENT_DATA){
		.ep_handle = queue->ep->object.handle,
		.user_cookie = work->cookie,
		.status = status,
		.transfered_length = length,
		.operation = (DAT_DTOS)work->operation,
	};
}

static void describe_arrival(struct ep *ep, const struct work *work, struct event *event)
{
	DAT_DTO_COMPLETION_EVENT_DATA *transfer = &event->data.dto_completion_event_data;

	switch ((enum transport_arrival)work->arrival) {
	case TRANSPORT_ARRIVAL_WRITE_IMMEDIATE:
		transfer->operation = (DAT_DTOS)DAT_IB_DTO_RECV_IMMED;
		count_arrival(ep, DCNT_EP_RECV_RDMA_IMM, work->length);
		break;
	case TRANSPORT_ARRIVAL_SEND_IMMEDIATE:
		transfer->operation = (DAT_DTOS)DAT_IB_DTO_RECV_MSG_IMMED;
		count_arrival(ep, DCNT_EP_RECV_IMM, work->length);
		break;
	case TRANSPORT_ARRIVAL_SEND_INVALIDATE:
		transfer->operation = DAT_DTO_RECEIVE_WITH_INVALIDATE;
		transfer->rmr_context = work->value;
		keys_invalidate(&ep->object.ia->remote_keys, work->value);
		count_arrival(ep, DCNT_EP_RECV, work->length);
		break;
	case TRANSPORT_ARRIVAL_PLAIN:
		count_arrival(ep, DCNT_EP_RECV, work->length);
		break;
	}
}

/*
 * The arrival's kind is ignored, since a device's checksum flag can pass for an invalidation.
 * As in OFA DAPL, an SRQ's buffer completes as an ordinary receive.
 */
static void describe_datagram(struct ep *ep, DAT_DTO_COMPLETION_EVENT_DATA *transfer)
{
	if (!ep->config.srq)
		transfer->operation = (DAT_DTOS)DAT_IB_DTO_RECV_UD;
	if (transfer->status == DAT_DTO_SUCCESS)
		count_arrival(ep, DCNT_EP_RECV_UD, transfer->transfered_length);
}

/* The event for any operation with any outcome, or NULL if it is suppressed. */
static struct event *announce(struct work_queue *queue, const struct work *work,
			      DAT_DTO_COMPLETION_STATUS status)
{
	bool succeeded = status == DAT_DTO_SUCCESS;
	struct event *event;

	if (succeeded && work->suppressed)
		return NULL;
	if (work->operation == DAT_DTO_BIND_MW) {
		event = evd_append(queue->evd, DAT_RMR_BIND_COMPLETION_EVENT);
		event->data.rmr_completion_event_data =
			(DAT_RMR_BIND_COMPLETION_EVENT_DATA){ work->rmr, work->cookie, status };
		return event;
	}
	event = evd_append(queue->evd, DAT_DTO_COMPLETION_EVENT);
	describe(queue, work, status, succeeded ? work->length : 0, &event->data);
	if (work->operation == DAT_DTO_RECEIVE && ep_is_datagram(queue->ep))
		describe_datagram(queue->ep, &event->data.dto_completion_event_data);
	else if (succeeded && work->operation == DAT_DTO_RECEIVE)
		describe_arrival(queue->ep, work, event);
	if (event->data.dto_completion_event_data.operation >= DAT_DTO_EXTENSION_BASE) {
		event->number = (DAT_EVENT_NUMBER)DAT_IB_DTO_EVENT;
		event->immediate = work->operation == DAT_DTO_RECEIVE ? work->value : 0;
	}
	return event;
}

/* A success never follows a failure. */
static DAT_DTO_COMPLETION_STATUS settle(struct work_queue *queue, DAT_DTO_COMPLETION_STATUS status)
{
	if (status != DAT_DTO_SUCCESS)
		queue->has_failed = true;
	else if (queue->has_failed)
		return DAT_DTO_ERR_FLUSHED;
	return status;
}

/* Completes the oldest as the transport said, or with `status` if it has said nothing. */
static void finish_oldest(struct work_queue *queue, DAT_DTO_COMPLETION_STATUS status)
{
	struct work *work = queue->oldest;

	if (work->parked) {
		status = (DAT_DTO_COMPLETION_STATUS)work->status;
		/* A transport may blame whichever request it was sending when the connection fell.
		 */
		if (queue->has_failed && status == DAT_DTO_ERR_LOCAL_EP)
			status = DAT_DTO_ERR_FLUSHED;
		work->parked = false;
		queue->parked--;
	}
	announce(queue, work, settle(queue, status));
	if (work->operation == DAT_IB_DTO_SEND_UD)
		ah_release(work->ah);
	retire_oldest(queue, work);
}

static void finish_shared(struct work_queue *queue, struct work *work)
{
	struct event *event =
		announce(queue, work, settle(queue, (DAT_DTO_COMPLETION_STATUS)work->status));

	event->holder = queue->ep;
	srq_consume(work, queue->ep);
}

static void release_parked(struct work_queue *queue)
{
	while (queue->parked && queue->oldest->parked)
		finish_oldest(queue, DAT_DTO_SUCCESS);
	while (queue->parked_shared) {
		struct work *work = queue->parked_shared;

		queue->parked_shared = work->next;
		finish_shared(queue, work);
	}
	/* No post can follow a graceful disconnect, so `posted` holds still. */
	if (queue->is_draining && !work_outstanding(queue))
		connection_alert(queue->ep, ALERT_DRAINED);
	update_directness(queue);
}

static bool breaks_connection(const struct ia *ia, DAT_DTO_COMPLETION_STATUS status)
{
	bool may_be_a_close = status == DAT_DTO_ERR_FLUSHED || status == DAT_DTO_ERR_TRANSPORT;

	return status != DAT_DTO_SUCCESS && !(may_be_a_close && ia->info.flushes_before_close);
}

static void record(struct work_queue *queue, struct work *work,
		   const struct transport_completion *completion)
{
	work->status = (uint8_t)completion->status;
	work->arrival = (uint8_t)completion->arrival;
	if (work->operation == DAT_DTO_RECEIVE) {
		work->length = completion->length;
		work->value = completion->value;
	}
	if (queue->phase == QUEUE_DEAF)
		return;
	if (queue->phase == QUEUE_HELD && completion->status != DAT_DTO_ERR_FLUSHED)
		connection_alert(queue->ep, ALERT_EARLY_DATA);
	if (breaks_connection(queue->ep->object.ia, completion->status))
		connection_alert_failure(queue->ep, completion->status);
}

/* Its endpoint was freed or reset before the device gave it back. */
static void finish_ownerless(struct evd *evd, struct work *work)
{
	evd_append(evd, DAT_DTO_COMPLETION_EVENT)->data.dto_completion_event_data =
		(DAT_DTO_COMPLETION_EVENT_DATA){ .user_cookie = work->cookie,
						 .status = DAT_DTO_ERR_FLUSHED,
						 .operation = DAT_DTO_RECEIVE };
	srq_consume(work, NULL);
}

static void complete_shared(struct evd *evd, const struct transport_completion *completion)
{
	struct work *work = work_of(completion->token);

	work_close(work);
	if (!completion->owner) {
		finish_ownerless(evd, work);
		return;
	}
	struct work_queue *queue = &completion->owner->receives;

	record(queue, work, completion);
	if (queue->phase != QUEUE_HELD) {
		finish_shared(queue, work);
		return;
	}
	work->next = NULL;
	*(queue->parked_shared ? queue->parked_shared_end : &queue->parked_shared) = work;
	queue->parked_shared_end = &work->next;
}

static OUT_OF_LINE void complete_unusual(struct evd *evd,
					 const struct transport_completion *completion)
{
	if (!work_is_outstanding(completion->token))
		return;
	if (completion->token & TRANSPORT_TOKEN_SHARED) {
		complete_shared(evd, completion);
		return;
	}
	struct work *work = work_of(completion->token);
	struct work_queue *queue = work->queue;

	if (queue->phase == QUEUE_DEAF || work->parked)
		return;
	record(queue, work, completion);
	work->parked = true;
	queue->parked++;
	if (queue->phase == QUEUE_OPEN)
		release_parked(queue);
}

/* Most are a send, write, read or receive that succeeded in its turn on a healthy queue. */
static bool is_plain_success(const struct transport_completion *completion)
{
	if (unlikely((completion->token & TRANSPORT_TOKEN_SHARED) | completion->status |
		     completion->arrival))
		return false;
	const struct work *work = work_of(completion->token);

	return likely(work_is_outstanding(completion->token)) && likely(work->queue->is_direct) &&
	       likely(work == work->queue->oldest) && likely(work->operation <= DAT_DTO_RECEIVE);
}

void core_complete_locked(struct evd *owner, const struct transport_completion *completion)
{
	if (!is_plain_success(completion)) {
		/* Only a copy escapes, so that the original need never be in memory. */
		complete_unusual(owner, &(struct transport_completion){
						completion->token, completion->owner,
						completion->length, completion->value,
						completion->status, completion->arrival });
		return;
	}
	struct work *work = work_of(completion->token);
	struct work_queue *queue = work->queue;
	uint32_t length = work->length;

	lock_assert_held(&queue->evd->object.lock);
	if (work->operation == DAT_DTO_RECEIVE) {
		length = completion->length;
		count_arrival(queue->ep, DCNT_EP_RECV, length);
	}
	if (!work->suppressed)
		describe(queue, work, DAT_DTO_SUCCESS, length,
			 evd_append_plain(queue->evd, DAT_DTO_COMPLETION_EVENT));
	retire_oldest(queue, work);
}

/* Ends a section, under the EVD's lock, that began when the EVD held `before` events. */
static void notify_and_unlock(struct evd *evd, uint32_t before)
{
	if (evd_count(evd) != before)
		evd_notify(evd);
	evd_unlock(evd);
}

void core_complete(struct evd *owner, const struct transport_completion *completions,
		   uint32_t count)
{
	evd_lock(owner);
	uint32_t before = evd_count(owner);

	for (uint32_t i = 0; i < count; i++)
		core_complete_locked(owner, &completions[i]);
	notify_and_unlock(owner, before);
}

static void lock_completing_end(const struct work_queue *queue)
{
	lock_assert_held(&queue->ep->object.lock);
	evd_lock(queue->evd);
}

void core_poll(struct evd *owner)
{
	evd_lock(owner);
	evd_gather(owner);
	evd_unlock(owner);
}

void work_gather(struct work_queue *queue)
{
	core_poll(queue->evd);
}

static uint32_t count_unreported(struct work_queue *queue)
{
	lock_completing_end(queue);
	evd_gather(queue->evd);
	uint32_t count = work_outstanding(queue) - queue->parked;

	evd_unlock(queue->evd);
	return count;
}

uint32_t core_count_unreported(struct ep *owner)
{
	return count_unreported(&owner->requests) + count_unreported(&owner->receives);
}

void work_hold(struct work_queue *queue)
{
	lock_completing_end(queue);
	queue->phase = QUEUE_HELD;
	queue->has_failed = false;
	evd_unlock(queue->evd);
}

void work_take_back(struct work_queue *queue)
{
	lock_completing_end(queue);
	queue->phase = QUEUE_DEAF;
	for (struct work *work = queue->oldest; queue->parked; work = work_after(queue, work)) {
		queue->parked -= work->parked;
		work->parked = false;
	}
	evd_unlock(queue->evd);
}

void work_open(struct work_queue *queue)
{
	lock_completing_end(queue);
	uint32_t before = evd_count(queue->evd);

	queue->phase = QUEUE_OPEN;
	release_parked(queue);
	notify_and_unlock(queue->evd, before);
}

bool work_await_drain(struct work_queue *queue)
{
	lock_completing_end(queue);
	evd_gather(queue->evd);
	bool draining = work_outstanding(queue) != 0;

	queue->is_draining = draining;
	update_directness(queue);
	evd_unlock(queue->evd);
	return draining;
}

struct work_summary work_summarise(struct work_queue *queue)
{
	struct work_summary summary = { 0 };

	lock_completing_end(queue);
	evd_gather(queue->evd);
	struct work *work = queue->oldest;

	for (uint32_t left = work_outstanding(queue); left; left--) {
		summary.unfinished += !work->parked;
		if (!work->parked && work->length > summary.longest)
			summary.longest = work->length;
		work = work_after(queue, work);
	}
	evd_unlock(queue->evd);
	return summary;
}

void work_flush(struct work_queue *queue, DAT_DTO_COMPLETION_STATUS status)
{
	lock_completing_end(queue);
	uint32_t before = evd_count(queue->evd);

	if (queue->phase != QUEUE_DEAF)
		evd_poll(queue->evd);
	/* Even a held success stands, because its sender has been told that it arrived. */
	queue->phase = QUEUE_DEAF;
	queue->is_draining = false;
	while (work_outstanding(queue))
		finish_oldest(queue, status);
	release_parked(queue);
	queue->has_failed = true; /* an SRQ buffer may yet come back */
	notify_and_unlock(queue->evd, before);
}

void work_flush_one(struct work_queue *queue, const struct work *work)
{
	lock_completing_end(queue);
	announce(queue, work, DAT_DTO_ERR_FLUSHED);
	evd_notify(queue->evd);
	evd_unlock(queue->evd);
}
