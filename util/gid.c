#include "util/gid.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

static const uint8_t zeros[GID_SIZE];

bool gid_has_guid(const struct gid *gid)
{
	return memcmp(gid->bytes + GID_SIZE - GUID_SIZE, zeros, GUID_SIZE) != 0;
}

bool gid_parse(const char *text, struct gid *gid)
{
	return inet_pton(AF_INET6, text, gid->bytes) == 1 &&
	       memcmp(gid->bytes, zeros, GID_SIZE) != 0;
}

struct link_address link_address_parse(const char *text)
{
	struct link_address address = { 0 };

	while (*text && address.size < sizeof(address.bytes)) {
		char *end;

		address.bytes[address.size++] = strtoul(text, &end, 16);
		if (end != text + 2)
			return (struct link_address){ 0 };
		text = end + (*end == ':');
	}
	return address;
}

/* Only the GUID counts, since the subnet manager can change the prefix. */
bool gid_is_in_ipoib_address(const struct gid *gid, const struct link_address *address)
{
	return address->size == IPOIB_ADDRESS_SIZE && gid_has_guid(gid) &&
	       memcmp(gid->bytes + GID_SIZE - GUID_SIZE,
		      address->bytes + IPOIB_ADDRESS_SIZE - GUID_SIZE, GUID_SIZE) == 0;
}

bool gid_is_mac(const struct gid *gid, const struct link_address *address)
{
	return address->size == MAC_SIZE && memcmp(gid->bytes, address->bytes, MAC_SIZE) == 0 &&
	       memcmp(gid->bytes + MAC_SIZE, zeros, GID_SIZE - MAC_SIZE) == 0;
}

/* The kernel may flip a bit of the first byte, and puts two bytes of its own in the middle. */
bool gid_is_made_from_mac(const struct gid *gid, const struct link_address *address)
{
	const uint8_t *guid = gid->bytes + GID_SIZE - GUID_SIZE, *mac = address->bytes;
	const uint8_t local_bit = 2;

	return address->size == MAC_SIZE && (guid[0] | local_bit) == (mac[0] | local_bit) &&
	       memcmp(guid + 1, mac + 1, 2) == 0 && memcmp(guid + 5, mac + 3, 3) == 0;
}

struct gid gid_from_ipv4(struct in_addr address)
{
	struct gid gid = { { [10] = 0xff, [11] = 0xff } };

	memcpy(gid.bytes + GID_SIZE - sizeof(address), &address, sizeof(address));
	return gid;
}

struct in_addr gid_to_ipv4(const struct gid *gid)
{
	struct in_addr address;

	memcpy(&address, gid->bytes + GID_SIZE - sizeof(address), sizeof(address));
	return address;
}

bool gid_is_ipv4(const struct gid *gid, struct in_addr address)
{
	struct gid wanted = gid_from_ipv4(address);

	return memcmp(gid, &wanted, sizeof(wanted)) == 0;
}

/* Some drivers show an empty slot as the link-local prefix alone. */
enum gid_kind gid_kind(const struct gid *gid)
{
	if (gid->bytes[0] == 0xfe && (gid->bytes[1] & 0xc0) == 0x80)
		return gid_has_guid(gid) ? GID_LINK_LOCAL : GID_NONE;
	if (gid_is_ipv4(gid, gid_to_ipv4(gid)))
		return GID_IPV4;
	return memcmp(gid->bytes, zeros, GID_SIZE) == 0 ? GID_NONE : GID_GLOBAL;
}
