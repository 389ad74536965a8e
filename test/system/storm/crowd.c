/* A crowd's objects, and the beginning and ending of its connections. */
#include "test/system/storm/crowd.h"

#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"
#include "tools/lib/wait.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

enum {
	REQUESTS_A_ROUND = 4,
	EVENTS_A_TURN = 64,
	SLEEP_US = 20000,
};

static int compare_handles(const void *a, const void *b)
{
	const DAT_EP_HANDLE *first = a, *second = b;

	return ((uintptr_t)*first > (uintptr_t)*second) - ((uintptr_t)*first < (uintptr_t)*second);
}

static bool create_endpoint(struct member *member)
{
	struct crowd *crowd = member->crowd;
	DAT_EP_ATTR attributes = ep_attributes(&crowd->adapter, 1, REQUESTS_A_ROUND, 2);

	return CALL(dat_ep_create, crowd->adapter.ia, crowd->adapter.pz, crowd->evds.receive,
		    crowd->evds.request, crowd->evds.connection, &attributes, &member->ep) &&
	       (tsearch(member, &crowd->by_handle, compare_handles) || fail("out of memory"));
}

static bool free_endpoint(struct member *member)
{
	tdelete(member, &member->crowd->by_handle, compare_handles);
	return member->is_freed || CALL(dat_ep_free, member->ep);
}

static void make_idle(struct member *member)
{
	member->next_idle = member->crowd->idle;
	member->crowd->idle = member;
}

static bool make_queues(struct crowd *crowd)
{
	struct objects *objects = &crowd->objects;
	size_t length = crowd->evd_length;

	return make_cno(objects, &crowd->cno) &&
	       make_evd(objects, length, DAT_EVD_DTO_FLAG, crowd->cno, &crowd->evds.receive) &&
	       make_evd(objects, length, DAT_EVD_DTO_FLAG, crowd->cno, &crowd->evds.request) &&
	       make_evd(objects, length, DAT_EVD_CONNECTION_FLAG, crowd->cno,
			&crowd->evds.connection) &&
	       (!crowd->backlog ||
		make_evd(objects, crowd->backlog, DAT_EVD_CR_FLAG, crowd->cno, &crowd->callers));
}

bool crowd_open(struct crowd *crowd, const char *adapter)
{
	struct objects *objects = &crowd->objects;

	objects->adapter = &crowd->adapter;
	if (!adapter_open(&crowd->adapter, adapter) || !make_queues(crowd))
		return false;
	crowd->has_atomics = adapter_offers(&crowd->adapter, DAT_IB_ATTR_FETCH_AND_ADD);
	crowd->members = make_memory(objects, crowd->size, sizeof(*crowd->members));
	if (!crowd->members ||
	    !make_buffer(objects, crowd->size * rounds_area_size(crowd),
			 DAT_MEM_PRIV_ALL_FLAG |
				 (crowd->has_atomics ? DAT_IB_MEM_PRIV_REMOTE_ATOMIC : 0),
			 &crowd->buffer))
		return false;
	/* Touches the buffer now, so that its first use does not look like a leak. */
	memset(crowd->buffer.bytes, 1, crowd->buffer.size);
	for (size_t i = 0; i < crowd->size; i++) {
		crowd->members[i].crowd = crowd;
		make_idle(&crowd->members[i]);
		if (!create_endpoint(&crowd->members[i]))
			return false;
	}
	crowd->last_event = clock_now();
	return !crowd->backlog ||
	       make_listeners(objects, crowd->callers, 1, !crowd->port, &crowd->port);
}

static bool is_empty(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;
	int found = wait_briefly(evd, 0, &event);

	return found > 0 ? fail("after every ending, %s", event_words(event.event_number)) : !found;
}

bool crowd_close(struct crowd *crowd)
{
	for (size_t i = 0; i < crowd->size; i++)
		if (!free_endpoint(&crowd->members[i]))
			return false;
	return is_empty(crowd->evds.receive) && is_empty(crowd->evds.request) &&
	       is_empty(crowd->evds.connection) && objects_free(&crowd->objects) &&
	       adapter_close(&crowd->adapter, DAT_CLOSE_ABRUPT_FLAG);
}

