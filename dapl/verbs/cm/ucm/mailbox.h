/* The queue pair that carries the handshake: what mailbox.c and outbox.c share. */
#ifndef DAPL_VERBS_CM_UCM_MAILBOX_H
#define DAPL_VERBS_CM_UCM_MAILBOX_H

#include "dapl/verbs/cm/port/neighbour.h"
#include "dapl/verbs/cm/ucm/ucm.h"

enum {
	SEND_DEPTH = 128,
	LARGEST_DATAGRAM = 4096,
};

struct outbox {
	struct list letters;   /* that have a handle, and wait for room in the send queue */
	uint32_t letter_count; /* with those that wait in neighbours */
	struct neighbour *in_flight[SEND_DEPTH];
	uint32_t posted;
	uint32_t completed;
};

struct mailbox_memory {
	uint8_t outgoing[SEND_DEPTH][MESSAGE_MOST];
	/* Every receive ends in this, because a datagram that did not fit would stop the queue. */
	uint8_t overflow[LARGEST_DATAGRAM];
	uint8_t incoming[][TRANSPORT_DATAGRAM_HEADER + MESSAGE_MOST];
};

struct mailbox {
	struct cm_adapter *cm;
	struct ibv_comp_channel *channel;
	struct ibv_cq *sends;
	struct ibv_cq *receives;
	struct ibv_qp *qp;
	struct mailbox_memory *memory;
	struct ibv_mr *mr;
	uint32_t depth;
	struct loop_watch watch;
	struct loop_task task;

	uint32_t life;     /* counts the queue pair's restarts, and is in each request's id */
	uint32_t failures; /* restarts in a row that nothing explains */
	bool has_failed;

	struct neighbours neighbours;
	struct outbox outbox;
};

static inline uint64_t mailbox_request_id(const struct mailbox *mailbox, uint32_t slot)
{
	return (uint64_t)mailbox->life << 32 | slot;
}

/* mailbox.c. False if the completion is to be ignored: it failed, or is from an earlier life. */
bool mailbox_check(struct mailbox *mailbox, const struct ibv_wc *done);
void mailbox_fail(struct mailbox *mailbox); /* the loop will restart the queue pair */

/* outbox.c */
void outbox_flush(struct mailbox *mailbox);
/* The neighbour's letters go, or are dropped if it has no handle. */
void outbox_settle(struct neighbour *neighbour);
/* Once the queue pair is reset. True if any were on their way. */
bool outbox_forget_posts(struct mailbox *mailbox);
void outbox_drop_all(struct mailbox *mailbox);

#endif
