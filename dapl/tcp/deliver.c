/* What each frame means: the checks that a peer's frames must pass, and their effects. */
#include <endian.h>
#include <string.h>

#include "dapl/tcp/conn.h"

static enum admission refuse(struct transport_ep *ep, enum wire_fault fault,
			     const struct wire_header *header)
{
	conn_refuse_frame(ep, fault, header, NULL, NULL);
	return ADMISSION_FAILED;
}

static bool invalidates(const struct wire_header *header)
{
	return header->opcode == WIRE_SEND_INVALIDATE ||
	       header->opcode == WIRE_SEND_SOLICITED_INVALIDATE;
}

static void fail_receive(struct transport_ep *ep, DAT_DTO_COMPLETION_STATUS status)
{
	receive_complete(ep, (struct transport_completion){ .status = status });
}

static enum admission admit_send(struct transport_ep *ep, const struct wire_header *header)
{
	struct rx *rx = &ep->rx;

	if (header->offset != rx->send_offset)
		return refuse(ep, WIRE_FAULT_OFFSET, header);
	if (!rx->receives.count && !(ep->config.srq && receive_take_shared(ep)))
		return ADMISSION_WAITS;
	const struct receive *receive = ring_at(&rx->receives, 0);

	if (wire_carries_data(header->opcode) &&
	    header->length > receive->capacity - rx->send_offset) {
		fail_receive(ep, DAT_DTO_ERR_LOCAL_LENGTH);
		return refuse(ep, WIRE_FAULT_TOO_LONG, header);
	}
	if (header->last && invalidates(header) && !stag_may_invalidate(&ep->user, header->key))
		return refuse(ep, WIRE_FAULT_INVALIDATE, header);
	if (!header->last)
		ack_note_admitted(ep, header->msn);
	return ADMITTED;
}

static enum admission admit_read_response(struct transport_ep *ep, const struct wire_header *header)
{
	if (!conn_reads_outstanding(ep))
		return refuse(ep, WIRE_FAULT_OPCODE, header);
	confirm_by_response(ep);
	const struct request *request = confirm_awaited(ep);

	if (!request)
		return header->length ? refuse(ep, WIRE_FAULT_TAGGED_RANGE, header) : ADMITTED;
	if (request->operation != TRANSPORT_READ)
		return refuse(ep, WIRE_FAULT_OPCODE, header);
	uint32_t left = request->length - ep->rx.response_offset;
	enum wire_fault fault = WIRE_FAULT_NONE;

	if (header->length > left || (header->last && header->length < left) ||
	    (header->length && header->offset != ep->rx.response_offset))
		fault = WIRE_FAULT_TAGGED_RANGE;
	else if (header->length && header->key != request->read_msn)
		fault = WIRE_FAULT_TAGGED_KEY;
	if (!fault)
		return ADMITTED;
	confirm_failure(ep, request, DAT_DTO_ERR_BAD_RESPONSE);
	return refuse(ep, fault, header);
}

enum admission deliver_admit(struct transport_ep *ep, const struct wire_header *header)
{
	enum wire_queue queue = wire_queue_of(header->opcode);

	lock_assert_held(&ep->lock);
	if (header->opcode == WIRE_READ_RESPONSE)
		return admit_read_response(ep, header);
	if (header->opcode == WIRE_WRITE)
		return ADMITTED;
	if (header->opcode == WIRE_ACK && !conn_has_acks(ep))
		return refuse(ep, WIRE_FAULT_OPCODE, header);
	if (header->msn != ep->rx.msn[queue] + 1)
		return refuse(ep, WIRE_FAULT_MSN, header);
	return queue == WIRE_QUEUE_SEND ? admit_send(ep, header) : ADMITTED;
}

/* A Write's faults are reported with DDP's codes. DDP has none for rights, so we blame the key. */
static enum wire_fault as_tagged(const struct transport_ep *ep, enum wire_fault fault)
{
	switch (fault) {
	case WIRE_FAULT_RIGHTS:
		return ep->terms.is_dapl_ng ? fault : WIRE_FAULT_TAGGED_KEY;
	case WIRE_FAULT_WRAP:
		return WIRE_FAULT_TAGGED_WRAP;
	case WIRE_FAULT_KEY:
		return WIRE_FAULT_TAGGED_KEY;
	case WIRE_FAULT_RANGE:
		return WIRE_FAULT_TAGGED_RANGE;
	case WIRE_FAULT_ZONE:
		return WIRE_FAULT_TAGGED_ZONE;
	default:
		return fault;
	}
}

static bool pin_sink(struct transport_ep *ep, uint32_t offset, uint32_t length, struct span *span)
{
	const struct request *request = confirm_awaited(ep);

	span->count = 0;
	if (!request || span_pin_segments(span, &ep->user, request->segments, offset, length,
					  DAT_MEM_PRIV_LOCAL_WRITE_FLAG))
		return true;
	confirm_failure(ep, request, DAT_DTO_ERR_LOCAL_PROTECTION);
	conn_break(ep, "a request names local memory that it may not use");
	return false;
}

