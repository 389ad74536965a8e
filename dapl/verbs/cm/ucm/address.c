/*
 * ucm's addresses: a port address, shaped like a sockaddr_in6, that names the adapter's mailbox.
 *
 * RoCE has no LID. There, the address has the port's link-local GID and its IPv4 address too, so
 * that a caller can use whichever it has a route for. The low half of that stands for the LID. The
 * high half is in two places, because MPIs pass on only the first 16 bytes, and OFA DAPL's tools
 * everything but the GID.
 */
#include <arpa/inet.h>
#include <stdio.h>

#include "dapl/verbs/cm/ucm/ucm.h"

enum {
	AT_GID = 8,
	AT_HIGH_IN_GID = 10, /* these bytes of a link-local prefix are always zero */
	AT_HIGH_IN_TAIL = 24,
	FIRST_FREE_PORT = 1024,
};

static const uint8_t link_local[] = { 0xfe, 0x80 };

const DAT_COMM transport_default_comm = { AF_INET, SOCK_STREAM, IPPROTO_TCP };

bool transport_supports_comm(const DAT_COMM *comm)
{
	return comm->domain == AF_INET && comm->type == SOCK_STREAM &&
	       (comm->protocol == 0 || comm->protocol == IPPROTO_TCP);
}

static struct transport_address encode(struct port_address fields, const struct gid *routable)
{
	struct transport_address address = { .visible.sa_family = AF_INET6 };
	struct in_addr ipv4 = gid_to_ipv4(routable);

	if (gid_kind(routable) == GID_IPV4)
		fields.lid = (uint16_t)ntohl(ipv4.s_addr);
	else if (gid_kind(routable) == GID_GLOBAL)
		fields.gid = *routable;
	fields.qp_type = QP_DATAGRAM;
	port_address_encode(&fields, address.bytes);
	if (gid_kind(routable) == GID_IPV4) {
		memcpy(address.bytes + AT_GID, link_local, sizeof(link_local));
		memcpy(address.bytes + AT_HIGH_IN_GID, &ipv4, sizeof(uint16_t));
		memcpy(address.bytes + AT_HIGH_IN_TAIL, &ipv4, sizeof(uint16_t));
	}
	return address;
}

/* 0 if it has none. */
static struct in_addr ipv4_in(const struct transport_address *address)
{
	const uint8_t *bytes = address->bytes;
	uint32_t high = 0;

	if (memcmp(bytes + AT_GID, link_local, sizeof(link_local)) == 0)
		high = bytes[AT_HIGH_IN_GID] << 8 | bytes[AT_HIGH_IN_GID + 1];
	else if (!bytes[AT_GID])
		high = bytes[AT_HIGH_IN_TAIL] << 8 | bytes[AT_HIGH_IN_TAIL + 1];
	return (struct in_addr){ high ? htonl(high << 16 | port_address_decode(bytes).lid) : 0 };
}

struct transport_address address_of_port(const struct port *port, uint32_t qp_number)
{
	return encode((struct port_address){ port->lid, qp_number, port->first_gid, 0 },
		      &port->routable);
}

struct transport_address address_of_correspondent(const struct correspondent *peer, uint16_t port)
{
	const struct path *path = &peer->path;
	struct gid none = { 0 };
	struct port_address fields = { path->lid, peer->qp_number,
				       path->is_routable ? none : path->gid, 0 };
	struct transport_address address = encode(fields, path->is_routable ? &path->gid : &none);

	address.port = port;
	return address;
}

struct path path_to(const struct port *port, const struct port_address *address)
{
	if (port->adapter->is_roce)
		return (struct path){ 0, address->gid, gid_kind(&address->gid) >= GID_IPV4 };
	return (struct path){ address->lid, address->gid, false };
}

struct correspondent correspondent_at(const struct port *port,
				      const struct transport_address *address)
{
	struct port_address fields = port_address_decode(address->bytes);

	if (ipv4_in(address).s_addr && gid_kind(&port->routable) == GID_IPV4)
		fields.gid = gid_from_ipv4(ipv4_in(address));
	else if (ipv4_in(address).s_addr)
		memset(fields.gid.bytes + AT_HIGH_IN_GID - AT_GID, 0, sizeof(uint16_t));
	return (struct correspondent){ path_to(port, &fields), fields.qp_number };
}

/* The family is read first, because an IPv4 address is shorter than ours. */
DAT_RETURN_SUBTYPE transport_peer_address(const DAT_SOCK_ADDR *given,
					  const DAT_CONN_QUAL *qualifier,
					  struct transport_address *peer)
{
	sa_family_t family;

	memcpy(&family, given, sizeof(family));
	if (!qualifier || (family != AF_INET6 && family != AF_UNSPEC))
		return DAT_INVALID_ADDRESS_UNSUPPORTED;
	*peer = (struct transport_address){ .port = (uint16_t)*qualifier };
	memcpy(peer->bytes, given, sizeof(peer->bytes));
	struct port_address fields = port_address_decode(peer->bytes);
	bool names_port = fields.lid || ipv4_in(peer).s_addr || gid_kind(&fields.gid) != GID_NONE;

	if (!peer->port || !names_port || !fields.qp_number || fields.qp_number >> 24)
		return DAT_INVALID_ADDRESS_MALFORMED;
	return DAT_NO_SUBTYPE;
}

/* A port address has no room for a qualifier. */
DAT_RETURN_SUBTYPE transport_local_qualifier(const struct transport_info *info,
					     const DAT_SOCK_ADDR *given, DAT_CONN_QUAL *qualifier)
{
	(void)info, (void)given;
	*qualifier = 0;
	return DAT_INVALID_ADDRESS_UNSUPPORTED;
}

struct transport_address transport_local_address(const struct transport_info *info,
						 DAT_CONN_QUAL qualifier)
{
	struct transport_address address = info->address;

	address.port = (uint16_t)qualifier;
	return address;
}

/* From where this process last stopped, so that a late request finds no new listener. */
DAT_CONN_QUAL transport_next_qualifier(uint32_t attempt)
{
	static atomic_uint tried;
	const unsigned int ports = UINT16_MAX + 1 - FIRST_FREE_PORT;

	return attempt < ports ? FIRST_FREE_PORT + tried++ % ports : 0;
}

bool transport_is_same_adapter(const struct transport_info *a, const struct transport_info *b)
{
	return a->port == b->port && strcmp(a->device_name, b->device_name) == 0;
}

/* As lid513/qp49, 192.0.2.1/qp49 or fe80::1/qp49. */
bool transport_format_host(const struct transport_address *address,
			   char text[static TRANSPORT_HOST_TEXT])
{
	struct port_address fields = port_address_decode(address->bytes);
	struct in_addr ipv4 = ipv4_in(address);
	char port[INET6_ADDRSTRLEN];

	if (ipv4.s_addr)
		inet_ntop(AF_INET, &ipv4, port, sizeof(port));
	else if (fields.lid)
		snprintf(port, sizeof(port), "lid%u", fields.lid);
	else
		inet_ntop(AF_INET6, fields.gid.bytes, port, sizeof(port));
	snprintf(text, TRANSPORT_HOST_TEXT, "%s/qp%u", port, fields.qp_number);
	return fields.qp_number != 0;
}
