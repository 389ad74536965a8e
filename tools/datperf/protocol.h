/*
 * What datperf's ends say. Each measure has a connection of its own:
 *
 *	1. The client connects with a greeting. The server accepts, or rejects with a refusal.
 *	2. The client asks with an order, and nudges. The answer is a refusal, or REFUSAL_NONE.
 *	3. Both run the measure, if the order has one, and exchange one more pair of notes.
 *	4. The client disconnects.
 *
 * The first order has no measure. In its place the two trade their identities.
 */
#ifndef TOOLS_DATPERF_PROTOCOL_H
#define TOOLS_DATPERF_PROTOCOL_H

#include "tools/datperf/plan.h"
#include "tools/lib/client.h"
#include "tools/measure/talk.h"

#define SIGNATURE "datperf"

enum {
	PROTOCOL_VERSION = 1
};

enum refusal {
	REFUSAL_NONE,
	REFUSAL_STRANGER,
	REFUSAL_VERSION,
	REFUSAL_BUSY,
	REFUSAL_ORDER,
	REFUSAL_SIZE,
};

/* The private data of a connect, and of a reject. */
struct greeting {
	char signature[sizeof(SIGNATURE)];
	uint8_t version;
	uint8_t refusal;
	uint8_t client[6]; /* random, and the same throughout a run */
};

struct order {
	enum task task;
	struct trial trial; /* without its seconds, which only the client watches */
	bool waits;
};

struct greeting greeting_make(enum refusal refusal);
/* False unless the data begins with a greeting, of any version. */
bool greeting_read(const void *data, DAT_COUNT size, struct greeting *greeting);

struct note order_encode(const struct order *order);
enum refusal order_decode(const struct note *note, const struct adapter *adapter,
			  struct order *order);

/* Tells the peer what this end runs on, and notes its answer. */
void trade_identities(bool is_server);

bool adapter_can_carry(const struct adapter *adapter, const struct trial *trial);
const char *refusal_words(uint64_t refusal);

#endif
