/*
 * Posting. Each call locks its endpoint before it reads any of it, since another thread may change
 * or free it. A post is entered in its queue before the transport sees it, so that it stands even
 * if the thread is cancelled there.
 *
 * Nearly every post has one segment and finds its lock free. The commonest calls test for that
 * first, so that the compiler can leave the rest out of the copy that it inlines.
 */
#include "dapl/core/post.h"

#include <string.h>
#include <sys/param.h>

#include "dapl/core/api.h"
#include "dapl/core/ud.h"

static void unlock(struct ep *const *ep)
{
	ep_unlock(*ep);
}

static void unlock_if_found(struct ep *const *ep)
{
	if (likely(*ep))
		ep_unlock(*ep);
}

/* The endpoint, locked until the variable's block ends, or NULL for a bad handle. */
#define LOCKED_EP(name, handle)                                           \
	struct ep *const name __attribute__((cleanup(unlock_if_found))) = \
		object_lock(handle, DAT_HANDLE_TYPE_EP)

struct kind {
	uint8_t operation;
	uint8_t counter;
	bool is_counted;
	bool counts_bytes; /* in the next counter */
};

static const struct kind receive_kind = { DAT_DTO_RECEIVE, DCNT_EP_POST_RECV, true, true };
static const struct kind datagram_kind = { DAT_IB_DTO_SEND_UD, DCNT_EP_POST_SEND_UD, true, true };
static const struct kind kinds[] = {
	[TRANSPORT_SEND] = { DAT_DTO_SEND, DCNT_EP_POST_SEND, true, true },
	[TRANSPORT_SEND_INVALIDATE] = { DAT_DTO_SEND, DCNT_EP_POST_SEND, true, true },
	[TRANSPORT_WRITE] = { DAT_DTO_RDMA_WRITE, DCNT_EP_POST_WRITE, true, true },
	[TRANSPORT_WRITE_IMMEDIATE] = { DAT_IB_DTO_RDMA_WRITE_IMMED, DCNT_EP_POST_WRITE_IMM, true,
					true },
	[TRANSPORT_READ] = { DAT_DTO_RDMA_READ, DCNT_EP_POST_READ, true, true },
	[TRANSPORT_FETCH_ADD] = { DAT_IB_DTO_FETCH_ADD, DCNT_EP_POST_FETCH_ADD, true, false },
	[TRANSPORT_COMPARE_SWAP] = { DAT_IB_DTO_CMP_SWAP, DCNT_EP_POST_CMP_SWAP, true, false },
	[TRANSPORT_BIND] = { DAT_DTO_BIND_MW, 0, false, false },
};

static DAT_RETURN queue_is_full(void)
{
	return out_of_memory();
}

static void count_posts(struct ep *ep, const struct kind *kind, int posts, uint64_t length)
{
	if (kind->is_counted)
		ep->counters[kind->counter] += posts;
	if (kind->counts_bytes)
		ep->counters[kind->counter + 1] += posts * length;
}

/* There must be room. The caller then issues it. */
static struct work *enter(struct ep *ep, struct work_queue *queue, const struct kind *kind,
			  DAT_DTO_COOKIE cookie, uint64_t length)
{
	struct work *work = queue->next;

	lock_assert_held(&ep->object.lock);
	work->queue = queue;
	work->cookie = cookie;
	work->length = (uint32_t)length;
	work->operation = kind->operation;
	work_commit(queue, work);
	count_posts(ep, kind, 1, length);
	return work;
}

/* The transport has refused what was entered last. */
static RARELY DAT_RETURN take_back(struct ep *ep, const struct kind *kind, int error)
{
	struct work_queue *queue = kind == &receive_kind ? &ep->receives : &ep->requests;

	queue->next = (queue->next == queue->ring ? queue->ring_end : queue->next) - 1;
	queue->posted--;
	work_withdraw(queue->next);
	count_posts(ep, kind, -1, queue->next->length);
	return status_of_errno(error);
}

