/* Shared receive queues and their watermarks. */
#define TOPIC "srq"
#include "fixture.h"

enum {
	SLOT = 256,
	SLOTS = 16,
	VERY_DEEP = 6000, /* more than a provider would set aside for a queue of SLOTS */
};

/* The passive end of the pair takes its receives from the queue. */
struct shared {
	DAT_SRQ_HANDLE srq;
	struct pair pair;
	struct buffer source, slots;
};

static DAT_RETURN create_on(DAT_SRQ_HANDLE srq, DAT_PZ_HANDLE pz, struct end *end,
			    DAT_EP_ATTR *attr)
{
	return dat_ep_create_with_srq(adapter.ia, pz, end->recv, end->request, end->connect, srq,
				      attr, &end->ep);
}

static struct pair pair_on(DAT_SRQ_HANDLE srq)
{
	struct pair pair = pair_of(make_end(), make_end_on(srq));

	connect_pair(&pair);
	return pair;
}

static DAT_RETURN post_slot(const struct shared *shared, int number)
{
	DAT_LMR_TRIPLET slot =
		buffer_segment(&shared->slots, (size_t)(number % SLOTS) * SLOT, SLOT);

	return dat_srq_post_recv(shared->srq, 1, &slot, cookie_of(number));
}

static struct shared make_shared(int posted)
{
	struct shared shared = { .srq = make_srq(SLOTS) };

	shared.pair = pair_on(shared.srq);
	shared.source = patterned_buffer(SLOT, 1);
	shared.slots = make_buffer((size_t)SLOTS * SLOT);
	for (int i = 0; i < posted; i++)
		OK(post_slot(&shared, i));
	return shared;
}

static DAT_SRQ_PARAM query_srq(DAT_SRQ_HANDLE srq)
{
	DAT_SRQ_PARAM param;

	OK(dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &param));
	return param;
}

static void send_messages(const struct shared *shared, const struct pair *pair, int count)
{
	for (int i = 0; i < count; i++) {
		OK(post_send(&pair->active, all_of(&shared->source), i));
		expect_done(pair->active.request, i, SLOT);
	}
}

static void take_messages(const struct shared *shared, const struct pair *pair, int first,
			  int count)
{
	for (int i = first; i < first + count; i++) {
		expect_done(pair->passive.recv, i, SLOT);
		expect_pattern(shared->slots.bytes + (size_t)(i % SLOTS) * SLOT, SLOT, 1);
	}
}

static void expect_async(DAT_EVENT_NUMBER number, DAT_HANDLE handle, int reason)
{
	DAT_EVENT event = expect_event(adapter.async_evd, number);

	ck_assert_ptr_eq(event.event_data.asynch_error_event_data.dat_handle, handle);
	if (number != DAT_ASYNC_ERROR_EP_BROKEN)
		ck_assert_int_eq(event.event_data.asynch_error_event_data.reason, reason);
}

CASE(query_is_true)
{
	struct shared shared = make_shared(0);
	DAT_SRQ_PARAM param = query_srq(shared.srq);

	ck_assert_int_eq(param.srq_state, DAT_SRQ_STATE_OPERATIONAL);
	ck_assert_ptr_eq(param.pz_handle, adapter.pz);
	ck_assert_int_ge(param.max_recv_dtos, SLOTS);
	ck_assert_int_ge(param.max_recv_iov, 2);
	ck_assert_int_eq(param.low_watermark, DAT_SRQ_LW_DEFAULT);
	ck_assert_ptr_eq(query_ep(&shared.pair.passive).srq_handle, shared.srq);
	for (int i = 0; i < param.max_recv_dtos; i++)
		OK(post_slot(&shared, i));
	FAILS(post_slot(&shared, 0), DAT_INSUFFICIENT_RESOURCES);
}

CASE(messages_complete_on_their_eps_evd)
{
	struct shared shared = make_shared(4);
	struct pair other = pair_on(shared.srq);

	for (int i = 0; i < 4; i++) {
		const struct pair *pair = i % 2 ? &other : &shared.pair;

		send_messages(&shared, pair, 1);
		take_messages(&shared, pair, i, 1);
	}
	pass_message(&other.passive, &other.active);
}

CASE(completion_names_its_ep)
{
	struct shared shared = make_shared(1);

	send_messages(&shared, &shared.pair, 1);

	DAT_DTO_COMPLETION_EVENT_DATA done = expect_done(shared.pair.passive.recv, 0, SLOT);

	ck_assert_ptr_eq(done.ep_handle, shared.pair.passive.ep);
	ck_assert_int_eq(done.operation, DAT_DTO_RECEIVE);
}

