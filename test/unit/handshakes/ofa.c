/* ucm with OFA DAPL as the peer: its sequences, its older versions, and its faults. */
#include "test/unit/handshakes/peer.h"

static struct message plain_request(void)
{
	return peer_request(PORT, QP_CONNECTED);
}

GROUP("ofa-listens", peer_start, peer_stop);

LOOP_TEST(a_call_connects_and_disconnects_with_each_version, 7, 10)
{
	peer.version = (uint16_t)_i;
	struct message request = own_connect();
	struct port_address called = port_address_decode(request.second_address);

	ck_assert(request.version == 9 && request.target_port == PORT && request.source_port);
	ck_assert(request.source_id && !request.target_id && !request.repeats);
	ck_assert(request.endpoint.qp_number == OWN_QP && request.endpoint.qp_type == 2);
	ck_assert(request.reads_in == 4 && request.mtu == IBV_MTU_4096);
	ck_assert(called.lid == THEIRS->cm.port.lid && !called.qp_number);
	peer_send(peer_answer(&request, OP_REPLY));
	ck_assert(own.is_established && private_data_equals(&own.data, &reply));
	ck_assert_int_eq(own.receiving.path_mtu, _i == 9 ? IBV_MTU_1024 : IBV_MTU_2048);
	ck_assert(own.peer_qp_number == PEER_QP && own.receiving.ah_attr.dlid == called.lid);
	ck_assert(own.receiving.rq_psn == 1 && own.sending.sq_psn == 1);
	ck_assert(own.receiving.max_dest_rd_atomic == 4 && own.sending.max_rd_atomic == 5);
	ck_assert_uint_eq(peer_expect(OP_READY).target_id, PEER_ID);
	ck_assert_uint_eq(peer.length, 148);

	end_release(&own);
	ck_assert_uint_eq(peer_expect(OP_DISCONNECT).target_id, PEER_ID);
	ck_assert_uint_eq(OURS->cm.lingering, 1);
	peer_send_bare(peer_answer(&request, OP_DISCONNECTED));
	ck_assert_uint_eq(OURS->cm.lingering, 0);
	world_run(SECONDS(1000));
	expect_silence();
}

TEST(a_request_is_sent_ten_times_with_a_rising_count)
{
	uint64_t start = world.now;

	own_connect();
	for (int repeats = 1; repeats <= 10; repeats++) {
		world_run(start + (SECONDS(0.4) << repeats) - 1 - world.now);
		expect_silence();
		ck_assert(!own.has_ended);
		world_run(1);
		if (repeats < 10)
			ck_assert_uint_eq(peer_expect(OP_REQUEST).repeats, repeats);
	}
	expect_ending(TRANSPORT_UNREACHABLE);
}

LOOP_TEST(an_empty_accept_or_reject_shows_no_data, OP_REPLY, OP_REJECT + 1)
{
	struct message request = own_connect();

	peer_send_bare(peer_answer(&request, _i));
	ck_assert(_i == OP_REPLY ? own.is_established : own.ending == TRANSPORT_REJECTED);
	ck_assert(own.has_ended == (_i == OP_REJECT) && own.data.size == 0);
}

/* That refusal has no ids, and its endpoint is the request's second address. */
LOOP_TEST(no_listener_is_a_refusal_after_a_few_more_tries, 0, 2)
{
	own.is_datagram = _i;
	struct message request = own_connect(), no = peer_answer(&request, OP_REFUSE);

	no.source_id = no.target_id = 0;
	no.endpoint = port_address_decode(request.second_address);
	ck_assert_uint_eq(no.endpoint.qp_type, _i ? 4 : 2);
	for (int i = 1; i <= RETRIES_IF_UNHEARD; i++) {
		peer_send(no);
		world_run(SECONDS(0.1));
		ck_assert_uint_eq(peer_expect(OP_REQUEST).repeats, i);
	}
	peer_send(no);
	expect_ending(TRANSPORT_REFUSED);
	expect_silence();
}

