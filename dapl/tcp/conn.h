/*
 * An endpoint and its one connection. Functions here need its lock unless they say otherwise.
 * Lock order: endpoint, input buffer, a CQ's `publishing`, output buffer or an SRQ's queue.
 *
 * The struct is reused but not freed while the adapter is open, so a stale pointer from epoll or
 * a CQ is safe to lock: serving the wrong connection, or none, does no harm.
 */
#ifndef DAPL_TCP_CONN_H
#define DAPL_TCP_CONN_H

#include "dapl/tcp/adapter.h"
#include "dapl/tcp/datagram.h"
#include "dapl/tcp/mpa.h"
#include "dapl/tcp/place.h"
#include "dapl/tcp/ring.h"
#include "dapl/tcp/streak.h"
#include "dapl/tcp/stream.h"

enum conn_state {
	CONN_CLOSED,
	CONN_NEW, /* up to the end of the handshake */
	CONN_OPEN,
	CONN_DATAGRAM, /* open, but with no connection */
	CONN_ENDED,    /* and the core has yet to answer */
};

enum {
	CONN_INLINE = 64, /* a message of up to so many bytes is copied as it is posted */
	/* The most that we send a peer that acks, from the start of a send that it may park. */
	CONN_WINDOW = 128 * 1024,
	/* With so many requests unconfirmed, a sender may batch, so their ack is never delayed. */
	CONN_PROMPT_POSTS = 4,
	/* In shared memory, a payload that would not fit in the ring is lent and not copied. */
	LOAN_LEAST = 256 * 1024,
	LOAN_MOST = 4 * 1024 * 1024,
};

struct request {
	transport_token token;
	uint64_t remote_address;
	uint64_t compare_or_add; /* or the immediate data, in its first bytes */
	uint64_t swap;
	uint32_t remote_key;
	uint32_t length;
	/* These are set as it is framed. */
	uint64_t end;      /* the position after its last frame */
	uint32_t read_msn; /* the MSN of this read or atomic, or else of the next one */
	uint32_t send_msn; /* if it takes a receive */

	uint8_t operation;
	uint8_t flags;
	bool is_inline;      /* the message lies in place of the segments */
	bool has_bad_memory; /* it fails once those before it have completed */
	DAT_LMR_TRIPLET segments[];
};

struct receive {
	transport_token token;
	uint32_t capacity;
	uint32_t count;
	DAT_LMR_TRIPLET segments[];
};

/* What we owe for a peer's read or atomic. */
struct response {
	bool is_atomic;
	union {
		struct {
			struct wire_read read;
			uint32_t msn;
		};
		struct {
			uint64_t value;
			uint32_t id;
		};
	};
};

/*
 * How far the framing has come. After a short send it is wound back to what the stream took. A
 * position counts the bytes of all the frames so far.
 */
struct tx_cursor {
	uint64_t position;
	uint64_t request_end;  /* the position after the last frame of a request */
	uint64_t window_start; /* no send that began earlier can be parked */
	uint32_t requests;     /* wholly framed, from the oldest in the ring */
	uint32_t responses;    /* likewise */
	uint32_t request_offset;
	uint32_t response_offset;
	uint32_t sends; /* the last MSN of each queue */
	uint32_t reads;
	uint32_t atomic_responses;
	uint32_t acks;
	bool in_request;
	bool in_response;
	bool responded_last;
	bool owes_ack;
	bool owes_empty_read;
	bool owes_empty_write;
};

/* The last frame that lent its payload. See loan.c. */
struct loan {
	struct stag_loan lent;
	struct iovec source;
	uint32_t offset; /* in its message */
	bool is_response;
	bool is_out;
	bool was_declined;
	bool is_refused; /* and so would all later ones be */
};

struct tx {
	struct ring requests;  /* until they complete, which they do in order */
	struct ring responses; /* made when the first is owed */
	struct tx_cursor cursor;
	uint64_t confirmed; /* the sends and writes up to this position have been placed */
	uint32_t granted;   /* the last send that is sure of a receive */
	uint32_t reads_answered;
	/* See confirm_by_tcp. */
	uint64_t round_end;
	uint64_t round_confirms;

	/* The rest of a frame that the stream took only part of. */
	uint8_t *spill;
	uint32_t spill_size;
	uint32_t spill_sent;

	struct loan loan;

