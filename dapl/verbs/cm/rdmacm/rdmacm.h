/* The rdma_cm handshake: what its files share. The control lock guards every field. */
#ifndef DAPL_VERBS_CM_RDMACM_RDMACM_H
#define DAPL_VERBS_CM_RDMACM_RDMACM_H

#include <net/if.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>

#include "dapl/ip.h"
#include "dapl/verbs/cm.h"

enum {
	MTU_NOTICE_SIZE = 5,
	ORDINARY_MTU = IBV_MTU_1024, /* it fits an ordinary Ethernet frame */
};

/* InfiniBand's reasons for a reject. */
enum {
	REJECT_NO_SERVICE = 8,
	REJECT_STALE = 10,
	REJECT_BY_CONSUMER = 28,
};

/* What the context of an id points to. The event is a copy, already acknowledged. */
struct event_handler {
	void (*handle)(struct event_handler *handler, const struct rdma_cm_event *event);
};

struct resolver_settings {
	uint32_t timeout_ms;
	uint32_t attempts;
};

struct survey_waiter {
	struct list link;
	void (*resume)(struct survey_waiter *waiter);
	bool is_calling;
};

struct cm_adapter {
	struct transport_adapter *adapter;
	char interface[IF_NAMESIZE];
	struct sockaddr_in address;
	struct rdma_event_channel *channel;
	struct loop_watch watch;
	struct rdma_cm_id *id; /* finds the device, and hears of its removal or a fail-over */
	struct event_handler handler;
	const struct ibv_context *context; /* librdmacm's own for the device; only compared */

	uint8_t type_of_service;
	struct resolver_settings address_resolver;
	struct resolver_settings route_resolver;
	struct route_finder *finder; /* NULL until the first connect, and always on iWARP */
	uint8_t mtu;           /* RoCE: the largest that a caller may use, as an enum ibv_mtu */
	uint8_t chosen_mtu;    /* by DAPL_IB_MTU, or 0 */
	bool knows_mtu;        /* it has been read in this batch of events */
	uint32_t silent_hosts; /* how many surveys in a row have had no answer */
	struct list surveys;
	uint64_t next_survey; /* none starts before this time */
	struct list knocks;   /* oldest first */

	struct list listeners;
	struct loop_timer address_timer;
	uint32_t misses; /* how many checks in a row have found the address on no device */
	char failure[256];

	struct list connections; /* released ones too, until rdma_cm is done with them */
	uint32_t kept;           /* how many are CM_WITHDRAWN or CM_HALF_CLOSED */
	uint32_t unconfirmed;    /* how many have is_unconfirmed set */

	struct lock dial_lock;
	bool is_closed; /* under dial_lock instead: the loop is gone */
};

struct transport_listener {
	struct cm_adapter *cm;
	struct service_point *owner;
	struct list link;
	struct rdma_cm_id *id; /* NULL if the device is gone, or it has yet to listen again */
	struct event_handler handler;
	uint16_t port;
	struct list held; /* requests that wait for a survey */
};

struct transport_caller {
	struct rdma_cm_id *id;
	uint8_t reads_in; /* the depths that it asks of this side */
	uint8_t reads_out;
};

enum cm_state {
	CM_IDLE, /* it has no id */
	CM_RESOLVING,
	CM_CONNECTING,
	CM_ACCEPTING,
	CM_CONNECTED,
	CM_ENDED,       /* no more events will come */
	CM_CLOSING,     /* InfiniBand and RoCE: the peer has yet to answer the disconnect */
	CM_WITHDRAWN,   /* iWARP: neither id nor queue pair can go until the connect is answered */
	CM_HALF_CLOSED, /* iWARP: nor until the peer has closed its half of the TCP connection */
};

/* An outgoing request, kept until it has been sent. */
struct request {
	struct sockaddr_in peer;
	uint32_t address_attempts;
	uint32_t route_attempts;
	uint32_t port_attempts;
	uint32_t stale_attempts;
	bool has_resolved_before;
	uint8_t size;
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];

	struct list route_link;    /* under the route finder's lock */
	struct ibv_path_data path; /* replaces the kernel's, unless its flags are 0 */
	struct survey_waiter survey;
	struct knock *knock;

	bool is_dialing; /* a thread is sending it, or has yet to be joined */
	pthread_t dialer;
	int error; /* from that thread or the route finder, for the task that they defer */
};

