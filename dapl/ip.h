/*
 * What the transports that follow rdma_cm's conventions share: IPv4 addresses, the port for a
 * qualifier, and the mark on a consumer's reject. ip.c defines transport.h's address functions.
 */
#ifndef DAPL_IP_H
#define DAPL_IP_H

#include <netinet/in.h>
#include <string.h>

#include "dapl/transport.h"

/* Starts a consumer's reject, and no other: the DAT version, then the provider's. */
#define REJECT_WORD "\2\0\2\0"

enum {
	REJECT_WORD_SIZE = sizeof(REJECT_WORD) - 1
};

static inline bool has_reject_word(const void *data, size_t size)
{
	return size >= REJECT_WORD_SIZE && memcmp(data, REJECT_WORD, REJECT_WORD_SIZE) == 0;
}

/* The port that a qualifier stands for. This is OFA DAPL's rule, since peers must agree on it. */
static inline uint16_t ip_port(DAT_CONN_QUAL qualifier)
{
	return (uint16_t)(qualifier <= UINT16_MAX ? qualifier : 33534 + qualifier % 32001);
}

struct transport_address ip_address(struct in_addr host, uint16_t port);
struct sockaddr_in ip_sockaddr(const struct transport_address *address);

#endif
