/* What a consumer may ask of an endpoint, when creating it and when changing it. */
#include <sys/param.h>

#include "dapl/core/api.h"
#include "dapl/core/ep.h"
#include "dapl/core/srq.h"

enum {
	DEFAULT_DEPTH = 16,
	DEFAULT_SEGMENTS = 4,
	DEFAULT_READS = 4
};

#define DEFAULT_TRANSFER_SIZE 0x80000000U

#define FIXED_FIELDS                                                                          \
	(DAT_EP_FIELD_IA_HANDLE | DAT_EP_FIELD_EP_STATE | DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR | \
	 DAT_EP_FIELD_LOCAL_PORT_QUAL | DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR |                  \
	 DAT_EP_FIELD_REMOTE_PORT_QUAL | DAT_EP_FIELD_SRQ_HANDLE)

#define SPECIFIC_FIELDS                                                                           \
	(DAT_EP_FIELD_EP_ATTR_NUM_TRANSPORT_ATTR | DAT_EP_FIELD_EP_ATTR_TRANSPORT_SPECIFIC_ATTR | \
	 DAT_EP_FIELD_EP_ATTR_NUM_PROVIDER_ATTR | DAT_EP_FIELD_EP_ATTR_PROVIDER_SPECIFIC_ATTR)

#define OBJECT_FIELDS                                                                              \
	(DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE | DAT_EP_FIELD_REQUEST_EVD_HANDLE | \
	 DAT_EP_FIELD_CONNECT_EVD_HANDLE)

void ep_default_config(const struct ia *ia, struct ep_config *config)
{
	const DAT_IA_ATTR *limits = &ia->info.attributes;

	*config = (struct ep_config){ .comm = transport_default_comm };
	config->attributes = (DAT_EP_ATTR){
		.service_type = DAT_SERVICE_TYPE_RC,
		.max_message_size = MIN(DEFAULT_TRANSFER_SIZE, limits->max_message_size),
		.max_rdma_size = MIN(DEFAULT_TRANSFER_SIZE, limits->max_rdma_size),
		.qos = DAT_QOS_BEST_EFFORT,
		.recv_completion_flags = DAT_COMPLETION_EVD_THRESHOLD_FLAG,
		.request_completion_flags = DAT_COMPLETION_EVD_THRESHOLD_FLAG,
		.max_recv_dtos = MIN(DEFAULT_DEPTH, limits->max_dto_per_ep),
		.max_request_dtos = MIN(DEFAULT_DEPTH, limits->max_dto_per_ep),
		.max_recv_iov = MIN(DEFAULT_SEGMENTS, limits->max_iov_segments_per_dto),
		.max_request_iov = MIN(DEFAULT_SEGMENTS, limits->max_iov_segments_per_dto),
		.max_rdma_read_in = MIN(DEFAULT_READS, limits->max_rdma_read_per_ep_in),
		.max_rdma_read_out = MIN(DEFAULT_READS, limits->max_rdma_read_per_ep_out),
		.srq_soft_hw = DAT_HW_DEFAULT,
	};
}

static bool within(DAT_COUNT count, DAT_COUNT limit)
{
	return count >= 0 && count <= limit;
}

static bool fits_adapter(const struct ep_config *config, const struct transport_info *info)
{
	const DAT_IA_ATTR *limits = &info->attributes;
	const DAT_EP_ATTR *wanted = &config->attributes;
	const DAT_COUNT segments = limits->max_iov_segments_per_dto;
	const DAT_COUNT depth = MAX(limits->max_dto_per_ep, (DAT_COUNT)info->max_tried_depth);

	return (config->srq ||
		(within(wanted->max_recv_dtos, depth) && within(wanted->max_recv_iov, segments))) &&
	       within(wanted->max_request_dtos, depth) &&
	       within(wanted->max_request_iov, segments) &&
	       within(wanted->max_rdma_read_iov, segments) &&
	       within(wanted->max_rdma_write_iov, segments) &&
	       within(wanted->max_rdma_read_in, limits->max_rdma_read_per_ep_in) &&
	       within(wanted->max_rdma_read_out, limits->max_rdma_read_per_ep_out);
}

static bool fits_service(const struct ep_config *config, const struct transport_info *info)
{
	if (ep_config_is_datagram(config))
		return config->attributes.max_message_size <= info->mtu;
	return config->attributes.service_type == DAT_SERVICE_TYPE_RC;
}

