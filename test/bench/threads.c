/* Whether threads that have a connection each get in one another's way. */
#include <pthread.h>
#include <sys/resource.h>

#include "test/bench/bench.h"

enum {
	CLOCK_EVERY = 16 /* messages: an emulated host's clock is slow to read */
};

/* A thread that plays both ends of a connection, whose completions share its lane. */
struct player {
	pthread_t thread;
	struct end end;
	struct link *partner;
	double rate;
	long sleeps;
};

static uint64_t send_to_partner(struct player *player, double seconds)
{
	struct end *end = &player->end;
	double until = clock_now() + seconds;
	uint64_t messages = 0;

	do {
		stack_post_receive(player->partner, &end->in);
		send_message(end);
		while (end->received < end->posted || end->sent < end->posted)
			reap(end);
	} while (++messages % CLOCK_EVERY || clock_now() < until);
	return messages;
}

static void *play_alone(void *argument)
{
	struct player *player = argument;
	struct rusage before, after;

	send_to_partner(player, settings.seconds / 5);
	getrusage(RUSAGE_THREAD, &before);
	double began = clock_now();
	uint64_t messages = send_to_partner(player, settings.seconds);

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

	player->end = make_end(caller, lane);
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

const struct measure thread_measures[] = { { "threads", threads, true }, { 0 } };
