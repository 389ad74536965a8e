/* What runs on each host. */
#ifndef TOOLS_DATCLUSTER_AGENT_AGENT_H
#define TOOLS_DATCLUSTER_AGENT_AGENT_H

#include "tools/datcluster/agents.h"

/* Carries out orders until there are no more. */
void agent_serve(const struct coordinator *given);

#endif