/* Refuses attributes that the adapter cannot give, as argument `position`, and trims others. */
static DAT_RETURN check_config(const struct ia *ia, struct ep_config *config, unsigned int position)
{
	const DAT_IA_ATTR *limits = &ia->info.attributes;
	DAT_EP_ATTR *wanted = &config->attributes;

	if (ep_config_is_datagram(config) && !ia->info.has_datagrams)
		return not_supported();
	if (!fits_service(config, &ia->info) || !fits_adapter(config, &ia->info) ||
	    (wanted->recv_completion_flags & (DAT_COMPLETION_SUPPRESS_FLAG | ~COMPLETION_FLAGS)) ||
	    (wanted->request_completion_flags & ~COMPLETION_FLAGS))
		return bad_argument(position);
	if (config->srq && config->srq->pz != config->pz)
		return bad_argument(2);
	/* MVAPICH2 asks for 2 GiB messages on any adapter, and OFA DAPL allows it. */
	wanted->max_message_size = MIN(wanted->max_message_size, limits->max_message_size);
	wanted->max_rdma_size = MIN(wanted->max_rdma_size, limits->max_rdma_size);
	/* No named attribute can be set. The lists may be a freed EP's, so they are not read. */
	wanted->ep_transport_specific_count = 0;
	wanted->ep_transport_specific = NULL;
	wanted->ep_provider_specific_count = 0;
	wanted->ep_provider_specific = NULL;
	return DAT_SUCCESS;
}

/* Looks up the handles that `mask` names. */
static DAT_RETURN choose_objects(const struct scope *scope, DAT_EP_PARAM_MASK mask,
				 const DAT_EP_PARAM *given, struct ep_config *config)
{
	if (mask & DAT_EP_FIELD_PZ_HANDLE) {
		config->pz = scope_find(scope, given->pz_handle, DAT_HANDLE_TYPE_PZ);
		if (given->pz_handle && !config->pz)
			return bad_handle(DAT_INVALID_HANDLE_PZ);
	}
	if (mask & DAT_EP_FIELD_RECV_EVD_HANDLE) {
		config->receive_evd = evd_find(scope, given->recv_evd_handle, DAT_EVD_DTO_FLAG);
		if (given->recv_evd_handle && !config->receive_evd)
			return bad_handle(DAT_INVALID_HANDLE_EVD_RECV);
	}
	if (mask & DAT_EP_FIELD_REQUEST_EVD_HANDLE) {
		config->request_evd = evd_find(scope, given->request_evd_handle, DAT_EVD_DTO_FLAG);
		if (given->request_evd_handle && !config->request_evd)
			return bad_handle(DAT_INVALID_HANDLE_EVD_REQUEST);
	}
	if (mask & DAT_EP_FIELD_CONNECT_EVD_HANDLE) {
		config->connect_evd =
			evd_refer_to(given->connect_evd_handle, DAT_EVD_CONNECTION_FLAG);
		if (given->connect_evd_handle && !config->connect_evd.handle)
			return bad_handle(DAT_INVALID_HANDLE_EVD_CONN);
	}
	return DAT_SUCCESS;
}

/* `srq_handle` is NULL for dat_ep_create, whose later arguments therefore come one earlier. */
static DAT_RETURN create(DAT_IA_HANDLE ia, const DAT_SRQ_HANDLE *srq_handle, DAT_PZ_HANDLE pz,
			 DAT_EVD_HANDLE receive_evd, DAT_EVD_HANDLE request_evd,
			 DAT_EVD_HANDLE connect_evd, const DAT_EP_ATTR *attributes,
			 DAT_EP_HANDLE *handle)
{
	const DAT_EP_PARAM objects = { .pz_handle = pz,
				       .recv_evd_handle = receive_evd,
				       .request_evd_handle = request_evd,
				       .connect_evd_handle = connect_evd };
	unsigned int position = srq_handle ? 7 : 6; /* of the attributes */
	struct ep_config config;
	struct ep *ep = NULL;
	SCOPE(scope);

	if (!scope_enter(&scope, ia, DAT_HANDLE_TYPE_IA))
		return bad_handle(DAT_INVALID_HANDLE_IA);
	ep_default_config(scope.ia, &config);
	if (srq_handle) {
		config.srq = scope_find(&scope, *srq_handle, DAT_HANDLE_TYPE_SRQ);
		if (!config.srq)
			return bad_handle(DAT_INVALID_HANDLE_SRQ);
		if (!attributes)
			return bad_argument(position);
	}
	if (attributes)
		config.attributes = *attributes;
	DAT_RETURN status = choose_objects(&scope, OBJECT_FIELDS, &objects, &config);

	if (!status)
		status = check_config(scope.ia, &config, position);
	if (!status)
		status = handle ? ep_create(scope.ia, &config, &ep) : bad_argument(position + 1);
	if (ep)
		*handle = handle_of(ep);
	return status;
}

