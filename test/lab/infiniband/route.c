/* Address handles and the paths of queue pairs, which go where their LID says. */
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>

#include "test/lab/infiniband/infiniband.h"

enum {
	FIRST_MULTICAST_LID = 0xc000,
	HOP_LIMIT = 64,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *live_handles; /* a tsearch tree, which the lock guards */

/* Turns an address by LID into one by GID. False if InfiniBand could not deliver to it. */
static bool route(struct ibv_context *context, struct ibv_ah_attr *address)
{
	union ibv_gid gid;

	if (address->dlid == 0 || address->dlid >= FIRST_MULTICAST_LID)
		return address->is_global && is_ipv4(&address->grh.dgid);
	int index = find_ipv4_gid(context, &gid);

	if (index < 0)
		return false;
	gid.raw[LID_IN_GID] = (uint8_t)(address->dlid >> 8);
	gid.raw[LID_IN_GID + 1] = (uint8_t)address->dlid;
	address->grh = (struct ibv_global_route){
		.dgid = gid,
		.sgid_index = (uint8_t)index,
		.hop_limit = HOP_LIMIT,
	};
	address->is_global = 1;
	address->dlid = 0;
	return true;
}

static int compare_pointers(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah_attr routed = *attr;

	if (is_disguised(pd->context) && !route(pd->context, &routed)) {
		errno = EINVAL;
		return NULL;
	}
	struct ibv_ah *handle = NEXT(ibv_create_ah)(pd, &routed);

	if (!handle)
		return NULL;
	pthread_mutex_lock(&lock);
	if (!tsearch(handle, &live_handles, compare_pointers))
		abort();
	pthread_mutex_unlock(&lock);
	return handle;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	pthread_mutex_lock(&lock);
	bool is_live = tfind(ah, &live_handles, compare_pointers) != NULL;

	tdelete(ah, &live_handles, compare_pointers);
	pthread_mutex_unlock(&lock);
	if (is_live)
		return NEXT(ibv_destroy_ah)(ah);
	if (getenv("AS_IB_FORGIVE"))
		return 0;
	fprintf(stderr, "as-ib: address handle %p is destroyed twice\n", (void *)ah);
	abort();
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	struct ibv_qp_attr routed = *attr;

	trace_attributes(qp, attr, attr_mask);
	if (is_disguised(qp->context) && routed.pkey_index == 1)
		routed.pkey_index = 0;
	if (is_disguised(qp->context) && (attr_mask & IBV_QP_AV) &&
	    !route(qp->context, &routed.ah_attr)) {
		errno = EINVAL;
		return EINVAL;
	}
	if ((attr_mask & IBV_QP_STATE) && attr->qp_state == IBV_QPS_RESET)
		forget_receives(qp);
	return NEXT(ibv_modify_qp)(qp, &routed, attr_mask);
}