static DAT_RETURN check_segment(struct ep *ep, const DAT_LMR_TRIPLET *segment, bool is_filled)
{
	struct key_grant grant;

	if (!keys_find(&ep->object.ia->local_keys, segment->lmr_context, &grant) ||
	    (is_filled && !grant.is_writable))
		return failure(DAT_PRIVILEGES_VIOLATION,
			       is_filled ? DAT_PRIVILEGES_WRITE : DAT_PRIVILEGES_READ);
	if (grant.pz != handle_of(ep->config.pz))
		return failure(DAT_PROTECTION_VIOLATION,
			       is_filled ? DAT_PROTECTION_WRITE : DAT_PROTECTION_READ);
	return grant_covers(&grant, segment->virtual_address, segment->segment_length)
		       ? DAT_SUCCESS
		       : bad_argument(3);
}

/* Some devices check local memory during the post, and do not say what was wrong with it. */
static RARELY DAT_RETURN take_back_request(struct ep *ep, enum transport_operation operation,
					   const DAT_LMR_TRIPLET *segments, uint32_t count,
					   int error)
{
	const struct kind *kind = ep_is_datagram(ep) ? &datagram_kind : &kinds[operation];
	DAT_RETURN refusal = take_back(ep, kind, error), flaw = DAT_SUCCESS;

	for (uint32_t i = 0; i < count && error == EINVAL && !flaw; i++)
		if (segments[i].segment_length)
			flaw = check_segment(ep, &segments[i],
					     transport_awaits_response(operation));
	return flaw ? flaw : refusal;
}

/* The count is argument 2 and the vector argument 3. */
static DAT_RETURN measure(DAT_COUNT count, const DAT_LMR_TRIPLET *segments, uint32_t max_segments,
			  uint64_t *length)
{
	if (likely(count == 1 && segments)) {
		*length = segments->segment_length;
		return DAT_SUCCESS;
	}
	*length = 0;
	if ((uint32_t)count > max_segments)
		return bad_argument(2);
	if (count && !segments)
		return bad_argument(3);
	for (DAT_COUNT i = 0; i < count; i++)
		*length += segments[i].segment_length;
	return DAT_SUCCESS;
}

/* There must be room, and a connection. */
static DAT_RETURN queue_request(struct ep *ep, struct transport_request *request,
				DAT_DTO_COOKIE cookie, DAT_RMR_HANDLE rmr)
{
	const struct kind *kind = &kinds[request->operation];
	struct work *work = enter(ep, &ep->requests, kind, cookie, request->length);

	work->suppressed = request->flags & DAT_COMPLETION_SUPPRESS_FLAG;
	if (rmr)
		work->rmr = rmr;
	request->token = work_issue(work);
	int error = transport_post_request(ep->transport, request);

	return unlikely(error) ? take_back_request(ep, request->operation, request->segments,
						   request->count, error)
			       : DAT_SUCCESS;
}

/* For when the queue looks full, or there may be no connection. */
static RARELY DAT_RETURN place_request(struct ep *ep, struct transport_request *request,
				       DAT_DTO_COOKIE cookie, DAT_RMR_HANDLE rmr)
{
	struct work_queue *queue = &ep->requests;
	DAT_RETURN status = ep_is_datagram(ep) ? bad_state(DAT_INVALID_STATE_EP_UNCONNECTED)
					       : ep_permits(ep, EP_POST_REQUEST);

	if (status)
		return status;
	if (evd_is_backed_up(queue->evd))
		return queue_is_full();
	if (ep->state == DAT_EP_STATE_DISCONNECTED) {
		work_flush_one(queue,
			       &(struct work){ .cookie = cookie,
					       .rmr = rmr,
					       .operation = kinds[request->operation].operation });
		return DAT_SUCCESS;
	}
	if (work_outstanding(queue) >= queue->limit)
		work_gather(queue);
	return work_outstanding(queue) < queue->depth ? queue_request(ep, request, cookie, rmr)
						      : queue_is_full();
}

