#include "dapl/core/ud.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "util/thread.h"

static_assert(sizeof(DAT_SOCK_ADDR6) == TRANSPORT_ADDRESS_SIZE, "a handle holds a whole address");

struct lookup {
	struct id context;
	struct list link; /* among its endpoint's unfinished ones, and then its finished ones */
	struct ep *ep;
	struct transport_lookup *transport; /* NULL once it is finished */
	struct loop_timer timeout;
	DAT_EP_STATE state;
	uint64_t trace_number;
	struct trace_call call;

	/* What its event shows. */
	DAT_IB_ADDR_HANDLE handle;
	atomic_bool is_seen; /* the event has been taken */
	uint32_t size;
	uint64_t private_data[];
};

struct outcome {
	DAT_EVENT_NUMBER number;
	DAT_IB_EXT_TYPE type; /* only with an extension's number */
};

static void count(struct ep *ep, DAT_IA_COUNTERS counter)
{
	ep->object.ia->counters[counter]++;
}

static void destroy(struct lookup *lookup)
{
	ids_remove(&lookup->ep->ud.contexts, &lookup->context);
	list_remove(&lookup->link);
	free(lookup);
}

static void step(struct lookup *lookup, enum ep_input input, const struct trace_note *note)
{
	if (lookup->call.is_active)
		lookup->call.local_port = transport_lookup_port(lookup->transport);
	trace_step(lookup->ep->object.ia, &lookup->trace_number, &lookup->call, lookup->state,
		   input, note);
	lookup->state = ep_rule(lookup->state, input)->next;
}

/* ---- Outcomes ---- */

static struct outcome outcome_of(const struct lookup *lookup, enum ep_input input)
{
	const struct transport_info *info = &lookup->ep->object.ia->info;
	DAT_EVENT_NUMBER plain = ep_rule(lookup->state, input)->event;

