/*
 * For providers: the type of each entry of the provider table that serves dat.h, and a macro
 * that calls it. The macros take the provider's own handles; for an adapter, that is not the
 * integer that programs hold.
 */
#ifndef DAT1_DAT_REDIRECTION_H
#define DAT1_DAT_REDIRECTION_H

#include <dat/dat.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The table itself is in udat_redirection.h. */
typedef struct dat_provider DAT_PROVIDER;

/* The first word of every object points to its provider's table. */
#ifndef DAT_HANDLE_TO_PROVIDER
#define DAT_HANDLE_TO_PROVIDER(handle) (*(DAT_PROVIDER **)(handle))
#endif

typedef DAT_RETURN (*DAT_SET_CONSUMER_CONTEXT_FUNC)(DAT_HANDLE handle, DAT_CONTEXT context);
typedef DAT_RETURN (*DAT_GET_CONSUMER_CONTEXT_FUNC)(DAT_HANDLE handle, DAT_CONTEXT *context);
typedef DAT_RETURN (*DAT_GET_HANDLE_TYPE_FUNC)(DAT_HANDLE handle, DAT_HANDLE_TYPE *type);
typedef DAT_RETURN (*DAT_IA_OPENV_FUNC)(DAT_NAME_PTR name, DAT_COUNT async_evd_qlen,
					DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia,
					DAT_UINT32 major, DAT_UINT32 minor,
					DAT_BOOLEAN thread_safe);
typedef DAT_RETURN (*DAT_IA_CLOSE_FUNC)(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags);
typedef DAT_RETURN (*DAT_IA_QUERY_FUNC)(DAT_IA_HANDLE ia, DAT_EVD_HANDLE *async_evd,
					DAT_IA_ATTR_MASK ia_mask, DAT_IA_ATTR *ia_attr,
					DAT_PROVIDER_ATTR_MASK provider_mask,
					DAT_PROVIDER_ATTR *provider_attr);
typedef DAT_RETURN (*DAT_PZ_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz);
typedef DAT_RETURN (*DAT_PZ_QUERY_FUNC)(DAT_PZ_HANDLE pz, DAT_PZ_PARAM_MASK mask,
					DAT_PZ_PARAM *param);
typedef DAT_RETURN (*DAT_PZ_FREE_FUNC)(DAT_PZ_HANDLE pz);
typedef DAT_RETURN (*DAT_LMR_FREE_FUNC)(DAT_LMR_HANDLE lmr);
typedef DAT_RETURN (*DAT_LMR_SYNC_RDMA_READ_FUNC)(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
						  DAT_VLEN num_segments);
typedef DAT_RETURN (*DAT_LMR_SYNC_RDMA_WRITE_FUNC)(DAT_IA_HANDLE ia,
						   const DAT_LMR_TRIPLET *segments,
						   DAT_VLEN num_segments);
typedef DAT_RETURN (*DAT_RMR_CREATE_FUNC)(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr);
typedef DAT_RETURN (*DAT_RMR_QUERY_FUNC)(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask,
					 DAT_RMR_PARAM *param);
typedef DAT_RETURN (*DAT_RMR_BIND_FUNC)(DAT_RMR_HANDLE rmr, const DAT_LMR_TRIPLET *segment,
					DAT_MEM_PRIV_FLAGS privileges, DAT_EP_HANDLE ep,
					DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
					DAT_RMR_CONTEXT *context);
typedef DAT_RETURN (*DAT_RMR_FREE_FUNC)(DAT_RMR_HANDLE rmr);
typedef DAT_RETURN (*DAT_EVD_DEQUEUE_FUNC)(DAT_EVD_HANDLE evd, DAT_EVENT *event);
typedef DAT_RETURN (*DAT_EVD_POST_SE_FUNC)(DAT_EVD_HANDLE evd, const DAT_EVENT *event);
typedef DAT_RETURN (*DAT_EVD_RESIZE_FUNC)(DAT_EVD_HANDLE evd, DAT_COUNT qlen);
typedef DAT_RETURN (*DAT_EVD_FREE_FUNC)(DAT_EVD_HANDLE evd);
typedef DAT_RETURN (*DAT_EP_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz,
					 DAT_EVD_HANDLE recv_evd, DAT_EVD_HANDLE request_evd,
					 DAT_EVD_HANDLE connect_evd, const DAT_EP_ATTR *attr,
					 DAT_EP_HANDLE *ep);
