/*
 * Output. If the stream takes only part of a batch, the rest of the cut frame is copied to the
 * "spill" buffer, and the later frames are made again next time. So no frame points into the
 * consumer's memory once the lock is dropped.
 */
#include <assert.h>
#include <errno.h>
#include <string.h>

#include "dapl/tcp/frame.h"
#include "dapl/tcp/io.h"

enum {
	BATCHES_A_TURN = 4,
	FRAMES_A_TURN = 256,
};

static_assert(sizeof(struct batch) <= SCRATCH_SIZE, "a batch is made in a scratch buffer");

/* Returns the bytes sent. The input side ends a lost connection: it may yet read a Terminate. */
static size_t account(struct transport_ep *ep, ssize_t result)
{
	if (result >= 0) {
		ep->tx.is_corked = false;
		return result;
	}
	if (result == -EFAULT || result == -ENOMEM || result == -ENOBUFS) {
		conn_break(ep, result == -EFAULT ? "registered memory is not mapped"
						 : "the system is out of memory");
	} else if (result != -EAGAIN) {
		ep->tx.is_shut = true;
		ep->tx.error = (int)-result;
	}
	return 0;
}

static void spill(struct transport_ep *ep, const struct batch *batch, size_t start, size_t size)
{
	uint8_t *to = malloc(size);

	if (!to) {
		conn_end(ep, TRANSPORT_BROKEN, "out of memory");
		return;
	}
	ep->tx.spill = to;
	ep->tx.spill_size = size;
	for (const struct iovec *piece = batch->pieces; size; piece++) {
		size_t skipped = MIN(start, piece->iov_len);
		size_t taken = MIN(size, piece->iov_len - skipped);

		to = mempcpy(to, (uint8_t *)piece->iov_base + skipped, taken);
		start -= skipped;
		size -= taken;
	}
}

void tx_drop_sent_responses(struct transport_ep *ep)
{
	for (; ep->tx.cursor.responses; ep->tx.cursor.responses--)
		ring_pop(&ep->tx.responses);
}

/* Sends the batch, and moves the cursor past each frame of which the stream took any part. */
static void transmit(struct transport_ep *ep, const struct batch *batch, bool cork)
{
	struct tx *tx = &ep->tx;
	struct stream *stream = &ep->stream;
	size_t sent =
		account(ep, stream->ops->send(stream, batch->pieces, batch->piece_count, cork));
	uint32_t whole = batch->frame_count;

	while (whole && batch->frames[whole - 1].end > sent)
		whole--;
	if (whole)
		tx->cursor = batch->frames[whole - 1].cursor;
	if (sent > (whole ? batch->frames[whole - 1].end : 0)) {
		spill(ep, batch, sent, batch->frames[whole].end - sent);
		tx->cursor = batch->frames[whole].cursor;
	}
	tx_drop_sent_responses(ep);
	tx->is_blocked = sent < batch->size;
}

/* The memory was freed after the request came. The Terminate names the part that is left. */
static void refuse_read(struct transport_ep *ep, enum wire_fault fault)
{
	const struct response *response = ring_at(&ep->tx.responses, 0);
	struct wire_read left = response->read;
	uint8_t payload[WIRE_READ_SIZE];

	left.sink_offset += ep->tx.cursor.response_offset;
	left.source_offset += ep->tx.cursor.response_offset;
	left.length -= ep->tx.cursor.response_offset;
	struct wire_header header = { .opcode = WIRE_READ_REQUEST,
				      .msn = response->msn,
				      .length = wire_put_read(payload, &left),
				      .last = true };

	conn_refuse_frame(ep, fault, &header, payload, NULL);
}

static void send_batch(struct transport_ep *ep)
{
	struct batch *batch = scratch_take(ep->adapter->tx_scratch, RANK_OUTPUT);

	ack_lead_long_output(ep);
	frame_batch(ep, batch, BATCH_FRAMES);
	if (batch->size)
		transmit(ep, batch, false);
	for (uint32_t i = 0; i < batch->pin_count; i++)
		stag_unpin(batch->pins[i]);
	if (batch->fault && !ep->tx.is_blocked)
		refuse_read(ep, batch->fault);
	scratch_return(batch);
}

