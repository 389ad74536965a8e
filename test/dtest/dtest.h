/* What the parts of dtest share. */
#ifndef TEST_DTEST_DTEST_H
#define TEST_DTEST_DTEST_H

#include "test/dtest/link.h"

extern struct dtest_options {
	uint64_t size, writes, signal_every, increment;
	bool poll, cno, timings, one_way, write_only, ping_pong, check_data, sweep;
} options;

extern struct dtest {
	struct link link;
	struct buffer out;   /* what we write and send */
	struct buffer in;    /* where the peer writes, and where reads and messages land */
	struct buffer offer; /* what the peer reads; then a second place for messages */
} dtest;

/* dtest_transfers.c: the phases of the default test, in order. */
bool write_phase(void);
bool read_phase(void);
bool message_phase(void);

/* Posts write number "round" of options.writes, signalled as -S asks, once there is room. */
bool post_write(size_t size, uint64_t round);

/* dtest_ping_pong.c: -W and -D. */
size_t ping_pong_largest_size(void);
bool ping_pong_phase(void);

#endif
