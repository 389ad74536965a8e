#include "test/dapltest/matrix_message.h"

#include <stdio.h>

struct message encode_case(const struct matrix_case *spec, uint32_t seed,
			   const DAT_RMR_TRIPLET *memory)
{
	struct message message = { .kind = htole32(MESSAGE_CASE),
				   .family = htole32(spec->family),
				   .seed = htole32(seed) };

	for (int axis = 0; axis < AXES; axis++)
		message.values[axis] = htole32(spec->values[axis]);
	encode_memory(message.memory, true, memory);
	return message;
}

const char *decode_case(const struct message *message, struct matrix_case *spec, uint32_t *seed,
			DAT_RMR_TRIPLET *memory)
{
	spec->family = (enum family)le32toh(message->family);
	for (int axis = 0; axis < AXES; axis++)
		spec->values[axis] = le32toh(message->values[axis]);
	case_normalise(spec);
	*seed = le32toh(message->seed);
	*memory = decode_memory(message->memory, true, 0);
	if (le32toh(message->kind) != MESSAGE_CASE)
		return "another message came in place of a case";
	return case_problem(spec);
}

enum verdict decode_verdict(const struct message *message, char cause[CAUSE_SIZE])
{
	enum verdict verdict = (enum verdict)le32toh(message->verdict);

	if (verdict != VERDICT_PASSED)
		snprintf(cause, CAUSE_SIZE, "%.*s", CAUSE_SIZE - 1,
			 message->cause[0] ? message->cause : "stopped");
	return verdict;
}