DAT_RETURN api_ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE receive_evd,
			 DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
			 const DAT_EP_ATTR *attributes, DAT_EP_HANDLE *handle)
{
	return create(ia, NULL, pz, receive_evd, request_evd, connect_evd, attributes, handle);
}

DAT_RETURN api_ep_create_with_srq(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE receive_evd,
				  DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
				  DAT_SRQ_HANDLE srq, const DAT_EP_ATTR *attributes,
				  DAT_EP_HANDLE *handle)
{
	return create(ia, &srq, pz, receive_evd, request_evd, connect_evd, attributes, handle);
}

static void choose_attributes(DAT_EP_PARAM_MASK mask, const DAT_EP_ATTR *given, DAT_EP_ATTR *chosen)
{
#define CHOOSE(bit, field) \
	(chosen->field = (mask & DAT_EP_FIELD_EP_ATTR_##bit) ? given->field : chosen->field)
	CHOOSE(SERVICE_TYPE, service_type);
	CHOOSE(MAX_MESSAGE_SIZE, max_message_size);
	CHOOSE(MAX_RDMA_SIZE, max_rdma_size);
	CHOOSE(QOS, qos);
	CHOOSE(RECV_COMPLETION_FLAGS, recv_completion_flags);
	CHOOSE(REQUEST_COMPLETION_FLAGS, request_completion_flags);
	CHOOSE(MAX_RECV_DTOS, max_recv_dtos);
	CHOOSE(MAX_REQUEST_DTOS, max_request_dtos);
	CHOOSE(MAX_RECV_IOV, max_recv_iov);
	CHOOSE(MAX_REQUEST_IOV, max_request_iov);
	CHOOSE(MAX_RDMA_READ_IN, max_rdma_read_in);
	CHOOSE(MAX_RDMA_READ_OUT, max_rdma_read_out);
	CHOOSE(SRQ_SOFT_HW, srq_soft_hw);
	CHOOSE(MAX_RDMA_READ_IOV, max_rdma_read_iov);
	CHOOSE(MAX_RDMA_WRITE_IOV, max_rdma_write_iov);
#undef CHOOSE
}

/* Some fields become fixed in a state where the table still allows dat_ep_modify. */
static bool is_too_late(const struct ep *ep, DAT_EP_PARAM_MASK mask, const struct ep_config *config)
{
	bool is_unconnected = ep->state == DAT_EP_STATE_UNCONNECTED;
	bool may_change_pz =
		is_unconnected || ep->state == DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING;

	return ((mask & SPECIFIC_FIELDS) && !is_unconnected) ||
	       (config->pz != ep->config.pz && !may_change_pz) ||
	       (work_outstanding(&ep->receives) &&
		config->attributes.recv_completion_flags !=
			ep->config.attributes.recv_completion_flags);
}

static DAT_RETURN reconfigure(struct ep *ep, DAT_EP_PARAM_MASK mask, const struct ep_config *config)
{
	ep_lock(ep);
	DAT_RETURN status = is_too_late(ep, mask, config) ? bad_state(ep_state_subtype(ep->state))
							  : ep_configure(ep, config);

	if (!status && (mask & DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW))
		srq_adopt_soft_watermark(ep);
	ep_unlock(ep);
	return status;
}

DAT_RETURN api_ep_modify(DAT_EP_HANDLE handle, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *given)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	DAT_RETURN status = check_query(mask, DAT_EP_FIELD_ALL & ~FIXED_FIELDS, given);

	if (!status)
		status = ep_permits(ep, EP_MODIFY);
	if (status)
		return status;
	struct ep_config config = ep->config;

	if (mask & DAT_EP_FIELD_COMM) {
		if (!transport_supports_comm(&given->comm))
			return failure(DAT_COMM_NOT_SUPPORTED, DAT_NO_SUBTYPE);
		config.comm = given->comm;
	}
	choose_attributes(mask, &given->ep_attr, &config.attributes);
	status = choose_objects(&scope, mask, given, &config);
	if (!status)
		status = check_config(scope.ia, &config, 3);
	return status ? status : reconfigure(ep, mask, &config);
}
