/*
 * Sending datagrams.
 *
 * A device puts a datagram straight into its receive, but here it first waits in the socket's
 * buffer, which enough senders can overflow. So a send completes on the peer's receipt. If that is
 * late we send a query, which is small, and send the datagram again only if the answer omits it.
 */
#include <string.h>

#include "dapl/tcp/conn.h"
#include "util/thread.h"

#define TICK (5 * NS_PER_MS)

enum {
	/* As the kernel counts. By default it allows a socket six of these. */
	WINDOW = 64 * 1024,
	KERNEL_OVERHEAD = 1024,
	/* Counted in ticks, so that time in which this process did not run is not held against
	 * peers. */
	QUERY_TICKS = 4,
	PATIENCE_TICKS = 400,
};

enum outgoing_state {
	QUEUED,
	SENT,
	QUERIED,
	SETTLED, /* the peer took it, or we gave up */
	UNREADABLE,
};

struct outgoing {
	transport_token token;
	uint64_t serial;
	struct wire_endpoint to;
	struct in_addr host;
	uint32_t length;
	enum outgoing_state state;
	uint32_t ticks;             /* as the first that its peer has yet to take */
	DAT_LMR_TRIPLET segments[]; /* or the data itself, up to CONN_INLINE */
};

bool datagram_requests_init(struct transport_ep *ep)
{
	size_t vector_size = ep->config.request_segments * sizeof(DAT_LMR_TRIPLET);

	return ring_init(&ep->tx.requests, ep->config.request_depth,
			 sizeof(struct outgoing) + MAX(vector_size, CONN_INLINE));
}

static struct outgoing *outgoing_at(const struct transport_ep *ep, uint32_t index)
{
	return ring_at(&ep->tx.requests, index);
}

static uint32_t cost_of(const struct outgoing *outgoing)
{
	return 2 * outgoing->length + KERNEL_OVERHEAD; /* buffers come in powers of two */
}

static bool awaits(const struct outgoing *outgoing, struct wire_endpoint peer)
{
	return (outgoing->state == SENT || outgoing->state == QUERIED) &&
	       wire_is_same_endpoint(outgoing->to, peer);
}

/* The serial of the last earlier one that awaits the same peer's receipt, or 0. */
static uint64_t previous_of(const struct transport_ep *ep, uint32_t index)
{
	struct wire_endpoint peer = outgoing_at(ep, index)->to;

	while (index--)
		if (awaits(outgoing_at(ep, index), peer))
			return outgoing_at(ep, index)->serial;
	return 0;
}

static bool gather(struct transport_ep *ep, const DAT_LMR_TRIPLET *segments, uint32_t length,
		   uint8_t *to)
{
	struct span span;

	if (!span_pin_segments(&span, &ep->user, segments, 0, length, DAT_MEM_PRIV_LOCAL_READ_FLAG))
		return false;
	place_gather(to, &span);
	span_unpin(&span);
	return true;
}

/* `packet` begins with room for the header. */
static bool transmit(struct transport_ep *ep, uint32_t index, enum wire_datagram_kind kind,
		     uint8_t *packet, size_t size)
{
	const struct outgoing *outgoing = outgoing_at(ep, index);
	struct sockaddr_in address = {
		AF_INET, htons((uint16_t)outgoing->to.qp_number), outgoing->host, { 0 }
	};

	wire_put_datagram(packet,
			  &(struct wire_datagram){ outgoing->to, ep->datagram.own, kind,
						   outgoing->serial, previous_of(ep, index) });
	return datagram_transmit(ep, packet, size, &address);
}

/* False if the socket has no room. */
static bool send_data(struct transport_ep *ep, uint32_t index)
{
	struct outgoing *outgoing = outgoing_at(ep, index);
	uint8_t packet[WIRE_DATAGRAM_HEAD + DATAGRAM_MTU], *data = packet + WIRE_DATAGRAM_HEAD;

	if (outgoing->length <= CONN_INLINE) {
		memcpy(data, outgoing->segments, outgoing->length);
	} else if (!gather(ep, outgoing->segments, outgoing->length, data)) {
		outgoing->state = UNREADABLE;
		return true;
	}
	if (!transmit(ep, index, WIRE_DATA, packet, WIRE_DATAGRAM_HEAD + outgoing->length))
		return false;
	const struct datagram_peer *peer = datagram_peer_find(&ep->datagram, outgoing->to);

	outgoing->state = peer && peer->is_silent ? SETTLED : SENT;
	return true;
}

static bool send_next(struct transport_ep *ep)
{
	struct datagram_port *port = &ep->datagram;

	if (port->in_flight == ep->tx.requests.count || port->in_flight_cost >= WINDOW ||
	    ep->tx.is_blocked)
		return false;
	struct outgoing *next = outgoing_at(ep, port->in_flight);

	if (next->state == QUEUED)
		ep->tx.is_blocked = !send_data(ep, port->in_flight);
	if (next->state == QUEUED || next->state == UNREADABLE)
		return false;
	port->in_flight++;
	port->in_flight_cost += cost_of(next);
	return true;
}

static void complete_oldest(struct transport_ep *ep, DAT_DTO_COMPLETION_STATUS status)
{
	struct transport_completion completion = { .token = outgoing_at(ep, 0)->token,
						   .status = status };

	ring_pop(&ep->tx.requests);
	core_complete(ep->config.request_cq->owner, &completion, 1);
}

