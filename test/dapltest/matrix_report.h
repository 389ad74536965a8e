/* What a run of the matrix shows: a grid, the JSON results and a JUnit file. */
#ifndef TEST_DAPLTEST_MATRIX_REPORT_H
#define TEST_DAPLTEST_MATRIX_REPORT_H

#include "test/dapltest/plan.h"

struct matrix_run {
	const struct plan *plan;
	const struct case_result *results; /* one for each case */
	const char *adapter, *peer;        /* empty while unknown */
	double seconds;
};

void matrix_count(const struct matrix_run *run, size_t counts[VERDICTS]);

/* Prints the grid, the reasons for skips and the totals, and lists the cases in the results. */
void matrix_print(const struct matrix_run *run);

/* Replaces the file at once with one that says "unfinished", as a killed run should leave it. */
bool matrix_junit_open(const char *path);
/* A failure that has been reported by now is the run's own, and is written as an error. */
bool matrix_junit_finish(const struct matrix_run *run);

#endif
