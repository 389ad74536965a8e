/*
 * Shared receive queues. An endpoint holds a buffer from the message's arrival until the
 * consumer takes its completion. The SRQ's lock only serialises posts: a post can complete a
 * waiting message at once, so the counts have a lock of their own, below the EVDs'.
 */
#ifndef DAPL_CORE_SRQ_H
#define DAPL_CORE_SRQ_H

#include "dapl/core/ep.h"

#define NO_WATERMARK UINT32_MAX

struct srq_backlog {
	struct list buffers; /* under the SRQ's lock */
	/* These change with that lock and counts_lock, and `room` with the control lock too. */
	uint32_t count;
	uint32_t room; /* how many the transport holds; 0 until the SRQ has outgrown that */
	struct loop_task refill;
};

struct srq {
	struct object object;
	struct pz *pz;
	struct transport_srq *transport;
	uint32_t max_segments;
	struct srq_backlog backlog;

	/* Under the control lock. */
	struct list endpoints;
	struct work_block *blocks;
	uint32_t capacity; /* the greatest depth that it has had */
	bool is_watched;
	struct loop_task low_alert;

	struct lock counts_lock;
	struct work *free;
	uint32_t depth; /* written under the control lock too */
	uint32_t available;
	uint32_t outstanding;
	uint32_t low_watermark;
	bool is_armed;
};

/* Under the control lock and the EP's. */
void srq_attach(struct ep *ep);
void srq_detach(struct ep *ep);
/* Arms the soft watermark that the EP's attributes give. */
void srq_adopt_soft_watermark(struct ep *ep);

/* Under the receive EVD's lock. The buffer has completed, for `holder` or for nobody. */
void srq_consume(struct work *work, struct ep *holder);
void srq_release_held(struct ep *holder);

void srq_destroy(struct object *object);

/* srq_backlog.c. Under the SRQ's lock, this stands for transport_srq_post. */
int srq_backlog_post(struct srq *srq, transport_token token, const DAT_LMR_TRIPLET *segments,
		     uint32_t count);
void srq_backlog_note_room(struct srq *srq); /* under counts_lock */
void srq_backlog_drop(struct srq *srq);

#endif
