/* An endpoint's queue pair. It is made before any handshake, so that it can take receives. */
#include <stdlib.h>
#include <string.h>

#include "dapl/verbs/cm.h"
#include "util/log.h"

static bool try_qp(struct transport_ep *ep, const struct transport_ep_config *config,
		   uint32_t inline_size)
{
	struct ibv_qp_init_attr wanted = {
		.qp_context = ep,
		.send_cq = ep->requests.part->queue,
		.recv_cq = ep->receives.part->queue,
		.qp_type = config->is_datagram ? IBV_QPT_UD : IBV_QPT_RC,
		.cap.max_send_wr = config->request_depth + probe_slots(ep->adapter),
		.cap.max_send_sge = config->request_segments,
		.cap.max_inline_data = inline_size,
	};

	if (ep->srq) {
		wanted.srq = ep->srq->queue;
	} else {
		wanted.cap.max_recv_wr = MAX(config->receive_depth, 1);
		wanted.cap.max_recv_sge = MAX(config->receive_segments, 1);
	}
	errno = 0; /* which bnxt_re leaves alone */
	if (ep->adapter->mlx5_creator)
		ep->qp = mlx5_create_qp(ep->adapter->mlx5_creator, ep->pz->pd, &wanted);
	else
		ep->qp = ibv_create_qp(ep->pz->pd, &wanted);
	ep->max_inline = MIN(wanted.cap.max_inline_data, inline_size);
	return ep->qp != NULL;
}

static int explain_refusal(const struct transport_adapter *adapter,
			   const struct transport_ep_config *config)
{
	bool is_too_deep = config->request_depth > adapter->max_depth && !is_shortage(errno);

	log_line(
		LOG_ERROR,
		"%s: cannot create a queue pair for %u requests of %u segments and %u receives: %s",
		adapter->name, config->request_depth, config->request_segments,
		config->receive_depth,
		is_too_deep ? "that is past max_dto_per_ep" : strerror(last_error()));
	return is_too_deep ? EINVAL : ENOMEM;
}

/* The only way to learn a device's inline limit is to ask for less until it agrees. */
static int create_qp(struct transport_ep *ep, const struct transport_ep_config *config)
{
	/* 48 is the X722's limit, and fits the deepest queue of an mlx5. */
	static const uint32_t smaller[] = { 64, 48, 0 };
	uint32_t wanted = ep->adapter->max_inline;
	bool is_made = try_qp(ep, config, wanted);

	for (size_t i = 0; i < sizeof(smaller) / sizeof(*smaller); i++)
		if (!is_made && smaller[i] < wanted && !is_shortage(errno))
			is_made = try_qp(ep, config, smaller[i]);
	if (!is_made)
		return explain_refusal(ep->adapter, config);
	return ep->max_inline < wanted ? copy_ring_create(ep, config->request_depth) : 0;
}

int datagram_qp_start(struct ibv_qp *qp, uint8_t port, uint16_t pkey_index)
{
	static const struct {
		enum ibv_qp_state state;
		int mask;
	} steps[] = {
		{ IBV_QPS_INIT, IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
		{ IBV_QPS_RTR, 0 },
		{ IBV_QPS_RTS, IBV_QP_SQ_PSN },
	};
	struct ibv_qp_attr attributes = {
		.port_num = port, .pkey_index = pkey_index, .qkey = DATAGRAM_KEY, .sq_psn = 1
	};
	int error = 0;

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps) && !error; i++) {
		attributes.qp_state = steps[i].state;
		error = ibv_modify_qp(qp, &attributes, IBV_QP_STATE | steps[i].mask);
	}
	return error;
}

static int start_datagrams(struct transport_ep *ep)
{
	ep->could_receive = true;
	return datagram_qp_start(ep->qp, ep->adapter->port, ep->adapter->pkey_index);
}

static int initialise_qp(struct transport_ep *ep)
{
	struct ibv_qp_attr attributes = {
		.qp_state = IBV_QPS_INIT,
		.port_num = ep->adapter->port,
		.pkey_index = ep->adapter->pkey_index,
		.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
	};
	int mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;

	if (!ep->adapter->is_iwarp)
		mask |= IBV_QP_PKEY_INDEX;
	return ibv_modify_qp(ep->qp, &attributes, mask);
}

