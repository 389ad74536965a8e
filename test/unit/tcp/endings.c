/* How connections end, and what each side is told. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/tcp/rig.h"

enum {
	LONG_MESSAGE = 1 << 26, /* more than a socket holds */
};

GROUP("endings", rig_open, rig_close);

TEST(a_failure_is_not_taken_for_a_close)
{
	join(NULL);
	rig_disconnect(a, true);
	rig_expect_ending(b, TRANSPORT_BROKEN);
	ck_assert_contains(b->cause, "a local failure");
	rig_transfer(b, TRANSPORT_SEND, rig_pattern(8), NULL);
	ck_assert(a->ending == RIG_NO_ENDING && !b->requests.added);
}

TEST(a_reset_is_a_close)
{
	struct ep *ep = rig_ep(NULL);

	peer_join(ep, 0);
	rig_transfer(ep, TRANSPORT_SEND, rig_pattern(1 << 24), NULL);
	ck_assert(peer_has_input(peer.fd, 20000));
	close(peer.fd);
	rig_expect_ending(ep, TRANSPORT_CLOSED);
}

enum cut {
	IN_A_HEADER,
	IN_A_PAYLOAD,
	IN_A_TRAILER,
	BETWEEN_FRAMES_OF_A_SEND,
	BETWEEN_FRAMES_OF_A_PARKED_SEND,
	BETWEEN_FRAMES_OF_A_WRITE,
	BETWEEN_FRAMES_OF_A_RESPONSE,
	CUTS
};

static void send_part_of_a_message(struct ep *ep, enum cut cut)
{
	struct memory *sink = rig_memory(2000, RIG_RIGHTS);
	struct wire_header header = { 0, 0, 1, 1000, WIRE_SEND, cut <= IN_A_TRAILER };

	if (cut != BETWEEN_FRAMES_OF_A_PARKED_SEND)
		rig_receive(ep, sink);
	if (cut == BETWEEN_FRAMES_OF_A_WRITE)
		header = (struct wire_header){
			(uintptr_t)sink->bytes, sink->key, 0, 1000, WIRE_WRITE, false
		};
	if (cut == BETWEEN_FRAMES_OF_A_RESPONSE) {
		rig_transfer(ep, TRANSPORT_READ, sink, sink);
		do
			peer_expect(WIRE_OPCODES);
		while (peer.header.opcode != WIRE_READ_REQUEST);
		header = (struct wire_header){ 0, 1, 0, 1000, WIRE_READ_RESPONSE, false };
	}
	size_t size = peer_compose(&header, NULL);
	const size_t sizes[] = { 3, size / 2, size - 1 };

	peer_say(peer.fd, peer.bytes, cut <= IN_A_TRAILER ? sizes[cut] : size);
}

LOOP_TEST(a_stream_that_ends_inside_a_message_is_broken, 0, 2 * CUTS)
{
	struct ep *ep = rig_ep(NULL);

	peer_join(ep, _i % 2 ? PEER_TAKES_ACKS : 0);
	send_part_of_a_message(ep, _i / 2);
	shutdown(peer.fd, SHUT_WR);
	rig_expect_ending(ep, TRANSPORT_BROKEN);
	ck_assert_contains(ep->cause, "in the middle of a message");
	ck_assert(!ep->receives.added && !ep->requests.added);
}

LOOP_TEST(a_disconnect_that_cuts_a_message_short_is_a_close, 0, 2)
{
	join(NULL);
	rig_transfer(a, TRANSPORT_SEND, rig_memory(_i ? LONG_MESSAGE : 8, RIG_RIGHTS), NULL);
	rig_disconnect(a, false);
	rig_expect_ending(b, TRANSPORT_CLOSED);
	ck_assert_str_eq(b->cause, "");
	ck_assert_uint_eq(a->requests.added, 0);
}

/* This is a break because the other stack has already told its program that the send succeeded. */
LOOP_TEST(a_close_that_strands_another_stacks_send_is_broken, 0, 2)
{
	struct ep *ep = rig_ep(NULL);

	peer_join(ep, _i ? WIRE_DAPL_NG_REQUEST : 0);
	peer_send(&(struct wire_header){ 0, 0, 1, 8, WIRE_SEND, true }, NULL);
	close(peer.fd);
	rig_expect_ending(ep, TRANSPORT_BROKEN);
	ck_assert_contains(ep->cause, "had no receive");
}

/* The peer's close waits behind its unsent output, so we learn of it only by sending something. */
TEST(a_close_stuck_behind_parked_sends_is_noticed)
{
	rig_reopen_with("DAPL_KEEPALIVE_MS", "2000");
	struct ep *ep = rig_ep(NULL);

	peer_join(ep, 0);
	peer_send_until_held_back(60000);
	close(peer.fd);
	rig_expect_ending(ep, TRANSPORT_BROKEN);
}

/* The peer keeps talking, which would draw a reset from a socket that was simply closed. */
static void talk_until(enum wire_opcode opcode)
{
	do {
		struct wire_header empty = { .last = true };

		send(peer.fd, peer.bytes, peer_compose(&empty, NULL), MSG_NOSIGNAL);
		peer_expect(WIRE_OPCODES);
	} while (peer.header.opcode != opcode);
}

