/* The bytes of MPA, DDP and RDMAP (RFC 5044, 6581, 5041, 5040, 7306). No I/O and no locks. */
#ifndef DAPL_TCP_WIRE_H
#define DAPL_TCP_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- Greetings: MPA's request and reply frames ---- */

enum {
	WIRE_GREETING_HEAD = 20,
	WIRE_GREETING_DEPTHS = 4,
	WIRE_GREETING_IDENTITY = 12,
	WIRE_GREETING_MAX_DATA = 256,
	WIRE_GREETING_MAX = WIRE_GREETING_HEAD + WIRE_GREETING_DEPTHS + WIRE_GREETING_MAX_DATA,
};

enum wire_greeting_flag {
	WIRE_MARKERS = 0x80,
	WIRE_CRC = 0x40,
	WIRE_REJECT = 0x20,
	WIRE_ENHANCED = 0x10,
	WIRE_LARGE_FRAMES = 0x08, /* as Linux's siw uses it */
	/* dapl-ng marks a request and a reply differently, because siw echoes unknown flags. */
	WIRE_DAPL_NG_REQUEST = 0x04,
	WIRE_DAPL_NG_REPLY = 0x02,
	WIRE_ACKS = 0x01, /* valid only with one of those two */
};

/* What a peer needs in order to send to a datagram endpoint. */
struct wire_identity {
	uint32_t host;
	uint32_t key;
	uint32_t qp_number; /* its low half is the UDP port */
};

struct wire_greeting {
	bool is_reply;
	/* Our own kind, with keys that no other stack takes, and an identity in place of depths. */
	bool is_lookup;
	struct wire_identity identity; /* a reject has none */
	uint8_t flags;
	uint8_t revision;
	/* These five travel only with WIRE_ENHANCED. */
	bool peer_to_peer; /* the initiator sends a "ready to receive" frame, of a kind below */
	bool ready_by_write;
	bool ready_by_read;
	uint16_t reads_in;
	uint16_t reads_out;
	const uint8_t *data;
	uint32_t size;
};

/* Each wire_put_ function returns the number of bytes that it wrote. */
size_t wire_put_greeting(uint8_t *to, const struct wire_greeting *greeting);
/* From its first WIRE_GREETING_HEAD bytes; 0 if they are not what is expected, or it is too big. */
size_t wire_greeting_size(const uint8_t *head, bool is_reply);
/* Only for a whole greeting that wire_greeting_size passed. `data` points into it. */
void wire_get_greeting(const uint8_t *from, struct wire_greeting *greeting);

/* ---- Datagrams, which are our own ---- */

enum {
	WIRE_DATAGRAM_HEAD = 36
};

enum wire_datagram_kind {
	WIRE_DATA,
	WIRE_RECEIPT, /* this and the rest have no data */
	WIRE_QUERY,
	WIRE_ANSWER, /* the receipt for a query */
	WIRE_NOBODY, /* the endpoint named as the sender is not on this port */
	WIRE_KNOCK,  /* sent to a closed port, so that the host's refusal shows that it is there */
};

struct wire_endpoint {
	uint32_t key; /* its adapter's */
	uint32_t qp_number;
};

struct wire_datagram {
	struct wire_endpoint to, from;
	uint32_t kind;
	uint64_t serial;   /* in a receipt or an answer, the last that was taken */
	uint64_t previous; /* the serial that must be taken first, or 0 */
};

static inline bool wire_is_same_endpoint(struct wire_endpoint one, struct wire_endpoint other)
{
	return one.key == other.key && one.qp_number == other.qp_number;
}

size_t wire_put_datagram(uint8_t *to, const struct wire_datagram *header);
void wire_get_datagram(const uint8_t *from, struct wire_datagram *header);

/* ---- Frames ---- */

