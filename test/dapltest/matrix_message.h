/* What the two ends of the matrix say to each other. No I/O happens here. */
#ifndef TEST_DAPLTEST_MATRIX_MESSAGE_H
#define TEST_DAPLTEST_MATRIX_MESSAGE_H

#include "test/dapltest/matrix_case.h"
#include "test/dapltest/protocol.h"

enum message_kind {
	MESSAGE_CASE = 1,
	MESSAGE_READY,
	MESSAGE_STEP,
	MESSAGE_VERDICT,
	MESSAGE_END,
};

/* Little-endian. MATRIX_VERSION covers this, and all that the two ends do in a case. */
struct message {
	uint32_t kind;
	uint32_t family, values[AXES], seed; /* of a case */
	uint32_t qualifier;                  /* when ready */
	uint8_t memory[MEMORY_ENTRY_SIZE];   /* of a case, and when ready */
	uint32_t verdict;
	char cause[CAUSE_SIZE];
};

struct message encode_case(const struct matrix_case *spec, uint32_t seed,
			   const DAT_RMR_TRIPLET *memory);
/* Returns why the message is not a case that can be run, or NULL. */
const char *decode_case(const struct message *message, struct matrix_case *spec, uint32_t *seed,
			DAT_RMR_TRIPLET *memory);

/* Any verdict but a pass comes with a cause that is not empty. */
enum verdict decode_verdict(const struct message *message, char cause[CAUSE_SIZE]);

#endif
