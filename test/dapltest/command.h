/* What a client asks of a server: the same whether it came from a command line or off the wire. */
#ifndef TEST_DAPLTEST_COMMAND_H
#define TEST_DAPLTEST_COMMAND_H

#include <stdbool.h>
#include <stdint.h>

enum {
	MAX_OPERATIONS = 100,
	VALIDATION_OPERATIONS = 3, /* that -V appends */
	MAX_THREADS = 1024,
	MAX_CONNECTIONS = 2048,
	MAX_SEGMENTS = 1024,
	MAX_OPERATION_BYTES = 1 << 30,
	USUAL_SEGMENT_SIZE = 4096,
};

/* The values of these two travel on the wire. */
enum request {
	REQUEST_TRANSACTION = 1,
	REQUEST_PERFORMANCE = 2,
	REQUEST_QUIT = 4,
	REQUEST_MATRIX = 0x100, /* ours alone */
};

enum operation_kind {
	RDMA_READ,
	RDMA_WRITE,
	SEND_RECEIVE,
};

struct operation {
	bool by_server;
	enum operation_kind kind;
	uint32_t segments, segment_size;
	bool reap_late; /* a send's completion is taken after the next receive */
};

struct command {
	enum request request;
	bool client_is_little_endian, server_is_little_endian;
	uint64_t iterations, threads, endpoints; /* endpoints in each thread */
	uint64_t pipeline;                       /* 0 for as deep as allowed */
	bool validate, poll, use_cno, reserve;
	uint32_t operation_count;
	struct operation operations[MAX_OPERATIONS];
};

/* "RR", "RW" and "SR", by kind. */
extern const char *const operation_names[SEND_RECEIVE + 1];

static inline uint64_t operation_bytes(const struct operation *operation)
{
	return (uint64_t)operation->segments * operation->segment_size;
}

/* Appends the operations between which each side checks its data. False if there is no room. */
bool command_add_validation(struct command *command);

/* Returns why the command is invalid on any host, or NULL if it is valid. */
const char *command_problem(const struct command *command);

#endif
