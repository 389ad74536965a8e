#include "test/dapltest/protocol.h"

#include "test/dapltest/settings.h"
#include "tools/lib/report.h"

#include <stdio.h>
#include <string.h>

enum {
	PROTOCOL_VERSION = 6,
	/* Our own addition: an answer with this version carries the reason for a refusal. */
	REFUSAL_VERSION = 0,
	/* The command of a matrix is this number alone. */
	MATRIX_VERSION = 1,
	NAME_SIZE = 256,
};

/* Numbers are little-endian, but for those marked "raw", which stay in the sender's order. */
struct wire_client_info {
	uint32_t version, is_little_endian, request, connections;
};

struct wire_answer {
	uint32_t version, is_little_endian, first_qualifier;
	char refusal[REASON_SIZE];
};

struct wire_operation {
	uint32_t by_server, kind, segments, segment_size, reap_late;
};

struct __attribute__((packed)) wire_transaction {
	uint32_t version, raw_is_little_endian;
	char server[NAME_SIZE];
	uint32_t iterations, threads, endpoints, use_cno, reserve, debug, validate, raw_poll;
	uint64_t raw_qualifier;
	char adapter[NAME_SIZE];
	uint32_t qos, operation_count;
	struct wire_operation operations[MAX_OPERATIONS];
};

struct __attribute__((packed)) wire_performance {
	uint32_t version, raw_is_little_endian;
	char server[NAME_SIZE], adapter[NAME_SIZE];
	uint32_t qos, debug, raw_poll, iterations, raw_pipeline;
	uint32_t kind, segment_size, segments, unused;
	uint64_t raw_qualifier;
};

struct __attribute__((packed)) wire_quit {
	char server[NAME_SIZE], adapter[NAME_SIZE];
	uint32_t raw_debug, raw_qos;
	uint64_t raw_qualifier;
};

struct __attribute__((packed)) wire_memory {
	uint32_t rmr_context;
	uint64_t address;
};

_Static_assert(offsetof(struct wire_transaction, operations) == 568, "the wire format");
_Static_assert(offsetof(struct wire_performance, raw_qualifier) == 556, "the wire format");
_Static_assert(sizeof(struct wire_memory) == MEMORY_ENTRY_SIZE, "the wire format");

static void put(uint8_t *message, const void *wire, size_t size)
{
	memset(message, 0, CONTROL_MESSAGE_SIZE);
	memcpy(message, wire, size);
}

static void put_names(char *server_field, char *adapter_field, const char *adapter)
{
	snprintf(server_field, NAME_SIZE, "%s", settings.server ? settings.server : "");
	snprintf(adapter_field, NAME_SIZE, "%s", adapter);
}

void encode_client_info(uint8_t *message, const struct command *command)
{
	uint64_t connections = command->threads * command->endpoints;
	const struct wire_client_info wire = {
		htole32(PROTOCOL_VERSION),
		htole32(HOST_IS_LITTLE_ENDIAN),
		htole32(command->request),
		htole32(command->request == REQUEST_QUIT ? 0 : (uint32_t)connections),
	};

	put(message, &wire, sizeof(wire));
}

const char *decode_client_info(const uint8_t *message, struct command *command)
{
	struct wire_client_info wire;

	memcpy(&wire, message, sizeof(wire));
	*command = (struct command){
		.request = (enum request)le32toh(wire.request),
		.client_is_little_endian = wire.is_little_endian,
		.server_is_little_endian = HOST_IS_LITTLE_ENDIAN,
	};
	if (le32toh(wire.version) != PROTOCOL_VERSION)
		return "the client does not speak version 6 of dapltest's protocol";
	switch (command->request) {
	case REQUEST_TRANSACTION:
	case REQUEST_PERFORMANCE:
	case REQUEST_QUIT:
	case REQUEST_MATRIX:
		return NULL;
	default:
		return "the client asks for a test that this server does not know";
	}
}

static void encode_transaction(uint8_t *message, const struct command *command, const char *adapter)
{
	struct wire_transaction wire = {
		.version = htole32(PROTOCOL_VERSION),
		.raw_is_little_endian = HOST_IS_LITTLE_ENDIAN,
		.iterations = htole32((uint32_t)command->iterations),
		.threads = htole32((uint32_t)command->threads),
		.endpoints = htole32((uint32_t)command->endpoints),
		.use_cno = htole32(command->use_cno),
		.reserve = htole32(command->reserve),
		.debug = htole32(report_verbose),
		.validate = htole32(command->validate),
		.raw_poll = command->poll,
		.raw_qualifier = settings.qualifier,
		.qos = htole32(settings.qos),
		.operation_count = htole32(command->operation_count),
	};

	put_names(wire.server, wire.adapter, adapter);
	for (uint32_t i = 0; i < command->operation_count; i++) {
		const struct operation *operation = &command->operations[i];

		wire.operations[i] = (struct wire_operation){
			htole32(operation->by_server), htole32(operation->kind),
			htole32(operation->segments),  htole32(operation->segment_size),
			htole32(operation->reap_late),
		};
	}
	put(message, &wire, sizeof(wire));
}

