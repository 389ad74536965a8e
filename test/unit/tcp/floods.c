/* Peers that flood, stall or never read: each costs bounded memory, and others are still served. */
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/unit/tcp/rig.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

enum {
	UNFINISHED_LIMIT = 512,
	READ_LIMIT = 128,
	QUIET_MS = 200,
	LONG_FRAME = 60000,
};

static struct ep *victim; /* a and b are bystanders */
static size_t first_heap;

static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void begin(uint8_t flags)
{
	victim = rig_ep(NULL);
	join(NULL);
	peer_join(victim, flags);
	first_heap = heap_in_use();
}

static void expect_bounded_and_fair(size_t growth)
{
	ck_assert_uint_le(heap_in_use(), first_heap + growth);
	for (int i = 0; i < 20; i++)
		rig_exchange(a, b);
}

GROUP("floods", rig_open, rig_close);

/*
 * Empty sends cost the most memory for their size. While a read is outstanding, the transport parks
 * more sends in order to reach the response.
 */
LOOP_TEST(sends_with_no_receive_are_held_back, 0, 4)
{
	struct memory *sink = rig_memory(LONG_FRAME, RIG_RIGHTS);
	bool has_read_out = _i & 1;
	uint32_t length = _i & 2 ? LONG_FRAME : 0;

	begin(0);
	if (has_read_out)
		rig_transfer(victim, TRANSPORT_READ, sink, sink);
	uint32_t sent = peer_send_until_held_back(length);

	expect_bounded_and_fair(has_read_out ? 24 * MIB : 768 * KIB);
	for (uint32_t i = 0; i < sent && i < 500; i++) {
		rig_receive(victim, sink);
		ck_assert_uint_eq(rig_expect(&victim->receives, DAT_DTO_SUCCESS).length, length);
	}
}

TEST(a_peer_that_never_reads_costs_one_frame)
{
	struct memory *source = rig_memory(MIB, RIG_RIGHTS);

	begin(WIRE_LARGE_FRAMES);
	for (int i = 0; i < RIG_DEPTH; i++)
		rig_transfer(victim, TRANSPORT_SEND, source, NULL);
	rig_sleep(QUIET_MS);
	ck_assert_uint_eq(victim->requests.added, 0);
	expect_bounded_and_fair(128 * KIB);
}

LOOP_TEST(a_peer_that_stalls_within_a_frame_costs_that_frame, 0, 2)
{
	struct memory *sink = rig_memory(LONG_FRAME, RIG_RIGHTS);
	struct wire_header header = {
		.opcode = WIRE_SEND, .msn = 1, .length = LONG_FRAME, .last = true
	};

	begin(_i ? WIRE_CRC : 0);
	size_t size = peer_compose(&header, NULL);

	rig_receive(victim, sink);
	peer_say(peer.fd, peer.bytes, size / 2);
	rig_sleep(20);
	expect_bounded_and_fair(128 * KIB);
	peer_say(peer.fd, peer.bytes + size / 2, size - size / 2);
	rig_expect(&victim->receives, DAT_DTO_SUCCESS);
}

static size_t compose_read(uint32_t msn, const struct memory *source)
{
	uint8_t payload[WIRE_READ_SIZE];
	struct wire_read read = { .source_key = source->key,
				  .source_offset = (uintptr_t)source->bytes,
				  .length = source->size };
	struct wire_header header = { .opcode = WIRE_READ_REQUEST,
				      .msn = msn,
				      .length = wire_put_read(payload, &read),
				      .last = true };

	return peer_compose(&header, payload);
}

/* The first response is too long for the socket, so every read stays outstanding. */
TEST(the_read_past_the_limit_is_refused)
{
	struct memory *source = rig_memory(64 * MIB, RIG_RIGHTS);

	begin(0);
	for (uint32_t msn = 1; msn <= READ_LIMIT; msn++)
		peer_say(peer.fd, peer.bytes, compose_read(msn, source));
	rig_receive(victim, source);
	peer_send(&(struct wire_header){ .opcode = WIRE_SEND, .msn = 1, .last = true }, NULL);
	rig_expect(&victim->receives, DAT_DTO_SUCCESS);
	expect_bounded_and_fair(128 * KIB);
	peer_say(peer.fd, peer.bytes, compose_read(READ_LIMIT + 1, source));
	rig_expect_ending(victim, TRANSPORT_BROKEN);
	ck_assert_contains(victim->cause, "no room");
}

