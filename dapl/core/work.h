/*
 * Posted operations, from the post to the event. A queue is a ring with two ends: posts fill it
 * under the EP's lock and completions empty it under its EVD's, so the two never meet.
 */
#ifndef DAPL_CORE_WORK_H
#define DAPL_CORE_WORK_H

#include <stdalign.h>

#include "dapl/core/evd.h"

struct ah;

/* The bits of a token that tell one use of a slot from the next. The rest is its address. */
#define WORK_USE_BITS 6U

struct work {
	union {
		alignas(8) struct work_queue *queue;
		struct srq *srq;
	};
	DAT_DTO_COOKIE cookie;
	union {
		DAT_RMR_HANDLE rmr; /* a bind's */
		struct ah *ah;      /* a datagram's, held until it completes */
		struct work *next;  /* an SRQ buffer's, while it is free or parked */
	};
	uint32_t length;
	uint8_t operation; /* DAT_DTOS or DAT_IB_DTOS */
	bool suppressed;
	atomic_uchar stamp; /* counts its posts and their ends, so it is odd while outstanding */
	uint8_t segments;   /* of a receive that awaits its connection */

	/* A completion that has to wait for its turn. */
	bool parked;
	uint8_t status;
	uint8_t arrival;
	uint32_t value;
};

enum queue_phase {
	QUEUE_DEAF, /* there is no connection, and completions are ignored */
	QUEUE_HELD, /* they are parked until it is established */
	QUEUE_OPEN,
};

struct work_queue {
	/* These change only with both locks held. */
	struct ep *ep;
	struct evd *evd;
	struct work *ring;
	struct work *ring_end;
	uint32_t depth;
	uint32_t max_segments;

	/* The posting end. */
	struct work *next;
	uint32_t posted;
	uint32_t limit; /* a post that finds this many outstanding checks the state and polls */

	/* The completing end. */
	struct work *oldest;
	atomic_uint retired;
	bool is_direct; /* open, for a connection, and none of the next three applies */
	bool has_failed;
	bool is_draining;
	uint32_t parked;
	enum queue_phase phase;
	struct work *parked_shared; /* SRQ buffers, oldest first */
	struct work **parked_shared_end;
};

struct work_summary {
	uint32_t unfinished;
	uint32_t longest;
};

static inline unsigned int work_stamp(const struct work *work)
{
	return atomic_load_explicit(&work->stamp, memory_order_relaxed);
}

/* Makes its token void. A post and its end never overlap, so neither needs a locked add. */
static inline void work_close(struct work *work)
{
	atomic_store_explicit(&work->stamp, work_stamp(work) + 1, memory_order_relaxed);
}

static inline transport_token work_token(const struct work *work)
{
	return (uintptr_t)work | (work_stamp(work) & WORK_USE_BITS);
}

static inline struct work *work_of(transport_token token)
{
	return (struct work *)(uintptr_t)(token & ~(WORK_USE_BITS | TRANSPORT_TOKEN_SHARED));
}

/* False for work that has completed or been flushed, through its slot's next three posts too. */
static inline bool work_is_outstanding(transport_token token)
{
	unsigned int difference = work_stamp(work_of(token)) ^ (token & ~TRANSPORT_TOKEN_SHARED);

	return (difference & (WORK_USE_BITS | 1)) == 1;
}

static inline uint32_t work_outstanding(const struct work_queue *queue)
{
	return queue->posted - atomic_load_explicit(&queue->retired, memory_order_acquire);
}

static inline struct work *work_after(const struct work_queue *queue, struct work *work)
{
	return ++work == queue->ring_end ? queue->ring : work;
}

/* Makes it outstanding, and returns its token. A post that then fails withdraws it. */
static inline transport_token work_issue(struct work *work)
{
	unsigned int stamp = work_stamp(work);

	atomic_store_explicit(&work->stamp, stamp + 1, memory_order_relaxed);
	return (uintptr_t)work | (stamp & WORK_USE_BITS);
}

static inline void work_withdraw(struct work *work)
{
	atomic_store_explicit(&work->stamp, work_stamp(work) - 1, memory_order_relaxed);
}

/* `work` is the queue's next, filled in. */
static inline void work_commit(struct work_queue *queue, struct work *work)
{
	queue->next = work_after(queue, work);
	queue->posted++;
}

/* Polls for what has completed. Under the EP's lock or the control lock. */
void work_gather(struct work_queue *queue);

/* The rest hold the EP's lock, and take the EVD's. */

/* Receives are about to go to the transport. */
void work_hold(struct work_queue *queue);
/* The attempt failed at once: they stay posted, and what the transport says of them is void. */
void work_take_back(struct work_queue *queue);
void work_open(struct work_queue *queue);
/* False if nothing is outstanding; otherwise the endpoint hears when that is so. */
bool work_await_drain(struct work_queue *queue);
/* Of the requests that the transport has yet to report. */
struct work_summary work_summarise(struct work_queue *queue);
/* Completes all that is outstanding, what has not finished with `status`. */
void work_flush(struct work_queue *queue, DAT_DTO_COMPLETION_STATUS status);
/* Completes, as flushed, an operation that never entered the queue. */
void work_flush_one(struct work_queue *queue, const struct work *work);

#endif
