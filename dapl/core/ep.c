/* An endpoint's life: creation, state changes, queries, reset and destruction. */
#include "dapl/core/ep.h"

#include <string.h>
#include <sys/param.h>

#include "dapl/core/api.h"
#include "dapl/core/connection.h"
#include "dapl/core/srq.h"
#include "dapl/core/ud.h"
#include "util/log.h"
#include "util/thread.h"

void ep_enter_state(struct ep *ep, DAT_EP_STATE state)
{
	uint32_t requests = MIN(ep->requests.depth, ep->object.ia->info.max_unpolled_requests);

	ep->state = state;
	ep->state_since = clock_roughly_now();
	memset(&ep->still, 0, sizeof(ep->still));
	/* Posts go straight to the transport in the states where they may. */
	ep->requests.limit = ep->state == DAT_EP_STATE_CONNECTED ? requests : 0;
	ep->receives.limit = connection_exists(ep) ? ep->receives.depth : 0;
}

void ep_advance(struct ep *ep, enum ep_input input, const struct trace_note *note)
{
	DAT_EP_STATE next = ep_rule(ep->state, input)->next;

	lock_assert_held(&ep->object.ia->object.lock);
	lock_assert_held(&ep->object.lock);
	log_line(LOG_EP, "endpoint %p: %s: %s to %s", ep->object.handle, ep_input_name(input),
		 ep_state_name(ep->state), ep_state_name(next));
	if (!ep_is_datagram(ep) || (!connection_exists(ep) && input != EP_RESET))
		trace_endpoint(ep, input, note);
	ep_enter_state(ep, next);
}

void ep_step(struct ep *ep, enum ep_input input)
{
	ep_lock(ep);
	ep_advance(ep, input, NULL);
	ep_unlock(ep);
}

DAT_RETURN ep_create(struct ia *ia, const struct ep_config *config, struct ep **created)
{
	struct ep *ep = object_create(ia, DAT_HANDLE_TYPE_EP, sizeof(*ep));

	if (!ep)
		return out_of_memory();
	ep->state = DAT_EP_STATE_UNCONNECTED;
	ep->state_since = clock_roughly_now();
	ep->max_message_size = ia->info.attributes.max_message_size;
	ep->max_rdma_size = ia->info.attributes.max_rdma_size;
	ep->soft_watermark = NO_WATERMARK;
	ep->hard_watermark = NO_WATERMARK;
	list_init(&ep->ud.unfinished);
	list_init(&ep->ud.finished);
	list_init(&ep->ud.handles);
	ia->counters[DCNT_IA_EP_CREATE]++;
	ep_lock(ep);
	DAT_RETURN status = ep_configure(ep, config);

	if (!status)
		srq_adopt_soft_watermark(ep);
	/* Made now, so that a lack of resources shows here and a connect is quick. */
	if (!status && config->pz)
		status = status_of_errno(ep_open_transport(ep));
	ep_unlock(ep);
	if (status)
		ep_destroy(&ep->object);
	else
		*created = ep;
	return status;
}

void ep_flush_and_destroy(struct ep *ep)
{
	ep_lock(ep);
	/* In one step, or a receive posted in between would never complete. */
	object_revoke(&ep->object);
	work_flush(&ep->receives, DAT_DTO_ERR_FLUSHED);
	ep_unlock(ep);
	ep_destroy(&ep->object);
}

void ep_destroy(struct object *object)
{
	struct ep *ep = container_of(object, struct ep, object);

	ep_lock(ep);
	object_revoke(object);
	connection_stop_watching(ep);
	ud_forget(ep);
	ep_unconfigure(ep);
	ep_unlock(ep);
	loop_task_cancel(object->ia->loop, &ep->alert_task);
	object->ia->counters[DCNT_IA_EP_FREE]++;
	object_destroy(object);
}

void ep_abandon(struct object *object)
{
	struct ep *ep = container_of(object, struct ep, object);

	if (ep_rule(ep->state, EP_CLOSE_ADAPTER)->allowed)
		connection_abandon(ep);
	ep_destroy(object);
}

DAT_RETURN api_ep_free(DAT_EP_HANDLE handle)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	DAT_RETURN status = ep_permits(ep, EP_FREE);

	if (status)
		return status;
	if (connection_exists(ep))
		connection_end(ep, EP_FREE);
	ep_flush_and_destroy(ep);
	return DAT_SUCCESS;
}

DAT_RETURN api_ep_reset(DAT_EP_HANDLE handle)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);
	DAT_LMR_TRIPLET *early_segments;

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (ep->state != DAT_EP_STATE_DISCONNECTED)
		return ep_permits(ep, EP_RESET);
	if (!ep_allocate_early_segments(&ep->receives, &early_segments))
		return out_of_memory();
	ep_lock(ep);
	ud_forget(ep);
	ep_close_transport(ep);
	ep->early_segments = early_segments;
	ep->peer = (struct transport_address){ 0 };
	ep->local_port = 0;
	ep_advance(ep, EP_RESET, NULL);
	ep_unlock(ep);
	return DAT_SUCCESS;
}

DAT_RETURN api_ep_query(DAT_EP_HANDLE handle, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *parameters)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	DAT_RETURN status = check_query(mask, DAT_EP_FIELD_ALL, parameters);

	if (status)
		return status;
	if (!ep->local_port && connection_exists(ep) && !ep_is_datagram(ep))
		ep->local_port = transport_local_port(ep->transport);
	*parameters = (DAT_EP_PARAM){
		.ia_handle = ia_public_handle(scope.ia),
		.ep_state = ep->state,
		.comm = ep->config.comm,
		.local_ia_address_ptr = scope.ia->info.attributes.ia_address_ptr,
		.local_port_qual = ep->local_port,
		.remote_ia_address_ptr = &ep->peer.visible,
		.remote_port_qual = ep->peer.port,
		.pz_handle = handle_of(ep->config.pz),
		.recv_evd_handle = handle_of(ep->config.receive_evd),
		.request_evd_handle = handle_of(ep->config.request_evd),
		.connect_evd_handle = ep->config.connect_evd.handle,
		.srq_handle = handle_of(ep->config.srq),
		.ep_attr = ep->config.attributes,
	};
	if (ep->path.name) {
		parameters->ep_attr.ep_transport_specific_count = 1;
		parameters->ep_attr.ep_transport_specific = &ep->path;
	}
	return DAT_SUCCESS;
}

/* OFA DAPL puts counts in the two "idle" outputs, and programs were tested with that. */
DAT_RETURN api_ep_get_status(DAT_EP_HANDLE handle, DAT_EP_STATE *state, DAT_BOOLEAN *receives,
			     DAT_BOOLEAN *requests)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	ep_lock(ep);
	if (state)
		*state = ep->state;
	if (receives) {
		work_gather(&ep->receives);
		*receives = (DAT_BOOLEAN)work_outstanding(&ep->receives);
	}
	if (requests) {
		work_gather(&ep->requests);
		*requests = (DAT_BOOLEAN)work_outstanding(&ep->requests);
	}
	ep_unlock(ep);
	return DAT_SUCCESS;
}
