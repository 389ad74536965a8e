#include "dapl/tcp/wire.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <stdatomic.h>
#include <string.h>

enum {
	KEY_SIZE = 16,
	DEPTH_MASK = 0x3fff,
	DEPTH_PEER_TO_PEER = 0x8000,
	DEPTH_READY_BY_WRITE = 0x8000,
	DEPTH_READY_BY_READ = 0x4000,

	CONTROL_TAGGED = 0x8000,
	CONTROL_LAST = 0x4000,
	CONTROL_DDP_MASK = 0x0300,
	CONTROL_DDP_1 = 0x0100,
	CONTROL_RDMAP_MASK = 0x00c0,
	CONTROL_RDMAP_1 = 0x0040,
	CONTROL_OPCODE = 0x000f,

	TERMINATE_HAS_HEADER = 0xc000,
	TERMINATE_HAS_READ = 0x2000,
	TERMINATE_SIZE = 4,

	ATOMIC_OPCODE = 0xf,
	ATOMIC_ADD = 0,
	ATOMIC_SWAP = 2,

	ACK_GOODBYE = 1,

	LENGTH_SIZE = 2,
	CRC_SIZE = 4,
};

enum stage {
	STAGE_HEADER,
	STAGE_PAYLOAD,
	STAGE_TRAILER
};

static const char greeting_keys[2][KEY_SIZE + 1] = { "MPA ID Req Frame", "MPA ID Rep Frame" };
static const char lookup_keys[2][KEY_SIZE + 1] = { "DAPL-NG UD Req 1", "DAPL-NG UD Rep 1" };

static const struct {
	uint8_t queue;
	uint16_t least, most; /* bytes of payload */
} opcodes[WIRE_OPCODES] = {
	[WIRE_WRITE] = { WIRE_TAGGED, 0, UINT16_MAX },
	[WIRE_READ_REQUEST] = { WIRE_QUEUE_REQUEST, WIRE_READ_SIZE, WIRE_READ_SIZE },
	[WIRE_READ_RESPONSE] = { WIRE_TAGGED, 0, UINT16_MAX },
	[WIRE_SEND] = { WIRE_QUEUE_SEND, 0, UINT16_MAX },
	[WIRE_SEND_INVALIDATE] = { WIRE_QUEUE_SEND, 0, UINT16_MAX },
	[WIRE_SEND_SOLICITED] = { WIRE_QUEUE_SEND, 0, UINT16_MAX },
	[WIRE_SEND_SOLICITED_INVALIDATE] = { WIRE_QUEUE_SEND, 0, UINT16_MAX },
	[WIRE_TERMINATE] = { WIRE_QUEUE_TERMINATE, TERMINATE_SIZE, WIRE_MAX_CONTROL },
	[WIRE_IMMEDIATE] = { WIRE_QUEUE_SEND, WIRE_IMMEDIATE_SIZE, WIRE_IMMEDIATE_SIZE },
	[WIRE_IMMEDIATE_SOLICITED] = { WIRE_QUEUE_SEND, WIRE_IMMEDIATE_SIZE, WIRE_IMMEDIATE_SIZE },
	[WIRE_ATOMIC_REQUEST] = { WIRE_QUEUE_REQUEST, WIRE_ATOMIC_SIZE, WIRE_ATOMIC_SIZE },
	[WIRE_ATOMIC_RESPONSE] = { WIRE_QUEUE_ATOMIC_RESPONSE, WIRE_ATOMIC_REPLY_SIZE,
				   WIRE_ATOMIC_REPLY_SIZE },
	[WIRE_ACK] = { WIRE_QUEUE_ACK, WIRE_ACK_SIZE, WIRE_ACK_SIZE },
};

static void put16(uint8_t *to, uint16_t value)
{
	value = htobe16(value);
	memcpy(to, &value, sizeof(value));
}

static void put32(uint8_t *to, uint32_t value)
{
	value = htobe32(value);
	memcpy(to, &value, sizeof(value));
}

static void put64(uint8_t *to, uint64_t value)
{
	value = htobe64(value);
	memcpy(to, &value, sizeof(value));
}

static uint16_t get16(const uint8_t *from)
{
	return from[0] << 8 | from[1];
}

static uint32_t get32(const uint8_t *from)
{
	return (uint32_t)get16(from) << 16 | get16(from + 2);
}

