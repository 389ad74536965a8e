/* The matrix's results as JUnit XML. */
#include "test/dapltest/matrix_report.h"
#include "test/dapltest/settings.h"
#include "tools/lib/ends.h"
#include "tools/lib/junit.h"
#include "tools/lib/report.h"

#include <stdio.h>

static const char CLASS[] = "dapltest.matrix";

static void record_suite(const struct matrix_run *run)
{
	static const enum junit_outcome outcomes[VERDICTS] = { JUNIT_SKIPPED, JUNIT_PASSED,
							       JUNIT_FAILED, JUNIT_SKIPPED };
	char seed[32];

	snprintf(seed, sizeof(seed), "%ju", (uintmax_t)settings.seed);
	junit_suite(run->plan->name[0] ? run->plan->name : CLASS, run->seconds);
	junit_property("adapter", run->adapter);
	junit_property("peer", run->peer);
	junit_property("seed", seed);
	ends_to_junit();
	for (size_t i = 0; i < run->plan->count; i++) {
		const struct case_result *result = &run->results[i];
		const char *words = result_words(result);

		junit_case(case_name(&run->plan->cases[i]), result->seconds,
			   outcomes[result->verdict], words ? words : "not run");
	}
}

bool matrix_junit_open(const char *path)
{
	static struct plan no_plan;

	/* So that a killed run leaves its seed. */
	record_suite(&(struct matrix_run){ &no_plan, NULL, "", "", 0 });
	return junit_open(path, CLASS);
}

bool matrix_junit_finish(const struct matrix_run *run)
{
	const struct failure *failure = report_failure();

	record_suite(run);
	return junit_write(failure ? failure->message : NULL);
}