struct cm_connection {
	struct cm_adapter *cm;
	struct transport_ep *ep; /* NULL once released, unless its queue pair must be kept */
	struct list link;
	struct rdma_cm_id *id;
	struct event_handler handler;
	struct loop_task task;
	enum cm_state state;
	uint16_t local_port;
	bool is_disconnected; /* by the core */
	bool is_released;
	bool is_unconfirmed;     /* data has come, but rdma_cm has yet to report it established */
	struct loop_timer timer; /* for the step that it is at; the next event stops it */
	struct request request;
};

/*
 * Only siw, the device with this quirk, returns from a connect once TCP's handshake is over. An
 * iWARP adapter returns at once, and then reports nothing until the reply.
 */
static inline bool shows_tcp_handshake(const struct transport_ep *ep)
{
	return ep->quirks.refuses_early_data;
}

/* adapter.c */
/* A new id on the adapter's address, and so on the device that has it now. ENODEV if none does. */
int adapter_bind(struct cm_adapter *cm, struct rdma_cm_id **id);
void channel_destroy(struct rdma_event_channel *channel);

/* connection.c */
/* Attaches a new one to the endpoint. NULL if there is no memory. */
struct cm_connection *connection_create(struct transport_ep *ep);
/* Drops the id. The kernel then tells the peer, once, whatever the state calls for. */
void connection_make_idle(struct cm_connection *connection);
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
/* These come from a loop callback. Each tries again or ends the connection. */
void request_has_path(struct cm_connection *connection);
void request_lacks_path(struct cm_connection *connection, int error);
void request_failed(struct cm_connection *connection, int error);
/* True if the reject is no refusal, and the request will be sent again. */
bool request_survives_reject(struct cm_connection *connection, const struct rdma_cm_event *event);

/* listen.c: listens again wherever the adapter's id is now on another port. */
int listeners_follow(struct cm_adapter *cm);

/* path.c */
struct ibv_path_data path_with_mtu(const struct ibv_sa_path_rec *path, uint8_t mtu);
/* Instead of resolving the route. rdma_cm then reports it as resolved. */
int path_set(struct rdma_cm_id *id, struct ibv_path_data *path);

/* route.c */
/* Starting it again does nothing. */
int route_finder_start(struct cm_adapter *cm);
/* No connection may be using it. True if it keeps the channel, to destroy it later. */
bool route_finder_stop(struct route_finder *finder);
/* Never blocks. An event follows, or request_lacks_path. */
int route_resolve(struct cm_connection *connection);
/* Call this before destroying the id. True if the finder keeps the id, to destroy it later. */
bool route_abandon(struct cm_connection *connection);

/* mtu.c. An MTU is an enum ibv_mtu, and a size is that of an IP packet. */
uint16_t mtu_packet_size(uint8_t mtu);
uint8_t mtu_within(int packet_size);
void mtu_refresh(struct cm_adapter *cm);
/* True if a reject's data is such a notice. The request then has a path with that MTU. */
bool mtu_take_notice(struct cm_connection *connection, const uint8_t *data, uint8_t size);

enum mtu_verdict {
	MTU_FITS,
	MTU_TOO_LARGE,
	MTU_PENDING, /* ask again when the waiter is resumed */
};

/* Of a caller's id. If it is too large, `notice` is the data to turn it away with. */
enum mtu_verdict mtu_check_caller(struct cm_adapter *cm, const struct rdma_cm_id *id,
				  struct survey_waiter *waiter,
				  uint8_t notice[static MTU_NOTICE_SIZE]);
/* If it is too large, the request now has a path with a smaller one. */
enum mtu_verdict mtu_check_path(struct cm_connection *connection);

/* survey.c */
/* Lowers `mtu` to what reaches the peer, or to 0 if that is not known. False if it must wait. */
bool survey_lower(struct cm_adapter *cm, struct in_addr peer, struct survey_waiter *waiter,
		  uint8_t *mtu);
void surveys_forget(struct cm_adapter *cm); /* nothing may be waiting */

/* knock.c */
void knock_if_slow(struct cm_connection *connection); /* as its request goes */
void knock_leave(struct request *request);            /* harmless if there was no knock */
enum connect_stage knock_stage(const struct request *request);

#endif
