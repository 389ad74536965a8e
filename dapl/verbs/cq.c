/*
 * Completion queues. An overrun is fatal, so each work queue claims room for all that it can
 * hold. When room runs out, another device queue is added on the same channel. None is ever
 * resized: bnxt_re frees the live queue when the kernel refuses that.
 */
#include <stdlib.h>

#include "dapl/verbs/verbs.h"
#include "util/descriptor.h"

/* An EVD's length only hints at what will be attached. */
enum {
	LEAST_FIRST_SIZE = 127,
	MOST_FIRST_SIZE = 4095,
	/* A poll visits every part, so they grow quickly, up to 16 MiB each. */
	GROWTH = 4,
	MOST_SIZE = (1 << 18) - 1,
};

int transport_cq_create(struct transport_adapter *adapter, struct evd *owner, uint32_t length,
			struct transport_cq **cq)
{
	struct transport_cq *created = calloc(1, sizeof(*created));

	if (!created)
		return ENOMEM;
	created->adapter = adapter;
	created->owner = owner;
	created->references = 1;
	created->next_size = MIN(MAX(length, LEAST_FIRST_SIZE), MOST_FIRST_SIZE);
	created->channel = ibv_create_comp_channel(adapter->context);
	int error = created->channel ? descriptor_unblock(created->channel->fd) : last_error();

	/* A child's copy would keep a dead channel in the loop's set, even once it is silenced. */
	if (created->channel)
		descriptor_own(created->channel->fd);
	if (error)
		transport_cq_destroy(created);
	else
		*cq = created;
	return error;
}

static void drop_reference(struct transport_cq *cq)
{
	if (--cq->references)
		return;
	for (struct cq_part *part = cq->parts, *next; part; part = next) {
		next = part->next;
		ibv_destroy_cq(part->queue);
		free(part);
	}
	if (cq->channel) {
		descriptor_disown(cq->channel->fd);
		ibv_destroy_comp_channel(cq->channel);
	}
	free(cq);
}

void transport_cq_destroy(struct transport_cq *cq)
{
	loop_task_cancel(cq->adapter->loop, &cq->failure_task);
	cq->owner = NULL;
	drop_reference(cq);
}

static struct cq_part *add_part(struct transport_cq *cq, uint32_t size)
{
	struct cq_part *part = calloc(1, sizeof(*part));

	if (!part)
		return NULL;
	part->queue = ibv_create_cq(cq->adapter->context, size, part, cq->channel, 0);
	/* A waiter may already have armed the others. */
	if (!part->queue || ibv_req_notify_cq(part->queue, 0)) {
		if (part->queue)
			ibv_destroy_cq(part->queue);
		free(part);
		return NULL;
	}
	list_init(&part->srq_link);
	part->size = size;
	part->cq = cq;
	part->poll = cq_poller(cq);
	part->next = cq->parts;
	cq->parts = part;
	return part;
}

static bool is_available(const struct cq_part *part, bool alone)
{
	return !part->has_failed && !part->srq && !(alone && part->users);
}

static struct cq_part *find_room(const struct transport_cq *cq, uint32_t need, bool alone)
{
	struct cq_part *part = cq->parts;

	while (part && (!is_available(part, alone) || part->reserved + need > part->size))
		part = part->next;
	return part;
}

static struct cq_part *grow(struct transport_cq *cq, uint32_t need)
{
	uint32_t size = MIN(MAX(need, cq->next_size), cq->adapter->max_cqe);
	struct cq_part *part = add_part(cq, size);

	if (part)
		cq->next_size = MIN(GROWTH * (size + 1) - 1, MOST_SIZE);
	else if (size > need) /* the locked-memory limit may allow this much */
		part = add_part(cq, need);
	return part;
}

static void take(struct transport_cq *cq, struct cq_part *part, uint32_t size,
		 struct cq_claim *claim)
{
	*claim = (struct cq_claim){ .cq = cq, .part = part, .size = size };
	part->reserved += size;
	part->users++;
	cq->references++;
}

/* A queue deeper than the device's largest CQ gets the whole of one. */
int cq_claim(struct transport_cq *cq, uint32_t depth, struct cq_claim *claim)
{
	uint32_t need = MIN(depth, cq->adapter->max_cqe);
	struct cq_part *part = find_room(cq, need, false);

	if (!part)
		part = grow(cq, need);
	if (!part)
		return ENOMEM;
	take(cq, part, need, claim);
	return 0;
}

int cq_claim_shared(struct transport_cq *cq, struct transport_srq *srq, struct cq_claim *claim)
{
	struct cq_part *part = cq->parts;

	while (part && part->srq != srq)
		part = part->next;
	if (!part) {
		part = find_room(cq, srq->capacity, true);
		if (!part)
			part = add_part(cq, srq->capacity);
		if (!part)
			return ENOMEM;
		part->srq = srq;
		part->has_lost_srq = false;
		list_append(&srq->parts, &part->srq_link);
	}
	take(cq, part, 0, claim);
	return 0;
}

void cq_release(struct cq_claim *claim)
{
	struct cq_part *part = claim->part;

	if (!part)
		return;
	part->reserved -= claim->size;
	if (--part->users == 0) {
		part->srq = NULL;
		list_remove(&part->srq_link);
	}
	drop_reference(claim->cq);
	*claim = (struct cq_claim){ 0 };
}
