/* Translates entries for DAT 1.2 programs, and gives the usual 1.2 names a meaning with no file. */
#include "dat/v1/names.h"

#include <stdio.h>
#include <string.h>

#include "dat/library.h"

#define STOCK_PREFIX "OpenIB-"

/* Names that programs have compiled in, so they stand for whatever RDMA adapter a host has. */
static const struct {
	const char *name;
	const char *usual_interface;
	size_t rank; /* which adapter to take, on a host without that interface */
} generic_names[] = {
	{ "cma", "ib0", 0 },    { "cma-1", "ib1", 1 },      { "cma-2", "ib2", 2 },
	{ "cma-3", "ib3", 3 },  { "cma-name", "ib0", 0 },   { "cma-ip", "ib0", 0 },
	{ "iwarp", "eth2", 0 }, { "cma-netdev", "ib0", 0 }, { "bond", "bond0", SIZE_MAX },
};

static bool has_name_for_v1(const struct entry_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct entry *entry = &list->entries[i];

		if (entry_is_offered(entry) && entry->info.dapl_version_major == V1_MAJOR &&
		    entry->info.dapl_version_minor >= V1_MINOR &&
		    strcmp(entry->info.ia_name, name) == 0)
			return true;
	}
	return false;
}

/* We cannot use a provider written for 1.2, so our RDMA provider stands in for it. */
struct entry v1_effective(const struct entry *entry)
{
	struct entry own = *entry;

	if (library_kind(own.library) == LIBRARY_KIND_V1_SCM ||
	    library_kind(own.library) == LIBRARY_KIND_MCM)
		own.stands_in_for = library_handshake(own.library);
	if (!library_is_ours(own.library))
		own.library = LIBRARY_RDMA;
	return own;
}

static bool add_own(const struct entry *entry, struct entry_list *list)
{
	const struct entry own = v1_effective(entry);

	return entry_list_add(list, &own);
}

static bool add_borrowed(const struct entry *entry, struct entry_list *list)
{
	struct entry borrowed = *entry;

	borrowed.is_borrowed = true;
	borrowed.own_minor = entry->info.dapl_version_minor;
	borrowed.info.dapl_version_major = V1_MAJOR;
	borrowed.info.dapl_version_minor = V1_MINOR;
	return entry_list_add(list, &borrowed);
}

bool v1_translate(const struct entry_list *from, struct entry_list *to)
{
	for (size_t i = 0; i < from->count; i++) {
		const struct entry *entry = &from->entries[i];

		if (entry->info.dapl_version_major == V1_MAJOR && !add_own(entry, to))
			return false;
	}
	for (size_t i = 0; i < from->count; i++) {
		const struct entry *entry = &from->entries[i];

		if (entry->info.dapl_version_major == DAT_VERSION_MAJOR &&
		    !has_name_for_v1(from, entry->info.ia_name) && !add_borrowed(entry, to))
			return false;
	}
	return true;
}

/* What follows the prefix, or NULL if the text does not start with it. */
static const char *after(const char *prefix, const char *text)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool v1_is_stock_name(const char *name)
{
	return after(STOCK_PREFIX, name) != NULL;
}

/* An interface that is down counts too, so that opening it reports the fault. */
static const struct host_interface *by_name(const struct host_view *view, const char *name)
{
	for (size_t i = 0; i < view->count; i++)
		if (*view->interfaces[i].device && strcmp(view->interfaces[i].name, name) == 0)
			return &view->interfaces[i];
	return NULL;
}

static const struct host_interface *by_rank(const struct host_view *view, size_t rank)
{
	for (size_t i = 0; i < view->count; i++)
		if (host_view_is_primary(view, i) &&
		    host_is_usable(&view->interfaces[i], HOST_NEED_RDMA) && !rank--)
			return &view->interfaces[i];
	return NULL;
}

/* For a name such as mlx4_0-1. Of several interfaces on the port, one that works goes first. */
static const struct host_interface *by_port(const struct host_view *view, const char *name)
{
	const struct host_interface *found = NULL;

	for (size_t i = 0; i < view->count; i++) {
		const struct host_interface *interface = &view->interfaces[i];
		char port[HOST_DEVICE_NAME_SIZE + sizeof("-4294967295")];

		snprintf(port, sizeof(port), "%s-%u", interface->device, interface->port);
		if (!*interface->device || strcmp(port, name) != 0)
			continue;
		if (host_is_usable(interface, HOST_NEED_RDMA))
			return interface;
		found = interface;
	}
	return found;
}

/* `name` is without the prefix. */
static const struct host_interface *meaning(const struct host_view *view, const char *name)
{
	const char *on_roce = after("cma-roe-", name);
	const struct host_interface *found;

	for (size_t i = 0; i < sizeof(generic_names) / sizeof(*generic_names); i++) {
		if (strcmp(name, generic_names[i].name) != 0)
			continue;
		found = by_name(view, generic_names[i].usual_interface);
		return found ? found : by_rank(view, generic_names[i].rank);
	}
	if (!on_roce)
		on_roce = after("scm-roe-", name);
	if (on_roce)
		name = on_roce;
	found = by_name(view, name);
	return found ? found : by_port(view, name);
}

/* In compat-dapl's file, the names made of a device and a port are those of scm. */
static bool means_scm(const struct host_view *view, const char *name)
{
	return after("scm-roe-", name) || by_port(view, name);
}

bool v1_add_stock_name(const struct host_view *view, const char *name, struct entry_list *list)
{
	const char *rest = name ? after(STOCK_PREFIX, name) : NULL;
	const struct host_interface *interface = rest ? meaning(view, rest) : NULL;
	char data[IF_NAMESIZE + sizeof(" 0")];
	struct entry entry = {
		.info.dapl_version_major = V1_MAJOR,
		.info.dapl_version_minor = V1_MINOR,
		.library = LIBRARY_RDMA,
		.instance_data = data,
	};

	if (!interface)
		return true;
	if (means_scm(view, rest))
		entry.stands_in_for = library_handshake(LIBRARY_V1_SCM);
	snprintf(entry.info.ia_name, sizeof(entry.info.ia_name), "%s", name);
	snprintf(data, sizeof(data), "%s 0", interface->name);
	return entry_list_add(list, &entry);
}
