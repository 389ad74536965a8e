#include "dapl/verbs/cm/port/message.h"

#include <string.h>

/* Offsets in a port address. */
enum {
	AT_LID = 2,
	AT_QP_NUMBER = 4,
	AT_GID = 8,
	AT_QP_TYPE = 27,
};

/* Offsets in the header. */
enum {
	AT_VERSION = 0,
	AT_OPERATION = 2,
	AT_SOURCE_PORT = 4,
	AT_TARGET_PORT = 6,
	AT_SOURCE_QP = 8,
	AT_TARGET_QP = 12,
	AT_SIZE = 16,
	AT_SOURCE_ID = 20,
	AT_TARGET_ID = 24,
	AT_READS_IN = 28,
	AT_REPEATS = 31,
	AT_MTU = 32,
	AT_ENDPOINT = 36,
	AT_SECOND_ADDRESS = 64,

	/* Ours, in bytes that OFA DAPL ignores. It can send them back, hence the operation. */
	AT_MARK = 92,
	AT_MARKED_OPERATION = 99,
	AT_ROUTABLE = 100,
};

enum {
	LARGEST_MTU = 5,
	MULTICAST_QP = 0xffffff, /* the largest number that fits a packet */
};

static const char mark[AT_MARKED_OPERATION - AT_MARK] = { 'd', 'a', 'p', 'l', '-', 'n', 'g' };

static void put16(uint8_t *bytes, uint16_t value)
{
	memcpy(bytes, &(uint16_t){ htons(value) }, sizeof(value));
}

static void put32(uint8_t *bytes, uint32_t value)
{
	memcpy(bytes, &(uint32_t){ htonl(value) }, sizeof(value));
}

static uint16_t get16(const uint8_t *bytes)
{
	return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static uint32_t get32(const uint8_t *bytes)
{
	return (uint32_t)get16(bytes) << 16 | get16(bytes + 2);
}

void port_address_encode(const struct port_address *address,
			 uint8_t bytes[static PORT_ADDRESS_SIZE])
{
	put16(bytes + AT_LID, address->lid);
	put32(bytes + AT_QP_NUMBER, address->qp_number);
	memcpy(bytes + AT_GID, address->gid.bytes, GID_SIZE);
	bytes[AT_QP_TYPE] = address->qp_type;
}

struct port_address port_address_decode(const uint8_t bytes[static PORT_ADDRESS_SIZE])
{
	struct port_address address = {
		.lid = get16(bytes + AT_LID),
		.qp_number = get32(bytes + AT_QP_NUMBER),
		.qp_type = bytes[AT_QP_TYPE],
	};

	memcpy(address.gid.bytes, bytes + AT_GID, GID_SIZE);
	return address;
}

void message_set_data(struct message *message, const void *data, uint32_t size)
{
	message->size = (uint16_t)size;
	if (size)
		memcpy(message->data, data, size);
}

void message_make_bare(struct message *message, enum message_operation operation)
{
	message->operation = operation;
	message->size = 0;
	message->repeats = 0;
}

size_t message_encode(const struct message *message, size_t gap, uint8_t bytes[static MESSAGE_MOST])
{
	memset(bytes, 0, MESSAGE_MOST);
	put16(bytes + AT_VERSION, message->version);
	put16(bytes + AT_OPERATION, message->operation);
	put16(bytes + AT_SOURCE_PORT, message->source_port);
	put16(bytes + AT_TARGET_PORT, message->target_port);
	put32(bytes + AT_SOURCE_QP, message->source_qp);
	put32(bytes + AT_TARGET_QP, message->target_qp);
	put16(bytes + AT_SIZE, message->size);
	put32(bytes + AT_SOURCE_ID, message->source_id);
	put32(bytes + AT_TARGET_ID, message->target_id);
	bytes[AT_READS_IN] = message->reads_in;
	bytes[AT_REPEATS] = message->repeats;
	bytes[AT_MTU] = message->mtu;
	port_address_encode(&message->endpoint, bytes + AT_ENDPOINT);
	memcpy(bytes + AT_SECOND_ADDRESS, message->second_address, PORT_ADDRESS_SIZE);
	if (message->is_dapl_ng) {
		memcpy(bytes + AT_MARK, mark, sizeof(mark));
		bytes[AT_MARKED_OPERATION] = (uint8_t)message->operation;
		memcpy(bytes + AT_ROUTABLE, message->routable.bytes, GID_SIZE);
	}
	memcpy(bytes + MESSAGE_HEADER + gap, message->data, message->size);
	return MESSAGE_HEADER + gap + message->size;
}

static bool is_endpoint(const struct port_address *address)
{
	return (address->qp_type == QP_CONNECTED || address->qp_type == QP_DATAGRAM) &&
	       address->qp_number < MULTICAST_QP;
}

bool message_decode(const uint8_t bytes[static MESSAGE_HEADER], struct message *message)
{
	*message = (struct message){
		.version = get16(bytes + AT_VERSION),
		.operation = get16(bytes + AT_OPERATION),
		.source_port = get16(bytes + AT_SOURCE_PORT),
		.target_port = get16(bytes + AT_TARGET_PORT),
		.source_qp = get32(bytes + AT_SOURCE_QP),
		.target_qp = get32(bytes + AT_TARGET_QP),
		.source_id = get32(bytes + AT_SOURCE_ID),
		.target_id = get32(bytes + AT_TARGET_ID),
		.repeats = bytes[AT_REPEATS],
		.endpoint = port_address_decode(bytes + AT_ENDPOINT),
		.reads_in = bytes[AT_READS_IN],
		.size = get16(bytes + AT_SIZE),
	};
	memcpy(message->second_address, bytes + AT_SECOND_ADDRESS, PORT_ADDRESS_SIZE);
	message->is_dapl_ng = memcmp(bytes + AT_MARK, mark, sizeof(mark)) == 0 &&
			      bytes[AT_MARKED_OPERATION] == message->operation;
	if (message->is_dapl_ng)
		memcpy(message->routable.bytes, bytes + AT_ROUTABLE, GID_SIZE);
	/* Older versions can have anything in that byte. */
	if ((message->version >= VERSION_CURRENT || message->is_dapl_ng) &&
	    bytes[AT_MTU] <= LARGEST_MTU)
		message->mtu = bytes[AT_MTU];
	bool names_qp = message->operation == OP_REQUEST || message->operation == OP_REPLY;

	return message->version >= VERSION_PADDED && (!names_qp || is_endpoint(&message->endpoint));
}
