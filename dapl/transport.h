/*
 * The one interface between the core and a transport. A provider is the core linked with one
 * transport, which defines every transport_ function; the core defines the core_ ones.
 *
 * The core checks arguments against the limits that the transport reports, and owns states,
 * cookies, queue depths, ordering, flushing and timeouts. A transport moves bytes and reports
 * facts. A function that returns int returns 0 or an errno value, and a failure changes nothing.
 * None of them waits for a peer.
 *
 * util/lock.h has the order of the locks. Calls are made under the control lock, with cancellation
 * off, unless they are marked "data path". Those may come from many threads at once, must not take
 * the control lock, and must reach no cancellation point while they hold a lock of their own.
 */
#ifndef DAPL_TRANSPORT_H
#define DAPL_TRANSPORT_H

#include <dat2/udat.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/loop.h"
#include "util/stage.h"

/* The transport defines these. */
struct transport_adapter;
struct transport_pz;
struct transport_region;
struct transport_window;
struct transport_cq;
struct transport_srq;
struct transport_ep;
struct transport_listener;
struct transport_caller; /* a connection request that has not been answered */
struct transport_lookup;
struct transport_destination;

/* The core defines these; a transport only hands them back. */
struct ia;
struct ep;
struct evd;
struct service_point;
struct lookup;

enum {
	TRANSPORT_MAX_PRIVATE_DATA = 256,
	TRANSPORT_MAX_SEGMENTS = 64,
	TRANSPORT_ADDRESS_SIZE = 28,
	TRANSPORT_HOST_TEXT = 64,
	TRANSPORT_DATAGRAM_HEADER = 40,
};

/*
 * One end of a connection. The transport fills it in; the core only copies it and shows it to
 * the consumer. All zeroes is no address.
 */
struct transport_address {
	union {
		uint8_t bytes[TRANSPORT_ADDRESS_SIZE];
		DAT_SOCK_ADDR visible; /* what a DAT_IA_ADDRESS_PTR points to */
	};
	DAT_PORT_QUAL port; /* 0 in an adapter's address */
};

/* ---- Adapters ---- */

struct transport_info {
	/* Names, versions and limits. The core fills in the address pointer, the extension fields
	 * and the lists of named attributes. max_rmrs is 0 where there are no windows. */
	DAT_IA_ATTR attributes;
	struct transport_address address;

	/* If this is above max_dto_per_ep, the transport is asked for such depths, and may refuse.
	 */
	uint32_t max_tried_depth;

	uint32_t max_connect_data; /* reported as max_private_data_size */
	uint32_t max_accept_data;
	uint32_t max_reject_data;

	bool has_immediate_data;
	bool has_atomics;
	bool has_invalidate;
	bool has_datagrams;                  /* of up to `mtu` bytes */
	bool shows_refused_lookup_as_reject; /* as OFA DAPL's ucm does, though not its scm */
	bool reads_need_remote_write; /* on the local buffer, as the response is a tagged message */
	/* How long a waiter keeps polling before it sleeps, in nanoseconds. */
	uint64_t spin_time;
	/* Past this many outstanding requests, a post polls so that the CQ does not fill. */
	uint32_t max_unpolled_requests;
	/* A peer's orderly close can flush work before core_ended says so. Where it cannot, a
	 * flush that the core did not ask for breaks the connection. */
	bool flushes_before_close;
	bool hides_remote_qualifier; /* dat_cr_query reports 0, as on OFA DAPL's scm and ucm */

	/* For the named provider attributes. */
	const char *provider_name;  /* "CMA", "TCP" */
	const char *transport_name; /* "IB", "IWARP", "TCP" */
	const char *port_status;    /* "ACTIVE", "DOWN", ... */
	char device_name[64];
	uint8_t node_guid[8];
	uint8_t gid[16];
	uint32_t port;
	uint32_t mtu;
};

/*
 * Opens what a dat.conf line's instance data names, or says why not with log_once, as
 * "cannot open NAME: cause". ENODEV means that no such adapter is there.
 */
int transport_open(const char *name, const char *instance_data, struct ia *owner, struct loop *loop,
		   struct transport_info *info, struct transport_adapter **adapter);

/* Whether destroyed endpoints still owe their peers something. A closing adapter keeps its loop
 * turning while this is true, for a short time that all of them share. */
bool transport_is_lingering(struct transport_adapter *adapter);

