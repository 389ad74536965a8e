#include "test/dtest/card.h"

#include "tools/lib/report.h"

#include <ctype.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	CARD_QP = 5,
	CARD_SCOPE = 14,
	CARD_ADDRESS = 23,
	CARD_NAME = 32,
	CARD_GID = 104, /* only with a port address */
	CARD_SIGNATURE = 120,
};

/* The two differ because OFA DAPL's dtestx writes its answer over the card that it was sent. */
static const char SIGNATURES[2][sizeof(struct card) - CARD_SIGNATURE] = { "dapl-ng", "DAPL-NG" };

/* Each field but the scope is sent as a little-endian host would print its network-order bytes. */
bool card_make(struct card *card, const struct adapter *adapter, bool is_server)
{
	const union address own = address_of(adapter);
	const struct sockaddr_in6 port =
		address_is_port(&own) ? own.port : (struct sockaddr_in6){ 0 };
	const int room = address_is_port(&own) ? CARD_GID : CARD_SIGNATURE;

	*card = (struct card){ "" };
	memcpy(card->bytes + CARD_GID, &port.sin6_addr, sizeof(port.sin6_addr));
	if (snprintf(card->bytes, (size_t)room, "%04x:%08x:%08x:%08x:%s", le16toh(port.sin6_port),
		     le32toh(port.sin6_flowinfo), be32toh(port.sin6_scope_id),
		     le32toh(adapter->address.sin_addr.s_addr), adapter->name) >= room)
		return fail("the side channel has room for an adapter name of only %d bytes",
			    room - CARD_NAME - 1);
	memcpy(card->bytes + CARD_SIGNATURE, SIGNATURES[is_server], sizeof(SIGNATURES[0]));
	return true;
}

bool card_begins_well(const struct card *card, size_t size)
{
	static const char form[CARD_NAME + 1] = "xxxx:xxxxxxxx:xxxxxxxx:xxxxxxxx:";

	for (size_t i = 0; i < CARD_NAME && i < size; i++)
		if (form[i] == ':' ? card->bytes[i] != ':'
				   : !isxdigit((unsigned char)card->bytes[i]))
			return false;
	return true;
}

bool card_is_ours(const struct card *card, bool is_server)
{
	return memcmp(card->bytes + CARD_SIGNATURE, SIGNATURES[is_server], sizeof(SIGNATURES[0])) ==
	       0;
}

static uint32_t field_at(const struct card *card, size_t offset)
{
	return (uint32_t)strtoul(card->bytes + offset, NULL, 16);
}

union address card_address(const struct card *card, bool is_ours)
{
	union address address = { .port = { 0 } };

	if (field_at(card, CARD_ADDRESS)) {
		address.ipv4.sin_family = AF_INET;
		address.ipv4.sin_addr.s_addr = htole32(field_at(card, CARD_ADDRESS));
		return address;
	}
	address.port.sin6_family = AF_INET6;
	address.port.sin6_port = htole16((uint16_t)field_at(card, 0));
	address.port.sin6_flowinfo = htole32(field_at(card, CARD_QP));
	address.port.sin6_scope_id = htobe32(field_at(card, CARD_SCOPE));
	if (is_ours)
		memcpy(&address.port.sin6_addr, card->bytes + CARD_GID,
		       sizeof(address.port.sin6_addr));
	return address;
}

void card_adapter(const struct card *card, char name[static DAT_NAME_MAX_LENGTH])
{
	snprintf(name, DAT_NAME_MAX_LENGTH, "%.*s", (int)sizeof(*card) - CARD_NAME,
		 card->bytes + CARD_NAME);
	text_clean(name, false);
}