static void send_spill(struct transport_ep *ep)
{
	struct tx *tx = &ep->tx;

	tx->spill_sent += account(ep, stream_send_bytes(&ep->stream, tx->spill + tx->spill_sent,
							tx->spill_size - tx->spill_sent));
	tx->is_blocked = tx->spill_sent < tx->spill_size;
	if (tx->is_blocked)
		return;
	free(tx->spill);
	tx->spill = NULL;
	tx->spill_size = 0;
	tx->spill_sent = 0;
}

/* A request with bad memory lets earlier ones complete first, unless it is partly sent. */
static void fail_bad_memory(struct transport_ep *ep)
{
	const struct tx *tx = &ep->tx;

	if (tx->cursor.requests == tx->requests.count || ep->state != CONN_OPEN)
		return;
	const struct request *next = ring_at(&tx->requests, tx->cursor.requests);

	if (unlikely(next->has_bad_memory) && (!tx->cursor.requests || tx->cursor.in_request)) {
		confirm_failure(ep, next, DAT_DTO_ERR_LOCAL_PROTECTION);
		conn_break(ep, "a request names local memory that it may not use");
	}
}

static bool can_send(const struct transport_ep *ep)
{
	const struct tx *tx = &ep->tx;

	return ep->state == CONN_OPEN && !tx->is_blocked && !tx->is_held && !tx->is_shut;
}

static void push_to_socket(struct transport_ep *ep)
{
	for (int batches = 0; can_send(ep) && (ep->tx.spill || frame_is_due(ep)); batches++) {
		/* Wait for epoll, so that input and other connections get a turn. */
		if (batches == BATCHES_A_TURN)
			ep->tx.is_blocked = true;
		else if (ep->tx.spill)
			send_spill(ep);
		else
			send_batch(ep);
	}
}

/* A grant that came while no request was outstanding has not been read, and rings no more. */
static bool is_due_in_memory(struct transport_ep *ep)
{
	struct tx *tx = &ep->tx;

	if (likely(frame_is_due(ep)))
		return true;
	if (likely(tx->cursor.requests == tx->requests.count))
		return false;
	confirm_grant(ep, stream_latest_ack(&ep->stream).granted);
	return frame_is_due(ep);
}

static void push_to_memory(struct transport_ep *ep)
{
	struct tx *tx = &ep->tx;
	enum wire_fault fault = WIRE_FAULT_NONE;

	for (int frames = 1; can_send(ep) && !tx->loan.is_out && is_due_in_memory(ep); frames++) {
		tx->is_full = !stream_has_room(&ep->stream);
		if (tx->is_full)
			return;
		if (!frame_in_place(ep, &fault) && fault)
			refuse_read(ep, fault);
		if (!tx->loan.is_out)
			tx_drop_sent_responses(ep);
		conn_plan_trim(ep);
		/* As above. The socket beside the memory always has room. */
		tx->is_blocked = frames == FRAMES_A_TURN;
	}
	tx->is_full = false;
	stream_rest(&ep->stream);
}

void tx_push(struct transport_ep *ep)
{
	lock_assert_held(&ep->lock);
	ep->tx.is_batching = false;
	ep->tx.batched = 0;
	if (ep->state != CONN_OPEN)
		return;
	if (ep->stream.shm)
		push_to_memory(ep);
	else
		push_to_socket(ep);
	fail_bad_memory(ep);
	conn_review(ep);
}

void tx_probe(struct transport_ep *ep)
{
	if (conn_has_acks(ep))
		ep->tx.cursor.owes_ack = true;
	else
		ep->tx.cursor.owes_empty_write = true;
	tx_push(ep);
}

void tx_cork_ack(struct transport_ep *ep)
{
	lock_assert_held(&ep->lock);
	if (!can_send(ep) || ep->tx.spill)
		return;
	struct batch *batch = scratch_take(ep->adapter->tx_scratch, RANK_OUTPUT);

	frame_batch(ep, batch, 1);
	transmit(ep, batch, true);
	ep->tx.is_corked = true;
	scratch_return(batch);
}

void tx_uncork(struct transport_ep *ep)
{
	if (ep->tx.is_corked && ep->state == CONN_OPEN)
		ep->stream.ops->uncork(&ep->stream);
	ep->tx.is_corked = false;
}