/* Everything made on the adapter has been destroyed. Drops what still lingers. */
void transport_close(struct transport_adapter *adapter);

/* ---- Addresses and qualifiers. These need no lock. ---- */

/* What an endpoint reports until the consumer sets another. */
extern const DAT_COMM transport_default_comm;
bool transport_supports_comm(const DAT_COMM *comm);

/*
 * Checks an address that the consumer wants to connect to. With no `qualifier`, the address
 * holds the port itself. Returns DAT_NO_SUBTYPE, or the subtype of DAT_INVALID_ADDRESS.
 */
DAT_RETURN_SUBTYPE transport_peer_address(const DAT_SOCK_ADDR *given,
					  const DAT_CONN_QUAL *qualifier,
					  struct transport_address *peer);
/* Likewise for a common service point's address. Its qualifier may be 0, for any. */
DAT_RETURN_SUBTYPE transport_local_qualifier(const struct transport_info *info,
					     const DAT_SOCK_ADDR *given, DAT_CONN_QUAL *qualifier);

/* The address of a listener on this qualifier. */
struct transport_address transport_local_address(const struct transport_info *info,
						 DAT_CONN_QUAL qualifier);
/* One to try when any will do, or 0 once all have been tried. `attempt` counts from 0. */
DAT_CONN_QUAL transport_next_qualifier(uint32_t attempt);

/* Whether two opens are of one adapter, and so may share an asynchronous EVD. */
bool transport_is_same_adapter(const struct transport_info *a, const struct transport_info *b);

/* Writes the address without its port, for the log and the trace. False if it names no host. */
bool transport_format_host(const struct transport_address *address,
			   char text[static TRANSPORT_HOST_TEXT]);

/* ---- Memory ---- */

int transport_pz_create(struct transport_adapter *adapter, struct transport_pz **pz);
void transport_pz_destroy(struct transport_pz *pz);

struct transport_keys {
	DAT_LMR_CONTEXT local;
	DAT_RMR_CONTEXT remote;
};

/* Local read is always allowed, and windows may be bound. Bit 0x40 of `rights` allows atomics. */
int transport_region_register(struct transport_pz *pz, void *address, uint64_t length,
			      DAT_MEM_PRIV_FLAGS rights, struct transport_keys *keys,
			      struct transport_region **region);
/* On return the memory is never touched again, though posted work may still name it. */
int transport_region_deregister(struct transport_region *region);

/* A window `for_ep` serves only the endpoint that bound it, and a peer can invalidate it. */
int transport_window_create(struct transport_pz *pz, bool for_ep, struct transport_window **window);
/* Unbinds it too. A bind may still be outstanding. */
void transport_window_destroy(struct transport_window *window);

/*
 * Places all that has arrived. A device does so at once, so no message that came before a key was
 * withdrawn may find it gone.
 */
void transport_catch_up(struct transport_adapter *adapter);

/* ---- Completions ---- */

/* Names one posted operation. Opaque, except that this bit is set on those posted to an SRQ. */
typedef uint64_t transport_token;
#define TRANSPORT_TOKEN_SHARED UINT64_C(1)

enum transport_arrival {
	TRANSPORT_ARRIVAL_PLAIN, /* also for every request and every failure */
	TRANSPORT_ARRIVAL_WRITE_IMMEDIATE,
	TRANSPORT_ARRIVAL_SEND_IMMEDIATE,
	TRANSPORT_ARRIVAL_SEND_INVALIDATE,
};

/*
 * Every operation is reported, suppressed or not, until transport_disconnect. Receives complete
 * in order; requests may not, and the core sorts them. A transport need not flush: the core
 * does. It ignores flushes that come later, and a second report of one operation. A failure other
 * than a flush makes the core break the connection.
 */
struct transport_completion {
	transport_token token;
	struct ep *owner; /* for a shared token: who took it, or NULL if that EP is gone */
	uint32_t length;  /* only for a receive */
	uint32_t value;   /* the immediate data as it travels, or the key that was invalidated */
	DAT_DTO_COMPLETION_STATUS status;
	enum transport_arrival arrival;
};

/* One for each EVD that takes transfers. It must never overrun: it grows as endpoints attach. */
int transport_cq_create(struct transport_adapter *adapter, struct evd *owner, uint32_t length,
			struct transport_cq **cq);
void transport_cq_destroy(struct transport_cq *cq);

