/* The steps of host_resolve, so that one scan of the host can serve many searches. */
#ifndef UTIL_RESOLVE_H
#define UTIL_RESOLVE_H

#include <limits.h>

#include "util/host.h"

/* A host as it was at one moment. */
struct host_view {
	struct host_interface *interfaces; /* one with several addresses appears once for each */
	size_t count;
	char name[HOST_NAME_MAX + 1];
	const char *sysfs;
	const char *hosts_file;
};

/* Scans this host. The caller frees `interfaces`. Returns false with errno set on failure. */
bool host_view_take(struct host_view *view);

/* True for an interface's first entry, and false for those of its further addresses. */
bool host_view_is_primary(const struct host_view *view, size_t index);

/* As host_resolve. */
bool host_view_resolve(const struct host_view *view, const char *instance_data, enum host_need need,
		       struct host_interface *found, struct host_fault *fault);

/*
 * Finds the InfiniBand or RoCE port that "DEVICE [PORT]" names. If the port exists but will not do,
 * `found` is set all the same; otherwise it is all zeroes.
 */
bool host_resolve_port(const char *sysfs, const char *instance_data, bool must_be_active,
		       struct host_port *found, struct host_fault *fault);

bool host_is_usable(const struct host_interface *interface, enum host_need need);

bool host_is_loopback(const struct host_interface *interface);

#endif