	if (input == EP_FOUND)
		return (struct outcome){ (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED,
					 lookup->call.is_active ? DAT_IB_UD_REMOTE_AH
								: DAT_IB_UD_PASSIVE_REMOTE_AH };
	if (input == EP_BROKEN || plain == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR)
		return (struct outcome){ (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_ERROR_EVENT,
					 DAT_IB_UD_CONNECT_ERROR };
	if (input == EP_REJECTED || (input == EP_REFUSED && info->shows_refused_lookup_as_reject))
		return (struct outcome){ (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_REJECT_EVENT,
					 DAT_IB_UD_CONNECT_REJECT };
	return (struct outcome){ .number = plain };
}

/* False if the event does not refer to the look-up, which the consumer then cannot free. */
static bool announce(struct lookup *lookup, struct outcome outcome)
{
	struct evd *evd = outcome.number ? evd_lock_ref(lookup->ep->config.connect_evd) : NULL;

	if (!evd)
		return false;
	struct event *event = evd_append(evd, outcome.number);

	evd->counters[DCNT_EVD_CONN_CALLBACK]++;
	event->immediate = outcome.type;
	event->lookup.source = evd_is_extension(outcome.number) ? lookup : NULL;
	event->lookup.shown = (DAT_CONNECTION_EVENT_DATA){
		.ep_handle = lookup->ep->object.handle,
		.private_data_size = (DAT_COUNT)lookup->size,
		.private_data = lookup->size ? lookup->private_data : NULL,
	};
	evd_notify(evd);
	evd_unlock(evd);
	return evd_is_extension(outcome.number);
}

void ud_describe_event(const struct event *event, DAT_IB_EXTENSION_EVENT_DATA *extension)
{
	if (event->number == (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_REQUEST_EVENT) {
		extension->type = DAT_IB_UD_CONNECT_REQUEST;
		return;
	}
	struct lookup *lookup = event->lookup.source;

	extension->type = (DAT_IB_EXT_TYPE)event->immediate;
	if (event->number != (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED)
		extension->status = DAT_IB_OP_ERR;
	if (!lookup)
		return;
	extension->remote_ah = lookup->handle;
	extension->context.as_ptr = (void *)lookup->context.value;
	lookup->is_seen = true;
}

static void finish(struct lookup *lookup, enum ep_input input, const char *cause)
{
	struct ep *ep = lookup->ep;
	struct outcome outcome = outcome_of(lookup, input);

	loop_timer_stop(ep->object.ia->loop, &lookup->timeout);
	list_remove(&lookup->link);
	list_append(&ep->ud.finished, &lookup->link);
	if (input != EP_FOUND && !lookup->call.is_active)
		lookup->size = 0;
	step(lookup, input,
	     &(struct trace_note){ .private_data_size = lookup->size, .detail = cause });
	transport_lookup_release(lookup->transport); /* `cause` may go with it */
	lookup->transport = NULL;
	if (!announce(lookup, outcome))
		destroy(lookup);
}

static void fail(struct lookup *lookup, enum ep_input input, const char *cause)
{
	struct ia *ia = lookup->ep->object.ia;

	connection_count_ending(ia, input);
	if (input != EP_REJECTED)
		connection_log_failure(ia, lookup->state, &lookup->call.peer,
				       cause ? cause : ep_input_name(input));
	finish(lookup, input, cause);
}

static void keep_data(struct lookup *lookup, const void *data, uint32_t size)
{
	lookup->size = size;
	if (size)
		memcpy(lookup->private_data, data, size);
}

void core_lookup_found(struct lookup *owner, const struct transport_found *found, const void *data,
		       uint32_t size)
{
	struct ep *ep = owner->ep;

	lock_assert_held(&ep->object.ia->object.lock);
	struct ah *ah = ah_create(ep->config.pz, found->destination, &ep->ud.handles);

	if (!ah) {
		fail(owner, EP_BROKEN, "there is no memory for its address handle");
		return;
	}
	owner->handle.ah = (struct ibv_ah *)ah->id.value;
	owner->handle.qpn = found->qp_number;
	memcpy(&owner->handle.ia_addr, found->address.bytes, TRANSPORT_ADDRESS_SIZE);
	if (owner->call.is_active)
		keep_data(owner, data, size);
	count(ep, DCNT_IA_CM_AH_RESOLVED);
	finish(owner, EP_FOUND, NULL);
}

void core_lookup_failed(struct lookup *owner, enum transport_ending ending, const char *cause,
			const void *data, uint32_t size)
{
	char text[CONNECTION_CAUSE_SIZE];

	lock_assert_held(&owner->ep->object.ia->object.lock);
	if (ending == TRANSPORT_UNREACHABLE && owner->call.is_active)
		cause = connection_describe_stage(transport_lookup_stage(owner->transport), "",
						  cause, text);
	if (ending == TRANSPORT_REJECTED && owner->call.is_active)
		keep_data(owner, data, size);
	fail(owner, connection_input_of(ending), cause);
}

static void time_out(struct loop_timer *timer)
{
	struct lookup *lookup = container_of(timer, struct lookup, timeout);
	char text[CONNECTION_CAUSE_SIZE];

	fail(lookup, EP_TIMED_OUT,
	     connection_describe_stage(transport_lookup_stage(lookup->transport),
				       " within the timeout", NULL, text));
}

const struct trace_call *ud_oldest_call(const struct ep *ep, enum connect_stage *stage)
{
	if (list_is_empty(&ep->ud.unfinished))
		return NULL;
	const struct lookup *lookup = container_of(ep->ud.unfinished.next, struct lookup, link);

	if (!lookup->call.is_active)
		return NULL;
	*stage = transport_lookup_stage(lookup->transport);
	return &lookup->call;
}

void ud_end_lookups(struct ep *ep, enum ep_input input, const char *cause)
{
	list_for_each(node, &ep->ud.unfinished)
		finish(container_of(node, struct lookup, link), input, cause);
}

/* ---- Beginning ---- */

/* Under the EP's lock, after connection_prepare. Datagrams wait for no event. */
static void start(struct ep *ep, enum ep_input input)
{
	free(ep->early_segments);
	ep->early_segments = NULL;
	ep_enter_state(ep, ep_rule(ep->state, input)->next);
	work_open(&ep->requests);
	work_open(&ep->receives);
}

static int call_transport(struct lookup *lookup, struct transport_caller *caller,
			  struct private_data data)
{
	struct transport_ep *ep = lookup->ep->transport;

	if (caller)
		return transport_lookup_accept(ep, lookup, caller, data.bytes, data.size,
					       &lookup->transport);
	return transport_lookup_connect(ep, lookup, &lookup->call.peer, data.bytes, data.size,
					&lookup->transport);
}

/* Under the EP's lock. In the trace, the look-up carries on whatever the endpoint has done. */
static int call_first(struct lookup *lookup, enum ep_input input, struct transport_caller *caller,
		      struct private_data data)
{
	struct ep *ep = lookup->ep;
	int error = connection_prepare(ep);

	if (!error)
		error = call_transport(lookup, caller, data);
	if (error) {
		connection_unprepare(ep);
		return error;
	}
	lookup->state = ep->state;
	lookup->trace_number = ep->trace_number;
	ep->trace_number = 0;
	ep->call = (struct trace_call){ 0 };
	start(ep, input);
	return 0;
}

/* `room` is for the private data that the outcome will show. */
static struct lookup *create(struct ep *ep, const struct trace_call *call, uint32_t room)
{
	struct lookup *lookup = calloc(1, sizeof(*lookup) + room);

	if (!lookup || !ids_add(&ep->ud.contexts, &lookup->context)) {
		free(lookup);
		return NULL;
	}
	lookup->ep = ep;
	lookup->call = *call;
	lookup->call.is_datagram = true;
	lookup->state = DAT_EP_STATE_UNCONNECTED;
	memcpy(&lookup->handle.ia_addr, call->peer.bytes, TRANSPORT_ADDRESS_SIZE);
	list_append(&ep->ud.unfinished, &lookup->link);
	return lookup;
}

/* A failure destroys the look-up, and leaves the endpoint as it was. */
static DAT_RETURN begin(struct lookup *lookup, enum ep_input input, struct transport_caller *caller,
			struct private_data data)
{
	struct ep *ep = lookup->ep;
	struct trace_note note = trace_note_now(&ep->object.ia->trace, data.size);

	ep_lock(ep);
	int error = connection_exists(ep) ? call_transport(lookup, caller, data)
					  : call_first(lookup, input, caller, data);

	if (!error) {
		ep->peer = lookup->call.peer;
		ep->counters[DCNT_EP_CONNECT]++;
	}
	ep_unlock(ep);
	if (error)
		destroy(lookup);
	else
		step(lookup, input, &note);
	return status_of_errno(error);
}

DAT_RETURN ud_accept(struct ep *ep, enum ep_input input, const struct trace_call *call,
		     struct transport_caller *caller, struct private_data request,
		     struct private_data data)
{
	struct lookup *lookup = create(ep, call, request.size);

	if (!lookup)
		return out_of_memory();
	keep_data(lookup, request.bytes, request.size);
	return begin(lookup, input, caller, data);
}

DAT_RETURN ud_connect(struct ep *ep, const struct trace_call *call, DAT_TIMEOUT timeout,
		      struct private_data data)
{
	struct lookup *lookup = create(ep, call, TRANSPORT_MAX_PRIVATE_DATA);
	DAT_RETURN status = lookup ? begin(lookup, EP_CONNECT, NULL, data) : out_of_memory();

	if (status)
		return status;
	count(ep, DCNT_IA_CM_AH_REQ_TX);
	if (timeout != DAT_TIMEOUT_INFINITE)
		loop_timer_start(ep->object.ia->loop, &lookup->timeout, timeout * NS_PER_US,
				 time_out);
	return DAT_SUCCESS;
}

static struct ep *enter(struct scope *scope, DAT_EP_HANDLE handle)
{
	struct ep *ep = scope_enter(scope, handle, DAT_HANDLE_TYPE_EP);

	return ep && ep_is_datagram(ep) ? ep : NULL;
}

/* Why `enter` found nothing. */
static DAT_RETURN refusal(const struct scope *scope)
{
	return scope->ia && !scope->ia->info.has_datagrams ? not_supported()
							   : bad_handle(DAT_INVALID_HANDLE_EP);
}

DAT_RETURN ud_start_sender(DAT_EP_HANDLE handle)
{
	SCOPE(scope);
	struct ep *ep = enter(&scope, handle);

	if (!ep || !ep->config.pz)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (ep->state != DAT_EP_STATE_UNCONNECTED)
		return DAT_SUCCESS;
	ep_lock(ep);
	int error = connection_prepare(ep);

	if (error)
		connection_unprepare(ep);
	else
		start(ep, EP_CONNECT);
	ep_unlock(ep);
	return status_of_errno(error);
}

/* ---- Freeing ---- */

/* Events that are still queued lose their handles and their private data. */
static void disown_events(struct ep *ep)
{
	struct evd *evd = evd_lock_ref(ep->config.connect_evd);

	if (!evd)
		return;
	for (uint32_t i = 0; i < evd_count(evd); i++) {
		struct event *event = evd_event_at(evd, i);

		if (event->number < (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED ||
		    event->lookup.shown.ep_handle != ep->object.handle)
			continue;
		event->lookup.source = NULL;
		event->lookup.shown = (DAT_CONNECTION_EVENT_DATA){ .ep_handle = ep->object.handle };
	}
	evd_unlock(evd);
}

void ud_forget(struct ep *ep)
{
	if (!list_is_empty(&ep->ud.finished))
		disown_events(ep);
	list_for_each(node, &ep->ud.finished)
		destroy(container_of(node, struct lookup, link));
	ah_free_all(&ep->ud.handles);
}

DAT_RETURN ud_free_context(DAT_EP_HANDLE handle, uintptr_t context)
{
	SCOPE(scope);
	struct ep *ep = enter(&scope, handle);

	if (!ep)
		return refusal(&scope);
	struct id *id = ids_find(&ep->ud.contexts, context);

	if (!id || !container_of(id, struct lookup, context)->is_seen)
		return bad_handle(DAT_NO_SUBTYPE);
	destroy(container_of(id, struct lookup, context));
	return DAT_SUCCESS;
}

DAT_RETURN ud_free_handle(DAT_EP_HANDLE handle, const DAT_IB_ADDR_HANDLE *given)
{
	SCOPE(scope);
	struct ep *ep = enter(&scope, handle);

	if (!ep)
		return refusal(&scope);
	if (!given)
		return bad_argument(2);
	return ep->config.pz && ah_free(ep->config.pz, given) ? DAT_SUCCESS
							      : bad_handle(DAT_NO_SUBTYPE);
}
