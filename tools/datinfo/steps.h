/* What a probe's process does. */
#ifndef TOOLS_DATINFO_STEPS_H
#define TOOLS_DATINFO_STEPS_H

#include "tools/datinfo/probe.h"

/* Stdout and stderr must be one file that can be read back: the libraries' words are found there.
 */
void steps_take(const struct registry *registry, const char *name, enum probe_step last,
		struct probe *probe);

#endif
