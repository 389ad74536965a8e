/* datinfo(1) says what each member means. A device's completions are first moved to their EVDs. */
#include "dapl/core/snapshot.h"

#include <assert.h>
#include <sys/param.h>

#include "dapl/core/cno.h"
#include "dapl/core/listen.h"
#include "dapl/core/srq.h"
#include "dapl/core/ud.h"
#include "util/inspection.h"

enum {
	EVENTS_SORTED = 4096, /* the oldest of an EVD's */
	WAITERS_SHOWN = 16,   /* of a CNO's */
};

static_assert((int)JSON_LINE_SIZE <= INSPECTION_LINE_SIZE, "datinfo takes each line");

static void add_time(struct json_line *line, const char *key, uint64_t nanoseconds)
{
	json_add_number(line, key, nanoseconds / NS_PER_MS);
}

static void add_object(struct json_line *line, const char *key, const void *object)
{
	json_add_id(line, key, object ? ((const struct object *)object)->number : 0);
}

static void add_peer(struct json_line *line, const struct transport_address *peer)
{
	json_add_host(line, "peer", peer);
	json_add_id(line, "peer_port", peer->port);
}

static void describe_adapter(struct json_line *line, const struct ia *ia)
{
	const DAT_COUNT *counts = ia->object_counts;
	char name[DAT_NAME_MAX_LENGTH];

	json_add_number(line, "version", INSPECTION_VERSION);
	json_copy_plainly(name, sizeof(name), ia->provider->info.ia_name);
	json_add_text(line, "name", name);
	json_add_text(line, "provider", ia->info.provider_name);
	json_copy_plainly(name, sizeof(name), ia->info.device_name);
	json_add_text(line, "device", name);
	json_add_host(line, "address", &ia->info.address);
	json_add_flag(line, "has_failed", ia->failed);
	json_add_number(line, "endpoint_count", counts[DAT_HANDLE_TYPE_EP]);
	json_add_number(line, "listener_count",
			counts[DAT_HANDLE_TYPE_PSP] + counts[DAT_HANDLE_TYPE_RSP] +
				counts[DAT_HANDLE_TYPE_CSP]);
	json_add_number(line, "window_count", counts[DAT_HANDLE_TYPE_RMR]);
}

static void describe_listener(struct json_line *line, struct object *object)
{
	static const char *const kinds[OBJECT_TYPES] = { [DAT_HANDLE_TYPE_PSP] = "PSP",
							 [DAT_HANDLE_TYPE_RSP] = "RSP",
							 [DAT_HANDLE_TYPE_CSP] = "CSP" };
	const struct service_point *point = container_of(object, struct service_point, object);

	json_add_text(line, "kind", kinds[object->type]);
	json_add_id(line, "port", point->address.port);
	add_object(line, "evd", point->evd);
}

static void describe_request(struct json_line *line, struct object *object)
{
	const struct cr *cr = container_of(object, struct cr, object);

	add_peer(line, &cr->call.peer);
	json_add_id(line, "port", cr->local.port);
	json_add_id(line, "evd", cr->evd_number);
	add_time(line, "age_ms", clock_now() - cr->arrived_at);
}

/* ---- Endpoints ---- */

static const char *operation_name(unsigned int operation)
{
	switch (operation) {
	case DAT_DTO_SEND:
	case DAT_IB_DTO_SEND_UD:
		return "send";
	case DAT_DTO_RDMA_WRITE:
		return "write";
	case DAT_IB_DTO_RDMA_WRITE_IMMED:
		return "write with immediate data";
	case DAT_DTO_RDMA_READ:
		return "read";
	case DAT_DTO_BIND_MW:
		return "bind";
	default:
		return "atomic";
	}
}

struct tally {
	uint32_t outstanding;
	uint64_t retired;
};

/* Under the EP's lock. With a `line`, it describes the oldest. */
static struct tally count_work(struct work_queue *queue, struct json_line *line)
{
	evd_lock(queue->evd);
	evd_gather(queue->evd);
	struct tally tally = { work_outstanding(queue), queue->retired };

	if (line && tally.outstanding) {
		json_add_text(line, "oldest_request", operation_name(queue->oldest->operation));
		json_add_number(line, "oldest_request_bytes", queue->oldest->length);
	}
	evd_unlock(queue->evd);
	return tally;
}

