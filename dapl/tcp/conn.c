/* An endpoint's life: creation, establishment, what it waits for, and its one ending. */
#include "dapl/tcp/conn.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "dapl/tcp/io.h"
#include "dapl/tcp/shm.h"
#include "util/thread.h"

#define TRIM_TIME (500 * NS_PER_MS)

static struct transport_ep *find_spare(struct transport_adapter *adapter)
{
	struct transport_ep *ep = adapter->spare_eps;

	if (ep) {
		adapter->spare_eps = ep->next_spare;
		return ep;
	}
	ep = calloc(1, sizeof(*ep));
	if (ep) {
		ep->adapter = adapter;
		ep->next_made = adapter->eps;
		adapter->eps = ep;
		adapter->ep_count++;
	}
	return ep;
}

static int equip(struct transport_ep *ep)
{
	const struct transport_ep_config *config = &ep->config;
	size_t vector_size = MAX(config->request_segments * sizeof(DAT_LMR_TRIPLET), CONN_INLINE);

	if (!receive_ring_init(&ep->rx.receives, config))
		return ENOMEM;
	if (config->is_datagram)
		return datagram_open(ep);
	return ring_init(&ep->tx.requests, config->request_depth,
			 sizeof(struct request) + vector_size)
		       ? 0
		       : ENOMEM;
}

int transport_ep_create(struct transport_adapter *adapter, const struct transport_ep_config *config,
			struct transport_ep **ep)
{
	struct transport_ep *made = find_spare(adapter);

	if (!made)
		return ENOMEM;
	lock_take(&made->lock, RANK_CONNECTION);
	memset((char *)made + offsetof(struct transport_ep, state), 0,
	       sizeof(*made) - offsetof(struct transport_ep, state));
	made->state = CONN_NEW;
	made->config = *config;
	made->user = (struct stag_user){ config->pz, ++adapter->ep_serial };
	list_init(&made->srq_link);
	int error = equip(made);

	lock_drop(&made->lock);
	if (error) {
		transport_ep_destroy(made);
		return error;
	}
	*ep = made;
	return 0;
}

void transport_ep_destroy(struct transport_ep *ep)
{
	transport_disconnect(ep, false);
	ep->next_spare = ep->adapter->spare_eps;
	ep->adapter->spare_eps = ep;
}

bool conn_watch(struct transport_ep *ep, uint32_t events)
{
	struct progress *progress = &ep->adapter->progress;

	if (!events)
		polled_remove(ep);
	if (likely(events == ep->interest))
		return true;
	if (!ep->stream.ops->watch(&ep->stream, progress->epoll, ep->interest, events, ep))
		return false;
	if (!ep->stream.shm && !(events && ep->interest))
		progress->sockets += events ? 1 : -1;
	ep->interest = events;
	return true;
}

/* Handshakes that the peer finished before it ended this connection are reported first. */
static void report_ending(struct loop_task *task)
{
	struct transport_ep *ep = container_of(task, struct transport_ep, news);

	loop_catch_up(ep->adapter->loop);
	if (ep->state == CONN_ENDED && ep->handshake.lookup)
		lookup_fail(ep);
	else if (ep->state == CONN_ENDED)
		core_ended(ep->config.owner, ep->ending, *ep->cause ? ep->cause : NULL,
			   ep->handshake.reject_data, ep->handshake.reject_size);
}

void conn_end(struct transport_ep *ep, enum transport_ending ending, const char *format, ...)
{
	lock_assert_held(&ep->lock);
	va_list arguments;

	if (ep->state == CONN_CLOSED || ep->state == CONN_ENDED)
		return;
	va_start(arguments, format);
	vsnprintf(ep->cause, sizeof(ep->cause), format, arguments);
	va_end(arguments);
	ep->state = CONN_ENDED;
	ep->ending = ending;
	conn_watch(ep, 0);
	loop_task_defer(ep->adapter->loop, &ep->news, report_ending);
}

static void prepare_terminate(struct transport_ep *ep, enum wire_fault fault,
			      const struct wire_header *culprit, const uint8_t *read)
{
	if (ep->state == CONN_OPEN)
		ep->terminate_size = wire_put_terminate_frame(ep->terminate, fault, culprit, read,
							      ep->terms.uses_crc);
}

