/*
 * The byte stream under the iWARP framing: reliable, ordered and two-way. The MPA handshake runs on
 * a socket's stream. If it has brought shared memory, that kind takes over in conn_establish.
 *
 * The calls are made under the connection's lock or, outside its open state, the control lock. None
 * blocks, and none but `close` is a cancellation point. stream_recall has rules of its own.
 */
#ifndef DAPL_TCP_STREAM_H
#define DAPL_TCP_STREAM_H

#include <sys/epoll.h>
#include <sys/uio.h>

#include "dapl/tcp/wire.h"
#include "dapl/transport.h"

struct stream {
	const struct stream_ops *ops; /* NULL while there is no stream */
	/* Every kind keeps the handshake's socket, which shows the peer's death. */
	int socket;
	struct shm *shm; /* NULL for a plain socket */
};

struct stream_ops {
	/*
	 * These two return a count of bytes or a negated errno value, -EAGAIN if none can move now.
	 * Corked bytes may wait for the next send, `uncork` or `close`. A receive of 0 is the end.
	 * Shared memory has the calls further down in their place.
	 */
	ssize_t (*send)(struct stream *stream, const struct iovec *pieces, size_t count, bool cork);
	ssize_t (*receive)(struct stream *stream, const struct iovec *pieces, size_t count);
	void (*uncork)(struct stream *stream);

	/* Those of epoll's `events` that hold now, with EPOLLERR or EPOLLHUP after a failure. */
	uint32_t (*poll)(struct stream *stream, uint32_t events);
	/* Changes the events for which the set `epoll` reports `owner`. Either may be 0. */
	bool (*watch)(struct stream *stream, int epoll, uint32_t before, uint32_t after,
		      void *owner);

	/* How many bytes have arrived and wait to be received. */
	size_t (*unread)(struct stream *stream);
	/* How many of the bytes sent have yet to reach the peer's host. */
	size_t (*in_flight)(struct stream *stream);
	/* Only for CONFIRM_BY_TCP: each send's arrival raises EPOLLERR, until it is cleared. */
	bool (*report_arrivals)(struct stream *stream);
	void (*clear_reports)(struct stream *stream);

	/*
	 * Under the control lock. Copies the final bytes and delivers them in the background, after
	 * all that was sent. With a `count` of 0 it closes at once, and output may be lost.
	 */
	void (*close)(struct stream *stream, struct transport_adapter *adapter,
		      const struct iovec *final_bytes, size_t count);
};

static inline ssize_t stream_send_bytes(struct stream *stream, const void *bytes, size_t size)
{
	return stream->ops->send(stream, &(struct iovec){ (void *)bytes, size }, 1, false);
}

/* ---- Only in shared memory, where frames are made and read in place ---- */

enum {
	STREAM_PAYLOAD =
		16 * 1024,  /* the most in a frame: the peer starts on one as we fill the next */
	STREAM_FRAMES = 76, /* the most that can wait to be read */
};

/* For any one frame. Once it has said no, room rings the bell, until stream_rest. */
bool stream_has_room(struct stream *stream);
void stream_rest(struct stream *stream);
uint8_t *stream_claim(struct stream *stream, uint32_t size);
void stream_commit(struct stream *stream, uint32_t size);

bool stream_has_input(const struct stream *stream);
/* The same, after looking for a fraction of a microsecond. */
bool stream_has_input_soon(const struct stream *stream);
/* Returns as `receive` does, or -EPROTO for garbage. The bytes may change as they are read. */
ssize_t stream_peek(struct stream *stream, const uint8_t **bytes);
void stream_consume(struct stream *stream);

/* Acks take no frames. A promise counts as one if this process ends before it has made that. */
void stream_promise(struct stream *stream, uint64_t placed);
/* Also gives back the room of all that was consumed. With no `ack` it does only that. */
void stream_acknowledge(struct stream *stream, const struct wire_ack *ack);
/* Each frame also carries our latest ack's position. This is that of the one last peeked at. */
uint64_t stream_carried_ack(const struct stream *stream);
/* Looking at this slows the peer's next stream_acknowledge. */
struct wire_ack stream_latest_ack(struct stream *stream);

/* The peer rings at most once for each time that it is asked to, and that makes epoll report it. */
void stream_want_bell(struct stream *stream, bool wants);
void stream_answer_bell(struct stream *stream);

/* Frees its buffers' pages, unless they have been used since the last try. True if it did. */
bool stream_trim(struct stream *stream);
bool stream_may_trim(const struct stream *stream);

enum stream_loan {
	LOAN_UNANSWERED,
	LOAN_TAKEN,
	LOAN_DECLINED,   /* it has no receive yet, or the lender took it back */
	LOAN_REFUSED,    /* the kernel does not let the peer read our memory */
	LOAN_FELL_SHORT, /* the peer's own memory is not mapped */
	LOAN_GARBLED,
};

/* Comes before the frame that makes a loan. There is one at a time. */
void stream_lend(struct stream *stream);
enum stream_loan stream_loan_answer(const struct stream *stream);
/* Needs no lock. It may wait briefly for a copy that is under way, and no later one counts. */
void stream_recall(struct stream *stream);
/* Of the frame that was last peeked at. */
bool stream_is_loan(const struct stream *stream);
/* Copies the peer's loan to the pieces, or declines it if there are none. Returns our answer. */
enum stream_loan stream_borrow(struct stream *stream, const struct wire_loan *loan,
			       const struct iovec *pieces, size_t count);

#endif
