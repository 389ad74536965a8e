/*
 * The verbs transport: what its files share. The control lock guards every field that says nothing
 * else. Connections are made by a handshake: see cm.h.
 */
#ifndef DAPL_VERBS_VERBS_H
#define DAPL_VERBS_VERBS_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "dapl/transport.h"
#include "dapl/verbs/quirks.h"
#include "util/compiler.h"
#include "util/shortage.h"

/* Marks the completion of a keepalive probe. The core's tokens are addresses, and never so low. */
#define PROBE_TOKEN TRANSPORT_TOKEN_SHARED

enum {
	MOST_INLINE = 1024,        /* no known device copies more */
	DATAGRAM_KEY = 0x78654321, /* OFA DAPL's Q_Key */
};

struct mlx5_qp_options;
typedef struct ibv_qp *mlx5_create_function(struct ibv_context *context,
					    struct ibv_qp_init_attr_ex *wanted,
					    struct mlx5_qp_options *options);

struct transport_adapter {
	struct ia *owner;
	struct loop *loop;
	struct cm_adapter *cm; /* the handshake defines it */
	char name[DAT_NAME_MAX_LENGTH];

	/* Opened for this adapter alone, so that its events name only this adapter's objects. */
	struct ibv_context *context;
	struct ibv_cq *padding; /* see adapter_pad */
	struct loop_watch device_watch;
	struct loop_task failure_task;
	const char *failure;

	bool doubts_last_wqe; /* that event was awaited in vain, and none has come since */

	/* Constant once open. */
	mlx5_create_function *mlx5_creator; /* NULL on any other device */
	uint8_t port;
	uint16_t pkey_index;
	bool is_iwarp;
	bool is_roce;
	struct quirks quirks;
	bool has_windows;
	bool has_ep_windows;
	uint32_t max_cqe;
	uint32_t max_srq_depth;
	uint32_t device_depth;
	uint32_t max_depth;  /* what is reported; a deeper queue may be refused */
	uint32_t max_inline; /* what a post copies, on any endpoint */
	uint8_t ack_delay;   /* the least ACK timer that suits the device */
	uint8_t max_reads_in;
	uint8_t max_reads_out;
	uint64_t probe_interval; /* in nanoseconds; 0 if there are no keepalives */

	struct list endpoints;
	_Atomic(struct qp_entry *) *qp_table;

	struct lock binding_lock; /* guards every binding, and the lists of them */
	struct list pending_bindings;
};

/* A PZ, CQ or SRQ counts its references, because a handshake can keep a queue pair after its EP. */
struct transport_pz {
	struct transport_adapter *adapter;
	struct ibv_pd *pd;
	uint32_t references;
};

struct transport_region {
	struct transport_adapter *adapter;
	struct ibv_mr *mr;
	bool takes_windows;
};

struct transport_destination {
	struct ibv_ah *handle;
	struct transport_pz *pz;
};

typedef int poll_function(struct ibv_cq *queue, int most, struct ibv_wc *batch);

/* One of the device's completion queues. An SRQ has one to itself in each CQ that it feeds. */
struct cq_part {
	struct ibv_cq *queue;
	/* The driver's own function, or one that takes more care: see poll.c. */
	_Atomic(poll_function *) poll;
	struct transport_cq *cq;
	_Atomic(struct cq_part *) next;
	uint32_t size; /* as asked for: the device may report more than is safe */
	uint32_t reserved;
	uint32_t users;
	struct transport_srq *srq;
	struct list srq_link;
	bool has_failed;
	atomic_bool has_lost_srq; /* the core has destroyed it, but an orphan remains on it */
};

