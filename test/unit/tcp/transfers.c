/* Transfers between two of our endpoints, and their framing as a scripted peer sees it. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "dapl/tcp/conn.h"
#include "test/unit/tcp/rig.h"

static bool are_equal(const struct memory *one, const struct memory *other)
{
	return !memcmp(one->bytes, other->bytes, one->size);
}

/* Cuts all of the memory into segments, some of them empty and with no key. */
static uint32_t scatter(const struct memory *memory, DAT_LMR_TRIPLET *segments, unsigned int *seed)
{
	uint32_t count = 1 + rand_r(seed) % TRANSPORT_MAX_SEGMENTS;
	uint32_t offset = 0;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t left = memory->size - offset;
		uint32_t length = i + 1 == count ? left : rand_r(seed) % (left / 4 + 2);

		length = MIN(length, left);
		segments[i] = length ? rig_segment(memory, offset, length) : (DAT_LMR_TRIPLET){ 0 };
		offset += length;
	}
	return count;
}

static void move(enum transport_operation operation, uint32_t size, unsigned int *seed)
{
	struct memory *source = rig_pattern(size);
	struct memory *sink = rig_memory(size, RIG_RIGHTS);
	struct memory *remote = operation == TRANSPORT_READ ? source : sink;
	DAT_LMR_TRIPLET segments[TRANSPORT_MAX_SEGMENTS];
	struct transport_request request = { .operation = operation,
					     .segments = segments,
					     .flags = rand_r(seed) &
						      DAT_COMPLETION_SOLICITED_WAIT_FLAG,
					     .remote_address = (uintptr_t)remote->bytes,
					     .remote_key = remote->key,
					     .immediate = 0x01020304 };

	if (operation == TRANSPORT_SEND)
		rig_receive_into(b, segments, scatter(sink, segments, seed));
	if (operation == TRANSPORT_WRITE_IMMEDIATE)
		rig_receive_into(b, NULL, 0);
	request.count = scatter(remote == sink ? source : sink, segments, seed);
	ck_assert_int_eq(rig_post(a, &request), 0);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	ck_assert_msg(are_equal(source, sink), "%u bytes differ", size);
	if (operation == TRANSPORT_SEND || operation == TRANSPORT_WRITE_IMMEDIATE) {
		struct transport_completion arrival = rig_expect(&b->receives, DAT_DTO_SUCCESS);

		ck_assert_uint_eq(arrival.length, size);
		ck_assert(operation == TRANSPORT_SEND ||
			  (arrival.arrival == TRANSPORT_ARRIVAL_WRITE_IMMEDIATE &&
			   arrival.value == 0x01020304));
	}
}

GROUP("transfers", rig_open, rig_close);

LOOP_TEST(every_byte_arrives, 0, 8)
{
	static const enum transport_operation operations[] = { TRANSPORT_SEND, TRANSPORT_WRITE,
							       TRANSPORT_WRITE_IMMEDIATE,
							       TRANSPORT_READ };
	static const uint32_t sizes[] = { 0,     1,     63,    64,     65,      2049,   17001,
					  64704, 64705, 65536, 131071, 1 << 20, 9000001 };
	unsigned int seed = _i;

	rig_close();
	setenv("DAPL_TCP_CRC", _i % 2 ? "1" : "0", 1);
	rig_open();
	join(NULL);
	for (int i = 0; i < UNIT_COUNT(sizes); i++)
		move(operations[_i / 2], sizes[i], &seed);
}

TEST(reads_and_writes_cross_in_both_directions)
{
	enum {
		ROUNDS = 12,
		SIZE = 1500001
	};
	struct memory *source = rig_pattern(SIZE);
	struct memory *sinks[2 * ROUNDS];

	join(NULL);
	for (int i = 0; i < 2 * ROUNDS; i++)
		sinks[i] = rig_memory(SIZE, RIG_RIGHTS);
	for (int i = 0; i < 2 * ROUNDS; i++) {
		if (i / 2 % 4)
			rig_transfer(i % 2 ? a : b, TRANSPORT_READ, sinks[i], source);
		else
			rig_transfer(i % 2 ? a : b, TRANSPORT_WRITE, source, sinks[i]);
	}
	for (int i = 0; i < 2 * ROUNDS; i++)
		rig_expect(i % 2 ? &a->requests : &b->requests, DAT_DTO_SUCCESS);
	for (int i = 0; i < 2 * ROUNDS; i++)
		ck_assert(are_equal(source, sinks[i]));
}