/* With the socket full, the ack for the peer's send cannot go when the send is placed. */
static struct ep *owe_an_ack_behind_a_long_write(void)
{
	struct ep *ep = rig_ep(NULL);
	struct memory *memory = rig_memory(LONG_MESSAGE, RIG_RIGHTS);

	peer_join(ep, PEER_TAKES_ACKS | WIRE_LARGE_FRAMES);
	peer_expect(WIRE_ACK);
	rig_transfer(ep, TRANSPORT_WRITE, memory, memory);
	rig_sleep(100);
	rig_receive(ep, rig_memory(8, RIG_RIGHTS));
	peer_send(&(struct wire_header){ 0, 0, 1, 8, WIRE_SEND, true }, NULL);
	rig_expect(&ep->receives, DAT_DTO_SUCCESS);
	return ep;
}

static void expect_goodbye(uint64_t placed)
{
	struct wire_ack ack;

	do {
		talk_until(WIRE_ACK);
		wire_get_ack(peer.payload, &ack);
	} while (!ack.is_goodbye);
	ck_assert_uint_eq(ack.placed, placed);
}

LOOP_TEST(the_last_ack_arrives_after_a_disconnect, 0, 2)
{
	struct ep *ep = owe_an_ack_behind_a_long_write();

	rig_disconnect(ep, _i);
	CONTROLLED(ck_assert(transport_is_lingering(rig.adapter)));
	expect_goodbye(peer.position);
	if (_i)
		peer_expect_terminate(WIRE_FAULT_LOCAL);
	ck_assert_uint_eq(ep->requests.added, 0);
}

/* The peer's window stays shut for longer than the keepalive, before and after the disconnect. */
TEST(a_peer_that_pauses_is_neither_gone_nor_cut_short)
{
	rig_reopen_with("DAPL_KEEPALIVE_MS", "2000");
	struct ep *ep = owe_an_ack_behind_a_long_write();

	rig_sleep(2500);
	ck_assert_int_eq(ep->ending, RIG_NO_ENDING);
	rig_disconnect(ep, false);
	rig_sleep(3200);
	expect_goodbye(peer.position);
}

/*
 * Replies to each message at once, so the transport learns to hold acks for the replies. Then it
 * exits without replying to the last.
 */
static void echo_and_leave(const struct transport_address *address)
{
	rig_open();
	struct ep *ep = rig_ep(NULL);
	struct memory *memory = rig_memory(8, RIG_RIGHTS);

	rig_receive(ep, memory);
	rig_connect(ep, address, NULL, 0);
	for (unsigned int taken = 0;; taken++) {
		while (ep->receives.added == taken)
			rig_drive(ep->cq);
		if (memory->bytes[0])
			_exit(0);
		rig_receive(ep, memory);
		rig_transfer(ep, TRANSPORT_WRITE, memory, memory);
	}
}

TEST(a_program_may_exit_on_its_last_receive)
{
	enum {
		ROUNDS = 100
	};
	struct transport_address address;
	int listener = peer_listen(&address);
	struct wire_ack ack = { 0 };

	rig_close();
	pid_t child = fork();

	if (!child)
		echo_and_leave(&address);
	peer.fd = accept(listener, NULL, NULL);
	peer_hear_greeting(false);
	peer_greet(peer.fd, &(struct wire_greeting){ .is_reply = true,
						     .flags = WIRE_DAPL_NG_REPLY | WIRE_ACKS,
						     .revision = 2 });
	peer_expect(WIRE_ACK);
	for (uint32_t msn = 1; msn <= ROUNDS; msn++) {
		peer_send(&(struct wire_header){ 0, 0, msn, 1, WIRE_SEND, true },
			  &(uint8_t){ msn == ROUNDS });
		peer_expect(WIRE_ACK);
		wire_get_ack(peer.payload, &ack);
		ck_assert_uint_eq(ack.placed, peer.position);
		if (msn < ROUNDS)
			peer_expect(WIRE_WRITE);
	}
	waitpid(child, NULL, 0);
	rig_open();
}

/* Holding the control lock stands in for a process that is slow. */
TEST(an_ending_does_not_overtake_a_handshake_that_the_peer_finished_first)
{
	enum {
		CALLS = 200
	};
	struct ep *first = rig_ep(NULL);
	int fds[CALLS];

	peer_join(first, 0);
	for (int i = 0; i < CALLS; i++) {
		fds[i] = peer_dial();
		peer_greet(fds[i],
			   &(struct wire_greeting){ .flags = WIRE_DAPL_NG_REQUEST, .revision = 1 });
		rig_accept(rig_ep(NULL), NULL, 0);
	}
	size_t size = peer_compose(&(struct wire_header){ .last = true }, NULL);

	lock_take(&rig.control, RANK_CONTROL);
	for (int i = 0; i < CALLS; i++)
		peer_say(fds[i], peer.bytes, size);
	close(peer.fd);
	rig_sleep(50);
	lock_drop(&rig.control);
	rig_expect_ending(first, TRANSPORT_CLOSED);
	ck_assert_uint_eq(first->established_before_ending, 1 + CALLS);
}
