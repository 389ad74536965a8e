/* The providers that are registered now, one for each key, and the libraries behind them. */
#ifndef DAT_PROVIDER_H
#define DAT_PROVIDER_H

#include <dat2/udat.h>

#include <dat2/dat_registry.h>

#include "dat/entry.h"

/* What the registry loaded for a provider. All zero if the program registered it itself. */
struct module {
	void *library;
	DAT_PROVIDER_FINI_FUNC fini;
	char *instance_data;
	unsigned int line; /* of its entry */
	bool is_ours;
	bool takes_port; /* see library_takes_port */
};

struct provider {
	struct provider *next;
	DAT_PROVIDER_INFO info;
	const DAT_PROVIDER *table;
	unsigned int holders;
	struct module module;
};

/* Holds a provider that the program registered itself and that serves `wanted`, if any. */
struct provider *provider_hold_unlisted(const DAT_PROVIDER_INFO *wanted);

/* Holds the entry's provider, loading it if need be. NULL with `cause`. Under the load lock. */
struct provider *provider_hold(const struct entry *entry, char *cause, size_t cause_size);

/* The last release calls the provider's fini. Its library stays mapped. */
void provider_release(struct provider *provider);

#endif
