/* Plans: JSON whose blocks cross values into cases. docs/matrix.md has the format. */
#ifndef TEST_DAPLTEST_PLAN_H
#define TEST_DAPLTEST_PLAN_H

#include "test/dapltest/matrix_case.h"

#include <stddef.h>

enum {
	MAX_CASES = 20000
};

struct plan {
	char name[256];
	size_t count;
	struct matrix_case cases[MAX_CASES];
};

/*
 * Reads a file, or the built-in plan if the path is NULL, and keeps the cases whose names match
 * the filter, if there is one. Any fault is bad usage, and so is having no case left.
 */
bool plan_read(struct plan *plan, const char *path, const char *filter);

#endif
