/* Keeps the files that dapltest writes apart from those that it reads. */
#ifndef TEST_DAPLTEST_OUTPUTS_H
#define TEST_DAPLTEST_OUTPUTS_H

#include <stdbool.h>

/* Whether writing to the one would destroy the other. "-" is no file. */
bool is_same_file(const char *one, const char *other);

/*
 * Bad usage if any --OPTION among the words names the script, which may be NULL, or a --plan.
 * It looks at the bare words, since even a command line that is wrong gets its reports written.
 */
bool output_spares_inputs(const char **words, const char *option, const char *script);

#endif
