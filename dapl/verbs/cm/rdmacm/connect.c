/* The active side, until its request is sent: the address, the route, then the connect. */
#include "dapl/verbs/cm/rdmacm/rdmacm.h"
#include "util/thread.h"

#define NO_ROUTE "no route to the peer from this adapter"

#define STALE_DELAY (100 * NS_PER_MS)

enum {
	/* On iWARP, rdma_cm picks a local port without asking TCP whether it is free. */
	PORT_ATTEMPTS = 8,
	STALE_ATTEMPTS = 8,
	FIRST_ARP_TIMEOUT_MS = 100,
};

/*
 * rdma_cm can miss a quick ARP reply, and then looks again only when its timeout ends. So a short
 * attempt comes before those that the settings give.
 */
static uint32_t arp_timeout_ms(struct cm_connection *connection)
{
	uint32_t timeout_ms = connection->cm->address_resolver.timeout_ms;
	bool is_first = !connection->request.has_resolved_before;

	connection->request.has_resolved_before = true;
	return is_first ? MIN(timeout_ms, FIRST_ARP_TIMEOUT_MS) : timeout_ms;
}

static int resolve_address(struct cm_connection *connection)
{
	struct cm_adapter *cm = connection->cm;

	if (rdma_create_id(cm->channel, &connection->id, &connection->handler, RDMA_PS_TCP))
		return last_error();
	connection->state = CM_RESOLVING;
	if (cm->type_of_service &&
	    rdma_set_option(connection->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS,
			    &cm->type_of_service, sizeof(cm->type_of_service)))
		return last_error();
	if (rdma_resolve_addr(connection->id, (struct sockaddr *)&cm->address,
			      (struct sockaddr *)&connection->request.peer,
			      arp_timeout_ms(connection)))
		return last_error();
	return 0;
}

int transport_connect(struct transport_ep *ep, const struct transport_address *peer,
		      const void *data, uint32_t size)
{
	int error = route_finder_start(ep->adapter->cm);

	if (error)
		return error;
	struct cm_connection *connection = connection_create(ep);

	if (!connection)
		return ENOMEM;
	struct request *request = &connection->request;

	request->peer = ip_sockaddr(peer);
	request->address_attempts = MAX(connection->cm->address_resolver.attempts, 1) + 1;
	request->route_attempts = connection->cm->route_resolver.attempts;
	request->port_attempts = PORT_ATTEMPTS;
	request->stale_attempts = STALE_ATTEMPTS;
	request->size = size;
	if (size)
		memcpy(request->data, data, size);
	error = resolve_address(connection);
	if (!error)
		return 0;
	connection_make_idle(connection);
	if (is_shortage(error))
		return error;
	ep_end_later(ep, TRANSPORT_UNREACHABLE, NO_ROUTE);
	return 0;
}

static bool can_retry(uint32_t *attempts)
{
	if (*attempts <= 1)
		return false;
	--*attempts;
	return true;
}

/* A shortage on this host does not show that the peer is unreachable. */
static void fail_to_resolve(struct cm_connection *connection, int error, const char *cause)
{
	connection_fail(connection, is_shortage(error) ? TRANSPORT_REFUSED : TRANSPORT_UNREACHABLE,
			cause_of(error, cause));
}

static void start_again(struct cm_connection *connection)
{
	connection_make_idle(connection);
	int error = resolve_address(connection);

	if (error)
		fail_to_resolve(connection, error, NO_ROUTE);
}

void request_lacks_path(struct cm_connection *connection, int error)
{
	fail_to_resolve(connection, error, "no path to the peer");
}

/* Either way, rdma_cm then reports the route as resolved. */
static int find_path(struct cm_connection *connection)
{
	struct ibv_path_data *path = &connection->request.path;

	return path->flags ? path_set(connection->id, path) : route_resolve(connection);
}

static void resolve_route(struct cm_connection *connection)
{
	connection->local_port = ntohs(rdma_get_src_port(connection->id));
	if (connection->id->verbs != connection->cm->context) {
		connection_fail(connection, TRANSPORT_UNREACHABLE, "the route uses another device");
		return;
	}
	int error = find_path(connection);

	if (error)
		request_lacks_path(connection, error);
}

