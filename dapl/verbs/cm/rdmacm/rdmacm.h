/* The rdma_cm handshake: what its files share. The control lock guards every field. */
#ifndef DAPL_VERBS_CM_RDMACM_RDMACM_H
#define DAPL_VERBS_CM_RDMACM_RDMACM_H

#include <pthread.h>
#include <rdma/rdma_cma.h>

#include "dapl/ip.h"
#include "dapl/verbs/cm.h"

/* What the context of an id points to. The event is a copy, already acknowledged. */
struct event_handler {
	void (*handle)(struct event_handler *handler, const struct rdma_cm_event *event);
};

struct resolver_settings {
	uint32_t timeout_ms;
	uint32_t attempts;
};

struct cm_adapter {
	struct transport_adapter *adapter;
	struct sockaddr_in address;
	struct rdma_event_channel *channel;
	struct loop_watch watch;
	struct rdma_cm_id *id; /* finds the device, and hears of its removal */
	struct event_handler handler;
	const struct ibv_context *context; /* librdmacm's own for the device; only compared */

	uint8_t type_of_service;
	struct resolver_settings address_resolver;
	struct resolver_settings route_resolver;

	struct list connections; /* released ones too, until rdma_cm is done with them */
	uint32_t withdrawn;      /* how many are CM_WITHDRAWN */
	uint32_t unconfirmed;    /* how many have is_unconfirmed set */

	struct lock dial_lock;
	bool is_closed; /* under dial_lock instead: the loop is gone */
};

enum cm_state {
	CM_IDLE, /* it has no id */
	CM_RESOLVING,
	CM_CONNECTING,
	CM_ACCEPTING,
	CM_CONNECTED,
	CM_ENDED,     /* no more events will come */
	CM_CLOSING,   /* InfiniBand and RoCE: the peer has yet to answer the disconnect */
	CM_WITHDRAWN, /* iWARP: neither id nor queue pair can go until the connect is answered */
};

/* An outgoing request, kept until it has been sent. */
struct request {
	struct sockaddr_in peer;
	uint32_t address_attempts;
	uint32_t route_attempts;
	uint32_t port_attempts;
	uint8_t size;
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];

	bool is_dialing; /* a thread is sending it, or has yet to be joined */
	pthread_t dialer;
	int error; /* that thread's, until it is joined */
};

struct cm_connection {
	struct cm_adapter *cm;
	struct transport_ep *ep; /* NULL once released, unless the state is CM_WITHDRAWN */
	struct list link;
	struct rdma_cm_id *id;
	struct event_handler handler;
	struct loop_task task;
	enum cm_state state;
	uint16_t local_port;
	bool is_disconnected; /* by the core */
	bool is_released;
	bool is_unconfirmed; /* data has come, but rdma_cm has yet to report it established */
	struct loop_timer confirmation;
	struct request request;
};

/* The cause of an ending, as a constant string. */
static inline const char *cause_of(int error, const char *otherwise)
{
	return is_shortage(error) ? "this host is out of memory or RDMA resources" : otherwise;
}

/* connection.c */
/* Attaches a new one to the endpoint. NULL if there is no memory. */
struct cm_connection *connection_create(struct transport_ep *ep);
/* The kernel then tells the peer, once, whatever the state calls for. */
void connection_drop_id(struct cm_connection *connection);
void connection_leave_loop(struct cm_connection *connection);
/* Frees a kept endpoint too, which can block. It needs neither the lock nor the loop. */
void connection_free(struct cm_connection *connection);
/* From a loop callback, when no event will follow. */
void connection_fail(struct cm_connection *connection, enum transport_ending ending,
		     const char *cause);

/* qp.c */
struct rdma_conn_param qp_parameters(const struct transport_ep *ep, const void *data, uint8_t size);
/* InfiniBand and RoCE: takes the queue pair to ready-to-send, on the terms that were agreed. */
int qp_make_ready(struct cm_connection *connection);

/* connect.c */
void request_handle_event(struct cm_connection *connection, const struct rdma_cm_event *event);
void request_join_dialer(struct request *request);

#endif
