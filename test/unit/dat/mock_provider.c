/* See mock_provider.h. */
#include "test/unit/dat/mock_provider.h"

#include <dat2/udat.h>

#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NAMES 8

struct adapter {
	DAT_PROVIDER table;
	DAT_PROVIDER_INFO info;
	const char *data;
};

/* A name keeps its place while the library is loaded. */
static struct adapter adapters[MAX_NAMES];

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance_data);
void dat_provider_fini(const DAT_PROVIDER_INFO *info);

/* The adapter with this name, or else a free one. */
static struct adapter *named(const char *name)
{
	struct adapter *adapter = adapters;

	while (*adapter->info.ia_name && strcmp(adapter->info.ia_name, name) != 0)
		adapter++;
	return adapter;
}

static DAT_RETURN ia_open(DAT_NAME_PTR name, DAT_COUNT length, DAT_EVD_HANDLE *evd,
			  DAT_IA_HANDLE *ia)
{
	struct adapter *adapter = named(name);
	struct adapter **object;

	(void)evd;
	if (length <= 0)
		return DAT_CLASS_ERROR | DAT_INVALID_PARAMETER | DAT_INVALID_ARG2;
	if (strstr(adapter->data, "refuses"))
		return DAT_INSUFFICIENT_RESOURCES | DAT_RESOURCE_DEVICE;
	object = malloc(sizeof(*object));
	if (!object)
		return DAT_INSUFFICIENT_RESOURCES;
	*object = adapter;
	*ia = object;
	return DAT_SUCCESS;
}

static DAT_RETURN ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	if (flags == DAT_CLOSE_GRACEFUL_FLAG)
		return DAT_CLASS_ERROR | DAT_INVALID_STATE;
	free(ia);
	return DAT_SUCCESS;
}

static DAT_RETURN ia_ha_related(DAT_IA_HANDLE ia, DAT_NAME_PTR name, DAT_BOOLEAN *related)
{
	const char *data = (*(struct adapter **)ia)->data;

	(void)name;
	*related = strcmp(data, "related") == 0;
	return strcmp(data, "silent") == 0 ? DAT_MODEL_NOT_SUPPORTED : DAT_SUCCESS;
}

/* Any other operation stores its number, and the program's form of the IA, in its arguments. */
static DAT_RETURN extend(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments)
{
	if (operation == DAT_IB_OPEN_QUERY_OP)
		return ia_open(handle, 1, NULL, va_arg(arguments, DAT_IA_HANDLE *));
	if (operation == DAT_IB_CLOSE_QUERY_OP)
		return ia_close(handle, DAT_CLOSE_ABRUPT_FLAG);
	*va_arg(arguments, int *) = operation;
	return dats_get_ia_handle(handle, va_arg(arguments, DAT_IA_HANDLE *));
}

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance_data)
{
	struct adapter *adapter = named(info->ia_name);

	mock_note("+%s %u.%u%s %s;", info->ia_name, info->dapl_version_major,
		  info->dapl_version_minor, info->is_thread_safe ? "t" : "", instance_data);
	if (strcmp(instance_data, "absent") == 0)
		return;
	if (strcmp(instance_data, "slow") == 0)
		mock_wait();
	*adapter = (struct adapter){
		.table = { .ia_open_func = ia_open,
			   .ia_close_func = ia_close,
			   .ia_ha_related_func = ia_ha_related,
			   .handle_extendedop_func = extend },
		.info = *info,
		.data = instance_data,
	};
	mock_running++;
	dat_registry_add_provider(&adapter->table, info);
}

void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
	struct adapter *adapter = named(info->ia_name);

	mock_note("-%s;", info->ia_name);
	mock_running--;
	if (strcmp(adapter->data, "untidy") != 0)
		dat_registry_remove_provider(&adapter->table, info);
}
