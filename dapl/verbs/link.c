/*
 * An endpoint's connection, from the handshake to its end. The core may destroy the endpoint
 * inside any core_ call, so each of those comes last.
 */
#include <string.h>

#include "dapl/verbs/verbs.h"
#include "util/thread.h"

#define CONFIRMATION_TIME (250 * NS_PER_MS)

enum {
	RETRY_COUNT = 7, /* for a missing receive, this means for ever */
	/* InfiniBand's reasons for a reject. */
	REJECT_NO_SERVICE = 8,
	REJECT_BY_CONSUMER = 28,
};

struct rdma_conn_param link_terms(const struct transport_ep *ep, const void *data, uint8_t size)
{
	return (struct rdma_conn_param){
		.private_data = data,
		.private_data_len = size,
		.responder_resources = ep->reads_in,
		.initiator_depth = ep->reads_out,
		.flow_control = 1,
		.retry_count = RETRY_COUNT,
		.rnr_retry_count = RETRY_COUNT,
		.srq = ep->srq != NULL,
		.qp_num = ep->qp->qp_num,
	};
}

DAT_PORT_QUAL transport_local_port(const struct transport_ep *ep)
{
	return ep->local_port;
}

/* The kernel tells the peer, once, whatever the state calls for. */
void link_drop_id(struct transport_ep *ep)
{
	call_join_dialer(ep);
	if (ep->id)
		rdma_destroy_id(ep->id);
	if (ep->state == LINK_WITHDRAWN)
		ep->adapter->withdrawn--;
	ep->id = NULL;
	ep->state = LINK_NONE;
}

static void stop_assuming(struct transport_ep *ep)
{
	ep->adapter->assumed -= ep->is_assumed;
	ep->is_assumed = false;
	loop_timer_stop(ep->adapter->loop, &ep->confirmation);
}

void link_leave_loop(struct transport_ep *ep)
{
	stop_assuming(ep);
	loop_task_cancel(ep->adapter->loop, &ep->ending_task);
	loop_task_cancel(ep->adapter->loop, &ep->call.dialed);
}

/* rdma_cm is done with an endpoint that the core has disconnected. */
static void finish(struct transport_ep *ep)
{
	link_drop_id(ep);
	link_leave_loop(ep);
	if (ep->is_destroyed)
		ep_free(ep);
}

static void finish_later(struct loop_task *task)
{
	finish(container_of(task, struct transport_ep, ending_task));
}

static void stop(struct transport_ep *ep)
{
	ep->is_stopped = true;
	ep->is_silent = true;
	keepalive_stop(ep);
}

/* Destroying the id tells the peer. A closing adapter thus frees all its queue pairs before any
 * peer answers, which takes half the time of disconnecting each in turn. */
void link_abandon(struct transport_ep *ep)
{
	stop(ep);
	ep->state = LINK_CLOSING;
	loop_task_defer(ep->adapter->loop, &ep->ending_task, finish_later);
}

static void end(struct transport_ep *ep, enum transport_ending ending, const char *cause,
		const void *data, uint32_t size)
{
	if (ep->is_silent)
		return;
	ep->is_silent = true;
	if (ep->ending_cause)
		core_ended(ep->owner, ep->ending, ep->ending_cause, NULL, 0);
	else
		core_ended(ep->owner, ending, cause, data, size);
}

static void end_now(struct loop_task *task)
{
	struct transport_ep *ep = container_of(task, struct transport_ep, ending_task);

	end(ep, ep->ending, ep->ending_cause, NULL, 0);
}

void link_end_later(struct transport_ep *ep, enum transport_ending ending, const char *cause)
{
	if (ep->is_silent || ep->ending_cause)
		return;
	ep->ending = ending;
	ep->ending_cause = cause;
	loop_task_defer(ep->adapter->loop, &ep->ending_task, end_now);
}

/* From the loop, when no event will follow. */
void link_call_failed(struct transport_ep *ep, enum transport_ending ending, const char *cause)
{
	if (ep->is_stopped) {
		finish(ep);
		return;
	}
	ep->state = LINK_OVER;
	end(ep, ending, cause, NULL, 0);
}

static void establish(struct transport_ep *ep, const struct rdma_conn_param *terms)
{
	bool is_active = ep->state == LINK_CONNECTING;

	if (!is_active && ep->state != LINK_ACCEPTING)
		return;
	ep->state = LINK_CONNECTED;
	if (ep->is_silent)
		return;
	keepalive_start(ep);
	core_established(ep->owner, terms->private_data, is_active ? terms->private_data_len : 0);
}

/* InfiniBand and RoCE: the peer has accepted, and waits to hear that this side is ready. */
static void confirm(struct transport_ep *ep, const struct rdma_conn_param *terms)
{
	int error = ep_make_ready(ep);

	if (!error && rdma_establish(ep->id))
		error = last_error();
	if (error)
		link_call_failed(ep, TRANSPORT_REFUSED,
				 cause_of(error, "the peer accepted, and then withdrew"));
	else
		establish(ep, terms);
}

/* iWARP has no reason codes, and InfiniBand gives every reject from a process the same one. */
static bool is_consumer_reject(const struct transport_ep *ep, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *terms = &event->param.conn;

	return (ep->is_iwarp || event->status == REJECT_BY_CONSUMER) &&
	       has_reject_word(terms->private_data, terms->private_data_len);
}

