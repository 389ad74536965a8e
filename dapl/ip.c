/* Addresses and qualifiers, for a transport whose address is an IPv4 address and a port. */
#include "dapl/ip.h"

#include <arpa/inet.h>
#include <stdatomic.h>

const DAT_COMM transport_default_comm = { AF_INET, SOCK_STREAM, IPPROTO_TCP };

bool transport_supports_comm(const DAT_COMM *comm)
{
	return comm->domain == AF_INET && comm->type == SOCK_STREAM &&
	       (comm->protocol == 0 || comm->protocol == IPPROTO_TCP);
}

/* Copied, because a consumer's address need not be aligned. */
static struct sockaddr_in read_sockaddr(const DAT_SOCK_ADDR *given)
{
	struct sockaddr_in address;

	memcpy(&address, given, sizeof(address));
	return address;
}

struct sockaddr_in ip_sockaddr(const struct transport_address *address)
{
	return read_sockaddr(&address->visible);
}

struct transport_address ip_address(struct in_addr host, uint16_t port)
{
	struct sockaddr_in ip = { .sin_family = AF_INET,
				  .sin_port = htons(port),
				  .sin_addr = host };
	struct transport_address address = { .port = port };

	memcpy(address.bytes, &ip, sizeof(ip));
	return address;
}

DAT_RETURN_SUBTYPE transport_peer_address(const DAT_SOCK_ADDR *given,
					  const DAT_CONN_QUAL *qualifier,
					  struct transport_address *peer)
{
	struct sockaddr_in ip = read_sockaddr(given);

	/* Like OFA DAPL, take an address whose family was left unset for IPv4. */
	if (ip.sin_family != AF_INET && ip.sin_family != AF_UNSPEC)
		return DAT_INVALID_ADDRESS_UNSUPPORTED;
	if (ip.sin_addr.s_addr == htonl(INADDR_ANY))
		return DAT_INVALID_ADDRESS_MALFORMED;
	*peer = ip_address(ip.sin_addr, qualifier ? ip_port(*qualifier) : ntohs(ip.sin_port));
	return DAT_NO_SUBTYPE;
}

DAT_RETURN_SUBTYPE transport_local_qualifier(const struct transport_info *info,
					     const DAT_SOCK_ADDR *given, DAT_CONN_QUAL *qualifier)
{
	struct sockaddr_in ip = read_sockaddr(given);

	if (ip.sin_family != AF_INET)
		return DAT_INVALID_ADDRESS_UNSUPPORTED;
	/* The wildcard stands for the adapter's address, the only one that it ever listens on. */
	if (ip.sin_addr.s_addr != htonl(INADDR_ANY) &&
	    ip.sin_addr.s_addr != ip_sockaddr(&info->address).sin_addr.s_addr)
		return DAT_INVALID_ADDRESS_UNREACHABLE;
	*qualifier = ntohs(ip.sin_port);
	return DAT_NO_SUBTYPE;
}

struct transport_address transport_local_address(const struct transport_info *info,
						 DAT_CONN_QUAL qualifier)
{
	return ip_address(ip_sockaddr(&info->address).sin_addr, ip_port(qualifier));
}

/* Counts upward through the unprivileged ports, from where this process last stopped. */
DAT_CONN_QUAL transport_next_qualifier(uint32_t attempt)
{
	static atomic_uint tried;
	const unsigned int ports = ip_last_free_port + 1 - IPPORT_RESERVED;

	return attempt < ports ? IPPORT_RESERVED + tried++ % ports : 0;
}

bool transport_is_same_adapter(const struct transport_info *a, const struct transport_info *b)
{
	return ip_sockaddr(&a->address).sin_addr.s_addr == ip_sockaddr(&b->address).sin_addr.s_addr;
}

bool transport_format_host(const struct transport_address *address,
			   char text[static TRANSPORT_HOST_TEXT])
{
	struct in_addr host = ip_sockaddr(address).sin_addr;

	inet_ntop(AF_INET, &host, text, TRANSPORT_HOST_TEXT);
	return host.s_addr != htonl(INADDR_ANY);
}