	uint32_t max_payload;
	uint32_t batched; /* the bytes of the posts that are waiting, while it is batching */
	bool is_held;     /* until another stack's caller has sent a whole frame */
	bool is_blocked;  /* until the socket has room */
	bool is_full;     /* until shared memory has room */
	bool is_shut;     /* the peer has gone: only input remains */
	bool is_corked;   /* the stream holds an ack that it is not to send yet */
	bool is_batching; /* posts are gathering: see post.c */
	int error;
};

/* See ack.c. */
struct ack {
	uint64_t placed;  /* the position after the last send or write that is done */
	uint64_t told;    /* that position, when an ack last left */
	uint32_t untold;  /* the messages since */
	uint32_t granted; /* as in the last ack */
	bool is_new;      /* the input just read needs an ack */
	bool is_urgent;

	uint64_t time;        /* of the last ack; 0 once a post has followed it, or is overdue */
	struct streak streak; /* of our program's replies */
};

/* See reply.c. */
struct reply {
	uint64_t answered; /* where our requests ended when the last reply came */
	uint64_t due;      /* 0 until a poll has found no reply */
	bool has_ack;
	struct streak streak; /* of the peer's replies */
};

struct held_frame;

struct rx {
	struct wire_parser parser;
	bool is_streaming;    /* the current frame is placed as it arrives, except for `tail` */
	uint8_t large_credit; /* while not 0, large frames are expected */
	uint8_t tail[PLACE_TAIL];
	struct held_frame *holding; /* collects the current frame if it is not streaming */

	/* "Parked" frames: a send that found no receive, and the requests behind it. */
	struct held_frame *parked;
	struct held_frame *last_parked;
	size_t parked_size;
	uint64_t retry_at; /* if not 0, they stay parked until then: see rx_note_receive */

	struct ring receives;      /* with an SRQ, the one that was taken from it */
	uint64_t position;         /* after the last whole frame */
	uint32_t msn[WIRE_QUEUES]; /* the last that was finished */
	uint32_t send_offset;
	uint32_t response_offset;
	uint32_t write_offset;
	uint32_t write_length; /* of the last whole write, for the immediate data after it */

	bool in_request;    /* its last frame has yet to come */
	bool is_publishing; /* it holds that lock of its CQ */
	bool has_goodbye;
	bool is_enabled; /* the core knows that the connection is established */
	bool has_had_input;
	bool is_hung_up; /* the peer has closed, though input may remain */
};

struct transport_ep {
	/* These outlast reuse. */
	struct lock lock;
	struct transport_adapter *adapter;
	struct transport_ep *next_made;
	struct transport_ep *next_spare;
	struct transport_ep *next_deferred;
	bool is_deferred;
	struct transport_cq *_Atomic cq_hints[2]; /* its CQs, for those who lack its lock */

	enum conn_state state; /* leaves CONN_CLOSED and CONN_NEW only under the control lock */
	struct stream stream;
	uint32_t interest; /* its events in the data path's epoll set; 0 while it is not in it */
	uint32_t idle_ticks;
	/* Its place in the list of polled connections, or NULL. */
	struct transport_ep *_Atomic *polled_place;
	struct transport_ep_config config;
	struct stag_user user;
	struct mpa_terms terms;
	struct tx tx;
	struct rx rx;
	struct ack ack;
	struct reply reply;
	struct datagram_port datagram;
	struct list srq_link; /* under the SRQ's queue lock */

	enum transport_ending ending;
	char cause[96];
	uint8_t terminate[WIRE_MAX_TERMINATE_FRAME];
	uint8_t terminate_size;
	struct loop_task news;
	struct loop_task plan_trim;
	bool is_trim_planned;

	/* Under the control lock alone. */
	struct loop_timer keepalive;
	struct loop_timer trim;
	struct mpa_handshake handshake;
};

static inline bool request_awaits_response(const struct request *request)
{
	return transport_awaits_response(request->operation);
}

static inline bool request_sends(const struct request *request)
{
	return request->operation == TRANSPORT_SEND ||
	       request->operation == TRANSPORT_SEND_INVALIDATE;
}

static inline bool request_writes(const struct request *request)
{
	return request->operation == TRANSPORT_WRITE ||
	       request->operation == TRANSPORT_WRITE_IMMEDIATE;
}

static inline bool request_takes_receive(const struct request *request)
{
	return request_sends(request) || request->operation == TRANSPORT_WRITE_IMMEDIATE;
}

static inline bool conn_has_acks(const struct transport_ep *ep)
{
	return ep->terms.confirmation == CONFIRM_BY_ACK;
}

/* MSNs wrap around. */
static inline bool msn_is_after(uint32_t msn, uint32_t other)
{
	return (int32_t)(msn - other) > 0;
}

