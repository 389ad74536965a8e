/* Memory regions and windows. */
#include "dat/v1/convert.h"
#include "dat/v1/regions.h"

#define LMR_IDENTITY (DAT2_LMR_FIELD_IA_HANDLE | DAT2_LMR_FIELD_LMR_CONTEXT)

/* Where 2.0 added arguments. */
enum {
	CREATE_VA_TYPE = 7,
	BIND_LMR = 2,
	BIND_VA_TYPE = 5
};

static DAT_RETURN remember(DAT_LMR_HANDLE lmr)
{
	DAT2_LMR_PARAM found;
	DAT_RETURN status = LOWER(dat_lmr_query, lmr, LMR_IDENTITY, &found);

	if (status || regions_add(found.ia_handle, found.lmr_context, lmr))
		return status;
	lower.dat_lmr_free(lmr);
	return FAILURE(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
}

DAT_RETURN dat_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE mem_type, DAT_REGION_DESCRIPTION region,
			  DAT_VLEN length, DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges,
			  DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *lmr_context,
			  DAT_RMR_CONTEXT *rmr_context, DAT_VLEN *registered_size,
			  DAT_VADDR *registered_address)
{
	DAT2_REGION_DESCRIPTION described;
	DAT_RETURN status;

	COPY_FIELDS(&described, &region, for_shared_memory, for_shared_memory);
	status = LOWER(dat_lmr_create, ia, (DAT2_MEM_TYPE)mem_type, described, length, pz,
		       (DAT2_MEM_PRIV_FLAGS)privileges, DAT2_VA_TYPE_VA, lmr, lmr_context,
		       rmr_context, registered_size, registered_address);
	return status ? status_without_argument(status, CREATE_VA_TYPE) : remember(*lmr);
}

DAT_RETURN dat_lmr_free(DAT_LMR_HANDLE lmr)
{
	DAT2_LMR_PARAM found;
	DAT_RETURN status = LOWER(dat_lmr_query, lmr, LMR_IDENTITY, &found);

	if (!status)
		status = LOWER(dat_lmr_free, lmr);
	if (!status)
		regions_remove(found.ia_handle, found.lmr_context, lmr);
	return status;
}

DAT_RETURN dat_lmr_query(DAT_LMR_HANDLE lmr, DAT_LMR_PARAM_MASK mask, DAT_LMR_PARAM *param)
{
	DAT2_LMR_PARAM found = { 0 };
	DAT_RETURN status;

	if (mask & ~DAT_LMR_FIELD_ALL)
		return BAD_ARGUMENT(2);
	status = LOWER(dat_lmr_query, lmr,
		       (DAT2_LMR_PARAM_MASK)mask_to_v2(mask, DAT_LMR_FIELD_LMR_CONTEXT, 1),
		       param ? &found : NULL);
	if (status || !param)
		return status;
	COPY_FIELDS(param, &found, ia_handle, mem_priv);
	COPY_FIELDS(param, &found, lmr_context, rmr_context);
	COPY_FIELDS(param, &found, registered_size, registered_address);
	return DAT_SUCCESS;
}

/* The list may have any length, so it is converted and passed on in parts. */
static DAT_RETURN sync_in_parts(__typeof__(dat2_lmr_sync_rdma_read) *sync, DAT_IA_HANDLE ia,
				const DAT_LMR_TRIPLET *segments, DAT_VLEN count)
{
	DAT2_LMR_TRIPLET part[MAX_SEGMENTS];
	DAT_RETURN status = DAT_SUCCESS;

	if (!sync)
		return NO_LOWER_LAYER;
	if (!segments || !count)
		return status_from_v2(sync(ia, NULL, count));
	if (count > SIZE_MAX / sizeof(*segments))
		return BAD_ARGUMENT(3);
	for (size_t done = 0; !status && done < count; done += MAX_SEGMENTS) {
		size_t length = count - done < MAX_SEGMENTS ? count - done : MAX_SEGMENTS;

		status = segments_to_v2(part, segments + done, length);
		if (!status)
			status = status_from_v2(sync(ia, part, length));
	}
	return status;
}

DAT_RETURN dat_lmr_sync_rdma_read(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
				  DAT_VLEN num_segments)
{
	return sync_in_parts(lower.dat_lmr_sync_rdma_read, ia, segments, num_segments);
}

DAT_RETURN dat_lmr_sync_rdma_write(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
				   DAT_VLEN num_segments)
{
	return sync_in_parts(lower.dat_lmr_sync_rdma_write, ia, segments, num_segments);
}

DAT_RETURN dat_rmr_query(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask, DAT_RMR_PARAM *param)
{
	DAT2_RMR_PARAM found = { 0 };
	DAT_RETURN status;

	if (mask & ~DAT_RMR_FIELD_ALL)
		return BAD_ARGUMENT(2);
	status = LOWER(dat_rmr_query, rmr, (DAT2_RMR_PARAM_MASK)mask, param ? &found : NULL);
	if (status || !param)
		return status;
	COPY_FIELDS(param, &found, ia_handle, pz_handle);
	param->lmr_triplet = (DAT_LMR_TRIPLET){
		.lmr_context = found.lmr_triplet.lmr_context,
		.virtual_address = found.lmr_triplet.virtual_address,
		.segment_length = found.lmr_triplet.segment_length,
	};
	COPY_FIELDS(param, &found, mem_priv, rmr_context);
	return DAT_SUCCESS;
}

DAT_RETURN dat_rmr_bind(DAT_RMR_HANDLE rmr, const DAT_LMR_TRIPLET *segment,
			DAT_MEM_PRIV_FLAGS privileges, DAT_EP_HANDLE ep, DAT_RMR_COOKIE cookie,
			DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT *context)
{
	DAT2_LMR_TRIPLET range;
	DAT2_RMR_PARAM window;
	DAT_LMR_HANDLE lmr;
	DAT_RETURN status = LOWER(dat_rmr_query, rmr, DAT2_RMR_FIELD_IA_HANDLE, &window);

	if (!status)
		status = segment ? segments_to_v2(&range, segment, 1) : BAD_ARGUMENT(2);
	if (status)
		return status;
	lmr = regions_find(window.ia_handle, range.lmr_context);
	if (!lmr && range.segment_length)
		return BAD_ARGUMENT(2);
	status = LOWER(dat_rmr_bind, rmr, lmr, &range, (DAT2_MEM_PRIV_FLAGS)privileges,
		       DAT2_VA_TYPE_VA, ep, cookie_to_v2(cookie), (DAT2_COMPLETION_FLAGS)flags,
		       context);
	return status_without_argument(status_without_argument(status, BIND_VA_TYPE), BIND_LMR);
}
