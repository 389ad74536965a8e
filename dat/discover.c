/* Names an adapter after each interface, and each device's port, that one of our providers can
 * serve. */
#include "dat/discover.h"

#include <stdio.h>
#include <string.h>

#include "dat/library.h"
#include "util/sysfs.h"

#define RDMA_PREFIX "ofa-v2-"

struct family {
	const char *prefix;
	const char *library;
	enum host_need need;
};

static const struct family families[] = {
	{ RDMA_PREFIX, LIBRARY_RDMA, HOST_NEED_RDMA },
	{ "tcp-", LIBRARY_TCP, HOST_NEED_ADDRESS },
};

#define FAMILY_COUNT (sizeof(families) / sizeof(*families))

/* The names of a port, as in OFA DAPL's dat.conf: ofa-v2-mlx5_0-1 and ofa-v2-mlx5_0-1u. */
static const struct port_family {
	const char *suffix;
	const char *library;
} port_families[] = { { "", LIBRARY_SCM }, { "u", LIBRARY_UCM } };

#define PORT_FAMILY_COUNT (sizeof(port_families) / sizeof(*port_families))
#define PORT_DATA_SIZE (HOST_DEVICE_NAME_SIZE + sizeof(" 4294967295"))

static struct entry entry_for(const char *library, const char *instance_data)
{
	return (struct entry){
		.info.dapl_version_major = DAT_VERSION_MAJOR,
		.info.dapl_version_minor = DAT_VERSION_MINOR,
		.library = library,
		.instance_data = instance_data,
	};
}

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
	for (size_t i = 0; i < view->count; i++) {
		const struct host_interface *interface = &view->interfaces[i];
		char data[IF_NAMESIZE + sizeof(" 0")];

		if ((strcmp(interface->name, "lo") == 0) != loopback ||
		    !host_view_is_primary(view, i) || !is_member(family, interface))
			continue;
		snprintf(data, sizeof(data), "%s 0", interface->name);
		struct entry entry = entry_for(family->library, data);

		snprintf(entry.info.ia_name, sizeof(entry.info.ia_name), "%s%s", family->prefix,
			 interface->name);
		if (!entry_list_add(list, &entry))
			return false;
	}
	return true;
}

/* A port that is down gets its names too. */
static bool add_port(const struct host_port *port, void *list)
{
	char data[PORT_DATA_SIZE];

	snprintf(data, sizeof(data), "%s %u", port->device, port->number);
	for (size_t i = 0; i < PORT_FAMILY_COUNT; i++) {
		struct entry entry = entry_for(port_families[i].library, data);

		snprintf(entry.info.ia_name, sizeof(entry.info.ia_name), RDMA_PREFIX "%s-%u%s",
			 port->device, port->number, port_families[i].suffix);
		if (library_is_installed(entry.library) && !entry_list_add(list, &entry))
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
	return sysfs_visit_ports(view->sysfs, add_port, list);
}

static void blame_library(const char *library, struct host_fault *fault)
{
	fault->kind = HOST_FAULT_ABSENT;
	snprintf(fault->text, sizeof(fault->text), "%s is not installed", library);
}

/* The family of a name that ends as a port's does, with its instance data; or NULL. */
static const struct port_family *read_port_name(const char *name, char data[PORT_DATA_SIZE])
{
	const char *dash = strrchr(name, '-');
	int digits = dash ? (int)strspn(dash + 1, "0123456789") : 0;

	if (!digits || dash[1] == '0')
		return NULL;
	snprintf(data, PORT_DATA_SIZE, "%.*s %.*s", (int)(dash - name), name, digits, dash + 1);
	for (size_t i = 0; i < PORT_FAMILY_COUNT; i++)
		if (strcmp(dash + 1 + digits, port_families[i].suffix) == 0)
			return &port_families[i];
	return NULL;
}

/* `name` is without the prefix. An interface's name may end as a port's does, and then it wins. */
static bool explain_port(const struct host_view *view, const char *name, struct host_fault *fault)
{
	char data[PORT_DATA_SIZE];
	const struct port_family *family = read_port_name(name, data);
	struct host_port port;

	for (size_t i = 0; i < view->count; i++)
		if (strcmp(view->interfaces[i].name, name) == 0)
			return false;
	if (!family)
		return false;
	if (!host_resolve_port(view->sysfs, data, false, &port, fault))
		return true;
	blame_library(family->library, fault);
	return !library_is_installed(family->library);
}

bool discover_explain(const struct host_view *view, const char *name, struct host_fault *fault)
{
	if (strncmp(name, RDMA_PREFIX, strlen(RDMA_PREFIX)) == 0 &&
	    explain_port(view, name + strlen(RDMA_PREFIX), fault))
		return true;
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
			blame_library(family->library, fault);
		return true;
	}
	return false;
}
