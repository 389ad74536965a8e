/* An RDMA port's files in sysfs, and those of its counters that rise when a packet is lost. */
#ifndef TOOLS_LIB_PORT_COUNTERS_H
#define TOOLS_LIB_PORT_COUNTERS_H

#include "tools/lib/flow.h"

#include <stddef.h>

enum {
	PORT_COUNTERS = 9
};

/* They count for every program on the host. */
struct port_counters {
	bool exist;
	int64_t values[PORT_COUNTERS];
};

/* One lost packet can raise several counters, so the highest speaks for all. */
struct port_losses {
	uint32_t in, out;
	const char *counter; /* the one that rose most, or "" */
};

/* The first line of a file, without its end. False, and empty, if there is none. */
bool read_line(const char *path, char *text, size_t size);
/* The same for a file in the port's folder. */
bool port_read_line(const struct rdma_port *port, const char *file, char *text, size_t size);

struct port_counters port_counters_read(const struct rdma_port *port);
struct port_losses port_losses_between(const struct port_counters *before,
				       const struct port_counters *after);

uint32_t counter_rise(int64_t before, int64_t after);

#endif
