/* Passes the calls on adapters, memory, and objects of any kind to the provider. */
#include "dat/dispatch.h"

DAT_RETURN dat_set_consumer_context(DAT_HANDLE handle, DAT_CONTEXT context)
{
	handle = handle_any_object(handle);
	return DISPATCH(DAT_INVALID_HANDLE1, set_consumer_context, handle, context);
}

DAT_RETURN dat_get_consumer_context(DAT_HANDLE handle, DAT_CONTEXT *context)
{
	handle = handle_any_object(handle);
	return DISPATCH(DAT_INVALID_HANDLE1, get_consumer_context, handle, context);
}

DAT_RETURN dat_get_handle_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *type)
{
	handle = handle_any_object(handle);
	return DISPATCH(DAT_INVALID_HANDLE1, get_handle_type, handle, type);
}

DAT_RETURN dat_ia_query(DAT_IA_HANDLE ia, DAT_EVD_HANDLE *async_evd, DAT_IA_ATTR_MASK ia_mask,
			DAT_IA_ATTR *ia_attr, DAT_PROVIDER_ATTR_MASK provider_mask,
			DAT_PROVIDER_ATTR *provider_attr)
{
	ia = handle_ia_object(ia);
	return DISPATCH(DAT_INVALID_HANDLE_IA, ia_query, ia, async_evd, ia_mask, ia_attr,
			provider_mask, provider_attr);
}

DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz)
{
	ia = handle_ia_object(ia);
	return DISPATCH(DAT_INVALID_HANDLE_IA, pz_create, ia, pz);
}

DAT_RETURN dat_pz_query(DAT_PZ_HANDLE pz, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_PZ, pz_query, pz, mask, param);
}

DAT_RETURN dat_pz_free(DAT_PZ_HANDLE pz)
{
	return DISPATCH(DAT_INVALID_HANDLE_PZ, pz_free, pz);
}

DAT_RETURN dat_lmr_free(DAT_LMR_HANDLE lmr)
{
	return DISPATCH(DAT_INVALID_HANDLE_LMR, lmr_free, lmr);
}

DAT_RETURN dat_lmr_sync_rdma_read(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
				  DAT_VLEN num_segments)
{
	ia = handle_ia_object(ia);
	return DISPATCH(DAT_INVALID_HANDLE_IA, lmr_sync_rdma_read, ia, segments, num_segments);
}

DAT_RETURN dat_lmr_sync_rdma_write(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
				   DAT_VLEN num_segments)
{
	ia = handle_ia_object(ia);
	return DISPATCH(DAT_INVALID_HANDLE_IA, lmr_sync_rdma_write, ia, segments, num_segments);
}

DAT_RETURN dat_rmr_create(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr)
{
	return DISPATCH(DAT_INVALID_HANDLE_PZ, rmr_create, pz, rmr);
}

DAT_RETURN dat_rmr_create_for_ep(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr)
{
	return DISPATCH(DAT_INVALID_HANDLE_PZ, rmr_create_for_ep, pz, rmr);
}

DAT_RETURN dat_rmr_query(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask, DAT_RMR_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_RMR, rmr_query, rmr, mask, param);
}

DAT_RETURN dat_rmr_bind(DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr, const DAT_LMR_TRIPLET *segment,
			DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE va_type, DAT_EP_HANDLE ep,
			DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT *context)
{
	REQUIRE(rmr, DAT_INVALID_HANDLE_RMR);
	REFUSE_NUMBER(lmr, DAT_INVALID_HANDLE_LMR);
	REFUSE_NUMBER(ep, DAT_INVALID_HANDLE_EP);
	return handle_table(rmr)->rmr_bind_func(rmr, lmr, segment, privileges, va_type, ep, cookie,
						flags, context);
}

DAT_RETURN dat_rmr_free(DAT_RMR_HANDLE rmr)
{
	return DISPATCH(DAT_INVALID_HANDLE_RMR, rmr_free, rmr);
}

DAT_RETURN dat_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE mem_type, DAT_REGION_DESCRIPTION region,
			  DAT_VLEN length, DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges,
			  DAT_VA_TYPE va_type, DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *lmr_context,
			  DAT_RMR_CONTEXT *rmr_context, DAT_VLEN *registered_size,
			  DAT_VADDR *registered_address)
{
	ia = handle_ia_object(ia);
	REQUIRE(ia, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(pz, DAT_INVALID_HANDLE_PZ);
	if (mem_type == DAT_MEM_TYPE_LMR)
		REFUSE_NUMBER(region.for_lmr_handle, DAT_INVALID_HANDLE_LMR);
	return handle_table(ia)->lmr_create_func(ia, mem_type, region, length, pz, privileges,
						 va_type, lmr, lmr_context, rmr_context,
						 registered_size, registered_address);
}

DAT_RETURN dat_lmr_query(DAT_LMR_HANDLE lmr, DAT_LMR_PARAM_MASK mask, DAT_LMR_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_LMR, lmr_query, lmr, mask, param);
}
