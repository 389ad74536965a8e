/* A parallel job: processes on one host, with shared memory in place of a process manager. */
#ifndef TEST_SYSTEM_CONSUMERS_JOB_H
#define TEST_SYSTEM_CONSUMERS_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/lib/report.h"

enum {
	JOB_MAX_RANKS = 8,
	JOB_PATIENCE_US = 90 * 1000 * 1000
};

extern struct job {
	char *adapter;
	char **arguments; /* those after the adapter */
	int rank;
	int size;
	void *board; /* zeroed at the start, and shared by all ranks */
} job;

#define for_each_peer(peer)                              \
	for (int(peer) = 0; (peer) < job.size; (peer)++) \
		if ((peer) != job.rank)

/* Runs the function in `size` processes, and ends the program if one of them fails. */
void job_run(int size, size_t board_size, void (*rank_main)(void));
void job_barrier(void);

/* For the body of a polling loop. It gives way, and ends the process once the job is overdue. */
void job_poll(const char *awaited);

/* Ends the process as a failure, which has been reported. */
__attribute__((noreturn)) void job_abort(void);

#define CHECK(condition)       \
	((condition) ? (void)0 \
		     : (fail("%s:%d: not true: %s", __FILE__, __LINE__, #condition), job_abort()))

/* A seed for the data of each message of a job. */
uint64_t message_seed(int from, int to, unsigned int number);
void message_check(const uint8_t *bytes, size_t size, uint64_t seed);

/* As pattern_fill, but the last byte is never 0, so that a receiver can poll it. */
void marked_fill(uint8_t *bytes, size_t size, uint64_t seed);

/*
 * Polls the last byte with no DAT call, checks the message and clears it. If `in_order`, the rest
 * must be there by then. Soft-RoCE does not promise that, as it places a packet with memcpy.
 */
void marked_await(uint8_t *bytes, size_t size, uint64_t seed, bool in_order);

#endif