static void add_connect(struct json_line *line, struct ep *ep)
{
	const struct trace_call *call = NULL;
	enum connect_stage stage = STAGE_ROUTE;

	if (ep_is_datagram(ep)) {
		call = ud_oldest_call(ep, &stage);
	} else if (ep->state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING) {
		call = &ep->call;
		stage = transport_connect_stage(ep->transport);
	}
	add_peer(line, call ? &call->peer : &ep->peer);
	if (!call)
		return;
	add_time(line, "connecting_ms", clock_now() - call->began);
	json_add_text(line, "connect_stage", stage_words(stage).name);
	json_add_text(line, "connect_stage_reason", stage_words(stage).reason);
}

/* Each count is doubled, and its low bit says whether anything waits for it to grow. */
static void add_waits(struct json_line *line, struct ep *ep,
		      const struct transport_insight *insight, struct tally requests,
		      uint64_t arrivals)
{
	uint64_t bytes = 0;

	/* More posts do not help a send that lacks a receive. */
	if (insight->sees_receives && !insight->send_lacks_receive)
		transport_bytes_moved(ep->transport, &bytes);
	uint64_t stalled = stillness_look(&ep->still.oldest_request,
					  2 * (requests.retired + bytes) + !!requests.outstanding);
	uint64_t held = stillness_look(&ep->still.arrivals, 2 * arrivals + insight->holds_send);

	if (requests.outstanding)
		add_time(line, "oldest_request_still_ms", stalled);
	if (insight->holds_send)
		add_time(line, "peer_send_waiting_ms", held);
	if (!insight->sees_receives)
		return;
	json_add_flag(line, "send_waits_for_receive", insight->send_lacks_receive);
	json_add_flag(line, "peer_send_waits_for_receive", insight->holds_send);
	json_add_number(line, "retransmissions", insight->retransmissions);
}

static void add_traffic(struct json_line *line, struct ep *ep, struct tally requests,
			struct tally receives)
{
	bool is_connected = !ep_is_datagram(ep) && (ep->state == DAT_EP_STATE_CONNECTED ||
						    ep->state == DAT_EP_STATE_DISCONNECT_PENDING);
	struct transport_insight insight = { 0 };

	if (is_connected) {
		json_add_text(line, "path", ep->path.value);
		insight = transport_ep_insight(ep->transport);
	} else if (!ep_is_datagram(ep) || !connection_exists(ep)) {
		return;
	}
	uint64_t arrivals = core_reap_receives(ep) + receives.retired;
	uint64_t quiet =
		stillness_look(&ep->still.traffic, requests.retired + arrivals + insight.traffic);

	add_time(line, "still_ms", insight.knows_quiet_time ? insight.quiet_time : quiet);
	json_add_flag(line, "still_is_exact", insight.knows_quiet_time);
	add_waits(line, ep, &insight, requests, arrivals);
}

static void add_connect_evd(struct json_line *line, const struct ep *ep)
{
	struct evd *evd = evd_lock_ref(ep->config.connect_evd);

	if (!evd)
		return;
	if (evd->object.ia == ep->object.ia)
		add_object(line, "connect_evd", evd);
	evd_unlock(evd);
}

static void describe_endpoint(struct json_line *line, struct object *object)
{
	struct ep *ep = container_of(object, struct ep, object);

	json_add_text(line, "state", ep_state_name(ep->state));
	add_time(line, "state_ms", clock_now() - ep->state_since);
	json_add_flag(line, "datagram", ep_is_datagram(ep));
	json_add_id(line, "local_port", ep->local_port);
	add_connect(line, ep);
	add_object(line, "request_evd", ep->config.request_evd);
	add_object(line, "receive_evd", ep->config.receive_evd);
	add_connect_evd(line, ep);
	add_object(line, "srq", ep->config.srq);

	ep_lock(ep);
	struct tally requests = count_work(&ep->requests, line);
	struct tally receives = count_work(&ep->receives, NULL);
	ep_unlock(ep);

	json_add_number(line, "requests", requests.outstanding);
	json_add_number(line, "request_depth", ep->requests.depth);
	json_add_number(line, "receives", receives.outstanding);
	json_add_number(line, "receive_depth", ep->receives.depth);
	add_traffic(line, ep, requests, receives);
}

