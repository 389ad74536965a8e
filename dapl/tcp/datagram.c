/* A datagram endpoint's socket. As in socket.c, the data path's calls are not libc's. */
#include "dapl/tcp/datagram.h"

#include <errno.h>
#include <linux/errqueue.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/io.h"
#include "util/descriptor.h"
#include "util/thread.h"

enum {
	WANTED_BUFFER = 4 << 20
};

static char sockets; /* for ThreadSanitizer */

static uint32_t enlarge_buffer(int fd)
{
	int size = 0;

	if (!socket_set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, WANTED_BUFFER))
		socket_set_option(fd, SOL_SOCKET, SO_RCVBUF, WANTED_BUFFER);
	getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, &(socklen_t){ sizeof(size) });
	return (uint32_t)size;
}

int datagram_watch(struct transport_ep *ep)
{
	return conn_watch(ep, EPOLLIN | (ep->tx.is_blocked ? EPOLLOUT : 0)) ? 0 : errno;
}

int datagram_open(struct transport_ep *ep)
{
	struct transport_adapter *adapter = ep->adapter;
	struct sockaddr_in own = { .sin_family = AF_INET, .sin_addr = adapter->interface.address };

	if (!datagram_requests_init(ep))
		return ENOMEM;
	if (!adapter->datagram_key && !random_fill(&adapter->datagram_key, sizeof(uint32_t)))
		return EAGAIN;
	int fd = descriptor_open_ip(SOCK_DGRAM, IPPROTO_UDP);

	if (fd < 0)
		return errno;
	ep->stream = (struct stream){ .ops = &socket_ops, .socket = fd };
	if (bind(fd, (struct sockaddr *)&own, sizeof(own)))
		return errno == EADDRINUSE ? EAGAIN : errno; /* no port is left */
	socket_set_option(fd, IPPROTO_IP, IP_RECVERR, true);
	/* The endpoint's serial tells it from an earlier one on the same port. */
	ep->datagram.own = (struct wire_endpoint){ adapter->datagram_key,
						   (uint32_t)ep->user.ep << 16 | socket_port(fd) };
	/* Should even that recur, peers must not take this one's datagrams for repeats. */
	ep->datagram.last_serial = clock_now();
	ep->datagram.buffer_size = enlarge_buffer(fd);
	ep->state = CONN_DATAGRAM;
	return datagram_watch(ep);
}

void datagram_close(struct transport_ep *ep)
{
	loop_task_cancel(ep->adapter->loop, &ep->datagram.start_timer);
	loop_timer_stop(ep->adapter->loop, &ep->datagram.timer);
	peer_set_clear(&ep->datagram.senders);
	peer_set_clear(&ep->datagram.flows);
}

/* The first try may only report that an earlier packet was refused. */
bool datagram_transmit(struct transport_ep *ep, const uint8_t *packet, size_t size,
		       const struct sockaddr_in *to)
{
	HAPPENS_BEFORE(sockets);
	for (int tries = 0; tries < 2; tries++) {
		if (syscall(SYS_sendto, ep->stream.socket, packet, size,
			    MSG_DONTWAIT | MSG_NOSIGNAL, to, sizeof(*to)) >= 0)
			return true;
		if (errno == EAGAIN)
			return false;
	}
	return true;
}

long datagram_receive(struct transport_ep *ep, uint8_t *packet, size_t room,
		      struct sockaddr_in *from)
{
	long size = syscall(SYS_recvfrom, ep->stream.socket, packet, room, MSG_DONTWAIT | MSG_TRUNC,
			    from, &(socklen_t){ sizeof(*from) });

	HAPPENS_AFTER(sockets);
	return size;
}

/* As ip(7) lays it out. */
struct error_report {
	struct sock_extended_err error;
	struct sockaddr_in reporter;
};

static struct error_report report_of(struct msghdr *message)
{
	struct error_report report = { 0 };

	for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part))
		if (part->cmsg_level == IPPROTO_IP && part->cmsg_type == IP_RECVERR)
			memcpy(&report, CMSG_DATA(part), sizeof(report));
	return report;
}

bool datagram_read_error(struct transport_ep *ep, struct datagram_refusal *refusal)
{
	uint8_t head[WIRE_DATAGRAM_HEAD];
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct error_report))];
	struct msghdr message = { .msg_iov = &(struct iovec){ head, sizeof(head) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	long size = syscall(SYS_recvmsg, ep->stream.socket, &message, MSG_ERRQUEUE | MSG_DONTWAIT);

	*refusal = (struct datagram_refusal){ 0 };
	if (size != WIRE_DATAGRAM_HEAD)
		return size >= 0;
	struct error_report report = report_of(&message);
	uint32_t error = report.error.ee_errno;

	refusal->reporter = report.reporter.sin_addr;
	if (error == ECONNREFUSED || error == EHOSTUNREACH || error == ENETUNREACH)
		wire_get_datagram(head, &refusal->header);
	return true;
}
