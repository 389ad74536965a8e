/* Posts, completion queues, SRQs and windows. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "dapl/verbs/verbs.h"
#include "test/unit/verbs/rig.h"

enum {
	TARGET = RIG_MEMORY / 2
};

static struct ep active, passive;

static void set_up(void)
{
	rig_open();
	rig_make(&active, 8, NULL);
	rig_make(&passive, 8, NULL);
	rig_join(&active, &passive);
	for (int i = 0; i < TARGET; i++)
		memory->bytes[i] = i % 251 + 1;
}

static DAT_DTO_COMPLETION_STATUS run(struct ep *ep, enum transport_operation operation,
				     uint32_t length)
{
	struct transport_request request = rig_request(operation, length, TARGET);

	return rig_run(ep, &request);
}

static struct transport_completion assert_arrival(uint32_t length, enum transport_arrival arrival)
{
	struct transport_completion completion = rig_reap(receive_cq);

	ck_assert_int_eq(completion.status, DAT_DTO_SUCCESS);
	ck_assert_uint_eq(completion.length, length);
	ck_assert_int_eq(completion.arrival, arrival);
	return completion;
}

static const uint32_t lengths[] = { 0, 1, 64, 65, 20000 };

DEVICE_GROUP("transfers", "any", set_up);

TEST(each_operation_moves_its_bytes)
{
	for (int i = 0; i < UNIT_COUNT(lengths); i++) {
		uint32_t length = lengths[i];

		rig_receive(&passive, 2, TARGET, length);
		ck_assert_int_eq(run(&active, TRANSPORT_SEND, length), DAT_DTO_SUCCESS);
		assert_arrival(length, TRANSPORT_ARRIVAL_PLAIN);
		ck_assert_mem_eq(memory->bytes + TARGET, memory->bytes, length);

		memset(memory->bytes, 'w', length);
		ck_assert_int_eq(run(&passive, TRANSPORT_WRITE, length), DAT_DTO_SUCCESS);
		AWAIT(memcmp(memory->bytes + TARGET, memory->bytes, length) == 0);

		memset(memory->bytes + TARGET, 'r' + i, length);
		struct transport_request read = rig_request(TRANSPORT_READ, length, TARGET);

		read.flags = DAT_COMPLETION_BARRIER_FENCE_FLAG;
		ck_assert_int_eq(rig_run(&active, &read), DAT_DTO_SUCCESS);
		ck_assert_mem_eq(memory->bytes + TARGET, memory->bytes, length);
		memset(memory->bytes + TARGET, 0, length);
	}
}

TEST(empty_segments_may_hold_anything)
{
	DAT_LMR_TRIPLET junk = { 1, 0, 0xbad };
	DAT_LMR_TRIPLET source[] = { junk, rig_segment(memory, 0, 100) };
	DAT_LMR_TRIPLET target[] = { junk, rig_segment(memory, TARGET, 100) };
	struct transport_request request = rig_request(TRANSPORT_SEND, 100, TARGET);

	request.segments = source;
	request.count = 2;
	ck_assert_int_eq(transport_post_receive(passive.transport, 2, target, 2), 0);
	ck_assert_int_eq(rig_run(&active, &request), DAT_DTO_SUCCESS);
	assert_arrival(100, TRANSPORT_ARRIVAL_PLAIN);
	ck_assert_mem_eq(memory->bytes + TARGET, memory->bytes, 100);

	memset(memory->bytes, 0, 100);
	request.operation = TRANSPORT_READ;
	ck_assert_int_eq(rig_run(&active, &request), DAT_DTO_SUCCESS);
	ck_assert_mem_eq(memory->bytes + TARGET, memory->bytes, 100);
}

TEST(a_write_out_of_range_breaks_the_target)
{
	struct transport_request request = rig_request(TRANSPORT_WRITE, 100, RIG_MEMORY - 1);

	rig_run(&active, &request);
	transport_disconnect(active.transport, true);
	rig_expect_ending(&passive, TRANSPORT_BROKEN);
	ck_assert_uint_eq(memory->bytes[RIG_MEMORY - 1], 0);
}

TEST(read_only_memory_can_be_registered)
{
	void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct transport_region *region;
	struct transport_keys keys;

	ck_assert_int_eq(transport_region_register(rig.pz, page, 4096, DAT_MEM_PRIV_READ_FLAG,
						   &keys, &region),
			 0);
}

/* Together the queues exceed rxe's largest CQ, and nothing is reaped until all are flushed. */
TEST(a_cq_grows_with_its_endpoints)
{
	enum {
		DEPTH = 1000
	};
	static struct ep eps[40];

	for (int i = 0; i < UNIT_COUNT(eps); i++) {
		rig_make(&eps[i], DEPTH, NULL);
		for (int j = 0; j < DEPTH; j++)
			transport_post_receive(eps[i].transport, 2, NULL, 0);
		transport_disconnect(eps[i].transport, false);
	}
	for (int i = 0; i < UNIT_COUNT(eps) * DEPTH; i++)
		if (rig_reap(receive_cq).status != DAT_DTO_ERR_FLUSHED)
			ck_abort_msg("completion %d is no flush", i);
	rig_sleep(10);
}

