/* Moves values between the two versions' forms of a structure. */
#ifndef DAT_V1_CONVERT_H
#define DAT_V1_CONVERT_H

#include <string.h>

#include "dat/v1/lower.h"

#define OFFSET(pointer, field) offsetof(__typeof__(*(pointer)), field)
#define SPAN(pointer, first, last) \
	(OFFSET(pointer, last) + sizeof((pointer)->last) - OFFSET(pointer, first))

/* Copies a run of fields that both forms lay out alike, wherever it starts in each. */
#define COPY_FIELDS(to, from, first, last)                                                 \
	do {                                                                               \
		_Static_assert(SPAN(to, first, last) == SPAN(from, first, last), #first);  \
		memcpy((char *)(to) + OFFSET(to, first),                                   \
		       (const char *)(from) + OFFSET(from, first), SPAN(to, first, last)); \
	} while (0)

/* 2.0 inserted `added` bits into a mask. Shifts up the bits from `first_moved` to match. */
static inline DAT_UINT64 mask_to_v2(DAT_UINT64 mask, DAT_UINT64 first_moved, unsigned int added)
{
	return (mask & (first_moved - 1)) | (mask & ~(first_moved - 1)) << added;
}

/* Caps a length at what 2.0 can hold. Use it only for limits, never for a transfer. */
static inline DAT2_SEG_LENGTH clamped(DAT_VLEN length)
{
	return length < UINT32_MAX ? (DAT2_SEG_LENGTH)length : UINT32_MAX;
}

static inline DAT2_CONTEXT cookie_to_v2(DAT_CONTEXT cookie)
{
	return (DAT2_CONTEXT){ .as_64 = cookie.as_64 };
}

static inline DAT_RETURN segments_to_v2(DAT2_LMR_TRIPLET *to, const DAT_LMR_TRIPLET *from,
					size_t count)
{
	DAT_VLEN lengths = 0;

	for (size_t i = 0; i < count; i++) {
		to[i].virtual_address = from[i].virtual_address;
		to[i].segment_length = (DAT2_SEG_LENGTH)from[i].segment_length;
		to[i].lmr_context = from[i].lmr_context;
		lengths |= from[i].segment_length;
	}
	return lengths > UINT32_MAX ? FAILURE(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE) : DAT_SUCCESS;
}

/* The longest list that is converted at once. No adapter of ours takes more in a post. */
#define MAX_SEGMENTS 64

#endif
