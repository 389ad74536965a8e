/* Records of datagram peers, in a tree. Each record begins with the peer's name. */
#ifndef DAPL_TCP_PEER_SET_H
#define DAPL_TCP_PEER_SET_H

#include "dapl/tcp/wire.h"

struct peer_set {
	void *root;
	uint32_t count;
};

void *peer_set_find(const struct peer_set *set, struct wire_endpoint name);
/* The rest of the new record is zeros. NULL if there is no memory. */
void *peer_set_add(struct peer_set *set, struct wire_endpoint name, size_t size);
void peer_set_remove(struct peer_set *set, void *record);
void peer_set_clear(struct peer_set *set);

#endif
