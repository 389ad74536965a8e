#include "dapl/verbs/cm/port/call.h"

enum {
	FIRST_PSN = 1, /* it is not exchanged */
	ENDLESS_RETRIES = 7,
};

/* ---- From the core ---- */

int transport_connect(struct transport_ep *ep, const struct transport_address *peer,
		      const void *data, uint32_t size)
{
	return handshake_connect(&(struct cm_connection){ .ep = ep }, peer, data, size,
				 &ep->connection);
}

int transport_accept(struct transport_ep *ep, struct transport_caller *caller, const void *data,
		     uint32_t size)
{
	return handshake_accept(&(struct cm_connection){ .ep = ep }, caller, data, size,
				&ep->connection);
}

int transport_lookup_connect(struct transport_ep *ep, struct lookup *owner,
			     const struct transport_address *peer, const void *data, uint32_t size,
			     struct transport_lookup **lookup)
{
	struct cm_connection start = { .ep = ep, .lookup.owner = owner }, *call;
	int error = handshake_connect(&start, peer, data, size, &call);

	if (!error)
		*lookup = &call->lookup;
	return error;
}

int transport_lookup_accept(struct transport_ep *ep, struct lookup *owner,
			    struct transport_caller *caller, const void *data, uint32_t size,
			    struct transport_lookup **lookup)
{
	struct cm_connection start = { .ep = ep, .lookup.owner = owner }, *call;
	int error = handshake_accept(&start, caller, data, size, &call);

	if (!error)
		*lookup = &call->lookup;
	return error;
}

enum connect_stage transport_connect_stage(struct transport_ep *ep)
{
	return handshake_stage(ep->connection);
}

DAT_PORT_QUAL transport_lookup_port(struct transport_lookup *lookup)
{
	return container_of(lookup, struct cm_connection, lookup)->local_port;
}

enum connect_stage transport_lookup_stage(struct transport_lookup *lookup)
{
	return handshake_stage(container_of(lookup, struct cm_connection, lookup));
}

DAT_PORT_QUAL transport_local_port(const struct transport_ep *ep)
{
	return ep->connection ? ep->connection->local_port : 0;
}

static void release(struct cm_connection *call)
{
	loop_task_cancel(call->ep->adapter->loop, &call->ending_task);
	handshake_release(call);
}

void transport_lookup_release(struct transport_lookup *lookup)
{
	if (lookup->found.destination)
		transport_destination_destroy(lookup->found.destination);
	release(container_of(lookup, struct cm_connection, lookup));
}

bool cm_release(struct cm_connection *connection)
{
	connection->ep->connection = NULL;
	release(connection);
	return false;
}

bool cm_disconnect(struct cm_connection *connection, bool is_orderly)
{
	(void)is_orderly;
	ep_halt(connection->ep);
	return cm_release(connection);
}

/* ---- The queue pair ---- */

struct message call_introduce(const struct cm_connection *call, const struct port *port)
{
	return (struct message){
		.version = VERSION_CURRENT,
		.endpoint = { port->lid, call->ep->qp->qp_num, port->first_gid,
			      call_qp_type(call) },
		.reads_in = call->ep->reads_in,
		.mtu = port->mtu,
		.is_dapl_ng = true,
	};
}

/* OFA DAPL's ucm caller limits its reads by its own depth, and not by ours. */
static uint8_t reads_to_allow(const struct transport_ep *ep, const struct message *heard)
{
	bool may_exceed = heard->operation == OP_REQUEST && !heard->is_dapl_ng;

	return may_exceed ? MAX(ep->reads_in, heard->reads_in) : ep->reads_in;
}

