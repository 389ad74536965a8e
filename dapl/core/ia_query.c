/* What an adapter reports about itself, and enforcing the limits on objects that it reports. */
#include "config.h"

#include <stdio.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/ia.h"

static const DAT_PROVIDER_ATTR common_attributes = {
	.provider_version_major = 2,
	.provider_version_minor = 0,
	.lmr_mem_types_supported = DAT_MEM_TYPE_LMR | DAT_MEM_TYPE_SHARED_VIRTUAL,
	.iov_ownership_on_return = DAT_IOV_CONSUMER,
	.dat_qos_supported = DAT_QOS_BEST_EFFORT,
	.completion_flags_supported =
		DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_SOLICITED_WAIT_FLAG |
		DAT_COMPLETION_UNSIGNALLED_FLAG | DAT_COMPLETION_BARRIER_FENCE_FLAG |
		DAT_COMPLETION_EVD_THRESHOLD_FLAG,
	.ep_creator = DAT_PSP_CREATES_EP_IFASKED,
	.pz_support = DAT_PZ_UNIQUE,
	.optimal_buffer_alignment = DAT_OPTIMAL_ALIGNMENT,
	.srq_watermarks_supported = 1,
	.srq_info_supported = 1,
	.ep_recv_info_supported = 1,
	.dto_async_return_guaranteed = DAT_FALSE,
	.ha_loadbalancing = DAT_HA_LB_NONE,
};

/* Groups of four hex digits, with colons between. */
static void format_identifier(char *text, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += 2)
		text += sprintf(text, "%s%02x%02x", i ? ":" : "", bytes[i], bytes[i + 1]);
}

static const char *truth(bool value)
{
	return value ? "TRUE" : "FALSE";
}

/* OFA DAPL's attributes come first, in its order. */
static void name_attributes(struct ia_description *text, const struct transport_info *info)
{
	const DAT_NAMED_ATTR named[IA_NAMED_ATTRIBUTES] = {
		{ "DAT_IB_PROVIDER_NAME", info->provider_name },
		{ "DAT_IB_DEVICE_NAME", info->device_name },
		{ "DAT_IB_CONNECTIVITY_MODE", "DIRECT" },
		{ "DAT_IB_RDMA_READ", "TRUE" },
		{ "DAT_IB_NODE_GUID", text->guid },
		{ "DAT_IB_GID", text->gid },
		{ "DAT_IB_TRANSPORT_MTU", text->mtu },
		{ "DAT_IB_PORT_STATUS", info->port_status },
		{ "DAT_IB_PORT_NUMBER", text->port },
		{ "DAT_EXTENSION_INTERFACE", truth(info->has_immediate_data) },
		{ DAT_IB_ATTR_FETCH_AND_ADD, truth(info->has_atomics) },
		{ DAT_IB_ATTR_CMP_AND_SWAP, truth(info->has_atomics) },
		{ DAT_IB_ATTR_IMMED_DATA, truth(info->has_immediate_data) },
		{ DAT_IB_ATTR_UD, info->has_datagrams ? "TRUE" : NULL },
		{ DAT_ATTR_COUNTERS, "TRUE" },
		{ "DAT_TRANSPORT", info->transport_name },
		{ "DAT_LIBRARY", PACKAGE_STRING },
	};

	for (size_t i = 0; i < IA_NAMED_ATTRIBUTES; i++)
		if (named[i].value)
			text->named[text->named_count++] = named[i];
	format_identifier(text->guid, info->node_guid, sizeof(info->node_guid));
	format_identifier(text->gid, info->gid, sizeof(info->gid));
	snprintf(text->mtu, sizeof(text->mtu), "%u", info->mtu);
	snprintf(text->port, sizeof(text->port), "%u", info->port);
}

void ia_describe(struct ia *ia)
{
	DAT_IA_ATTR *attributes = &ia->info.attributes;

	attributes->ia_address_ptr = &ia->info.address.visible;
	/* Programs take this to mean that they can write with immediate data. */
	if (ia->info.has_immediate_data) {
		attributes->extension_supported = DAT_EXTENSION_IB;
		attributes->extension_version = DAT_IB_EXTENSION_VERSION;
	}
	name_attributes(&ia->description, &ia->info);
}

static DAT_RETURN admit(DAT_COUNT count, DAT_COUNT limit, DAT_RETURN_SUBTYPE resource)
{
	return count < limit ? DAT_SUCCESS : failure(DAT_INSUFFICIENT_RESOURCES, resource);
}