void conn_refuse_frame(struct transport_ep *ep, enum wire_fault fault,
		       const struct wire_header *culprit, const uint8_t *read, const char *what)
{
	prepare_terminate(ep, fault, culprit, read);
	conn_end(ep, TRANSPORT_BROKEN, "the peer sent %s", what ? what : wire_fault_text(fault));
}

void conn_refuse_input(struct transport_ep *ep)
{
	ep->terminate_size = wire_put_parse_error(ep->terminate, &ep->rx.parser);
	conn_end(ep, TRANSPORT_BROKEN, "the peer sent %s", wire_fault_text(ep->rx.parser.fault));
}

void conn_refuse_garbage(struct transport_ep *ep)
{
	conn_refuse_frame(ep, WIRE_FAULT_MALFORMED, NULL, NULL, "garbage through shared memory");
}

void conn_break_at(struct transport_ep *ep, const struct wire_header *frame, const char *cause)
{
	prepare_terminate(ep, WIRE_FAULT_LOCAL, frame, NULL);
	conn_end(ep, TRANSPORT_BROKEN, "%s", cause);
}

void conn_break(struct transport_ep *ep, const char *cause)
{
	conn_break_at(ep, NULL, cause);
}

void conn_review(struct transport_ep *ep)
{
	lock_assert_held(&ep->lock);
	if (ep->state != CONN_OPEN || !ep->rx.is_enabled)
		return;
	uint32_t interest =
		EPOLLRDHUP | (rx_is_stalled(ep) ? 0 : EPOLLIN) | (ep->tx.is_blocked ? EPOLLOUT : 0);

	if (!conn_watch(ep, interest))
		conn_break(ep, "the system cannot watch another socket");
}

bool conn_serve(struct transport_ep *ep, uint32_t events)
{
	lock_assert_held(&ep->lock);
	if (ep->state != CONN_OPEN || !ep->rx.is_enabled)
		return ep->state == CONN_DATAGRAM && datagram_serve(ep, events);
	if (ep->stream.shm)
		return polled_serve(ep, events);
	/* Ask the stream, because the event may be for an earlier user of this struct. */
	if (unlikely(events & (EPOLLRDHUP | EPOLLHUP)) && rx_is_stalled(ep))
		ep->rx.is_hung_up = ep->stream.ops->poll(&ep->stream, EPOLLRDHUP) & EPOLLRDHUP;
	bool moved = (events & ~EPOLLOUT) && rx_pull(ep);

	if (!moved && (events & ~EVENT_GUESSED) == EPOLLIN)
		return false;
	if (events & EPOLLOUT)
		ep->tx.is_blocked = false;
	confirm_by_tcp(ep);
	tx_push(ep);
	return moved;
}

bool conn_lock_and_serve(struct transport_ep *ep, uint32_t events)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	bool moved = conn_serve(ep, events);

	lock_drop(&ep->lock);
	return moved;
}

struct sweep conn_sweep(int epoll, bool (*serve)(struct transport_ep *ep, uint32_t events))
{
	struct epoll_event events[SWEEP_BATCH];
	int count = io_ready(epoll, events, SWEEP_BATCH);
	struct sweep found = { 0 };

	for (; (int)found.ready < count; found.ready++)
		found.served += serve(events[found.ready].data.ptr, events[found.ready].events);
	return found;
}

static void trim(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, trim);

	lock_take(&ep->lock, RANK_CONNECTION);
	ep->is_trim_planned = !stream_trim(&ep->stream);
	if (ep->is_trim_planned)
		loop_timer_start(ep->adapter->loop, timer, TRIM_TIME, trim);
	lock_drop(&ep->lock);
}

static void start_trim_timer(struct loop_task *task)
{
	struct transport_ep *ep = container_of(task, struct transport_ep, plan_trim);

	loop_timer_start(ep->adapter->loop, &ep->trim, TRIM_TIME, trim);
}

void conn_plan_trim(struct transport_ep *ep)
{
	if (ep->is_trim_planned || !stream_may_trim(&ep->stream))
		return;
	ep->is_trim_planned = true;
	loop_task_defer(ep->adapter->loop, &ep->plan_trim, start_trim_timer);
}

