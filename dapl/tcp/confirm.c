/*
 * Completing requests. As on InfiniBand, a send or write succeeds only once the peer has placed it,
 * and every way of learning that comes down to a position in our stream.
 */
#include <netinet/tcp.h>

#include "dapl/tcp/conn.h"
#include "util/thread.h"

enum {
	RETIRED_AT_ONCE = 32
};

void confirm_failure(const struct transport_ep *ep, const struct request *request,
		     DAT_DTO_COMPLETION_STATUS status)
{
	core_complete(ep->config.request_cq->owner,
		      &(struct transport_completion){ .token = request->token, .status = status },
		      1);
}

static struct transport_completion take_oldest(struct tx *tx)
{
	const struct request *request = ring_at(&tx->requests, 0);
	struct transport_completion done = { .token = request->token };

	ring_pop(&tx->requests);
	tx->cursor.requests--;
	return done;
}

static bool is_placed(const struct tx *tx, uint32_t index)
{
	if (index >= tx->cursor.requests)
		return false;
	const struct request *request = ring_at(&tx->requests, index);

	return request->end <= tx->confirmed && !request_awaits_response(request);
}

/* The oldest, and those after it that have been placed. */
static void retire_some(struct tx *tx)
{
	const struct transport_ep *ep = container_of(tx, struct transport_ep, tx);
	struct transport_completion done[RETIRED_AT_ONCE];
	uint32_t count = 0;

	do
		done[count++] = take_oldest(tx);
	while (count < RETIRED_AT_ONCE && is_placed(tx, 0));
	core_complete(ep->config.request_cq->owner, done, count);
}

static void confirm_up_to(struct tx *tx, uint64_t position)
{
	tx->confirmed = MAX(tx->confirmed, position);
	while (is_placed(tx, 0))
		retire_some(tx);
}

/* In shared memory, a frame's grant can be newer than the one in the peer's last ack. */
void confirm_grant(struct transport_ep *ep, uint32_t granted)
{
	if (msn_is_after(granted, ep->tx.granted))
		ep->tx.granted = granted;
}

void confirm_by_ack(struct transport_ep *ep, const struct wire_ack *ack)
{
	lock_assert_held(&ep->lock);
	confirm_grant(ep, ack->granted);
	confirm_up_to(&ep->tx, ack->placed);
}

/* A read or an atomic will confirm those before it. */
static bool has_unconfirmed(const struct tx *tx)
{
	if (!tx->cursor.requests)
		return false;
	const struct request *last = ring_at(&tx->requests, tx->cursor.requests - 1);

	return !request_awaits_response(last) && last->end > tx->confirmed;
}

/* How much of our stream the peer's host has. */
static uint64_t position_received(struct transport_ep *ep)
{
	const struct tx *tx = &ep->tx;
	uint64_t lacking = tx->spill_size - tx->spill_sent + ep->stream.ops->in_flight(&ep->stream);

	return tx->cursor.position - MIN(lacking, tx->cursor.position);
}

/*
 * TCP acknowledges two small segments at once, but may delay 40 ms for one, so a probe goes with
 * the request. It goes first: if the peer closed on seeing the request, an unread probe would cause
 * a reset.
 */
void confirm_prepare_tcp(struct transport_ep *ep)
{
	const struct tx *tx = &ep->tx;

	if (unlikely(ep->terms.confirmation == CONFIRM_BY_TCP) &&
	    tx->cursor.requests == tx->requests.count)
		tx_probe(ep);
}

/*
 * The peer's TCP can acknowledge bytes just before they are placed or refused, but it accepts later
 * bytes only after that. So we confirm in rounds: once later bytes are acknowledged, we confirm
 * what was acknowledged in the round before.
 */
void confirm_by_tcp(struct transport_ep *ep)
{
	struct tx *tx = &ep->tx;

	lock_assert_held(&ep->lock);
	if (likely(ep->terms.confirmation != CONFIRM_BY_TCP) || ep->state != CONN_OPEN)
		return;
	ep->stream.ops->clear_reports(&ep->stream);
	uint64_t received = position_received(ep);
	bool is_quiet = received == tx->cursor.position;

	/* No round may begin after a reset, because confirm_by_close would trust it. */
	if (ep->stream.ops->poll(&ep->stream, 0) & EPOLLHUP)
		return;
	if (received >= tx->round_end)
		confirm_up_to(tx, tx->round_confirms);
	else if (!is_quiet)
		return;
	tx->round_confirms = received;
	tx->round_end = tx->cursor.position + 1;
	if (is_quiet && has_unconfirmed(tx)) {
		tx_probe(ep);
		tx_probe(ep);
	}
}

/*
 * No further round can follow a close, and a Terminate would have arrived before it. A reset means
 * that the peer left input unread. Our probes alone can cause one, so it ends the round under way,
 * but it confirms nothing later.
 */
void confirm_by_close(struct transport_ep *ep, bool is_reset)
{
	if (ep->terms.confirmation == CONFIRM_BY_TCP)
		confirm_up_to(&ep->tx, is_reset ? ep->tx.round_confirms : position_received(ep));
}

static bool is_due(const struct tx *tx, const struct request *request)
{
	return request->read_msn == tx->reads_answered + 1;
}

void confirm_by_response(struct transport_ep *ep)
{
	struct tx *tx = &ep->tx;
	uint64_t position = 0;

	for (uint32_t i = 0; i < tx->cursor.requests; i++) {
		const struct request *request = ring_at(&tx->requests, i);

		if (!conn_reads_outstanding(ep) || !is_due(tx, request))
			break;
		position = request->end;
	}
	confirm_up_to(tx, position);
}

