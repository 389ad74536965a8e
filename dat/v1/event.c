/* Events and notification. A 2.0 event is larger, so libdat2 fills a copy that we convert. */
#include "dat/v1/convert.h"

static inline void event_from_v2(DAT_EVENT *to, const DAT2_EVENT *from)
{
	const DAT2_DTO_COMPLETION_EVENT_DATA *done = &from->event_data.dto_completion_event_data;

	to->event_number = (DAT_EVENT_NUMBER)from->event_number;
	to->evd_handle = from->evd_handle;
	if (from->event_number != DAT2_DTO_COMPLETION_EVENT) {
		/* For every other kind of event, 1.2's data is a prefix of 2.0's. */
		memcpy(&to->event_data, &from->event_data, sizeof(to->event_data));
		return;
	}
	to->event_data.dto_completion_event_data = (DAT_DTO_COMPLETION_EVENT_DATA){
		.ep_handle = done->ep_handle,
		.user_cookie.as_64 = done->user_cookie.as_64,
		.status = done->status == DAT2_DTO_ERR_LOCAL_MM_ERROR
				  ? DAT_DTO_ERR_LOCAL_PROTECTION
				  : (DAT_DTO_COMPLETION_STATUS)done->status,
		.transfered_length = done->transfered_length,
	};
}

DAT_RETURN dat_evd_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	DAT2_EVENT taken;
	DAT_RETURN status = LOWER(dat_evd_dequeue, evd, event ? &taken : NULL);

	if (!status && event)
		event_from_v2(event, &taken);
	return status;
}

/* A thread may be cancelled in here, so it holds nothing. */
DAT_RETURN dat_evd_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			DAT_EVENT *event, DAT_COUNT *nmore)
{
	DAT2_EVENT taken;
	DAT_RETURN status =
		LOWER(dat_evd_wait, evd, timeout, threshold, event ? &taken : NULL, nmore);

	if (!status && event)
		event_from_v2(event, &taken);
	return status;
}

DAT_RETURN dat_evd_post_se(DAT_EVD_HANDLE evd, const DAT_EVENT *event)
{
	DAT2_EVENT posted = { .evd_handle = evd };

	if (!event)
		return LOWER(dat_evd_post_se, evd, NULL);
	posted.event_number = (DAT2_EVENT_NUMBER)event->event_number;
	posted.event_data.software_event_data.pointer =
		event->event_data.software_event_data.pointer;
	return LOWER(dat_evd_post_se, evd, &posted);
}

/* 2.0's mask is not a set of bits, so everything is asked for. */
DAT_RETURN dat_cno_query(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *param)
{
	DAT2_CNO_PARAM found = { 0 };
	DAT_RETURN status;

	if (mask & ~DAT_CNO_FIELD_ALL)
		return BAD_ARGUMENT(2);
	status = LOWER(dat_cno_query, cno, DAT2_CNO_FIELD_ALL, param ? &found : NULL);
	if (status || !param)
		return status;
	*param = (DAT_CNO_PARAM){ .ia_handle = found.ia_handle };
	if (found.proxy_type == DAT2_PROXY_TYPE_AGENT)
		COPY_FIELDS(&param->agent, &found.proxy.agent, instance_data, proxy_agent_func);
	return DAT_SUCCESS;
}
