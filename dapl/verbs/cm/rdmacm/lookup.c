/* Like OFA DAPL's, this handshake offers no datagram endpoints, so the core makes no look-ups. */
#include "dapl/verbs/cm/rdmacm/rdmacm.h"

bool transport_caller_is_datagram(const struct transport_caller *caller)
{
	(void)caller;
	return false;
}

int transport_lookup_connect(struct transport_ep *ep, struct lookup *owner,
			     const struct transport_address *peer, const void *data, uint32_t size,
			     struct transport_lookup **lookup)
{
	(void)ep, (void)owner, (void)peer, (void)data, (void)size, (void)lookup;
	return EOPNOTSUPP;
}

int transport_lookup_accept(struct transport_ep *ep, struct lookup *owner,
			    struct transport_caller *caller, const void *data, uint32_t size,
			    struct transport_lookup **lookup)
{
	(void)ep, (void)owner, (void)caller, (void)data, (void)size, (void)lookup;
	return EOPNOTSUPP;
}

DAT_PORT_QUAL transport_lookup_port(struct transport_lookup *lookup)
{
	(void)lookup;
	return 0;
}

enum connect_stage transport_lookup_stage(struct transport_lookup *lookup)
{
	(void)lookup;
	return STAGE_ROUTE;
}

void transport_lookup_release(struct transport_lookup *lookup)
{
	(void)lookup;
}
