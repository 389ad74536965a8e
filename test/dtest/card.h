/*
 * The first message of the side channel: "LLLL:QQQQQQQQ:SSSSSSSS:AAAAAAAA:adapter" and a NUL,
 * where A is the adapter's IPv4 address. On ucm A is zero, and L, Q and S are the LID, the QP
 * number and the last four bytes of its port address. OFA DAPL's tools stop there. Ours add the GID
 * and a signature in the last bytes, which those never look at.
 */
#ifndef TEST_DTEST_CARD_H
#define TEST_DTEST_CARD_H

#include "tools/lib/address.h"

struct card {
	char bytes[128];
};

bool card_make(struct card *card, const struct adapter *adapter, bool is_server);

/* Whether a card could begin with its first `size` bytes. */
bool card_begins_well(const struct card *card, size_t size);

/* The rest are for a card that is whole and well formed. */
bool card_is_ours(const struct card *card, bool is_server);
union address card_address(const struct card *card, bool is_ours);
void card_adapter(const struct card *card, char name[static DAT_NAME_MAX_LENGTH]);

#endif
