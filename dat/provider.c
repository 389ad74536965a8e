/* The dynamic registry. The table lock guards the list and `holders`, the load lock `module`. */
#include "dat/provider.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dat/library.h"
#include "dat/lock.h"
#include "dat/status.h"
#include "util/log.h"
#include "util/stand_in.h"

static struct provider *providers;

/* The link that points to the provider with this key, or else the null that ends the list. */
static struct provider **find(const DAT_PROVIDER_INFO *info)
{
	struct provider **link = &providers;

	while (*link && !key_equals(&(*link)->info, info))
		link = &(*link)->next;
	return link;
}

DAT_RETURN dat_registry_add_provider(const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info)
{
	DAT_RETURN status = DAT_SUCCESS;
	struct provider **link;

	if (!provider)
		return BAD_ARGUMENT(1);
	if (!info || !memchr(info->ia_name, '\0', sizeof(info->ia_name)))
		return BAD_ARGUMENT(2);
	lock_tables();
	link = find(info);
	if (*link) {
		status = FAILURE(DAT_PROVIDER_ALREADY_REGISTERED, DAT_NO_SUBTYPE);
	} else {
		*link = malloc(sizeof(**link));
		if (*link)
			**link = (struct provider){ .info = *info, .table = provider };
		else
			status = NO_MEMORY;
	}
	unlock_tables();
	return status;
}

static DAT_RETURN unregister(const DAT_PROVIDER_INFO *info)
{
	DAT_RETURN status = DAT_SUCCESS;
	struct provider **link, *provider;

	lock_tables();
	link = find(info);
	provider = *link;
	if (!provider) {
		status = NOT_FOUND;
	} else if (provider->holders) {
		status = FAILURE(DAT_PROVIDER_IN_USE, DAT_NO_SUBTYPE);
	} else {
		*link = provider->next;
		free(provider);
	}
	unlock_tables();
	return status;
}

DAT_RETURN dat_registry_remove_provider(const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info)
{
	if (!provider)
		return BAD_ARGUMENT(1);
	return info ? unregister(info) : BAD_ARGUMENT(2);
}

static struct provider *hold_registered(const DAT_PROVIDER_INFO *info)
{
	struct provider *provider;

	lock_tables();
	provider = *find(info);
	if (provider)
		provider->holders++;
	unlock_tables();
	return provider;
}

struct provider *provider_hold_unlisted(const DAT_PROVIDER_INFO *wanted)
{
	struct provider *best = NULL;

	lock_loading();
	lock_tables();
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (!provider->module.library && key_serves(&provider->info, wanted) &&
		    (!best || key_equals(&provider->info, wanted)))
			best = provider;
	if (best)
		best->holders++;
	unlock_tables();
	unlock_loading();
	return best;
}

static void close_module(const struct module *module)
{
	dlclose(module->library);
	free(module->instance_data);
}

static char *copy_instance_data(const struct entry *entry)
{
	char *copy;

	if (!entry->stands_in_for)
		return strdup(entry->instance_data);
	if (asprintf(&copy, "%s" STAND_IN_MARK "%s", entry->instance_data, entry->stands_in_for) <
	    0)
		return NULL;
	return copy;
}

/* A provider's init shows success only by registering. It may keep or edit its instance data. */
static struct provider *start(const struct entry *entry, struct module *module, char *cause,
			      size_t cause_size)
{
	DAT_PROVIDER_INIT_FUNC init = dlsym(module->library, DAT_PROVIDER_INIT_FUNC_STR);
	struct provider *provider;

	module->fini = dlsym(module->library, DAT_PROVIDER_FINI_FUNC_STR);
	module->instance_data = copy_instance_data(entry);
	if (!module->instance_data) {
		snprintf(cause, cause_size, "out of memory");
		return NULL;
	}
	init(&entry->info, module->instance_data);
	provider = hold_registered(&entry->info);
	if (!provider)
		snprintf(cause, cause_size, "%s did not accept the instance data \"%s\"",
			 entry->library, entry->instance_data);
	return provider;
}

struct provider *provider_hold(const struct entry *entry, char *cause, size_t cause_size)
{
	struct provider *provider = hold_registered(&entry->info);
	struct module module = { 0 };

	if (provider)
		return provider;
	module.library = library_open(entry->library, cause, cause_size);
	if (!module.library)
		return NULL;
	provider = start(entry, &module, cause, cause_size);
	if (!provider) {
		close_module(&module);
		return NULL;
	}
	module.line = entry->line;
	module.is_ours = library_is_ours(entry->library);
	module.takes_port = library_takes_port(entry->library);
	provider->module = module;
	log_line(TRACE_LOADING, "%s: loaded %s with \"%s\"", entry->info.ia_name, entry->library,
		 entry->instance_data);
	return provider;
}

/* The provider's fini unregisters it. If not, we must, so that the next open calls init. */
static void stop(const struct provider *provider)
{
	if (provider->module.fini)
		provider->module.fini(&provider->info);
	unregister(&provider->info);
	close_module(&provider->module);
	log_line(TRACE_LOADING, "%s: unloaded", provider->info.ia_name);
}

void provider_release(struct provider *provider)
{
	struct provider copy; /* the original goes as soon as it is unregistered */

	lock_loading();
	lock_tables();
	provider->holders--;
	copy = *provider;
	unlock_tables();
	if (!copy.holders && copy.module.library)
		stop(&copy);
	unlock_loading();
}
