/* A graceful disconnect: it lasts while the endpoint's requests move. Under the control lock. */
#ifndef DAPL_CORE_DRAIN_H
#define DAPL_CORE_DRAIN_H

#include <dat2/udat.h>

#include "util/loop.h"

struct ep;

struct drain {
	struct loop_timer timer;
	bool watches_requests;
	uint64_t still_for; /* nanoseconds since anything moved */

	/* At the last check. */
	uint64_t checked_at;
	uint64_t progress;
	uint32_t unfinished;
};

/* For a connected endpoint. A failure leaves it connected. */
DAT_RETURN drain_begin(struct ep *ep);
/* Harmless if none has begun. */
void drain_stop(struct ep *ep);

#endif
