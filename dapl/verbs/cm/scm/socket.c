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

/* No side sends twice without hearing from the other, except to close, so Nagle delays nothing. */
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

/* In one call, because OFA DAPL gives up on a short read. */
int socket_send(int socket, const struct frame *frame, int flags)
{
	ssize_t sent = send(socket, frame->bytes, frame->size, MSG_NOSIGNAL | flags);

	if (sent < 0)
		return errno;
	return (size_t)sent == frame->size ? 0 : ENOBUFS;
}

int socket_receive(int socket, struct frame *frame, size_t most)
{
	ssize_t count = recv(socket, frame->bytes + frame->size, most - frame->size, 0);

	if (count <= 0)
		return count ? errno : EPIPE;
	frame->size += (size_t)count;
	return 0;
}
