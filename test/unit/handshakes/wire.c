/* The bytes of scm's and ucm's messages, in every form that OFA DAPL's releases send. */
#include <stdio.h>
#include <string.h>

#include "dapl/verbs/cm/scm/frame.h"
#include "dapl/verbs/cm/ucm/datagram.h"
#include "test/unit/unit.h"

/* The numbers in this file are those of the wire, so that a wrong constant cannot hide itself. */

static const char text[] = "The private data of this message is as long as version 7 allows, and "
			   "no two of its tails are alike. 0123456789 abcdefg";
_Static_assert(sizeof(text) == 118 + 1, "the most that version 7 sends");

static size_t from_hex(const char *digits, uint8_t *bytes)
{
	size_t count = 0;

	for (int used; sscanf(digits, " %2hhx%n", &bytes[count], &used) == 1; digits += used)
		count++;
	return count;
}

/* A message as OFA DAPL writes it, with junk in the `gap` bytes before its data. */
static struct frame ofa_frame(uint8_t version, uint8_t operation, size_t gap, uint8_t size)
{
	struct frame frame = { 148 + gap + size,
			       { [1] = version, [3] = operation, [17] = size, [63] = 2 } };

	memset(frame.bytes + 148, '?', gap);
	memcpy(frame.bytes + 148 + gap, text, size);
	return frame;
}

static void expect_data(const struct message *message, size_t size)
{
	ck_assert_uint_eq(message->size, size);
	ck_assert_mem_eq(message->data, text, size);
}

static struct message message_of(uint16_t version, uint16_t operation, uint32_t size)
{
	struct message message = { version, operation, .endpoint.qp_type = QP_CONNECTED };

	message_set_data(&message, text, size);
	return message;
}

GROUP("message", NULL, NULL);

static const struct {
	const char *start;
	struct message message;
} observed[] = {
	{ "0009 0001 0000 0000 00000000 00000000 0004 0000 00000000 00000000 05 000000 05 000000"
	  "0000 0000 00000012 fe80",
	  { 9, OP_REQUEST, .endpoint = { 0, 0x12, { { 0xfe, 0x80 } }, QP_CONNECTED }, .reads_in = 5,
	    .mtu = 5, .size = 4 } },
	{ "0009 0002 1388 0001 00000031 00000036 0006 0000 00000002 00000001 03 000000 05 000000"
	  "0000 0201 00000032 fe80",
	  { 9, OP_REPLY, 5000, 1, 0x31, 0x36, 2, 1,
	    .endpoint = { 0x201, 0x32, { { 0xfe, 0x80 } }, QP_CONNECTED }, .reads_in = 3, .mtu = 5,
	    .size = 6 } },
};

LOOP_TEST(a_message_has_the_bytes_that_ofa_dapl_sent, 0, UNIT_COUNT(observed))
{
	uint8_t wanted[MESSAGE_MOST] = { [63] = 2 }, bytes[MESSAGE_MOST];
	struct message read;

	ck_assert_uint_eq(from_hex(observed[_i].start, wanted), 46);
	memset(bytes, 0xff, sizeof(bytes));
	ck_assert_uint_eq(message_encode(&observed[_i].message, 0, bytes),
			  148 + observed[_i].message.size);
	ck_assert_mem_eq(bytes, wanted, sizeof(bytes));
	ck_assert(message_decode(wanted, &read));
	message_encode(&read, 0, bytes);
	ck_assert_mem_eq(bytes, wanted, sizeof(bytes));
}