CASE(ep_is_tied_until_it_is_freed)
{
	struct shared shared = make_shared(1);

	FAILS(post_recv(&shared.pair.passive, all_of(&shared.slots), 1), DAT_INVALID_STATE);
	FAILS_WITH(dat_srq_free(shared.srq), DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_IN_USE);
	disconnect_pair(&shared.pair);
	OK(dat_ep_reset(shared.pair.active.ep));
	OK(dat_ep_reset(shared.pair.passive.ep));
	connect_pair(&shared.pair);
	send_messages(&shared, &shared.pair, 1);
	take_messages(&shared, &shared.pair, 0, 1);
	OK(dat_ep_free(shared.pair.passive.ep));
	OK(dat_srq_free(shared.srq));
}

CASE(ep_needs_attributes_and_ignores_their_receive_segments)
{
	DAT_SRQ_HANDLE srq = make_srq(SLOTS);
	struct end end = make_evds();
	DAT_EP_ATTR attr = usual_attr();

	FAILS(create_on(srq, adapter.pz, &end, NULL), DAT_INVALID_PARAMETER);
	attr.max_recv_iov = INT_MAX;
	OK(create_on(srq, adapter.pz, &end, &attr));
}

CASE(other_pz_works_if_reported)
{
	struct shared shared = make_shared(1);
	struct pair pair = pair_of(make_end(), make_evds());
	DAT_EP_ATTR attr = usual_attr();
	DAT_RETURN created = create_on(shared.srq, make_pz(), &pair.passive, &attr);

	if (!adapter.provider.srq_ep_pz_difference_supported) {
		FAILS(created, DAT_INVALID_PARAMETER);
		return;
	}
	OK(created);
	connect_pair(&pair);
	send_messages(&shared, &pair, 1);
	take_messages(&shared, &pair, 0, 1);
}

CASE(disconnect_leaves_the_buffers_in_the_queue)
{
	struct shared shared = make_shared(4);
	struct pair other = pair_on(shared.srq);

	disconnect_pair(&shared.pair);
	expect_quiet(shared.pair.passive.recv);
	send_messages(&shared, &other, 4);
	take_messages(&shared, &other, 0, 4);
}

