/* Loads and lists the static registry's entries, and reports why one does not open. */
#include "dat/catalog.h"

#include <string.h>

#include "dat/environment.h"
#include "dat/lock.h"
#include "dat/registry.h"
#include "dat/status.h"
#include "dat/strerror.h"
#include "dat/v1/names.h"
#include "dat/walk.h"
#include "util/log.h"

static bool begin(struct registry *registry, enum caller caller)
{
	return registry_begin(registry, caller == CALLER_LIBDAT ? V1_MAJOR : DAT_VERSION_MAJOR);
}

static bool hold(const struct entry *entry, void *context, char *cause, size_t cause_size)
{
	struct provider **provider = context;
	struct entry own = *entry;

	if (entry->is_borrowed) {
		own.info.dapl_version_major = DAT_VERSION_MAJOR;
		own.info.dapl_version_minor = entry->own_minor;
	}
	*provider = provider_hold(&own, cause, cause_size);
	return *provider;
}

DAT_RETURN catalog_hold(enum caller caller, const DAT_PROVIDER_INFO *wanted,
			struct provider **provider)
{
	struct message cause = { 0 };
	DAT_RETURN status = NO_MEMORY;
	struct registry registry;

	*provider = caller == CALLER_LIBDAT2 ? provider_hold_unlisted(wanted) : NULL;
	if (*provider)
		return DAT_SUCCESS;
	if (begin(&registry, caller)) {
		walk_note_open(&registry, wanted->ia_name);
		status = registry_choose(&registry, wanted, &(struct loader){ hold, provider },
					 &cause);
		if (status != DAT_SUCCESS && *cause.text)
			walk_report(&registry, wanted->ia_name, &cause);
	}
	registry_end(&registry);
	return status;
}

void catalog_note_open(const struct provider *provider)
{
	if (!provider->module.is_ours)
		return;
	lock_loading();
	environment_note_open(provider->info.ia_name, provider->module.takes_port);
	unlock_loading();
}

struct replay {
	const struct registry *registry;
	unsigned int line;
};

/* Stands in for `hold`: it takes the entry that was loaded, unless the host cannot serve it. */
static bool hold_again(const struct entry *entry, void *context, char *cause, size_t cause_size)
{
	const struct replay *replay = context;
	struct host_fault fault;

	(void)cause, (void)cause_size;
	return entry->line == replay->line &&
	       !registry_finds_fault(replay->registry, entry, &fault);
}

/* Our providers log their own failures, except that the host lacks what the entry names. */
static DAT_RETURN report_host_fault(struct registry *registry, const DAT_PROVIDER_INFO *wanted,
				    const struct provider *provider, DAT_RETURN status)
{
	struct replay replay = { registry, provider->module.line };
	struct message cause = { 0 };
	DAT_RETURN fault =
		registry_choose(registry, wanted, &(struct loader){ hold_again, &replay }, &cause);

	if (fault == DAT_SUCCESS || cause.refusal != REFUSAL_HOST)
		return status;
	walk_report(registry, wanted->ia_name, &cause);
	return fault;
}

static void report_status(const struct registry *registry, const struct provider *provider,
			  DAT_RETURN status)
{
	struct message cause = { 0 };
	const char *type, *subtype;

	status_names(status, &type, &subtype);
	message_append(&cause, "its provider answers %s%s%s", type, *subtype ? " " : "", subtype);
	if (provider->module.instance_data)
		message_append(&cause, " for \"%s\"", provider->module.instance_data);
	walk_report(registry, provider->info.ia_name, &cause);
}

DAT_RETURN catalog_explain_refusal(enum caller caller, const DAT_PROVIDER_INFO *wanted,
				   const struct provider *provider, DAT_RETURN status)
{
	/* For a bad argument, the code says all there is to say. */
	bool is_bad_argument = DAT_GET_TYPE(status) == DAT_INVALID_PARAMETER ||
			       DAT_GET_TYPE(status) == DAT_INVALID_HANDLE;
	struct registry registry;

	if (begin(&registry, caller) && registry_scan(&registry, wanted->ia_name)) {
		if (provider->module.is_ours)
			status = report_host_fault(&registry, wanted, provider, status);
		else if (!is_bad_argument)
			report_status(&registry, provider, status);
	}
	registry_end(&registry);
	return status;
}

/* A list that does not fit is truncated, and that is success. With no room, it is only counted. */
static DAT_RETURN copy_list(const struct entry_list *list, DAT_COUNT room, DAT_COUNT *count,
			    DAT_PROVIDER_INFO *infos[])
{
	*count = 0;
	for (size_t i = 0; i < list->count && (!room || *count < room); i++) {
		if (!registry_is_listed(list, &list->entries[i]))
			continue;
		if (room && !infos[*count])
			return BAD_ARGUMENT(3);
		if (room)
			*infos[*count] = list->entries[i].info;
		++*count;
	}
	return room ? DAT_SUCCESS : BAD_ARGUMENT(1);
}

static DAT_RETURN list_for(enum caller caller, DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
			   DAT_PROVIDER_INFO **list)
{
	DAT_RETURN status = NO_MEMORY;
	struct registry registry;

	if (!entries_returned)
		return BAD_ARGUMENT(2);
	if (max_to_return < 0)
		return BAD_ARGUMENT(1);
	if (max_to_return && !list)
		return BAD_ARGUMENT(3);
	if (begin(&registry, caller) && registry_scan(&registry, NULL)) {
		if (registry.error && !registry.conf->path)
			log_once(LOG_ERROR, "cannot list the network interfaces: %s",
				 strerror(registry.error));
		status =
			copy_list(registry.conf->path ? &registry.conf->list : &registry.discovered,
				  max_to_return, entries_returned, list);
	}
	registry_end(&registry);
	return status;
}

DAT_RETURN dat_registry_list_providers(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
				       DAT_PROVIDER_INFO **list)
{
	return list_for(CALLER_LIBDAT2, max_to_return, entries_returned, list);
}

DAT_RETURN catalog_list_v1(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
			   DAT_PROVIDER_INFO **list)
{
	return list_for(CALLER_LIBDAT, max_to_return, entries_returned, list);
}