/* Each byte holds its own offset. Those that are unused are thus junk, and must be ignored. */
TEST(each_field_is_read_from_its_offset_and_written_back_there)
{
	static const uint8_t unused[][2] = {
		{ 18, 19 }, { 29, 30 }, { 33, 37 }, { 60, 62 }, { 92, 147 }
	};
	uint8_t bytes[MESSAGE_MOST], again[MESSAGE_MOST];
	struct message read;

	for (int i = 0; i < 148; i++)
		bytes[i] = (uint8_t)i;
	from_hex("0009 0003", bytes);
	bytes[32] = 3;
	bytes[63] = 4;
	ck_assert(message_decode(bytes, &read));
	ck_assert(read.source_port == 0x0405 && read.target_port == 0x0607);
	ck_assert(read.source_qp == 0x08090a0b && read.target_qp == 0x0c0d0e0f);
	ck_assert(read.source_id == 0x14151617 && read.target_id == 0x18191a1b);
	ck_assert(read.size == 0x1011 && read.reads_in == 28 && read.repeats == 31);
	ck_assert(read.endpoint.lid == 0x2627 && read.endpoint.qp_number == 0x28292a2b);
	ck_assert(read.mtu == 3 && read.endpoint.qp_type == QP_DATAGRAM && !read.is_dapl_ng);
	ck_assert_mem_eq(read.endpoint.gid.bytes, bytes + 44, 16);
	ck_assert_mem_eq(read.second_address, bytes + 64, 28);

	read.size = bytes[16] = bytes[17] = 0;
	for (int i = 0; i < UNIT_COUNT(unused); i++)
		memset(bytes + unused[i][0], 0, unused[i][1] + 1 - unused[i][0]);
	message_encode(&read, 0, again);
	ck_assert_mem_eq(again, bytes, 148);
}

TEST(the_operations_have_ofa_dapls_numbers)
{
	static const int in_order[] = { OP_REQUEST, OP_REPLY,      OP_REJECT,      OP_REFUSE,
					OP_READY,   OP_DISCONNECT, OP_DISCONNECTED };

	for (int i = 0; i < UNIT_COUNT(in_order); i++)
		ck_assert_int_eq(in_order[i], i + 1);
}

LOOP_TEST(versions_from_7_on_are_read_and_only_those_from_9_have_an_mtu, 0, 12)
{
	struct frame frame = ofa_frame((uint8_t)_i, 1, 0, 0);
	struct message read;

	frame.bytes[32] = 3;
	ck_assert_int_eq(message_decode(frame.bytes, &read), _i >= 7);
	ck_assert_uint_eq(read.mtu, _i >= 9 ? 3 : 0);
}

TEST(an_mtu_that_verbs_lacks_is_no_offer)
{
	struct frame frame = ofa_frame(9, 1, 0, 0);
	struct message read;

	frame.bytes[32] = 6;
	ck_assert(message_decode(frame.bytes, &read));
	ck_assert_uint_eq(read.mtu, 0);
}

LOOP_TEST(only_a_request_and_a_reply_need_a_possible_queue_pair, 1, 8)
{
	struct frame frame = ofa_frame(9, (uint8_t)_i, 0, 0);
	struct message read;

	from_hex("00fffffe", frame.bytes + 40);
	ck_assert(message_decode(frame.bytes, &read));
	frame.bytes[63] = 3;
	ck_assert_int_eq(message_decode(frame.bytes, &read), _i > 2);
	frame.bytes[63] = 4;
	frame.bytes[43] = 0xff;
	ck_assert_int_eq(message_decode(frame.bytes, &read), _i > 2);
}

TEST(our_mark_is_in_the_unused_bytes_and_does_not_survive_an_echo)
{
	struct message read, sent = message_of(7, OP_REQUEST, 0);
	uint8_t plain[MESSAGE_MOST], marked[MESSAGE_MOST];

	sent.mtu = 4;
	message_encode(&sent, 0, plain);
	sent.is_dapl_ng = true;
	sent.routable = gid_from_ipv4((struct in_addr){ htonl(0xc0000201) });
	message_encode(&sent, 0, marked);
	ck_assert_mem_eq(plain, marked, 92);
	ck_assert(message_decode(marked, &read) && read.is_dapl_ng && read.mtu == 4);
	ck_assert_mem_eq(&read.routable, &sent.routable, 16);
	marked[3] = 2;
	ck_assert(message_decode(marked, &read) && !read.is_dapl_ng && !read.mtu);
	ck_assert_int_eq(gid_kind(&read.routable), GID_NONE);
}

GROUP("scm", NULL, NULL);

