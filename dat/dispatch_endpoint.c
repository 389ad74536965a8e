/* Passes the calls on endpoints, service points and shared receive queues to the provider. */
#include "dat/dispatch.h"

DAT_RETURN dat_ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
			 DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
			 const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	ia = handle_ia_object(ia);
	REQUIRE(ia, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(pz, DAT_INVALID_HANDLE_PZ);
	REFUSE_NUMBER(recv_evd, DAT_INVALID_HANDLE_EVD_RECV);
	REFUSE_NUMBER(request_evd, DAT_INVALID_HANDLE_EVD_REQUEST);
	REFUSE_NUMBER(connect_evd, DAT_INVALID_HANDLE_EVD_CONN);
	return handle_table(ia)->ep_create_func(ia, pz, recv_evd, request_evd, connect_evd, attr,
						ep);
}

DAT_RETURN dat_ep_create_with_srq(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
				  DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
				  DAT_SRQ_HANDLE srq, const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	ia = handle_ia_object(ia);
	REQUIRE(ia, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(pz, DAT_INVALID_HANDLE_PZ);
	REFUSE_NUMBER(recv_evd, DAT_INVALID_HANDLE_EVD_RECV);
	REFUSE_NUMBER(request_evd, DAT_INVALID_HANDLE_EVD_REQUEST);
	REFUSE_NUMBER(connect_evd, DAT_INVALID_HANDLE_EVD_CONN);
	REFUSE_NUMBER(srq, DAT_INVALID_HANDLE_SRQ);
	return handle_table(ia)->ep_create_with_srq_func(ia, pz, recv_evd, request_evd, connect_evd,
							 srq, attr, ep);
}

DAT_RETURN dat_ep_query(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_query, ep, mask, param);
}

DAT_RETURN dat_ep_modify(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_modify, ep, mask, param);
}

DAT_RETURN dat_ep_get_status(DAT_EP_HANDLE ep, DAT_EP_STATE *state, DAT_BOOLEAN *recv_idle,
			     DAT_BOOLEAN *request_idle)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_get_status, ep, state, recv_idle, request_idle);
}

DAT_RETURN dat_ep_reset(DAT_EP_HANDLE ep)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_reset, ep);
}

DAT_RETURN dat_ep_free(DAT_EP_HANDLE ep)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_free, ep);
}

DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR remote_address,
			  DAT_CONN_QUAL remote_qual, DAT_TIMEOUT timeout,
			  DAT_COUNT private_data_size, DAT_PVOID private_data, DAT_QOS qos,
			  DAT_CONNECT_FLAGS flags)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_connect, ep, remote_address, remote_qual, timeout,
			private_data_size, private_data, qos, flags);
}

DAT_RETURN dat_ep_dup_connect(DAT_EP_HANDLE ep, DAT_EP_HANDLE dup_ep, DAT_TIMEOUT timeout,
			      DAT_COUNT private_data_size, DAT_PVOID private_data, DAT_QOS qos)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	REFUSE_NUMBER(dup_ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_dup_connect_func(ep, dup_ep, timeout, private_data_size,
						     private_data, qos);
}

DAT_RETURN dat_ep_common_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR remote_address,
				 DAT_TIMEOUT timeout, DAT_COUNT private_data_size,
				 DAT_PVOID private_data)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_common_connect, ep, remote_address, timeout,
			private_data_size, private_data);
}

DAT_RETURN dat_ep_disconnect(DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_disconnect, ep, flags);
}

DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual, DAT_EVD_HANDLE evd,
			  DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	ia = handle_ia_object(ia);
	REQUIRE(ia, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(evd, DAT_INVALID_HANDLE_EVD_CR);
	return handle_table(ia)->psp_create_func(ia, conn_qual, evd, flags, psp);
}

DAT_RETURN dat_psp_create_any(DAT_IA_HANDLE ia, DAT_CONN_QUAL *conn_qual, DAT_EVD_HANDLE evd,
			      DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	ia = handle_ia_object(ia);
	REQUIRE(ia, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(evd, DAT_INVALID_HANDLE_EVD_CR);
	return handle_table(ia)->psp_create_any_func(ia, conn_qual, evd, flags, psp);
}

DAT_RETURN dat_psp_query(DAT_PSP_HANDLE psp, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_PSP, psp_query, psp, mask, param);
}

DAT_RETURN dat_psp_free(DAT_PSP_HANDLE psp)
{
	return DISPATCH(DAT_INVALID_HANDLE_PSP, psp_free, psp);
}

DAT_RETURN dat_rsp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual, DAT_EP_HANDLE ep,
			  DAT_EVD_HANDLE evd, DAT_RSP_HANDLE *rsp)
{
	ia = handle_ia_object(ia);
	REQUIRE(ia, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(ep, DAT_INVALID_HANDLE_EP);
	REFUSE_NUMBER(evd, DAT_INVALID_HANDLE_EVD_CR);
	return handle_table(ia)->rsp_create_func(ia, conn_qual, ep, evd, rsp);
}

DAT_RETURN dat_rsp_query(DAT_RSP_HANDLE rsp, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_RSP, rsp_query, rsp, mask, param);
}

