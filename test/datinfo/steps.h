/* What a probe's process does. */
#ifndef DATINFO_STEPS_H
#define DATINFO_STEPS_H

#include "test/datinfo/probe.h"

/* Stdout and stderr must be one file that can be read back: the libraries' words are found there.
 */
void steps_take(const struct survey *survey, const char *name, enum probe_step last,
		struct probe *probe);

#endif
