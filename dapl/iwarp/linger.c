#include "dapl/iwarp/linger.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/iwarp/adapter.h"
#include "dapl/iwarp/io.h"
#include "dapl/iwarp/keepalive.h"
#include "dapl/util/descriptor.h"

#define CHECK_TIME (3 * NS_PER_S)

enum {
	/* A peer that answers, but takes nothing for so many checks, is left to the kernel. */
	PATIENT_CHECKS = 10,
};

struct lingerer {
	struct transport_adapter *adapter;
	struct list link;
	struct loop_watch watch;
	struct loop_timer timer;
	struct wire_parser parser;
	bool is_kin;
	bool is_past_grace;
	uint8_t idle_checks;
	size_t last_owed;
	size_t sent;
	size_t size;
	uint8_t last_words[];
};

static size_t queued(int fd, unsigned long which)
{
	int size = 0;

	return ioctl(fd, which, &size) ? 0 : size;
}

bool linger_is_unconfirmed(int fd)
{
	return queued(fd, SIOCOUTQ);
}

void linger_not(int fd)
{
	shutdown(fd, SHUT_RDWR);
	descriptor_close(fd);
}

/* With no `list`, only takes it off its own. */
static void file_under(struct lingerer *lingerer, struct list *list)
{
	lock_take(&lingerer->adapter->linger_lock);
	list_remove(&lingerer->link);
	if (list)
		list_append(list, &lingerer->link);
	lock_drop(&lingerer->adapter->linger_lock);
}

static void finish(struct lingerer *lingerer)
{
	loop_watch_remove(lingerer->adapter->loop, &lingerer->watch);
	loop_timer_stop(lingerer->adapter->loop, &lingerer->timer);
	file_under(lingerer, NULL);
	linger_not(lingerer->watch.fd);
	free(lingerer);
}

/* The FIN, which counts as one byte, is not worth waiting for. */
static size_t owed(const struct lingerer *lingerer)
{
	size_t size = lingerer->size - lingerer->sent + queued(lingerer->watch.fd, SIOCOUTQ);

	return size > 1 ? size : 0;
}

/* True once there is no more to say. */
static bool speak(struct lingerer *lingerer)
{
	if (lingerer->sent < lingerer->size) {
		size_t left = lingerer->size - lingerer->sent;
		ssize_t sent = io_send_bytes(lingerer->watch.fd,
					     lingerer->last_words + lingerer->sent, left);

		if (sent != -EAGAIN)
			lingerer->sent += sent < 0 ? left : (size_t)sent;
		if (lingerer->sent < lingerer->size)
			return false;
	}
	shutdown(lingerer->watch.fd, SHUT_WR);
	return true;
}

static bool is_nudge(const struct wire_header *header)
{
	return header->opcode == WIRE_WRITE && !header->length && !header->offset;
}

static bool find_nudge(struct wire_parser *parser, struct wire_bytes input)
{
	bool found = false;

	for (;;) {
		struct wire_bytes piece;
		enum wire_event event = wire_parse(parser, &input, &piece);

		if (event == WIRE_HUNGRY || event == WIRE_BAD)
			return found;
		if (event == WIRE_WHOLE || event == WIRE_END)
			found = found || is_nudge(&parser->header);
	}
}

/* Sends a reset, even if a forked child holds the socket too. */
static void abort_connection(int fd)
{
	const struct sockaddr nobody = { .sa_family = AF_UNSPEC };

	(void)!connect(fd, &nobody, sizeof(nobody));
}

/*
 * False once there is nothing to wait for. Our kin nudges when it has stopped reading and a grace
 * time has passed with no receive posted. It would then drop our sends if it knew of the close,
 * which is stuck behind them: only a reset can pass.
 */
static bool discard_input(struct lingerer *lingerer)
{
	int fd = lingerer->watch.fd;
	struct iovec room = { scratch_take(lingerer->adapter->rx_scratch), SCRATCH_SIZE };
	ssize_t size = io_receive(fd, &room, 1);
	bool is_nudged = size > 0 && lingerer->is_kin &&
			 find_nudge(&lingerer->parser, (struct wire_bytes){ room.iov_base, size });

	scratch_return(room.iov_base);
	if (is_nudged && lingerer->is_past_grace && owed(lingerer)) {
		abort_connection(fd);
		return false;
	}
	return size > 0 || size == -EAGAIN;
}

static void attend(struct loop_watch *watch, uint32_t events)
{
	struct lingerer *lingerer = container_of(watch, struct lingerer, watch);

	if ((events & EPOLLOUT) && speak(lingerer))
		loop_watch_change(lingerer->adapter->loop, watch, EPOLLIN);
	if (!discard_input(lingerer))
		finish(lingerer);
}

