/* Datagram endpoints, each on a UDP socket of its own, and the look-ups that find them. */
#ifndef DAPL_TCP_DATAGRAM_H
#define DAPL_TCP_DATAGRAM_H

#include <netinet/in.h>

#include "dapl/tcp/peer_set.h"
#include "dapl/transport.h"

enum {
	DATAGRAM_MTU = 4096, /* programs size messages by it, and expect one of InfiniBand's */
};

struct transport_destination {
	struct in_addr host;
	uint32_t key;
};

struct transport_lookup {
	struct lookup *owner;
	struct transport_ep *carrier;
	struct wire_identity own;
	struct wire_identity peer;
};

/* A datagram endpoint's part of `struct transport_ep`, under the same lock. */
struct datagram_port {
	struct wire_endpoint own;
	uint32_t buffer_size; /* the socket's, for input */
	struct peer_set senders;

	struct peer_set flows;
	struct list busy_flows;
	uint64_t last_serial;
	bool has_bad_send; /* so later ones are only flushed */
	bool is_timed;     /* the task is due, or the timer runs */
	struct loop_task start_timer;
	struct loop_timer timer;
};

/* A packet of ours that found nobody. For any other error, the header is all zeros. */
struct datagram_refusal {
	struct wire_datagram header;
	struct in_addr reporter; /* the peer's host, or a router or firewall on the way */
};

/* ---- datagram.c. This and the next two are under the endpoint's lock. ---- */

/* These two need the control lock too. */
int datagram_open(struct transport_ep *ep);
void datagram_close(struct transport_ep *ep);

int datagram_watch(struct transport_ep *ep);
/* False only if the socket has no room. Any other failure is the network's loss. */
bool datagram_transmit(struct transport_ep *ep, const uint8_t *packet, size_t size,
		       const struct sockaddr_in *to);
/* A packet's whole size, which may be above `room`, or -1 with errno set. */
long datagram_receive(struct transport_ep *ep, uint8_t *packet, size_t room,
		      struct sockaddr_in *from);
/* Takes one error report, if any. */
bool datagram_read_error(struct transport_ep *ep, struct datagram_refusal *refusal);

/* ---- datagram_send.c ---- */

bool datagram_requests_init(struct transport_ep *ep);
/* The socket has room again. */
void datagram_resume(struct transport_ep *ep);
/* Completes what it can, and arranges to go on with the rest. */
void datagram_review(struct transport_ep *ep);
void datagram_take_receipt(struct transport_ep *ep, const struct wire_datagram *receipt);
void datagram_take_refusal(struct transport_ep *ep, const struct datagram_refusal *refusal);
void datagram_give_up(struct transport_ep *ep, struct wire_endpoint name);

/* ---- datagram_receive.c ---- */

/* Like conn_serve. */
bool datagram_serve(struct transport_ep *ep, uint32_t events);
/* There is no receive, so all that has come by now is lost. */
void datagram_drop_input(struct transport_ep *ep);

/* ---- lookup.c. Under the control lock. ---- */

/* Each tells the core, which releases the look-up and so destroys the carrier. */
void lookup_succeed(struct transport_ep *carrier, const void *data, uint32_t size);
void lookup_fail(struct transport_ep *carrier);

#endif
