#include "config.h"

#include "tools/lib/results.h"

#include "tools/lib/ends.h"
#include "tools/lib/junit.h"
#include "tools/lib/number.h"
#include "tools/lib/outfile.h"
#include "tools/lib/paths.h"
#include "tools/lib/report.h"
#include "tools/lib/results_junit.h"
#include "tools/lib/timing.h"

#include <errno.h>
#include <json.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
	SCHEMA_VERSION = 1
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the document */
static json_object *document, *settings, *figures, *attributes, *cases, *ends;
static double began;
static FILE *file;
static const char *file_name;
static bool rewritable;

json_object *results_text(const char *text)
{
	char *clean = text && text[0] ? strdup(text) : NULL;

	if (!clean)
		return NULL;
	text_clean(clean, true);

	json_object *object = json_object_new_string(clean);

	free(clean);
	return object;
}

/* JSON has no infinity, and a count should not read as 100.0. */
json_object *results_number(double value)
{
	char digits[32];

	if (!isfinite(value))
		return NULL;
	snprintf(digits, sizeof(digits), "%.*g", value == floor(value) ? 17 : 9, value);
	return json_object_new_double_s(value, digits);
}

static json_object *put(json_object *parent, const char *key, json_object *value)
{
	pthread_mutex_lock(&lock);
	json_object_object_add(parent, key, value);
	pthread_mutex_unlock(&lock);
	return value;
}

void results_begin(void)
{
	char stamp[32];
	struct tm utc;
	time_t now = time(NULL);

	began = clock_now();
	strftime(stamp, sizeof(stamp), "%FT%TZ", gmtime_r(&now, &utc));
	document = json_object_new_object();
	put(document, "schema", results_text("dapl-ng-results"));
	put(document, "schema_version", results_number(SCHEMA_VERSION));
	put(document, "tool", results_text(report_tool()));
	put(document, "tool_version", results_text(PACKAGE_VERSION));
	put(document, "verdict", results_text("unfinished"));
	put(document, "exit_status", NULL);
	put(document, "error", NULL);
	put(document, "role", NULL);
	put(document, "adapter", NULL);
	put(document, "peer", NULL);
	ends = put(document, "ends", json_object_new_array());
	put(document, "connection_path", NULL);
	put(document, "connections_by_path", json_object_new_object());
	put(document, "started", results_text(stamp));
	put(document, "elapsed_s", NULL);
	settings = put(document, "settings", json_object_new_object());
	attributes = put(document, "attributes", json_object_new_object());
	figures = put(document, "figures", json_object_new_array());
	put(document, "timings", json_object_new_object());
	cases = put(document, "cases", json_object_new_array());
}

void results_identify(const char *key, const char *text)
{
	put(document, key, results_text(text));
}

const char *results_role(void)
{
	return json_object_get_string(json_object_object_get(document, "role"));
}

void results_put(const char *key, json_object *value)
{
	put(document, key, value);
}

void results_setting_flag(const char *key, bool value)
{
	put(settings, key, json_object_new_boolean(value));
}

void results_setting_number(const char *key, uint64_t value)
{
	put(settings, key, new_whole_number(value));
}

void results_setting_seconds(const char *key, double seconds)
{
	put(settings, key, results_number(seconds));
}

void results_setting_text(const char *key, const char *text)
{
	put(settings, key, results_text(text));
}

void results_attribute(const char *key, const char *text)
{
	char clean[256];

	snprintf(clean, sizeof(clean), "%s", key);
	text_clean(clean, true);
	put(attributes, clean, results_text(text));
}

void results_figure(const char *name, const struct quantity *quantities)
{
	if (!file)
		return;

	json_object *figure = json_object_new_object();

	put(figure, "name", results_text(name));
	for (; quantities->name; quantities++)
		put(figure, quantities->name, results_number(quantities->value));
	pthread_mutex_lock(&lock);
	json_object_array_add(figures, figure);
	pthread_mutex_unlock(&lock);
}

