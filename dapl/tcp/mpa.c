/* Connecting, accepting and rejecting. */
#include "dapl/tcp/mpa.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/local.h"
#include "dapl/tcp/shm.h"
#include "util/descriptor.h"
#include "util/shortage.h"
#include "util/thread.h"

/* How long we hold our output for a caller that should send first but has not. */
#define HOLD_TIME (500 * NS_PER_MS)
#define FIRST_PROBE_TIME (10 * NS_PER_MS)

enum {
	PROBES = 4,
	DEPTH_UNSTATED = 0x3fff, /* a read depth that is left to the consumers */
	LEAST_SEGMENT = 536,
};

int mpa_read(struct stream *stream, struct mpa_buffer *buffer, bool is_reply)
{
	for (;;) {
		size_t wanted = buffer->size < WIRE_GREETING_HEAD
					? WIRE_GREETING_HEAD
					: wire_greeting_size(buffer->bytes, is_reply);

		if (!wanted)
			return EPROTO;
		if (buffer->size == wanted)
			return 0;
		struct iovec rest = { buffer->bytes + buffer->size, wanted - buffer->size };
		ssize_t size = stream->ops->receive(stream, &rest, 1);

		if (size <= 0)
			return size ? (int)-size : ECONNRESET;
		buffer->size += size;
	}
}

/* A new socket has room for any greeting, and siw wants it in one piece. */
static int send_greeting(struct stream *stream, const struct mpa_buffer *buffer)
{
	ssize_t sent = stream_send_bytes(stream, buffer->bytes, buffer->size);

	if (sent < 0)
		return (int)-sent;
	return sent == buffer->size ? 0 : ENOBUFS;
}

void mpa_cancel(struct transport_ep *ep)
{
	loop_watch_remove(ep->adapter->loop, &ep->handshake.watch);
	loop_timer_stop(ep->adapter->loop, &ep->handshake.timer);
}

static void give_up(struct transport_ep *ep, enum transport_ending ending, const char *cause)
{
	mpa_cancel(ep);
	lock_take(&ep->lock, RANK_CONNECTION);
	conn_end(ep, ending, "%s", cause);
	lock_drop(&ep->lock);
}

static void retry_connect(struct loop_timer *timer);

/*
 * We ask for peer-to-peer mode only after a refusal, though we always send a first frame. siw would
 * wait for that frame in a state where a close, as from a connect that timed out, hits a BUG() in
 * its kernel. We offer only an empty write, since an Intel adapter would choose a read if it could.
 */
static void put_request(struct mpa_handshake *handshake, struct wire_greeting request)
{
	request.peer_to_peer = handshake->asks_peer_to_peer;
	request.ready_by_write = handshake->asks_peer_to_peer;
	handshake->buffer.size = wire_put_greeting(handshake->buffer.bytes, &request);
}

static void introduce(const struct mpa_handshake *handshake, struct wire_greeting *greeting)
{
	greeting->is_lookup = handshake->lookup != NULL;
	if (handshake->lookup)
		greeting->identity = handshake->lookup->own;
}

static bool schedule_retry(struct transport_ep *ep, int error)
{
	struct mpa_handshake *handshake = &ep->handshake;
	uint64_t delay = attempt_plan_retry(ep, error);
	struct wire_greeting request;

	if (!delay)
		return false;
	/* No byte of a reply has overwritten the request. */
	struct mpa_buffer previous = handshake->buffer;

	wire_get_greeting(previous.bytes, &request);
	put_request(handshake, request);
	loop_watch_remove(ep->adapter->loop, &handshake->watch);
	loop_timer_start(ep->adapter->loop, &handshake->timer, delay, retry_connect);
	return true;
}

static void fail_connect(struct transport_ep *ep, int error)
{
	char text[64];

	if (schedule_retry(ep, error))
		return;
	if (ep->handshake.lookup && (error == EPROTO || error == ECONNRESET))
		give_up(ep, TRANSPORT_REFUSED,
			"what listens there offers no datagrams, or has gone");
	else if (error == EPROTO)
		give_up(ep, TRANSPORT_REFUSED, "what listens there does not answer in iWARP");
	else if (attempt_is_refusal(error) || is_shortage(error))
		give_up(ep, TRANSPORT_REFUSED, strerror_r(error, text, sizeof(text)));
	else /* EINVAL is for an address that cannot be reached from loopback. */
		give_up(ep, TRANSPORT_UNREACHABLE,
			strerror_r(error == EINVAL ? ENETUNREACH : error, text, sizeof(text)));
}

