#include "dapl/tcp/frame.h"

#include <string.h>

enum {
	COPY_LIMIT = 2048, /* a shorter payload costs less to copy than to point to */
	EMPTY_KEY = 1,     /* for an empty write or read: nobody looks it up, but some refuse 0 */
};

struct framer {
	struct transport_ep *ep;
	struct tx_cursor *cursor;
	struct batch *batch;   /* NULL in shared memory */
	enum wire_fault fault; /* of the response at the cursor */
	bool lends;            /* the frame that was last cut */
};

static bool has_room(const struct transport_ep *ep, const struct batch *batch)
{
	return batch->size < BATCH_SIZE &&
	       batch->piece_count + TRANSPORT_MAX_SEGMENTS + 2 <= BATCH_PIECES &&
	       batch->copied + WIRE_UNTAGGED_HEAD + ep->tx.max_payload + WIRE_MAX_TRAILER <=
		       BATCH_COPIED;
}

/* Adds the next `size` of the batch's own bytes, which have been written. */
static void add_copied(struct batch *batch, size_t size)
{
	uint8_t *start = batch->bytes + batch->copied;
	struct iovec *last = &batch->pieces[batch->piece_count ? batch->piece_count - 1 : 0];

	if (batch->piece_count && (uint8_t *)last->iov_base + last->iov_len == start)
		last->iov_len += size;
	else
		batch->pieces[batch->piece_count++] = (struct iovec){ start, size };
	batch->copied += size;
	batch->size += size;
}

static void add_frame(struct framer *framer, const struct wire_header *header,
		      const struct span *payload)
{
	struct transport_ep *ep = framer->ep;
	struct batch *batch = framer->batch;
	uint32_t size = wire_frame_size(header);
	uint8_t *frame = batch ? batch->bytes + batch->copied : stream_claim(&ep->stream, size);
	size_t head = wire_put_header(frame, header);

	place_gather(frame + head, payload);
	wire_put_trailer(frame, head + header->length, ep->terms.uses_crc);
	if (batch)
		add_copied(batch, size);
	else
		stream_commit(&ep->stream, size);
	framer->cursor->position += size;
}

static void add_own_frame(struct framer *framer, const struct wire_header *header,
			  const void *payload)
{
	struct span span;

	span.count = header->length ? 1 : 0;
	span.pieces[0] = (struct iovec){ (void *)payload, header->length };
	add_frame(framer, header, &span);
}

static void add_loan(struct framer *framer, struct wire_header header, const struct span *payload)
{
	uint8_t bytes[WIRE_LOAN_SIZE];

	loan_begin(framer->ep, payload, header.opcode == WIRE_READ_RESPONSE);
	header.length =
		wire_put_loan(bytes, &(struct wire_loan){ (uintptr_t)payload->pieces[0].iov_base,
							  header.length });
	add_own_frame(framer, &header, bytes);
}

/* Takes over the pins. A CRC is computed on a copy, because the source may be changing. */
static void add_pinned_frame(struct framer *framer, const struct wire_header *header,
			     struct span *payload)
{
	struct batch *batch = framer->batch;

	if (!batch || framer->ep->terms.uses_crc || header->length <= COPY_LIMIT) {
		if (framer->lends)
			add_loan(framer, *header, payload);
		else
			add_frame(framer, header, payload);
		span_unpin(payload);
		return;
	}
	add_copied(batch, wire_put_header(batch->bytes + batch->copied, header));
	for (uint32_t i = 0; i < payload->count; i++) {
		batch->pieces[batch->piece_count++] = payload->pieces[i];
		batch->pins[batch->pin_count++] = payload->pins[i];
	}
	batch->size += header->length;
	add_copied(batch, wire_put_blank_trailer(batch->bytes + batch->copied, header->length));
	framer->cursor->position += wire_frame_size(header);
}

/*
 * Sizes the next frame of a message, of which the next `contiguous` bytes lie together. The last
 * must hold all of the ordered tail (PLACE_TAIL).
 */
static void cut(struct framer *framer, uint32_t left, uint32_t contiguous,
		struct wire_header *header)
{
	framer->lends = !framer->batch && contiguous >= LOAN_LEAST && loan_is_welcome(framer->ep);
	uint32_t most = framer->lends ? MIN(contiguous, LOAN_MOST) : framer->ep->tx.max_payload;

