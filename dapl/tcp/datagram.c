/*
 * Sending and receiving datagrams.
 *
 * A device puts a datagram straight into its receive, but here it first waits in the socket's
 * buffer, which a burst would overflow. So after each WINDOW to one destination, the sender marks
 * a datagram and waits for a receipt, which says only that the peer has read that far.
 */
#include "dapl/tcp/datagram.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/io.h"
#include "util/descriptor.h"
#include "util/thread.h"

/* After so long with no receipt, we send to that peer for a time without waiting for any. */
#define RECEIPT_TIME (250 * NS_PER_MS)
#define SILENT_TIME (5 * NS_PER_S)

enum {
	/* As the kernel counts. By default it allows a socket six of these. */
	WINDOW = 64 * 1024,
	KERNEL_OVERHEAD = 1024,
	WANTED_BUFFER = 4 << 20,
	READS_A_TURN = 32,
};

struct outgoing {
	transport_token token;
	struct transport_destination *destination;
	uint32_t qp_number;
	uint32_t length;
	DAT_LMR_TRIPLET segments[];
};

static char sockets; /* for ThreadSanitizer */

/* ---- The socket. As in socket.c, the data path's calls are not libc's. ---- */

static uint32_t enlarge_buffer(int fd)
{
	int size = 0;

	if (!socket_set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, WANTED_BUFFER))
		socket_set_option(fd, SOL_SOCKET, SO_RCVBUF, WANTED_BUFFER);
	getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, &(socklen_t){ sizeof(size) });
	return (uint32_t)size;
}

static int watch(struct transport_ep *ep)
{
	return conn_watch(ep, EPOLLIN | (ep->tx.is_blocked ? EPOLLOUT : 0), false) ? 0 : errno;
}

int datagram_open(struct transport_ep *ep)
{
	struct transport_adapter *adapter = ep->adapter;
	struct sockaddr_in own = { .sin_family = AF_INET, .sin_addr = adapter->interface.address };

	if (!ring_init(&ep->tx.requests, ep->config.request_depth,
		       sizeof(struct outgoing) +
			       ep->config.request_segments * sizeof(DAT_LMR_TRIPLET)))
		return ENOMEM;
	if (!adapter->datagram_key && !random_fill(&adapter->datagram_key, sizeof(uint32_t)))
		return EAGAIN;
	int fd = descriptor_open_ip(SOCK_DGRAM, IPPROTO_UDP);

	if (fd < 0)
		return errno;
	ep->stream = (struct stream){ &socket_ops, fd };
	if (bind(fd, (struct sockaddr *)&own, sizeof(own)))
		return errno == EADDRINUSE ? EAGAIN : errno; /* no port is left */
	/* The serial tells it from an earlier endpoint on the same port. */
	ep->datagram.qp_number = (uint32_t)ep->user.ep << 16 | socket_port(fd);
	ep->datagram.buffer_size = enlarge_buffer(fd);
	ep->state = CONN_DATAGRAM;
	return watch(ep);
}

void datagram_close(struct transport_ep *ep)
{
	loop_task_cancel(ep->adapter->loop, &ep->datagram.start_timer);
	loop_timer_stop(ep->adapter->loop, &ep->datagram.timer);
}

/* False only if the socket has no room. Any other failure is the network's loss. */
static bool transmit(struct transport_ep *ep, const uint8_t *packet, size_t size,
		     const struct sockaddr_in *to)
{
	HAPPENS_BEFORE(sockets);
	return syscall(SYS_sendto, ep->stream.socket, packet, size, MSG_DONTWAIT | MSG_NOSIGNAL, to,
		       sizeof(*to)) >= 0 ||
	       errno != EAGAIN;
}

/* ---- Sending ---- */

static void complete_oldest(struct transport_ep *ep, DAT_DTO_COMPLETION_STATUS status)
{
	const struct outgoing *oldest = ring_at(&ep->tx.requests, 0);
	struct transport_completion completion = { .token = oldest->token, .status = status };

	ring_pop(&ep->tx.requests);
	core_complete(ep->config.request_cq->owner, &completion, 1);
}

static void start_timer(struct loop_task *task);

static void await_receipt(struct transport_ep *ep, const struct wire_datagram *marked)
{
	struct datagram_port *port = &ep->datagram;

	port->awaited = *marked;
	port->awaited_until = clock_now() + RECEIPT_TIME;
	if (!port->is_timed)
		loop_task_defer(ep->adapter->loop, &port->start_timer, start_timer);
	port->is_timed = true;
}

