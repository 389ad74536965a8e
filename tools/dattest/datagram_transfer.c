/* Datagram endpoints: sending and receiving. */
#define TOPIC "datagram"
#include "datagram.h"

enum {
	BURST = 500,
	SMALL = 100,
};

CASE(sizes_from_nothing_to_the_mtu_arrive_after_the_header)
{
	struct link link = make_link();
	size_t mtu = datagram_mtu();
	const size_t sizes[] = { 0, 1, 64, 65, mtu - 1, mtu };
	struct buffer source = patterned_buffer(mtu + 1, 1);

	for (int i = 0; i < COUNT_OF(sizes); i++) {
		struct buffer target = make_buffer(HEADER + mtu + 8);

		OK(post_recv(&link.pair.passive, all_of(&target), i));
		OK(post_datagram(&link.pair.active, buffer_segment(&source, 0, sizes[i]),
				 link.to_passive, i));
		expect_sent(&link.pair.active, i, sizes[i]);
		expect_received(&link.pair.passive, i, sizes[i]);
		expect_pattern(target.bytes + HEADER, sizes[i], 1);
		expect_zeros(target.bytes + HEADER + sizes[i], mtu + 8 - sizes[i]);
	}
	FAILS(post_datagram(&link.pair.active, all_of(&source), link.to_passive, 0),
	      DAT_LENGTH_ERROR);
}

CASE(header_and_data_can_have_segments_of_their_own)
{
	struct link link = make_link();
	struct buffer source = patterned_buffer(SMALL, 1);
	struct buffer header = make_buffer(HEADER), target = make_buffer(SMALL);
	DAT_LMR_TRIPLET from[] = { buffer_segment(&source, 0, 30),
				   buffer_segment(&source, 30, SMALL - 30) };
	DAT_LMR_TRIPLET into[] = { all_of(&header), all_of(&target) };

	OK(dat_ep_post_recv(link.pair.passive.ep, 2, into, cookie_of(1), 0));
	OK(dat_ib_post_send_ud(link.pair.active.ep, 2, from, &link.to_passive, cookie_of(2),
			       DAT_COMPLETION_SUPPRESS_FLAG));
	expect_received(&link.pair.passive, 1, SMALL);
	expect_pattern(target.bytes, SMALL, 1);
	expect_quiet(link.pair.active.request);
}

CASE(receive_can_be_posted_before_any_lookup)
{
	struct pair pair = make_datagram_pair();
	struct buffer buffer = make_buffer(PAGE);

	OK(post_recv(&pair.passive, buffer_segment(&buffer, SMALL, HEADER + SMALL), 1));
	OK(post_datagram(&pair.active, buffer_segment(&buffer, 0, SMALL),
			 link_pair(pair).to_passive, 2));
	expect_received(&pair.passive, 1, SMALL);
}

CASE(one_that_finds_no_receive_is_lost)
{
	struct link link = make_link();
	struct buffer source = make_buffer(SMALL);

	OK(post_datagram(&link.pair.active, all_of(&source), link.to_passive, 0));
	expect_sent(&link.pair.active, 0, SMALL);
	pause_briefly();
	pass_datagram(&link.pair.active, link.to_passive, &link.pair.passive);
	expect_quiet(link.pair.passive.recv);
}

CASE(sends_to_a_freed_endpoint_succeed)
{
	struct link link = make_link();
	size_t mtu = datagram_mtu();
	struct buffer source = make_buffer(mtu);

	OK(dat_ep_free(link.pair.passive.ep));
	for (int i = 0; i < DEPTH; i++)
		OK(post_datagram(&link.pair.active, all_of(&source), link.to_passive, i));
	for (int i = 0; i < DEPTH; i++)
		expect_sent(&link.pair.active, i, mtu);
	expect_empty(link.pair.active.connect);
}

CASE(burst_arrives_whole_though_nobody_polls)
{
	DAT_EP_ATTR attr = datagram_attr();
	size_t mtu = datagram_mtu(), slot = HEADER + mtu;
	struct buffer source = patterned_buffer(mtu, 1), slots = make_buffer(BURST * slot);

	attr.max_recv_dtos = attr.max_request_dtos = BURST;
	struct pair pair = { make_evds(), make_evds(), make_listener() };

	pair.active.request = make_sized_evd(DAT_EVD_DTO_FLAG, BURST);
	pair.passive.recv = make_sized_evd(DAT_EVD_DTO_FLAG, BURST);
	OK(create_ep(&pair.active, &attr));
	OK(create_ep(&pair.passive, &attr));
	struct link link = link_pair(pair);

	for (int i = 0; i < BURST; i++)
		OK(post_recv(&pair.passive, buffer_segment(&slots, i * slot, slot), i));
	for (int i = 0; i < BURST; i++)
		OK(post_datagram(&pair.active, all_of(&source), link.to_passive, i));
	for (uint64_t started = now();
	     !__atomic_load_n(&slots.bytes[slots.size - 1], __ATOMIC_ACQUIRE);)
		keep_trying(started, "the last datagram");
	for (int i = 0; i < BURST; i++) {
		expect_received(&pair.passive, i, mtu);
		expect_pattern(slots.bytes + i * slot + HEADER, mtu, 1);
	}
}

