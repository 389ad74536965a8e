/*
 * Matches interfaces to RDMA devices. A device claims an interface by naming it in its GID table
 * (RoCE, iWARP) or in its "parent" file (older software devices), by having a GID that holds its
 * hardware address (IPoIB, siw), or by being the same PCI function (older iWARP). A VLAN, bond,
 * child or alias takes the device of what lies beneath it.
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

#include "util/gid.h"
#include "util/shortage.h"

#define VALUE_SIZE 64
#define LOWER_PREFIX "lower_"
#define MAX_STACKING 8 /* the kernel's own limit */

struct scan {
	const char *root;
	struct host_interface *interfaces;
	size_t count;
	struct dirent **devices;
	int device_count;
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

static struct link_address read_link_address(const struct scan *scan, const char *interface)
{
	char value[VALUE_SIZE];

	if (!read_value(value, "%s/class/net/%s/address", scan->root, interface))
		return (struct link_address){ 0 };
	return link_address_parse(value);
}

static bool read_gid(const struct scan *scan, const char *device, unsigned int port,
		     unsigned int slot, struct gid *gid)
{
	char value[VALUE_SIZE];

	return read_value(value, "%s/class/infiniband/%s/ports/%u/gids/%u", scan->root, device,
			  port, slot) &&
	       gid_parse(value, gid);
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

/* A value such as "4: ACTIVE", without its number. */
static const char *label_of(const char *value)
{
	return value + strspn(value, "0123456789: ");
}

static bool is_of_type(const char *root, const char *device, const char *type)
{
	char value[VALUE_SIZE];

	return read_value(value, "%s/class/infiniband/%s/node_type", root, device) &&
	       strcmp(label_of(value), type) == 0;
}

bool sysfs_is_iwarp(const char *root, const char *device)
{
	return is_of_type(root, device, "RNIC");
}

bool sysfs_port_state(const char *root, const struct host_port *port, char state[SYSFS_STATE_SIZE])
{
	char value[VALUE_SIZE] = "";

	read_value(value, "%s/class/infiniband/%s/ports/%u/state", root, port->device,
		   port->number);
	snprintf(state, SYSFS_STATE_SIZE, "%.*s", SYSFS_STATE_SIZE - 1, label_of(value));
	return *state;
}

/* Finds the entry of a class whose `file` holds `wanted`, and whose name fits. */
static bool find_in_class(const char *root, const char *class, const char *file, const char *wanted,
			  char *name, size_t size)
{
	char path[PATH_MAX], value[VALUE_SIZE];
	const struct dirent *entry;
	bool found = false;
	DIR *folder;

	snprintf(path, sizeof(path), "%s/class/%s", root, class);
	folder = opendir(path);
	if (!folder)
		return false;
	while (!found && (entry = readdir(folder)))
		found = read_value(value, "%s/%s/%s", path, entry->d_name, file) &&
			strcmp(value, wanted) == 0 && memccpy(name, entry->d_name, '\0', size);
	closedir(folder);
	return found;
}

bool sysfs_verbs_node(const char *root, const char *device, char node[SYSFS_NODE_NAME_SIZE])
{
	return find_in_class(root, "infiniband_verbs", "ibdev", device, node, SYSFS_NODE_NAME_SIZE);
}

void sysfs_device_name(const char *root, uint64_t guid, char name[HOST_DEVICE_NAME_SIZE])
{
	char text[sizeof("0000:0000:0000:0000")];

	snprintf(text, sizeof(text), "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
		 (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
	if (!find_in_class(root, "infiniband", "node_guid", text, name, HOST_DEVICE_NAME_SIZE))
		memcpy(name, text, sizeof(text));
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

static bool is_unclaimed(const struct scan *scan, const char *name)
{
	for (size_t i = 0; i < scan->count; i++)
		if (!*scan->interfaces[i].device && strcmp(scan->interfaces[i].name, name) == 0)
			return true;
	return false;
}

/* Whether the GID is that of an interface of the same name in another network namespace. */
static bool is_of_namesake(const struct scan *scan, const struct gid *gid, const char *name)
{
	struct link_address address = read_link_address(scan, name);

	for (size_t i = 0; i < scan->count; i++)
		if (gid_is_ipv4(gid, scan->interfaces[i].address))
			return false;
	return address.size && !gid_is_made_from_mac(gid, &address) && !gid_is_mac(gid, &address);
}

static void claim_by_slot(const struct scan *scan, const char *name, const char *device,
			  unsigned int port, unsigned int slot)
{
	struct gid gid;

	if (is_unclaimed(scan, name) &&
	    !(read_gid(scan, device, port, slot, &gid) && is_of_namesake(scan, &gid, name)))
		claim(scan, name, device, port);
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
			claim_by_slot(scan, name, device, port, slot);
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

/* A partition may have no link to its parent, or its parent's PCI function with the wrong port. */
static void claim_if_ipoib(const struct scan *scan, const char *name)
{
	const struct link_address address = read_link_address(scan, name);
	struct gid gid;

	for (int i = 0; address.size == IPOIB_ADDRESS_SIZE && i < scan->device_count; i++) {
		const char *device = scan->devices[i]->d_name;
		unsigned int ports = sysfs_port_count(scan->root, device);

		for (unsigned int port = 1; port <= ports; port++)
			if (read_gid(scan, device, port, 0, &gid) &&
			    gid_is_in_ipoib_address(&gid, &address))
				claim(scan, name, device, port);
	}
}

static void claim_by_mac(const struct scan *scan, const char *device)
{
	struct gid gid;

	if (!read_gid(scan, device, 1, 0, &gid) || gid_has_guid(&gid))
		return;
	for (size_t i = 0; i < scan->count; i++) {
		const char *name = scan->interfaces[i].name;
		const struct link_address address = read_link_address(scan, name);

		if (gid_is_mac(&gid, &address))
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

static void match_devices(const struct scan *scan, enum gid_search search)
{
	struct dirent **devices = scan->devices;
	int count = scan->device_count;

	for (int i = 0; i < count; i++)
		claim_by_name(scan, devices[i]->d_name,
			      sysfs_port_count(scan->root, devices[i]->d_name), search);
	for (size_t i = 0; i < scan->count; i++)
		if (needs_search(&scan->interfaces[i]))
			claim_if_ipoib(scan, scan->interfaces[i].name);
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

/* Returns 0, with no devices if the host has none, or the errno value of a shortage. */
static int list_devices(struct scan *scan)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/class/infiniband", scan->root);
	int count = scandir(path, &scan->devices, is_device, versionsort);

	scan->device_count = count > 0 ? count : 0;
	return count < 0 && is_shortage(errno) ? errno : 0;
}

static void free_devices(struct scan *scan)
{
	while (scan->device_count)
		free(scan->devices[--scan->device_count]);
	free(scan->devices);
}

int sysfs_find_devices(const char *root, struct host_interface *interfaces, size_t count)
{
	struct scan scan = { .root = root, .interfaces = interfaces, .count = count };

	shortage = list_devices(&scan);
	if (scan.device_count) {
		match_devices(&scan, TO_FIRST_GAP);
		if (has_unexplained_link(&scan))
			match_devices(&scan, WHOLE_TABLE);
	}
	free_devices(&scan);
	return shortage;
}

/* InfiniBand and RoCE devices are channel adapters, unlike iWARP ones, usNICs and switches. */
bool sysfs_visit_ports(const char *root, bool (*visit)(const struct host_port *port, void *context),
		       void *context)
{
	struct scan scan = { .root = root };
	bool ok = true;

	shortage = list_devices(&scan);
	for (int i = 0; ok && i < scan.device_count; i++) {
		struct host_port port = { 0 };

		memccpy(port.device, scan.devices[i]->d_name, '\0', sizeof(port.device) - 1);
		if (!is_of_type(root, port.device, "CA"))
			continue;
		unsigned int ports = sysfs_port_count(root, port.device);

		for (port.number = 1; ok && port.number <= ports; port.number++)
			ok = visit(&port, context);
	}
	free_devices(&scan);
	return ok && !shortage;
}
