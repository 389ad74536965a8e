/* ucm between our own peers: withdrawals, slow consumers, crossing calls, paths and floods. */
#include "test/unit/handshakes/peer.h"

static void start(void)
{
	peer_start();
	peer.is_dapl_ng = true;
}

GROUP("calls", start, peer_stop);

TEST(a_timeout_withdraws_the_call_and_a_late_reply_is_refused)
{
	struct message request = own_connect();

	end_release(&own);
	ck_assert_uint_eq(peer_expect(OP_REFUSE).source_id, request.source_id);
	for (int i = 0; i < 2; i++) {
		peer_send(peer_answer(&request, OP_REPLY));
		struct message no = peer_expect(OP_REFUSE);

		ck_assert(no.source_id == request.source_id && no.target_id == PEER_ID);
		world_run(SECONDS(61));
		ck_assert(world_is_idle());
	}
}

TEST(accepting_a_withdrawn_call_ends_at_once)
{
	struct message request = peer_request(PORT, QP_CONNECTED);

	peer_send(request);
	message_make_bare(&request, OP_REFUSE);
	peer_send(request);
	end_accept(&own, peer.request.caller, &reply);
	world_run(0);
	expect_ending(TRANSPORT_REFUSED);
	expect_silence();
}

TEST(a_slow_consumer_may_take_longer_than_the_repeats_last)
{
	struct message request = own_connect();

	for (int second = 0, silence = 0; second < 1000; second++) {
		world_run(SECONDS(1));
		silence = peer_discard() ? 0 : silence + 1;
		ck_assert_int_lt(silence, 7);
		if (!silence)
			peer_send(peer_answer(&request, OP_WAIT));
	}
	ck_assert_int_eq(transport_connect_stage(&own.ep), STAGE_ACCEPT);
	world_run(SECONDS(60));
	ck_assert_int_eq(transport_connect_stage(&own.ep), STAGE_MAILBOX);
	peer_send(peer_answer(&request, OP_REPLY));
	ck_assert(own.is_established);
}

TEST(a_large_job_asks_a_slow_consumer_again_before_a_reject_is_forgotten)
{
	OURS->cm.for_reply.first_delay = SECONDS(16);
	struct message request = own_connect();

	for (int i = 0; i < 20; i++) {
		world_run(SECONDS(16));
		peer_expect(OP_REQUEST);
		peer_send(peer_answer(&request, OP_WAIT));
	}
}

LOOP_TEST(an_accept_that_is_short_of_memory_can_be_repeated, 0, 2)
{
	own.is_datagram = _i;
	own.device_error = ENOMEM;
	peer_send(peer_request(PORT, _i ? QP_DATAGRAM : QP_CONNECTED));
	ck_assert_int_eq(end_accept(&own, peer.request.caller, &reply), ENOMEM);
	world_run(SECONDS(1));
	expect_silence();
	own.device_error = 0;
	ck_assert_int_eq(end_accept(&own, peer.request.caller, &reply), 0);
	struct message answer = peer_expect(OP_REPLY);

	peer_send(peer_answer(&answer, OP_READY));
	ck_assert(own.is_established);
}

TEST(a_caller_is_told_to_wait_and_then_that_the_accept_was_taken_back)
{
	struct message request = peer_request(PORT, QP_CONNECTED);

	peer_send(request);
	peer_send(request);
	peer_expect(OP_WAIT);
	end_accept(&own, peer.request.caller, &reply);
	end_release(&own);
	world_run(SECONDS(110));
	ck_assert_uint_eq(peer_discard(), 1 + 10);
	peer_send(request);
	peer_expect(OP_DISCONNECT);
	ck_assert_uint_eq(peer.requests, 1);
}

TEST(a_withdrawal_spares_a_call_that_goes_the_other_way_on_the_same_ports)
{
	struct message theirs = peer_request(PORT, QP_CONNECTED);

	OURS->cm.last_port = PORT - 1;
	struct message request = own_connect();

	ck_assert_uint_eq(request.source_port, PORT);
	theirs.source_port = PORT;
	peer_send(theirs);
	message_make_bare(&theirs, OP_REFUSE);
	peer_send(theirs);
	ck_assert(!own.has_ended);
	request_reject(peer.request.caller, &reply);
	expect_silence();
}

