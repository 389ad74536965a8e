/* The adapters that a host has with no dat.conf. */
#ifndef DAT_DISCOVER_H
#define DAT_DISCOVER_H

#include "dat/entry.h"
#include "util/resolve.h"

/* Appends RDMA adapters, then TCP ones, with tcp-lo last. False if memory is short. */
bool discover(const struct host_view *view, struct entry_list *list);

/* Says why `name` was not discovered. False if discovery makes no names of that form. */
bool discover_explain(const struct host_view *view, const char *name, struct host_fault *fault);

#endif
