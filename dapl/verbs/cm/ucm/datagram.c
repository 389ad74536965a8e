#include "dapl/verbs/cm/ucm/datagram.h"

/*
 * OFA DAPL has no use for the refusal by which a caller withdraws an unanswered request, and its
 * whole adapter deadlocks if one arrives while its program is rejecting that request. So on the
 * wire we flip a bit that no queue pair's number has, and it finds no request to match.
 */
static void disguise_withdrawal(struct message *message)
{
	if (message->is_dapl_ng && message->version == VERSION_CURRENT &&
	    message->operation == OP_REFUSE && message->source_id && !message->target_id)
		message->source_qp ^= UINT32_C(1) << 31;
}

size_t datagram_write(const struct message *message, uint8_t bytes[static MESSAGE_MOST])
{
	struct message sent = *message;

	disguise_withdrawal(&sent);
	size_t length = message_encode(&sent, 0, bytes);

	return message->version == VERSION_PADDED ? length + MESSAGE_PADDING : length;
}

/* OFA DAPL leaves the request's size in its later messages, though they carry no data. */
bool datagram_read(const uint8_t *bytes, size_t length, struct message *message)
{
	if (length < MESSAGE_HEADER || length > MESSAGE_MOST || !message_decode(bytes, message))
		return false;
	disguise_withdrawal(message);
	size_t room = length - MESSAGE_HEADER;

	if (message->version == VERSION_PADDED && room >= MESSAGE_PADDING)
		room -= MESSAGE_PADDING;
	bool holds_data = message->size <= room && message->size <= MESSAGE_OLD_DATA;

	message_set_data(message, bytes + MESSAGE_HEADER, holds_data ? message->size : 0);
	return holds_data || message->operation != OP_REQUEST;
}
