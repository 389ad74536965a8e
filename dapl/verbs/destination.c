/* Where datagrams go: an address handle, which belongs to a protection domain. */
#include <stdlib.h>

#include "dapl/verbs/cm.h"

int destination_create(struct transport_pz *pz, struct ibv_ah_attr *path,
		       struct transport_destination **destination)
{
	struct transport_destination *created = malloc(sizeof(*created));

	if (!created)
		return ENOMEM;
	*created =
		(struct transport_destination){ .handle = ibv_create_ah(pz->pd, path), .pz = pz };
	if (!created->handle) {
		int error = last_error();

		free(created);
		return error;
	}
	pz->references++;
	*destination = created;
	return 0;
}

void transport_destination_destroy(struct transport_destination *destination)
{
	ibv_destroy_ah(destination->handle);
	transport_pz_destroy(destination->pz);
	free(destination);
}
