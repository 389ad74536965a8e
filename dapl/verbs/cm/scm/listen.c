/* The passive side: listeners, the answers to their callers, and the wait for a confirmation. */
#include <stdlib.h>

#include "dapl/verbs/cm/scm/scm.h"
#include "util/acceptor.h"
#include "util/descriptor.h"

enum {
	/* A caller that has been accepted is no stranger, so it gets this many times as long. */
	CONFIRMATION_SHARES = 6
};

struct transport_listener {
	struct acceptor acceptor;
	struct service_point *owner;
};

/* Its socket is not watched until the accept, which finds out if it has gone. */
struct transport_caller {
	struct arrival arrival;
	struct frame inbox;
	struct message request;
	uint16_t local_port;
};

static struct transport_address address_of(const struct transport_caller *caller)
{
	struct sockaddr_in from;

	memcpy(&from, caller->request.second_address, sizeof(from));
	if (from.sin_family != AF_INET || !from.sin_addr.s_addr)
		from = caller->arrival.peer;
	return ip_address(from.sin_addr, ntohs(from.sin_port));
}

static void announce(struct transport_caller *caller)
{
	const struct transport_listener *listener =
		container_of(caller->arrival.acceptor, struct transport_listener, acceptor);
	struct transport_address peer = address_of(caller);

	acceptor_hand_over(&caller->arrival);
	caller->local_port = (uint16_t)(listener->acceptor.port - PORT_OFFSET);
	core_called(listener->owner, caller, &peer, caller->request.data, caller->request.size);
}

static bool take_request(struct arrival *arrival)
{
	struct transport_caller *caller = container_of(arrival, struct transport_caller, arrival);
	int error = socket_receive(arrival->socket, &caller->inbox, sizeof(caller->inbox.bytes));
	enum frame_verdict verdict = frame_read_request(&caller->inbox, &caller->request);

	if (verdict == FRAME_WHOLE)
		announce(caller);
	else if (verdict == FRAME_INVALID)
		acceptor_drop(arrival, "it does not speak scm, or is older than OFA DAPL 2.0.32");
	else if (error && error != EAGAIN)
		acceptor_drop(arrival, "it hung up");
	else
		return false;
	return true;
}

static int start_listening(const struct cm_adapter *cm, struct acceptor *acceptor)
{
	struct sockaddr_in address = { AF_INET, htons(acceptor->port), cm->address, { 0 } };
	int socket = socket_open();

	if (socket < 0)
		return errno;
	if (bind(socket, (struct sockaddr *)&address, sizeof(address)) == 0)
		return acceptor_start(acceptor, socket);
	int error = errno;

	descriptor_close(socket);
	return error;
}

int transport_listen(struct transport_adapter *adapter, DAT_CONN_QUAL qualifier,
		     struct service_point *owner, struct transport_listener **listener)
{
	uint16_t port = tcp_port(ip_port(qualifier));

	if (!port)
		return EINVAL;
	struct transport_listener *created = malloc(sizeof(*created));

	if (!created)
		return ENOMEM;
	created->owner = owner;
	created->acceptor = (struct acceptor){ .loop = adapter->loop,
					       .port = port,
					       .patience = adapter->cm->patience,
					       .caller_size = sizeof(struct transport_caller),
					       .read = take_request };
	int error = start_listening(adapter->cm, &created->acceptor);

	if (error)
		free(created);
	else
		*listener = created;
	return error;
}

void transport_unlisten(struct transport_listener *listener)
{
	acceptor_stop(&listener->acceptor);
	free(listener);
}

bool transport_caller_is_datagram(const struct transport_caller *caller)
{
	return caller->request.endpoint.qp_type == QP_DATAGRAM;
}

/* An answer has the request's version, since version 7 may take no other. */
static int answer(int socket, const struct message *request, struct message *message)
{
	struct frame frame;

	message->version = MIN(request->version, VERSION_CURRENT);
	frame_write(&frame, message);
	return socket_send(socket, &frame, 0);
}

/* The request goes back, as from OFA DAPL. If the caller has gone, there is nobody to tell. */
static int say_no(int socket, const struct message *request, enum message_operation operation,
		  const void *data, uint32_t size)
{
	struct message message = *request;

	message.operation = operation;
	message_set_data(&message, data, size);
	int error = answer(socket, request, &message);

	return is_shortage(error) ? error : 0;
}

