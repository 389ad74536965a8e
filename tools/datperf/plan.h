/* What a client measures, and what it has found. */
#ifndef TOOLS_DATPERF_PLAN_H
#define TOOLS_DATPERF_PLAN_H

#include "tools/datperf/settings.h"
#include "tools/measure/measure.h"

enum task {
	TASK_LATENCY,
	TASK_BANDWIDTH,
	TASK_CONNECT,
	TASK_QUIT,
	TASK_MEET,
	TASKS
};

enum {
	MAX_JOB_FIGURES = 3,
	MAX_JOBS = 3 * 2 * MAX_SIZES + 1,
	MAX_FIGURES = 3 * 3 * MAX_SIZES + MAX_JOB_FIGURES,
};

/* One of the two is all zeros. */
struct reading {
	struct latency latency;
	struct flow flow;
};

/* A row of the table. Its score is the number that is judged: the median time, or the MB/s. */
struct figure {
	char name[40];  /* "send_latency" */
	char title[56]; /* "send_latency 64K" */
	uint32_t size;  /* 0 for connect, disconnect and close */
	bool is_rate;
	struct reading rounds[MAX_ROUNDS]; /* the best first */
	size_t round_count;
	double seconds; /* spent on it */
	double best;    /* score, of the rounds and the repeats */
	/* With a baseline: its score, and the worst that passes. */
	double baseline, limit;
	uint64_t repeats;
};

/* One measure. It gives a figure, or one for each direction, or three for connections. */
struct job {
	enum task task;
	struct trial trial;
	struct figure *figures;
	size_t figure_count;
};

struct plan {
	struct job jobs[MAX_JOBS];
	size_t job_count;
	struct figure figures[MAX_FIGURES];
	size_t figure_count;
	bool is_complete; /* every round and repeat has run */
};

extern struct plan plan;

/* From the settings. */
void plan_make(void);

void figure_add_round(struct figure *figure, const struct reading *reading);
void figure_add_repeat(struct figure *figure, const struct reading *reading);
/* These need a round. Of an even number, the median is the worse of the middle two. */
const struct reading *figure_median(const struct figure *figure);
double figure_score(const struct figure *figure);
/* How much slower the worst round was than the median, in percent. */
double figure_spread(const struct figure *figure);
/* Whether it has a baseline, and nothing so far has been within the limit. */
bool figure_is_worse(const struct figure *figure);

/* The name of its score in the results, and its unit in text. */
const char *figure_key(const struct figure *figure);
const char *figure_unit(const struct figure *figure);

#endif
