/* The core and the queue pairs, as call.c sees them. */
#include <stdlib.h>

#include "test/unit/handshakes/world.h"

struct private_data private_data_of(const void *bytes, uint32_t size)
{
	struct private_data data = { .size = size };

	REQUIRE(size <= sizeof(data.bytes));
	if (size)
		memcpy(data.bytes, bytes, size);
	return data;
}

/* ---- Calls into the transport ---- */

/* A look-up has no use for its endpoint's zone, so that leads destination_create to the end. */
static void prepare(struct end *end, bool is_active)
{
	end->is_active = is_active;
	end->is_held = true;
	end->is_established = end->has_ended = false;
	end->qp.qp_num = end->qp_number;
	end->ep = (struct transport_ep){ .qp = &end->qp,
					 .adapter = &end->host->adapter,
					 .pz = (void *)end,
					 .reads_in = end->reads_in,
					 .reads_out = end->reads_out };
}

int end_connect(struct end *end, const struct host *to, uint16_t port,
		const struct private_data *data)
{
	struct transport_address peer;

	REQUIRE(!transport_peer_address(&to->address.visible, &(DAT_CONN_QUAL){ port }, &peer));
	prepare(end, true);
	world.depth++;
	int error = end->is_datagram
			    ? transport_lookup_connect(&end->ep, (void *)end, &peer, data->bytes,
						       data->size, &end->lookup)
			    : transport_connect(&end->ep, &peer, data->bytes, data->size);

	world.depth--;
	end->is_held = !error;
	return error;
}

int end_accept(struct end *end, struct transport_caller *caller, const struct private_data *data)
{
	prepare(end, false);
	world.depth++;
	int error = end->is_datagram
			    ? transport_lookup_accept(&end->ep, (void *)end, caller, data->bytes,
						      data->size, &end->lookup)
			    : transport_accept(&end->ep, caller, data->bytes, data->size);

	world.depth--;
	REQUIRE(!error || (is_shortage(error) && !end->ep.connection));
	end->is_held = !error;
	return error;
}

/* The core asks how far a connect came before it withdraws it. */
void end_release(struct end *end)
{
	if (!end->is_held)
		return;
	world.depth++;
	if (end->is_active && !end->is_established)
		REQUIRE((end->is_datagram ? transport_lookup_stage(end->lookup)
					  : transport_connect_stage(&end->ep)) < CONNECT_STAGES);
	end->is_held = false;
	if (end->is_datagram)
		transport_lookup_release(end->lookup);
	else
		cm_disconnect(end->ep.connection, true);
	world.depth--;
}

void request_reject(struct transport_caller *caller, const struct private_data *data)
{
	world.depth++;
	REQUIRE(transport_reject(caller, data->bytes, data->size) == 0);
	world.depth--;
}

void request_refuse(struct transport_caller *caller)
{
	world.depth++;
	transport_refuse(caller);
	world.depth--;
}

/* ---- News ---- */

void core_called(struct service_point *owner, struct transport_caller *caller,
		 const struct transport_address *peer, const void *data, uint32_t size)
{
	REQUIRE(world.is_in_loop && !world.depth);
	world.called(
		&(struct request){ (void *)owner, caller, *peer, private_data_of(data, size) });
}

static void report(struct end *end, const void *data, uint32_t size)
{
	REQUIRE(world.is_in_loop && !world.depth && end->is_held);
	if (!end->is_established || !end->has_ended)
		end->data = private_data_of(data, size);
	if (world.changed)
		world.changed(end);
	if (end->has_ended || end->is_datagram)
		end_release(end);
}

static void establish(struct end *end, const void *data, uint32_t size)
{
	REQUIRE(!end->is_established && !end->has_ended && !end->device_error);
	REQUIRE(end->is_active || !size);
	end->is_established = true;
	report(end, data, size);
}

static void finish(struct end *end, enum transport_ending ending, const void *data, uint32_t size)
{
	REQUIRE(!end->has_ended && end->is_established == (ending == TRANSPORT_CLOSED));
	REQUIRE(ending == TRANSPORT_REJECTED ? end->is_active : !size);
	end->has_ended = true;
	end->ending = ending;
	report(end, data, size);
}

void ep_established(struct transport_ep *ep, const void *data, uint32_t size)
{
	struct end *end = container_of(ep, struct end, ep);

	REQUIRE(end->sending.qp_state == IBV_QPS_RTS);
	establish(end, data, size);
}

void ep_ended(struct transport_ep *ep, enum transport_ending ending, const char *cause,
	      const void *data, uint32_t size)
{
	(void)cause;
	finish(container_of(ep, struct end, ep), ending, data, size);
}

void core_lookup_found(struct lookup *owner, const struct transport_found *found, const void *data,
		       uint32_t size)
{
	struct end *end = (void *)owner;

	REQUIRE(found->destination);
	transport_destination_destroy(found->destination);
	end->peer_qp_number = found->qp_number;
	establish(end, data, size);
}

void core_lookup_failed(struct lookup *owner, enum transport_ending ending, const char *cause,
			const void *data, uint32_t size)
{
	(void)cause;
	finish((void *)owner, ending, data, size);
}

/* ---- Queue pairs ---- */

int ep_modify(struct transport_ep *ep, struct ibv_qp_attr *attributes, int mask)
{
	struct end *end = container_of(ep, struct end, ep);
	bool is_first = attributes->qp_state == IBV_QPS_RTR;
	struct ibv_qp_attr *kept = is_first ? &end->receiving : &end->sending;

	REQUIRE(end->is_held && (mask & IBV_QP_STATE) && kept->qp_state == IBV_QPS_RESET);
	REQUIRE(!is_first ||
		(attributes->path_mtu >= IBV_MTU_256 && attributes->path_mtu <= IBV_MTU_4096));
	if (end->device_error)
		return end->device_error;
	*kept = *attributes;
	end->peer_qp_number = end->receiving.dest_qp_num;
	return 0;
}

void ep_halt(struct transport_ep *ep)
{
	(void)ep;
}

bool ep_has_failed(struct transport_ep *ep)
{
	(void)ep;
	return false;
}

int destination_create(struct transport_pz *pz, struct ibv_ah_attr *path,
		       struct transport_destination **destination)
{
	const struct end *end = (void *)pz;

	(void)path;
	if (end->device_error)
		return end->device_error;
	*destination = malloc(sizeof(**destination));
	return *destination ? 0 : ENOMEM;
}

void transport_destination_destroy(struct transport_destination *destination)
{
	free(destination);
}