/*
 * ---- Progress ----
 *
 * A transport may report a completion as soon as it likes. It must report it when the CQ is next
 * polled, and if the CQ is armed it must either report it unasked or make the descriptor readable.
 *
 * These three are data path, under the lock of the CQ's EVD. `is_waiter` means that the caller is
 * a consumer's thread that has nothing else to do and holds no other lock.
 */

/* A transport may use a waiter's thread to move data, by way of core_run_unlocked. */
void transport_cq_poll(struct transport_cq *cq, bool is_waiter);
/*
 * Returns a descriptor to sleep on, or -1 if completions will come unasked. The caller polls once
 * more before it sleeps. After a sleep on the descriptor, even a cancelled one, it disarms the CQ.
 */
int transport_cq_arm(struct transport_cq *cq, bool is_waiter);
void transport_cq_disarm(struct transport_cq *cq, bool was_readable);

/*
 * Data path, with no lock held. A consumer's thread is waiting but has no CQ to poll, and the
 * transport may use it to move data. If it `will_sleep` next, the transport must do without it.
 */
void transport_idle(struct transport_adapter *adapter, bool will_sleep);

/* ---- Shared receive queues ---- */

int transport_srq_create(struct transport_pz *pz, uint32_t depth, uint32_t segments,
			 struct transport_srq **srq);
/*
 * Only ever to a greater depth, under the SRQ's lock. Where a send waits for its receive, the
 * transport may lower `depth` to all that it will ever hold, and the core keeps the rest back.
 */
int transport_srq_grow(struct transport_srq *srq, uint32_t *depth);
void transport_srq_destroy(struct transport_srq *srq);
/* Data path, under the SRQ's lock. */
int transport_srq_post(struct transport_srq *srq, transport_token token,
		       const DAT_LMR_TRIPLET *segments, uint32_t count);

/* ---- Endpoints: each serves one connection, and is then destroyed ---- */

struct transport_ep_config {
	struct ep *owner;
	struct transport_pz *pz;
	struct transport_cq *request_cq; /* never NULL; the two may be one */
	struct transport_cq *receive_cq;
	struct transport_srq *srq; /* or NULL; it has the same PZ */
	uint32_t request_depth;    /* at least 1; the core never posts past a depth */
	uint32_t receive_depth;    /* with an SRQ, the SRQ's */
	uint32_t request_segments; /* at least 1 */
	uint32_t receive_segments;
	uint32_t reads_in;
	uint32_t reads_out;
	bool is_datagram; /* see "Datagrams" */
};

int transport_ep_create(struct transport_adapter *adapter, const struct transport_ep_config *config,
			struct transport_ep **ep);
/* In any state; it disconnects if need be. Nothing is added to a CQ after it returns. */
void transport_ep_destroy(struct transport_ep *ep);

enum transport_operation {
	TRANSPORT_SEND,
	TRANSPORT_SEND_INVALIDATE,
	TRANSPORT_WRITE,
	TRANSPORT_WRITE_IMMEDIATE,
	TRANSPORT_READ,
	TRANSPORT_FETCH_ADD,
	TRANSPORT_COMPARE_SWAP,
	TRANSPORT_BIND,
};

static inline bool transport_awaits_response(enum transport_operation operation)
{
	return operation == TRANSPORT_READ || operation == TRANSPORT_FETCH_ADD ||
	       operation == TRANSPORT_COMPARE_SWAP;
}

/* Only the fields that the operation uses are set. */
struct transport_request {
	transport_token token;
	const DAT_LMR_TRIPLET *segments; /* the caller's; empty ones may hold anything */
	uint32_t count;
	uint32_t length; /* of all the segments; an atomic has one, of 8 bytes */
	enum transport_operation operation;
	DAT_COMPLETION_FLAGS flags; /* the solicited and barrier fence flags matter */
	uint64_t remote_address;
	DAT_RMR_CONTEXT remote_key; /* also the key to invalidate */
	union {
		uint32_t immediate; /* travels as it lies in memory */
		struct {
			uint64_t compare_or_add;
			uint64_t swap;
		} atomic;
		struct {
			struct transport_window *window;
			struct transport_region *region; /* NULL, with length 0, to unbind */
			uint64_t address;
			uint32_t length;
			DAT_MEM_PRIV_FLAGS rights;
			DAT_RMR_CONTEXT key; /* set by the transport: the new one */
		} bind;
	};
};

