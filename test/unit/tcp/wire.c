/* Tests of dapl/tcp/wire.c. The expected bytes follow the RFCs' diagrams. */
#include "dapl/tcp/wire.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "test/unit/unit.h"

#define assert_bytes(got, size, expected)                              \
	do {                                                           \
		ck_assert_uint_eq(size, sizeof(expected) - 1);         \
		ck_assert_mem_eq(got, expected, sizeof(expected) - 1); \
	} while (0)

enum {
	STREAM_FRAMES = 24,
	STREAM_SIZE = STREAM_FRAMES * (WIRE_UNTAGGED_HEAD + 400 + WIRE_MAX_TRAILER),
};

GROUP("wire", NULL, NULL);

TEST(a_greeting_has_the_standard_layout)
{
	struct wire_greeting sent = { .flags = WIRE_ENHANCED | WIRE_CRC,
				      .revision = 2,
				      .peer_to_peer = true,
				      .ready_by_write = true,
				      .reads_in = 128,
				      .reads_out = 4,
				      .data = (const uint8_t *)"hi",
				      .size = 2 };
	uint8_t bytes[WIRE_GREETING_MAX];
	size_t size = wire_put_greeting(bytes, &sent);
	struct wire_greeting got;

	assert_bytes(bytes, size, "MPA ID Req Frame\x50\x02\x00\x06\x80\x80\x80\x04hi");
	ck_assert_uint_eq(wire_greeting_size(bytes, false), size);
	ck_assert_uint_eq(wire_greeting_size(bytes, true), 0);
	wire_get_greeting(bytes, &got);
	ck_assert(!got.is_reply && got.peer_to_peer && got.ready_by_write && !got.ready_by_read);
	ck_assert_uint_eq(got.reads_in, 128);
	ck_assert_uint_eq(got.reads_out, 4);
	assert_bytes(got.data, got.size, "hi");
}

TEST(revision_1_has_no_depths_whatever_its_flags)
{
	const uint8_t *bytes = (const uint8_t *)"MPA ID Rep Frame\x10\x01\x00\x02hi";
	struct wire_greeting got;

	ck_assert_uint_eq(wire_greeting_size(bytes, true), 22);
	wire_get_greeting(bytes, &got);
	ck_assert(got.is_reply && !got.flags);
	assert_bytes(got.data, got.size, "hi");
}

static const char *const bad_greetings[] = {
	"GET / HTTP/1.1\r\n\r\n  ",         "MPA ID Req Frame\x00\x03\x00\x00",
	"MPA ID Req Frame\x10\x02\x00\x03", "MPA ID Req Frame\x10\x02\x01\x05",
	"MPA ID Req Frame\x00\x01\x01\x01", "MPA ID Req Frame\x00\x00\x00\x00",
};

LOOP_TEST(a_bad_greeting_has_no_size, 0, UNIT_COUNT(bad_greetings))
{
	ck_assert_uint_eq(wire_greeting_size((const uint8_t *)bad_greetings[_i], false), 0);
}

TEST(headers_have_the_standard_layout)
{
	struct wire_header write = { 0x1122334455667788, 0xa1a2a3a4, 0, 3, WIRE_WRITE, false };
	struct wire_header send = { 0x10, 0xa1a2a3a4, 7, 0x100, WIRE_SEND_INVALIDATE, true };
	uint8_t bytes[WIRE_UNTAGGED_HEAD];
	size_t size = wire_put_header(bytes, &write);

	assert_bytes(bytes, size,
		     "\x00\x11\x81\x40\xa1\xa2\xa3\xa4\x11\x22\x33\x44\x55\x66\x77\x88");
	size = wire_put_header(bytes, &send);
	assert_bytes(bytes, size, "\x01\x12\x41\x44\xa1\xa2\xa3\xa4\0\0\0\0\0\0\0\x07\0\0\0\x10");
}

/* The CRC32c of 32 zeroes is 0x8a9136aa, and it travels low byte first. */
TEST(the_crc_covers_the_padding)
{
	uint8_t bytes[40] = { [30] = 0xff, [31] = 0xff };
	size_t size = wire_put_trailer(bytes, 30, true);

	assert_bytes(bytes + 30, size, "\0\0\xaa\x36\x91\x8a");
	size = wire_put_trailer(bytes, 32, false);
	assert_bytes(bytes + 32, size, "\0\0\0\0");
}

