/* Shared receive queues. */
#include <stdlib.h>

#include "dapl/verbs/verbs.h"
#include "util/log.h"

/* On a device that cannot resize an SRQ, such as siw, it is made with room to grow. */
enum {
	HEADROOM_FACTOR = 4,
	LEAST_FIXED_CAPACITY = 4096,
};

static uint32_t capacity_for(const struct transport_adapter *adapter, uint32_t depth)
{
	if (adapter->can_resize_srq)
		return MAX(depth, 1);
	return MIN(MAX(depth * HEADROOM_FACTOR, LEAST_FIXED_CAPACITY), adapter->max_srq_depth);
}

int transport_srq_create(struct transport_pz *pz, uint32_t depth, uint32_t segments,
			 struct transport_srq **srq)
{
	uint32_t capacity = capacity_for(pz->adapter, depth);
	struct ibv_srq_init_attr wanted = {
		.attr = { .max_wr = capacity, .max_sge = MAX(segments, 1) },
	};

	loop_assert_locked(pz->adapter->loop);
	if (adapter_pad(pz->adapter) || qp_table_create(pz->adapter))
		return ENOMEM;
	struct transport_srq *created = malloc(sizeof(*created));

	if (!created)
		return ENOMEM;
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

int transport_srq_grow(struct transport_srq *srq, uint32_t depth)
{
	const struct transport_adapter *adapter = srq->pz->adapter;
	struct ibv_srq_attr wanted = { .max_wr = depth };

	loop_assert_locked(adapter->loop);
	if (depth <= srq->capacity)
		return 0;
	if (!adapter->can_resize_srq) {
		log_line(
			LOG_ERROR,
			"%s: cannot grow an SRQ to %u: it was made with room for %u, and the device cannot resize one",
			adapter->name, depth, srq->capacity);
		return ENOMEM;
	}
	list_for_each(node, &srq->parts)
		if (cq_part_grow(container_of(node, struct cq_part, srq_link), depth))
			return ENOMEM;
	if (ibv_modify_srq(srq->queue, &wanted, IBV_SRQ_MAX_WR))
		return ENOMEM;
	srq->capacity = depth;
	return 0;
}

void transport_srq_destroy(struct transport_srq *srq)
{
	if (--srq->references)
		return;
	ibv_destroy_srq(srq->queue);
	transport_pz_destroy(srq->pz);
	free(srq);
}
