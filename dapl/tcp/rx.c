/*
 * Input. Small frames are read in bulk and delivered from the scratch buffer. The data of a large
 * one is read straight into its place. A frame is copied to the heap only if it must wait for its
 * CRC to be checked, or is parked until a receive is posted. Later requests wait behind a parked
 * frame, but responses and acks do not.
 */
#include <assert.h>
#include <errno.h>
#include <string.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/io.h"
#include "util/thread.h"

#define FIRST_RETRY (640 * NS_PER_US) /* as on verbs */

enum {
	READS_A_TURN = 20,
	BULK_READ = 64 * 1024,
	LARGE_FRAME = 16 * 1024,
	SHORT_READ = 2048, /* among large frames: little more than a tail and the next header */
	LARGE_CREDIT = 2,  /* so many small frames in a row bring back bulk reads */
	/*
	 * Reading stops once so much is parked. The larger bound applies while a confirmation of
	 * ours may be stuck behind the unread input.
	 */
	PARK_BOUND = 320 * 1024,
	PARK_BOUND_AWAITING = 16 * 1024 * 1024,
};

struct held_frame {
	struct held_frame *next;
	uint64_t end;
	struct wire_header header;
	uint8_t payload[];
};

static_assert(CONN_WINDOW / (WIRE_TAGGED_HEAD + 4) * sizeof(struct held_frame) < PARK_BOUND,
	      "a peer that keeps to the window is never held back, even if its frames are empty");

static size_t held_size(const struct wire_header *header)
{
	return sizeof(struct held_frame) + header->length;
}

static uint32_t tail_start(const struct wire_header *header)
{
	return header->length - MIN(header->length, PLACE_TAIL);
}

enum admission rx_admit(struct transport_ep *ep, const struct wire_header *header)
{
	if (ep->rx.parked && wire_is_request(header->opcode))
		return ADMISSION_WAITS;
	return deliver_admit(ep, header);
}

/* For the frame that has just come. False if it must wait. */
static bool deliver(struct transport_ep *ep, const struct wire_header *header,
		    const uint8_t *payload)
{
	enum admission admission = rx_admit(ep, header);

	if (admission == ADMITTED)
		deliver_finish(ep, header, 0, payload, ep->rx.position);
	return admission != ADMISSION_WAITS;
}

static struct held_frame *hold(struct transport_ep *ep, const struct wire_header *header)
{
	struct held_frame *frame = malloc(held_size(header));

	if (frame)
		*frame = (struct held_frame){ .header = *header };
	else
		conn_break(ep, "out of memory");
	return frame;
}

static void park(struct rx *rx, struct held_frame *frame)
{
	*(rx->parked ? &rx->last_parked->next : &rx->parked) = frame;
	rx->last_parked = frame;
	frame->end = rx->position;
	rx->parked_size += held_size(&frame->header);
}

static void drop_first_parked(struct rx *rx)
{
	struct held_frame *frame = rx->parked;

	rx->parked = frame->next;
	rx->parked_size -= held_size(&frame->header);
	free(frame);
}

void rx_resume(struct transport_ep *ep)
{
	struct rx *rx = &ep->rx;

	lock_assert_held(&ep->lock);
	rx->retry_at = 0;
	while (ep->state == CONN_OPEN && rx->parked &&
	       deliver_admit(ep, &rx->parked->header) == ADMITTED) {
		deliver_finish(ep, &rx->parked->header, 0, rx->parked->payload, rx->parked->end);
		drop_first_parked(rx);
	}
	ack_settle(ep);
	tx_push(ep);
}

/*
 * MVAPICH2 posts a connection's first receives on one thread while another polls, and goes wrong
 * if a message comes before it has finished. InfiniBand hides that, because a send that found no
 * receive is retried only after a pause. So a connection's first send gets the same pause.
 */
void rx_note_receive(struct transport_ep *ep)
{
	struct rx *rx = &ep->rx;

	if (rx->msn[WIRE_QUEUE_SEND] || rx->send_offset) {
		rx_resume(ep);
	} else if (!rx->retry_at) {
		rx->retry_at = clock_now() + FIRST_RETRY;
		progress_defer(ep);
	}
}

bool rx_retry(struct transport_ep *ep)
{
	if (likely(!ep->rx.retry_at))
		return true;
	if (clock_now() < ep->rx.retry_at)
		return false;
	rx_resume(ep);
	return true;
}

void rx_discard(struct transport_ep *ep)
{
	while (ep->rx.parked)
		drop_first_parked(&ep->rx);
	free(ep->rx.holding);
	ep->rx.holding = NULL;
	ep->rx.retry_at = 0;
}