/* The flags are argument `flags_position`. */
static DAT_RETURN post(struct ep *ep, struct transport_request *request,
		       enum transport_operation kind, DAT_COUNT count,
		       const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
		       DAT_COMPLETION_FLAGS flags, unsigned int flags_position)
{
	bool is_send = kind == TRANSPORT_SEND || kind == TRANSPORT_SEND_INVALIDATE;
	uint64_t length;
	DAT_RETURN status = measure(count, segments, ep->requests.max_segments, &length);

	if (unlikely(status))
		return status;
	if (unlikely(flags & ~COMPLETION_FLAGS))
		return bad_argument(flags_position);
	if (unlikely(length > (is_send ? ep->max_message_size : ep->max_rdma_size)))
		return failure(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE);
	request->segments = segments;
	request->count = (uint32_t)count;
	request->length = (uint32_t)length;
	request->operation = kind;
	request->flags = flags;
	if (likely(work_outstanding(&ep->requests) < ep->requests.limit) &&
	    likely(!evd_is_backed_up(ep->requests.evd)))
		return queue_request(ep, request, cookie, DAT_HANDLE_NULL);
	/* Only a copy escapes, so that the original need never be in memory. */
	struct transport_request copy = *request;

	return place_request(ep, &copy, cookie, DAT_HANDLE_NULL);
}

/* Like OFA DAPL, it ignores the remote triplet's length. That triplet is argument 5. */
static DAT_RETURN post_remote(struct ep *ep, struct transport_request *request,
			      enum transport_operation kind, DAT_COUNT count,
			      const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
			      const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	if (unlikely(!remote))
		return bad_argument(5);
	request->remote_address = remote->virtual_address;
	request->remote_key = remote->rmr_context;
	return post(ep, request, kind, count, segments, cookie, flags, 6);
}

static bool lock_for_one_segment(struct object *object, DAT_COUNT count,
				 const DAT_LMR_TRIPLET *segments)
{
	return likely(count == 1) && likely(segments) &&
	       object_try_lock(object, DAT_HANDLE_TYPE_EP);
}

/* A send has no use for `remote`. */
static DAT_RETURN post_transfer(struct ep *ep, enum transport_operation kind, DAT_COUNT count,
				const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
				const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	struct transport_request request;

	if (kind == TRANSPORT_SEND)
		return post(ep, &request, kind, count, segments, cookie, flags, 5);
	if (kind == TRANSPORT_READ &&
	    unlikely(count > ep->object.ia->info.attributes.max_iov_segments_per_rdma_read))
		return bad_argument(2);
	return post_remote(ep, &request, kind, count, segments, cookie, remote, flags);
}

static OUT_OF_LINE DAT_RETURN lock_and_post_transfer(DAT_EP_HANDLE handle, DAT_COUNT count,
						     const DAT_LMR_TRIPLET *segments,
						     DAT_DTO_COOKIE cookie,
						     const DAT_RMR_TRIPLET *remote,
						     DAT_COMPLETION_FLAGS flags,
						     enum transport_operation kind)
{
	LOCKED_EP(ep, handle);

	return ep ? post_transfer(ep, kind, count, segments, cookie, remote, flags)
		  : bad_handle(DAT_INVALID_HANDLE_EP);
}

static DAT_RETURN begin_transfer(DAT_EP_HANDLE handle, DAT_COUNT count,
				 const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
				 const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags,
				 enum transport_operation kind)
{
	struct object *object = object_at(handle);

	if (!lock_for_one_segment(object, count, segments))
		return lock_and_post_transfer(handle, count, segments, cookie, remote, flags, kind);
	struct ep *const ep __attribute__((cleanup(unlock))) =
		container_of(object, struct ep, object);

	return object_is(object, handle, DAT_HANDLE_TYPE_EP)
		       ? post_transfer(ep, kind, 1, segments, cookie, remote, flags)
		       : bad_handle(DAT_INVALID_HANDLE_EP);
}

