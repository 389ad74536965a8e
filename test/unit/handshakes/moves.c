/* One schedule: what the consumers and the paths do, at random, and how it all ends. */
#include "test/unit/handshakes/simulation.h"

/* Longer than the longest delays, repeats and memories, one after the other. */
#define LONG_ENOUGH (4000 * NS_PER_S)

enum {
	MOST_MOVES = 160,
	FIRST_CALLER_QP = 0x100,
	FIRST_ANSWER_QP = 0x1000,
};

struct schedule schedule;

static bool mishap(uint32_t rarity)
{
	return !schedule.is_fair && !schedule.is_settling && one_in(rarity);
}

static struct private_data some_data(void)
{
	struct private_data data = { .size = one_in(4) ? 0 : below(MESSAGE_DATA + 1) };

	memset(data.bytes, (int)below(256), data.size);
	data.bytes[below(MESSAGE_DATA)] = (uint8_t)below(256);
	return data;
}

/* A host's look-ups share one queue pair, as those of one endpoint do. */
static void make_call(void)
{
	if (schedule.call_count == MOST_CALLS)
		return;
	struct call *call = &schedule.calls[schedule.call_count++];

	*call = (struct call){ .end.host = &world.hosts[below(PLAYERS)] };
	call->end.is_datagram = one_in(3);
	call->end.qp_number = FIRST_CALLER_QP + (call->end.is_datagram ? 0 : schedule.call_count);
	call->end.device_error = mishap(16) ? EINVAL : 0;
	call->callee = &world.hosts[below(PLAYERS)];
	call->port = 1 + below(PORTS);
	call->data = some_data();
	call->id = call->end.host->cm.last_id + 1;
	if (one_in(2))
		call->end.host->cm.last_port = below(PORTS);
	NOTE("host %d calls port %u of host %d as %x", index_of(call->end.host), call->port,
	     index_of(call->callee), call->id);
	bool is_short = world.fails_next_allocation = mishap(32);

	REQUIRE(end_connect(&call->end, call->callee, call->port, &call->data) ==
		(is_short ? ENOMEM : 0));
	schedule.call_count -= is_short;
}

/* A shortage must leave the request as it was. */
static void accept_in_vain(struct answer *answer)
{
	struct end end = { .host = answer->end.host, .device_error = ENOMEM };

	end.is_datagram = transport_caller_is_datagram(answer->caller);
	if (container_of(answer->caller, struct exchange, caller)->state == EXCHANGE_CALLED)
		REQUIRE(end_accept(&end, answer->caller, &answer->data) == ENOMEM);
}

/* Inside the loop, an allocation may be due to fail. */
static void accept_request(struct answer *answer)
{
	if (end_accept(&answer->end, answer->caller, &answer->data))
		REQUIRE(end_accept(&answer->end, answer->caller, &answer->data) == 0);
}

static void give_verdict(struct answer *answer)
{
	answer->verdict = !one_in(4) ? ACCEPTED : one_in(2) ? REJECTED : REFUSED;
	answer->data = some_data();
	answer->let_go = answer->verdict == ACCEPTED ? 0 : world.now;
	NOTE("request %td gets verdict %d", answer - schedule.answers, answer->verdict);
	if (mishap(16))
		accept_in_vain(answer);
	if (answer->verdict == ACCEPTED)
		accept_request(answer);
	else if (answer->verdict == REJECTED)
		request_reject(answer->caller, &answer->data);
	else
		request_refuse(answer->caller);
}

static void take_request(const struct request *request)
{
	struct call *call = check_request(request);
	struct answer *answer = &schedule.answers[schedule.answer_count];

	/* A call keeps room for its first announcement. */
	if (schedule.answer_count >= MOST_ANSWERS - (call && !call->latest ? 0 : MOST_CALLS)) {
		request_refuse(request->caller);
		return;
	}
	NOTE("host %d has request %u", index_of(request->host), schedule.answer_count);
	*answer = (struct answer){ .end.host = request->host,
				   .call = call,
				   .caller = request->caller };
	answer->end.qp_number = FIRST_ANSWER_QP + schedule.answer_count++;
	answer->end.is_datagram = transport_caller_is_datagram(request->caller) != mishap(32);
	answer->end.device_error = mishap(16) ? EINVAL : 0;
	if (call)
		call->latest = answer;
	if (schedule.is_settling || one_in(3))
		give_verdict(answer);
}

static void release(struct end *end)
{
	if (!end->is_held)
		return;
	NOTE("host %d releases queue pair %x", index_of(end->host), end->qp_number);
	if (!end->is_active)
		answer_of(end)->let_go = world.now;
	else if (!end->is_established && !end->has_ended)
		container_of(end, struct call, end)->was_withdrawn = true;
	end_release(end);
}

static void take_news(struct end *end)
{
	NOTE("host %d, queue pair %x: established %d, ending %d", index_of(end->host),
	     end->qp_number, end->is_established, end->has_ended ? (int)end->ending : -1);
	check_news(end);
	if (end->has_ended || end->is_datagram || one_in(8))
		release(end);
}