/* Once the peer has closed, the rest of its input is bounded, so it is read regardless. */
bool rx_is_stalled(const struct transport_ep *ep)
{
	bool awaits = !conn_has_acks(ep) && ep->tx.cursor.requests;

	return ep->rx.parked_size >= (awaits ? PARK_BOUND_AWAITING : PARK_BOUND) &&
	       !ep->rx.is_hung_up;
}

static void take_whole(struct transport_ep *ep, const struct wire_header *header,
		       const uint8_t *payload)
{
	if (ep->rx.large_credit)
		ep->rx.large_credit--;
	if (likely(deliver(ep, header, payload)))
		return;
	struct held_frame *frame = hold(ep, header);

	if (frame) {
		memcpy(frame->payload, payload, header->length);
		park(&ep->rx, frame);
	}
}

/* The peer can change shared memory, so all but the consumer's data is read from a copy. */
static void take_shared(struct transport_ep *ep, const struct wire_header *header,
			const uint8_t *payload)
{
	uint8_t copy[WIRE_MAX_CONTROL];

	if (unlikely(stream_is_loan(&ep->stream)))
		loan_take(ep, *header, payload);
	else if (likely(wire_carries_data(header->opcode)))
		take_whole(ep, header, payload);
	else
		take_whole(ep, header, memcpy(copy, payload, header->length));
}

static void take_begin(struct transport_ep *ep, const struct wire_header *header)
{
	struct rx *rx = &ep->rx;
	bool can_stream = !ep->terms.uses_crc && wire_carries_data(header->opcode);
	enum admission admission = can_stream ? rx_admit(ep, header) : ADMISSION_WAITS;
	struct span span;

	if (admission == ADMISSION_WAITS) {
		rx->holding = hold(ep, header);
		rx->large_credit = 0;
	} else if (admission == ADMITTED && deliver_pin(ep, header, 0, header->length, &span)) {
		/* The pin was only to check the whole frame before any of it is placed. */
		span_unpin(&span);
		rx->is_streaming = true;
		if (header->length >= LARGE_FRAME)
			rx->large_credit = LARGE_CREDIT;
		else if (rx->large_credit)
			rx->large_credit--;
	}
}

static void take_piece(struct transport_ep *ep, const struct wire_header *header,
		       struct wire_bytes piece)
{
	struct rx *rx = &ep->rx;
	uint32_t offset = rx->parser.parsed - piece.size;
	uint32_t tail = tail_start(header);
	uint32_t bulk = offset < tail ? MIN(piece.size, tail - offset) : 0;
	struct span span;

	if (rx->holding) {
		memcpy(rx->holding->payload + offset, piece.start, piece.size);
		return;
	}
	if (bulk && deliver_pin(ep, header, offset, bulk, &span)) {
		place_scatter(&span, piece.start, bulk);
		span_unpin(&span);
	}
	if (bulk < piece.size)
		memcpy(rx->tail + (offset + bulk - tail), piece.start + bulk, piece.size - bulk);
}

static void take_end(struct transport_ep *ep, const struct wire_header *header)
{
	struct rx *rx = &ep->rx;
	struct held_frame *frame = rx->holding;

	rx->holding = NULL;
	rx->is_streaming = false;
	if (!frame)
		deliver_finish(ep, header, tail_start(header), rx->tail, rx->position);
	else if (deliver(ep, header, frame->payload))
		free(frame);
	else
		park(rx, frame);
}

static void count_frame(struct transport_ep *ep, const struct wire_header *header)
{
	ep->rx.position += wire_frame_size(header);
	if (wire_is_request(header->opcode))
		ep->rx.in_request = !header->last;
	ep->tx.is_held = false;
}

void rx_parse(struct transport_ep *ep, struct wire_bytes input)
{
	struct wire_parser *parser = &ep->rx.parser;
	struct wire_bytes piece;

	while (ep->state == CONN_OPEN) {
		switch (wire_parse(parser, &input, &piece)) {
		case WIRE_NEED_INPUT:
			return;
		case WIRE_WHOLE:
			count_frame(ep, &parser->header);
			if (ep->stream.shm)
				take_shared(ep, &parser->header, piece.start);
			else
				take_whole(ep, &parser->header, piece.start);
			break;
		case WIRE_BEGIN:
			take_begin(ep, &parser->header);
			break;
		case WIRE_PIECE:
			take_piece(ep, &parser->header, piece);
			break;
		case WIRE_END:
			count_frame(ep, &parser->header);
			take_end(ep, &parser->header);
			break;
		case WIRE_BAD:
			conn_refuse_input(ep);
			break;
		}
	}
}

