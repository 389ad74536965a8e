#include "dapl/verbs/cm/ucm/datagram.h"

size_t datagram_write(const struct message *message, uint8_t bytes[static MESSAGE_MOST])
{
	size_t length = message_encode(message, 0, bytes);

	return message->version == VERSION_PADDED ? length + MESSAGE_PADDING : length;
}

/* OFA DAPL leaves the request's size in its later messages, though they carry no data. */
bool datagram_read(const uint8_t *bytes, size_t length, struct message *message)
{
	if (length < MESSAGE_HEADER || length > MESSAGE_MOST || !message_decode(bytes, message))
		return false;
	size_t room = length - MESSAGE_HEADER;

	if (message->version == VERSION_PADDED && room >= MESSAGE_PADDING)
		room -= MESSAGE_PADDING;
	bool holds_data = message->size <= room && message->size <= MESSAGE_OLD_DATA;

	message_set_data(message, bytes + MESSAGE_HEADER, holds_data ? message->size : 0);
	return holds_data || message->operation != OP_REQUEST;
}
