/* Reading, printing and resetting the counters of an IA, an EP or an EVD. */
#include "dapl/core/counters.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "dapl/core/ep.h"
#include "util/log.h"

#define NAMED(counter) [DCNT_##counter] = "DCNT_" #counter

static const char *const ia_names[DCNT_IA_ALL_COUNTERS] = {
	NAMED(IA_PZ_CREATE),
	NAMED(IA_PZ_FREE),
	NAMED(IA_LMR_CREATE),
	NAMED(IA_LMR_FREE),
	NAMED(IA_RMR_CREATE),
	NAMED(IA_RMR_FREE),
	NAMED(IA_PSP_CREATE),
	NAMED(IA_PSP_CREATE_ANY),
	NAMED(IA_PSP_FREE),
	NAMED(IA_RSP_CREATE),
	NAMED(IA_RSP_FREE),
	NAMED(IA_EVD_CREATE),
	NAMED(IA_EVD_FREE),
	NAMED(IA_EP_CREATE),
	NAMED(IA_EP_FREE),
	NAMED(IA_SRQ_CREATE),
	NAMED(IA_SRQ_FREE),
	NAMED(IA_SP_CR),
	NAMED(IA_SP_CR_ACCEPTED),
	NAMED(IA_SP_CR_REJECTED),
	NAMED(IA_MEM_ALLOC),
	NAMED(IA_MEM_ALLOC_DATA),
	NAMED(IA_MEM_FREE),
	NAMED(IA_ASYNC_ERROR),
	NAMED(IA_ASYNC_QP_ERROR),
	NAMED(IA_ASYNC_CQ_ERROR),
	NAMED(IA_CM_LISTEN),
	NAMED(IA_CM_REQ_TX),
	NAMED(IA_CM_REQ_RX),
	NAMED(IA_CM_REP_TX),
	NAMED(IA_CM_REP_RX),
	NAMED(IA_CM_RTU_TX),
	NAMED(IA_CM_RTU_RX),
	NAMED(IA_CM_USER_REJ_TX),
	NAMED(IA_CM_USER_REJ_RX),
	NAMED(IA_CM_ACTIVE_EST),
	NAMED(IA_CM_PASSIVE_EST),
	NAMED(IA_CM_AH_REQ_TX),
	NAMED(IA_CM_AH_REQ_RX),
	NAMED(IA_CM_AH_RESOLVED),
	NAMED(IA_CM_DREQ_TX),
	NAMED(IA_CM_DREQ_RX),
	NAMED(IA_CM_DREP_TX),
	NAMED(IA_CM_DREP_RX),
	NAMED(IA_CM_MRA_TX),
	NAMED(IA_CM_MRA_RX),
	NAMED(IA_CM_REQ_FULLQ_POLL),
	NAMED(IA_CM_ERR),
	NAMED(IA_CM_ERR_REQ_FULLQ),
	NAMED(IA_CM_ERR_REQ_DUP),
	NAMED(IA_CM_ERR_REQ_RETRY),
	NAMED(IA_CM_ERR_REP_DUP),
	NAMED(IA_CM_ERR_REP_RETRY),
	NAMED(IA_CM_ERR_RTU_DUP),
	NAMED(IA_CM_ERR_RTU_RETRY),
	NAMED(IA_CM_ERR_REFUSED),
	NAMED(IA_CM_ERR_RESET),
	NAMED(IA_CM_ERR_TIMEOUT),
	NAMED(IA_CM_ERR_REJ_TX),
	NAMED(IA_CM_ERR_REJ_RX),
	NAMED(IA_CM_ERR_DREQ_DUP),
	NAMED(IA_CM_ERR_DREQ_RETRY),
	NAMED(IA_CM_ERR_DREP_DUP),
	NAMED(IA_CM_ERR_DREP_RETRY),
	NAMED(IA_CM_ERR_MRA_DUP),
	NAMED(IA_CM_ERR_MRA_RETRY),
	NAMED(IA_CM_ERR_UNEXPECTED),
	NAMED(IA_LNK_ERR_RCV),
	NAMED(IA_LNK_ERR_RCV_REM_PHYS),
	NAMED(IA_LNK_ERR_RCV_CONSTRAINT),
	NAMED(IA_LNK_ERR_XMT_DISCARDS),
	NAMED(IA_LNK_ERR_XMT_CONTRAINT),
	NAMED(IA_LNK_ERR_INTEGRITY),
	NAMED(IA_LNK_ERR_EXC_BUF_OVERRUN),
	NAMED(IA_LNK_WARN_RCV_SW_RELAY),
	NAMED(IA_LNK_WARN_XMT_WAIT),
	NAMED(IA_DIAG_ERR_RQ_RAE),
	NAMED(IA_DIAG_ERR_RQ_OOS),
	NAMED(IA_DIAG_ERR_RQ_RIRE),
	NAMED(IA_DIAG_ERR_RQ_UDSDPRD),
	NAMED(IA_DIAG_ERR_SQ_RAE),
	NAMED(IA_DIAG_ERR_SQ_OOS),
	NAMED(IA_DIAG_ERR_SQ_RIRE),
	NAMED(IA_DIAG_ERR_SQ_RREE),
	NAMED(IA_DIAG_ERR_SQ_TREE),
};

