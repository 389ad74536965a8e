/* Reaping completions: the data path. */
#include "dapl/verbs/quick.h"
#include "util/log.h"

enum {
	BATCH = 32,
};

static DAT_DTO_COMPLETION_STATUS failure_of(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_WR_FLUSH_ERR:
		return DAT_DTO_ERR_FLUSHED;
	case IBV_WC_LOC_LEN_ERR:
		return DAT_DTO_ERR_LOCAL_LENGTH;
	/* Software devices give these for bad memory and short receives alike. */
	case IBV_WC_LOC_QP_OP_ERR:
	case IBV_WC_GENERAL_ERR:
		return DAT_DTO_ERR_LOCAL_EP;
	case IBV_WC_LOC_PROT_ERR:
	case IBV_WC_LOC_ACCESS_ERR:
		return DAT_DTO_ERR_LOCAL_PROTECTION;
	case IBV_WC_MW_BIND_ERR:
		return DAT_RMR_OPERATION_FAILED;
	case IBV_WC_BAD_RESP_ERR:
		return DAT_DTO_ERR_BAD_RESPONSE;
	case IBV_WC_REM_ACCESS_ERR:
		return DAT_DTO_ERR_REMOTE_ACCESS;
	case IBV_WC_REM_INV_REQ_ERR:
	case IBV_WC_REM_OP_ERR:
		return DAT_DTO_ERR_REMOTE_RESPONDER;
	case IBV_WC_RNR_RETRY_EXC_ERR:
		return DAT_DTO_ERR_RECEIVER_NOT_READY;
	default:
		return DAT_DTO_ERR_TRANSPORT;
	}
}

static void translate_unusual(struct transport_adapter *adapter, const struct ibv_wc *done,
			      struct transport_completion *completion)
{
	if (done->status != IBV_WC_SUCCESS) {
		completion->status = failure_of(done->status);
		if (done->status != IBV_WC_WR_FLUSH_ERR)
			log_line(LOG_DTO_ERROR, "%s: queue pair %u: %s, vendor code 0x%x",
				 adapter->name, done->qp_num, ibv_wc_status_str(done->status),
				 done->vendor_err);
	} else if (done->opcode == IBV_WC_BIND_MW) {
		window_bind_reaped(adapter, done->wr_id);
	} else if (done->opcode == IBV_WC_RECV_RDMA_WITH_IMM) {
		completion->arrival = TRANSPORT_ARRIVAL_WRITE_IMMEDIATE;
		completion->value = done->imm_data;
	} else if (done->opcode == IBV_WC_RECV && (done->wc_flags & IBV_WC_WITH_IMM)) {
		completion->arrival = TRANSPORT_ARRIVAL_SEND_IMMEDIATE;
		completion->value = done->imm_data;
	} else if (done->opcode == IBV_WC_RECV) {
		completion->arrival = TRANSPORT_ARRIVAL_SEND_INVALIDATE;
		completion->value = done->invalidated_rkey;
	}
}

bool quick_translate(const struct transport_cq *cq, const quick_completion *done,
		     struct transport_completion *completion)
{
	if (unlikely(done->wr_id == PROBE_TOKEN)) {
		qp_table_note_probe(cq->adapter, done);
		return false;
	}
	completion->token = done->wr_id;
	completion->length = done->byte_len;
	completion->status = DAT_DTO_SUCCESS;
	completion->arrival = TRANSPORT_ARRIVAL_PLAIN;
	if (done->wr_id & TRANSPORT_TOKEN_SHARED)
		completion->owner = qp_table_find(cq->adapter, done->qp_num);
	if (unlikely(done->status != IBV_WC_SUCCESS || done->opcode == IBV_WC_BIND_MW ||
		     (done->wc_flags & UNUSUAL_ARRIVAL)))
		translate_unusual(cq->adapter, done, completion);
	return true;
}

uint32_t transport_cq_poll(struct transport_cq *cq, struct transport_completion *completions,
			   uint32_t room)
{
	struct cq_part *first = cq->resume ? cq->resume : cq->parts;
	struct cq_part *part = first;
	struct ibv_wc done[BATCH];
	uint32_t total = 0;

	while (part) {
		int asked = MIN(room - total, BATCH);
		int count = ibv_poll_cq(part->queue, asked, done);

		for (int i = 0; i < count; i++)
			total += quick_translate(cq, &done[i], &completions[total]);
		if (count == asked && total < room)
			continue;
		part = part->next ? part->next : cq->parts;
		/* The next poll starts past a busy part, which would else starve the others. */
		if (total == room)
			cq->resume = part;
		if (total == room || part == first)
			break;
	}
	return total;
}

/* Only a completion shows that data has moved, and the core sees those for itself. */
uint64_t transport_progress(struct transport_ep *ep)
{
	(void)ep;
	return 0;
}

/* The device moves the data, so the core has no reason to call these. */

void transport_drive(struct transport_adapter *adapter, struct transport_cq *cq)
{
	(void)adapter;
	(void)cq;
}

int transport_sleep_begin(struct transport_adapter *adapter, bool can_drive)
{
	(void)adapter;
	(void)can_drive;
	return -1;
}

void transport_sleep_end(struct transport_adapter *adapter, int descriptor)
{
	(void)adapter;
	(void)descriptor;
}
