/*
 * The commonest posts and dequeues, with the transport's part inlined. Whatever is at all unusual
 * goes to the general call before anything has changed. Those detours are functions with the
 * call's own arguments, so that the usual way keeps almost nothing in saved registers.
 */
#include "dapl/core/quick.h"

#include "dapl/core/ordinary.h"
#include "dapl/transport_quick.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define DETOUR __attribute__((noinline, cold))

/* The flags that make no difference to the transport. */
#define QUICK_FLAGS (DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_UNSIGNALLED_FLAG)

/* object_peek in two halves. Every object has a lock, so the handle is checked once, under it. */
static ALWAYS_INLINE void *object_at(DAT_HANDLE handle)
{
	return (void *)((uintptr_t)handle & ~(OBJECT_ALIGNMENT - 1));
}

static ALWAYS_INLINE bool object_is(const struct object *object, DAT_HANDLE handle,
				    DAT_HANDLE_TYPE type)
{
	return atomic_load_explicit(&object->tag, memory_order_acquire) == object_tag(handle, type);
}

/* ---- Posting ---- */

/* Takes the endpoint's lock and returns the length, or returns 0 for an unusual post. */
static ALWAYS_INLINE uint32_t begin_post(struct ep *ep, DAT_COUNT count,
					 const DAT_LMR_TRIPLET *segments, bool has_usual_flags)
{
	if (unlikely(count != 1) || unlikely(!segments))
		return 0;
	uint32_t length = segments->segment_length;

	if (unlikely(!length) || unlikely(!has_usual_flags) ||
	    unlikely(!lock_try(&ep->object.lock, RANK_POSTING)))
		return 0;
	return length;
}

static ALWAYS_INLINE bool can_post(const struct ep *ep, DAT_EP_HANDLE handle,
				   const struct work_queue *queue)
{
	return likely(object_is(&ep->object, handle, DAT_HANDLE_TYPE_EP)) &&
	       likely(work_outstanding(queue) < queue->limit);
}

static ALWAYS_INLINE bool can_request(const struct ep *ep, DAT_EP_HANDLE handle)
{
	return can_post(ep, handle, &ep->requests) && likely(!evd_is_backed_up(ep->requests.evd)) &&
	       likely(quick_can_request(ep->transport));
}

/* The post is entered and counted first, since the transport seldom refuses it. */
static ALWAYS_INLINE struct work *enter(struct ep *ep, struct work_queue *queue, DAT_DTOS operation,
					DAT_EP_COUNTERS counter, DAT_DTO_COOKIE cookie,
					uint32_t length)
{
	struct work *work = queue->next;

	work->queue = queue;
	work->cookie = cookie;
	work->length = length;
	work->operation = operation;
	work_commit(queue, work);
	ep->counters[counter]++;
	ep->counters[counter + 1] += length;
	return work;
}

static DETOUR DAT_RETURN take_back(struct ep *ep, DAT_EP_COUNTERS counter, int result)
{
	struct work_queue *queue = counter == DCNT_EP_POST_RECV ? &ep->receives : &ep->requests;
	int error = quick_error(result);

	if (error) {
		queue->next = (queue->next == queue->ring ? queue->ring_end : queue->next) - 1;
		work_withdraw(queue->next);
		queue->posted--;
		ep->counters[counter]--;
		ep->counters[counter + 1] -= queue->next->length;
	}
	ep_unlock(ep);
	return error ? status_of_errno(error) : DAT_SUCCESS;
}

/* Keeps the compiler from holding addresses within an object across a call to the driver. */
#define FORGET_ADDRESSES_IN(pointer) __asm__("" : "+r"(pointer))

static ALWAYS_INLINE DAT_RETURN conclude(struct ep *ep, DAT_EP_COUNTERS counter, int result)
{
	FORGET_ADDRESSES_IN(ep);
	if (unlikely(result))
		return take_back(ep, counter, result);
	ep_unlock(ep);
	return DAT_SUCCESS;
}

static ALWAYS_INLINE void finish_if_cancelled(struct ep *const *posting)
{
	struct ep *ep = *posting;

	if (!ep)
		return;
	FORGET_ADDRESSES_IN(ep);
	quick_resume(ep->transport);
	ep_unlock(ep);
}