static int send_request(struct cm_connection *connection)
{
	struct rdma_conn_param terms =
		qp_parameters(connection->ep, connection->request.data, connection->request.size);

	return rdma_connect(connection->id, &terms) ? last_error() : 0;
}

void request_failed(struct cm_connection *connection, int error)
{
	bool is_port_taken = error == EADDRINUSE || error == EADDRNOTAVAIL;

	if (is_port_taken && !connection->is_disconnected &&
	    can_retry(&connection->request.port_attempts))
		start_again(connection);
	else if (error == ECONNREFUSED)
		connection_fail(connection, TRANSPORT_REFUSED, "nothing listens on that port");
	else if (error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH)
		connection_fail(connection, TRANSPORT_UNREACHABLE, strerror(error));
	else
		connection_fail(connection, TRANSPORT_REFUSED, cause_of(error, strerror(error)));
}

static void start_again_now(struct loop_timer *timer)
{
	start_again(container_of(timer, struct cm_connection, timer));
}

/*
 * A request is stale if the peer still has a connection to this queue pair's number, as it may
 * after this host has restarted. The peer's kernel ends that one as it rejects ours.
 */
bool request_survives_reject(struct cm_connection *connection, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *terms = &event->param.conn;

	if (event->status == REJECT_STALE && can_retry(&connection->request.stale_attempts)) {
		connection->id->context = NULL; /* or its TIMEWAIT_EXIT would stop the timer */
		loop_timer_start(connection->cm->adapter->loop, &connection->timer, STALE_DELAY,
				 start_again_now);
		return true;
	}
	if (!mtu_take_notice(connection, terms->private_data, terms->private_data_len))
		return false;
	start_again(connection);
	return true;
}

void request_join_dialer(struct request *request)
{
	if (request->is_dialing)
		pthread_join(request->dialer, NULL);
	request->is_dialing = false;
}

static void handle_dialed(struct loop_task *task)
{
	struct cm_connection *connection = container_of(task, struct cm_connection, task);

	request_join_dialer(&connection->request);
	if (connection->request.error)
		request_failed(connection, connection->request.error);
}

/* This thread runs without the control lock. The connection and its endpoint outlive it. */
static void *dial(void *argument)
{
	struct cm_connection *connection = argument;
	struct cm_adapter *cm = connection->cm;

	connection->request.error = send_request(connection);
	lock_take(&cm->dial_lock, RANK_TABLE);
	if (!cm->is_closed)
		loop_task_defer(cm->adapter->loop, &connection->task, handle_dialed);
	lock_drop(&cm->dial_lock);
	return NULL;
}

static void start_request(struct cm_connection *connection)
{
	int error;

	connection->state = CM_CONNECTING;
	if (!shows_tcp_handshake(connection->ep))
		knock_if_slow(connection);
	if (connection->ep->quirks.connect_blocks) {
		error = thread_start(&connection->request.dialer, "dapl-dial", dial, connection);
		connection->request.is_dialing = !error;
	} else {
		error = send_request(connection);
	}
	if (error)
		request_failed(connection, error);
}

void request_has_path(struct cm_connection *connection)
{
	enum mtu_verdict verdict = mtu_check_path(connection);

	if (verdict == MTU_FITS)
		start_request(connection);
	else if (verdict == MTU_TOO_LARGE)
		start_again(connection);
}

void request_handle_event(struct cm_connection *connection, const struct rdma_cm_event *event)
{
	bool timed_out = event->status == -ETIMEDOUT;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		resolve_route(connection);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		request_has_path(connection);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		if (timed_out && can_retry(&connection->request.address_attempts))
			start_again(connection);
		else
			fail_to_resolve(connection, -event->status,
					timed_out ? "no host answers to that address" : NO_ROUTE);
		break;
	default:
		if (timed_out && can_retry(&connection->request.route_attempts))
			resolve_route(connection);
		else
			request_lacks_path(connection, -event->status);
	}
}
