#include "tools/lib/address.h"

#include "tools/lib/report.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

union address address_of(const struct adapter *adapter)
{
	const DAT_SOCK_ADDR *given = adapter->ia ? adapter->limits.ia_address_ptr : NULL;
	union address address = { .port = { 0 } };

	if (given && given->sa_family == AF_INET6)
		memcpy(&address.port, given, sizeof(address.port));
	else
		address.ipv4 = adapter->address;
	return address;
}

bool address_suits(const struct adapter *adapter, const union address *peer)
{
	const union address own = address_of(adapter);

	if (address_is_port(&own) != address_is_port(peer))
		return fail("the peer's adapter %s ucm, and %s %s; name the same kind at both ends",
			    address_is_port(peer) ? "speaks" : "does not speak", adapter->name,
			    address_is_port(peer) ? "does not" : "does");
	if (address_is_port(peer) && !peer->port.sin6_port &&
	    IN6_IS_ADDR_UNSPECIFIED(&peer->port.sin6_addr))
		return fail("the peer's address has neither a LID nor a GID; OFA DAPL's ucm works "
			    "only on InfiniBand");
	return true;
}

bool address_resolve(const char *host, struct sockaddr_in *address)
{
	const struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int error = getaddrinfo(host, NULL, &hints, &found);

	if (error)
		return fail("cannot find an IPv4 address for \"%s\": %s", host,
			    gai_strerror(error));
	memcpy(address, found->ai_addr, sizeof(*address));
	freeaddrinfo(found);
	return true;
}

const char *address_text(const void *address)
{
	static _Thread_local char text[INET6_ADDRSTRLEN + sizeof(" QP 0xffffffff")];
	const struct sockaddr_in *ipv4 = address;
	const struct sockaddr_in6 *port = address;
	char place[INET6_ADDRSTRLEN];

	if (ipv4 && ipv4->sin_family == AF_INET)
		return inet_ntop(AF_INET, &ipv4->sin_addr, text, sizeof(text));
	if (!ipv4 || ipv4->sin_family != AF_INET6)
		return "unknown";
	if (port->sin6_port)
		snprintf(place, sizeof(place), "LID %#x", ntohs(port->sin6_port));
	else
		inet_ntop(AF_INET6, &port->sin6_addr, place, sizeof(place));
	snprintf(text, sizeof(text), "%s QP %#x", place, ntohl(port->sin6_flowinfo));
	return text;
}
