/* The clock, and a table of how long each set-up and teardown step took. Thread-safe. */
#ifndef TOOLS_LIB_TIMING_H
#define TOOLS_LIB_TIMING_H

#include <stddef.h>

#define MICROSECONDS 1e6 /* in a second */

/* Seconds, on a clock that never steps back. */
double clock_now(void);

/* The table keeps every sample, so it stays off unless a tool turns it on. */
void timing_enable(void);

/* Adds the time since "began" under a label, which must be a string constant. */
void timing_note(const char *label, double began);

/* Into rising order. */
void sort_samples(double *samples, size_t count);

struct timing_summary {
	size_t count;
	double total_us, median_us, p99_us, max_us; /* percentiles are by nearest rank */
};

/* All zero for a label without samples. */
struct timing_summary timing_summary(const char *label);

/* The labels in order of first use, then NULL. */
const char *timing_label(size_t index);

#endif
