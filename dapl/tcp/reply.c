/*
 * Letting a reply bring the ack, in shared memory. While the peer has been answering each request
 * promptly, a poller waits a little for the answer before it takes the ack alone.
 *
 * Polling for an ack takes its cache line from the peer, which must fetch it back before it can
 * reply. That doubles the latency. And a program whose write has completed may go on to watch its
 * memory, so that the answer has to wake the data thread. That takes ten times as long.
 */
#include "dapl/tcp/conn.h"
#include "util/thread.h"

#define WITHOUT_LOOKING (3 * NS_PER_US)
#define AFTER_WRITE_PLACED (30 * NS_PER_US)

static bool may_expect_reply(const struct transport_ep *ep)
{
	const struct tx *tx = &ep->tx;

	return tx->cursor.requests && tx->requests.count < CONN_PROMPT_POSTS && !tx->loan.is_out &&
	       ep->reply.answered != tx->cursor.request_end && streak_is_trusted(&ep->reply.streak);
}

bool reply_is_awaited(struct transport_ep *ep)
{
	struct reply *reply = &ep->reply;

	if (!may_expect_reply(ep))
		return false;
	uint64_t now = clock_now();

	if (!reply->due) {
		reply->due = now + WITHOUT_LOOKING;
		reply->has_ack = false;
	}
	if (now < reply->due || stream_latest_ack(&ep->stream).placed <= ep->tx.confirmed)
		return true;
	if (!reply->has_ack && request_writes(ring_at(&ep->tx.requests, 0))) {
		reply->has_ack = true;
		reply->due = now + AFTER_WRITE_PLACED;
		return true;
	}
	streak_break(&reply->streak, true);
	reply->due = 0;
	return false;
}

void reply_note(struct transport_ep *ep)
{
	struct reply *reply = &ep->reply;

	if (reply->answered != ep->tx.cursor.request_end)
		streak_extend(&reply->streak);
	reply->answered = ep->tx.cursor.request_end;
	reply->due = 0;
}