TEST(an_ack_has_the_documented_layout)
{
	struct wire_header header = { 0, 0, 7, WIRE_ACK_SIZE, WIRE_ACK, true };
	struct wire_ack ack = { 0x1122334455667788, 0xa1a2a3a4, true };
	uint8_t bytes[WIRE_ACK_FRAME];
	size_t size = wire_put_header(bytes, &header);

	assert_bytes(bytes, size, "\0\x22\x41\x4c\0\0\0\0\0\0\0\x04\0\0\0\x07\0\0\0\0");
	size = wire_put_ack(bytes, &ack);
	assert_bytes(bytes, size, "\x11\x22\x33\x44\x55\x66\x77\x88\xa1\xa2\xa3\xa4\0\0\0\1");
	ack = (struct wire_ack){ 0 };
	wire_get_ack(bytes, &ack);
	ck_assert(ack.placed == 0x1122334455667788 && ack.granted == 0xa1a2a3a4 && ack.is_goodbye);
}

TEST(a_read_request_has_the_standard_layout)
{
	struct wire_read read = {
		.sink_key = 1, .sink_offset = 2, .length = 3, .source_key = 4, .source_offset = 5
	};
	uint8_t bytes[WIRE_READ_SIZE];
	size_t size = wire_put_read(bytes, &read);

	assert_bytes(bytes, size, "\0\0\0\1\0\0\0\0\0\0\0\2\0\0\0\3\0\0\0\4\0\0\0\0\0\0\0\5");
	read = (struct wire_read){ 0 };
	wire_get_read(bytes, &read);
	ck_assert(read.sink_key == 1 && read.sink_offset == 2 && read.length == 3 &&
		  read.source_key == 4 && read.source_offset == 5);
}

LOOP_TEST(an_atomic_has_the_standard_masks_and_its_reserved_bits_are_ignored, 0, 2)
{
	struct wire_atomic sent = { 8, 0x0102030405060708, 9, 10, 11, _i, 0, 0, 0 };
	uint8_t bytes[WIRE_ATOMIC_SIZE];
	struct wire_atomic got;

	ck_assert_uint_eq(wire_put_atomic(bytes, &sent), sizeof(bytes));
	ck_assert_uint_eq(bytes[3], _i ? 2 : 0);
	ck_assert(bytes[28] == (_i ? 0xff : 0) && bytes[44] == 0xff);
	bytes[0] = 0xff;
	bytes[3] |= 0xf0;
	bytes[35] ^= 1;
	bytes[51] ^= 2;
	ck_assert(wire_get_atomic(bytes, &got));
	ck_assert(got.offset == 8 && got.add_or_swap == sent.add_or_swap && got.compare == 9 &&
		  got.id == 10 && got.key == 11 && got.is_swap == _i);
	ck_assert(_i ? got.unswapped == 1 && got.uncompared == 2 : got.field_tops == 1);
}

TEST(a_terminate_names_its_culprit)
{
	struct wire_header culprit = { 0, 0, 9, WIRE_READ_SIZE, WIRE_READ_REQUEST, true };
	uint8_t read[WIRE_READ_SIZE] = { 0 };
	uint8_t bytes[WIRE_MAX_TERMINATE_FRAME];
	struct wire_bytes input = { bytes, wire_put_terminate_frame(bytes, WIRE_FAULT_RIGHTS,
								    &culprit, read, true) };
	struct wire_parser parser = { .checks_crc = true };
	struct wire_terminate got;
	struct wire_bytes payload;

	ck_assert_int_eq(wire_parse(&parser, &input, &payload), WIRE_WHOLE);
	ck_assert_int_eq(parser.header.opcode, WIRE_TERMINATE);
	ck_assert_mem_eq(payload.start, "\x01\x02\xe0\x00", 4);
	wire_get_terminate(payload.start, payload.size, &got);
	ck_assert(got.fault == WIRE_FAULT_RIGHTS && got.has_culprit && got.culprit.msn == 9);
	wire_get_terminate(payload.start, 4 + WIRE_UNTAGGED_HEAD - 1, &got);
	ck_assert(!got.has_culprit);
}

/* Everything that a parser says of a stream, leaving out how it was cut. */
struct account {
	size_t frames;
	struct wire_header headers[STREAM_SIZE / WIRE_TAGGED_HEAD];
	size_t size;
	uint8_t payloads[STREAM_SIZE];
	enum wire_fault fault;
};

static void record(struct account *account, const struct wire_header *header)
{
	struct wire_header *copy = &account->headers[account->frames++];

	copy->offset = header->offset;
	copy->key = header->key;
	copy->msn = header->msn;
	copy->length = header->length;
	copy->opcode = header->opcode;
	copy->last = header->last;
	account->size += header->length;
}

