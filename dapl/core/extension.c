/* dat_extension_op: takes each operation's arguments off the list. */
#include "dapl/core/api.h"
#include "dapl/core/counters.h"
#include "dapl/core/post.h"
#include "dapl/core/ud.h"

static DAT_RETURN atomic(DAT_EP_HANDLE ep, enum transport_operation operation, va_list arguments)
{
	struct transport_request request = { .operation = operation };

	request.atomic.compare_or_add = va_arg(arguments, DAT_UINT64);
	if (operation == TRANSPORT_COMPARE_SWAP)
		request.atomic.swap = va_arg(arguments, DAT_UINT64);
	const DAT_LMR_TRIPLET *result = va_arg(arguments, DAT_LMR_TRIPLET *);
	DAT_DTO_COOKIE cookie = va_arg(arguments, DAT_DTO_COOKIE);
	const DAT_RMR_TRIPLET *remote = va_arg(arguments, DAT_RMR_TRIPLET *);

	request.flags = va_arg(arguments, DAT_COMPLETION_FLAGS);
	return post_atomic(ep, &request, result, cookie, remote);
}

static DAT_RETURN write_immediate(DAT_EP_HANDLE ep, va_list arguments)
{
	DAT_COUNT count = va_arg(arguments, DAT_COUNT);
	const DAT_LMR_TRIPLET *segments = va_arg(arguments, DAT_LMR_TRIPLET *);
	DAT_DTO_COOKIE cookie = va_arg(arguments, DAT_DTO_COOKIE);
	const DAT_RMR_TRIPLET *remote = va_arg(arguments, DAT_RMR_TRIPLET *);
	DAT_UINT32 immediate = va_arg(arguments, DAT_UINT32);
	DAT_COMPLETION_FLAGS flags = va_arg(arguments, DAT_COMPLETION_FLAGS);

	return post_write_immediate(ep, count, segments, cookie, remote, immediate, flags);
}

static DAT_RETURN send_datagram(DAT_EP_HANDLE ep, va_list arguments)
{
	DAT_COUNT count = va_arg(arguments, DAT_COUNT);
	const DAT_LMR_TRIPLET *segments = va_arg(arguments, DAT_LMR_TRIPLET *);
	const DAT_IB_ADDR_HANDLE *to = va_arg(arguments, DAT_IB_ADDR_HANDLE *);
	DAT_DTO_COOKIE cookie = va_arg(arguments, DAT_DTO_COOKIE);
	DAT_COMPLETION_FLAGS flags = va_arg(arguments, DAT_COMPLETION_FLAGS);

	return post_datagram(ep, count, segments, to, cookie, flags);
}

static DAT_RETURN open_for_query(const char *name, va_list arguments)
{
	DAT_IA_HANDLE *handle = va_arg(arguments, DAT_IA_HANDLE *);
	DAT_IA_ATTR_MASK ia_mask = va_arg(arguments, DAT_IA_ATTR_MASK);
	DAT_IA_ATTR *ia_attributes = va_arg(arguments, DAT_IA_ATTR *);
	DAT_PROVIDER_ATTR_MASK provider_mask = va_arg(arguments, DAT_PROVIDER_ATTR_MASK);
	DAT_PROVIDER_ATTR *provider_attributes = va_arg(arguments, DAT_PROVIDER_ATTR *);
	DAT_IA_HANDLE opened;

	if (!name || !handle)
		return bad_argument(name ? 2 : 1);
	DAT_RETURN status = ia_open(name, 0, NULL, &opened);

	if (status)
		return status;
	status = api_ia_query(opened, NULL, ia_mask, ia_attributes, provider_mask,
			      provider_attributes);
	if (status)
		api_ia_close(opened, DAT_CLOSE_ABRUPT_FLAG);
	else
		*handle = opened;
	return status;
}

DAT_RETURN api_handle_extendedop(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments)
{
	switch (operation) {
	case DAT_IB_FETCH_AND_ADD_OP:
		return atomic(handle, TRANSPORT_FETCH_ADD, arguments);
	case DAT_IB_CMP_AND_SWAP_OP:
		return atomic(handle, TRANSPORT_COMPARE_SWAP, arguments);
	case DAT_IB_RDMA_WRITE_IMMED_OP:
		return write_immediate(handle, arguments);
	case DAT_IB_QUERY_COUNTERS_OP:
		return counters_query(handle, arguments);
	case DAT_IB_PRINT_COUNTERS_OP:
		return counters_print(handle, arguments);
	case DAT_IB_START_COUNTERS_OP:
	case DAT_IB_STOP_COUNTERS_OP:
		return counters_sample(handle, va_arg(arguments, DAT_IA_COUNTER_TYPE),
				       operation == DAT_IB_START_COUNTERS_OP);
	case DAT_IB_OPEN_QUERY_OP:
		return open_for_query(handle, arguments); /* its handle is the name */
	case DAT_IB_CLOSE_QUERY_OP:
		return api_ia_close(handle, DAT_CLOSE_ABRUPT_FLAG);
	case DAT_IB_UD_SEND_OP:
		return send_datagram(handle, arguments);
	case DAT_IB_UD_CM_FREE_OP:
		/* Programs pass the context, or either of its members. Each begins alike. */
		return ud_free_context(handle, (uintptr_t)va_arg(arguments, void *));
	case DAT_IB_UD_AH_FREE_OP:
		return ud_free_handle(handle, va_arg(arguments, DAT_IB_ADDR_HANDLE *));
	default:
		break;
	}
	if (operation >= DAT_IB_COLLECTIVE_CREATE_MEMBER_OP &&
	    operation <= DAT_IB_COLLECTIVE_BARRIER_OP)
		return failure(DAT_NOT_IMPLEMENTED, DAT_NO_SUBTYPE);
	return bad_argument(2);
}
