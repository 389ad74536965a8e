/*
 * Large transfers in shared memory. A frame lends its payload instead of carrying it, and the peer
 * copies it straight into place once it has checked the frame. So no key leaves its process.
 *
 * Nothing follows a loan until it is answered. So if the peer does not take it, only that frame is
 * wound back, and its bytes go through the ring.
 */
#include "dapl/tcp/conn.h"
#include "dapl/tcp/mapping.h"

/* ---- The lender ---- */

bool loan_is_welcome(const struct transport_ep *ep)
{
	const struct tx *tx = &ep->tx;

	return !tx->loan.is_refused && !ep->terms.uses_crc &&
	       !(tx->loan.was_declined && msn_is_after(tx->cursor.sends, tx->granted));
}

void loan_begin(struct transport_ep *ep, const struct span *source, bool is_response)
{
	const struct tx_cursor *cursor = &ep->tx.cursor;

	ep->tx.loan = (struct loan){
		.source = source->pieces[0],
		.is_out = true,
		.is_response = is_response,
		.offset = is_response ? cursor->response_offset : cursor->request_offset,
	};
	stream_lend(&ep->stream);
	stag_lend(&ep->adapter->stags, &ep->tx.loan.lent, source->pins[0], &ep->stream);
}

/* The frame ended its message if the cursor is no longer inside one. */
static void wind_back(struct transport_ep *ep)
{
	const struct loan *loan = &ep->tx.loan;
	struct tx_cursor *cursor = &ep->tx.cursor;

	if (loan->is_response) {
		cursor->responses -= !cursor->in_response;
		cursor->in_response = true;
		cursor->response_offset = loan->offset;
	} else if (cursor->in_request || cursor->requests) {
		cursor->requests -= !cursor->in_request;
		cursor->in_request = true;
		cursor->request_offset = loan->offset;
	} else {
		conn_refuse_frame(ep, WIRE_FAULT_MALFORMED, NULL, NULL,
				  "an ack for a transfer that it did not take");
	}
}

static void end_loan(struct transport_ep *ep)
{
	stag_end_loan(&ep->adapter->stags, &ep->tx.loan.lent);
	ep->tx.loan.is_out = false;
}

bool loan_settle(struct transport_ep *ep)
{
	struct loan *loan = &ep->tx.loan;
	enum stream_loan answer = stream_loan_answer(&ep->stream);

	if (answer == LOAN_UNANSWERED)
		return false;
	end_loan(ep);
	loan->was_declined = answer == LOAN_DECLINED;
	loan->is_refused = answer == LOAN_REFUSED;
	if (answer == LOAN_FELL_SHORT)
		conn_break(ep, "the peer's registered memory is not mapped");
	else if (loan->is_refused &&
		 !mapping_is_usable(loan->source.iov_base, loan->source.iov_len, false))
		conn_break(ep, "registered memory is not mapped");
	else if (answer == LOAN_GARBLED)
		conn_refuse_garbage(ep);
	else if (answer != LOAN_TAKEN)
		wind_back(ep);
	tx_drop_sent_responses(ep);
	return true;
}

void loan_recall(struct transport_ep *ep)
{
	if (!ep->tx.loan.is_out)
		return;
	stream_recall(&ep->stream);
	end_loan(ep);
	ep->tx.cursor.owes_ack = true; /* which says that the message was cut short on purpose */
}

/* ---- The borrower ---- */

static enum stream_loan borrow(struct transport_ep *ep, const struct wire_header *header,
			       const struct wire_loan *loan)
{
	struct iovec pieces[TRANSPORT_MAX_SEGMENTS + 1];
	struct span span;

	/* The first pin is only to check all of it before any is placed. */
	if (!deliver_pin(ep, header, 0, header->length, &span))
		return LOAN_UNANSWERED;
	span_unpin(&span);
	if (!deliver_pin(ep, header, 0, header->length - PLACE_TAIL, &span))
		return LOAN_UNANSWERED;
	for (uint32_t i = 0; i < span.count; i++)
		pieces[i] = span.pieces[i];
	pieces[span.count] = (struct iovec){ ep->rx.tail, PLACE_TAIL };
	enum stream_loan answer = stream_borrow(&ep->stream, loan, pieces, span.count + 1);

	span_unpin(&span);
	return answer;
}

void loan_take(struct transport_ep *ep, struct wire_header header, const uint8_t *payload)
{
	enum stream_loan answer = LOAN_UNANSWERED;
	struct wire_loan loan = { 0 };

	if (header.length == WIRE_LOAN_SIZE && wire_carries_data(header.opcode))
		wire_get_loan(payload, &loan);
	if (loan.length <= PLACE_TAIL || loan.length > LOAN_MOST) {
		conn_refuse_frame(ep, WIRE_FAULT_MALFORMED, &header, NULL, NULL);
		return;
	}
	header.length = loan.length;
	ack_settle(ep); /* so that earlier messages do not wait for the copy */
	enum admission admission = rx_admit(ep, &header);

	if (admission == ADMITTED)
		answer = borrow(ep, &header, &loan);
	else if (admission == ADMISSION_WAITS)
		answer = stream_borrow(&ep->stream, &loan, NULL, 0);
	if (answer == LOAN_TAKEN)
		deliver_finish(ep, &header, loan.length - PLACE_TAIL, ep->rx.tail, ep->rx.position);
	else if (answer == LOAN_FELL_SHORT)
		conn_break(ep, "registered memory is not mapped");
	else
		ep->rx.in_request |= wire_is_request(header.opcode);
	ep->ack.is_new = true; /* which wakes the lender */
}
