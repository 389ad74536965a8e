/* Where a device or its driver departs from plain verbs. Only quirks.c knows which device does. */
#ifndef DAPL_VERBS_QUIRKS_H
#define DAPL_VERBS_QUIRKS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

struct quirks {
	bool cancels_under_lock; /* a post reaches a cancellation point with a driver's lock held */
	bool needs_segment;      /* a work request needs a segment, if only an empty one */
	bool cannot_fence_reads; /* it refuses the fence flag on a read */
	bool has_signed_lengths; /* it adds up a message's length in an int */
	bool has_bad_map_offset; /* a queue mapped at offset 0x90000 cannot be made */
	bool repeats_binds;      /* a retransmission runs the binds queued behind it again */
	bool ignores_window_bounds; /* it checks an access only against the window's region */
	bool connect_blocks;        /* a connect waits for TCP's handshake, perhaps for minutes */
	bool refuses_early_data;    /* a connect fails if data follows the reply too closely */
};

/* Returns the vendor's name, or NULL if it is unknown. */
const char *quirks_find(const struct ibv_device_attr *device, bool is_iwarp, struct quirks *quirks);

#endif
