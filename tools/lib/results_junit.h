/* The JUnit file of a tool that makes none of its own. */
#ifndef TOOLS_LIB_RESULTS_JUNIT_H
#define TOOLS_LIB_RESULTS_JUNIT_H

#include <json.h>

/* `cases` is that member of the results. With none, the run itself is the one case. */
void results_write_junit(json_object *cases, double seconds);

#endif
