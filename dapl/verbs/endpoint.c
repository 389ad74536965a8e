/*
 * An endpoint's queue pair. It exists before any rdma_cm id does, so that it can take receives;
 * rdma_cm knows it only by number, and its state is stepped here.
 */
#include <stdlib.h>
#include <string.h>

#include "dapl/verbs/verbs.h"
#include "util/log.h"

/* How long a sender that finds no receive is asked to wait: 0.64 ms. rdma_cm's is 655 ms. */
enum {
	RECEIVER_NOT_READY_DELAY = 12
};

static struct ibv_qp *create_qp(struct transport_ep *ep, const struct transport_ep_config *config)
{
	struct ibv_qp_init_attr wanted = {
		.qp_context = ep,
		.send_cq = ep->requests.part->queue,
		.recv_cq = ep->receives.part->queue,
		.qp_type = IBV_QPT_RC,
		.cap.max_send_wr = config->request_depth + probe_slots(ep->adapter),
		.cap.max_send_sge = config->request_segments,
		.cap.max_inline_data = ep->max_inline,
	};

	if (ep->srq) {
		wanted.srq = ep->srq->queue;
	} else {
		wanted.cap.max_recv_wr = MAX(config->receive_depth, 1);
		wanted.cap.max_recv_sge = MAX(config->receive_segments, 1);
	}
	return ibv_create_qp(ep->pz->pd, &wanted);
}

/* A device does not say how much it can inline, except by refusing. A shortage is no such refusal:
 * programs rely on small sends being copied. */
static int create_inlining_qp(struct transport_ep *ep, const struct transport_ep_config *config)
{
	ep->max_inline = ep->adapter->max_inline;
	while (!(ep->qp = create_qp(ep, config)) && ep->max_inline && !is_shortage(last_error()))
		ep->max_inline = ep->max_inline > DEFAULT_INLINE ? DEFAULT_INLINE : 0;
	if (!ep->qp) {
		log_line(LOG_ERROR,
			 "%s: cannot create a queue pair for %u requests and %u receives: %m",
			 ep->adapter->name, config->request_depth, config->receive_depth);
		return ENOMEM;
	}
	if (ep->max_inline < ep->adapter->max_inline && ep->adapter->max_inline != DEFAULT_INLINE)
		log_once(LOG_WARN, "%s: the device refuses DAPL_MAX_INLINE=%u; using %u",
			 ep->adapter->name, ep->adapter->max_inline, ep->max_inline);
	return 0;
}

static int initialise_qp(struct transport_ep *ep)
{
	struct ibv_qp_attr attributes = {
		.qp_state = IBV_QPS_INIT,
		.port_num = ep->adapter->port,
		.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
	};
	int mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;

	return ibv_modify_qp(ep->qp, &attributes, ep->is_iwarp ? mask : mask | IBV_QP_PKEY_INDEX);
}

/* Whether some of its completions can be traced to it only by its number. */
static bool is_sought_by_number(const struct transport_ep *ep)
{
	return ep->srq || ep->adapter->probe_interval;
}

static int equip(struct transport_ep *ep, const struct transport_ep_config *config)
{
	int error = cq_claim(config->request_cq, config->request_depth + probe_slots(ep->adapter),
			     &ep->requests);

	if (!error && ep->srq)
		error = cq_claim_shared(config->receive_cq, ep->srq, &ep->receives);
	else if (!error)
		error = cq_claim(config->receive_cq, MAX(config->receive_depth, 1), &ep->receives);
	if (!error)
		error = create_inlining_qp(ep, config);
	if (!error)
		error = initialise_qp(ep);
	if (!error && is_sought_by_number(ep))
		error = owners_add(ep->adapter, ep->qp->qp_num, ep->owner);
	return error;
}

int transport_ep_create(struct transport_adapter *adapter, const struct transport_ep_config *config,
			struct transport_ep **ep)
{
	struct transport_ep *created = adapter_pad(adapter) ? NULL : malloc(sizeof(*created));