static ALWAYS_INLINE DAT_RETURN request(struct ep *ep, const DAT_LMR_TRIPLET *segment,
					DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
					DAT_COMPLETION_FLAGS flags, uint32_t length)
{
	DAT_EP_COUNTERS counter = remote ? DCNT_EP_POST_WRITE : DCNT_EP_POST_SEND;
	struct work *work = enter(ep, &ep->requests, remote ? DAT_DTO_RDMA_WRITE : DAT_DTO_SEND,
				  counter, cookie, length);
	struct ep *posting __attribute__((cleanup(finish_if_cancelled))) = ep;

	work->suppressed = flags & DAT_COMPLETION_SUPPRESS_FLAG;
	int result = quick_request(posting->transport, work_issue(work), segment, remote, length);

	posting = NULL;
	return conclude(ep, counter, result);
}

static DETOUR DAT_RETURN send_after_all(DAT_EP_HANDLE handle, struct ep *ep,
					DAT_LMR_TRIPLET *segment, DAT_DTO_COOKIE cookie,
					DAT_COMPLETION_FLAGS flags)
{
	ep_unlock(ep);
	return general_ep_post_send(handle, 1, segment, cookie, flags);
}

DAT_RETURN api_ep_post_send(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = object_at(handle);
	uint32_t length = begin_post(ep, count, segments, !(flags & ~QUICK_FLAGS));

	if (!length)
		return general_ep_post_send(handle, count, segments, cookie, flags);
	if (!can_request(ep, handle) || unlikely(length > ep->max_message_size))
		return send_after_all(handle, ep, segments, cookie, flags);
	return request(ep, segments, cookie, NULL, flags, length);
}

static DETOUR DAT_RETURN write_after_all(DAT_EP_HANDLE handle, struct ep *ep,
					 DAT_LMR_TRIPLET *segment, DAT_DTO_COOKIE cookie,
					 const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	ep_unlock(ep);
	return general_ep_post_rdma_write(handle, 1, segment, cookie, remote, flags);
}

DAT_RETURN api_ep_post_rdma_write(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
				  DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				  DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = object_at(handle);
	uint32_t length = begin_post(ep, count, segments, remote && !(flags & ~QUICK_FLAGS));

	if (!length)
		return general_ep_post_rdma_write(handle, count, segments, cookie, remote, flags);
	if (!can_request(ep, handle) || unlikely(length > ep->max_rdma_size))
		return write_after_all(handle, ep, segments, cookie, remote, flags);
	return request(ep, segments, cookie, remote, flags, length);
}

/* No flag makes a difference to a receive. */
static DETOUR DAT_RETURN receive_after_all(DAT_EP_HANDLE handle, struct ep *ep,
					   DAT_LMR_TRIPLET *segment, DAT_DTO_COOKIE cookie)
{
	ep_unlock(ep);
	return general_ep_post_recv(handle, 1, segment, cookie, DAT_COMPLETION_DEFAULT_FLAG);
}

DAT_RETURN api_ep_post_recv(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = object_at(handle);
	uint32_t length = begin_post(ep, count, segments, !(flags & ~COMPLETION_FLAGS));

	if (!length)
		return general_ep_post_recv(handle, count, segments, cookie, flags);
	if (!can_post(ep, handle, &ep->receives))
		return receive_after_all(handle, ep, segments, cookie);
	struct work *work =
		enter(ep, &ep->receives, DAT_DTO_RECEIVE, DCNT_EP_POST_RECV, cookie, length);

	return conclude(ep, DCNT_EP_POST_RECV,
			quick_receive(ep->transport, work_issue(work), segments));
}

/* ---- Dequeuing: under the EVD's lock, which whatever returns a status drops ---- */

/* The operation that this completes, if it needs only an ordinary event. */
static ALWAYS_INLINE struct work *ordinary_work(const quick_completion *done)
{
	if (unlikely(!quick_is_plain(done) || (quick_token(done) & TRANSPORT_TOKEN_SHARED)))
		return NULL;
	return work_is_ordinary(quick_token(done)) ? work_of(quick_token(done)) : NULL;
}

static DETOUR void complete_unusual(struct evd *evd, const quick_completion *done)
{
	struct transport_completion completion;

	if (quick_translate(evd->cq, done, &completion))
		work_complete(&completion, 1);
}

