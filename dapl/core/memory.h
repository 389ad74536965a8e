/* Protection zones, local regions and remote windows. All under the control lock. */
#ifndef DAPL_CORE_MEMORY_H
#define DAPL_CORE_MEMORY_H

#include "dapl/core/ah.h"

#define MEMORY_RIGHTS ((uint32_t)DAT_MEM_PRIV_ALL_FLAG | (uint32_t)DAT_IB_MEM_PRIV_REMOTE_ATOMIC)

struct pz {
	struct object object;
	struct transport_pz *transport;
	struct ah_set handles;
};

struct lmr {
	struct object object;
	struct pz *pz;
	struct transport_region *region;
	struct key local_key;
	struct key remote_key;
	struct list windows; /* the RMRs that are bound to it */
	DAT_MEM_PRIV_FLAGS rights;
	DAT_MEM_TYPE type;
	DAT_REGION_DESCRIPTION description;
	char shared_memory_id[DAT_LMR_COOKIE_SIZE];
};

/* Whether an RMR is still bound to it. One that a peer has invalidated does not count. */
bool lmr_has_windows(struct lmr *lmr);

/* These make no checks: either the free call has made them, or the IA is closing. */
void pz_destroy(struct object *object);
void lmr_destroy(struct object *object);
void rmr_destroy(struct object *object);

#endif
