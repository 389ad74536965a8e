/* What a GID says about an interface. */
#ifndef UTIL_GID_H
#define UTIL_GID_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	GID_SIZE = 16,
	GUID_SIZE = 8,
	MAC_SIZE = 6,
	IPOIB_ADDRESS_SIZE = 20,
};

struct gid {
	uint8_t bytes[GID_SIZE];
};

struct link_address {
	uint8_t bytes[IPOIB_ADDRESS_SIZE];
	size_t size; /* 0 if the link has none */
};

/* Those from GID_IPV4 on can pass a router. */
enum gid_kind {
	GID_NONE,
	GID_LINK_LOCAL,
	GID_IPV4,
	GID_GLOBAL,
};

enum gid_kind gid_kind(const struct gid *gid);
struct gid gid_from_ipv4(struct in_addr address);
struct in_addr gid_to_ipv4(const struct gid *gid);

/* Reads what sysfs prints. False if that is no GID, or the GID of an empty slot. */
bool gid_parse(const char *text, struct gid *gid);

struct link_address link_address_parse(const char *text);

/* False on iWARP, and for a virtual function that has not been given one yet. */
bool gid_has_guid(const struct gid *gid);

/* InfiniBand: the port's first GID is part of the address of each IPoIB interface on it. */
bool gid_is_in_ipoib_address(const struct gid *gid, const struct link_address *address);

/* iWARP: the GID is the MAC address, padded with zeros. */
bool gid_is_mac(const struct gid *gid, const struct link_address *address);

/* RoCE: an interface has a GID made from its MAC address, as IPv6's link-local address is. */
bool gid_is_made_from_mac(const struct gid *gid, const struct link_address *address);

/* RoCE: an interface has a GID for each of its IPv4 addresses. */
bool gid_is_ipv4(const struct gid *gid, struct in_addr address);

#endif
