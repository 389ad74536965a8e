/*
 * Waits for a disconnecting endpoint's requests, and gives up on those that have stopped moving.
 * Two peers that each wait for the other to post a receive would otherwise wait for ever.
 */
#include "dapl/core/drain.h"

#include <sys/param.h>

#include "dapl/core/connection.h"
#include "util/thread.h"

/* dat_ep_connect(3) states the times that these add up to. */
#define PATIENCE (7 * NS_PER_S)
#define CHECK_INTERVAL (200 * NS_PER_MS)
#define SLOWEST_BYTES_PER_S (UINT64_C(128) * 1024)

/* A check this late means that the process was stopped, which is not the peer's fault. */
#define LONGEST_GAP NS_PER_S

static struct work_summary summarise(struct ep *ep)
{
	ep_lock(ep);
	struct work_summary summary = work_summarise(&ep->requests);
	ep_unlock(ep);
	return summary;
}

static void check(struct loop_timer *timer)
{
	struct ep *ep = container_of(timer, struct ep, drain.timer);
	struct drain *drain = &ep->drain;
	struct work_summary requests = summarise(ep);
	uint64_t now = clock_now();
	uint64_t patience = PATIENCE;
	uint64_t progress;

	/* A message that shows no progress until its end may take as long as on a slow link. */
	if (!transport_bytes_moved(ep->transport, &progress))
		patience += requests.longest * NS_PER_S / SLOWEST_BYTES_PER_S;
	if (progress != drain->progress || requests.unfinished != drain->unfinished)
		drain->still_for = 0;
	else
		drain->still_for += MIN(now - drain->checked_at, LONGEST_GAP);
	drain->checked_at = now;
	drain->progress = progress;
	drain->unfinished = requests.unfinished;
	if (drain->still_for < patience)
		loop_timer_start(ep->object.ia->loop, timer, CHECK_INTERVAL, check);
	else
		connection_give_up(
			ep, EP_STALLED,
			"a graceful disconnect made no progress: the peer posted no receive or is stopped, or the network drops packets");
}

static void start_checking(struct ep *ep)
{
	struct drain *drain = &ep->drain;

	drain->still_for = 0;
	drain->checked_at = clock_now();
	transport_bytes_moved(ep->transport, &drain->progress);
	drain->unfinished = summarise(ep).unfinished;
	loop_timer_start(ep->object.ia->loop, &drain->timer, CHECK_INTERVAL, check);
}

DAT_RETURN drain_begin(struct ep *ep)
{
	ep_lock(ep);
	work_gather(&ep->requests);
	/* Nobody need be polling, so the loop has to see the last request finish. */
	bool is_busy = work_outstanding(&ep->requests) != 0;
	int error = is_busy ? evd_watch(ep->requests.evd) : 0;

	if (!error) {
		ep->drain.watches_requests = is_busy;
		ep_advance(ep, EP_DISCONNECT_GRACEFUL, NULL);
		is_busy = is_busy && work_await_drain(&ep->requests);
	}
	ep_unlock(ep);
	if (error)
		return status_of_errno(error);
	if (is_busy)
		start_checking(ep);
	else
		connection_end(ep, EP_DRAINED);
	return DAT_SUCCESS;
}

void drain_stop(struct ep *ep)
{
	loop_timer_stop(ep->object.ia->loop, &ep->drain.timer);
	if (ep->drain.watches_requests)
		evd_unwatch(ep->requests.evd);
	ep->drain.watches_requests = false;
}