typedef DAT_RETURN (*DAT_EP_CREATE_WITH_SRQ_FUNC)(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz,
						  DAT_EVD_HANDLE recv_evd,
						  DAT_EVD_HANDLE request_evd,
						  DAT_EVD_HANDLE connect_evd, DAT_SRQ_HANDLE srq,
						  const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep);
typedef DAT_RETURN (*DAT_EP_QUERY_FUNC)(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask,
					DAT_EP_PARAM *param);
typedef DAT_RETURN (*DAT_EP_MODIFY_FUNC)(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask,
					 const DAT_EP_PARAM *param);
typedef DAT_RETURN (*DAT_EP_GET_STATUS_FUNC)(DAT_EP_HANDLE ep, DAT_EP_STATE *state,
					     DAT_BOOLEAN *recv_idle, DAT_BOOLEAN *request_idle);
typedef DAT_RETURN (*DAT_EP_RESET_FUNC)(DAT_EP_HANDLE ep);
typedef DAT_RETURN (*DAT_EP_FREE_FUNC)(DAT_EP_HANDLE ep);
typedef DAT_RETURN (*DAT_EP_CONNECT_FUNC)(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR remote_address,
					  DAT_CONN_QUAL remote_qual, DAT_TIMEOUT timeout,
					  DAT_COUNT private_data_size, DAT_PVOID private_data,
					  DAT_QOS qos, DAT_CONNECT_FLAGS flags);
typedef DAT_RETURN (*DAT_EP_DUP_CONNECT_FUNC)(DAT_EP_HANDLE ep, DAT_EP_HANDLE dup_ep,
					      DAT_TIMEOUT timeout, DAT_COUNT private_data_size,
					      DAT_PVOID private_data, DAT_QOS qos);
typedef DAT_RETURN (*DAT_EP_DISCONNECT_FUNC)(DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags);
typedef DAT_RETURN (*DAT_PSP_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual,
					  DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
					  DAT_PSP_HANDLE *psp);
typedef DAT_RETURN (*DAT_PSP_CREATE_ANY_FUNC)(DAT_IA_HANDLE ia, DAT_CONN_QUAL *conn_qual,
					      DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
					      DAT_PSP_HANDLE *psp);
typedef DAT_RETURN (*DAT_PSP_QUERY_FUNC)(DAT_PSP_HANDLE psp, DAT_PSP_PARAM_MASK mask,
					 DAT_PSP_PARAM *param);
typedef DAT_RETURN (*DAT_PSP_FREE_FUNC)(DAT_PSP_HANDLE psp);
typedef DAT_RETURN (*DAT_RSP_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual,
					  DAT_EP_HANDLE ep, DAT_EVD_HANDLE evd,
					  DAT_RSP_HANDLE *rsp);
typedef DAT_RETURN (*DAT_RSP_QUERY_FUNC)(DAT_RSP_HANDLE rsp, DAT_RSP_PARAM_MASK mask,
					 DAT_RSP_PARAM *param);
typedef DAT_RETURN (*DAT_RSP_FREE_FUNC)(DAT_RSP_HANDLE rsp);
typedef DAT_RETURN (*DAT_CR_QUERY_FUNC)(DAT_CR_HANDLE cr, DAT_CR_PARAM_MASK mask,
					DAT_CR_PARAM *param);
typedef DAT_RETURN (*DAT_CR_ACCEPT_FUNC)(DAT_CR_HANDLE cr, DAT_EP_HANDLE ep,
					 DAT_COUNT private_data_size, DAT_PVOID private_data);