/* iWARP devices may need each frame to fit in one TCP segment. */
static uint32_t segment_payload(int fd)
{
	int segment = 0;
	socklen_t size = sizeof(segment);

	getsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &segment, &size);
	segment = MAX(segment, LEAST_SEGMENT) - WIRE_UNTAGGED_HEAD - WIRE_MAX_TRAILER;
	return MIN(segment & ~7, WIRE_MAX_PAYLOAD);
}

/* At least one, to confirm sends and writes with. */
static uint32_t wanted_reads_out(const struct transport_ep *ep)
{
	return MAX(1, MIN(ep->config.reads_out, ADAPTER_MAX_READS));
}

static bool wants_crc(const struct transport_ep *ep)
{
	if (ep->adapter->crc == SETTING_CRC_BETWEEN_HOSTS)
		return !ep->handshake.path.is_local;
	return ep->adapter->crc == SETTING_CRC_ALWAYS;
}

/*
 * We send siw no empty read: one that arrives while siw is sending takes on the length and key of
 * that transfer, and often ends the connection. As a listener, siw shows itself by echoing our
 * flags. As a caller, it does not ask for peer-to-peer mode.
 */
static bool may_be_siw(const struct mpa_terms *terms, const struct wire_greeting *peer)
{
	if (peer->is_reply)
		return peer->flags & WIRE_DAPL_NG_REQUEST;
	return terms->peer_speaks_first;
}

static enum confirmation confirmation_for(const struct mpa_terms *terms,
					  const struct wire_greeting *peer)
{
	if (terms->is_dapl_ng && (peer->flags & WIRE_ACKS))
		return CONFIRM_BY_ACK;
	return terms->reads_out && !may_be_siw(terms, peer) ? CONFIRM_BY_READ : CONFIRM_BY_TCP;
}

/* Only this library shares memory, whatever its flags say. */
static struct mpa_terms agree_shared(const struct transport_ep *ep,
				     const struct wire_greeting *peer)
{
	return (struct mpa_terms){ .max_payload = STREAM_PAYLOAD,
				   .reads_out = wanted_reads_out(ep),
				   .confirmation = CONFIRM_BY_ACK,
				   .uses_crc = wants_crc(ep) || (peer->flags & WIRE_CRC),
				   .is_shared = true,
				   .is_dapl_ng = true,
				   .is_initiator = peer->is_reply };
}

static struct mpa_terms agree(const struct transport_ep *ep, const struct wire_greeting *peer)
{
	if (ep->stream.shm)
		return agree_shared(ep, peer);
	struct mpa_terms terms = {
		.max_payload = peer->flags & WIRE_LARGE_FRAMES ? WIRE_MAX_PAYLOAD
							       : segment_payload(ep->stream.socket),
		.reads_out = wanted_reads_out(ep),
		.uses_crc = wants_crc(ep) || (peer->flags & WIRE_CRC),
		.is_dapl_ng =
			peer->flags & (peer->is_reply ? WIRE_DAPL_NG_REPLY : WIRE_DAPL_NG_REQUEST),
		.is_initiator = peer->is_reply,
	};

	terms.peer_speaks_first =
		!peer->is_reply && !peer->peer_to_peer && !terms.is_dapl_ng && !peer->is_lookup;
	/* A dapl-ng that takes no acks needs a read behind each send. */
	if (terms.is_dapl_ng && !(peer->flags & WIRE_ACKS))
		terms.reads_out = ADAPTER_MAX_READS;
	if (peer->flags & WIRE_ENHANCED)
		terms.reads_out = MIN(terms.reads_out, peer->reads_in);
	terms.confirmation = confirmation_for(&terms, peer);
	return terms;
}

static void establish(struct transport_ep *ep, const void *data, uint32_t size)
{
	if (!ep->stream.shm)
		keepalive_watch(ep);
	conn_establish(ep, data, size);
}

DAT_PORT_QUAL transport_local_port(const struct transport_ep *ep)
{
	return ep->handshake.local_port;
}

/* ---- The initiator ---- */

