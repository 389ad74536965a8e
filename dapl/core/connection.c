#include "dapl/core/connection.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/ud.h"
#include "util/log.h"
#include "util/thread.h"

/* A consumer that withdraws a connect after so long has probably run out of patience. */
#define SLOW_CONNECT_TIME NS_PER_S

/* ---- Beginning ---- */

DAT_RETURN private_data_check(DAT_COUNT size, const void *bytes, uint32_t limit,
			      unsigned int position, struct private_data *data)
{
	*data = (struct private_data){ bytes, (uint32_t)size };
	if (size < 0 || (uint32_t)size > limit)
		return bad_argument(position);
	return size && !bytes ? bad_argument(position + 1) : DAT_SUCCESS;
}

DAT_RETURN connection_permits(const struct ep *ep, enum ep_input input)
{
	return ep_is_datagram(ep) && connection_exists(ep) ? DAT_SUCCESS : ep_permits(ep, input);
}

DAT_RETURN connection_check_ready(const struct ep *ep)
{
	struct evd *evd = evd_lock_ref(ep->config.connect_evd);

	if (!evd)
		return bad_handle(DAT_INVALID_HANDLE_EVD_CONN);
	evd_unlock(evd);
	return ep->config.pz ? DAT_SUCCESS : bad_state(DAT_INVALID_STATE_EP_NOTREADY);
}

static int hand_over_receives(struct ep *ep)
{
	struct work *work = ep->receives.oldest;
	int error = 0;

	for (uint32_t left = work_outstanding(&ep->receives); left && !error; left--) {
		error = transport_post_receive(ep->transport, work_token(work),
					       ep_early_segments(ep, work), work->segments);
		work = work_after(&ep->receives, work);
	}
	return error;
}

int connection_prepare(struct ep *ep)
{
	int error = ep_open_transport(ep);

	if (error)
		return error;
	ep->alerts &= ALERT_SOFT_WATERMARK; /* the others were about the last connection */
	ep->first_failure = DAT_DTO_SUCCESS;
	work_hold(&ep->requests);
	work_hold(&ep->receives);
	return hand_over_receives(ep);
}

void connection_unprepare(struct ep *ep)
{
	work_take_back(&ep->requests);
	work_take_back(&ep->receives);
	ep_close_transport(ep);
}

static int start_transport(struct ep *ep, const struct transport_address *peer,
			   struct transport_caller *caller, struct private_data data)
{
	int error = connection_prepare(ep);

	if (!error)
		error = caller ? transport_accept(ep->transport, caller, data.bytes, data.size)
			       : transport_connect(ep->transport, peer, data.bytes, data.size);
	if (error)
		connection_unprepare(ep);
	return error;
}

DAT_RETURN connection_begin(struct ep *ep, enum ep_input input, const struct trace_call *call,
			    struct transport_caller *caller, struct private_data data)
{
	struct trace_note note = trace_note_now(&ep->object.ia->trace, data.size);

	ep_lock(ep);
	int error = start_transport(ep, &call->peer, caller, data);

	if (!error) {
		free(ep->early_segments);
		ep->early_segments = NULL;
		ep->peer = call->peer;
		ep->call = *call;
		ep->counters[DCNT_EP_CONNECT]++;
		ep_advance(ep, input, &note);
	}
	ep_unlock(ep);
	return status_of_errno(error);
}

/* ---- Events ---- */

static void announce(struct ep *ep, DAT_EVENT_NUMBER number, const void *data, uint32_t size)
{
	struct evd *evd = evd_lock_ref(ep->config.connect_evd);

	if (!evd)
		return;
	if (size)
		memcpy(ep->private_data, data, size);
	evd->counters[DCNT_EVD_CONN_CALLBACK]++;
	evd_append(evd, number)->data.connect_event_data = (DAT_CONNECTION_EVENT_DATA){
		.ep_handle = ep->object.handle,
		.private_data_size = (DAT_COUNT)size,
		.private_data = size ? ep->private_data : NULL,
	};
	evd_notify(evd);
	evd_unlock(evd);
}