	if (!created)
		return ENOMEM;
	*created = (struct transport_ep){
		.posts_by_write = adapter->posts_by_write,
		.posts_quickly = !adapter->posts_by_write || adapter->is_rxe,
		.receive.num_sge = 1,
		.is_iwarp = adapter->is_iwarp,
		.reads_in = MIN(config->reads_in, adapter->max_reads_in),
		.reads_out = MIN(config->reads_out, adapter->max_reads_out),
		.adapter = adapter,
		.owner = config->owner,
		.pz = config->pz,
		.srq = config->srq,
		.outgrows_cq = MAX(config->request_depth, config->receive_depth) > adapter->max_cqe,
		.client.handle = link_handle_event,
	};
	created->pz->references++;
	if (created->srq)
		created->srq->references++;
	list_init(&created->bindings);
	list_append(&adapter->endpoints, &created->link);
	int error = equip(created, config);

	if (error)
		ep_free(created);
	else
		*ep = created;
	return error;
}

/* The same as rdma_cm gives on the way through INIT. */
static unsigned int remote_rights(uint8_t reads_in)
{
	return IBV_ACCESS_REMOTE_WRITE |
	       (reads_in ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC : 0);
}

static int step(struct transport_ep *ep, enum ibv_qp_state state)
{
	struct ibv_qp_attr attributes = { .qp_state = state };
	int mask;

	if (rdma_init_qp_attr(ep->id, &attributes, &mask))
		return last_error();
	if (state == IBV_QPS_RTR) {
		mask |= IBV_QP_ACCESS_FLAGS;
		attributes.qp_access_flags = remote_rights(attributes.max_dest_rd_atomic);
		attributes.min_rnr_timer = RECEIVER_NOT_READY_DELAY;
		attributes.max_dest_rd_atomic =
			MIN(attributes.max_dest_rd_atomic, ep->adapter->max_reads_in);
	} else if (state == IBV_QPS_RTS) {
		ep->reads_out = MIN(attributes.max_rd_atomic, ep->adapter->max_reads_out);
		attributes.max_rd_atomic = ep->reads_out;
	}
	return ibv_modify_qp(ep->qp, &attributes, mask);
}

int ep_make_ready(struct transport_ep *ep)
{
	/* Once more through INIT if the partition or the port may differ. RoCE has one partition.
	 */
	bool is_placed = ep->adapter->is_roce && ep->id->port_num == ep->adapter->port;
	int error = is_placed ? 0 : step(ep, IBV_QPS_INIT);

	if (!error)
		error = step(ep, IBV_QPS_RTR);
	return error ? error : step(ep, IBV_QPS_RTS);
}

void ep_halt(struct transport_ep *ep)
{
	/* A reset flushes nothing, where the flushes might not fit. */
	bool resets = ep->outgrows_cq && !ep->srq;
	struct ibv_qp_attr attributes = { .qp_state = resets ? IBV_QPS_RESET : IBV_QPS_ERR };

	ibv_modify_qp(ep->qp, &attributes, IBV_QP_STATE);
}

bool ep_has_failed(struct transport_ep *ep)
{
	struct ibv_qp_init_attr creation;
	struct ibv_qp_attr attributes;

	return ibv_query_qp(ep->qp, &attributes, IBV_QP_STATE, &creation) == 0 &&
	       attributes.qp_state == IBV_QPS_ERR;
}

static void release_qp(struct transport_ep *ep)
{
	if (!ep->pz)
		return;
	if (ep->qp)
		ibv_destroy_qp(ep->qp);
	cq_release(&ep->requests);
	cq_release(&ep->receives);
	if (ep->srq)
		transport_srq_destroy(ep->srq);
	transport_pz_destroy(ep->pz);
	ep->qp = NULL;
	ep->srq = NULL;
	ep->pz = NULL;
}

void ep_free(struct transport_ep *ep)
{
	link_drop_id(ep);
	release_qp(ep);
	list_remove(&ep->link);
	free(ep);
}

void transport_ep_destroy(struct transport_ep *ep)
{
	loop_task_cancel(ep->adapter->loop, &ep->ending_task);
	if (ep->state == LINK_CONNECTED && !ep->is_stopped && !ep->is_iwarp)
		link_abandon(ep);
	else if (ep->id)
		transport_disconnect(ep, false);
	windows_leave_ep(ep);
	if (is_sought_by_number(ep))
		owners_remove(ep->adapter, ep->qp->qp_num);
	ep->is_destroyed = true;
	if (ep->state == LINK_CLOSING)
		release_qp(ep);
	else if (ep->state != LINK_WITHDRAWN)
		ep_free(ep);
}
