/*
 * Closing sockets gently. Closing one with input unread, or still to come, sends a reset and
 * discards its output, which holds the last acks or a Terminate.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/tcp/adapter.h"
#include "dapl/tcp/io.h"
#include "dapl/tcp/socket.h"
#include "util/descriptor.h"
#include "util/thread.h"

#define CHECK_TIME (3 * NS_PER_S)

enum {
	/* If the peer answers but takes nothing for so many checks, we close the socket. */
	MAX_IDLE_CHECKS = 10,
};

struct lingerer {
	struct transport_adapter *adapter;
	struct stream stream;
	struct list link;
	struct loop_watch watch;
	struct loop_timer timer;
	uint8_t idle_checks;
	size_t last_owed;
	size_t sent;
	size_t size;
	uint8_t final_bytes[];
};

static void finish(struct lingerer *lingerer)
{
	loop_watch_remove(lingerer->adapter->loop, &lingerer->watch);
	loop_timer_stop(lingerer->adapter->loop, &lingerer->timer);
	list_remove(&lingerer->link);
	descriptor_shut(lingerer->stream.socket);
	free(lingerer);
}

/* The FIN, which counts as one byte, is not worth waiting for. */
static size_t owed(struct lingerer *lingerer)
{
	size_t size = lingerer->size - lingerer->sent +
		      lingerer->stream.ops->in_flight(&lingerer->stream);

	return size > 1 ? size : 0;
}

/* True once all are sent, and the socket is shut for writing. */
static bool send_final_bytes(struct lingerer *lingerer)
{
	if (lingerer->sent < lingerer->size) {
		size_t left = lingerer->size - lingerer->sent;
		ssize_t sent = stream_send_bytes(&lingerer->stream,
						 lingerer->final_bytes + lingerer->sent, left);

		if (sent != -EAGAIN)
			lingerer->sent += sent < 0 ? left : (size_t)sent;
		if (lingerer->sent < lingerer->size)
			return false;
	}
	shutdown(lingerer->stream.socket, SHUT_WR);
	return true;
}

/* False once the peer has closed too. */
static bool discard_input(struct lingerer *lingerer)
{
	struct iovec room = { scratch_take(lingerer->adapter->rx_scratch, RANK_INPUT),
			      SCRATCH_SIZE };
	ssize_t size = lingerer->stream.ops->receive(&lingerer->stream, &room, 1);

	scratch_return(room.iov_base);
	lingerer->stream.ops->clear_reports(&lingerer->stream);
	return size > 0 || size == -EAGAIN;
}

static void handle_events(struct loop_watch *watch, uint32_t events)
{
	struct lingerer *lingerer = container_of(watch, struct lingerer, watch);

	if ((events & EPOLLOUT) && send_final_bytes(lingerer))
		loop_watch_change(lingerer->adapter->loop, watch, EPOLLIN);
	if (!discard_input(lingerer))
		finish(lingerer);
}

/* The kernel retries an unreachable peer for 15 minutes, but only while the socket is open. */
static bool must_stay_open(struct lingerer *lingerer)
{
	struct stream *stream = &lingerer->stream;
	struct liveness peer = keepalive_inspect(lingerer->adapter, stream->socket);

	if (peer.is_unanswered)
		return !peer.has_expired;
	return stream->ops->in_flight(stream) && lingerer->idle_checks < MAX_IDLE_CHECKS;
}

static void check_progress(struct loop_timer *timer)
{
	struct lingerer *lingerer = container_of(timer, struct lingerer, timer);
	size_t left = owed(lingerer);

	if (left < lingerer->last_owed)
		lingerer->idle_checks = 0;
	else if (lingerer->idle_checks < MAX_IDLE_CHECKS)
		lingerer->idle_checks++;
	lingerer->last_owed = left;
	if (must_stay_open(lingerer))
		loop_timer_start(lingerer->adapter->loop, timer, CHECK_TIME, check_progress);
	else
		finish(lingerer);
}

void linger(struct stream *stream, struct transport_adapter *adapter,
	    const struct iovec *final_bytes, size_t count)
{
	bool is_worthwhile = count && !keepalive_inspect(adapter, stream->socket).has_expired;
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += final_bytes[i].iov_len;
	struct lingerer *lingerer = is_worthwhile ? malloc(sizeof(*lingerer) + size) : NULL;

	if (!lingerer) {
		descriptor_shut(stream->socket);
		return;
	}
	*lingerer = (struct lingerer){ .adapter = adapter, .stream = *stream };
	for (size_t i = 0; i < count; lingerer->size += final_bytes[i++].iov_len)
		if (final_bytes[i].iov_len)
			memcpy(lingerer->final_bytes + lingerer->size, final_bytes[i].iov_base,
			       final_bytes[i].iov_len);
	list_append(&adapter->flushing, &lingerer->link);
	uint32_t events = send_final_bytes(lingerer) ? EPOLLIN : EPOLLIN | EPOLLOUT;

	lingerer->last_owed = owed(lingerer);
	loop_timer_start(adapter->loop, &lingerer->timer, CHECK_TIME, check_progress);
	if (loop_watch_add(adapter->loop, &lingerer->watch, stream->socket, events, handle_events))
		finish(lingerer);
}

bool transport_is_lingering(struct transport_adapter *adapter)
{
	list_for_each(node, &adapter->flushing) {
		struct lingerer *lingerer = container_of(node, struct lingerer, link);

		if (owed(lingerer))
			return true;
		list_remove(node);
		list_append(&adapter->flushed, node);
	}
	return false;
}

void linger_drop_all(struct transport_adapter *adapter)
{
	list_for_each(node, &adapter->flushing)
		finish(container_of(node, struct lingerer, link));
	list_for_each(node, &adapter->flushed)
		finish(container_of(node, struct lingerer, link));
}
