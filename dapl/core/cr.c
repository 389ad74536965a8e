/* Connection requests. Each lasts until it is answered, even if its caller has gone. */
#include <inttypes.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/listen.h"
#include "dapl/core/ud.h"
#include "util/log.h"
#include "util/thread.h"

static DAT_RETURN provide_endpoint(struct service_point *point, struct cr *cr,
				   enum trace_request_step step)
{
	struct ep_config config;

	cr->ep = point->reserved;
	if (point->makes_endpoints) {
		ep_default_config(point->object.ia, &config);
		if (cr->call.is_datagram) {
			config.attributes.service_type = (DAT_SERVICE_TYPE)DAT_IB_SERVICE_TYPE_UD;
			config.attributes.max_message_size = point->object.ia->info.mtu;
		}
		DAT_RETURN status = ep_create(point->object.ia, &config, &cr->ep);

		if (status)
			return status;
	}
	trace_request(point->object.ia, &cr->call, step,
		      &(struct trace_note){ .private_data_size = cr->size });
	if (cr->ep) {
		cr->ep->peer = cr->call.peer;
		cr->ep->call = cr->call;
		cr->ep->local_port = cr->local.port;
		ep_step(cr->ep, EP_CALLED);
	}
	if (point->object.type == DAT_HANDLE_TYPE_RSP) {
		point->is_spent = true;
		point->reserved = NULL;
		point->ep_handle = handle_of(cr->ep);
	}
	return DAT_SUCCESS;
}

static DAT_EVENT_NUMBER request_event(bool is_datagram)
{
	return is_datagram ? (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_REQUEST_EVENT
			   : DAT_CONNECTION_REQUEST_EVENT;
}

static void announce(const struct service_point *point, struct cr *cr)
{
	struct evd *evd = point->evd;
	DAT_IA_ADDRESS_PTR local = point->object.type == DAT_HANDLE_TYPE_CSP
					   ? &cr->local.visible
					   : point->object.ia->info.attributes.ia_address_ptr;

	evd_lock(evd);
	evd->counters[DCNT_EVD_CONN_CALLBACK]++;
	evd_append(evd, request_event(cr->call.is_datagram))->data.cr_arrival_event_data =
		(DAT_CR_ARRIVAL_EVENT_DATA){
			.sp_handle.psp_handle = point->object.handle,
			.local_ia_address_ptr = local,
			.conn_qual = point->qualifier,
			.cr_handle = cr->object.handle,
			.truncate_flag = DAT_FALSE,
		};
	evd_notify(evd);
	evd_unlock(evd);
}

/* Makes a CR and announces it. On failure the caller has had no answer. */
static DAT_RETURN admit(struct service_point *point, struct transport_caller *caller,
			const struct trace_call *call, enum trace_request_step step,
			const void *data, uint32_t size)
{
	struct ia *ia = point->object.ia;

	if (point->is_spent)
		return bad_argument(2);
	/* The EVD's length is the backlog. */
	if (evd_count(point->evd) >= point->evd->length) {
		ia->counters[DCNT_IA_CM_ERR_REQ_FULLQ]++;
		log_once(LOG_WARN,
			 "%s: refusing connections to port %" PRIu64 ": its EVD of %u is full",
			 ia->provider->info.ia_name, point->address.port, point->evd->length);
		return failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEVD);
	}
	struct cr *cr = object_create(ia, DAT_HANDLE_TYPE_CR, sizeof(*cr));

	if (!cr)
		return out_of_memory();
	cr->caller = caller;
	cr->call = *call;
	cr->local = point->address;
	cr->arrived_at = clock_roughly_now();
	cr->evd_number = point->evd->object.number;
	cr->size = size;
	if (size)
		memcpy(cr->private_data, data, size);
	DAT_RETURN status = provide_endpoint(point, cr, step);

	if (status) {
		object_destroy(&cr->object);
		return status;
	}
	ia->counters[DCNT_IA_SP_CR]++;
	announce(point, cr);
	return DAT_SUCCESS;
}

void core_called(struct service_point *owner, struct transport_caller *caller,
		 const struct transport_address *peer, const void *data, uint32_t size)
{
	struct ia *ia = owner->object.ia;
	struct trace_call call = { .number = ++ia->trace.connections,
				   .is_datagram = transport_caller_is_datagram(caller),
				   .peer = *peer,
				   .local_port = owner->address.port };

	lock_assert_held(&ia->object.lock);
	ia->counters[call.is_datagram ? DCNT_IA_CM_AH_REQ_RX : DCNT_IA_CM_REQ_RX]++;
	if (object_is_live(&ia->object) &&
	    admit(owner, caller, &call, TRACE_ARRIVED, data, size) == DAT_SUCCESS)
		return;
	trace_request(ia, &call, TRACE_TURNED_AWAY,
		      &(struct trace_note){ .private_data_size = size,
					    .detail = "the service point cannot take it" });
	ia->counters[DCNT_IA_CM_ERR_REJ_TX]++;
	transport_refuse(caller);
}

/* Destroys a CR that was not accepted. Its endpoint goes back to whoever provided it. */
static void dismiss(struct cr *cr)
{
	if (cr->ep && ep_rule(cr->ep->state, EP_REJECT)->allowed) {
		cr->ep->peer = (struct transport_address){ 0 };
		cr->ep->local_port = 0;
		ep_step(cr->ep, EP_REJECT);
	} else if (cr->ep) {
		ep_flush_and_destroy(cr->ep);
	}
	object_destroy(&cr->object);
}

