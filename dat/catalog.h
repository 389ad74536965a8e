/* Joins the static registry's entries to the providers that run. */
#ifndef DAT_CATALOG_H
#define DAT_CATALOG_H

#include "dat/provider.h"

/* The library that the program called, which decides what its structures look like. */
enum caller {
	CALLER_LIBDAT2,
	CALLER_LIBDAT,
};

/* Finds, loads and holds the provider for a key. On failure it says why in the log. */
DAT_RETURN catalog_hold(enum caller caller, const DAT_PROVIDER_INFO *wanted,
			struct provider **provider);

/* A held provider has opened an adapter for work. */
void catalog_note_open(const struct provider *provider);

/* Logs why a held provider failed an open with `status`. Returns the code for the program. */
DAT_RETURN catalog_explain_refusal(enum caller caller, const DAT_PROVIDER_INFO *wanted,
				   const struct provider *provider, DAT_RETURN status);

/* What libdat's dat_registry_list_providers does. */
DAT_RETURN catalog_list_v1(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
			   DAT_PROVIDER_INFO **list);

#endif
