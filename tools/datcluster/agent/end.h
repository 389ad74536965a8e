/* One end of a pair under test, in a worker: its state, and how it ends. */
#ifndef TOOLS_DATCLUSTER_AGENT_END_H
#define TOOLS_DATCLUSTER_AGENT_END_H

#include "tools/datcluster/agent/losses.h"
#include "tools/datcluster/agent/worker.h"
#include "tools/lib/objects.h"
#include "tools/lib/report.h"

struct test_end {
	struct order order;
	struct reply *reply;
	struct adapter adapter;
	struct objects objects;

	char trouble[TEXT_SIZE]; /* what a call of tools/lib reported */
	uint32_t arrived, probe; /* the sizes of the last probe that came back, and of the next */
	double connected_at;
	struct losses first_losses; /* at that time */
	struct losses losses;       /* as the step began */
};

extern struct test_end test_end;

void end_tell(enum worker_news news);
/* Also shows the agent that we live. */
void end_step(enum step step);
/* So that a measure which crawls over a bad link is not taken for a call that hangs. */
void end_show_life_in_waits(void);

/* Whether the library has written this on stderr. */
bool end_library_said(const char *text);

noreturn void end_with(enum kind kind, const char *format, ...) PRINTF_LIKE(2);

/* Gives up, for the reason that was reported, unless it succeeded. */
void end_require(bool succeeded);

#endif
