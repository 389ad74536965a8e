/* The active side: the request, and its answers. */
#include "dapl/verbs/cm/ucm/ucm.h"

enum {
	/* A slow consumer is asked every few seconds. */
	SENDS_WHILE_WAITING = 4,
	/* About a minute, as with rdma_cm. */
	SENDS_IF_UNRESOLVED = 8,
};

static bool is_port_taken(struct cm_adapter *cm, const struct correspondent *peer,
			  uint16_t own_port, uint16_t peer_port)
{
	struct list *bucket = exchange_bucket(cm, peer, own_port, peer_port);

	list_for_each(node, bucket) {
		const struct exchange *exchange = container_of(node, struct exchange, link);

		if (exchange->state != EXCHANGE_OVER &&
		    exchange_is_between(exchange, peer, own_port, peer_port))
			return true;
	}
	return false;
}

/* 0 if this adapter has a call to that listener on every port. */
static uint16_t choose_port(struct cm_adapter *cm, const struct correspondent *peer,
			    uint16_t peer_port)
{
	for (int i = 0; i <= UINT16_MAX; i++)
		if (++cm->last_port && !is_port_taken(cm, peer, cm->last_port, peer_port))
			return cm->last_port;
	return 0;
}

int handshake_connect(const struct cm_connection *start, const struct transport_address *peer,
		      const void *data, uint32_t size, struct cm_connection **call)
{
	struct cm_adapter *cm = start->ep->adapter->cm;
	struct correspondent listener = correspondent_at(&cm->port, peer);
	struct message request = {
		.version = VERSION_CURRENT,
		.operation = OP_REQUEST,
		.source_port = choose_port(cm, &listener, (uint16_t)peer->port),
		.target_port = (uint16_t)peer->port,
		.source_qp = cm->qp_number,
		.target_qp = listener.qp_number,
		.is_dapl_ng = true,
	};
	struct port_address called = { listener.path.lid, 0, listener.path.gid,
				       call_qp_type(start) };

	/* OFA DAPL sends this back as its own address if nothing listens. */
	port_address_encode(&called, request.second_address);
	message_set_data(&request, data, size);
	struct exchange *exchange =
		request.source_port ? exchange_create(cm, &listener, &request) : NULL;

	if (!exchange)
		return ENOMEM;
	exchange->call = *start;
	exchange->is_active = true;
	exchange_enter(exchange, EXCHANGE_CALLING);
	exchange_introduce(exchange);
	exchange->call.lookup.found.address = *peer;
	exchange_insist(exchange, &cm->for_reply);
	*call = &exchange->call;
	return 0;
}

/* OFA DAPL ignores a disconnect that comes before the confirmation, so that goes first. */
static void answer_repeated_reply(struct exchange *exchange)
{
	exchange_say(exchange, exchange->was_connected ? OP_READY : OP_REFUSE);
	if (exchange->was_connected && exchange->state != EXCHANGE_CONNECTED &&
	    exchange->latest.endpoint.qp_type == QP_CONNECTED)
		exchange_say(exchange, OP_DISCONNECT);
}

void active_take_reply(struct exchange *exchange, const struct message *reply)
{
	const struct port *port = &exchange->cm->port;
	struct path path = path_to(port, &reply->endpoint);

	if (exchange->state != EXCHANGE_CALLING) {
		answer_repeated_reply(exchange);
		return;
	}
	exchange->latest.mtu = port_agree_mtu(port, reply->mtu);
	port_address_encode(&reply->endpoint, exchange->latest.second_address);
	int error = call_make_ready(&exchange->call, port, reply, &path);

	if (error)
		exchange_fail(exchange, TRANSPORT_REFUSED, call_explain_unready(error));
	else
		exchange_connect(exchange, reply->data, reply->size);
}

static void ask_again(struct loop_timer *timer)
{
	struct exchange *exchange = container_of(timer, struct exchange, timer);

	exchange->retries++;
	exchange_insist(exchange, exchange->patience);
}

void active_take_no(struct exchange *exchange, const struct message *no)
{
	bool lacks_listener = no->operation == OP_REFUSE && !no->source_id;

	if (lacks_listener && exchange->retries < RETRIES_IF_UNHEARD) {
		loop_timer_start(loop_of(exchange->cm), &exchange->timer,
				 call_retry_delay(exchange->retries), ask_again);
		return;
	}
	exchange_finish(exchange);
	if (no->operation == OP_REJECT)
		call_ended(&exchange->call, TRANSPORT_REJECTED, NULL, no->data, no->size);
	else
		call_ended(&exchange->call, TRANSPORT_REFUSED,
			   lacks_listener ? "nothing listens on that port"
					  : "the peer turned the request away",
			   NULL, 0);
}

/* The next repeats must come while a reject that was lost is still remembered. */
void active_take_wait(struct exchange *exchange)
{
	const struct patience *patience = exchange->patience;
	uint8_t sends = MIN(exchange->sends, MIN(SENDS_WHILE_WAITING, patience->sends - 1));

	while (sends > 1 && patience->first_delay << sends > exchange->cm->memory_time)
		sends--;
	exchange->sends = sends;
	exchange->is_acknowledged = true;
}

/* On RoCE, nothing has answered ARP or neighbour discovery. */
static bool is_unresolved(int error)
{
	return error == ETIMEDOUT || error == EHOSTUNREACH || error == EINPROGRESS;
}

static void lose_path(struct exchange *exchange, int error)
{
	if (is_unresolved(error) && exchange->sends < SENDS_IF_UNRESOLVED)
		return;
	exchange_finish(exchange);
	call_end_later(&exchange->call,
		       is_shortage(error) ? TRANSPORT_REFUSED : TRANSPORT_UNREACHABLE,
		       cause_of(error, NULL));
}

void exchanges_lose_path(struct cm_adapter *cm, const struct path *path, int error)
{
	list_for_each(node, &cm->calling.exchanges) {
		struct exchange *exchange = container_of(node, struct exchange, queue_link);

		if (path_equals(&exchange->peer.path, path))
			lose_path(exchange, error);
	}
}

enum connect_stage handshake_stage(struct cm_connection *call)
{
	const struct exchange *exchange = container_of(call, struct exchange, call);
	int error = mailbox_path_error(exchange->cm->mailbox, &exchange->peer.path);

	if (error)
		return is_unresolved(error) ? STAGE_ADDRESS : STAGE_ROUTE;
	return exchange->is_acknowledged && exchange->sends <= SENDS_WHILE_WAITING + 1
		       ? STAGE_ACCEPT
		       : STAGE_MAILBOX;
}
