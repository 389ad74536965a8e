/*
 * A device's port, for the handshakes that exchange LIDs and GIDs themselves and look up no path.
 * They need neither rdma_cm nor an IP address on the port.
 */
#ifndef DAPL_VERBS_CM_PORT_PORT_H
#define DAPL_VERBS_CM_PORT_PORT_H

#include <string.h>

#include "dapl/verbs/cm.h"
#include "dapl/verbs/cm/port/message.h"

struct port {
	struct transport_adapter *adapter;
	uint16_t lid;
	uint8_t mtu; /* what it offers, as an enum ibv_mtu */
	struct gid first_gid;
	struct gid routable; /* a RoCE v2 GID that is not link-local, or zeros */
	uint8_t routable_index;

	/* The handshake sets these before port_open. */
	struct in_addr preferred; /* for the routable GID, if the port has it */
	bool must_be_active;

	/* From the settings. */
	uint8_t chosen_mtu; /* or 0 */
	uint8_t service_level;
	bool routes_globally;
	uint8_t hop_limit;
	uint8_t traffic_class;
	uint8_t ack_timer;
	uint8_t ack_retries;
	uint8_t rnr_timer;
	uint8_t rnr_retries;
};

/* The way to a peer's port. RoCE has no LID, and InfiniBand may have no GID. */
struct path {
	uint16_t lid;
	struct gid gid;
	bool is_routable; /* it starts from the routable GID, and not from the first */
};

static inline bool path_equals(const struct path *a, const struct path *b)
{
	return a->lid == b->lid && (a->lid || memcmp(&a->gid, &b->gid, sizeof(a->gid)) == 0);
}

/* Opens the "DEVICE PORT" that the instance data names. Otherwise it is like cm_open. */
int port_open(struct port *port, struct transport_adapter *adapter, const char *instance_data,
	      struct transport_info *info);
/* Reads its LID, MTU and GIDs again. */
int port_refresh(struct port *port);

uint8_t port_agree_mtu(const struct port *port, uint8_t offered);
struct ibv_ah_attr port_aim(const struct port *port, const struct path *path, uint8_t qp_type);

/* Whether the port's routable GID is of the kind that can reach this one. */
static inline bool port_can_route_to(const struct port *port, const struct gid *gid)
{
	return gid_kind(gid) >= GID_IPV4 && gid_kind(gid) == gid_kind(&port->routable);
}

/* gids.c */
int port_read_gids(struct port *port, int table_length);

#endif