/*
 * Data path, under the EP's lock (a bind holds the control lock too). Requests come only between
 * core_established and transport_disconnect; receives from before the connect or accept. Bad
 * local memory is a failed completion, not an error here. If the connection has ended and the
 * core has yet to hear of it, a post succeeds and does nothing. Posting a request may be a
 * cancellation point, but only once the request is sure to go.
 */
int transport_post_request(struct transport_ep *ep, struct transport_request *request);
int transport_post_receive(struct transport_ep *ep, transport_token token,
			   const DAT_LMR_TRIPLET *segments, uint32_t count);

/*
 * Under the control lock, on an established endpoint. Sets a number that changes whenever data of
 * this endpoint's requests has moved, so that a graceful disconnect can tell slow from stuck.
 * False if the transport cannot see inside a message.
 */
bool transport_bytes_moved(struct transport_ep *ep, uint64_t *moved);

/* What a transport can see inside a connection. A device shows none of it. */
struct transport_insight {
	bool sees_receives;      /* so the next two are known */
	bool send_lacks_receive; /* the peer's host has our oldest request, but no receive has */
	bool holds_send;         /* a send of the peer's waits here for a receive */
	bool knows_quiet_time;
	uint64_t quiet_time;      /* since the last byte came or went, in nanoseconds */
	uint64_t traffic;         /* grows whenever bytes move, either way */
	uint32_t retransmissions; /* in a row, of bytes that are still unacknowledged */
};

/* Under the control lock, on an established endpoint. It changes nothing. */
struct transport_insight transport_ep_insight(struct transport_ep *ep);

/*
 * Under the control lock. True if the device stopped the endpoint because a request of the
 * transport's own had no answer. The core then sees nothing but flushes.
 */
bool transport_gave_up_on_peer(const struct transport_ep *ep);

/* ---- Connections. Private data and addresses are copied before a call returns. ---- */

/* On the adapter's address only. EADDRINUSE if its port is taken, EACCES if that is below 1024
 * and needs privilege. */
int transport_listen(struct transport_adapter *adapter, DAT_CONN_QUAL qualifier,
		     struct service_point *owner, struct transport_listener **listener);
/* Frees the port at once. Callers already announced, and connections, are unaffected. */
void transport_unlisten(struct transport_listener *listener);

/* Fails only for want of local resources: a peer that cannot be reached is core_ended's news. */
int transport_connect(struct transport_ep *ep, const struct transport_address *peer,
		      const void *data, uint32_t size);

/*
 * How far the connect has come. It changes nothing. The core asks only between transport_connect
 * and its outcome, which includes the call of core_ended that brings the outcome.
 */
enum connect_stage transport_connect_stage(struct transport_ep *ep);

/* On success these three free the caller. One that has gone away is accepted all the same, and
 * core_ended follows. After a failed connect or accept the core destroys the endpoint. */
int transport_accept(struct transport_ep *ep, struct transport_caller *caller, const void *data,
		     uint32_t size);
int transport_reject(struct transport_caller *caller, const void *data, uint32_t size);
/* Turns it away as if nobody listened: the peer must not take it for the consumer's reject. */
void transport_refuse(struct transport_caller *caller);

/* A receive completed on an accepted endpoint before core_established, so the core now counts
 * it as established, and will ignore that call. Requests may follow. */
void transport_assume_established(struct transport_ep *ep);

/* 0 while it is not known. */
DAT_PORT_QUAL transport_local_port(const struct transport_ep *ep);

/*
 * What carries the connection's data, as a static string: "shm" or "tcp" on the TCP provider, and
 * "rdma" on verbs. Valid from core_established on, even inside that call.
 */
const char *transport_ep_path(const struct transport_ep *ep);

/*
 * Ends the connection, or withdraws the attempt, whichever side began the ending. Once it returns,
 * posted memory is not touched again, a poll finds all that succeeded, and no more news comes.
 * Telling the peer goes on in the background, past transport_ep_destroy if need be. If `broken`,
 * the peer should see a failure rather than a close, where the wire can say so.
 */
void transport_disconnect(struct transport_ep *ep, bool broken);

/*
 * ---- Datagrams ----
 *
 * A datagram endpoint has no connection. It takes receives and datagrams from its creation until
 * transport_disconnect, and core_ended says if it fails. A datagram that finds no receive is lost.
 * A receive starts with TRANSPORT_DATAGRAM_HEADER undefined bytes, which count in its length.
 *
 * A look-up is a handshake that yields only a destination. An endpoint may have any number.
 */