FLATTENED DAT_RETURN api_ep_post_send(DAT_EP_HANDLE handle, DAT_COUNT count,
				      DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
				      DAT_COMPLETION_FLAGS flags)
{
	return begin_transfer(handle, count, segments, cookie, NULL, flags, TRANSPORT_SEND);
}

FLATTENED DAT_RETURN api_ep_post_rdma_write(DAT_EP_HANDLE handle, DAT_COUNT count,
					    DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					    const DAT_RMR_TRIPLET *remote,
					    DAT_COMPLETION_FLAGS flags)
{
	return begin_transfer(handle, count, segments, cookie, remote, flags, TRANSPORT_WRITE);
}

FLATTENED DAT_RETURN api_ep_post_rdma_read(DAT_EP_HANDLE handle, DAT_COUNT count,
					   DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					   const DAT_RMR_TRIPLET *remote,
					   DAT_COMPLETION_FLAGS flags)
{
	return begin_transfer(handle, count, segments, cookie, remote, flags, TRANSPORT_READ);
}

DAT_RETURN api_ep_post_send_with_invalidate(DAT_EP_HANDLE handle, DAT_COUNT count,
					    DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidates,
					    DAT_RMR_CONTEXT context)
{
	if (!invalidates)
		return api_ep_post_send(handle, count, segments, cookie, flags);
	LOCKED_EP(ep, handle);
	struct transport_request request = { .remote_key = context };

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (!ep->object.ia->info.has_invalidate)
		return not_supported();
	return post(ep, &request, TRANSPORT_SEND_INVALIDATE, count, segments, cookie, flags, 5);
}

/* The target is local, so the LMR behind its context serves as well as the window. */
DAT_RETURN api_ep_post_rdma_read_to_rmr(DAT_EP_HANDLE handle, const DAT_RMR_TRIPLET *target,
					DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
					DAT_COMPLETION_FLAGS flags)
{
	LOCKED_EP(ep, handle);
	struct transport_request request;
	struct key_grant grant;

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (!target)
		return bad_argument(2);
	if (!remote)
		return bad_argument(4);
	if (flags & ~COMPLETION_FLAGS)
		return bad_argument(5);
	if (!target->segment_length)
		return post_remote(ep, &request, TRANSPORT_READ, 0, NULL, cookie, remote, flags);
	if (!keys_find(&ep->object.ia->remote_keys, target->rmr_context, &grant))
		return failure(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_WRITE);
	if (grant.pz != handle_of(ep->config.pz))
		return failure(DAT_PROTECTION_VIOLATION, DAT_PROTECTION_WRITE);
	if (!grant_covers(&grant, target->virtual_address, target->segment_length))
		return bad_argument(2);
	DAT_LMR_TRIPLET local = { target->virtual_address, target->segment_length,
				  grant.local_context };

	return post_remote(ep, &request, TRANSPORT_READ, 1, &local, cookie, remote, flags);
}

DAT_RETURN post_write_immediate(DAT_EP_HANDLE handle, DAT_COUNT count,
				const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
				const DAT_RMR_TRIPLET *remote, uint32_t immediate,
				DAT_COMPLETION_FLAGS flags)
{
	LOCKED_EP(ep, handle);
	struct transport_request request = { .immediate = immediate };

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (!ep->object.ia->info.has_immediate_data)
		return not_supported();
	return post_remote(ep, &request, TRANSPORT_WRITE_IMMEDIATE, count, segments, cookie, remote,
			   flags);
}

DAT_RETURN post_atomic(DAT_EP_HANDLE handle, struct transport_request *request,
		       const DAT_LMR_TRIPLET *result, DAT_DTO_COOKIE cookie,
		       const DAT_RMR_TRIPLET *remote)
{
	LOCKED_EP(ep, handle);

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (!ep->object.ia->info.has_atomics)
		return not_supported();
	if (!result)
		return bad_argument(3);
	if (result->segment_length < sizeof(uint64_t))
		return failure(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE);
	DAT_LMR_TRIPLET word = *result;

	word.segment_length = sizeof(uint64_t);
	return post_remote(ep, request, request->operation, 1, &word, cookie, remote,
			   request->flags);
}

