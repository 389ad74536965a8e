#ifndef TOOLS_DATTEST_RUNNER_H
#define TOOLS_DATTEST_RUNNER_H

/* Patterns are a null-terminated array of shell patterns; a null array selects every case. */
int count_cases(const char *const *patterns);
void list_cases(const char *const *patterns);

/* Prints TAP, and records each case and the verdict. */
void run_cases(const char *const *patterns);

#endif