TEST(the_deepest_queues_work_and_end_harmlessly)
{
	uint32_t depth = rig.info.attributes.max_dto_per_ep;
	struct ep deep, peer;

	rig_make(&deep, depth, NULL);
	rig_make(&peer, 1, NULL);
	for (uint32_t i = 0; i < depth; i++)
		if (transport_post_receive(deep.transport, 2, NULL, 0))
			ck_abort_msg("receive %u was refused", i);
	rig_join(&peer, &deep);
	ck_assert_int_eq(run(&peer, TRANSPORT_SEND, 0), DAT_DTO_SUCCESS);
	assert_arrival(0, TRANSPORT_ARRIVAL_PLAIN);
	transport_disconnect(deep.transport, false);
	AWAIT(rig_has_ended(&peer));
	ck_assert_int_eq(run(&active, TRANSPORT_WRITE, 8), DAT_DTO_SUCCESS);
}

TEST(an_srq_grows_and_names_the_taker)
{
	enum {
		DEPTH = 600
	};
	struct ep senders[2], takers[2];
	struct transport_srq *srq;

	ck_assert_int_eq(transport_srq_create(rig.pz, 2, 1, &srq), 0);
	for (int i = 0; i < 2; i++) {
		rig_make(&senders[i], 1, NULL);
		rig_make(&takers[i], 2, srq);
		rig_join(&senders[i], &takers[i]);
	}
	for (transport_token i = 1; i <= DEPTH; i++) {
		if (i == 3)
			ck_assert_int_eq(transport_srq_grow(srq, &(uint32_t){ DEPTH }), 0);
		ck_assert_int_eq(transport_srq_post(srq, 2 * i + TRANSPORT_TOKEN_SHARED, NULL, 0),
				 0);
	}
	for (int i = 0; i < DEPTH; i++)
		ck_assert_int_eq(run(&senders[i >= DEPTH / 2], TRANSPORT_SEND, 0), DAT_DTO_SUCCESS);
	int taken = 0;

	for (transport_token i = 1; i <= DEPTH; i++) {
		struct transport_completion completion = assert_arrival(0, TRANSPORT_ARRIVAL_PLAIN);

		ck_assert_uint_eq(completion.token, 2 * i + TRANSPORT_TOKEN_SHARED);
		ck_assert(completion.owner == &takers[0] || completion.owner == &takers[1]);
		taken += completion.owner == &takers[1];
	}
	ck_assert_int_eq(taken, DEPTH / 2);
}

DEVICE_GROUP("extensions", "rxe", set_up);

TEST(immediate_data_and_atomics_arrive)
{
	uint64_t *fetched = (uint64_t *)memory->bytes, *word = (uint64_t *)(memory->bytes + TARGET);
	struct transport_request request = rig_request(TRANSPORT_WRITE_IMMEDIATE, 8, TARGET);

	*fetched = 40;
	request.immediate = 0x7777;
	rig_receive(&passive, 2, 0, 0);
	ck_assert_int_eq(rig_run(&active, &request), DAT_DTO_SUCCESS);
	ck_assert_uint_eq(assert_arrival(8, TRANSPORT_ARRIVAL_WRITE_IMMEDIATE).value, 0x7777);

	request.operation = TRANSPORT_FETCH_ADD;
	request.atomic.compare_or_add = 2;
	ck_assert_int_eq(rig_run(&active, &request), DAT_DTO_SUCCESS);
	request.operation = TRANSPORT_COMPARE_SWAP;
	request.atomic.compare_or_add = 42;
	request.atomic.swap = 7;
	ck_assert_int_eq(rig_run(&active, &request), DAT_DTO_SUCCESS);
	ck_assert_uint_eq(*fetched, 42);
	ck_assert_uint_eq(*word, 7);
}

static struct transport_request bind_request(struct transport_window *window, uint32_t length)
{
	struct transport_request request = rig_request(TRANSPORT_BIND, 0, 0);

	request.bind.window = window;
	request.bind.region = length ? memory->region : NULL;
	request.bind.address = (uintptr_t)(memory->bytes + TARGET);
	request.bind.length = length;
	request.bind.rights = DAT_MEM_PRIV_ALL_FLAG;
	return request;
}

static DAT_RMR_CONTEXT bind_window(struct transport_window *window, uint32_t length)
{
	struct transport_request request = bind_request(window, length);

	ck_assert_int_eq(rig_run(&passive, &request), DAT_DTO_SUCCESS);
	return request.bind.key;
}

static DAT_DTO_COMPLETION_STATUS use_key(enum transport_operation operation, DAT_RMR_CONTEXT key)
{
	struct transport_request request = rig_request(operation, 100, TARGET);

	request.remote_key = key;
	return rig_run(&active, &request);
}

