/* The active side: attempts at a TCP connection, the request, and its answer. */
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "dapl/verbs/cm/scm/scm.h"
#include "util/descriptor.h"
#include "util/route.h"

enum {
	RETRIES_IF_RESET = 6
};

static void hear_answer(struct loop_watch *watch, uint32_t events);
static void dial_again(struct loop_timer *timer);

static struct loop *loop_of(const struct line *line)
{
	return line->cm->port.adapter->loop;
}

static bool is_refusal(int error)
{
	return error == ECONNREFUSED || error == ECONNRESET || error == EPIPE;
}

/* A listener resets callers when its backlog is full. */
static bool plan_retry(struct line *line)
{
	int allowed = line->error == ECONNREFUSED ? RETRIES_IF_UNHEARD : RETRIES_IF_RESET;

	if (!is_refusal(line->error) || line->inbox.size || line->retries >= allowed)
		return false;
	/* Version 7 closes on a request that is not in its own form. */
	if (line->error == EPIPE && line->own.version == VERSION_PADDED)
		return false;
	if (line->error == EPIPE)
		line->own.version = VERSION_PADDED;
	loop_timer_start(loop_of(line), &line->timer, call_retry_delay(line->retries++),
			 dial_again);
	return true;
}

static void end_attempt(struct line *line, int error)
{
	line_close(line);
	line->error = error;
	if (plan_retry(line))
		return;
	if (error == ECONNREFUSED)
		call_end_later(&line->call, TRANSPORT_REFUSED,
			       "nothing listens on scm's TCP port, which is that number plus 1000");
	else if (is_refusal(error))
		call_end_later(&line->call, TRANSPORT_REFUSED,
			       "the peer hung up without an answer");
	else if (is_shortage(error) || error == EADDRNOTAVAIL)
		call_end_later(&line->call, TRANSPORT_REFUSED,
			       "this host is out of memory, descriptors or TCP ports");
	else
		call_end_later(&line->call, TRANSPORT_UNREACHABLE, NULL);
}

/* The consumer may take as long as it likes, but its host must still be there. */
static void start_probing(struct loop_timer *timer)
{
	struct line *line = container_of(timer, struct line, timer);

	line->is_probing = true;
	socket_probe(line->watch.fd, true);
}

static int send_request(struct line *line, int socket)
{
	int error = socket_send_request(socket, &line->own);

	if (error)
		return error == EPIPE ? ECONNRESET : error;
	line->state = LINE_ASKING;
	loop_timer_start(loop_of(line), &line->timer, line->cm->patience, start_probing);
	return 0;
}

static void finish_dialing(struct loop_watch *watch, uint32_t events)
{
	struct line *line = container_of(watch, struct line, watch);
	int error = send_request(line, watch->fd);

	(void)events;
	watch->ready = error ? finish_dialing : hear_answer;
	if (!error)
		error = loop_watch_change(loop_of(line), watch, EPOLLIN);
	if (error && error != EAGAIN)
		end_attempt(line, error);
}

static int start_connecting(struct line *line, int socket)
{
	struct sockaddr_in own = { 0 };
	socklen_t size = sizeof(own);

	if (connect(socket, (struct sockaddr *)&line->peer, sizeof(line->peer)) &&
	    errno != EINPROGRESS)
		return errno;
	if (getsockname(socket, (struct sockaddr *)&own, &size))
		return errno;
	line->call.local_port = ntohs(own.sin_port);
	line_sign(line, &line->own);
	return loop_watch_add(loop_of(line), &line->watch, socket, EPOLLOUT, finish_dialing);
}

static int dial(struct line *line)
{
	int socket = socket_open();

	if (socket < 0)
		return errno;
	int error = start_connecting(line, socket);

	line->error = 0;
	line->is_probing = false;
	if (error)
		descriptor_close(socket);
	else
		line->state = LINE_DIALING;
	return error;
}

