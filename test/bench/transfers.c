/* Latency, message rate and bandwidth. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "test/bench/bench.h"

enum {
	CLOCK_EVERY = 16, /* round trips: an emulated host's clock is slow to read */
	LAST = 1,         /* in the first byte of the ping that ends a run */
	SMALL = 8,
};

static struct end make_end(struct link *link, size_t out_size, size_t in_size)
{
	return (struct end){ .link = link,
			     .out = registered_memory(out_size),
			     .in = registered_memory(in_size) };
}

static void exchange_targets(struct end *end)
{
	struct target mine = { (uintptr_t)end->in.bytes, end->in.remote_key };

	exchange(&mine, &end->target, sizeof(mine));
}

static struct link *connect_one(void)
{
	struct link *link;

	begin(1, 2 * WINDOW);
	connect_links(&link, 1);
	return link;
}

struct end open_end(size_t out_size, size_t in_size)
{
	return make_end(connect_one(), out_size, in_size);
}

void reap(struct end *end)
{
	if (next_outcome(end->lane) == SENT)
		end->sent++;
	else
		end->received++;
}

void send_message(struct end *end)
{
	stack_send(end->link, &end->out);
	end->posted++;
}

static void await_message(struct end *end)
{
	while (!end->received || end->sent < end->posted)
		reap(end);
	end->received--;
}

/* A receive is always posted ahead, so replacing it need not come before the answer. */
static void send_and_repost(struct end *end)
{
	send_message(end);
	stack_post_receive(end->link, &end->in);
}

static void post_flag(struct end *end)
{
	end->out.bytes[end->out.size - 1] = ++end->sequence;
	stack_write(end->link, &end->out, &end->target);
	end->posted++;
}

static void write_flag(struct end *end)
{
	post_flag(end);
	reap(end);
}

static void await_flag(struct end *end)
{
	const volatile uint8_t *flag = &end->in.bytes[end->in.size - 1];

	while (*flag != (uint8_t)(end->sequence + settings.is_server))
		continue;
	atomic_thread_fence(memory_order_acquire);
}

static void await_flag_and_reap(struct end *end)
{
	await_flag(end);
	while (end->sent < end->posted)
		reap(end);
}

struct game {
	void (*strike)(struct end *end);
	void (*await)(struct end *end);
};

static uint64_t rally(struct end *end, const struct game *game, double seconds)
{
	double until = clock_now() + seconds;
	uint64_t trips = 0;

	do {
		game->strike(end);
		game->await(end);
	} while (++trips % CLOCK_EVERY || clock_now() < until);
	return trips;
}

static double play(struct end *end, const struct game *game)
{
	meet();
	if (settings.is_server) {
		for (bool is_over = false; !is_over; game->strike(end)) {
			game->await(end);
			is_over = end->in.bytes[0] == LAST;
		}
		meet();
		return 0;
	}
	start_together();
	rally(end, game, settings.seconds / 5);
	double began = clock_now();
	uint64_t trips = rally(end, game, settings.seconds);
	double half_trip = (clock_now() - began) / (double)trips / 2;

	end->out.bytes[0] = LAST;
	game->strike(end);
	game->await(end);
	meet();
	return half_trip * MICROSECONDS;
}

double time_ping_pong(struct link *link)
{
	struct end end = make_end(link, settings.size, settings.size);

	stack_post_receive(link, &end.in);
	stack_post_receive(link, &end.in);
	return play(&end, &(struct game){ send_and_repost, await_message });
}

static void send_latency(void)
{
	double latency = time_ping_pong(connect_one());

	figure("latency", latency);
	figure("trips", MICROSECONDS / 2 / latency);
}

static void time_flags(const struct game *game)
{
	if (settings.size < 2)
		give_up("the size must be at least 2");
	struct end end = open_end(settings.size, settings.size);

	exchange_targets(&end);
	figure("latency", play(&end, game));
}

/* Each end reaps its own write, and then watches memory and makes no call. */
static void write_latency(void)
{
	time_flags(&(struct game){ write_flag, await_flag });
}

/* Each end reaps its write only once it has the answer, so no call can bring the answer. */
static void unaided_latency(void)
{
	time_flags(&(struct game){ post_flag, await_flag_and_reap });
}

uint64_t next_count(uint64_t count, double took)
{
	if (took >= settings.seconds)
		return 0;
	if (took < settings.seconds / 20)
		return 8 * count;
	return (uint64_t)(1.3 * settings.seconds * (double)count / took) + 1;
}

enum flow {
	SENDS,
	WRITES,
	READS,
	BOTH_WAYS,
};

/* The server hears of writes and reads only through a small send that follows them. */
static struct memory message_in(const struct memory *buffer, enum flow flow)
{
	struct memory message = *buffer;

	if (flow == WRITES || flow == READS)
		message.size = 1;
	return message;
}

static void pour(struct end *end, uint64_t count, enum flow flow)
{
	struct memory marker = message_in(&end->out, flow);

	stack_post_receive(end->link, &end->in);
	for (uint64_t i = 0; i < count; i++, end->posted++) {
		while (end->posted - end->sent == WINDOW)
			reap(end);
		if (flow == WRITES)
			stack_write(end->link, &end->out, &end->target);
		else if (flow == READS)
			stack_read(end->link, &end->out, &end->target);
		else
			stack_send(end->link, &end->out);
	}
	/* Some stacks let a send pass a read, whose server must stay until it is done. */
	while (flow == READS && end->sent < end->posted)
		reap(end);
	if (flow != SENDS) {
		stack_send(end->link, &marker);
		end->posted++;
	}
	await_message(end);
}

