/* The queue pair that carries the handshake: what mailbox.c, outbox.c and route.c share. */
#ifndef DAPL_VERBS_CM_UCM_MAILBOX_H
#define DAPL_VERBS_CM_UCM_MAILBOX_H

#include "dapl/verbs/cm/ucm/ucm.h"

enum {
	SEND_DEPTH = 128,
	ROUTE_BUCKETS = 256,
	LARGEST_DATAGRAM = 4096,
};

/* An address handle for one peer's port. */
struct route {
	struct mailbox *mailbox;
	struct list link;
	struct list age_link;
	struct path path;
	struct ibv_ah *handle;
	int error;      /* why there is no handle: EINPROGRESS while one is being made */
	uint32_t users; /* letters, whether waiting or on their way */
	uint64_t made;
	struct list letters; /* that wait for the handle */

	struct list queue_link; /* while it waits for a thread */
	struct ibv_ah_attr aim;
	bool has_thread;
	pthread_t thread;
	struct ibv_ah *new_handle; /* these two are the thread's until it is joined */
	int new_error;
	struct loop_task task;
};

struct routes {
	struct list buckets[ROUTE_BUCKETS];
	struct list by_age; /* the least recently used first */
	uint32_t count;
	struct list queue;
	uint32_t threads;
};

struct outbox {
	struct list letters;   /* that have a handle, and wait for room in the send queue */
	uint32_t letter_count; /* with those that wait in routes */
	struct route *in_flight[SEND_DEPTH];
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
	struct ibv_pd *pd;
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
	uint32_t failures; /* restarts since a request last succeeded */
	bool has_failed;

	struct routes routes;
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
/* The route's letters go, or are dropped if it has no handle. */
void outbox_collect(struct route *route);
void outbox_forget_posts(struct mailbox *mailbox); /* once the queue pair is reset or destroyed */
void outbox_drop(struct mailbox *mailbox, struct list *letters);

/* route.c */
void routes_start(struct routes *routes);
void routes_destroy(struct mailbox *mailbox);
struct route *route_look_up(struct routes *routes, const struct path *path);
/* Finds or makes one, and starts on its handle if need be. NULL if there is no room. */
struct route *route_open(struct mailbox *mailbox, const struct path *path);

#endif
