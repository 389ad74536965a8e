/*
 * Sending datagrams.
 *
 * A device puts a datagram straight into its receive, but here it first waits in the socket's
 * buffer, which enough senders can overflow. So a send completes on the peer's receipt. If that is
 * late we send a query, which is small, and send the datagram again only if the answer omits it.
 * Each peer has a flow of its own, so a slow one delays only the completions of later sends.
 */
#include <errno.h>
#include <string.h>

#include "dapl/tcp/conn.h"
#include "util/thread.h"

enum {
	/* As the kernel counts. By default it allows a socket six of these. */
	WINDOW = 64 * 1024,
	KERNEL_OVERHEAD = 1024,
	/* We count ticks, so that time in which this process did not run is not held against peers.
	 */
	TICK_MS = 5,
	MOST_QUERY_TICKS = 64,
	DISCARD_PORT = 9, /* closed on most hosts, and harmless where it is open */
};

enum outgoing_state {
	UNSETTLED,
	SETTLED, /* the peer took it, or we gave up */
	UNREADABLE,
};

struct outgoing {
	struct list link; /* in its flow */
	transport_token token;
	uint64_t serial;
	uint32_t length;
	enum outgoing_state state;
	DAT_LMR_TRIPLET segments[]; /* or the data itself, up to CONN_INLINE */
};

/* The unsettled datagrams for one peer. It lasts while there are any, or the peer is silent. */
struct flow {
	struct wire_endpoint name;
	struct in_addr host;
	struct list link; /* among the busy flows */
	struct list sent, unsent;
	uint32_t sent_cost, window;
	uint32_t ticks;       /* since the peer last took one */
	uint32_t quiet_ticks; /* since then, or since its host last answered a knock */
	bool is_queried;
	bool is_silent; /* we have given up waiting for its receipts, until one comes */
};

bool datagram_requests_init(struct transport_ep *ep)
{
	size_t vector_size = ep->config.request_segments * sizeof(DAT_LMR_TRIPLET);

	list_init(&ep->datagram.busy_flows);
	return ring_init(&ep->tx.requests, ep->config.request_depth,
			 sizeof(struct outgoing) + MAX(vector_size, CONN_INLINE));
}

static struct outgoing *outgoing_of(struct list *link)
{
	return container_of(link, struct outgoing, link);
}

static uint32_t cost_of(const struct outgoing *outgoing)
{
	return 2 * outgoing->length + KERNEL_OVERHEAD; /* buffers come in powers of two */
}

/* ---- Completions, which keep the order of the posts ---- */

static bool is_oldest(const struct transport_ep *ep, enum outgoing_state state)
{
	const struct ring *requests = &ep->tx.requests;

	return requests->count && ((const struct outgoing *)ring_at(requests, 0))->state == state;
}

static void complete_oldest(struct transport_ep *ep, DAT_DTO_COMPLETION_STATUS status)
{
	const struct outgoing *oldest = ring_at(&ep->tx.requests, 0);
	struct transport_completion completion = { .token = oldest->token, .status = status };

	ring_pop(&ep->tx.requests);
	core_complete(ep->config.request_cq->owner, &completion, 1);
}

static void complete_settled(struct transport_ep *ep)
{
	while (is_oldest(ep, SETTLED))
		complete_oldest(ep, DAT_DTO_SUCCESS);
}

/* ---- One flow ---- */

static bool gather(struct transport_ep *ep, struct outgoing *outgoing,
		   const DAT_LMR_TRIPLET *segments, uint8_t *to)
{
	struct span span;

	if (!span_pin_segments(&span, &ep->user, segments, 0, outgoing->length,
			       DAT_MEM_PRIV_LOCAL_READ_FLAG)) {
		outgoing->state = UNREADABLE;
		ep->datagram.has_bad_send = true;
		return false;
	}
	place_gather(to, &span);
	span_unpin(&span);
	return true;
}

/* `packet` begins with room for the header. */
static bool transmit(struct transport_ep *ep, const struct flow *flow, struct wire_datagram header,
		     uint8_t *packet, uint32_t length)
{
	uint16_t port = header.kind == WIRE_KNOCK ? DISCARD_PORT : (uint16_t)flow->name.qp_number;
	struct sockaddr_in address = { AF_INET, htons(port), flow->host, { 0 } };

	header.to = flow->name;
	header.from = ep->datagram.own;
	return datagram_transmit(ep, packet, wire_put_datagram(packet, &header) + length, &address);
}

