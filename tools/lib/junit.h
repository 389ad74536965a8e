/*
 * The file that --junit writes. A tool records suites and cases from one thread, and they are
 * counted here. Text may hold any bytes, is copied, and may be NULL.
 *
 * A tool that records nothing gets a suite from its results: see results.h.
 *
 *	junit_suite("links", seconds);
 *	junit_case("first", seconds, JUNIT_FAILED, "too slow");
 *	junit_write(NULL);
 */
#ifndef TOOLS_LIB_JUNIT_H
#define TOOLS_LIB_JUNIT_H

#include <stdbool.h>

enum junit_outcome {
	JUNIT_PASSED,
	JUNIT_FAILED,
	JUNIT_SKIPPED,
	JUNIT_ERROR, /* the run itself went wrong */
	JUNIT_OUTCOMES
};

/*
 * Replaces the file at once with what is recorded so far and the error "unfinished", as a killed
 * run should leave it. "-" is stdout. Every case gets the class name, which must stay valid.
 * A later call keeps the path of the first.
 */
bool junit_open(const char *path, const char *class_name);

/* Begins a suite. The properties and cases that follow are its own. */
void junit_suite(const char *name, double seconds);
void junit_property(const char *name, const char *value);
/* The message says why it did not pass. */
void junit_case(const char *name, double seconds, enum junit_outcome outcome, const char *message);

/*
 * Replaces the file, if one was opened, with what is recorded, and forgets that. An error, such as
 * "interrupted", adds a case named "run" that has it.
 */
bool junit_write(const char *error);
/* The run has failed after all. Adds that error to a file that shows a pass, if it is rewritable.
 */
void junit_retract_pass(const char *error);
/* Whether a file was opened, and junit_write has yet to be called. */
bool junit_is_due(void);

#endif