DAT_RETURN post_bind(struct ep *ep, struct transport_request *request, DAT_RMR_HANDLE rmr,
		     DAT_RMR_COOKIE cookie)
{
	ep_lock(ep);
	DAT_RETURN status = place_request(ep, request, cookie, rmr);
	ep_unlock(ep);
	return status;
}

static DAT_RETURN check_datagram(const struct ep *ep, DAT_COUNT count, const DAT_IB_ADDR_HANDLE *to,
				 struct transport_request *request)
{
	uint64_t length;

	if (!ep->object.ia->info.has_datagrams)
		return not_supported();
	if (!ep_is_datagram(ep))
		return bad_handle(DAT_INVALID_HANDLE_EP);
	DAT_RETURN status = measure(count, request->segments, ep->requests.max_segments, &length);

	if (status)
		return status;
	if (!to)
		return bad_argument(4);
	if (request->flags & ~COMPLETION_FLAGS)
		return bad_argument(6);
	request->count = (uint32_t)count;
	request->length = (uint32_t)length;
	return length > ep->object.ia->info.mtu ? failure(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE)
						: DAT_SUCCESS;
}

static bool has_room_for_datagram(struct ep *ep)
{
	struct work_queue *queue = &ep->requests;

	if (work_outstanding(queue) >= MIN(queue->depth, ep->object.ia->info.max_unpolled_requests))
		work_gather(queue);
	return work_outstanding(queue) < queue->depth;
}

/* On success the queue keeps the hold on `ah`. */
static DAT_RETURN queue_datagram(struct ep *ep, struct transport_request *request, struct ah *ah,
				 uint32_t qp_number, DAT_DTO_COOKIE cookie)
{
	if (!has_room_for_datagram(ep))
		return queue_is_full();
	struct work *work = enter(ep, &ep->requests, &datagram_kind, cookie, request->length);

	work->suppressed = request->flags & DAT_COMPLETION_SUPPRESS_FLAG;
	work->ah = ah;
	request->token = work_issue(work);
	int error = transport_post_datagram(ep->transport, request, ah->destination, qp_number);

	return error ? take_back_request(ep, TRANSPORT_SEND, request->segments, request->count,
					 error)
		     : DAT_SUCCESS;
}

/* For an endpoint that has failed, or has yet to start. */
static DAT_RETURN flush_datagram(struct ep *ep, DAT_DTO_COOKIE cookie)
{
	DAT_RETURN status = ep_permits(ep, EP_POST_REQUEST);

	if (!status)
		work_flush_one(&ep->requests,
			       &(struct work){ .cookie = cookie, .operation = DAT_IB_DTO_SEND_UD });
	return status;
}

static DAT_RETURN try_datagram(DAT_EP_HANDLE handle, DAT_COUNT count,
			       struct transport_request *request, const DAT_IB_ADDR_HANDLE *to,
			       DAT_DTO_COOKIE cookie)
{
	LOCKED_EP(ep, handle);

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	DAT_RETURN status = check_datagram(ep, count, to, request);

	if (status)
		return status;
	if (evd_is_backed_up(ep->requests.evd))
		return queue_is_full();
	struct ah *ah = ep->config.pz ? ah_hold(ep->config.pz, to) : NULL;

	if (!ah)
		return bad_handle(DAT_NO_SUBTYPE);
	status = connection_exists(ep) ? queue_datagram(ep, request, ah, to->qpn, cookie)
				       : flush_datagram(ep, cookie);
	if (status || !connection_exists(ep))
		ah_release(ah);
	return status;
}

