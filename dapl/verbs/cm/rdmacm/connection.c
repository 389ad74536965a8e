/*
 * A connection's events, from the reply to the end. The core may disconnect, which frees the
 * connection, inside ep_established, ep_ended or connection_fail, so each of those comes last.
 */
#include <stdlib.h>

#include "dapl/verbs/cm/rdmacm/rdmacm.h"
#include "util/thread.h"

#define CONFIRMATION_TIME (250 * NS_PER_MS)

DAT_PORT_QUAL transport_local_port(const struct transport_ep *ep)
{
	return ep->connection ? ep->connection->local_port : 0;
}

static bool keeps_qp(const struct cm_connection *connection)
{
	return connection->state == CM_WITHDRAWN || connection->state == CM_HALF_CLOSED;
}

static void drop_id(struct cm_connection *connection)
{
	request_join_dialer(&connection->request);
	if (connection->id && !route_abandon(connection))
		rdma_destroy_id(connection->id);
	if (keeps_qp(connection))
		connection->cm->kept--;
	connection->id = NULL;
	connection->state = CM_IDLE;
}

static void stop_waiting(struct cm_connection *connection)
{
	connection->cm->unconfirmed -= connection->is_unconfirmed;
	connection->is_unconfirmed = false;
	loop_timer_stop(connection->cm->adapter->loop, &connection->timer);
}

void connection_leave_loop(struct cm_connection *connection)
{
	stop_waiting(connection);
	list_remove(&connection->request.survey.link);
	knock_leave(&connection->request);
	loop_task_cancel(connection->cm->adapter->loop, &connection->task);
}

void connection_free(struct cm_connection *connection)
{
	drop_id(connection);
	if (connection->ep)
		ep_free(connection->ep);
	list_remove(&connection->link);
	free(connection);
}

/* The order matters: until the id is dropped, another thread may still defer the task. */
void connection_make_idle(struct cm_connection *connection)
{
	drop_id(connection);
	connection_leave_loop(connection);
}

/* rdma_cm is done with a connection that the core has disconnected. */
static void finish(struct cm_connection *connection)
{
	connection_make_idle(connection);
	if (connection->is_released)
		connection_free(connection);
}

void connection_fail(struct cm_connection *connection, enum transport_ending ending,
		     const char *cause)
{
	if (connection->is_disconnected) {
		finish(connection);
		return;
	}
	connection->state = CM_ENDED;
	ep_ended(connection->ep, ending, cause, NULL, 0);
}

static void handle_established(struct cm_connection *connection,
			       const struct rdma_conn_param *terms)
{
	bool is_active = connection->state == CM_CONNECTING;

	if (!is_active && connection->state != CM_ACCEPTING)
		return;
	connection->state = CM_CONNECTED;
	knock_leave(&connection->request);
	ep_established(connection->ep, terms->private_data,
		       is_active ? terms->private_data_len : 0);
}

/* InfiniBand and RoCE: the peer has accepted, and waits to hear that this side is ready. */
static void handle_reply(struct cm_connection *connection, const struct rdma_conn_param *terms)
{
	int error = qp_make_ready(connection);

	if (!error && rdma_establish(connection->id))
		error = last_error();
	if (error)
		connection_fail(connection, TRANSPORT_REFUSED,
				cause_of(error, "the peer accepted, and then withdrew"));
	else
		handle_established(connection, terms);
}

/*
 * iWARP has no reason codes, and InfiniBand gives every reject from a process the same one. So a
 * consumer's reject is known by the word that starts its data.
 */
static bool is_consumer_reject(const struct cm_adapter *cm, const struct rdma_cm_event *event)
{
	return (cm->adapter->is_iwarp || event->status == REJECT_BY_CONSUMER) &&
	       has_reject_word(event->param.conn.private_data, event->param.conn.private_data_len);
}