/* The kernel tries an unreachable peer for a quarter of an hour, but only if the socket is open. */
static bool is_worth_keeping(const struct lingerer *lingerer)
{
	int fd = lingerer->watch.fd;

	if (keepalive_is_unanswered(fd))
		return !keepalive_has_expired(lingerer->adapter, fd);
	return linger_is_unconfirmed(fd) && lingerer->idle_checks < PATIENT_CHECKS;
}

static void check_progress(struct loop_timer *timer)
{
	struct lingerer *lingerer = container_of(timer, struct lingerer, timer);
	size_t left = owed(lingerer);

	if (left < lingerer->last_owed)
		lingerer->idle_checks = 0;
	else if (lingerer->idle_checks < PATIENT_CHECKS)
		lingerer->idle_checks++;
	lingerer->last_owed = left;
	if (is_worth_keeping(lingerer))
		loop_timer_start(lingerer->adapter->loop, timer, CHECK_TIME, check_progress);
	else
		finish(lingerer);
}

static void end_grace(struct loop_timer *timer)
{
	struct lingerer *lingerer = container_of(timer, struct lingerer, timer);

	lingerer->is_past_grace = true;
	loop_timer_start(lingerer->adapter->loop, timer, CHECK_TIME - LINGER_GRACE_TIME,
			 check_progress);
}

void linger(struct transport_adapter *adapter, int fd, const struct iovec *last_words, size_t count,
	    const struct wire_parser *parser)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += last_words[i].iov_len;
	struct lingerer *lingerer = malloc(sizeof(*lingerer) + size);

	if (!lingerer) {
		linger_not(fd);
		return;
	}
	*lingerer = (struct lingerer){ .adapter = adapter, .watch.fd = fd, .is_kin = parser };
	if (parser)
		lingerer->parser = *parser;
	for (size_t i = 0; i < count; lingerer->size += last_words[i++].iov_len)
		if (last_words[i].iov_len)
			memcpy(lingerer->last_words + lingerer->size, last_words[i].iov_base,
			       last_words[i].iov_len);
	list_init(&lingerer->link);
	uint32_t events = speak(lingerer) ? EPOLLIN : EPOLLIN | EPOLLOUT;

	lingerer->last_owed = owed(lingerer);
	loop_timer_start(adapter->loop, &lingerer->timer, LINGER_GRACE_TIME, end_grace);
	if (loop_watch_add(adapter->loop, &lingerer->watch, fd, events, attend))
		finish(lingerer);
	else
		file_under(lingerer, &adapter->owing);
}

bool transport_is_lingering(struct transport_adapter *adapter)
{
	list_for_each(node, &adapter->owing) {
		struct lingerer *lingerer = container_of(node, struct lingerer, link);

		if (owed(lingerer))
			return true;
		file_under(lingerer, &adapter->settled);
	}
	return false;
}

void linger_drop_all(struct transport_adapter *adapter)
{
	list_for_each(node, &adapter->owing)
		finish(container_of(node, struct lingerer, link));
	list_for_each(node, &adapter->settled)
		finish(container_of(node, struct lingerer, link));
}

/* Not a cancellation point. */
static int await(int fd, short events, uint64_t time)
{
	struct pollfd watched = { fd, events, 0 };
	struct timespec limit = clock_timespec(time);

	return (int)syscall(SYS_ppoll, &watched, 1, &limit, NULL, 0);
}

bool linger_peer_has_closed(int fd)
{
	return await(fd, POLLRDHUP, 0) > 0;
}

static void await_until(int fd, short events, uint64_t deadline)
{
	for (uint64_t now = clock_now(); now < deadline; now = clock_now())
		if (await(fd, events, deadline - now) >= 0 || errno != EINTR)
			return;
}

void linger_until_sent(int fd, uint64_t deadline)
{
	int one = 1;

	if (!queued(fd, SIOCOUTQNSD))
		return;
	/* It now counts as writable only when nothing is left unsent. */
	setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &one, sizeof(one));
	await_until(fd, POLLOUT | POLLRDHUP, deadline);
}

/* A socket that has been shut always counts as writable, so these wait for the peer's close. */
void linger_until_all_sent(struct transport_adapter *adapter, uint64_t deadline)
{
	list_for_each(node, &adapter->owing) {
		int fd = container_of(node, struct lingerer, link)->watch.fd;

		if (queued(fd, SIOCOUTQNSD) > 1)
			await_until(fd, POLLRDHUP, deadline);
	}
}