/* Bit 0 of the index chooses the kind of window, and bit 1 a rebind or an unbind. */
LOOP_TEST(a_bind_ends_the_old_key, 0, 4)
{
	struct transport_window *window;

	ck_assert_int_eq(transport_window_create(rig.pz, _i & 1, &window), 0);
	DAT_RMR_CONTEXT old = bind_window(window, 100);

	ck_assert_int_eq(use_key(TRANSPORT_WRITE, old), DAT_DTO_SUCCESS);
	ck_assert_mem_eq(memory->bytes + TARGET, memory->bytes, 100);
	DAT_RMR_CONTEXT key = bind_window(window, _i & 2 ? 100 : 0);

	if (_i & 2)
		ck_assert_int_eq(use_key(TRANSPORT_READ, key), DAT_DTO_SUCCESS);
	ck_assert_int_eq(use_key(TRANSPORT_WRITE, old), DAT_DTO_ERR_REMOTE_ACCESS);
	transport_ep_destroy(active.transport);
	transport_ep_destroy(passive.transport);
	transport_window_destroy(window);
	rig_close();
}

/* The device retries the stalled send both between the binds and after them. */
LOOP_TEST(binds_can_queue_behind_a_stalled_send, 0, 2)
{
	struct transport_request send = rig_request(TRANSPORT_SEND, 0, 0);
	struct transport_request binds[3];
	struct transport_window *window;

	ck_assert_int_eq(transport_window_create(rig.pz, false, &window), 0);
	ck_assert_int_eq(transport_post_request(passive.transport, &send), 0);
	for (int i = 0; i < UNIT_COUNT(binds); i++) {
		binds[i] = bind_request(window, 100);
		binds[i].flags = _i ? DAT_COMPLETION_BARRIER_FENCE_FLAG : 0;
		ck_assert_int_eq(transport_post_request(passive.transport, &binds[i]), 0);
		rig_sleep(30);
	}
	rig_receive(&active, 2, 0, 0);
	for (int i = 0; i <= UNIT_COUNT(binds); i++)
		ck_assert_int_eq(rig_reap(request_cq).status, DAT_DTO_SUCCESS);
	ck_assert_int_eq(run(&passive, TRANSPORT_WRITE, 8), DAT_DTO_SUCCESS);
	ck_assert_int_eq(use_key(TRANSPORT_WRITE, binds[2].bind.key), DAT_DTO_SUCCESS);
	ck_assert_int_eq(use_key(TRANSPORT_WRITE, binds[1].bind.key), DAT_DTO_ERR_REMOTE_ACCESS);
}

/* Index 0 behaves as on other devices, where every bind uses a window. */
LOOP_TEST(a_bind_can_be_superseded_before_it_is_reaped, 0, 2)
{
	struct transport_request binds[3];
	struct transport_window *window;

	passive.transport->quirks.repeats_binds = _i;
	passive.transport->quirks.ignores_window_bounds = _i;
	ck_assert_int_eq(transport_window_create(rig.pz, _i, &window), 0);
	for (int i = 0; i < UNIT_COUNT(binds); i++) {
		binds[i] = bind_request(window, 100);
		ck_assert_int_eq(transport_post_request(passive.transport, &binds[i]), 0);
	}
	for (int i = 0; i < UNIT_COUNT(binds); i++)
		ck_assert_int_eq(rig_reap(request_cq).status, DAT_DTO_SUCCESS);
	ck_assert_int_eq(use_key(TRANSPORT_WRITE, binds[2].bind.key), DAT_DTO_SUCCESS);
	ck_assert_int_eq(use_key(TRANSPORT_WRITE, binds[1].bind.key), DAT_DTO_ERR_REMOTE_ACCESS);
}

TEST(a_window_can_be_bound_again_after_the_peer_invalidates_it)
{
	struct transport_window *window;

	ck_assert_int_eq(transport_window_create(rig.pz, true, &window), 0);
	DAT_RMR_CONTEXT key = 0;

	for (int i = 0; i < 2; i++) {
		key = bind_window(window, 100);
		ck_assert_int_eq(use_key(TRANSPORT_WRITE, key), DAT_DTO_SUCCESS);
		rig_receive(&passive, 2, TARGET, 100);
		ck_assert_int_eq(use_key(TRANSPORT_SEND_INVALIDATE, key), DAT_DTO_SUCCESS);
		ck_assert_uint_eq(assert_arrival(100, TRANSPORT_ARRIVAL_SEND_INVALIDATE).value,
				  key);
	}
	ck_assert_int_eq(use_key(TRANSPORT_WRITE, key), DAT_DTO_ERR_REMOTE_ACCESS);
}

DEVICE_GROUP("limits", "siw", set_up);

TEST(what_siw_lacks_is_refused)
{
	struct transport_window *window;

	ck_assert_int_eq(rig.info.attributes.max_iov_segments_per_rdma_read, 1);
	ck_assert_int_eq(rig.info.attributes.max_rmrs, 0);
	ck_assert_int_eq(transport_window_create(rig.pz, false, &window), EOPNOTSUPP);
}
