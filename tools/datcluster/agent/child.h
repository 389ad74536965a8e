/* A process that an agent starts and watches, so that the agent outlives a crash or a hang. */
#ifndef TOOLS_DATCLUSTER_AGENT_CHILD_H
#define TOOLS_DATCLUSTER_AGENT_CHILD_H

#include "tools/datcluster/agents.h"

#include <stdint.h>
#include <sys/types.h>

enum {
	CHILD_CHANNEL = 3 /* in the child, its end of the socket */
};

/* All zeros is none. */
struct child {
	pid_t pid;
	int channel;
};

/*
 * As fork. In the child, stdout and stderr are one file in memory, and nothing else of the agent's
 * is open but the channel.
 */
pid_t child_fork(struct child *child);

enum child_news {
	CHILD_SPOKE, /* or ended: read the channel */
	CHILD_SILENT,
	CHILD_UNWANTED, /* the coordinator has gone */
};

enum child_news child_await(const struct child *child, const struct coordinator *coordinator,
			    double seconds);

/* Kills it if it still runs, and returns its wait status. Harmless on none. */
int child_end(struct child *child);

#endif
