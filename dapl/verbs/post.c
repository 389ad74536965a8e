/* Posting work: the data path. */
#include "dapl/verbs/quick.h"
#include "util/log.h"

/* Some devices read a length of 0 as 2 GiB, but others need a segment even if it is empty. */
static int copy_segments(const DAT_LMR_TRIPLET *segments, uint32_t count, bool needs_segment,
			 struct ibv_sge *list)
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
static inline struct ibv_sge *list_of(const DAT_LMR_TRIPLET *segments, uint32_t count,
				      bool needs_segment, struct ibv_sge *spare, int *length)
{
	if (likely(count == 1 && segments->segment_length)) {
		*length = 1;
		return (struct ibv_sge *)segments;
	}
	*length = copy_segments(segments, count, needs_segment, spare);
	return spare;
}

/* Given such a read, devices stall, or fill only the first segment and report success. */
static bool can_read(const struct transport_ep *ep, int segments)
{
	const struct transport_adapter *adapter = ep->adapter;

	if (!ep->reads_out)
		log_once(
			LOG_ERROR,
			"%s: cannot post an RDMA read or an atomic: the connection was made with a read depth of 0",
			adapter->name);
	else if ((uint32_t)segments > adapter->max_read_segments)
		log_once(LOG_ERROR,
			 "%s: cannot post an RDMA read of %d segments: the device takes %u",
			 adapter->name, segments, adapter->max_read_segments);
	else
		return true;
	return false;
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

	if ((request->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG) && takes_receive)
		flags |= IBV_SEND_SOLICITED;
	/* iWARP answers reads in order in any case. */
	if ((request->flags & DAT_COMPLETION_BARRIER_FENCE_FLAG) &&
	    !(ep->quirks.cannot_fence_reads && operation == TRANSPORT_READ))
		flags |= IBV_SEND_FENCE;
	return flags;
}

static int submit(const struct transport_ep *ep, struct ibv_send_wr *work)
{
	struct ibv_send_wr *refused;
	int result;

	if (ep->quirks.posts_by_write) {
		int cancellation = cancellation_hold();

		result = ibv_post_send(ep->qp, work, &refused);
		cancellation_restore(cancellation);
	} else {
		result = ibv_post_send(ep->qp, work, &refused);
	}
	return likely(result == 0) ? 0 : quick_error(result);
}

int transport_post_request(struct transport_ep *ep, struct transport_request *request)
{
	struct ibv_sge spare[TRANSPORT_MAX_SEGMENTS];
	struct ibv_send_wr work; /* only what the operation uses is set */

	if (unlikely(request->operation == TRANSPORT_BIND))
		return window_bind(ep, request);
	work.wr_id = request->token;
	work.next = NULL;
	work.sg_list = list_of(request->segments, request->count, ep->quirks.needs_segment, spare,
			       &work.num_sge);
	work.send_flags =
		IBV_SEND_SIGNALED | (request->length <= ep->max_inline ? IBV_SEND_INLINE : 0);

	switch (request->operation) {
	case TRANSPORT_SEND:
		work.opcode = IBV_WR_SEND;
		break;
	case TRANSPORT_WRITE:
		aim(&work, IBV_WR_RDMA_WRITE, request);
		break;
	case TRANSPORT_SEND_INVALIDATE:
		work.opcode = IBV_WR_SEND_WITH_INV;
		work.invalidate_rkey = request->remote_key;
		break;
	case TRANSPORT_WRITE_IMMEDIATE:
		aim(&work, IBV_WR_RDMA_WRITE_WITH_IMM, request);
		work.imm_data = request->immediate;
		break;
	default:
		if (!can_read(ep, work.num_sge))
			return EINVAL;
		work.send_flags = IBV_SEND_SIGNALED;
		if (request->operation == TRANSPORT_READ)
			aim(&work, IBV_WR_RDMA_READ, request);
		else
			aim_atomic(&work, request);
	}
	if (unlikely(request->flags &
		     (DAT_COMPLETION_SOLICITED_WAIT_FLAG | DAT_COMPLETION_BARRIER_FENCE_FLAG)))
		work.send_flags |= unusual_flags(ep, request);
	return submit(ep, &work);
}

int transport_post_receive(struct transport_ep *ep, transport_token token,
			   const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	struct ibv_sge spare[TRANSPORT_MAX_SEGMENTS];
	struct ibv_recv_wr work = { .wr_id = token };
	struct ibv_recv_wr *refused;

	work.sg_list = list_of(segments, count, ep->quirks.needs_segment, spare, &work.num_sge);
	int result = ibv_post_recv(ep->qp, &work, &refused);

	return likely(result == 0) ? 0 : quick_error(result);
}

int transport_srq_post(struct transport_srq *srq, transport_token token,
		       const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	struct ibv_sge spare[TRANSPORT_MAX_SEGMENTS];
	struct ibv_recv_wr work = { .wr_id = token };
	struct ibv_recv_wr *refused;

	work.sg_list = list_of(segments, count, srq->pz->adapter->quirks.needs_segment, spare,
			       &work.num_sge);
	return abs(ibv_post_srq_recv(srq->queue, &work, &refused));
}
