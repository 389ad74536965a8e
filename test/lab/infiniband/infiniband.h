/*
 * Makes Soft-RoCE look like an InfiniBand port, which is addressed by LID, in one process:
 *
 *   LD_PRELOAD=BUILD/test/lab/infiniband/.libs/as_infiniband.so PROGRAM...
 *
 * The reference's ucm, and its UD on scm, address peers by LID alone, so they need this.
 *
 * - The port reports the InfiniBand link layer, and the low 16 bits of its IPv4 address as its
 *   LID: 192.0.2.1 is 0x0201. Peers must share the high 16 bits.
 * - A path or address handle goes where its LID says, whatever GID it names. One without a unicast
 *   LID is refused, unless it names an IPv4 GID as rdma_cm's paths do.
 * - The port is also in the partition 0x8002, at index 1. That changes only what is traced.
 * - A UD receive reports the sender's LID and no GRH, and its first 40 bytes are spoilt. That needs
 *   all 40 in the first segment, and no shared receive queue. Otherwise the LID reads 0.
 *
 * It does not change sysfs, GIDs, ibv_query_qp, or the ibv_wr_* and ibv_start_poll interfaces, and
 * there is no subnet manager. docs/testing.md lists its AS_IB_ variables.
 */
#ifndef TEST_LAB_INFINIBAND_INFINIBAND_H
#define TEST_LAB_INFINIBAND_INFINIBAND_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>

/* The function of that name in the next preloaded library, or else in libibverbs. */
#define NEXT(name) ((__typeof__(name) *)next_function(#name))

#define LID_IN_GID 14

static inline uint16_t lid_at(const uint8_t *bytes)
{
	return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

/* ---- port.c ---- */

extern struct ibv_context_ops driver; /* the same for every Soft-RoCE context */

void *next_function(const char *name);
bool is_disguised(struct ibv_context *context);
/* Returns the index of the port's IPv4 GID, or -1. */
int find_ipv4_gid(struct ibv_context *context, union ibv_gid *gid);
bool is_ipv4(const union ibv_gid *gid);

/* ---- send.c ---- */

int disguised_post_send(struct ibv_qp *qp, struct ibv_send_wr *work, struct ibv_send_wr **refused);

/* ---- receive.c ---- */

int disguised_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *work, struct ibv_recv_wr **refused);
int disguised_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions);
/* The queue pair is being reset, so its receives will not complete. */
void forget_receives(const struct ibv_qp *qp);

/* ---- trace.c: these print only if AS_IB_TRACE is set ---- */

void trace_datagram(unsigned long number, const struct ibv_qp *qp, const struct ibv_send_wr *work);
void trace_attributes(const struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask);

#endif
