/* The verbs transport's part of the quick path. transport_quick.h says what each call does. */
#ifndef DAPL_VERBS_QUICK_H
#define DAPL_VERBS_QUICK_H

#include <assert.h>
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

static_assert(sizeof(DAT_LMR_TRIPLET) == sizeof(struct ibv_sge) &&
		      offsetof(DAT_LMR_TRIPLET, segment_length) ==
			      offsetof(struct ibv_sge, length) &&
		      offsetof(DAT_LMR_TRIPLET, lmr_context) == offsetof(struct ibv_sge, lkey),
	      "a segment can be handed to the device as it is");

enum {
	/* Soft-RoCE hands over the kernel's flag for an invalidation, which libibverbs names as
	 * a good checksum. A connected queue pair has no other use for that one. */
	UNUSUAL_ARRIVAL = IBV_WC_WITH_IMM | IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK,
};

typedef struct ibv_wc quick_completion;

/* Drivers disagree on the sign. Other errors mean that the connection or the device is gone,
 * of which news is on its way. */
static inline int quick_error(int result)
{
	int error = abs(result);

	return error == EINVAL || error == ENOMEM ? error : 0;
}

/* siw's doorbell is a cancellation point under a lock of the driver's. Soft-RoCE's is not under
 * one, and comes once the request is queued. */
static inline bool quick_can_request(const struct transport_ep *ep)
{
	return ep->posts_quickly;
}

static inline int quick_request(const struct transport_ep *ep, transport_token token,
				const DAT_LMR_TRIPLET *segment, const DAT_RMR_TRIPLET *remote,
				uint32_t length)
{
	struct ibv_send_wr work, *refused; /* only what the operation uses is set */

	work.wr_id = token;
	work.next = NULL;
	work.sg_list = (struct ibv_sge *)segment;
	work.num_sge = 1;
	work.opcode = remote ? IBV_WR_RDMA_WRITE : IBV_WR_SEND;
	work.send_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE;
	if (unlikely(length > ep->max_inline))
		work.send_flags = IBV_SEND_SIGNALED;
	if (remote) {
		work.wr.rdma.remote_addr = remote->virtual_address;
		work.wr.rdma.rkey = remote->rmr_context;
	}
	return ibv_post_send(ep->qp, &work, &refused);
}

/* Soft-RoCE rings even for a request that it refuses, as it does an atomic with no segment. */
static inline void quick_resume(const struct transport_ep *ep)
{
	struct ibv_send_wr work = { .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD }, *refused;

	ibv_post_send(ep->qp, &work, &refused);
}

/* The endpoint keeps a request that lacks only these two, which saves a stack frame. */
static inline int quick_receive(struct transport_ep *ep, transport_token token,
				const DAT_LMR_TRIPLET *segment)
{
	ep->receive.wr_id = token;
	ep->receive.sg_list = (struct ibv_sge *)segment;
	return ibv_post_recv(ep->qp, &ep->receive, &ep->refused_receive);
}

/* Parts are only added, at the front: one that comes after this look is seen by the next. */
static inline struct ibv_cq *quick_source(const struct transport_cq *cq)
{
	const struct cq_part *part = atomic_load_explicit(&cq->parts, memory_order_acquire);

	return part && !atomic_load_explicit(&part->next, memory_order_relaxed) ? part->queue
										: NULL;
}

static inline int quick_poll(void *source, quick_completion *completions, int room)
{
	return ibv_poll_cq(source, room, completions);
}

static inline bool quick_is_plain(const quick_completion *done)
{
	return done->status == IBV_WC_SUCCESS && !(done->wc_flags & UNUSUAL_ARRIVAL);
}

static inline transport_token quick_token(const quick_completion *done)
{
	return done->wr_id;
}

static inline uint32_t quick_length(const quick_completion *done)
{
	return done->byte_len;
}

bool quick_translate(const struct transport_cq *cq, const quick_completion *done,
		     struct transport_completion *completion);

#endif
