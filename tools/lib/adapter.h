/* Choosing, opening and closing an adapter. */
#ifndef TOOLS_LIB_ADAPTER_H
#define TOOLS_LIB_ADAPTER_H

#include "tools/lib/call.h"

#include <netinet/in.h>

struct adapter {
	char name[DAT_NAME_MAX_LENGTH];
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE async_evd;
	DAT_PZ_HANDLE pz;
	DAT_IA_ATTR limits;
	DAT_PROVIDER_ATTR provider;
	struct sockaddr_in address;
};

/*
 * Opens the named adapter, with one PZ. With no name it takes the first RDMA adapter that works,
 * or failing that and only under --self, tcp-lo, and says which. Choose before starting threads:
 * the output of the failed tries is hidden.
 */
bool adapter_open(struct adapter *adapter, const char *name);

/* The same, but with no name it first tries the tool's usual adapter, and takes that silently. */
bool adapter_open_usual(struct adapter *adapter, const char *name, const char *usual);

/* Opens the adapter that a peer suggests if it works here, and otherwise chooses as above. */
bool adapter_open_like(struct adapter *adapter, const char *suggestion);

/* Frees the PZ and closes. Harmless on an adapter that is zeroed, closed or failed to open. */
bool adapter_close(struct adapter *adapter, DAT_CLOSE_FLAGS how);

/* The value of a provider-specific attribute, or NULL; and whether that value is "TRUE". */
const char *adapter_attribute(const struct adapter *adapter, const char *name);
bool adapter_offers(const struct adapter *adapter, const char *name);

#endif
