/* The parsed command line. */
#ifndef TEST_DAPLTEST_SETTINGS_H
#define TEST_DAPLTEST_SETTINGS_H

#include "test/dapltest/command.h"
#include "tools/lib/call.h"

/* In the order of -T's letters. */
enum test {
	TEST_SERVER,
	TEST_TRANSACTION,
	TEST_PERFORMANCE,
	TEST_QUIT,
	TEST_LIMITS,
	TEST_FUNCTIONAL,
	TEST_MATRIX,
};

enum {
	MAX_WORDS_CHOSEN = 64
};

struct settings {
	enum test test;
	const char *adapter, *server;
	uint64_t qualifier;
	DAT_QOS qos;
	struct command command;  /* T, P and Q */
	uint64_t maximum, width; /* L */
	int feature;             /* F */
	/* The tests of L or the cases of F that were named. With none, all of them run. */
	const char *chosen[MAX_WORDS_CHOSEN];
	int chosen_count;
	/* M */
	const char *plan, *filter;
	uint64_t seed;
	bool list;
};

extern struct settings settings;

/* Reads the arguments, and any script file that they name. */
bool settings_read(int argc, const char **argv);

/* True if the word was chosen, or if nothing was. */
bool settings_choose(const char *word);

#endif
