/* What AS_IB_TRACE prints on stderr. */
#include <stdio.h>
#include <time.h>

#include "test/lab/infiniband/infiniband.h"

#define BYTES_TRACED 256

static bool is_tracing(void)
{
	return getenv("AS_IB_TRACE") != NULL;
}

void trace_datagram(unsigned long number, const struct ibv_qp *qp, const struct ibv_send_wr *work)
{
	char hex[2 * BYTES_TRACED + 1] = "";
	size_t length = 0;
	struct timespec now;

	if (!is_tracing())
		return;
	for (int i = 0; i < work->num_sge; i++) {
		const uint8_t *bytes = (const uint8_t *)(uintptr_t)work->sg_list[i].addr;

		for (size_t j = 0; j < work->sg_list[i].length && length + j < BYTES_TRACED; j++)
			snprintf(hex + 2 * (length + j), 3, "%02x", bytes[j]);
		length += work->sg_list[i].length;
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	fprintf(stderr, "as-ib: datagram %lu at %ld.%03ld qp %#x to %#x qkey %#x length %zu %s\n",
		number, (long)now.tv_sec, now.tv_nsec / 1000000, qp->qp_num, work->wr.ud.remote_qpn,
		work->wr.ud.remote_qkey, length, hex);
}

void trace_attributes(const struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	const struct ibv_ah_attr *path = &attr->ah_attr;

	if (!is_tracing())
		return;
	if (mask & IBV_QP_PKEY_INDEX)
		fprintf(stderr, "as-ib: %s qp %#x pkey-index %u\n",
			qp->qp_type == IBV_QPT_UD ? "UD" : "RC", qp->qp_num, attr->pkey_index);
	if (mask & IBV_QP_AV)
		fprintf(stderr,
			"as-ib: qp %#x to %#x lid %#x sl %u global %u hops %u class %u mtu %d "
			"psn %u reads-in %u rnr-timer %u\n",
			qp->qp_num, attr->dest_qp_num, path->dlid, path->sl, path->is_global,
			path->grh.hop_limit, path->grh.traffic_class, 128 << attr->path_mtu,
			attr->rq_psn, attr->max_dest_rd_atomic, attr->min_rnr_timer);
	if (mask & IBV_QP_TIMEOUT)
		fprintf(stderr,
			"as-ib: qp %#x psn %u reads-out %u ack-timer %u retries %u rnr-retries %u\n",
			qp->qp_num, attr->sq_psn, attr->max_rd_atomic, attr->timeout,
			attr->retry_cnt, attr->rnr_retry);
}
