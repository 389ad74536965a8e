/* The memory of one operation: equal segments with gaps between them, within a buffer. */
#ifndef TEST_DAPLTEST_AREA_H
#define TEST_DAPLTEST_AREA_H

#include "test/dapltest/command.h"
#include "tools/lib/objects.h"

struct area {
	const struct buffer *buffer;
	size_t offset, stride;
	uint32_t segments, segment_size;
};

/*
 * Lays an area out at the end of a buffer that is not yet made, and adds to the buffer's size.
 * Each segment is followed by a gap of at least a byte.
 */
struct area area_plan(struct buffer *buffer, uint32_t segments, uint32_t segment_size);

static inline size_t area_bytes(const struct area *area)
{
	return (size_t)area->segments * area->segment_size;
}

static inline uint8_t *area_segment(const struct area *area, uint32_t segment)
{
	return area->buffer->bytes + area->offset + segment * area->stride;
}

/* Fills in one triplet for each segment. */
void area_describe(const struct area *area, DAT_LMR_TRIPLET *triplets);
/* For an area of one segment, which the peer may then read or write. */
DAT_RMR_TRIPLET area_expose(const struct area *area);

/* Copies the bytes into the segments, or compares them. The rest names the area in a failure. */
void area_fill(const struct area *area, const uint8_t *bytes);
bool area_check(const struct area *area, const uint8_t *bytes, const char *noun, unsigned turn,
		unsigned lane);
/* Whether its last byte is no longer zero. */
bool area_has_landed(const struct area *area);

/* Fails if something wrote to a gap. */
bool area_check_gaps(const struct area *area, const char *what);

bool area_post_receive(const struct area *area, DAT_EP_HANDLE ep, uint64_t cookie);
/* The peer's memory may be NULL for a send. */
bool area_post(const struct area *area, DAT_EP_HANDLE ep, enum operation_kind kind,
	       const DAT_RMR_TRIPLET *peer, uint64_t cookie);

/* On iWARP a write completes before it has arrived. A read is answered only after it has. */
bool writes_complete_early(const struct adapter *adapter);
/* Reads the first byte of the peer's memory into the area. */
bool area_post_byte_read(const struct area *area, DAT_EP_HANDLE ep, const DAT_RMR_TRIPLET *peer);

/* Returns why the adapter cannot do the operation with these segments, or NULL if it can. */
const char *area_obstacle(const struct adapter *adapter, enum operation_kind kind,
			  uint32_t segments, uint32_t segment_size);

/* Attributes for an endpoint whose operations have up to so many segments. */
DAT_EP_ATTR area_ep_attributes(const struct adapter *adapter, DAT_COUNT receives,
			       DAT_COUNT requests, uint32_t segments);

/*
 * Claims a share of the host's memory, or fails, so that no command can exhaust a server.
 * The claim ends when the objects are freed.
 */
bool memory_claim(struct objects *objects, uint64_t bytes);

#endif
