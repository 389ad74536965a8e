/* The messages of OFA DAPL's dapltest, version 6. No I/O happens here. */
#ifndef TEST_DAPLTEST_PROTOCOL_H
#define TEST_DAPLTEST_PROTOCOL_H

#include "test/dapltest/command.h"
#include "tools/lib/call.h"
#include "tools/lib/identity.h"

#include <endian.h>

enum {
	CONTROL_MESSAGE_SIZE = 8192,
	MEMORY_ENTRY_SIZE = 12,
	REASON_SIZE = 512,
	IDENTITY_OFFSET = CONTROL_MESSAGE_SIZE - sizeof(struct identity),
};

#define HOST_IS_LITTLE_ENDIAN (__BYTE_ORDER == __LITTLE_ENDIAN)

/* A server's reply to a command. */
/* The answer to a request for the matrix has these flags in place of a qualifier. */
enum {
	MATRIX_HAS_DATAGRAMS = 1
};

struct answer {
	bool is_little_endian;
	uint32_t first_qualifier;
	char refusal[REASON_SIZE]; /* empty if the test will run */
};

/* Each message is CONTROL_MESSAGE_SIZE bytes. A decoder returns why it is not valid, or NULL. */
void encode_client_info(uint8_t *message, const struct command *command);
const char *decode_client_info(const uint8_t *message, struct command *command);
void encode_command(uint8_t *message, const struct command *command, const char *adapter);
const char *decode_command(const uint8_t *message, struct command *command);
void encode_answer(uint8_t *message, const struct answer *answer);
const char *decode_answer(const uint8_t *message, struct answer *answer);

/* Between two dapltests of ours, the client's info and the answer end with the sender's identity.
 */
void encode_identity(uint8_t *message, const struct identity *identity);

/* Where RDMA may reach, in the byte order that the test prescribes. The length does not travel. */
void encode_memory(uint8_t *entry, bool little_endian, const DAT_RMR_TRIPLET *memory);
DAT_RMR_TRIPLET decode_memory(const uint8_t *entry, bool little_endian, uint64_t length);

#endif
