#include "tools/lib/client.h"

#include <stdlib.h>
#include <string.h>

DAT_RETURN adapter_query(struct adapter *adapter)
{
	DAT_RETURN code = dat_ia_query(adapter->ia, NULL, DAT_IA_ALL, &adapter->limits,
				       DAT_PROVIDER_FIELD_ALL, &adapter->provider);
	const DAT_SOCK_ADDR *address = code == DAT_SUCCESS ? adapter->limits.ia_address_ptr : NULL;

	if (address && address->sa_family == AF_INET)
		memcpy(&adapter->address, address, sizeof(adapter->address));
	return code;
}

bool adapter_offers(const struct adapter *adapter, const char *name)
{
	return adapter_attribute_is(adapter, name, "TRUE");
}

DAT_RETURN adapter_list(DAT_PROVIDER_INFO *entries, DAT_COUNT room, DAT_COUNT *count)
{
	DAT_PROVIDER_INFO **pointers = (DAT_PROVIDER_INFO **)calloc(room, sizeof(void *));

	if (!pointers)
		return DAT_CLASS_ERROR | DAT_INSUFFICIENT_RESOURCES;
	for (DAT_COUNT i = 0; i < room; i++)
		pointers[i] = &entries[i];

	DAT_RETURN code = dat_registry_list_providers(room, count, pointers);

	free((void *)pointers);
	return code;
}
