#include "util/acceptor.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "util/descriptor.h"
#include "util/log.h"
#include "util/thread.h"

#define PAUSE_TIME (50 * NS_PER_MS)

enum {
	MAX_UNFINISHED = 512,
	ACCEPTS_A_TURN = 32,
	/* When the list is full, a caller gets only a tenth of the time for its request. */
	CROWDED_SHARE = 10,
};

static void resume(struct loop_timer *timer)
{
	struct acceptor *acceptor = container_of(timer, struct acceptor, pause);

	loop_timer_stop(acceptor->loop, timer);
	loop_watch_change(acceptor->loop, &acceptor->watch, EPOLLIN);
}

/* Callers wait in the backlog. This needs a timer, as no event says that a descriptor is free. */
static void pause_accepting(struct acceptor *acceptor)
{
	loop_watch_change(acceptor->loop, &acceptor->watch, 0);
	loop_timer_start(acceptor->loop, &acceptor->pause, PAUSE_TIME, resume);
}

void acceptor_hand_over(struct arrival *arrival)
{
	struct acceptor *acceptor = arrival->acceptor;

	loop_watch_remove(acceptor->loop, &arrival->watch);
	loop_timer_stop(acceptor->loop, &arrival->deadline);
	list_remove(&arrival->link);
	acceptor->unfinished_count--;
	if (acceptor->pause.expired)
		resume(&acceptor->pause);
}

void acceptor_drop(struct arrival *arrival, const char *cause)
{
	char address[INET_ADDRSTRLEN];

	log_line(LOG_CM, "dropped a caller from %s on port %u: %s",
		 inet_ntop(AF_INET, &arrival->peer.sin_addr, address, sizeof(address)),
		 arrival->acceptor->port, cause);
	acceptor_hand_over(arrival);
	descriptor_shut(arrival->socket);
	free(arrival);
}

static void read_request(struct loop_watch *watch, uint32_t events)
{
	struct arrival *arrival = container_of(watch, struct arrival, watch);

	(void)events;
	arrival->acceptor->read(arrival);
}

/* Reads once more first: the request may have come while this process was stopped. */
static void read_or_drop(struct arrival *arrival, const char *cause)
{
	if (!arrival->acceptor->read(arrival))
		acceptor_drop(arrival, cause);
}

static void expire(struct loop_timer *timer)
{
	read_or_drop(container_of(timer, struct arrival, deadline), "no request came in time");
}

static bool drop_oldest(struct acceptor *acceptor)
{
	if (list_is_empty(&acceptor->unfinished))
		return false;
	struct arrival *oldest = container_of(acceptor->unfinished.next, struct arrival, link);

	if (clock_now() - oldest->time < acceptor->patience / CROWDED_SHARE)
		return false;
	read_or_drop(oldest, "no request came, and others are waiting");
	return true;
}

static int accept_one(struct acceptor *acceptor)
{
	struct arrival *arrival = calloc(1, acceptor->caller_size);

	if (!arrival)
		return ENOMEM;
	int fd = descriptor_accept(acceptor->watch.fd, &arrival->peer);
	int error =
		fd < 0 ? errno
		       : loop_watch_add(acceptor->loop, &arrival->watch, fd, EPOLLIN, read_request);

	if (error) {
		if (fd >= 0)
			descriptor_shut(fd);
		free(arrival);
		return error;
	}
	arrival->socket = fd;
	arrival->acceptor = acceptor;
	arrival->time = clock_now();
	list_append(&acceptor->unfinished, &arrival->link);
	acceptor->unfinished_count++;
	loop_timer_start(acceptor->loop, &arrival->deadline, acceptor->patience, expire);
	return 0;
}

/* accept(2) passes on the network errors of a caller that it has taken from the backlog. */
static bool is_callers_fault(int error)
{
	switch (error) {
	case ECONNABORTED:
	case EHOSTDOWN:
	case EHOSTUNREACH:
	case ENETDOWN:
	case ENETUNREACH:
	case ENONET:
	case ENOPROTOOPT:
	case EOPNOTSUPP:
	case EPROTO:
		return true;
	default:
		return false;
	}
}

/* Only in the first round is a caller sure to be waiting, so only then is another dropped. */
static void accept_callers(struct loop_watch *watch, uint32_t events)
{
	struct acceptor *acceptor = container_of(watch, struct acceptor, watch);
	char text[64];

	(void)events;
	for (int i = 0; i < ACCEPTS_A_TURN; i++) {
		bool is_full = acceptor->unfinished_count == MAX_UNFINISHED;
		int error = is_full ? EBUSY : accept_one(acceptor);

		if (!error || is_callers_fault(error))
			continue;
		if (error == EAGAIN || i > 0 || drop_oldest(acceptor))
			return;
		if (!is_full)
			log_once(LOG_WARN, "callers on port %u must wait: %s", acceptor->port,
				 strerror_r(error, text, sizeof(text)));
		pause_accepting(acceptor);
		return;
	}
}

int acceptor_start(struct acceptor *acceptor, int socket)
{
	int error = listen(socket, INT_MAX) ? errno : 0;

	list_init(&acceptor->unfinished);
	if (!error)
		error = loop_watch_add(acceptor->loop, &acceptor->watch, socket, EPOLLIN,
				       accept_callers);
	if (error)
		descriptor_close(socket);
	return error;
}

void acceptor_stop(struct acceptor *acceptor)
{
	list_for_each(node, &acceptor->unfinished)
		acceptor_drop(container_of(node, struct arrival, link), "the listener was freed");
	loop_timer_stop(acceptor->loop, &acceptor->pause);
	loop_watch_remove(acceptor->loop, &acceptor->watch);
	descriptor_shut(acceptor->watch.fd);
}
