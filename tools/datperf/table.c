/* The figures on stdout. */
#include "tools/datperf/client.h"
#include "tools/datperf/output.h"

#include <math.h>

static const struct figure *previous;

static void print_title(void)
{
	char length[64];

	if (settings.count)
		snprintf(length, sizeof(length), "%ju operations", (uintmax_t)settings.count);
	else
		snprintf(length, sizeof(length), "%g s", settings.seconds);
	if (settings.rounds == 1)
		say("%s to %s: %s for each measure", client_adapter(), peer_name(), length);
	else
		say("%s to %s: the median of %ju rounds of %s", client_adapter(), peer_name(),
		    (uintmax_t)settings.rounds, length);
}

static void print_heading(bool of_rates)
{
	const char *last = settings.baseline ? "   baseline" : "";

	if (of_rates)
		say("\n%-16s %9s %10s %10s %12s%s", "Bandwidth", "bytes", "count", "MB/s",
		    "messages/s", last);
	else
		say("\n%-16s %9s %10s %10s %10s %10s %10s %10s%s", "Latency, us", "bytes", "count",
		    "min", "mean", "median", "99%", "max", last);
}

/* Two, or as many as it takes to show three digits of a small number. */
static int decimals(double value)
{
	return value > 0 && value < 1 ? (int)fmin(2 - floor(log10(value)), 7) : 2;
}

#define NUMBER(value) decimals(value), value

void table_add(const struct figure *figure)
{
	const struct latency *times = &figure_median(figure)->latency;
	const struct flow *flow = &figure_median(figure)->flow;
	char size[16] = "", baseline[32] = "";

	if (!previous)
		print_title();
	if (!previous || previous->is_rate != figure->is_rate)
		print_heading(figure->is_rate);
	previous = figure;
	if (figure->size)
		snprintf(size, sizeof(size), "%u", figure->size);
	if (settings.baseline)
		snprintf(baseline, sizeof(baseline), " %10.*f", NUMBER(figure->baseline));
	if (figure->is_rate)
		say("%-16s %9s %10ju %10.*f %12.*f%s", figure->name, size, (uintmax_t)flow->count,
		    NUMBER(flow->mb_per_second), flow->per_second < 100 ? 2 : 0, flow->per_second,
		    baseline);
	else
		say("%-16s %9s %10ju %10.*f %10.*f %10.*f %10.*f %10.*f%s", figure->name, size,
		    (uintmax_t)times->count, NUMBER(times->min), NUMBER(times->mean),
		    NUMBER(times->median), NUMBER(times->p99), NUMBER(times->max), baseline);
}
