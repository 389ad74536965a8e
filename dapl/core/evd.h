/*
 * Event dispatchers. Every event that waits does so in the ring, so there is one order and one
 * count. The EVD's lock guards the ring, the CQ, and the completing end of each work queue that
 * feeds it.
 */
#ifndef DAPL_CORE_EVD_H
#define DAPL_CORE_EVD_H

#include "dapl/core/ia.h"
#include "dapl/core/stillness.h"

struct cno;
struct lookup;

struct event {
	DAT_EVENT_NUMBER number;
	uint32_t immediate; /* with DAT_IB_DTO_EVENT; with a look-up's event, its type */
	struct ep *holder;  /* the endpoint that holds an SRQ buffer until this is taken */
	union {
		DAT_EVENT_DATA data;
		struct {
			DAT_CONNECTION_EVENT_DATA shown;
			struct lookup *source; /* NULL if its endpoint has let go of it */
		} lookup;
	};
};

/*
 * An EVD that may belong to another IA, whose abrupt close can destroy it at any time. The serial
 * tells it from a later EVD that is given the same handle.
 */
struct evd_ref {
	DAT_EVD_HANDLE handle;
	uint64_t serial;
};

struct evd {
	struct object object;

	struct event *ring; /* grows, so that no event is lost */
	uint32_t mask;
	uint32_t head;
	atomic_uint count;    /* written under the lock */
	bool refuses_dequeue; /* it has a waiter, or is being freed */
	bool discards;
	struct transport_cq *cq;
	DAT_EVENT *poller_event;   /* where a dequeue that is polling wants the next event */
	struct cno *cno;           /* written under the control lock too */
	atomic_uint backlog_limit; /* past this count, requests that feed it are refused */
	uint64_t counters[DCNT_EVD_ALL_COUNTERS];

	DAT_EVD_FLAGS flags;
	uint64_t serial;
	uint32_t length;     /* written under the control lock too */
	uint32_t queue_room; /* the depths of the queues that feed it; likewise */
	uint32_t borrowers;  /* IAs and EPs that send it their asynchronous or connection events */
	bool disabled;
	bool unwaitable;

	uint32_t threshold; /* the waiter's; 0 if there is none */
	bool waiter_sleeps;
	bool waiter_evicted; /* by dat_evd_set_unwaitable, even if that was soon undone */
	atomic_uint wakeups; /* a waiter sleeps on this, or, if there is a CQ, on the bell */
	int bell;

	uint32_t watchers;       /* calls of evd_watch; under the control lock too */
	struct loop_watch watch; /* idle if the transport reports completions unasked */
	struct loop_task overflow;
	struct event lost;   /* where an event goes if the ring cannot grow */
	struct list trigger; /* under the CNO's lock */

	/* For datinfo. */
	struct wait_note waiter; /* while there is a threshold */
	struct {
		struct stillness takes, calls;
	} still;
};

static inline bool evd_is_extension(DAT_EVENT_NUMBER number)
{
	return number >= (DAT_EVENT_NUMBER)DAT_IB_DTO_EVENT;
}

static inline void evd_lock(struct evd *evd)
{
	lock_take(&evd->object.lock, RANK_EVD);
}

static inline void evd_unlock(struct evd *evd)
{
	lock_drop(&evd->object.lock);
}

static inline uint32_t evd_count(const struct evd *evd)
{
	return atomic_load_explicit(&evd->count, memory_order_relaxed);
}

/* Under the EVD's lock. The oldest is 0. */
static inline struct event *evd_event_at(const struct evd *evd, uint32_t index)
{
	return &evd->ring[(evd->head + index) & evd->mask];
}

static inline bool evd_is_backed_up(const struct evd *evd)
{
	return evd_count(evd) >= atomic_load_explicit(&evd->backlog_limit, memory_order_relaxed);
}

/* ---- Without the control lock of the EVD's own IA (evd.c) ---- */

/* Locks the EVD. NULL if the handle is bad; any value at all may be passed. */
struct evd *evd_lock_handle(DAT_EVD_HANDLE handle);

/* The handle in the result is null unless it is a good one of this provider, with one of `flags`.
 */
struct evd_ref evd_refer_to(DAT_EVD_HANDLE handle, uint32_t flags);
/* Locks the EVD. NULL if it is gone. */
struct evd *evd_lock_ref(struct evd_ref ref);
/* A borrower keeps the EVD from being freed, but not its IA from closing. False if it is gone. */
bool evd_borrow(struct evd_ref ref);
void evd_give_back(struct evd_ref ref);

/* ---- Under the control lock (evd.c) ---- */

DAT_RETURN evd_create(struct ia *ia, DAT_COUNT length, DAT_EVD_FLAGS flags, struct evd **created);
/* The IA's EVD that drops whatever reaches it. */
DAT_RETURN evd_get_sink(struct ia *ia, struct evd **sink);

/* NULL unless the handle is a good one of this IA, with one of `flags`. */
struct evd *evd_find(const struct scope *scope, DAT_EVD_HANDLE handle, uint32_t flags);

/* A feeder keeps the EVD from being freed. `depth` is that of its queue, if it has one. */
void evd_add_feeder(struct evd *evd, uint32_t depth);
void evd_remove_feeder(struct evd *evd, uint32_t depth);

/* Has completions reach the ring though nobody polls, until a matching evd_unwatch. */
int evd_watch(struct evd *evd);
void evd_unwatch(struct evd *evd);

/* Revokes the handle, and returns once every thread has left. */
void evd_evict(struct object *object);
void evd_destroy(struct object *object);

/* ---- Under the EVD's lock (evd_queue.c) ---- */

bool evd_reserve(struct evd *evd, uint32_t capacity);

/* The caller fills in the data, and then calls evd_notify. */
struct event *evd_append(struct evd *evd, DAT_EVENT_NUMBER number);
/* The same for an event with nothing but its data, which can go straight to a dequeuer. */
DAT_EVENT_DATA *evd_append_plain(struct evd *evd, DAT_EVENT_NUMBER number);

/* Tells the waiter or the CNO that events were added. */
void evd_notify(struct evd *evd);
void evd_wake_waiter(struct evd *evd);

/* There must be an event. */
void evd_take(struct evd *evd, DAT_EVENT *taken);

/* Moves what has completed into the ring. True if the ring grew. */
bool evd_poll(struct evd *evd);
/* The same, and notifies. */
void evd_gather(struct evd *evd);
/* After a sleep on the CQ's descriptor. The caller polls afterwards. */
void evd_disarm(struct evd *evd, bool was_readable);

/* Makes the queued events let go of the SRQ buffers that `holder` has. */
void evd_release_buffers(struct evd *evd, struct ep *holder);

#endif
