/*
 * Look-ups. Each has an endpoint of its own, the carrier, which makes the MPA handshake as it would
 * for a connection and is then destroyed. Under the control lock.
 */
#include <errno.h>

#include "dapl/tcp/conn.h"

static int create(struct transport_ep *ep, struct lookup *owner, struct transport_lookup **created)
{
	struct transport_lookup *lookup = malloc(sizeof(*lookup));

	if (!lookup)
		return ENOMEM;
	*lookup = (struct transport_lookup){
		.owner = owner,
		.own = { ntohl(ep->adapter->interface.address.s_addr), ep->datagram.own.key,
			 ep->datagram.own.qp_number },
	};
	int error = transport_ep_create(ep->adapter, &(struct transport_ep_config){ 0 },
					&lookup->carrier);

	if (error) {
		free(lookup);
		return error;
	}
	lookup->carrier->handshake.lookup = lookup;
	*created = lookup;
	return 0;
}

void transport_lookup_release(struct transport_lookup *lookup)
{
	transport_ep_destroy(lookup->carrier);
	free(lookup);
}

static int release_if_failed(struct transport_lookup *lookup, int error)
{
	if (error)
		transport_lookup_release(lookup);
	return error;
}

int transport_lookup_connect(struct transport_ep *ep, struct lookup *owner,
			     const struct transport_address *peer, const void *data, uint32_t size,
			     struct transport_lookup **lookup)
{
	int error = create(ep, owner, lookup);

	return error ? error
		     : release_if_failed(*lookup,
					 transport_connect((*lookup)->carrier, peer, data, size));
}

int transport_lookup_accept(struct transport_ep *ep, struct lookup *owner,
			    struct transport_caller *caller, const void *data, uint32_t size,
			    struct transport_lookup **lookup)
{
	int error = create(ep, owner, lookup);

	if (error)
		return error;
	(*lookup)->peer = caller->greeting.identity;
	(*lookup)->carrier->handshake.peer = caller->arrival.peer;
	return release_if_failed(*lookup, transport_accept((*lookup)->carrier, caller, data, size));
}

bool transport_caller_is_datagram(const struct transport_caller *caller)
{
	return caller->greeting.is_lookup;
}

DAT_PORT_QUAL transport_lookup_port(struct transport_lookup *lookup)
{
	return transport_local_port(lookup->carrier);
}

enum connect_stage transport_lookup_stage(struct transport_lookup *lookup)
{
	return transport_connect_stage(lookup->carrier);
}

/*
 * Another host cannot send us to a third. On this one, a call may come from an address other than
 * its adapter's (see path.c), or be made to 0.0.0.0.
 */
static struct in_addr host_of(const struct mpa_handshake *handshake)
{
	return handshake->path.is_local ? (struct in_addr){ htonl(handshake->lookup->peer.host) }
					: handshake->peer.sin_addr;
}

void lookup_succeed(struct transport_ep *carrier, const void *data, uint32_t size)
{
	const struct transport_lookup *lookup = carrier->handshake.lookup;
	struct in_addr host = host_of(&carrier->handshake);
	struct transport_found found = { .destination = malloc(sizeof(*found.destination)),
					 .qp_number = lookup->peer.qp_number,
					 .address = ip_address(host, 0) };

	if (!found.destination) {
		core_lookup_failed(lookup->owner, TRANSPORT_BROKEN, "there is no memory", NULL, 0);
		return;
	}
	*found.destination =
		(struct transport_destination){ .host = host, .key = lookup->peer.key };
	core_lookup_found(lookup->owner, &found, data, size);
}

void transport_destination_destroy(struct transport_destination *destination)
{
	free(destination);
}

void lookup_fail(struct transport_ep *carrier)
{
	const struct mpa_handshake *handshake = &carrier->handshake;

	core_lookup_failed(handshake->lookup->owner, carrier->ending,
			   *carrier->cause ? carrier->cause : NULL, handshake->reject_data,
			   handshake->reject_size);
}
