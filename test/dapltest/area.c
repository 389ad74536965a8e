#include "test/dapltest/area.h"

#include "tools/lib/pattern.h"
#include "tools/lib/report.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	ALIGNMENT = 64,
	USUAL_READS = 4 /* the default of an endpoint, and so what OFA DAPL's dapltest allows */
};

static _Atomic uint64_t claimed;

struct area area_plan(struct buffer *buffer, uint32_t segments, uint32_t segment_size)
{
	const struct area area = { buffer, buffer->size,
				   roundup((size_t)segment_size + 1, ALIGNMENT), segments,
				   segment_size };

	buffer->size += area.stride * segments;
	return area;
}

void area_describe(const struct area *area, DAT_LMR_TRIPLET *triplets)
{
	for (uint32_t i = 0; i < area->segments; i++)
		triplets[i] = buffer_segment(area->buffer, area->offset + i * area->stride,
					     area->segment_size);
}

DAT_RMR_TRIPLET area_expose(const struct area *area)
{
	return (DAT_RMR_TRIPLET){ .virtual_address = (uintptr_t)area_segment(area, 0),
				  .segment_length = area->segment_size,
				  .rmr_context = area->buffer->rmr_context };
}

void area_fill(const struct area *area, const uint8_t *bytes)
{
	for (uint32_t i = 0; i < area->segments; i++)
		memcpy(area_segment(area, i), bytes + (size_t)i * area->segment_size,
		       area->segment_size);
}

bool area_check(const struct area *area, const uint8_t *bytes, const char *noun, unsigned turn,
		unsigned lane)
{
	for (uint32_t i = 0; i < area->segments; i++) {
		char what[96];

		snprintf(what, sizeof(what), "segment %u of %s, in turn %u on endpoint %u,", i + 1,
			 noun, turn + 1, lane + 1);
		if (!pattern_check_copy(what, area_segment(area, i),
					bytes + (size_t)i * area->segment_size, area->segment_size))
			return false;
	}
	return true;
}

bool area_has_landed(const struct area *area)
{
	const uint8_t *last = area_segment(area, area->segments - 1) + area->segment_size - 1;

	if (!atomic_load_explicit((const _Atomic uint8_t *)last, memory_order_acquire))
		return false;
	/* The byte was stored as part of a word, and TSan matches accesses by their address. */
	for (size_t back = 1; back < sizeof(uintptr_t) && back < area->segment_size; back++)
		(void)atomic_load_explicit((const _Atomic uint8_t *)last - back,
					   memory_order_acquire);
	return true;
}

bool area_check_gaps(const struct area *area, const char *what)
{
	for (uint32_t i = 0; i < area->segments; i++)
		for (size_t at = area->segment_size; at < area->stride; at++)
			if (area_segment(area, i)[at])
				return fail("%s is corrupt: it overran segment %u", what, i + 1);
	return true;
}

bool area_post_receive(const struct area *area, DAT_EP_HANDLE ep, uint64_t cookie)
{
	DAT_LMR_TRIPLET triplets[MAX_SEGMENTS];

	area_describe(area, triplets);
	return CALL(dat_ep_post_recv, ep, (DAT_COUNT)area->segments, triplets, cookie_of(cookie),
		    DAT_COMPLETION_DEFAULT_FLAG);
}

bool area_post(const struct area *area, DAT_EP_HANDLE ep, enum operation_kind kind,
	       const DAT_RMR_TRIPLET *peer, uint64_t cookie)
{
	const DAT_COMPLETION_FLAGS flags = DAT_COMPLETION_DEFAULT_FLAG;
	const DAT_COUNT count = (DAT_COUNT)area->segments;
	DAT_LMR_TRIPLET triplets[MAX_SEGMENTS];

	area_describe(area, triplets);
	if (kind == RDMA_READ)
		return CALL(dat_ep_post_rdma_read, ep, count, triplets, cookie_of(cookie), peer,
			    flags);
	if (kind == RDMA_WRITE)
		return CALL(dat_ep_post_rdma_write, ep, count, triplets, cookie_of(cookie), peer,
			    flags);
	return CALL(dat_ep_post_send, ep, count, triplets, cookie_of(cookie), flags);
}

