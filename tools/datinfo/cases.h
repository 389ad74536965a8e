/* What --junit reports: a suite for each adapter that was tried, and one for the rest of the run.
 */
#ifndef TOOLS_DATINFO_CASES_H
#define TOOLS_DATINFO_CASES_H

#include "tools/datinfo/probe.h"
#include "tools/lib/junit.h"

/* Refuses a path that is dat.conf, a trace or one of the inputs, which end with NULL. */
bool cases_open(const char *path, const char *const *inputs);

void cases_add_adapter(const struct registry *registry, const char *name, const struct probe *probe,
		       enum junit_outcome if_faulty);
void cases_add_fault(const char *name, const struct fault *fault, const char *advice);

/* Adds the document's error, problems and findings, and writes the file. Returns the status. */
enum exit_status cases_write(enum exit_status status);

#endif
