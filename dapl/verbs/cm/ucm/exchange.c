/* What both sides of a call share: how it is established, and how it ends. */
#include "dapl/verbs/cm/ucm/ucm.h"

/* The state changes first, so that a path that fails now costs only the confirmation. */
void exchange_connect(struct exchange *exchange, const void *data, uint32_t size)
{
	exchange_enter(exchange, EXCHANGE_CONNECTED);
	exchange->was_connected = true;
	if (exchange->is_active)
		exchange_say(exchange, OP_READY);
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
		exchange_enter(exchange, EXCHANGE_CLOSING);
		message_make_bare(&exchange->latest, OP_DISCONNECT);
		exchange_insist(exchange, &cm->for_disconnected);
	} else if (state == EXCHANGE_OVER) {
		exchange_finish(exchange);
	} else if (state != EXCHANGE_CLOSING) {
		int error = mailbox_path_error(cm->mailbox, &exchange->peer.path);

		message_make_bare(&exchange->latest, OP_REFUSE);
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

void exchange_take_leave(struct exchange *exchange)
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
void exchange_take_disconnect(struct exchange *exchange)
{
	exchange_say(exchange, OP_DISCONNECTED);
	if (exchange->state == EXCHANGE_ACCEPTING)
		exchange_connect(exchange, NULL, 0);
	exchange_take_leave(exchange);
}
