/* Datagrams and look-ups, against peers that are wrong, silent or not ours. */
#include <string.h>
#include <unistd.h>

#include "dapl/tcp/conn.h"
#include "test/unit/tcp/rig.h"

enum {
	HEADER = TRANSPORT_DATAGRAM_HEADER,
	PEER_KEY = 0x1234,
};

static struct lookup lookup;
static struct wire_identity ours; /* of `a` */
static int udp;                   /* the scripted peer's socket */

static void open_rig(void)
{
	const struct sockaddr_in loopback = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };

	rig_open();
	a = rig_datagram_ep(NULL);
	udp = socket(AF_INET, SOCK_DGRAM, 0);
	ck_assert_int_eq(bind(udp, (const struct sockaddr *)&loopback, sizeof(loopback)), 0);
}

static void close_rig(void)
{
	rig_close();
	if (lookup.found.destination)
		transport_destination_destroy(lookup.found.destination);
	close(udp);
}

static struct wire_greeting greeting_of(bool is_reply)
{
	return (struct wire_greeting){ .is_reply = is_reply,
				       .is_lookup = true,
				       .revision = 2,
				       .identity = { INADDR_LOOPBACK, PEER_KEY,
						     socket_port(udp) } };
}

static void call_peer(void)
{
	struct transport_address address;
	int listener = peer_listen(&address);

	CONTROLLED(ck_assert(!transport_lookup_connect(a->transport, &lookup, &address, NULL, 0,
						       &lookup.transport)));
	peer.fd = accept(listener, NULL, NULL);
	close(listener);
	peer_hear_greeting(false);
	ours = peer.greeting.identity;
}

static void find_peer(void)
{
	struct wire_greeting reply = greeting_of(true);

	call_peer();
	peer_greet(peer.fd, &reply);
	AWAIT(lookup.is_over);
	ck_assert_int_eq(lookup.ending, RIG_NO_ENDING);
	close(peer.fd);
}

/* `size` counts the header, and the data is all ones. */
static void say(struct wire_datagram header, size_t size)
{
	const struct sockaddr_in to = {
		AF_INET, htons((uint16_t)ours.qp_number), { htonl(ours.host) }, { 0 }
	};

	memset(peer.bytes, 0xff, size);
	wire_put_datagram(peer.bytes, &header);
	ck_assert_int_eq(sendto(udp, peer.bytes, size, 0, (const struct sockaddr *)&to, sizeof(to)),
			 size);
}

static void say_properly(uint32_t length)
{
	say((struct wire_datagram){ .key = ours.key, .qp_number = ours.qp_number },
	    WIRE_DATAGRAM_HEAD + length);
}

static struct wire_datagram hear(void)
{
	struct wire_datagram header;

	ck_assert(peer_has_input(udp, 10000));
	ck_assert_int_ge(recv(udp, peer.bytes, sizeof(peer.bytes), 0), WIRE_DATAGRAM_HEAD);
	wire_get_datagram(peer.bytes, &header);
	return header;
}

static void post(DAT_LMR_TRIPLET segment)
{
	struct transport_request request = { .token = rig_token(a, &a->requests),
					     .segments = &segment,
					     .count = 1,
					     .length = segment.segment_length };

	ck_assert(!transport_post_datagram(a->transport, &request, lookup.found.destination,
					   lookup.found.qp_number));
}

GROUP("look-ups", open_rig, close_rig);

TEST(no_iwarp_stack_can_take_a_lookup_for_a_connection)
{
	struct wire_greeting request = greeting_of(false);

	wire_put_greeting(peer.bytes, &request);
	ck_assert_mem_ne(peer.bytes, "MPA ID Req Frame", 16);
}

LOOP_TEST(a_listener_that_is_not_ours_is_a_refusal, 0, 3)
{
	call_peer();
	if (_i == 1)
		peer_greet(peer.fd, &(struct wire_greeting){ .is_reply = true, .revision = 2 });
	if (_i == 2)
		peer_say(peer.fd, "HTTP/1.0 400 Bad Request\r\n", 26);
	close(peer.fd);
	AWAIT(lookup.is_over);
	ck_assert_int_eq(lookup.ending, TRANSPORT_REFUSED);
}

TEST(a_lookups_reply_does_not_make_a_connection)
{
	struct transport_address address;
	struct wire_greeting reply = greeting_of(true);
	int listener = peer_listen(&address);

	b = rig_ep(NULL);
	rig_connect(b, &address, NULL, 0);
	peer.fd = accept(listener, NULL, NULL);
	peer_hear_greeting(false);
	peer_greet(peer.fd, &reply);
	rig_expect_ending(b, TRANSPORT_REFUSED);
}

/* Too short for its identity, and too long for any buffer. */
LOOP_TEST(a_request_of_a_wrong_length_is_dropped, 0, 2)
{
	struct wire_greeting request = greeting_of(false);
	size_t length =
		_i ? WIRE_GREETING_MAX - WIRE_GREETING_HEAD + 1 : WIRE_GREETING_IDENTITY - 1;
	int fd = peer_dial();

	wire_put_greeting(peer.bytes, &request);
	peer.bytes[18] = (uint8_t)(length >> 8);
	peer.bytes[19] = (uint8_t)length;
	peer_say(fd, peer.bytes, WIRE_GREETING_HEAD);
	peer_expect_close(fd);
	ck_assert_uint_eq(rig.calls, 0);
}

