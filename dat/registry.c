/*
 * Joins dat.conf, which is read once, with discovery, which scans the host again for each call.
 * Everything here runs under the load lock.
 */
#include "dat/registry.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dat/discover.h"
#include "dat/environment.h"
#include "dat/library.h"
#include "dat/lock.h"
#include "dat/status.h"
#include "dat/v1/names.h"
#include "util/log.h"
#include "util/setting.h"
#include "util/shortage.h"

#define MAX_SUGGESTIONS 12

void message_append(struct message *message, const char *format, ...)
{
	size_t used = strlen(message->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message->text + used, sizeof(message->text) - used, format, arguments);
	va_end(arguments);
}

static void start_once(void)
{
	static bool has_started;

	if (has_started)
		return;
	has_started = true;
	log_configure(setting_number(SETTING_DAT_DBG_TYPE), setting_number(SETTING_DAT_DBG_DEST));
	environment_warn_of_misspelt();
	environment_warn_of_unused();
}

bool registry_begin(struct registry *registry, DAT_UINT32 major)
{
	*registry = (struct registry){ .major = major == V1_MAJOR ? V1_MAJOR : DAT_VERSION_MAJOR };
	lock_loading();
	start_once();
	registry->conf = conf_view_for(registry->major);
	return registry->conf;
}

static bool discover_for_v1(struct registry *registry, const char *name)
{
	struct entry_list for_v2 = { 0 };
	bool done = discover(&registry->view, &for_v2) &&
		    v1_translate(&for_v2, &registry->discovered) &&
		    v1_add_stock_name(&registry->view, name, &registry->discovered);

	entry_list_free(&for_v2);
	return done;
}

bool registry_scan(struct registry *registry, const char *name)
{
	if (registry->is_scanned)
		return true;
	registry->is_scanned = true;
	if (!host_view_take(&registry->view)) {
		registry->error = errno;
		return true;
	}
	if (registry->major == V1_MAJOR)
		return discover_for_v1(registry, name);
	return discover(&registry->view, &registry->discovered);
}

void registry_end(struct registry *registry)
{
	entry_list_free(&registry->discovered);
	free(registry->view.interfaces);
	unlock_loading();
}

/* Only the first entry with a key is listed. Later ones are fallbacks, in case it does not load. */
bool registry_is_listed(const struct entry_list *list, const struct entry *entry)
{
	for (const struct entry *earlier = list->entries; earlier < entry; earlier++)
		if (entry_is_offered(earlier) && key_equals(&earlier->info, &entry->info))
			return false;
	return entry_is_offered(entry);
}

/* If dat.conf defines a name for this API, a discovered adapter of that name is ignored. */
static bool is_taken_by_conf(const struct registry *registry, const char *name)
{
	for (size_t i = 0; i < registry->conf->list.count; i++) {
		const struct entry *entry = &registry->conf->list.entries[i];

		if (entry_is_offered(entry) && entry->info.dapl_version_major == registry->major &&
		    strcmp(entry->info.ia_name, name) == 0)
			return true;
	}
	return false;
}

struct entry registry_effective(const struct entry *listed)
{
	struct entry entry = *listed;

	if (library_kind(entry.library) == LIBRARY_KIND_MCM &&
	    !library_is_installed(entry.library)) {
		entry.stands_in_for = library_handshake(entry.library);
		entry.library = LIBRARY_RDMA;
	}
	return entry;
}

/* scm opens on a port that is not active, so that is a fault only for one that `must_work`. */
static bool host_has(const struct registry *registry, const struct entry *entry, bool must_work,
		     struct host_fault *fault)
{
	enum library_kind kind = library_kind(entry->library);
	struct host_interface interface;
	struct host_port port;

	if (library_takes_port(entry->library))
		return host_resolve_port(registry->view.sysfs, entry->instance_data,
					 must_work || kind == LIBRARY_KIND_UCM, &port, fault);
	return host_view_resolve(&registry->view, entry->instance_data,
				 kind == LIBRARY_KIND_TCP ? HOST_NEED_ADDRESS : HOST_NEED_RDMA,
				 &interface, fault);
}

static bool is_ours_and_installed(const struct entry *entry)
{
	return library_is_ours(entry->library) && library_is_installed(entry->library);
}

bool registry_finds_fault(const struct registry *registry, const struct entry *entry,
			  struct host_fault *fault)
{
	bool can_tell =
		!registry->error || !*entry->instance_data || library_takes_port(entry->library);

