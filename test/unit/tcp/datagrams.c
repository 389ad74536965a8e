/* Datagrams and look-ups, against peers that are wrong, silent or not ours. */
#include <string.h>
#include <unistd.h>

#include "dapl/tcp/conn.h"
#include "test/unit/tcp/rig.h"

enum {
	HEADER = TRANSPORT_DATAGRAM_HEADER,
	PEER_KEY = 0x1234,
};

static struct sockaddr_in loopback;
static struct lookup lookup;
static struct wire_identity ours; /* of `a` */
static int udp;                   /* the scripted peer's socket */

static void open_rig(void)
{
	loopback = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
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

static struct wire_datagram header_of(enum wire_datagram_kind kind, uint64_t serial,
				      uint64_t previous)
{
	return (struct wire_datagram){
		{ ours.key, ours.qp_number }, { PEER_KEY, socket_port(udp) }, kind, serial, previous
	};
}

static void say_data(uint64_t serial, uint64_t previous, uint32_t length)
{
	say(header_of(WIRE_DATA, serial, previous), WIRE_DATAGRAM_HEAD + length);
}

static void say_header(enum wire_datagram_kind kind, uint64_t serial)
{
	say(header_of(kind, serial, 0), WIRE_DATAGRAM_HEAD);
}

static struct wire_datagram hear(void)
{
	struct wire_datagram header;

	ck_assert(peer_has_input(udp, 10000));
	ck_assert_int_ge(recv(udp, peer.bytes, sizeof(peer.bytes), 0), WIRE_DATAGRAM_HEAD);
	wire_get_datagram(peer.bytes, &header);
	return header;
}

/* Passes over queries, which come whenever the test is slow. */
static struct wire_datagram hear_data(void)
{
	struct wire_datagram header = hear();

	while (header.kind == WIRE_QUERY)
		header = hear();
	ck_assert(header.kind == WIRE_DATA && header.to.key == PEER_KEY);
	return header;
}

static uint64_t hear_serial(enum wire_datagram_kind kind)
{
	struct wire_datagram header = hear();

	ck_assert_uint_eq(header.kind, kind);
	return header.serial;
}

/* Returns once the endpoint has read all that was said, and drops what it sent before then. */
static void catch_up(void)
{
	say_header(WIRE_QUERY, 0);
	while (hear().kind != WIRE_ANSWER)
		;
}

static void aim_at_a(void)
{
	lookup.found.destination->key = ours.key;
	lookup.found.qp_number = ours.qp_number;
}

static void post_on(struct ep *ep, DAT_LMR_TRIPLET segment)
{
	struct transport_request request = { .token = rig_token(ep, &ep->requests),
					     .segments = &segment,
					     .count = 1,
					     .length = segment.segment_length };

	ck_assert(!transport_post_datagram(ep->transport, &request, lookup.found.destination,
					   lookup.found.qp_number));
}

static void post(DAT_LMR_TRIPLET segment)
{
	post_on(a, segment);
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

TEST(strays_take_no_receive)
{
	struct memory *target = rig_memory(2 * DATAGRAM_MTU, RIG_RIGHTS);

	find_peer();
	struct wire_datagram good = header_of(WIRE_DATA, 1, 0),
			     strays[] = { good, good, good, good };

	strays[0].to.key ^= 1;
	strays[1].to.qp_number += 0x10000; /* another endpoint on the port */
	strays[2].kind = WIRE_RECEIPT;
	strays[3].kind = WIRE_KNOCK + 1;
	rig_receive(a, target);
	for (int i = 0; i < UNIT_COUNT(strays); i++)
		say(strays[i], WIRE_DATAGRAM_HEAD + 8);
	for (size_t size = 0; size < WIRE_DATAGRAM_HEAD; size++)
		say(good, size);
	say(good, WIRE_DATAGRAM_HEAD + DATAGRAM_MTU + 1);
	say(good, 60000);
	say_data(2, 0, 3);
	ck_assert_uint_eq(rig_expect(&a->receives, DAT_DTO_SUCCESS).length, HEADER + 3);
	ck_assert_mem_eq(target->bytes + HEADER - 1, "\0\xff\xff\xff\0", 5);
	struct wire_datagram answer = hear();

	ck_assert_uint_eq(answer.kind, WIRE_NOBODY);
	for (; answer.kind == WIRE_NOBODY; answer = hear())
		ck_assert(!wire_is_same_endpoint(answer.from, good.to));
	ck_assert(answer.kind == WIRE_RECEIPT && answer.serial == 2);
	ck_assert(!peer_has_input(udp, 0) && !rig_has_ended(a));
}

TEST(one_that_finds_no_receive_gets_a_receipt)
{
	find_peer();
	say_data(77, 0, 0);
	ck_assert_uint_eq(hear_serial(WIRE_RECEIPT), 77);
	say_header(WIRE_QUERY, 78);
	ck_assert_uint_eq(hear_serial(WIRE_ANSWER), 77);
	ck_assert(!a->receives.added);
}

TEST(each_is_taken_once_and_in_order)
{
	static const struct {
		uint32_t serial, previous, taken;
	} arrivals[] = { { 1, 0, 1 }, { 1, 0, 1 }, { 3, 2, 1 },
			 { 2, 1, 2 }, { 1, 0, 2 }, { 3, 2, 3 } };
	struct memory *target = rig_memory(HEADER + 8, RIG_RIGHTS);

	find_peer();
	for (int i = 0; i < UNIT_COUNT(arrivals); i++) {
		rig_receive(a, target);
		say_data(arrivals[i].serial, arrivals[i].previous, arrivals[i].serial);
		ck_assert_uint_eq(hear_serial(WIRE_RECEIPT), arrivals[i].taken);
	}
	for (uint32_t length = 1; length <= 3; length++)
		ck_assert_uint_eq(rig_expect(&a->receives, DAT_DTO_SUCCESS).length,
				  HEADER + length);
	ck_assert_uint_eq(a->receives.added, 3);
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
	say_data(1, 0, 8);
	rig_expect(&a->receives, bad_receives[_i].status);
	rig_expect_ending(a, TRANSPORT_BROKEN);
	ck_assert(rig_is_blank(target));
}

/* One is copied as it is posted, and the other as it is sent. */
LOOP_TEST(a_send_past_its_region_fails_unsent_and_in_its_turn, 0, 2)
{
	uint32_t length = CONN_INLINE + _i;
	struct memory *source = rig_pattern(length);

	find_peer();
	post(rig_segment(source, 0, length));
	post(rig_segment(source, 1, length));
	post(rig_segment(source, 0, length));
	say_header(WIRE_RECEIPT, hear_data().serial);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	rig_expect(&a->requests, DAT_DTO_ERR_LOCAL_PROTECTION);
	rig_expect_ending(a, TRANSPORT_BROKEN);
	while (peer_has_input(udp, 0))
		hear_serial(WIRE_QUERY);
}

/* The peer's socket has the default buffer, which holds a fraction of the burst. */
TEST(a_burst_waits_for_a_slow_reader)
{
	struct memory *source = rig_pattern(DATAGRAM_MTU);

	find_peer();
	for (int i = 0; i < RIG_DEPTH; i++)
		post(rig_segment(source, 0, DATAGRAM_MTU));
	for (int i = 0; i < RIG_DEPTH; i++)
		say_header(WIRE_RECEIPT, hear_data().serial);
	AWAIT(a->requests.added == RIG_DEPTH);
}

TEST(what_an_answer_omits_is_sent_again_as_it_was_posted)
{
	struct memory *source = rig_memory(1, RIG_RIGHTS);
	uint64_t serials[3];

	find_peer();
	for (int i = 0; i < 3; i++) {
		source->bytes[0] = (uint8_t)i;
		post(rig_segment(source, 0, 1));
		serials[i] = hear_data().serial;
	}
	say_header(WIRE_RECEIPT, serials[0]);
	catch_up();
	hear_serial(WIRE_QUERY);
	say_header(WIRE_ANSWER, serials[0]);
	for (int i = 1; i < 3; i++) {
		ck_assert_uint_eq(hear_data().serial, serials[i]);
		ck_assert_uint_eq(peer.bytes[WIRE_DATAGRAM_HEAD], i);
		AWAIT(a->requests.added == (unsigned int)i);
		say_header(WIRE_RECEIPT, serials[i]);
	}
	AWAIT(a->requests.added == 3);
}

static void (*record)(const struct transport_completion *completion);

static void expect_send_to_be_complete(const struct transport_completion *completion)
{
	if (completion->length)
		ck_assert_uint_eq(a->requests.added, 1);
	record(completion);
}

TEST(a_send_completes_before_its_reply)
{
	struct memory *memory = rig_memory(HEADER, RIG_RIGHTS);

	find_peer();
	record = rig.on_completion;
	rig.on_completion = expect_send_to_be_complete;
	rig_receive(a, memory);
	post(rig_segment(memory, 0, 0));
	lock_take(&a->transport->lock, RANK_CONNECTION); /* so that one turn reads both */
	say_header(WIRE_RECEIPT, hear_data().serial);
	say_data(1, 0, 0);
	lock_drop(&a->transport->lock);
	rig_expect(&a->receives, DAT_DTO_SUCCESS);
}

/* Returns something to send. */
static DAT_LMR_TRIPLET find_peer_with_keepalive(const char *milliseconds)
{
	rig_reopen_with("DAPL_KEEPALIVE_MS", milliseconds);
	a = rig_datagram_ep(NULL);
	find_peer();
	return rig_segment(rig_pattern(8), 0, 8);
}

/* Twenty queries take more than twice the keepalive time. Nothing uses port 9. */
TEST(a_stopped_peer_is_waited_for_while_its_host_answers)
{
	post(find_peer_with_keepalive("2000"));
	uint64_t serial = hear_data().serial;

	for (int i = 0; i < 20; i++)
		hear_serial(WIRE_QUERY);
	ck_assert_uint_eq(a->requests.added, 0);
	say_header(WIRE_RECEIPT, serial);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
}

TEST(a_knock_that_a_router_refuses_is_no_sign_of_life)
{
	DAT_LMR_TRIPLET segment = find_peer_with_keepalive("2000");
	uint64_t began = clock_now();

	post(segment);
	struct datagram_refusal refusal = { hear_data(), { htonl(INADDR_LOOPBACK + 1) } };

	refusal.header.kind = WIRE_KNOCK;
	ck_assert(socket_set_option(a->transport->stream.socket, IPPROTO_IP, IP_RECVERR, false));
	for (int i = 0; i < 20 && !a->requests.added; i++) {
		lock_take(&a->transport->lock, RANK_CONNECTION);
		datagram_take_refusal(a->transport, &refusal);
		lock_drop(&a->transport->lock);
		if (peer_has_input(udp, 1000))
			hear_serial(WIRE_QUERY);
	}
	ck_assert_uint_eq(a->requests.added, 1);
	ck_assert_uint_ge(clock_now() - began, NS_PER_S);
}

TEST(a_peer_that_answers_but_takes_nothing_is_given_up)
{
	post(find_peer_with_keepalive("2000"));
	for (int i = 0; i < 1000 && !a->requests.added; i++)
		if (peer_has_input(udp, 10) && hear().kind == WIRE_QUERY)
			say_header(WIRE_ANSWER, 0);
	ck_assert_uint_eq(a->requests.added, 1);
}

/* With no error reports, loopback looks like a host that has vanished. */
TEST(a_peer_on_a_silent_host_is_not_waited_for_again_until_it_speaks)
{
	DAT_LMR_TRIPLET segment = find_peer_with_keepalive("2000");
	uint64_t began = clock_now();

	ck_assert(socket_set_option(a->transport->stream.socket, IPPROTO_IP, IP_RECVERR, false));
	post(segment);
	struct wire_datagram foreign = header_of(WIRE_RECEIPT, hear_data().serial, 0);

	foreign.from.key++;
	say(foreign, WIRE_DATAGRAM_HEAD);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	ck_assert_uint_ge(clock_now() - began, 2 * NS_PER_S);
	post(segment);
	ck_assert_uint_eq(a->requests.added, 2);

	say_header(WIRE_RECEIPT, hear_data().serial);
	catch_up();
	post(segment);
	ck_assert_uint_eq(a->requests.added, 2);
}

/* With no time limit, so only the refusal can complete the send. Nothing uses port 1. */
LOOP_TEST(a_send_to_a_closed_port_or_a_wrong_endpoint_succeeds, 0, 2)
{
	DAT_LMR_TRIPLET segment = find_peer_with_keepalive("0");

	lookup.found.qp_number = _i ? ours.qp_number : 1;
	post(segment);
	lookup.found.qp_number = socket_port(udp);
	post(segment);
	say_header(WIRE_RECEIPT, hear_data().serial);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
	rig_expect(&a->requests, DAT_DTO_SUCCESS);
}

TEST(a_stopped_peer_holds_up_no_datagram_to_another)
{
	struct memory *memory = rig_memory(HEADER + DATAGRAM_MTU, RIG_RIGHTS);

	find_peer();
	rig_receive(a, memory);
	for (int i = 0; i < RIG_DEPTH - 1; i++)
		post(rig_segment(memory, 0, DATAGRAM_MTU));
	aim_at_a();
	post(rig_segment(memory, 0, 0));
	rig_expect(&a->receives, DAT_DTO_SUCCESS);
	ck_assert_uint_eq(a->requests.added, 0);
}

enum {
	SENDERS = 64,
	BURST = RIG_DEPTH / SENDERS,
};

static void set_reading(struct transport_ep *ep, bool is_on)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	ck_assert(conn_watch(ep, is_on ? EPOLLIN : 0));
	lock_drop(&ep->lock);
}

/* A datagram's length says whose it is, and which. The socket holds a tenth of them. */
TEST(many_senders_lose_nothing_to_a_full_socket)
{
	struct memory *source = rig_pattern(DATAGRAM_MTU);
	struct memory *target = rig_memory(HEADER + DATAGRAM_MTU, RIG_RIGHTS);
	struct ep *senders[SENDERS];
	uint32_t arrived[SENDERS] = { 0 };

	find_peer();
	aim_at_a();
	ck_assert(socket_set_option(a->transport->stream.socket, SOL_SOCKET, SO_RCVBUF, 100000));
	for (int i = 0; i < RIG_DEPTH; i++)
		rig_receive(a, target);
	set_reading(a->transport, false);
	for (uint32_t i = 0; i < RIG_DEPTH; i++) {
		if (i % BURST == 0)
			senders[i / BURST] = rig_datagram_ep(NULL);
		post_on(senders[i / BURST], rig_segment(source, 0, DATAGRAM_MTU - i));
	}
	set_reading(a->transport, true);
	for (int i = 0; i < RIG_DEPTH; i++) {
		uint32_t number =
			HEADER + DATAGRAM_MTU - rig_expect(&a->receives, DAT_DTO_SUCCESS).length;

		ck_assert_uint_eq(number % BURST, arrived[number / BURST]++);
	}
	for (int i = 0; i < SENDERS; i++)
		AWAIT(senders[i]->requests.added == BURST);
}

/* Each packet is for this endpoint, and has any kind, sender and serials. */
TEST(a_peer_that_says_anything_breaks_nothing)
{
	DAT_LMR_TRIPLET segment = rig_segment(rig_pattern(DATAGRAM_MTU), 0, DATAGRAM_MTU);
	unsigned int seed = 1;

	find_peer();
	for (int i = 0; i < RIG_DEPTH; i++)
		post(segment);
	uint64_t first = hear_data().serial;

	for (int i = 0; i < 5000; i++) {
		struct wire_datagram header =
			header_of(rand_r(&seed) % (WIRE_KNOCK + 2),
				  first + rand_r(&seed) % (i + 1) / 20, rand_r(&seed) % 2 * first);

		header.from.key += rand_r(&seed) % 3;
		say(header, WIRE_DATAGRAM_HEAD + rand_r(&seed) % 8);
		rig_drive(a->cq);
	}
	close(udp);
	udp = -1;
	for (int i = 0; i < RIG_DEPTH; i++)
		rig_expect(&a->requests, DAT_DTO_SUCCESS);
	ck_assert(!rig_has_ended(a));
}
