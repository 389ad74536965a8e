/* Finding the exchange that a message belongs to, and handing the message on. */
#include "dapl/verbs/cm/ucm/ucm.h"

/*
 * Two adapters may call each other on the same two ports, and then only the ids tell the calls
 * apart. Only a caller that has had no reply sends no id of ours. A listener that has forgotten a
 * request can answer a late copy of it under another id of its own.
 */
static bool has_ids_of(const struct exchange *exchange, const struct message *message)
{
	const struct message *own = &exchange->latest;

	if (message->target_id != own->source_id && (message->target_id || exchange->is_active))
		return false;
	return message->source_id == own->target_id ||
	       (exchange->is_active && !exchange->was_connected);
}

/* OFA DAPL may leave an id out, as when nothing listens. Version 7's ids are process ids. */
static bool may_have_ids_of(const struct exchange *exchange, const struct message *message)
{
	const struct message *own = &exchange->latest;
	bool is_calling = exchange->is_active && !exchange->was_connected;

	if (message->operation == OP_REFUSE && !is_calling)
		return message->source_id && has_ids_of(exchange, message);
	if (message->version == VERSION_PADDED)
		return true;
	if (message->target_id && message->target_id != own->source_id)
		return false;
	return is_calling || !message->source_id || message->source_id == own->target_id;
}

static bool is_from_peer(const struct exchange *exchange, const struct message *message)
{
	if (message->is_dapl_ng)
		return has_ids_of(exchange, message);
	return !exchange->is_peer_dapl_ng && may_have_ids_of(exchange, message);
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
		    is_for_side(exchange, message->operation) && is_from_peer(exchange, message))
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

	exchange->is_peer_dapl_ng = message->is_dapl_ng;
	/* These two are answered, and a caller that never connected has no other id to echo. */
	if (exchange->is_active && !exchange->was_connected &&
	    (operation == OP_REPLY || operation == OP_DISCONNECT))
		exchange->latest.target_id = message->source_id;
	if (operation == OP_REPLY)
		active_take_reply(exchange, message);
	else if (operation == OP_DISCONNECT)
		exchange_take_disconnect(exchange);
	else if (operation == OP_READY && state == EXCHANGE_ACCEPTING)
		exchange_connect(exchange, NULL, 0);
	else if (operation == OP_DISCONNECTED && state == EXCHANGE_CLOSING)
		exchange_finish(exchange);
	else if (operation == OP_WAIT && state == EXCHANGE_CALLING)
		active_take_wait(exchange);
	else if ((operation == OP_REJECT || operation == OP_REFUSE) && state == EXCHANGE_CALLING)
		active_take_no(exchange, message);
	else if (operation == OP_REFUSE)
		exchange_take_leave(exchange);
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