/* ---- Floods that go on, from a thread, for as long as the bystanders take ---- */

static struct memory *flooded;
static atomic_bool is_over;
static atomic_uint waves;

static bool write_once(void)
{
	struct wire_header header = { .opcode = WIRE_WRITE,
				      .key = flooded->key,
				      .offset = (uintptr_t)flooded->bytes,
				      .length = flooded->size,
				      .last = true };

	return send(peer.fd, peer.bytes, peer_compose(&header, NULL), MSG_NOSIGNAL) > 0;
}

/* Keeps half as many reads out as are allowed. */
static bool read_once(void)
{
	size_t answer = WIRE_TAGGED_HEAD + flooded->size + sizeof(uint32_t);

	if (send(peer.fd, peer.bytes, compose_read(waves + 1, flooded), MSG_NOSIGNAL) <= 0)
		return false;
	return waves < READ_LIMIT / 2 || recv(peer.fd, peer.bytes, answer, MSG_WAITALL) > 0;
}

/* Leaves with a reset, so that no port is tied up. */
static bool connect_once(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	bool is_connected = !peer_connect(fd);

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	close(fd);
	return is_connected;
}

static bool (*const floods[])(void) = { write_once, read_once, connect_once };

static void *flood(void *which)
{
	uint64_t deadline = clock_now() + 60 * NS_PER_S;

	while (!is_over && clock_now() < deadline && floods[*(int *)which]())
		waves++;
	return is_over ? which : NULL;
}

LOOP_TEST(a_flood_does_not_starve_the_others, 0, UNIT_COUNT(floods))
{
	struct ep *late[] = { rig_ep(NULL), rig_ep(NULL) };
	pthread_t thread;
	void *lasted;

	flooded = rig_memory(LONG_FRAME, RIG_RIGHTS);
	begin(WIRE_LARGE_FRAMES);
	ck_assert_int_eq(pthread_create(&thread, NULL, flood, &_i), 0);
	AWAIT(waves > 1000);
	expect_bounded_and_fair(MIB);
	rig_join(late[0], late[1]);
	rig_exchange(late[0], late[1]);
	is_over = true;
	pthread_join(thread, &lasted);
	ck_assert_ptr_nonnull(lasted);
}

/* ---- Callers ---- */

TEST(silent_callers_past_the_limit_wait_in_the_kernel)
{
	int callers = UNFINISHED_LIMIT + 50;

	rig_allow_descriptors(2048);
	begin(0);
	int expected = usage_descriptors() + callers + UNFINISHED_LIMIT;

	for (int i = 0; i < callers; i++)
		peer_dial();
	AWAIT(usage_descriptors() >= expected);
	expect_bounded_and_fair(UNFINISHED_LIMIT * KIB);
	ck_assert_int_le(usage_descriptors(), expected);
}

/* Holding the control lock stands in for a process that is stopped. */
TEST(a_request_that_came_in_time_is_not_dropped_for_our_own_delay)
{
	int fds[100];

	rig_reopen_with("DAPL_TCP_HANDSHAKE_MS", "2000");
	CONTROLLED(rig.on_call = transport_refuse);
	int expected = usage_descriptors() + 2 * UNIT_COUNT(fds);

	for (int i = 0; i < UNIT_COUNT(fds); i++)
		fds[i] = peer_dial();
	AWAIT(usage_descriptors() >= expected);
	lock_take(&rig.control, RANK_CONTROL);
	for (int i = 0; i < UNIT_COUNT(fds); i++)
		peer_greet(fds[i], &(struct wire_greeting){ .revision = 1 });
	rig_sleep(2100);
	lock_drop(&rig.control);
	AWAIT(rig.calls == UNIT_COUNT(fds));
}
