/* Listeners, and their callers up to the end of the MPA request. Under the control lock. */
#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/tcp/adapter.h"
#include "dapl/tcp/mpa.h"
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

struct transport_listener {
	struct transport_adapter *adapter;
	struct service_point *owner;
	uint16_t port;
	struct loop_watch watch;
	struct loop_timer pause;
	struct list unfinished; /* oldest first */
	uint32_t unfinished_count;
};

static void resume(struct loop_timer *timer)
{
	struct transport_listener *listener = container_of(timer, struct transport_listener, pause);

	loop_timer_stop(listener->adapter->loop, timer);
	loop_watch_change(listener->adapter->loop, &listener->watch, EPOLLIN);
}

/* Callers wait in the backlog. This needs a timer, as no event says that a descriptor is free. */
static void pause_accepting(struct transport_listener *listener)
{
	loop_watch_change(listener->adapter->loop, &listener->watch, 0);
	loop_timer_start(listener->adapter->loop, &listener->pause, PAUSE_TIME, resume);
}

static void detach(struct transport_caller *caller)
{
	struct transport_listener *listener = caller->listener;

	loop_watch_remove(listener->adapter->loop, &caller->watch);
	loop_timer_stop(listener->adapter->loop, &caller->deadline);
	list_remove(&caller->link);
	listener->unfinished_count--;
	if (listener->pause.expired)
		resume(&listener->pause);
}

static void drop(struct transport_caller *caller, const char *cause)
{
	char address[INET_ADDRSTRLEN];

	log_line(LOG_CM, "dropped a caller from %s on port %u: %s",
		 inet_ntop(AF_INET, &caller->peer.sin_addr, address, sizeof(address)),
		 caller->local_port, cause);
	detach(caller);
	socket_close(caller->stream.socket);
	free(caller);
}

/* False if the caller is still unfinished; otherwise it may have been freed. */
static bool take_request(struct transport_caller *caller)
{
	int error = mpa_read(&caller->stream, &caller->request, false);
	struct wire_greeting *request = &caller->greeting;

	if (error == EAGAIN)
		return false;
	if (error) {
		drop(caller, error == EPROTO ? "it sent no valid MPA request" : "it hung up");
		return true;
	}
	detach(caller);
	wire_get_greeting(caller->request.bytes, request);
	if (request->flags & WIRE_MARKERS) {
		log_once(LOG_WARN,
			 "refused a caller that needs MPA markers, which are not supported");
		transport_refuse(caller);
		return true;
	}
	struct transport_address peer =
		ip_address(caller->peer.sin_addr, ntohs(caller->peer.sin_port));

	core_called(caller->listener->owner, caller, &peer, request->data, request->size);
	return true;
}

static void read_request(struct loop_watch *watch, uint32_t events)
{
	(void)events;
	take_request(container_of(watch, struct transport_caller, watch));
}

/* Reads once more first: the request may have come while this process was stopped. */
static void read_or_drop(struct transport_caller *caller, const char *cause)
{
	if (!take_request(caller))
		drop(caller, cause);
}

static void expire(struct loop_timer *timer)
{
	read_or_drop(container_of(timer, struct transport_caller, deadline),
		     "no request came in time");
}

static bool drop_oldest(struct transport_listener *listener)
{
	if (list_is_empty(&listener->unfinished))
		return false;
	struct transport_caller *oldest =
		container_of(listener->unfinished.next, struct transport_caller, link);

	if (clock_now() - oldest->arrival < listener->adapter->handshake_time / CROWDED_SHARE)
		return false;
	read_or_drop(oldest, "no request came, and others are waiting");
	return true;
}

static int accept_one(struct transport_listener *listener)
{
	struct transport_adapter *adapter = listener->adapter;
	struct transport_caller *caller = calloc(1, sizeof(*caller));

	if (!caller)
		return ENOMEM;
	int fd = descriptor_accept(listener->watch.fd, &caller->peer);
	int error =
		fd < 0 ? errno
		       : loop_watch_add(adapter->loop, &caller->watch, fd, EPOLLIN, read_request);

	if (error) {
		if (fd >= 0)
			socket_close(fd);
		free(caller);
		return error;
	}
	caller->stream = (struct stream){ &socket_ops, fd };
	caller->listener = listener;
	caller->local_port = listener->port;
	caller->arrival = clock_now();
	list_append(&listener->unfinished, &caller->link);
	listener->unfinished_count++;
	loop_timer_start(adapter->loop, &caller->deadline, adapter->handshake_time, expire);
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
	struct transport_listener *listener = container_of(watch, struct transport_listener, watch);
	char text[64];

	(void)events;
	for (int i = 0; i < ACCEPTS_A_TURN; i++) {
		bool is_full = listener->unfinished_count == MAX_UNFINISHED;
		int error = is_full ? EBUSY : accept_one(listener);

		if (!error || is_callers_fault(error))
			continue;
		if (error == EAGAIN || i > 0 || drop_oldest(listener))
			return;
		if (!is_full)
			log_once(LOG_WARN, "callers on port %u must wait: %s", listener->port,
				 strerror_r(error, text, sizeof(text)));
		pause_accepting(listener);
		return;
	}
}

int transport_listen(struct transport_adapter *adapter, DAT_CONN_QUAL qualifier,
		     struct service_point *owner, struct transport_listener **listener)
{
	uint16_t port = ip_port(qualifier);
	struct path path;
	int error = path_for_listener(&adapter->interface, &path);

	if (error)
		return error;
	struct transport_listener *made = calloc(1, sizeof(*made));

	if (!made)
		return ENOMEM;
	int fd = socket_open(adapter, &path, port);

	error = fd < 0 || listen(fd, INT_MAX) ? errno : 0;
	if (!error)
		error = loop_watch_add(adapter->loop, &made->watch, fd, EPOLLIN, accept_callers);
	if (error) {
		if (fd >= 0)
			descriptor_close(fd);
		free(made);
		return error;
	}
	made->adapter = adapter;
	made->owner = owner;
	made->port = port;
	list_init(&made->unfinished);
	*listener = made;
	return 0;
}

void transport_unlisten(struct transport_listener *listener)
{
	list_for_each(node, &listener->unfinished)
		drop(container_of(node, struct transport_caller, link), "the listener was freed");
	loop_timer_stop(listener->adapter->loop, &listener->pause);
	loop_watch_remove(listener->adapter->loop, &listener->watch);
	socket_close(listener->watch.fd);
	free(listener);
}
