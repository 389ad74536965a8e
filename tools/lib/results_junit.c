#include "tools/lib/results_junit.h"

#include "tools/lib/ends.h"
#include "tools/lib/junit.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <string.h>

static const char *text_in(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

/* Returns whether it failed. */
static bool record_case(json_object *entry)
{
	const char *verdict = text_in(entry, "verdict"), *message = text_in(entry, "message");
	enum junit_outcome outcome = strcmp(verdict, "passed") == 0   ? JUNIT_PASSED
				     : strcmp(verdict, "failed") == 0 ? JUNIT_FAILED
								      : JUNIT_SKIPPED;

	junit_case(text_in(entry, "name"),
		   json_object_get_double(json_object_object_get(entry, "elapsed_s")), outcome,
		   message ? message : "not run");
	return outcome == JUNIT_FAILED;
}

static void record_run(const struct failure *failure, double seconds)
{
	const char *name = results_role() ? results_role() : "run";
	char words[FAILURE_WORDS_SIZE];

	if (!failure)
		junit_case(name, seconds, JUNIT_PASSED, NULL);
	else if (failure->status == STATUS_FAILED && !failure->interrupted)
		junit_case(name, seconds, JUNIT_FAILED, failure_words(failure, words));
	else
		junit_case(name, seconds, JUNIT_ERROR, failure_words(failure, words));
}

void results_write_junit(json_object *cases, double seconds)
{
	const struct failure *failure = report_failure();
	const size_t count = json_object_array_length(cases);
	bool has_failed_case = false;

	junit_suite(report_tool(), seconds);
	ends_to_junit();
	for (size_t i = 0; i < count; i++)
		has_failed_case |= record_case(json_object_array_get_idx(cases, i));
	if (count == 0 || (failure && (!has_failed_case || report_interrupted())))
		record_run(failure, seconds);
	junit_write(NULL);
}
