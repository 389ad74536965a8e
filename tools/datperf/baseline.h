/* --baseline: an earlier run's JSON results, and the verdict against them. */
#ifndef TOOLS_DATPERF_BASELINE_H
#define TOOLS_DATPERF_BASELINE_H

#include "tools/datperf/plan.h"

/* Gives each figure of the plan its baseline and its limit. Any mismatch is bad usage. */
bool baseline_read(const char *path);
/* The adapter's name is known only once it is open. True if there is no baseline. */
bool baseline_suits_adapter(const char *name);

/* Why the figure has regressed. Valid until the next call. */
const char *regression_words(const struct figure *figure);
/* Once the plan is complete: names each regression and fails, or says that there is none. */
void baseline_judge(void);

#endif
