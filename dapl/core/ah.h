/*
 * Address handles. One belongs to the endpoint that looked it up, and serves every datagram
 * endpoint of that PZ. A freed one is stale at once, but lasts until its sends have completed.
 */
#ifndef DAPL_CORE_AH_H
#define DAPL_CORE_AH_H

#include "dapl/core/ia.h"
#include "dapl/core/ids.h"

struct pz;

struct ah {
	struct id id; /* what the consumer holds in place of a `struct ibv_ah *` */
	struct pz *pz;
	struct transport_destination *destination;
	struct list link; /* among its endpoint's, or once freed, in one of the set's lists */
	uint32_t sends;
	bool is_freed;
};

/* A PZ's handles. */
struct ah_set {
	struct lock lock; /* guards the rest, and each handle's last three members */
	struct id_table live;
	struct list busy; /* freed, with sends outstanding */
	struct list idle; /* for the control thread to destroy */
	struct loop_task reaper;
};

/* ---- Under the control lock ---- */

void ah_set_init(struct ah_set *set);
/* The PZ has no endpoints left. */
void ah_set_destroy(struct pz *pz);

/* Takes over the destination, even if there is no memory, when it returns NULL. */
struct ah *ah_create(struct pz *pz, struct transport_destination *destination, struct list *owner);
/* False unless it is a live handle of this PZ. */
bool ah_free(struct pz *pz, const DAT_IB_ADDR_HANDLE *given);
void ah_free_all(struct list *owner);

/* ---- Data path ---- */

/* Keeps the handle for one send. NULL unless it is a live one of this PZ. */
struct ah *ah_hold(struct pz *pz, const DAT_IB_ADDR_HANDLE *given);
void ah_release(struct ah *ah);

#endif
