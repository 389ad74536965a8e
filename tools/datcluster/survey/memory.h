/* Memory for the coordinator's records. It cannot go on without them, so a shortage ends it. */
#ifndef TOOLS_DATCLUSTER_SURVEY_MEMORY_H
#define TOOLS_DATCLUSTER_SURVEY_MEMORY_H

#include "tools/lib/report.h"

/* Returns its argument, unless that is NULL. */
void *allocated(void *memory);

/* A new string, which the caller frees. */
char *text_of(const char *format, ...) PRINTF_LIKE(1);

#endif
