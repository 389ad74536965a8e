#include "tools/lib/datagram.h"

#include "tools/lib/report.h"

#include <stdlib.h>

size_t adapter_mtu(const struct adapter *adapter)
{
	const char *mtu = adapter_attribute(adapter, "DAT_IB_TRANSPORT_MTU");

	return mtu ? strtoul(mtu, NULL, 10) : 0;
}

bool datagram_check_offer(const struct adapter *adapter, size_t size)
{
	if (!adapter_offers(adapter, DAT_IB_ATTR_UD))
		return fail("%s does not offer UD endpoints; adapters for scm, ucm and TCP do",
			    adapter->name);
	return size <= adapter_mtu(adapter) || fail("%s allows at most %zu bytes in a datagram",
						    adapter->name, adapter_mtu(adapter));
}

DAT_EP_ATTR datagram_attributes(const struct adapter *adapter, DAT_COUNT receives,
				DAT_COUNT requests)
{
	return (DAT_EP_ATTR){
		.service_type = (DAT_SERVICE_TYPE)DAT_IB_SERVICE_TYPE_UD,
		.max_message_size = (DAT_SEG_LENGTH)adapter_mtu(adapter),
		.max_recv_dtos = receives,
		.max_request_dtos = requests,
		.max_recv_iov = 1,
		.max_request_iov = 1,
	};
}

bool destination_take(const DAT_EVENT *established, struct destination *destination)
{
	const DAT_IB_EXTENSION_EVENT_DATA extension = extension_of(established);

	*destination = (struct destination){
		.ep = established->event_data.connect_event_data.ep_handle,
		.handle = extension.remote_ah,
	};

	DAT_RETURN code = dat_ib_ud_cm_free(destination->ep, extension.context.as_ptr);

	/* OFA DAPL's scm lacks this call. It would also destroy a freed handle again, and crash. */
	destination->may_be_freed = DAT_GET_TYPE(code) != DAT_NOT_IMPLEMENTED;
	return !destination->may_be_freed || call_succeeded("dat_ib_ud_cm_free", code);
}

bool destination_free(struct destination *destination)
{
	bool ok = !destination->may_be_freed ||
		  CALL(dat_ib_ud_ah_free, destination->ep, &destination->handle);

	*destination = (struct destination){ 0 };
	return ok;
}

bool destination_send(struct destination *destination, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      uint64_t cookie)
{
	return CALL(dat_ib_post_send_ud, destination->ep, count, segments, &destination->handle,
		    cookie_of(cookie), DAT_COMPLETION_DEFAULT_FLAG);
}