LOOP_TEST(a_message_with_no_ids_cannot_end_a_connection_to_our_own_peer, 7, 10)
{
	struct message answer = own_accept(peer_request(PORT, QP_CONNECTED));

	peer_send(peer_answer(&answer, OP_READY));
	peer = (struct peer){ .version = (uint16_t)_i };
	struct message stray = peer_answer(&answer, OP_DISCONNECT);

	stray.source_id = stray.target_id = 0;
	peer_send(stray);
	ck_assert(own.is_established && !own.has_ended);
}

/* Those that a stranger would repeat for minutes get one answer, and no answer gets any. */
TEST(a_message_for_no_call_costs_no_memory)
{
	struct message unknown = { .source_port = 7, .target_port = 8, .source_id = 9 };

	unknown.endpoint.qp_type = QP_CONNECTED;
	for (int operation = OP_REPLY; operation <= UINT8_MAX; operation++) {
		peer_send(peer_answer(&unknown, operation));
		if (operation == OP_REPLY || operation == OP_DISCONNECT)
			peer_expect(operation == OP_REPLY ? OP_REFUSE : OP_DISCONNECTED);
		expect_silence();
	}
	ck_assert_uint_eq(world.blocks, 1);
}

GROUP("paths", start, peer_stop);

TEST(a_path_that_is_missing_ends_the_call_from_the_loop)
{
	OURS->path_errors[THEIRS - world.hosts] = ENETUNREACH;
	ck_assert_int_eq(end_connect(&own, THEIRS, PORT, &question), 0);
	ck_assert_int_eq(transport_connect_stage(&own.ep), STAGE_ROUTE);
	world_run(0);
	expect_ending(TRANSPORT_UNREACHABLE);
}

TEST(an_address_that_is_not_resolved_gets_about_a_minute)
{
	OURS->path_errors[THEIRS - world.hosts] = ETIMEDOUT;
	ck_assert_int_eq(end_connect(&own, THEIRS, PORT, &question), 0);
	world_run(SECONDS(50));
	ck_assert(!own.has_ended);
	ck_assert_int_eq(transport_connect_stage(&own.ep), STAGE_ADDRESS);
	world_run(SECONDS(10));
	expect_ending(TRANSPORT_UNREACHABLE);
}

TEST(a_path_that_fails_under_the_confirmation_costs_only_that)
{
	struct message request = own_connect();

	OURS->path_errors[THEIRS - world.hosts] = ENOMEM;
	peer_send(peer_answer(&request, OP_REPLY));
	ck_assert(own.is_established && !own.has_ended);
	OURS->path_errors[THEIRS - world.hosts] = 0;
	peer_send(peer_answer(&request, OP_REPLY));
	peer_expect(OP_READY);
	expect_silence();
}

GROUP("floods", start, peer_stop);

static void refuse(const struct request *request)
{
	request_refuse(request->caller);
}

static void accept_and_leave(const struct request *request)
{
	struct end end = { .host = OURS };

	end_accept(&end, request->caller, &no_data);
	end_release(&end);
}

LOOP_TEST(a_flood_of_requests_takes_bounded_memory_and_spares_a_call, 0, 2)
{
	struct message request = own_connect(), flood = peer_request(PORT, QP_CONNECTED);
	uint32_t most = 2 + MOST_REMEMBERED + (_i ? MOST_CLOSING : 0);

	world.called = _i ? accept_and_leave : refuse;
	for (uint32_t i = 0; i < most + 1000; i++) {
		flood.source_port = (uint16_t)++flood.source_id;
		peer_send(flood);
	}
	ck_assert_uint_eq(world.blocks, most);
	peer_send(peer_answer(&request, OP_REPLY));
	ck_assert(own.is_established);
}
