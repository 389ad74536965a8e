/* Passes the calls on endpoints, service points and shared receive queues to the provider. */
#include "dat/dispatch.h"

DAT_RETURN dat_ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
			 DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
			 const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(pz, DAT_INVALID_HANDLE_PZ);
	REFUSE_NUMBER(recv_evd, DAT_INVALID_HANDLE_EVD_RECV);
	REFUSE_NUMBER(request_evd, DAT_INVALID_HANDLE_EVD_REQUEST);
	REFUSE_NUMBER(connect_evd, DAT_INVALID_HANDLE_EVD_CONN);
	return handle_table(object)->ep_create_func(object, pz, recv_evd, request_evd, connect_evd,
						    attr, ep);
}

DAT_RETURN dat_ep_create_with_srq(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
				  DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
				  DAT_SRQ_HANDLE srq, const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(pz, DAT_INVALID_HANDLE_PZ);
	REFUSE_NUMBER(recv_evd, DAT_INVALID_HANDLE_EVD_RECV);
	REFUSE_NUMBER(request_evd, DAT_INVALID_HANDLE_EVD_REQUEST);
	REFUSE_NUMBER(connect_evd, DAT_INVALID_HANDLE_EVD_CONN);
	REFUSE_NUMBER(srq, DAT_INVALID_HANDLE_SRQ);
	return handle_table(object)->ep_create_with_srq_func(object, pz, recv_evd, request_evd,
							     connect_evd, srq, attr, ep);
}

DAT_RETURN dat_ep_query(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *param)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_query_func(ep, mask, param);
}

DAT_RETURN dat_ep_modify(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_modify_func(ep, mask, param);
}

DAT_RETURN dat_ep_get_status(DAT_EP_HANDLE ep, DAT_EP_STATE *state, DAT_BOOLEAN *recv_idle,
			     DAT_BOOLEAN *request_idle)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_get_status_func(ep, state, recv_idle, request_idle);
}

DAT_RETURN dat_ep_reset(DAT_EP_HANDLE ep)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_reset_func(ep);
}

DAT_RETURN dat_ep_free(DAT_EP_HANDLE ep)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_free_func(ep);
}

DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR remote_address,
			  DAT_CONN_QUAL remote_qual, DAT_TIMEOUT timeout,
			  DAT_COUNT private_data_size, DAT_PVOID private_data, DAT_QOS qos,
			  DAT_CONNECT_FLAGS flags)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_connect_func(ep, remote_address, remote_qual, timeout,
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
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_common_connect_func(ep, remote_address, timeout,
							private_data_size, private_data);
}

DAT_RETURN dat_ep_disconnect(DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_disconnect_func(ep, flags);
}

DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual, DAT_EVD_HANDLE evd,
			  DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(evd, DAT_INVALID_HANDLE_EVD_CR);
	return handle_table(object)->psp_create_func(object, conn_qual, evd, flags, psp);
}

DAT_RETURN dat_psp_create_any(DAT_IA_HANDLE ia, DAT_CONN_QUAL *conn_qual, DAT_EVD_HANDLE evd,
			      DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(evd, DAT_INVALID_HANDLE_EVD_CR);
	return handle_table(object)->psp_create_any_func(object, conn_qual, evd, flags, psp);
}

DAT_RETURN dat_psp_query(DAT_PSP_HANDLE psp, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM *param)
{
	REQUIRE(psp, DAT_INVALID_HANDLE_PSP);
	return handle_table(psp)->psp_query_func(psp, mask, param);
}

DAT_RETURN dat_psp_free(DAT_PSP_HANDLE psp)
{
	REQUIRE(psp, DAT_INVALID_HANDLE_PSP);
	return handle_table(psp)->psp_free_func(psp);
}

DAT_RETURN dat_rsp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual, DAT_EP_HANDLE ep,
			  DAT_EVD_HANDLE evd, DAT_RSP_HANDLE *rsp)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(ep, DAT_INVALID_HANDLE_EP);
	REFUSE_NUMBER(evd, DAT_INVALID_HANDLE_EVD_CR);
	return handle_table(object)->rsp_create_func(object, conn_qual, ep, evd, rsp);
}

DAT_RETURN dat_rsp_query(DAT_RSP_HANDLE rsp, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *param)
{
	REQUIRE(rsp, DAT_INVALID_HANDLE_RSP);
	return handle_table(rsp)->rsp_query_func(rsp, mask, param);
}

DAT_RETURN dat_rsp_free(DAT_RSP_HANDLE rsp)
{
	REQUIRE(rsp, DAT_INVALID_HANDLE_RSP);
	return handle_table(rsp)->rsp_free_func(rsp);
}