static uint64_t get64(const uint8_t *from)
{
	return (uint64_t)get32(from) << 32 | get32(from + 4);
}

static bool has_key(const uint8_t *head, bool is_reply)
{
	return !memcmp(head, greeting_keys[is_reply], KEY_SIZE) ||
	       !memcmp(head, lookup_keys[is_reply], KEY_SIZE);
}

static bool is_lookup(const uint8_t *head)
{
	return !memcmp(head, lookup_keys[false], KEY_SIZE) ||
	       !memcmp(head, lookup_keys[true], KEY_SIZE);
}

static size_t identity_size(const uint8_t *head)
{
	bool is_reject = has_key(head, true) && (head[16] & WIRE_REJECT);

	return is_lookup(head) && !is_reject ? WIRE_GREETING_IDENTITY : 0;
}

size_t wire_put_greeting(uint8_t *to, const struct wire_greeting *greeting)
{
	size_t size = WIRE_GREETING_HEAD;

	memcpy(to, (greeting->is_lookup ? lookup_keys : greeting_keys)[greeting->is_reply],
	       KEY_SIZE);
	to[16] = greeting->flags;
	to[17] = greeting->revision;
	if (identity_size(to)) {
		put32(to + 20, greeting->identity.host);
		put32(to + 24, greeting->identity.key);
		put32(to + 28, greeting->identity.qp_number);
		size += WIRE_GREETING_IDENTITY;
	} else if (!greeting->is_lookup && (greeting->flags & WIRE_ENHANCED)) {
		put16(to + 20,
		      greeting->reads_in | (greeting->peer_to_peer ? DEPTH_PEER_TO_PEER : 0));
		put16(to + 22, greeting->reads_out |
				       (greeting->ready_by_write ? DEPTH_READY_BY_WRITE : 0) |
				       (greeting->ready_by_read ? DEPTH_READY_BY_READ : 0));
		size += WIRE_GREETING_DEPTHS;
	}
	if (greeting->size)
		memcpy(to + size, greeting->data, greeting->size);
	size += greeting->size;
	put16(to + 18, size - WIRE_GREETING_HEAD);
	return size;
}

/* Before revision 2 the flag was reserved, and is ignored. */
static size_t depths_size(const uint8_t *head)
{
	bool has_depths = head[17] == 2 && (head[16] & WIRE_ENHANCED) && !is_lookup(head);

	return has_depths ? WIRE_GREETING_DEPTHS : 0;
}

size_t wire_greeting_size(const uint8_t *head, bool is_reply)
{
	size_t length = get16(head + 18);
	size_t fixed = depths_size(head) + identity_size(head);

	if (!has_key(head, is_reply) || head[17] < 1 || head[17] > 2)
		return 0;
	if (length < fixed || length - fixed > WIRE_GREETING_MAX_DATA ||
	    WIRE_GREETING_HEAD + length > WIRE_GREETING_MAX)
		return 0;
	return WIRE_GREETING_HEAD + length;
}

void wire_get_greeting(const uint8_t *from, struct wire_greeting *greeting)
{
	size_t depths = depths_size(from), identity = identity_size(from);
	uint16_t in = depths ? get16(from + 20) : 0;
	uint16_t out = depths ? get16(from + 22) : 0;

	*greeting = (struct wire_greeting){
		.is_reply = has_key(from, true),
		.is_lookup = is_lookup(from),
		.flags = depths ? from[16] : from[16] & ~WIRE_ENHANCED,
		.revision = from[17],
		.peer_to_peer = in & DEPTH_PEER_TO_PEER,
		.ready_by_write = out & DEPTH_READY_BY_WRITE,
		.ready_by_read = out & DEPTH_READY_BY_READ,
		.reads_in = in & DEPTH_MASK,
		.reads_out = out & DEPTH_MASK,
		.data = from + WIRE_GREETING_HEAD + depths + identity,
		.size = get16(from + 18) - depths - identity,
	};
	if (identity)
		greeting->identity = (struct wire_identity){ get32(from + 20), get32(from + 24),
							     get32(from + 28) };
}

size_t wire_put_datagram(uint8_t *to, const struct wire_datagram *header)
{
	put32(to, header->to.key);
	put32(to + 4, header->to.qp_number);
	put32(to + 8, header->from.key);
	put32(to + 12, header->from.qp_number);
	put32(to + 16, header->kind);
	put64(to + 20, header->serial);
	put64(to + 28, header->previous);
	return WIRE_DATAGRAM_HEAD;
}