bool crowd_abandon(struct crowd *crowd)
{
	return CALL(dat_ia_close, crowd->adapter.ia, DAT_CLOSE_ABRUPT_FLAG);
}

/* A used endpoint is reset or replaced, by turns. */
static bool renew_endpoint(struct member *member)
{
	if (!member->is_used)
		return true;
	if (!member->is_freed && member->crowd->tally.begun % 2)
		return CALL(dat_ep_reset, member->ep);
	return free_endpoint(member) && create_endpoint(member);
}

static struct member *enlist(struct crowd *crowd, struct plan plan)
{
	struct member *member = crowd->idle;

	if (!renew_endpoint(member))
		return NULL;
	crowd->idle = member->next_idle;
	*member = (struct member){
		.ep = member->ep, .crowd = crowd, .plan = plan, .is_used = true, .is_live = true
	};
	crowd->tally.begun++;
	crowd->live++;
	crowd->connecting++;
	return rounds_begin(member) ? member : NULL;
}

bool crowd_connect(struct crowd *crowd, struct plan plan)
{
	struct member *member = enlist(crowd, plan);

	return member &&
	       CALL(dat_ep_connect, member->ep, (DAT_IA_ADDRESS_PTR)&crowd->server, crowd->port,
		    crowd->connect_timeout, sizeof(plan), &plan, DAT_QOS_BEST_EFFORT,
		    DAT_CONNECT_DEFAULT_FLAG) &&
	       (plan.fate != FATE_WITHDRAW || rounds_leave(member, DAT_CLOSE_ABRUPT_FLAG));
}

static bool take_caller(struct crowd *crowd, const DAT_EVENT *event)
{
	DAT_CR_HANDLE request = event->event_data.cr_arrival_event_data.cr_handle;
	DAT_CR_PARAM asked;
	struct plan plan;

	if (!CALL(dat_cr_query, request, DAT_CR_FIELD_ALL, &asked))
		return false;
	if ((size_t)asked.private_data_size < sizeof(plan))
		return fail("a caller sent no plan");
	memcpy(&plan, asked.private_data, sizeof(plan));
	if (crowd->admit && !crowd->admit(request, &plan))
		return report_may_go_on();
	if (plan.fate == FATE_REJECT) {
		crowd->tally.rejected++;
		return CALL(dat_cr_reject, request, 0, NULL);
	}
	struct member *member = enlist(crowd, plan);

	if (!member)
		return false;
	DAT_RMR_TRIPLET target = rounds_target(member);

	return CALL(dat_cr_accept, request, member->ep, sizeof(target), &target);
}

static bool take_establishment(struct member *member, const DAT_CONNECTION_EVENT_DATA *news)
{
	struct crowd *crowd = member->crowd;

	if (member->is_established)
		return fail("a connection was established twice");
	if (!crowd->backlog && (size_t)news->private_data_size < sizeof(member->remote))
		return fail("an accept lost its private data");
	if (!crowd->backlog)
		memcpy(&member->remote, news->private_data, sizeof(member->remote));
	member->is_established = true;
	crowd->connecting--;
	crowd->tally.established++;
	return (!crowd->on_established || crowd->on_established(member)) && rounds_advance(member);
}

/* Every completion is queued before the ending is. */
static bool settle(struct crowd *crowd, const struct ledger *ledger, DAT_EVD_HANDLE evd)
{
	while (ledger->completed != ledger->posted) {
		DAT_EVENT event;

		if (wait_briefly(evd, 0, &event) <= 0)
			return fail("a connection ended with %" PRIu32 " posts not completed",
				    ledger->posted - ledger->completed);
		if (!rounds_complete(crowd, &event))
			return false;
	}
	return true;
}

