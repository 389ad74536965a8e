/*
 * The table of devices and their quirks. The code that works around a quirk says how.
 *
 * Some need no entry, because transport.h lets any transport behave so. siw completes requests out
 * of order, can report a flushed read twice, and fails the request that it was sending when a
 * connection fell instead of flushing it.
 *
 * Others need none because the workaround is harmless everywhere. Soft-RoCE withholds remote keys
 * (memory.c), misnames a completion's flag (poll.c) and cannot reuse a window (window.c).
 */
#include "dapl/verbs/quirks.h"

static const struct vendor {
	uint32_t id;
	const char *name;
	struct quirks quirks;
} vendors[] = {
	{ 0xffffff, "Linux Soft-RoCE", { .repeats_binds = true, .ignores_window_bounds = true } },
	{ 0x626d74,
	  "Linux Soft-iWARP",
	  { .cancels_under_lock = true, .has_bad_map_offset = true, .refuses_early_data = true } },
	{ 0x001175, "Intel or QLogic", { .cancels_under_lock = true } },
	{ 0x0002c9, "Mellanox", { 0 } },
	{ 0x0015b3, "Mellanox", { 0 } },
	{ 0x008086, "Intel", { 0 } },
	{ 0x001425, "Chelsio", { 0 } },
	{ 0x0014e4, "Broadcom", { 0 } },
	{ 0, NULL, { .cancels_under_lock = true } }, /* any other: the safe guess */
};

const char *quirks_find(const struct ibv_device_attr *device, bool is_iwarp, struct quirks *quirks)
{
	const struct vendor *vendor = vendors;

	while (vendor->name && vendor->id != device->vendor_id)
		vendor++;
	*quirks = vendor->quirks;
	/* Seen on siw, the only iWARP device that has been tested, and so assumed of them all. */
	if (is_iwarp) {
		quirks->needs_segment = true;
		quirks->cannot_fence_reads = true;
		quirks->has_signed_lengths = true;
		quirks->connect_blocks = true;
	}
	return vendor->name;
}