void wire_get_datagram(const uint8_t *from, struct wire_datagram *header)
{
	*header = (struct wire_datagram){ .to = { get32(from), get32(from + 4) },
					  .from = { get32(from + 8), get32(from + 12) },
					  .kind = get32(from + 16),
					  .serial = get64(from + 20),
					  .previous = get64(from + 28) };
}

enum wire_queue wire_queue_of(enum wire_opcode opcode)
{
	return opcodes[opcode].queue;
}

bool wire_carries_data(enum wire_opcode opcode)
{
	return opcodes[opcode].most == UINT16_MAX;
}

bool wire_is_request(enum wire_opcode opcode)
{
	return opcode == WIRE_WRITE || opcodes[opcode].queue == WIRE_QUEUE_SEND ||
	       opcodes[opcode].queue == WIRE_QUEUE_REQUEST;
}

const char *wire_fault_text(uint16_t fault)
{
	switch (fault) {
	case WIRE_FAULT_KEY:
	case WIRE_FAULT_TAGGED_KEY:
		return "an unknown memory key";
	case WIRE_FAULT_RANGE:
	case WIRE_FAULT_TAGGED_RANGE:
	case WIRE_FAULT_WRAP:
	case WIRE_FAULT_TAGGED_WRAP:
		return "an access outside the registered range";
	case WIRE_FAULT_RIGHTS:
		return "an access that the memory's rights forbid";
	case WIRE_FAULT_ZONE:
	case WIRE_FAULT_TAGGED_ZONE:
		return "a key of another protection zone or endpoint";
	case WIRE_FAULT_INVALIDATE:
		return "a key that cannot be invalidated";
	case WIRE_FAULT_RDMAP_VERSION:
	case WIRE_FAULT_TAGGED_VERSION:
	case WIRE_FAULT_UNTAGGED_VERSION:
		return "an unknown protocol version";
	case WIRE_FAULT_OPCODE:
		return "an unexpected opcode";
	case WIRE_FAULT_LOCAL:
		return "a local failure";
	case WIRE_FAULT_OPERATION:
		return "an operation that cannot be carried out";
	case WIRE_FAULT_MALFORMED:
	case WIRE_FAULT_QUEUE:
		return "a malformed frame";
	case WIRE_FAULT_NO_BUFFER:
		return "a message with no room to take it";
	case WIRE_FAULT_MSN:
	case WIRE_FAULT_OFFSET:
		return "a frame out of sequence";
	case WIRE_FAULT_TOO_LONG:
		return "a message longer than its receive";
	case WIRE_FAULT_CRC:
		return "a bad CRC";
	default:
		return "an unknown cause";
	}
}

size_t wire_put_header(uint8_t *to, const struct wire_header *header)
{
	enum wire_queue queue = wire_queue_of(header->opcode);
	size_t size = queue == WIRE_TAGGED ? WIRE_TAGGED_HEAD : WIRE_UNTAGGED_HEAD;

	put16(to, size - LENGTH_SIZE + header->length);
	put16(to + 2, (queue == WIRE_TAGGED ? CONTROL_TAGGED : 0) |
			      (header->last ? CONTROL_LAST : 0) | CONTROL_DDP_1 | CONTROL_RDMAP_1 |
			      header->opcode);
	put32(to + 4, header->key);
	if (queue == WIRE_TAGGED) {
		put64(to + 8, header->offset);
	} else {
		put32(to + 8, queue);
		put32(to + 12, header->msn);
		put32(to + 16, header->offset);
	}
	return size;
}

/* From the first four bytes. */
static size_t head_size(const uint8_t *from)
{
	return get16(from + 2) & CONTROL_TAGGED ? WIRE_TAGGED_HEAD : WIRE_UNTAGGED_HEAD;
}

/* Likewise. Negative if the frame is shorter than its own header. */
static int payload_size(const uint8_t *from)
{
	return get16(from) + LENGTH_SIZE - (int)head_size(from);
}

/* All but the length. */
static enum wire_fault get_fields(const uint8_t *from, struct wire_header *header)
{
	uint16_t control = get16(from + 2);
	unsigned int opcode = control & CONTROL_OPCODE;
	bool tagged = control & CONTROL_TAGGED;

