/*
 * Posting. The usual case is inlined into each call, and makes one test for all that is unusual.
 * Each call locks its endpoint before it reads any of it, since another thread may change or free
 * it.
 */
#include "dapl/core/post.h"

#include <string.h>

#include "dapl/core/connection.h"
#include "dapl/core/quick.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define RARELY __attribute__((noinline, cold))

static ALWAYS_INLINE void unlock_if_found(struct ep *const *ep)
{
	if (likely(*ep))
		ep_unlock(*ep);
}

/* The endpoint, locked until the variable's block ends, or NULL for a bad handle. */
#define LOCKED_EP(name, handle)                                           \
	struct ep *const name __attribute__((cleanup(unlock_if_found))) = \
		object_lock(handle, DAT_HANDLE_TYPE_EP)

static const struct {
	uint8_t operation;
	uint8_t counter;
	bool counts_bytes; /* in the next counter */
} kinds[] = {
	[TRANSPORT_SEND] = { DAT_DTO_SEND, DCNT_EP_POST_SEND, true },
	[TRANSPORT_SEND_INVALIDATE] = { DAT_DTO_SEND, DCNT_EP_POST_SEND, true },
	[TRANSPORT_WRITE] = { DAT_DTO_RDMA_WRITE, DCNT_EP_POST_WRITE, true },
	[TRANSPORT_WRITE_IMMEDIATE] = { DAT_IB_DTO_RDMA_WRITE_IMMED, DCNT_EP_POST_WRITE_IMM, true },
	[TRANSPORT_READ] = { DAT_DTO_RDMA_READ, DCNT_EP_POST_READ, true },
	[TRANSPORT_FETCH_ADD] = { DAT_IB_DTO_FETCH_ADD, DCNT_EP_POST_FETCH_ADD, false },
	[TRANSPORT_COMPARE_SWAP] = { DAT_IB_DTO_CMP_SWAP, DCNT_EP_POST_CMP_SWAP, false },
	[TRANSPORT_BIND] = { DAT_DTO_BIND_MW, 0, false },
};

static DAT_RETURN queue_is_full(void)
{
	return out_of_memory();
}

static RARELY DAT_RETURN refuse(struct work *work, int error)
{
	work_withdraw(work);
	return status_of_errno(error);
}

/* The count is argument 2 and the vector argument 3. */
static ALWAYS_INLINE DAT_RETURN measure(DAT_COUNT count, const DAT_LMR_TRIPLET *segments,
					uint32_t max_segments, uint64_t *length)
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

/* If the answer is success and *queued is false, the request is flushed. */
static RARELY DAT_RETURN make_room_for_request(struct ep *ep, struct work flushed, bool *queued)
{
	struct work_queue *queue = &ep->requests;

	*queued = false;
	DAT_RETURN status = ep_permits(ep, EP_POST_REQUEST);

	if (status)
		return status;
	if (evd_is_backed_up(queue->evd))
		return queue_is_full();
	if (ep->state == DAT_EP_STATE_DISCONNECTED) {
		work_flush_one(queue, &flushed);
		return DAT_SUCCESS;
	}
	work_gather(queue);
	*queued = work_outstanding(queue) < queue->depth;
	return *queued ? DAT_SUCCESS : queue_is_full();
}

static ALWAYS_INLINE DAT_RETURN queue_request(struct ep *ep, struct transport_request *request,
					      enum transport_operation kind, DAT_DTO_COOKIE cookie,
					      DAT_RMR_HANDLE rmr)
{
	struct work_queue *queue = &ep->requests;

	if (unlikely(work_outstanding(queue) >= queue->limit || evd_is_backed_up(queue->evd))) {
		bool queued;
		DAT_RETURN status = make_room_for_request(
			ep,
			(struct work){
				.cookie = cookie, .rmr = rmr, .operation = kinds[kind].operation },
			&queued);

		if (!queued)
			return status;
	}
	struct work *work = queue->next;

	work->queue = queue;
	work->cookie = cookie;
	work->length = request->length;
	work->operation = kinds[kind].operation;
	work->suppressed = request->flags & DAT_COMPLETION_SUPPRESS_FLAG;
	if (kind == TRANSPORT_BIND)
		work->rmr = rmr;
	request->token = work_issue(work);
	int error = transport_post_request(ep->transport, request);

	if (unlikely(error))
		return refuse(work, error);
	work_commit(queue, work);
	if (kind != TRANSPORT_BIND)
		ep->counters[kinds[kind].counter]++;
	if (kinds[kind].counts_bytes)
		ep->counters[kinds[kind].counter + 1] += request->length;
	return DAT_SUCCESS;
}

/* The flags are argument `flags_position`. */
static ALWAYS_INLINE DAT_RETURN post(struct ep *ep, struct transport_request *request,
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
	return queue_request(ep, request, kind, cookie, DAT_HANDLE_NULL);
}

