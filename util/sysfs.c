/*
 * Matches interfaces to RDMA devices. A device claims an interface by naming it in its GID table
 * (RoCE, iWARP) or in its "parent" file (older software devices), by being the same PCI function
 * (IPoIB, older iWARP), or by having its MAC address for a GID (siw). A VLAN, bond, child or alias
 * takes the device of what lies beneath it.
 */
#include "util/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/shortage.h"

#define VALUE_SIZE 64
#define LOWER_PREFIX "lower_"
#define MAC_GID_PREFIX (sizeof("5254:0000:0001") - 1)
#define MAC_GID_REST ":0000:0000:0000:0000:0000"
#define MAX_STACKING 8 /* the kernel's own limit */

struct scan {
	const char *root;
	struct host_interface *interfaces;
	size_t count;
};

/* A GID table has hundreds of slots, nearly all empty, and each costs a file to read. */
enum gid_search {
	TO_FIRST_GAP,
	WHOLE_TABLE
};

/* The errno of an open that failed for lack of resources, which makes the scan incomplete. */
static _Thread_local int shortage;

/* Reads a one-line file. False if it is absent, unreadable or empty. */
__attribute__((format(printf, 2, 3))) static bool read_value(char value[VALUE_SIZE],
							     const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	ssize_t length;
	int fd;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && is_shortage(errno))
		shortage = errno;
	if (fd < 0)
		return false;
	length = read(fd, value, VALUE_SIZE - 1);
	close(fd);
	value[length > 0 ? length : 0] = '\0';
	value[strcspn(value, "\n")] = '\0';
	return *value;
}

static unsigned long interface_number(const struct scan *scan, const char *interface,
				      const char *file)
{
	char value[VALUE_SIZE];

	if (!read_value(value, "%s/class/net/%s/%s", scan->root, interface, file))
		return 0;
	return strtoul(value, NULL, 0);
}

__attribute__((format(printf, 1, 2))) static bool exists(const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return access(path, F_OK) == 0;
}

unsigned int sysfs_port_count(const char *root, const char *device)
{
	unsigned int count = 0;

	if (strchr(device, '/'))
		return 0;
	while (exists("%s/class/infiniband/%s/ports/%u", root, device, count + 1))
		count++;
	return count;
}

bool sysfs_verbs_node(const char *root, const char *device, char node[SYSFS_NODE_NAME_SIZE])
{
	char path[PATH_MAX], owner[VALUE_SIZE];
	const struct dirent *entry;
	bool found = false;
	DIR *folder;

	snprintf(path, sizeof(path), "%s/class/infiniband_verbs", root);
	folder = opendir(path);
	if (!folder)
		return false;
	while (!found && (entry = readdir(folder)))
		found = read_value(owner, "%s/%s/ibdev", path, entry->d_name) &&
			strcmp(owner, device) == 0 &&
			memccpy(node, entry->d_name, '\0', SYSFS_NODE_NAME_SIZE);
	closedir(folder);
	return found;
}

/* The first claim stands. Returns whether it changed anything. */
static bool claim(const struct scan *scan, const char *name, const char *device, unsigned int port)
{
	bool changed = false;

	for (size_t i = 0; i < scan->count; i++) {
		struct host_interface *interface = &scan->interfaces[i];

		if (*interface->device || strcmp(interface->name, name) != 0)
			continue;
		memccpy(interface->device, device, '\0', sizeof(interface->device) - 1);
		interface->port = port;
		changed = true;
	}
	return changed;
}

/* Returns whether the table names any interface. */
static bool claim_by_gid(const struct scan *scan, const char *device, unsigned int port,
			 enum gid_search search)
{
#define GID_SLOT "%s/class/infiniband/%s/ports/%u/gid_attrs/ndevs/%u"
	char name[VALUE_SIZE];
	bool has_names = false;

	for (unsigned int slot = 0;; slot++) {
		if (read_value(name, GID_SLOT, scan->root, device, port, slot)) {
			claim(scan, name, device, port);
			has_names = true;
		} else if (search == TO_FIRST_GAP ||
			   !exists(GID_SLOT, scan->root, device, port, slot)) {
			return has_names;
		}
	}
}

/* Loopback has no hardware and nothing beneath it, so a device can only claim it by name. */
static bool needs_search(const struct host_interface *interface)
{
	return !*interface->device && strcmp(interface->name, "lo") != 0;
}

static bool any_needs_search(const struct scan *scan)
{
	for (size_t i = 0; i < scan->count; i++)
		if (needs_search(&scan->interfaces[i]))
			return true;
	return false;
}

static void claim_by_function(const struct scan *scan, const char *device, unsigned int ports)
{
	for (size_t i = 0; i < scan->count; i++) {
		const char *name = scan->interfaces[i].name;
		unsigned long index;

		if (!needs_search(&scan->interfaces[i]) ||
		    !exists("%s/class/infiniband/%s/device/net/%s", scan->root, device, name))
			continue;
		/* Before Linux 4.20, IPoIB gave its port in dev_id and left dev_port at 0. */
		index = interface_number(scan, name, "dev_port");
		if (!index)
			index = interface_number(scan, name, "dev_id");
		if (ports == 1)
			claim(scan, name, device, 1);
		else if (index < ports)
			claim(scan, name, device, index + 1);
	}
}