	if ((control & CONTROL_DDP_MASK) != CONTROL_DDP_1)
		return tagged ? WIRE_FAULT_TAGGED_VERSION : WIRE_FAULT_UNTAGGED_VERSION;
	if ((control & CONTROL_RDMAP_MASK) != CONTROL_RDMAP_1)
		return WIRE_FAULT_RDMAP_VERSION;
	if (opcode >= WIRE_OPCODES || tagged != (opcodes[opcode].queue == WIRE_TAGGED))
		return WIRE_FAULT_OPCODE;
	if (!tagged && get32(from + 8) != opcodes[opcode].queue)
		return WIRE_FAULT_QUEUE;
	*header = (struct wire_header){ .offset = tagged ? get64(from + 8) : get32(from + 16),
					.key = get32(from + 4),
					.msn = tagged ? 0 : get32(from + 12),
					.opcode = opcode,
					.last = control & CONTROL_LAST };
	return WIRE_FAULT_NONE;
}

static enum wire_fault get_header(const uint8_t *from, struct wire_header *header)
{
	enum wire_fault fault = get_fields(from, header);
	int length = payload_size(from);

	if (fault)
		return fault;
	if (length < opcodes[header->opcode].least)
		return WIRE_FAULT_MALFORMED;
	if (length > opcodes[header->opcode].most)
		return WIRE_FAULT_TOO_LONG;
	header->length = length;
	if (wire_carries_data(header->opcode))
		return WIRE_FAULT_NONE;
	if (header->offset)
		return WIRE_FAULT_OFFSET;
	return header->last ? WIRE_FAULT_NONE : WIRE_FAULT_MALFORMED;
}

/* Both kinds of header are whole words, so the padding depends only on the payload. */
static size_t padding(size_t length)
{
	return -length & 3;
}

uint32_t wire_frame_size(const struct wire_header *header)
{
	bool is_tagged = wire_queue_of(header->opcode) == WIRE_TAGGED;

	return (is_tagged ? WIRE_TAGGED_HEAD : WIRE_UNTAGGED_HEAD) + header->length +
	       padding(header->length) + CRC_SIZE;
}

static uint32_t add_to_crc(uint32_t crc, const uint8_t *bytes, size_t size)
{
	return crc32_iscsi((unsigned char *)bytes, (int)size, crc);
}

size_t wire_put_blank_trailer(uint8_t *to, uint32_t payload_length)
{
	size_t size = padding(payload_length) + CRC_SIZE;

	memset(to, 0, size);
	return size;
}

size_t wire_put_trailer(uint8_t *frame, size_t size, bool with_crc)
{
	size_t trailer = wire_put_blank_trailer(frame + size, size);

	if (with_crc) {
		size_t covered = size + trailer - CRC_SIZE;
		uint32_t crc = htole32(~add_to_crc(UINT32_MAX, frame, covered));

		memcpy(frame + covered, &crc, CRC_SIZE);
	}
	return trailer;
}

size_t wire_put_read(uint8_t *to, const struct wire_read *read)
{
	put32(to, read->sink_key);
	put64(to + 4, read->sink_offset);
	put32(to + 12, read->length);
	put32(to + 16, read->source_key);
	put64(to + 20, read->source_offset);
	return WIRE_READ_SIZE;
}

void wire_get_read(const uint8_t *from, struct wire_read *read)
{
	*read = (struct wire_read){ .sink_key = get32(from),
				    .sink_offset = get64(from + 4),
				    .length = get32(from + 12),
				    .source_key = get32(from + 16),
				    .source_offset = get64(from + 20) };
}

size_t wire_put_atomic(uint8_t *to, const struct wire_atomic *atomic)
{
	put32(to, atomic->is_swap ? ATOMIC_SWAP : ATOMIC_ADD);
	put32(to + 4, atomic->id);
	put32(to + 8, atomic->key);
	put64(to + 12, atomic->offset);
	put64(to + 20, atomic->add_or_swap);
	put64(to + 28, atomic->is_swap ? ~atomic->unswapped : atomic->field_tops);
	put64(to + 36, atomic->compare);
	put64(to + 44, ~atomic->uncompared);
	return WIRE_ATOMIC_SIZE;
}

