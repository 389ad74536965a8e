/* Lists this host's interfaces with their IPv4 addresses and RDMA devices. */
#include "util/host.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/log.h"
#include "util/resolve.h"
#include "util/sysfs.h"
#include "util/ucma.h"

#define SYSFS "/sys"

static _Thread_local bool registry_logs_faults;

static struct host_interface *first_named(const struct host_view *view, const char *name)
{
	for (size_t i = 0; i < view->count; i++)
		if (strcmp(view->interfaces[i].name, name) == 0)
			return &view->interfaces[i];
	return NULL;
}

/* Only a link's record has the index. An alias is named after its link, as ib0:1 is. */
static unsigned int index_of(const struct host_view *view, const struct ifaddrs *record)
{
	char name[IF_NAMESIZE];

	if (record->ifa_addr && record->ifa_addr->sa_family == AF_PACKET)
		return ((const struct sockaddr_ll *)record->ifa_addr)->sll_ifindex;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(record->ifa_name, ":"), record->ifa_name);
	const struct host_interface *link = first_named(view, name);

	return link ? link->index : 0;
}

/* getifaddrs gives every link first, then the addresses. A label, such as ib0:1, is a new name. */
static void add_record(struct host_view *view, const struct ifaddrs *record)
{
	bool has_address = record->ifa_addr && record->ifa_addr->sa_family == AF_INET;
	struct host_interface *interface = first_named(view, record->ifa_name);

	if (!interface || (has_address && interface->address.s_addr)) {
		interface = &view->interfaces[view->count++];
		snprintf(interface->name, sizeof(interface->name), "%s", record->ifa_name);
		interface->index = index_of(view, record);
		interface->up = record->ifa_flags & IFF_UP;
		interface->has_link = record->ifa_flags & IFF_RUNNING;
		interface->uses_arp = !(record->ifa_flags & (IFF_LOOPBACK | IFF_NOARP));
	}
	if (has_address)
		interface->address = ((const struct sockaddr_in *)record->ifa_addr)->sin_addr;
	if (has_address && record->ifa_netmask)
		interface->netmask = ((const struct sockaddr_in *)record->ifa_netmask)->sin_addr;
}

bool host_view_take(struct host_view *view)
{
	struct ifaddrs *records;
	size_t capacity = 1;
	int error = ENOMEM;

	*view = (struct host_view){ .sysfs = SYSFS, .hosts_file = "/etc/hosts" };
	if (gethostname(view->name, sizeof(view->name)) || getifaddrs(&records))
		return false;
	for (const struct ifaddrs *record = records; record; record = record->ifa_next)
		capacity++;
	view->interfaces = calloc(capacity, sizeof(*view->interfaces));
	if (view->interfaces) {
		for (const struct ifaddrs *record = records; record; record = record->ifa_next)
			add_record(view, record);
		error = sysfs_find_devices(view->sysfs, view->interfaces, view->count);
	}
	if (!error)
		error = ucma_find_devices(view->sysfs, view->interfaces, view->count);
	freeifaddrs(records);
	if (error) {
		free(view->interfaces);
		view->interfaces = NULL;
		view->count = 0;
		errno = error;
	}
	return !error;
}

bool host_view_is_primary(const struct host_view *view, size_t index)
{
	return first_named(view, view->interfaces[index].name) == &view->interfaces[index];
}

bool host_resolve(const char *instance_data, enum host_need need, struct host_interface *found,
		  struct host_fault *fault)
{
	struct host_view view;
	bool resolved;

	if (!host_view_take(&view)) {
		fault->kind = HOST_FAULT_SYSTEM;
		snprintf(fault->text, sizeof(fault->text),
			 "cannot list the network interfaces: %m");
		return false;
	}
	resolved = host_view_resolve(&view, instance_data, need, found, fault);
	free(view.interfaces);
	return resolved;
}

void host_leave_faults_to_registry(bool leave)
{
	registry_logs_faults = leave;
}

int host_resolve_adapter(const char *name, const char *instance_data, enum host_need need,
			 struct host_interface *found)
{
	struct host_fault fault;

	if (host_resolve(instance_data, need, found, &fault))
		return 0;
	if (!registry_logs_faults || fault.kind == HOST_FAULT_SYSTEM)
		log_once(LOG_ERROR, "cannot open %s: %s", name, fault.text);
	return fault.kind == HOST_FAULT_SYSTEM ? ENOMEM : ENODEV;
}

bool host_registry_explains_port(const char *instance_data, bool must_be_active)
{
	struct host_fault fault;
	struct host_port port;

	return registry_logs_faults &&
	       !host_resolve_port(SYSFS, instance_data, must_be_active, &port, &fault);
}
