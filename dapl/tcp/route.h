/* Questions to the kernel's routing table. They send no packet and need no privilege. */
#ifndef DAPL_TCP_ROUTE_H
#define DAPL_TCP_ROUTE_H

#include <netinet/in.h>

enum route_kind {
	ROUTE_NONE,   /* there is none, or this system does not say */
	ROUTE_LOCAL,  /* the address is one of this network namespace's own */
	ROUTE_DIRECT, /* the peer is on the interface's link */
	ROUTE_GATEWAY,
};

struct route {
	enum route_kind kind;
	unsigned int interface; /* its index */
};

/*
 * The route of a socket that is bound to `source`, and to `interface` unless that is 0. Where that
 * interface has no route, the kernel assumes a direct one. Fails only for a shortage.
 */
int route_find(struct in_addr source, struct in_addr peer, unsigned int interface,
	       struct route *route);

#endif
