/* The adapters that a host has with no dat.conf. */
#ifndef DAT_DISCOVER_H
#define DAT_DISCOVER_H

#include "dat/entry.h"
#include "util/resolve.h"

/*
 * Appends the adapters of rdma_cm, then those of TCP with tcp-lo last, then those of scm and ucm.
 * False if memory or descriptors are short.
 */
bool discover(const struct host_view *view, struct entry_list *list);

/* Says why `name` was not discovered. False if discovery makes no names of that form. */
bool discover_explain(const struct host_view *view, const char *name, struct host_fault *fault);

#endif