enum {
	WIRE_TAGGED_HEAD = 16, /* with MPA's length */
	WIRE_UNTAGGED_HEAD = 20,
	WIRE_MAX_TRAILER = 7,
	WIRE_LONGEST_FRAME = 2 + UINT16_MAX + WIRE_MAX_TRAILER, /* that a peer can send */
	WIRE_MAX_PAYLOAD = 64704, /* that we send: whole cache lines, within MPA's 64,768 */
	WIRE_MAX_CONTROL = 256,   /* the payload of a frame that carries no data */
	WIRE_READ_SIZE = 28,
	WIRE_ATOMIC_SIZE = 52,
	WIRE_ATOMIC_REPLY_SIZE = 12,
	WIRE_IMMEDIATE_SIZE = 8,
	WIRE_LOAN_SIZE = 12,
	WIRE_ACK_SIZE = 16,
	WIRE_ACK_FRAME = WIRE_UNTAGGED_HEAD + WIRE_ACK_SIZE + 4,
	WIRE_MAX_TERMINATE_FRAME = 2 * WIRE_UNTAGGED_HEAD + 4 + WIRE_READ_SIZE + WIRE_MAX_TRAILER,
};

enum wire_opcode {
	WIRE_WRITE,
	WIRE_READ_REQUEST,
	WIRE_READ_RESPONSE,
	WIRE_SEND,
	WIRE_SEND_INVALIDATE,
	WIRE_SEND_SOLICITED,
	WIRE_SEND_SOLICITED_INVALIDATE,
	WIRE_TERMINATE,
	WIRE_IMMEDIATE,
	WIRE_IMMEDIATE_SOLICITED,
	WIRE_ATOMIC_REQUEST,
	WIRE_ATOMIC_RESPONSE,
	WIRE_ACK, /* our own, as is its queue */
	WIRE_OPCODES
};

enum wire_queue {
	WIRE_QUEUE_SEND,
	WIRE_QUEUE_REQUEST,
	WIRE_QUEUE_TERMINATE,
	WIRE_QUEUE_ATOMIC_RESPONSE,
	WIRE_QUEUE_ACK,
	WIRE_QUEUES,
	WIRE_TAGGED = WIRE_QUEUES
};

/* As a Terminate carries them: four bits of layer, four of type, and a code. */
enum wire_fault {
	WIRE_FAULT_NONE = 0,
	WIRE_FAULT_LOCAL = 0x00ff,
	WIRE_FAULT_KEY = 0x0100,
	WIRE_FAULT_RANGE = 0x0101,
	WIRE_FAULT_RIGHTS = 0x0102,
	WIRE_FAULT_ZONE = 0x0103,
	WIRE_FAULT_WRAP = 0x0104,
	WIRE_FAULT_INVALIDATE = 0x0109,
	WIRE_FAULT_RDMAP_VERSION = 0x0205,
	WIRE_FAULT_OPCODE = 0x0206,
	WIRE_FAULT_OPERATION = 0x0207,
	WIRE_FAULT_MALFORMED = 0x02ff,
	WIRE_FAULT_TAGGED_KEY = 0x1100,
	WIRE_FAULT_TAGGED_RANGE = 0x1101,
	WIRE_FAULT_TAGGED_ZONE = 0x1102,
	WIRE_FAULT_TAGGED_WRAP = 0x1103,
	WIRE_FAULT_TAGGED_VERSION = 0x1104,
	WIRE_FAULT_QUEUE = 0x1201,
	WIRE_FAULT_NO_BUFFER = 0x1202,
	WIRE_FAULT_MSN = 0x1203,
	WIRE_FAULT_OFFSET = 0x1204,
	WIRE_FAULT_TOO_LONG = 0x1205,
	WIRE_FAULT_UNTAGGED_VERSION = 0x1206,
	WIRE_FAULT_CRC = 0x2002,
	/* These have no text: siw's garbled codes look the same. */
	WIRE_FAULT_READ_DEPTH = 0x2006,
	WIRE_FAULT_READY_FRAME = 0x2007,
};

struct wire_header {
	uint64_t offset; /* tagged: an address; untagged: within the message */
	uint32_t key;    /* untagged: the one to invalidate */
	uint32_t msn;    /* untagged only */
	uint32_t length; /* of the payload */
	enum wire_opcode opcode;
	bool last;
};

/* The payload of a loan: where the real one lies in the sender's process. */
struct wire_loan {
	uint64_t address;
	uint32_t length;
};

struct wire_read {
	uint64_t sink_offset;
	uint64_t source_offset;
	uint32_t sink_key;
	uint32_t source_key;
	uint32_t length;
};

struct wire_atomic {
	uint64_t offset;
	uint64_t add_or_swap;
	uint64_t compare;
	uint32_t id;
	uint32_t key;
	bool is_swap;
	/* These are zero for an operation on the whole word. */
	uint64_t field_tops; /* an add drops the carry out of each of these bits */
	uint64_t unswapped;
	uint64_t uncompared;
};