static void handle_reject(struct transport_ep *ep, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *terms = &event->param.conn;
	enum link_state state = ep->state;

	ep->state = LINK_OVER;
	if (state == LINK_CONNECTED) /* the peer went before it heard that this side was ready */
		end(ep, TRANSPORT_CLOSED, NULL, NULL, 0);
	else if (state == LINK_ACCEPTING)
		end(ep, TRANSPORT_REFUSED, "the caller gave up", NULL, 0);
	else if (is_consumer_reject(ep, event))
		end(ep, TRANSPORT_REJECTED, NULL,
		    (const uint8_t *)terms->private_data + REJECT_WORD_SIZE,
		    terms->private_data_len - REJECT_WORD_SIZE);
	else if (event->status == REJECT_NO_SERVICE)
		end(ep, TRANSPORT_REFUSED, "nothing listens on that port", NULL, 0);
	else
		end(ep, TRANSPORT_REFUSED, "the peer turned the request away", NULL, 0);
}

/* The wire does not say why. But a queue pair that failed has told the device, or shows it. */
static void handle_disconnect(struct transport_ep *ep)
{
	ep->state = LINK_OVER;
	if (ep->is_iwarp)
		events_read_device(ep->adapter);
	if (!ep->is_iwarp && ep_has_failed(ep))
		end(ep, TRANSPORT_BROKEN, "the queue pair failed", NULL, 0);
	else
		end(ep, TRANSPORT_CLOSED, NULL, NULL, 0);
}

static void handle_error(struct transport_ep *ep, const struct rdma_cm_event *event)
{
	bool is_unreachable = event->event == RDMA_CM_EVENT_UNREACHABLE;

	if (ep->state == LINK_CONNECTED)
		end(ep, TRANSPORT_BROKEN, "the peer can no longer be reached", NULL, 0);
	else if (is_unreachable)
		link_call_failed(ep, TRANSPORT_UNREACHABLE, "the peer did not answer");
	else if (ep->adapter->is_siw && ep->state == LINK_CONNECTING)
		link_call_failed(
			ep, TRANSPORT_REFUSED,
			"siw refused the reply, as it does if data follows it too closely");
	else
		link_call_failed(ep, TRANSPORT_REFUSED, "the handshake failed");
}

static void handle_live(struct transport_ep *ep, const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		call_handle_event(ep, event);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		confirm(ep, &event->param.conn);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		establish(ep, &event->param.conn);
		break;
	case RDMA_CM_EVENT_REJECTED:
		handle_reject(ep, event);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		handle_disconnect(ep);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		handle_error(ep, event);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		link_call_failed(ep, TRANSPORT_BROKEN, "the device was removed");
		break;
	default:
		break;
	}
}

static void handle_stopped(struct transport_ep *ep, const struct rdma_cm_event *event)
{
	/* An accept could not be disconnected until the peer had confirmed it. */
	if (event->event == RDMA_CM_EVENT_ESTABLISHED && ep->state == LINK_CLOSING)
		rdma_disconnect(ep->id);
	else if (event->event != RDMA_CM_EVENT_ADDR_CHANGE)
		finish(ep);
}

void link_handle_event(struct cm_client *client, const struct rdma_cm_event *event)
{
	struct transport_ep *ep = container_of(client, struct transport_ep, client);

	if (event->event != RDMA_CM_EVENT_ADDR_CHANGE)
		stop_assuming(ep);
	if (ep->is_stopped)
		handle_stopped(ep, event);
	else
		handle_live(ep, event);
}

/* The kernel then stops repeating its reply, and reports the connection as established. */
static void do_without_confirmation(struct loop_timer *timer)
{
	rdma_notify(container_of(timer, struct transport_ep, confirmation)->id, IBV_EVENT_COMM_EST);
}

/*
 * The confirmation is most often just behind the data, and is safer to wait for: if either side
 * disconnects on the heels of rdma_notify, Linux holds rdma_destroy_id for a minute.
 */
void transport_assume_established(struct transport_ep *ep)
{
	if (ep->state != LINK_ACCEPTING || ep->is_iwarp || ep->is_assumed)
		return;
	ep->is_assumed = true;
	ep->adapter->assumed++;
	loop_timer_start(ep->adapter->loop, &ep->confirmation, CONFIRMATION_TIME,
			 do_without_confirmation);
}

/* InfiniBand and RoCE: true if an event will follow. An accept waits until it is confirmed. */
static bool begin_closing(struct transport_ep *ep)
{
	return ep->state == LINK_ACCEPTING || rdma_disconnect(ep->id) == 0;
}

/* Neither wire can tell the peer that the ending was a failure. */
void transport_disconnect(struct transport_ep *ep, bool broken)
{
	bool is_open = ep->state == LINK_CONNECTED || ep->state == LINK_ACCEPTING;

	(void)broken;
	if (ep->is_stopped)
		return;
	stop(ep);
	/* On iWARP a halt alone would abort the stream. TCP sees the close through. */
	if (is_open && ep->is_iwarp)
		rdma_disconnect(ep->id);
	ep_halt(ep);
	if (ep->is_iwarp && ep->state == LINK_CONNECTING) {
		ep->state = LINK_WITHDRAWN;
		ep->adapter->withdrawn++;
	} else if (is_open && !ep->is_iwarp && begin_closing(ep)) {
		/* The kernel repeats the request only while the id exists, and says when it stops.
		 */
		ep->state = LINK_CLOSING;
	} else {
		link_drop_id(ep);
		link_leave_loop(ep);
	}
}