static void dismiss(struct transport_caller *caller)
{
	descriptor_shut(caller->arrival.socket);
	free(caller);
}

int transport_reject(struct transport_caller *caller, const void *data, uint32_t size)
{
	int error = say_no(caller->arrival.socket, &caller->request, OP_REJECT, data, size);

	if (!error)
		dismiss(caller);
	return error;
}

void transport_refuse(struct transport_caller *caller)
{
	say_no(caller->arrival.socket, &caller->request, OP_REFUSE, NULL, 0);
	dismiss(caller);
}

/* False if there is no outcome yet. Otherwise the line may have been freed. */
static bool take_confirmation(struct line *line)
{
	int error = socket_receive(line->watch.fd, &line->inbox, FRAME_WORD);
	enum frame_verdict verdict = frame_read_ready(&line->inbox);

	if (verdict == FRAME_WHOLE && line->state == LINE_ACCEPTING)
		line_established(line, NULL, 0);
	else if (verdict != FRAME_UNFINISHED || (error && error != EAGAIN))
		line_fail(line, TRANSPORT_REFUSED, "the caller gave up");
	else
		return false;
	return true;
}

static void hear_confirmation(struct loop_watch *watch, uint32_t events)
{
	(void)events;
	take_confirmation(container_of(watch, struct line, watch));
}

/* It may have come while this process was stopped. */
static void give_up(struct loop_timer *timer)
{
	struct line *line = container_of(timer, struct line, timer);

	if (!take_confirmation(line))
		line_fail(line, TRANSPORT_UNREACHABLE, "the caller did not confirm the accept");
}

static void resume_reply(struct line *line);

/* Two ports on one link may be in different IP subnets. Their first GIDs serve them then. */
static int make_ready(struct line *line)
{
	int error = line_make_ready(line, resume_reply);

	if (!line->is_routable || !error || error == EINPROGRESS || is_shortage(error))
		return error;
	line->is_routable = false;
	return line_make_ready(line, resume_reply);
}

/* A reply that cannot go for any other reason than a shortage shows as the caller's close. */
static int send_reply(struct line *line)
{
	int error = make_ready(line);

	if (error)
		return error == EINPROGRESS ? 0 : error;
	if (!line->is_routable)
		line->own.routable = (struct gid){ 0 };
	line->own.mtu = port_agree_mtu(&line->cm->port, line->heard.mtu);
	line->state = LINE_ACCEPTING;
	line_sign(line, &line->own);
	error = answer(line->watch.fd, &line->heard, &line->own);
	return is_shortage(error) ? error : 0;
}

static void fail_to_reply(struct line *line, int error)
{
	say_no(line->watch.fd, &line->heard, OP_REFUSE, NULL, 0);
	line_close(line);
	call_end_later(&line->call, TRANSPORT_REFUSED, call_explain_unready(error));
}

static void resume_reply(struct line *line)
{
	int error = send_reply(line);

	if (error)
		fail_to_reply(line, error);
}

static void prepare_reply(struct line *line, const struct transport_caller *caller,
			  const void *data, uint32_t size)
{
	line->call.local_port = caller->local_port;
	line->call.lookup.found.address = address_of(caller);
	line->heard = caller->request;
	line->own = line_introduce(line, OP_REPLY, data, size);
	line->is_routable = port_can_route_to(&line->cm->port, &line->heard.routable);
}

/* The socket goes back to the caller. */
static void abandon(struct line *line)
{
	if (line->call.lookup.found.destination)
		transport_destination_destroy(line->call.lookup.found.destination);
	loop_watch_remove(line->cm->port.adapter->loop, &line->watch);
	free(line);
}

int handshake_accept(const struct cm_connection *start, struct transport_caller *caller,
		     const void *data, uint32_t size, struct cm_connection **call)
{
	struct loop *loop = start->ep->adapter->loop;
	struct line *line = line_create(start);

	if (!line)
		return ENOMEM;
	prepare_reply(line, caller, data, size);
	int error = loop_watch_add(loop, &line->watch, caller->arrival.socket, EPOLLIN,
				   hear_confirmation);

	if (!error)
		error = send_reply(line);
	if (is_shortage(error) || !line->watch.ready) {
		abandon(line);
		return error;
	}
	loop_timer_start(loop, &line->timer, CONFIRMATION_SHARES * line->cm->patience, give_up);
	if (error)
		fail_to_reply(line, error);
	free(caller);
	*call = &line->call;
	return 0;
}
