/*
 * What a datagram endpoint remembers of its peers. Forgetting it costs at most a wait for a silent
 * peer, or the repeat of a datagram whose receipt was lost just then.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/tcp/datagram.h"

enum {
	MOST_PEERS = 1 << 16
};

/* A peer begins with its name. */
static int compare_names(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct wire_endpoint));
}

struct datagram_peer *datagram_peer_find(struct datagram_port *port, struct wire_endpoint name)
{
	struct datagram_peer *const *node = tfind(&name, &port->peers, compare_names);

	return node ? *node : NULL;
}

struct datagram_peer *datagram_peer_get(struct datagram_port *port, struct wire_endpoint name)
{
	struct datagram_peer *peer = datagram_peer_find(port, name);

	if (peer)
		return peer;
	if (port->peer_count == MOST_PEERS)
		datagram_peers_forget(port);
	peer = malloc(sizeof(*peer));
	if (!peer)
		return NULL;
	*peer = (struct datagram_peer){ .name = name };
	if (!tsearch(peer, &port->peers, compare_names)) {
		free(peer);
		return NULL;
	}
	port->peer_count++;
	return peer;
}

void datagram_peers_forget(struct datagram_port *port)
{
	tdestroy(port->peers, free);
	port->peers = NULL;
	port->peer_count = 0;
}
