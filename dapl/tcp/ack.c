/*
 * Telling a peer that its requests have been placed. Unless the stream is full, an ack is written
 * to it before the receives that it covers complete, so it is sent even if the program then exits.
 * It is corked until they have completed. A separate segment for the ack would double the latency
 * of a ping-pong, so while the program has been replying promptly, the ack stays corked and leaves
 * with the reply.
 */
#include "dapl/tcp/conn.h"
#include "util/thread.h"

#define PROMPT (20 * NS_PER_US)

void ack_note_placed(struct transport_ep *ep, uint64_t end)
{
	struct ack *ack = &ep->ack;

	if (!conn_has_acks(ep))
		return;
	if (!ack->is_new && !ep->tx.is_corked) {
		ack->told = ack->placed;
		ack->untold = 0;
	}
	ack->placed = end;
	ack->untold++;
	ack->is_new = true;
}

void ack_note_admitted(struct transport_ep *ep, uint32_t msn)
{
	if (conn_has_acks(ep) && msn_is_after(msn, ep->ack.granted)) {
		ep->ack.is_new = true;
		ep->ack.is_urgent = true;
	}
}

static bool is_recent(const struct ack *ack)
{
	return clock_now() - ack->time < PROMPT;
}

static void note_no_reply(struct transport_ep *ep)
{
	struct ack *ack = &ep->ack;

	streak_break(&ack->streak, ep->tx.is_corked);
	ack->time = 0;
}

void ack_note_post(struct transport_ep *ep)
{
	struct ack *ack = &ep->ack;

	if (!ack->time)
		return;
	if (is_recent(ack))
		streak_extend(&ack->streak);
	else
		note_no_reply(ep);
	ack->time = 0;
}

/* We never hold an ack that the peer may need in order to send a batch or move its window. */
static bool may_hold(const struct ack *ack)
{
	return streak_is_trusted(&ack->streak) && !ack->is_urgent &&
	       ack->untold < CONN_PROMPT_POSTS && ack->placed - ack->told <= CONN_WINDOW / 4;
}

/* A posted receive is never taken back, nor is one that has left a shared queue. */
static uint32_t last_sure_send(const struct transport_ep *ep)
{
	/* A grant lifts the sender's window, so it waits while sends are kept parked. */
	uint32_t receives = ep->rx.retry_at ? 0 : ep->rx.receives.count;

	return ep->rx.msn[WIRE_QUEUE_SEND] + receives;
}

/* A later grant would queue behind our output, and the peer's sends would stop until it came. */
void ack_lead_long_output(struct transport_ep *ep)
{
	struct tx *tx = &ep->tx;

	if (tx->cursor.requests == tx->requests.count || !conn_has_acks(ep))
		return;
	const struct request *next = ring_at(&tx->requests, tx->cursor.requests);

	if (tx->cursor.position - tx->confirmed + next->length > CONN_WINDOW / 4 &&
	    msn_is_after(last_sure_send(ep), ep->ack.granted))
		tx->cursor.owes_ack = true;
}

static struct wire_ack next_ack(struct transport_ep *ep)
{
	ep->ack.granted = last_sure_send(ep);
	return (struct wire_ack){ .placed = ep->ack.placed, .granted = ep->ack.granted };
}

/* A promise takes the place of the corked ack. An ack costs too little to be held for a reply. */
static void settle_shared(struct transport_ep *ep)
{
	if (!ep->ack.is_new) {
		receive_publish(ep);
		stream_acknowledge(&ep->stream, NULL);
		return;
	}
	struct wire_ack ack = next_ack(ep);

	ep->ack.is_new = false;
	stream_promise(&ep->stream, ack.placed);
	receive_publish(ep);
	stream_acknowledge(&ep->stream, &ack);
}

void ack_settle(struct transport_ep *ep)
{
	struct ack *ack = &ep->ack;

	lock_assert_held(&ep->lock);
	if (ep->stream.shm) {
		settle_shared(ep);
		return;
	}
	if (ack->is_new) {
		ep->tx.cursor.owes_ack = true;
		tx_cork_ack(ep);
	}
	receive_publish(ep);
	if (!ack->is_new)
		return;
	if (may_hold(ack))
		progress_defer(ep);
	else
		tx_uncork(ep);
	ack->time = clock_now();
	ack->is_new = false;
	ack->is_urgent = false;
}

bool ack_release(struct transport_ep *ep)
{
	if (ep->tx.is_corked && ep->ack.time) {
		if (is_recent(&ep->ack))
			return false;
		note_no_reply(ep);
	}
	tx_uncork(ep);
	return true;
}

struct wire_header ack_compose(struct transport_ep *ep, uint8_t *payload, uint32_t acks,
			       bool is_goodbye)
{
	struct wire_ack ack = next_ack(ep);

	ack.is_goodbye = is_goodbye;
	return (struct wire_header){ .opcode = WIRE_ACK,
				     .msn = acks + 1,
				     .length = wire_put_ack(payload, &ack),
				     .last = true };
}
