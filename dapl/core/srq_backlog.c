/*
 * The buffers of an SRQ that has outgrown its transport's queue. Those that do not fit wait here,
 * and follow in order as completions make room. The loop reaps those, so no consumer need poll.
 */
#include <stdlib.h>
#include <string.h>

#include "dapl/core/srq.h"

struct waiting_buffer {
	struct list link;
	transport_token token;
	uint32_t count;
	DAT_LMR_TRIPLET segments[];
};

/* Under counts_lock. */
static uint32_t count_handed_over(const struct srq *srq)
{
	return srq->available - srq->backlog.count;
}

/* Adds to the count of those that wait. True if one of them can now go. */
static bool recount(struct srq *srq, int change)
{
	lock_take(&srq->counts_lock, RANK_TABLE);
	srq->backlog.count += change;
	bool can_go = srq->backlog.count && count_handed_over(srq) < srq->backlog.room;

	lock_drop(&srq->counts_lock);
	return can_go;
}

/* Under the SRQ's lock, once `added` more have joined the list. */
static int hand_over(struct srq *srq, int added)
{
	for (bool can_go = recount(srq, added); can_go; can_go = recount(srq, -1)) {
		struct waiting_buffer *oldest =
			container_of(srq->backlog.buffers.next, struct waiting_buffer, link);
		int error = transport_srq_post(srq->transport, oldest->token, oldest->segments,
					       oldest->count);

		if (error)
			return error;
		list_remove(&oldest->link);
		free(oldest);
	}
	return 0;
}

static void refill(struct loop_task *task)
{
	struct srq *srq = container_of(task, struct srq, backlog.refill);

	lock_take(&srq->object.lock, RANK_POSTING);
	int error = hand_over(srq, 0);

	lock_drop(&srq->object.lock);
	if (error)
		core_adapter_failed(srq->object.ia, "the device refused a buffer for an SRQ");
}

int srq_backlog_post(struct srq *srq, transport_token token, const DAT_LMR_TRIPLET *segments,
		     uint32_t count)
{
	struct waiting_buffer *buffer = malloc(sizeof(*buffer) + count * sizeof(*segments));

	if (!buffer)
		return ENOMEM;
	buffer->token = token;
	buffer->count = count;
	if (count)
		memcpy(buffer->segments, segments, count * sizeof(*segments));
	list_append(&srq->backlog.buffers, &buffer->link);
	/* The buffer that was refused may be an earlier one, whose post has succeeded. */
	if (hand_over(srq, 1))
		loop_task_defer(srq->object.ia->loop, &srq->backlog.refill, refill);
	return 0;
}

/* Each post refills too, so a consumer that keeps posting never needs the task. */
void srq_backlog_note_room(struct srq *srq)
{
	if (srq->backlog.count && count_handed_over(srq) <= srq->backlog.room / 2)
		loop_task_defer(srq->object.ia->loop, &srq->backlog.refill, refill);
}

void srq_backlog_drop(struct srq *srq)
{
	loop_task_cancel(srq->object.ia->loop, &srq->backlog.refill);
	list_for_each(node, &srq->backlog.buffers)
		free(container_of(node, struct waiting_buffer, link));
}
