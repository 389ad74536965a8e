/* Checks memory before it is registered. Nothing is pinned, so a bad page would crash us later. */
#ifndef DAPL_TCP_MAPPING_H
#define DAPL_TCP_MAPPING_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the range is mapped, within its files, and writable or else readable. It may not wrap. */
bool mapping_is_usable(const void *address, size_t length, bool for_writing);

#endif