/* siw starts reading just after it replies, and misses earlier input until more arrives. */
static void probe_peer(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, handshake.timer);

	lock_take(&ep->lock, RANK_CONNECTION);
	if (!ep->rx.has_had_input) {
		tx_probe(ep);
		if (++ep->handshake.probes < PROBES)
			loop_timer_start(ep->adapter->loop, timer,
					 FIRST_PROBE_TIME << (2 * ep->handshake.probes),
					 probe_peer);
	}
	lock_drop(&ep->lock);
}

static void refuse_terms(struct transport_ep *ep, const struct wire_greeting *reply,
			 enum wire_fault fault, const char *cause)
{
	uint8_t frame[WIRE_MAX_TERMINATE_FRAME];

	stream_send_bytes(
		&ep->stream, frame,
		wire_put_terminate_frame(frame, fault, NULL, NULL, agree(ep, reply).uses_crc));
	give_up(ep, TRANSPORT_REFUSED, cause);
}

/* One more byte tells the listener that we were still there to be answered. */
static void finish_lookup(struct transport_ep *ep, const struct wire_greeting *reply)
{
	ep->handshake.lookup->peer = reply->identity;
	stream_send_bytes(&ep->stream, "", 1);
	lookup_succeed(ep, reply->data, reply->size);
}

static void take_reply(struct transport_ep *ep)
{
	struct wire_greeting reply;

	wire_get_greeting(ep->handshake.buffer.bytes, &reply);
	if (reply.is_lookup != (ep->handshake.lookup != NULL)) {
		give_up(ep, TRANSPORT_REFUSED, "the peer answered for another kind of endpoint");
	} else if ((reply.flags & WIRE_REJECT) && has_reject_word(reply.data, reply.size)) {
		ep->handshake.reject_data = reply.data + REJECT_WORD_SIZE;
		ep->handshake.reject_size = reply.size - REJECT_WORD_SIZE;
		give_up(ep, TRANSPORT_REJECTED, "");
	} else if (reply.flags & WIRE_REJECT) {
		give_up(ep, TRANSPORT_REFUSED, "the peer's provider turned it away");
	} else if (reply.is_lookup) {
		finish_lookup(ep, &reply);
	} else if (reply.flags & WIRE_MARKERS) {
		give_up(ep, TRANSPORT_REFUSED,
			"the peer needs MPA markers, which are not supported");
	} else if (reply.reads_out > ADAPTER_MAX_READS && reply.reads_out != DEPTH_UNSTATED) {
		refuse_terms(ep, &reply, WIRE_FAULT_READ_DEPTH,
			     "the peer wants more reads in flight than it was offered");
	} else if (reply.peer_to_peer && !reply.ready_by_write) {
		refuse_terms(ep, &reply, WIRE_FAULT_READY_FRAME,
			     "the peer does not take an empty write as \"ready to receive\"");
	} else {
		mpa_cancel(ep);
		ep->terms = agree(ep, &reply);
		if (!ep->terms.is_dapl_ng)
			loop_timer_start(ep->adapter->loop, &ep->handshake.timer, FIRST_PROBE_TIME,
					 probe_peer);
		establish(ep, reply.data, reply.size);
	}
}

/* EAGAIN while TCP is still connecting. */
static int send_request(struct transport_ep *ep)
{
	struct mpa_handshake *handshake = &ep->handshake;
	int error = send_greeting(&ep->stream, &handshake->buffer);

	if (!error) {
		handshake->is_request_sent = true;
		handshake->buffer.size = 0;
	}
	return error;
}

static void continue_connect(struct loop_watch *watch, uint32_t events)
{
	struct transport_ep *ep = container_of(watch, struct transport_ep, handshake.watch);
	int error;

	(void)events;
	if (ep->handshake.is_request_sent) {
		error = mpa_read(&ep->stream, &ep->handshake.buffer, true);
		if (!error)
			take_reply(ep);
	} else {
		error = send_request(ep);
		if (!error)
			error = loop_watch_change(ep->adapter->loop, watch, EPOLLIN);
	}
	if (error && error != EAGAIN)
		fail_connect(ep, error);
}

static void compose_request(struct transport_ep *ep, const void *data, uint32_t size)
{
	struct wire_greeting request = {
		.flags = WIRE_ENHANCED | WIRE_LARGE_FRAMES | WIRE_DAPL_NG_REQUEST | WIRE_ACKS |
			 (wants_crc(ep) ? WIRE_CRC : 0),
		.revision = 2,
		.reads_in = ADAPTER_MAX_READS,
		.reads_out = wanted_reads_out(ep),
		.data = data,
		.size = size,
	};

	introduce(&ep->handshake, &request);
	put_request(&ep->handshake, request);
}