struct transport_cq {
	_Atomic(struct cq_part *) parts; /* only ever added to, so polls need no lock */
	bool is_armed;                   /* under the EVD's lock */
	struct transport_adapter *adapter;
	struct evd *owner; /* NULL once the core has destroyed it */
	struct loop_task failure_task;
	struct ibv_comp_channel *channel;
	uint32_t next_size;
	uint32_t orphans; /* how many of its work queues have outlived their owner */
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

enum probe_state {
	PROBE_NONE,
	PROBE_QUEUED, /* perhaps behind the consumer's requests */
	PROBE_DUE,    /* nothing is ahead of it, so the answer must come by the next tick */
};

enum probe_result {
	PROBE_UNREPORTED,
	PROBE_ANSWERED,
	PROBE_UNANSWERED, /* the device's retries ran out */
	PROBE_FAILED,
};

struct keepalive {
	struct loop_timer timer;
	enum probe_state probe;
	uint64_t arrivals; /* at the last tick */
	bool reads;
};

struct copy_ring {
	uint8_t *bytes; /* NULL if the device copies all that must be copied */
	struct ibv_mr *mr;
	uint32_t slot_size;
	uint32_t slots;
	uint32_t next; /* under the EP's lock */
};

struct transport_ep {
	/* Under the EP's lock. */
	struct ibv_qp *qp;
	/* The driver's own functions, or ones that hold off cancellation or drop the post. */
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *work, struct ibv_send_wr **refused);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *work, struct ibv_recv_wr **refused);
	struct copy_ring copies;
	uint32_t max_inline;  /* what the device copies */
	struct quirks quirks; /* the adapter's, copied for the data path */
	uint8_t reads_in;
	uint8_t reads_out;
	bool outgrows_cq; /* a queue is deeper than the device's largest CQ */

	struct transport_adapter *adapter;
	struct ep *owner;
	struct list link;
	struct transport_pz *pz;
	struct transport_srq *srq;
	struct cq_claim requests;
	struct cq_claim receives;
	struct list bindings;

	struct cm_connection *connection; /* NULL until a connect or an accept */
	struct keepalive keepalive;

	bool is_established;
	bool has_ended; /* the core knows, so it is told no more */
	enum transport_ending ending;
	struct loop_task ending_task;
	const char *ending_cause; /* NULL unless an ending waits for the loop */

	atomic_int post_error; /* of a post that stays outstanding, or 0 */
	struct loop_task post_error_task;
	struct loop_timer post_error_timer;

	bool could_receive; /* we have moved it to ready-to-receive */
	bool has_left_srq;  /* the last-WQE event has come */
	bool may_report;    /* it is halted, but a completion may yet come */
	bool is_orphan;     /* the core has destroyed it, but the queue pair remains */
	struct loop_timer reprieve;
};

/* What a request queue needs beyond its depth. */
static inline uint32_t probe_slots(const struct transport_adapter *adapter)
{
	return adapter->probe_interval != 0;
}

/* If the flushes might overrun the CQ, a halt uses a reset, which flushes nothing. */
static inline bool ep_halts_by_reset(const struct transport_ep *ep)
{
	return ep->outgrows_cq && !ep->srq;
}

/* The largest enum ibv_mtu that is not above `size`, or the least. */
static inline uint8_t mtu_of_size(uint32_t size)
{
	uint8_t mtu = IBV_MTU_4096;

	while (mtu > IBV_MTU_256 && UINT32_C(128) << mtu > size)
		mtu--;
	return mtu;
}

/* For a call that has just failed. Some drivers leave errno alone. */
static inline int last_error(void)
{
	int error = errno;

	return error ? error : ENOMEM;
}

/* adapter.c: call this before making a queue. */
int adapter_pad(struct transport_adapter *adapter);

/* describe.c: fills in `info`, and the adapter's limits, quirks and settings. */
int adapter_describe(struct transport_adapter *adapter, struct transport_info *info);

/* mlx5.c */
mlx5_create_function *mlx5_find_creator(struct ibv_device *device);
struct ibv_qp *mlx5_create_qp(mlx5_create_function *create, struct ibv_pd *pd,
			      struct ibv_qp_init_attr *wanted);

