/*
 * The rdma_cm and verbs transport: what its files share. The control lock guards every field
 * that says nothing else. The two locks declared here are leaves.
 */
#ifndef DAPL_VERBS_VERBS_H
#define DAPL_VERBS_VERBS_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "dapl/ip.h"
#include "util/shortage.h"

/* Marks a keepalive's completion, which the core never sees. No token of the core's is so low. */
#define PROBE_TOKEN TRANSPORT_TOKEN_SHARED

enum {
	DEFAULT_INLINE = 64,
};

/* What the context of an rdma_cm id points to. The event is a copy, already acknowledged. */
struct cm_client {
	void (*handle)(struct cm_client *client, const struct rdma_cm_event *event);
};

struct resolver_settings {
	uint32_t timeout_ms;
	uint32_t attempts;
};

struct transport_adapter {
	struct ia *owner;
	struct loop *loop;
	struct sockaddr_in address;
	char name[DAT_NAME_MAX_LENGTH];

	/* Opened for this adapter alone, so that its events name only this adapter's objects. */
	struct ibv_context *context;
	struct ibv_cq *padding; /* see adapter_pad */
	struct loop_watch device_watch;
	struct loop_task failure_task;
	const char *failure;

	struct rdma_event_channel *channel;
	struct loop_watch channel_watch;
	struct rdma_cm_id *anchor; /* finds the device, and hears of its removal */
	struct cm_client anchor_client;
	const struct ibv_context *cm_context; /* librdmacm's own for the device; only compared */

	/* Constant once open. */
	uint8_t port;
	bool is_iwarp;
	bool is_roce;
	bool is_rxe;
	bool is_siw;
	bool posts_by_write; /* the driver's doorbell is a cancellation point */
	bool has_windows;
	bool has_ep_windows;
	bool can_resize_srq;
	uint32_t max_cqe;
	uint32_t max_srq_depth;
	uint32_t max_read_segments;
	uint32_t max_inline;
	uint8_t max_reads_in;
	uint8_t max_reads_out;
	uint8_t type_of_service;
	uint64_t probe_interval; /* in nanoseconds; 0 if there are no keepalives */
	struct resolver_settings address_resolver;
	struct resolver_settings route_resolver;

	struct list endpoints; /* destroyed ones too, until rdma_cm is done with them */
	uint32_t withdrawn;    /* iWARP connects that were given up and have had no answer */
	uint32_t assumed;      /* endpoints that are is_assumed */
	_Atomic(struct owner_entry *) *owners;

	struct lock binding_lock; /* guards every binding, and the lists of them */
	struct list pending_bindings;

	struct lock dial_lock;
	bool is_closed; /* under dial_lock: the loop is gone */
};

/* A PZ, CQ or SRQ counts the core and each queue pair, as a withdrawn one outlives its EP. */
struct transport_pz {
	struct transport_adapter *adapter;
	struct ibv_pd *pd;
	uint32_t references;
};

struct transport_region {
	struct transport_adapter *adapter;
	struct ibv_mr *mr;
};

/* One of the device's completion queues. An SRQ has one to itself in each CQ that it feeds. */
struct cq_part {
	struct ibv_cq *queue;
	_Atomic(struct cq_part *) next;
	uint32_t reserved;
	uint32_t users;
	struct transport_srq *srq;
	struct list srq_link;
	bool has_failed;
};

struct transport_cq {
	_Atomic(struct cq_part *) parts; /* only ever added to, so polls need no lock */
	struct cq_part *resume;          /* where a poll starts; under the EVD's lock */
	struct transport_adapter *adapter;
	struct ibv_comp_channel *channel;
	uint32_t next_size;
	uint32_t references;
};

/* The room that one work queue holds in a CQ. */
struct cq_claim {
	struct transport_cq *cq;
	struct cq_part *part;
	uint32_t size;
};

struct transport_srq {
	struct ibv_srq *queue;
	struct transport_pz *pz;
	uint32_t capacity;
	uint32_t references;
	struct list parts;
};

/* Where an endpoint's id stands with rdma_cm. */
enum link_state {
	LINK_NONE,
	LINK_RESOLVING,
	LINK_CONNECTING,
	LINK_ACCEPTING,
	LINK_CONNECTED,
	LINK_OVER,      /* nothing more will come */
	LINK_CLOSING,   /* InfiniBand and RoCE: the peer has yet to answer the disconnect */
	LINK_WITHDRAWN, /* iWARP: neither id nor queue pair can go until the connect is answered */
};

/* An outgoing request, kept until it has been sent. */
struct call {
	struct sockaddr_in peer;
	uint32_t address_attempts;
	uint32_t route_attempts;
	uint32_t port_attempts;
	uint8_t size;
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];

	bool is_dialing;
	pthread_t dialer;
	struct loop_task dialed;
	int error; /* the dialer's, until it is joined */
};

enum probe_state {
	PROBE_NONE,
	PROBE_QUEUED, /* perhaps behind the consumer's requests */
	PROBE_DUE,
};

struct keepalive {
	struct loop_timer timer;
	enum probe_state probe;
	uint64_t arrivals; /* at the last tick */
	bool reads;
};

struct transport_ep {
	/* Constant while posts can come. */
	struct ibv_qp *qp;
	uint32_t max_inline;
	bool posts_by_write;
	bool posts_quickly; /* see quick_can_request */
	bool is_iwarp;
	uint8_t reads_in;
	uint8_t reads_out;