/* OFA DAPL does not name its transport, but only iWARP devices lack immediate data. */
bool writes_complete_early(const struct adapter *adapter)
{
	return adapter_attribute_is(adapter, "DAT_IB_IMMED_DATA", "FALSE");
}

bool area_post_byte_read(const struct area *area, DAT_EP_HANDLE ep, const DAT_RMR_TRIPLET *peer)
{
	struct area byte = *area;
	DAT_RMR_TRIPLET source = *peer;

	byte.segments = byte.segment_size = source.segment_length = 1;
	return area_post(&byte, ep, RDMA_READ, &source, 0);
}

/* Some providers leave the limits for RDMA at zero. */
static DAT_COUNT segment_limit(const DAT_IA_ATTR *limits, enum operation_kind kind)
{
	DAT_COUNT own = kind == RDMA_READ    ? limits->max_iov_segments_per_rdma_read
			: kind == RDMA_WRITE ? limits->max_iov_segments_per_rdma_write
					     : 0;

	return own > 0 ? MIN(own, limits->max_iov_segments_per_dto)
		       : limits->max_iov_segments_per_dto;
}

const char *area_obstacle(const struct adapter *adapter, enum operation_kind kind,
			  uint32_t segments, uint32_t segment_size)
{
	static const char *const nouns[] = { "an RDMA read", "an RDMA write", "a message" };
	static _Thread_local char words[DAT_NAME_MAX_LENGTH + 64];
	const DAT_IA_ATTR *limits = &adapter->limits;
	uint32_t bytes = kind == SEND_RECEIVE ? limits->max_message_size : limits->max_rdma_size;
	DAT_COUNT most = segment_limit(limits, kind);

	if (segments > (uint32_t)most)
		snprintf(words, sizeof(words), "%s allows at most %d segment%s in %s",
			 adapter->name, most, most == 1 ? "" : "s", nouns[kind]);
	else if ((uint64_t)segments * segment_size > bytes)
		snprintf(words, sizeof(words), "%s allows at most %u bytes in %s", adapter->name,
			 bytes, nouns[kind]);
	else
		return NULL;
	return words;
}

DAT_EP_ATTR area_ep_attributes(const struct adapter *adapter, DAT_COUNT receives,
			       DAT_COUNT requests, uint32_t segments)
{
	DAT_EP_ATTR attributes = ep_attributes(adapter, receives, requests, USUAL_READS);
	DAT_COUNT count = (DAT_COUNT)segments;

	attributes.max_recv_iov = attributes.max_request_iov = count;
	attributes.max_rdma_read_iov = MIN(count, segment_limit(&adapter->limits, RDMA_READ));
	attributes.max_rdma_write_iov = MIN(count, segment_limit(&adapter->limits, RDMA_WRITE));
	return attributes;
}

static DAT_RETURN end_claim(DAT_HANDLE claim)
{
	claimed -= *(uint64_t *)claim;
	free(claim);
	return DAT_SUCCESS;
}

bool memory_claim(struct objects *objects, uint64_t bytes)
{
	uint64_t allowed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
	uint64_t *claim = malloc(sizeof(*claim));

	if (!claim)
		return fail("out of memory");
	*claim = bytes;
	if (atomic_fetch_add(&claimed, bytes) + bytes <= allowed)
		return objects_adopt(objects, claim, end_claim, "memory release");
	end_claim(claim);
	return fail("the test needs %ju MiB; all tests together may use half of memory, %ju MiB",
		    (uintmax_t)(bytes >> 20), (uintmax_t)(allowed >> 20));
}
