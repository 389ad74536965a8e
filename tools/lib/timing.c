#include "tools/lib/timing.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/libc.h"

enum {
	MAX_LABELS = 32
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the table */
static bool enabled;
static struct series {
	const char *label;
	double *samples;
	size_t count, capacity;
} table[MAX_LABELS];

double clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void timing_enable(void)
{
	enabled = true;
}

/* The label's series, or else the first free one. */
static struct series *find(const char *label)
{
	for (struct series *series = table; series < table + MAX_LABELS; series++)
		if (!series->label || strcmp(series->label, label) == 0)
			return series;
	return NULL;
}

static bool make_room(struct series *series)
{
	if (series->count < series->capacity)
		return true;

	size_t capacity = 2 * series->capacity + 16;
	double *samples = array_resize(series->samples, capacity, sizeof(*samples));

	if (!samples)
		return false;
	series->samples = samples;
	series->capacity = capacity;
	return true;
}

void timing_note(const char *label, double began)
{
	if (!enabled)
		return;

	double elapsed = (clock_now() - began) * MICROSECONDS;

	pthread_mutex_lock(&lock);

	struct series *series = find(label);

	if (series && make_room(series)) {
		series->label = label;
		series->samples[series->count++] = elapsed;
	}
	pthread_mutex_unlock(&lock);
}

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

void sort_samples(double *samples, size_t count)
{
	qsort(samples, count, sizeof(*samples), ascending);
}

static double percentile(const struct series *sorted, size_t percent)
{
	return sorted->samples[(sorted->count * percent + 99) / 100 - 1];
}

struct timing_summary timing_summary(const char *label)
{
	struct timing_summary summary = { 0 };

	pthread_mutex_lock(&lock);

	struct series *series = find(label);

	if (series && series->count) {
		sort_samples(series->samples, series->count);
		summary.count = series->count;
		for (size_t i = 0; i < series->count; i++)
			summary.total_us += series->samples[i];
		summary.median_us = percentile(series, 50);
		summary.p99_us = percentile(series, 99);
		summary.max_us = percentile(series, 100);
	}
	pthread_mutex_unlock(&lock);
	return summary;
}

const char *timing_label(size_t index)
{
	pthread_mutex_lock(&lock);

	const char *label = index < MAX_LABELS ? table[index].label : NULL;

	pthread_mutex_unlock(&lock);
	return label;
}
