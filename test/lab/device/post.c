/* Posting work. */
#include <pthread.h>

#include "test/lab/device/device.h"

enum {
	RECENT_RECEIVES = 1021
};

/* A hash table, in which a later receive replaces an earlier one. */
static struct receive {
	uint64_t id;
	struct ibv_sge segment;
} receives[RECENT_RECEIVES];

static uint64_t length_of(const struct ibv_send_wr *work)
{
	uint64_t length = 0;

	for (int i = 0; i < work->num_sge; i++)
		length += work->sg_list[i].length;
	return length;
}

static bool is_atomic(const struct ibv_send_wr *work)
{
	return work->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       work->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static bool has_good_segments(const struct ibv_send_wr *work)
{
	bool is_filled = work->opcode == IBV_WR_RDMA_READ || is_atomic(work);

	if (is_atomic(work) && (!work->num_sge || work->sg_list->addr % sizeof(uint64_t)))
		return false;
	for (int i = 0; i < work->num_sge; i++)
		if (work->sg_list[i].length &&
		    !is_registered(&work->sg_list[i], is_filled ? IBV_ACCESS_LOCAL_WRITE : 0))
			return false;
	return true;
}

static bool may_use_its_memory(const struct ibv_qp *qp, const struct ibv_send_wr *work)
{
	if (work->send_flags & IBV_SEND_INLINE)
		return true;
	for (int i = 0; i < work->num_sge; i++)
		if (work->sg_list[i].length && !is_in_domain(work->sg_list[i].lkey, qp->pd))
			return false;
	return has_good_segments(work);
}

static int check_request(const struct qp_record *record, const struct ibv_send_wr *work)
{
	if (record->is_closed)
		return -EINVAL;
	if (!has(IWARP) && record->qp->state < IBV_QPS_RTS)
		return ENOMEM;
	if ((work->send_flags & IBV_SEND_INLINE) && length_of(work) > record->max_inline)
		return -EINVAL;
	if (has(CHECKS_AT_POST) && !has_good_segments(work))
		return EINVAL;
	if (has(LOSES_SOLICITED) && (work->send_flags & IBV_SEND_SOLICITED))
		driver_fault("a peer like this one would lose a solicited send");
	if (has(KEYS_EMPTY_READ) && work->opcode == IBV_WR_RDMA_READ && work->num_sge &&
	    !length_of(work))
		driver_fault("an empty read has a segment, so its keys are not replaced");
	return 0;
}

static int post_one(struct qp_record *record, struct ibv_send_wr work)
{
	struct ibv_send_wr *refused;
	struct ibv_sge segment = { 0 };

	if (has(IGNORES_INLINE))
		work.send_flags &= ~IBV_SEND_INLINE;
	if (has(INLINES_ONE) && (work.send_flags & IBV_SEND_INLINE))
		work.num_sge = MIN(work.num_sge, 1);
	int error = check_request(record, &work);

	if (!error && work.opcode == IBV_WR_BIND_MW)
		error = prepare_bind(work.bind_mw.mw, &work.bind_mw.bind_info);
	if (error)
		return error;
	if (has(IWARP) && work.opcode == IBV_WR_RDMA_READ && length_of(&work) &&
	    !is_registered(work.sg_list, IBV_ACCESS_REMOTE_WRITE)) {
		segment = *work.sg_list;
		segment.lkey = ~segment.lkey; /* so that the response is refused */
		work.num_sge = 0;
		record->has_bad_request = true;
	}
	if (has(IWARP) && !may_use_its_memory(record->qp, &work))
		record->has_bad_request = true;
	if (has(IWARP) && !work.num_sge) { /* hardware needs no segment, but siw does */
		work.sg_list = &segment;
		work.num_sge = 1;
	}
	work.next = NULL;
	return driver.post_send(record->qp, &work, &refused);
}

static int enter_post(void)
{
	int state = enter();

	if (has(RINGS_LOCKED) && state == PTHREAD_CANCEL_ENABLE)
		driver_fault("a post can be cancelled while it holds a spin lock");
	return state;
}

int device_post_send(struct ibv_qp *qp, struct ibv_send_wr *work, struct ibv_send_wr **refused)
{
	int state = enter_post();
	int error = 0;

	for (; work && !error; work = work->next) {
		error = post_one(qp_record_of(qp->qp_num), *work);
		*refused = work;
	}
	leave(state);
	return error;
}

int device_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *work, struct ibv_recv_wr **refused)
{
	int state = enter_post();
	bool is_refused =
		qp_record_of(qp->qp_num)->is_closed || (!has(IWARP) && qp->state == IBV_QPS_RESET);

	*refused = work;
	int error = is_refused ? -EINVAL : driver.post_recv(qp, work, refused);

	if (!error && work->num_sge)
		receives[work->wr_id % RECENT_RECEIVES] =
			(struct receive){ work->wr_id, *work->sg_list };
	leave(state);
	return error;
}

bool has_lost_its_buffer(const struct ibv_wc *wc)
{
	const struct receive *receive = &receives[wc->wr_id % RECENT_RECEIVES];

	return receive->id == wc->wr_id && !is_registered(&receive->segment, 0);
}
