#include "tools/datperf/protocol.h"

#include "tools/lib/ends.h"

#include <endian.h>

enum word {
	WORD_TASK,
	WORD_OPERATION,
	WORD_DIRECTION,
	WORD_SIZE,
	WORD_WARM_UP,
	WORD_COUNT,
	WORD_WINDOW,
	WORD_FLAGS,
};

enum {
	FLAG_CHECKS = 1,
	FLAG_WAITS = 2,
};

struct greeting greeting_make(enum refusal refusal)
{
	return (struct greeting){ SIGNATURE, PROTOCOL_VERSION, (uint8_t)refusal, { 0 } };
}

bool greeting_read(const void *data, DAT_COUNT size, struct greeting *greeting)
{
	/* InfiniBand pads private data, so there may be more. */
	if (!data || size < (DAT_COUNT)sizeof(*greeting))
		return false;
	memcpy(greeting, data, sizeof(*greeting));
	return memcmp(greeting->signature, SIGNATURE, sizeof(SIGNATURE)) == 0;
}

struct note order_encode(const struct order *order)
{
	const struct trial *trial = &order->trial;

	return (struct note){ { order->task, trial->operation, trial->direction, trial->size,
				trial->warm_up, trial->count, trial->window,
				(trial->checks ? FLAG_CHECKS : 0) |
					(order->waits ? FLAG_WAITS : 0) } };
}

enum refusal order_decode(const struct note *note, const struct adapter *adapter,
			  struct order *order)
{
	static const struct note most = { { TASKS - 1, OPERATION_READ, BOTH_WAYS, MAX_SIZE,
					    MAX_COUNT, MAX_COUNT, MAX_WINDOW,
					    FLAG_CHECKS | FLAG_WAITS } };
	const uint64_t *words = note->words;

	for (int i = 0; i < NOTE_WORDS; i++)
		if (words[i] > most.words[i])
			return REFUSAL_ORDER;
	*order = (struct order){ .task = (enum task)words[WORD_TASK],
				 .trial = { .operation = (enum operation)words[WORD_OPERATION],
					    .direction = (enum direction)words[WORD_DIRECTION],
					    .size = (uint32_t)words[WORD_SIZE],
					    .warm_up = words[WORD_WARM_UP],
					    .count = words[WORD_COUNT],
					    .window = (uint32_t)words[WORD_WINDOW],
					    .checks = words[WORD_FLAGS] & FLAG_CHECKS },
				 .waits = words[WORD_FLAGS] & FLAG_WAITS };
	if (order->task <= TASK_BANDWIDTH && !order->trial.size)
		return REFUSAL_ORDER;
	return adapter_can_carry(adapter, &order->trial) ? REFUSAL_NONE : REFUSAL_SIZE;
}

/* A note is made of numbers, and text must not be swapped with them. It undoes itself. */
static struct note as_text(struct note note)
{
	for (int i = 0; i < NOTE_WORDS; i++)
		note.words[i] = htole64(note.words[i]);
	return note;
}

void trade_identities(bool is_server)
{
	struct note parts[sizeof(struct identity) / sizeof(struct note)];

	_Static_assert(sizeof(parts) == sizeof(struct identity), "it fills whole notes");
	memcpy(parts, ends_own(), sizeof(parts));
	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
		const struct note own = as_text(parts[i]);

		parts[i] = as_text(is_server ? talk_hear() : talk_ask(own));
		if (is_server)
			talk_answer(own);
	}
	ends_hear_peer(parts);
}

bool adapter_can_carry(const struct adapter *adapter, const struct trial *trial)
{
	return trial->size <= (trial->operation == OPERATION_SEND ? adapter->limits.max_message_size
								  : adapter->limits.max_rdma_size);
}

const char *refusal_words(uint64_t refusal)
{
	switch (refusal) {
	case REFUSAL_STRANGER:
		return "the caller is not datperf";
	case REFUSAL_VERSION:
		return "the two ends are different versions of datperf";
	case REFUSAL_BUSY:
		return "the server is busy with another client";
	case REFUSAL_SIZE:
		return "the size is too large for the server's adapter";
	default:
		return "the server cannot run such a measure";
	}
}
