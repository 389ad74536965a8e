/*
 * Seeded schedules of calls, news, failures and time, in any order, on the real core and its
 * real control loop. SIMULATION_SEED and SIMULATION_SCHEDULES choose the first seed and how many
 * follow. A single schedule prints its moves.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/core/sim/model.h"

enum {
	SCHEDULES = 100000,
	DECK_SIZE = 512,
	MAX_BUSY_TURNS = 100,
	/* The alarm allows these schedules ten thousand times what they need. */
	ALARM_SCHEDULES = 256,
	ALARM_SECONDS = 120,
	/* A run of this length must meet every outcome, or it proves too little. */
	ENOUGH_SCHEDULES = 10000,
};

/* Each move appears as often as its weight says. The consumer's moves come first. */
static const struct move *deck[DECK_SIZE];
static uint32_t deck_size, consumer_cards;

static uint32_t steps_left;
static uint32_t failure_rarity; /* 0 for none */
static bool is_verbose;

void rule_broken(const char *file, int line, const char *rule)
{
	printf("# %s:%d: not true: %s\n", basename(file), line, rule);
	fflush(stdout);
	_exit(EXIT_FAILURE);
}

/* Each schedule leaves out some moves and doubles others, so that the rest get further. */
static void add_to_deck(const struct move *moves)
{
	for (; moves->name; moves++) {
		uint32_t copies = one_in(8) ? 0 : moves->weight << one_in(4);

		for (; copies; copies--) {
			EXPECT(deck_size < DECK_SIZE);
			deck[deck_size++] = moves;
		}
	}
}

static bool make_move(uint32_t cards)
{
	check_progress();
	if (!steps_left || !cards)
		return false;
	steps_left--;
	const struct move *move = deck[below(cards)];
	uint32_t seat = below(SEATS);

	for (int i = 1; i < SEATS && move->needs_endpoint && !world.seats[seat]; i++)
		seat = (seat + 1) % SEATS;
	if (move->needs_endpoint && !world.seats[seat])
		return true;
	if (failure_rarity && one_in(failure_rarity))
		script.calls_until_failure = 1 + (int)below(4);
	if (is_verbose)
		printf("# seat %u: %s%s\n", seat, move->name,
		       script.calls_until_failure ? ", short of memory" : "");
	move->make(&world.seats[seat]);
	script.calls_until_failure = 0;
	check_progress();
	return true;
}

bool make_consumer_move(void)
{
	return make_move(consumer_cards);
}

bool meanwhile(bool is_idle)
{
	if (is_idle) {
		check_progress();
		check_nothing_is_due();
	}
	return make_move(deck_size);
}

static void choose_conditions(void)
{
	script = (struct script){ .reports_when_polled = one_in(2) };
	script.flushes_before_close = one_in(2);
	steps_left = MAX_STEPS / 4 + below(MAX_STEPS * 3 / 4);
	failure_rarity = one_in(2) ? 0 : 2 + below(16);
	deck_size = 0;
	add_to_deck(consumer_moves);
	consumer_cards = deck_size;
	while (deck_size == consumer_cards)
		add_to_deck(transport_moves);
}

/* The moves are made while the loop waits. */
static void turn_until_the_last_move(void)
{
	for (uint32_t busy_turns = 0; steps_left;) {
		uint32_t before = steps_left;

		scripted_turn();
		if (is_verbose)
			puts("# the loop has had a turn");
		busy_turns = steps_left == before ? busy_turns + 1 : 0;
		EXPECT(busy_turns < MAX_BUSY_TURNS);
	}
	check_progress();
}

static void run_schedule(uint64_t seed)
{
	machine_start(seed);
	choose_conditions();
	consumer_open();
	turn_until_the_last_move();
	consumer_close(!one_in(5));
	EXPECT(!machine.blocks && !machine.objects && !script.live_objects);
	EXPECT(!machine.descriptors && !machine.threads);
}

/* The first open registers the provider, which stays. */
static void register_provider(void)
{
	consumer_open();
	consumer_close(true);
}

static void report_outcomes(uint64_t schedules)
{
	static const char *const names[OUTCOMES] = {
		[SEEN_ESTABLISHED] = "connections established",
		[SEEN_ASSUMED] = "of them by early data",
		[SEEN_REJECTED] = "rejected",
		[SEEN_REFUSED] = "refused",
		[SEEN_UNREACHABLE] = "unreachable",
		[SEEN_TIMED_OUT] = "timed out",
		[SEEN_ACCEPT_ERROR] = "accepts that failed",
		[SEEN_DISCONNECTED] = "disconnected",
		[SEEN_DRAINED] = "of them after draining",
		[SEEN_STALLED] = "of them after stalling",
		[SEEN_BROKEN] = "broken",
		[SEEN_SUCCESS] = "transfers that succeeded",
		[SEEN_SHARED] = "of them from an SRQ",
		[SEEN_FLUSH] = "flushed",
		[SEEN_FAILURE] = "failed",
		[SEEN_REPEAT] = "completions reported twice",
		[SEEN_SUCCESS_AFTER_REPEAT] = "successes on the connection after one",
	};

	for (int i = 0; i < OUTCOMES; i++) {
		printf("# %10" PRIu64 " %s\n", outcomes[i], names[i]);
		EXPECT(outcomes[i] || schedules < ENOUGH_SCHEDULES);
	}
}

static void run_schedules(volatile uint64_t *seed, uint64_t count)
{
	is_verbose = count == 1;
	register_provider();
	for (uint64_t done = 0; done < count; done++, ++*seed) {
		if (done % ALARM_SCHEDULES == 0)
			alarm(ALARM_SECONDS);
		run_schedule(*seed);
	}
	report_outcomes(count);
}

static uint64_t setting(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);
	char *end;

	if (!text)
		return fallback;
	uint64_t value = strtoull(text, &end, 0);

	if (*end || !value || *text == '-') {
		printf("Bail out! %s is not a number above 0\n", name);
		exit(2);
	}
	return value;
}

/* A child runs the schedules, so that the seed of a crash or a hang can be reported too. */
int main(int argc, char **argv)
{
	uint64_t count = setting("SIMULATION_SCHEDULES", SCHEDULES);
	uint64_t *seed = mmap(NULL, sizeof(*seed), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	(void)argc;
	EXPECT(seed != MAP_FAILED);
	*seed = setting("SIMULATION_SEED", 1);
	EXPECT(!setenv("DAPL_INSPECT", "0", 1)); /* the simulated machine has no sockets */
	setlinebuf(stdout);
	puts("1..1");
	pid_t child = fork();

	if (!child) {
		run_schedules(seed, count);
		return EXIT_SUCCESS;
	}
	EXPECT(child > 0 && waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
	if (status)
		printf("# replay: SIMULATION_SEED=%" PRIu64 " SIMULATION_SCHEDULES=1 %s\n", *seed,
		       argv[0]);
	printf("%sok 1 - %" PRIu64 " schedules keep the rules\n", status ? "not " : "", count);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
