/*
 * A device reports nothing between a request and its reply, so a firewall and a stopped server look
 * alike. When a reply is slow we therefore knock: we ask the peer's host something that it answers
 * without the program. On iWARP that is a TCP handshake, and otherwise a look-up of a datagram
 * service on port 0. The answer only words the message of a connect that fails.
 */
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "dapl/verbs/cm/rdmacm/rdmacm.h"
#include "util/descriptor.h"
#include "util/thread.h"

#define ANSWER_TIME (250 * NS_PER_MS)

/* Connects to one listener share a knock that is younger than their requests. */
struct knock {
	struct cm_adapter *cm;
	struct list link;
	struct sockaddr_in peer;
	uint64_t began;
	uint32_t users;
	bool was_sent;
	bool is_answered;

	struct loop_watch watch; /* iWARP's */
	struct rdma_cm_id *id;
	struct event_handler handler;
	struct ibv_path_data path;
};

static void stop(struct knock *knock)
{
	if (knock->id)
		rdma_destroy_id(knock->id);
	knock->id = NULL;
	if (!knock->watch.ready)
		return;
	int socket = knock->watch.fd;

	loop_watch_remove(knock->cm->adapter->loop, &knock->watch);
	descriptor_close(socket);
}

static void handshake_over(struct loop_watch *watch, uint32_t events)
{
	struct knock *knock = container_of(watch, struct knock, watch);
	int error = 0;

	(void)events;
	getsockopt(watch->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	knock->is_answered = !error || error == ECONNREFUSED || error == ECONNRESET;
	stop(knock);
}

/*
 * This delays the handshake's last ACK, and makes the close a reset that overtakes it. The listener
 * then never sees a connection: one that closes with no request can crash siw before Linux 6.6.
 */
static bool leave_unfinished(int socket)
{
	const struct linger at_once = { .l_onoff = true };

	return !setsockopt(socket, IPPROTO_TCP, TCP_QUICKACK, &(int){ false }, sizeof(int)) &&
	       !setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
}

static void begin_handshake(struct knock *knock)
{
	const struct cm_adapter *cm = knock->cm;
	int socket = descriptor_open_socket();

	if (socket < 0)
		return;
	knock->was_sent =
		leave_unfinished(socket) &&
		!bind(socket, (const struct sockaddr *)&cm->address, sizeof(cm->address)) &&
		(!connect(socket, (struct sockaddr *)&knock->peer, sizeof(knock->peer)) ||
		 errno == EINPROGRESS) &&
		!loop_watch_add(cm->adapter->loop, &knock->watch, socket, EPOLLOUT, handshake_over);
	if (!knock->was_sent)
		descriptor_close(socket);
}

/* True if another event will follow. The peer's refusal has a status above 0. */
static bool advance_look_up(struct knock *knock, const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return !path_set(knock->id, &knock->path);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		knock->was_sent = !rdma_connect(knock->id, &(struct rdma_conn_param){ 0 });
		return knock->was_sent;
	case RDMA_CM_EVENT_UNREACHABLE:
		knock->is_answered = event->status > 0;
		return false;
	default:
		return event->event == RDMA_CM_EVENT_ADDR_CHANGE;
	}
}

static void handle_event(struct event_handler *handler, const struct rdma_cm_event *event)
{
	struct knock *knock = container_of(handler, struct knock, handler);

	if (!advance_look_up(knock, event))
		stop(knock);
}

/* It takes the request's path, so that it asks neither ibacm nor the subnet manager. */
static void begin_look_up(struct knock *knock, const struct ibv_sa_path_rec *path)
{
	struct cm_adapter *cm = knock->cm;
	struct sockaddr_in host = { .sin_family = AF_INET, .sin_addr = knock->peer.sin_addr };

	knock->path = path_with_mtu(path, path->mtu);
	knock->handler.handle = handle_event;
	if (rdma_create_id(cm->channel, &knock->id, &knock->handler, RDMA_PS_UDP) ||
	    rdma_resolve_addr(knock->id, (struct sockaddr *)&cm->address, (struct sockaddr *)&host,
			      cm->address_resolver.timeout_ms))
		stop(knock);
}

static struct knock *find_recent(const struct cm_adapter *cm, const struct sockaddr_in *peer)
{
	uint64_t now = clock_now();

	for (struct list *node = cm->knocks.prev; node != &cm->knocks; node = node->prev) {
		struct knock *knock = container_of(node, struct knock, link);

		if (now - knock->began >= ANSWER_TIME)
			break;
		if (knock->peer.sin_addr.s_addr == peer->sin_addr.s_addr &&
		    knock->peer.sin_port == peer->sin_port)
			return knock;
	}
	return NULL;
}

static struct knock *begin(const struct cm_connection *connection)
{
	struct cm_adapter *cm = connection->cm;
	struct knock *knock = malloc(sizeof(*knock));

	if (!knock)
		return NULL;
	*knock = (struct knock){ .cm = cm, .peer = connection->request.peer, .began = clock_now() };
	list_append(&cm->knocks, &knock->link);
	if (cm->adapter->is_iwarp)
		begin_handshake(knock);
	else if (connection->id->route.num_paths)
		begin_look_up(knock, connection->id->route.path_rec);
	return knock;
}

static void join(struct loop_timer *timer)
{
	struct cm_connection *connection = container_of(timer, struct cm_connection, timer);

	if (connection->is_disconnected)
		return;
	struct knock *knock = find_recent(connection->cm, &connection->request.peer);

	if (!knock)
		knock = begin(connection);
	if (knock)
		knock->users++;
	connection->request.knock = knock;
}

void knock_if_slow(struct cm_connection *connection)
{
	loop_timer_start(connection->cm->adapter->loop, &connection->timer, ANSWER_TIME, join);
}

void knock_leave(struct request *request)
{
	struct knock *knock = request->knock;

	request->knock = NULL;
	if (!knock || --knock->users)
		return;
	stop(knock);
	list_remove(&knock->link);
	free(knock);
}

enum connect_stage knock_stage(const struct request *request)
{
	const struct knock *knock = request->knock;

	if (knock && knock->is_answered)
		return STAGE_ACCEPT;
	if (!knock || !knock->was_sent || clock_now() - knock->began < ANSWER_TIME)
		return STAGE_ANSWER;
	return knock->cm->adapter->is_iwarp ? STAGE_HANDSHAKE : STAGE_HOST;
}
