/*
 * Notices a vanished peer on an idle connection. Twice in each period we send a probe: an empty
 * request, which the peer's device answers by itself. The answer must come before the next probe is
 * due. A probe has its own slot in the queue, and the consumer sees neither it nor its completion.
 */
#include "dapl/verbs/cm.h"

/* An iWARP write completes before the peer has seen it, so there it takes a read. */
static bool must_read(const struct transport_ep *ep)
{
	struct ibv_qp_init_attr creation;
	struct ibv_qp_attr agreed;

	return ep->adapter->is_iwarp &&
	       !ibv_query_qp(ep->qp, &agreed, IBV_QP_MAX_QP_RD_ATOMIC, &creation) &&
	       agreed.max_rd_atomic;
}

static _Atomic enum probe_result *result_of_probe(const struct transport_ep *ep)
{
	return qp_table_probe(ep->adapter, ep->qp->qp_num);
}

static bool post_probe(const struct transport_ep *ep)
{
	struct ibv_sge nothing = { 0 };
	struct ibv_send_wr *refused;
	struct ibv_send_wr work = {
		.wr_id = PROBE_TOKEN,
		.sg_list = &nothing,
		.num_sge = ep->quirks.needs_segment &&
			   !(ep->keepalive.reads && ep->quirks.keys_empty_reads),
		.opcode = ep->keepalive.reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
	};

	*result_of_probe(ep) = PROBE_UNREPORTED;
	return ibv_post_send(ep->qp, &work, &refused) == 0;
}

/* The answer can be stuck behind the peer's own messages, but those also show that it is alive. */
static bool has_heard_lately(struct transport_ep *ep)
{
	uint64_t before = ep->keepalive.arrivals;

	ep->keepalive.arrivals = core_reap_receives(ep->owner);
	return ep->keepalive.arrivals != before;
}

static void tick(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, keepalive.timer);
	struct keepalive *keepalive = &ep->keepalive;
	bool has_heard = has_heard_lately(ep);

	if (keepalive->probe != PROBE_NONE) {
		core_reap_requests(ep->owner);
		if (*result_of_probe(ep) == PROBE_ANSWERED)
			keepalive->probe = PROBE_NONE;
	}
	if (keepalive->probe == PROBE_DUE && !has_heard) {
		ep_end_later(
			ep, TRANSPORT_BROKEN,
			"no answer to a probe within DAPL_KEEPALIVE_MS: the peer has gone, or the network drops packets");
		return;
	}
	if (keepalive->probe == PROBE_NONE && post_probe(ep))
		keepalive->probe = PROBE_QUEUED;
	/* The consumer's requests may wait for a receive for ever, so time the probe only after
	 * them. */
	if (keepalive->probe == PROBE_QUEUED && !core_reap_requests(ep->owner))
		keepalive->probe = PROBE_DUE;
	loop_timer_start(ep->adapter->loop, timer, ep->adapter->probe_interval, tick);
}

void keepalive_start(struct transport_ep *ep)
{
	if (!ep->adapter->probe_interval)
		return;
	ep->keepalive.reads = must_read(ep);
	loop_timer_start(ep->adapter->loop, &ep->keepalive.timer, ep->adapter->probe_interval,
			 tick);
}

bool keepalive_is_unreported(const struct transport_ep *ep)
{
	return ep->keepalive.probe != PROBE_NONE && *result_of_probe(ep) == PROBE_UNREPORTED;
}

bool transport_gave_up_on_peer(const struct transport_ep *ep)
{
	return ep->keepalive.probe != PROBE_NONE && *result_of_probe(ep) == PROBE_UNANSWERED;
}

void keepalive_stop(struct transport_ep *ep)
{
	loop_timer_stop(ep->adapter->loop, &ep->keepalive.timer);
}