static void handle_reject(struct cm_connection *connection, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *terms = &event->param.conn;

	/* If connected, the peer left before it heard that this side was ready. */
	if (connection->state == CM_CONNECTED) {
		connection_fail(connection, TRANSPORT_CLOSED, NULL);
	} else if (connection->state == CM_ACCEPTING) {
		connection_fail(connection, TRANSPORT_REFUSED, "the caller gave up");
	} else if (is_consumer_reject(connection->cm, event)) {
		connection->state = CM_ENDED;
		ep_ended(connection->ep, TRANSPORT_REJECTED, NULL,
			 (const uint8_t *)terms->private_data + REJECT_WORD_SIZE,
			 terms->private_data_len - REJECT_WORD_SIZE);
	} else if (event->status == REJECT_NO_SERVICE) {
		connection_fail(connection, TRANSPORT_REFUSED, "nothing listens on that port");
	} else if (!request_survives_reject(connection, event)) {
		connection_fail(connection, TRANSPORT_REFUSED, "the peer turned the request away");
	}
}

/*
 * The wire does not say why a connection ended. If the queue pair failed, then on iWARP the device
 * has raised an event, and on InfiniBand and RoCE the queue pair is already in the error state.
 */
static void handle_disconnect(struct cm_connection *connection)
{
	struct transport_adapter *adapter = connection->cm->adapter;

	if (adapter->is_iwarp)
		adapter_read_events(adapter);
	if (!adapter->is_iwarp && ep_has_failed(connection->ep))
		connection_fail(connection, TRANSPORT_BROKEN, "the queue pair failed");
	else
		connection_fail(connection, TRANSPORT_CLOSED, NULL);
}

static void handle_error(struct cm_connection *connection, const struct rdma_cm_event *event)
{
	if (connection->state == CM_CONNECTED)
		ep_ended(connection->ep, TRANSPORT_BROKEN, "the peer can no longer be reached",
			 NULL, 0);
	else if (event->event == RDMA_CM_EVENT_UNREACHABLE)
		connection_fail(connection, TRANSPORT_UNREACHABLE, "the peer did not answer");
	else if (connection->ep->quirks.refuses_early_data && connection->state == CM_CONNECTING)
		connection_fail(connection, TRANSPORT_REFUSED,
				"siw refused the reply, as it does if data follows it too closely");
	else if (connection->cm->adapter->is_iwarp && connection->state == CM_CONNECTING)
		request_failed(connection, -event->status); /* as siw's rdma_connect would have */
	else
		connection_fail(connection, TRANSPORT_REFUSED, "the handshake failed");
}

static void handle_live(struct cm_connection *connection, const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		request_handle_event(connection, event);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		handle_reply(connection, &event->param.conn);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		handle_established(connection, &event->param.conn);
		break;
	case RDMA_CM_EVENT_REJECTED:
		handle_reject(connection, event);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		handle_disconnect(connection);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		handle_error(connection, event);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		connection_fail(connection, TRANSPORT_BROKEN, "the device was removed");
		break;
	default:
		break;
	}
}

