/* A request succeeds only once the peer has placed it, whichever way the peer can tell us. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dapl/tcp/conn.h"
#include "test/unit/tcp/rig.h"

enum {
	QUIET_MS = 50,
	LONG_MESSAGE = 1 << 25, /* more than a socket holds, and than is ever parked */
};

static void join_peer(uint8_t flags)
{
	a = rig_ep(NULL);
	peer_join(a, flags);
	if (flags & WIRE_ACKS)
		peer_expect(WIRE_ACK);
}

static void expect_successes(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		rig_expect(&a->requests, DAT_DTO_SUCCESS);
	rig_sleep(QUIET_MS);
	ck_assert_uint_eq(a->requests.added, a->requests.taken);
}

/* ---- Between two of our endpoints ---- */

static void post_receive(struct transport_srq *srq, const struct memory *sink)
{
	DAT_LMR_TRIPLET segment = rig_segment(sink, 0, sink->size);

	if (srq)
		ck_assert_int_eq(transport_srq_post(srq, TRANSPORT_TOKEN_SHARED, &segment, 1), 0);
	else
		rig_receive(b, sink);
}

static void use_the_other_direction(void)
{
	struct memory *source = rig_pattern(1 << 20);
	struct memory *sinks[3];

	for (int i = 0; i < UNIT_COUNT(sinks); i++)
		sinks[i] = rig_memory(source->size, RIG_RIGHTS);
	rig_receive(a, sinks[0]);
	rig_transfer(b, TRANSPORT_SEND, source, NULL);
	rig_transfer(b, TRANSPORT_WRITE, source, sinks[1]);
	rig_transfer(b, TRANSPORT_READ, sinks[2], source);
	for (int i = 0; i < UNIT_COUNT(sinks); i++) {
		rig_expect(&b->requests, DAT_DTO_SUCCESS);
		ck_assert(!memcmp(sinks[i]->bytes, source->bytes, source->size));
	}
}

GROUP("confirmations", rig_open, rig_close);

LOOP_TEST(a_send_waits_for_its_receive_and_blocks_only_what_follows_it, 0, 8)
{
	static const uint32_t sizes[] = { 0, 100, CONN_WINDOW, LONG_MESSAGE };
	struct memory *source = rig_pattern(sizes[_i / 2]);
	struct memory *sink = rig_memory(source->size, RIG_RIGHTS);
	struct memory *written = rig_memory(LONG_MESSAGE, RIG_RIGHTS);
	struct transport_srq *srq = NULL;

	if (_i % 2)
		CONTROLLED(ck_assert_int_eq(transport_srq_create(rig.pz, 2, 1, &srq), 0));
	join(srq);
	rig_transfer(a, TRANSPORT_SEND, source, NULL);
	rig_transfer(a, TRANSPORT_WRITE, rig_pattern(written->size), written);
	use_the_other_direction();
	expect_successes(0);
	ck_assert(rig_is_blank(written));
	post_receive(srq, sink);
	expect_successes(2);
	ck_assert(b->receives.added == 1 && !rig_is_blank(written));
	ck_assert(!memcmp(sink->bytes, source->bytes, source->size));
	rig_disconnect(b, false);
	if (srq)
		CONTROLLED(transport_srq_destroy(srq));
}

LOOP_TEST(sends_succeed_one_for_each_receive, 0, 2)
{
	struct memory *memory = rig_pattern(_i ? 50000 : 8);

	join(NULL);
	for (int i = 0; i < 20; i++)
		rig_transfer(a, TRANSPORT_SEND, memory, NULL);
	for (unsigned int receives = 1; receives <= 5; receives++) {
		for (unsigned int i = 0; i < receives; i++)
			rig_receive(b, rig_memory(memory->size, RIG_RIGHTS));
		expect_successes(receives);
	}
}

/* The two writes look alike, so only the ack can say which was refused. */
LOOP_TEST(a_refused_write_fails_and_those_before_it_succeed, 0, 2)
{
	struct memory *source = rig_pattern(_i ? 200000 : 8);
	struct memory *sink = rig_memory(source->size, RIG_RIGHTS);
	struct memory beyond = *sink;

	join(NULL);
	beyond.bytes++;
	rig_transfer(a, TRANSPORT_SEND, source, NULL);
	rig_transfer(a, TRANSPORT_WRITE, source, sink);
	rig_transfer(a, TRANSPORT_WRITE, source, &beyond);
	rig_receive(b, sink);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	rig_expect(&a->requests, DAT_DTO_ERR_REMOTE_ACCESS);
}

TEST(a_send_that_is_too_long_fails_at_both_ends)
{
	join(NULL);
	rig_receive(b, rig_memory(7, RIG_RIGHTS));
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(8), NULL);
	rig_expect(&b->receives, DAT_DTO_ERR_LOCAL_LENGTH);
	rig_expect(&a->requests, DAT_DTO_ERR_REMOTE_RESPONDER);
}

