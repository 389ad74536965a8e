/* A peer that breaks a rule loses its own connection and no other, and none of its bytes land. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/unit/tcp/rig.h"

enum {
	SIZE = 30000
};

static struct ep *victim; /* a and b are bystanders */
static struct memory *target;

static void begin(uint8_t flags)
{
	join(NULL);
	victim = rig_ep(NULL);
	target = rig_memory(SIZE, RIG_RIGHTS);
	peer_join(victim, flags);
}

static void expect_refusal(enum wire_fault fault)
{
	peer_expect_terminate(fault);
	close(peer.fd);
	rig_expect_ending(victim, TRANSPORT_BROKEN);
	ck_assert_str_ne(victim->cause, "");
	ck_assert(!strstr(victim->cause, "unknown cause"));
	ck_assert(rig_is_blank(target));
	rig_exchange(a, b);
}

enum trespass {
	WRONG_KEY,
	KEY_ZERO,
	FREED_KEY,
	BEFORE_START,
	PAST_END,
	WRAPPING,
	NO_RIGHT,
	OTHER_ZONE,
	TRESPASSES
};

static const enum wire_fault trespass_faults[TRESPASSES][2] = {
	[WRONG_KEY] = { WIRE_FAULT_KEY, WIRE_FAULT_TAGGED_KEY },
	[KEY_ZERO] = { WIRE_FAULT_KEY, WIRE_FAULT_TAGGED_KEY },
	[FREED_KEY] = { WIRE_FAULT_KEY, WIRE_FAULT_TAGGED_KEY },
	[BEFORE_START] = { WIRE_FAULT_RANGE, WIRE_FAULT_TAGGED_RANGE },
	[PAST_END] = { WIRE_FAULT_RANGE, WIRE_FAULT_TAGGED_RANGE },
	[WRAPPING] = { WIRE_FAULT_WRAP, WIRE_FAULT_TAGGED_WRAP },
	[NO_RIGHT] = { WIRE_FAULT_RIGHTS, WIRE_FAULT_TAGGED_KEY },
	[OTHER_ZONE] = { WIRE_FAULT_ZONE, WIRE_FAULT_TAGGED_ZONE },
};

static struct transport_pz *other_zone;

static void close_other_zone(void)
{
	if (!other_zone)
		return;
	rig_deregister(target);
	CONTROLLED(transport_pz_destroy(other_zone));
}

/* Returns a key and an address at which the peer lacks `right` to `length` bytes. */
static struct wire_header trespass(enum trespass kind, uint32_t length, unsigned int right)
{
	if (kind == NO_RIGHT)
		target = rig_memory(SIZE, RIG_RIGHTS & ~right);
	if (kind == OTHER_ZONE) {
		CONTROLLED(transport_pz_create(rig.adapter, &other_zone));
		target = rig_memory_in(other_zone, SIZE, RIG_RIGHTS);
	}
	if (kind == FREED_KEY)
		rig_deregister(target);
	struct wire_header header = {
		(uintptr_t)target->bytes, target->key, 0, length, WIRE_WRITE, true
	};

	if (kind == WRONG_KEY || kind == KEY_ZERO)
		header.key = kind == KEY_ZERO ? 0 : header.key ^ 0x40000000;
	if (kind == BEFORE_START)
		header.offset -= 8;
	if (kind == PAST_END)
		header.offset += SIZE - length + (length == 8 ? 8 : 1);
	if (kind == WRAPPING)
		header.offset = UINT64_MAX - 7;
	return header;
}

GROUP("violations", rig_open, rig_close);

