/* UD (unreliable datagram) endpoints, whose connect or accept is a look-up of a destination. */
#ifndef TOOLS_LIB_DATAGRAM_H
#define TOOLS_LIB_DATAGRAM_H

#include "tools/lib/objects.h"

enum {
	DATAGRAM_HEADER = 40 /* undefined bytes at the start of each receive */
};

/* DAT_IB_TRANSPORT_MTU, or 0. */
size_t adapter_mtu(const struct adapter *adapter);

/* Fails, with the reason, unless the adapter can send datagrams of that size. */
bool datagram_check_offer(const struct adapter *adapter, size_t size);

/* Attributes for an endpoint with one segment per operation. */
DAT_EP_ATTR datagram_attributes(const struct adapter *adapter, DAT_COUNT receives,
				DAT_COUNT requests);

struct destination {
	DAT_EP_HANDLE ep; /* that looked it up; null for none */
	DAT_IB_ADDR_HANDLE handle;
	bool may_be_freed;
};

/* Takes the result of a look-up and frees its state, which includes the event's private data. */
bool destination_take(const DAT_EVENT *established, struct destination *destination);
/* Optional, since dat_ep_free does it too. Harmless on one that is zeroed or freed. */
bool destination_free(struct destination *destination);

bool destination_send(struct destination *destination, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      uint64_t cookie);

#endif
