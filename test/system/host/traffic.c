#include "test/system/host/traffic.h"

enum {
	MESSAGE = 3000,
	MAX_THREADS = 16
};

DAT_EVENT event_despite_signals(DAT_EVD_HANDLE evd)
{
	uint64_t started = now();
	DAT_EVENT event;
	DAT_COUNT more;
	DAT_RETURN waited;

	while (DAT_GET_TYPE(waited = dat_evd_wait(evd, patience(), 1, &event, &more)) ==
	       DAT_INTERRUPTED_CALL)
		keep_trying(started, "an event");
	OK(waited);
	return event;
}

static void finish(const struct flow *flow, DAT_EVD_HANDLE evd, uint64_t id)
{
	DAT_EVENT event = flow->polls ? poll_event(evd) : event_despite_signals(evd);
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event.event_data.dto_completion_event_data;

	EXPECT(event.event_number == DAT_DTO_COMPLETION_EVENT);
	EXPECT(done->status == DAT_DTO_SUCCESS && done->user_cookie.as_64 == id);
}

struct flow make_flow(bool polls)
{
	return (struct flow){ .pair = make_pair(),
			      .source = make_buffer((size_t)2 * MESSAGE),
			      .target = make_buffer((size_t)2 * MESSAGE),
			      .polls = polls };
}

/* The send comes last: only a completion at the target says that its memory may be read. */
void make_round(struct flow *flow)
{
	const struct end *from = &flow->pair.active, *to = &flow->pair.passive;
	const DAT_LMR_TRIPLET words = buffer_segment(&flow->source, 0, MESSAGE);
	const DAT_RMR_TRIPLET board = remote_part(&flow->target, MESSAGE, MESSAGE);
	int round = (int)flow->rounds;

	fill_pattern(flow->source.bytes, MESSAGE, round);
	OK(post_recv(to, buffer_segment(&flow->target, 0, MESSAGE), round));
	OK(post_write(from, words, board, 1));
	OK(post_read(from, buffer_segment(&flow->source, MESSAGE, MESSAGE), board, 2));
	OK(post_send(from, words, 3));
	for (uint64_t id = 1; id <= 3; id++)
		finish(flow, from->request, id);
	finish(flow, to->recv, round);
	expect_pattern(flow->source.bytes + MESSAGE, MESSAGE, round);
	expect_pattern(flow->target.bytes, MESSAGE, round);
	flow->rounds++;
}

static void *keep_flowing(void *argument)
{
	struct flow *flow = argument;

	while (!flow->stops)
		make_round(flow);
	return NULL;
}

struct traffic *start_traffic(void)
{
	struct traffic *traffic = (struct traffic *)map_memory(sizeof(*traffic));

	for (int i = 0; i < FLOWS; i++) {
		struct flow *flow = &traffic->flows[i];

		*flow = make_flow(i % 2);
		connect_pair(&flow->pair);
		flow->thread = start_thread(keep_flowing, flow);
	}
	expect_traffic(traffic);
	return traffic;
}

void expect_traffic(struct traffic *traffic)
{
	for (int i = 0; i < FLOWS; i++) {
		unsigned int before = traffic->flows[i].rounds;

		for (uint64_t started = now(); traffic->flows[i].rounds - before < 2; usleep(100))
			keep_trying(started, "traffic");
	}
}

void stop_traffic(struct traffic *traffic)
{
	expect_traffic(traffic);
	for (int i = 0; i < FLOWS; i++) {
		traffic->flows[i].stops = true;
		join_thread(traffic->flows[i].thread);
		expect_empty(traffic->flows[i].pair.active.connect);
		expect_empty(traffic->flows[i].pair.passive.connect);
	}
}

struct runner {
	pthread_t thread;
	pthread_barrier_t *start;
	void (*body)(int number);
	int number;
};

static void *run_body(void *argument)
{
	const struct runner *runner = argument;

	pthread_barrier_wait(runner->start);
	runner->body(runner->number);
	return NULL;
}

void run_threads(int count, void (*body)(int number))
{
	struct runner runners[MAX_THREADS];
	pthread_barrier_t start;

	EXPECT(count <= MAX_THREADS && !pthread_barrier_init(&start, NULL, count));
	for (int i = 0; i < count; i++) {
		runners[i] = (struct runner){ .start = &start, .body = body, .number = i };
		runners[i].thread = start_thread(run_body, &runners[i]);
	}
	for (int i = 0; i < count; i++)
		join_thread(runners[i].thread);
	pthread_barrier_destroy(&start);
}
