#include "dapl/verbs/cm/scm/frame.h"

#include <string.h>

static size_t gap_of(uint16_t version)
{
	return version == VERSION_PADDED ? MESSAGE_PADDING : 0;
}

void frame_write(struct frame *frame, const struct message *message)
{
	frame->size = message_encode(message, gap_of(message->version), frame->bytes);
	/* Version 8 knows of no padding, and must not find other bytes than the data there. */
	if (message->size == gap_of(message->version))
		memcpy(frame->bytes + MESSAGE_HEADER, message->data, message->size);
}

void frame_write_ready(struct frame *frame, uint16_t version)
{
	*frame = (struct frame){ FRAME_WORD, { 0, (uint8_t)version, 0, OP_READY } };
}

void frame_write_disconnect(struct frame *frame)
{
	*frame = (struct frame){ FRAME_WORD, { 0, 0, 0xde, 0xad } };
}

static enum frame_verdict read_header(const struct frame *frame, struct message *message)
{
	if (frame->size < MESSAGE_HEADER)
		return FRAME_UNFINISHED;
	if (!message_decode(frame->bytes, message) || message->size > MESSAGE_OLD_DATA)
		return FRAME_INVALID;
	return FRAME_WHOLE;
}

static size_t length_of(const struct message *message, size_t gap)
{
	return MESSAGE_HEADER + gap + message->size;
}

static enum frame_verdict read_data(const struct frame *frame, size_t gap, struct message *message)
{
	if (frame->size < length_of(message, gap))
		return FRAME_UNFINISHED;
	message_set_data(message, frame->bytes + MESSAGE_HEADER + gap, message->size);
	return FRAME_WHOLE;
}

/* When 2.1.10 tries again, it pads its request but keeps its own version. */
enum frame_verdict frame_read_request(const struct frame *frame, struct message *request)
{
	enum frame_verdict verdict = read_header(frame, request);

	if (verdict != FRAME_WHOLE)
		return verdict;
	size_t gap =
		frame->size > length_of(request, 0) ? MESSAGE_PADDING : gap_of(request->version);

	if (request->operation != OP_REQUEST || frame->size > length_of(request, gap))
		return FRAME_INVALID;
	return read_data(frame, gap, request);
}

/*
 * To a padded request, 2.1.10 sends a padded reply with its own version, but a reject with no
 * padding. Only the close that follows shows that such a reject is whole.
 */
enum frame_verdict frame_read_answer(const struct frame *frame, uint16_t version, bool is_closed,
				     struct message *answer)
{
	enum frame_verdict verdict = read_header(frame, answer);

	if (verdict != FRAME_WHOLE)
		return verdict;
	if (answer->operation < OP_REPLY || answer->operation > OP_REFUSE)
		return FRAME_INVALID;
	size_t gap = gap_of(version) ? MESSAGE_PADDING : gap_of(answer->version);

	if (answer->operation != OP_REPLY && is_closed && frame->size == length_of(answer, 0))
		gap = 0;
	return read_data(frame, gap, answer);
}

enum frame_verdict frame_read_ready(const struct frame *frame)
{
	if (frame->size < FRAME_WORD)
		return FRAME_UNFINISHED;
	return frame->bytes[2] == 0 && frame->bytes[3] == OP_READY ? FRAME_WHOLE : FRAME_INVALID;
}