static struct answer *some_answer(void)
{
	return schedule.answer_count ? &schedule.answers[below(schedule.answer_count)] : NULL;
}

static void answer_request(void)
{
	struct answer *answer = some_answer();

	if (answer && answer->verdict == UNANSWERED)
		give_verdict(answer);
}

static void release_some_end(void)
{
	if (one_in(2) && schedule.answer_count)
		release(&some_answer()->end);
	else if (schedule.call_count)
		release(&schedule.calls[below(schedule.call_count)].end);
}

/* Data overtakes the confirmation. */
static void receive_early(void)
{
	struct answer *answer = some_answer();

	if (answer && answer->call && answer->end.is_held && !answer->end.is_datagram &&
	    answer->call->end.is_established &&
	    answer->call->end.peer_qp_number == answer->end.qp_number)
		transport_assume_established(&answer->end.ep);
}

static void set_listener(uint32_t host, uint32_t slot, bool is_wanted)
{
	struct transport_listener **listener = &schedule.listeners[host][slot];

	if (*listener)
		host_unlisten(*listener);
	*listener = is_wanted ? host_listen(&world.hosts[host], slot + 1) : NULL;
}

static void change_listener(void)
{
	uint32_t host = below(PLAYERS), slot = below(PORTS);

	set_listener(host, slot, !one_in(3));
}

static void cause_trouble(void)
{
	static const int errors[] = { 0, 0, 0, ETIMEDOUT, EHOSTUNREACH, ENETUNREACH, ENOMEM };

	if (schedule.is_fair)
		return;
	struct host *from = &world.hosts[below(PLAYERS)];
	uint32_t to = below(PLAYERS);
	struct correspondent peer = correspondent_at(&from->cm.port, &world.hosts[to].address);

	from->path_errors[to] = errors[below(sizeof(errors) / sizeof(*errors))];
	NOTE("host %d has error %d for host %u", index_of(from), from->path_errors[to], to);
	if (from->path_errors[to] && one_in(2))
		exchanges_lose_path(&from->cm, &peer.path, from->path_errors[to]);
}

static void pass_time(void)
{
	static const uint64_t spans[] = { 1, NS_PER_MS, 50 * NS_PER_MS, 2 * NS_PER_S };

	world.fails_next_allocation = mishap(32);
	world_run(below(one_in(24) ? 500 * NS_PER_S : spans[below(4)]));
	world.fails_next_allocation = false;
}

static void make_move(void)
{
	static void (*const moves[])(void) = {
		make_call,      make_call,        answer_request, answer_request,
		answer_request, release_some_end, receive_early,  change_listener,
		cause_trouble,  network_forge,    network_forge,  pass_time,
		pass_time,      pass_time,        pass_time,      release_some_end,
	};

	moves[below(sizeof(moves) / sizeof(*moves))]();
	REQUIRE(world.blocks <= PLAYERS * PORTS + MOST_CALLS + 2 * MOST_ANSWERS + MOST_MOVES);
}

static void begin(void)
{
	schedule.call_count = schedule.answer_count = 0;
	schedule.is_settling = false;
	schedule.is_fair = one_in(2);
	schedule.loss = below(one_in(4) ? 95 : 30);
	schedule.repetition = below(40);
	schedule.longest_delay = schedule.is_fair || one_in(2) ? NS_PER_S : 200 * NS_PER_S;
	NOTE("fair %d, loss %u%%", schedule.is_fair, schedule.loss);
	world.sent = network_send;
	world.called = take_request;
	world.changed = take_news;
	world_start(one_in(2));
	network_start();
	for (uint32_t i = 0; i < PLAYERS * PORTS; i++)
		set_listener(i / PORTS, i % PORTS, !one_in(8));
}

static void answer_all(void)
{
	schedule.is_settling = true;
	for (uint32_t i = 0; i < schedule.answer_count; i++)
		if (schedule.answers[i].verdict == UNANSWERED)
			give_verdict(&schedule.answers[i]);
}

static void release_all(void)
{
	for (uint32_t i = 0; i < PLAYERS * PORTS; i++)
		set_listener(i / PORTS, i % PORTS, false);
	for (uint32_t i = 0; i < schedule.call_count; i++)
		release(&schedule.calls[i].end);
	for (uint32_t i = 0; i < schedule.answer_count; i++)
		release(&schedule.answers[i].end);
}

/* Some schedules close their adapters at once. The others must first fall silent by themselves. */
void run_schedule(void)
{
	begin();
	for (uint64_t left = below(MOST_MOVES); left; left--)
		make_move();
	answer_all();
	bool is_abrupt = one_in(5);

	if (!is_abrupt) {
		world_run(LONG_ENOUGH);
		REQUIRE(world_is_idle());
		check_settled();
	}
	release_all();
	if (!is_abrupt) {
		world_run(LONG_ENOUGH);
		REQUIRE(world_is_idle() && !world.blocks);
	}
	network_stop();
	world_stop();
}
