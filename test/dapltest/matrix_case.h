/* One case of the test matrix: a value on each axis, and what came of running it. */
#ifndef TEST_DAPLTEST_MATRIX_CASE_H
#define TEST_DAPLTEST_MATRIX_CASE_H

#include <stdbool.h>
#include <stdint.h>

/* The values of all these enumerations travel on the wire. */
enum family {
	FAMILY_TRANSFER,
	FAMILY_CONNECTION,
	FAMILY_DATAGRAM,
	FAMILIES
};

enum axis {
	AXIS_OPERATION,
	AXIS_COMPLETION,
	AXIS_SIZE,
	AXIS_SEGMENTS,
	AXIS_ENDPOINTS,
	AXIS_RECEIVE_QUEUE,
	AXIS_OUTCOME,
	AXIS_PRIVATE_DATA,
	AXIS_END,
	AXES
};

enum matrix_operation {
	OPERATION_SEND,
	OPERATION_WRITE,
	OPERATION_READ,
	OPERATION_WRITE_IMMEDIATE,
	OPERATION_FETCH_ADD,
	OPERATION_COMPARE_SWAP,
};

enum completion_mode {
	COMPLETION_POLL,
	COMPLETION_WAIT,
	COMPLETION_CNO,
	COMPLETION_DESCRIPTOR,
	COMPLETION_MEMORY,
};

enum receive_queue {
	QUEUE_OWN,
	QUEUE_SHARED
};

enum outcome {
	OUTCOME_ACCEPT,
	OUTCOME_REJECT,
	OUTCOME_TIMEOUT,
	OUTCOME_CANCEL,
};

enum ending {
	END_GRACEFUL,
	END_ABRUPT
};

enum verdict {
	VERDICT_NOT_RUN,
	VERDICT_PASSED,
	VERDICT_FAILED,
	VERDICT_SKIPPED,
	VERDICTS
};

enum {
	MAX_AXIS_WORDS = 6,
	MAX_CASE_ENDPOINTS = 128,
	MAX_PRIVATE_DATA = 4096,
	CASE_NAME_SIZE = 80,
	CAUSE_SIZE = 256,
};

/* An axis takes either numbers or words. A word's value is its index. */
struct axis_spec {
	const char *key;
	const char *words[MAX_AXIS_WORDS + 1];
	bool belongs_to[FAMILIES];
	uint32_t min, max;
	uint32_t usual[FAMILIES];
};

extern const struct axis_spec axes[AXES];
/* Their keys in a plan. */
extern const char *const family_keys[FAMILIES];

struct matrix_case {
	enum family family;
	uint32_t values[AXES]; /* those that the family lacks are 0 */
};

struct case_result {
	enum verdict verdict;
	double seconds;
	char client[CAUSE_SIZE], server[CAUSE_SIZE]; /* why that end failed or skipped */
};

static inline bool operation_is_atomic(enum matrix_operation operation)
{
	return operation == OPERATION_FETCH_ADD || operation == OPERATION_COMPARE_SWAP;
}

/* Fixes the axes that mean nothing to this case, such as the size of an atomic. */
void case_normalise(struct matrix_case *chosen);

/* Returns why a normalised case is invalid on any host, or NULL if it is valid. */
const char *case_problem(const struct matrix_case *chosen);

/*
 * "send/poll/4096x2/ep3/shared", "accept/data48/graceful" or "datagram/poll/256x1/ep1/own/data0".
 * Valid until this thread's next use.
 */
const char *case_name(const struct matrix_case *chosen);

/* Depends only on its arguments, so a case moves the same bytes whichever others run. */
uint32_t case_seed(const struct matrix_case *chosen, uint32_t run_seed);

/* Both ends' causes as one text, or NULL. Valid until this thread's next use. */
const char *result_words(const struct case_result *result);

#endif