bool transport_caller_is_datagram(const struct transport_caller *caller);

/* Like transport_connect, transport_accept, transport_connect_stage and transport_local_port. */
int transport_lookup_connect(struct transport_ep *ep, struct lookup *owner,
			     const struct transport_address *peer, const void *data, uint32_t size,
			     struct transport_lookup **lookup);
int transport_lookup_accept(struct transport_ep *ep, struct lookup *owner,
			    struct transport_caller *caller, const void *data, uint32_t size,
			    struct transport_lookup **lookup);
enum connect_stage transport_lookup_stage(struct transport_lookup *lookup);
DAT_PORT_QUAL transport_lookup_port(struct transport_lookup *lookup);
/* In any state, inside its news too, but before the endpoint is destroyed. No more news comes. */
void transport_lookup_release(struct transport_lookup *lookup);

/* Where a peer's datagram endpoint is. Any endpoint with the look-up's PZ can send there. */
struct transport_found {
	struct transport_destination *destination; /* now the core's */
	uint32_t qp_number;
	struct transport_address address; /* of the peer's adapter, good for calling it */
};

/* Before its PZ, and only when no datagram to it is outstanding. */
void transport_destination_destroy(struct transport_destination *destination);

/* Data path, like transport_post_request. The operation is TRANSPORT_SEND. */
int transport_post_datagram(struct transport_ep *ep, struct transport_request *request,
			    struct transport_destination *destination, uint32_t qp_number);

/* ---- News for the core ---- */

/*
 * Data path, from any thread, inside a post or not. It takes the EVD's lock. The completions are
 * of one CQ.
 */
void core_complete(struct evd *owner, const struct transport_completion *completions,
		   uint32_t count);

/* These two are for use inside transport_cq_poll, where the EVD's lock is already held. */
void core_complete_locked(struct evd *owner, const struct transport_completion *completion);
/* Drops that lock while `run` runs. The CQ is not destroyed meanwhile. */
void core_run_unlocked(struct evd *owner, void (*run)(struct transport_cq *cq));

/*
 * The rest come only from a loop callback, never from inside a transport_ call, and with none of
 * the transport's locks held: the core calls back in (transport_refuse, transport_disconnect).
 * Private data is at most TRANSPORT_MAX_PRIVATE_DATA bytes.
 */

void core_called(struct service_point *owner, struct transport_caller *caller,
		 const struct transport_address *peer, const void *data, uint32_t size);

/* `data` is the accept's, on the active side. Requests may be posted before this returns. */
void core_established(struct ep *owner, const void *data, uint32_t size);

enum transport_ending {
	TRANSPORT_REJECTED,    /* by the peer's consumer, with `data` */
	TRANSPORT_REFUSED,     /* by anything else at the peer */
	TRANSPORT_UNREACHABLE, /* no route, or no answer */
	TRANSPORT_CLOSED,      /* the peer disconnected, or its process ended */
	TRANSPORT_BROKEN,
};

/* `cause` is a few words for the log, or NULL. The core answers with transport_disconnect. */
void core_ended(struct ep *owner, enum transport_ending ending, const char *cause, const void *data,
		uint32_t size);

/* A look-up gets one of these two. Their `data` is as above. */
void core_lookup_found(struct lookup *owner, const struct transport_found *found, const void *data,
		       uint32_t size);
void core_lookup_failed(struct lookup *owner, enum transport_ending ending, const char *cause,
			const void *data, uint32_t size);

/* Polls the endpoint's request CQ. True if requests are still outstanding. */
bool core_reap_requests(struct ep *owner);
/* Likewise for receives. The number changes whenever a message has arrived. */
uint64_t core_reap_receives(struct ep *owner);

/* The next three may also be called inside a transport_ call, under the control lock. */

/* Under the EP's lock. Polls its CQs, and counts the posts that have yet to be reported. */
uint32_t core_count_unreported(struct ep *owner);
/* Polls the EVD's CQ. */
void core_poll(struct evd *owner);
/* If so, polls find nothing, and every endpoint is about to be destroyed. */
bool core_is_closing(const struct ia *owner);

/* The adapter, or one of its CQs or SRQs, is lost for good. Every connection is broken. */
void core_adapter_failed(struct ia *owner, const char *cause);

#endif