/* events.c */
int events_start(struct transport_adapter *adapter);
int descriptor_unblock(int descriptor);

/* memory.c */
unsigned int region_access(DAT_MEM_PRIV_FLAGS rights);
uint32_t region_remote_key(const struct ibv_mr *mr);
/* Logs why a registration failed. */
void region_explain(const struct transport_adapter *adapter, uint64_t length, int error);

/* inline.c: the last three are data path. */
int copy_ring_create(struct transport_ep *ep, uint32_t slots);
void copy_ring_destroy(struct copy_ring *ring); /* harmless on a zeroed or half-made ring */
struct ibv_sge copy_ring_take(struct copy_ring *ring);
void copy_ring_give_back(struct copy_ring *ring);
/* Copies the segments to the address in `whole`, and sets its length. */
void segments_gather(const struct ibv_sge *segments, int count, struct ibv_sge *whole);

/* post.c */
void ep_choose_posts(struct transport_ep *ep);

/* poll.c */
poll_function *cq_poller(const struct transport_cq *cq);
void cq_poll_if_used(const struct transport_cq *cq);
void cq_count_orphans(struct transport_cq *cq, int change);

/* post_error.c: post_result turns the driver's result into the transport's, on the data path. */
RARELY int post_failed(struct transport_ep *ep, int result);
void post_error_forget(struct transport_ep *ep);

static inline int post_result(struct transport_ep *ep, int result)
{
	return unlikely(result) ? post_failed(ep, result) : 0;
}

/* flush.c */
/*
 * After a halt, under the EP's lock. Waits until the device has reported all that it can be
 * expected to. False if the time ran out.
 */
bool ep_await_flush(struct transport_ep *ep, bool was_running);
void ep_outlive_owner(struct transport_ep *ep);
/* True if the queue pair cannot safely go yet. ep_free is then called again later. */
bool ep_put_off_freeing(struct transport_ep *ep);
void ep_destroy_qp(struct transport_ep *ep);
void adapter_free_reprieved(struct transport_adapter *adapter);

/* window.c */
int windows_probe(struct transport_adapter *adapter, const struct ibv_device_attr *device);
int window_bind(struct transport_ep *ep, struct transport_request *request);
void window_bind_reaped(struct transport_adapter *adapter, transport_token token); /* data path */
void windows_leave_ep(struct transport_ep *ep);
void windows_leave_region(struct transport_region *region);

/* cq.c */
int cq_claim(struct transport_cq *cq, uint32_t depth, struct cq_claim *claim);
int cq_claim_shared(struct transport_cq *cq, struct transport_srq *srq, struct cq_claim *claim);
void cq_release(struct cq_claim *claim); /* harmless on a zeroed claim */

/* srq.c */
void srq_release(struct transport_srq *srq);

/* qp_table.c: which EP has which queue pair number. Creating it again does nothing. */
int qp_table_create(struct transport_adapter *adapter);
int qp_table_add(struct transport_adapter *adapter, uint32_t number, struct ep *owner);
void qp_table_remove(struct transport_adapter *adapter, uint32_t number);
struct ep *qp_table_find(const struct transport_adapter *adapter, uint32_t number); /* data path */
void qp_table_note_probe(const struct transport_adapter *adapter,
			 const struct ibv_wc *done); /* data path */
/* What has become of that queue pair's last probe. */
_Atomic enum probe_result *qp_table_probe(const struct transport_adapter *adapter, uint32_t number);
void qp_table_destroy(struct transport_adapter *adapter);

/* connection.c: the core has ended the connection, and is to hear no more of it. */
void ep_stop_news(struct transport_ep *ep);

/* keepalive.c */
void keepalive_start(struct transport_ep *ep);
void keepalive_stop(struct transport_ep *ep);
bool keepalive_is_unreported(const struct transport_ep *ep);

#endif
