#include "test/system/consumers/pair.h"

struct end end_create(const struct adapter *adapter, DAT_SRQ_HANDLE srq)
{
	struct end end = {
		.receives = evd_create(adapter, PAIR_EVD_LENGTH, DAT_EVD_DTO_FLAG),
		.requests = evd_create(adapter, PAIR_EVD_LENGTH,
				       DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG),
		.news = evd_create(adapter, PAIR_EVD_LENGTH, DAT_EVD_CONNECTION_FLAG),
	};
	DAT_EP_PARAM param;

	MUST(dat_ep_create(adapter->ia, adapter->pz, end.receives, end.requests, end.news, NULL,
			   &end.ep));
	if (!srq)
		return end;
	MUST(dat_ep_query(end.ep, DAT_EP_FIELD_EP_ATTR_ALL, &param));
	MUST(dat_ep_free(end.ep));
	MUST(dat_ep_create_with_srq(adapter->ia, adapter->pz, end.receives, end.requests, end.news,
				    srq, &param.ep_attr, &end.ep));
	return end;
}

void end_dial(const struct adapter *adapter, const struct end *end, DAT_CONN_QUAL qualifier)
{
	MUST(dat_ep_connect(end->ep, adapter->limits.ia_address_ptr, qualifier, JOB_PATIENCE_US, 0,
			    NULL, DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
}

void pair_accept(DAT_EVD_HANDLE requests, const struct end *active, const struct end *passive)
{
	DAT_EVENT event = await_event(requests, DAT_CONNECTION_REQUEST_EVENT);

	MUST(dat_cr_accept(event.event_data.cr_arrival_event_data.cr_handle, passive->ep, 0, NULL));
	await_event(active->news, DAT_CONNECTION_EVENT_ESTABLISHED);
	await_event(passive->news, DAT_CONNECTION_EVENT_ESTABLISHED);
}

void pair_connect(const struct adapter *adapter, const struct end *active,
		  const struct end *passive)
{
	DAT_EVD_HANDLE requests = evd_create(adapter, PAIR_EVD_LENGTH, DAT_EVD_CR_FLAG);
	DAT_CONN_QUAL qualifier;
	DAT_PSP_HANDLE psp;

	MUST(dat_psp_create_any(adapter->ia, &qualifier, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	end_dial(adapter, active, qualifier);
	pair_accept(requests, active, passive);
	MUST(dat_psp_free(psp));
	MUST(dat_evd_free(requests));
}