static bool is_cut_short(const struct rx *rx)
{
	return !rx->has_goodbye &&
	       (wire_is_in_frame(&rx->parser) || rx->in_request || rx->response_offset);
}

/*
 * A reset counts as a close, because a process that exits can cause one, as can a close that
 * crosses our data. Parked sends break the connection only if the peer takes no acks: it may
 * believe that they were delivered.
 */
void rx_take_end(struct transport_ep *ep, int error)
{
	char text[64];

	if (error == EFAULT) {
		conn_break(ep, "registered memory is not mapped");
		return;
	}
	if (!error)
		error = ep->tx.error;
	ep->tx.is_shut = true;
	if (error && error != ECONNRESET && error != EPIPE) {
		conn_end(ep, TRANSPORT_BROKEN, "%s", strerror_r(error, text, sizeof(text)));
		return;
	}
	if (ep->rx.retry_at)
		rx_resume(ep);
	confirm_by_close(ep, error != 0);
	if (is_cut_short(&ep->rx))
		conn_end(ep, TRANSPORT_BROKEN, "the peer went away in the middle of a message");
	else if (ep->rx.parked && !conn_has_acks(ep))
		conn_end(ep, TRANSPORT_BROKEN, "the peer closed while its sends had no receive");
	else
		conn_end(ep, TRANSPORT_CLOSED, "%s", "");
}

void rx_note_input(struct transport_ep *ep)
{
	struct transport_cq *cqs[] = { ep->config.receive_cq, ep->config.request_cq };

	for (size_t i = 0; i < 2; i++)
		if (atomic_load_explicit(&cqs[i]->recent, memory_order_relaxed) != ep)
			atomic_store_explicit(&cqs[i]->recent, ep, memory_order_release);
	poller_note_cqs(ep);
	ep->rx.has_had_input = true;
}

/* How much of the frame under way can be read straight into its place. */
static uint32_t direct_size(const struct rx *rx)
{
	uint32_t tail = tail_start(&rx->parser.header);

	if (!rx->is_streaming || !rx->large_credit || rx->parser.parsed >= tail)
		return 0;
	return tail - rx->parser.parsed;
}

enum pull {
	PULLED_NOTHING,
	PULLED_ALL,
	PULLED_SOME
};

static enum pull pull_once(struct transport_ep *ep, uint8_t *scratch)
{
	struct rx *rx = &ep->rx;
	struct iovec pieces[TRANSPORT_MAX_SEGMENTS + 1];
	size_t room = rx->large_credit ? SHORT_READ : BULK_READ;
	uint32_t direct = direct_size(rx);
	struct span span;

	span.count = 0;
	if (direct && !deliver_pin(ep, &rx->parser.header, rx->parser.parsed, direct, &span))
		return PULLED_ALL;
	for (uint32_t i = 0; i < span.count; i++)
		pieces[i] = span.pieces[i];
	pieces[span.count] = (struct iovec){ scratch, room };
	ssize_t size = ep->stream.ops->receive(&ep->stream, pieces, span.count + 1);

	span_unpin(&span);
	if (size == -EAGAIN)
		return PULLED_NOTHING;
	if (size <= 0) {
		rx_take_end(ep, (int)-size);
		return PULLED_ALL;
	}
	rx_note_input(ep);
	wire_skip(&rx->parser, MIN(size, direct));
	if (size > direct)
		rx_parse(ep, (struct wire_bytes){ scratch, size - direct });
	return (size_t)size < direct + room ? PULLED_ALL : PULLED_SOME;
}

bool rx_pull(struct transport_ep *ep)
{
	lock_assert_held(&ep->lock);
	/*
	 * Poll first: a read locks the socket, and empty reads would slow the kernel's filling it.
	 */
	if (ep->rx.large_credit && !ep->stream.ops->poll(&ep->stream, EPOLLIN))
		return false;
	uint8_t *scratch = scratch_take(ep->adapter->rx_scratch, RANK_INPUT);
	enum pull pull = PULLED_SOME;
	bool moved = false;

	for (int reads = 0; reads < READS_A_TURN && pull == PULLED_SOME; reads++) {
		if (ep->state != CONN_OPEN || rx_is_stalled(ep))
			break;
		pull = pull_once(ep, scratch);
		ack_settle(ep);
		moved = moved || pull != PULLED_NOTHING;
	}
	scratch_return(scratch);
	return moved;
}
