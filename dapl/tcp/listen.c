/* Listeners, and their callers up to the end of the MPA request. Under the control lock. */
#include <errno.h>
#include <stdlib.h>

#include "dapl/tcp/adapter.h"
#include "dapl/tcp/mpa.h"
#include "util/log.h"

struct transport_listener {
	struct acceptor acceptor;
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

	caller->stream = (struct stream){ &socket_ops, arrival->socket };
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
	made->owner = owner;
	made->acceptor = (struct acceptor){ .loop = adapter->loop,
					    .port = ip_port(qualifier),
					    .patience = adapter->handshake_time,
					    .caller_size = sizeof(struct transport_caller),
					    .read = take_request };
	int fd = socket_open(adapter, &path, made->acceptor.port);

	error = fd < 0 ? errno : acceptor_start(&made->acceptor, fd);
	if (error)
		free(made);
	else
		*listener = made;
	return error;
}

void transport_unlisten(struct transport_listener *listener)
{
	acceptor_stop(&listener->acceptor);
	free(listener);
}
