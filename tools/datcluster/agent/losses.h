/* Lost packets, by the counters of this process's TCP socket or of the RDMA port. */
#ifndef TOOLS_DATCLUSTER_AGENT_LOSSES_H
#define TOOLS_DATCLUSTER_AGENT_LOSSES_H

#include "tools/datcluster/protocol.h"
#include "tools/lib/client.h"
#include "tools/lib/port_counters.h"

struct losses {
	uint32_t packet_size; /* the most data in one; 0 if there are no packets */
	int64_t resent;       /* by TCP, less those that proved needless */
	struct port_counters port;
};

struct losses losses_read(const struct adapter *adapter);

/* What was lost between two readings, while each end sent that many messages of that size. */
struct traffic losses_between(const struct losses *before, const struct losses *after,
			      uint64_t count, uint32_t size);

#endif
