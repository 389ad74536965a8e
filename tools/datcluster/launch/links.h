/* The coordinator's end of the lines to agents that are its children, or are started by them. */
#ifndef TOOLS_DATCLUSTER_LAUNCH_LINKS_H
#define TOOLS_DATCLUSTER_LAUNCH_LINKS_H

#include "tools/datcluster/agents.h"

#include <sys/types.h>

enum {
	DESCRIPTORS_PER_LINK = 2
};

/*
 * Fills in the agents, but for their names. The child is what messages call each process.
 * Whatever the result, dismiss undoes it.
 */
bool links_open(struct agents *agents, size_t count, const char *child);

/* As fork. The child's standard streams are that agent's link, and the input comes first. */
pid_t links_fork(size_t index, const char *input);

/* An exchange in two steps. The second is true once no reply is awaited, and may be repeated. */
void links_send(void);
bool links_listen(double seconds);

#endif