void results_case(const char *name, const char *verdict, const char *message, double seconds)
{
	if (!file && !junit_is_due())
		return;

	json_object *entry = json_object_new_object();

	put(entry, "name", results_text(name));
	put(entry, "verdict", results_text(verdict));
	put(entry, "message", results_text(message));
	put(entry, "elapsed_s", results_number(seconds));
	pthread_mutex_lock(&lock);
	json_object_array_add(cases, entry);
	pthread_mutex_unlock(&lock);
}

static bool print_document(void)
{
	const int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

	if (rewritable && (fseek(file, 0, SEEK_SET) != 0 || ftruncate(fileno(file), 0) != 0))
		return false;
	pthread_mutex_lock(&lock);
	fprintf(file, "%s\n", json_object_to_json_string_ext(document, style));
	pthread_mutex_unlock(&lock);
	return fflush(file) == 0 && !ferror(file);
}

bool results_open(const char *path)
{
	struct stat status;

	if (file)
		return true;
	if (!outfile_spares_conf("json", path))
		return false;
	file_name = path;
	if (strcmp(path, "-") == 0) {
		/* The document gets stdout to itself. */
		file = fdopen(dup(STDOUT_FILENO), "w");
		dup2(STDERR_FILENO, STDOUT_FILENO);
	} else {
		file = fopen(path, "we");
		rewritable = file && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
	}
	/* A run that is killed must leave neither an earlier verdict nor a broken document. */
	if (file && (!rewritable || print_document()))
		return true;
	return fail("cannot write the results to %s: %s", path, strerror(errno));
}

static void put_timings(void)
{
	json_object *timings = put(document, "timings", json_object_new_object());
	const char *label;

	for (size_t i = 0; (label = timing_label(i)); i++) {
		struct timing_summary summary = timing_summary(label);
		json_object *timing = put(timings, label, json_object_new_object());

		put(timing, "count", results_number((double)summary.count));
		put(timing, "total_us", results_number(summary.total_us));
		put(timing, "median_us", results_number(summary.median_us));
		put(timing, "p99_us", results_number(summary.p99_us));
		put(timing, "max_us", results_number(summary.max_us));
	}
}

static void put_paths(const struct paths *paths)
{
	json_object *counts = put(document, "connections_by_path", json_object_new_object());

	put(document, "connection_path", results_text(paths_name(paths)));
	for (size_t i = 0; i < paths->count; i++)
		put(counts, paths->tallies[i].name,
		    new_whole_number(paths->tallies[i].connections));
}

static void put_verdict(const struct failure *failure)
{
	static const char *const verdicts[] = { "passed", "failed", "bad_usage", "cannot_start" };
	enum exit_status status = failure ? failure->status : STATUS_PASSED;

	put(document, "verdict",
	    results_text(failure && failure->interrupted ? "interrupted" : verdicts[status]));
	put(document, "exit_status", results_number(status));
	if (!failure)
		return;

	json_object *error = put(document, "error", json_object_new_object());

	put(error, "step", results_text(failure->step));
	put(error, "peer", results_text(failure->peer));
	put(error, "message", results_text(failure->message));
}

bool results_write(void)
{
	const double seconds = clock_now() - began;

	/* First, so that the JSON can tell if it fails. */
	if (junit_is_due())
		results_write_junit(cases, seconds);
	if (report_failure())
		junit_retract_pass(report_failure()->message);
	if (!file)
		return true;
	put_verdict(report_failure());
	put(document, "elapsed_s", results_number(seconds));
	put_timings();
	put_paths(paths_counted());
	if (json_object_object_get(document, "ends") == ends) /* datcluster lists its own */
		put(document, "ends", ends_to_json());
	if (print_document())
		return true;
	remark("cannot write the results to %s: %s", file_name, strerror(errno));
	junit_retract_pass("cannot write the JSON results");
	return false;
}
