/* What the contenders on UCX and libfabric share. */
#ifndef TEST_BENCH_PEERS_H
#define TEST_BENCH_PEERS_H

#include "test/bench/bench.h"

/* Completions that the library has reported, and that stack_poll has yet to hand out. */
extern unsigned int unreaped_sends, unreaped_receives;

/* Polls the library once, and adds to those. */
void peer_progress(void);

#endif