/* An attempt's stream is kept until the next has one. */
static void replace_stream(struct transport_ep *ep, struct stream stream, uint16_t local_port)
{
	if (ep->stream.ops)
		descriptor_close(ep->stream.socket);
	shm_release(ep->stream.shm);
	ep->stream = stream;
	ep->handshake.local_port = local_port;
	ep->handshake.error = 0;
}

static bool call_locally(struct transport_ep *ep)
{
	struct mpa_handshake *handshake = &ep->handshake;
	struct sockaddr_in own = { .sin_family = AF_INET, .sin_addr = handshake->path.source };
	struct sockaddr_in listener = handshake->peer;
	struct iovec request = { handshake->buffer.bytes, handshake->buffer.size };
	struct stream stream;

	if (listener.sin_addr.s_addr == INADDR_ANY)
		listener.sin_addr = own.sin_addr;
	if (!ep->adapter->shares_memory || !handshake->path.is_local || handshake->lookup ||
	    handshake->needs_tcp || !local_call(&own, &listener, &request, &stream))
		return false;
	replace_stream(ep, stream, ntohs(own.sin_port));
	handshake->is_request_sent = true;
	handshake->buffer.size = 0;
	return true;
}

static int start_connect(struct transport_ep *ep)
{
	const struct sockaddr_in *peer = &ep->handshake.peer;

	if (call_locally(ep))
		return loop_watch_add(ep->adapter->loop, &ep->handshake.watch, ep->stream.socket,
				      EPOLLIN, continue_connect);
	int fd = socket_open(ep->adapter, &ep->handshake.path, 0);

	if (fd < 0)
		return errno;
	int error = connect(fd, (const struct sockaddr *)peer, sizeof(*peer)) ? errno : 0;

	if (error == EADDRNOTAVAIL || error == ENOBUFS || error == ENOMEM) {
		descriptor_close(fd);
		return error == EADDRNOTAVAIL ? EAGAIN : error; /* no port is left */
	}
	replace_stream(ep, (struct stream){ .ops = &socket_ops, .socket = fd }, socket_port(fd));
	if (!error || error == EINPROGRESS)
		error = send_request(ep);
	if (!error || error == EAGAIN)
		return loop_watch_add(ep->adapter->loop, &ep->handshake.watch, fd,
				      error ? EPOLLOUT : EPOLLIN, continue_connect);
	fail_connect(ep, error);
	return 0;
}

static void retry_connect(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, handshake.timer);

	if (start_connect(ep))
		give_up(ep, TRANSPORT_REFUSED, "Connection refused");
}

int transport_connect(struct transport_ep *ep, const struct transport_address *peer,
		      const void *data, uint32_t size)
{
	ep->handshake.peer = ip_sockaddr(peer);
	int error = path_to_listener(&ep->adapter->interface, ep->handshake.peer.sin_addr,
				     &ep->handshake.path);

	if (error)
		return error;
	compose_request(ep, data, size);
	return start_connect(ep);
}

/* ---- The responder ---- */

/* A reply has the revision and the mode of the request. */
static struct wire_greeting begin_reply(const struct wire_greeting *request)
{
	bool by_read = request->ready_by_read && !request->ready_by_write;

	return (struct wire_greeting){
		.is_reply = true,
		.is_lookup = request->is_lookup,
		.flags = (request->flags & (WIRE_ENHANCED | WIRE_LARGE_FRAMES | WIRE_CRC)) |
			 (request->flags & WIRE_DAPL_NG_REQUEST ? WIRE_DAPL_NG_REPLY : 0),
		.revision = request->revision,
		.peer_to_peer = request->peer_to_peer,
		.ready_by_write = request->peer_to_peer && !by_read,
		.ready_by_read = request->peer_to_peer && by_read,
		.reads_in =
			request->reads_out == DEPTH_UNSTATED ? DEPTH_UNSTATED : ADAPTER_MAX_READS,
		.reads_out = request->reads_in == DEPTH_UNSTATED ? DEPTH_UNSTATED : 0,
	};
}

static int send_reply(struct transport_caller *caller, const struct wire_greeting *reply)
{
	struct mpa_buffer buffer;

	buffer.size = wire_put_greeting(buffer.bytes, reply);
	return send_greeting(&caller->stream, &buffer);
}