static const char *const ep_names[DCNT_EP_ALL_COUNTERS] = {
	NAMED(EP_CONNECT),         NAMED(EP_DISCONNECT),     NAMED(EP_POST_SEND),
	NAMED(EP_POST_SEND_DATA),  NAMED(EP_POST_SEND_UD),   NAMED(EP_POST_SEND_UD_DATA),
	NAMED(EP_POST_RECV),       NAMED(EP_POST_RECV_DATA), NAMED(EP_POST_WRITE),
	NAMED(EP_POST_WRITE_DATA), NAMED(EP_POST_WRITE_IMM), NAMED(EP_POST_WRITE_IMM_DATA),
	NAMED(EP_POST_READ),       NAMED(EP_POST_READ_DATA), NAMED(EP_POST_CMP_SWAP),
	NAMED(EP_POST_FETCH_ADD),  NAMED(EP_RECV),           NAMED(EP_RECV_DATA),
	NAMED(EP_RECV_UD),         NAMED(EP_RECV_UD_DATA),   NAMED(EP_RECV_IMM),
	NAMED(EP_RECV_IMM_DATA),   NAMED(EP_RECV_RDMA_IMM),  NAMED(EP_RECV_RDMA_IMM_DATA),
};

static const char *const evd_names[DCNT_EVD_ALL_COUNTERS] = {
	NAMED(EVD_WAIT),         NAMED(EVD_WAIT_BLOCKED),       NAMED(EVD_WAIT_NOTIFY),
	NAMED(EVD_DEQUEUE),      NAMED(EVD_DEQUEUE_FOUND),      NAMED(EVD_DEQUEUE_NOT_FOUND),
	NAMED(EVD_DEQUEUE_POLL), NAMED(EVD_DEQUEUE_POLL_FOUND), NAMED(EVD_CONN_CALLBACK),
	NAMED(EVD_DTO_CALLBACK),
};

/* The files in which the kernel keeps the link and diagnostic counters, in the counters' order. */
static const char *const port_files[IA_PORT_COUNTERS] = {
	"port_rcv_errors",
	"port_rcv_remote_physical_errors",
	"port_rcv_constraint_errors",
	"port_xmit_discards",
	"port_xmit_constraint_errors",
	"local_link_integrity_errors",
	"excessive_buffer_overrun_errors",
	"port_rcv_switch_relay_errors",
	"port_xmit_wait",
	"rq_num_rae",
	"rq_num_oos",
	"rq_num_rire",
	"rq_num_udsdprd",
	"sq_num_rae",
	"sq_num_oos",
	"sq_num_rire",
	"sq_num_rree",
	"sq_num_tree",
};

struct counter_set {
	uint64_t *values;
	const char *const *names;
	int count;
	struct lock *ep_lock; /* the locks that guard the values, beside the control lock */
	struct lock *evd_lock;
};

static bool find_set(struct object *object, struct counter_set *set)
{
	struct ia *ia = container_of(object, struct ia, object);
	struct ep *ep = container_of(object, struct ep, object);
	struct evd *evd = container_of(object, struct evd, object);

	switch (object->type) {
	case DAT_HANDLE_TYPE_IA:
		*set = (struct counter_set){ ia->counters, ia_names, DCNT_IA_ALL_COUNTERS, NULL,
					     NULL };
		return true;
	case DAT_HANDLE_TYPE_EP:
		*set = (struct counter_set){ ep->counters, ep_names, DCNT_EP_ALL_COUNTERS,
					     &object->lock, &ep->receives.evd->object.lock };
		return true;
	case DAT_HANDLE_TYPE_EVD:
		*set = (struct counter_set){ evd->counters, evd_names, DCNT_EVD_ALL_COUNTERS, NULL,
					     &object->lock };
		return true;
	default:
		return false;
	}
}

