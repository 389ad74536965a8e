/* What the kernel knows of this process's connections, whichever DAT library made them. */
#ifndef TOOLS_LIB_FLOW_H
#define TOOLS_LIB_FLOW_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct tcp_flow {
	struct sockaddr_in local, peer;
	bool is_connecting;
	bool has_counts; /* before Linux 4.1, the flow's sent and received stay zero */
	bool is_window_closed;
	uint32_t path_mtu, segment_size;
	uint32_t unacknowledged, unsent; /* bytes */
	uint32_t retries;                /* since anything was last acknowledged */
	int64_t resent;                  /* segments in all, less those that proved needless */
};

struct rdma_port {
	char device[64];
	unsigned int number;
};

struct net_flow {
	bool is_tcp;
	uint64_t id;
	/* On TCP, bytes that have arrived. On a queue pair, the numbers of the next packets. */
	uint64_t sent, received;
	union {
		struct tcp_flow tcp;
		struct rdma_port port;
	};
};

typedef void flow_visitor(const struct net_flow *flow, void *context);

/* Visits each TCP socket that is connected or connecting, unless the program inherited it. */
void sockets_visit(flow_visitor *visit, void *context);

/* Visits each reliable queue pair whose packet numbers show. That takes Linux 4.16, and not iWARP.
 */
void queue_pairs_visit(flow_visitor *visit, void *context);

#endif
