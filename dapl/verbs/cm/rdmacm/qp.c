/*
 * A queue pair exists before its id does, so that it can take receives. rdma_cm therefore knows it
 * only by number, and supplies the attributes of each transition without applying them.
 */
#include "dapl/verbs/cm/rdmacm/rdmacm.h"

enum {
	RETRY_COUNT = 7, /* for a missing receive, this means for ever */
	/* How long a sender that finds no receive waits: 0.64 ms. rdma_cm's default is 655 ms. */
	RECEIVER_NOT_READY_DELAY = 12,
};

struct rdma_conn_param qp_parameters(const struct transport_ep *ep, const void *data, uint8_t size)
{
	return (struct rdma_conn_param){
		.private_data = data,
		.private_data_len = size,
		.responder_resources = ep->reads_in,
		.initiator_depth = ep->reads_out,
		.flow_control = 1,
		.retry_count = RETRY_COUNT,
		.rnr_retry_count = RETRY_COUNT,
		.srq = ep->srq != NULL,
		.qp_num = ep->qp->qp_num,
	};
}

static int move_to(struct cm_connection *connection, enum ibv_qp_state state)
{
	struct ibv_qp_attr attributes = { .qp_state = state };
	int mask;

	if (rdma_init_qp_attr(connection->id, &attributes, &mask))
		return last_error();
	if (state == IBV_QPS_RTR) {
		attributes.min_rnr_timer = RECEIVER_NOT_READY_DELAY;
		/* The rights that rdma_cm gives in INIT, since that step may have been skipped. */
		mask |= IBV_QP_ACCESS_FLAGS;
		attributes.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
		if (attributes.max_dest_rd_atomic)
			attributes.qp_access_flags |=
				IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	}
	return ep_modify(connection->ep, &attributes, mask);
}

int qp_make_ready(struct cm_connection *connection)
{
	const struct transport_adapter *adapter = connection->cm->adapter;
	/* INIT is repeated if the partition or the port may differ. RoCE has only one partition. */
	bool skips_init = adapter->is_roce && connection->id->port_num == adapter->port;
	int error = skips_init ? 0 : move_to(connection, IBV_QPS_INIT);

	if (!error)
		error = move_to(connection, IBV_QPS_RTR);
	return error ? error : move_to(connection, IBV_QPS_RTS);
}
