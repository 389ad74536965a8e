/*
 * An open adapter and a registered buffer, as every tool and test sees them. Nothing here prints
 * or ends the process, so each caller can report a failure in its own way. The consumer tests
 * also build this file for DAT 1.2, with API_MAJOR set to 1.
 */
#ifndef TOOLS_LIB_CLIENT_H
#define TOOLS_LIB_CLIENT_H

#if defined(API_MAJOR) && API_MAJOR == 1
#include <dat/udat.h>
#else
#include <dat2/udat.h>
#endif

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct adapter {
	char name[DAT_NAME_MAX_LENGTH];
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE async_evd;
	DAT_PZ_HANDLE pz;
	DAT_IA_ATTR limits;
	DAT_PROVIDER_ATTR provider;
	struct sockaddr_in address; /* zero unless the adapter has an IPv4 address */
};

/* Fills in the limits, the provider's attributes and the address of an open adapter. */
DAT_RETURN adapter_query(struct adapter *adapter);

/* The value of a provider-specific attribute, or NULL. */
static inline const char *adapter_attribute(const struct adapter *adapter, const char *name)
{
	for (DAT_COUNT i = 0; i < adapter->provider.num_provider_specific_attr; i++)
		if (strcmp(adapter->provider.provider_specific_attr[i].name, name) == 0)
			return adapter->provider.provider_specific_attr[i].value;
	return NULL;
}

static inline bool adapter_attribute_is(const struct adapter *adapter, const char *name,
					const char *value)
{
	const char *found = adapter_attribute(adapter, name);

	return found && strcmp(found, value) == 0;
}

/* Whether that value is "TRUE". */
bool adapter_offers(const struct adapter *adapter, const char *name);

DAT_RETURN adapter_list(DAT_PROVIDER_INFO *entries, DAT_COUNT room, DAT_COUNT *count);

struct buffer {
	uint8_t *bytes;
	size_t size;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT lmr_context;
	DAT_RMR_CONTEXT rmr_context;
};

static inline DAT_LMR_TRIPLET buffer_segment(const struct buffer *buffer, size_t offset,
					     size_t length)
{
	return (DAT_LMR_TRIPLET){ .virtual_address = (uintptr_t)buffer->bytes + offset,
				  .segment_length = length,
				  .lmr_context = buffer->lmr_context };
}

static inline DAT_DTO_COOKIE cookie_of(uint64_t number)
{
	return (DAT_DTO_COOKIE){ .as_64 = number };
}

#endif