static bool send_data(struct transport_ep *ep, const struct flow *flow, struct outgoing *outgoing)
{
	uint8_t packet[WIRE_DATAGRAM_HEAD + DATAGRAM_MTU], *data = packet + WIRE_DATAGRAM_HEAD;
	struct wire_datagram header = { .kind = WIRE_DATA, .serial = outgoing->serial };

	if (outgoing->length <= CONN_INLINE)
		memcpy(data, outgoing->segments, outgoing->length);
	else if (!gather(ep, outgoing, outgoing->segments, data))
		return false;
	if (!list_is_empty(&flow->sent))
		header.previous = outgoing_of(flow->sent.prev)->serial;
	ep->tx.is_blocked = !transmit(ep, flow, header, packet, outgoing->length);
	return !ep->tx.is_blocked;
}

static void settle_sent(struct flow *flow, uint64_t last_serial)
{
	while (!list_is_empty(&flow->sent) && outgoing_of(flow->sent.next)->serial <= last_serial) {
		struct outgoing *taken = outgoing_of(list_take_first(&flow->sent));

		taken->state = SETTLED;
		flow->sent_cost -= cost_of(taken);
		flow->window = MIN(flow->window + cost_of(taken), WINDOW);
		flow->ticks = flow->quiet_ticks = 0;
		flow->is_queried = false;
	}
}

/* It may free the flow. */
static void push(struct transport_ep *ep, struct flow *flow)
{
	while (!list_is_empty(&flow->unsent) && flow->sent_cost < flow->window &&
	       !ep->tx.is_blocked && outgoing_of(flow->unsent.next)->state == UNSETTLED &&
	       send_data(ep, flow, outgoing_of(flow->unsent.next))) {
		flow->sent_cost += cost_of(outgoing_of(flow->unsent.next));
		list_append(&flow->sent, list_take_first(&flow->unsent));
		if (flow->is_silent)
			settle_sent(flow, UINT64_MAX);
	}
	if (!list_is_empty(&flow->sent) || !list_is_empty(&flow->unsent))
		return;
	list_remove(&flow->link);
	if (!flow->is_silent)
		peer_set_remove(&ep->datagram.flows, flow);
}

/* The peer has refused all that came after the lost one. It is crowded, so start with only that. */
static void go_back(struct flow *flow)
{
	while (!list_is_empty(&flow->sent)) {
		struct list *last = flow->sent.prev;

		list_remove(last);
		list_append(flow->unsent.next, last);
	}
	flow->sent_cost = 0;
	flow->window = 1;
	flow->is_queried = false;
}

void datagram_take_receipt(struct transport_ep *ep, const struct wire_datagram *receipt)
{
	struct flow *flow = peer_set_find(&ep->datagram.flows, receipt->from);

	if (!flow)
		return;
	flow->is_silent = false;
	settle_sent(flow, receipt->serial);
	if (receipt->kind == WIRE_ANSWER && flow->is_queried)
		go_back(flow);
	push(ep, flow);
	complete_settled(ep); /* before a reply that follows the receipt */
}

void datagram_give_up(struct transport_ep *ep, struct wire_endpoint name)
{
	struct flow *flow = peer_set_find(&ep->datagram.flows, name);

	if (!flow)
		return;
	flow->is_silent = true;
	settle_sent(flow, UINT64_MAX);
	push(ep, flow);
}

static bool is_query_due(uint32_t ticks)
{
	return ticks % MOST_QUERY_TICKS == 0 || (ticks > 1 && powerof2(ticks));
}

static void send_header(struct transport_ep *ep, const struct flow *flow,
			enum wire_datagram_kind kind)
{
	uint8_t packet[WIRE_DATAGRAM_HEAD];

	transmit(ep, flow, (struct wire_datagram){ .kind = kind }, packet, 0);
}

/* A device takes datagrams for a stopped process, so we wait for one while its host is there. */
static void chase_receipt(struct transport_ep *ep, struct flow *flow)
{
	uint32_t patience = ep->adapter->keepalive_ms / TICK_MS;

	if (list_is_empty(&flow->sent))
		return;
	if (patience && flow->quiet_ticks++ > patience) {
		datagram_give_up(ep, flow->name);
	} else if (is_query_due(++flow->ticks)) {
		if (flow->is_queried && flow->quiet_ticks > patience / 2)
			send_header(ep, flow, WIRE_KNOCK);
		flow->is_queried = true;
		send_header(ep, flow, WIRE_QUERY);
	}
}

/* ---- All flows ---- */

static void for_busy_flows(struct transport_ep *ep,
			   void (*visit)(struct transport_ep *ep, struct flow *flow))
{
	list_for_each(link, &ep->datagram.busy_flows)
		visit(ep, container_of(link, struct flow, link));
}

