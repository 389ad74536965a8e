/* Posting work: the data path. */
#include <assert.h>
#include <stdlib.h>

#include "dapl/verbs/verbs.h"
#include "util/log.h"
#include "util/thread.h"

static_assert(sizeof(DAT_LMR_TRIPLET) == sizeof(struct ibv_sge) &&
		      offsetof(DAT_LMR_TRIPLET, segment_length) ==
			      offsetof(struct ibv_sge, length) &&
		      offsetof(DAT_LMR_TRIPLET, lmr_context) == offsetof(struct ibv_sge, lkey),
	      "a segment can be handed to the device as it is");

/* Some devices read a length of 0 as 2 GiB, but others need a segment even if it is empty. */
static OUT_OF_LINE int copy_segments(const DAT_LMR_TRIPLET *segments, uint32_t count,
				     bool needs_segment, struct ibv_sge *list)
{
	int kept = 0;

	for (uint32_t i = 0; i < count; i++)
		if (segments[i].segment_length)
			list[kept++] = (struct ibv_sge){ segments[i].virtual_address,
							 segments[i].segment_length,
							 segments[i].lmr_context };
	if (!kept && needs_segment)
		list[kept++] = (struct ibv_sge){ 0 };
	return kept;
}

/* Returns the list for the device: the caller's own, or `spare`. */
static struct ibv_sge *list_of(const DAT_LMR_TRIPLET *segments, uint32_t count, bool needs_segment,
			       struct ibv_sge *spare, int *length)
{
	if (likely(count == 1) && likely(segments->segment_length)) {
		*length = 1;
		return (struct ibv_sge *)segments;
	}
	*length = copy_segments(segments, count, needs_segment, spare);
	return spare;
}

/* The device would stall. */
static RARELY int refuse_read(const struct transport_ep *ep)
{
	log_once(
		LOG_ERROR,
		"%s: cannot post an RDMA read or an atomic: the connection was made with a read depth of 0",
		ep->adapter->name);
	return EINVAL;
}

static void aim(struct ibv_send_wr *work, enum ibv_wr_opcode opcode,
		const struct transport_request *request)
{
	work->opcode = opcode;
	work->wr.rdma.remote_addr = request->remote_address;
	work->wr.rdma.rkey = request->remote_key;
}

static void aim_atomic(struct ibv_send_wr *work, const struct transport_request *request)
{
	bool swaps = request->operation == TRANSPORT_COMPARE_SWAP;

	work->opcode = swaps ? IBV_WR_ATOMIC_CMP_AND_SWP : IBV_WR_ATOMIC_FETCH_AND_ADD;
	work->wr.atomic.remote_addr = request->remote_address;
	work->wr.atomic.rkey = request->remote_key;
	work->wr.atomic.compare_add = request->atomic.compare_or_add;
	work->wr.atomic.swap = swaps ? request->atomic.swap : 0;
}

static unsigned int unusual_flags(const struct transport_ep *ep,
				  const struct transport_request *request)
{
	enum transport_operation operation = request->operation;
	bool takes_receive = operation == TRANSPORT_SEND ||
			     operation == TRANSPORT_SEND_INVALIDATE ||
			     operation == TRANSPORT_WRITE_IMMEDIATE;
	unsigned int flags = 0;

	/* The peer is likely to have the same device. */
	if ((request->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG) && takes_receive &&
	    !ep->quirks.loses_solicited)
		flags |= IBV_SEND_SOLICITED;
	/* iWARP answers reads in order in any case. */
	if ((request->flags & DAT_COMPLETION_BARRIER_FENCE_FLAG) &&
	    !(ep->quirks.cannot_fence_reads && operation == TRANSPORT_READ))
		flags |= IBV_SEND_FENCE;
	return flags;
}

static int post_send_uncancelled(struct ibv_qp *qp, struct ibv_send_wr *work,
				 struct ibv_send_wr **refused)
{
	int cancellation = cancellation_disable();
	int result = ibv_post_send(qp, work, refused);

	cancellation_restore(cancellation);
	return result;
}

static int post_recv_uncancelled(struct ibv_qp *qp, struct ibv_recv_wr *work,
				 struct ibv_recv_wr **refused)
{
	int cancellation = cancellation_disable();
	int result = ibv_post_recv(qp, work, refused);

	cancellation_restore(cancellation);
	return result;
}

void ep_choose_posts(struct transport_ep *ep)
{
	const struct ibv_context_ops *driver = &ep->adapter->context->ops;

	ep->post_send = ep->quirks.cancels_under_lock ? post_send_uncancelled : driver->post_send;
	ep->post_recv = ep->quirks.cancels_under_lock ? post_recv_uncancelled : driver->post_recv;
}

/* Soft-RoCE rings its doorbell even for a request that it refuses, such as an empty atomic. */
static RARELY void ring(struct ibv_qp *qp)
{
	struct ibv_send_wr empty = { .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD }, *refused;

	post_send_uncancelled(qp, &empty, &refused);
}

static void ring_if_cancelled(struct transport_ep *const *unrung)
{
	if (*unrung)
		ring((*unrung)->qp);
}

/*
 * A software device's doorbell is a write to a descriptor, and so a cancellation point. Soft-RoCE
 * rings it last, with the request queued, so a thread that is cancelled has only to ring again.
 */
static int submit(struct transport_ep *ep, struct ibv_send_wr *work)
{
	struct transport_ep *unrung __attribute__((cleanup(ring_if_cancelled))) = ep;
	struct ibv_send_wr *refused;
	int result = unrung->post_send(unrung->qp, work, &refused);

	unrung = NULL;
	return post_result(ep, result);
}