static void hold_the_next_ack(struct ep *ep)
{
	lock_take(&ep->transport->lock, RANK_CONNECTION);
	ep->transport->ack.streak.length = UINT16_MAX;
	lock_drop(&ep->transport->lock);
}

static bool has_missed(struct ep *ep)
{
	lock_take(&ep->transport->lock, RANK_CONNECTION);
	bool has = ep->transport->ack.streak.misses;

	lock_drop(&ep->transport->lock);
	return has;
}

/* The kernel would send the held ack in the end too. Only the counted miss shows that we did. */
TEST(an_ack_that_no_reply_carries_goes_with_no_call)
{
	rig_reopen_with("DAPL_TCP_SHM", "0");
	struct memory *memory = rig_pattern(8);

	join(NULL);
	hold_the_next_ack(b);
	rig_transfer(a, TRANSPORT_WRITE, memory, rig_memory(8, RIG_RIGHTS));
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	ck_assert(has_missed(b));
}

TEST(no_ack_is_held_that_a_batch_may_wait_for)
{
	uint8_t run[CONN_PROMPT_POSTS][WIRE_TAGGED_HEAD + 4];

	join_peer(PEER_TAKES_ACKS);
	hold_the_next_ack(a);
	peer_compose(&(struct wire_header){ .last = true }, NULL);
	for (int i = 0; i < CONN_PROMPT_POSTS; i++)
		memcpy(run[i], peer.bytes, sizeof(run[i]));
	peer_say(peer.fd, run, sizeof(run));
	peer_expect(WIRE_ACK);
	ck_assert(!has_missed(a));
}

/* ---- Acks, as a scripted peer sees them ---- */

TEST(only_an_ack_for_all_of_a_request_completes_it)
{
	struct memory *memory = rig_pattern(8);

	join_peer(PEER_TAKES_ACKS);
	rig_transfer(a, TRANSPORT_WRITE, memory, memory);
	rig_transfer(a, TRANSPORT_SEND, memory, NULL);
	peer_expect(WIRE_WRITE);
	peer_expect(WIRE_SEND);
	expect_successes(0);
	peer_ack(peer.heard - 1, 0);
	expect_successes(1);
	peer_ack(peer.heard, 1);
	expect_successes(1);
}

LOOP_TEST(an_ack_for_too_much_or_from_another_stack_is_refused, 0, 2)
{
	join_peer(_i ? PEER_TAKES_ACKS : 0);
	peer_ack(peer.heard + _i, 0);
	peer_expect_terminate(_i ? WIRE_FAULT_MALFORMED : WIRE_FAULT_OPCODE);
	rig_expect_ending(a, TRANSPORT_BROKEN);
}

TEST(a_send_stays_within_the_window_until_it_is_granted)
{
	join_peer(PEER_TAKES_ACKS | WIRE_LARGE_FRAMES);
	uint64_t start = peer.heard;

	rig_transfer(a, TRANSPORT_SEND, rig_memory(LONG_MESSAGE, RIG_RIGHTS), NULL);
	do
		peer_expect(WIRE_SEND);
	while (peer_has_input(peer.fd, QUIET_MS));
	ck_assert_uint_le(peer.heard - start, CONN_WINDOW);
	peer_ack(0, 1);
	while (!peer.header.last)
		peer_expect(WIRE_SEND);
	expect_successes(0);
}

/* Behind the output, it would stop the peer's sends for as long as that takes to cross. */
LOOP_TEST(a_new_grant_goes_ahead_of_long_output_only, 0, 2)
{
	struct memory *memory = rig_pattern(_i ? CONN_WINDOW : 8);
	struct wire_ack ack;

	join_peer(PEER_TAKES_ACKS);
	rig_receive(a, memory);
	rig_transfer(a, TRANSPORT_WRITE, memory, memory);
	if (_i) {
		peer_expect(WIRE_ACK);
		wire_get_ack(peer.payload, &ack);
		ck_assert_uint_eq(ack.granted, 1);
	}
	do
		peer_expect(WIRE_WRITE);
	while (!peer.header.last);
}

/* ---- Standard iWARP ---- */

LOOP_TEST(an_empty_read_confirms_what_came_before_it, 0, 4)
{
	struct memory *memory = rig_pattern(8);

	join_peer(_i / 2 ? WIRE_DAPL_NG_REQUEST : 0);
	rig_transfer(a, _i % 2 ? TRANSPORT_WRITE : TRANSPORT_SEND, memory, memory);
	peer_expect(_i % 2 ? WIRE_WRITE : WIRE_SEND);
	expect_successes(0);
	peer_confirm();
	expect_successes(1);
	ck_assert(!peer_has_input(peer.fd, 0));
}

