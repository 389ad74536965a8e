/* The registry, and opening, describing and closing adapters. */
#include <stdbool.h>

#include "dat/v1/convert.h"
#include "dat/v1/regions.h"

DAT_RETURN dat_registry_list_providers(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
				       DAT_PROVIDER_INFO **list)
{
	return LOWER(hook.registry_list_providers, max_to_return, entries_returned, list);
}

/*
 * OFA DAPL's 2.0 providers import the next two calls with no symbol version. In a program that
 * links libdat their calls arrive here, and we pass them on. A provider for 1.2 is refused.
 */
static bool is_for_v1(const DAT_PROVIDER_INFO *info)
{
	return info && info->dapl_version_major != DAT2_VERSION_MAJOR;
}

DAT_RETURN dat_registry_add_provider(const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info)
{
	if (is_for_v1(info))
		return DAT_NOT_IMPLEMENTED;
	return LOWER(dat_registry_add_provider, provider, info);
}

DAT_RETURN dat_registry_remove_provider(const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info)
{
	if (is_for_v1(info))
		return DAT_NOT_IMPLEMENTED;
	return LOWER(dat_registry_remove_provider, provider, info);
}

DAT_RETURN dat_ia_openv(DAT_NAME_PTR name, DAT_COUNT async_evd_qlen, DAT_EVD_HANDLE *async_evd,
			DAT_IA_HANDLE *ia, DAT_UINT32 major, DAT_UINT32 minor,
			DAT_BOOLEAN thread_safe)
{
	return LOWER(hook.ia_openv, name, async_evd_qlen, async_evd, ia, major, minor, thread_safe);
}

/* Returns an adapter's number, given that or its pointer. The number is always the smaller. */
static DAT_IA_HANDLE number_of(DAT_IA_HANDLE ia)
{
	DAT_IA_HANDLE other = ia;

	if (LOWER(dats_get_ia_handle, ia, &other) != DAT_SUCCESS)
		return ia;
	return (uintptr_t)other < (uintptr_t)ia ? other : ia;
}

DAT_RETURN dat_ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	DAT_IA_HANDLE number = number_of(ia);
	DAT_RETURN status = LOWER(dat_ia_close, ia, flags);

	if (!status)
		regions_remove_all(number);
	return status;
}

static void ia_attributes_from_v2(DAT_IA_ATTR *to, const DAT2_IA_ATTR *from)
{
	COPY_FIELDS(to, from, adapter_name, max_lmrs);
	to->max_lmr_block_size = from->max_lmr_block_size;
	COPY_FIELDS(to, from, max_lmr_virtual_address, max_pzs);
	to->max_message_size = from->max_message_size;
	to->max_rdma_size = from->max_rdma_size;
	to->max_rmrs = from->max_rmrs;
	COPY_FIELDS(to, from, max_rmr_target_address, max_rdma_read_per_ep_out_guaranteed);
	to->num_transport_attr = from->num_transport_attr;
	COPY_FIELDS(to, from, transport_attr, vendor_attr);
}

static void provider_attributes_from_v2(DAT_PROVIDER_ATTR *to, const DAT2_PROVIDER_ATTR *from)
{
	COPY_FIELDS(to, from, provider_name, rdma_write_for_rdma_read_req);
	to->dapl_version_major = DAT_VERSION_MAJOR;
	to->dapl_version_minor = DAT_VERSION_MINOR;
	to->completion_flags_supported &= ~DAT2_COMPLETION_LMR_INVALIDATE_FENCE_FLAG;
	to->num_provider_specific_attr = from->num_provider_specific_attr;
	to->provider_specific_attr = (DAT_NAMED_ATTR *)from->provider_specific_attr;
}

DAT_RETURN dat_ia_query(DAT_IA_HANDLE ia, DAT_EVD_HANDLE *async_evd, DAT_IA_ATTR_MASK ia_mask,
			DAT_IA_ATTR *ia_attr, DAT_PROVIDER_ATTR_MASK provider_mask,
			DAT_PROVIDER_ATTR *provider_attr)
{
	DAT2_PROVIDER_ATTR provider = { 0 };
	DAT2_IA_ATTR adapter = { 0 };
	DAT_RETURN status;

	if (ia_mask & ~DAT_IA_FIELD_ALL)
		return BAD_ARGUMENT(3);
	if (provider_mask & ~DAT_PROVIDER_FIELD_ALL)
		return BAD_ARGUMENT(5);
	status = LOWER(dat_ia_query, ia, async_evd,
		       mask_to_v2(ia_mask, DAT_IA_FIELD_IA_NUM_TRANSPORT_ATTR, 3),
		       ia_attr ? &adapter : NULL,
		       mask_to_v2(provider_mask, DAT_PROVIDER_FIELD_NUM_PROVIDER_SPECIFIC_ATTR, 5),
		       provider_attr ? &provider : NULL);
	if (status)
		return status;
	if (ia_mask && ia_attr)
		ia_attributes_from_v2(ia_attr, &adapter);
	if (provider_mask && provider_attr)
		provider_attributes_from_v2(provider_attr, &provider);
	return DAT_SUCCESS;
}
