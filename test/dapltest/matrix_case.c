#include "test/dapltest/matrix_case.h"

#include "test/dapltest/command.h"

#include <stdio.h>

enum {
	MAX_CASE_BYTES = 1 << 28,
	SMALLEST_MTU = 256,
};

#define TRANSFERS [FAMILY_TRANSFER] = true
#define CONNECTIONS [FAMILY_CONNECTION] = true
#define DATAGRAMS [FAMILY_DATAGRAM] = true

const char *const family_keys[FAMILIES] = { "transfers", "connections", "datagrams" };

const struct axis_spec axes[AXES] = {
	[AXIS_OPERATION] = { "operation", .belongs_to = { TRANSFERS },
			     .words = { "send", "write", "read", "write_immediate", "fetch_add",
					"compare_swap" },
			     .max = OPERATION_COMPARE_SWAP },
	[AXIS_COMPLETION] = { "completion", .belongs_to = { TRANSFERS, DATAGRAMS },
			      .words = { "poll", "wait", "cno", "descriptor", "memory" },
			      .max = COMPLETION_MEMORY },
	[AXIS_SIZE] = { "size", .belongs_to = { TRANSFERS, DATAGRAMS }, .min = 1,
			.max = MAX_CASE_BYTES,
			.usual = { [FAMILY_TRANSFER] = USUAL_SEGMENT_SIZE,
				   [FAMILY_DATAGRAM] = SMALLEST_MTU } },
	[AXIS_SEGMENTS] = { "segments", .belongs_to = { TRANSFERS, DATAGRAMS }, .min = 1,
			    .max = MAX_SEGMENTS,
			    .usual = { [FAMILY_TRANSFER] = 1, [FAMILY_DATAGRAM] = 1 } },
	[AXIS_ENDPOINTS] = { "endpoints", .belongs_to = { TRANSFERS, DATAGRAMS }, .min = 1,
			     .max = MAX_CASE_ENDPOINTS,
			     .usual = { [FAMILY_TRANSFER] = 1, [FAMILY_DATAGRAM] = 1 } },
	[AXIS_RECEIVE_QUEUE] = { "receive_queue", .belongs_to = { TRANSFERS, DATAGRAMS },
				 .words = { "own", "shared" }, .max = QUEUE_SHARED },
	[AXIS_OUTCOME] = { "outcome", .belongs_to = { CONNECTIONS },
			   .words = { "accept", "reject", "timeout", "cancel" },
			   .max = OUTCOME_CANCEL },
	[AXIS_PRIVATE_DATA] = { "private_data", .belongs_to = { CONNECTIONS, DATAGRAMS },
				.max = MAX_PRIVATE_DATA },
	[AXIS_END] = { "end", .belongs_to = { CONNECTIONS }, .words = { "graceful", "abrupt" },
		       .max = END_ABRUPT },
};

/* Nobody disconnects after a reject or a timeout. */
static bool has_ending(const struct matrix_case *chosen)
{
	return chosen->values[AXIS_OUTCOME] == OUTCOME_ACCEPT ||
	       chosen->values[AXIS_OUTCOME] == OUTCOME_CANCEL;
}

void case_normalise(struct matrix_case *chosen)
{
	if (chosen->family == FAMILY_TRANSFER &&
	    operation_is_atomic(chosen->values[AXIS_OPERATION])) {
		chosen->values[AXIS_SIZE] = sizeof(uint64_t);
		chosen->values[AXIS_SEGMENTS] = 1;
	}
	if (!has_ending(chosen))
		chosen->values[AXIS_END] = 0;
}

const char *case_problem(const struct matrix_case *chosen)
{
	const uint32_t *values = chosen->values;

	if (chosen->family >= FAMILIES)
		return "the case is of an unknown kind";
	for (int axis = 0; axis < AXES; axis++)
		if (axes[axis].belongs_to[chosen->family]
			    ? values[axis] < axes[axis].min || values[axis] > axes[axis].max
			    : values[axis] != 0)
			return "the case has a value that is out of range";
	if ((uint64_t)values[AXIS_SIZE] * values[AXIS_SEGMENTS] * values[AXIS_ENDPOINTS] >
	    MAX_CASE_BYTES)
		return "size times segments times endpoints may be at most 268435456";
	return NULL;
}

static const char *word(const struct matrix_case *chosen, enum axis axis)
{
	return axes[axis].words[chosen->values[axis]];
}

const char *case_name(const struct matrix_case *chosen)
{
	static _Thread_local char name[CASE_NAME_SIZE];
	const uint32_t *values = chosen->values;

	if (chosen->family == FAMILY_TRANSFER)
		snprintf(name, sizeof(name), "%s/%s/%ux%u/ep%u/%s", word(chosen, AXIS_OPERATION),
			 word(chosen, AXIS_COMPLETION), values[AXIS_SIZE], values[AXIS_SEGMENTS],
			 values[AXIS_ENDPOINTS], word(chosen, AXIS_RECEIVE_QUEUE));
	else if (chosen->family == FAMILY_DATAGRAM)
		snprintf(name, sizeof(name), "datagram/%s/%ux%u/ep%u/%s/data%u",
			 word(chosen, AXIS_COMPLETION), values[AXIS_SIZE], values[AXIS_SEGMENTS],
			 values[AXIS_ENDPOINTS], word(chosen, AXIS_RECEIVE_QUEUE),
			 values[AXIS_PRIVATE_DATA]);
	else
		snprintf(name, sizeof(name), "%s/data%u%s%s", word(chosen, AXIS_OUTCOME),
			 values[AXIS_PRIVATE_DATA], has_ending(chosen) ? "/" : "",
			 has_ending(chosen) ? word(chosen, AXIS_END) : "");
	return name;
}

uint32_t case_seed(const struct matrix_case *chosen, uint32_t run_seed)
{
	const uint32_t odd = 0x01000193;
	uint32_t seed = run_seed;

	for (int axis = 0; axis < AXES; axis++)
		seed = (seed ^ chosen->values[axis]) * odd;
	return seed;
}

const char *result_words(const struct case_result *result)
{
	static _Thread_local char words[2 * CAUSE_SIZE + 32];
	bool client = result->client[0], server = result->server[0];

	snprintf(words, sizeof(words), "%s%s%s%s%s", client ? "client: " : "", result->client,
		 client && server ? "; " : "", server ? "server: " : "", result->server);
	return client || server ? words : NULL;
}