const char *transport_ep_path(const struct transport_ep *ep)
{
	return ep->terms.is_shared ? "shm" : "tcp";
}

void conn_establish(struct transport_ep *ep, const void *data, uint32_t size)
{
	uint64_t serial = ep->user.ep;

	lock_take(&ep->lock, RANK_CONNECTION);
	ep->state = CONN_OPEN;
	if (ep->stream.shm)
		ep->stream.ops = &shm_ops;
	ep->rx.parser.checks_crc = ep->terms.uses_crc;
	ep->tx.max_payload = ep->terms.max_payload;
	ep->tx.is_held = !ep->terms.is_initiator && !ep->terms.is_dapl_ng;
	if (ep->terms.confirmation == CONFIRM_BY_TCP &&
	    !ep->stream.ops->report_arrivals(&ep->stream))
		conn_break(ep, "the system cannot report TCP's acknowledgements");
	if (ep->terms.is_initiator)
		tx_probe(ep);
	lock_drop(&ep->lock);

	core_established(ep->config.owner, data, size);

	lock_take(&ep->lock, RANK_CONNECTION);
	if (ep->user.ep == serial) {
		ep->rx.is_enabled = true;
		conn_review(ep);
	}
	lock_drop(&ep->lock);
}

/* Nothing is delivered before core_established, so the core has no cause to call this. */
void transport_assume_established(struct transport_ep *ep)
{
	(void)ep;
}

/* A last ack tells the peer what was placed, and that we cut a message short on purpose. */
static bool owes_goodbye(const struct transport_ep *ep)
{
	const struct tx_cursor *cursor = &ep->tx.cursor;

	/* Shared memory has room for only one last frame, and its acks need none. */
	if (ep->stream.shm && ep->terminate_size)
		return false;
	return conn_has_acks(ep) && (cursor->owes_ack || cursor->in_request || cursor->in_response);
}

static void close_stream(struct transport_ep *ep)
{
	struct tx *tx = &ep->tx;
	bool can_send = tx->max_payload && !tx->is_shut; /* established, and the peer is there */
	uint8_t goodbye[WIRE_ACK_FRAME];
	struct iovec final_bytes[] = {
		{ tx->spill ? tx->spill + tx->spill_sent : NULL, tx->spill_size - tx->spill_sent },
		{ goodbye, owes_goodbye(ep) ? sizeof(goodbye) : 0 },
		{ ep->terminate, ep->terminate_size },
	};
	struct wire_header header =
		ack_compose(ep, goodbye + WIRE_UNTAGGED_HEAD, tx->cursor.acks, true);

	wire_put_trailer(goodbye, wire_put_header(goodbye, &header) + header.length,
			 ep->terms.uses_crc);
	conn_watch(ep, 0);
	ep->stream.ops->close(&ep->stream, ep->adapter, final_bytes,
			      can_send ? sizeof(final_bytes) / sizeof(*final_bytes) : 0);
	shm_release(ep->stream.shm);
	ep->stream = (struct stream){ 0 };
}

void transport_disconnect(struct transport_ep *ep, bool broken)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	if (broken)
		prepare_terminate(ep, WIRE_FAULT_LOCAL, NULL, NULL);
	else if (ep->tx.is_batching)
		tx_push(ep);
	ep->state = CONN_CLOSED;
	mpa_cancel(ep);
	datagram_close(ep);
	loop_task_cancel(ep->adapter->loop, &ep->news);
	loop_timer_stop(ep->adapter->loop, &ep->keepalive);
	loop_task_cancel(ep->adapter->loop, &ep->plan_trim);
	loop_timer_stop(ep->adapter->loop, &ep->trim);
	loan_recall(ep);
	if (ep->stream.ops)
		close_stream(ep);
	receive_leave_shared(ep);
	rx_discard(ep);
	ring_destroy(&ep->rx.receives);
	ring_destroy(&ep->tx.requests);
	ring_destroy(&ep->tx.responses);
	free(ep->tx.spill);
	ep->tx.spill = NULL;
	lock_drop(&ep->lock);
}
