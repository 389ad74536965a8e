/* rdma-core passes over a device whose file it cannot open, and then reports "no such device". */
#include "util/node.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "util/sysfs.h"

static bool is_at_fault(const char *node, const char *module, struct host_fault *fault)
{
	char path[sizeof("/dev/infiniband/") + SYSFS_NODE_NAME_SIZE];

	snprintf(path, sizeof(path), "/dev/infiniband/%s", node);
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd >= 0) {
		close(fd);
		return false;
	}
	if (errno == EACCES || errno == EPERM) {
		fault->kind = HOST_FAULT_NO_PERMISSION;
		snprintf(fault->text, sizeof(fault->text),
			 "this process has no permission to open %s", path);
		return true;
	}
	if (errno != ENOENT)
		return false;
	fault->kind = HOST_FAULT_NO_NODE;
	snprintf(fault->text, sizeof(fault->text), "%s is missing (is the %s module loaded?)", path,
		 module);
	return true;
}

bool node_explain_verbs(const char *device, struct host_fault *fault)
{
	char node[SYSFS_NODE_NAME_SIZE];

	return sysfs_verbs_node("/sys", device, node) && is_at_fault(node, "ib_uverbs", fault);
}

bool node_explain(const char *device, struct host_fault *fault)
{
	return is_at_fault("rdma_cm", "rdma_ucm", fault) || node_explain_verbs(device, fault);
}