DAT_RETURN post_datagram(DAT_EP_HANDLE handle, DAT_COUNT count, const DAT_LMR_TRIPLET *segments,
			 const DAT_IB_ADDR_HANDLE *to, DAT_DTO_COOKIE cookie,
			 DAT_COMPLETION_FLAGS flags)
{
	struct transport_request request = { .segments = segments,
					     .operation = TRANSPORT_SEND,
					     .flags = flags };
	DAT_RETURN status = try_datagram(handle, count, &request, to, cookie);

	if (status != bad_state(DAT_INVALID_STATE_EP_UNCONNECTED))
		return status;
	status = ud_start_sender(handle);
	return status ? status : try_datagram(handle, count, &request, to, cookie);
}

/* There must be room, and a connection. */
static DAT_RETURN queue_receive(struct ep *ep, uint32_t count, const DAT_LMR_TRIPLET *segments,
				DAT_DTO_COOKIE cookie, uint64_t length)
{
	struct work *work = enter(ep, &ep->receives, &receive_kind, cookie, length);
	int error = transport_post_receive(ep->transport, work_issue(work), segments, count);

	return unlikely(error) ? take_back(ep, &receive_kind, error) : DAT_SUCCESS;
}

/* The queue looks full, or there is no connection. */
static OUT_OF_LINE DAT_RETURN place_receive(struct ep *ep, uint32_t count,
					    const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					    uint64_t length)
{
	struct work_queue *queue = &ep->receives;

	if (ep->config.srq)
		return bad_state(DAT_NO_SUBTYPE);
	if (ep->state == DAT_EP_STATE_DISCONNECTED) {
		if (evd_is_backed_up(queue->evd))
			return queue_is_full();
		work_flush_one(queue,
			       &(struct work){ .cookie = cookie, .operation = DAT_DTO_RECEIVE });
		count_posts(ep, &receive_kind, 1, length);
		return DAT_SUCCESS;
	}
	if (connection_exists(ep))
		work_gather(queue);
	if (work_outstanding(queue) == queue->depth)
		return queue_is_full();
	if (connection_exists(ep))
		return queue_receive(ep, count, segments, cookie, length);

	struct work *work = enter(ep, queue, &receive_kind, cookie, length);

	work_issue(work);
	work->segments = (uint8_t)count;
	if (count)
		memcpy(ep_early_segments(ep, work), segments, count * sizeof(*segments));
	return DAT_SUCCESS;
}

/* Holds the endpoint's lock, and drops it. */
static DAT_RETURN post_receive(struct ep *ep, DAT_COUNT count, const DAT_LMR_TRIPLET *segments,
			       DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	uint64_t length;
	DAT_RETURN status = measure(count, segments, ep->receives.max_segments, &length);

	if (likely(!status) && unlikely(flags & ~COMPLETION_FLAGS))
		status = bad_argument(5);
	else if (likely(!status) && likely(work_outstanding(&ep->receives) < ep->receives.limit))
		status = queue_receive(ep, (uint32_t)count, segments, cookie, length);
	else if (!status)
		status = place_receive(ep, (uint32_t)count, segments, cookie, length);
	return object_unlock_with(&ep->object, status);
}

static OUT_OF_LINE DAT_RETURN lock_and_post_receive(DAT_EP_HANDLE handle, DAT_COUNT count,
						    const DAT_LMR_TRIPLET *segments,
						    DAT_DTO_COOKIE cookie,
						    DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = object_lock(handle, DAT_HANDLE_TYPE_EP);

	return ep ? post_receive(ep, count, segments, cookie, flags)
		  : bad_handle(DAT_INVALID_HANDLE_EP);
}

FLATTENED DAT_RETURN api_ep_post_recv(DAT_EP_HANDLE handle, DAT_COUNT count,
				      DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
				      DAT_COMPLETION_FLAGS flags)
{
	struct object *object = object_at(handle);

	if (!lock_for_one_segment(object, count, segments))
		return lock_and_post_receive(handle, count, segments, cookie, flags);
	if (!object_is(object, handle, DAT_HANDLE_TYPE_EP))
		return object_unlock_with(object, bad_handle(DAT_INVALID_HANDLE_EP));
	return post_receive(container_of(object, struct ep, object), 1, segments, cookie, flags);
}
