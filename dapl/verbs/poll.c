/* Polling for completions, and arming a CQ for a sleeper: the data path. */
#include <fcntl.h>
#include <unistd.h>

#include "dapl/verbs/cm.h"
#include "util/log.h"
#include "util/thread.h"

enum {
	BATCH = 32,
	/*
	 * Soft-RoCE hands over the kernel's flag for an invalidation, which libibverbs names as a
	 * good checksum. A connected queue pair has no other use for that one.
	 */
	INVALIDATED = IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK,
	UNUSUAL_ARRIVAL = IBV_WC_WITH_IMM | INVALIDATED,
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

static void translate(struct transport_adapter *adapter, const struct ibv_wc *done,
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
	} else if (done->opcode == IBV_WC_RECV && (done->wc_flags & INVALIDATED)) {
		/* This comes first, because mlx4 then leaves rubbish in the other flags. */
		completion->arrival = TRANSPORT_ARRIVAL_SEND_INVALIDATE;
		completion->value = done->invalidated_rkey;
	} else if (done->opcode == IBV_WC_RECV && (done->wc_flags & IBV_WC_WITH_IMM)) {
		completion->arrival = TRANSPORT_ARRIVAL_SEND_IMMEDIATE;
		completion->value = done->imm_data;
	}
}

static OUT_OF_LINE void report_unusual(const struct transport_cq *cq, const struct ibv_wc *done)
{
	struct transport_adapter *adapter = cq->adapter;
	struct transport_completion completion = { .token = done->wr_id, .length = done->byte_len };

	if (done->wr_id == PROBE_TOKEN) {
		qp_table_note_probe(adapter, done);
		return;
	}
	if (done->wr_id & TRANSPORT_TOKEN_SHARED)
		completion.owner = qp_table_find(adapter, done->qp_num);
	translate(adapter, done, &completion);
	core_complete_locked(cq->owner, &completion);
}

static void report(const struct transport_cq *cq, const struct ibv_wc *done)
{
	if (unlikely(done->status != IBV_WC_SUCCESS) || unlikely(done->opcode == IBV_WC_BIND_MW) ||
	    unlikely(done->wc_flags & UNUSUAL_ARRIVAL) ||
	    unlikely(done->wr_id & TRANSPORT_TOKEN_SHARED))
		report_unusual(cq, done);
	else
		core_complete_locked(cq->owner,
				     &(struct transport_completion){ .token = done->wr_id,
								     .length = done->byte_len });
}

static void report_failure(struct loop_task *task)
{
	adapter_fail(container_of(task, struct transport_cq, failure_task)->adapter,
		     "the device could not read a completion queue");
}

/* A completion may have been lost, and we cannot tell whose. */
static RARELY void fail(struct transport_cq *cq)
{
	loop_task_defer(cq->adapter->loop, &cq->failure_task, report_failure);
}

/* cxgb4 has filled in all but the opcode and the status when it gives up on a solicited send. */
static int poll_one(const struct transport_cq *cq, struct ibv_cq *queue, struct ibv_wc *done)
{
	*done = (struct ibv_wc){ .opcode = IBV_WC_RECV };
	int count = ibv_poll_cq(queue, 1, done);

	if (count != -EINVAL || !cq->adapter->quirks.loses_solicited || !done->wr_id)
		return count;
	done->status = done->vendor_err ? IBV_WC_GENERAL_ERR : IBV_WC_SUCCESS;
	return 1;
}

/* An orphan's tokens point to freed memory, except for those of an SRQ that is still in use. */
static bool has_valid_token(const struct cq_part *part, const struct ibv_wc *done)
{
	return qp_table_find(part->cq->adapter, done->qp_num) ||
	       ((done->wr_id & TRANSPORT_TOKEN_SHARED) && !part->has_lost_srq);
}

/* For a device that can lose a batch, or while a queue pair has outlived its owner. */
static int poll_with_care(struct ibv_cq *queue, int most, struct ibv_wc *batch)
{
	const struct cq_part *part = queue->cq_context;
	int count = 0, result = 0;

	while (count < most && (result = poll_one(part->cq, queue, &batch[count])) > 0)
		count += has_valid_token(part, &batch[count]);
	if (result < 0)
		fail(part->cq);
	return count;
}

poll_function *cq_poller(const struct transport_cq *cq)
{
	return cq->orphans || cq->adapter->quirks.loses_solicited
		       ? poll_with_care
		       : cq->adapter->context->ops.poll_cq;
}

void cq_poll_if_used(const struct transport_cq *cq)
{
	if (cq->owner)
		core_poll(cq->owner);
}

void cq_count_orphans(struct transport_cq *cq, int change)
{
	cq->orphans += change;
	for (struct cq_part *part = cq->parts; part; part = part->next)
		part->poll = cq_poller(cq);
}

/* This ends, because a post to a deep queue waits for the lock that the caller holds. */
void transport_cq_poll(struct transport_cq *cq, bool is_waiter)
{
	struct ibv_wc batch[BATCH];

	(void)is_waiter; /* the device needs no help */
	for (const struct cq_part *part = cq->parts; likely(part);) {
		int count = part->poll(part->queue, BATCH, batch);

		if (likely(count < BATCH))
			part = part->next;
		if (unlikely(count < 0))
			fail(cq);
		for (const struct ibv_wc *done = batch; count > 0; count--)
			report(cq, done++);
	}
}

/* libibverbs reads and writes descriptors here, which are cancellation points. */
int transport_cq_arm(struct transport_cq *cq, bool is_waiter)
{
	int cancellation = cancellation_disable();

	(void)is_waiter;
	for (struct cq_part *part = cq->parts; part && !cq->is_armed; part = part->next)
		ibv_req_notify_cq(part->queue, 0);
	cq->is_armed = true;
	cancellation_restore(cancellation);
	return cq->channel->fd;
}

/* Once a device is gone its channels are ready for ever, and whoever slept on one would spin. */
static void silence(int descriptor)
{
	int mute = bell_open();

	if (mute < 0)
		return;
	dup3(mute, descriptor, O_CLOEXEC);
	close(mute);
}

/* A device cannot be disarmed, so a CQ that has not fired stays armed for the next sleep. */
void transport_cq_disarm(struct transport_cq *cq, bool was_readable)
{
	if (!was_readable)
		return;
	int cancellation = cancellation_disable();
	struct ibv_cq *queue;
	void *part;

	while (ibv_get_cq_event(cq->channel, &queue, &part) == 0)
		ibv_ack_cq_events(queue, 1);
	if (errno == EIO)
		silence(cq->channel->fd);
	cq->is_armed = false;
	cancellation_restore(cancellation);
}

/* The device moves the data, whether or not any thread is awake. */
void transport_idle(struct transport_adapter *adapter, bool will_sleep)
{
	(void)adapter, (void)will_sleep;
}

void transport_catch_up(struct transport_adapter *adapter)
{
	(void)adapter;
}

/* A device shows nothing of a request until it completes. */
bool transport_bytes_moved(struct transport_ep *ep, uint64_t *moved)
{
	(void)ep;
	*moved = 0;
	return false;
}

struct transport_insight transport_ep_insight(struct transport_ep *ep)
{
	(void)ep;
	return (struct transport_insight){ 0 };
}
