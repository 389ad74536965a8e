/*
 * The table of devices and their quirks. The code that works around a quirk says how.
 *
 * Some need no entry, because transport.h lets any transport behave so. siw completes requests out
 * of order, can report a flushed read twice, and fails the request that it was sending when a
 * connection fell instead of flushing it.
 *
 * Others need none because the workaround is harmless everywhere: see the comments in memory.c,
 * poll.c, window.c, cq.c and inline.c. mlx5.c asks the driver instead of this table.
 */
#include "dapl/verbs/quirks.h"

#include <sys/param.h>

static const struct vendor {
	const char *name;
	uint32_t id;
	struct quirks quirks;
} vendors[] = {
	{ "Linux Soft-RoCE",
	  0xffffff,
	  { .omits_last_wqe = true,
	    .repeats_binds = true,
	    .retries_for_ever = true,
	    .ignores_window_bounds = true } },
	{ "Linux Soft-iWARP",
	  0x626d74,
	  { .cancels_under_lock = true,
	    .reads_anywhere = true,
	    .flushes_at_once = true,
	    .omits_last_wqe = true,
	    .has_bad_map_offset = true,
	    .refuses_early_data = true } },
	{ "Intel or QLogic", 0x001175, { .cancels_under_lock = true, .omits_last_wqe = true } },
	{ "Mellanox", 0x0002c9, { .counts_blocks = true } },
	{ "Mellanox", 0x0015b3, { .counts_blocks = true } },
	{ "Intel", 0x008086, { 0 } },
	{ "Chelsio",
	  0x001425,
	  { .cancels_under_lock = true,
	    .keys_empty_reads = true,
	    .shuts_on_close = true,
	    .loses_solicited = true,
	    .omits_last_wqe = true } },
	{ "Broadcom", 0x0014e4, { .refuses_full_srq = true } },
	{ "QLogic FastLinQ", 0x001077, { .points_to_qp = true, .omits_last_wqe = true } },
	/* Any other: the safe guess. */
	{ NULL, 0, { .cancels_under_lock = true, .points_to_qp = true } },
};

const char *quirks_find(const struct ibv_device_attr *device, bool is_iwarp, struct quirks *quirks)
{
	const struct vendor *vendor = vendors;

	while (vendor->name && vendor->id != device->vendor_id)
		vendor++;
	*quirks = vendor->quirks;
	/* mlx5 reports the whole ring. mlx4 has the same vendor, but takes its spare slots off. */
	quirks->counts_blocks &= powerof2(device->max_qp_wr);
	/* Seen on siw, the only iWARP device that has been tested, and so assumed of them all. */
	if (is_iwarp) {
		quirks->needs_segment = true;
		quirks->cannot_fence_reads = true;
		quirks->has_signed_lengths = true;
		quirks->connect_blocks = true;
	}
	return vendor->name;
}
