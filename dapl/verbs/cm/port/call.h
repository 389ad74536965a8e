/*
 * A call is one handshake: a connected endpoint's connection, or one of a datagram endpoint's
 * look-ups. call.c hides that difference from scm and ucm. All of it is under the control lock.
 */
#ifndef DAPL_VERBS_CM_PORT_CALL_H
#define DAPL_VERBS_CM_PORT_CALL_H

#include "dapl/verbs/cm/port/port.h"
#include "util/thread.h"

struct transport_lookup {
	struct lookup *owner;         /* NULL on a connected endpoint */
	struct transport_found found; /* the handshake sets its address */
	bool has_outcome;
};

/* A handshake keeps this inside its own state. */
struct cm_connection {
	struct transport_ep *ep;
	struct transport_lookup lookup;
	uint16_t local_port;

	struct loop_task ending_task;
	enum transport_ending ending;
	const char *ending_cause;
};

/* ---- What a handshake defines. The first two copy `start`, and give back their copy. ---- */

int handshake_connect(const struct cm_connection *start, const struct transport_address *peer,
		      const void *data, uint32_t size, struct cm_connection **call);
int handshake_accept(const struct cm_connection *start, struct transport_caller *caller,
		     const void *data, uint32_t size, struct cm_connection **call);
enum connect_stage handshake_stage(struct cm_connection *call);
/* The core is done with it. Tells the peer whatever the state calls for, and frees it in time. */
void handshake_release(struct cm_connection *call);

/* ---- What a handshake calls ---- */

/*
 * Some servers, such as OFA DAPL's dtest, give out their address just before they listen. So a
 * request that finds no listener is sent again a few times.
 */
enum {
	RETRIES_IF_UNHEARD = 3
};

static inline uint64_t call_retry_delay(unsigned int retries)
{
	return 3 * NS_PER_MS << (2 * retries);
}

static inline uint8_t call_qp_type(const struct cm_connection *call)
{
	return call->lookup.owner ? QP_DATAGRAM : QP_CONNECTED;
}

/* The part of a request or a reply that describes this side. */
struct message call_introduce(const struct cm_connection *call, const struct port *port);
/* Readies the queue pair, or the destination, for the peer that sent `heard`. */
int call_make_ready(struct cm_connection *call, const struct port *port,
		    const struct message *heard, const struct path *path);

/* The cause of that failure, as a constant. */
const char *call_explain_unready(int error);

/* News for the core, from a loop callback. The call may be released inside the first three. */
void call_established(struct cm_connection *call, const void *data, uint32_t size);
void call_ended(struct cm_connection *call, enum transport_ending ending, const char *cause,
		const void *data, uint32_t size);
void call_closed(struct cm_connection *call); /* by the peer, once established */
/* Safe inside a transport_ call too. `cause` must be a constant. */
void call_end_later(struct cm_connection *call, enum transport_ending ending, const char *cause);

#endif
