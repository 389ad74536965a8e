/*
 * Seeded schedules of calls between three ucm adapters, on a bad network. SIMULATION_SEED and
 * SIMULATION_SCHEDULES choose the first seed and how many follow. One alone prints its moves.
 */
#include "test/unit/handshakes/simulation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SCHEDULES = 20000,
	ENOUGH_SCHEDULES = 2000, /* to meet every outcome */
	ALARM_SECONDS = 120,     /* for one schedule */
};

static const char *const outcome_names[OUTCOMES] = {
	[SEEN_CONNECTED] = "calls connected",
	[SEEN_FOUND] = "look-ups that succeeded",
	[SEEN_REJECTED] = "calls rejected",
	[SEEN_REFUSED] = "calls refused",
	[SEEN_UNREACHABLE] = "calls that reached nobody",
	[SEEN_CLOSED] = "calls closed by the peer",
	[SEEN_WITHDRAWAL] = "accepts whose caller had left",
	[SEEN_UNCONFIRMED] = "accepts never confirmed",
	[SEEN_ANNOUNCED_AGAIN] = "requests announced again, once forgotten",
	[SEEN_FOREIGN] = "foreign requests",
};

bool is_verbose;
static uint64_t random_state;

/* SplitMix64. */
uint64_t below(uint64_t limit)
{
	uint64_t mixed = random_state += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return (mixed ^ mixed >> 31) % limit;
}

void require_failed(const char *file, int line, const char *property)
{
	printf("# %s:%d: not so: %s\n", file, line, property);
	_exit(EXIT_FAILURE);
}

static uint64_t number_in(const char *variable, uint64_t otherwise)
{
	char *text = getenv(variable), *rest = NULL;
	uint64_t number = text ? strtoull(text, &rest, 0) : otherwise;

	if (number && (!text || (!*rest && *text != '-')))
		return number;
	printf("Bail out! %s is not a number above 0\n", variable);
	exit(2);
}

static int run_all(volatile uint64_t *seed, uint64_t count)
{
	is_verbose = count == 1;
	for (uint64_t last = *seed + count; *seed != last; ++*seed) {
		alarm(ALARM_SECONDS);
		random_state = *seed;
		run_schedule();
	}
	for (int i = 0; i < OUTCOMES; i++) {
		printf("# %10" PRIu64 " %s\n", outcomes[i], outcome_names[i]);
		REQUIRE(outcomes[i] || count < ENOUGH_SCHEDULES);
	}
	return EXIT_SUCCESS;
}

/* The seed is shared with a child, so that it outlives a crash or a hang. */
int main(int argc, char **argv)
{
	uint64_t *seed = mmap(NULL, sizeof(*seed), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t count = number_in("SIMULATION_SCHEDULES", SCHEDULES);
	int status = 0;

	setlinebuf(stdout);
	REQUIRE(argc && seed != MAP_FAILED);
	*seed = number_in("SIMULATION_SEED", 1);
	pid_t runner = fork();

	if (runner == 0)
		return run_all(seed, count);
	REQUIRE(runner > 0 && waitpid(runner, &status, 0) == runner);
	if (status)
		printf("# %s; replay: SIMULATION_SEED=%" PRIu64 " SIMULATION_SCHEDULES=1 %s\n",
		       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "Failed", *seed, *argv);
	printf("1..1\n%sok 1 - ucm keeps the rules in %" PRIu64 " schedules\n",
	       status ? "not " : "", count);
	return status != 0;
}
