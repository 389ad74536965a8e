/* Posting requests, and choosing which of them wait to go in a batch. */
#include <endian.h>
#include <errno.h>
#include <string.h>

#include "dapl/tcp/conn.h"
#include "util/log.h"

enum {
	BATCH_POSTS = 64,
	BATCH_BYTES = 60 * 1024,
};

static bool needs_dapl_ng(enum transport_operation operation)
{
	return operation == TRANSPORT_WRITE_IMMEDIATE || operation == TRANSPORT_FETCH_ADD ||
	       operation == TRANSPORT_COMPARE_SWAP;
}

static void take_segments(struct transport_ep *ep, struct request *request,
			  const struct transport_request *posted)
{
	bool is_sink = request_awaits_response(request);
	struct span span;

	request->has_bad_memory = !span_pin_segments(
		&span, &ep->user, posted->segments, 0, posted->length,
		is_sink ? DAT_MEM_PRIV_LOCAL_WRITE_FLAG : DAT_MEM_PRIV_LOCAL_READ_FLAG);
	request->is_inline = !is_sink && posted->length <= CONN_INLINE;
	if (request->has_bad_memory)
		return;
	if (request->is_inline)
		place_gather((uint8_t *)request->segments, &span);
	else if (posted->count)
		memcpy(request->segments, posted->segments,
		       posted->count * sizeof(*posted->segments));
	span_unpin(&span);
}

static void enqueue(struct transport_ep *ep, const struct transport_request *posted)
{
	struct request *request = ring_push(&ep->tx.requests);
	enum transport_operation operation = posted->operation;

	*request = (struct request){ .token = posted->token,
				     .length = posted->length,
				     .operation = operation,
				     .flags = posted->flags };
	if (operation != TRANSPORT_SEND)
		request->remote_key = posted->remote_key;
	if (operation != TRANSPORT_SEND && operation != TRANSPORT_SEND_INVALIDATE)
		request->remote_address = posted->remote_address;
	if (operation == TRANSPORT_WRITE_IMMEDIATE)
		request->compare_or_add = htole64(posted->immediate);
	else if (needs_dapl_ng(operation))
		request->compare_or_add = posted->atomic.compare_or_add;
	if (operation == TRANSPORT_COMPARE_SWAP)
		request->swap = posted->atomic.swap;
	take_segments(ep, request, posted);
}

/*
 * DAT has no flag for "more follows". As in Nagle's rule, posts gather behind those that are
 * unconfirmed, until the next poll or the data thread's alarm. Only a thread that has been resting
 * is sure to get the CPU for that. TCP's own acknowledgement may be long delayed.
 */
static bool may_batch(const struct transport_ep *ep, uint32_t length)
{
	const struct tx *tx = &ep->tx;

	return !ep->stream.shm && tx->cursor.requests >= CONN_PROMPT_POSTS &&
	       length < BATCH_BYTES - tx->batched &&
	       tx->requests.count - tx->cursor.requests < BATCH_POSTS &&
	       !ring_is_full(&tx->requests) && ep->terms.confirmation != CONFIRM_BY_TCP &&
	       load_hint(&ep->adapter->progress.state) == PROGRESS_STANDING_BY;
}

static void add_to_batch(struct transport_ep *ep, uint32_t length)
{
	ep->tx.batched += length;
	if (ep->tx.is_batching)
		return;
	ep->tx.is_batching = true;
	progress_defer_batch(ep);
}

static int bind_window(struct transport_ep *ep, struct transport_request *posted)
{
	int error = stag_bind(&ep->user, posted);

	if (!error)
		core_complete(ep->config.request_cq->owner,
			      &(struct transport_completion){ .token = posted->token }, 1);
	return error;
}

static int post(struct transport_ep *ep, struct transport_request *posted)
{
	struct tx *tx = &ep->tx;

	if (unlikely(posted->operation == TRANSPORT_BIND))
		posted->bind.key = 0;
	if (unlikely(ep->state != CONN_OPEN))
		return 0;
	if (unlikely(posted->operation == TRANSPORT_BIND))
		return bind_window(ep, posted);
	if (unlikely(needs_dapl_ng(posted->operation) && !ep->terms.is_dapl_ng)) {
		log_once(LOG_WARN, "immediate data and atomics over TCP need dapl-ng at both ends");
		return EOPNOTSUPP;
	}
	if (unlikely(!ep->terms.reads_out) && transport_awaits_response(posted->operation)) {
		log_once(LOG_ERROR,
			 "cannot post an RDMA read or an atomic: the peer's read depth is 0");
		return EINVAL;
	}
	if (unlikely(ring_is_full(&tx->requests)))
		return ENOMEM;
	/* A stream never finds its EVD empty, and so never polls, until the thread stands by. */
	if (tx->requests.count)
		progress_note_poll(&ep->adapter->progress, 0);
	confirm_prepare_tcp(ep);
	enqueue(ep, posted);
	ack_note_post(ep);
	if (may_batch(ep, posted->length))
		add_to_batch(ep, posted->length);
	else
		tx_push(ep);
	return 0;
}

OUT_OF_LINE int transport_post_request(struct transport_ep *ep, struct transport_request *request)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	int error = post(ep, request);

	lock_drop(&ep->lock);
	return error;
}
