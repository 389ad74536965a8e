/* Making, stopping and destroying queue pairs. AS_NO_LAST_WQE withholds that event. */
#include "test/lab/device/device.h"

/* An mlx5 send queue is made of blocks. A request has headers, then its segments or its data. */
enum {
	BLOCK = 64,
	HEADERS = 192,
	SEGMENT = 16,
	INLINE_HEADER = 4,
};

struct list qp_records = { &qp_records, &qp_records };

struct qp_record *qp_record_of(uint32_t number)
{
	list_for_each(node, &qp_records) {
		struct qp_record *record = container_of(node, struct qp_record, link);

		if (record->qp->qp_num == number)
			return record;
	}
	return NULL;
}

static bool fits_in_blocks(const struct ibv_qp_cap *cap)
{
	uint64_t segments = (uint64_t)cap->max_send_sge * SEGMENT;
	uint64_t data = cap->max_inline_data ? cap->max_inline_data + INLINE_HEADER : 0;
	uint64_t size = roundup(HEADERS + MAX(segments, data), BLOCK);

	return cap->max_send_wr * size <= (uint64_t)profile->max_qp_wr * BLOCK;
}

static bool is_allowed(const struct ibv_qp_init_attr *wanted)
{
	const struct ibv_qp_cap *cap = &wanted->cap;

	return MAX(cap->max_send_wr, cap->max_recv_wr) <= (uint32_t)profile->max_qp_wr &&
	       MAX(cap->max_send_sge, cap->max_recv_sge) <= (uint32_t)profile->max_sge &&
	       (wanted->srq || (cap->max_recv_wr && cap->max_recv_sge)) &&
	       cap->max_inline_data <= profile->max_inline &&
	       (!has(COUNTS_BLOCKS) || fits_in_blocks(cap));
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp_cap *cap = &qp_init_attr->cap;

	if (has(LOWERS_INLINE) || has(IGNORES_INLINE))
		cap->max_inline_data = MIN(cap->max_inline_data, profile->max_inline);
	if (profile && !is_allowed(qp_init_attr)) {
		if (!has(KEEPS_ERRNO))
			errno = EINVAL;
		return NULL;
	}
	uint32_t granted = cap->max_inline_data;
	struct ibv_qp *qp = VERBS(ibv_create_qp)(pd, qp_init_attr);

	if (!qp || !profile)
		return qp;
	struct qp_record *record = allocated(malloc(sizeof(*record)));
	int state = enter();

	cap->max_inline_data = granted;
	*record = (struct qp_record){ .qp = qp,
				      .max_inline = granted,
				      .places_when_polled = has(PLACES_WHEN_POLLED) };
	list_append(&qp_records, &record->link);
	leave(state);
	return qp;
}

static void begin_flush(struct qp_record *record)
{
	if (record->flush_time)
		return;
	record->flush_time = now_ms() + (has(FLUSHES_LATE) ? LATE_MS : 0);
	record->owes_last_wqe =
		record->qp->srq && has(RAISES_LAST_WQE) && !getenv("AS_NO_LAST_WQE");
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	if (!profile || !(attr_mask & IBV_QP_STATE))
		return VERBS(ibv_modify_qp)(qp, attr, attr_mask);
	int state = enter();
	int error = VERBS(ibv_modify_qp)(qp, attr, attr_mask);

	if (attr->qp_state == IBV_QPS_ERR)
		begin_flush(qp_record_of(qp->qp_num));
	if (attr->qp_state == IBV_QPS_RESET) {
		cq_clean(qp->send_cq, qp->qp_num);
		cq_clean(qp->recv_cq, qp->qp_num);
	}
	leave(state);
	return error;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	if (!profile)
		return VERBS(ibv_destroy_qp)(qp);
	const struct ibv_cq *send_cq = qp->send_cq, *recv_cq = qp->recv_cq;
	uint32_t number = qp->qp_num;
	int state = enter();
	struct qp_record *record = qp_record_of(number);

	list_remove(&record->link);
	leave(state);
	free(record);
	int error = VERBS(ibv_destroy_qp)(qp);

	state = enter();
	cq_clean(send_cq, number);
	cq_clean(recv_cq, number);
	leave(state);
	return error;
}

/* The software devices do not raise this event. Ours does not make the descriptor readable. */
static bool take_last_wqe(const struct ibv_context *context, struct ibv_async_event *event)
{
	list_for_each(node, &qp_records) {
		struct qp_record *record = container_of(node, struct qp_record, link);

		if (record->qp->context != context || !record->owes_last_wqe ||
		    record->flush_time > now_ms())
			continue;
		record->owes_last_wqe = false;
		event->event_type = IBV_EVENT_QP_LAST_WQE_REACHED;
		event->element.qp = record->qp;
		return true;
	}
	return false;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	int state = enter();
	bool is_ours = take_last_wqe(context, event);

	leave(state);
	return is_ours ? 0 : VERBS(ibv_get_async_event)(context, event);
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
	if (!profile || event->event_type != IBV_EVENT_QP_LAST_WQE_REACHED)
		VERBS(ibv_ack_async_event)(event);
}
