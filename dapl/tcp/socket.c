/* The data path's calls go through syscall(), because libc's would be cancellation points. */
#include "dapl/tcp/socket.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/tcp/adapter.h"
#include "dapl/tcp/io.h"
#include "util/descriptor.h"

#define MESSAGE_OF(pieces, count) \
	((struct msghdr){ .msg_iov = (struct iovec *)(pieces), .msg_iovlen = (count) })

static char sockets; /* for ThreadSanitizer */

bool socket_set_option(int fd, int level, int name, uint32_t value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

uint16_t socket_port(int fd)
{
	struct sockaddr_in address = { 0 };
	socklen_t size = sizeof(address);

	getsockname(fd, (struct sockaddr *)&address, &size);
	return ntohs(address.sin_port);
}

int socket_open(const struct transport_adapter *adapter, const struct path *path, uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), path->source, { 0 } };
	int fd = descriptor_open_socket();

	if (fd < 0)
		return -1;
	/* On callers too, or nobody could listen for a minute on the port that one last used. */
	socket_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	socket_set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	keepalive_enable(adapter, fd);
	path_bind_interface(&adapter->interface, path, fd);
	if (!port)
		socket_set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	int error = errno;

	descriptor_close(fd);
	errno = error;
	return -1;
}

static ssize_t socket_send(struct stream *stream, const struct iovec *pieces, size_t count,
			   bool cork)
{
	int flags = MSG_DONTWAIT | MSG_NOSIGNAL | (cork ? MSG_MORE : 0);
	long size;

	HAPPENS_BEFORE(sockets);
	if (count == 1)
		size = syscall(SYS_sendto, stream->socket, pieces->iov_base, pieces->iov_len, flags,
			       NULL, 0);
	else
		size = syscall(SYS_sendmsg, stream->socket, &MESSAGE_OF(pieces, count), flags);
	return size < 0 ? -errno : size;
}

static ssize_t socket_receive(struct stream *stream, const struct iovec *pieces, size_t count)
{
	long size;

	if (count == 1)
		size = syscall(SYS_recvfrom, stream->socket, pieces->iov_base, pieces->iov_len,
			       MSG_DONTWAIT, NULL, NULL);
	else
		size = syscall(SYS_recvmsg, stream->socket, &MESSAGE_OF(pieces, count),
			       MSG_DONTWAIT);
	HAPPENS_AFTER(sockets);
	return size < 0 ? -errno : size;
}

/* Setting the option pushes what is pending, even if it was set already. */
static void socket_uncork(struct stream *stream)
{
	HAPPENS_BEFORE(sockets);
	socket_set_option(stream->socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

/* poll and epoll give their events the same values. */
static uint32_t socket_poll(struct stream *stream, uint32_t events)
{
	struct pollfd watched = { .fd = stream->socket, .events = (short)events };
	struct timespec at_once = { 0 };

	return syscall(SYS_ppoll, &watched, 1, &at_once, NULL, 0) < 0 ? POLLERR : watched.revents;
}

static bool socket_watch(struct stream *stream, int epoll, uint32_t before, uint32_t after,
			 void *owner)
{
	int change = before ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	return !io_watch(epoll, after ? change : EPOLL_CTL_DEL, stream->socket,
			 (struct epoll_event){ .events = after, .data.ptr = owner });
}

static size_t queued(const struct stream *stream, unsigned long queue)
{
	int size = 0;

	ioctl(stream->socket, queue, &size);
	return size;
}

static size_t socket_unread(struct stream *stream)
{
	return queued(stream, SIOCINQ);
}

/* A FIN counts as one byte. */
static size_t socket_in_flight(struct stream *stream)
{
	return queued(stream, SIOCOUTQ);
}

/* This needs Linux 4.0. Older headers lack SOF_TIMESTAMPING_TX_ACK and _OPT_TSONLY. */
static bool socket_report_arrivals(struct stream *stream)
{
	const int on_ack = 1 << 9, without_payload = 1 << 11;

	return socket_set_option(stream->socket, SOL_SOCKET, SO_TIMESTAMPING,
				 on_ack | without_payload);
}

static void socket_clear_reports(struct stream *stream)
{
	struct msghdr report = { 0 };

	while (syscall(SYS_recvmsg, stream->socket, &report, MSG_ERRQUEUE | MSG_DONTWAIT) >= 0 &&
	       (report.msg_flags & MSG_ERRQUEUE))
		;
}

const struct stream_ops socket_ops = {
	.send = socket_send,
	.receive = socket_receive,
	.uncork = socket_uncork,
	.poll = socket_poll,
	.watch = socket_watch,
	.unread = socket_unread,
	.in_flight = socket_in_flight,
	.report_arrivals = socket_report_arrivals,
	.clear_reports = socket_clear_reports,
	.close = linger,
};