static void count(struct ep *ep, DAT_IA_COUNTERS counter)
{
	ep->object.ia->counters[counter]++;
}

static void handle_alerts(struct loop_task *task);

void core_established(struct ep *owner, const void *data, uint32_t size)
{
	struct ep *ep = owner;
	bool is_active = ep->state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING;
	const struct ep_rule *rule = ep_rule(ep->state, EP_ESTABLISHED);

	lock_assert_held(&ep->object.ia->object.lock);
	if (!rule->allowed)
		return;
	loop_timer_stop(ep->object.ia->loop, &ep->connect_timeout);
	ep->local_port = transport_local_port(ep->transport);
	ep->path = (DAT_NAMED_ATTR){ "DAT_CONNECTION_PATH", transport_ep_path(ep->transport) };
	count(ep, is_active ? DCNT_IA_CM_ACTIVE_EST : DCNT_IA_CM_PASSIVE_EST);
	count(ep, is_active ? DCNT_IA_CM_REP_RX : DCNT_IA_CM_RTU_RX);
	if (is_active)
		count(ep, DCNT_IA_CM_RTU_TX);

	ep_lock(ep);
	ep_advance(ep, EP_ESTABLISHED,
		   &(struct trace_note){ .private_data_size = is_active ? size : 0,
					 .path = ep->path.value });
	ep_unlock(ep);
	/* Queue the event before any completion, but outside the lock that its reader will want. */
	announce(ep, rule->event, data, is_active ? size : 0);
	ep_lock(ep);
	work_open(&ep->requests);
	work_open(&ep->receives);
	ep_unlock(ep);
	if (ep->alerts)
		loop_task_defer(ep->object.ia->loop, &ep->alert_task, handle_alerts);
}

void connection_stop_watching(struct ep *ep)
{
	loop_timer_stop(ep->object.ia->loop, &ep->connect_timeout);
	drain_stop(ep);
}

void connection_count_ending(struct ia *ia, enum ep_input input)
{
	switch (input) {
	case EP_REJECTED:
		ia->counters[DCNT_IA_CM_USER_REJ_RX]++;
		break;
	case EP_REFUSED:
		ia->counters[DCNT_IA_CM_ERR_REJ_RX]++;
		ia->counters[DCNT_IA_CM_ERR_REFUSED]++;
		break;
	case EP_UNREACHABLE:
	case EP_TIMED_OUT:
		ia->counters[DCNT_IA_CM_ERR_TIMEOUT]++;
		break;
	case EP_CLOSED:
		ia->counters[DCNT_IA_CM_DREQ_RX]++;
		ia->counters[DCNT_IA_CM_DREP_TX]++;
		break;
	case EP_BROKEN:
		ia->counters[DCNT_IA_CM_ERR]++;
		break;
	default:
		ia->counters[DCNT_IA_CM_DREQ_TX]++;
	}
}

/* Takes the step that ends it, and completes all that is posted. */
static void stop(struct ep *ep, enum ep_input input, const struct trace_note *note, bool is_broken)
{
	connection_stop_watching(ep);
	ep_lock(ep);
	ep_advance(ep, input, note);
	ep->counters[DCNT_EP_DISCONNECT]++;
	ep->is_ending = true;
	transport_disconnect(ep->transport, is_broken);
	work_flush(&ep->requests, DAT_DTO_ERR_FLUSHED);
	work_flush(&ep->receives, DAT_DTO_ERR_FLUSHED);
	ep->is_ending = false;
	ep_unlock(ep);
}

/* Devices raise this when a queue pair lets go of its SRQ, and programs wait for it. */
static void announce_leaving_srq(struct ep *ep)
{
	if (!ep->config.srq)
		return;
	count(ep, DCNT_IA_ASYNC_QP_ERROR);
	ia_raise(ep->object.ia, DAT_ASYNC_ERROR_EP_BROKEN, ep->object.handle,
		 DAT_EP_TRANSFER_TO_ERROR);
}