static bool pin_receive(struct transport_ep *ep, const struct wire_header *header, uint32_t offset,
			uint32_t length, struct span *span)
{
	const struct receive *receive = ring_at(&ep->rx.receives, 0);

	if (span_pin_segments(span, &ep->user, receive->segments, offset, length,
			      DAT_MEM_PRIV_LOCAL_WRITE_FLAG))
		return true;
	fail_receive(ep, DAT_DTO_ERR_LOCAL_PROTECTION);
	conn_break_at(ep, header, "a receive names local memory that it may not use");
	return false;
}

bool deliver_pin(struct transport_ep *ep, const struct wire_header *header, uint32_t offset,
		 uint32_t length, struct span *span)
{
	if (header->opcode == WIRE_READ_RESPONSE)
		return pin_sink(ep, ep->rx.response_offset + offset, length, span);
	if (header->opcode != WIRE_WRITE)
		return pin_receive(ep, header, ep->rx.send_offset + offset, length, span);
	enum wire_fault fault = span_pin(span, &ep->user, header->key, header->offset + offset,
					 length, DAT_MEM_PRIV_REMOTE_WRITE_FLAG);

	if (fault)
		conn_refuse_frame(ep, as_tagged(ep, fault), header, NULL, wire_fault_text(fault));
	return !fault;
}

static bool place_rest(struct transport_ep *ep, const struct wire_header *header, uint32_t offset,
		       const uint8_t *bytes)
{
	uint32_t length = header->length - offset;
	struct span span;

	if (!deliver_pin(ep, header, offset, length, &span))
		return false;
	place_scatter(&span, bytes, length - MIN(length, PLACE_TAIL));
	span_unpin(&span);
	return true;
}

static void finish_write(struct transport_ep *ep, const struct wire_header *header, uint64_t end)
{
	struct rx *rx = &ep->rx;

	rx->write_offset += header->length;
	if (header->last) {
		rx->write_length = rx->write_offset;
		rx->write_offset = 0;
		ack_note_placed(ep, end);
	}
}

static void finish_read_response(struct transport_ep *ep, const struct wire_header *header)
{
	ep->rx.response_offset += header->length;
	if (header->last) {
		ep->rx.response_offset = 0;
		confirm_answered(ep);
	}
}

static void finish_send(struct transport_ep *ep, const struct wire_header *header, uint64_t end)
{
	struct transport_completion completion = { .length = ep->rx.send_offset + header->length };

	ep->rx.send_offset = header->last ? 0 : completion.length;
	if (!header->last)
		return;
	if (invalidates(header)) {
		stag_invalidate(&ep->user, header->key);
		completion.arrival = TRANSPORT_ARRIVAL_SEND_INVALIDATE;
		completion.value = header->key;
	}
	receive_complete(ep, completion);
	ack_note_placed(ep, end);
}

static void take_immediate(struct transport_ep *ep, const uint8_t *payload, uint64_t end)
{
	struct transport_completion completion = { .arrival = TRANSPORT_ARRIVAL_WRITE_IMMEDIATE,
						   .length = ep->rx.write_length };

	memcpy(&completion.value, payload, sizeof(completion.value));
	completion.value = le32toh(completion.value); /* as OFA DAPL sends it from x86 */
	ep->rx.write_length = 0;
	receive_complete(ep, completion);
	ack_note_placed(ep, end);
}

/* The good requests before it get their answers first, if the stream will take them. */
static void refuse_read_or_atomic(struct transport_ep *ep, enum wire_fault fault,
				  const struct wire_header *header, const uint8_t *read,
				  const char *what)
{
	ack_settle(ep);
	tx_push(ep);
	conn_refuse_frame(ep, fault, header, read, what);
}

static bool make_room_to_respond(struct transport_ep *ep, const struct wire_header *header)
{
	struct ring *responses = &ep->tx.responses;

	if (!responses->entries &&
	    !ring_init(responses, ADAPTER_MAX_READS, sizeof(struct response))) {
		conn_break(ep, "out of memory");
		return false;
	}
	if (ring_is_full(responses)) {
		refuse(ep, WIRE_FAULT_NO_BUFFER, header);
		return false;
	}
	return true;
}

static void take_read_request(struct transport_ep *ep, const struct wire_header *header,
			      const uint8_t *payload)
{
	struct response response = { .msn = header->msn };
	struct wire_read *read = &response.read;
	struct span span;

	wire_get_read(payload, read);
	enum wire_fault fault = span_pin(&span, &ep->user, read->source_key, read->source_offset,
					 read->length, DAT_MEM_PRIV_REMOTE_READ_FLAG);

	span_unpin(&span);
	if (fault)
		refuse_read_or_atomic(ep, fault, header, payload, NULL);
	else if (make_room_to_respond(ep, header))
		*(struct response *)ring_push(&ep->tx.responses) = response;
}

static uint64_t outcome_of(const struct wire_atomic *atomic, uint64_t old)
{
	uint64_t operand = atomic->add_or_swap;
	uint64_t tops = atomic->field_tops;

	if (!atomic->is_swap)
		return ((old & ~tops) + (operand & ~tops)) ^ ((old ^ operand) & tops);
	if ((old ^ atomic->compare) & ~atomic->uncompared)
		return old;
	return (old & atomic->unswapped) | (operand & ~atomic->unswapped);
}

