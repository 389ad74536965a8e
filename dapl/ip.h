/*
 * What the providers with IPv4 addresses share: those addresses, the port for a qualifier, and the
 * mark on a consumer's reject. ip.c defines transport.h's address functions.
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

/* The port that a qualifier stands for. ip_port.c has rdma_cm's rule, and scm has its own. */
uint16_t ip_port(DAT_CONN_QUAL qualifier);
extern const uint16_t ip_last_free_port; /* to try when any will do */

struct transport_address ip_address(struct in_addr host, uint16_t port);
struct sockaddr_in ip_sockaddr(const struct transport_address *address);

#endif
