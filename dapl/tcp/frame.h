/*
 * Framing what a connection has to send. For a socket, frames make a batch, which goes in one
 * system call. In shared memory, each is made where the peer will read it.
 */
#ifndef DAPL_TCP_FRAME_H
#define DAPL_TCP_FRAME_H

#include "dapl/tcp/conn.h"

enum {
	BATCH_FRAMES = 256,
	BATCH_PIECES = 256,
	BATCH_COPIED = 132 * 1024,
	BATCH_SIZE = 1025 * 1024,
};

struct batch {
	uint32_t size;
	uint32_t copied;
	uint32_t frame_count;
	uint32_t piece_count;
	uint32_t pin_count;
	enum wire_fault fault; /* of the response at the cursor */
	struct {
		uint32_t end;
		struct tx_cursor cursor;
	} frames[BATCH_FRAMES];
	struct iovec pieces[BATCH_PIECES];
	struct stag *pins[BATCH_PIECES];
	uint8_t bytes[BATCH_COPIED];
};

bool frame_is_due(const struct transport_ep *ep);
/* Up to `most` frames, of which an ack is the first. The caller undoes the pins. */
void frame_batch(struct transport_ep *ep, struct batch *batch, uint32_t most);
/* The stream has room. False if none was made, perhaps for the fault of the next response. */
bool frame_in_place(struct transport_ep *ep, enum wire_fault *fault);

#endif