static uint64_t do_atomic(enum transport_operation operation, const struct memory *word,
			  uint64_t compare_or_add, uint64_t swap)
{
	struct memory *result = rig_memory(8, RIG_RIGHTS);
	DAT_LMR_TRIPLET segment = rig_segment(result, 0, 8);
	struct transport_request request = { .operation = operation,
					     .segments = &segment,
					     .count = 1,
					     .remote_address = (uintptr_t)word->bytes,
					     .remote_key = word->key,
					     .atomic = { compare_or_add, swap } };
	uint64_t old;

	ck_assert_int_eq(rig_post(a, &request), 0);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	memcpy(&old, result->bytes, sizeof(old));
	return old;
}

TEST(atomics_return_the_old_value)
{
	struct memory *word = rig_memory(8, RIG_RIGHTS);

	join(NULL);
	ck_assert_uint_eq(do_atomic(TRANSPORT_FETCH_ADD, word, 0x100000002, 0), 0);
	ck_assert_uint_eq(do_atomic(TRANSPORT_COMPARE_SWAP, word, 2, 7), 0x100000002);
	ck_assert_uint_eq(do_atomic(TRANSPORT_COMPARE_SWAP, word, 0x100000002, 7), 0x100000002);
	ck_assert_uint_eq(do_atomic(TRANSPORT_FETCH_ADD, word, UINT64_MAX, 0), 7);
	ck_assert_mem_eq(word->bytes, &(uint64_t){ 6 }, 8);
}

static const struct {
	struct wire_atomic atomic;
	uint64_t before, after;
} masked[] = {
	{ { .add_or_swap = 0x0101, .field_tops = 0x80 }, 0x01ff, 0x0200 },
	{ { .add_or_swap = 0x8181, .field_tops = 0x8080 }, 0x1017f, 0x18200 },
	{ { .add_or_swap = 0x0f, .field_tops = UINT64_MAX }, 0x3c, 0x33 },
	{ { .is_swap = true, .add_or_swap = 0xaabb, .compare = 0x1122, .unswapped = 0xff },
	  0x1122,
	  0xaa22 },
	{ { .is_swap = true, .add_or_swap = 0xaabb, .compare = 0x1199, .uncompared = 0xff },
	  0x1122,
	  0xaabb },
	{ { .is_swap = true, .add_or_swap = 0xaabb, .compare = 0x9922, .uncompared = 0xff },
	  0x1122,
	  0x1122 },
};

LOOP_TEST(another_stacks_atomic_keeps_to_its_masks, 0, UNIT_COUNT(masked))
{
	struct wire_header header = { 0, 0, 1, WIRE_ATOMIC_SIZE, WIRE_ATOMIC_REQUEST, true };
	struct memory *word = rig_memory(8, RIG_RIGHTS);
	struct wire_atomic atomic = masked[_i].atomic;
	uint8_t payload[WIRE_ATOMIC_SIZE];
	uint64_t old;

	memcpy(word->bytes, &masked[_i].before, word->size);
	peer_join(rig_ep(NULL), 0);
	atomic.key = word->key;
	atomic.offset = (uintptr_t)word->bytes;
	wire_put_atomic(payload, &atomic);
	peer_send(&header, payload);
	peer_expect(WIRE_ATOMIC_RESPONSE);
	wire_get_atomic_reply(peer.payload, &atomic.id, &old);
	ck_assert_uint_eq(old, masked[_i].before);
	ck_assert_mem_eq(word->bytes, &masked[_i].after, word->size);
}

