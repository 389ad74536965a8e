/*
 * The address handles of recent peers. On RoCE, making one waits up to a second for the peer's MAC
 * address, so a thread does it. Once it is made, the kernel has that address, and other uses of the
 * path do not wait either. The control lock guards every field that says nothing else.
 */
#ifndef DAPL_VERBS_CM_PORT_NEIGHBOUR_H
#define DAPL_VERBS_CM_PORT_NEIGHBOUR_H

#include "dapl/verbs/cm/port/port.h"

enum {
	NEIGHBOUR_BUCKETS = 256
};

struct neighbour {
	struct neighbours *neighbours;
	struct path path;
	struct ibv_ah *handle; /* the last that could be made, or NULL */
	bool is_pending;       /* another is being made */
	int error;             /* of the last attempt */

	/* For the handshake. */
	struct list waiters;
	uint32_t users;  /* while there are any, the handle stays */
	uint64_t expiry; /* set it to 0 if the handle is of no more use */

	struct list link;
	struct list age_link;
	struct list queue_link;    /* while it waits for a thread */
	struct ibv_ah *old_handle; /* which may have users still */
	struct ibv_ah_attr aim;
	bool has_thread;
	pthread_t thread;
	struct ibv_ah *new_handle; /* these two are the thread's until it is joined */
	int new_error;
	struct loop_task task;
};

/* 0 if the way to it is known, and EINPROGRESS if that is being found out. */
static inline int neighbour_status(const struct neighbour *neighbour)
{
	return neighbour->is_pending ? EINPROGRESS : neighbour->error;
}

struct neighbours {
	const struct port *port; /* NULL until it is started */
	struct ibv_pd *pd;
	/* It is no longer pending. This may come inside neighbour_open, for the one opened. */
	void (*settled)(struct neighbour *neighbour);

	struct list buckets[NEIGHBOUR_BUCKETS];
	struct list by_age; /* the least recently used first */
	uint32_t count;
	struct list queue;
	uint32_t threads;

	struct lock lock;
	bool is_closed; /* under that lock: the loop is gone */
};

int neighbours_start(struct neighbours *neighbours, const struct port *port,
		     void (*settled)(struct neighbour *neighbour));
/*
 * Leaves the loop, and calls `destroy_all`: at once, or on a thread if a handle is still being
 * made. That calls neighbours_destroy. Both are harmless on neighbours that have not been started.
 */
void neighbours_close(struct neighbours *neighbours, void *(*destroy_all)(void *argument),
		      void *argument);
void neighbours_destroy(struct neighbours *neighbours);

struct neighbour *neighbour_look_up(struct neighbours *neighbours, const struct path *path);
/* Finds or makes one, and starts on its handle if need be. NULL if there is no room. */
struct neighbour *neighbour_open(struct neighbours *neighbours, const struct path *path);

#endif
