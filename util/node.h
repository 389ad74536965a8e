/* The files under /dev/infiniband, through which a process reaches an RDMA device. */
#ifndef UTIL_NODE_H
#define UTIL_NODE_H

#include "util/host.h"

/* Call after a failed open. True, with the fault, if a file that `device` needs is the cause. */
bool node_explain(const char *device, struct host_fault *fault);
/* The same for scm and ucm, which do without the file of rdma_cm. */
bool node_explain_verbs(const char *device, struct host_fault *fault);

#endif