static uint32_t payload_length(enum wire_opcode opcode, unsigned int *seed)
{
	switch (opcode) {
	case WIRE_READ_REQUEST:
		return WIRE_READ_SIZE;
	case WIRE_ATOMIC_REQUEST:
		return WIRE_ATOMIC_SIZE;
	case WIRE_ATOMIC_RESPONSE:
		return WIRE_ATOMIC_REPLY_SIZE;
	case WIRE_ACK:
		return WIRE_ACK_SIZE;
	case WIRE_TERMINATE:
	case WIRE_IMMEDIATE:
	case WIRE_IMMEDIATE_SOLICITED:
		return WIRE_IMMEDIATE_SIZE;
	default:
		return rand_r(seed) % 2 ? rand_r(seed) % 6 : rand_r(seed) % 400;
	}
}

static size_t make_stream(uint8_t *stream, bool with_crc, unsigned int *seed, struct account *made)
{
	size_t size = 0;

	for (int i = 0; i < STREAM_FRAMES; i++) {
		struct wire_header header = { .opcode = rand_r(seed) % WIRE_OPCODES, .last = true };

		header.key = rand_r(seed);
		header.length = payload_length(header.opcode, seed);
		header.msn = wire_queue_of(header.opcode) == WIRE_TAGGED ? 0 : rand_r(seed);
		if (wire_carries_data(header.opcode)) {
			header.offset = rand_r(seed);
			header.last = rand_r(seed) % 2;
		}
		uint8_t *frame = stream + size;
		size_t used = wire_put_header(frame, &header);

		for (uint32_t j = 0; j < header.length; j++)
			made->payloads[made->size + j] = frame[used++] = rand_r(seed);
		record(made, &header);
		used += wire_put_trailer(frame, used, with_crc);
		ck_assert_uint_eq(wire_frame_size(&header), used);
		size += used;
	}
	return size;
}

/* Each cut is a heap block of its own, so that a sanitizer sees a read past it. */
static void feed(struct wire_parser *parser, const uint8_t *bytes, size_t size,
		 struct account *account)
{
	uint8_t *cut = malloc(size + 1);
	struct wire_bytes input = { memcpy(cut + 1, bytes, size), size };
	uint8_t *payloads = account->payloads;
	enum wire_event event;

	do {
		struct wire_bytes piece;

		event = wire_parse(parser, &input, &piece);
		if (event == WIRE_WHOLE)
			memcpy(payloads + account->size, piece.start, piece.size);
		if (event == WIRE_PIECE)
			memcpy(payloads + account->size + parser->parsed - piece.size, piece.start,
			       piece.size);
		if (event == WIRE_WHOLE || event == WIRE_END)
			record(account, &parser->header);
	} while (event != WIRE_NEED_INPUT && event != WIRE_BAD);
	account->fault = parser->fault;
	free(cut);
}

static bool are_alike(const struct account *a, const struct account *b)
{
	return a->frames == b->frames && a->size == b->size && a->fault == b->fault &&
	       !memcmp((const char *)a->headers, (const char *)b->headers,
		       a->frames * sizeof(*a->headers)) &&
	       !memcmp(a->payloads, b->payloads, a->size);
}

/* The first cut is at `first`, and the others fall at most `stride` apart. */
static void parse_cut(const uint8_t *stream, size_t size, bool with_crc, size_t first,
		      size_t stride, unsigned int *seed, struct account *account)
{
	struct wire_parser parser = { .checks_crc = with_crc };

	account->frames = 0;
	account->size = 0;
	feed(&parser, stream, first, account);
	for (size_t at = first, step; at < size; at += step) {
		step = stride < size ? 1 + rand_r(seed) % stride : size;
		step = MIN(step, size - at);
		feed(&parser, stream + at, step, account);
	}
}

/* Half of the streams are damaged, and must fail alike. */
LOOP_TEST(the_parser_gives_the_same_wherever_the_stream_is_cut, 0, 32)
{
	static struct account made, whole, cut;
	static uint8_t stream[STREAM_SIZE];
	unsigned int seed = _i;
	bool with_crc = _i & 1;
	bool is_damaged = _i & 2;
	size_t size = make_stream(stream, with_crc, &seed, &made);

	for (int i = 0; is_damaged && i < (with_crc ? 1 : 40); i++)
		stream[rand_r(&seed) % (size / 2)] ^= 1 << rand_r(&seed) % 8;
	parse_cut(stream, size, with_crc, size, size, &seed, &whole);
	ck_assert_int_eq(are_alike(&made, &whole), !is_damaged);
	for (size_t first = 0; first < size; first++) {
		parse_cut(stream, size, with_crc, first, size, &seed, &cut);
		if (!are_alike(&whole, &cut))
			ck_abort_msg("seed %d differs when cut at %zu", _i, first);
	}
	for (size_t stride = 1; stride < 200; stride++) {
		parse_cut(stream, size, with_crc, 0, stride, &seed, &cut);
		ck_assert_msg(are_alike(&whole, &cut), "seed %d, stride %zu", _i, stride);
	}
}