static void handle_event(struct event_handler *handler, const struct rdma_cm_event *event)
{
	struct cm_connection *connection = container_of(handler, struct cm_connection, handler);
	bool is_established = event->event == RDMA_CM_EVENT_ESTABLISHED;

	if (event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		return;
	stop_waiting(connection);
	if (!connection->is_disconnected)
		handle_live(connection, event);
	else if (is_established && connection->state == CM_CLOSING)
		rdma_disconnect(connection->id); /* the one that cm_disconnect put off */
	else if (!is_established || connection->state != CM_HALF_CLOSED)
		finish(connection);
}

struct cm_connection *connection_create(struct transport_ep *ep)
{
	struct cm_connection *connection = calloc(1, sizeof(*connection));

	loop_assert_locked(ep->adapter->loop);
	if (!connection)
		return NULL;
	connection->cm = ep->adapter->cm;
	connection->ep = ep;
	connection->handler.handle = handle_event;
	list_init(&connection->request.route_link);
	list_init(&connection->request.survey.link);
	list_append(&connection->cm->connections, &connection->link);
	ep->connection = connection;
	return connection;
}

/* The kernel then stops repeating its reply, and reports the connection as established. */
static void give_up_on_confirmation(struct loop_timer *timer)
{
	rdma_notify(container_of(timer, struct cm_connection, timer)->id, IBV_EVENT_COMM_EST);
}

/*
 * Data has overtaken the peer's confirmation, which is usually close behind. We wait for that
 * before telling rdma_cm ourselves: if either side disconnects just after rdma_notify, Linux
 * blocks rdma_destroy_id for a minute.
 */
void transport_assume_established(struct transport_ep *ep)
{
	struct cm_connection *connection = ep->connection;

	loop_assert_locked(ep->adapter->loop);
	if (!connection || connection->state != CM_ACCEPTING || connection->is_unconfirmed ||
	    ep->adapter->is_iwarp)
		return;
	connection->is_unconfirmed = true;
	connection->cm->unconfirmed++;
	loop_timer_start(ep->adapter->loop, &connection->timer, CONFIRMATION_TIME,
			 give_up_on_confirmation);
}

static void keep_qp(struct cm_connection *connection, enum cm_state state)
{
	connection->state = state;
	connection->cm->kept++;
}

/*
 * An adapter closes TCP in the background, and a halt meanwhile would reset it on irdma. cxgb4
 * refuses that halt, but its library takes it as the cue to flush. Both make ibv_destroy_qp wait.
 */
static bool half_close(struct cm_connection *connection)
{
	struct transport_ep *ep = connection->ep;

	keep_qp(connection, CM_HALF_CLOSED);
	ep->is_established = true; /* rdma_disconnect has waited for that */
	if (ep->quirks.shuts_on_close)
		ep_halt(ep);
	return !ep->quirks.shuts_on_close;
}

/* A halt alone aborts the stream. siw has handed the close to TCP when rdma_disconnect returns. */
static bool disconnect_iwarp(struct cm_connection *connection, bool is_orderly)
{
	bool is_open = connection->state == CM_CONNECTED || connection->state == CM_ACCEPTING;

	if (is_open && connection->ep->quirks.flushes_at_once)
		rdma_disconnect(connection->id);
	else if (is_open && is_orderly && rdma_disconnect(connection->id) == 0)
		return half_close(connection);
	ep_halt(connection->ep);
	if (connection->state == CM_CONNECTING)
		keep_qp(connection, CM_WITHDRAWN);
	else
		connection_make_idle(connection);
	return false;
}

/*
 * The id is kept until the peer answers, since the kernel repeats a disconnect only while it
 * exists. An accept's disconnect is delayed until rdma_cm reports the connection established.
 */
static void disconnect_infiniband(struct cm_connection *connection)
{
	ep_halt(connection->ep);
	if (connection->state == CM_ACCEPTING ||
	    (connection->state == CM_CONNECTED && rdma_disconnect(connection->id) == 0))
		connection->state = CM_CLOSING;
	else
		connection_make_idle(connection);
}

bool cm_disconnect(struct cm_connection *connection, bool is_orderly)
{
	if (connection->is_disconnected)
		return false;
	connection->is_disconnected = true;
	if (connection->cm->adapter->is_iwarp)
		return disconnect_iwarp(connection, is_orderly);
	disconnect_infiniband(connection);
	return false;
}

static void finish_later(struct loop_task *task)
{
	finish(container_of(task, struct cm_connection, task));
}

bool cm_release(struct cm_connection *connection)
{
	const struct transport_adapter *adapter = connection->cm->adapter;

	if (connection->state == CM_CONNECTED && !adapter->is_iwarp) {
		/* Destroying the id tells the peer. Doing that later lets a closing adapter free
		 * all its queue pairs before any peer answers, which halves the time it takes. */
		connection->is_disconnected = true;
		connection->state = CM_CLOSING;
		loop_task_defer(adapter->loop, &connection->task, finish_later);
	} else if (connection->id) {
		cm_disconnect(connection, true);
	}
	connection->is_released = true;
	if (keeps_qp(connection))
		return true;
	connection->ep = NULL;
	if (connection->state != CM_CLOSING)
		finish(connection);
	return false;
}
