/* The one message of OFA DAPL's scm and ucm handshakes: a header, and then private data. */
#ifndef DAPL_VERBS_CM_PORT_MESSAGE_H
#define DAPL_VERBS_CM_PORT_MESSAGE_H

#include "util/gid.h"

enum {
	MESSAGE_HEADER = 148,
	/* Version 7 adds two bytes: on scm before the data, and on ucm after it. */
	MESSAGE_PADDING = 2,
	MESSAGE_DATA = 68,      /* the most that we send */
	MESSAGE_OLD_DATA = 118, /* the most that version 7 does */
	MESSAGE_MOST = MESSAGE_HEADER + MESSAGE_PADDING + MESSAGE_OLD_DATA,
	PORT_ADDRESS_SIZE = 28,
};

enum message_version {
	VERSION_PADDED = 7,  /* 2.0.32 to 2.0.39. Earlier ones have another layout. */
	VERSION_CURRENT = 9, /* the first with an MTU */
};

enum message_operation {
	OP_REQUEST = 1,
	OP_REPLY,
	OP_REJECT, /* by the consumer */
	OP_REFUSE, /* by the provider */
	OP_READY,
	OP_DISCONNECT,
	OP_DISCONNECTED,
	OP_WAIT = 64, /* only between our own peers: the consumer has the request */
};

/* As in verbs. */
enum {
	QP_CONNECTED = 2,
	QP_DATAGRAM = 4,
};

struct port_address {
	uint16_t lid;
	uint32_t qp_number;
	struct gid gid;
	uint8_t qp_type;
};

struct message {
	uint16_t version;
	uint16_t operation;

	/* Only on ucm. The queue pairs are those that carry the handshake. */
	uint16_t source_port;
	uint16_t target_port;
	uint32_t source_qp;
	uint32_t target_qp;
	uint32_t source_id;
	uint32_t target_id;
	uint8_t repeats;

	struct port_address endpoint;
	uint8_t second_address[PORT_ADDRESS_SIZE];
	uint8_t reads_in;
	uint8_t mtu; /* an enum ibv_mtu, or 0 if none is offered */

	bool is_dapl_ng;
	struct gid routable; /* scm between our own peers: a RoCE v2 GID, or zeros */

	uint16_t size; /* as the header claims */
	uint8_t data[MESSAGE_OLD_DATA];
};

/* These leave the address family alone. */
void port_address_encode(const struct port_address *address,
			 uint8_t bytes[static PORT_ADDRESS_SIZE]);
struct port_address port_address_decode(const uint8_t bytes[static PORT_ADDRESS_SIZE]);

void message_set_data(struct message *message, const void *data, uint32_t size);
/* Turns it into the first send of a message that has no data. */
void message_make_bare(struct message *message, enum message_operation operation);
/* With `gap` zeros between the header and the data. Returns the length. */
size_t message_encode(const struct message *message, size_t gap,
		      uint8_t bytes[static MESSAGE_MOST]);
/* Only the header. False if its version is too old, or it names an impossible queue pair. */
bool message_decode(const uint8_t bytes[static MESSAGE_HEADER], struct message *message);

#endif
