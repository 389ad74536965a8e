#include "tools/datcluster/agent/losses.h"

#include "tools/datcluster/agent/port.h"
#include "tools/lib/datagram.h"

#include <dirent.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Linux 4.19 and later go on past the C library's structure. Earlier ones leave the rest zero. */
union socket_counters {
	struct tcp_info info;
	struct {
		uint64_t unused[15];
		int64_t bytes_acked;
		uint64_t also_unused[9];
		int64_t bytes_sent, bytes_retrans;
		uint32_t dsack_dups; /* segments that the peer got twice */
	} later;
};

static const struct {
	const char *file;
	bool is_inbound;
} port_counters[PORT_COUNTERS] = {
	{ "counters/port_rcv_errors", true },
	{ "counters/port_xmit_discards", false },
	/* mlx5 */
	{ "hw_counters/packet_seq_err", false },
	{ "hw_counters/implied_nak_seq_err", false },
	{ "hw_counters/local_ack_timeout_err", false },
	/* Soft-RoCE */
	{ "hw_counters/completer_retry_err", false },
	/* i40iw and irdma, which renamed it, and cxgb4 */
	{ "hw_counters/tcpRetransSegs", false },
	{ "hw_counters/RetransSegs", false },
	{ "../../hw_counters/ip4RetransSegs", false },
};

/* TCP sends again what this host itself refuses, but counts it only as more bytes sent. */
static int64_t segments_refused(const union socket_counters *counters)
{
	const int64_t size = MAX(counters->info.tcpi_snd_mss, 1);
	int64_t bytes = counters->later.bytes_sent - counters->later.bytes_retrans -
			counters->later.bytes_acked;

	return MAX(bytes / size - counters->info.tcpi_unacked, 0);
}

static void read_socket(int fd, struct losses *losses)
{
	union socket_counters counters = { .later = { .dsack_dups = 0 } };
	socklen_t size = sizeof(counters);

	if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &counters, &size) ||
	    counters.info.tcpi_state != TCP_ESTABLISHED)
		return;
	losses->packet_size = counters.info.tcpi_snd_mss;
	losses->resent += (int64_t)counters.info.tcpi_total_retrans - counters.later.dsack_dups +
			  segments_refused(&counters);
}

/* Our own socket's counters leave out whatever else the host is doing. */
static void read_sockets(struct losses *losses)
{
	DIR *folder = opendir("/proc/self/fd");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			read_socket((int)strtol(entry->d_name, NULL, 10), losses);
	closedir(folder);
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
	bool has_counters = false;
	char text[32];

	losses->packet_size = (uint32_t)adapter_mtu(adapter);
	for (size_t i = 0; i < PORT_COUNTERS; i++) {
		has_counters |= port_read(adapter, port_counters[i].file, text, sizeof(text));
		losses->port[i] = strtoll(text, NULL, 10);
	}
	/* siw has none, and sends on the kernel's own sockets. */
	if (has_counters || !port_read(adapter, "../../node_type", text, sizeof(text)) ||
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
		read_sockets(&losses);
	else
		read_port(adapter, &losses);
	return losses;
}

static uint32_t rise(int64_t before, int64_t after)
{
	return (uint32_t)MIN(MAX(after - before, 0), UINT32_MAX);
}

/* One lost packet can raise several counters, so the highest speaks for all. */
struct traffic losses_between(const struct losses *before, const struct losses *after,
			      uint64_t count, uint32_t size)
{
	struct traffic traffic = { .lost_out = rise(before->resent, after->resent) };

	if (after->packet_size)
		traffic.packets = (uint32_t)(count * howmany(size, after->packet_size));
	for (size_t i = 0; i < PORT_COUNTERS; i++) {
		uint32_t lost = rise(before->port[i], after->port[i]);

		if (lost > MAX(traffic.lost_in, traffic.lost_out))
			snprintf(traffic.counter, sizeof(traffic.counter), "%s",
				 basename(port_counters[i].file));
		if (port_counters[i].is_inbound)
			traffic.lost_in = MAX(traffic.lost_in, lost);
		else
			traffic.lost_out = MAX(traffic.lost_out, lost);
	}
	return traffic;
}