void datagram_resume(struct transport_ep *ep)
{
	ep->tx.is_blocked = false;
	for_busy_flows(ep, push);
}

/* A host refuses only about one packet a second, so one refusal stands for all peers on it. */
static void note_host_is_there(struct datagram_port *port, struct in_addr host)
{
	list_for_each(link, &port->busy_flows) {
		struct flow *flow = container_of(link, struct flow, link);

		if (flow->host.s_addr == host.s_addr && flow->is_queried)
			flow->quiet_ticks = 0;
	}
}

/* A knock that is turned away before the host says nothing of the peer, either way. */
void datagram_take_refusal(struct transport_ep *ep, const struct datagram_refusal *refusal)
{
	const struct flow *flow = peer_set_find(&ep->datagram.flows, refusal->header.to);

	if (refusal->header.kind != WIRE_KNOCK)
		datagram_give_up(ep, refusal->header.to);
	else if (flow && refusal->reporter.s_addr == flow->host.s_addr)
		note_host_is_there(&ep->datagram, flow->host);
}

static void tick(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, datagram.timer);
	struct datagram_port *port = &ep->datagram;

	lock_take(&ep->lock, RANK_CONNECTION);
	conn_serve(ep, EPOLLIN);
	if (ep->state == CONN_DATAGRAM)
		for_busy_flows(ep, chase_receipt);
	datagram_review(ep);
	port->is_timed = ep->state == CONN_DATAGRAM && ep->tx.requests.count;
	if (port->is_timed)
		loop_timer_start(ep->adapter->loop, timer, TICK_MS * NS_PER_MS, tick);
	lock_drop(&ep->lock);
}

static void start_timer(struct loop_task *task)
{
	struct transport_ep *ep = container_of(task, struct transport_ep, datagram.start_timer);

	loop_timer_start(ep->adapter->loop, &ep->datagram.timer, TICK_MS * NS_PER_MS, tick);
}

void datagram_review(struct transport_ep *ep)
{
	if (ep->state != CONN_DATAGRAM)
		return;
	complete_settled(ep);
	if (is_oldest(ep, UNREADABLE)) {
		complete_oldest(ep, DAT_DTO_ERR_LOCAL_PROTECTION);
		conn_end(ep, TRANSPORT_BROKEN, "a send named memory that is not registered for it");
	} else if (datagram_watch(ep)) {
		conn_end(ep, TRANSPORT_BROKEN, "the system cannot watch its socket");
	} else if (ep->tx.requests.count && !ep->datagram.is_timed) {
		ep->datagram.is_timed = true;
		loop_task_defer(ep->adapter->loop, &ep->datagram.start_timer, start_timer);
	}
}

/* ---- Posting ---- */

static struct flow *open_flow(struct datagram_port *port, struct wire_endpoint name,
			      struct in_addr host)
{
	struct flow *flow = peer_set_find(&port->flows, name);

	if (!flow) {
		flow = peer_set_add(&port->flows, name, sizeof(*flow));
		if (!flow)
			return NULL;
		*flow = (struct flow){ .name = name, .host = host, .window = WINDOW };
		list_init(&flow->link);
		list_init(&flow->sent);
		list_init(&flow->unsent);
	}
	if (!list_is_linked(&flow->link))
		list_append(&port->busy_flows, &flow->link);
	return flow;
}

static struct outgoing *enqueue(struct transport_ep *ep, const struct transport_request *request)
{
	struct outgoing *outgoing = ring_push(&ep->tx.requests);

	*outgoing = (struct outgoing){ .token = request->token,
				       .serial = ++ep->datagram.last_serial,
				       .length = request->length };
	if (request->length > CONN_INLINE)
		memcpy(outgoing->segments, request->segments,
		       request->count * sizeof(*request->segments));
	else
		gather(ep, outgoing, request->segments, (uint8_t *)outgoing->segments);
	return outgoing;
}

static int post(struct transport_ep *ep, const struct transport_request *request,
		const struct transport_destination *destination, uint32_t qp_number)
{
	if (ep->state != CONN_DATAGRAM || ep->datagram.has_bad_send)
		return 0;
	struct flow *flow =
		open_flow(&ep->datagram, (struct wire_endpoint){ destination->key, qp_number },
			  destination->host);

	if (!flow)
		return ENOMEM;
	list_append(&flow->unsent, &enqueue(ep, request)->link);
	push(ep, flow);
	datagram_review(ep);
	return 0;
}

int transport_post_datagram(struct transport_ep *ep, struct transport_request *request,
			    struct transport_destination *destination, uint32_t qp_number)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	int error = post(ep, request, destination, qp_number);

	lock_drop(&ep->lock);
	return error;
}
