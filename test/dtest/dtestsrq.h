/* What the parts of dtestsrq share. */
#ifndef TEST_DTEST_DTESTSRQ_H
#define TEST_DTEST_DTESTSRQ_H

#include "test/dtest/session.h"
#include "tools/lib/datagram.h"

enum {
	MAX_CONNECTIONS = 1000
};

extern struct dtestsrq_options {
	uint64_t connections, messages, bursts, size, port, srq, qp_number, lid;
} options;

extern struct dtestsrq {
	struct evds evds;
	struct waiter waiter;
	bool peer_is_ours; /* so its messages are known to the last byte */
	struct connection {
		bool accepted;
		uint32_t sent, received;
		struct destination destination; /* with -u */
	} connections[MAX_CONNECTIONS];
} dtestsrq;

/* With -u, one endpoint of the client looks up all of the server's. */
static inline bool has_one_endpoint(void)
{
	return session.datagrams && !session.server;
}

static inline DAT_EP_HANDLE endpoint_for(size_t connection)
{
	return session.eps[has_one_endpoint() ? 0 : connection];
}

/* dtestsrq_connections.c */
bool accept_all(void);
bool connect_all(void);
bool disconnect_all(void);

#endif