DAT_RETURN dat_csp_create(DAT_IA_HANDLE ia, DAT_COMM *comm, DAT_IA_ADDRESS_PTR address,
			  DAT_EVD_HANDLE evd, DAT_CSP_HANDLE *csp)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(evd, DAT_INVALID_HANDLE_EVD_CR);
	return handle_table(object)->csp_create_func(object, comm, address, evd, csp);
}

DAT_RETURN dat_csp_query(DAT_CSP_HANDLE csp, DAT_CSP_PARAM_MASK mask, DAT_CSP_PARAM *param)
{
	REQUIRE(csp, DAT_INVALID_HANDLE_CSP);
	return handle_table(csp)->csp_query_func(csp, mask, param);
}

DAT_RETURN dat_csp_free(DAT_CSP_HANDLE csp)
{
	REQUIRE(csp, DAT_INVALID_HANDLE_CSP);
	return handle_table(csp)->csp_free_func(csp);
}

DAT_RETURN dat_cr_query(DAT_CR_HANDLE cr, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *param)
{
	REQUIRE(cr, DAT_INVALID_HANDLE_CR);
	return handle_table(cr)->cr_query_func(cr, mask, param);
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
	REQUIRE(cr, DAT_INVALID_HANDLE_CR);
	return handle_table(cr)->cr_reject_func(cr, private_data_size, private_data);
}

DAT_RETURN dat_cr_handoff(DAT_CR_HANDLE cr, DAT_CONN_QUAL conn_qual)
{
	REQUIRE(cr, DAT_INVALID_HANDLE_CR);
	return handle_table(cr)->cr_handoff_func(cr, conn_qual);
}

DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_post_send_func(ep, num_segments, local_iov, cookie, flags);
}

DAT_RETURN dat_ep_post_send_with_invalidate(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					    DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate,
					    DAT_RMR_CONTEXT rmr_context)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_post_send_with_invalidate_func(
		ep, num_segments, local_iov, cookie, flags, invalidate, rmr_context);
}

DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_post_recv_func(ep, num_segments, local_iov, cookie, flags);
}

DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				 DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				 const DAT_RMR_TRIPLET *remote_iov, DAT_COMPLETION_FLAGS flags)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_post_rdma_read_func(ep, num_segments, local_iov, cookie,
							remote_iov, flags);
}

DAT_RETURN dat_ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep, const DAT_RMR_TRIPLET *local_iov,
					DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote_iov,
					DAT_COMPLETION_FLAGS flags)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_post_rdma_read_to_rmr_func(ep, local_iov, cookie, remote_iov,
							       flags);
}

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				  DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				  const DAT_RMR_TRIPLET *remote_iov, DAT_COMPLETION_FLAGS flags)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_post_rdma_write_func(ep, num_segments, local_iov, cookie,
							 remote_iov, flags);
}

DAT_RETURN dat_srq_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_SRQ_ATTR *attr,
			  DAT_SRQ_HANDLE *srq)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(pz, DAT_INVALID_HANDLE_PZ);
	return handle_table(object)->srq_create_func(object, pz, attr, srq);
}

DAT_RETURN dat_srq_query(DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *param)
{
	REQUIRE(srq, DAT_INVALID_HANDLE_SRQ);
	return handle_table(srq)->srq_query_func(srq, mask, param);
}

DAT_RETURN dat_srq_post_recv(DAT_SRQ_HANDLE srq, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			     DAT_DTO_COOKIE cookie)
{
	REQUIRE(srq, DAT_INVALID_HANDLE_SRQ);
	return handle_table(srq)->srq_post_recv_func(srq, num_segments, local_iov, cookie);
}

DAT_RETURN dat_srq_resize(DAT_SRQ_HANDLE srq, DAT_COUNT max_recv_dtos)
{
	REQUIRE(srq, DAT_INVALID_HANDLE_SRQ);
	return handle_table(srq)->srq_resize_func(srq, max_recv_dtos);
}

DAT_RETURN dat_srq_set_lw(DAT_SRQ_HANDLE srq, DAT_COUNT low_watermark)
{
	REQUIRE(srq, DAT_INVALID_HANDLE_SRQ);
	return handle_table(srq)->srq_set_lw_func(srq, low_watermark);
}

DAT_RETURN dat_srq_free(DAT_SRQ_HANDLE srq)
{
	REQUIRE(srq, DAT_INVALID_HANDLE_SRQ);
	return handle_table(srq)->srq_free_func(srq);
}

DAT_RETURN dat_ep_recv_query(DAT_EP_HANDLE ep, DAT_COUNT *nbufs_allocated,
			     DAT_COUNT *bufs_alloc_span)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_recv_query_func(ep, nbufs_allocated, bufs_alloc_span);
}

DAT_RETURN dat_ep_set_watermark(DAT_EP_HANDLE ep, DAT_COUNT soft_high_watermark,
				DAT_COUNT hard_high_watermark)
{
	REQUIRE(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(ep)->ep_set_watermark_func(ep, soft_high_watermark,
						       hard_high_watermark);
}