LOOP_TEST(only_version_7_is_written_in_the_long_form, 7, 10)
{
	struct message message = message_of((uint16_t)_i, OP_REJECT, 68);
	size_t gap = _i == 7 ? 2 : 0;
	struct frame frame, wanted = ofa_frame((uint8_t)_i, 3, gap, 68);

	memset(wanted.bytes + 148, 0, gap);
	frame_write(&frame, &message);
	ck_assert_uint_eq(frame.size, wanted.size);
	ck_assert_mem_eq(frame.bytes, wanted.bytes, wanted.size);
}

TEST(a_confirmation_and_a_disconnect_are_four_bytes)
{
	struct frame frame;

	frame_write_ready(&frame, 9);
	ck_assert_uint_eq(frame.size, 4);
	ck_assert_mem_eq(frame.bytes, "\x00\x09\x00\x05", 4);
	frame_write_disconnect(&frame);
	ck_assert_uint_eq(frame.size, 4);
	ck_assert_mem_eq(frame.bytes, "\x00\x00\xde\xad", 4);
}

TEST(a_confirmation_may_have_any_version_but_no_other_operation)
{
	ck_assert_int_eq(frame_read_ready(&(struct frame){ 4, { 9, 9, 0, 5 } }), FRAME_WHOLE);
	ck_assert_int_eq(frame_read_ready(&(struct frame){ 3, { 0, 9, 0, 5 } }), FRAME_UNFINISHED);
	ck_assert_int_eq(frame_read_ready(&(struct frame){ 4, { 0, 9, 1, 5 } }), FRAME_INVALID);
	ck_assert_int_eq(frame_read_ready(&(struct frame){ 4, { 0, 0, 0xde, 0xad } }),
			 FRAME_INVALID);
}

static const struct {
	uint8_t version, gap, most;
} requests[] = {
	{ 9, 0, 68 },  /* 2.1.10 */
	{ 9, 2, 68 },  /* its second attempt */
	{ 8, 0, 68 },  /* 2.1.5 */
	{ 7, 2, 118 }, /* 2.0.32 to 2.0.39 */
};

/* A second attempt without its last two bytes cannot be told from a first. */
LOOP_TEST(a_request_is_whole_at_its_last_byte, 0, UNIT_COUNT(requests))
{
	bool is_second_attempt = requests[_i].version == 9 && requests[_i].gap;
	struct message read;

	for (uint8_t size = 0; size <= requests[_i].most; size++) {
		struct frame frame = ofa_frame(requests[_i].version, 1, requests[_i].gap, size);
		size_t length = frame.size;

		for (frame.size = 0; frame.size < length; frame.size++)
			if (!is_second_attempt || frame.size != length - 2)
				ck_assert(frame_read_request(&frame, &read) == FRAME_UNFINISHED);
		ck_assert_int_eq(frame_read_request(&frame, &read), FRAME_WHOLE);
		ck_assert_uint_eq(read.version, requests[_i].version);
		expect_data(&read, size);
	}
}

TEST(a_request_that_is_too_old_too_long_or_no_request_is_invalid)
{
	struct frame frames[] = { ofa_frame(6, 1, 0, 4), ofa_frame(2, 1, 0, 4),
				  ofa_frame(9, 2, 0, 4), ofa_frame(9, 1, 3, 4),
				  ofa_frame(7, 1, 3, 4), ofa_frame(7, 1, 0, 119),
				  ofa_frame(9, 1, 0, 0) };
	struct message read;

	frames[UNIT_COUNT(frames) - 1].bytes[16] = 0xff;
	for (int i = 0; i < UNIT_COUNT(frames); i++)
		ck_assert_int_eq(frame_read_request(&frames[i], &read), FRAME_INVALID);
}

static const struct {
	uint8_t asked, version, operation, gap;
	bool needs_close;
} answers[] = {
	{ 9, 9, 2, 0, false }, { 9, 9, 3, 0, false }, { 9, 9, 4, 0, false }, { 9, 8, 2, 0, false },
	{ 7, 7, 2, 2, false }, { 7, 7, 3, 2, false }, { 7, 9, 2, 2, false }, /* 2.1.10 keeps its
										version, */
	{ 7, 7, 3, 0, true }, /* and rejects in the short form */
	{ 7, 7, 4, 0, true },
};

