/* Fails each call in turn. */
#define TOPIC "sweep"
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "dapl/core/handle.h"
#include "test/system/faults/inject.h"
#include "test/system/faults/life.h"
#include "tools/dattest/fixture.h"

/* The library keeps freed objects, and reuses one only after 64 others of its type. */
enum {
	POOLED = 66
};

typedef void life(struct fault fault);

/* Shared, so that a child can fill it in. */
static struct fault *census;

/* Names each call that failed, on stderr, where the lab's case checks that none is missing. */
static void conclude(struct fault fault, struct holdings before)
{
	if (!fault.function)
		inject_census(census);
	else if (injected())
		fprintf(stderr, "call %d failed: %s\n", fault.number, fault.function);
	inject(NO_FAULT);
	expect_holdings(before, fault.function ? fault.function : "a life with no fault");
}

static void live(struct fault fault)
{
	inject(fault);
	life_open();
	life_create();
	life_connect();
	life_end();
}

static struct holdings usual;

static void whole_life(struct fault fault)
{
	live(fault);
	conclude(fault, usual);
}

static void abrupt_close(struct fault fault)
{
	life_open();
	life_create();
	life_connect();
	inject(fault);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	conclude(fault, usual);
}

/* A process's first open also reads dat.conf, and makes pools that are never freed. */
static void first_life(struct fault fault)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		struct holdings before = holdings_now();

		before.blocks = LONG_MAX;
		before.mapped += HANDLE_ARENA_SIZE;
		live(fault);
		conclude(fault, before);
		_exit(EXIT_SUCCESS);
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_msg(WIFEXITED(status), "after %s: signal %d", fault.function, WTERMSIG(status));
	if (WEXITSTATUS(status) != EXIT_SUCCESS)
		_exit(EXIT_FAILURE); /* the child has said why */
}

static void sweep(life *run)
{
	run(NO_FAULT);
	for (const struct fault *last = census; last->function; last++)
		for (int number = 1; number <= last->number; number++)
			run((struct fault){ last->function, number });
}

static void prepare(void)
{
	census = mmap(NULL, MOST_FUNCTIONS * sizeof(*census), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ck_assert(census != MAP_FAILED);
	life_prepare();
}

/* Fills the pools, and opens once with no sockets, after which the loader keeps a heap block. */
static void warm_up(void)
{
	for (int i = 0; i < POOLED; i++)
		live(NO_FAULT);
	inject_always("socket", EMFILE);
	life_open();
	inject_always(NULL, 0);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	usual = holdings_now();
}

BARE_CASE(each_call_fails_in_turn)
{
	prepare();
	warm_up();
	sweep(whole_life);
	sweep(abrupt_close);
}

BARE_CASE(each_call_of_a_new_process_fails_in_turn)
{
	prepare();
	sweep(first_life);
}

BARE_CASE(an_adapter_opens_though_it_cannot_listen_for_datinfo)
{
	inject_always("listen", ENOMEM);
	open_adapter();
	ck_assert_str_eq(injected(), "listen");
}