	header->last = left <= most;
	header->length = header->last ? left : MIN(most, left - PLACE_TAIL);
}

/* The bytes from `offset` to the end of their segment, or 0 if the request is too short to lend. */
static uint32_t contiguous_from(const struct request *request, uint32_t offset)
{
	const DAT_LMR_TRIPLET *segment = request->segments;

	if (request->length - offset < LOAN_LEAST)
		return 0;
	for (; offset >= segment->segment_length; segment++)
		offset -= segment->segment_length;
	return segment->segment_length - offset;
}

static enum wire_opcode send_opcode(const struct request *request)
{
	bool is_solicited = request->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG;

	if (request->operation == TRANSPORT_WRITE_IMMEDIATE)
		return is_solicited ? WIRE_IMMEDIATE_SOLICITED : WIRE_IMMEDIATE;
	if (request->operation == TRANSPORT_SEND_INVALIDATE)
		return is_solicited ? WIRE_SEND_SOLICITED_INVALIDATE : WIRE_SEND_INVALIDATE;
	return is_solicited ? WIRE_SEND_SOLICITED : WIRE_SEND;
}

static bool are_sends_granted(const struct tx *tx, const struct tx_cursor *cursor)
{
	return !msn_is_after(cursor->sends, tx->granted);
}

static void begin_send(const struct tx *tx, struct tx_cursor *cursor, struct request *request)
{
	if (are_sends_granted(tx, cursor))
		cursor->window_start = cursor->position;
	request->send_msn = ++cursor->sends;
}

/* After its last frame has been added. */
static void end_request(struct framer *framer, struct request *request)
{
	struct tx_cursor *cursor = framer->cursor;
	bool awaits_response = request_awaits_response(request);

	request->end = cursor->position;
	request->read_msn = cursor->reads + !awaits_response;
	cursor->requests++;
	cursor->request_offset = 0;
	cursor->in_request = false;
	cursor->responded_last = false;
	cursor->owes_empty_read =
		!awaits_response && framer->ep->terms.confirmation == CONFIRM_BY_READ;
}

static bool frame_data(struct framer *framer, struct request *request)
{
	struct tx_cursor *cursor = framer->cursor;
	bool is_send = request_sends(request);

	if (is_send && !cursor->in_request)
		begin_send(&framer->ep->tx, cursor, request);
	struct wire_header header = { .opcode = is_send ? send_opcode(request) : WIRE_WRITE,
				      .key = request->remote_key,
				      .offset = request->remote_address + cursor->request_offset,
				      .msn = cursor->sends };
	struct span span;

	cut(framer, request->length - cursor->request_offset,
	    contiguous_from(request, cursor->request_offset), &header);
	if (request->is_inline) {
		add_own_frame(framer, &header, request->segments);
	} else if (span_pin_segments(&span, &framer->ep->user, request->segments,
				     cursor->request_offset, header.length,
				     DAT_MEM_PRIV_LOCAL_READ_FLAG)) {
		add_pinned_frame(framer, &header, &span);
	} else {
		request->has_bad_memory = true;
		return false;
	}
	cursor->request_offset += header.length;
	cursor->in_request = true;
	if (header.last && request->operation != TRANSPORT_WRITE_IMMEDIATE)
		end_request(framer, request);
	return true;
}

static void frame_immediate(struct framer *framer, struct request *request)
{
	begin_send(&framer->ep->tx, framer->cursor, request);
	struct wire_header header = { .opcode = send_opcode(request),
				      .msn = request->send_msn,
				      .length = WIRE_IMMEDIATE_SIZE,
				      .last = true };

	add_own_frame(framer, &header, &request->compare_or_add);
	end_request(framer, request);
}

/* A read gives its MSN as the sink's key. That hides our keys, and lets the sink be scattered. */
static void frame_read(struct framer *framer, struct wire_read read)
{
	struct wire_header header = { .opcode = WIRE_READ_REQUEST,
				      .msn = ++framer->cursor->reads,
				      .last = true };
	uint8_t payload[WIRE_READ_SIZE];

	read.sink_key = header.msn;
	header.length = wire_put_read(payload, &read);
	add_own_frame(framer, &header, payload);
}

