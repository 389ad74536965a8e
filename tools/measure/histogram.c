#include "tools/measure/histogram.h"

#include <math.h>
#include <sys/param.h>

enum {
	BINS = HISTOGRAM_DOUBLINGS * HISTOGRAM_STEPS
};

static const double LEAST = 1e-3;

static int bin_of(double microseconds)
{
	int doublings;
	double fraction = frexp(MAX(microseconds / LEAST, 1), &doublings); /* from 0.5 to 1 */
	int bin = (doublings - 1) * HISTOGRAM_STEPS + (int)((2 * fraction - 1) * HISTOGRAM_STEPS);

	return MIN(bin, BINS - 1);
}

static double middle_of(int bin)
{
	return LEAST *
	       ldexp(1 + (bin % HISTOGRAM_STEPS + 0.5) / HISTOGRAM_STEPS, bin / HISTOGRAM_STEPS);
}

void histogram_add(struct histogram *histogram, double microseconds, uint64_t times)
{
	if (!histogram->count || microseconds < histogram->min)
		histogram->min = microseconds;
	histogram->max = MAX(histogram->max, microseconds);
	histogram->count += times;
	histogram->total += microseconds * (double)times;
	histogram->bins[bin_of(microseconds)] += times;
}

static double percentile(const struct histogram *histogram, uint64_t percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100;
	int bin = 0;

	for (uint64_t seen = histogram->bins[0]; seen < rank;)
		seen += histogram->bins[++bin];
	return fmin(fmax(middle_of(bin), histogram->min), histogram->max);
}

struct latency histogram_summary(const struct histogram *histogram)
{
	if (!histogram->count)
		return (struct latency){ 0 };
	return (struct latency){ .count = histogram->count,
				 .min = histogram->min,
				 .mean = histogram->total / (double)histogram->count,
				 .median = percentile(histogram, 50),
				 .p99 = percentile(histogram, 99),
				 .max = histogram->max };
}