/* Intel's devices copy only the first segment of an inline request, so they are given just one. */
static OUT_OF_LINE int submit_copy(struct transport_ep *ep, struct ibv_send_wr *work)
{
	uint8_t bytes[MOST_INLINE];
	bool uses_ring = !(work->send_flags & IBV_SEND_INLINE);
	struct ibv_sge whole = uses_ring ? copy_ring_take(&ep->copies)
					 : (struct ibv_sge){ .addr = (uintptr_t)bytes };
	struct ibv_send_wr copy = *work;

	segments_gather(work->sg_list, work->num_sge, &whole);
	copy.sg_list = &whole;
	copy.num_sge = 1;
	int error = submit(ep, &copy);

	if (error && uses_ring)
		copy_ring_give_back(&ep->copies);
	return error;
}

static bool needs_copy(const struct transport_ep *ep, const struct transport_request *request,
		       const struct ibv_send_wr *work)
{
	if (transport_awaits_response(request->operation))
		return false;
	if (unlikely(request->length > ep->max_inline))
		return request->length <= ep->copies.slot_size;
	return work->num_sge > 1;
}

/* Fills in all but the segments: only what the operation uses is set. */
static void translate(const struct transport_ep *ep, const struct transport_request *request,
		      struct ibv_send_wr *work)
{
	work->wr_id = request->token;
	work->next = NULL;
	work->send_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE;
	if (unlikely(request->length > ep->max_inline) ||
	    transport_awaits_response(request->operation))
		work->send_flags = IBV_SEND_SIGNALED;
	if (unlikely(request->flags &
		     (DAT_COMPLETION_SOLICITED_WAIT_FLAG | DAT_COMPLETION_BARRIER_FENCE_FLAG)))
		work->send_flags |= unusual_flags(ep, request);

	switch (request->operation) {
	case TRANSPORT_SEND:
		work->opcode = IBV_WR_SEND;
		break;
	case TRANSPORT_WRITE:
		aim(work, IBV_WR_RDMA_WRITE, request);
		break;
	case TRANSPORT_READ:
		aim(work, IBV_WR_RDMA_READ, request);
		break;
	case TRANSPORT_SEND_INVALIDATE:
		work->opcode = IBV_WR_SEND_WITH_INV;
		work->invalidate_rkey = request->remote_key;
		break;
	case TRANSPORT_WRITE_IMMEDIATE:
		aim(work, IBV_WR_RDMA_WRITE_WITH_IMM, request);
		work->imm_data = request->immediate;
		break;
	default:
		aim_atomic(work, request);
	}
}

FLATTENED int transport_post_request(struct transport_ep *ep, struct transport_request *request)
{
	struct ibv_sge spare[TRANSPORT_MAX_SEGMENTS];
	struct ibv_send_wr work;

	if (unlikely(request->operation == TRANSPORT_BIND))
		return window_bind(ep, request);
	translate(ep, request, &work);
	bool needs_segment = ep->quirks.needs_segment &&
			     !(request->operation == TRANSPORT_READ && ep->quirks.keys_empty_reads);

	work.sg_list =
		list_of(request->segments, request->count, needs_segment, spare, &work.num_sge);
	if (transport_awaits_response(request->operation) && unlikely(!ep->reads_out))
		return refuse_read(ep);
	if (unlikely(needs_copy(ep, request, &work)))
		return submit_copy(ep, &work);
	return submit(ep, &work);
}

int transport_post_datagram(struct transport_ep *ep, struct transport_request *request,
			    struct transport_destination *destination, uint32_t qp_number)
{
	struct ibv_sge spare[TRANSPORT_MAX_SEGMENTS];
	struct ibv_send_wr work;

	translate(ep, request, &work);
	work.wr.ud.ah = destination->handle;
	work.wr.ud.remote_qpn = qp_number;
	work.wr.ud.remote_qkey = DATAGRAM_KEY;
	work.sg_list = list_of(request->segments, request->count, false, spare, &work.num_sge);
	return needs_copy(ep, request, &work) ? submit_copy(ep, &work) : submit(ep, &work);
}

static int submit_receive(const struct transport_ep *ep, transport_token token,
			  struct ibv_sge *list, int length)
{
	struct ibv_recv_wr work, *refused;

	work.wr_id = token;
	work.next = NULL;
	work.sg_list = list;
	work.num_sge = length;
	return ep->post_recv(ep->qp, &work, &refused);
}

static OUT_OF_LINE int submit_receive_copy(const struct transport_ep *ep, transport_token token,
					   const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	struct ibv_sge list[TRANSPORT_MAX_SEGMENTS];

	return submit_receive(ep, token, list,
			      copy_segments(segments, count, ep->quirks.needs_segment, list));
}

int transport_post_receive(struct transport_ep *ep, transport_token token,
			   const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	return post_result(ep, likely(count == 1) && likely(segments->segment_length)
				       ? submit_receive(ep, token, (struct ibv_sge *)segments, 1)
				       : submit_receive_copy(ep, token, segments, count));
}

int transport_srq_post(struct transport_srq *srq, transport_token token,
		       const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	struct ibv_sge spare[TRANSPORT_MAX_SEGMENTS];
	struct ibv_recv_wr work = { .wr_id = token };
	struct ibv_recv_wr *refused;

	work.sg_list = list_of(segments, count, srq->pz->adapter->quirks.needs_segment, spare,
			       &work.num_sge);
	int cancellation = cancellation_disable();
	int result = ibv_post_srq_recv(srq->queue, &work, &refused);

	cancellation_restore(cancellation);
	return abs(result);
}
