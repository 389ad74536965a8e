/* What the matrix's transfer and datagram cases share: their shape, queues and payloads. */
#ifndef TEST_DAPLTEST_MATRIX_TRAFFIC_H
#define TEST_DAPLTEST_MATRIX_TRAFFIC_H

#include "test/dapltest/matrix_completion.h"

enum {
	TURNS = 2
};

struct traffic {
	uint32_t segments, segment_size, bytes;
	unsigned width, turn;
	struct notifier notifier;
	struct evds evds;
	DAT_SRQ_HANDLE srq;
	struct buffer memory;
	uint8_t *scratch; /* holds the latest payload */
};

/* Has the case's shape, and nothing made yet. */
struct traffic traffic_of(const struct trial *trial);

/* Numbers this turn's message on a lane, from this end or the other. Both ends agree on it. */
uint32_t traffic_serial(const struct traffic *traffic, const struct trial *trial, bool ours,
			unsigned lane);

/* Fills the scratch memory. No byte is zero, as memory starts, so a missing one shows. */
uint8_t *traffic_payload(struct traffic *traffic, size_t size, uint32_t seed, unsigned lane);

#endif