static uint64_t apply(const struct wire_atomic *atomic, uint64_t *word)
{
	uint64_t old = __atomic_load_n(word, __ATOMIC_RELAXED);

	while (!__atomic_compare_exchange_n(word, &old, outcome_of(atomic, old), true,
					    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		;
	return old;
}

static void take_atomic_request(struct transport_ep *ep, const struct wire_header *header,
				const uint8_t *payload)
{
	enum wire_fault fault = WIRE_FAULT_OPCODE;
	struct wire_atomic atomic;
	struct span span;

	if (!make_room_to_respond(ep, header))
		return;
	bool is_known = wire_get_atomic(payload, &atomic);

	if (is_known && atomic.offset % sizeof(uint64_t)) {
		/* A range fault makes dapl-ng end the request with DAT_DTO_ERR_REMOTE_ACCESS. */
		fault = ep->terms.is_dapl_ng ? WIRE_FAULT_RANGE : WIRE_FAULT_OPERATION;
		refuse_read_or_atomic(ep, fault, header, NULL,
				      "an atomic on an address that is not a multiple of 8");
		return;
	}
	if (is_known)
		fault = span_pin(&span, &ep->user, atomic.key, atomic.offset, sizeof(uint64_t),
				 STAG_ATOMIC);
	if (fault) {
		refuse_read_or_atomic(ep, fault, header, NULL, NULL);
		return;
	}
	*(struct response *)ring_push(&ep->tx.responses) = (struct response){
		.is_atomic = true, .id = atomic.id, .value = apply(&atomic, span.pieces[0].iov_base)
	};
	span_unpin(&span);
}

static void take_atomic_response(struct transport_ep *ep, const struct wire_header *header,
				 const uint8_t *payload)
{
	confirm_by_response(ep);
	const struct request *request = confirm_awaited(ep);
	struct span span;
	uint64_t value;
	uint32_t id;

	wire_get_atomic_reply(payload, &id, &value);
	if (!request || request->operation == TRANSPORT_READ || request->read_msn != id) {
		refuse(ep, WIRE_FAULT_OPCODE, header);
	} else if (pin_sink(ep, 0, sizeof(value), &span)) {
		place_scatter(&span, (const uint8_t *)&value, 0);
		span_unpin(&span);
		confirm_answered(ep);
	}
}

void deliver_ack(struct transport_ep *ep, const struct wire_header *header,
		 const struct wire_ack *ack)
{
	if (ack->placed > ep->tx.cursor.position)
		conn_refuse_frame(ep, WIRE_FAULT_MALFORMED, header, NULL,
				  "an ack for more than was sent");
	else
		confirm_by_ack(ep, ack);
}

static void take_ack(struct transport_ep *ep, const struct wire_header *header,
		     const uint8_t *payload)
{
	struct wire_ack ack;

	wire_get_ack(payload, &ack);
	ep->rx.has_goodbye = ack.is_goodbye;
	deliver_ack(ep, header, &ack);
}

static void take_terminate(struct transport_ep *ep, const struct wire_header *header,
			   const uint8_t *payload)
{
	struct wire_terminate terminate;

	wire_get_terminate(payload, header->length, &terminate);
	confirm_refusal(ep, &terminate);
	conn_end(ep, TRANSPORT_BROKEN, "the peer ended it for %s (%#06x)",
		 wire_fault_text(terminate.fault), terminate.fault);
}

void deliver_finish(struct transport_ep *ep, const struct wire_header *header, uint32_t offset,
		    const uint8_t *bytes, uint64_t end)
{
	enum wire_queue queue = wire_queue_of(header->opcode);

	lock_assert_held(&ep->lock);
	if (queue != WIRE_TAGGED && header->last)
		ep->rx.msn[queue]++;
	switch (header->opcode) {
	case WIRE_WRITE:
		if (place_rest(ep, header, offset, bytes))
			finish_write(ep, header, end);
		break;
	case WIRE_READ_RESPONSE:
		if (place_rest(ep, header, offset, bytes))
			finish_read_response(ep, header);
		break;
	case WIRE_READ_REQUEST:
		take_read_request(ep, header, bytes);
		break;
	case WIRE_ATOMIC_REQUEST:
		take_atomic_request(ep, header, bytes);
		break;
	case WIRE_ATOMIC_RESPONSE:
		take_atomic_response(ep, header, bytes);
		break;
	case WIRE_IMMEDIATE:
	case WIRE_IMMEDIATE_SOLICITED:
		take_immediate(ep, bytes, end);
		break;
	case WIRE_TERMINATE:
		take_terminate(ep, header, bytes);
		break;
	case WIRE_ACK:
		take_ack(ep, header, bytes);
		break;
	default:
		if (header->last)
			receive_begin_publishing(ep);
		if (place_rest(ep, header, offset, bytes))
			finish_send(ep, header, end);
	}
	if (unlikely(receive_must_publish(ep)))
		ack_settle(ep);
}
