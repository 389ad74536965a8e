/* The passive side: listeners, and the answers to their callers. */
#include <stdlib.h>

#include "dapl/verbs/cm/rdmacm/rdmacm.h"

/* A request that has not been announced. */
struct held_request {
	struct transport_listener *listener;
	struct list link;
	struct survey_waiter survey;
	struct rdma_cm_event event;
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];
};

/* NULL before rdma-core 31. */
int rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
	__attribute__((weak));

/*
 * An OFA DAPL peer takes the reason code of a plain rdma_reject to mean a consumer's reject, as it
 * does when OFA DAPL itself refuses. rdma_reject_ece sends the only other code that a process can,
 * from Linux 5.8. Our own peers need no code: they see that the reject word is missing.
 */
static void turn_away(struct rdma_cm_id *id, const void *data, uint8_t size)
{
	if (rdma_reject_ece)
		rdma_reject_ece(id, data, size);
	else
		rdma_reject(id, data, size);
	rdma_destroy_id(id);
}

static void announce(const struct transport_listener *listener, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *terms = &event->param.conn;
	struct transport_caller *caller = malloc(sizeof(*caller));

	if (!caller) {
		turn_away(event->id, NULL, 0);
		return;
	}
	*caller = (struct transport_caller){
		.id = event->id,
		.reads_in = terms->responder_resources,
		.reads_out = terms->initiator_depth,
	};
	const struct sockaddr_in *from = &event->id->route.addr.dst_sin;
	struct transport_address peer = ip_address(from->sin_addr, ntohs(from->sin_port));

	core_called(listener->owner, caller, &peer, terms->private_data, terms->private_data_len);
}

static void forget(struct held_request *held)
{
	list_remove(&held->survey.link);
	list_remove(&held->link);
	free(held);
}

static void screen(struct survey_waiter *waiter)
{
	struct held_request *held = container_of(waiter, struct held_request, survey);
	uint8_t notice[MTU_NOTICE_SIZE];
	enum mtu_verdict verdict =
		mtu_check_caller(held->listener->cm, held->event.id, waiter, notice);

	if (verdict == MTU_PENDING)
		return;
	if (verdict == MTU_FITS)
		announce(held->listener, &held->event);
	else
		turn_away(held->event.id, notice, sizeof(notice));
	forget(held);
}

static void take_request(struct transport_listener *listener, const struct rdma_cm_event *event)
{
	struct held_request *held = malloc(sizeof(*held));

	if (!held) {
		turn_away(event->id, NULL, 0);
		return;
	}
	/* It may outlive the listener. If it gives up, the accept will find out. */
	event->id->context = NULL;
	*held = (struct held_request){ listener, .survey.resume = screen, .event = *event };
	memcpy(held->data, event->param.conn.private_data, event->param.conn.private_data_len);
	held->event.param.conn.private_data = held->data;
	list_init(&held->survey.link);
	list_append(&listener->held, &held->link);
	screen(&held->survey);
}

static void stop_listening(struct transport_listener *listener)
{
	list_for_each(node, &listener->held) {
		struct held_request *held = container_of(node, struct held_request, link);

		turn_away(held->event.id, NULL, 0);
		forget(held);
	}
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
}

static void handle_event(struct event_handler *handler, const struct rdma_cm_event *event)
{
	struct transport_listener *listener =
		container_of(handler, struct transport_listener, handler);

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		stop_listening(listener);
	else if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		take_request(listener, event);
}

static int bind_listener(struct transport_listener *listener)
{
	struct cm_adapter *cm = listener->cm;
	struct sockaddr_in address = cm->address;

	address.sin_port = htons(listener->port);
	if (rdma_create_id(cm->channel, &listener->id, &listener->handler, RDMA_PS_TCP) ||
	    rdma_bind_addr(listener->id, (struct sockaddr *)&address))
		return last_error();
	/* After a fail-over, its callers would come to a device that has none of our queue pairs.
	 */
	if (listener->id->verbs != cm->context)
		return ENODEV;
	/* A backlog of 0 is the most that the system allows. */
	return rdma_listen(listener->id, 0) ? last_error() : 0;
}