/* Like the reference, it ignores the remote triplet's length. That triplet is argument 5. */
static ALWAYS_INLINE DAT_RETURN post_remote(struct ep *ep, struct transport_request *request,
					    enum transport_operation kind, DAT_COUNT count,
					    const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					    const DAT_RMR_TRIPLET *remote,
					    DAT_COMPLETION_FLAGS flags)
{
	if (unlikely(!remote))
		return bad_argument(5);
	request->remote_address = remote->virtual_address;
	request->remote_key = remote->rmr_context;
	return post(ep, request, kind, count, segments, cookie, flags, 6);
}

DAT_RETURN general_ep_post_send(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
				DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	LOCKED_EP(ep, handle);
	struct transport_request request;

	if (unlikely(!ep))
		return bad_handle(DAT_INVALID_HANDLE_EP);
	return post(ep, &request, TRANSPORT_SEND, count, segments, cookie, flags, 5);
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

DAT_RETURN general_ep_post_rdma_write(DAT_EP_HANDLE handle, DAT_COUNT count,
				      DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
				      const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	LOCKED_EP(ep, handle);
	struct transport_request request;

	if (unlikely(!ep))
		return bad_handle(DAT_INVALID_HANDLE_EP);
	return post_remote(ep, &request, TRANSPORT_WRITE, count, segments, cookie, remote, flags);
}

DAT_RETURN api_ep_post_rdma_read(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
				 DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				 DAT_COMPLETION_FLAGS flags)
{
	LOCKED_EP(ep, handle);
	struct transport_request request;

	if (unlikely(!ep))
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (unlikely(count > ep->object.ia->info.attributes.max_iov_segments_per_rdma_read))
		return bad_argument(2);
	return post_remote(ep, &request, TRANSPORT_READ, count, segments, cookie, remote, flags);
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
	DAT_RETURN status = queue_request(ep, request, TRANSPORT_BIND, cookie, rmr);
	ep_unlock(ep);
	return status;
}

static ALWAYS_INLINE struct work *prepare_receive(struct work_queue *queue, DAT_DTO_COOKIE cookie)
{
	struct work *work = queue->next;

	work->queue = queue;
	work->cookie = cookie;
	work->operation = DAT_DTO_RECEIVE;
	return work;
}

static ALWAYS_INLINE DAT_RETURN queue_receive(struct ep *ep, uint32_t count,
					      const DAT_LMR_TRIPLET *segments,
					      DAT_DTO_COOKIE cookie)
{
	struct work *work = prepare_receive(&ep->receives, cookie);
	int error = transport_post_receive(ep->transport, work_issue(work), segments, count);

	if (unlikely(error))
		return refuse(work, error);
	work_commit(&ep->receives, work);
	return DAT_SUCCESS;
}

/* The queue looks full, or there is no connection. */
static __attribute__((noinline)) DAT_RETURN
place_receive(struct ep *ep, uint32_t count, const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie)
{
	struct work_queue *queue = &ep->receives;

	if (ep->config.srq)
		return bad_state(DAT_NO_SUBTYPE);
	if (ep->state == DAT_EP_STATE_DISCONNECTED) {
		if (evd_is_backed_up(queue->evd))
			return queue_is_full();
		work_flush_one(queue,
			       &(struct work){ .cookie = cookie, .operation = DAT_DTO_RECEIVE });
		return DAT_SUCCESS;
	}
	if (connection_exists(ep))
		work_gather(queue);
	if (work_outstanding(queue) == queue->depth)
		return queue_is_full();
	if (connection_exists(ep))
		return queue_receive(ep, count, segments, cookie);

	struct work *work = prepare_receive(queue, cookie);

	work_issue(work);
	work->segments = (uint8_t)count;
	if (count)
		memcpy(ep_early_segments(ep, work), segments, count * sizeof(*segments));
	work_commit(queue, work);
	return DAT_SUCCESS;
}

DAT_RETURN general_ep_post_recv(DAT_EP_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
				DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	LOCKED_EP(ep, handle);
	uint64_t length;

	if (unlikely(!ep))
		return bad_handle(DAT_INVALID_HANDLE_EP);
	DAT_RETURN status = measure(count, segments, ep->receives.max_segments, &length);

	if (unlikely(status))
		return status;
	if (unlikely(flags & ~COMPLETION_FLAGS))
		return bad_argument(5);
	if (likely(work_outstanding(&ep->receives) < ep->receives.limit))
		status = queue_receive(ep, (uint32_t)count, segments, cookie);
	else
		status = place_receive(ep, (uint32_t)count, segments, cookie);
	if (likely(!status)) {
		ep->counters[DCNT_EP_POST_RECV]++;
		ep->counters[DCNT_EP_POST_RECV_DATA] += length;
	}
	return status;
}

UNLESS_QUICK(ep_post_send);
UNLESS_QUICK(ep_post_recv);
UNLESS_QUICK(ep_post_rdma_write);