CASE(arrival_wakes_a_waiter)
{
	struct link link = make_link();
	struct buffer source = make_buffer(SMALL), target = make_buffer(HEADER + SMALL);

	OK(post_recv(&link.pair.passive, all_of(&target), 1));
	struct waiter *waiter = start_evd_waiter(link.pair.passive.recv, 1);

	OK(post_datagram(&link.pair.active, all_of(&source), link.to_passive, 2));
	OK(finish_waiter(waiter));
	ck_assert_int_eq(extension_of(&waiter->event).type, DAT_IB_UD_RECV);
}

CASE(each_kind_of_endpoint_refuses_the_others_posts)
{
	struct link link = make_link();
	struct pair connected = connected_pair();
	struct buffer buffer = make_buffer(SMALL);

	FAILS_WITH(post_send(&link.pair.active, all_of(&buffer), 0), DAT_INVALID_STATE,
		   DAT_INVALID_STATE_EP_UNCONNECTED);
	REFUSED(post_write(&link.pair.active, all_of(&buffer), remote_all(&buffer), 0));
	FAILS(post_datagram(&connected.active, all_of(&buffer), link.to_passive, 0),
	      DAT_INVALID_HANDLE);
	pass_datagram(&link.pair.active, link.to_passive, &link.pair.passive);
	exchange(&connected);
}

CASE(free_flushes_the_receives)
{
	struct link link = make_link();
	struct buffer target = make_buffer(PAGE);

	for (int i = 0; i < 3; i++)
		OK(post_recv(&link.pair.passive, all_of(&target), i));
	OK(dat_ep_free(link.pair.passive.ep));
	for (int i = 0; i < 3; i++)
		expect_status(link.pair.passive.recv, i, DAT_DTO_ERR_FLUSHED);
	expect_quiet(link.pair.active.connect);
}

CASE(receive_into_unregistered_memory_breaks_only_its_endpoint)
{
	struct link link = make_link();
	struct buffer source = patterned_buffer(SMALL, 1), target = make_buffer(PAGE);
	DAT_LMR_TRIPLET stale = all_of(&target);

	OK(dat_lmr_free(target.lmr));
	OK(post_recv(&link.pair.passive, stale, 1));
	OK(post_recv(&link.pair.passive, all_of(&source), 2));
	OK(post_datagram(&link.pair.active, all_of(&source), link.to_passive, 3));
	expect_sent(&link.pair.active, 3, SMALL);
	expect_failure(link.pair.passive.recv, 1);
	expect_end(&link.pair.passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_status(link.pair.passive.recv, 2, DAT_DTO_ERR_FLUSHED);
	expect_zeros(target.bytes, target.size);
	OK(dat_ep_reset(link.pair.passive.ep));
	pass_datagram(&link.pair.active, link_pair(link.pair).to_passive, &link.pair.passive);
}

CASE(endpoints_share_a_receive_queue)
{
	struct end sender = make_datagram_end();
	DAT_EP_ATTR attr = datagram_attr();
	DAT_SRQ_HANDLE srq = make_srq(DEPTH);
	struct buffer source = patterned_buffer(SMALL, 1);

	for (int i = 0; i < 3; i++) {
		struct buffer target = make_buffer(HEADER + SMALL);
		DAT_LMR_TRIPLET slot = all_of(&target);
		struct end end = make_evds();

		OK(dat_ep_create_with_srq(adapter.ia, adapter.pz, end.recv, end.request,
					  end.connect, srq, &attr, &end.ep));
		OK(dat_srq_post_recv(srq, 1, &slot, cookie_of(i)));
		OK(post_datagram(&sender, all_of(&source),
				 link_pair(pair_of(sender, end)).to_passive, i));
		DAT_DTO_COMPLETION_EVENT_DATA done = expect_done(end.recv, i, HEADER + SMALL);

		ck_assert_int_eq(done.operation, DAT_DTO_RECEIVE);
		ck_assert_ptr_eq(done.ep_handle, end.ep);
		expect_pattern(target.bytes + HEADER, SMALL, 1);
	}
}

CASE(counters_tell_datagrams_from_messages)
{
	struct link link = make_link();
	DAT_UINT64 values[DCNT_IA_ALL_COUNTERS];

	pass_datagram(&link.pair.active, link.to_passive, &link.pair.passive);
	OK(dat_ib_query_counters(link.pair.active.ep, DCNT_EP_ALL_COUNTERS, values, 0));
	ck_assert(values[DCNT_EP_POST_SEND_UD] == 1 && values[DCNT_EP_POST_SEND_UD_DATA] == 200);
	ck_assert_uint_eq(values[DCNT_EP_POST_SEND], 0);
	OK(dat_ib_query_counters(link.pair.passive.ep, DCNT_EP_ALL_COUNTERS, values, 0));
	ck_assert(values[DCNT_EP_RECV_UD] == 1 && values[DCNT_EP_RECV_UD_DATA] == HEADER + 200);
	ck_assert_uint_eq(values[DCNT_EP_RECV], 0);
	OK(dat_ib_query_counters(adapter.ia, DCNT_IA_ALL_COUNTERS, values, 0));
	ck_assert(values[DCNT_IA_CM_AH_REQ_TX] == 1 && values[DCNT_IA_CM_AH_REQ_RX] == 1);
	ck_assert_uint_eq(values[DCNT_IA_CM_AH_RESOLVED], 2);
}
