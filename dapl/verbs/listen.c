/* The passive side: listeners, and the answers to their callers. */
#include <stdlib.h>
#include <string.h>

#include "dapl/verbs/verbs.h"

struct transport_listener {
	struct service_point *owner;
	struct rdma_cm_id *id;
	struct cm_client client;
};

/* A plain rdma_reject has the consumer's reason code, which is all that an OFA DAPL peer tests.
 * This is the one other code that a process can send. */
static void turn_away(struct rdma_cm_id *id)
{
	rdma_reject_ece(id, NULL, 0);
	rdma_destroy_id(id);
}

static void handle_event(struct cm_client *client, const struct rdma_cm_event *event)
{
	struct transport_listener *listener =
		container_of(client, struct transport_listener, client);
	const struct rdma_conn_param *terms = &event->param.conn;

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
		rdma_destroy_id(listener->id);
		listener->id = NULL;
	}
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return;
	struct transport_caller *caller = malloc(sizeof(*caller));

	if (!caller) {
		turn_away(event->id);
		return;
	}
	/* It may outlive the listener. If it gives up, the accept will find out. */
	event->id->context = NULL;
	*caller = (struct transport_caller){
		.id = event->id,
		.reads_in = terms->responder_resources,
		.reads_out = terms->initiator_depth,
	};
	const struct sockaddr_in *from = &event->id->route.addr.dst_sin;
	struct transport_address peer = ip_address(from->sin_addr, ntohs(from->sin_port));

	core_called(listener->owner, caller, &peer, terms->private_data, terms->private_data_len);
}

int transport_listen(struct transport_adapter *adapter, DAT_CONN_QUAL qualifier,
		     struct service_point *owner, struct transport_listener **listener)
{
	struct transport_listener *created = calloc(1, sizeof(*created));
	struct sockaddr_in address = adapter->address;

	if (!created)
		return ENOMEM;
	created->owner = owner;
	created->client.handle = handle_event;
	address.sin_port = htons(ip_port(qualifier));
	/* A backlog of 0 is the most that the system allows. */
	if (rdma_create_id(adapter->channel, &created->id, &created->client, RDMA_PS_TCP) ||
	    rdma_bind_addr(created->id, (struct sockaddr *)&address) ||
	    rdma_listen(created->id, 0)) {
		/* This is how a clash with a wildcard listener is reported. */
		int error = errno == EADDRNOTAVAIL ? EADDRINUSE : last_error();

		transport_unlisten(created);
		return error;
	}
	*listener = created;
	return 0;
}

void transport_unlisten(struct transport_listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	free(listener);
}

static int send_reply(struct transport_ep *ep, const void *data, uint32_t size)
{
	/* On iWARP the kernel readies the queue pair. */
	int error = ep->is_iwarp ? 0 : ep_make_ready(ep);
	struct rdma_conn_param terms = link_terms(ep, data, size);

	if (error)
		return error;
	return rdma_accept(ep->id, &terms) ? last_error() : 0;
}

int transport_accept(struct transport_ep *ep, struct transport_caller *caller, const void *data,
		     uint32_t size)
{
	ep->id = caller->id;
	ep->id->context = &ep->client;
	ep->state = LINK_ACCEPTING;
	ep->local_port = ntohs(rdma_get_src_port(ep->id));
	/* Programs rely on the caller's read depths standing, whatever this EP asked for. */
	ep->reads_in = MIN(caller->reads_in, ep->adapter->max_reads_in);
	ep->reads_out = MIN(caller->reads_out, ep->adapter->max_reads_out);
	free(caller);
	int error = send_reply(ep, data, size);

	if (error) {
		turn_away(ep->id);
		ep->id = NULL;
		ep->state = LINK_NONE;
		link_end_later(ep, TRANSPORT_REFUSED, cause_of(error, "the caller gave up"));
	}
	return 0;
}

int transport_reject(struct transport_caller *caller, const void *data, uint32_t size)
{
	uint8_t message[REJECT_WORD_SIZE + TRANSPORT_MAX_PRIVATE_DATA] = REJECT_WORD;

	if (size)
		memcpy(message + REJECT_WORD_SIZE, data, size);
	/* It fails if the caller has gone, which is as good. */
	rdma_reject(caller->id, message, REJECT_WORD_SIZE + size);
	rdma_destroy_id(caller->id);
	free(caller);
	return 0;
}

void transport_refuse(struct transport_caller *caller)
{
	turn_away(caller->id);
	free(caller);
}