static void dial_again(struct loop_timer *timer)
{
	struct line *line = container_of(timer, struct line, timer);
	int error = dial(line);

	if (error)
		end_attempt(line, error);
}

int handshake_connect(const struct cm_connection *start, const struct transport_address *peer,
		      const void *data, uint32_t size, struct cm_connection **call)
{
	struct line *line = line_create(start);

	if (!line)
		return ENOMEM;
	line->call.lookup.found.address = *peer;
	line->peer = ip_sockaddr(peer);
	line->peer.sin_port = htons(tcp_port(ntohs(line->peer.sin_port)));
	line->own = line_introduce(line, OP_REQUEST, data, size);
	int error = dial(line);

	if (is_shortage(error) || error == EADDRNOTAVAIL) {
		free(line);
		return error;
	}
	if (error)
		end_attempt(line, error);
	*call = &line->call;
	return 0;
}

/* If the confirmation cannot be sent, the peer has gone, and the socket will show that next. */
static void take_reply(struct line *line)
{
	int error = line_make_ready(line, take_reply);

	if (error == EINPROGRESS)
		return;
	if (error) {
		line_fail(line, TRANSPORT_REFUSED, call_explain_unready(error));
		return;
	}
	if (line->is_probing)
		socket_probe(line->watch.fd, false);
	frame_write_ready(&line->inbox, line->own.version);
	error = socket_send(line->watch.fd, &line->inbox, 0);
	if (is_shortage(error))
		line_fail(line, TRANSPORT_REFUSED, cause_of(error, NULL));
	else
		line_established(line, line->heard.data, line->heard.size);
}

static void take_answer(struct line *line, const struct message *answer)
{
	if (answer->operation == OP_REPLY) {
		line->heard = *answer;
		line->is_routable = port_can_route_to(&line->cm->port, &answer->routable);
		take_reply(line);
	} else if (answer->operation == OP_REJECT) {
		line_close(line);
		call_ended(&line->call, TRANSPORT_REJECTED, NULL, answer->data, answer->size);
	} else {
		line_fail(line, TRANSPORT_REFUSED, "the peer turned the request away");
	}
}

static void hear_answer(struct loop_watch *watch, uint32_t events)
{
	struct line *line = container_of(watch, struct line, watch);
	struct message answer;
	int error = socket_receive(watch->fd, &line->inbox, sizeof(line->inbox.bytes));

	(void)events;
	if (error == EAGAIN)
		return;
	if (line->state == LINE_ROUTING) {
		line_fail(line, TRANSPORT_REFUSED, "the peer accepted, and then withdrew");
		return;
	}
	enum frame_verdict verdict =
		frame_read_answer(&line->inbox, line->own.version, error != 0, &answer);

	if (verdict == FRAME_WHOLE)
		take_answer(line, &answer);
	else if (verdict == FRAME_INVALID)
		line_fail(line, TRANSPORT_REFUSED,
			  "what answered does not speak scm, or is older than OFA DAPL 2.0.32");
	else if (error)
		end_attempt(line, error);
}

static bool is_request_delivered(const struct line *line)
{
	int unacknowledged = 0;

	return line->state == LINE_ASKING && !ioctl(line->watch.fd, SIOCOUTQ, &unacknowledged) &&
	       !unacknowledged;
}

enum connect_stage handshake_stage(struct cm_connection *call)
{
	const struct line *line = container_of(call, struct line, call);
	struct route_ends ends = { .peer = line->peer.sin_addr };

	if (line->state == LINE_ROUTING)
		return STAGE_ADDRESS;
	if (is_request_delivered(line))
		return STAGE_ACCEPT;
	if (line->state == LINE_ASKING || is_refusal(line->error))
		return route_stage(&ends, STAGE_DELIVERY);
	return line->error ? route_stage_after(&ends, line->error)
			   : route_stage(&ends, STAGE_HANDSHAKE);
}
