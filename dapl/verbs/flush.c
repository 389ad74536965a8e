/*
 * The end of a queue pair's work. A device may report work after the move to the error state has
 * returned, and until then the buffers are still its own. Destroying the queue pair too soon loses
 * those reports on some devices, and leaves them to crash a later poll on others.
 */
#include <sched.h>

#include "dapl/verbs/cm.h"
#include "util/thread.h"

#define FLUSH_TIME (500 * NS_PER_MS)

static bool owes_last_wqe(const struct transport_ep *ep)
{
	return ep->srq && (ep->could_receive || ep->adapter->is_iwarp) && !ep->has_left_srq;
}

/* The event is read first, so that the poll finds all that came before it. */
static bool is_flushed(struct transport_ep *ep)
{
	bool awaits_event =
		owes_last_wqe(ep) && !ep->quirks.omits_last_wqe && !ep->adapter->doubts_last_wqe;

	if (awaits_event)
		adapter_read_events(ep->adapter);
	return !core_count_unreported(ep->owner) && !keepalive_is_unreported(ep) &&
	       !(awaits_event && owes_last_wqe(ep));
}

/*
 * An iWARP device may flush nothing until its connect is answered. And once it has stopped by
 * itself, it may never flush the posts that came just too late. In neither case does data move.
 */
static bool will_report_all(const struct transport_ep *ep, bool was_running)
{
	if (ep->adapter->is_iwarp && !(ep->is_established && was_running))
		return false;
	return !ep->quirks.flushes_at_once && !ep->post_error && !ep_halts_by_reset(ep) &&
	       !ep->adapter->failure;
}

/*
 * This spins, because a flush is expected within microseconds, and to sleep on a CQ's channel would
 * take wake-ups from the consumer's threads.
 */
bool ep_await_flush(struct transport_ep *ep, bool was_running)
{
	uint64_t deadline = clock_now() + FLUSH_TIME;
	bool is_last_look;

	loop_assert_locked(ep->adapter->loop);
	do {
		is_last_look = !will_report_all(ep, was_running) || clock_now() >= deadline;
		if (is_flushed(ep)) {
			ep->may_report = owes_last_wqe(ep);
			return true;
		}
	} while (!is_last_look && sched_yield() == 0);
	ep->may_report = true;
	if (!will_report_all(ep, was_running))
		return true;
	/* Its firmware may never raise the event, and each later disconnect would stall too. */
	if (owes_last_wqe(ep) && !core_count_unreported(ep->owner))
		ep->adapter->doubts_last_wqe = true;
	return false;
}

/* Its own completions are now dropped, since their tokens point to memory that the core frees. */
void ep_outlive_owner(struct transport_ep *ep)
{
	if (ep->is_orphan)
		return;
	ep->is_orphan = true;
	cq_count_orphans(ep->requests.cq, 1);
	cq_count_orphans(ep->receives.cq, 1);
}

static void reap(const struct transport_ep *ep)
{
	cq_poll_if_used(ep->requests.cq);
	cq_poll_if_used(ep->receives.cq);
}

static void free_after_flush(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, reprieve);

	ep->may_report = false;
	ep_free(ep);
}

/*
 * A completion that is still to come would crash a poll, or be lost with its shared buffer. Nobody
 * polls a CQ that has no owner, so what stays in that does no harm.
 */
bool ep_put_off_freeing(struct transport_ep *ep)
{
	bool is_at_risk =
		ep->quirks.points_to_qp || (owes_last_wqe(ep) && !ep->quirks.omits_last_wqe);

	if (!ep->may_report || !is_at_risk || (!ep->requests.cq->owner && !ep->receives.cq->owner))
		return false;
	ep_outlive_owner(ep);
	loop_timer_start(ep->adapter->loop, &ep->reprieve, FLUSH_TIME, free_after_flush);
	return true;
}

void ep_destroy_qp(struct transport_ep *ep)
{
	if (!ep->is_orphan) {
		ibv_destroy_qp(ep->qp);
		return;
	}
	reap(ep);
	ibv_destroy_qp(ep->qp);
	reap(ep);
	cq_count_orphans(ep->requests.cq, -1);
	cq_count_orphans(ep->receives.cq, -1);
}

void adapter_free_reprieved(struct transport_adapter *adapter)
{
	list_for_each(node, &adapter->endpoints) {
		struct transport_ep *ep = container_of(node, struct transport_ep, link);

		if (!ep->reprieve.expired)
			continue;
		loop_timer_stop(adapter->loop, &ep->reprieve);
		free_after_flush(&ep->reprieve);
	}
}
