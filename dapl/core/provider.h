/* One adapter name that this library serves. */
#ifndef DAPL_CORE_PROVIDER_H
#define DAPL_CORE_PROVIDER_H

#include <dat2/dat_registry.h>
#include <stdatomic.h>

/* Never freed: the registry reaches the table through stale handles too. */
struct provider {
	DAT_PROVIDER table;
	DAT_PROVIDER_INFO info;
	atomic_bool registered;
	struct provider *next;
	const char *stands_in_for; /* the handshake that its name was meant to speak, or empty */
	char instance_data[];
};

const struct provider *provider_named(const char *name);

#endif
