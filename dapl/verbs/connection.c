/* What every handshake shares: telling the core how a connection began and ended, once each. */
#include "dapl/verbs/cm.h"
#include "util/log.h"

void ep_established(struct transport_ep *ep, const void *data, uint32_t size)
{
	loop_assert_locked(ep->adapter->loop);
	if (ep->has_ended)
		return;
	ep->is_established = true;
	keepalive_start(ep);
	core_established(ep->owner, data, size);
}

void ep_ended(struct transport_ep *ep, enum transport_ending ending, const char *cause,
	      const void *data, uint32_t size)
{
	loop_assert_locked(ep->adapter->loop);
	if (ep->has_ended)
		return;
	ep->has_ended = true;
	if (ep->ending_cause)
		core_ended(ep->owner, ep->ending, ep->ending_cause, NULL, 0);
	else
		core_ended(ep->owner, ending, cause, data, size);
}

static void report_ending(struct loop_task *task)
{
	struct transport_ep *ep = container_of(task, struct transport_ep, ending_task);

	ep_ended(ep, ep->ending, ep->ending_cause, NULL, 0);
}

void ep_end_later(struct transport_ep *ep, enum transport_ending ending, const char *cause)
{
	loop_assert_locked(ep->adapter->loop);
	if (ep->has_ended || ep->ending_cause)
		return;
	ep->ending = ending;
	ep->ending_cause = cause;
	loop_task_defer(ep->adapter->loop, &ep->ending_task, report_ending);
}

void ep_stop_news(struct transport_ep *ep)
{
	loop_assert_locked(ep->adapter->loop);
	ep->has_ended = true;
	loop_task_cancel(ep->adapter->loop, &ep->ending_task);
	post_error_forget(ep);
	keepalive_stop(ep);
}

void transport_disconnect(struct transport_ep *ep, bool broken)
{
	bool was_running = !broken && !ep->has_ended;
	bool is_half_closed = false;

	ep_stop_news(ep);
	if (ep->connection)
		is_half_closed = cm_disconnect(ep->connection, was_running);
	else
		ep_halt(ep);
	if (core_is_closing(ep->adapter->owner))
		return;
	bool is_in_time = ep_await_flush(ep, was_running);

	/* The peer is slow to close, and the consumer must have its buffers back. */
	if (is_half_closed && core_count_unreported(ep->owner)) {
		log_once(LOG_WARN, "%s: a peer was slow to close, so its connection was reset",
			 ep->adapter->name);
		ep_halt(ep);
		is_in_time = ep_await_flush(ep, was_running);
	}
	if (!is_in_time)
		log_once(LOG_WARN, "%s: the device did not flush a stopped queue pair in time",
			 ep->adapter->name);
}