TEST(an_unaligned_atomic_is_a_failure_of_access)
{
	struct memory odd = *rig_memory(16, RIG_RIGHTS);

	join(NULL);
	odd.bytes += 4;
	rig_transfer(a, TRANSPORT_FETCH_ADD, rig_memory(8, RIG_RIGHTS), &odd);
	rig_expect(&a->requests, DAT_DTO_ERR_REMOTE_ACCESS);
}

TEST(the_largest_frame_is_within_mpas_limit)
{
	a = rig_ep(NULL);
	peer_join(a, WIRE_LARGE_FRAMES);
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(100000), NULL);
	peer_expect(WIRE_SEND);
	ck_assert_uint_le(peer.bytes[0] << 8 | peer.bytes[1], 64768);
}

LOOP_TEST(bad_local_memory_fails_after_what_came_before, 0, 3)
{
	struct memory *good = rig_pattern(100);
	struct memory *bad = rig_memory(100, DAT_MEM_PRIV_NONE_FLAG);

	join(NULL);
	bad->local_key ^= _i == 0;
	bad->size += _i == 1;
	rig_transfer(a, TRANSPORT_READ, rig_pattern(100), good);
	rig_transfer(a, _i == 2 ? TRANSPORT_READ : TRANSPORT_SEND, bad, good);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	rig_expect(&a->requests, DAT_DTO_ERR_LOCAL_PROTECTION);
	rig_expect_ending(a, TRANSPORT_BROKEN);
	rig_expect_ending(b, TRANSPORT_BROKEN);
}

LOOP_TEST(memory_that_a_peer_may_change_can_take_a_receive, 0, 2)
{
	join(NULL);
	rig_receive(b, rig_memory(8, _i ? DAT_MEM_PRIV_EXTENSION_BASE
					: DAT_MEM_PRIV_REMOTE_WRITE_FLAG));
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(8), NULL);
	rig_expect(&b->receives, DAT_DTO_SUCCESS);
}

TEST(a_receive_in_freed_memory_fails)
{
	struct memory *sink = rig_memory(100, RIG_RIGHTS);

	join(NULL);
	rig_receive(b, sink);
	rig_deregister(sink);
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(100), NULL);
	rig_expect(&b->receives, DAT_DTO_ERR_LOCAL_PROTECTION);
	rig_expect(&a->requests, DAT_DTO_ERR_REMOTE_RESPONDER);
	rig_expect_ending(a, TRANSPORT_BROKEN);
	ck_assert(rig_is_blank(sink));
}

LOOP_TEST(a_request_whose_memory_is_freed_under_it_fails, 0, 2)
{
	struct memory *memory = rig_memory(_i ? 1 << 26 : 8, RIG_RIGHTS);

	a = rig_ep(NULL);
	peer_join(a, WIRE_LARGE_FRAMES);
	rig_transfer(a, _i ? TRANSPORT_SEND : TRANSPORT_READ, memory, memory);
	peer_expect(WIRE_OPCODES);
	rig_deregister(memory);
	if (!_i)
		peer_send(&(struct wire_header){ 0, 1, 0, 8, WIRE_READ_RESPONSE, true }, NULL);
	peer_expect_terminate((enum wire_fault)0x00ff);
	rig_expect(&a->requests, DAT_DTO_ERR_LOCAL_PROTECTION);
	ck_assert(rig_is_blank(memory));
}

LOOP_TEST(a_refused_read_or_unfinished_write_says_so, 0, 2)
{
	struct memory *local = rig_memory(1 << 26, RIG_RIGHTS);

	a = rig_ep(NULL);
	peer_join(a, 0);
	rig_transfer(a, _i ? TRANSPORT_WRITE : TRANSPORT_READ, local, local);
	peer_expect(WIRE_OPCODES);
	peer_say(peer.fd, peer.bytes,
		 wire_put_terminate_frame(peer.bytes, WIRE_FAULT_KEY, &peer.header, NULL, false));
	rig_expect(&a->requests, DAT_DTO_ERR_REMOTE_ACCESS);
	rig_expect_ending(a, TRANSPORT_BROKEN);
	ck_assert_contains(a->cause, "unknown memory key");
}

