/* What parallel programs do: exchange with everybody, and compute right after sending. */
#include <stdlib.h>

#include "test/bench/bench.h"

enum {
	ROUNDS_AHEAD = 2, /* of receives: a peer can be one round further than we are */
	LEAD_IN = 8,      /* round trips before a burst */
	BURST_SIZES = 6,  /* from 2 sends to 64 */
};

#define COMPUTE_SECONDS 0.002

struct member {
	union name name;
	struct sockaddr_in address; /* only its port counts */
};

_Static_assert(sizeof(struct member) <= MAX_GATHERED, "a member must fit in gather");

/* Every process has one lane, and one buffer for each direction. */
struct mesh {
	struct link *links[2 * MAX_PAIRS];
	unsigned int peers;
	struct end totals;
};

/* Each process calls those before it. */
static void connect_mesh(struct mesh *mesh)
{
	struct member *members = allocate(mesh->peers + 1, sizeof(*members));
	struct member self = { .address = settings.server };
	uint16_t port = ntohs(settings.server.sin_port) + !settings.is_server;

	stack_listen(port);
	self.name = settings.listener;
	self.address.sin_port = htons(port);
	unsigned int rank = gather(&self, members, sizeof(self));

	for (unsigned int i = 0; i < (stack_is_connectionless ? mesh->peers : rank); i++) {
		const struct member *other =
			&members[stack_is_connectionless ? (rank + 1 + i) % (mesh->peers + 1) : i];

		settings.listener = other->name;
		mesh->links[i] = stack_connect(&other->address, 0);
	}
	for (unsigned int i = 0; i < mesh->peers && !stack_is_connectionless; i++)
		mesh->links[i] = await_news(NEWS_ESTABLISHED, 0);
	free(members);
}

static void post_receives(struct mesh *mesh)
{
	for (unsigned int i = 0; i < mesh->peers; i++)
		stack_post_receive(mesh->links[i], &mesh->totals.in);
}

/* Counting is enough: nobody can have a round's worth before everybody has begun that round. */
static void exchange_round(struct mesh *mesh)
{
	struct end *totals = &mesh->totals;

	for (unsigned int i = 0; i < mesh->peers; i++)
		stack_send(mesh->links[i], &totals->out);
	totals->posted += mesh->peers;
	while (totals->sent < totals->posted || totals->received < totals->posted)
		reap(totals);
	post_receives(mesh);
}

/* The time of the slowest process. */
static double time_rounds(struct mesh *mesh, uint64_t count)
{
	double times[2 * MAX_PAIRS], took = 0;

	gather(&took, times, sizeof(took));
	double began = clock_now();

	for (uint64_t i = 0; i < count; i++)
		exchange_round(mesh);
	took = clock_now() - began;
	gather(&took, times, sizeof(took));
	for (unsigned int i = 0; i <= mesh->peers; i++)
		took = times[i] > took ? times[i] : took;
	return took;
}

/* How many to try after `count` took that long, or 0 if it was long enough. */
static uint64_t next_count(uint64_t count, double took)
{
	if (took >= settings.seconds)
		return 0;
	if (took < settings.seconds / 20)
		return 8 * count;
	return (uint64_t)(1.3 * settings.seconds * (double)count / took) + 1;
}

static void all_to_all(void)
{
	struct mesh mesh = { .peers = 2 * settings.pairs - 1 };
	double round = 0, rounds[2 * MAX_PAIRS];

	stack_open();
	stack_prepare(mesh.peers, WINDOW);
	connect_mesh(&mesh);
	mesh.totals.out = memory_make(settings.size);
	mesh.totals.in = memory_make(settings.size);
	for (int i = 0; i < ROUNDS_AHEAD; i++)
		post_receives(&mesh);
	time_rounds(&mesh, 2); /* some stacks connect at the first send */
	for (uint64_t count = 4; count;) {
		double took = time_rounds(&mesh, count);

		round = took / (double)count;
		count = next_count(count, took);
	}
	if (gather(&round, rounds, sizeof(round)) == 0)
		figure("round", round * MICROSECONDS);
}

static void take_message(struct end *end)
{
	while (!end->received)
		reap(end);
	end->received--;
	stack_post_receive(end->link, &end->in);
}

/* So that a burst finds the library as a program that has been polling leaves it. */
static void lead_in(struct end *end)
{
	for (int i = 0; i < LEAD_IN; i++) {
		if (!settings.is_server)
			send_message(end);
		take_message(end);
		if (settings.is_server)
			send_message(end);
	}
}

/* The client notes when each post began, and the server when each message came. */
static void run_burst(struct end *end, unsigned int count, double *times)
{
	lead_in(end);
	for (unsigned int i = 0; i < count; i++) {
		if (settings.is_server)
			take_message(end);
		times[i] = clock_now();
		if (!settings.is_server)
			send_message(end);
	}
	while (!settings.is_server && clock_now() < times[count - 1] + COMPUTE_SECONDS)
		continue;
	while (end->sent < end->posted)
		reap(end);
}

/* The two ends must share a clock, and so a host. */
static double longest_delay(const double *posts)
{
	double arrivals[WINDOW], longest = 0;

	exchange(posts, arrivals, sizeof(arrivals));
	for (int i = 0; i < WINDOW; i++)
		if (arrivals[i] - posts[i] > longest)
			longest = arrivals[i] - posts[i];
	return longest * MICROSECONDS;
}

/* After each burst the sender computes, and makes no call that could push a held post out. */
static void bursts(void)
{
	struct end end = make_end(connect_one(2 * WINDOW), 0);
	double *times = allocate(settings.count * WINDOW, sizeof(*times));
	double *delays = allocate(settings.count, sizeof(*delays));

	for (int i = 0; i < WINDOW + LEAD_IN; i++)
		stack_post_receive(end.link, &end.in);
	meet();
	for (uint64_t i = 0; i < settings.count; i++)
		run_burst(&end, 2U << i % BURST_SIZES, &times[i * WINDOW]);
	for (uint64_t i = 0; i < settings.count; i++)
		delays[i] = longest_delay(&times[i * WINDOW]);
	sort_samples(delays, settings.count);
	figure("delay_median", delays[settings.count / 2]);
	figure("delay_p99", delays[settings.count * 99 / 100]);
	free(delays);
	free(times);
}

const struct measure pattern_measures[] = {
	{ "all-to-all", all_to_all, false },
	{ "bursts", bursts, false },
	{ 0 },
};
