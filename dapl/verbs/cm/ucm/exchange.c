/* What both sides of a call share: finding its exchange, repeating messages, and the ending. */
#include <stdlib.h>

#include "dapl/verbs/cm/ucm/ucm.h"

enum {
	MOST_DOUBLINGS = 8,
	/* A peer that has exited never answers, so a closing adapter waits only for these. */
	LINGERING_SENDS = 2,
};

/* ---- The table ---- */

/* A new process may get a dead one's queue pair number, but it will not have its ids. */
void exchanges_start(struct cm_adapter *cm)
{
	for (int i = 0; i < LISTENER_BUCKETS; i++)
		list_init(&cm->listeners[i]);
	for (int i = 0; i < EXCHANGE_BUCKETS; i++)
		list_init(&cm->exchanges[i]);
	list_init(&cm->remembered);
	cm->last_id = (uint32_t)clock_now();
}

struct list *exchange_bucket(struct cm_adapter *cm, const struct correspondent *peer,
			     uint16_t own_port, uint16_t peer_port)
{
	const struct path *path = &peer->path;
	uint32_t host = path->lid ? path->lid : ntohl(gid_to_ipv4(&path->gid).s_addr);

	return &cm->exchanges[((host * 251 + peer->qp_number) * 251 + own_port + peer_port) %
			      EXCHANGE_BUCKETS];
}

bool exchange_is_between(const struct exchange *exchange, const struct correspondent *peer,
			 uint16_t own_port, uint16_t peer_port)
{
	return exchange->latest.source_port == own_port &&
	       exchange->latest.target_port == peer_port &&
	       exchange->peer.qp_number == peer->qp_number &&
	       path_equals(&exchange->peer.path, &peer->path);
}

struct exchange *exchange_create(struct cm_adapter *cm, const struct correspondent *peer,
				 const struct message *header)
{
	struct exchange *exchange = malloc(sizeof(*exchange));

	if (!exchange)
		return NULL;
	*exchange =
		(struct exchange){ .cm = cm, .peer = *peer, .is_held = true, .latest = *header };
	if (!++cm->last_id)
		cm->last_id++;
	exchange->latest.source_id = cm->last_id;
	list_init(&exchange->remembered_link);
	list_append(exchange_bucket(cm, peer, header->source_port, header->target_port)->next,
		    &exchange->link);
	return exchange;
}

static void stop_repeating(struct exchange *exchange)
{
	loop_timer_stop(loop_of(exchange->cm), &exchange->timer);
	exchange->cm->lingering -= exchange->is_lingering;
	exchange->is_lingering = false;
}

static void forget(struct loop_timer *timer)
{
	struct exchange *exchange = container_of(timer, struct exchange, timer);

	stop_repeating(exchange);
	exchange->cm->remembered_count -= list_is_linked(&exchange->remembered_link);
	list_remove(&exchange->remembered_link);
	list_remove(&exchange->link);
	free(exchange);
}

void exchanges_forget(struct cm_adapter *cm)
{
	for (int i = 0; i < EXCHANGE_BUCKETS; i++)
		list_for_each(node, &cm->exchanges[i])
			forget(&container_of(node, struct exchange, link)->timer);
}

/* This never frees the exchange itself, so a caller may still look at it. */
void exchange_finish(struct exchange *exchange)
{
	struct cm_adapter *cm = exchange->cm;

	exchange->state = EXCHANGE_OVER;
	if (list_is_linked(&exchange->remembered_link))
		return;
	stop_repeating(exchange);
	if (exchange->is_held)
		return;
	if (cm->remembered_count == MOST_REMEMBERED)
		forget(&container_of(cm->remembered.next, struct exchange, remembered_link)->timer);
	cm->remembered_count++;
	list_append(&cm->remembered, &exchange->remembered_link);
	loop_timer_start(loop_of(cm), &exchange->timer, cm->memory_time, forget);
}

/* ---- Sending ---- */

/* On RoCE, a message names the GID that it comes from. */
static struct port_address own_end(const struct port *port, const struct path *path)
{
	return (struct port_address){ .lid = port->lid,
				      .gid = path->is_routable ? port->routable : port->first_gid };
}

/* OFA DAPL takes the kind of event from a reject's type of queue pair. */
struct message exchange_turn_round(const struct cm_adapter *cm, const struct correspondent *from,
				   const struct message *message)
{
	struct message answer = {
		.version = MIN(message->version, VERSION_CURRENT),
		.source_port = message->target_port,
		.target_port = message->source_port,
		.source_qp = cm->qp_number,
		.target_qp = from->qp_number,
		.target_id = message->source_id,
		.endpoint = own_end(&cm->port, &from->path),
		.is_dapl_ng = true,
	};

	answer.endpoint.qp_type = message->endpoint.qp_type;
	port_address_encode(&message->endpoint, answer.second_address);
	return answer;
}

