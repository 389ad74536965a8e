/* Copies between pinned memory and our own. Programs learn of arrival by polling the last bytes. */
#ifndef DAPL_TCP_PLACE_H
#define DAPL_TCP_PLACE_H

#include "dapl/tcp/stag.h"

/* So many bytes at the end of each frame are stored after the rest, once, in ascending order. */
enum {
	PLACE_TAIL = 64
};

/* Fills the span. The bytes after the first `unordered` are stored in order, as a tail is. */
void place_scatter(const struct span *span, const uint8_t *from, size_t unordered);
void place_gather(uint8_t *to, const struct span *span);

#endif