static ALWAYS_INLINE DAT_RETURN found(struct evd *evd, DAT_EVD_COUNTERS counter)
{
	evd->counters[counter]++;
	evd_unlock(evd);
	return DAT_SUCCESS;
}

static ALWAYS_INLINE DAT_RETURN not_found(struct evd *evd)
{
	evd->counters[DCNT_EVD_DEQUEUE_NOT_FOUND]++;
	evd_unlock(evd);
	return DAT_QUEUE_EMPTY; /* bare, as in the general call */
}

static __attribute__((noinline)) DAT_RETURN
take_from_batch(struct evd *evd, DAT_EVENT *event, const quick_completion *batch, int count)
{
	for (const quick_completion *done = batch; done < batch + count; done++) {
		struct work *work = ordinary_work(done);

		if (likely(work))
			work_finish(work, quick_length(done));
		else
			complete_unusual(evd, done);
	}
	/* A whole batch can be of suppressed requests. */
	if (unlikely(!evd_count(evd)) && !(count == COMPLETION_BATCH && evd_drain(evd)))
		return not_found(evd);
	evd_take(evd, event);
	if (unlikely(evd->cno))
		evd_notify(evd);
	return found(evd, DCNT_EVD_DEQUEUE_POLL_FOUND);
}

/* A lone completion goes straight to the caller, past the ring. */
static __attribute__((noinline)) DAT_RETURN poll_for(struct evd *evd, DAT_EVENT *event,
						     void *source)
{
	quick_completion batch[COMPLETION_BATCH];

	evd->counters[DCNT_EVD_DEQUEUE]++;
	evd->counters[DCNT_EVD_DEQUEUE_POLL]++;
	int count = quick_poll(source, batch, COMPLETION_BATCH);

	if (count <= 0)
		return not_found(evd);
	struct work *work = count == 1 ? ordinary_work(batch) : NULL;

	if (!work || work->suppressed)
		return take_from_batch(evd, event, batch, count);
	struct work_queue *queue = work->queue;

	event->event_number = DAT_DTO_COMPLETION_EVENT;
	event->evd_handle = evd->object.handle;
	work_describe(queue, work, quick_length(batch),
		      &event->event_data.dto_completion_event_data);
	work_retire_oldest(queue, work);
	return found(evd, DCNT_EVD_DEQUEUE_POLL_FOUND);
}

static DETOUR DAT_RETURN wake_and_succeed(struct lock *lock)
{
	futex_wake(&lock->state);
	return DAT_SUCCESS;
}

/* It calls nothing but as its last act, and so needs no stack frame. */
static ALWAYS_INLINE DAT_RETURN take_waiting(struct evd *evd, DAT_EVENT *event)
{
	evd->counters[DCNT_EVD_DEQUEUE]++;
	evd->counters[DCNT_EVD_DEQUEUE_FOUND]++;
	evd_take_plain(evd, event);
	return lock_release(&evd->object.lock) ? wake_and_succeed(&evd->object.lock) : DAT_SUCCESS;
}

static __attribute__((noinline)) DAT_RETURN dequeue_after_all(DAT_EVD_HANDLE handle,
							      DAT_EVENT *event, struct evd *evd)
{
	evd_unlock(evd);
	return general_evd_dequeue(handle, event);
}

DAT_RETURN api_evd_dequeue(DAT_EVD_HANDLE handle, DAT_EVENT *event)
{
	struct evd *evd = object_at(handle);

	if (unlikely(!event || !lock_try(&evd->object.lock, RANK_EVD)))
		return general_evd_dequeue(handle, event);
	if (unlikely(!object_is(&evd->object, handle, DAT_HANDLE_TYPE_EVD) || evd->refuses_dequeue))
		return dequeue_after_all(handle, event, evd);
	if (!evd_count(evd)) {
		void *source = likely(evd->cq) ? quick_source(evd->cq) : NULL;

		return likely(source) ? poll_for(evd, event, source)
				      : dequeue_after_all(handle, event, evd);
	}
	return unlikely(event_has_extras(evd_oldest(evd))) ? dequeue_after_all(handle, event, evd)
							   : take_waiting(evd, event);
}