static void break_datagrams(struct ep *ep, const char *cause)
{
	log_once(LOG_WARN, "%s: a datagram endpoint has failed: %s",
		 ep->object.ia->provider->info.ia_name, cause ? cause : "its device stopped it");
	count(ep, DCNT_IA_CM_ERR);
	ud_end_lookups(ep, EP_BROKEN, cause);
	stop(ep, EP_BROKEN, NULL, true);
	announce(ep, DAT_CONNECTION_EVENT_BROKEN, NULL, 0);
	announce_leaving_srq(ep);
}

static void end_because(struct ep *ep, enum ep_input input, const char *cause, const void *data,
			uint32_t size)
{
	DAT_EVENT_NUMBER event = ep_rule(ep->state, input)->event;

	if (event != DAT_CONNECTION_EVENT_PEER_REJECTED)
		size = 0;
	connection_count_ending(ep->object.ia, input);
	stop(ep, input, &(struct trace_note){ .private_data_size = size, .detail = cause },
	     event == DAT_CONNECTION_EVENT_BROKEN);
	announce(ep, event, data, size);
	if (input != EP_FREE)
		announce_leaving_srq(ep);
}

static bool is_connecting(const struct ep *ep)
{
	return ep->state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING;
}

const char *connection_describe_stage(enum connect_stage stage, const char *when,
				      const char *detail, char text[static CONNECTION_CAUSE_SIZE])
{
	struct stage_words words = stage_words(stage);
	int length =
		snprintf(text, CONNECTION_CAUSE_SIZE, "%s%s: %s", words.name, when, words.reason);

	if (detail)
		snprintf(text + length, CONNECTION_CAUSE_SIZE - length, " (%s)", detail);
	return text;
}

static const char *describe_stage(struct ep *ep, const char *when, const char *detail,
				  char text[static CONNECTION_CAUSE_SIZE])
{
	return connection_describe_stage(transport_connect_stage(ep->transport), when, detail,
					 text);
}

void connection_log_failure(const struct ia *ia, DAT_EP_STATE state,
			    const struct transport_address *peer, const char *cause)
{
	const char *stage = "lost the connection to";
	char host[TRANSPORT_HOST_TEXT];

	if (state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING)
		stage = "cannot connect to";
	else if (state == DAT_EP_STATE_COMPLETION_PENDING)
		stage = "cannot finish accepting";
	transport_format_host(peer, host);
	log_once(LOG_WARN, "%s: %s %s port %" PRIu64 ": %s", ia->provider->info.ia_name, stage,
		 host, peer->port, cause);
	if (state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING && *ia->provider->stands_in_for)
		log_once(LOG_WARN,
			 "%s speaks rdma_cm on this host, so it cannot reach a peer that speaks %s",
			 ia->provider->info.ia_name, ia->provider->stands_in_for);
}

static void log_failure(const struct ep *ep, const char *cause)
{
	connection_log_failure(ep->object.ia, ep->state, &ep->peer, cause);
}

/* Many programs connect with no timeout and keep their own, so a withdrawal names the stage too. */
static const char *explain_withdrawal(struct ep *ep, char text[static CONNECTION_CAUSE_SIZE])
{
	if (!is_connecting(ep) || clock_now() - ep->call.began < SLOW_CONNECT_TIME)
		return NULL;
	log_failure(ep, describe_stage(ep, " before the program gave up", NULL, text));
	return text;
}

void connection_end(struct ep *ep, enum ep_input input)
{
	char text[CONNECTION_CAUSE_SIZE];

	if (ep_is_datagram(ep)) {
		ud_end_lookups(ep, input, NULL);
		stop(ep, input, NULL, false);
	} else {
		end_because(ep, input, explain_withdrawal(ep, text), NULL, 0);
	}
}

void connection_abandon(struct ep *ep)
{
	char text[CONNECTION_CAUSE_SIZE];

	if (ep_is_datagram(ep) && connection_exists(ep))
		ud_end_lookups(ep, EP_CLOSE_ADAPTER, NULL);
	else
		trace_endpoint(ep, EP_CLOSE_ADAPTER,
			       &(struct trace_note){ .detail = explain_withdrawal(ep, text) });
}