DAT_RETURN ia_admit(const struct ia *ia, DAT_HANDLE_TYPE type)
{
	const DAT_IA_ATTR *limits = &ia->info.attributes;
	DAT_COUNT count = ia->object_counts[type];

	lock_assert_held(&ia->object.lock);
	switch (type) {
	case DAT_HANDLE_TYPE_EVD:
		/* The adapter's own do not count. */
		count -= (ia->own_async_evd != NULL) + (ia->sink != NULL);
		return admit(count, limits->max_evds, DAT_RESOURCE_TEVD);
	case DAT_HANDLE_TYPE_PZ:
		return admit(count, limits->max_pzs, DAT_RESOURCE_PROTECTION_DOMAIN);
	case DAT_HANDLE_TYPE_LMR:
		return admit(count, limits->max_lmrs, DAT_RESOURCE_MEMORY_REGION);
	case DAT_HANDLE_TYPE_RMR:
		return admit(count, limits->max_rmrs, DAT_RESOURCE_MEMORY_REGION);
	case DAT_HANDLE_TYPE_SRQ:
		return admit(count, limits->max_srqs, DAT_RESOURCE_SRQ);
	default:
		return DAT_SUCCESS;
	}
}

static void describe_provider(struct ia *ia, DAT_PROVIDER_ATTR *attributes)
{
	const DAT_PROVIDER_INFO *registered = &ia->provider->info;
	const size_t streams =
		sizeof(attributes->evd_stream_merging_supported[0]) / sizeof(DAT_BOOLEAN);

	*attributes = common_attributes;
	memcpy(attributes->provider_name, registered->ia_name, sizeof(registered->ia_name));
	/* A registry rebuilds its key from these three. Every call is thread-safe regardless. */
	attributes->dapl_version_major = registered->dapl_version_major;
	attributes->dapl_version_minor = registered->dapl_version_minor;
	attributes->is_thread_safe = registered->is_thread_safe;
	attributes->max_private_data_size = (DAT_COUNT)ia->info.max_connect_data;
	attributes->srq_supported = ia->info.attributes.max_srqs > 0 ? DAT_TRUE : DAT_FALSE;
	attributes->rmr_scope_supported =
		ia->info.has_invalidate ? DAT_RMR_SCOPE_ANY : DAT_RMR_SCOPE_PZ;
	attributes->rdma_write_for_rdma_read_req =
		ia->info.reads_need_remote_write ? DAT_TRUE : DAT_FALSE;
	attributes->num_provider_specific_attr = ia->description.named_count;
	attributes->provider_specific_attr = ia->description.named;
	for (size_t i = 0; i < streams; i++)
		for (size_t j = 0; j < streams; j++)
			attributes->evd_stream_merging_supported[i][j] = DAT_TRUE;
}

DAT_RETURN api_ia_query(DAT_IA_HANDLE handle, DAT_EVD_HANDLE *async_handle,
			DAT_IA_ATTR_MASK ia_mask, DAT_IA_ATTR *ia_attributes,
			DAT_PROVIDER_ATTR_MASK provider_mask,
			DAT_PROVIDER_ATTR *provider_attributes)
{
	SCOPE(scope);
	struct ia *ia = scope_enter(&scope, handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return bad_handle(DAT_INVALID_HANDLE_IA);
	if (ia_mask & ~DAT_IA_FIELD_ALL)
		return bad_argument(3);
	if (ia_mask && !ia_attributes)
		return bad_argument(4);
	if (provider_mask & ~DAT_PROVIDER_FIELD_ALL)
		return bad_argument(5);
	if (provider_mask && !provider_attributes)
		return bad_argument(6);

	if (async_handle)
		*async_handle = ia->async_is_hidden ? DAT_EVD_OUT_OF_SCOPE : ia->async_handle;
	if (ia_mask)
		*ia_attributes = ia->info.attributes;
	if (provider_mask)
		describe_provider(ia, provider_attributes);
	return DAT_SUCCESS;
}

DAT_RETURN api_ia_ha_related(DAT_IA_HANDLE handle, DAT_NAME_PTR other, DAT_BOOLEAN *related)
{
	if (!object_find(handle, DAT_HANDLE_TYPE_IA))
		return bad_handle(DAT_INVALID_HANDLE_IA);
	if (!other)
		return bad_argument(2);
	if (!related)
		return bad_argument(3);
	*related = DAT_FALSE; /* no adapter fails over to another */
	return DAT_SUCCESS;
}