typedef DAT_RETURN (*DAT_CR_REJECT_FUNC)(DAT_CR_HANDLE cr);
typedef DAT_RETURN (*DAT_CR_HANDOFF_FUNC)(DAT_CR_HANDLE cr, DAT_CONN_QUAL conn_qual);
typedef DAT_RETURN (*DAT_EP_POST_SEND_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					    DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags);
typedef DAT_RETURN (*DAT_EP_POST_RECV_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					    DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags);
typedef DAT_RETURN (*DAT_EP_POST_RDMA_READ_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
						 DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
						 const DAT_RMR_TRIPLET *remote_iov,
						 DAT_COMPLETION_FLAGS flags);
typedef DAT_RETURN (*DAT_EP_POST_RDMA_WRITE_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
						  DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
						  const DAT_RMR_TRIPLET *remote_iov,
						  DAT_COMPLETION_FLAGS flags);
typedef DAT_RETURN (*DAT_SRQ_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_SRQ_ATTR *attr,
					  DAT_SRQ_HANDLE *srq);
typedef DAT_RETURN (*DAT_SRQ_QUERY_FUNC)(DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask,
					 DAT_SRQ_PARAM *param);
typedef DAT_RETURN (*DAT_SRQ_POST_RECV_FUNC)(DAT_SRQ_HANDLE srq, DAT_COUNT num_segments,
					     DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie);
typedef DAT_RETURN (*DAT_SRQ_RESIZE_FUNC)(DAT_SRQ_HANDLE srq, DAT_COUNT max_recv_dtos);
typedef DAT_RETURN (*DAT_SRQ_SET_LW_FUNC)(DAT_SRQ_HANDLE srq, DAT_COUNT low_watermark);
typedef DAT_RETURN (*DAT_SRQ_FREE_FUNC)(DAT_SRQ_HANDLE srq);
typedef DAT_RETURN (*DAT_EP_RECV_QUERY_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT *nbufs_allocated,
					     DAT_COUNT *bufs_alloc_span);
typedef DAT_RETURN (*DAT_EP_SET_WATERMARK_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT soft_high_watermark,
						DAT_COUNT hard_high_watermark);
typedef DAT_RETURN (*DAT_IA_OPEN_FUNC)(DAT_NAME_PTR name, DAT_COUNT async_evd_qlen,
				       DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia);

#define DAT_SET_CONSUMER_CONTEXT(handle, context) \
	DAT_HANDLE_TO_PROVIDER(handle)->set_consumer_context_func(handle, context)
#define DAT_GET_CONSUMER_CONTEXT(handle, context) \
	DAT_HANDLE_TO_PROVIDER(handle)->get_consumer_context_func(handle, context)
#define DAT_GET_HANDLE_TYPE(handle, type) \
	DAT_HANDLE_TO_PROVIDER(handle)->get_handle_type_func(handle, type)
#define DAT_IA_QUERY(ia, async_evd, ia_mask, ia_attr, provider_mask, provider_attr)               \
	DAT_HANDLE_TO_PROVIDER(ia)->ia_query_func(ia, async_evd, ia_mask, ia_attr, provider_mask, \
						  provider_attr)
#define DAT_PZ_CREATE(ia, pz) DAT_HANDLE_TO_PROVIDER(ia)->pz_create_func(ia, pz)
#define DAT_PZ_QUERY(pz, mask, param) DAT_HANDLE_TO_PROVIDER(pz)->pz_query_func(pz, mask, param)
#define DAT_PZ_FREE(pz) DAT_HANDLE_TO_PROVIDER(pz)->pz_free_func(pz)
#define DAT_LMR_FREE(lmr) DAT_HANDLE_TO_PROVIDER(lmr)->lmr_free_func(lmr)
#define DAT_LMR_SYNC_RDMA_READ(ia, segments, num_segments) \
	DAT_HANDLE_TO_PROVIDER(ia)->lmr_sync_rdma_read_func(ia, segments, num_segments)
