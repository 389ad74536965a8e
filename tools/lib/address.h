/* The addresses of adapters: an IPv4 address or, on ucm, a port address. */
#ifndef TOOLS_LIB_ADDRESS_H
#define TOOLS_LIB_ADDRESS_H

#include "tools/lib/client.h"

union address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	/* AF_INET6. The LID is in sin6_port, the QP number in sin6_flowinfo and the GID in
	 * sin6_addr. */
	struct sockaddr_in6 port;
};

static inline bool address_is_port(const union address *address)
{
	return address->any.sa_family == AF_INET6;
}

/* All zeros if the adapter is not open, or its address is of neither kind. */
union address address_of(const struct adapter *adapter);

/* Fails, with the reason, unless the adapter can connect to such an address. */
bool address_suits(const struct adapter *adapter, const union address *peer);

/* Looks up a host name or a dotted address. */
bool address_resolve(const char *host, struct sockaddr_in *address);

/* "192.0.2.1", "LID 0x201 QP 0x31" or "unknown". Valid until this thread's next use. */
const char *address_text(const void *address);

#endif