/* The peer's depth is 2. */
TEST(a_run_past_the_read_depth_shares_one_confirmation)
{
	struct memory *memory = rig_pattern(8);
	struct wire_header answer = { .opcode = WIRE_READ_RESPONSE, .last = true };

	join_peer(0);
	for (int i = 0; i < 10; i++)
		rig_transfer(a, TRANSPORT_WRITE, memory, memory);
	for (int i = 0; i < 10; i++) {
		peer_expect(WIRE_WRITE);
		if (i < 2)
			peer_expect(WIRE_READ_REQUEST);
	}
	for (int i = 0; i < 2; i++) {
		peer_send(&answer, NULL);
		expect_successes(1);
	}
	peer_confirm();
	expect_successes(8);
}

/* If the peer parked the second send, a read behind it could not confirm the first. */
TEST(dapl_ng_without_acks_gets_a_read_behind_every_send)
{
	struct memory *memory = rig_pattern(8);

	join_peer(WIRE_DAPL_NG_REQUEST);
	for (int i = 0; i < 10; i++)
		rig_transfer(a, TRANSPORT_SEND, memory, NULL);
	for (int i = 0; i < 10; i++) {
		peer_expect(WIRE_SEND);
		peer_confirm();
	}
	expect_successes(10);
}

static const struct {
	enum transport_operation operation;
	uint16_t fault;
	DAT_DTO_COMPLETION_STATUS status;
} refusals[] = {
	{ TRANSPORT_WRITE, WIRE_FAULT_TAGGED_KEY, DAT_DTO_ERR_REMOTE_ACCESS },
	{ TRANSPORT_READ, 0x1001, DAT_DTO_ERR_REMOTE_ACCESS }, /* as siw garbles it */
	{ TRANSPORT_SEND, WIRE_FAULT_NO_BUFFER, DAT_DTO_ERR_RECEIVER_NOT_READY },
	{ TRANSPORT_SEND, 0x2102, DAT_DTO_ERR_RECEIVER_NOT_READY },
	{ TRANSPORT_SEND, WIRE_FAULT_TOO_LONG, DAT_DTO_ERR_REMOTE_RESPONDER },
};

LOOP_TEST(a_terminate_fails_its_culprit_and_confirms_what_came_before, 0, UNIT_COUNT(refusals))
{
	struct memory *memory = rig_pattern(8);

	join_peer(0);
	rig_transfer(a, TRANSPORT_SEND, memory, NULL);
	peer_expect(WIRE_SEND);
	peer_expect(WIRE_READ_REQUEST);
	rig_transfer(a, refusals[_i].operation, memory, memory);
	peer_expect(WIRE_OPCODES);
	size_t size =
		wire_put_terminate_frame(peer.bytes, refusals[_i].fault, &peer.header, NULL, false);

	/* siw quotes the payload's length, where the frame's belongs. */
	peer.bytes[WIRE_UNTAGGED_HEAD + 5] = 8;
	peer_say(peer.fd, peer.bytes, size);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	rig_expect(&a->requests, refusals[_i].status);
}

/* A damaged header is refused at once, even behind a parked send. */
LOOP_TEST(a_terminate_from_dapl_ng_confirms_no_send_that_may_be_parked, 0, 2)
{
	struct memory *memory = rig_pattern(8);

	join_peer(_i ? PEER_TAKES_ACKS : WIRE_DAPL_NG_REQUEST);
	for (int i = 0; i < 2; i++)
		rig_transfer(a, TRANSPORT_SEND, memory, NULL);
	do
		peer_expect(WIRE_OPCODES);
	while (peer.header.opcode != WIRE_SEND || peer.header.msn != 2);
	peer_say(peer.fd, peer.bytes,
		 wire_put_terminate_frame(peer.bytes, WIRE_FAULT_TOO_LONG, &peer.header, NULL,
					  false));
	rig_expect(&a->requests, DAT_DTO_ERR_REMOTE_RESPONDER);
	expect_successes(0);
}

/* Also ends the hold on our output. */
static void enable_input(struct transport_ep *ep, bool is_enabled)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	ep->rx.is_enabled = is_enabled;
	ep->tx.is_held = false;
	lock_drop(&ep->lock);
}

/* Our input is turned off until the peer has gone, so that no round can confirm the send. */
LOOP_TEST(what_tcp_acknowledged_is_confirmed_by_a_close_but_not_by_a_reset, 0, 2)
{
	bool reads_it = _i;

	peer.allows_no_reads = true;
	join_peer(0);
	struct transport_ep *ep = a->transport;

	/* The control lock waits for the handshake's end, which turns the input on. */
	CONTROLLED(enable_input(ep, false));
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(8), NULL);
	AWAIT(!ep->stream.ops->in_flight(&ep->stream));
	if (reads_it)
		peer_expect_after_probes(WIRE_SEND);
	/* This is read before the ending is, and so would start a round. */
	peer_send(&(struct wire_header){ .last = true }, NULL);
	close(peer.fd);
	AWAIT(ep->stream.ops->poll(&ep->stream, EPOLLRDHUP) & EPOLLRDHUP);
	enable_input(ep, true);
	AWAIT(rig_has_ended(a));
	expect_successes(reads_it);
}

