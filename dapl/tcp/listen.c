/* Listeners, and their callers up to the end of the MPA request. Under the control lock. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/tcp/adapter.h"
#include "dapl/tcp/local.h"
#include "dapl/tcp/mpa.h"
#include "dapl/tcp/shm.h"
#include "util/log.h"

struct transport_listener {
	struct acceptor acceptor;
	struct acceptor local_acceptor; /* see local.h */
	bool takes_local_calls;
	const struct transport_adapter *adapter;
	struct service_point *owner;
};

static void announce(const struct transport_listener *listener, struct transport_caller *caller)
{
	const struct sockaddr_in *from = &caller->arrival.peer;
	struct transport_address peer = ip_address(from->sin_addr, ntohs(from->sin_port));
	struct wire_greeting *request = &caller->greeting;

	caller->local_port = listener->acceptor.port;
	wire_get_greeting(caller->request.bytes, request);
	if (request->flags & WIRE_MARKERS) {
		log_once(LOG_WARN,
			 "refused a caller that needs MPA markers, which are not supported");
		transport_refuse(caller);
		return;
	}
	core_called(listener->owner, caller, &peer, request->data, request->size);
}

static bool take_request(struct arrival *arrival)
{
	struct transport_caller *caller = container_of(arrival, struct transport_caller, arrival);

	caller->stream = (struct stream){ .ops = &socket_ops, .socket = arrival->socket };
	int error = mpa_read(&caller->stream, &caller->request, false);

	if (error == EAGAIN)
		return false;
	if (error) {
		acceptor_drop(arrival,
			      error == EPROTO ? "it sent no valid MPA request" : "it hung up");
		return true;
	}
	acceptor_hand_over(arrival);
	announce(container_of(arrival->acceptor, struct transport_listener, acceptor), caller);
	return true;
}

/* The request comes in one message with the offer. */
static int read_local_request(const struct transport_listener *listener,
			      struct transport_caller *caller)
{
	struct sockaddr_in *from = &caller->arrival.peer;
	int error = local_take_offer(&caller->stream, from);

	if (error)
		return error;
	if (mpa_read(&caller->stream, &caller->request, false))
		return EPROTO;
	wire_get_greeting(caller->request.bytes, &caller->greeting);
	struct path path = path_from_caller(&listener->adapter->interface, caller->stream.socket,
					    from->sin_addr);

	return path.is_local && !caller->greeting.is_lookup ? 0 : EPROTO;
}

static bool take_local_request(struct arrival *arrival)
{
	struct transport_caller *caller = container_of(arrival, struct transport_caller, arrival);
	const struct transport_listener *listener =
		container_of(arrival->acceptor, struct transport_listener, local_acceptor);
	char text[64];

	caller->stream = (struct stream){ .ops = &socket_ops, .socket = arrival->socket };
	arrival->peer.sin_addr = listener->adapter->interface.address;
	int error = read_local_request(listener, caller);

	if (error == EAGAIN && !caller->stream.shm)
		return false;
	if (error) {
		shm_release(caller->stream.shm);
		acceptor_drop(arrival, strerror_r(error, text, sizeof(text)));
		return true;
	}
	local_note_announced(&caller->stream);
	acceptor_hand_over(arrival);
	announce(listener, caller);
	return true;
}

/* It starts before TCP's, so that a caller that is waiting for the port does not miss it. */
static void listen_locally(struct transport_listener *listener, struct in_addr host)
{
	struct sockaddr_in address = { AF_INET, htons(listener->acceptor.port), host, { 0 } };
	int fd = local_bind(&address);

	listener->local_acceptor = listener->acceptor;
	listener->local_acceptor.read = take_local_request;
	listener->takes_local_calls = fd >= 0 && !acceptor_start(&listener->local_acceptor, fd);
}

static void free_listener(struct transport_listener *listener)
{
	if (listener->takes_local_calls)
		acceptor_stop(&listener->local_acceptor);
	free(listener);
}

int transport_listen(struct transport_adapter *adapter, DAT_CONN_QUAL qualifier,
		     struct service_point *owner, struct transport_listener **listener)
{
	struct path path;
	int error = path_for_listener(&adapter->interface, &path);

	if (error)
		return error;
	struct transport_listener *made = malloc(sizeof(*made));

	if (!made)
		return ENOMEM;
	*made = (struct transport_listener){ .adapter = adapter, .owner = owner };
	made->acceptor = (struct acceptor){ .loop = adapter->loop,
					    .port = ip_port(qualifier),
					    .patience = adapter->handshake_time,
					    .caller_size = sizeof(struct transport_caller),
					    .read = take_request };
	int fd = socket_open(adapter, &path, made->acceptor.port);

	if (fd >= 0 && adapter->shares_memory)
		listen_locally(made, path.source);
	error = fd < 0 ? errno : acceptor_start(&made->acceptor, fd);
	if (error)
		free_listener(made);
	else
		*listener = made;
	return error;
}

void transport_unlisten(struct transport_listener *listener)
{
	acceptor_stop(&listener->acceptor);
	free_listener(listener);
}
