/* The ordinary completion: a plain success, in its turn, on a healthy queue. Under the EVD's lock.
 */
#ifndef DAPL_CORE_ORDINARY_H
#define DAPL_CORE_ORDINARY_H

#include "dapl/core/ep.h"

static inline bool work_is_ordinary(transport_token token)
{
	const struct work *work = work_of(token);

	return likely(work_is_outstanding(token)) && likely(work->queue->is_direct) &&
	       likely(work == work->queue->oldest) && likely(work->operation <= DAT_DTO_RECEIVE);
}

static inline void ep_count_arrival(struct ep *ep, DAT_EP_COUNTERS counter, uint32_t length)
{
	ep->counters[counter]++;
	ep->counters[counter + 1] += length;
}

/* `length` matters only for a receive, whose arrival is counted here. */
static inline void work_describe(const struct work_queue *queue, const struct work *work,
				 uint32_t length, DAT_DTO_COMPLETION_EVENT_DATA *transfer)
{
	struct ep *ep = queue->ep;
	DAT_DTOS operation = (DAT_DTOS)work->operation;

	if (operation == DAT_DTO_RECEIVE)
		ep_count_arrival(ep, DCNT_EP_RECV, length);
	else
		length = work->length;
	*transfer = (DAT_DTO_COMPLETION_EVENT_DATA){ .ep_handle = ep->object.handle,
						     .user_cookie = work->cookie,
						     .status = DAT_DTO_SUCCESS,
						     .transfered_length = length,
						     .operation = operation };
}

/* The caller notifies. */
static inline void work_finish(struct work *work, uint32_t length)
{
	struct work_queue *queue = work->queue;

	if (!work->suppressed)
		work_describe(queue, work, length,
			      &evd_append(queue->evd, DAT_DTO_COMPLETION_EVENT)
				       ->data.dto_completion_event_data);
	work_retire_oldest(queue, work);
}

#endif
