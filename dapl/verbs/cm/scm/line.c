/* What the two sides of a call share: its queue pair's terms, and its life once established. */
#include <stdlib.h>

#include "dapl/verbs/cm/scm/scm.h"
#include "util/descriptor.h"

struct line *line_create(const struct cm_connection *start)
{
	struct line *line = calloc(1, sizeof(*line));

	if (line) {
		line->call = *start;
		list_init(&line->neighbour_link);
		line->cm = start->ep->adapter->cm;
	}
	return line;
}

void line_close(struct line *line)
{
	struct loop *loop = line->cm->port.adapter->loop;
	int socket = line->watch.fd;

	loop_timer_stop(loop, &line->timer);
	list_remove(&line->neighbour_link);
	if (line->state == LINE_DOWN)
		return;
	loop_watch_remove(loop, &line->watch);
	descriptor_shut(socket);
	line->state = LINE_DOWN;
}

struct message line_introduce(const struct line *line, enum message_operation operation,
			      const void *data, uint32_t size)
{
	struct message message = call_introduce(&line->call, &line->cm->port);

	message.operation = operation;
	message.routable = line->cm->port.routable;
	message_set_data(&message, data, size);
	return message;
}

/* It gives the adapter's address rather than the socket's, so that the peer can call back. */
void line_sign(const struct line *line, struct message *message)
{
	uint16_t port = line->call.local_port;
	struct transport_address own = ip_address(
		line->cm->address, message->operation == OP_REPLY ? tcp_port(port) : port);

	memcpy(message->second_address, own.bytes, sizeof(message->second_address));
}

/* A peer that is there by TCP may be absent on RoCE, and the device would wait for it. */
static int await_neighbour(struct line *line, const struct path *path)
{
	const struct neighbour *settled = line->settled;

	line->settled = NULL;
	if (settled)
		return settled->error;
	struct neighbour *neighbour = neighbour_open(&line->cm->neighbours, path);

	if (neighbour && neighbour->is_pending)
		list_append(&neighbour->waiters, &line->neighbour_link);
	return neighbour ? neighbour_status(neighbour) : ENOMEM;
}

int line_make_ready(struct line *line, void (*resume)(struct line *line))
{
	const struct port *port = &line->cm->port;
	const struct message *heard = &line->heard;
	struct path path = { port->adapter->is_roce ? 0 : heard->endpoint.lid,
			     line->is_routable ? heard->routable : heard->endpoint.gid,
			     line->is_routable };
	int error = port->adapter->is_roce ? await_neighbour(line, &path) : 0;

	line->state = LINE_ROUTING;
	line->resume = resume;
	return error ? error : call_make_ready(&line->call, port, heard, &path);
}

void lines_resume(struct neighbour *neighbour)
{
	while (!list_is_empty(&neighbour->waiters)) {
		struct line *line =
			container_of(neighbour->waiters.next, struct line, neighbour_link);

		list_remove(&line->neighbour_link);
		line->settled = neighbour;
		line->resume(line);
	}
}

void line_fail(struct line *line, enum transport_ending ending, const char *cause)
{
	line_close(line);
	call_ended(&line->call, ending, cause, NULL, 0);
}

/* Whatever comes now is the end: a disconnect, or the close of a process that has died. */
static void hear_disconnect(struct loop_watch *watch, uint32_t events)
{
	struct line *line = container_of(watch, struct line, watch);

	(void)events;
	line->inbox.size = 0;
	if (socket_receive(watch->fd, &line->inbox, sizeof(line->inbox.bytes)) == EAGAIN)
		return;
	line_close(line);
	call_closed(&line->call);
}

void line_established(struct line *line, const void *data, uint32_t size)
{
	loop_timer_stop(line->cm->port.adapter->loop, &line->timer);
	line->state = LINE_CONNECTED;
	line->watch.ready = hear_disconnect;
	if (call_qp_type(&line->call) == QP_DATAGRAM)
		line_close(line);
	call_established(&line->call, data, size);
}

/* The confirmation was sent before the data, and TCP will bring it. */
void transport_assume_established(struct transport_ep *ep)
{
	(void)ep;
}

/* Unread input would turn the close into a reset, which TCP does not repeat if it is lost. */
static void say_goodbye(struct line *line)
{
	line->inbox.size = 0;
	if (line->state == LINE_ACCEPTING)
		socket_receive(line->watch.fd, &line->inbox, FRAME_WORD);
	frame_write_disconnect(&line->inbox);
	socket_send(line->watch.fd, &line->inbox, MSG_MORE);
}

void handshake_release(struct cm_connection *call)
{
	struct line *line = container_of(call, struct line, call);

	if (line->state == LINE_ACCEPTING || line->state == LINE_CONNECTED)
		say_goodbye(line);
	line_close(line);
	free(line);
}