bool wire_get_atomic(const uint8_t *from, struct wire_atomic *atomic)
{
	uint32_t operation = get32(from) & ATOMIC_OPCODE;

	*atomic = (struct wire_atomic){ .is_swap = operation == ATOMIC_SWAP,
					.id = get32(from + 4),
					.key = get32(from + 8),
					.offset = get64(from + 12),
					.add_or_swap = get64(from + 20),
					.compare = get64(from + 36) };
	if (atomic->is_swap) {
		atomic->unswapped = ~get64(from + 28);
		atomic->uncompared = ~get64(from + 44);
	} else {
		atomic->field_tops = get64(from + 28);
	}
	return operation == ATOMIC_SWAP || operation == ATOMIC_ADD;
}

size_t wire_put_atomic_reply(uint8_t *to, uint32_t id, uint64_t value)
{
	put32(to, id);
	put64(to + 4, value);
	return WIRE_ATOMIC_REPLY_SIZE;
}

void wire_get_atomic_reply(const uint8_t *from, uint32_t *id, uint64_t *value)
{
	*id = get32(from);
	*value = get64(from + 4);
}

size_t wire_put_loan(uint8_t *to, const struct wire_loan *loan)
{
	put64(to, loan->address);
	put32(to + 8, loan->length);
	return WIRE_LOAN_SIZE;
}

void wire_get_loan(const uint8_t *from, struct wire_loan *loan)
{
	*loan = (struct wire_loan){ .address = get64(from), .length = get32(from + 8) };
}

size_t wire_put_ack(uint8_t *to, const struct wire_ack *ack)
{
	put64(to, ack->placed);
	put32(to + 8, ack->granted);
	put32(to + 12, ack->is_goodbye ? ACK_GOODBYE : 0);
	return WIRE_ACK_SIZE;
}

void wire_get_ack(const uint8_t *from, struct wire_ack *ack)
{
	*ack = (struct wire_ack){ .placed = get64(from),
				  .granted = get32(from + 8),
				  .is_goodbye = get32(from + 12) & ACK_GOODBYE };
}

static size_t put_terminate_frame(uint8_t *to, enum wire_fault fault, const uint8_t *culprit,
				  const uint8_t *read, bool with_crc)
{
	struct wire_header header = { .opcode = WIRE_TERMINATE, .msn = 1, .last = true };
	size_t size = WIRE_UNTAGGED_HEAD;

	put16(to + size, fault);
	put16(to + size + 2,
	      (culprit ? TERMINATE_HAS_HEADER : 0) | (read ? TERMINATE_HAS_READ : 0));
	size += TERMINATE_SIZE;
	if (culprit) {
		memcpy(to + size, culprit, head_size(culprit));
		size += head_size(culprit);
	}
	if (read) {
		memcpy(to + size, read, WIRE_READ_SIZE);
		size += WIRE_READ_SIZE;
	}
	header.length = size - WIRE_UNTAGGED_HEAD;
	wire_put_header(to, &header);
	return size + wire_put_trailer(to, size, with_crc);
}

size_t wire_put_terminate_frame(uint8_t *to, enum wire_fault fault,
				const struct wire_header *culprit, const uint8_t *read,
				bool with_crc)
{
	uint8_t head[WIRE_UNTAGGED_HEAD];

	if (culprit)
		wire_put_header(head, culprit);
	return put_terminate_frame(to, fault, culprit ? head : NULL, read, with_crc);
}

size_t wire_put_parse_error(uint8_t *to, const struct wire_parser *parser)
{
	return put_terminate_frame(to, parser->fault,
				   parser->fault == WIRE_FAULT_CRC ? NULL : parser->bad_head, NULL,
				   parser->checks_crc);
}

/* Goes by the size, since siw puts the flags in the wrong bits. */
void wire_get_terminate(const uint8_t *from, uint32_t size, struct wire_terminate *terminate)
{
	const uint8_t *culprit = from + TERMINATE_SIZE;

	*terminate = (struct wire_terminate){ .fault = get16(from) };
	size -= TERMINATE_SIZE;
	if (size >= WIRE_TAGGED_HEAD && size >= head_size(culprit))
		terminate->has_culprit = !get_fields(culprit, &terminate->culprit);
}

static struct wire_bytes take(struct wire_bytes *input, size_t most)
{
	struct wire_bytes taken = { input->start, most < input->size ? most : input->size };

	input->start += taken.size;
	input->size -= taken.size;
	return taken;
}

/* Collects input in `parser->bytes`. True once `wanted` bytes are there. */
static bool gather(struct wire_parser *parser, struct wire_bytes *input, size_t wanted)
{
	if (parser->gathered < wanted) {
		struct wire_bytes taken = take(input, wanted - parser->gathered);

		memcpy(parser->bytes + parser->gathered, taken.start, taken.size);
		parser->gathered += taken.size;
	}
	return parser->gathered >= wanted;
}