TEST(reads_keep_to_the_agreed_depth_and_a_fence_waits_for_them)
{
	struct memory *memory = rig_memory(8, RIG_RIGHTS);
	struct transport_request fenced = { .flags = DAT_COMPLETION_BARRIER_FENCE_FLAG };

	a = rig_ep(NULL);
	peer_join(a, 0);
	for (int i = 0; i < 3; i++)
		rig_transfer(a, TRANSPORT_READ, memory, memory);
	ck_assert_int_eq(rig_post(a, &fenced), 0);
	peer_expect(WIRE_READ_REQUEST);
	for (uint32_t msn = 1; msn <= 3; msn++) {
		if (msn < 3)
			peer_expect(WIRE_READ_REQUEST);
		ck_assert(!peer_has_input(peer.fd, 50));
		peer_send(&(struct wire_header){ 0, msn, 0, 8, WIRE_READ_RESPONSE, true }, NULL);
	}
	peer_expect(WIRE_SEND);
}

static void post_shared(struct transport_srq *srq, uint64_t number, const struct memory *memory)
{
	DAT_LMR_TRIPLET segment = rig_segment(memory, 0, memory->size);

	ck_assert_int_eq(transport_srq_post(srq, number << 2 | TRANSPORT_TOKEN_SHARED, &segment, 1),
			 0);
}

TEST(a_shared_queue_serves_parked_sends_and_keeps_its_order_as_it_grows)
{
	struct memory *source = rig_pattern(100);
	struct memory *sink = rig_memory(100, RIG_RIGHTS);
	struct ep *senders[3], *takers[3];
	struct transport_srq *srq;

	CONTROLLED(ck_assert_int_eq(transport_srq_create(rig.pz, 2, 1, &srq), 0));
	for (int i = 0; i < 3; i++) {
		rig_join(senders[i] = rig_ep(NULL), takers[i] = rig_ep(srq));
		rig_transfer(senders[i], TRANSPORT_SEND, source, NULL);
	}
	rig_sleep(50);
	rig_disconnect(takers[0], false);
	post_shared(srq, 1, sink);
	post_shared(srq, 2, rig_pattern(100));
	ck_assert_uint_eq((rig_expect(&takers[1]->receives, DAT_DTO_SUCCESS).token >> 2) +
				  (rig_expect(&takers[2]->receives, DAT_DTO_SUCCESS).token >> 2),
			  3);
	ck_assert(are_equal(source, sink));
	for (int i = 0; i < 4; i++) {
		if (i == 2)
			ck_assert_int_eq(transport_srq_grow(srq, &(uint32_t){ 4 }), 0);
		post_shared(srq, i, sink);
	}
	for (int i = 0; i < 4; i++) {
		rig_transfer(senders[1], TRANSPORT_SEND, source, NULL);
		ck_assert_uint_eq(rig_expect(&takers[1]->receives, DAT_DTO_SUCCESS).token >> 2, i);
	}
	rig_disconnect(takers[1], false);
	rig_disconnect(takers[2], false);
	CONTROLLED(transport_srq_destroy(srq));
}

TEST(a_shared_receive_that_was_taken_is_flushed)
{
	struct transport_srq *srq;

	CONTROLLED(ck_assert_int_eq(transport_srq_create(rig.pz, 2, 1, &srq), 0));
	a = rig_ep(srq);
	post_shared(srq, 1, rig_pattern(100));
	post_shared(srq, 2, rig_pattern(100));
	peer_join(a, 0);
	peer_send(&(struct wire_header){ 0, 0, 1, 8, WIRE_SEND, false }, NULL);
	shutdown(peer.fd, SHUT_WR);
	rig_expect_ending(a, TRANSPORT_BROKEN);
	ck_assert_uint_eq(rig_expect(&a->receives, DAT_DTO_ERR_FLUSHED).token >> 2, 1);
	ck_assert_uint_eq(a->receives.added, 1);
	CONTROLLED(transport_srq_destroy(srq));
}

