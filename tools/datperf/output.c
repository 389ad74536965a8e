#include "tools/datperf/output.h"

#include "tools/datperf/baseline.h"
#include "tools/datperf/client.h"
#include "tools/lib/ends.h"
#include "tools/lib/junit.h"
#include "tools/lib/options.h"
#include "tools/lib/outfile.h"
#include "tools/lib/paths.h"
#include "tools/lib/results.h"

#include <errno.h>
#include <json.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static struct outfile csv = { .option = "csv", .what = "the CSV file" };
static struct outfile svg = { .option = "svg", .what = "the chart" };

/* Empty unless the results are to replace the baseline. */
static char replaced[PATH_MAX], replacement[PATH_MAX + sizeof(".new")];

/* After a mistake we may not have read --baseline, so any second mention of the file counts. */
static bool is_named_twice(const char *path, const char **argv)
{
	int mentions = 0;

	for (; *argv; argv++) {
		const char *value = (*argv)[0] == '-' ? strchr(*argv, '=') : NULL;

		mentions += is_same_file(path, value ? value + 1 : *argv);
	}
	return mentions > 1;
}

static bool open_results(const char *path)
{
	if (!settings.baseline || !is_same_file(path, settings.baseline))
		return results_open(path);
	if (!realpath(path, replaced))
		return fail_usage("cannot read the baseline %s: %s", path, strerror(errno));
	snprintf(replacement, sizeof(replacement), "%s.new", replaced);
	return results_open(replacement);
}

static bool spares_baseline(const char *path)
{
	return !settings.baseline || !is_same_file(path, settings.baseline) ||
	       fail_usage("%s is the baseline, so no report may be written to it", path);
}

static bool open_junit(const char *path)
{
	return spares_baseline(path) && junit_open(path, "datperf");
}

static bool open_csv(const char *path)
{
	return spares_baseline(path) && outfile_open(&csv, path);
}

static bool open_svg(const char *path)
{
	return spares_baseline(path) && outfile_open(&svg, path);
}

bool output_open(bool is_usage_good, const char **argv)
{
	const struct {
		const char *path;
		bool (*open)(const char *path);
	} files[] = {
		{ common_options.json, open_results },
		{ common_options.junit, open_junit },
		{ settings.csv, open_csv },
		{ settings.svg, open_svg },
	};
	bool ok = is_usage_good;

	for (size_t i = 0; i < sizeof(files) / sizeof(*files); i++)
		if (files[i].path && (is_usage_good || !is_named_twice(files[i].path, argv)))
			ok = files[i].open(files[i].path) && ok;
	return ok;
}

const char *verdict_of(const struct figure *figure)
{
	if (!figure->round_count || (figure_is_worse(figure) && !plan.is_complete))
		return "not_run";
	return figure_is_worse(figure) ? "failed" : "passed";
}

const char *peer_name(void)
{
	return settings.host ? settings.host : "self";
}

static void record_figure(const struct figure *figure)
{
	const struct latency *times = &figure_median(figure)->latency;
	const struct flow *flow = &figure_median(figure)->flow;
	const struct quantity spread = { "spread_percent", figure_spread(figure) };
	/* A quantity with no name ends the list. */
	const struct quantity bytes = { figure->size ? "bytes" : NULL, figure->size };

	if (figure->is_rate)
		RESULTS_FIGURE(figure->name, { "count", (double)flow->count }, bytes,
			       { "total_us", flow->seconds * MICROSECONDS },
			       { "mb_per_s", flow->mb_per_second }, { "per_s", flow->per_second },
			       spread);
	else
		RESULTS_FIGURE(figure->name, { "count", (double)times->count },
			       { "min_us", times->min }, { "mean_us", times->mean },
			       { "median_us", times->median }, { "p99_us", times->p99 },
			       { "max_us", times->max }, spread, bytes);
}

static void record_case(const struct figure *figure)
{
	const char *verdict = verdict_of(figure);
	bool has_failed = strcmp(verdict, "failed") == 0;
	const char *message = has_failed ? regression_words(figure) : NULL;

	results_case(figure->title, verdict, message, figure->seconds);
	if (strcmp(verdict, "not_run") == 0)
		junit_case(figure->title, figure->seconds, JUNIT_SKIPPED, "the run ended early");
	else
		junit_case(figure->title, figure->seconds, has_failed ? JUNIT_FAILED : JUNIT_PASSED,
			   message);
}

static void record_score(const struct figure *figure)
{
	char score[32];

	snprintf(score, sizeof(score), "%.5g %s", figure_score(figure), figure_unit(figure));
	junit_property(figure->title, score);
}

static json_object *comparison_of(const struct figure *figure)
{
	json_object *entry = json_object_new_object();

	json_object_object_add(entry, "name", results_text(figure->title));
	json_object_object_add(entry, "number", results_text(figure_key(figure)));
	json_object_object_add(entry, "baseline", results_number(figure->baseline));
	json_object_object_add(entry, "limit", results_number(figure->limit));
	json_object_object_add(entry, "best", results_number(figure->best));
	json_object_object_add(entry, "repeats", results_number((double)figure->repeats));
	return entry;
}

static void record_all(void)
{
	json_object *comparisons = json_object_new_array();
	double seconds = 0;

	for (size_t i = 0; i < plan.figure_count; i++)
		seconds += plan.figures[i].seconds;
	junit_suite("datperf", seconds);
	junit_property("adapter", client_adapter());
	junit_property("peer", peer_name());
	junit_property("connection_path", paths_name(paths_counted()));
	ends_to_junit();
	for (const struct figure *figure = plan.figures; figure < plan.figures + plan.figure_count;
	     figure++) {
		record_case(figure);
		if (!figure->round_count)
			continue;
		record_figure(figure);
		record_score(figure);
		if (figure->baseline > 0)
			json_object_array_add(comparisons, comparison_of(figure));
	}
	results_put("comparisons", comparisons);
}

static int replace_baseline(int status)
{
	if (status != STATUS_PASSED) {
		remark("the baseline is unchanged, and this run's results are in %s", replacement);
		return status;
	}
	if (rename(replacement, replaced) == 0)
		return status;
	remark("cannot replace %s with %s: %s", replaced, replacement, strerror(errno));
	return STATUS_FAILED;
}

int output_finish(void)
{
	/* A regression is the failure of its own case, and not of the run. */
	const struct failure *failure = report_failure();

	if (!failure && settings.baseline)
		baseline_judge();
	report_step("writing the reports");
	results_put("comparisons", json_object_new_array());
	/* A server has no figures, and gets the usual JUnit file. */
	if (!is_server()) {
		record_all();
		junit_write(failure ? failure->message : NULL);
	}
	if (csv.stream)
		outfile_write(&csv, csv_print, NULL);
	if (svg.stream)
		outfile_write(&svg, chart_print, NULL);
	return replacement[0] ? replace_baseline(report_end()) : report_end();
}
