/* Registered memory, on any stack. */
#ifndef TOOLS_MEASURE_MEMORY_H
#define TOOLS_MEASURE_MEMORY_H

#include "tools/measure/stack.h"

/* Page-aligned, and all zeros. */
struct memory memory_make(uint32_t size);
/* Harmless on one that is zeroed or freed. */
void memory_free(struct memory *memory);

#endif