/* Binds the window on `b` to the middle third, for writing. Returns the peer's view of it. */
static struct memory bind_middle(struct transport_window *window, const struct memory *memory)
{
	struct memory middle = { .bytes = memory->bytes + 100, .size = 100 };
	struct transport_request request = { .operation = TRANSPORT_BIND,
					     .bind = { window, memory->region,
						       (uintptr_t)middle.bytes, middle.size,
						       DAT_MEM_PRIV_REMOTE_WRITE_FLAG, 0 } };

	CONTROLLED(ck_assert_int_eq(rig_post(b, &request), 0));
	rig_expect(&b->requests, DAT_DTO_SUCCESS);
	middle.key = request.bind.key;
	return middle;
}

enum window_misuse {
	REBOUND,
	INVALIDATED,
	DEREGISTERED,
	OVERRUN,
	OTHER_ENDPOINT,
	WINDOW_MISUSES
};

static void invalidate(uint32_t key)
{
	struct transport_request request = { .operation = TRANSPORT_SEND_INVALIDATE,
					     .remote_key = key };

	rig_receive_into(b, NULL, 0);
	ck_assert_int_eq(rig_post(a, &request), 0);
	struct transport_completion arrival = rig_expect(&b->receives, DAT_DTO_SUCCESS);

	ck_assert(arrival.arrival == TRANSPORT_ARRIVAL_SEND_INVALIDATE && arrival.value == key);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
}

LOOP_TEST(a_window_grants_only_what_was_bound_while_it_is_bound, 0, WINDOW_MISUSES)
{
	struct memory *memory = rig_memory(300, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	struct memory *source = rig_pattern(100);
	struct transport_window *window;

	join(NULL);
	CONTROLLED(ck_assert_int_eq(transport_window_create(rig.pz, true, &window), 0));
	struct memory middle = bind_middle(window, memory);

	rig_transfer(a, TRANSPORT_WRITE, source, &middle);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	ck_assert(are_equal(source, &middle));
	memset(middle.bytes, 0, middle.size);
	if (_i == REBOUND)
		bind_middle(window, memory);
	if (_i == INVALIDATED)
		invalidate(middle.key);
	if (_i == DEREGISTERED)
		rig_deregister(memory);
	if (_i == OTHER_ENDPOINT)
		join(NULL);
	middle.bytes += _i == OVERRUN;
	rig_transfer(a, TRANSPORT_WRITE, source, &middle);
	rig_expect(&a->requests, DAT_DTO_ERR_REMOTE_ACCESS);
	rig_expect_ending(a, TRANSPORT_BROKEN);
	ck_assert(rig_is_blank(memory));
	CONTROLLED(transport_window_destroy(window));
}

TEST(a_key_outlasts_an_invalidating_send_that_has_not_all_come)
{
	struct memory *memory = rig_memory(300, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	struct transport_window *window;

	b = rig_ep(NULL);
	peer_join(b, 0);
	CONTROLLED(ck_assert_int_eq(transport_window_create(rig.pz, true, &window), 0));
	struct memory middle = bind_middle(window, memory);
	struct wire_header header = { 0, middle.key, 1, middle.size, WIRE_SEND_INVALIDATE, true };
	size_t size = peer_compose(&header, NULL);
	struct memory *sink = rig_memory(middle.size, RIG_RIGHTS);

	rig_receive(b, sink);
	peer_say(peer.fd, peer.bytes, size - 1);
	AWAIT(__atomic_load_n(sink->bytes, __ATOMIC_RELAXED));
	ck_assert(stag_may_invalidate(&b->transport->user, middle.key));
	peer_say(peer.fd, peer.bytes + size - 1, 1);
	ck_assert_uint_eq(rig_expect(&b->receives, DAT_DTO_SUCCESS).value, middle.key);
	ck_assert(!stag_may_invalidate(&b->transport->user, middle.key));
	CONTROLLED(transport_window_destroy(window));
}
