/* The tests that run between a client and a server, behind one interface. */
#ifndef TEST_DAPLTEST_TESTS_H
#define TEST_DAPLTEST_TESTS_H

#include "test/dapltest/command.h"
#include "test/dapltest/link.h"

/* One end of one test. Freeing its objects ends it. */
struct run {
	struct objects objects;
	struct command command;
	bool is_server, peer_is_ours;
	bool quiet; /* a transaction test then prints no statistics */
	const char *peer;
	struct target first; /* at a client: the first of the server's listeners */
	void *state;         /* the test's own */
};

struct test_steps {
	/* Makes all that the test needs, so that a refusal comes before the test starts. */
	bool (*prepare)(struct run *run);
	bool (*listen)(struct run *run, uint32_t *first_qualifier); /* servers only */
	bool (*perform)(struct run *run);
};

extern const struct test_steps transaction_steps, performance_steps;

static inline const struct test_steps *steps_for(enum request request)
{
	return request == REQUEST_TRANSACTION ? &transaction_steps : &performance_steps;
}

#endif