void exchange_introduce(struct exchange *exchange)
{
	const struct port *port = &exchange->cm->port;
	struct message own = call_introduce(&exchange->call, port);

	exchange->call.local_port = exchange->latest.source_port;
	exchange->call.lookup.found.address = address_of_correspondent(&exchange->peer, 0);
	exchange->latest.endpoint = own.endpoint;
	exchange->latest.endpoint.gid = own_end(port, &exchange->peer.path).gid;
	exchange->latest.reads_in = own.reads_in;
	exchange->latest.mtu = own.mtu;
}

/* OFA DAPL takes a request with no repeats for a new one, so that count never wraps. */
void exchange_resend(struct exchange *exchange)
{
	struct message message = exchange->latest;

	exchange->latest.repeats += exchange->latest.repeats < UINT8_MAX;
	mailbox_send(exchange->cm->mailbox, &exchange->peer, &message);
}

static void set_operation(struct message *message, enum message_operation operation)
{
	message->operation = operation;
	message->size = 0;
	message->repeats = 0;
}

void exchange_say(struct exchange *exchange, enum message_operation operation)
{
	struct message message = exchange->latest;

	set_operation(&message, operation);
	mailbox_send(exchange->cm->mailbox, &exchange->peer, &message);
}

static void repeat(struct loop_timer *timer);

/* Each repeat doubles the time since the first send. The send comes last: it can end the call. */
static void send_and_wait(struct exchange *exchange)
{
	unsigned int doublings = exchange->sends ? MIN(exchange->sends - 1, MOST_DOUBLINGS) : 0;

	stop_repeating(exchange);
	exchange->sends++;
	exchange->is_lingering =
		exchange->state == EXCHANGE_CLOSING &&
		exchange->sends <= MIN(LINGERING_SENDS, exchange->patience->sends - 1);
	exchange->cm->lingering += exchange->is_lingering;
	loop_timer_start(loop_of(exchange->cm), &exchange->timer,
			 exchange->patience->first_delay << doublings, repeat);
	exchange_resend(exchange);
}

void exchange_insist(struct exchange *exchange, const struct patience *patience)
{
	exchange->patience = patience;
	exchange->sends = 0;
	send_and_wait(exchange);
}

static void repeat(struct loop_timer *timer)
{
	struct exchange *exchange = container_of(timer, struct exchange, timer);

	if (exchange->sends < exchange->patience->sends)
		send_and_wait(exchange);
	else if (exchange->state == EXCHANGE_CLOSING)
		exchange_finish(exchange);
	else
		exchange_fail(exchange, TRANSPORT_UNREACHABLE,
			      exchange->is_active ? NULL : "the caller did not confirm the accept");
}

/* ---- Beginning and ending ---- */

void exchange_connect(struct exchange *exchange, const void *data, uint32_t size)
{
	stop_repeating(exchange);
	exchange->state = EXCHANGE_CONNECTED;
	exchange->was_connected = true;
	if (call_qp_type(&exchange->call) == QP_DATAGRAM)
		exchange_finish(exchange);
	call_established(&exchange->call, data, size);
}

static void connect_unconfirmed(struct loop_timer *timer)
{
	exchange_connect(container_of(timer, struct exchange, timer), NULL, 0);
}

void transport_assume_established(struct transport_ep *ep)
{
	struct exchange *exchange =
		ep->connection ? container_of(ep->connection, struct exchange, call) : NULL;

	if (exchange && exchange->state == EXCHANGE_ACCEPTING)
		loop_timer_start(ep->adapter->loop, &exchange->timer, 0, connect_unconfirmed);
}

/* Tells the peer that this side is leaving. One that was accepted may be connected already. */
static void hang_up(struct exchange *exchange)
{
	struct cm_adapter *cm = exchange->cm;
	enum exchange_state state = exchange->state;
	bool has_accepted =
		state == EXCHANGE_ACCEPTING && exchange->latest.endpoint.qp_type == QP_CONNECTED;

	if (state == EXCHANGE_CONNECTED || has_accepted) {
		exchange->state = EXCHANGE_CLOSING;
		set_operation(&exchange->latest, OP_DISCONNECT);
		exchange_insist(exchange, &cm->for_disconnected);
	} else if (state == EXCHANGE_OVER) {
		exchange_finish(exchange);
	} else if (state != EXCHANGE_CLOSING) {
		int error = mailbox_path_error(cm->mailbox, &exchange->peer.path);

		set_operation(&exchange->latest, OP_REFUSE);
		exchange_finish(exchange);
		if (!error || error == EINPROGRESS)
			exchange_resend(exchange);
	}
}

void exchange_fail(struct exchange *exchange, enum transport_ending ending, const char *cause)
{
	hang_up(exchange);
	call_ended(&exchange->call, ending, cause, NULL, 0);
}

