/* Chooses the call that fails, and counts what the process holds. */
#include "test/system/faults/inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

#include "tools/dattest/fixture.h"

static struct tally {
	_Atomic(const char *) function;
	atomic_int calls;
} tallies[MOST_FUNCTIONS];

static _Atomic(const char *) chosen;
static atomic_int chosen_number;
static atomic_bool is_paused;
static _Atomic(const char *) failed, always;
static atomic_int always_error;
static atomic_long blocks, mapped;

void inject(struct fault fault)
{
	chosen = NULL;
	failed = NULL;
	for (int i = 0; i < MOST_FUNCTIONS; i++)
		tallies[i].calls = 0;
	chosen_number = fault.number;
	chosen = fault.function;
}

void inject_census(struct fault last_calls[MOST_FUNCTIONS])
{
	for (int i = 0; i < MOST_FUNCTIONS; i++)
		last_calls[i] = (struct fault){ tallies[i].function, tallies[i].calls };
}

/* Each name is a single string constant, so comparing addresses is enough. */
static int count_call(const char *function)
{
	for (int i = 0; i < MOST_FUNCTIONS - 1; i++) {
		const char *found = NULL;

		if (atomic_compare_exchange_strong(&tallies[i].function, &found, function) ||
		    found == function)
			return ++tallies[i].calls;
	}
	abort();
}

void inject_pause(bool paused)
{
	is_paused = paused;
}

void inject_always(const char *function, int error)
{
	always_error = error;
	always = function;
}

const char *injected(void)
{
	return failed;
}

/* The loader allocates memory before it is ready to say where a caller lies. */
static bool is_started;

__attribute__((constructor)) static void start(void)
{
	is_started = true;
}

/* Unlike dladdr, this takes no lock that a thread inside dlopen could hold. */
bool is_ours(const void *caller)
{
	struct dl_find_object object;

	if (!is_started || _dl_find_object((void *)caller, &object))
		return false;
	const char *name = object.dlfo_link_map->l_name;

	return strstr(name, "/libdat2.so") || strstr(name, "/libdapl");
}

static bool strike(const char *function, int error)
{
	failed = function;
	errno = error;
	return true;
}

bool strikes_always(const char *function, const void *caller)
{
	const char *doomed = always;

	return doomed && strcmp(doomed, function) == 0 && is_ours(caller) &&
	       strike(function, always_error);
}

bool strikes(const char *function, const void *caller, int error)
{
	if (strikes_always(function, caller))
		return true;
	return is_ours(caller) && !is_paused && count_call(function) == chosen_number &&
	       function == chosen && strike(function, error);
}

void *find_real(const char *library, const char *function)
{
	void *real = dlsym(dlopen(library, RTLD_LAZY), function);

	if (!real)
		abort();
	return real;
}

void count_blocks(long change)
{
	blocks += change;
}

void count_mapped(long change)
{
	mapped += change;
}

struct holdings holdings_now(void)
{
	struct holdings holdings = { .descriptors = usage_descriptors(),
				     .threads = usage_threads() };

	holdings.blocks = blocks;
	holdings.mapped = mapped;
	return holdings;
}

static bool exceeds(struct holdings held, struct holdings before)
{
	return held.blocks > before.blocks || held.mapped > before.mapped ||
	       held.descriptors > before.descriptors || held.threads > before.threads;
}

void expect_holdings(struct holdings before, const char *after)
{
	uint64_t started = now();

	for (struct holdings held; held = holdings_now(), exceeds(held, before); pause_briefly())
		if (now() - started > patience())
			ck_abort_msg(
				"%s left %ld blocks, %ld mapped bytes, %d descriptors and %d threads",
				after, held.blocks - before.blocks, held.mapped - before.mapped,
				held.descriptors - before.descriptors,
				held.threads - before.threads);
}

void expect_no_spinning(void)
{
	const useconds_t spell = SECOND / 2;

	for (uint64_t started = now();; keep_trying(started, "the process to rest")) {
		double before = usage_cpu_seconds();

		usleep(spell);
		if ((usage_cpu_seconds() - before) * SECOND < spell / 25.0)
			return;
	}
}
