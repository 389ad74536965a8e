/*
 * Finds which sizes of packet reach a peer that has stalled. It sends a few UDP datagrams of zeros
 * to traceroute's port, where nothing listens, so the peer's kernel answers each with an error.
 */
#ifndef TOOLS_LIB_PATH_PROBE_H
#define TOOLS_LIB_PATH_PROBE_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

/* Sizes include the IP header. */
struct passage {
	uint32_t tried;   /* the largest; 0 if none was sent, as to this host itself */
	uint32_t arrived; /* the largest that was answered; 0 if none was */
};

/* The kernel's idea of it, or 0. */
uint32_t path_mtu(struct in_addr source, struct in_addr peer);

/*
 * Tries that size first, and then smaller ones. It takes under a second, and threads take turns.
 * A sender that adapts, as TCP does, goes down to any MTU that a router reports.
 */
struct passage path_probe(struct in_addr source, struct in_addr peer, uint32_t size, bool adapts);

#endif
