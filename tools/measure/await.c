#include "tools/measure/await.h"

#include "tools/lib/options.h"
#include "tools/lib/progress.h"
#include "tools/lib/stall.h"
#include "tools/measure/measure.h"

#include <sched.h>
#include <stdatomic.h>

enum {
	POLLS_BETWEEN_CLOCKS = 64,
	LOOKS_BETWEEN_CLOCKS = 16384,
};

static const double YIELD_AFTER = 50e-6;
static const double PEER_CHECK_INTERVAL = 0.1;

struct waiting waiting;

/* All zeros when a wait begins. */
struct vigil {
	double began, peer_checked;
	bool is_gone;
};

void check_interruption(void)
{
	if (report_interrupted())
		give_up("interrupted");
}

void check_patience(double seconds_waited, const char *what)
{
	double limit = common_options.timeout + waiting.extra_seconds;

	check_interruption();
	if (common_options.self && report_failure())
		give_up("the other end failed");
	if (progress_has_stopped(seconds_waited, limit))
		give_up("%s", stall_timeout_words(limit, what));
}

static void keep_vigil(struct vigil *vigil, const char *what)
{
	double now = clock_now();

	if (vigil->began == 0)
		vigil->began = vigil->peer_checked = now;
	check_patience(now - vigil->began, what);
	if (now - vigil->peer_checked > PEER_CHECK_INTERVAL) {
		/* We have waited one more interval, for anything that it sent before it left. */
		if (vigil->is_gone)
			give_up("%s", stall_loss_words(what));
		vigil->is_gone = waiting.is_gone && waiting.link && waiting.is_gone(waiting.link);
		vigil->peer_checked = now;
	}
	if (waiting.yields == YIELD_WHEN_SLOW && now - vigil->began > YIELD_AFTER)
		sched_yield();
}

enum outcome next_outcome(unsigned int lane)
{
	struct vigil vigil = { 0 };

	for (unsigned int tries = 1;; tries++) {
		enum outcome outcome = waiting.sleeps ? stack_wait(lane) : stack_poll(lane);

		if (outcome != NOTHING_YET)
			return outcome;
		if (waiting.sleeps || tries % POLLS_BETWEEN_CLOCKS == 0)
			keep_vigil(&vigil, "a transfer");
		if (waiting.yields == YIELD_ALWAYS)
			sched_yield();
	}
}

uint8_t next_value(const volatile uint8_t *byte, uint8_t old)
{
	struct vigil vigil = { 0 };

	for (unsigned int looks = 1; *byte == old; looks++)
		if (looks % LOOKS_BETWEEN_CLOCKS == 0)
			keep_vigil(&vigil, "the peer's write");
	atomic_thread_fence(memory_order_acquire);
	return *byte;
}
