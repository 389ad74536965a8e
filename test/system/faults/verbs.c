/* The calls of libibverbs and librdmacm. */
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdatomic.h>

#include "test/system/faults/inject.h"

#define LIBRARY "libibverbs.so.1"

/* Destroys the object, and then returns the error of a device that has been removed. */
#define DESTROYER(function, type)                            \
	INTERPOSE(int, function, (struct type * object))     \
	{                                                    \
		int error = REAL(function)(object);          \
                                                             \
		return STRIKES(function, EIO) ? EIO : error; \
	}

static atomic_uint false_vendor;
static atomic_int cq_limit, cq_size;

void inject_vendor(unsigned int vendor)
{
	false_vendor = vendor;
}

void inject_cq_limit(int most)
{
	cq_limit = most;
}

int last_cq_size(void)
{
	return cq_size;
}

INTERPOSE(int, ibv_query_device, (struct ibv_context * context, struct ibv_device_attr *device))
{
	if (STRIKES(ibv_query_device, ENOMEM))
		return ENOMEM;
	int error = REAL(ibv_query_device)(context, device);

	if (false_vendor && is_ours(CALLER))
		device->vendor_id = false_vendor;
	return error;
}

INTERPOSE(struct ibv_cq *, ibv_create_cq,
	  (struct ibv_context * context, int size, void *owner, struct ibv_comp_channel *channel,
	   int vector))
{
	if (STRIKES(ibv_create_cq, ENOMEM))
		return NULL;
	if (cq_limit && size > cq_limit) {
		errno = ENOMEM;
		return NULL;
	}
	cq_size = size;
	return REAL(ibv_create_cq)(context, size, owner, channel, vector);
}

FALLIBLE(int, ibv_query_gid,
	 (struct ibv_context * context, uint8_t port, int index, union ibv_gid *gid),
	 (context, port, index, gid), ENOMEM, -1)
FALLIBLE(struct ibv_pd *, ibv_alloc_pd, (struct ibv_context * context), (context), ENOMEM, NULL)
FALLIBLE(struct ibv_ah *, ibv_create_ah, (struct ibv_pd * pd, struct ibv_ah_attr *path), (pd, path),
	 ENOMEM, NULL)
FALLIBLE(struct ibv_comp_channel *, ibv_create_comp_channel, (struct ibv_context * context),
	 (context), EMFILE, NULL)
FALLIBLE(int, ibv_get_cq_event,
	 (struct ibv_comp_channel * channel, struct ibv_cq **cq, void **owner),
	 (channel, cq, owner), EINTR, -1)
FALLIBLE(struct ibv_srq *, ibv_create_srq, (struct ibv_pd * pd, struct ibv_srq_init_attr *wanted),
	 (pd, wanted), ENOMEM, NULL)
FALLIBLE(struct ibv_qp *, ibv_create_qp, (struct ibv_pd * pd, struct ibv_qp_init_attr *wanted),
	 (pd, wanted), ENOMEM, NULL)
FALLIBLE(int, ibv_modify_qp, (struct ibv_qp * qp, struct ibv_qp_attr *wanted, int mask),
	 (qp, wanted, mask), ENOMEM, ENOMEM)
FALLIBLE(int, ibv_query_qp,
	 (struct ibv_qp * qp, struct ibv_qp_attr *found, int mask, struct ibv_qp_init_attr *made),
	 (qp, found, mask, made), ENOMEM, ENOMEM)
FALLIBLE(struct ibv_mr *, ibv_reg_mr, (struct ibv_pd * pd, void *at, size_t size, int access),
	 (pd, at, size, access), ENOMEM, NULL)
FALLIBLE(struct ibv_mr *, ibv_reg_mr_iova2,
	 (struct ibv_pd * pd, void *at, size_t size, uint64_t iova, unsigned int access),
	 (pd, at, size, iova, access), ENOMEM, NULL)

DESTROYER(ibv_dealloc_pd, ibv_pd)
DESTROYER(ibv_dereg_mr, ibv_mr)
DESTROYER(ibv_destroy_cq, ibv_cq)
DESTROYER(ibv_destroy_qp, ibv_qp)
DESTROYER(ibv_destroy_srq, ibv_srq)

/* These calls are inline, and go through the context's table. */
static struct ibv_context_ops driver;

static struct ibv_mw *faulty_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	return STRIKES(ibv_alloc_mw, ENOMEM) ? NULL : driver.alloc_mw(pd, type);
}

static int faulty_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *work,
			    struct ibv_recv_wr **refused)
{
	return STRIKES(ibv_post_recv, ENOMEM) ? errno : driver.post_recv(qp, work, refused);
}

static int faulty_post_send(struct ibv_qp *qp, struct ibv_send_wr *work,
			    struct ibv_send_wr **refused)
{
	return STRIKES(ibv_post_send, ENOMEM) ? errno : driver.post_send(qp, work, refused);
}

static int faulty_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
	return strikes_always("ibv_poll_cq", CALLER) ? -errno
						     : driver.poll_cq(cq, most, completions);
}

INTERPOSE(struct ibv_context *, ibv_open_device, (struct ibv_device * device))
{
	struct ibv_context *context =
		STRIKES(ibv_open_device, EMFILE) ? NULL : REAL(ibv_open_device)(device);

	if (!context || !is_ours(CALLER))
		return context;
	driver = context->ops;
	context->ops.alloc_mw = faulty_alloc_mw;
	context->ops.poll_cq = faulty_poll_cq;
	context->ops.post_recv = faulty_post_recv;
	context->ops.post_send = faulty_post_send;
	return context;
}

#undef LIBRARY
#define LIBRARY "librdmacm.so.1"

#define CM_CALL(function, parameters, arguments) \
	FALLIBLE(int, function, parameters, arguments, ENOMEM, -1)

FALLIBLE(struct rdma_event_channel *, rdma_create_event_channel, (void), (), EMFILE, NULL)
CM_CALL(rdma_create_id,
	(struct rdma_event_channel * channel, struct rdma_cm_id **id, void *owner,
	 enum rdma_port_space space),
	(channel, id, owner, space))
CM_CALL(rdma_get_cm_event, (struct rdma_event_channel * channel, struct rdma_cm_event **event),
	(channel, event))
CM_CALL(rdma_bind_addr, (struct rdma_cm_id * id, struct sockaddr *address), (id, address))
CM_CALL(rdma_listen, (struct rdma_cm_id * id, int backlog), (id, backlog))
CM_CALL(rdma_resolve_addr,
	(struct rdma_cm_id * id, struct sockaddr *from, struct sockaddr *to, int timeout),
	(id, from, to, timeout))
CM_CALL(rdma_resolve_route, (struct rdma_cm_id * id, int timeout), (id, timeout))
CM_CALL(rdma_connect, (struct rdma_cm_id * id, struct rdma_conn_param *terms), (id, terms))
CM_CALL(rdma_accept, (struct rdma_cm_id * id, struct rdma_conn_param *terms), (id, terms))
CM_CALL(rdma_reject, (struct rdma_cm_id * id, const void *data, uint8_t size), (id, data, size))
CM_CALL(rdma_init_qp_attr, (struct rdma_cm_id * id, struct ibv_qp_attr *wanted, int *mask),
	(id, wanted, mask))
CM_CALL(rdma_establish, (struct rdma_cm_id * id), (id))
CM_CALL(rdma_disconnect, (struct rdma_cm_id * id), (id))
