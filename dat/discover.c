/* Names an adapter after each interface that one of our providers can serve. */
#include "dat/discover.h"

#include <stdio.h>
#include <string.h>

#include "dat/library.h"

struct family {
	const char *prefix;
	const char *library;
	enum host_need need;
};

static const struct family families[] = {
	{ "ofa-v2-", LIBRARY_RDMA, HOST_NEED_RDMA },
	{ "tcp-", LIBRARY_TCP, HOST_NEED_ADDRESS },
};

#define FAMILY_COUNT (sizeof(families) / sizeof(*families))

/* An RDMA interface that is down still gets a name, so that opening it reports the fault. */
static bool is_member(const struct family *family, const struct host_interface *interface)
{
	if (family->need == HOST_NEED_RDMA)
		return *interface->device;
	return host_is_usable(interface, family->need);
}

static bool add_members(const struct family *family, const struct host_view *view, bool loopback,
			struct entry_list *list)
{
	char data[IF_NAMESIZE + sizeof(" 0")];
	struct entry entry = {
		.info.dapl_version_major = DAT_VERSION_MAJOR,
		.info.dapl_version_minor = DAT_VERSION_MINOR,
		.library = family->library,
		.instance_data = data,
	};

	for (size_t i = 0; i < view->count; i++) {
		const struct host_interface *interface = &view->interfaces[i];

		if ((strcmp(interface->name, "lo") == 0) != loopback ||
		    !host_view_is_primary(view, i) || !is_member(family, interface))
			continue;
		snprintf(entry.info.ia_name, sizeof(entry.info.ia_name), "%s%s", family->prefix,
			 interface->name);
		snprintf(data, sizeof(data), "%s 0", interface->name);
		if (!entry_list_add(list, &entry))
			return false;
	}
	return true;
}

bool discover(const struct host_view *view, struct entry_list *list)
{
	for (const struct family *family = families; family < families + FAMILY_COUNT; family++)
		if (library_is_installed(family->library) &&
		    !(add_members(family, view, false, list) &&
		      add_members(family, view, true, list)))
			return false;
	return true;
}

bool discover_explain(const struct host_view *view, const char *name, struct host_fault *fault)
{
	for (const struct family *family = families; family < families + FAMILY_COUNT; family++) {
		size_t length = strlen(family->prefix);
		struct host_interface found;

		if (strncmp(name, family->prefix, length) != 0 || !name[length])
			continue;
		if (!host_view_resolve(view, name + length, family->need, &found, fault))
			return true;
		fault->kind = HOST_FAULT_ABSENT;
		if (library_is_installed(family->library))
			snprintf(fault->text, sizeof(fault->text),
				 "adapters are named after the interface, here %s", found.name);
		else
			snprintf(fault->text, sizeof(fault->text), "%s is not installed",
				 family->library);
		return true;
	}
	return false;
}