/* Ends a connection that the consumer did not ask to end, if the state table allows it. */
static void end_and_log(struct ep *ep, enum ep_input input, const char *cause, const void *data,
			uint32_t size)
{
	const struct ep_rule *rule = ep_rule(ep->state, input);

	if (!rule->allowed)
		return;
	if (ep_is_datagram(ep)) {
		break_datagrams(ep, cause);
		return;
	}
	/* An orderly close has a cause only if something was lost by it. */
	if (cause || (rule->event != DAT_CONNECTION_EVENT_DISCONNECTED &&
		      rule->event != DAT_CONNECTION_EVENT_PEER_REJECTED))
		log_failure(ep, cause ? cause : ep_input_name(input));
	end_because(ep, input, cause, data, size);
}

void connection_give_up(struct ep *ep, enum ep_input input, const char *cause)
{
	end_and_log(ep, input, cause, NULL, 0);
}

/* ---- What the data path noticed ---- */

void connection_alert(struct ep *ep, enum connection_alert alert)
{
	bool is_expected = ep->is_ending && alert != ALERT_SOFT_WATERMARK;

	if (!(atomic_fetch_or(&ep->alerts, alert) & alert) && !is_expected)
		loop_task_defer(ep->object.ia->loop, &ep->alert_task, handle_alerts);
}

void connection_alert_failure(struct ep *ep, DAT_DTO_COMPLETION_STATUS status)
{
	DAT_DTO_COMPLETION_STATUS known = ep->first_failure;

	/* The other queue's flushes can overtake the failure that caused them. */
	if (known == DAT_DTO_SUCCESS || known == DAT_DTO_ERR_FLUSHED)
		ep->first_failure = status;
	connection_alert(ep, ALERT_FAILURE);
}

static const char *failure_in_words(DAT_DTO_COMPLETION_STATUS status)
{
	switch (status) {
	case DAT_DTO_ERR_FLUSHED:
		return "the device stopped it, as it does after a bad request from the peer";
	case DAT_DTO_ERR_LOCAL_LENGTH:
		return "a message was longer than its receive, or than the device allows";
	case DAT_DTO_ERR_LOCAL_EP:
		return "the device refused a transfer, perhaps for a short receive or unregistered memory";
	case DAT_DTO_ERR_LOCAL_PROTECTION:
		return "a transfer named local memory that is not registered for it";
	case DAT_DTO_ERR_REMOTE_ACCESS:
		return "the peer refused access to its memory (context, range or rights)";
	case DAT_DTO_ERR_REMOTE_RESPONDER:
		return "the peer could not carry out a request";
	case DAT_DTO_ERR_RECEIVER_NOT_READY:
		return "the peer had no receive posted";
	case DAT_DTO_ERR_TRANSPORT:
		return "the peer stopped answering, or the network drops its packets, as it does if they exceed an MTU";
	case DAT_RMR_OPERATION_FAILED:
		return "an RMR bind failed";
	default:
		return "a transfer failed";
	}
}

/* A flush is only an effect. Its cause may still be in the request CQ, or be a keepalive. */
static const char *explain_failure(struct ep *ep)
{
	if (ep->first_failure == DAT_DTO_ERR_FLUSHED)
		core_reap_requests(ep);
	if (ep->first_failure == DAT_DTO_ERR_FLUSHED && transport_gave_up_on_peer(ep->transport))
		return failure_in_words(DAT_DTO_ERR_TRANSPORT);
	return failure_in_words(ep->first_failure);
}

/* Data can overtake the handshake's last message. If so, it proves that the peer is connected. */
static void establish_if_data_came(struct ep *ep)
{
	if (ep->state != DAT_EP_STATE_COMPLETION_PENDING || !(ep->alerts & ALERT_EARLY_DATA) ||
	    ep_is_datagram(ep))
		return;
	transport_assume_established(ep->transport);
	core_established(ep, NULL, 0);
}

