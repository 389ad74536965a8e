#include "tools/datcluster/agent/losses.h"

#include "tools/datcluster/agent/port.h"
#include "tools/lib/datagram.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Our own socket's counters leave out whatever else the host is doing. */
static void add_socket(const struct net_flow *flow, void *context)
{
	struct losses *losses = context;

	if (flow->tcp.is_connecting)
		return;
	losses->packet_size = flow->tcp.segment_size;
	losses->resent += flow->tcp.resent;
}

/* Such a file has a line of names and then a line of numbers, for each protocol. */
static int64_t read_kernel_counter(const char *path, const char *wanted)
{
	FILE *file = fopen(path, "re");
	char names[8192], numbers[sizeof(names)];
	int64_t value = 0;

	while (file && fgets(names, sizeof(names), file) && fgets(numbers, sizeof(numbers), file)) {
		char *rest_of_names = names, *rest_of_numbers = numbers;

		for (const char *name, *number; (name = strsep(&rest_of_names, " \n")) &&
						(number = strsep(&rest_of_numbers, " \n"));)
			if (strcmp(name, wanted) == 0)
				value = strtoll(number, NULL, 10);
	}
	if (file)
		fclose(file);
	return value;
}

static void read_port(const struct adapter *adapter, struct losses *losses)
{
	const struct rdma_port port = port_of(adapter);
	char text[32];

	losses->packet_size = (uint32_t)adapter_mtu(adapter);
	losses->port = port_counters_read(&port);
	/* siw has none, and sends on the kernel's own sockets. */
	if (losses->port.exist || !port_read_line(&port, "../../node_type", text, sizeof(text)) ||
	    !strstr(text, "RNIC"))
		return;
	losses->packet_size = port_mtu(adapter);
	losses->resent = read_kernel_counter("/proc/net/snmp", "RetransSegs") -
			 read_kernel_counter("/proc/net/netstat", "TCPDSACKRecvSegs");
}

struct losses losses_read(const struct adapter *adapter)
{
	struct losses losses = { 0 };

	if (port_is_tcp(adapter))
		sockets_visit(add_socket, &losses);
	else
		read_port(adapter, &losses);
	return losses;
}

struct traffic losses_between(const struct losses *before, const struct losses *after,
			      uint64_t count, uint32_t size)
{
	const struct port_losses lost = port_losses_between(&before->port, &after->port);
	struct traffic traffic = { .lost_in = lost.in,
				   .lost_out = MAX(lost.out,
						   counter_rise(before->resent, after->resent)) };

	if (after->packet_size)
		traffic.packets = (uint32_t)(count * howmany(size, after->packet_size));
	snprintf(traffic.counter, sizeof(traffic.counter), "%s", lost.counter);
	return traffic;
}