static uint32_t cost_of(const struct outgoing *outgoing)
{
	return 2 * outgoing->length + KERNEL_OVERHEAD; /* buffers come in powers of two */
}

/* 0 if this one is to have none. */
static uint32_t choose_mark(struct datagram_port *port, const struct outgoing *outgoing)
{
	const struct transport_destination *to = outgoing->destination;

	if (load_hint(&to->unread) + cost_of(outgoing) < WINDOW ||
	    clock_now() < load_hint(&to->silent_until))
		return 0;
	port->last_mark = port->last_mark % WIRE_MAX_MARK + 1;
	return port->last_mark;
}

static bool gather(struct transport_ep *ep, const struct outgoing *outgoing, uint8_t *to)
{
	struct span span;

	if (!span_pin_segments(&span, &ep->user, outgoing->segments, 0, outgoing->length,
			       DAT_MEM_PRIV_LOCAL_READ_FLAG))
		return false;
	place_gather(to, &span);
	span_unpin(&span);
	return true;
}

/* One that is marked stays in the ring until its receipt comes, which keeps its destination. */
static void send_oldest(struct transport_ep *ep)
{
	const struct outgoing *oldest = ring_at(&ep->tx.requests, 0);
	struct transport_destination *to = oldest->destination;
	struct wire_datagram header = { .key = to->key,
					.qp_number = oldest->qp_number,
					.mark = choose_mark(&ep->datagram, oldest) };
	struct sockaddr_in address = {
		AF_INET, htons((uint16_t)oldest->qp_number), to->host, { 0 }
	};
	uint8_t packet[WIRE_DATAGRAM_HEAD + DATAGRAM_MTU];

	if (!gather(ep, oldest, packet + wire_put_datagram(packet, &header))) {
		complete_oldest(ep, DAT_DTO_ERR_LOCAL_PROTECTION);
		conn_end(ep, TRANSPORT_BROKEN, "a send named memory that is not registered for it");
	} else if (!transmit(ep, packet, WIRE_DATAGRAM_HEAD + oldest->length, &address)) {
		ep->tx.is_blocked = true;
	} else if (header.mark) {
		await_receipt(ep, &header);
	} else {
		store_hint(&to->unread, MIN(load_hint(&to->unread) + cost_of(oldest), WINDOW));
		complete_oldest(ep, DAT_DTO_SUCCESS);
	}
}

static void push(struct transport_ep *ep)
{
	while (ep->state == CONN_DATAGRAM && ep->tx.requests.count && !ep->tx.is_blocked &&
	       !ep->datagram.awaited.mark)
		send_oldest(ep);
	if (ep->state == CONN_DATAGRAM && watch(ep))
		conn_end(ep, TRANSPORT_BROKEN, "the system cannot watch its socket");
}

static void stop_waiting(struct transport_ep *ep, uint64_t silent_until)
{
	const struct outgoing *marked = ring_at(&ep->tx.requests, 0);

	store_hint(&marked->destination->unread, 0);
	store_hint(&marked->destination->silent_until, silent_until);
	ep->datagram.awaited.mark = 0;
	complete_oldest(ep, DAT_DTO_SUCCESS);
}

static void check_patience(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, datagram.timer);
	struct datagram_port *port = &ep->datagram;

	lock_take(&ep->lock, RANK_CONNECTION);
	conn_serve(ep, EPOLLIN); /* the receipt may have come while this process was stopped */
	uint64_t now = clock_now();

	if (ep->state == CONN_DATAGRAM && port->awaited.mark && now >= port->awaited_until) {
		stop_waiting(ep, now + SILENT_TIME);
		push(ep);
	}
	port->is_timed = ep->state == CONN_DATAGRAM && port->awaited.mark;
	if (port->is_timed)
		loop_timer_start(ep->adapter->loop, timer, port->awaited_until - now,
				 check_patience);
	lock_drop(&ep->lock);
}

static void start_timer(struct loop_task *task)
{
	check_patience(&container_of(task, struct datagram_port, start_timer)->timer);
}

int transport_post_datagram(struct transport_ep *ep, struct transport_request *request,
			    struct transport_destination *destination, uint32_t qp_number)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	if (ep->state == CONN_DATAGRAM) {
		struct outgoing *outgoing = ring_push(&ep->tx.requests);

		*outgoing = (struct outgoing){ request->token, destination, qp_number,
					       request->length };
		for (uint32_t i = 0; i < request->count; i++)
			outgoing->segments[i] = request->segments[i];
		push(ep);
	}
	lock_drop(&ep->lock);
	return 0;
}

