/* datperf: latency, bandwidth and connection times of one link. */
#include "tools/datperf/baseline.h"
#include "tools/datperf/client.h"
#include "tools/datperf/connection.h"
#include "tools/datperf/output.h"
#include "tools/datperf/server.h"
#include "tools/lib/options.h"
#include "tools/lib/paths.h"
#include "tools/lib/results.h"
#include "tools/lib/self.h"
#include "tools/lib/wait.h"

enum {
	LEAST_REPEATS = 3 /* however long they take */
};

/* In seconds. Noise comes in spells, so the repeats are spread out. */
static const double PAUSE = 0.2, REPEATING = 15;

static void run_job(const struct job *job, void (*add)(struct figure *, const struct reading *))
{
	struct reading readings[MAX_JOB_FIGURES];
	double began = clock_now();

	client_measure(job, readings);
	for (size_t i = 0; i < job->figure_count; i++) {
		add(&job->figures[i], &readings[i]);
		job->figures[i].seconds += (clock_now() - began) / (double)job->figure_count;
	}
}

static void run_round(uint64_t round)
{
	for (size_t i = 0; i < plan.job_count; i++) {
		const struct job *job = &plan.jobs[i];

		report_step("measuring");
		report_progress(round * plan.job_count + i, settings.rounds * plan.job_count);
		run_job(job, figure_add_round);
		for (size_t j = 0; j < job->figure_count && round + 1 == settings.rounds; j++)
			table_add(&job->figures[j]);
	}
}

static bool is_suspect(const struct job *job)
{
	for (size_t i = 0; i < job->figure_count; i++)
		if (figure_is_worse(&job->figures[i]))
			return true;
	return false;
}

static size_t count_suspects(void)
{
	size_t count = 0;

	for (size_t i = 0; i < plan.job_count; i++)
		count += is_suspect(&plan.jobs[i]);
	return count;
}

static void repeat_suspects(void)
{
	double deadline = clock_now() + REPEATING;

	for (uint64_t done = 0; done < settings.repeats && count_suspects(); done++) {
		if (done == 0)
			say("\nRepeating what was slower than the baseline: %zu of %zu measures",
			    count_suspects(), plan.job_count);
		if (done >= LEAST_REPEATS && clock_now() > deadline)
			return;
		/* Ctrl-C ends the run at the next connection, so that the server sees us go. */
		report_step("repeating");
		wait_seconds(PAUSE);
		for (size_t i = 0; i < plan.job_count; i++)
			if (is_suspect(&plan.jobs[i]))
				run_job(&plan.jobs[i], figure_add_repeat);
	}
}

static void run_plan(void)
{
	client_meet();
	for (uint64_t round = 0; round < settings.rounds; round++)
		run_round(round);
	paths_say();
	repeat_suspects();
	plan.is_complete = true;
	client_quit();
}

static void run(void)
{
	bool serves = is_server();
	int channel = -1;

	results_identify("role", serves ? "server" : "client");
	if (!serves)
		plan_make();
	if ((settings.baseline && !baseline_read(settings.baseline)) ||
	    (common_options.self && !self_fork(&serves, &channel)))
		return;
	if (serves) {
		server_run(channel);
	} else {
		if (client_open(channel) && baseline_suits_adapter(client_adapter()))
			attempt(run_plan);
		client_close();
	}
	self_join();
}

int main(int argc, const char **argv)
{
	report_begin("datperf");

	bool is_usage_good = settings_read(argc, argv);

	if (output_open(is_usage_good, argv))
		run();
	return output_finish();
}