static void digest(struct wire_parser *parser, const uint8_t *bytes, size_t size)
{
	if (parser->checks_crc)
		parser->crc = add_to_crc(parser->crc, bytes, size);
}

static enum wire_event end_frame(struct wire_parser *parser, const uint8_t *trailer,
				 enum wire_event event)
{
	size_t pad = padding(parser->header.length);
	uint32_t crc;

	parser->stage = STAGE_HEADER;
	parser->gathered = 0;
	digest(parser, trailer, pad);
	memcpy(&crc, trailer + pad, CRC_SIZE);
	bool is_corrupt = parser->checks_crc && le32toh(crc) != ~parser->crc;

	parser->fault = is_corrupt ? WIRE_FAULT_CRC : parser->header_fault;
	return parser->fault ? WIRE_BAD : event;
}

/*
 * True if the fault is reported only after the CRC, which may show that the header was damaged in
 * transit. With an impossible length, the CRC cannot be found.
 */
static bool note_bad_header(struct wire_parser *parser, const uint8_t *head)
{
	memcpy(parser->bad_head, head, head_size(head));
	if (!parser->checks_crc || payload_size(head) < 0 ||
	    parser->header_fault == WIRE_FAULT_TOO_LONG) {
		parser->fault = parser->header_fault;
		return false;
	}
	parser->header.length = payload_size(head);
	return true;
}

static enum wire_event parse_header(struct wire_parser *parser, struct wire_bytes *input,
				    struct wire_bytes *piece)
{
	const uint8_t *head = parser->bytes;

	/* Only a copy is looked at, because input in shared memory may be changing. */
	if (!parser->gathered && input->size >= WIRE_UNTAGGED_HEAD) {
		memcpy(parser->bytes, input->start, WIRE_UNTAGGED_HEAD);
		atomic_signal_fence(memory_order_seq_cst);
		take(input, head_size(head));
	} else if (!gather(parser, input, WIRE_TAGGED_HEAD) ||
		   !gather(parser, input, head_size(head))) {
		return WIRE_NEED_INPUT;
	}
	parser->header_fault = get_header(head, &parser->header);
	if (parser->header_fault && !note_bad_header(parser, head))
		return WIRE_BAD;
	uint32_t length = parser->header.length;
	size_t trailer = padding(length) + CRC_SIZE;

	parser->crc = UINT32_MAX;
	digest(parser, head, head_size(head));
	if (input->size >= length + trailer) {
		*piece = take(input, length);
		digest(parser, piece->start, length);
		return end_frame(parser, take(input, trailer).start, WIRE_WHOLE);
	}
	parser->gathered = 0;
	parser->parsed = 0;
	parser->stage = length ? STAGE_PAYLOAD : STAGE_TRAILER;
	return WIRE_BEGIN;
}

static enum wire_event advance(struct wire_parser *parser, struct wire_bytes *input,
			       struct wire_bytes *piece)
{
	if (parser->fault)
		return WIRE_BAD;
	if (!input->size)
		return WIRE_NEED_INPUT;
	if (parser->stage == STAGE_HEADER)
		return parse_header(parser, input, piece);
	if (parser->stage == STAGE_TRAILER) {
		if (!gather(parser, input, padding(parser->header.length) + CRC_SIZE))
			return WIRE_NEED_INPUT;
		return end_frame(parser, parser->bytes, WIRE_END);
	}
	*piece = take(input, parser->header.length - parser->parsed);
	digest(parser, piece->start, piece->size);
	parser->parsed += piece->size;
	if (parser->parsed == parser->header.length)
		parser->stage = STAGE_TRAILER;
	return WIRE_PIECE;
}

enum wire_event wire_parse(struct wire_parser *parser, struct wire_bytes *input,
			   struct wire_bytes *piece)
{
	enum wire_event event;

	do
		event = advance(parser, input, piece);
	while (parser->header_fault && (event == WIRE_BEGIN || event == WIRE_PIECE));
	return event;
}

void wire_skip(struct wire_parser *parser, uint32_t size)
{
	parser->parsed += size;
}

bool wire_is_in_frame(const struct wire_parser *parser)
{
	return parser->stage != STAGE_HEADER || parser->gathered;
}
