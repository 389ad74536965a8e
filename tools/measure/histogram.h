/* Percentiles of any number of times, to within 0.4%, in a fixed space. */
#ifndef TOOLS_MEASURE_HISTOGRAM_H
#define TOOLS_MEASURE_HISTOGRAM_H

#include "tools/measure/measure.h"

enum {
	HISTOGRAM_STEPS = 128,    /* in each doubling */
	HISTOGRAM_DOUBLINGS = 42, /* from a nanosecond to over an hour */
};

/* All zeros is empty. */
struct histogram {
	uint64_t count;
	double total, min, max;
	uint64_t bins[HISTOGRAM_DOUBLINGS * HISTOGRAM_STEPS];
};

void histogram_add(struct histogram *histogram, double microseconds, uint64_t times);
/* Percentiles are by nearest rank. */
struct latency histogram_summary(const struct histogram *histogram);

#endif