struct wire_ack {
	uint64_t placed;  /* the requests in so many bytes of the other side's frames are done */
	uint32_t granted; /* the MSN of the last send that is sure of a receive */
	bool is_goodbye;  /* the close that follows is deliberate, even in mid-message */
};

struct wire_terminate {
	uint16_t fault; /* a hint: siw swaps the layer and the type */
	bool has_culprit;
	struct wire_header culprit; /* without its length, which siw gets wrong */
};

enum wire_queue wire_queue_of(enum wire_opcode opcode);
/* Whether its payload is the consumer's bytes, rather than the protocol's. */
bool wire_carries_data(enum wire_opcode opcode);
/* Whether it is a request, rather than a response, an ack or a Terminate. */
bool wire_is_request(enum wire_opcode opcode);
/* From its length field to its CRC. */
uint32_t wire_frame_size(const struct wire_header *header);
const char *wire_fault_text(uint16_t fault);

size_t wire_put_header(uint8_t *to, const struct wire_header *header);
/* Padding and a CRC of zero, for a connection that uses none. */
size_t wire_put_blank_trailer(uint8_t *to, uint32_t payload_length);
/* Appends the trailer to the `size` bytes of header and payload at `frame`. */
size_t wire_put_trailer(uint8_t *frame, size_t size, bool with_crc);

size_t wire_put_read(uint8_t *to, const struct wire_read *read);
void wire_get_read(const uint8_t *from, struct wire_read *read);
size_t wire_put_atomic(uint8_t *to, const struct wire_atomic *atomic);
/* False for an unknown operation. */
bool wire_get_atomic(const uint8_t *from, struct wire_atomic *atomic);
size_t wire_put_atomic_reply(uint8_t *to, uint32_t id, uint64_t value);
void wire_get_atomic_reply(const uint8_t *from, uint32_t *id, uint64_t *value);
size_t wire_put_loan(uint8_t *to, const struct wire_loan *loan);
void wire_get_loan(const uint8_t *from, struct wire_loan *loan);
size_t wire_put_ack(uint8_t *to, const struct wire_ack *ack);
void wire_get_ack(const uint8_t *from, struct wire_ack *ack);

/* A whole frame. `culprit` may be NULL; so may `read`, the payload of a Read Request at fault. */
size_t wire_put_terminate_frame(uint8_t *to, enum wire_fault fault,
				const struct wire_header *culprit, const uint8_t *read,
				bool with_crc);
void wire_get_terminate(const uint8_t *from, uint32_t size, struct wire_terminate *terminate);

/* ---- The frame parser, which can resume at any byte ---- */

/* Starts as zeroes, but for `checks_crc`. */
struct wire_parser {
	struct wire_header header; /* of the frame that the last event was about */
	uint32_t parsed;           /* bytes of its payload */
	uint32_t crc;
	enum wire_fault fault;
	enum wire_fault header_fault; /* becomes `fault` unless the CRC is bad */
	uint8_t bad_head[WIRE_UNTAGGED_HEAD];
	uint8_t stage;
	uint8_t gathered;
	uint8_t bytes[WIRE_UNTAGGED_HEAD];
	bool checks_crc;
};

struct wire_bytes {
	const uint8_t *start;
	size_t size;
};

enum wire_event {
	WIRE_NEED_INPUT, /* the input is used up */
	WIRE_WHOLE,      /* a frame, its CRC checked, with all its payload in `piece` */
	WIRE_BEGIN,      /* a header; pieces follow, and an end */
	WIRE_PIECE,      /* the payload up to `parsed` */
	WIRE_END,        /* the CRC was good */
	WIRE_BAD,        /* see `fault`; nothing more can be parsed */
};

/* Takes bytes from the front of `input`, up to the next event. */
enum wire_event wire_parse(struct wire_parser *parser, struct wire_bytes *input,
			   struct wire_bytes *piece);
/* Counts payload that was read straight into its place. Never with a CRC, or for the last byte. */
void wire_skip(struct wire_parser *parser, uint32_t size);
bool wire_is_in_frame(const struct wire_parser *parser);
/* After WIRE_BAD: the whole Terminate frame that says why. */
size_t wire_put_parse_error(uint8_t *to, const struct wire_parser *parser);

#endif