/* dtestsrq waits for this without a timeout. */
CASE(disconnect_raises_ep_broken)
{
	struct shared shared = make_shared(4);
	struct pair other = pair_on(shared.srq);

	disconnect_pair(&shared.pair);
	expect_async(DAT_ASYNC_ERROR_EP_BROKEN, shared.pair.passive.ep, 0);
	OK(dat_ep_disconnect(other.passive.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_async(DAT_ASYNC_ERROR_EP_BROKEN, other.passive.ep, 0);
	expect_quiet(adapter.async_evd);
}

CASE(empty_queue_makes_a_send_wait)
{
	need_patient_sends();

	struct shared shared = make_shared(0);

	OK(post_send(&shared.pair.active, all_of(&shared.source), 1));
	expect_quiet(shared.pair.passive.recv);
	expect_empty(shared.pair.active.request);
	OK(post_slot(&shared, 0));
	take_messages(&shared, &shared.pair, 0, 1);
	expect_done(shared.pair.active.request, 1, SLOT);
}

static void await_held(const struct end *end, DAT_COUNT count)
{
	uint64_t started = now();

	for (;;) {
		DAT_COUNT held, span;

		OK(dat_ep_recv_query(end->ep, &held, &span));
		if (held == count && span == count)
			return;
		keep_trying(started, "dat_ep_recv_query to show the right count");
	}
}

CASE(counts_follow_the_buffers)
{
	struct shared shared = make_shared(5);

	ck_assert_int_eq(query_srq(shared.srq).available_dto_count, 5);
	await_held(&shared.pair.passive, 0);
	send_messages(&shared, &shared.pair, 3);
	await_held(&shared.pair.passive, 3);
	ck_assert_int_eq(query_srq(shared.srq).available_dto_count, 2);
	ck_assert_int_eq(query_srq(shared.srq).outstanding_dto_count, 5);
	take_messages(&shared, &shared.pair, 0, 2);
	await_held(&shared.pair.passive, 1);
	ck_assert_int_eq(query_srq(shared.srq).available_dto_count, 2);
	ck_assert_int_eq(query_srq(shared.srq).outstanding_dto_count, 3);
}

CASE(resize_loses_nothing)
{
	struct shared shared = make_shared(8);

	FAILS(dat_srq_resize(shared.srq, 7), DAT_INVALID_STATE);

	DAT_RETURN grown = dat_srq_resize(shared.srq, 3 * SLOTS);

	if (DAT_GET_TYPE(grown) == DAT_MODEL_NOT_SUPPORTED && is_iwarp_device())
		skip_case("the device cannot resize a shared receive queue");
	OK(grown);
	ck_assert_int_ge(query_srq(shared.srq).max_recv_dtos, 3L * SLOTS);
	for (int i = 8; i < 3 * SLOTS; i++)
		OK(post_slot(&shared, i));
	send_messages(&shared, &shared.pair, 3 * SLOTS);
	take_messages(&shared, &shared.pair, 0, 3 * SLOTS);
	OK(dat_srq_resize(shared.srq, SLOTS));
}

/* Nobody polls for the receives until all have been sent. */
CASE(resize_goes_far_with_several_evds)
{
	need_patient_sends();
	struct shared shared = make_shared(0);
	struct end taker = make_evds();
	DAT_EP_ATTR attr = usual_attr();
	int depth = MIN(VERY_DEEP, adapter.limits.max_recv_per_srq);

	taker.recv = make_sized_evd(DAT_EVD_DTO_FLAG, depth);
	OK(create_on(shared.srq, adapter.pz, &taker, &attr));
	struct pair pair = pair_of(make_end(), taker);

	connect_pair(&pair);
	OK(dat_srq_resize(shared.srq, depth));
	for (int i = 0; i < depth; i++)
		OK(post_slot(&shared, i));
	ck_assert_int_eq(query_srq(shared.srq).available_dto_count, depth);
	send_messages(&shared, &pair, depth);
	take_messages(&shared, &pair, 0, depth);
	for (int i = 0; i < depth; i++)
		OK(post_slot(&shared, i));
}

CASE(low_watermark_fires_once_for_each_arming)
{
	struct shared shared = make_shared(6);

	OK(dat_srq_set_lw(shared.srq, 4));
	ck_assert_int_eq(query_srq(shared.srq).low_watermark, 4);
	send_messages(&shared, &shared.pair, 2);
	take_messages(&shared, &shared.pair, 0, 2);
	expect_quiet(adapter.async_evd);

	/* Nobody dequeues now: the event must come by itself. */
	send_messages(&shared, &shared.pair, 1);
	expect_async(DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, shared.srq,
		     DAT_SRQ_LOW_WATERMARK_EVENT);
	send_messages(&shared, &shared.pair, 1);
	take_messages(&shared, &shared.pair, 2, 2);
	expect_quiet(adapter.async_evd);

	OK(dat_srq_set_lw(shared.srq, 4));
	expect_async(DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, shared.srq,
		     DAT_SRQ_LOW_WATERMARK_EVENT);
}

CASE(low_watermark_stays_within_the_depth)
{
	struct shared shared = make_shared(0);

	FAILS(dat_srq_set_lw(shared.srq, query_srq(shared.srq).max_recv_dtos + 1),
	      DAT_INVALID_PARAMETER);
	OK(dat_srq_set_lw(shared.srq, 8));
	FAILS(dat_srq_resize(shared.srq, 7), DAT_INVALID_STATE);
}

CASE(soft_watermark_fires_once)
{
	struct shared shared = make_shared(8);
	DAT_EP_HANDLE ep = shared.pair.passive.ep;

	OK(dat_ep_set_watermark(ep, 2, DAT_WATERMARK_INFINITE));
	send_messages(&shared, &shared.pair, 2);
	await_held(&shared.pair.passive, 2);
	expect_empty(adapter.async_evd);
	send_messages(&shared, &shared.pair, 2);
	expect_async(DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, ep,
		     DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	take_messages(&shared, &shared.pair, 0, 4);
	expect_quiet(adapter.async_evd);
	expect_state(&shared.pair.passive, DAT_EP_STATE_CONNECTED);
}

CASE(hard_watermark_breaks_the_connection)
{
	struct shared shared = make_shared(8);

	OK(dat_ep_set_watermark(shared.pair.passive.ep, DAT_WATERMARK_INFINITE, 2));
	send_messages(&shared, &shared.pair, 2);
	take_messages(&shared, &shared.pair, 0, 2);
	send_messages(&shared, &shared.pair, 2);
	expect_quiet(shared.pair.passive.connect);
	OK(post_send(&shared.pair.active, all_of(&shared.source), 0));
	expect_end(&shared.pair.passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_any_end(&shared.pair.active);
	OK(dat_ep_set_watermark(shared.pair.passive.ep, DAT_WATERMARK_INFINITE,
				DAT_WATERMARK_INFINITE));
}