static int create_queues(struct transport_ep *ep, const struct transport_ep_config *config)
{
	int error = cq_claim(config->request_cq, config->request_depth + probe_slots(ep->adapter),
			     &ep->requests);

	if (!error && ep->srq)
		error = cq_claim_shared(config->receive_cq, ep->srq, &ep->receives);
	else if (!error)
		error = cq_claim(config->receive_cq, MAX(config->receive_depth, 1), &ep->receives);
	if (!error)
		error = create_qp(ep, config);
	if (!error)
		error = config->is_datagram ? start_datagrams(ep) : initialise_qp(ep);
	if (!error)
		error = qp_table_add(ep->adapter, ep->qp->qp_num, ep->owner);
	return error;
}

int transport_ep_create(struct transport_adapter *adapter, const struct transport_ep_config *config,
			struct transport_ep **ep)
{
	loop_assert_locked(adapter->loop);
	if (adapter_pad(adapter) || qp_table_create(adapter))
		return ENOMEM;
	struct transport_ep *created = malloc(sizeof(*created));

	if (!created)
		return ENOMEM;
	*created = (struct transport_ep){
		.quirks = adapter->quirks,
		.reads_in = MIN(config->reads_in, adapter->max_reads_in),
		.reads_out = MIN(config->reads_out, adapter->max_reads_out),
		.adapter = adapter,
		.owner = config->owner,
		.pz = config->pz,
		.srq = config->srq,
		.outgrows_cq = MAX(config->request_depth, config->receive_depth) > adapter->max_cqe,
	};
	ep_choose_posts(created);
	created->pz->references++;
	if (created->srq)
		created->srq->references++;
	list_init(&created->bindings);
	list_append(&adapter->endpoints, &created->link);
	int error = create_queues(created, config);

	if (error)
		ep_free(created);
	else
		*ep = created;
	return error;
}

int ep_modify(struct transport_ep *ep, struct ibv_qp_attr *attributes, int mask)
{
	if (attributes->qp_state == IBV_QPS_RTR) {
		ep->could_receive = true;
		attributes->max_dest_rd_atomic =
			MIN(attributes->max_dest_rd_atomic, ep->adapter->max_reads_in);
	} else if (attributes->qp_state == IBV_QPS_RTS) {
		ep->reads_out = MIN(attributes->max_rd_atomic, ep->adapter->max_reads_out);
		attributes->max_rd_atomic = ep->reads_out;
	}
	return ibv_modify_qp(ep->qp, attributes, mask);
}

void ep_halt(struct transport_ep *ep)
{
	struct ibv_qp_attr attributes = { .qp_state = ep_halts_by_reset(ep) ? IBV_QPS_RESET
									    : IBV_QPS_ERR };

	ibv_modify_qp(ep->qp, &attributes, IBV_QP_STATE);
}

bool ep_has_failed(struct transport_ep *ep)
{
	struct ibv_qp_init_attr creation;
	struct ibv_qp_attr attributes;

	return ibv_query_qp(ep->qp, &attributes, IBV_QP_STATE, &creation) == 0 &&
	       attributes.qp_state == IBV_QPS_ERR;
}

void ep_free(struct transport_ep *ep)
{
	ep->connection = NULL;
	if (ep_put_off_freeing(ep))
		return;
	if (ep->qp)
		ep_destroy_qp(ep);
	copy_ring_destroy(&ep->copies);
	cq_release(&ep->requests);
	cq_release(&ep->receives);
	if (ep->srq)
		srq_release(ep->srq);
	transport_pz_destroy(ep->pz);
	list_remove(&ep->link);
	free(ep);
}

void transport_ep_destroy(struct transport_ep *ep)
{
	ep_stop_news(ep);
	bool is_kept = ep->connection && cm_release(ep->connection);

	windows_leave_ep(ep);
	qp_table_remove(ep->adapter, ep->qp->qp_num);
	if (is_kept)
		ep_outlive_owner(ep);
	else
		ep_free(ep);
}

const char *transport_ep_path(const struct transport_ep *ep)
{
	(void)ep;
	return "rdma";
}