static void turn_away(struct cr *cr, const char *why)
{
	trace_request(cr->object.ia, &cr->call, TRACE_TURNED_AWAY,
		      &(struct trace_note){ .detail = why });
	cr->object.ia->counters[DCNT_IA_CM_ERR_REJ_TX]++;
	transport_refuse(cr->caller);
}

void cr_refuse(struct object *object)
{
	turn_away(container_of(object, struct cr, object), "the adapter is closing");
	object_destroy(object);
}

void cr_refuse_unread(struct evd *evd)
{
	DAT_EVENT event;

	while (evd_count(evd)) {
		evd_lock(evd);
		evd_take(evd, &event);
		evd_unlock(evd);
		if (event.event_number != request_event(false) &&
		    event.event_number != request_event(true))
			continue;
		struct cr *cr = object_find(event.event_data.cr_arrival_event_data.cr_handle,
					    DAT_HANDLE_TYPE_CR);

		if (cr) {
			turn_away(cr, "its EVD was freed");
			dismiss(cr);
		}
	}
}

DAT_RETURN api_cr_query(DAT_CR_HANDLE handle, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *parameters)
{
	SCOPE(scope);
	struct cr *cr = scope_enter(&scope, handle, DAT_HANDLE_TYPE_CR);

	if (!cr)
		return bad_handle(DAT_INVALID_HANDLE_CR);
	DAT_RETURN status = check_query(mask, DAT_CR_FIELD_ALL, parameters);

	if (status)
		return status;
	*parameters = (DAT_CR_PARAM){
		.remote_ia_address_ptr = &cr->call.peer.visible,
		.remote_port_qual =
			cr->object.ia->info.hides_remote_qualifier ? 0 : cr->call.peer.port,
		.private_data_size = (DAT_COUNT)cr->size,
		.private_data = cr->size ? cr->private_data : NULL,
		.local_ep_handle = handle_of(cr->ep),
	};
	return DAT_SUCCESS;
}

static DAT_RETURN answer(struct cr *cr, struct ep *ep, enum ep_input input,
			 struct private_data data)
{
	if (!cr->call.is_datagram)
		return connection_begin(ep, input, &cr->call, cr->caller, data);
	return ud_accept(ep, input, &cr->call, cr->caller,
			 (struct private_data){ cr->private_data, cr->size }, data);
}

DAT_RETURN api_cr_accept(DAT_CR_HANDLE handle, DAT_EP_HANDLE ep_handle, DAT_COUNT size,
			 DAT_PVOID bytes)
{
	SCOPE(scope);
	struct cr *cr = scope_enter(&scope, handle, DAT_HANDLE_TYPE_CR);
	struct private_data data;

	if (!cr)
		return bad_handle(DAT_INVALID_HANDLE_CR);
	struct ep *ep = ep_handle ? scope_find(&scope, ep_handle, DAT_HANDLE_TYPE_EP) : cr->ep;
	enum ep_input input = cr->ep ? EP_ACCEPT_OWN : EP_ACCEPT;

	if (!ep || (ep_handle && cr->ep) || ep_is_datagram(ep) != cr->call.is_datagram)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	DAT_RETURN status =
		private_data_check(size, bytes, scope.ia->info.max_accept_data, 3, &data);

	if (!status && connection_permits(ep, input))
		status = DAT_INVALID_STATE; /* without the error bit, as OFA DAPL returns it */
	if (!status)
		status = connection_check_ready(ep);
	if (!status)
		status = answer(cr, ep, input, data);
	if (status)
		return status;
	scope.ia->counters[DCNT_IA_SP_CR_ACCEPTED]++;
	scope.ia->counters[DCNT_IA_CM_REP_TX]++;
	object_destroy(&cr->object);
	return DAT_SUCCESS;
}

DAT_RETURN api_cr_reject(DAT_CR_HANDLE handle, DAT_COUNT size, DAT_PVOID bytes)
{
	SCOPE(scope);
	struct cr *cr = scope_enter(&scope, handle, DAT_HANDLE_TYPE_CR);
	struct private_data data;

	if (!cr)
		return bad_handle(DAT_INVALID_HANDLE_CR);
	DAT_RETURN status =
		private_data_check(size, bytes, scope.ia->info.max_reject_data, 2, &data);
	struct trace_note note = trace_note_now(&scope.ia->trace, data.size);

	if (!status)
		status = status_of_errno(transport_reject(cr->caller, data.bytes, data.size));
	if (status)
		return status;
	trace_request(scope.ia, &cr->call, TRACE_REJECTED, &note);
	scope.ia->counters[DCNT_IA_SP_CR_REJECTED]++;
	scope.ia->counters[DCNT_IA_CM_USER_REJ_TX]++;
	dismiss(cr);
	return DAT_SUCCESS;
}

DAT_RETURN api_cr_handoff(DAT_CR_HANDLE handle, DAT_CONN_QUAL qualifier)
{
	SCOPE(scope);
	struct cr *cr = scope_enter(&scope, handle, DAT_HANDLE_TYPE_CR);

	if (!cr)
		return bad_handle(DAT_INVALID_HANDLE_CR);
	struct service_point *point = service_point_with_qualifier(scope.ia, qualifier);
	DAT_RETURN status = point ? admit(point, cr->caller, &cr->call, TRACE_HANDED_OFF,
					  cr->private_data, cr->size)
				  : bad_argument(2);

	if (!status)
		dismiss(cr);
	return status;
}
