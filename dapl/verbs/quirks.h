/* Where a device or its driver departs from plain verbs. Only quirks.c knows which device does. */
#ifndef DAPL_VERBS_QUIRKS_H
#define DAPL_VERBS_QUIRKS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

struct quirks {
	/* Posts. */
	bool cancels_under_lock; /* a post reaches a cancellation point with a driver's lock held */
	bool needs_segment;      /* a work request needs a segment, if only an empty one */
	bool keys_empty_reads;   /* an empty read gets keys that work only if it has no segment */
	bool cannot_fence_reads; /* it refuses the fence flag on a read */
	bool has_signed_lengths; /* it adds up a message's length in an int */
	bool shuts_on_close;     /* once either side begins to close, a post gives EINVAL */
	bool reads_anywhere;     /* it is iWARP, but a read's buffer needs no remote write */

	/* Completions. */
	bool loses_solicited; /* a poll that meets a solicited send fails, and loses its batch */
	bool points_to_qp;    /* a poll reads freed memory if a destroyed QP left a completion */
	bool flushes_at_once; /* what it has not flushed when a halt returns, it never will */
	bool omits_last_wqe;  /* a stopped QP may let go of its SRQ with no event */

	/* Queues. */
	bool counts_blocks;      /* max_qp_wr counts the send queue's blocks, not its requests */
	bool refuses_full_srq;   /* an SRQ must be shallower than max_srq_wr */
	bool has_bad_map_offset; /* a queue mapped at offset 0x90000 cannot be made */

	/* Windows. */
	bool repeats_binds;         /* a retransmission runs the binds queued behind it again */
	bool ignores_window_bounds; /* it checks an access only against the window's region */

	/* Connections. */
	bool retries_for_ever;   /* it takes 7 transport retries to mean that */
	bool connect_blocks;     /* a connect waits for TCP's handshake, perhaps for minutes */
	bool refuses_early_data; /* a connect fails if data follows the reply too closely */
};

/* Returns the vendor's name, or NULL if it is unknown. */
const char *quirks_find(const struct ibv_device_attr *device, bool is_iwarp, struct quirks *quirks);

#endif