static void frame_atomic(struct framer *framer, const struct request *request)
{
	struct wire_header header = { .opcode = WIRE_ATOMIC_REQUEST,
				      .msn = ++framer->cursor->reads,
				      .last = true };
	bool is_swap = request->operation == TRANSPORT_COMPARE_SWAP;
	struct wire_atomic atomic = {
		.is_swap = is_swap,
		.id = header.msn,
		.key = request->remote_key,
		.offset = request->remote_address,
		.add_or_swap = is_swap ? request->swap : request->compare_or_add,
		.compare = is_swap ? request->compare_or_add : 0,
	};
	uint8_t payload[WIRE_ATOMIC_SIZE];

	header.length = wire_put_atomic(payload, &atomic);
	add_own_frame(framer, &header, payload);
}

static void frame_read_or_atomic(struct framer *framer, struct request *request)
{
	if (request->operation == TRANSPORT_READ)
		frame_read(framer, (struct wire_read){ .length = request->length,
						       .source_key = request->remote_key,
						       .source_offset = request->remote_address });
	else
		frame_atomic(framer, request);
	end_request(framer, request);
}

static bool frame_request(struct framer *framer)
{
	struct tx_cursor *cursor = framer->cursor;
	struct request *request = ring_at(&framer->ep->tx.requests, cursor->requests);

	if (request_awaits_response(request))
		frame_read_or_atomic(framer, request);
	else if (cursor->in_request && cursor->request_offset == request->length)
		frame_immediate(framer, request);
	else if (!frame_data(framer, request))
		return false;
	cursor->request_end = cursor->position;
	return true;
}

static bool frame_response(struct framer *framer)
{
	struct tx_cursor *cursor = framer->cursor;
	const struct response *response = ring_at(&framer->ep->tx.responses, cursor->responses);
	struct wire_header header = { .last = true };

	if (response->is_atomic) {
		uint8_t payload[WIRE_ATOMIC_REPLY_SIZE];

		header.opcode = WIRE_ATOMIC_RESPONSE;
		header.msn = ++cursor->atomic_responses;
		header.length = wire_put_atomic_reply(payload, response->id, response->value);
		add_own_frame(framer, &header, payload);
	} else {
		const struct wire_read *read = &response->read;
		uint32_t left = read->length - cursor->response_offset;
		struct span span;

		header.opcode = WIRE_READ_RESPONSE;
		header.key = read->sink_key;
		header.offset = read->sink_offset + cursor->response_offset;
		cut(framer, left, left, &header);
		framer->fault = span_pin(&span, &framer->ep->user, read->source_key,
					 read->source_offset + cursor->response_offset,
					 header.length, DAT_MEM_PRIV_REMOTE_READ_FLAG);
		if (framer->fault)
			return false;
		add_pinned_frame(framer, &header, &span);
	}
	cursor->in_response = !header.last;
	cursor->response_offset = header.last ? 0 : cursor->response_offset + header.length;
	cursor->responses += header.last;
	cursor->responded_last = true;
	return true;
}

/* If we keep to the window, the peer never has to stop reading, whatever it parks. */
static bool is_in_window(const struct transport_ep *ep, const struct tx_cursor *cursor,
			 const struct request *request)
{
	const struct tx *tx = &ep->tx;

	if (are_sends_granted(tx, cursor))
		return true;
	uint32_t payload = MIN(request->length - cursor->request_offset, tx->max_payload);
	uint32_t frame = WIRE_UNTAGGED_HEAD + MAX(payload, WIRE_ATOMIC_SIZE) + WIRE_MAX_TRAILER;

	return cursor->position + frame - MAX(cursor->window_start, tx->confirmed) <= CONN_WINDOW;
}

static bool has_read_slot(const struct transport_ep *ep, const struct tx_cursor *cursor)
{
	return cursor->reads - ep->tx.reads_answered < ep->terms.reads_out;
}

