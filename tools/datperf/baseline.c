#include "tools/datperf/baseline.h"

#include "tools/lib/options.h"
#include "tools/lib/text_file.h"

#include <json.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In percent. One very slow round of the baseline must not excuse everything. */
static const double MAX_SPREAD = 100;
static const double LEAST_SCORE = 1e-12, MOST_SCORE = 1e12;

static const char *file_name;
static char adapter[256];

static bool refuse(const char *cause)
{
	return fail_usage("the baseline %s %s", file_name, cause);
}

static json_object *parse(const char *text)
{
	size_t size = strlen(text);
	json_tokener *tokener = json_tokener_new();

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);

	json_object *document = json_tokener_parse_ex(tokener, text, (int)size + 1);
	enum json_tokener_error error = json_tokener_get_error(tokener);
	size_t line = 1;

	for (size_t at = 0; at < (size_t)tokener->char_offset && at < size; at++)
		line += text[at] == '\n';
	json_tokener_free(tokener);
	if (error != json_tokener_success)
		fail_usage("the baseline %s is not JSON: line %zu: %s", file_name, line,
			   json_tokener_error_desc(error));
	else if (!document)
		refuse("is not a results file of datperf --json");
	return document;
}

/* NULL if it is missing, or if the parent is no object. */
static json_object *member(json_object *parent, const char *key)
{
	json_object *value = NULL;

	json_object_object_get_ex(parent, key, &value);
	return value;
}