static int start_receiving(struct transport_ep *ep, const struct port *port,
			   const struct message *heard, const struct path *path)
{
	struct ibv_qp_attr attributes = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = port_aim(port, path, QP_CONNECTED),
		.path_mtu = port_agree_mtu(port, heard->mtu),
		.dest_qp_num = heard->endpoint.qp_number,
		.rq_psn = FIRST_PSN,
		.max_dest_rd_atomic = reads_to_allow(ep, heard),
		.min_rnr_timer = port->rnr_timer,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
	};

	if (attributes.max_dest_rd_atomic)
		attributes.qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	return ep_modify(ep, &attributes,
			 IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				 IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER |
				 IBV_QP_ACCESS_FLAGS);
}

/* A keepalive leaves it to the device to give up on a request. */
static uint8_t ack_retries(const struct transport_ep *ep, const struct port *port)
{
	bool must_end = ep->quirks.retries_for_ever && ep->adapter->probe_interval;

	return must_end ? MIN(port->ack_retries, ENDLESS_RETRIES - 1) : port->ack_retries;
}

static int start_sending(struct transport_ep *ep, const struct port *port,
			 const struct message *heard)
{
	struct ibv_qp_attr attributes = {
		.qp_state = IBV_QPS_RTS,
		.sq_psn = FIRST_PSN,
		.timeout = MAX(port->ack_timer, ep->adapter->ack_delay),
		.retry_cnt = ack_retries(ep, port),
		.rnr_retry = port->rnr_retries,
		.max_rd_atomic = MIN(ep->reads_out, heard->reads_in),
	};

	return ep_modify(ep, &attributes,
			 IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				 IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}

int call_make_ready(struct cm_connection *call, const struct port *port,
		    const struct message *heard, const struct path *path)
{
	if (heard->endpoint.qp_type != call_qp_type(call))
		return EPROTOTYPE;
	if (call->lookup.owner) {
		struct ibv_ah_attr aim = port_aim(port, path, QP_DATAGRAM);

		call->lookup.found.qp_number = heard->endpoint.qp_number;
		return destination_create(call->ep->pz, &aim, &call->lookup.found.destination);
	}
	int error = start_receiving(call->ep, port, heard, path);

	return error ? error : start_sending(call->ep, port, heard);
}

const char *call_explain_unready(int error)
{
	if (error == EPROTOTYPE)
		return "only one of the two endpoints is for datagrams";
	return cause_of(error, "the device has no path to the peer's LID or GID");
}

/* ---- To the core ---- */

void call_established(struct cm_connection *call, const void *data, uint32_t size)
{
	struct transport_lookup *lookup = &call->lookup;
	struct transport_found found = lookup->found;

	if (!lookup->owner) {
		ep_established(call->ep, data, size);
	} else if (!lookup->has_outcome) {
		lookup->has_outcome = true;
		lookup->found.destination = NULL;
		core_lookup_found(lookup->owner, &found, data, size);
	}
}

void call_ended(struct cm_connection *call, enum transport_ending ending, const char *cause,
		const void *data, uint32_t size)
{
	struct transport_lookup *lookup = &call->lookup;

	if (!lookup->owner) {
		ep_ended(call->ep, ending, cause, data, size);
	} else if (!lookup->has_outcome) {
		lookup->has_outcome = true;
		core_lookup_failed(lookup->owner, ending, cause, data, size);
	}
}

/* The wire does not say why a connection ended, but a failed queue pair is in the error state. */
void call_closed(struct cm_connection *call)
{
	if (ep_has_failed(call->ep))
		call_ended(call, TRANSPORT_BROKEN, "the queue pair failed", NULL, 0);
	else
		call_ended(call, TRANSPORT_CLOSED, NULL, NULL, 0);
}

static void end_now(struct loop_task *task)
{
	struct cm_connection *call = container_of(task, struct cm_connection, ending_task);

	call_ended(call, call->ending, call->ending_cause, NULL, 0);
}

void call_end_later(struct cm_connection *call, enum transport_ending ending, const char *cause)
{
	call->ending = ending;
	call->ending_cause = cause;
	loop_task_defer(call->ep->adapter->loop, &call->ending_task, end_now);
}