/* NULL for an ending that this connection cannot have. */
static uint64_t *counter_of(const struct member *member, DAT_EVENT_NUMBER ending)
{
	struct tally *tally = &member->crowd->tally;

	if (ending == DAT_CONNECTION_EVENT_DISCONNECTED)
		return &tally->disconnected;
	if (member->is_established)
		return ending == DAT_CONNECTION_EVENT_BROKEN ? &tally->broken : NULL;
	switch (ending) {
	case DAT_CONNECTION_EVENT_PEER_REJECTED:
		return member->plan.fate == FATE_REJECT ? &tally->rejected : NULL;
	case DAT_CONNECTION_EVENT_NON_PEER_REJECTED:
		return &tally->refused;
	case DAT_CONNECTION_EVENT_TIMED_OUT:
		return &tally->timed_out;
	case DAT_CONNECTION_EVENT_UNREACHABLE:
		return &tally->unreachable;
	case DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR:
		return &tally->abandoned;
	default:
		return NULL;
	}
}

static bool take_ending(struct member *member, DAT_EVENT_NUMBER ending)
{
	struct crowd *crowd = member->crowd;
	uint64_t *counter = counter_of(member, ending);

	if (!counter)
		return fail("for no cause, %s", event_words(ending));
	++*counter;
	member->is_quiet = true;
	if (!settle(crowd, &member->receives, crowd->evds.receive) ||
	    !settle(crowd, &member->requests, crowd->evds.request))
		return false;
	member->is_live = false;
	crowd->live--;
	crowd->connecting -= !member->is_established;
	crowd->in_round -= member->is_in_round;
	make_idle(member);
	return !crowd->on_ending || crowd->on_ending(member, ending);
}

static bool take_news(struct crowd *crowd, const DAT_EVENT *event)
{
	const DAT_CONNECTION_EVENT_DATA *news = &event->event_data.connect_event_data;
	struct member **found = tfind(&news->ep_handle, &crowd->by_handle, compare_handles);

	if (!found || !(*found)->is_live)
		return fail("after a connection's ending, %s", event_words(event->event_number));
	if (event->event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
		return take_establishment(*found, news);
	return take_ending(*found, event->event_number);
}

/* Callers wait in their EVD while no member is idle. */
static bool take_some(struct crowd *crowd, DAT_EVD_HANDLE evd,
		      bool (*take)(struct crowd *, const DAT_EVENT *))
{
	for (int i = 0; evd && i < EVENTS_A_TURN && (evd != crowd->callers || crowd->idle); i++) {
		DAT_EVENT event;
		int found = wait_briefly(evd, 0, &event);

		if (found <= 0)
			return !found;
		if (!take(crowd, &event))
			return false;
		crowd->last_event = clock_now();
	}
	return true;
}

bool crowd_turn(struct crowd *crowd)
{
	double before = crowd->last_event;
	DAT_EVD_HANDLE hint;

	if (!report_may_go_on() || !take_some(crowd, crowd->callers, take_caller) ||
	    !take_some(crowd, crowd->evds.connection, take_news) ||
	    !take_some(crowd, crowd->evds.request, rounds_complete) ||
	    !take_some(crowd, crowd->evds.receive, rounds_complete))
		return false;
	if (crowd->last_event != before)
		return true;
	if (clock_now() - before > common_options.timeout)
		return fail("no event came for %g s, with %" PRIu64 " connections yet to end",
			    common_options.timeout, crowd->live);
	dat_cno_wait(crowd->cno, SLEEP_US, &hint);
	return true;
}

bool crowd_run(struct crowd *crowd)
{
	crowd->is_running = true;
	for (size_t i = 0; i < crowd->size; i++)
		if (crowd->members[i].is_live && !rounds_advance(&crowd->members[i]))
			return false;
	return true;
}

void crowd_report(const struct crowd *crowd, const char *role)
{
	const struct tally *tally = &crowd->tally;

	say("%s: begun %" PRIu64 ", established %" PRIu64 ", rounds %" PRIu64 ", bytes %" PRIu64,
	    role, tally->begun, tally->established, tally->rounds, tally->bytes);
	say("%s: disconnected %" PRIu64 ", broken %" PRIu64 ", rejected %" PRIu64
	    ", refused %" PRIu64 ", timed out %" PRIu64 ", unreachable %" PRIu64
	    ", abandoned %" PRIu64 ".",
	    role, tally->disconnected, tally->broken, tally->rejected, tally->refused,
	    tally->timed_out, tally->unreachable, tally->abandoned);
}