/* The long send fills the peer's receive window, though our kernel has room for the rest. */
TEST(with_no_reads_allowed_tcps_acknowledgement_is_awaited)
{
	peer.allows_no_reads = true;
	join_peer(WIRE_LARGE_FRAMES);
	setsockopt(peer.fd, SOL_SOCKET, SO_RCVBUF, &(int){ 65536 }, sizeof(int));
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(8), NULL);
	expect_successes(1);
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(300000), NULL);
	expect_successes(0);
	do
		peer_expect(WIRE_OPCODES);
	while (peer.header.msn < 2 || !peer.header.last);
	expect_successes(1);
}

TEST(bad_local_memory_fails_once_what_came_before_is_confirmed)
{
	struct memory *good = rig_pattern(8), bad = *good;

	bad.local_key ^= 1;
	peer.allows_no_reads = true;
	join_peer(0);
	/* Outlasts the timer that ends the hold on our output, which would look at the queue too.
	 */
	rig_sleep(600);
	rig_transfer(a, TRANSPORT_WRITE, good, good);
	rig_transfer(a, TRANSPORT_WRITE, &bad, good);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	rig_expect(&a->requests, DAT_DTO_ERR_LOCAL_PROTECTION);
}

static void join_siw(bool is_its_call)
{
	struct transport_address address;

	a = rig_ep(NULL);
	if (is_its_call) {
		peer.fd = peer_dial();
		peer_greet(peer.fd, &(struct wire_greeting){
					    .flags = WIRE_ENHANCED, .revision = 2, .reads_in = 4 });
		rig_accept(a, NULL, 0);
		peer_hear_greeting(true);
		peer_send(&(struct wire_header){ .last = true }, NULL);
	} else {
		int listener = peer_listen(&address);

		rig_connect(a, &address, NULL, 0);
		peer.fd = accept(listener, NULL, NULL);
		peer_hear_greeting(false);
		peer.greeting.is_reply = true;
		peer_greet(peer.fd, &peer.greeting);
	}
	AWAIT(a->is_established);
}

LOOP_TEST(siw_is_sent_no_empty_read, 0, 2)
{
	join_siw(_i);
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(8), NULL);
	expect_successes(1);
	while (peer_has_input(peer.fd, 0)) {
		peer_expect(WIRE_OPCODES);
		ck_assert_int_ne(peer.header.opcode, WIRE_READ_REQUEST);
	}
}

static uint64_t progress(void)
{
	uint64_t moved;

	CONTROLLED(ck_assert(transport_bytes_moved(a->transport, &moved)));
	return moved;
}

TEST(a_send_with_no_receive_makes_no_progress)
{
	join(NULL);
	uint64_t before = progress();

	rig_transfer(a, TRANSPORT_SEND, rig_pattern(LONG_MESSAGE), NULL);
	use_the_other_direction();
	uint64_t stuck = progress();

	ck_assert_uint_ne(stuck, before);
	use_the_other_direction();
	ck_assert_uint_eq(progress(), stuck);
	rig_receive(b, rig_memory(LONG_MESSAGE, RIG_RIGHTS));
	expect_successes(1);
	ck_assert_uint_ne(progress(), stuck);
}

LOOP_TEST(a_request_behind_the_peers_transfer_makes_progress_with_it, 0, 2)
{
	struct memory *memory = rig_memory(LONG_MESSAGE, RIG_RIGHTS);
	struct wire_header write = {
		(uintptr_t)memory->bytes, memory->key, 0, 8, WIRE_WRITE, false
	};
	struct wire_read read = { 0, write.offset, 0, write.key, memory->size };
	uint8_t payload[WIRE_READ_SIZE];

	join_peer(PEER_TAKES_ACKS);
	if (_i) {
		wire_put_read(payload, &read);
		peer_send(
			&(struct wire_header){ 0, 0, 1, sizeof(payload), WIRE_READ_REQUEST, true },
			payload);
		peer_expect(WIRE_READ_RESPONSE);
	}
	rig_transfer(a, _i ? TRANSPORT_SEND : TRANSPORT_READ, rig_pattern(8), memory);
	rig_sleep(4 * QUIET_MS);
	uint64_t before = progress();

	if (!_i)
		peer_send(&write, NULL);
	for (uint64_t start = peer.heard; _i && peer.heard - start < LONG_MESSAGE / 4;)
		peer_expect(WIRE_READ_RESPONSE);
	AWAIT(progress() != before);
}
