/* Asks this host's datinfo why its adapter does not work. */
#ifndef TOOLS_DATCLUSTER_AGENT_CHECKUP_H
#define TOOLS_DATCLUSTER_AGENT_CHECKUP_H

#include "tools/datcluster/agents.h"
#include "tools/datcluster/protocol.h"

/* Replaces the reply's message, if datinfo is beside this program and finds a fault. */
void checkup_explain(const struct coordinator *coordinator, const struct order *order,
		     struct reply *reply);

#endif