static void describe_srq(struct json_line *line, struct object *object)
{
	struct srq *srq = container_of(object, struct srq, object);

	lock_take(&srq->counts_lock, RANK_TABLE);
	json_add_number(line, "receives", srq->available);
	json_add_number(line, "depth", srq->depth);
	lock_drop(&srq->counts_lock);
}

/* ---- Events, and those who wait for them ---- */

enum event_sort {
	SORT_MESSAGE,
	SORT_FAILURE,
	SORT_REQUEST,
	SORT_ENDING,
	SORT_OTHER,
	SORTS
};

static enum event_sort sort_transfer(const DAT_DTO_COMPLETION_EVENT_DATA *transfer)
{
	if (transfer->status == DAT_DTO_ERR_FLUSHED) /* it only follows an ending */
		return SORT_OTHER;
	if (transfer->status != DAT_DTO_SUCCESS)
		return SORT_FAILURE;
	switch ((unsigned int)transfer->operation) {
	case DAT_DTO_RECEIVE:
	case DAT_DTO_RECEIVE_WITH_INVALIDATE:
	case DAT_IB_DTO_RECV_IMMED:
	case DAT_IB_DTO_RECV_MSG_IMMED:
	case DAT_IB_DTO_RECV_UD:
		return SORT_MESSAGE;
	default:
		return SORT_OTHER;
	}
}

static enum event_sort sort_event(const struct event *event)
{
	switch ((unsigned int)event->number) {
	case DAT_DTO_COMPLETION_EVENT:
	case DAT_IB_DTO_EVENT:
		return sort_transfer(&event->data.dto_completion_event_data);
	case DAT_CONNECTION_REQUEST_EVENT:
	case DAT_IB_UD_CONNECTION_REQUEST_EVENT:
		return SORT_REQUEST;
	case DAT_CONNECTION_EVENT_ESTABLISHED:
		return SORT_OTHER;
	default:
		return ep_event_name(event->number) ? SORT_ENDING : SORT_OTHER;
	}
}

static void add_events(struct json_line *line, const struct evd *evd)
{
	uint32_t counts[SORTS] = { 0 };

	for (uint32_t i = 0; i < MIN(evd_count(evd), EVENTS_SORTED); i++)
		counts[sort_event(evd_event_at(evd, i))]++;
	json_add_number(line, "events", evd_count(evd));
	json_add_number(line, "messages", counts[SORT_MESSAGE]);
	json_add_number(line, "failures", counts[SORT_FAILURE]);
	json_add_number(line, "connection_requests", counts[SORT_REQUEST]);
	json_add_number(line, "endings", counts[SORT_ENDING]);
}

/* The waiter cannot return, and so its thread cannot end, while we hold its object's lock. */
static void add_waiter(struct json_line *line, const struct wait_note *note, bool is_first)
{
	json_add(line, "%s{\"thread\":%d", is_first ? "" : ",", (int)thread_id(note->thread));
	add_time(line, "waited_ms", clock_now() - note->since);
	json_add(line, "}");
}

static void describe_evd(struct json_line *line, struct object *object)
{
	struct evd *evd = container_of(object, struct evd, object);
	const uint64_t *counters = evd->counters;

	evd_lock(evd);
	evd_gather(evd);
	uint64_t takes = evd->head + counters[DCNT_EVD_DEQUEUE_POLL_FOUND];
	uint64_t calls = counters[DCNT_EVD_DEQUEUE] + counters[DCNT_EVD_WAIT];

	json_add_number(line, "flags", evd->flags);
	json_add_number(line, "length", evd->length);
	add_object(line, "cno", evd->cno);
	add_events(line, evd);
	json_add_flag(line, "refuses_requests", evd->cq && evd_is_backed_up(evd));
	add_time(line, "still_ms", stillness_look(&evd->still.takes, 2 * takes + !!evd_count(evd)));
	add_time(line, "no_call_ms", stillness_look(&evd->still.calls, calls));
	json_add_id(line, "threshold", evd->threshold);
	json_add(line, ",\"waiters\":[");
	if (evd->threshold)
		add_waiter(line, &evd->waiter, true);
	json_add(line, "]");
	evd_unlock(evd);
}

