/* The library's entry points, and a function table for each name that it serves. */
#include "dapl/core/provider.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/object.h"
#include "util/descriptor.h"
#include "util/log.h"
#include "util/stand_in.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance_data);
EXPORTED void dat_provider_fini(const DAT_PROVIDER_INFO *info);
EXPORTED DAT_RETURN dapl_extensions(DAT_HANDLE handle, DAT_EXTENDED_OP operation,
				    va_list arguments);

#define SLOT(call) .call##_func = api_##call,

static const DAT_PROVIDER functions = { .ia_open_func = api_ia_open,
					.ia_ha_related_func = api_ia_ha_related,
					.handle_extendedop_func = api_handle_extendedop,
					API_CALLS(SLOT) };

/* The list only grows, at its head, so reading it needs no lock. */
static struct lock providers_lock;
static struct provider *_Atomic providers;

static void before_fork(void)
{
	lock_take(&providers_lock, RANK_TABLE);
	objects_before_fork();
	descriptors_lock();
}

static void after_fork_in_parent(void)
{
	descriptors_unlock();
	objects_after_fork(false);
	lock_drop(&providers_lock);
}

static void after_fork_in_child(void)
{
	descriptors_after_fork_in_child();
	objects_after_fork(true);
	lock_drop(&providers_lock);
}

__attribute__((constructor)) static void watch_for_fork(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static bool has_info(const struct provider *provider, const DAT_PROVIDER_INFO *info)
{
	return !strcmp(provider->info.ia_name, info->ia_name) &&
	       provider->info.dapl_version_major == info->dapl_version_major &&
	       provider->info.dapl_version_minor == info->dapl_version_minor &&
	       provider->info.is_thread_safe == info->is_thread_safe;
}

static struct provider *find_or_add(const DAT_PROVIDER_INFO *info, const char *instance_data)
{
	size_t size = strlen(instance_data) + 1, length = strcspn(instance_data, STAND_IN_MARK);
	size_t rest = length + strspn(instance_data + length, STAND_IN_MARK);

	lock_assert_held(&providers_lock);
	for (struct provider *known = providers; known; known = known->next)
		if (has_info(known, info) && strlen(known->instance_data) == length &&
		    !strncmp(known->instance_data, instance_data, length) &&
		    !strcmp(known->stands_in_for, instance_data + rest))
			return known;

	struct provider *provider = calloc(1, sizeof(*provider) + size);

	if (!provider)
		return NULL;
	provider->table = functions;
	provider->table.device_name = provider->info.ia_name;
	provider->info = *info;
	memcpy(provider->instance_data, instance_data, size);
	provider->instance_data[length] = '\0';
	provider->stands_in_for = provider->instance_data + rest;
	provider->next = providers;
	providers = provider;
	return provider;
}

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance_data)
{
	lock_take(&providers_lock, RANK_TABLE);
	struct provider *provider = find_or_add(info, instance_data ? instance_data : "");
	lock_drop(&providers_lock);

	if (!provider) {
		log_line(LOG_ERROR, "cannot open %s: out of memory", info->ia_name);
		return;
	}
	/* Set this first, or a child forked in between would list a name that it cannot open. */
	bool was_registered = atomic_exchange(&provider->registered, true);

	if (dat_registry_add_provider(&provider->table, info) != DAT_SUCCESS)
		provider->registered = was_registered;
}

void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->registered && has_info(provider, info) &&
		    dat_registry_remove_provider(&provider->table, info) == DAT_SUCCESS)
			provider->registered = false;
}

/* Several may have one name. Our registry passes the chosen one's own copy of the string. */
const struct provider *provider_named(const char *name)
{
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->table.device_name == name)
			return provider;
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->registered && !strcmp(provider->info.ia_name, name))
			return provider;
	return NULL;
}

DAT_RETURN dapl_extensions(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments)
{
	return api_handle_extendedop(handle, operation, arguments);
}
