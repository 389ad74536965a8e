/* What MPI libraries and benchmarks assume, beyond the specification. */
#define TOPIC "consumer"
#include "fixture.h"

#include <sys/mman.h>

/* Spins as those programs do, making no DAT call. */
static void await_byte(const uint8_t *byte)
{
	uint64_t started = now();

	while (!__atomic_load_n(byte, __ATOMIC_ACQUIRE))
		keep_trying(started, "the last byte");
	/* ThreadSanitizer pairs a load only with a store that began at the same address. */
	for (uintptr_t width = 2; width <= sizeof(uint64_t); width *= 2)
		(void)__atomic_load_n(byte - (uintptr_t)byte % width, __ATOMIC_ACQUIRE);
}

static const struct {
	const char *name;
} placements[] = { { "write" }, { "receive" } };

/* NetPIPE dequeues just once. A device writes the completion a moment after the data. */
static void expect_receive_ready(const struct end *end, uint64_t id, size_t size)
{
	DAT_EVENT event;

	if (is_transport("TCP"))
		OK(dat_evd_dequeue(end->recv, &event));
	else
		expect_done(end->recv, id, size);
}

/* Once the last byte shows, the rest is there, and none of it is stored again. */
TABLE_CASE(last_byte_announces_a, placements)
{
	static const size_t sizes[] = { 1, 4, 13, 64, 1000, 16384, 70001, 300000 };
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(MIB / 2, 1), target = make_buffer(MIB / 2);

	for (int i = 0; i < 3 * COUNT_OF(sizes); i++) {
		size_t size = sizes[i % COUNT_OF(sizes)];

		if (row == 0) {
			OK(post_write(&pair.active, buffer_segment(&source, 0, size),
				      remote_all(&target), i));
		} else {
			OK(post_recv(&pair.passive, all_of(&target), i));
			OK(post_send(&pair.active, buffer_segment(&source, 0, size), i));
		}
		await_byte(&target.bytes[size - 1]);
		if (memcmp(target.bytes, source.bytes, size) != 0)
			ck_abort_msg("the last of %zu bytes came before the rest", size);
		memset(target.bytes, 0, size);
		if (row == 1)
			expect_receive_ready(&pair.passive, i, size);
		expect_done(pair.active.request, i, size);
		expect_zeros(target.bytes, size);
	}
}

CASE(writes_land_in_order)
{
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(MIB, 1), target = make_buffer(MIB),
		      flag = make_buffer(PAGE);

	OK(post_write(&pair.active, all_of(&source), remote_all(&target), 1));
	OK(post_write(&pair.active, buffer_segment(&source, 0, 1), remote_all(&flag), 2));
	await_byte(flag.bytes);
	ck_assert_uint_eq(target.bytes[MIB - 1], source.bytes[MIB - 1]);
	expect_pattern(target.bytes, MIB, 1);
}

CASE(reads_move_with_no_call)
{
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(MIB, 1), target = make_buffer(MIB);

	/* After these polls, data must still arrive when the program polls no more. */
	for (int i = 0; i < 100; i++)
		expect_empty(pair.active.request);
	OK(post_read(&pair.active, all_of(&target), remote_all(&source), 1));
	await_byte(&target.bytes[MIB - 1]);
	expect_done(pair.active.request, 1, MIB);
	expect_pattern(target.bytes, MIB, 1);
}

/* Open MPI keeps the qualifier in sin_port, and tells peers apart by comparing the 16 bytes. */
static size_t rebuild_ipv4_address(union address *address)
{
	ck_assert_int_eq(adapter.address.sin_family, AF_INET);
	expect_zeros(adapter.address.sin_zero, sizeof(adapter.address.sin_zero));
	address->ipv4 = (struct sockaddr_in){
		AF_INET, htons((uint16_t)free_qualifier()), adapter.address.sin_addr, { 0 }
	};
	return sizeof(address->ipv4);
}

/* That of ucm has 28 bytes, and ends with the type of its queue pair. The family may be left out.
 */
static size_t rebuild_port_address(union address *address)
{
	const uint8_t *bytes = (const uint8_t *)address, datagram_type = 4;

	*address = copy_own_address();
	ck_assert_int_eq(address->port.sin6_family, AF_INET6);
	ck_assert_uint_ne(address->port.sin6_flowinfo, 0);
	ck_assert_uint_eq(bytes[26], 0);
	ck_assert_uint_eq(bytes[27], datagram_type);
	address->port.sin6_family = AF_UNSPEC;
	return sizeof(address->port);
}

