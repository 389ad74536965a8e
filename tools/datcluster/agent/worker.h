/* The process that opens the adapter for one order to describe it, or for one end of one pair. */
#ifndef TOOLS_DATCLUSTER_AGENT_WORKER_H
#define TOOLS_DATCLUSTER_AGENT_WORKER_H

#include "tools/datcluster/protocol.h"

#include <stdnoreturn.h>

/* The bytes that a worker writes to its channel. */
enum worker_news {
	WORKER_ALIVE = 'a',
	WORKER_LISTENING = 'l', /* it then reads the order to test */
	WORKER_DONE = 'd',
};

/* The reply is in memory that the agent shares, so that it survives a crash. */
noreturn void worker_run(const struct order *order, struct reply *reply);

#endif
