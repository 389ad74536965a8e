/* Endpoints, shared receive queues and connection requests. */
#include "dat/v1/convert.h"

static const DAT2_EP_ATTR *attributes_to_v2(DAT2_EP_ATTR *to, const DAT_EP_ATTR *from)
{
	if (!from)
		return NULL;
	to->service_type = (DAT2_SERVICE_TYPE)from->service_type;
	to->max_message_size = clamped(from->max_message_size);
	to->max_rdma_size = clamped(from->max_rdma_size);
	COPY_FIELDS(to, from, qos, ep_transport_specific_count);
	COPY_FIELDS(to, from, ep_transport_specific, ep_provider_specific);
	return to;
}

static void attributes_from_v2(DAT_EP_ATTR *to, const DAT2_EP_ATTR *from)
{
	to->service_type = (DAT_SERVICE_TYPE)from->service_type;
	to->max_message_size = from->max_message_size;
	to->max_rdma_size = from->max_rdma_size;
	COPY_FIELDS(to, from, qos, ep_transport_specific_count);
	COPY_FIELDS(to, from, ep_transport_specific, ep_provider_specific);
}

/* The bits for the endpoint's attributes are the same in both versions. */
static DAT2_EP_PARAM_MASK ep_mask_to_v2(DAT_EP_PARAM_MASK mask)
{
	return (mask & DAT_EP_FIELD_EP_ATTR_ALL) |
	       mask_to_v2(mask & ~DAT_EP_FIELD_EP_ATTR_ALL, DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR, 1);
}

DAT_RETURN dat_ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
			 DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
			 const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	DAT2_EP_ATTR wanted;

	return LOWER(dat_ep_create, ia, pz, recv_evd, request_evd, connect_evd,
		     attributes_to_v2(&wanted, attr), ep);
}

DAT_RETURN dat_ep_create_with_srq(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
				  DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
				  DAT_SRQ_HANDLE srq, const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	DAT2_EP_ATTR wanted;

	return LOWER(dat_ep_create_with_srq, ia, pz, recv_evd, request_evd, connect_evd, srq,
		     attributes_to_v2(&wanted, attr), ep);
}

DAT_RETURN dat_ep_query(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *param)
{
	DAT2_EP_PARAM found = { 0 };
	DAT_RETURN status;

	if (mask & ~DAT_EP_FIELD_ALL)
		return BAD_ARGUMENT(2);
	status = LOWER(dat_ep_query, ep, ep_mask_to_v2(mask), param ? &found : NULL);
	if (status || !param)
		return status;
	COPY_FIELDS(param, &found, ia_handle, ep_state);
	COPY_FIELDS(param, &found, local_ia_address_ptr, srq_handle);
	attributes_from_v2(&param->ep_attr, &found.ep_attr);
	return DAT_SUCCESS;
}

DAT_RETURN dat_ep_modify(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param)
{
	DAT2_EP_PARAM wanted = { 0 };

	if (mask & ~DAT_EP_FIELD_ALL)
		return BAD_ARGUMENT(2);
	if (param) {
		COPY_FIELDS(&wanted, param, local_ia_address_ptr, srq_handle);
		attributes_to_v2(&wanted.ep_attr, &param->ep_attr);
	}
	return LOWER(dat_ep_modify, ep, ep_mask_to_v2(mask), param ? &wanted : NULL);
}

DAT_RETURN dat_srq_query(DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *param)
{
	DAT2_SRQ_PARAM found = { 0 };
	DAT_RETURN status =
		LOWER(dat_srq_query, srq, (DAT2_SRQ_PARAM_MASK)mask, param ? &found : NULL);

	if (status || !param)
		return status;
	COPY_FIELDS(param, &found, ia_handle, outstanding_dto_count);
	param->srq_state = found.srq_state == DAT2_SRQ_STATE_OPERATIONAL ? DAT_SRQ_STATE_OPERATIONAL
									 : DAT_SRQ_STATE_ERROR;
	return DAT_SUCCESS;
}

DAT_RETURN dat_cr_reject(DAT_CR_HANDLE cr)
{
	return LOWER(dat_cr_reject, cr, 0, NULL);
}