static void claim_by_mac(const struct scan *scan, const char *device)
{
	char gid[VALUE_SIZE], mac[VALUE_SIZE], wanted[VALUE_SIZE];

	if (!read_value(gid, "%s/class/infiniband/%s/ports/1/gids/0", scan->root, device) ||
	    strlen(gid) < MAC_GID_PREFIX || strcmp(gid + MAC_GID_PREFIX, MAC_GID_REST) != 0 ||
	    !gid[strspn(gid, "0:")])
		return;
	snprintf(wanted, sizeof(wanted), "%.2s:%.2s:%.2s:%.2s:%.2s:%.2s", gid, gid + 2, gid + 5,
		 gid + 7, gid + 10, gid + 12);
	for (size_t i = 0; i < scan->count; i++) {
		const char *name = scan->interfaces[i].name;

		if (read_value(mac, "%s/class/net/%s/address", scan->root, name) &&
		    strcmp(mac, wanted) == 0)
			claim(scan, name, device, 1);
	}
}

static void claim_by_name(const struct scan *scan, const char *device, unsigned int ports,
			  enum gid_search search)
{
	char parent[VALUE_SIZE];
	bool has_names = false;

	for (unsigned int port = 1; port <= ports; port++)
		has_names |= claim_by_gid(scan, device, port, search);
	if (!has_names && read_value(parent, "%s/class/infiniband/%s/parent", scan->root, device))
		claim(scan, parent, device, 1);
}

/* Takes over the device of `lower`, if that has one. */
static bool inherit(const struct scan *scan, const char *upper, const char *lower)
{
	for (size_t i = 0; i < scan->count; i++) {
		const struct host_interface *below = &scan->interfaces[i];

		if (*below->device && strcmp(below->name, lower) == 0)
			return claim(scan, upper, below->device, below->port);
	}
	return false;
}

static bool inherit_from_below(const struct scan *scan, const char *name)
{
	char lower[VALUE_SIZE];

	if (strchr(name, ':')) {
		snprintf(lower, sizeof(lower), "%.*s", (int)strcspn(name, ":"), name);
		return inherit(scan, name, lower);
	}
	if (read_value(lower, "%s/class/net/%s/bonding/active_slave", scan->root, name) ||
	    read_value(lower, "%s/class/net/%s/parent", scan->root, name))
		return inherit(scan, name, lower);
	for (size_t i = 0; i < scan->count; i++) {
		const struct host_interface *below = &scan->interfaces[i];

		if (*below->device &&
		    exists("%s/class/net/%s/" LOWER_PREFIX "%s", scan->root, name, below->name))
			return claim(scan, name, below->device, below->port);
	}
	return false;
}

static void inherit_upwards(const struct scan *scan)
{
	bool changed = true;

	for (int level = 0; changed && level < MAX_STACKING; level++) {
		changed = false;
		for (size_t i = 0; i < scan->count; i++)
			if (needs_search(&scan->interfaces[i]))
				changed |= inherit_from_below(scan, scan->interfaces[i].name);
	}
}

/*
 * Finds an interface such as a container's macvlan. Its parent is hidden, so only the GID table can
 * link it to a device.
 */
static bool has_unexplained_link(const struct scan *scan)
{
	for (size_t i = 0; i < scan->count; i++) {
		const struct host_interface *interface = &scan->interfaces[i];

		if (needs_search(interface) && interface->address.s_addr &&
		    interface_number(scan, interface->name, "iflink") !=
			    interface_number(scan, interface->name, "ifindex"))
			return true;
	}
	return false;
}

static void match_devices(const struct scan *scan, struct dirent **devices, int count,
			  enum gid_search search)
{
	for (int i = 0; i < count; i++)
		claim_by_name(scan, devices[i]->d_name,
			      sysfs_port_count(scan->root, devices[i]->d_name), search);
	for (int i = 0; i < count && any_needs_search(scan); i++)
		claim_by_function(scan, devices[i]->d_name,
				  sysfs_port_count(scan->root, devices[i]->d_name));
	for (int i = 0; i < count && any_needs_search(scan); i++)
		claim_by_mac(scan, devices[i]->d_name);
	inherit_upwards(scan);
}

static int is_device(const struct dirent *entry)
{
	return *entry->d_name != '.';
}

int sysfs_find_devices(const char *root, struct host_interface *interfaces, size_t count)
{
	const struct scan scan = { root, interfaces, count };
	struct dirent **devices;
	char path[PATH_MAX];
	int device_count;

	snprintf(path, sizeof(path), "%s/class/infiniband", root);
	device_count = scandir(path, &devices, is_device, versionsort);
	if (device_count < 0)
		return is_shortage(errno) ? errno : 0;
	shortage = 0;
	if (device_count) {
		match_devices(&scan, devices, device_count, TO_FIRST_GAP);
		if (has_unexplained_link(&scan))
			match_devices(&scan, devices, device_count, WHOLE_TABLE);
	}
	while (device_count)
		free(devices[--device_count]);
	free(devices);
	return shortage;
}