struct request *confirm_awaited(const struct transport_ep *ep)
{
	const struct tx *tx = &ep->tx;
	struct request *oldest = tx->cursor.requests ? ring_at(&tx->requests, 0) : NULL;

	return oldest && request_awaits_response(oldest) && is_due(tx, oldest) ? oldest : NULL;
}

void confirm_answered(struct transport_ep *ep)
{
	if (confirm_awaited(ep))
		retire_some(&ep->tx);
	ep->tx.reads_answered++;
	confirm_up_to(&ep->tx, 0);
}

static bool made_frame(const struct request *request, const struct wire_header *frame)
{
	switch (wire_queue_of(frame->opcode)) {
	case WIRE_QUEUE_SEND:
		return request_takes_receive(request) && request->send_msn == frame->msn;
	case WIRE_QUEUE_REQUEST:
		return request_awaits_response(request) && request->read_msn == frame->msn;
	default:
		return frame->opcode == WIRE_WRITE && request_writes(request) &&
		       request->remote_key == frame->key &&
		       frame->offset - request->remote_address < request->length;
	}
}

/* Layers and types are compared either way round, since siw swaps them. */
static bool is_of_kind(uint16_t fault, enum wire_fault sample)
{
	unsigned int kind = fault >> 8;

	return kind == sample >> 8 || (uint8_t)(kind << 4 | kind >> 4) == sample >> 8;
}

static bool is_about_access(uint16_t fault)
{
	return is_of_kind(fault, WIRE_FAULT_KEY) || is_of_kind(fault, WIRE_FAULT_TAGGED_KEY);
}

static DAT_DTO_COMPLETION_STATUS status_of_refusal(uint16_t fault)
{
	if (is_about_access(fault))
		return DAT_DTO_ERR_REMOTE_ACCESS;
	if (is_of_kind(fault, WIRE_FAULT_NO_BUFFER) &&
	    (uint8_t)fault == (uint8_t)WIRE_FAULT_NO_BUFFER)
		return DAT_DTO_ERR_RECEIVER_NOT_READY;
	return DAT_DTO_ERR_REMOTE_RESPONDER;
}

/*
 * A peer takes frames in order, so the requests before the refused one have succeeded. The
 * exception is dapl-ng, which may have parked a send and all after it. If several writes match, we
 * blame the first, so that none is wrongly reported as placed.
 */
void confirm_refusal(struct transport_ep *ep, const struct wire_terminate *terminate)
{
	struct tx *tx = &ep->tx;
	uint64_t before = 0;
	bool may_be_parked = false;

	if (!terminate->has_culprit) {
		if (confirm_awaited(ep) && is_about_access(terminate->fault))
			confirm_failure(ep, confirm_awaited(ep), DAT_DTO_ERR_REMOTE_ACCESS);
		return;
	}
	for (uint32_t i = 0; i < tx->cursor.requests + tx->cursor.in_request; i++) {
		const struct request *request = ring_at(&tx->requests, i);

		if (!is_placed(tx, i) && made_frame(request, &terminate->culprit)) {
			confirm_up_to(tx, before);
			confirm_failure(ep, request, status_of_refusal(terminate->fault));
			return;
		}
		may_be_parked |= ep->terms.is_dapl_ng && request_takes_receive(request);
		if (!may_be_parked)
			before = request->end;
	}
}

static bool may_lack_receive(const struct transport_ep *ep)
{
	const struct tx *tx = &ep->tx;

	if (!tx->cursor.requests && !tx->cursor.in_request)
		return false;
	const struct request *oldest = ring_at(&tx->requests, 0);
	bool has_begun_send =
		tx->cursor.requests ? request_takes_receive(oldest) : request_sends(oldest);

	/* Only dapl-ng parks a send. Without acks, we cannot tell whether it has. */
	return ep->terms.is_dapl_ng && has_begun_send &&
	       (!conn_has_acks(ep) || msn_is_after(oldest->send_msn, tx->granted));
}

/*
 * A request or its answer may be queued behind the peer's own transfers, so all traffic counts as
 * progress. The exception is a send that may lack a receive, which no traffic will help.
 */
bool transport_bytes_moved(struct transport_ep *ep, uint64_t *moved)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	uint64_t sent = position_received(ep);

	*moved = may_lack_receive(ep) ? MIN(sent, ep->tx.cursor.request_end)
				      : sent + ep->rx.position;
	lock_drop(&ep->lock);
	return true;
}

/* The kernel counts a retransmission as sending, so its times hold only with nothing in flight. */
static void ask_kernel(int socket, bool is_delivered, struct transport_insight *insight)
{
	struct tcp_info tcp;

	if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){ sizeof(tcp) }))
		return;
	insight->retransmissions = tcp.tcpi_retransmits;
	insight->knows_quiet_time = is_delivered;
	insight->quiet_time = MIN(tcp.tcpi_last_data_sent, tcp.tcpi_last_data_recv) * NS_PER_MS;
}

struct transport_insight transport_ep_insight(struct transport_ep *ep)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	uint64_t delivered = position_received(ep);
	bool is_delivered = delivered == ep->tx.cursor.position;
	struct transport_insight insight = {
		.sees_receives = true,
		.send_lacks_receive =
			delivered >= ep->tx.cursor.request_end && may_lack_receive(ep),
		.holds_send = ep->rx.parked != NULL,
		.traffic = delivered + ep->rx.position,
	};

	if (!ep->stream.shm)
		ask_kernel(ep->stream.socket, is_delivered, &insight);
	lock_drop(&ep->lock);
	return insight;
}