static inline uint32_t conn_reads_outstanding(const struct transport_ep *ep)
{
	return ep->tx.cursor.reads - ep->tx.reads_answered;
}

/* ---- conn.c ---- */

/* The handshake is over. From a loop callback, without the endpoint's lock. */
void conn_establish(struct transport_ep *ep, const void *data, uint32_t size);
/* Joins epoll's events where epoll has not been asked. */
#define EVENT_GUESSED EPOLLMSG
/* Moves what epoll's `events` allow, in any state. True if anything moved. */
bool conn_serve(struct transport_ep *ep, uint32_t events);

struct sweep {
	unsigned int ready;
	unsigned int served; /* those for which `serve` returned true */
};

/* These two need no lock. A sweep gives `serve` a batch of the set's ready connections. */
bool conn_lock_and_serve(struct transport_ep *ep, uint32_t events);
struct sweep conn_sweep(int epoll, bool (*serve)(struct transport_ep *ep, uint32_t events));
/* Sets its events in the data path's epoll set. */
bool conn_watch(struct transport_ep *ep, uint32_t events);
/* After anything that changes what the connection waits for. */
void conn_review(struct transport_ep *ep);
/* Stops all traffic and has the core told. Only the first ending counts. */
void conn_end(struct transport_ep *ep, enum transport_ending ending, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/*
 * Breaks it for a fault of the peer's, and sends a Terminate. `what` replaces the fault's own text
 * in the log. The last three may be NULL.
 */
void conn_refuse_frame(struct transport_ep *ep, enum wire_fault fault,
		       const struct wire_header *culprit, const uint8_t *read, const char *what);
/* Ends an open one for the fault that its parser found. */
void conn_refuse_input(struct transport_ep *ep);
void conn_refuse_garbage(struct transport_ep *ep);
/* Has the pages of its shared memory given back once it is idle. */
void conn_plan_trim(struct transport_ep *ep);
/* Ends it for a fault on this side. */
void conn_break(struct transport_ep *ep, const char *cause);
/* The same, where the fault arose while handling a frame of the peer's. */
void conn_break_at(struct transport_ep *ep, const struct wire_header *frame, const char *cause);

/* ---- tx.c ---- */

/* Sends what may be sent. */
void tx_push(struct transport_ep *ep);
/* Sends an ack or an empty write, which needs no key and gives the peer no completion. */
void tx_probe(struct transport_ep *ep);
/* Writes the ack that is owed to the stream, corked, if there is room. */
void tx_cork_ack(struct transport_ep *ep);
void tx_uncork(struct transport_ep *ep);
void tx_drop_sent_responses(struct transport_ep *ep);

/* ---- loan.c ---- */

bool loan_is_welcome(const struct transport_ep *ep);
/* Comes before its frame is made, while the source is pinned. */
void loan_begin(struct transport_ep *ep, const struct span *source, bool is_response);
/* While one is out. False if it has no answer yet. */
bool loan_settle(struct transport_ep *ep);
void loan_recall(struct transport_ep *ep);
/* Acts on a peer's frame that makes a loan. */
void loan_take(struct transport_ep *ep, struct wire_header header, const uint8_t *payload);

/* ---- polled.c: connections in shared memory ---- */

/* As conn_serve. */
bool polled_serve(struct transport_ep *ep, uint32_t events);
void polled_remove(struct transport_ep *ep);
/* These need no lock. A sweep gives each polled connection to `serve`, such as the last two. */
struct sweep polled_sweep(struct progress *progress, const struct transport_ep *except,
			  bool (*serve)(struct transport_ep *ep, uint32_t events));
bool polled_stop(struct transport_ep *ep, uint32_t events);
bool polled_tick(struct transport_ep *ep, uint32_t events);

/* ---- confirm.c: completing our own requests ---- */

void confirm_grant(struct transport_ep *ep, uint32_t granted);
void confirm_by_ack(struct transport_ep *ep, const struct wire_ack *ack);
/* These three do nothing unless TCP is what confirms. The first comes before a post. */
void confirm_prepare_tcp(struct transport_ep *ep);
void confirm_by_tcp(struct transport_ep *ep);
void confirm_by_close(struct transport_ep *ep, bool is_reset);
/* A response has begun, so all that was sent before its read or atomic has been placed. */
void confirm_by_response(struct transport_ep *ep);
/* Then: the request that it answers, or NULL if it answers an empty read that only confirms. */
struct request *confirm_awaited(const struct transport_ep *ep);
/* All of the response has come. */
void confirm_answered(struct transport_ep *ep);
/* Fails the request that the peer refused, if the Terminate identifies it. */
void confirm_refusal(struct transport_ep *ep, const struct wire_terminate *terminate);
void confirm_failure(const struct transport_ep *ep, const struct request *request,
		     DAT_DTO_COMPLETION_STATUS status);

/* ---- reply.c ---- */

/* Whether a poller is to leave the peer's ack alone for now. */
bool reply_is_awaited(struct transport_ep *ep);
/* Frames have come. */
void reply_note(struct transport_ep *ep);

/* ---- ack.c: confirming the requests of a peer that takes acks ---- */

/* A send or write is done, up to the position `end`. */
void ack_note_placed(struct transport_ep *ep, uint64_t end);
/* A send of several frames has found its receive. */
void ack_note_admitted(struct transport_ep *ep, uint32_t msn);
void ack_note_post(struct transport_ep *ep);
/* Call before frames are made for a socket. */
void ack_lead_long_output(struct transport_ep *ep);
/* Ends a round of deliveries: completes its receives, and acks it now or soon. */
void ack_settle(struct transport_ep *ep);
/* Sends an ack that has been held for as long as it may be. False if it is to be held on. */
bool ack_release(struct transport_ep *ep);
/* Writes an ack's payload, and returns its header, with the next MSN after `acks`. */
struct wire_header ack_compose(struct transport_ep *ep, uint8_t *payload, uint32_t acks,
			       bool is_goodbye);

/* ---- rx.c and rx_shared.c ---- */

/* Reads and delivers a bounded amount. True if there was any. */
bool rx_pull(struct transport_ep *ep);
/* The same in shared memory, where that is all that had come. */
bool rx_pull_shared(struct transport_ep *ep, bool is_guess);
/* Delivers or parks the frames in the next bytes of the stream. */
void rx_parse(struct transport_ep *ep, struct wire_bytes input);
/* The stream has ended, with that errno value or 0. */
void rx_take_end(struct transport_ep *ep, int error);
/* Has the pollers of its CQs try it first. */
void rx_note_input(struct transport_ep *ep);
/* A receive may have become available. */
void rx_resume(struct transport_ep *ep);
/* The program has posted a receive while a send is parked. */
void rx_note_receive(struct transport_ep *ep);
/* Resumes if rx_note_receive put that off and the time has come. False if it has not. */
bool rx_retry(struct transport_ep *ep);
/* Whether so much is parked that no more is read. */
bool rx_is_stalled(const struct transport_ep *ep);
void rx_discard(struct transport_ep *ep);

/* ---- deliver.c. A failure has ended the connection. ---- */

enum admission {
	ADMITTED,
	ADMISSION_WAITS, /* for a receive; nothing has changed */
	ADMISSION_FAILED,
};

/* In rx.c. As deliver_admit, but a request waits behind those that are parked. */
enum admission rx_admit(struct transport_ep *ep, const struct wire_header *header);
/* Checks that the frame is the one that is due, and finds its receive. */
enum admission deliver_admit(struct transport_ep *ep, const struct wire_header *header);
/* Pins the place of some of an admitted frame's data. */
bool deliver_pin(struct transport_ep *ep, const struct wire_header *header, uint32_t offset,
		 uint32_t length, struct span *span);
/* Places an admitted frame from `offset` on, and acts on it. The frame ends at position `end`. */
void deliver_finish(struct transport_ep *ep, const struct wire_header *header, uint32_t offset,
		    const uint8_t *bytes, uint64_t end);

void deliver_ack(struct transport_ep *ep, const struct wire_header *header,
		 const struct wire_ack *ack);

/* ---- receive.c ---- */

/* Moves a receive from the SRQ to the endpoint, or has rx_resume called on a connection when it
 * can. */
bool receive_take_shared(struct transport_ep *ep);
/* Stops waiting for the SRQ, and flushes the receive that was taken from it. */
void receive_leave_shared(struct transport_ep *ep);
bool receive_ring_init(struct ring *ring, const struct transport_ep_config *config);
/* Comes before a receive's last bytes are placed. */
void receive_begin_publishing(struct transport_ep *ep);
/* Fills in the token and owner, and completes the oldest receive at the next receive_publish. */
void receive_complete(struct transport_ep *ep, struct transport_completion completion);
void receive_publish(struct transport_ep *ep);
bool receive_must_publish(const struct transport_ep *ep);

#endif