	/* For quick_receive, under the EP's lock. It has one segment. */
	struct ibv_recv_wr receive;
	struct ibv_recv_wr *refused_receive;

	struct transport_adapter *adapter;
	struct ep *owner;
	struct list link;
	struct transport_pz *pz;
	struct transport_srq *srq;
	struct cq_claim requests;
	struct cq_claim receives;
	bool outgrows_cq; /* a queue is deeper than the device's largest CQ */
	struct list bindings;

	struct rdma_cm_id *id;
	struct cm_client client;
	enum link_state state;
	uint16_t local_port;
	bool is_silent;  /* the core is to hear no more */
	bool is_stopped; /* by transport_disconnect */
	bool is_destroyed;
	bool is_assumed; /* data has come, but rdma_cm has yet to say that it is established */
	struct loop_timer confirmation;
	struct call call;
	struct keepalive keepalive;

	struct loop_task ending_task;
	enum transport_ending ending;
	const char *ending_cause; /* NULL unless an ending waits for the loop */
};

struct transport_caller {
	struct rdma_cm_id *id;
	uint8_t reads_in; /* what it asks of this side */
	uint8_t reads_out;
};

/* What a request queue needs beyond its depth. */
static inline uint32_t probe_slots(const struct transport_adapter *adapter)
{
	return adapter->probe_interval != 0;
}

/* For a call that has just failed. Some drivers leave errno alone. */
static inline int last_error(void)
{
	int error = errno;

	return error ? error : ENOMEM;
}

/* A constant, for the cause of an ending. */
static inline const char *cause_of(int error, const char *otherwise)
{
	return is_shortage(error) ? "this host is out of memory or RDMA resources" : otherwise;
}

/* libibverbs reads and writes descriptors, which are cancellation points. */
static inline int cancellation_hold(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void cancellation_restore(int state)
{
	pthread_setcancelstate(state, &state);
}

/* adapter.c */
int descriptor_unblock(int descriptor);
/* Before the first queue is made. */
int adapter_pad(struct transport_adapter *adapter);

/* describe.c: fills in `info`, and the adapter's limits and settings. */
int adapter_describe(struct transport_adapter *adapter, struct transport_info *info);

/* events.c */
int events_start(struct transport_adapter *adapter);
void events_stop(struct transport_adapter *adapter);
/* Takes what the device has to say. The core hears of it later. */
void events_read_device(struct transport_adapter *adapter);

/* memory.c */
unsigned int region_access(DAT_MEM_PRIV_FLAGS rights);
uint32_t region_remote_key(const struct ibv_mr *mr);

/* window.c */
int window_bind(struct transport_ep *ep, struct transport_request *request);
void window_bind_reaped(struct transport_adapter *adapter, transport_token token); /* data path */
void windows_leave_ep(struct transport_ep *ep);
void windows_leave_region(struct transport_region *region);

/* cq.c */
int cq_claim(struct transport_cq *cq, uint32_t depth, struct cq_claim *claim);
int cq_claim_shared(struct transport_cq *cq, struct transport_srq *srq, struct cq_claim *claim);
void cq_release(struct cq_claim *claim); /* harmless on a zeroed claim */
int cq_part_grow(struct cq_part *part, uint32_t size);

/* owners.c: which EP has which queue pair number, for completions from an SRQ and for probes. */
int owners_prepare(struct transport_adapter *adapter);
int owners_add(struct transport_adapter *adapter, uint32_t number, struct ep *owner);
void owners_remove(struct transport_adapter *adapter, uint32_t number);
struct ep *owners_find(const struct transport_adapter *adapter, uint32_t number); /* data path */
void owners_note_probe(const struct transport_adapter *adapter,
		       const struct ibv_wc *done); /* data path */
/* Whether that queue pair's probe has succeeded since the last call. */
bool owners_take_answer(const struct transport_adapter *adapter, uint32_t number);
void owners_free(struct transport_adapter *adapter);

/* endpoint.c */
/* Takes the queue pair to ready-to-send, on the terms that rdma_cm has agreed. */
int ep_make_ready(struct transport_ep *ep);
void ep_halt(struct transport_ep *ep);
bool ep_has_failed(struct transport_ep *ep);
/* Waits for the peer if the link is withdrawn. Does not touch the loop. */
void ep_free(struct transport_ep *ep);

/* link.c */
void link_handle_event(struct cm_client *client, const struct rdma_cm_event *event);
/* `cause` must be a constant. The first ending stands. */
void link_end_later(struct transport_ep *ep, enum transport_ending ending, const char *cause);
void link_call_failed(struct transport_ep *ep, enum transport_ending ending, const char *cause);
/* InfiniBand and RoCE: for a live connection whose queue pair is about to be destroyed. */
void link_abandon(struct transport_ep *ep);
void link_leave_loop(struct transport_ep *ep);
void link_drop_id(struct transport_ep *ep);
struct rdma_conn_param link_terms(const struct transport_ep *ep, const void *data, uint8_t size);

/* keepalive.c */
void keepalive_start(struct transport_ep *ep);
void keepalive_stop(struct transport_ep *ep);

/* call.c */
void call_handle_event(struct transport_ep *ep, const struct rdma_cm_event *event);
void call_join_dialer(struct transport_ep *ep);

#endif