static const char *text_in(json_object *parent, const char *key)
{
	json_object *value = member(parent, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

/* A flag is 0 or 1, and anything else but a number is NAN. */
static double number_in(json_object *parent, const char *key)
{
	json_object *value = member(parent, key);
	json_type type = json_object_get_type(value);

	if (type == json_type_int || type == json_type_double || type == json_type_boolean)
		return json_object_get_double(value);
	return NAN;
}

static bool check_origin(json_object *document)
{
	if (strcmp(text_in(document, "schema"), "dapl-ng-results") != 0)
		return refuse("is not a results file of datperf --json");
	if (strcmp(text_in(document, "tool"), "datperf") != 0)
		return fail_usage("the baseline %s is from \"%.40s\", not from datperf", file_name,
				  text_in(document, "tool"));
	if (number_in(document, "schema_version") != 1)
		return refuse("has a schema_version that is not the number 1");
	if (strcmp(text_in(document, "verdict"), "passed") != 0)
		return fail_usage("the baseline %s is of a run that did not pass: its verdict is "
				  "\"%.40s\"",
				  file_name, text_in(document, "verdict"));
	if (strcmp(text_in(document, "role"), "server") == 0)
		return refuse("is a server's, and only a client has figures");
	return true;
}

/* The choice of operations, measures and sizes shows in the figures. */
static bool check_settings(json_object *theirs)
{
	const struct {
		const char *key;
		double value;
		bool is_flag;
	} ours[] = {
		{ "self", common_options.self, true },
		{ "iters", (double)settings.count, false },
		{ "duration", settings.seconds, false },
		{ "warm-up", (double)settings.warm_up, false },
		{ "tx-depth", (double)settings.window, false },
		{ "bidirectional", settings.both_ways, true },
		{ "reversed", settings.reversed, true },
		{ "events", settings.waits, true },
		{ "check", settings.checks, true },
	};

	for (size_t i = 0; i < sizeof(ours) / sizeof(*ours); i++) {
		const char *key = ours[i].key;
		double value = number_in(theirs, key);

		/* The file has nine digits of a fraction. */
		if (fabs(value - ours[i].value) <= 1e-8 * ours[i].value)
			continue;
		if (isnan(value))
			return fail_usage("the baseline %s has no value for --%s", file_name, key);
		if (ours[i].is_flag)
			return fail_usage("the baseline %s has other settings: it ran %s --%s",
					  file_name, value != 0 ? "with" : "without", key);
		return fail_usage("the baseline %s has other settings: --%s is %.12g there, and "
				  "%.12g here",
				  file_name, key, value, ours[i].value);
	}
	return true;
}

static struct figure *find_figure(const char *name, double size)
{
	for (struct figure *figure = plan.figures; figure < plan.figures + plan.figure_count;
	     figure++)
		if (strcmp(figure->name, name) == 0 && figure->size == size)
			return figure;
	return NULL;
}

static bool take_figure(json_object *theirs)
{
	double size = member(theirs, "bytes") ? number_in(theirs, "bytes") : 0;
	struct figure *figure = find_figure(text_in(theirs, "name"), size);

	if (!figure)
		return fail_usage("the baseline %s has other settings: it has \"%.40s\" of %.0f "
				  "bytes, which this run does not measure",
				  file_name, text_in(theirs, "name"), size);
	if (figure->baseline > 0)
		return fail_usage("the baseline %s has %s twice", file_name, figure->title);

	double score = number_in(theirs, figure_key(figure));
	double spread = fmin(fmax(number_in(theirs, "spread_percent"), 0), MAX_SPREAD);
	double slack = (1 + settings.tolerance / 100) * (1 + spread / 100);

	if (!(score >= LEAST_SCORE && score <= MOST_SCORE))
		return fail_usage("the baseline %s has no usable number for the %s of %s",
				  file_name, figure_key(figure), figure->title);
	figure->baseline = score;
	figure->limit = figure->is_rate ? score / slack : score * slack;
	return true;
}

static bool take_figures(json_object *figures)
{
	if (!json_object_is_type(figures, json_type_array))
		return refuse("has no figures");
	for (size_t i = 0; i < json_object_array_length(figures); i++)
		if (!take_figure(json_object_array_get_idx(figures, i)))
			return false;
	for (size_t i = 0; i < plan.figure_count; i++)
		if (plan.figures[i].baseline == 0)
			return fail_usage("the baseline %s has other settings: it lacks %s",
					  file_name, plan.figures[i].title);
	return true;
}

bool baseline_read(const char *path)
{
	char *text = text_file_read(path);

	file_name = path;

	json_object *document = text ? parse(text) : NULL;
	bool ok = document && check_origin(document) &&
		  check_settings(member(document, "settings")) &&
		  take_figures(member(document, "figures"));

	snprintf(adapter, sizeof(adapter), "%s", text_in(document, "adapter"));
	json_object_put(document);
	free(text);
	return ok;
}

bool baseline_suits_adapter(const char *name)
{
	return !file_name || strcmp(name, adapter) == 0 ||
	       fail_usage("the baseline %s has other settings: its adapter is \"%.64s\", not %s",
			  file_name, adapter, name);
}

const char *regression_words(const struct figure *figure)
{
	static char words[256];

	snprintf(
		words, sizeof(words),
		"%s regressed: %.5g %s at best in %ju tries; the baseline is %.5g, and the limit %.5g",
		figure->title, figure->best, figure_unit(figure),
		(uintmax_t)(figure->round_count + figure->repeats), figure->baseline,
		figure->limit);
	return words;
}

/* Repeats cannot outlast a load that stays. */
static void mention_load(void)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	double load;

	if (getloadavg(&load, 1) == 1 && load > (double)cpus + 1)
		remark("this host is busy, which may be the cause: its load is %.1f, on %ld CPUs",
		       load, cpus);
}

void baseline_judge(void)
{
	const struct figure *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < plan.figure_count; i++) {
		if (!figure_is_worse(&plan.figures[i]))
			continue;
		remark("%s", regression_words(&plan.figures[i]));
		if (count++ == 0)
			first = &plan.figures[i];
	}
	report_step("comparing with the baseline");
	if (!first) {
		say("\nNo figure has regressed from the baseline.");
		return;
	}
	mention_load();
	fail("%zu of %zu figures regressed, the first being %s", count, plan.figure_count,
	     first->title);
}
