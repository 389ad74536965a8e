/* Choosing, opening and closing an adapter. */
#ifndef TOOLS_LIB_ADAPTER_H
#define TOOLS_LIB_ADAPTER_H

#include "tools/lib/call.h"
#include "tools/lib/client.h"

enum {
	ADAPTER_CHOICE_SIZE = 512,
	ADAPTER_MAX_ATTRIBUTES = 32,
};

/* The provider-specific ones, for a process that leaves the opening to its child. */
struct adapter_attributes {
	struct {
		char name[64], value[64];
	} all[ADAPTER_MAX_ATTRIBUTES];
};

/* dat_ia_open, except that in dtest1 and dapltest1 the name is one of DAT 1.2's. */
DAT_RETURN adapter_open_ia(const char *name, DAT_COUNT async_length, DAT_EVD_HANDLE *async_evd,
			   DAT_IA_HANDLE *ia);

/*
 * Opens the named adapter, with one PZ. With no name it takes ofa-v2-ib0 if that works, else the
 * first RDMA adapter that does, or failing that and only under --self, tcp-lo, and says which.
 * Make the first call before starting threads: it holds back the process's output meanwhile.
 */
bool adapter_open(struct adapter *adapter, const char *name);

/* The line with which adapter_open said which it took, and why. Empty if it was given a name. */
const char *adapter_choice_words(void);

/* Opens the adapter that a peer suggests if it works here, and otherwise chooses as above. */
bool adapter_open_like(struct adapter *adapter, const char *suggestion);

/* The copy must start as zeroes. Recording puts it into the results, as adapter_open does. */
void adapter_copy_attributes(const struct adapter *adapter, struct adapter_attributes *copy);
void adapter_record_attributes(const struct adapter_attributes *copy);

/* Fails if max_eps is less than that, and names the limit on open files if it is the reason. */
bool adapter_has_endpoints(const struct adapter *adapter, size_t count);

/* Frees the PZ and closes. Harmless on an adapter that is zeroed, closed or failed to open. */
bool adapter_close(struct adapter *adapter, DAT_CLOSE_FLAGS how);

#endif
