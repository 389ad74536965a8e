/* What this process holds of the system's resources. */
#ifndef TEST_SYSTEM_STORM_USAGE_H
#define TEST_SYSTEM_STORM_USAGE_H

#include <stdbool.h>

long usage_descriptors(void);
long usage_threads(void);
long usage_resident_kib(void);
/* Allocated and not yet freed. */
long usage_heap_kib(void);
double usage_cpu_seconds(void);

/* Raises the limit on descriptors as far as it goes, and says whether that is enough. */
bool usage_allow_descriptors(unsigned long count);

#endif