TEST(a_disconnect_that_it_ignored_before_the_confirmation_is_sent_again_after_it)
{
	struct message request = own_connect();

	peer_send(peer_answer(&request, OP_REPLY));
	end_release(&own);
	ck_assert_uint_eq(peer_discard(), 2);
	peer_send(peer_answer(&request, OP_REPLY));
	peer_expect(OP_READY);
	peer_expect(OP_DISCONNECT);
}

TEST(a_look_up_confirms_a_repeated_reply_and_never_disconnects)
{
	own.is_datagram = true;
	struct message request = own_connect();

	for (int i = 0; i < 2; i++) {
		peer_send(peer_answer(&request, OP_REPLY));
		ck_assert(own.is_established && own.peer_qp_number == PEER_QP);
		peer_expect(OP_READY);
		world_run(SECONDS(59));
		expect_silence();
	}
}

TEST(a_reply_from_the_wrong_kind_of_endpoint_is_refused)
{
	struct message request = own_connect(), answer = peer_answer(&request, OP_REPLY);

	answer.endpoint.qp_type = QP_DATAGRAM;
	peer_send(answer);
	expect_ending(TRANSPORT_REFUSED);
	ck_assert_uint_eq(peer_expect(OP_REFUSE).target_id, PEER_ID);
	ck_assert_uint_eq(peer.source_qp, request.source_qp);
}

/* It would deadlock if its program were rejecting that request. */
TEST(it_cannot_match_a_withdrawal_with_the_request)
{
	struct message request = own_connect();

	end_release(&own);
	ck_assert_uint_eq(peer_expect(OP_REFUSE).source_qp, request.source_qp);
	ck_assert_uint_ne(peer.source_qp, request.source_qp);
}

GROUP("ofa-calls", peer_start, peer_stop);

LOOP_TEST(each_version_is_answered_in_its_own_form, 7, 11)
{
	peer.version = (uint16_t)_i;
	struct message answer = own_accept(plain_request());

	ck_assert_uint_eq(answer.version, MIN(_i, 9));
	ck_assert_uint_eq(peer.length, 148 + reply.size + (_i == 7 ? 2 : 0));
	ck_assert(answer.source_port == PORT && answer.target_port == 1);
	ck_assert(answer.target_id == PEER_ID && answer.endpoint.qp_number == OWN_QP);
	ck_assert_uint_eq(port_address_decode(answer.second_address).qp_number, PEER_QP);
	ck_assert_int_eq(own.receiving.path_mtu, _i >= 9 ? IBV_MTU_1024 : IBV_MTU_2048);
	ck_assert_int_eq(answer.mtu, own.receiving.path_mtu);
	ck_assert(!own.is_established);
	peer_send_bare(peer_answer(&answer, OP_READY));
	ck_assert(own.is_established && !own.has_ended);
	for (int i = 0; i < 2; i++) {
		peer_send_bare(peer_answer(&answer, OP_DISCONNECT));
		expect_ending(TRANSPORT_CLOSED);
		ck_assert_uint_eq(peer_expect(OP_DISCONNECTED).target_id, PEER_ID);
	}
	expect_silence();
}

/* It limits its reads by its own depth, which is 5. */
LOOP_TEST(it_may_read_as_deeply_as_its_request_says, 0, 2)
{
	peer.is_dapl_ng = _i;
	own_accept(plain_request());
	ck_assert_uint_eq(own.receiving.max_dest_rd_atomic, _i ? 4 : 5);
}

/* Version 7 never raises the count. */
LOOP_TEST(a_repeated_request_is_announced_once, 7, 10)
{
	peer.version = (uint16_t)_i;
	struct message request = plain_request();

	peer_send(request);
	request.repeats = _i > 7;
	peer_send(request);
	expect_silence();
	end_accept(&own, peer.request.caller, &reply);
	struct message answer = peer_expect(OP_REPLY);

	peer_send(request);
	ck_assert_uint_eq(peer_expect(OP_REPLY).size, reply.size);
	peer_send_bare(peer_answer(&answer, OP_READY));
	peer_send(request);
	expect_silence();
	ck_assert_uint_eq(peer.requests, 1);
}

