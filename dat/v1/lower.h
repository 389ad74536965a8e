/* The layer below: libdat2's calls, and its types under the names DAT2_X. */
#ifndef DAT_V1_LOWER_H
#define DAT_V1_LOWER_H

#include <dat/dat_registry.h>

#include "dat/v1/dat2_renamed.h"
#include "dat/v1/hook.h"
#include "dat/v1/status.h"

/* clang-format off */
#define SAME_CALLS(X) \
	X(dat_cno_create) \
	X(dat_cno_free) \
	X(dat_cno_modify_agent) \
	X(dat_cno_wait) \
	X(dat_cr_accept) \
	X(dat_cr_handoff) \
	X(dat_cr_query) \
	X(dat_ep_connect) \
	X(dat_ep_disconnect) \
	X(dat_ep_dup_connect) \
	X(dat_ep_free) \
	X(dat_ep_get_status) \
	X(dat_ep_recv_query) \
	X(dat_ep_reset) \
	X(dat_ep_set_watermark) \
	X(dat_evd_clear_unwaitable) \
	X(dat_evd_create) \
	X(dat_evd_disable) \
	X(dat_evd_enable) \
	X(dat_evd_free) \
	X(dat_evd_modify_cno) \
	X(dat_evd_query) \
	X(dat_evd_resize) \
	X(dat_evd_set_unwaitable) \
	X(dat_get_consumer_context) \
	X(dat_get_handle_type) \
	X(dat_ia_close) \
	X(dat_lmr_free) \
	X(dat_psp_create) \
	X(dat_psp_create_any) \
	X(dat_psp_free) \
	X(dat_psp_query) \
	X(dat_pz_create) \
	X(dat_pz_free) \
	X(dat_pz_query) \
	X(dat_registry_add_provider) \
	X(dat_registry_remove_provider) \
	X(dat_rmr_create) \
	X(dat_rmr_free) \
	X(dat_rsp_create) \
	X(dat_rsp_free) \
	X(dat_rsp_query) \
	X(dat_set_consumer_context) \
	X(dat_srq_create) \
	X(dat_srq_free) \
	X(dat_srq_resize) \
	X(dat_srq_set_lw) \
	X(dat_strerror) \
	X(dats_get_ia_handle)

#define CHANGED_CALLS(X) \
	X(cno_query) \
	X(cr_reject) \
	X(ep_create) \
	X(ep_create_with_srq) \
	X(ep_modify) \
	X(ep_post_rdma_read) \
	X(ep_post_rdma_write) \
	X(ep_post_recv) \
	X(ep_post_send) \
	X(ep_query) \
	X(evd_dequeue) \
	X(evd_post_se) \
	X(evd_wait) \
	X(ia_query) \
	X(lmr_create) \
	X(lmr_query) \
	X(lmr_sync_rdma_read) \
	X(lmr_sync_rdma_write) \
	X(rmr_bind) \
	X(rmr_query) \
	X(srq_post_recv) \
	X(srq_query)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define SAME_SLOT(name) __typeof__(name) *name;
#define CHANGED_SLOT(name) __typeof__(dat2_##name) *dat_##name;

/* Filled in when this library loads. All are null if there is no usable libdat2. */
struct lower_calls {
	SAME_CALLS(SAME_SLOT)
	CHANGED_CALLS(CHANGED_SLOT)
	struct v1_hook hook;
};

extern struct lower_calls lower __attribute__((visibility("hidden")));

#define NO_LOWER_LAYER FAILURE(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED)

/* Makes the call, and converts its result to 1.2's numbering. */
#define LOWER(call, ...) (lower.call ? status_from_v2(lower.call(__VA_ARGS__)) : NO_LOWER_LAYER)

#endif
