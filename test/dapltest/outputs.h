/* Keeps the files that dapltest writes apart from those that it reads. */
#ifndef TEST_DAPLTEST_OUTPUTS_H
#define TEST_DAPLTEST_OUTPUTS_H

#include <stdbool.h>

/*
 * Reports bad usage if an --OPTION names the script (which may be NULL) or a --plan. It reads the
 * raw words, because reports are written even when the command line does not parse.
 */
bool output_spares_inputs(const char **words, const char *option, const char *script);

#endif