#define DAT_LMR_SYNC_RDMA_WRITE(ia, segments, num_segments) \
	DAT_HANDLE_TO_PROVIDER(ia)->lmr_sync_rdma_write_func(ia, segments, num_segments)
#define DAT_RMR_CREATE(pz, rmr) DAT_HANDLE_TO_PROVIDER(pz)->rmr_create_func(pz, rmr)
#define DAT_RMR_QUERY(rmr, mask, param) \
	DAT_HANDLE_TO_PROVIDER(rmr)->rmr_query_func(rmr, mask, param)
#define DAT_RMR_BIND(rmr, segment, privileges, ep, cookie, flags, context)                      \
	DAT_HANDLE_TO_PROVIDER(rmr)->rmr_bind_func(rmr, segment, privileges, ep, cookie, flags, \
						   context)
#define DAT_RMR_FREE(rmr) DAT_HANDLE_TO_PROVIDER(rmr)->rmr_free_func(rmr)
#define DAT_EVD_DEQUEUE(evd, event) DAT_HANDLE_TO_PROVIDER(evd)->evd_dequeue_func(evd, event)
#define DAT_EVD_POST_SE(evd, event) DAT_HANDLE_TO_PROVIDER(evd)->evd_post_se_func(evd, event)
#define DAT_EVD_RESIZE(evd, qlen) DAT_HANDLE_TO_PROVIDER(evd)->evd_resize_func(evd, qlen)
#define DAT_EVD_FREE(evd) DAT_HANDLE_TO_PROVIDER(evd)->evd_free_func(evd)
#define DAT_EP_CREATE(ia, pz, recv_evd, request_evd, connect_evd, attr, ep)                    \
	DAT_HANDLE_TO_PROVIDER(ia)->ep_create_func(ia, pz, recv_evd, request_evd, connect_evd, \
						   attr, ep)
#define DAT_EP_CREATE_WITH_SRQ(ia, pz, recv_evd, request_evd, connect_evd, srq, attr, ep)  \
	DAT_HANDLE_TO_PROVIDER(ia)->ep_create_with_srq_func(ia, pz, recv_evd, request_evd, \
							    connect_evd, srq, attr, ep)
#define DAT_EP_QUERY(ep, mask, param) DAT_HANDLE_TO_PROVIDER(ep)->ep_query_func(ep, mask, param)
#define DAT_EP_MODIFY(ep, mask, param) DAT_HANDLE_TO_PROVIDER(ep)->ep_modify_func(ep, mask, param)
#define DAT_EP_GET_STATUS(ep, state, recv_idle, request_idle) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_get_status_func(ep, state, recv_idle, request_idle)
#define DAT_EP_RESET(ep) DAT_HANDLE_TO_PROVIDER(ep)->ep_reset_func(ep)
#define DAT_EP_FREE(ep) DAT_HANDLE_TO_PROVIDER(ep)->ep_free_func(ep)
#define DAT_EP_CONNECT(ep, remote_address, remote_qual, timeout, private_data_size, private_data, \
		       qos, flags)                                                                \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_connect_func(ep, remote_address, remote_qual, timeout,     \
						    private_data_size, private_data, qos, flags)
#define DAT_EP_DUP_CONNECT(ep, dup_ep, timeout, private_data_size, private_data, qos)           \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_dup_connect_func(ep, dup_ep, timeout, private_data_size, \
							private_data, qos)
#define DAT_EP_DISCONNECT(ep, flags) DAT_HANDLE_TO_PROVIDER(ep)->ep_disconnect_func(ep, flags)
#define DAT_PSP_CREATE(ia, conn_qual, evd, flags, psp) \
	DAT_HANDLE_TO_PROVIDER(ia)->psp_create_func(ia, conn_qual, evd, flags, psp)