CASE(address_is_plain_bytes)
{
	struct pair pair = make_pair();
	long page = sysconf(_SC_PAGESIZE);
	uint8_t *pages = map_memory(2 * page);
	union address before = copy_own_address(), address;
	size_t size = is_provider("UCM") ? rebuild_port_address(&address)
					 : rebuild_ipv4_address(&address);

	ck_assert_int_eq(mprotect(pages + page, page, PROT_NONE), 0);
	OK(dat_ep_connect(pair.active.ep, memcpy(pages + page - size, &address, size),
			  pair.listener.qual, patience(), 0, NULL, DAT_QOS_BEST_EFFORT,
			  DAT_CONNECT_DEFAULT_FLAG));
	ck_assert_int_eq(munmap(pages, page), 0);
	accept_request(&pair, next_request(&pair.listener));
	ck_assert_mem_eq(own_address(), &before, size);
}

/* pscom listens on its pid, which is small in a container, and moves on only for this error. */
CASE(privileged_qualifier_works_or_is_in_use)
{
	DAT_PSP_HANDLE psp;
	DAT_RETURN listened = dat_psp_create(adapter.ia, 4, make_evd(DAT_EVD_CR_FLAG),
					     DAT_PSP_CONSUMER_FLAG, &psp);

	if (listened == DAT_SUCCESS)
		OK(dat_psp_free(psp));
	else
		FAILS(listened, DAT_CONN_QUAL_IN_USE);
}

CASE(early_sends_wait_for_receives)
{
	need_patient_sends();

	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(PAGE, 1), target = make_buffer((size_t)8 * PAGE);

	for (size_t i = 0; i < 8; i++)
		OK(post_send(&pair.active, buffer_segment(&source, 0, PAGE - i), i));
	expect_quiet(pair.active.connect);
	expect_empty(pair.active.request);

	/* The other direction is not held up meanwhile. */
	OK(post_read(&pair.passive, buffer_segment(&target, 0, PAGE), remote_all(&source), 9));
	expect_done(pair.passive.request, 9, PAGE);
	memset(target.bytes, 0, PAGE);
	for (size_t i = 0; i < 8; i++)
		OK(post_recv(&pair.passive, buffer_segment(&target, i * PAGE, PAGE), i));
	for (size_t i = 0; i < 8; i++) {
		expect_done(pair.passive.recv, i, PAGE - i);
		expect_done(pair.active.request, i, PAGE - i);
		expect_pattern(target.bytes + i * PAGE, PAGE - i, 1);
	}
}

CASE(passive_side_may_send_first)
{
	struct pair pair = make_pair();
	struct buffer source = patterned_buffer(PAGE, 1), target = make_buffer(PAGE);

	OK(post_recv(&pair.active, all_of(&target), 1));
	OK(dat_cr_accept(request_from(&pair.active, &pair.listener), pair.passive.ep, 0, NULL));
	expect_connection(&pair.passive, DAT_CONNECTION_EVENT_ESTABLISHED);
	OK(post_send(&pair.passive, all_of(&source), 2));
	expect_done(pair.active.recv, 1, PAGE);
	expect_pattern(target.bytes, PAGE, 1);
}

/* NetPIPE asks for 50000 of each, with short EVDs, and for a completion only now and then. */
CASE(completions_are_suppressed_by_the_thousand)
{
	enum {
		WANTED = 50000,
		WRITES = 2000
	};
	DAT_EP_ATTR attr = usual_attr();

	attr.max_recv_dtos = attr.max_request_dtos =
		adapter.limits.max_dto_per_ep < WANTED ? adapter.limits.max_dto_per_ep : WANTED;

	struct pair pair = pair_of(make_end_with(attr), make_end());
	struct buffer source = patterned_buffer(WRITES, 1), target = make_buffer(WRITES);

	connect_pair(&pair);
	for (int i = 0; i < WRITES; i++) {
		DAT_LMR_TRIPLET local = buffer_segment(&source, i, 1);
		DAT_RMR_TRIPLET remote = remote_part(&target, i, 1);

		OK(dat_ep_post_rdma_write(pair.active.ep, 1, &local, cookie_of(i), &remote,
					  DAT_COMPLETION_SUPPRESS_FLAG |
						  DAT_COMPLETION_UNSIGNALLED_FLAG));
	}
	await_byte(&target.bytes[WRITES - 1]);
	expect_pattern(target.bytes, WRITES, 1);
	exchange(&pair);
}