static bool is_oldest(const struct transport_ep *ep, enum outgoing_state state)
{
	return ep->tx.requests.count && outgoing_at(ep, 0)->state == state;
}

static void complete_settled(struct transport_ep *ep)
{
	while (is_oldest(ep, SETTLED)) {
		ep->datagram.in_flight--;
		ep->datagram.in_flight_cost -= cost_of(outgoing_at(ep, 0));
		complete_oldest(ep, DAT_DTO_SUCCESS);
	}
}

static void settle(struct transport_ep *ep, struct wire_endpoint peer, uint64_t last_serial)
{
	for (uint32_t i = 0; i < ep->datagram.in_flight; i++)
		if (awaits(outgoing_at(ep, i), peer) && outgoing_at(ep, i)->serial <= last_serial)
			outgoing_at(ep, i)->state = SETTLED;
}

void datagram_give_up(struct transport_ep *ep, struct wire_endpoint name)
{
	struct datagram_peer *peer = datagram_peer_get(&ep->datagram, name);

	if (peer)
		peer->is_silent = true;
	settle(ep, name, UINT64_MAX);
}

/* The peer has refused all that came after the one that was lost. */
static void send_lost_again(struct transport_ep *ep, struct wire_endpoint peer)
{
	bool is_lost = false;

	for (uint32_t i = 0; i < ep->datagram.in_flight; i++) {
		if (!awaits(outgoing_at(ep, i), peer))
			continue;
		is_lost = is_lost || outgoing_at(ep, i)->state == QUERIED;
		if (!is_lost || !send_data(ep, i) || outgoing_at(ep, i)->state == UNREADABLE)
			return;
	}
}

void datagram_take_receipt(struct transport_ep *ep, const struct wire_datagram *receipt)
{
	struct datagram_peer *peer = datagram_peer_find(&ep->datagram, receipt->from);

	if (peer)
		peer->is_silent = false;
	settle(ep, receipt->from, receipt->serial);
	if (receipt->kind == WIRE_ANSWER)
		send_lost_again(ep, receipt->from);
}

static void chase_receipt(struct transport_ep *ep, uint32_t index)
{
	struct outgoing *outgoing = outgoing_at(ep, index);
	uint8_t query[WIRE_DATAGRAM_HEAD];

	if (!awaits(outgoing, outgoing->to) || previous_of(ep, index))
		return;
	if (outgoing->ticks == PATIENCE_TICKS) {
		datagram_give_up(ep, outgoing->to);
	} else if (outgoing->ticks++ % QUERY_TICKS == 1) {
		outgoing->state = QUERIED;
		transmit(ep, index, WIRE_QUERY, query, sizeof(query));
	}
}

static void tick(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, datagram.timer);
	struct datagram_port *port = &ep->datagram;

	lock_take(&ep->lock, RANK_CONNECTION);
	conn_serve(ep, EPOLLIN);
	for (uint32_t i = 0; ep->state == CONN_DATAGRAM && i < port->in_flight; i++)
		chase_receipt(ep, i);
	datagram_push(ep);
	port->is_timed = ep->state == CONN_DATAGRAM && port->in_flight;
	if (port->is_timed)
		loop_timer_start(ep->adapter->loop, timer, TICK, tick);
	lock_drop(&ep->lock);
}

static void start_timer(struct loop_task *task)
{
	struct transport_ep *ep = container_of(task, struct transport_ep, datagram.start_timer);

	loop_timer_start(ep->adapter->loop, &ep->datagram.timer, TICK, tick);
}

void datagram_push(struct transport_ep *ep)
{
	struct datagram_port *port = &ep->datagram;

	if (ep->state != CONN_DATAGRAM)
		return;
	do
		complete_settled(ep);
	while (send_next(ep));
	if (is_oldest(ep, UNREADABLE)) {
		complete_oldest(ep, DAT_DTO_ERR_LOCAL_PROTECTION);
		conn_end(ep, TRANSPORT_BROKEN, "a send named memory that is not registered for it");
	} else if (datagram_watch(ep)) {
		conn_end(ep, TRANSPORT_BROKEN, "the system cannot watch its socket");
	} else if (port->in_flight && !port->is_timed) {
		port->is_timed = true;
		loop_task_defer(ep->adapter->loop, &port->start_timer, start_timer);
	}
}

static void enqueue(struct transport_ep *ep, const struct transport_request *request,
		    const struct transport_destination *destination, uint32_t qp_number)
{
	struct outgoing *outgoing = ring_push(&ep->tx.requests);

	*outgoing = (struct outgoing){ .token = request->token,
				       .serial = ++ep->datagram.last_serial,
				       .to = { destination->key, qp_number },
				       .host = destination->host,
				       .length = request->length };
	if (request->length > CONN_INLINE)
		memcpy(outgoing->segments, request->segments,
		       request->count * sizeof(*request->segments));
	else if (!gather(ep, request->segments, request->length, (uint8_t *)outgoing->segments))
		outgoing->state = UNREADABLE;
}

int transport_post_datagram(struct transport_ep *ep, struct transport_request *request,
			    struct transport_destination *destination, uint32_t qp_number)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	if (ep->state == CONN_DATAGRAM) {
		enqueue(ep, request, destination, qp_number);
		datagram_push(ep);
	}
	lock_drop(&ep->lock);
	return 0;
}
