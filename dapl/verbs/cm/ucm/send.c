/* Composing an exchange's messages, and repeating them until they are answered. */
#include "dapl/verbs/cm/ucm/ucm.h"

enum {
	MOST_DOUBLINGS = 8,
	/* A peer that has exited never answers, so a closing adapter waits only for these. */
	LINGERING_SENDS = 2,
};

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

void exchange_say(struct exchange *exchange, enum message_operation operation)
{
	struct message message = exchange->latest;

	message_make_bare(&message, operation);
	mailbox_send(exchange->cm->mailbox, &exchange->peer, &message);
}

static void repeat(struct loop_timer *timer);

/* Each repeat doubles the time since the first send. The send comes last: it can end the call. */
static void send_and_wait(struct exchange *exchange)
{
	unsigned int doublings = exchange->sends ? MIN(exchange->sends - 1, MOST_DOUBLINGS) : 0;

	exchange_stop_timer(exchange);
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
