/* What a client writes. A run that fails keeps the figures that it has. */
#ifndef TOOLS_DATPERF_OUTPUT_H
#define TOOLS_DATPERF_OUTPUT_H

#include "tools/datperf/plan.h"

#include <stdio.h>

/* ---- output.c ---- */

/*
 * Opens every file that it can, even after bad usage, so that none keeps an earlier run's verdict.
 * If --json is the baseline too, only a run that passes will replace it. True if the run may begin.
 */
bool output_open(bool is_usage_good, const char **argv);
/* Writes them all, and returns the exit status. */
int output_finish(void);

/* "passed", "failed", or "not_run" for a figure that the run did not get to judge. */
const char *verdict_of(const struct figure *figure);
const char *peer_name(void);

/* ---- table.c, csv.c and chart.c ---- */

/* Prints its row, below a heading if it is the first of its kind. */
void table_add(const struct figure *figure);
void csv_print(FILE *stream, const void *unused);
void chart_print(FILE *stream, const void *unused);

#endif
