/*
 * The ucm handshake, in which each adapter has one datagram queue pair for all its calls. Datagrams
 * can be lost, repeated or reordered. The control lock guards every field.
 *
 * table.c, send.c, receive.c, exchange.c, active.c and passive.c are the state machine. They reach
 * the device only through the mailbox_ functions and call.h.
 */
#ifndef DAPL_VERBS_CM_UCM_UCM_H
#define DAPL_VERBS_CM_UCM_UCM_H

#include "dapl/verbs/cm/port/call.h"

enum {
	EXCHANGE_BUCKETS = 1024,
	LISTENER_BUCKETS = 256,
	MOST_REMEMBERED = 8192,
	MOST_CLOSING = 32768, /* past this, the oldest disconnect is repeated no more */
};

/* Another adapter's queue pair for handshakes. */
struct correspondent {
	struct path path;
	uint32_t qp_number;
};

struct patience {
	uint64_t first_delay; /* before the first repeat, in nanoseconds */
	uint8_t sends;
};

struct exchange_queue {
	struct list exchanges; /* oldest first */
	uint32_t count;
};

struct cm_adapter {
	struct port port;
	struct mailbox *mailbox;
	uint32_t qp_number; /* the mailbox's */

	struct patience for_reply;
	struct patience for_ready;
	struct patience for_disconnected;
	uint64_t memory_time;

	struct list listeners[LISTENER_BUCKETS];
	struct list exchanges[EXCHANGE_BUCKETS]; /* newest first */
	struct exchange_queue calling;
	struct exchange_queue closing;
	struct exchange_queue remembered;
	uint32_t lingering; /* how many exchanges have is_lingering set */
	uint32_t last_id;
	uint16_t last_port;
};

enum exchange_state {
	EXCHANGE_CALLING,
	EXCHANGE_CALLED, /* the core has yet to answer */
	EXCHANGE_ACCEPTING,
	EXCHANGE_CONNECTED,
	EXCHANGE_CLOSING,
	EXCHANGE_OVER, /* it is remembered for a time, to answer repeats */
};

struct transport_caller {
	struct message request;
};

/* The messages of one call, from the request until it is forgotten. */
struct exchange {
	struct cm_connection call;
	struct transport_caller caller; /* on the passive side */
	struct cm_adapter *cm;
	struct list link;
	struct exchange_queue *queue; /* or NULL */
	struct list queue_link;
	struct correspondent peer;
	enum exchange_state state;
	bool is_active;
	bool is_held; /* by the core, as a call or a caller */
	bool was_connected;
	bool is_peer_dapl_ng;
	bool is_acknowledged; /* the peer has said that its consumer has the request */
	bool is_lingering;

	struct message latest; /* that this side sent, or would send */
	const struct patience *patience;
	struct loop_timer timer;
	uint8_t sends;
	uint8_t retries; /* of a request that found no listener */
};

static inline struct loop *loop_of(const struct cm_adapter *cm)
{
	return cm->port.adapter->loop;
}

/* address.c */
struct transport_address address_of_port(const struct port *port, uint32_t qp_number);
struct transport_address address_of_correspondent(const struct correspondent *peer, uint16_t port);
struct correspondent correspondent_at(const struct port *port,
				      const struct transport_address *address);
struct path path_to(const struct port *port, const struct port_address *address);

/* mailbox.c */
int mailbox_open(struct cm_adapter *cm, uint32_t depth);
/* A half-made one too. At once or on another thread, it then calls adapter_free. */
void mailbox_close(struct mailbox *mailbox);
/* A message that cannot be sent is lost like any other. */
void mailbox_send(struct mailbox *mailbox, const struct correspondent *to,
		  const struct message *message);
/* Why the last message on that path could not go: 0 if it could, and EINPROGRESS if it waits. */
int mailbox_path_error(struct mailbox *mailbox, const struct path *path);
/* Whether messages have yet to leave. If so, the loop will wake when they have. */
bool mailbox_is_busy(struct mailbox *mailbox);

/* The two that the mailbox calls. The second may come inside mailbox_send. */
void exchange_receive(struct cm_adapter *cm, const struct correspondent *from,
		      const struct message *message);
void exchanges_lose_path(struct cm_adapter *cm, const struct path *path, int error);

/* table.c */
void exchanges_start(struct cm_adapter *cm);
void exchanges_forget(struct cm_adapter *cm);
/* The exchanges that may have these ports. */
struct list *exchange_bucket(struct cm_adapter *cm, const struct correspondent *peer,
			     uint16_t own_port, uint16_t peer_port);
bool exchange_is_between(const struct exchange *exchange, const struct correspondent *peer,
			 uint16_t own_port, uint16_t peer_port);
/* `header` has its ports. NULL if there is no memory. */
struct exchange *exchange_create(struct cm_adapter *cm, const struct correspondent *peer,
				 const struct message *header);
void exchange_stop_timer(struct exchange *exchange);
/* These two change the state, and stop the timer. The second is for EXCHANGE_OVER. */
void exchange_enter(struct exchange *exchange, enum exchange_state state);
void exchange_finish(struct exchange *exchange);

/* send.c */
/* The header of an answer to this message, whether or not it has an exchange. */
struct message exchange_turn_round(const struct cm_adapter *cm, const struct correspondent *from,
				   const struct message *message);
/* Puts the call's endpoint in the latest message. */
void exchange_introduce(struct exchange *exchange);
/* Sends the latest message again, or one with no data. */
void exchange_resend(struct exchange *exchange);
void exchange_say(struct exchange *exchange, enum message_operation operation);
/* Sends the latest message now, and again until an answer changes the state. */
void exchange_insist(struct exchange *exchange, const struct patience *patience);

/* exchange.c, from a loop callback. The core may release the call inside these. */
void exchange_connect(struct exchange *exchange, const void *data, uint32_t size);
void exchange_fail(struct exchange *exchange, enum transport_ending ending, const char *cause);
void exchange_take_disconnect(struct exchange *exchange);
void exchange_take_leave(struct exchange *exchange); /* the peer has gone, and needs no answer */

/* active.c */
void active_take_reply(struct exchange *exchange, const struct message *reply);
void active_take_no(struct exchange *exchange, const struct message *no);
void active_take_wait(struct exchange *exchange);

/* passive.c */
void passive_take_request(struct cm_adapter *cm, const struct correspondent *from,
			  const struct message *request);

#endif
