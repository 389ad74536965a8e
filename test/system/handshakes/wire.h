/* The message of scm and ucm, written out again so that these cases do not trust the product's. */
#ifndef TEST_SYSTEM_HANDSHAKES_WIRE_H
#define TEST_SYSTEM_HANDSHAKES_WIRE_H

#include <arpa/inet.h>
#include <stddef.h>
#include <stdint.h>

enum {
	REQ = 1,
	REP,
	REJ_USER,
	REJ_CM,
	RTU,
	DREQ,
	DREP
};

/* Numbers are big-endian. */
struct wire_address {
	uint16_t family, lid;
	uint32_t qp;
	uint8_t gid[16], spare[3], type;
};

struct wire_message {
	uint16_t version, operation, source_port, target_port;
	uint32_t source_qp, target_qp;
	uint16_t size, padding;
	uint32_t source_id, target_id;
	uint8_t reads_in, high_ports[2], repeats, mtu, spare[3];
	struct wire_address endpoint, second;
	uint8_t unused[56];
	uint8_t rest[4096 - 148];
};

enum {
	HEADER = offsetof(struct wire_message, rest)
};

_Static_assert(HEADER == 148, "the header has no holes");

static inline struct wire_message wire_message(uint16_t version, uint16_t operation, uint16_t size)
{
	return (struct wire_message){ htons(version), htons(operation), .size = htons(size),
				      .endpoint.type = 2 };
}

#endif
