/* Checked transfers that go on in the background while a case disturbs the process. */
#ifndef TEST_SYSTEM_HOST_TRAFFIC_H
#define TEST_SYSTEM_HOST_TRAFFIC_H

#include "tools/dattest/fixture.h"

/*
 * Unlike ck_assert, this takes no lock when it passes. A lock would hide races, and could be left
 * held in a forked child.
 */
#define EXPECT(condition)                                         \
	do {                                                      \
		if (!(condition))                                 \
			ck_abort_msg("not true: %s", #condition); \
	} while (0)

enum {
	FLOWS = 2
};

/* A connection, and the thread that uses both its ends. */
struct flow {
	pthread_t thread;
	struct pair pair;
	struct buffer source, target;
	bool polls;
	atomic_bool stops;
	atomic_uint rounds;
};

struct traffic {
	struct flow flows[FLOWS];
};

/* One flow waits for its events, and the other polls. */
struct traffic *start_traffic(void);
/* Returns once each flow has made a further whole round. */
void expect_traffic(struct traffic *traffic);
void stop_traffic(struct traffic *traffic);

/* A send, a write and a read, each checked. */
struct flow make_flow(bool polls);
void make_round(struct flow *flow);

/* The next event, however many signals come. */
DAT_EVENT event_despite_signals(DAT_EVD_HANDLE evd);

/* Runs `body` in `count` threads that start together, giving each its number. */
void run_threads(int count, void (*body)(int number));

#endif
