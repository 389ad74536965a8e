#include "test/system/consumers/job.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/lib/pattern.h"
#include "tools/lib/timing.h"

enum {
	MARK = 0xa5,
	POLLS_PER_SLEEP = 16,
	SLEEP_US = 200
};

struct job job;

static atomic_uint *arrivals;
static double deadline;

void job_abort(void)
{
	_exit(STATUS_FAILED);
}

void job_poll(const char *awaited)
{
	static _Thread_local unsigned int polls;

	if (++polls % POLLS_PER_SLEEP) {
		sched_yield();
		return;
	}
	usleep(SLEEP_US);
	if (clock_now() < deadline)
		return;
	fail("gave up waiting for %s", awaited);
	job_abort();
}

void job_barrier(void)
{
	unsigned int size = (unsigned int)job.size;
	unsigned int all = (atomic_fetch_add(arrivals, 1) / size + 1) * size;

	while (*arrivals < all)
		job_poll("the other ranks");
}

static void *shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* A rank dies with the launcher. Otherwise it ends through exit, as a program would. */
static void start(int rank, void (*rank_main)(void))
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (child)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	job.rank = rank;
	report_step("rank %d", rank);
	rank_main();
	exit(STATUS_PASSED);
}

void job_run(int size, size_t board_size, void (*rank_main)(void))
{
	int status;

	job.size = size;
	job.board = board_size ? shared(board_size) : NULL;
	arrivals = shared(sizeof(*arrivals));
	deadline = clock_now() + JOB_PATIENCE_US / MICROSECONDS;
	for (int rank = 0; rank < size; rank++)
		start(rank, rank_main);
	for (int ended = 0; ended < size; ended++) {
		CHECK(wait(&status) > 0);
		if (status == 0)
			continue;
		fail("a rank ended with wait status 0x%x", (unsigned int)status);
		job_abort();
	}
}

uint64_t message_seed(int from, int to, unsigned int number)
{
	return ((uint64_t)number * JOB_MAX_RANKS + (uint64_t)from) * JOB_MAX_RANKS + (uint64_t)to;
}

void message_check(const uint8_t *bytes, size_t size, uint64_t seed)
{
	if (!pattern_check("a message", bytes, 0, size, seed))
		job_abort();
}

void marked_fill(uint8_t *bytes, size_t size, uint64_t seed)
{
	pattern_fill(bytes, 0, size - 1, seed);
	bytes[size - 1] = MARK;
}

static void await_all(const uint8_t *bytes, size_t size, uint64_t seed)
{
	uint8_t *wanted = malloc(size);

	CHECK(wanted);
	marked_fill(wanted, size, seed);
	while (memcmp(bytes, wanted, size) != 0)
		job_poll("the right bytes before the last one");
	free(wanted);
}

void marked_await(uint8_t *bytes, size_t size, uint64_t seed, bool in_order)
{
	while (__atomic_load_n(&bytes[size - 1], __ATOMIC_ACQUIRE) != MARK)
		job_poll("the last byte of a message");
	if (!in_order)
		await_all(bytes, size, seed);
	message_check(bytes, size - 1, seed);
	memset(bytes, 0, size);
}
