/* The MPA handshake. All of it runs under the control lock. */
#ifndef DAPL_TCP_MPA_H
#define DAPL_TCP_MPA_H

#include "dapl/ip.h"
#include "dapl/tcp/socket.h"
#include "dapl/tcp/wire.h"
#include "util/acceptor.h"

enum {
	/* siw takes 255 bytes, the read depths among them. */
	MPA_MAX_DATA = 255 - WIRE_GREETING_DEPTHS,
};

/* How we learn that the peer has placed a send or a write. */
enum confirmation {
	CONFIRM_BY_ACK,  /* it says so, in a frame of our own */
	CONFIRM_BY_READ, /* it answers a later read, an empty one if need be */
	CONFIRM_BY_TCP,  /* its TCP acknowledges the bytes, and then some later ones */
};

/* What the two sides agreed. */
struct mpa_terms {
	uint32_t max_payload;
	uint32_t reads_out;
	enum confirmation confirmation;
	bool uses_crc;
	bool is_shared;  /* it runs in shared memory */
	bool is_dapl_ng; /* the peer is this library, so it knows atomics and immediate data */
	bool is_initiator;
	bool peer_speaks_first; /* it will send no "ready to receive", and may not be ready yet */
};

/* A greeting on its way in or out. */
struct mpa_buffer {
	uint32_t size;
	uint8_t bytes[WIRE_GREETING_MAX];
};

struct mpa_handshake {
	struct transport_lookup *lookup; /* if it is for one, and not for a connection */
	struct loop_watch watch;
	struct loop_timer timer;
	struct mpa_buffer buffer;
	bool is_request_sent;
	bool asks_peer_to_peer;
	bool needs_tcp; /* the listener did not take a call in shared memory */
	uint8_t probes;
	uint8_t retries;
	int error;               /* that ended the latest attempt, or 0 while one is under way */
	struct sockaddr_in peer; /* of an initiator, or of a look-up */
	struct path path;
	uint16_t local_port;
	const uint8_t *reject_data;
	uint32_t reject_size;
};

struct transport_caller {
	struct arrival arrival;
	struct stream stream;
	uint16_t local_port;
	struct mpa_buffer request;
	struct wire_greeting greeting; /* the request, once it is whole */
};

/* Reads no byte past the greeting. 0 once it is whole; EAGAIN, EPROTO, or the socket's error. */
int mpa_read(struct stream *stream, struct mpa_buffer *buffer, bool is_reply);

/* Stops an endpoint's handshake, and the timers that run on after it. */
void mpa_cancel(struct transport_ep *ep);

/* ---- attempt.c ---- */

/* Whether the peer's host answered, with a refusal, a reset or a close. */
bool attempt_is_refusal(int error);
/* Notes a failed attempt, and chooses the next one's mode. Returns its delay, or 0 for none. */
uint64_t attempt_plan_retry(struct transport_ep *ep, int error);

#endif