/* 1 if a byte waits, 0 if none does yet, -1 if none will come. */
static int peek_input(int fd)
{
	uint8_t byte;
	ssize_t size = recv(fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT);

	if (size > 0)
		return 1;
	return size < 0 && errno == EAGAIN ? 0 : -1;
}

static void release_hold(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, handshake.timer);

	lock_take(&ep->lock, RANK_CONNECTION);
	ep->tx.is_held = false;
	tx_push(ep);
	lock_drop(&ep->lock);
}

/* The "ready to receive" frame is an empty Write or Read, so it is left for the data path. */
static void continue_accept(struct transport_ep *ep)
{
	int input = peek_input(ep->stream.socket);

	if (input < 0) {
		give_up(ep, TRANSPORT_CLOSED, "the caller has gone");
	} else if (input && ep->handshake.lookup) {
		recv(ep->stream.socket, &(uint8_t){ 0 }, 1,
		     MSG_DONTWAIT); /* or the close would reset */
		lookup_succeed(ep, NULL, 0);
	} else if (input || ep->terms.peer_speaks_first) {
		mpa_cancel(ep);
		if (!ep->terms.is_dapl_ng)
			loop_timer_start(ep->adapter->loop, &ep->handshake.timer, HOLD_TIME,
					 release_hold);
		establish(ep, NULL, 0);
	}
}

static void handle_caller_input(struct loop_watch *watch, uint32_t events)
{
	(void)events;
	continue_accept(container_of(watch, struct transport_ep, handshake.watch));
}

/* Looks once more first: the caller's frame may have come while this process was stopped. */
static void stop_awaiting_caller(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, handshake.timer);

	if (ep->terms.peer_speaks_first || peek_input(ep->stream.socket))
		continue_accept(ep);
	else
		give_up(ep, TRANSPORT_UNREACHABLE, "the caller did not finish the handshake");
}

int transport_accept(struct transport_ep *ep, struct transport_caller *caller, const void *data,
		     uint32_t size)
{
	struct mpa_handshake *handshake = &ep->handshake;
	struct loop *loop = ep->adapter->loop;
	int error = loop_watch_add(loop, &handshake->watch, caller->stream.socket, EPOLLIN,
				   handle_caller_input);

	if (error)
		return error;
	handshake->path = path_from_caller(&ep->adapter->interface, caller->stream.socket,
					   caller->arrival.peer.sin_addr);
	handshake->local_port = caller->local_port;
	ep->stream = caller->stream;
	ep->terms = agree(ep, &caller->greeting);
	struct wire_greeting reply = begin_reply(&caller->greeting);

	reply.flags |= (ep->terms.uses_crc ? WIRE_CRC : 0) | (conn_has_acks(ep) ? WIRE_ACKS : 0);
	if (reply.reads_out != DEPTH_UNSTATED)
		reply.reads_out = ep->terms.reads_out;
	introduce(handshake, &reply);
	reply.data = data;
	reply.size = size;
	/* A caller that sends no "ready to receive" frame is not waited for. */
	uint64_t patience = ep->terms.peer_speaks_first ? 0 : ep->adapter->handshake_time;

	if (send_reply(caller, &reply))
		give_up(ep, TRANSPORT_CLOSED, "the caller has gone");
	else
		loop_timer_start(loop, &handshake->timer, patience, stop_awaiting_caller);
	free(caller);
	return 0;
}

static void turn_away(struct transport_caller *caller, const uint8_t *data, uint32_t size)
{
	struct wire_greeting reply = begin_reply(&caller->greeting);

	reply.flags |= WIRE_REJECT;
	reply.data = data;
	reply.size = size;
	/* A caller sends nothing until it is answered, so closing at once causes no reset. */
	send_reply(caller, &reply);
	descriptor_shut(caller->stream.socket);
	shm_release(caller->stream.shm);
	free(caller);
}

int transport_reject(struct transport_caller *caller, const void *data, uint32_t size)
{
	uint8_t prefixed[MPA_MAX_DATA] = REJECT_WORD;

	if (size)
		memcpy(prefixed + REJECT_WORD_SIZE, data, size);
	turn_away(caller, prefixed, REJECT_WORD_SIZE + size);
	return 0;
}

void transport_refuse(struct transport_caller *caller)
{
	turn_away(caller, NULL, 0);
}
