/* Input from shared memory: whole frames, read in place, and acks, which are words beside them. */
#include <errno.h>

#include "dapl/tcp/conn.h"

/* True if there was news. */
static bool take_answers(struct transport_ep *ep, struct wire_ack ack)
{
	const struct tx *tx = &ep->tx;
	bool is_settled = unlikely(tx->loan.is_out) && loan_settle(ep);

	if (ack.placed <= tx->confirmed && !msn_is_after(ack.granted, tx->granted))
		return is_settled;
	deliver_ack(ep, NULL, &ack);
	return true;
}

static bool take_latest_answers(struct transport_ep *ep)
{
	return (ep->tx.requests.count || ep->tx.loan.is_out) &&
	       take_answers(ep, stream_latest_ack(&ep->stream));
}

/* False if there was none. */
static bool take_shared_frame(struct transport_ep *ep)
{
	const uint8_t *bytes;
	ssize_t size = stream_peek(&ep->stream, &bytes);

	if (size == -EAGAIN)
		return false;
	if (likely(size > 0))
		take_answers(ep, (struct wire_ack){ .placed = stream_carried_ack(&ep->stream),
						    .granted = ep->tx.granted });
	else
		take_latest_answers(ep);
	if (unlikely(size < 0)) {
		conn_refuse_garbage(ep);
	} else if (unlikely(!size)) {
		ack_settle(ep);
		rx_take_end(ep, 0);
	} else {
		rx_parse(ep, (struct wire_bytes){ bytes, size });
		stream_consume(&ep->stream);
	}
	if (size >= STREAM_PAYLOAD)
		ack_settle(ep); /* so that the peer can go on filling the ring */
	if (unlikely(rx_is_stalled(ep)))
		conn_refuse_frame(ep, WIRE_FAULT_NO_BUFFER, NULL, NULL, NULL);
	return true;
}

bool rx_pull_shared(struct transport_ep *ep, bool is_guess)
{
	bool moved = stream_has_input(&ep->stream);

	/* Going round the poll again would take longer than the reply. */
	if (!moved && is_guess && reply_is_awaited(ep)) {
		moved = stream_has_input_soon(&ep->stream);
		if (!moved)
			return false;
	}

	lock_assert_held(&ep->lock);
	if (moved) {
		/* The end of the stream takes a turn of its own. */
		for (int frames = 0; frames <= STREAM_FRAMES && ep->state == CONN_OPEN; frames++)
			if (!take_shared_frame(ep))
				break;
		ack_settle(ep);
		reply_note(ep);
	}
	if (!is_guess || !reply_is_awaited(ep))
		moved = take_latest_answers(ep) || moved;
	if (moved)
		rx_note_input(ep);
	return moved;
}