/* NULL unless a frame of it may go now. */
static const struct request *next_request(const struct transport_ep *ep,
					  const struct tx_cursor *cursor)
{
	if (cursor->requests == ep->tx.requests.count)
		return NULL;
	const struct request *request = ring_at(&ep->tx.requests, cursor->requests);
	bool is_fenced = (request->flags & DAT_COMPLETION_BARRIER_FENCE_FLAG) &&
			 cursor->reads != ep->tx.reads_answered;

	if (request->has_bad_memory || is_fenced ||
	    (request_awaits_response(request) && !has_read_slot(ep, cursor)))
		return NULL;
	if (conn_has_acks(ep))
		return is_in_window(ep, cursor, request) ? request : NULL;
	/* Send the confirming read first, or dapl-ng could park it behind this request. */
	if (cursor->owes_empty_read && ep->terms.is_dapl_ng && request_takes_receive(request))
		return NULL;
	return request;
}

enum turn {
	TURN_NONE,
	TURN_ACK,
	TURN_EMPTY_READ,
	TURN_EMPTY_WRITE,
	TURN_REQUEST,
	TURN_RESPONSE,
};

/*
 * Requests and responses take turns, a whole message at a time, because siw cannot parse them
 * interleaved. A peer that takes acks can, so a request that has filled its window blocks nothing.
 */
static enum turn next_turn(const struct transport_ep *ep, const struct tx_cursor *cursor)
{
	if (cursor->owes_ack)
		return TURN_ACK;
	if (cursor->in_response)
		return TURN_RESPONSE;
	const struct request *request = next_request(ep, cursor);

	if (cursor->in_request && (request || !conn_has_acks(ep)))
		return request ? TURN_REQUEST : TURN_NONE;
	if (cursor->owes_empty_write)
		return TURN_EMPTY_WRITE;
	if (cursor->owes_empty_read && has_read_slot(ep, cursor) &&
	    !(request && request_awaits_response(request)))
		return TURN_EMPTY_READ;
	if (cursor->responses < ep->tx.responses.count && (!cursor->responded_last || !request))
		return TURN_RESPONSE;
	return request ? TURN_REQUEST : TURN_NONE;
}

bool frame_is_due(const struct transport_ep *ep)
{
	return next_turn(ep, &ep->tx.cursor) != TURN_NONE;
}

static void frame_ack(struct framer *framer)
{
	uint8_t payload[WIRE_ACK_SIZE];
	struct wire_header header = ack_compose(framer->ep, payload, framer->cursor->acks++, false);

	add_own_frame(framer, &header, payload);
	framer->cursor->owes_ack = false;
}

static bool frame_next(struct framer *framer)
{
	static const struct wire_header empty_write = { .opcode = WIRE_WRITE,
							.key = EMPTY_KEY,
							.last = true };
	struct tx_cursor *cursor = framer->cursor;

	switch (next_turn(framer->ep, cursor)) {
	case TURN_ACK:
		frame_ack(framer);
		return true;
	case TURN_EMPTY_READ:
		frame_read(framer, (struct wire_read){ .source_key = EMPTY_KEY });
		cursor->owes_empty_read = false;
		return true;
	case TURN_EMPTY_WRITE:
		add_own_frame(framer, &empty_write, NULL);
		cursor->owes_empty_write = false;
		return true;
	case TURN_REQUEST:
		return frame_request(framer);
	case TURN_RESPONSE:
		return frame_response(framer);
	default:
		return false;
	}
}

void frame_batch(struct transport_ep *ep, struct batch *batch, uint32_t most)
{
	struct tx_cursor cursor = ep->tx.cursor;
	struct framer framer = { .ep = ep, .cursor = &cursor, .batch = batch };

	lock_assert_held(&ep->lock);
	memset(batch, 0, offsetof(struct batch, frames));
	while (batch->frame_count < most && has_room(ep, batch) && frame_next(&framer)) {
		batch->frames[batch->frame_count].end = batch->size;
		batch->frames[batch->frame_count++].cursor = cursor;
	}
	batch->fault = framer.fault;
}

bool frame_in_place(struct transport_ep *ep, enum wire_fault *fault)
{
	struct framer framer = { .ep = ep, .cursor = &ep->tx.cursor };

	lock_assert_held(&ep->lock);
	bool is_made = frame_next(&framer);

	*fault = framer.fault;
	return is_made;
}
