/* What a connection costs once its traffic has stopped. */
#define TOPIC "idle"
#include "test/system/shm/sides.h"

#include <sys/resource.h>

enum {
	ROUNDS = 2000,
	WHILE = 200 * MILLISECOND,
	FEW_WAKINGS = 10, /* our own sleep's, and a sanitizer's; a tick would make 200 */
	TOO_SMALL_TO_LEND = 60 * KIB,
};

/* Enough polling for both sides to do without bells. */
static void ping_pong(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		receive();
		operations[SEND].post();
		poll_event(me->end.recv);
		poll_event(me->end.request);
	}
}

static long count_wakings(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static bool sleeps_for_a_while(void)
{
	long wakings = count_wakings();
	double used = usage_cpu_seconds();

	usleep(WHILE);
	return count_wakings() - wakings < FEW_WAKINGS &&
	       (usage_cpu_seconds() - used) * SECOND < WHILE / 20.0;
}

static void await_rest(void)
{
	for (uint64_t started = now(); !sleeps_for_a_while();)
		keep_trying(started, "the adapter to rest");
}

BARE_CASE(an_adapter_rests_and_wakes_again)
{
	join_sides(8);
	on_both(ping_pong);
	on_both(await_rest);
	transfer_every_way();
	dismiss_both();
}

/* The peer is stopped, so the frames are still unread. */
static void expect_bulk(void)
{
	ck_assert_int_gt(count_bulk_pages(), 0);
}

static void await_no_bulk(void)
{
	for (uint64_t started = now(); count_bulk_pages(); pause_briefly())
		keep_trying(started, "the pages to be given back");
}

BARE_CASE(pages_are_given_back_once_they_are_read)
{
	join_sides(TOO_SMALL_TO_LEND);
	transfer_every_way();
	on(caller, await_no_bulk);
	on(callee, clear);
	stop_peer(&callee->process);
	on(caller, operations[WRITE].post);
	usleep(1200 * MILLISECOND); /* in which unread pages must not go */
	on(caller, expect_bulk);
	resume_peer(&callee->process);
	on(caller, expect_success);
	on(callee, expect_filled);
	on(caller, await_no_bulk);
	dismiss_both();
}