CASE(reported_completion_frees_suppressed_slots)
{
	struct pair pair = connected_pair();
	struct buffer buffer = make_buffer(PAGE);
	DAT_LMR_TRIPLET local = buffer_segment(&buffer, 0, 8);
	DAT_RMR_TRIPLET remote = remote_part(&buffer, 8, 8);

	for (int i = 1; i <= 4 * DEPTH; i++) {
		OK(dat_ep_post_rdma_write(pair.active.ep, 1, &local, cookie_of(i), &remote,
					  i % DEPTH ? DAT_COMPLETION_SUPPRESS_FLAG : 0));
		if (i % DEPTH == 0)
			expect_done(pair.active.request, i, 8);
	}
}

CASE(memory_is_freed_with_receives_posted)
{
	struct pair pair = connected_pair();
	struct buffer buffer = make_buffer(PAGE);

	for (int i = 0; i < 4; i++)
		OK(post_recv(&pair.passive, all_of(&buffer), i));
	OK(dat_lmr_free(buffer.lmr));
	ck_assert_int_eq(munmap(buffer.bytes, PAGE), 0);
	disconnect_pair(&pair);
	for (int i = 0; i < 4; i++)
		expect_status(pair.passive.recv, i, DAT_DTO_ERR_FLUSHED);
}

CASE(cached_registrations_overlap_and_outlive_their_pages)
{
	enum {
		CACHED = 200
	};
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(PAGE, 1), cache[CACHED];
	uint8_t *bytes = map_memory((size_t)2 * PAGE);

	for (int i = 0; i < CACHED; i++)
		cache[i] = register_memory(bytes + i / 2, PAGE, adapter.pz, DAT_MEM_PRIV_ALL_FLAG);
	for (int i = 0; i < CACHED; i += 2)
		OK(dat_lmr_free(cache[i].lmr));
	OK(post_write(&pair.active, all_of(&source), remote_all(&cache[1]), 1));
	expect_done(pair.active.request, 1, PAGE);
	exchange(&pair);
	expect_pattern(bytes, PAGE, 1);
	ck_assert_int_eq(munmap(bytes, (size_t)2 * PAGE), 0);
	for (int i = 1; i < CACHED; i += 2)
		OK(dat_lmr_free(cache[i].lmr));
}

static void cancel_waiter(DAT_EVD_HANDLE evd)
{
	struct waiter *waiter = start_cancellable_waiter(evd);

	ck_assert_int_eq(pthread_cancel(waiter->thread), 0);
	finish_waiter(waiter);
	ck_assert(!waiter->returned);
}

/* MVAPICH2 ends its connection thread in this way. */
CASE(cancelled_request_waiter_leaves_no_mark)
{
	struct pair pair = make_pair();

	cancel_waiter(pair.listener.evd);
	connect_pair(&pair);
	cancel_waiter(pair.listener.evd);
	OK(dat_psp_free(pair.listener.sp));
	OK(dat_evd_free(pair.listener.evd));
}

CASE(cancelled_dto_waiter_leaves_no_mark)
{
	struct pair pair = connected_pair();

	cancel_waiter(pair.passive.recv);
	exchange(&pair);
}

/* Two MVAPICH2 ranks call each other at once. One gives way, and accepts the same CR again. */
CASE(crossing_connects)
{
	struct end winner = make_end(), loser = make_end();
	struct listener at_winner = make_listener(), at_loser = make_listener();
	DAT_CR_HANDLE from_winner = request_from(&winner, &at_loser);
	DAT_CR_HANDLE from_loser = request_from(&loser, &at_winner);
	struct pair pair = { winner, loser, at_loser };
	uint32_t rank = 7;

	FAILS(dat_cr_accept(from_winner, loser.ep, sizeof(rank), &rank), DAT_INVALID_STATE);
	OK(dat_cr_reject(from_loser, 0, NULL));
	expect_end(&loser, DAT_CONNECTION_EVENT_PEER_REJECTED);
	OK(dat_ep_reset(loser.ep));
	OK(dat_cr_accept(from_winner, loser.ep, sizeof(rank), &rank));
	ck_assert_int_ge(
		expect_connection(&winner, DAT_CONNECTION_EVENT_ESTABLISHED).private_data_size,
		sizeof(rank));
	ck_assert_int_eq(
		expect_connection(&loser, DAT_CONNECTION_EVENT_ESTABLISHED).private_data_size, 0);
	exchange(&pair);
}

/* Open MPI does this, and ignores the failures. */
CASE(frees_in_the_wrong_order_are_harmless)
{
	struct pair pair = connected_pair();

	FAILS(dat_evd_free(pair.listener.evd), DAT_INVALID_STATE);
	FAILS(dat_pz_free(adapter.pz), DAT_INVALID_STATE);
	FAILS(dat_ia_close(adapter.ia, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE);
	exchange(&pair);
}
