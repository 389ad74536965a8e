/* Datagram endpoints, each on a UDP socket of its own, and the look-ups that find them. */
#ifndef DAPL_TCP_DATAGRAM_H
#define DAPL_TCP_DATAGRAM_H

#include <netinet/in.h>

#include "dapl/tcp/wire.h"
#include "dapl/transport.h"

enum {
	DATAGRAM_MTU = 4096, /* programs size messages by it, and expect one of InfiniBand's */
};

struct transport_destination {
	struct in_addr host;
	uint32_t key;
	/* For pacing. Several endpoints may share these, and a race costs only time. */
	atomic_uint unread;
	_Atomic uint64_t silent_until;
};

struct transport_lookup {
	struct lookup *owner;
	struct transport_ep *carrier;
	struct wire_identity own;
	struct wire_identity peer;
};

/* A datagram endpoint's part of `struct transport_ep`, under the same lock. */
struct datagram_port {
	uint32_t qp_number;
	uint32_t buffer_size; /* the socket's, for input */

	struct wire_datagram awaited; /* the receipt that holds up sending, unless its mark is 0 */
	uint64_t awaited_until;
	uint32_t last_mark;
	bool is_timed; /* the task is due, or the timer runs */
	struct loop_task start_timer;
	struct loop_timer timer;
};

/* ---- datagram.c. Under the endpoint's lock. ---- */

/* These two need the control lock too. */
int datagram_open(struct transport_ep *ep);
void datagram_close(struct transport_ep *ep);

/* Like conn_serve. */
bool datagram_serve(struct transport_ep *ep, uint32_t events);
/* There is no receive, so all that has come by now is lost. */
void datagram_drop_input(struct transport_ep *ep);

/* ---- lookup.c. Under the control lock. ---- */

/* Each tells the core, which releases the look-up and so destroys the carrier. */
void lookup_succeed(struct transport_ep *carrier, const void *data, uint32_t size);
void lookup_fail(struct transport_ep *carrier);

#endif