	return can_tell && is_ours_and_installed(entry) && !host_has(registry, entry, false, fault);
}

bool registry_would_work(const struct registry *registry, const struct entry *listed)
{
	struct host_fault fault;

	if (listed->info.dapl_version_major != registry->major ||
	    library_kind(listed->library) == LIBRARY_KIND_UNKNOWN ||
	    !host_has(registry, listed, true, &fault))
		return false;
	struct entry entry = registry_effective(listed);

	return is_ours_and_installed(&entry);
}

static void suggest_from(const struct registry *registry, const struct entry_list *list,
			 const char *failed, struct message *names, size_t *count)
{
	for (size_t i = 0; i < list->count && *count <= MAX_SUGGESTIONS; i++) {
		const struct entry *entry = &list->entries[i];
		const char *name = entry->info.ia_name;

		if (strcmp(name, failed) == 0 || !registry_would_work(registry, entry) ||
		    !registry_is_listed(list, entry) ||
		    (!entry->line && is_taken_by_conf(registry, name)))
			continue;
		message_append(names, "%s%s", *count ? ", " : "",
			       *count < MAX_SUGGESTIONS ? name : "...");
		++*count;
	}
}

void registry_suggest(const struct registry *registry, const char *failed, struct message *names)
{
	size_t count = 0;

	suggest_from(registry, &registry->conf->list, failed, names, &count);
	suggest_from(registry, &registry->discovered, failed, names, &count);
}

static void explain_mismatch(const struct entry *entry, const DAT_PROVIDER_INFO *wanted,
			     struct message *cause)
{
	const DAT_PROVIDER_INFO *info = &entry->info;

	if (!entry_is_offered(entry)) {
		cause->refusal = REFUSAL_NOT_OFFERED;
		message_append(cause, "the entry is %s",
			       entry->for_kernel ? "for the kernel's API" : "marked nondefault");
	} else if (info->dapl_version_major != wanted->dapl_version_major ||
		   info->dapl_version_minor < wanted->dapl_version_minor) {
		cause->refusal = REFUSAL_VERSION;
		message_append(cause, "the entry is for DAT %u.%u and the program asks for %u.%u",
			       info->dapl_version_major, info->dapl_version_minor,
			       wanted->dapl_version_major, wanted->dapl_version_minor);
	} else {
		cause->refusal = REFUSAL_THREAD_SAFETY;
		message_append(cause,
			       "the entry is nonthreadsafe and the program asks for threadsafe");
	}
}

static bool explain_malformed(const struct entry_list *list, const char *name,
			      struct message *cause)
{
	for (size_t i = 0; i < list->skipped_count; i++) {
		const struct skipped_line *skipped = &list->skipped[i];

		if (strcmp(skipped->name, name) != 0)
			continue;
		cause->refusal = REFUSAL_MALFORMED_LINE;
		message_append(cause, "its line is malformed: %s (%s:%u)", skipped->cause,
			       skipped->path, skipped->line);
		return true;
	}
	return false;
}

static void blame_host(struct message *cause, const struct host_fault *fault)
{
	cause->refusal = REFUSAL_HOST;
	cause->host_fault = fault->kind;
}

static void explain_unknown(const struct registry *registry, const char *name,
			    struct message *cause)
{
	const struct conf_view *conf = registry->conf;
	struct host_fault fault;

	cause->refusal =
		conf->path && !conf->readable ? REFUSAL_UNREADABLE_CONF : REFUSAL_UNKNOWN_NAME;
	if (!conf->path)
		message_append(cause, "there is no dat.conf to name it");
	else if (!conf->readable)
		message_append(cause, "%s could not be read", conf->path);
	else if (conf->second_path)
		message_append(cause, "it is not in %s or %s", conf->path, conf->second_path);
	else
		message_append(cause, "it is not in %s", conf->path);
	if (registry->error) {
		message_append(cause, ", and the network interfaces cannot be listed: %s",
			       strerror(registry->error));
	} else if (discover_explain(&registry->view, name, &fault)) {
		message_append(cause, ", and %s", fault.text);
		/* With no such interface either, the name may simply be misspelt. */
		if (fault.kind != HOST_FAULT_ABSENT)
			blame_host(cause, &fault);
	} else if (registry->major == V1_MAJOR && v1_is_stock_name(name)) {
		message_append(cause, ", and this host has no RDMA adapter that it could mean");
	}
}

