/* Which RDMA device serves which interface, as sysfs tells it. `root` is where that is mounted. */
#ifndef DAPL_UTIL_SYSFS_H
#define DAPL_UTIL_SYSFS_H

#include "dapl/util/host.h"

/* Fills in `device` and `port` of each interface that has them. */
void sysfs_find_devices(const char *root, struct host_interface *interfaces, size_t count);

/* How many ports a device has: 0 if there is no such device. */
unsigned int sysfs_port_count(const char *root, const char *device);

#endif
