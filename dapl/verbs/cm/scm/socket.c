#include <netinet/tcp.h>

#include "dapl/verbs/cm/scm/scm.h"
#include "util/descriptor.h"

enum {
	PROBE_INTERVAL_S = 5,
	PROBES = 12,
};

static void set_option(int socket, int level, int name, int value)
{
	setsockopt(socket, level, name, &value, sizeof(value));
}

/* Nagle delays nothing: a side sends twice in a row only to close, or behind urgent data. */
int socket_open(void)
{
	int socket = descriptor_open_socket();

	/* On callers too, or nobody could listen for a minute on the port that one last used. */
	if (socket >= 0)
		set_option(socket, SOL_SOCKET, SO_REUSEADDR, true);
	return socket;
}

void socket_probe(int socket, bool is_on)
{
	set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_INTERVAL_S);
	set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_INTERVAL_S);
	set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, PROBES);
	set_option(socket, SOL_SOCKET, SO_KEEPALIVE, is_on);
}

static int send_whole(int socket, const uint8_t *bytes, size_t size, int flags)
{
	ssize_t sent = send(socket, bytes, size, MSG_NOSIGNAL | flags);

	if (sent < 0)
		return errno;
	return (size_t)sent == size ? 0 : ENOBUFS;
}

/* In one call, because OFA DAPL gives up on a short read. */
int socket_send(int socket, const struct frame *frame, int flags)
{
	return send_whole(socket, frame->bytes, frame->size, flags);
}

/*
 * Version 7 would take a request with two bytes of data for its own longer header, and then wait.
 * A read stops at an urgent byte and the next read skips it, so one after the header makes version
 * 7 hang up, as it does for any other size. Later versions read the data as usual.
 *
 * A firewall may clear the urgent flag, and that byte would then pass for data. So another goes
 * first. Left in the stream, it spoils the version, and any listener hangs up.
 */
static int send_with_urgent_bytes(int socket, const struct frame *frame)
{
	int error = send_whole(socket, &(uint8_t){ 0 }, 1, MSG_OOB);

	if (!error)
		error = send_whole(socket, frame->bytes, MESSAGE_HEADER + 1, MSG_OOB);
	if (error)
		return error;
	error = send_whole(socket, frame->bytes + MESSAGE_HEADER, MESSAGE_PADDING, 0);
	return error == EPIPE ? 0 : error; /* it has hung up already, as the next read will show */
}

int socket_send_request(int socket, const struct message *request)
{
	struct frame frame;

	frame_write(&frame, request);
	if (request->size == MESSAGE_PADDING && request->version != VERSION_PADDED)
		return send_with_urgent_bytes(socket, &frame);
	return socket_send(socket, &frame, 0);
}

int socket_receive(int socket, struct frame *frame, size_t most)
{
	ssize_t count = recv(socket, frame->bytes + frame->size, most - frame->size, 0);

	if (count <= 0)
		return count ? errno : EPIPE;
	frame->size += (size_t)count;
	return 0;
}