LOOP_TEST(an_answer_is_whole_at_its_last_byte, 0, UNIT_COUNT(answers))
{
	uint8_t asked = answers[_i].asked;
	struct message read;

	for (uint8_t size = 0; size <= 68; size++) {
		struct frame frame = ofa_frame(answers[_i].version, answers[_i].operation,
					       answers[_i].gap, size);
		size_t length = frame.size;

		for (frame.size = 0; frame.size < length; frame.size++)
			ck_assert(frame_read_answer(&frame, asked, false, &read) ==
				  FRAME_UNFINISHED);
		ck_assert_int_eq(frame_read_answer(&frame, asked, false, &read),
				 answers[_i].needs_close ? FRAME_UNFINISHED : FRAME_WHOLE);
		ck_assert_int_eq(frame_read_answer(&frame, asked, true, &read), FRAME_WHOLE);
		ck_assert_uint_eq(read.operation, answers[_i].operation);
		expect_data(&read, size);
	}
}

TEST(a_reply_that_a_close_cuts_short_is_not_whole)
{
	struct frame frame = ofa_frame(7, 2, 0, 10);
	struct message read;

	ck_assert_int_eq(frame_read_answer(&frame, 7, true, &read), FRAME_UNFINISHED);
}

TEST(a_disconnect_may_follow_the_longest_reply_in_one_read)
{
	struct frame frame = ofa_frame(7, 2, 2, 118);
	struct message read;

	frame.size += from_hex("0000dead", frame.bytes + frame.size);
	ck_assert_int_eq(frame_read_answer(&frame, 7, true, &read), FRAME_WHOLE);
	expect_data(&read, 118);
}

LOOP_TEST(only_three_operations_are_answers, 0, 9)
{
	struct frame frame = ofa_frame(9, (uint8_t)_i, 0, 0);
	struct message read;

	ck_assert_int_eq(frame_read_answer(&frame, 9, false, &read),
			 _i >= 2 && _i <= 4 ? FRAME_WHOLE : FRAME_INVALID);
}

GROUP("ucm", NULL, NULL);

LOOP_TEST(only_version_7_has_two_bytes_after_its_data, 7, 10)
{
	struct message read, message = message_of((uint16_t)_i, OP_REPLY, 68);
	struct frame wanted = ofa_frame((uint8_t)_i, 2, 0, 68);
	uint8_t bytes[MESSAGE_MOST];
	size_t length = datagram_write(&message, bytes);

	ck_assert_uint_eq(length, _i == 7 ? 218 : 216);
	ck_assert_mem_eq(bytes, wanted.bytes, length);
	ck_assert(datagram_read(bytes, length, &read));
	expect_data(&read, 68);
}

TEST(version_7_may_send_118_bytes)
{
	struct frame frame = ofa_frame(7, 1, 0, 118);
	struct message read;

	ck_assert(datagram_read(frame.bytes, 268, &read));
	expect_data(&read, 118);
}

/* Version 7's padding must not pass for two bytes of data. */
LOOP_TEST(a_size_that_the_datagram_does_not_hold_is_0, 2, 8)
{
	struct message read;

	for (uint8_t version = 7; version <= 9; version++) {
		for (uint8_t stale = 1; stale <= 118; stale++) {
			struct frame frame = ofa_frame(version, (uint8_t)_i, 0, stale);

			ck_assert(datagram_read(frame.bytes, version == 7 ? 150 : 148, &read));
			ck_assert_uint_eq(read.size, 0);
		}
	}
}

TEST(a_request_that_is_cut_short_or_oversized_is_dropped)
{
	struct frame frame = ofa_frame(9, 1, 0, 20);
	struct message read;

	for (size_t length = 0; length < frame.size; length++)
		ck_assert(!datagram_read(frame.bytes, length, &read));
	ck_assert(!datagram_read(frame.bytes, 269, &read));
	frame.bytes[17] = 119;
	ck_assert(!datagram_read(frame.bytes, 268, &read));
}

TEST(a_message_of_mcm_or_of_version_6_is_dropped)
{
	struct message read;

	ck_assert(!datagram_read(ofa_frame(1, 1, 0, 108).bytes, 256, &read));
	ck_assert(!datagram_read(ofa_frame(6, 1, 0, 0).bytes, 148, &read));
}