static void append_place(struct message *cause, const struct entry *entry)
{
	if (entry->line)
		message_append(cause, " (%s:%u)", entry->path, entry->line);
}

/* What OFA DAPL's provider gives for the same fault, which is without the error bit. */
static DAT_RETURN status_of_fault(const struct entry *listed, enum host_fault_kind fault)
{
	switch (library_kind(listed->library)) {
	case LIBRARY_KIND_SCM:
	case LIBRARY_KIND_MCM:
		return DAT_INTERNAL_ERROR;
	case LIBRARY_KIND_UCM:
		return fault == HOST_FAULT_ABSENT ? DAT_PROVIDER_NOT_FOUND : DAT_INVALID_ADDRESS;
	default:
		return DAT_INVALID_ADDRESS;
	}
}

/* Only NOT_FOUND, with its error bit, lets the next entry with the same key be tried. */
static DAT_RETURN try_entry(struct registry *registry, const struct entry *listed,
			    const struct loader *loader, struct message *cause)
{
	const struct entry entry = registry_effective(listed);
	DAT_RETURN status = NOT_FOUND;
	struct host_fault fault;
	/* Our providers take any name, so an entry with no instance data would hide the next. */
	bool is_blank = !*entry.instance_data && is_ours_and_installed(&entry);

	errno = 0;
	if (!is_blank && loader->load(&entry, loader->context, cause->text, sizeof(cause->text)))
		return DAT_SUCCESS;
	bool ran_short = !is_blank && is_shortage(errno);

	cause->refusal = REFUSAL_LIBRARY;
	if (!registry_scan(registry, entry.info.ia_name))
		return NO_MEMORY;
	if (registry_finds_fault(registry, &entry, &fault)) {
		snprintf(cause->text, sizeof(cause->text), "%s", fault.text);
		blame_host(cause, &fault);
		if (!is_blank)
			status = status_of_fault(listed, fault.kind);
	} else if (ran_short || is_shortage(registry->error)) {
		status = NO_MEMORY;
	}
	append_place(cause, &entry);
	return status;
}

/* Exact matches go first, so that we pick the same entry as OFA DAPL would. */
static DAT_RETURN try_conf(struct registry *registry, const DAT_PROVIDER_INFO *wanted,
			   const struct loader *loader, struct message *cause)
{
	DAT_RETURN status = NOT_FOUND;

	for (int exact = 1; exact >= 0; exact--) {
		for (size_t i = 0; i < registry->conf->list.count && status == NOT_FOUND; i++) {
			const struct entry *entry = &registry->conf->list.entries[i];

			if (entry_is_offered(entry) && key_serves(&entry->info, wanted) &&
			    key_equals(&entry->info, wanted) == exact)
				status = try_entry(registry, entry, loader, cause);
		}
	}
	return status;
}

/* Prefers an entry that is offered, because it explains a mismatch best. */
static const struct entry *find_name(const struct entry_list *list, const char *name)
{
	const struct entry *found = NULL;

	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->entries[i].info.ia_name, name) == 0 &&
		    (!found || !entry_is_offered(found)))
			found = &list->entries[i];
	return found;
}

DAT_RETURN registry_choose(struct registry *registry, const DAT_PROVIDER_INFO *wanted,
			   const struct loader *loader, struct message *cause)
{
	DAT_RETURN status = try_conf(registry, wanted, loader, cause);

	if (status != NOT_FOUND || *cause->text)
		return status;
	if (!registry_scan(registry, wanted->ia_name))
		return NO_MEMORY;
	const struct entry *configured = find_name(&registry->conf->list, wanted->ia_name);
	const struct entry *discovered = find_name(&registry->discovered, wanted->ia_name);

	if (discovered && !is_taken_by_conf(registry, wanted->ia_name)) {
		struct entry entry = *discovered;

		/* Our providers are thread-safe, but listed as not, as old programs expect. */
		entry.info.is_thread_safe = wanted->is_thread_safe;
		if (key_serves(&entry.info, wanted))
			return try_entry(registry, &entry, loader, cause);
		explain_mismatch(&entry, wanted, cause);
	} else if (configured) {
		explain_mismatch(configured, wanted, cause);
		append_place(cause, configured);
	} else if (!explain_malformed(&registry->conf->list, wanted->ia_name, cause)) {
		explain_unknown(registry, wanted->ia_name, cause);
		if (is_shortage(registry->error))
			return NO_MEMORY;
	}
	return NOT_FOUND;
}