static void drink(struct end *end, uint64_t count, enum flow flow)
{
	struct memory message = message_in(&end->in, flow);

	for (uint64_t i = 0; i < (flow == SENDS ? count : 1); i++) {
		await_message(end);
		stack_post_receive(end->link, &message);
	}
	send_message(end);
	reap(end);
}

/* Each end's one further message says that it has had all of the other's. */
static void pour_and_drink(struct end *end, uint64_t count)
{
	end->posted = end->sent = end->received = 0;
	while (end->sent <= count || end->received <= count) {
		if (end->posted < count + (end->received >= count) &&
		    end->posted - end->sent < WINDOW) {
			send_message(end);
		} else if (next_outcome(end->lane) == SENT) {
			end->sent++;
		} else {
			end->received++;
			stack_post_receive(end->link, &end->in);
		}
	}
}

static struct end open_stream(enum flow flow)
{
	bool gives = flow == BOTH_WAYS || !settings.is_server;
	bool takes = flow == BOTH_WAYS || settings.is_server;
	struct end end = open_end(gives ? settings.size : SMALL, takes ? settings.size : SMALL);
	struct memory message = message_in(&end.in, flow);

	for (int i = 0; i < WINDOW && takes; i++)
		stack_post_receive(end.link, &message);
	exchange_targets(&end);
	return end;
}

/* Longer and longer runs, each ended by the server's answer, until one lasts long enough. */
static void stream(enum flow flow)
{
	struct end end = open_stream(flow);
	double rate = 0;

	for (uint64_t count = 4; (count = agree(count));) {
		double began = clock_now();

		if (flow == BOTH_WAYS)
			pour_and_drink(&end, count);
		else if (settings.is_server)
			drink(&end, count, flow);
		else
			pour(&end, count, flow);
		double took = clock_now() - began;

		rate = (flow == BOTH_WAYS ? 2 : 1) * (double)count / took;
		count = next_count(count, took);
	}
	figure("rate", rate / 1e6);
	figure("bandwidth", rate * (double)settings.size / 1e6);
}

static void send_stream(void)
{
	stream(SENDS);
}

static void write_stream(void)
{
	stream(WRITES);
}

static void read_stream(void)
{
	settings.reads = true;
	stream(READS);
}

static void two_way_stream(void)
{
	stream(BOTH_WAYS);
}

/* A thread that plays both ends of a connection, whose completions share its lane. */
struct player {
	pthread_t thread;
	struct end end;
	struct link *partner;
	double rate;
	long sleeps;
};

static void send_to_partner(struct end *end)
{
	stack_post_receive(((struct player *)((char *)end - offsetof(struct player, end)))->partner,
			   &end->in);
	send_message(end);
}

static void *play_alone(void *argument)
{
	const struct game game = { send_to_partner, await_message };
	struct player *player = argument;
	struct rusage before, after;

	rally(&player->end, &game, settings.seconds / 5);
	getrusage(RUSAGE_THREAD, &before);
	double began = clock_now();
	uint64_t messages = rally(&player->end, &game, settings.seconds);

	player->rate = (double)messages / (clock_now() - began);
	getrusage(RUSAGE_THREAD, &after);
	player->sleeps = after.ru_nvcsw - before.ru_nvcsw;
	return NULL;
}

static void seat(struct player *player, unsigned int lane)
{
	struct link *caller = stack_connect(&settings.server, lane);
	struct link *first = await_news(NEWS_ESTABLISHED, lane);
	struct link *second = await_news(NEWS_ESTABLISHED, lane);

	player->end = make_end(caller, settings.size, settings.size);
	player->end.lane = lane;
	player->partner = first == caller ? second : first;
}

/* A polling thread sleeps only for a lock, so its sleeps show what it shares. */
static void threads(void)
{
	struct player *players[MAX_LANES];
	double rate = 0, sleeps = 0;

	if (settings.count > MAX_LANES)
		give_up("there can be at most %d threads", MAX_LANES);
	stack_open();
	stack_prepare(2 * MAX_LANES, WINDOW);
	stack_listen(ntohs(settings.server.sin_port));
	for (unsigned int i = 0; i < settings.count; i++) {
		players[i] = allocate(2, sizeof(**players)); /* so that they share no cache line */
		seat(players[i], i);
	}
	for (unsigned int i = 0; i < settings.count; i++)
		if (pthread_create(&players[i]->thread, NULL, play_alone, players[i]))
			give_up("cannot start a thread");
	for (unsigned int i = 0; i < settings.count; i++) {
		pthread_join(players[i]->thread, NULL);
		rate += players[i]->rate;
		sleeps += (double)players[i]->sleeps;
	}
	figure("rate", rate);
	figure("sleeps", 1e6 * sleeps / (rate * settings.seconds));
}

const struct measure transfer_measures[] = {
	{ "send-latency", send_latency, false },
	{ "write-latency", write_latency, false },
	{ "unaided-latency", unaided_latency, false },
	{ "send-stream", send_stream, false },
	{ "write-stream", write_stream, false },
	{ "read-stream", read_stream, false },
	{ "two-way-stream", two_way_stream, false },
	{ "threads", threads, true },
	{ 0 },
};