void handshake_release(struct cm_connection *call)
{
	struct exchange *exchange = container_of(call, struct exchange, call);

	exchange->is_held = false;
	hang_up(exchange);
}

/* The peer has left, by a disconnect or a refusal. */
static void take_leave(struct exchange *exchange)
{
	enum exchange_state state = exchange->state;

	exchange_finish(exchange);
	if (state == EXCHANGE_CONNECTED)
		call_closed(&exchange->call);
	else if (state == EXCHANGE_ACCEPTING)
		call_ended(&exchange->call, TRANSPORT_REFUSED, "the caller gave up", NULL, 0);
	else if (state == EXCHANGE_CALLING)
		call_ended(&exchange->call, TRANSPORT_REFUSED,
			   "the peer accepted, and then withdrew", NULL, 0);
}

/* One that overtakes the confirmation stands for that too. */
static void take_disconnect(struct exchange *exchange)
{
	exchange_say(exchange, OP_DISCONNECTED);
	if (exchange->state == EXCHANGE_ACCEPTING)
		exchange_connect(exchange, NULL, 0);
	take_leave(exchange);
}

/* ---- Receiving ---- */

/* Version 7's ids are process ids, and a refusal for want of a listener has none. */
static bool has_ids_of(const struct exchange *exchange, const struct message *message)
{
	const struct message *own = &exchange->latest;

	if (message->version == VERSION_PADDED && !message->is_dapl_ng)
		return true;
	if (message->target_id && message->target_id != own->source_id)
		return false;
	if (exchange->is_active && !exchange->was_connected)
		return true;
	/* A listener that has forgotten a request can answer a late copy of it as another. */
	return message->source_id == own->target_id ||
	       (!message->source_id && message->operation != OP_REFUSE);
}

static bool is_for_side(const struct exchange *exchange, enum message_operation operation)
{
	if (operation == OP_REPLY || operation == OP_REJECT || operation == OP_WAIT)
		return exchange->is_active;
	return operation != OP_READY || !exchange->is_active;
}

static struct exchange *find(struct cm_adapter *cm, const struct correspondent *from,
			     const struct message *message)
{
	struct list *bucket = exchange_bucket(cm, from, message->target_port, message->source_port);

	list_for_each(node, bucket) {
		struct exchange *exchange = container_of(node, struct exchange, link);

		if (exchange_is_between(exchange, from, message->target_port,
					message->source_port) &&
		    is_for_side(exchange, message->operation) && has_ids_of(exchange, message))
			return exchange;
	}
	return NULL;
}

/* The sender would otherwise repeat itself for minutes. No answer is ever answered. */
static void answer_stranger(struct cm_adapter *cm, const struct correspondent *from,
			    const struct message *message)
{
	struct message answer = exchange_turn_round(cm, from, message);

	if (message->operation != OP_REPLY && message->operation != OP_DISCONNECT)
		return;
	answer.operation = message->operation == OP_REPLY ? OP_REFUSE : OP_DISCONNECTED;
	answer.source_id = message->target_id;
	mailbox_send(cm->mailbox, from, &answer);
}

static void dispatch(struct exchange *exchange, const struct message *message)
{
	enum message_operation operation = message->operation;
	enum exchange_state state = exchange->state;

	if (operation == OP_REPLY)
		active_take_reply(exchange, message);
	else if (operation == OP_DISCONNECT)
		take_disconnect(exchange);
	else if (operation == OP_READY && state == EXCHANGE_ACCEPTING)
		exchange_connect(exchange, NULL, 0);
	else if (operation == OP_DISCONNECTED && state == EXCHANGE_CLOSING)
		exchange_finish(exchange);
	else if (operation == OP_WAIT && state == EXCHANGE_CALLING)
		active_take_wait(exchange);
	else if ((operation == OP_REJECT || operation == OP_REFUSE) && state == EXCHANGE_CALLING)
		active_take_no(exchange, message);
	else if (operation == OP_REFUSE)
		take_leave(exchange);
}

void exchange_receive(struct cm_adapter *cm, const struct correspondent *from,
		      const struct message *message)
{
	if (message->operation == OP_REQUEST) {
		passive_take_request(cm, from, message);
		return;
	}
	struct exchange *exchange = find(cm, from, message);

	if (exchange)
		dispatch(exchange, message);
	else
		answer_stranger(cm, from, message);
}

void exchanges_lose_path(struct cm_adapter *cm, const struct path *path, int error)
{
	for (int i = 0; i < EXCHANGE_BUCKETS; i++) {
		list_for_each(node, &cm->exchanges[i]) {
			struct exchange *exchange = container_of(node, struct exchange, link);

			if (exchange->state == EXCHANGE_CALLING &&
			    path_equals(&exchange->peer.path, path))
				active_lose_path(exchange, error);
		}
	}
}
