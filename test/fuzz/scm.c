/*
 * Fuzzes the readers of scm's stream. The first byte of an input chooses the reader, and the rest
 * is the stream. A reader sees only what has come so far, so every way of splitting the stream is
 * covered by trying each of its beginnings.
 */
#include <string.h>
#include <sys/param.h>

#include "dapl/verbs/cm/scm/frame.h"
#include "test/fuzz/fuzz.h"

enum reader {
	REQUEST,
	ANSWER,
	ANSWER_TO_PADDED,
	CONFIRMATION,
	READERS
};

struct result {
	enum frame_verdict verdict;
	struct message message;
	struct frame again; /* the message, written out */
};

static enum frame_verdict apply(enum reader reader, const struct frame *frame, bool is_closed,
				struct message *message)
{
	if (reader == REQUEST)
		return frame_read_request(frame, message);
	if (reader == CONFIRMATION)
		return frame_read_ready(frame);
	return frame_read_answer(frame, reader == ANSWER ? VERSION_CURRENT : VERSION_PADDED,
				 is_closed, message);
}

/* The bytes that have not come differ with `size`, so a reader that looks at them is caught. */
static struct result read_start(enum reader reader, const uint8_t *stream, size_t size,
				bool is_closed)
{
	struct frame frame = { .size = size };
	struct result result = { 0 };

	memset(frame.bytes, (int)size, sizeof(frame.bytes));
	memcpy(frame.bytes, stream, size);
	result.verdict = apply(reader, &frame, is_closed, &result.message);
	REQUIRE(result.verdict != FRAME_UNFINISHED || size < sizeof(frame.bytes));
	if (result.verdict == FRAME_WHOLE && reader != CONFIRMATION)
		frame_write(&result.again, &result.message);
	return result;
}

static bool is_same(const struct result *a, const struct result *b)
{
	return a->verdict == b->verdict && a->again.size == b->again.size &&
	       memcmp(a->again.bytes, b->again.bytes, a->again.size) == 0;
}

/* A message ends with the byte that made it whole. */
static void check_message(enum reader reader, const struct result *result, const uint8_t *stream,
			  size_t size)
{
	const struct message *message = &result->message;
	size_t gap = size - MESSAGE_HEADER - message->size;

	REQUIRE(message->version >= VERSION_PADDED && message->size <= MESSAGE_OLD_DATA);
	REQUIRE(message->operation >= (reader == REQUEST ? OP_REQUEST : OP_REPLY));
	REQUIRE(message->operation <= (reader == REQUEST ? OP_REQUEST : OP_REFUSE));
	REQUIRE(gap == 0 || gap == MESSAGE_PADDING);
	REQUIRE(memcmp(message->data, stream + size - message->size, message->size) == 0);
	struct result again = read_start(reader == REQUEST ? REQUEST : ANSWER, result->again.bytes,
					 result->again.size, false);

	REQUIRE(is_same(result, &again));
}

/* Nothing may follow a request, but one in the short form may yet turn out to be padded. */
static void check_surplus(const struct result *first, const uint8_t *stream, size_t end,
			  size_t size)
{
	struct result result = read_start(REQUEST, stream, size, false);
	size_t padded = MESSAGE_HEADER + MESSAGE_PADDING + first->message.size;

	REQUIRE(size > end);
	REQUIRE(result.verdict == (size < padded    ? FRAME_UNFINISHED
				   : size == padded ? FRAME_WHOLE
						    : FRAME_INVALID));
	if (result.verdict == FRAME_WHOLE)
		check_message(REQUEST, &result, stream, size);
}

/* A close adds only this: a no in the short form, where the long one was due. */
static void check_close(enum reader reader, const uint8_t *stream, size_t size)
{
	struct result open = read_start(reader, stream, size, false);
	struct result closed = read_start(reader, stream, size, true);

	if (is_same(&open, &closed))
		return;
	REQUIRE(open.verdict == FRAME_UNFINISHED && closed.verdict == FRAME_WHOLE);
	REQUIRE(closed.message.operation != OP_REPLY);
	check_message(reader, &closed, stream, size);
}

void target_begin(void)
{
}

void target_run(const uint8_t *data, size_t size)
{
	if (!size)
		return;
	enum reader reader = data[0] % READERS;
	const uint8_t *stream = data + 1;
	size_t length = MIN(size - 1, MESSAGE_MOST + FRAME_WORD), end = 0;
	struct result first;

	while ((first = read_start(reader, stream, end, false)).verdict == FRAME_UNFINISHED &&
	       end < length)
		end++;
	if (first.verdict == FRAME_WHOLE && reader != CONFIRMATION)
		check_message(reader, &first, stream, end);
	for (size_t more = end + 1; more <= length; more++) {
		struct result later = read_start(reader, stream, more, false);

		if (reader == REQUEST && first.verdict == FRAME_WHOLE)
			check_surplus(&first, stream, end, more);
		else
			REQUIRE(is_same(&first, &later));
	}
	check_close(reader, stream, length);
}

static void give(seed_fn *take, enum reader reader, const struct frame *frame)
{
	uint8_t input[1 + sizeof(frame->bytes)] = { reader };

	memcpy(input + 1, frame->bytes, frame->size);
	take(input, 1 + frame->size);
}

/* Each message comes with and without padding, whatever its version. */
static void give_forms(seed_fn *take, const struct message *message)
{
	struct frame frame;

	for (size_t gap = 0; gap <= MESSAGE_PADDING; gap += MESSAGE_PADDING) {
		frame.size = message_encode(message, gap, frame.bytes);
		give(take, message->operation == OP_REQUEST ? REQUEST : ANSWER, &frame);
		if (message->operation != OP_REQUEST)
			give(take, ANSWER_TO_PADDED, &frame);
	}
}

void target_seeds(seed_fn *take)
{
	struct message message = { .endpoint.qp_type = QP_CONNECTED,
				   .mtu = 5,
				   .data = "some data" };
	struct frame frame;

	for (message.version = VERSION_PADDED; message.version <= VERSION_CURRENT;
	     message.version++) {
		message.size = message.version == VERSION_PADDED ? MESSAGE_OLD_DATA : 9;
		message.is_dapl_ng = message.version == VERSION_CURRENT;
		for (message.operation = OP_REQUEST; message.operation <= OP_REFUSE;
		     message.operation++)
			give_forms(take, &message);
	}
	frame_write_ready(&frame, VERSION_CURRENT);
	give(take, CONFIRMATION, &frame);
	frame_write_disconnect(&frame);
	give(take, CONFIRMATION, &frame);
}
