/* Shared receive queues. */
#include <stdlib.h>

#include "dapl/verbs/verbs.h"
#include "util/log.h"

/* We resize no CQ, and most devices cannot resize an SRQ, so both are made with room to grow. */
enum {
	HEADROOM_FACTOR = 4,
	LEAST_CAPACITY = 4096,
};

static uint32_t with_headroom(const struct transport_adapter *adapter, uint32_t depth)
{
	return MIN(MAX(depth * HEADROOM_FACTOR, LEAST_CAPACITY), adapter->max_srq_depth);
}

int transport_srq_create(struct transport_pz *pz, uint32_t depth, uint32_t segments,
			 struct transport_srq **srq)
{
	uint32_t capacity = with_headroom(pz->adapter, depth);
	struct ibv_srq_init_attr wanted = {
		.attr = { .max_wr = capacity, .max_sge = MAX(segments, 1) },
	};

	loop_assert_locked(pz->adapter->loop);
	if (adapter_pad(pz->adapter))
		return ENOMEM;
	struct transport_srq *created = malloc(sizeof(*created));

	if (!created)
		return ENOMEM;
	errno = 0; /* which bnxt_re leaves alone */
	*created = (struct transport_srq){
		.queue = ibv_create_srq(pz->pd, &wanted),
		.pz = pz,
		.capacity = capacity,
		.references = 1,
	};
	if (!created->queue) {
		int error = last_error();

		free(created);
		return error;
	}
	list_init(&created->parts);
	pz->references++;
	*srq = created;
	return 0;
}

/* On iWARP, a send that came before the core had refilled the queue would break its connection. */
int transport_srq_grow(struct transport_srq *srq, uint32_t *depth)
{
	const struct transport_adapter *adapter = srq->pz->adapter;

	if (*depth > srq->capacity && adapter->is_iwarp) {
		log_line(LOG_ERROR, "%s: cannot grow an SRQ to %u: it was made with room for %u",
			 adapter->name, *depth, srq->capacity);
		return ENOMEM;
	}
	*depth = MIN(*depth, srq->capacity);
	return 0;
}

void srq_release(struct transport_srq *srq)
{
	if (--srq->references)
		return;
	ibv_destroy_srq(srq->queue);
	transport_pz_destroy(srq->pz);
	free(srq);
}

/* The poll waits out any thread that is reporting one of its tokens. */
void transport_srq_destroy(struct transport_srq *srq)
{
	list_for_each(node, &srq->parts) {
		struct cq_part *part = container_of(node, struct cq_part, srq_link);

		part->has_lost_srq = true;
		cq_poll_if_used(part->cq);
	}
	srq_release(srq);
}