static void decode_transaction(const uint8_t *message, struct command *command)
{
	struct wire_transaction wire;

	memcpy(&wire, message, sizeof(wire));
	command->iterations = le32toh(wire.iterations);
	command->threads = le32toh(wire.threads);
	command->endpoints = le32toh(wire.endpoints);
	command->use_cno = wire.use_cno;
	command->reserve = wire.reserve;
	command->validate = wire.validate;
	command->poll = wire.raw_poll;
	command->operation_count = le32toh(wire.operation_count);
	for (size_t i = 0; i < MAX_OPERATIONS; i++) {
		const struct wire_operation operation = wire.operations[i];

		command->operations[i] = (struct operation){
			operation.by_server,         (enum operation_kind)le32toh(operation.kind),
			le32toh(operation.segments), le32toh(operation.segment_size),
			operation.reap_late,
		};
	}
}

static void encode_performance(uint8_t *message, const struct command *command, const char *adapter)
{
	struct wire_performance wire = {
		.version = htole32(PROTOCOL_VERSION),
		.raw_is_little_endian = HOST_IS_LITTLE_ENDIAN,
		.qos = htole32(settings.qos),
		.debug = htole32(report_verbose),
		.raw_poll = command->poll,
		.iterations = htole32((uint32_t)command->iterations),
		.raw_pipeline = command->pipeline ? (uint32_t)command->pipeline : UINT32_MAX,
		.kind = htole32(command->operations[0].kind),
		.segment_size = htole32(command->operations[0].segment_size),
		.segments = htole32(command->operations[0].segments),
		.raw_qualifier = settings.qualifier,
	};

	put_names(wire.server, wire.adapter, adapter);
	put(message, &wire, sizeof(wire));
}

/* The server only lends its memory, so it needs little of this. */
static void decode_performance(const uint8_t *message, struct command *command)
{
	struct wire_performance wire;

	memcpy(&wire, message, sizeof(wire));
	command->iterations = le32toh(wire.iterations);
	command->threads = command->endpoints = command->operation_count = 1;
	command->operations[0] = (struct operation){
		.kind = (enum operation_kind)le32toh(wire.kind),
		.segments = le32toh(wire.segments),
		.segment_size = le32toh(wire.segment_size),
	};
}

static void encode_quit(uint8_t *message, const char *adapter)
{
	struct wire_quit wire = { .raw_debug = report_verbose,
				  .raw_qos = settings.qos,
				  .raw_qualifier = settings.qualifier };

	put_names(wire.server, wire.adapter, adapter);
	put(message, &wire, sizeof(wire));
}

void encode_command(uint8_t *message, const struct command *command, const char *adapter)
{
	if (command->request == REQUEST_TRANSACTION)
		encode_transaction(message, command, adapter);
	else if (command->request == REQUEST_PERFORMANCE)
		encode_performance(message, command, adapter);
	else if (command->request == REQUEST_MATRIX)
		put(message, &(uint32_t){ htole32(MATRIX_VERSION) }, sizeof(uint32_t));
	else
		encode_quit(message, adapter);
}

const char *decode_command(const uint8_t *message, struct command *command)
{
	uint32_t version;

	memcpy(&version, message, sizeof(version));
	if (command->request == REQUEST_MATRIX && le32toh(version) != MATRIX_VERSION)
		return "this server runs only version 1 of the matrix";
	if (command->request == REQUEST_TRANSACTION)
		decode_transaction(message, command);
	else if (command->request == REQUEST_PERFORMANCE)
		decode_performance(message, command);
	return command_problem(command);
}

void encode_answer(uint8_t *message, const struct answer *answer)
{
	struct wire_answer wire = {
		.version = htole32(answer->refusal[0] ? REFUSAL_VERSION : PROTOCOL_VERSION),
		.is_little_endian = htole32(HOST_IS_LITTLE_ENDIAN),
		.first_qualifier = htole32(answer->first_qualifier),
	};

	snprintf(wire.refusal, sizeof(wire.refusal), "%s", answer->refusal);
	put(message, &wire, sizeof(wire));
}

const char *decode_answer(const uint8_t *message, struct answer *answer)
{
	struct wire_answer wire;

	memcpy(&wire, message, sizeof(wire));
	*answer = (struct answer){ .is_little_endian = wire.is_little_endian,
				   .first_qualifier = le32toh(wire.first_qualifier) };
	if (le32toh(wire.version) == PROTOCOL_VERSION)
		return NULL;
	if (le32toh(wire.version) != REFUSAL_VERSION || !wire.refusal[0])
		return "the server does not speak version 6 of dapltest's protocol";
	memcpy(answer->refusal, wire.refusal, sizeof(wire.refusal) - 1);
	return NULL;
}

void encode_identity(uint8_t *message, const struct identity *identity)
{
	memcpy(message + IDENTITY_OFFSET, identity, sizeof(*identity));
}

void encode_memory(uint8_t *entry, bool little_endian, const DAT_RMR_TRIPLET *memory)
{
	const struct wire_memory wire = {
		little_endian ? htole32(memory->rmr_context) : htobe32(memory->rmr_context),
		little_endian ? htole64(memory->virtual_address) : htobe64(memory->virtual_address),
	};

	memcpy(entry, &wire, sizeof(wire));
}

DAT_RMR_TRIPLET decode_memory(const uint8_t *entry, bool little_endian, uint64_t length)
{
	struct wire_memory wire;

	memcpy(&wire, entry, sizeof(wire));
	return (DAT_RMR_TRIPLET){
		.virtual_address = little_endian ? le64toh(wire.address) : be64toh(wire.address),
		.segment_length = (DAT_SEG_LENGTH)length,
		.rmr_context =
			little_endian ? le32toh(wire.rmr_context) : be32toh(wire.rmr_context),
	};
}
