#include "tools/datperf/plan.h"

#include <stdio.h>

struct plan plan;

static const char *const operation_names[] = { "send", "write", "read" };

static struct job *add_job(enum task task, enum operation operation, uint32_t size)
{
	struct job *job = &plan.jobs[plan.job_count++];

	*job = (struct job){ .task = task,
			     .trial = { .operation = operation,
					.size = size,
					.warm_up = settings.warm_up,
					.count = settings.count,
					.seconds = settings.seconds,
					.window = (uint32_t)settings.window,
					.checks = settings.checks },
			     .figures = &plan.figures[plan.figure_count] };
	return job;
}

static void add_figure(struct job *job, const char *stem, const char *suffix)
{
	struct figure *figure = &plan.figures[plan.figure_count++];
	uint32_t size = job->trial.size;

	job->figure_count++;
	figure->size = size;
	figure->is_rate = job->task == TASK_BANDWIDTH;
	snprintf(figure->name, sizeof(figure->name), "%s%s", stem, suffix);
	snprintf(figure->title, sizeof(figure->title), "%s%s%s%s", stem, suffix, size ? " " : "",
		 size ? size_text(size) : "");
}

static void add_latency(enum operation operation, uint32_t size)
{
	add_figure(add_job(TASK_LATENCY, operation, size), operation_names[operation], "_latency");
}

static void add_bandwidth(enum operation operation, uint32_t size)
{
	struct job *job = add_job(TASK_BANDWIDTH, operation, size);
	bool to_client = (operation == OPERATION_READ) != settings.reversed;

	job->trial.direction = settings.both_ways ? BOTH_WAYS : to_client ? TO_CLIENT : TO_SERVER;
	if (job->trial.direction != TO_CLIENT)
		add_figure(job, operation_names[operation], "_to_server");
	if (job->trial.direction != TO_SERVER)
		add_figure(job, operation_names[operation], "_to_client");
}

static void add_sweeps(void (*add)(enum operation operation, uint32_t size))
{
	for (enum operation operation = OPERATION_SEND; operation <= OPERATION_READ; operation++)
		for (size_t i = 0; i < settings.size_count; i++)
			if (settings.operations & 1U << operation)
				add(operation, settings.sizes[i]);
}

static void add_connections(void)
{
	struct job *job = add_job(TASK_CONNECT, OPERATION_SEND, 0);

	add_figure(job, "connect", "");
	add_figure(job, "disconnect", "");
	add_figure(job, "close", "");
}

void plan_make(void)
{
	if (settings.measures & WANTS_LATENCY) {
		add_sweeps(add_latency);
		if (settings.operations & WANTS_CONNECT)
			add_connections();
	}
	if (settings.measures & WANTS_BANDWIDTH)
		add_sweeps(add_bandwidth);
}

static double score_of(const struct figure *figure, const struct reading *reading)
{
	return figure->is_rate ? reading->flow.mb_per_second : reading->latency.median;
}

static bool is_better(const struct figure *figure, double score, double other)
{
	return figure->is_rate ? score > other : score < other;
}

void figure_add_round(struct figure *figure, const struct reading *reading)
{
	struct reading *place = &figure->rounds[figure->round_count++];
	double score = score_of(figure, reading);

	for (; place > figure->rounds && is_better(figure, score, score_of(figure, place - 1));
	     place--)
		*place = place[-1];
	*place = *reading;
	figure->best = score_of(figure, figure->rounds);
}

void figure_add_repeat(struct figure *figure, const struct reading *reading)
{
	figure->repeats++;
	if (is_better(figure, score_of(figure, reading), figure->best))
		figure->best = score_of(figure, reading);
}

const struct reading *figure_median(const struct figure *figure)
{
	return &figure->rounds[figure->round_count / 2];
}

double figure_score(const struct figure *figure)
{
	return score_of(figure, figure_median(figure));
}

double figure_spread(const struct figure *figure)
{
	double median = figure_score(figure);
	double worst = score_of(figure, &figure->rounds[figure->round_count - 1]);

	return 100 * ((figure->is_rate ? median / worst : worst / median) - 1);
}

bool figure_is_worse(const struct figure *figure)
{
	return figure->baseline > 0 && is_better(figure, figure->limit, figure->best);
}

const char *figure_key(const struct figure *figure)
{
	return figure->is_rate ? "mb_per_s" : "median_us";
}

const char *figure_unit(const struct figure *figure)
{
	return figure->is_rate ? "MB/s" : "us";
}