void transport_destination_destroy(struct transport_destination *destination)
{
	free(destination);
}

/* ---- Receiving ---- */

static void fail_receive(struct transport_ep *ep, DAT_DTO_COMPLETION_STATUS status,
			 const char *cause)
{
	receive_complete(ep, (struct transport_completion){ .status = status });
	conn_end(ep, TRANSPORT_BROKEN, "%s", cause);
}

static void deliver(struct transport_ep *ep, const uint8_t *bytes, uint32_t length)
{
	struct span span;

	if (!ep->rx.receives.count && !(ep->config.srq && receive_take_shared(ep)))
		return;
	const struct receive *receive = ring_at(&ep->rx.receives, 0);

	if (length > receive->capacity) {
		fail_receive(ep, DAT_DTO_ERR_LOCAL_LENGTH,
			     "a datagram and its 40-byte header were longer than the receive");
	} else if (!span_pin_segments(&span, &ep->user, receive->segments, 0, length,
				      DAT_MEM_PRIV_LOCAL_WRITE_FLAG)) {
		fail_receive(ep, DAT_DTO_ERR_LOCAL_PROTECTION,
			     "a receive named memory that is not registered for it");
	} else {
		receive_begin_publishing(ep);
		place_scatter(&span, bytes, length - MIN(length, PLACE_TAIL));
		span_unpin(&span);
		receive_complete(ep, (struct transport_completion){ .length = length });
	}
}

static void take_receipt(struct transport_ep *ep, const struct wire_datagram *receipt)
{
	const struct wire_datagram *awaited = &ep->datagram.awaited;

	if (awaited->mark && receipt->mark == awaited->mark && receipt->key == awaited->key &&
	    receipt->qp_number == awaited->qp_number)
		stop_waiting(ep, 0);
}

static void send_receipt(struct transport_ep *ep, struct wire_datagram marked,
			 const struct sockaddr_in *to)
{
	uint8_t packet[WIRE_DATAGRAM_HEAD];

	marked.is_receipt = true;
	transmit(ep, packet, wire_put_datagram(packet, &marked), to);
}

/* False if nothing has come. */
static bool read_one(struct transport_ep *ep)
{
	/* Ours ends where the consumer's header does, which the consumer gets as zeroes. */
	uint8_t bytes[TRANSPORT_DATAGRAM_HEADER + DATAGRAM_MTU];
	uint8_t *packet = bytes + TRANSPORT_DATAGRAM_HEADER - WIRE_DATAGRAM_HEAD;
	struct sockaddr_in from;
	struct wire_datagram header;
	long size =
		syscall(SYS_recvfrom, ep->stream.socket, packet, WIRE_DATAGRAM_HEAD + DATAGRAM_MTU,
			MSG_DONTWAIT | MSG_TRUNC, &from, &(socklen_t){ sizeof(from) });

	HAPPENS_AFTER(sockets);
	if (size < 0)
		return false;
	ep->rx.position += (uint64_t)size + KERNEL_OVERHEAD / 4; /* at most what it took up */
	if (size < WIRE_DATAGRAM_HEAD || size > WIRE_DATAGRAM_HEAD + DATAGRAM_MTU)
		return true;
	wire_get_datagram(packet, &header);
	if (header.is_receipt) {
		take_receipt(ep, &header);
	} else if (header.key == ep->adapter->datagram_key &&
		   header.qp_number == ep->datagram.qp_number) {
		memset(bytes, 0, TRANSPORT_DATAGRAM_HEADER);
		deliver(ep, bytes, TRANSPORT_DATAGRAM_HEADER + size - WIRE_DATAGRAM_HEAD);
		if (header.mark)
			send_receipt(ep, header, &from);
	}
	return true;
}

bool datagram_serve(struct transport_ep *ep, uint32_t events)
{
	unsigned int reads = 0;

	while (reads < READS_A_TURN && ep->state == CONN_DATAGRAM && read_one(ep))
		reads++;
	receive_publish(ep);
	if (reads)
		rx_note_input(ep);
	if (events & EPOLLOUT)
		ep->tx.is_blocked = false;
	push(ep);
	return reads;
}

void datagram_drop_input(struct transport_ep *ep)
{
	uint64_t end = ep->rx.position + ep->datagram.buffer_size;

	while (conn_serve(ep, EPOLLIN) && ep->rx.position < end)
		;
}