LOOP_TEST(a_caller_that_does_not_finish_gives_no_destination, 0, 2)
{
	struct wire_greeting request = greeting_of(false);

	if (_i)
		rig_reopen_with("DAPL_TCP_HANDSHAKE_MS", "300");
	a = rig_datagram_ep(NULL);
	peer.fd = peer_dial();
	peer_greet(peer.fd, &request);
	struct transport_caller *caller = rig_caller();

	ck_assert(transport_caller_is_datagram(caller));
	CONTROLLED(ck_assert(!transport_lookup_accept(a->transport, &lookup, caller, NULL, 0,
						      &lookup.transport)));
	peer_hear_greeting(true);
	if (!_i)
		close(peer.fd);
	AWAIT(lookup.is_over);
	ck_assert_int_eq(lookup.ending, _i ? TRANSPORT_UNREACHABLE : TRANSPORT_CLOSED);
}

GROUP("datagrams", open_rig, close_rig);

TEST(strays_take_no_receive_and_get_no_receipt)
{
	struct memory *target = rig_memory(2 * DATAGRAM_MTU, RIG_RIGHTS);

	find_peer();
	const struct wire_datagram good = { ours.key, ours.qp_number, 1, false };
	const struct wire_datagram strays[] = {
		{ ours.key ^ 1, ours.qp_number, 1, false },
		{ ours.key, ours.qp_number + 0x10000, 1, false }, /* another endpoint on the port */
		{ ours.key, ours.qp_number, 1, true },
		{ 0, 0, 0, true },
	};

	rig_receive(a, target);
	for (int i = 0; i < UNIT_COUNT(strays); i++)
		say(strays[i], WIRE_DATAGRAM_HEAD + 8);
	for (size_t size = 0; size < WIRE_DATAGRAM_HEAD; size++)
		say(good, size);
	say(good, WIRE_DATAGRAM_HEAD + DATAGRAM_MTU + 1);
	say(good, 60000);
	say_properly(3);
	ck_assert_uint_eq(rig_expect(&a->receives, DAT_DTO_SUCCESS).length, HEADER + 3);
	ck_assert_mem_eq(target->bytes + HEADER - 1, "\0\xff\xff\xff\0", 5);
	ck_assert(!peer_has_input(udp, 0) && !rig_has_ended(a));
}

TEST(a_marked_datagram_gets_a_receipt_even_if_it_is_lost)
{
	find_peer();
	say((struct wire_datagram){ ours.key, ours.qp_number, 77, false }, WIRE_DATAGRAM_HEAD);
	struct wire_datagram receipt = hear();

	ck_assert(receipt.is_receipt && receipt.mark == 77 && !a->receives.added);
}

static const struct {
	uint32_t offset, length;
	unsigned int rights;
	DAT_DTO_COMPLETION_STATUS status;
} bad_receives[] = {
	{ 0, HEADER + 7, RIG_RIGHTS, DAT_DTO_ERR_LOCAL_LENGTH },
	{ 1, HEADER + 8, RIG_RIGHTS, DAT_DTO_ERR_LOCAL_PROTECTION },
	{ 0, HEADER + 8, DAT_MEM_PRIV_LOCAL_READ_FLAG, DAT_DTO_ERR_LOCAL_PROTECTION },
};

LOOP_TEST(a_bad_receive_fails_untouched, 0, UNIT_COUNT(bad_receives))
{
	struct memory *target = rig_memory(HEADER + 8, bad_receives[_i].rights);
	DAT_LMR_TRIPLET segment =
		rig_segment(target, bad_receives[_i].offset, bad_receives[_i].length);

	find_peer();
	rig_receive_into(a, &segment, 1);
	say_properly(8);
	rig_expect(&a->receives, bad_receives[_i].status);
	rig_expect_ending(a, TRANSPORT_BROKEN);
	ck_assert(rig_is_blank(target));
}

TEST(a_send_past_its_region_fails_unsent)
{
	find_peer();
	post(rig_segment(rig_pattern(8), 1, 8));
	rig_expect(&a->requests, DAT_DTO_ERR_LOCAL_PROTECTION);
	rig_expect_ending(a, TRANSPORT_BROKEN);
	ck_assert(!peer_has_input(udp, 0));
}

/* The peer's socket has the default buffer, which holds a fraction of the burst. */
TEST(a_burst_waits_for_a_slow_reader)
{
	struct memory *source = rig_pattern(DATAGRAM_MTU);

	find_peer();
	for (int i = 0; i < RIG_DEPTH; i++)
		post(rig_segment(source, 0, DATAGRAM_MTU));
	for (int i = 0; i < RIG_DEPTH; i++) {
		struct wire_datagram header = hear();

		ck_assert(header.key == PEER_KEY && !header.is_receipt);
		header.is_receipt = true;
		if (header.mark)
			say(header, WIRE_DATAGRAM_HEAD);
	}
	AWAIT(a->requests.added == RIG_DEPTH);
}

TEST(a_wrong_receipt_is_ignored_and_a_silent_peer_is_given_up)
{
	struct memory *source = rig_pattern(DATAGRAM_MTU);
	struct wire_datagram header;

	find_peer();
	uint64_t began = clock_now();

	for (int i = 0; i < RIG_DEPTH; i++)
		post(rig_segment(source, 0, DATAGRAM_MTU));
	do
		header = hear();
	while (!header.mark);
	say((struct wire_datagram){ header.key, header.qp_number, header.mark + 1, true },
	    WIRE_DATAGRAM_HEAD);
	say((struct wire_datagram){ header.key + 1, header.qp_number, header.mark, true },
	    WIRE_DATAGRAM_HEAD);
	AWAIT(a->requests.added == RIG_DEPTH);
	ck_assert_uint_ge(clock_now() - began, 250 * NS_PER_MS);
	/* No later datagram was marked, as one would be after a true receipt. */
	while (peer_has_input(udp, 0))
		ck_assert_uint_eq(hear().mark, 0);
}