/* A choice equal to the set's size means every counter. */
static bool is_chosen(const struct counter_set *set, int index, int choice)
{
	return index == choice || choice == set->count;
}

static void copy_out(const struct counter_set *set, int choice, uint64_t *values, bool reset)
{
	if (set->ep_lock)
		lock_take(set->ep_lock, RANK_POSTING);
	if (set->evd_lock)
		lock_take(set->evd_lock, RANK_EVD);
	for (int i = 0; i < set->count; i++) {
		if (!is_chosen(set, i, choice))
			continue;
		values[i] = set->values[i];
		if (reset)
			set->values[i] = 0;
	}
	if (set->evd_lock)
		lock_drop(set->evd_lock);
	if (set->ep_lock)
		lock_drop(set->ep_lock);
}

static DAT_RETURN read_set(DAT_HANDLE handle, int choice, uint64_t *values, bool reset,
			   struct counter_set *set)
{
	SCOPE(scope);
	struct object *object = scope_enter_any(&scope, handle);

	if (!object || !find_set(object, set))
		return bad_handle(DAT_NO_SUBTYPE);
	if (choice < 0 || choice > set->count)
		return bad_argument(2);
	if (!values)
		return bad_argument(3);
	copy_out(set, choice, values, reset);
	return DAT_SUCCESS;
}

DAT_RETURN counters_query(DAT_HANDLE handle, va_list arguments)
{
	int choice = va_arg(arguments, int);
	DAT_UINT64 *values = va_arg(arguments, DAT_UINT64 *);
	bool reset = va_arg(arguments, int);
	struct counter_set set;

	return read_set(handle, choice, values, reset, &set);
}

DAT_RETURN counters_print(DAT_HANDLE handle, va_list arguments)
{
	int choice = va_arg(arguments, int);
	bool reset = va_arg(arguments, int);
	uint64_t values[DCNT_IA_ALL_COUNTERS] = { 0 };
	struct counter_set set = { 0 };
	DAT_RETURN status = read_set(handle, choice, values, reset, &set);

	for (int i = 0; !status && i < set.count; i++)
		if (is_chosen(&set, i, choice))
			log_line(UINT32_MAX, "%s = %" PRIu64, set.names[i], values[i]);
	return status;
}

/* 0 where the device keeps no such counter. */
static uint64_t read_port_counter(const struct ia *ia, int counter)
{
	char path[PATH_MAX];
	char text[32] = "";

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%u/%s/%s",
		 ia->info.device_name, ia->info.port,
		 counter < DCNT_IA_DIAG_ERR_RQ_RAE ? "counters" : "hw_counters",
		 port_files[counter - DCNT_IA_LNK_ERR_RCV]);
	FILE *file = fopen(path, "re");

	if (!file)
		return 0;
	bool has_text = fgets(text, sizeof(text), file) != NULL;

	fclose(file);
	return has_text ? strtoull(text, NULL, 10) : 0;
}

DAT_RETURN counters_sample(DAT_IA_HANDLE handle, DAT_IA_COUNTER_TYPE group, bool starting)
{
	SCOPE(scope);
	struct ia *ia = scope_enter(&scope, handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return bad_handle(DAT_INVALID_HANDLE_IA);
	if (group == DCNT_IA_CM)
		return DAT_SUCCESS; /* those always run */
	if (group != DCNT_IA_LNK && group != DCNT_IA_DIAG)
		return bad_argument(2);
	int first = group == DCNT_IA_LNK ? DCNT_IA_LNK_ERR_RCV : DCNT_IA_DIAG_ERR_RQ_RAE;
	int end = group == DCNT_IA_LNK ? DCNT_IA_DIAG_ERR_RQ_RAE : DCNT_IA_ALL_COUNTERS;

	for (int counter = first; counter < end; counter++) {
		uint64_t *at_start = &ia->port_counters_at_start[counter - DCNT_IA_LNK_ERR_RCV];
		uint64_t now = read_port_counter(ia, counter);

		if (starting)
			*at_start = now;
		ia->counters[counter] = now - *at_start;
	}
	return DAT_SUCCESS;
}
