/*
 * Which interface a connection takes, and whether it leaves this host.
 *
 * Linux routes by destination, so of two interfaces in one subnet only one is ever used. The other
 * is "shadowed", and its sockets are bound to it. No other socket is: a bound one hears nothing
 * that arrives elsewhere, which would break hosts that are routed asymmetrically on purpose.
 */
#ifndef DAPL_TCP_PATH_H
#define DAPL_TCP_PATH_H

#include "util/host.h"

struct path {
	struct in_addr source;
	bool is_bound; /* to the adapter's interface */
	bool is_local; /* the peer is in this network namespace */
};

/* These fail only for a shortage. */
int path_for_listener(const struct host_interface *own, struct path *path);
int path_to_listener(const struct host_interface *own, struct in_addr peer, struct path *path);

/* Of an accepted socket, which is bound if its listener is. */
struct path path_from_caller(const struct host_interface *own, int fd, struct in_addr peer);

/* For a new socket. Where the kernel forbids the binding, it warns and leaves the socket usable. */
void path_bind_interface(const struct host_interface *own, const struct path *path, int fd);

#endif
