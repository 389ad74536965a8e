/* The provider's side of each DAT call. It has exactly the prototype of the call that it serves. */
#ifndef DAPL_CORE_API_H
#define DAPL_CORE_API_H

#include <dat2/udat.h>
#include <stdarg.h>

/* clang-format off */
#define API_CALLS(CALL) \
	/* object.c */ \
	CALL(set_consumer_context) \
	CALL(get_consumer_context) \
	CALL(get_handle_type) \
	/* ia.c, ia_query.c */ \
	CALL(ia_close) \
	CALL(ia_query) \
	/* cno.c */ \
	CALL(cno_create) \
	CALL(cno_fd_create) \
	CALL(cno_modify_agent) \
	CALL(cno_query) \
	CALL(cno_wait) \
	CALL(cno_trigger) \
	CALL(cno_free) \
	/* evd.c, evd_wait.c */ \
	CALL(evd_create) \
	CALL(evd_query) \
	CALL(evd_modify_cno) \
	CALL(evd_enable) \
	CALL(evd_disable) \
	CALL(evd_set_unwaitable) \
	CALL(evd_clear_unwaitable) \
	CALL(evd_resize) \
	CALL(evd_post_se) \
	CALL(evd_free) \
	CALL(evd_dequeue) \
	CALL(evd_wait) \
	/* pz.c, lmr.c, rmr.c */ \
	CALL(pz_create) \
	CALL(pz_query) \
	CALL(pz_free) \
	CALL(lmr_create) \
	CALL(lmr_query) \
	CALL(lmr_free) \
	CALL(lmr_sync_rdma_read) \
	CALL(lmr_sync_rdma_write) \
	CALL(rmr_create) \
	CALL(rmr_create_for_ep) \
	CALL(rmr_query) \
	CALL(rmr_bind) \
	CALL(rmr_free) \
	/* ep.c, ep_config.c */ \
	CALL(ep_create) \
	CALL(ep_create_with_srq) \
	CALL(ep_query) \
	CALL(ep_modify) \
	CALL(ep_get_status) \
	CALL(ep_reset) \
	CALL(ep_free) \
	/* connection.c */ \
	CALL(ep_connect) \
	CALL(ep_dup_connect) \
	CALL(ep_common_connect) \
	CALL(ep_disconnect) \
	/* service_point.c, cr.c */ \
	CALL(psp_create) \
	CALL(psp_create_any) \
	CALL(psp_query) \
	CALL(psp_free) \
	CALL(rsp_create) \
	CALL(rsp_query) \
	CALL(rsp_free) \
	CALL(csp_create) \
	CALL(csp_query) \
	CALL(csp_free) \
	CALL(cr_query) \
	CALL(cr_accept) \
	CALL(cr_reject) \
	CALL(cr_handoff) \
	/* post.c */ \
	CALL(ep_post_send) \
	CALL(ep_post_send_with_invalidate) \
	CALL(ep_post_recv) \
	CALL(ep_post_rdma_read) \
	CALL(ep_post_rdma_read_to_rmr) \
	CALL(ep_post_rdma_write) \
	/* srq.c */ \
	CALL(srq_create) \
	CALL(srq_query) \
	CALL(srq_post_recv) \
	CALL(srq_resize) \
	CALL(srq_set_lw) \
	CALL(srq_free) \
	CALL(ep_recv_query) \
	CALL(ep_set_watermark)
/* clang-format on */

#define DECLARE_CALL(call) __typeof__(dat_##call) api_##call;
API_CALLS(DECLARE_CALL)

/* No public call has the prototype of these. */
DAT_RETURN api_ia_open(DAT_NAME_PTR name, DAT_COUNT async_length, DAT_EVD_HANDLE *async_handle,
		       DAT_IA_HANDLE *ia_handle);
DAT_RETURN api_ia_ha_related(DAT_IA_HANDLE handle, DAT_NAME_PTR other, DAT_BOOLEAN *related);
DAT_RETURN api_handle_extendedop(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments);

#endif