static bool moves_data(const struct ep *ep)
{
	if (ep_is_datagram(ep))
		return connection_exists(ep);
	return ep->state == DAT_EP_STATE_CONNECTED || ep->state == DAT_EP_STATE_DISCONNECT_PENDING;
}

static void handle_alerts(struct loop_task *task)
{
	struct ep *ep = container_of(task, struct ep, alert_task);

	establish_if_data_came(ep);
	if (atomic_fetch_and(&ep->alerts, ~(unsigned int)ALERT_SOFT_WATERMARK) &
	    ALERT_SOFT_WATERMARK)
		ia_raise(ep->object.ia, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, ep->object.handle,
			 DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	if (!moves_data(ep))
		return;
	unsigned int alerts = ep->alerts;

	if (alerts & ALERT_FAILURE)
		end_and_log(ep, EP_BROKEN, explain_failure(ep), NULL, 0);
	else if (alerts & ALERT_HARD_WATERMARK)
		end_and_log(ep, EP_BROKEN, "the endpoint passed its hard watermark", NULL, 0);
	else if (alerts & ALERT_DRAINED)
		connection_end(ep, EP_DRAINED);
}

enum ep_input connection_input_of(enum transport_ending ending)
{
	static const enum ep_input inputs[] = {
		[TRANSPORT_REJECTED] = EP_REJECTED,       [TRANSPORT_REFUSED] = EP_REFUSED,
		[TRANSPORT_UNREACHABLE] = EP_UNREACHABLE, [TRANSPORT_CLOSED] = EP_CLOSED,
		[TRANSPORT_BROKEN] = EP_BROKEN,
	};

	return inputs[ending];
}

void core_ended(struct ep *owner, enum transport_ending ending, const char *cause, const void *data,
		uint32_t size)
{
	struct ep *ep = owner;
	char text[CONNECTION_CAUSE_SIZE];

	lock_assert_held(&ep->object.ia->object.lock);
	if (!connection_exists(ep))
		return;
	if (ending == TRANSPORT_UNREACHABLE && is_connecting(ep) && !ep_is_datagram(ep))
		cause = describe_stage(ep, "", cause, text);
	/* Completions still in the CQs came first, and one may show a failure. */
	ep_lock(ep);
	work_gather(&ep->requests);
	work_gather(&ep->receives);
	ep_unlock(ep);
	establish_if_data_came(ep);
	if (ending == TRANSPORT_CLOSED && (ep->alerts & ALERT_FAILURE))
		end_and_log(ep, EP_BROKEN, explain_failure(ep), NULL, 0);
	else
		end_and_log(ep, connection_input_of(ending), cause, data, size);
}

bool core_reap_requests(struct ep *owner)
{
	ep_lock(owner);
	work_gather(&owner->requests);
	bool is_busy = work_outstanding(&owner->requests) != 0;
	ep_unlock(owner);
	return is_busy;
}

uint64_t core_reap_receives(struct ep *owner)
{
	struct evd *evd = owner->receives.evd;

	evd_lock(evd);
	evd_gather(evd);
	uint64_t arrivals = owner->counters[DCNT_EP_RECV] + owner->counters[DCNT_EP_RECV_IMM] +
			    owner->counters[DCNT_EP_RECV_RDMA_IMM];
	evd_unlock(evd);
	return arrivals;
}

/* ---- The consumer's calls ---- */

static void time_out(struct loop_timer *timer)
{
	struct ep *ep = container_of(timer, struct ep, connect_timeout);
	char text[CONNECTION_CAUSE_SIZE];

	connection_give_up(ep, EP_TIMED_OUT, describe_stage(ep, " within the timeout", NULL, text));
}

/* The timeout is argument `position`, and the private data follows it. */
static DAT_RETURN connect_to(struct ep *ep, const struct transport_address *peer,
			     DAT_TIMEOUT timeout, DAT_COUNT size, const void *bytes,
			     unsigned int position)
{
	struct ia *ia = ep->object.ia;
	struct private_data data;
	DAT_RETURN status =
		private_data_check(size, bytes, ia->info.max_connect_data, position + 1, &data);

	if (!timeout)
		return bad_argument(position);
	if (!status)
		status = connection_permits(ep, EP_CONNECT);
	if (!status)
		status = connection_check_ready(ep);
	if (status)
		return status;
	struct trace_call call = { .number = ++ia->trace.connections,
				   .is_active = true,
				   .peer = *peer,
				   .began = clock_now() };

	if (ep_is_datagram(ep))
		return ud_connect(ep, &call, timeout, data);
	status = connection_begin(ep, EP_CONNECT, &call, NULL, data);
	if (status)
		return status;
	count(ep, DCNT_IA_CM_REQ_TX);
	if (timeout != DAT_TIMEOUT_INFINITE)
		loop_timer_start(ia->loop, &ep->connect_timeout, timeout * UINT64_C(1000),
				 time_out);
	return DAT_SUCCESS;
}

/* With no `qualifier`, the address holds the port, and the later arguments come one earlier. */
static DAT_RETURN connect_by_address(DAT_EP_HANDLE handle, const DAT_SOCK_ADDR *address,
				     const DAT_CONN_QUAL *qualifier, DAT_TIMEOUT timeout,
				     DAT_COUNT size, const void *bytes, bool has_default_options)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);
	struct transport_address peer;

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (!address)
		return bad_argument(2);
	DAT_RETURN status = status_of_address(transport_peer_address(address, qualifier, &peer));

	if (status)
		return status;
	if (!has_default_options)
		return not_supported();
	return connect_to(ep, &peer, timeout, size, bytes, qualifier ? 4 : 3);
}

