/* What must hold between the two sides of a call. ends.c has the rules for one side alone. */
#include "test/unit/handshakes/simulation.h"

uint64_t outcomes[OUTCOMES];

struct call *call_with_id(const struct host *host, uint32_t id)
{
	for (uint32_t i = 0; i < schedule.call_count; i++)
		if (schedule.calls[i].end.host == host && schedule.calls[i].id == id)
			return &schedule.calls[i];
	return NULL;
}

struct answer *answer_of(struct end *end)
{
	return container_of(end, struct answer, end);
}

static const struct host *host_named(const struct request *request)
{
	const struct port *port = &request->host->cm.port;
	struct correspondent named = correspondent_at(port, &request->from);

	for (int i = 0; i < HOSTS; i++) {
		struct correspondent host = correspondent_at(port, &world.hosts[i].address);

		if (host.qp_number == named.qp_number && path_equals(&host.path, &named.path))
			return &world.hosts[i];
	}
	return NULL;
}

struct call *check_request(const struct request *request)
{
	const struct host *from = host_named(request);
	struct call *call = call_with_id(from, request->caller->request.source_id);

	REQUIRE(from);
	if (!call) {
		outcomes[SEEN_FOREIGN]++;
		return NULL;
	}
	REQUIRE(request->host == call->callee && private_data_equals(&request->data, &call->data));
	REQUIRE(transport_caller_is_datagram(request->caller) == call->end.is_datagram);
	if (call->latest) {
		REQUIRE(!schedule.is_fair && call->latest->let_go);
		REQUIRE(world.now - call->latest->let_go >= request->host->cm.memory_time);
		outcomes[SEEN_ANNOUNCED_AGAIN]++;
	}
	return call;
}

static bool has_answer(const struct call *call, enum verdict verdict)
{
	for (uint32_t i = 0; i < schedule.answer_count; i++) {
		const struct answer *answer = &schedule.answers[i];

		if (answer->call == call && answer->verdict == verdict &&
		    private_data_equals(&answer->data, &call->end.data))
			return true;
	}
	return false;
}

/* The accept that established this call. */
static const struct answer *partner_of(const struct call *call)
{
	for (uint32_t i = 0; i < schedule.answer_count; i++) {
		const struct answer *answer = &schedule.answers[i];

		if (answer->verdict == ACCEPTED &&
		    answer->end.qp_number == call->end.peer_qp_number)
			return answer;
	}
	return NULL;
}

static bool was_turned_away(const struct call *call)
{
	const struct answer *answer = call->latest;

	return call->found_no_listener ||
	       (answer && (answer->verdict == REFUSED ||
			   (answer->verdict == ACCEPTED && !answer->end.is_held)));
}

static void check_active(const struct call *call)
{
	const struct end *end = &call->end;
	const struct answer *partner = end->is_established ? partner_of(call) : NULL;

	if (end->is_established) {
		REQUIRE(partner && partner->call == call);
		REQUIRE(private_data_equals(&end->data, &partner->data));
		REQUIRE(!end->has_ended || !partner->end.is_held);
		outcomes[end->has_ended     ? SEEN_CLOSED
			 : end->is_datagram ? SEEN_FOUND
					    : SEEN_CONNECTED]++;
	} else if (end->ending == TRANSPORT_REJECTED) {
		REQUIRE(has_answer(call, REJECTED));
		outcomes[SEEN_REJECTED]++;
	} else {
		bool is_refused = end->ending == TRANSPORT_REFUSED;

		REQUIRE(!schedule.is_fair || (is_refused && was_turned_away(call)));
		outcomes[is_refused ? SEEN_REFUSED : SEEN_UNREACHABLE]++;
	}
}

static void check_passive(const struct answer *answer)
{
	const struct end *end = &answer->end, *caller = &answer->call->end;
	bool is_partner = caller->is_established && partner_of(answer->call) == answer;

	if (end->is_established) {
		REQUIRE(is_partner && end->peer_qp_number == caller->qp_number);
		REQUIRE(!end->has_ended || !caller->is_held);
	} else if (end->ending == TRANSPORT_REFUSED) {
		REQUIRE(!is_partner || !caller->is_held);
		REQUIRE(!schedule.is_fair || (!caller->is_held && !is_partner));
		outcomes[SEEN_WITHDRAWAL]++;
	} else {
		REQUIRE(!schedule.is_fair && end->ending == TRANSPORT_UNREACHABLE);
		outcomes[SEEN_UNCONFIRMED]++;
	}
}

void check_news(struct end *end)
{
	if (end->is_active)
		check_active(container_of(end, struct call, end));
	else if (answer_of(end)->call)
		check_passive(answer_of(end));
}

/* An accept either brought both sides together, or one side had left for a reason of its own. */
static void check_arrival(const struct call *call)
{
	const struct answer *answer = call->latest;

	REQUIRE(answer || call->found_no_listener || call->was_withdrawn);
	if (!answer || answer->verdict != ACCEPTED)
		return;
	REQUIRE(call->end.is_held == answer->end.is_held);
	if (answer->end.has_ended && !answer->end.is_established)
		REQUIRE(call->found_no_listener || call->was_withdrawn);
}

void check_settled(void)
{
	for (uint32_t i = 0; i < schedule.answer_count; i++)
		REQUIRE(!schedule.answers[i].end.is_held || schedule.answers[i].end.is_established);
	for (uint32_t i = 0; i < schedule.call_count; i++) {
		const struct call *call = &schedule.calls[i];

		REQUIRE(!call->end.is_held || call->end.is_established);
		if (schedule.is_fair)
			check_arrival(call);
	}
}