/* The frame is sent whole, and also in two parts, which would be placed as they arrive. */
LOOP_TEST(a_bad_write_is_refused, 0, 2 * TRESPASSES)
{
	begin(0);
	struct wire_header header = trespass(_i / 2, SIZE, DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
	size_t size = peer_compose(&header, NULL);

	peer_say(peer.fd, peer.bytes, _i % 2 ? size / 2 : size);
	expect_refusal(trespass_faults[_i / 2][1]);
	close_other_zone();
}

TEST(dapl_ng_is_told_that_a_write_lacked_the_right)
{
	begin(WIRE_DAPL_NG_REQUEST);
	struct wire_header header = trespass(NO_RIGHT, 8, DAT_MEM_PRIV_REMOTE_WRITE_FLAG);

	peer_send(&header, NULL);
	expect_refusal(WIRE_FAULT_RIGHTS);
}

static void send_question(enum wire_opcode opcode, uint32_t msn, const uint8_t *payload,
			  size_t size)
{
	peer_send(&(struct wire_header){ 0, 0, msn, size, opcode, true }, payload);
}

static void ask_to_read(uint32_t msn, uint32_t key, uint64_t address, uint32_t length)
{
	struct wire_read read = { .source_key = key, .source_offset = address, .length = length };
	uint8_t payload[WIRE_READ_SIZE];

	send_question(WIRE_READ_REQUEST, msn, payload, wire_put_read(payload, &read));
}

LOOP_TEST(a_bad_read_is_refused_with_no_data, 0, TRESPASSES)
{
	begin(0);
	struct wire_header place = trespass(_i, SIZE, DAT_MEM_PRIV_REMOTE_READ_FLAG);
	uint8_t head[4];

	ask_to_read(1, place.key, place.offset, SIZE);
	ck_assert_int_eq(recv(peer.fd, head, sizeof(head), MSG_PEEK | MSG_WAITALL), sizeof(head));
	ck_assert_int_eq(head[3] & 0xf, WIRE_TERMINATE);
	expect_refusal(trespass_faults[_i][0]);
	close_other_zone();
}

static void ask_to_add(uint32_t key, uint64_t address)
{
	struct wire_atomic atomic = { .key = key, .offset = address, .add_or_swap = 1 };
	uint8_t payload[WIRE_ATOMIC_SIZE];

	send_question(WIRE_ATOMIC_REQUEST, 1, payload, wire_put_atomic(payload, &atomic));
}

LOOP_TEST(a_bad_atomic_is_refused, 0, TRESPASSES)
{
	begin(0);
	struct wire_header place = trespass(_i, 8, DAT_MEM_PRIV_EXTENSION_BASE);

	ask_to_add(place.key, place.offset);
	expect_refusal(trespass_faults[_i][0]);
	close_other_zone();
}

TEST(an_unaligned_atomic_is_refused)
{
	begin(0);
	ask_to_add(target->key, (uintptr_t)target->bytes + 4);
	expect_refusal((enum wire_fault)0x0207);
	ck_assert_contains(victim->cause, "not a multiple of 8");
}

TEST(an_unknown_atomic_is_refused)
{
	begin(0);
	struct wire_atomic atomic = { (uintptr_t)target->bytes, 1, .key = target->key };
	uint8_t payload[WIRE_ATOMIC_SIZE];

	wire_put_atomic(payload, &atomic);
	payload[3] = 1;
	send_question(WIRE_ATOMIC_REQUEST, 1, payload, sizeof(payload));
	expect_refusal(WIRE_FAULT_OPCODE);
}

static const struct {
	struct wire_header header;
	enum wire_fault fault;
} misshapen[] = {
	{ { 0, 0, 1, WIRE_READ_SIZE - 4, WIRE_READ_REQUEST, true }, WIRE_FAULT_MALFORMED },
	{ { 0, 0, 1, WIRE_READ_SIZE, WIRE_READ_REQUEST, false }, WIRE_FAULT_MALFORMED },
	{ { 0, 0, 1, WIRE_READ_SIZE + 4, WIRE_READ_REQUEST, true }, WIRE_FAULT_TOO_LONG },
	{ { 4, 0, 1, WIRE_ATOMIC_SIZE, WIRE_ATOMIC_REQUEST, true }, WIRE_FAULT_OFFSET },
	{ { 0, 0, 2, 4, WIRE_TERMINATE, true }, WIRE_FAULT_MSN },
};

LOOP_TEST(a_misshapen_control_message_is_refused, 0, UNIT_COUNT(misshapen))
{
	begin(0);
	peer_send(&misshapen[_i].header, NULL);
	expect_refusal(misshapen[_i].fault);
}

LOOP_TEST(a_frame_with_a_bad_crc_does_not_land, 0, 4)
{
	begin(WIRE_CRC);
	struct wire_header header = {
		(uintptr_t)target->bytes, target->key, 0, SIZE, WIRE_WRITE, true
	};
	size_t size = peer_compose(&header, NULL);
	size_t first = _i % 2 ? size / 2 : size;

	/* In the payload, or in the header's version. */
	peer.bytes[_i < 2 ? 100 : 2] ^= 1;
	peer_say(peer.fd, peer.bytes, first);
	rig_sleep(20);
	if (first < size)
		peer_say(peer.fd, peer.bytes + first, size - first);
	expect_refusal(WIRE_FAULT_CRC);
}

TEST(the_crc_of_an_impossibly_long_request_is_not_awaited)
{
	begin(WIRE_CRC);
	struct wire_header header = { 0, 0, 1, WIRE_READ_SIZE, WIRE_READ_REQUEST, true };
	size_t size = peer_compose(&header, NULL);

	peer.bytes[0] ^= 1;
	peer_say(peer.fd, peer.bytes, size);
	expect_refusal(WIRE_FAULT_TOO_LONG);
}

/* Each row replaces one byte of a good Send of 8 bytes. */
static const struct {
	uint8_t at, value;
	enum wire_fault fault;
} damages[] = {
	{ 1, 17, WIRE_FAULT_MALFORMED },
	{ 2, 0x42, WIRE_FAULT_UNTAGGED_VERSION },
	{ 2, 0xc2, WIRE_FAULT_TAGGED_VERSION },
	{ 2, 0xc1, WIRE_FAULT_OPCODE },
	{ 3, 0x83, WIRE_FAULT_RDMAP_VERSION },
	{ 3, 0x4f, WIRE_FAULT_OPCODE },
	{ 3, 0x40, WIRE_FAULT_OPCODE },
	{ 3, 0x44, WIRE_FAULT_INVALIDATE },
	{ 11, 1, WIRE_FAULT_QUEUE },
	{ 15, 0, WIRE_FAULT_MSN },
	{ 15, 2, WIRE_FAULT_MSN },
	{ 19, 8, WIRE_FAULT_OFFSET },
};

/* With no CRC, and with a good one. */
LOOP_TEST(a_damaged_send_is_refused_and_quoted, 0, 2 * UNIT_COUNT(damages))
{
	begin(_i % 2 ? WIRE_CRC : 0);
	struct wire_header header = { 0, target->key, 1, 8, WIRE_SEND, true };
	size_t size = peer_compose(&header, NULL);
	uint8_t head[WIRE_UNTAGGED_HEAD];

	rig_receive(victim, target);
	peer.bytes[damages[_i / 2].at] = damages[_i / 2].value;
	wire_put_trailer(peer.bytes, sizeof(head) + header.length, peer.uses_crc);
	memcpy(head, peer.bytes, sizeof(head));
	peer_say(peer.fd, peer.bytes, size);
	expect_refusal(damages[_i / 2].fault);
	ck_assert_uint_eq(peer.payload[2], 0xc0);
	ck_assert_uint_eq(peer.header.length,
			  4 + (head[2] & 0x80 ? WIRE_TAGGED_HEAD : sizeof(head)));
	ck_assert_mem_eq(peer.payload + 4, head, peer.header.length - 4);
	ck_assert_uint_eq(victim->receives.added, 0);
}

TEST(a_send_longer_than_its_receive_fails_it)
{
	begin(0);
	rig_receive(victim, target);
	peer_send(&(struct wire_header){ 0, 0, 1, SIZE + 1, WIRE_SEND, true }, NULL);
	expect_refusal(WIRE_FAULT_TOO_LONG);
	rig_expect(&victim->receives, DAT_DTO_ERR_LOCAL_LENGTH);
}

LOOP_TEST(a_response_that_nobody_asked_for_is_refused, 0, 2)
{
	begin(0);
	struct wire_header read = { (uintptr_t)target->bytes, target->key, 0, 8,
				    WIRE_READ_RESPONSE,       true };
	struct wire_header atomic = { 0, 0, 1, WIRE_ATOMIC_REPLY_SIZE, WIRE_ATOMIC_RESPONSE, true };

	peer_send(_i ? &atomic : &read, NULL);
	expect_refusal(WIRE_FAULT_OPCODE);
}

LOOP_TEST(a_response_that_does_not_match_fails_the_read, 0, 4)
{
	struct wire_read read;

	begin(0);
	rig_transfer(victim, TRANSPORT_READ, target, target);
	peer_expect(WIRE_READ_REQUEST);
	wire_get_read(peer.payload, &read);
	struct wire_header header = { .opcode = WIRE_READ_RESPONSE,
				      .key = read.sink_key + (_i == 0),
				      .offset = read.sink_offset + (_i == 1),
				      .length = SIZE + (_i == 2) - (_i == 3),
				      .last = true };

	peer_send(&header, NULL);
	expect_refusal(_i ? WIRE_FAULT_TAGGED_RANGE : WIRE_FAULT_TAGGED_KEY);
	rig_expect(&victim->requests, DAT_DTO_ERR_BAD_RESPONSE);
}

TEST(a_peer_that_asks_and_never_reads_is_cut_off)
{
	begin(0);
	struct memory *large = rig_memory(1 << 24, RIG_RIGHTS);

	for (uint32_t msn = 1; msn < 200; msn++)
		ask_to_read(msn, large->key, (uintptr_t)large->bytes, large->size);
	rig_expect_ending(victim, TRANSPORT_BROKEN);
	expect_refusal(WIRE_FAULT_NO_BUFFER);
}

LOOP_TEST(memory_freed_during_a_write_is_left_alone, 0, 2)
{
	begin(0);
	struct wire_header header = {
		(uintptr_t)target->bytes, target->key, 0, SIZE, WIRE_WRITE, true
	};
	size_t size = peer_compose(&header, NULL);
	size_t first = _i ? size - 8 : 1000;

	peer_say(peer.fd, peer.bytes, first);
	rig_sleep(50);
	rig_deregister(target);
	memset(target->bytes, 0, SIZE);
	send(peer.fd, peer.bytes + first, size - first, MSG_NOSIGNAL);
	expect_refusal(WIRE_FAULT_TAGGED_KEY);
}

TEST(memory_freed_during_a_read_is_left_alone)
{
	begin(WIRE_LARGE_FRAMES);
	struct memory *large = rig_memory(1 << 26, RIG_RIGHTS);

	ask_to_read(1, large->key, (uintptr_t)large->bytes, large->size);
	peer_expect(WIRE_READ_RESPONSE);
	rig_deregister(large);
	memset(large->bytes, 0xff, large->size);
	uint32_t answered = 0;
	struct wire_read left;

	while (peer.header.opcode == WIRE_READ_RESPONSE) {
		ck_assert(!memchr(peer.payload, 0xff, peer.header.length));
		answered += peer.header.length;
		peer_expect(WIRE_OPCODES);
	}
	ck_assert_int_eq(peer.header.opcode, WIRE_TERMINATE);
	wire_get_read(peer.payload + 4 + WIRE_UNTAGGED_HEAD, &left);
	ck_assert_uint_eq(left.sink_offset, answered);
	ck_assert_uint_eq(left.source_offset, (uintptr_t)large->bytes + answered);
	ck_assert_uint_eq(left.length, large->size - answered);
	rig_expect_ending(victim, TRANSPORT_BROKEN);
}

LOOP_TEST(another_stack_is_not_sent_what_it_cannot_know, 0, 3)
{
	static const enum transport_operation operations[] = { TRANSPORT_WRITE_IMMEDIATE,
							       TRANSPORT_FETCH_ADD,
							       TRANSPORT_COMPARE_SWAP };

	unit_capture_stderr();
	begin(0);
	DAT_LMR_TRIPLET segment = rig_segment(target, 0, 8);
	struct transport_request request = { .operation = operations[_i],
					     .segments = &segment,
					     .count = 1 };

	ck_assert_int_eq(rig_post(victim, &request), EOPNOTSUPP);
	ck_assert_contains(unit_stderr(), "both ends");
	rig_transfer(victim, TRANSPORT_SEND, rig_pattern(8), NULL);
	peer_expect(WIRE_SEND);
}

TEST(keys_have_no_pattern)
{
	enum {
		KEYS = 2000
	};
	unsigned int flips[32] = { 0 };
	uint32_t previous = 0;

	for (int i = 0; i < KEYS; i++) {
		struct memory *memory = rig_memory(1, RIG_RIGHTS);

		for (int bit = 0; bit < 32; bit++)
			flips[bit] += (memory->key ^ previous) >> bit & 1;
		previous = memory->key;
		if (i % 2)
			rig_deregister(memory);
	}
	/* Nine standard deviations. */
	for (int bit = 0; bit < 32; bit++)
		ck_assert_double_eq_tol(flips[bit], KEYS / 2.0, 200);
}
