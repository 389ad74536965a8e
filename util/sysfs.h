/* Which RDMA device serves which interface, as sysfs tells it. `root` is where that is mounted. */
#ifndef UTIL_SYSFS_H
#define UTIL_SYSFS_H

#include <stdint.h>

#include "util/host.h"

/* Fills in `device` and `port` of each interface that has them. Returns 0, or an errno value if
 * it lacked the memory or the descriptors to look. */
int sysfs_find_devices(const char *root, struct host_interface *interfaces, size_t count);

/* How many ports a device has: 0 if there is no such device. */
unsigned int sysfs_port_count(const char *root, const char *device);

/*
 * Calls `visit` for each InfiniBand or RoCE port, in the order of the devices' names. False if that
 * returns false, or if memory or descriptors are short.
 */
bool sysfs_visit_ports(const char *root, bool (*visit)(const struct host_port *port, void *context),
		       void *context);

bool sysfs_is_iwarp(const char *root, const char *device);

#define SYSFS_STATE_SIZE 32

/* "ACTIVE", "INIT", "DOWN" and so on. False, and empty, if sysfs does not say. */
bool sysfs_port_state(const char *root, const struct host_port *port, char state[SYSFS_STATE_SIZE]);

/* The name of the device with this node GUID. If sysfs shows none, the GUID as text stands in. */
void sysfs_device_name(const char *root, uint64_t guid, char name[HOST_DEVICE_NAME_SIZE]);

#define SYSFS_NODE_NAME_SIZE 32

/* The name of the device's verbs file under /dev/infiniband. False if it has none. */
bool sysfs_verbs_node(const char *root, const char *device, char node[SYSFS_NODE_NAME_SIZE]);

#endif
