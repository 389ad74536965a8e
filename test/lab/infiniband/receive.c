/* Receiving datagrams: each gets its sender's LID, and loses its GRH. One lock guards the records.
 */
#include <pthread.h>
#include <string.h>

#include "test/lab/infiniband/infiniband.h"
#include "util/list.h"

enum {
	GRH_SIZE = 40,
	LID_IN_GRH = 34, /* RoCE puts an IPv4 header in the last 20 bytes */
};

/* The receives outstanding on one UD queue pair, which complete in order. */
struct receives {
	struct list link;
	const struct ibv_qp *qp;
	size_t capacity, posted, completed;
	uint8_t *headers[]; /* where each one's GRH lands, or NULL */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list records = { &records, &records };

static struct receives *receives_of(const struct ibv_context *context, uint32_t qp_number)
{
	list_for_each(node, &records) {
		struct receives *receives = container_of(node, struct receives, link);

		if (receives->qp->context == context && receives->qp->qp_num == qp_number)
			return receives;
	}
	return NULL;
}

static uint8_t *header_of(const struct ibv_recv_wr *work)
{
	bool is_whole = work->num_sge > 0 && work->sg_list->length >= GRH_SIZE;

	return is_whole ? (uint8_t *)(uintptr_t)work->sg_list->addr : NULL;
}

int disguised_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *work, struct ibv_recv_wr **refused)
{
	if (qp->qp_type != IBV_QPT_UD)
		return driver.post_recv(qp, work, refused);
	pthread_mutex_lock(&lock);
	int error = driver.post_recv(qp, work, refused);
	struct receives *receives = receives_of(qp->context, qp->qp_num);

	for (; receives && work && !(error && work == *refused); work = work->next)
		receives->headers[receives->posted++ % receives->capacity] = header_of(work);
	pthread_mutex_unlock(&lock);
	return error;
}

/* Only a UD receive has a GRH. A failed one stops the queue pair, so it needs no counting. */
static void disguise_completion(const struct ibv_context *context, struct ibv_wc *wc)
{
	uint8_t *header = NULL;

	if (wc->status != IBV_WC_SUCCESS || !(wc->opcode & IBV_WC_RECV))
		return;
	pthread_mutex_lock(&lock);
	struct receives *receives = receives_of(context, wc->qp_num);

	if (receives)
		header = receives->headers[receives->completed++ % receives->capacity];
	pthread_mutex_unlock(&lock);
	wc->wc_flags &= ~(unsigned int)IBV_WC_GRH;
	if (header) {
		wc->slid = lid_at(header + LID_IN_GRH);
		memset(header, 0xee, GRH_SIZE);
	}
}

int disguised_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
	int count = driver.poll_cq(cq, most, completions);

	for (int i = 0; i < count; i++)
		disguise_completion(cq->context, &completions[i]);
	return count;
}

void forget_receives(const struct ibv_qp *qp)
{
	pthread_mutex_lock(&lock);
	struct receives *receives = receives_of(qp->context, qp->qp_num);

	if (receives)
		receives->completed = receives->posted;
	pthread_mutex_unlock(&lock);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp *qp = NEXT(ibv_create_qp)(pd, qp_init_attr);

	if (!qp || !is_disguised(pd->context) || qp->qp_type != IBV_QPT_UD || qp->srq)
		return qp;
	/* A receive leaves the driver's queue before it is polled, and that queue is rounded up. */
	size_t capacity = 2 * (size_t)qp_init_attr->cap.max_recv_wr + (size_t)qp->recv_cq->cqe + 2;
	struct receives *receives = calloc(1, sizeof(*receives) + capacity * sizeof(uint8_t *));

	if (!receives)
		abort();
	receives->qp = qp;
	receives->capacity = capacity;
	pthread_mutex_lock(&lock);
	list_append(&records, &receives->link);
	pthread_mutex_unlock(&lock);
	return qp;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	pthread_mutex_lock(&lock);
	struct receives *receives = receives_of(qp->context, qp->qp_num);

	if (receives)
		list_remove(&receives->link);
	pthread_mutex_unlock(&lock);
	free(receives);
	return NEXT(ibv_destroy_qp)(qp);
}
