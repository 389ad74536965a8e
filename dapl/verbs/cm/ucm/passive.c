/* The passive side: listeners, and the answers to their callers. */
#include <stdlib.h>

#include "dapl/verbs/cm/ucm/ucm.h"

struct transport_listener {
	struct list link;
	struct service_point *owner;
	uint16_t port;
};

static struct transport_listener *find_listener(struct cm_adapter *cm, uint16_t port)
{
	list_for_each(node, &cm->listeners[port % LISTENER_BUCKETS]) {
		struct transport_listener *listener =
			container_of(node, struct transport_listener, link);

		if (listener->port == port)
			return listener;
	}
	return NULL;
}

int transport_listen(struct transport_adapter *adapter, DAT_CONN_QUAL qualifier,
		     struct service_point *owner, struct transport_listener **listener)
{
	uint16_t port = (uint16_t)qualifier;

	if (!port)
		return EINVAL;
	if (find_listener(adapter->cm, port))
		return EADDRINUSE;
	struct transport_listener *created = malloc(sizeof(*created));

	if (!created)
		return ENOMEM;
	*created = (struct transport_listener){ .owner = owner, .port = port };
	list_append(&adapter->cm->listeners[port % LISTENER_BUCKETS], &created->link);
	*listener = created;
	return 0;
}

void transport_unlisten(struct transport_listener *listener)
{
	list_remove(&listener->link);
	free(listener);
}

/* OFA DAPL uses its ports and ids again, so once a call is over only the count tells. */
static bool is_repeat_of(const struct exchange *exchange, const struct message *request)
{
	const struct message *first = &exchange->caller.request;

	if (exchange->is_active || request->source_id != first->source_id ||
	    request->endpoint.qp_number != first->endpoint.qp_number)
		return false;
	return request->is_dapl_ng || request->repeats || exchange->state < EXCHANGE_CLOSING;
}

static struct exchange *find_first(struct cm_adapter *cm, const struct correspondent *from,
				   const struct message *request)
{
	struct list *bucket = exchange_bucket(cm, from, request->target_port, request->source_port);

	list_for_each(node, bucket) {
		struct exchange *exchange = container_of(node, struct exchange, link);

		if (exchange_is_between(exchange, from, request->target_port,
					request->source_port) &&
		    is_repeat_of(exchange, request))
			return exchange;
	}
	return NULL;
}

static void answer_repeat(struct exchange *exchange, const struct message *request)
{
	enum message_operation latest = exchange->latest.operation;
	bool is_turned_down = latest == OP_REJECT || latest == OP_REFUSE ||
			      (latest == OP_DISCONNECT && !exchange->was_connected);

	if (exchange->state == EXCHANGE_CALLED && request->is_dapl_ng)
		exchange_say(exchange, OP_WAIT);
	else if (exchange->state == EXCHANGE_ACCEPTING || is_turned_down)
		exchange_resend(exchange);
}

/* A refusal with no id of its own means that nothing listens. */
void passive_take_request(struct cm_adapter *cm, const struct correspondent *from,
			  const struct message *request)
{
	struct exchange *exchange = find_first(cm, from, request);

	if (exchange) {
		answer_repeat(exchange, request);
		return;
	}
	const struct transport_listener *listener = find_listener(cm, request->target_port);
	struct message header = exchange_turn_round(cm, from, request);

	exchange = listener ? exchange_create(cm, from, &header) : NULL;
	if (!exchange) {
		header.operation = OP_REFUSE;
		mailbox_send(cm->mailbox, from, &header);
		return;
	}
	struct transport_address peer = address_of_correspondent(from, request->source_port);

	exchange_enter(exchange, EXCHANGE_CALLED);
	exchange->is_peer_dapl_ng = request->is_dapl_ng;
	exchange->caller.request = *request;
	core_called(listener->owner, &exchange->caller, &peer, request->data, request->size);
}

bool transport_caller_is_datagram(const struct transport_caller *caller)
{
	return caller->request.endpoint.qp_type == QP_DATAGRAM;
}

/* It is sent once, and again if the request is. */
static void say_no(struct exchange *exchange, enum message_operation operation, const void *data,
		   uint32_t size)
{
	bool is_awaited = exchange->state == EXCHANGE_CALLED;

	exchange->latest.operation = operation;
	exchange->latest.endpoint.qp_type = exchange->caller.request.endpoint.qp_type;
	message_set_data(&exchange->latest, data, size);
	exchange_finish(exchange);
	if (is_awaited)
		exchange_resend(exchange);
}

int transport_reject(struct transport_caller *caller, const void *data, uint32_t size)
{
	struct exchange *exchange = container_of(caller, struct exchange, caller);

	exchange->is_held = false;
	say_no(exchange, OP_REJECT, data, size);
	return 0;
}

void transport_refuse(struct transport_caller *caller)
{
	struct exchange *exchange = container_of(caller, struct exchange, caller);

	exchange->is_held = false;
	say_no(exchange, OP_REFUSE, NULL, 0);
}

/* The device waited a second for that host, and would again for each of its other requests. */
static void dismiss_callers(struct cm_adapter *cm, const struct path *path)
{
	for (int i = 0; i < EXCHANGE_BUCKETS; i++) {
		list_for_each(node, &cm->exchanges[i]) {
			struct exchange *exchange = container_of(node, struct exchange, link);

			if (exchange->state == EXCHANGE_CALLED &&
			    path_equals(&exchange->peer.path, path))
				say_no(exchange, OP_REFUSE, NULL, 0);
		}
	}
}

int handshake_accept(const struct cm_connection *start, struct transport_caller *caller,
		     const void *data, uint32_t size, struct cm_connection **call)
{
	struct exchange *exchange = container_of(caller, struct exchange, caller);
	struct cm_adapter *cm = exchange->cm;
	bool has_left = exchange->state != EXCHANGE_CALLED;

	exchange->call = *start;
	int error = has_left ? 0
			     : call_make_ready(&exchange->call, &cm->port, &caller->request,
					       &exchange->peer.path);

	if (is_shortage(error))
		return error;
	exchange_introduce(exchange);
	*call = &exchange->call;
	if (has_left || error) {
		say_no(exchange, OP_REFUSE, NULL, 0);
		call_end_later(*call, TRANSPORT_REFUSED,
			       error ? call_explain_unready(error) : "the caller gave up");
		if (error == ETIMEDOUT || error == EHOSTUNREACH)
			dismiss_callers(cm, &exchange->peer.path);
		return 0;
	}
	exchange_enter(exchange, EXCHANGE_ACCEPTING);
	exchange->latest.operation = OP_REPLY;
	exchange->latest.mtu = port_agree_mtu(&cm->port, caller->request.mtu);
	message_set_data(&exchange->latest, data, size);
	exchange_insist(exchange, &cm->for_ready);
	return 0;
}
