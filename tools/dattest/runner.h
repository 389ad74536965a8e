#ifndef TOOLS_DATTEST_RUNNER_H
#define TOOLS_DATTEST_RUNNER_H

#include <stdbool.h>

/* Patterns are a null-terminated array of shell patterns; a null array selects every case. */
int count_cases(const char *const *patterns);
void list_cases(const char *const *patterns);

/* Tries the adapter in a child process, and says on stderr why it does not open. */
bool prepare_run(void);

/* Prints TAP and returns the number of failures. */
int run_cases(const char *const *patterns);
/* Writes the user's own text to stderr, with '?' for each control character. */
void print_subject(const char *text);

#endif
