/* The transport's moves, and time. News comes whether or not it makes sense. */
#include "test/unit/core/sim/model.h"
#include "util/thread.h"

/* Returns the nth operation that the transport holds. */
static struct operation *held_operation(struct endpoint *endpoint, enum direction direction,
					uint32_t n)
{
	struct stream *stream = &endpoint->streams[direction];

	if (direction == RECEIVES && endpoint->shares_receives)
		return model_add_operation(endpoint, RECEIVES, world.buffers_taken++);
	for (uint32_t i = 0; i < stream->count; i++) {
		struct operation *operation = &stream->operations[i];

		if (operation->is_with_transport && operation->attempt == endpoint->resets && !n--)
			return operation;
	}
	rule_broken(__FILE__, __LINE__, "the transport holds only what the consumer posted");
}

static void note_completion(struct attempt *attempt, DAT_DTO_COMPLETION_STATUS status)
{
	bool is_flush = status == DAT_DTO_ERR_FLUSHED;

	attempt->has_early_data |= !attempt->is_active && !attempt->is_up && !is_flush;
	attempt->has_failure |= is_flush ? !script.flushes_before_close : status != DAT_DTO_SUCCESS;
	attempt->core_has_failure |= attempt->has_failure && !script.reports_when_polled;
}

/* This may come after the connection has ended, and the core must then ignore it. */
static void complete(struct endpoint *endpoint, enum direction direction)
{
	struct attempt *attempt = present_attempt(endpoint);

	if (!attempt || (attempt->ending && direction == RECEIVES && endpoint->shares_receives))
		return;
	struct transport_ep *transport = attempt->transport;
	struct posted *queue =
		direction == REQUESTS ? &transport->requests : scripted_receives(transport);

	if (!queue->count)
		return;
	uint32_t index = direction == REQUESTS && one_in(3) ? below(queue->count) : 0;
	struct operation *operation = held_operation(endpoint, direction, index);
	struct transport_completion outcome = { .length = direction == RECEIVES ? below(100) : 0 };

	if (one_in(10))
		outcome.status = one_in(2) ? DAT_DTO_ERR_FLUSHED : DAT_DTO_ERR_REMOTE_ACCESS;
	operation->is_with_transport = false;
	if (!attempt->ending) {
		operation->status = outcome.status;
		operation->length = outcome.length;
		note_completion(attempt, outcome.status);
	}
	if (direction == REQUESTS)
		attempt->moved_at = machine.now;
	scripted_complete(transport, queue, index, outcome);
}

static void complete_request(struct endpoint **seat)
{
	complete(*seat, REQUESTS);
}

static void complete_receive(struct endpoint **seat)
{
	complete(*seat, RECEIVES);
}

/*
 * A repeated completion must change nothing, whether it is reaped at once, after the slot's next
 * post, or after a reset.
 */
static void repeat_completion(struct endpoint **seat)
{
	struct attempt *attempt = present_attempt(*seat);

	if (!attempt)
		return;
	struct transport_ep *transport = attempt->transport;
	struct posted *queue = one_in(2) ? &transport->requests : scripted_receives(transport);
	DAT_SRQ_PARAM counts;

	if (!scripted_repeat(transport, queue))
		return;
	outcomes[SEEN_REPEAT]++;
	attempt->had_repeat = true;
	/*
	 * The query reaps the repeat. Otherwise other CQs could reuse the shared slot until the
	 * stale token became valid again.
	 */
	if (queue->last.owner)
		EXPECT(!dat_srq_query(world.srq, DAT_SRQ_FIELD_ALL, &counts));
}

static void establish(struct endpoint **seat)
{
	struct transport_ep *transport = scripted_ep((*seat)->handle);
	struct attempt *attempt = open_attempt(*seat);

	if (attempt)
		attempt->is_up = true;
	if (transport)
		scripted_establish(transport);
}

static DAT_EVENT_NUMBER event_for(const struct attempt *attempt, enum transport_ending ending)
{
	if (attempt->is_up)
		return ending == TRANSPORT_CLOSED && !attempt->has_failure
			       ? DAT_CONNECTION_EVENT_DISCONNECTED
			       : DAT_CONNECTION_EVENT_BROKEN;
	if (!attempt->is_active)
		return DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR;
	if (ending == TRANSPORT_REJECTED)
		return DAT_CONNECTION_EVENT_PEER_REJECTED;
	return ending == TRANSPORT_UNREACHABLE ? DAT_CONNECTION_EVENT_UNREACHABLE
					       : DAT_CONNECTION_EVENT_NON_PEER_REJECTED;
}

static void note_ending(const struct endpoint *endpoint, enum transport_ending ending)
{
	struct attempt *attempt = endpoint ? open_attempt(endpoint) : NULL;

	if (!attempt)
		return;
	attempt->is_up |= attempt->has_early_data;
	attempt->ending = event_for(attempt, ending);
	EXPECT(attempt->transport->has_ended);
	EXPECT(attempt->transport->ended_broken ==
	       (attempt->ending == DAT_CONNECTION_EVENT_BROKEN));
}

static void end(struct endpoint **seat)
{
	struct transport_ep *transport = scripted_ep((*seat)->handle);
	enum transport_ending ending = (enum transport_ending)below(TRANSPORT_BROKEN + 1);

	if (!transport)
		return;
	scripted_end(transport, ending);
	note_ending(*seat, ending);
}

static void lose_adapter(struct endpoint **seat)
{
	(void)seat;
	if (!one_in(8))
		return;
	scripted_lose_adapter();
	for (int i = 0; i < SEATS && !world.has_failed; i++)
		note_ending(world.seats[i], TRANSPORT_BROKEN);
	world.has_failed = true;
}

static void call(struct endpoint **seat)
{
	uint16_t port = (uint16_t)below(PORTS);

	(void)seat;
	EXPECT(scripted_is_listening(port + 1) == (world.points[port] != NULL));
	if (world.points[port])
		world.requests_due += scripted_call(port + 1);
}

static void pass_time(struct endpoint **seat)
{
	(void)seat;
	machine.now += below(4000) * NS_PER_US;
}

/* Lets seconds pass, but only in a graceful disconnect, or every connect would time out. */
static void dawdle(struct endpoint **seat)
{
	struct attempt *attempt = open_attempt(*seat);

	if (!attempt || !attempt->is_draining)
		return;
	machine.quiet_sleeps = below(MAX_QUIET_SLEEPS);
	if (one_in(2)) {
		attempt->transport->progress++;
		attempt->moved_at = machine.now;
	}
}

const struct move transport_moves[] = {
	{ "complete a request", complete_request, 18, true },
	{ "complete a receive", complete_receive, 14, true },
	{ "repeat a completion", repeat_completion, 6, true },
	{ "establish", establish, 12, true },
	{ "end", end, 2, true },
	{ "lose the adapter", lose_adapter, 1, false },
	{ "call", call, 8, false },
	{ "pass time", pass_time, 4, false },
	{ "dawdle over a graceful disconnect", dawdle, 3, true },
	{ NULL, NULL, 0, false },
};
