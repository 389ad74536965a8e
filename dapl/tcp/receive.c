/* Receive queues: an endpoint's own, and shared ones. */
#include <errno.h>
#include <string.h>

#include "dapl/tcp/conn.h"

struct transport_srq {
	struct lock lock;
	struct ring receives;
	struct list waiters; /* endpoints with a parked send, longest wait first */
};

static size_t receive_size(uint32_t segments)
{
	return sizeof(struct receive) + segments * sizeof(DAT_LMR_TRIPLET);
}

bool receive_ring_init(struct ring *ring, const struct transport_ep_config *config)
{
	if (config->srq)
		return ring_init(ring, 1, receive_size(TRANSPORT_MAX_SEGMENTS));
	return ring_init(ring, config->receive_depth, receive_size(config->receive_segments));
}

static int enqueue(struct ring *ring, transport_token token, const DAT_LMR_TRIPLET *segments,
		   uint32_t count)
{
	if (unlikely(ring_is_full(ring)))
		return ENOMEM;
	struct receive *receive = ring_push(ring);
	uint64_t capacity = 0;

	for (uint32_t i = 0; i < count; i++) {
		receive->segments[i] = segments[i];
		capacity += segments[i].segment_length;
	}
	receive->token = token;
	receive->count = count;
	receive->capacity = MIN(capacity, UINT32_MAX);
	return 0;
}

static void move_oldest(struct ring *to, struct ring *from)
{
	const struct receive *receive = ring_at(from, 0);

	memcpy(ring_push(to), receive, receive_size(receive->count));
	ring_pop(from);
}

OUT_OF_LINE int transport_post_receive(struct transport_ep *ep, transport_token token,
				       const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	int error = 0;

	lock_take(&ep->lock, RANK_CONNECTION);
	if (unlikely(ep->state == CONN_DATAGRAM) && !ep->rx.receives.count)
		datagram_drop_input(ep);
	if (likely(ep->state != CONN_CLOSED))
		error = enqueue(&ep->rx.receives, token, segments, count);
	if (unlikely(ep->rx.parked))
		rx_note_receive(ep);
	lock_drop(&ep->lock);
	return error;
}

void receive_begin_publishing(struct transport_ep *ep)
{
	if (!ep->rx.is_publishing)
		lock_take(&ep->config.receive_cq->publishing, RANK_PUBLISHING);
	ep->rx.is_publishing = true;
}

void receive_complete(struct transport_ep *ep, struct transport_completion completion)
{
	const struct receive *receive = ring_at(&ep->rx.receives, 0);
	struct transport_cq *cq = ep->config.receive_cq;

	completion.token = receive->token;
	completion.owner = ep->config.owner;
	ring_pop(&ep->rx.receives);
	receive_begin_publishing(ep);
	cq->arrivals[cq->arrival_count++] = completion;
}

bool receive_must_publish(const struct transport_ep *ep)
{
	return ep->rx.is_publishing && ep->config.receive_cq->arrival_count == CQ_ARRIVALS;
}

void receive_publish(struct transport_ep *ep)
{
	struct transport_cq *cq = ep->config.receive_cq;

	if (!ep->rx.is_publishing)
		return;
	core_complete(cq->owner, cq->arrivals, cq->arrival_count);
	cq->arrival_count = 0;
	ep->rx.is_publishing = false;
	lock_drop(&cq->publishing);
}

bool receive_take_shared(struct transport_ep *ep)
{
	struct transport_srq *srq = ep->config.srq;

	lock_take(&srq->lock, RANK_OUTPUT);
	bool is_available = srq->receives.count;

	if (is_available)
		move_oldest(&ep->rx.receives, &srq->receives);
	else if (!ep->config.is_datagram && !list_is_linked(&ep->srq_link))
		list_append(&srq->waiters, &ep->srq_link);
	lock_drop(&srq->lock);
	return is_available;
}

void receive_leave_shared(struct transport_ep *ep)
{
	struct transport_srq *srq = ep->config.srq;

	if (!srq)
		return;
	lock_take(&srq->lock, RANK_OUTPUT);
	list_remove(&ep->srq_link);
	lock_drop(&srq->lock);
	if (ep->rx.receives.count)
		receive_complete(ep,
				 (struct transport_completion){ .status = DAT_DTO_ERR_FLUSHED });
	receive_publish(ep);
	ep->config.srq = NULL;
}

int transport_srq_create(struct transport_pz *pz, uint32_t depth, uint32_t segments,
			 struct transport_srq **srq)
{
	struct transport_srq *made = calloc(1, sizeof(*made));

	(void)pz;
	if (!made || !ring_init(&made->receives, depth, receive_size(segments))) {
		free(made);
		return ENOMEM;
	}
	list_init(&made->waiters);
	*srq = made;
	return 0;
}

int transport_srq_grow(struct transport_srq *srq, uint32_t *depth)
{
	struct ring grown;

	if (!ring_init(&grown, *depth, srq->receives.stride))
		return ENOMEM;
	lock_take(&srq->lock, RANK_OUTPUT);
	while (srq->receives.count)
		move_oldest(&grown, &srq->receives);
	ring_destroy(&srq->receives);
	srq->receives = grown;
	lock_drop(&srq->lock);
	return 0;
}

void transport_srq_destroy(struct transport_srq *srq)
{
	ring_destroy(&srq->receives);
	free(srq);
}

int transport_srq_post(struct transport_srq *srq, transport_token token,
		       const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	lock_take(&srq->lock, RANK_OUTPUT);
	int error = enqueue(&srq->receives, token, segments, count);

	while (srq->receives.count && !list_is_empty(&srq->waiters)) {
		struct transport_ep *ep =
			container_of(srq->waiters.next, struct transport_ep, srq_link);

		list_remove(&ep->srq_link);
		lock_drop(&srq->lock);
		lock_take(&ep->lock, RANK_CONNECTION);
		rx_resume(ep);
		lock_drop(&ep->lock);
		lock_take(&srq->lock, RANK_OUTPUT);
	}
	lock_drop(&srq->lock);
	return error;
}
