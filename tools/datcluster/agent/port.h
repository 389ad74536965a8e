/* What the kernel knows of the port behind an open adapter. */
#ifndef TOOLS_DATCLUSTER_AGENT_PORT_H
#define TOOLS_DATCLUSTER_AGENT_PORT_H

#include "tools/datcluster/protocol.h"
#include "tools/lib/client.h"

/* The first line of a file, without its end. False, and empty, if there is none. */
bool read_line(const char *path, char *text, size_t size);

/* The same for a file in an RDMA port's folder of sysfs. */
bool port_read(const struct adapter *adapter, const char *file, char *text, size_t size);

bool port_is_tcp(const struct adapter *adapter);

/* That of its interface, or on InfiniBand its own. 0 if it is not known. */
uint32_t port_mtu(const struct adapter *adapter);

#endif
