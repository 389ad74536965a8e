/* The memory that this process holds, and its limit on descriptors. */
#ifndef TEST_SYSTEM_STORM_USAGE_H
#define TEST_SYSTEM_STORM_USAGE_H

#include <stdbool.h>

#include "tools/lib/usage.h"

long usage_resident_kib(void);
/* Allocated and not yet freed. */
long usage_heap_kib(void);

/* Raises the limit on descriptors as far as it goes, and says whether that is enough. */
bool usage_allow_descriptors(unsigned long count);

#endif