#define DAT_PSP_CREATE_ANY(ia, conn_qual, evd, flags, psp) \
	DAT_HANDLE_TO_PROVIDER(ia)->psp_create_any_func(ia, conn_qual, evd, flags, psp)
#define DAT_PSP_QUERY(psp, mask, param) \
	DAT_HANDLE_TO_PROVIDER(psp)->psp_query_func(psp, mask, param)
#define DAT_PSP_FREE(psp) DAT_HANDLE_TO_PROVIDER(psp)->psp_free_func(psp)
#define DAT_RSP_CREATE(ia, conn_qual, ep, evd, rsp) \
	DAT_HANDLE_TO_PROVIDER(ia)->rsp_create_func(ia, conn_qual, ep, evd, rsp)
#define DAT_RSP_QUERY(rsp, mask, param) \
	DAT_HANDLE_TO_PROVIDER(rsp)->rsp_query_func(rsp, mask, param)
#define DAT_RSP_FREE(rsp) DAT_HANDLE_TO_PROVIDER(rsp)->rsp_free_func(rsp)
#define DAT_CR_QUERY(cr, mask, param) DAT_HANDLE_TO_PROVIDER(cr)->cr_query_func(cr, mask, param)
#define DAT_CR_ACCEPT(cr, ep, private_data_size, private_data) \
	DAT_HANDLE_TO_PROVIDER(cr)->cr_accept_func(cr, ep, private_data_size, private_data)
#define DAT_CR_REJECT(cr) DAT_HANDLE_TO_PROVIDER(cr)->cr_reject_func(cr)
#define DAT_CR_HANDOFF(cr, conn_qual) DAT_HANDLE_TO_PROVIDER(cr)->cr_handoff_func(cr, conn_qual)
#define DAT_EP_POST_SEND(ep, num_segments, local_iov, cookie, flags) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_send_func(ep, num_segments, local_iov, cookie, flags)
#define DAT_EP_POST_RECV(ep, num_segments, local_iov, cookie, flags) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_recv_func(ep, num_segments, local_iov, cookie, flags)
#define DAT_EP_POST_RDMA_READ(ep, num_segments, local_iov, cookie, remote_iov, flags)           \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_rdma_read_func(ep, num_segments, local_iov, cookie, \
							   remote_iov, flags)
#define DAT_EP_POST_RDMA_WRITE(ep, num_segments, local_iov, cookie, remote_iov, flags)           \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_rdma_write_func(ep, num_segments, local_iov, cookie, \
							    remote_iov, flags)
#define DAT_SRQ_CREATE(ia, pz, attr, srq) \
	DAT_HANDLE_TO_PROVIDER(ia)->srq_create_func(ia, pz, attr, srq)
#define DAT_SRQ_QUERY(srq, mask, param) \
	DAT_HANDLE_TO_PROVIDER(srq)->srq_query_func(srq, mask, param)
#define DAT_SRQ_POST_RECV(srq, num_segments, local_iov, cookie) \
	DAT_HANDLE_TO_PROVIDER(srq)->srq_post_recv_func(srq, num_segments, local_iov, cookie)
#define DAT_SRQ_RESIZE(srq, max_recv_dtos) \
	DAT_HANDLE_TO_PROVIDER(srq)->srq_resize_func(srq, max_recv_dtos)
#define DAT_SRQ_SET_LW(srq, low_watermark) \
	DAT_HANDLE_TO_PROVIDER(srq)->srq_set_lw_func(srq, low_watermark)
#define DAT_SRQ_FREE(srq) DAT_HANDLE_TO_PROVIDER(srq)->srq_free_func(srq)
#define DAT_EP_RECV_QUERY(ep, nbufs_allocated, bufs_alloc_span) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_recv_query_func(ep, nbufs_allocated, bufs_alloc_span)
#define DAT_EP_SET_WATERMARK(ep, soft_high_watermark, hard_high_watermark)         \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_set_watermark_func(ep, soft_high_watermark, \
							  hard_high_watermark)

#ifdef __cplusplus
}
#endif

#endif
