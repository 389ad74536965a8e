/* What a probe's process does. */
#ifndef TOOLS_DATINFO_STEPS_H
#define TOOLS_DATINFO_STEPS_H

#include "tools/datinfo/probe.h"

/* Stdout and stderr must be one readable file, from which we take the libraries' messages. */
void steps_take(const struct registry *registry, const char *name, enum probe_step last,
		struct probe *probe);

#endif