static int start_listening(struct transport_listener *listener)
{
	int error = bind_listener(listener);

	if (error)
		stop_listening(listener);
	/* This is how a clash with a wildcard listener is reported. */
	return error == EADDRNOTAVAIL ? EADDRINUSE : error;
}

int transport_listen(struct transport_adapter *adapter, DAT_CONN_QUAL qualifier,
		     struct service_point *owner, struct transport_listener **listener)
{
	struct transport_listener *created = malloc(sizeof(*created));

	loop_assert_locked(adapter->loop);
	if (!created)
		return ENOMEM;
	*created = (struct transport_listener){
		.cm = adapter->cm,
		.owner = owner,
		.handler.handle = handle_event,
		.port = ip_port(qualifier),
	};
	list_init(&created->held);
	int error = start_listening(created);

	if (error) {
		free(created);
		return error;
	}
	mtu_refresh(adapter->cm);
	list_append(&adapter->cm->listeners, &created->link);
	*listener = created;
	return 0;
}

void transport_unlisten(struct transport_listener *listener)
{
	stop_listening(listener);
	list_remove(&listener->link);
	free(listener);
}

/* Listening again turns away the callers that are queued, so the others are left alone. */
int listeners_follow(struct cm_adapter *cm)
{
	list_for_each(node, &cm->listeners) {
		struct transport_listener *listener =
			container_of(node, struct transport_listener, link);

		if (listener->id && listener->id->port_num == cm->id->port_num)
			continue;
		stop_listening(listener);
		int error = start_listening(listener);

		if (error)
			return error;
	}
	return 0;
}

static int send_reply(struct cm_connection *connection, const void *data, uint32_t size)
{
	/* On iWARP the kernel readies the queue pair. */
	int error = connection->cm->adapter->is_iwarp ? 0 : qp_make_ready(connection);
	struct rdma_conn_param terms = qp_parameters(connection->ep, data, size);

	if (error)
		return error;
	return rdma_accept(connection->id, &terms) ? last_error() : 0;
}

int transport_accept(struct transport_ep *ep, struct transport_caller *caller, const void *data,
		     uint32_t size)
{
	struct cm_connection *connection = connection_create(ep);

	if (!connection)
		return ENOMEM;
	connection->id = caller->id;
	connection->id->context = &connection->handler;
	connection->state = CM_ACCEPTING;
	connection->local_port = ntohs(rdma_get_src_port(connection->id));
	/* Programs rely on getting the caller's read depths, whatever this EP asked for. */
	ep->reads_in = MIN(caller->reads_in, ep->adapter->max_reads_in);
	ep->reads_out = MIN(caller->reads_out, ep->adapter->max_reads_out);
	free(caller);
	int error = send_reply(connection, data, size);

	if (error) {
		turn_away(connection->id, NULL, 0);
		connection->id = NULL;
		connection->state = CM_IDLE;
		ep_end_later(ep, TRANSPORT_REFUSED, cause_of(error, "the caller gave up"));
	}
	return 0;
}

int transport_reject(struct transport_caller *caller, const void *data, uint32_t size)
{
	uint8_t message[REJECT_WORD_SIZE + TRANSPORT_MAX_PRIVATE_DATA] = REJECT_WORD;

	if (size)
		memcpy(message + REJECT_WORD_SIZE, data, size);
	/* This fails if the caller has gone, and then there is nobody to tell. */
	rdma_reject(caller->id, message, REJECT_WORD_SIZE + size);
	rdma_destroy_id(caller->id);
	free(caller);
	return 0;
}

void transport_refuse(struct transport_caller *caller)
{
	turn_away(caller->id, NULL, 0);
	free(caller);
}
