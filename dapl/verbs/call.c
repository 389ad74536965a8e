/* The active side, until its request is sent: the address, the route, then the connect. */
#include <string.h>

#include "dapl/verbs/verbs.h"
#include "util/thread.h"

/* On iWARP, rdma_cm picks a local port without asking TCP whether it is free. */
enum {
	PORT_ATTEMPTS = 8
};

static int resolve_address(struct transport_ep *ep)
{
	struct transport_adapter *adapter = ep->adapter;

	if (rdma_create_id(adapter->channel, &ep->id, &ep->client, RDMA_PS_TCP))
		return last_error();
	ep->state = LINK_RESOLVING;
	if (adapter->type_of_service &&
	    rdma_set_option(ep->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &adapter->type_of_service,
			    sizeof(adapter->type_of_service)))
		return last_error();
	if (rdma_resolve_addr(ep->id, (struct sockaddr *)&adapter->address,
			      (struct sockaddr *)&ep->call.peer,
			      adapter->address_resolver.timeout_ms))
		return last_error();
	return 0;
}

int transport_connect(struct transport_ep *ep, const struct transport_address *peer,
		      const void *data, uint32_t size)
{
	struct call *call = &ep->call;

	call->peer = ip_sockaddr(peer);
	call->address_attempts = ep->adapter->address_resolver.attempts;
	call->route_attempts = ep->adapter->route_resolver.attempts;
	call->port_attempts = PORT_ATTEMPTS;
	call->size = size;
	if (size)
		memcpy(call->data, data, size);
	int error = resolve_address(ep);

	if (!error)
		return 0;
	link_drop_id(ep);
	if (is_shortage(error))
		return error;
	link_end_later(ep, TRANSPORT_UNREACHABLE, "no route to the peer from this adapter");
	return 0;
}

static bool can_retry(uint32_t *attempts)
{
	if (*attempts <= 1)
		return false;
	--*attempts;
	return true;
}

/* A shortage here says nothing of whether the peer can be reached. */
static void fail_to_resolve(struct transport_ep *ep, int error, const char *cause)
{
	link_call_failed(ep, is_shortage(error) ? TRANSPORT_REFUSED : TRANSPORT_UNREACHABLE,
			 cause_of(error, cause));
}

static void start_again(struct transport_ep *ep)
{
	link_drop_id(ep);
	int error = resolve_address(ep);

	if (error)
		fail_to_resolve(ep, error, "no route to the peer from this adapter");
}

static void resolve_route(struct transport_ep *ep)
{
	const struct transport_adapter *adapter = ep->adapter;

	ep->local_port = ntohs(rdma_get_src_port(ep->id));
	if (ep->id->verbs != adapter->cm_context)
		link_call_failed(ep, TRANSPORT_UNREACHABLE, "the route uses another device");
	else if (rdma_resolve_route(ep->id, adapter->route_resolver.timeout_ms))
		fail_to_resolve(ep, errno, "no path to the peer");
}

static int send_request(struct transport_ep *ep)
{
	struct rdma_conn_param terms = link_terms(ep, ep->call.data, ep->call.size);

	return rdma_connect(ep->id, &terms) ? last_error() : 0;
}

static void handle_unsent(struct transport_ep *ep, int error)
{
	bool is_port_taken = error == EADDRINUSE || error == EADDRNOTAVAIL;

	if (is_port_taken && !ep->is_stopped && can_retry(&ep->call.port_attempts))
		start_again(ep);
	else if (error == ECONNREFUSED)
		link_call_failed(ep, TRANSPORT_REFUSED, "nothing listens on that port");
	else if (error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH)
		link_call_failed(ep, TRANSPORT_UNREACHABLE, strerror(error));
	else
		link_call_failed(ep, TRANSPORT_REFUSED, cause_of(error, strerror(error)));
}

void call_join_dialer(struct transport_ep *ep)
{
	if (ep->call.is_dialing)
		pthread_join(ep->call.dialer, NULL);
	ep->call.is_dialing = false;
}

static void handle_dialed(struct loop_task *task)
{
	struct transport_ep *ep = container_of(task, struct transport_ep, call.dialed);

	call_join_dialer(ep);
	if (ep->call.error)
		handle_unsent(ep, ep->call.error);
}

/* A thread of its own, with no lock: the endpoint is not freed until it is joined. */
static void *dial(void *argument)
{
	struct transport_ep *ep = argument;
	struct transport_adapter *adapter = ep->adapter;

	ep->call.error = send_request(ep);
	lock_take(&adapter->dial_lock, RANK_TABLE);
	if (!adapter->is_closed)
		loop_task_defer(adapter->loop, &ep->call.dialed, handle_dialed);
	lock_drop(&adapter->dial_lock);
	return NULL;
}

/* siw's rdma_connect waits for TCP's handshake, which a silent peer draws out for minutes. */
static void request(struct transport_ep *ep)
{
	int error;

	ep->state = LINK_CONNECTING;
	if (ep->is_iwarp) {
		error = thread_start(&ep->call.dialer, "dapl-dial", dial, ep);
		ep->call.is_dialing = !error;
	} else {
		error = send_request(ep);
	}
	if (error)
		handle_unsent(ep, error);
}

void call_handle_event(struct transport_ep *ep, const struct rdma_cm_event *event)
{
	bool timed_out = event->status == -ETIMEDOUT;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		resolve_route(ep);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		request(ep);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		if (timed_out && can_retry(&ep->call.address_attempts))
			start_again(ep);
		else
			fail_to_resolve(ep, -event->status,
					timed_out ? "no host answers to that address"
						  : "no route to the peer from this adapter");
		break;
	default:
		if (timed_out && can_retry(&ep->call.route_attempts))
			resolve_route(ep);
		else
			fail_to_resolve(ep, -event->status, "no path to the peer");
	}
}