DAT_RETURN dat_rsp_free(DAT_RSP_HANDLE rsp)
{
	return DISPATCH(DAT_INVALID_HANDLE_RSP, rsp_free, rsp);
}

DAT_RETURN dat_csp_create(DAT_IA_HANDLE ia, DAT_COMM *comm, DAT_IA_ADDRESS_PTR address,
			  DAT_EVD_HANDLE evd, DAT_CSP_HANDLE *csp)
{
	ia = handle_ia_object(ia);
	REQUIRE(ia, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(evd, DAT_INVALID_HANDLE_EVD_CR);
	return handle_table(ia)->csp_create_func(ia, comm, address, evd, csp);
}

DAT_RETURN dat_csp_query(DAT_CSP_HANDLE csp, DAT_CSP_PARAM_MASK mask, DAT_CSP_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_CSP, csp_query, csp, mask, param);
}

DAT_RETURN dat_csp_free(DAT_CSP_HANDLE csp)
{
	return DISPATCH(DAT_INVALID_HANDLE_CSP, csp_free, csp);
}

DAT_RETURN dat_cr_query(DAT_CR_HANDLE cr, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_CR, cr_query, cr, mask, param);
}

DAT_RETURN dat_cr_accept(DAT_CR_HANDLE cr, DAT_EP_HANDLE ep, DAT_COUNT private_data_size,
			 DAT_PVOID private_data)
{
	REQUIRE(cr, DAT_INVALID_HANDLE_CR);
	REFUSE_NUMBER(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(cr)->cr_accept_func(cr, ep, private_data_size, private_data);
}

DAT_RETURN dat_cr_reject(DAT_CR_HANDLE cr, DAT_COUNT private_data_size, DAT_PVOID private_data)
{
	return DISPATCH(DAT_INVALID_HANDLE_CR, cr_reject, cr, private_data_size, private_data);
}

DAT_RETURN dat_cr_handoff(DAT_CR_HANDLE cr, DAT_CONN_QUAL conn_qual)
{
	return DISPATCH(DAT_INVALID_HANDLE_CR, cr_handoff, cr, conn_qual);
}

DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_post_send, ep, num_segments, local_iov, cookie,
			flags);
}

DAT_RETURN dat_ep_post_send_with_invalidate(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					    DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate,
					    DAT_RMR_CONTEXT rmr_context)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_post_send_with_invalidate, ep, num_segments,
			local_iov, cookie, flags, invalidate, rmr_context);
}

DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_post_recv, ep, num_segments, local_iov, cookie,
			flags);
}

DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				 DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				 const DAT_RMR_TRIPLET *remote_iov, DAT_COMPLETION_FLAGS flags)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_post_rdma_read, ep, num_segments, local_iov,
			cookie, remote_iov, flags);
}

DAT_RETURN dat_ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep, const DAT_RMR_TRIPLET *local_iov,
					DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote_iov,
					DAT_COMPLETION_FLAGS flags)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_post_rdma_read_to_rmr, ep, local_iov, cookie,
			remote_iov, flags);
}

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				  DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				  const DAT_RMR_TRIPLET *remote_iov, DAT_COMPLETION_FLAGS flags)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_post_rdma_write, ep, num_segments, local_iov,
			cookie, remote_iov, flags);
}

DAT_RETURN dat_srq_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_SRQ_ATTR *attr,
			  DAT_SRQ_HANDLE *srq)
{
	ia = handle_ia_object(ia);
	REQUIRE(ia, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(pz, DAT_INVALID_HANDLE_PZ);
	return handle_table(ia)->srq_create_func(ia, pz, attr, srq);
}

DAT_RETURN dat_srq_query(DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_query, srq, mask, param);
}

DAT_RETURN dat_srq_post_recv(DAT_SRQ_HANDLE srq, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			     DAT_DTO_COOKIE cookie)
{
	return DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_post_recv, srq, num_segments, local_iov,
			cookie);
}

DAT_RETURN dat_srq_resize(DAT_SRQ_HANDLE srq, DAT_COUNT max_recv_dtos)
{
	return DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_resize, srq, max_recv_dtos);
}

DAT_RETURN dat_srq_set_lw(DAT_SRQ_HANDLE srq, DAT_COUNT low_watermark)
{
	return DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_set_lw, srq, low_watermark);
}

DAT_RETURN dat_srq_free(DAT_SRQ_HANDLE srq)
{
	return DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_free, srq);
}

DAT_RETURN dat_ep_recv_query(DAT_EP_HANDLE ep, DAT_COUNT *nbufs_allocated,
			     DAT_COUNT *bufs_alloc_span)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_recv_query, ep, nbufs_allocated, bufs_alloc_span);
}

DAT_RETURN dat_ep_set_watermark(DAT_EP_HANDLE ep, DAT_COUNT soft_high_watermark,
				DAT_COUNT hard_high_watermark)
{
	return DISPATCH(DAT_INVALID_HANDLE_EP, ep_set_watermark, ep, soft_high_watermark,
			hard_high_watermark);
}