DAT_RETURN api_ep_connect(DAT_EP_HANDLE handle, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier,
			  DAT_TIMEOUT timeout, DAT_COUNT size, DAT_PVOID bytes, DAT_QOS qos,
			  DAT_CONNECT_FLAGS flags)
{
	return connect_by_address(handle, address, &qualifier, timeout, size, bytes,
				  qos == DAT_QOS_BEST_EFFORT && flags == DAT_CONNECT_DEFAULT_FLAG);
}

DAT_RETURN api_ep_dup_connect(DAT_EP_HANDLE handle, DAT_EP_HANDLE model_handle, DAT_TIMEOUT timeout,
			      DAT_COUNT size, DAT_PVOID bytes, DAT_QOS qos)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);
	const struct ep *model = ep ? scope_find(&scope, model_handle, DAT_HANDLE_TYPE_EP) : NULL;

	if (!model)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (model->state != DAT_EP_STATE_CONNECTED)
		return bad_state(ep_state_subtype(model->state));
	if (qos != DAT_QOS_BEST_EFFORT)
		return not_supported();
	return connect_to(ep, &model->peer, timeout, size, bytes, 3);
}

DAT_RETURN api_ep_common_connect(DAT_EP_HANDLE handle, DAT_IA_ADDRESS_PTR address,
				 DAT_TIMEOUT timeout, DAT_COUNT size, DAT_PVOID bytes)
{
	return connect_by_address(handle, address, NULL, timeout, size, bytes, true);
}

DAT_RETURN api_ep_disconnect(DAT_EP_HANDLE handle, DAT_CLOSE_FLAGS flags)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (flags != DAT_CLOSE_ABRUPT_FLAG && flags != DAT_CLOSE_GRACEFUL_FLAG)
		return bad_argument(2);
	if (ep_is_datagram(ep))
		return DAT_SUCCESS; /* it has no connection */
	enum ep_input input =
		flags == DAT_CLOSE_GRACEFUL_FLAG ? EP_DISCONNECT_GRACEFUL : EP_DISCONNECT_ABRUPT;
	const struct ep_rule *rule = ep_rule(ep->state, input);

	if (!rule->allowed || rule->next == ep->state)
		return ep_permits(ep, input);
	if (rule->next == DAT_EP_STATE_DISCONNECT_PENDING)
		return drain_begin(ep);
	connection_end(ep, input);
	return DAT_SUCCESS;
}
