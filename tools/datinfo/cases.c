#include "tools/datinfo/cases.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/lib/options.h"
#include "tools/lib/outfile.h"
#include "tools/lib/timing.h"

static double began;
static bool has_cases, has_failure;

static bool spares(const char *path, const char *input)
{
	if (strcmp(input, "-") == 0)
		input = "/dev/stdin";
	return !is_same_file(path, input) ||
	       fail_usage("--junit would overwrite %s, which is being read", path);
}

/* As --json takes no file, it is easy to write "--trace --junit a.trace b.trace". */
static bool spares_traces(const char *path)
{
	static const char start[] = "{\"version\":";
	char head[sizeof(start)] = "";
	struct stat status;
	bool is_file =
		strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
	FILE *file = is_file ? fopen(path, "re") : NULL;
	bool is_trace = file && fgets(head, sizeof(head), file) && strcmp(head, start) == 0;

	if (file)
		fclose(file);
	return !is_trace ||
	       fail_usage(
		       "--junit would overwrite %s, which is a trace; name the report's file after --junit",
		       path);
}

bool cases_open(const char *path, const char *const *inputs)
{
	bool ok = true;

	for (; ok && *inputs; inputs++)
		ok = spares(path, *inputs);
	common_options.json = output_is_json ? "-" : NULL; /* so that only one takes stdout */
	began = clock_now();
	return ok && spares_traces(path) && junit_open(path, report_tool());
}

static void add_suite(const char *name, double seconds, const struct identity *identity)
{
	struct message title = { 0 };

	message_append(&title, "%s %s", report_tool(), name);
	junit_suite(title.text, seconds);
	identity_to_junit(identity, "self");
}

static void add_case(const char *name, double seconds, enum junit_outcome outcome, const char *why)
{
	junit_case(name, seconds, outcome, why);
	has_cases = true;
	has_failure |= outcome == JUNIT_FAILED;
}

static struct message words_of(const struct fault *fault, const char *advice)
{
	struct message words = { 0 };

	if (fault->kind != FAULT_NONE)
		message_append(&words, "%s: %s. %s", fault_title(fault->kind), fault->cause,
			       advice);
	return words;
}

void cases_add_adapter(const struct registry *registry, const char *name, const struct probe *probe,
		       enum junit_outcome if_faulty)
{
	const struct fault *fault = &probe->fault;

	if (!junit_is_due())
		return;
	add_suite(name, probe->seconds, &probe->identity);
	add_case(name, probe->seconds, fault->kind == FAULT_NONE ? JUNIT_PASSED : if_faulty,
		 words_of(fault, fault_advice(registry, name, fault->kind).text).text);
}

void cases_add_fault(const char *name, const struct fault *fault, const char *advice)
{
	const struct identity host = identity_of(NULL);

	add_suite(name, 0, &host);
	add_case(name, 0, JUNIT_FAILED, words_of(fault, advice).text);
}

static void add_problems(json_object *problems)
{
	for (size_t i = 0; problems && i < json_object_array_length(problems); i++) {
		json_object *problem = json_object_array_get_idx(problems, i);
		struct message place = { 0 };

		message_append(&place, "%s:%s", text_of(problem, "file"), text_of(problem, "line"));
		add_case(place.text, 0, JUNIT_FAILED, text_of(problem, "message"));
	}
}

static void add_findings(json_object *findings)
{
	for (size_t i = 0; findings && i < json_object_array_length(findings); i++) {
		json_object *finding = json_object_array_get_idx(findings, i);
		struct message name = { 0 }, why = { 0 };

		message_append(&name, "%s", text_of(finding, "kind"));
		if (text_of(finding, "number"))
			message_append(&name, ": adapter %s, %s %s", text_of(finding, "adapter"),
				       text_of(finding, "object"), text_of(finding, "number"));
		message_append(&why, "%s %s", text_of(finding, "cause"),
			       text_of(finding, "advice"));
		add_case(name.text, 0, JUNIT_FAILED, why.text);
	}
}

static void add_run(enum exit_status status)
{
	const char *mode = text_of(document, "mode"), *error = text_of(document, "error");
	const struct identity host = identity_of(NULL);
	const double seconds = clock_now() - began;

	add_suite(mode, seconds, &host);
	add_problems(json_object_object_get(document, "problems"));
	add_findings(json_object_object_get(document, "findings"));
	if (status == STATUS_PASSED)
		add_case(mode, seconds, JUNIT_PASSED, NULL);
	else if (error || !has_failure)
		add_case(mode, seconds, status == STATUS_FAILED ? JUNIT_FAILED : JUNIT_ERROR,
			 error);
}

enum exit_status cases_write(enum exit_status status)
{
	if (!junit_is_due())
		return status;
	if (!has_cases || (status != STATUS_PASSED && !has_failure))
		add_run(status);
	return junit_write(NULL) || status != STATUS_PASSED ? status : STATUS_FAILED;
}
