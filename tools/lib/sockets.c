#include "tools/lib/flow.h"

#include <dirent.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Newer kernels go on past the C library's structure. Older ones leave the rest zero. */
union counters {
	struct tcp_info info;
	struct {
		uint64_t unused[15];
		int64_t bytes_acked, bytes_received; /* Linux 4.1 */
		uint64_t also_unused[8];
		int64_t bytes_sent, bytes_retrans; /* 4.19 */
		uint32_t dsack_dups;               /* segments that the peer got twice */
		uint32_t unused_too[2];
		uint32_t snd_wnd; /* 5.4 */
	} later;
};

/* Set before main() begins. */
static uint64_t *inherited;
static size_t inherited_count;

/* TCP sends again what this host itself refuses, but counts it only as more bytes sent. */
static int64_t segments_refused(const union counters *counters)
{
	const int64_t size = MAX(counters->info.tcpi_snd_mss, 1);
	int64_t bytes = counters->later.bytes_sent - counters->later.bytes_retrans -
			counters->later.bytes_acked;

	return MAX(bytes / size - counters->info.tcpi_unacked, 0);
}

static void read_queue(int fd, struct tcp_flow *tcp)
{
	int all = 0, unsent = 0;

	ioctl(fd, SIOCOUTQ, &all);
	ioctl(fd, SIOCOUTQNSD, &unsent);
	tcp->unsent = (uint32_t)unsent;
	tcp->unacknowledged = (uint32_t)MAX(all - unsent, 0);
}

/* Unlike getpeername, SO_PEERNAME also answers during a connect. */
static bool read_ends(int fd, struct tcp_flow *tcp)
{
	socklen_t size = sizeof(tcp->local);

	return getsockname(fd, (struct sockaddr *)&tcp->local, &size) == 0 &&
	       tcp->local.sin_family == AF_INET &&
	       getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &tcp->peer, &size) == 0;
}

static bool read_socket(int fd, struct net_flow *flow)
{
	union counters counters = { .later = { .dsack_dups = 0 } };
	const struct tcp_info *info = &counters.info;
	socklen_t size = sizeof(counters);
	struct stat file;

	if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &counters, &size) ||
	    info->tcpi_state == TCP_LISTEN || info->tcpi_state == TCP_CLOSE || fstat(fd, &file))
		return false;
	*flow = (struct net_flow){
		.is_tcp = true,
		.id = file.st_ino,
		.sent = (uint64_t)counters.later.bytes_acked,
		.received = (uint64_t)counters.later.bytes_received,
		.tcp = { .is_connecting = info->tcpi_state == TCP_SYN_SENT,
			 .has_counts = size > offsetof(union counters, later.bytes_received),
			 .is_window_closed = size > offsetof(union counters, later.snd_wnd) &&
					     counters.later.snd_wnd < info->tcpi_snd_mss,
			 .path_mtu = info->tcpi_pmtu,
			 .segment_size = info->tcpi_snd_mss,
			 .retries = info->tcpi_retransmits,
			 .resent = (int64_t)info->tcpi_total_retrans - counters.later.dsack_dups +
				   segments_refused(&counters) },
	};
	read_queue(fd, &flow->tcp);
	return read_ends(fd, &flow->tcp);
}

static bool is_inherited(const struct net_flow *flow)
{
	for (size_t i = 0; i < inherited_count; i++)
		if (inherited[i] == flow->id)
			return true;
	return false;
}

void sockets_visit(flow_visitor *visit, void *context)
{
	DIR *folder = opendir("/proc/self/fd");
	struct net_flow flow;

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] != '.' && read_socket(fd, &flow) && !is_inherited(&flow))
			visit(&flow, context);
	}
	closedir(folder);
}

static void note_inherited(const struct net_flow *flow, void *context)
{
	uint64_t *ids = realloc(inherited, (inherited_count + 1) * sizeof(*ids));

	(void)context;
	if (!ids)
		return;
	inherited = ids;
	inherited[inherited_count++] = flow->id;
}

/* A launcher's connections carry nothing of the test, and may lead to any host. */
__attribute__((constructor)) static void find_inherited(void)
{
	sockets_visit(note_inherited, NULL);
}
