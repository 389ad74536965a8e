/* What the kernel knows of the port behind an open adapter. */
#ifndef TOOLS_DATCLUSTER_AGENT_PORT_H
#define TOOLS_DATCLUSTER_AGENT_PORT_H

#include "tools/datcluster/protocol.h"
#include "tools/lib/client.h"
#include "tools/lib/port_counters.h"

struct rdma_port port_of(const struct adapter *adapter);

bool port_is_tcp(const struct adapter *adapter);

/* That of its interface, or on InfiniBand its own. 0 if it is not known. */
uint32_t port_mtu(const struct adapter *adapter);

#endif
