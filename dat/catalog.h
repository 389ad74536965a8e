/* The static registry: which names there are, which provider each leads to, and why not. */
#ifndef DAT_CATALOG_H
#define DAT_CATALOG_H

#include "dat/provider.h"

/* Finds, loads and holds the provider for a key. On failure it says why in the log. */
DAT_RETURN catalog_hold(const DAT_PROVIDER_INFO *wanted, struct provider **provider);

/* Tells the log that a provider would not open its adapter, unless the provider does so itself. */
void catalog_report_refusal(const struct provider *provider, DAT_RETURN status);

#endif
