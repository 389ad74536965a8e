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
	const char *name;
	uint32_t id;
	struct quirks quirks;
} vendors[] = {
	{ "Linux Soft-RoCE", 0xffffff, { .repeats_binds = true, .ignores_window_bounds = true } },
	{ "Linux Soft-iWARP",
	  0x626d74,
	  { .cancels_under_lock = true, .has_bad_map_offset = true, .refuses_early_data = true } },
	{ "Intel or QLogic", 0x001175, { .cancels_under_lock = true } },
	{ "Mellanox", 0x0002c9, { 0 } },
	{ "Mellanox", 0x0015b3, { 0 } },
	{ "Intel", 0x008086, { 0 } },
	{ "Chelsio", 0x001425, { 0 } },
	{ "Broadcom", 0x0014e4, { 0 } },
	{ NULL, 0, { .cancels_under_lock = true } }, /* any other: the safe guess */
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