static void describe_cno(struct json_line *line, struct object *object)
{
	struct cno *cno = container_of(object, struct cno, object);
	unsigned int shown = 0;

	lock_take(&object->lock, RANK_TABLE);
	json_add_flag(line, "has_descriptor", cno->descriptor >= 0);
	json_add_flag(line, "has_agent", cno->agent.proxy_agent_func != NULL);
	json_add_number(line, "waiter_count", cno->waiters);
	json_add(line, ",\"waiters\":[");
	list_for_each(node, &cno->sleepers) {
		add_waiter(line, &container_of(node, struct cno_waiter, link)->note, !shown);
		if (++shown == WAITERS_SHOWN)
			break;
	}
	json_add(line, "]");
	lock_drop(&object->lock);
}

static void describe_region(struct json_line *line, struct object *object)
{
	const struct lmr *lmr = container_of(object, struct lmr, object);

	json_add_number(line, "bytes", lmr->local_key.grant.length);
	json_add_flag(line, "remote_read", lmr->rights & DAT_MEM_PRIV_REMOTE_READ_FLAG);
	json_add_flag(line, "remote_write", lmr->rights & DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
}

/* ---- The walk ---- */

/* SRQs follow the endpoints, whose completions have by then been taken off their counts. */
static const struct part {
	DAT_HANDLE_TYPE type;
	const char *name;
	void (*describe)(struct json_line *line, struct object *object);
} parts[] = {
	{ DAT_HANDLE_TYPE_PSP, "listener", describe_listener },
	{ DAT_HANDLE_TYPE_RSP, "listener", describe_listener },
	{ DAT_HANDLE_TYPE_CSP, "listener", describe_listener },
	{ DAT_HANDLE_TYPE_CR, "request", describe_request },
	{ DAT_HANDLE_TYPE_EP, "endpoint", describe_endpoint },
	{ DAT_HANDLE_TYPE_SRQ, "srq", describe_srq },
	{ DAT_HANDLE_TYPE_EVD, "evd", describe_evd },
	{ DAT_HANDLE_TYPE_CNO, "cno", describe_cno },
	{ DAT_HANDLE_TYPE_LMR, "region", describe_region },
};

static bool is_part_over(const struct snapshot *snapshot)
{
	return !snapshot->left ||
	       snapshot->next == &snapshot->ia->objects[parts[snapshot->parts_begun - 1].type];
}

static struct object *take_object(struct snapshot *snapshot)
{
	while (is_part_over(snapshot)) {
		if (snapshot->parts_begun == sizeof(parts) / sizeof(*parts))
			return NULL;
		DAT_HANDLE_TYPE type = parts[snapshot->parts_begun++].type;

		snapshot->next = snapshot->ia->objects[type].next;
		snapshot->left = snapshot->ia->object_counts[type];
	}
	struct object *object = container_of(snapshot->next, struct object, link);

	snapshot->next = snapshot->next->next;
	snapshot->left--;
	return object;
}

static void describe_next_object(struct snapshot *snapshot, struct json_line *line)
{
	struct object *object = take_object(snapshot);

	if (object && object == (struct object *)snapshot->ia->sink) /* not the program's */
		object = take_object(snapshot);
	snapshot->has_ended = !object;
	if (!object) {
		json_add(line, "\"end\"");
		return;
	}
	const struct part *part = &parts[snapshot->parts_begun - 1];

	json_add(line, "\"%s\"", part->name);
	add_object(line, "number", object);
	part->describe(line, object);
}

bool snapshot_next(struct snapshot *snapshot, struct json_line *line)
{
	lock_assert_held(&snapshot->ia->object.lock);
	if (snapshot->has_ended)
		return false;
	line->length = 0;
	json_add(line, "{\"record\":");
	if (snapshot->has_begun) {
		describe_next_object(snapshot, line);
	} else {
		json_add(line, "\"adapter\"");
		describe_adapter(line, snapshot->ia);
	}
	snapshot->has_begun = true;
	json_add(line, "}\n");
	return true;
}
