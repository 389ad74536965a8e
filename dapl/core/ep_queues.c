/* Builds what an endpoint's configuration calls for: its two queues and the transport's end. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "dapl/core/ep.h"
#include "dapl/core/srq.h"
#include "util/libc.h"

int ep_open_transport(struct ep *ep)
{
	lock_assert_held(&ep->object.lock);
	if (ep->transport)
		return 0;
	const struct srq *srq = ep->config.srq;
	const struct transport_ep_config config = {
		.owner = ep,
		.pz = ep->config.pz->transport,
		.request_cq = ep->requests.evd->cq,
		.receive_cq = ep->receives.evd->cq,
		.srq = srq ? srq->transport : NULL,
		.request_depth = ep->requests.depth,
		.receive_depth = srq ? srq->depth : ep->receives.depth,
		.request_segments = ep->requests.max_segments,
		.receive_segments = srq ? srq->max_segments : ep->receives.max_segments,
		.reads_in = (uint32_t)ep->config.attributes.max_rdma_read_in,
		.reads_out = (uint32_t)ep->config.attributes.max_rdma_read_out,
		.is_datagram = ep_is_datagram(ep),
	};
	struct transport_ep *transport;
	int error = transport_ep_create(ep->object.ia->adapter, &config, &transport);

	if (!error)
		ep->transport = transport;
	return error;
}

void ep_close_transport(struct ep *ep)
{
	lock_assert_held(&ep->object.lock);
	if (!ep->transport)
		return;
	if (ep->config.srq)
		work_gather(&ep->receives); /* while its events can still name it */
	transport_ep_destroy(ep->transport);
	ep->transport = NULL;
	/* Reap now, because a token left in a CQ would outlive its queue. */
	work_gather(&ep->requests);
	if (ep->receives.evd != ep->requests.evd)
		work_gather(&ep->receives);
}

bool ep_allocate_early_segments(const struct work_queue *receives, DAT_LMR_TRIPLET **segments)
{
	size_t count = (size_t)receives->depth * receives->max_segments;

	*segments = count ? array_resize(NULL, count, sizeof(**segments)) : NULL;
	return *segments || !count;
}

static DAT_RETURN build_queue(struct work_queue *queue, struct ep *ep, struct evd *evd,
			      uint32_t depth, uint32_t max_segments)
{
	*queue = (struct work_queue){
		.ep = ep, .evd = evd, .depth = depth, .max_segments = max_segments
	};
	if (depth) {
		queue->ring = calloc(depth, sizeof(*queue->ring));
		if (!queue->ring)
			return out_of_memory();
		queue->ring_end = queue->ring + depth;
	}
	queue->next = queue->ring;
	queue->oldest = queue->ring;
	return evd ? DAT_SUCCESS : evd_get_sink(ep->object.ia, &queue->evd);
}

struct layout {
	struct work_queue requests;
	struct work_queue receives;
	DAT_LMR_TRIPLET *early_segments;
};

static DAT_RETURN build_layout(struct layout *layout, struct ep *ep, const struct ep_config *config)
{
	const DAT_EP_ATTR *wanted = &config->attributes;
	DAT_COUNT rdma_segments = MAX(wanted->max_rdma_read_iov, wanted->max_rdma_write_iov);
	DAT_COUNT request_segments = MAX(wanted->max_request_iov, rdma_segments);
	DAT_RETURN status = build_queue(&layout->requests, ep, config->request_evd,
					MAX(wanted->max_request_dtos, 1), MAX(request_segments, 1));

	if (!status)
		status = build_queue(&layout->receives, ep, config->receive_evd,
				     config->srq ? 0 : MAX(wanted->max_recv_dtos, 1),
				     MAX(wanted->max_recv_iov, 1));
	if (!status && !ep_allocate_early_segments(&layout->receives, &layout->early_segments))
		status = out_of_memory();
	return status;
}

/* Copies the posted receives into the new layout, if they fit it. */
static DAT_RETURN carry_receives(struct ep *ep, struct layout *layout)
{
	struct work_queue *to = &layout->receives;
	struct work *work = ep->receives.oldest;
	uint32_t count = work_outstanding(&ep->receives);

	if (count > to->depth || (count && !layout->early_segments))
		return bad_state(ep_state_subtype(ep->state));
	for (; to->posted < count; to->posted++, work = work_after(&ep->receives, work)) {
		if (work->segments > to->max_segments)
			return bad_state(ep_state_subtype(ep->state));
		*to->next = *work;
		to->next = work_after(to, to->next);
		memcpy(&layout->early_segments[(size_t)to->posted * to->max_segments],
		       ep_early_segments(ep, work), work->segments * sizeof(DAT_LMR_TRIPLET));
	}
	return DAT_SUCCESS;
}

static void use_objects(struct ep *ep)
{
	evd_add_feeder(ep->requests.evd, ep->requests.depth);
	evd_add_feeder(ep->receives.evd, ep->receives.depth);
	if (ep->config.pz)
		ep->config.pz->object.users++;
	if (ep->config.srq)
		srq_attach(ep);
}

void ep_unconfigure(struct ep *ep)
{
	if (!ep->requests.evd)
		return;
	ep_close_transport(ep);
	if (ep->config.srq)
		srq_detach(ep);
	if (ep->config.pz)
		ep->config.pz->object.users--;
	evd_give_back(ep->config.connect_evd);
	evd_remove_feeder(ep->requests.evd, ep->requests.depth);
	evd_remove_feeder(ep->receives.evd, ep->receives.depth);
	free(ep->requests.ring);
	free(ep->receives.ring);
	free(ep->early_segments);
	ep->requests.limit = 0;
	ep->receives.limit = 0;
}

/* If the EVD that the endpoint already has is gone, its other settings may still change. */
static DAT_RETURN borrow_connect_evd(const struct ep *ep, struct evd_ref evd)
{
	if (evd_borrow(evd) || !evd.handle || evd.serial == ep->config.connect_evd.serial)
		return DAT_SUCCESS;
	return bad_handle(DAT_INVALID_HANDLE_EVD_CONN);
}

DAT_RETURN ep_configure(struct ep *ep, const struct ep_config *config)
{
	struct layout layout = { 0 };
	bool changes_pz = ep->config.pz && ep->config.pz != config->pz;
	DAT_RETURN status = build_layout(&layout, ep, config);

	lock_assert_held(&ep->object.lock);
	if (!status && !changes_pz)
		status = carry_receives(ep, &layout);
	if (!status)
		status = borrow_connect_evd(ep, config->connect_evd);
	if (status) {
		free(layout.requests.ring);
		free(layout.receives.ring);
		free(layout.early_segments);
		return status;
	}
	if (changes_pz)
		work_flush(&ep->receives, DAT_DTO_ERR_LOCAL_PROTECTION);
	ep_unconfigure(ep);
	ep->config = *config;
	ep->requests = layout.requests;
	ep->receives = layout.receives;
	ep->early_segments = layout.early_segments;
	use_objects(ep);
	return DAT_SUCCESS;
}