TEST(version_7_may_give_its_process_id_for_either_id)
{
	peer.version = 7;
	struct message answer = own_accept(plain_request()), ready = peer_answer(&answer, OP_READY);

	ready.target_id = PEER_ID;
	peer_send_bare(ready);
	ck_assert(own.is_established);
}

TEST(a_lost_reject_is_sent_again_but_a_first_request_on_the_same_port_is_new)
{
	struct message request = plain_request();

	peer_send(request);
	request_reject(peer.request.caller, &reply);
	peer_expect(OP_REJECT);
	request.repeats = 1;
	peer_send(request);
	ck_assert_uint_eq(peer_expect(OP_REJECT).size, reply.size);
	ck_assert_uint_eq(peer.requests, 1);
	own_accept(plain_request());
}

enum no {
	NO_LISTENER,
	NO_MEMORY,
	NO_ROOM,
	NO_BY_CONSUMER,
	NO_PATH,
	NO_MATCH,
	NOES
};

/* It may never repeat a request, so each must be answered at once. */
LOOP_TEST(every_no_has_the_requests_type_and_our_lid, 0, 2 * NOES)
{
	enum no no = _i / 2;
	uint8_t type = _i % 2 ? QP_DATAGRAM : QP_CONNECTED;

	own.is_datagram = (type == QP_DATAGRAM) != (no == NO_MATCH);
	own.device_error = no == NO_PATH ? EINVAL : 0;
	world.fails_next_allocation = no == NO_MEMORY;
	peer_send(peer_request(PORT + (no == NO_LISTENER), type));
	ck_assert_uint_eq(peer.requests, no >= NO_ROOM);
	if (no == NO_ROOM)
		request_refuse(peer.request.caller);
	else if (no == NO_BY_CONSUMER)
		request_reject(peer.request.caller, &no_data);
	else if (no >= NO_PATH)
		end_accept(&own, peer.request.caller, &reply);
	struct message answer = peer_expect(no == NO_BY_CONSUMER ? OP_REJECT : OP_REFUSE);

	ck_assert_uint_eq(answer.endpoint.qp_type, type);
	ck_assert_uint_eq(answer.endpoint.lid, OURS->cm.port.lid);
	ck_assert(answer.target_id == PEER_ID && answer.size == 0);
	world_run(0);
	ck_assert_int_eq(own.has_ended, no >= NO_PATH);
}

TEST(a_disconnect_before_the_confirmation_stands_for_both)
{
	struct message answer = own_accept(plain_request());

	peer_send_bare(peer_answer(&answer, OP_DISCONNECT));
	ck_assert(own.is_established);
	expect_ending(TRANSPORT_CLOSED);
	peer_expect(OP_DISCONNECTED);
	peer_send_bare(peer_answer(&answer, OP_READY));
	world_run(SECONDS(1000));
	expect_silence();
}

/* It says nothing when it gives up. */
TEST(an_accept_that_is_never_confirmed_ends_and_is_forgotten)
{
	own_accept(plain_request());
	world_run(SECONDS(409));
	ck_assert(!own.has_ended);
	ck_assert_uint_eq(peer_discard(), 9);
	world_run(SECONDS(1));
	expect_ending(TRANSPORT_UNREACHABLE);
	world_run(SECONDS(163));
	ck_assert(world_is_idle() && world.blocks == 1);
}

/* It may leave without a disconnect, and call again from the same port with the same id. */
TEST(a_new_call_replaces_one_that_it_left_in_silence)
{
	struct message answer = own_accept(plain_request()), request = plain_request();
	struct end second = { .host = OURS, .qp_number = OWN_QP + 1 };

	peer_send_bare(peer_answer(&answer, OP_READY));
	request.endpoint.qp_number++;
	peer_send(request);
	ck_assert_uint_eq(peer.requests, 2);
	end_accept(&second, peer.request.caller, &reply);
	answer = peer_expect(OP_REPLY);
	peer_send_bare(peer_answer(&answer, OP_READY));
	ck_assert(second.is_established && second.peer_qp_number == PEER_QP + 1);
	end_release(&second);
}
