/* The provider's side of each DAT call. It has exactly the prototype of the call that it serves. */
#ifndef DAPL_CORE_API_H
#define DAPL_CORE_API_H

#include <dat2/udat.h>
#include <stdarg.h>

#define SERVES(call) __typeof__(dat_##call) api_##call

/* object.c */
SERVES(set_consumer_context);
SERVES(get_consumer_context);
SERVES(get_handle_type);

/* ia.c, ia_query.c */
SERVES(ia_close);
SERVES(ia_query);

/* cno.c */
SERVES(cno_create);
SERVES(cno_fd_create);
SERVES(cno_modify_agent);
SERVES(cno_query);
SERVES(cno_wait);
SERVES(cno_trigger);
SERVES(cno_free);

/* evd.c, evd_wait.c */
SERVES(evd_create);
SERVES(evd_query);
SERVES(evd_modify_cno);
SERVES(evd_enable);
SERVES(evd_disable);
SERVES(evd_set_unwaitable);
SERVES(evd_clear_unwaitable);
SERVES(evd_resize);
SERVES(evd_post_se);
SERVES(evd_free);
SERVES(evd_dequeue);
SERVES(evd_wait);

/* pz.c, lmr.c, rmr.c */
SERVES(pz_create);
SERVES(pz_query);
SERVES(pz_free);
SERVES(lmr_create);
SERVES(lmr_query);
SERVES(lmr_free);
SERVES(lmr_sync_rdma_read);
SERVES(lmr_sync_rdma_write);
SERVES(rmr_create);
SERVES(rmr_create_for_ep);
SERVES(rmr_query);
SERVES(rmr_bind);
SERVES(rmr_free);

/* ep.c, ep_config.c */
SERVES(ep_create);
SERVES(ep_create_with_srq);
SERVES(ep_query);
SERVES(ep_modify);
SERVES(ep_get_status);
SERVES(ep_reset);
SERVES(ep_free);

/* connection.c */
SERVES(ep_connect);
SERVES(ep_dup_connect);
SERVES(ep_common_connect);
SERVES(ep_disconnect);

/* service_point.c, cr.c */
SERVES(psp_create);
SERVES(psp_create_any);
SERVES(psp_query);
SERVES(psp_free);
SERVES(rsp_create);
SERVES(rsp_query);
SERVES(rsp_free);
SERVES(csp_create);
SERVES(csp_query);
SERVES(csp_free);
SERVES(cr_query);
SERVES(cr_accept);
SERVES(cr_reject);
SERVES(cr_handoff);

/* post.c */
SERVES(ep_post_send);
SERVES(ep_post_send_with_invalidate);
SERVES(ep_post_recv);
SERVES(ep_post_rdma_read);
SERVES(ep_post_rdma_read_to_rmr);
SERVES(ep_post_rdma_write);

/* srq.c */
SERVES(srq_create);
SERVES(srq_query);
SERVES(srq_post_recv);
SERVES(srq_resize);
SERVES(srq_set_lw);
SERVES(srq_free);
SERVES(ep_recv_query);
SERVES(ep_set_watermark);

/* These have no public twin. */
DAT_RETURN api_ia_open(DAT_NAME_PTR name, DAT_COUNT async_length, DAT_EVD_HANDLE *async_handle,
		       DAT_IA_HANDLE *ia_handle);
DAT_RETURN api_ia_ha_related(DAT_IA_HANDLE handle, DAT_NAME_PTR other, DAT_BOOLEAN *related);
DAT_RETURN api_handle_extendedop(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments);

#endif
