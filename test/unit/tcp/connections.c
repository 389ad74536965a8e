/* Handshakes and listeners. */
#include <errno.h>
#include <linux/filter.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/tcp/rig.h"

GROUP("connections", rig_open, rig_close);

LOOP_TEST(private_data_travels_each_way, 0, 3)
{
	uint32_t size = _i < 2 ? (uint32_t)_i : rig.info.max_connect_data;
	const uint8_t *data = rig_pattern(300)->bytes;
	struct ep *rejected = rig_ep(NULL);
	struct ep *active = rig_ep(NULL);
	struct ep *passive = rig_ep(NULL);

	rig_connect(rejected, &rig.address, data, size);
	struct transport_caller *caller = rig_caller();

	ck_assert(rig.size == size && !memcmp(rig.data, data, size));
	CONTROLLED(ck_assert_int_eq(transport_reject(caller, data + 1, size), 0));
	rig_expect_ending(rejected, TRANSPORT_REJECTED);
	ck_assert(rejected->size == size && !memcmp(rejected->data, data + 1, size));

	rig_connect(active, &rig.address, NULL, 0);
	rig_accept(passive, data + 2, size);
	AWAIT(active->is_established && passive->is_established);
	ck_assert(active->size == size && !memcmp(active->data, data + 2, size));
	ck_assert_uint_eq(transport_local_port(passive->transport), rig.address.port);
	ck_assert_uint_ne(transport_local_port(active->transport), 0);
	rig_exchange(passive, active);
}

LOOP_TEST(only_the_consumer_rejects, 0, 2)
{
	struct ep *ep = rig_ep(NULL);

	lock_take(&rig.control, RANK_CONTROL);
	rig.on_call = transport_refuse;
	if (_i) {
		transport_unlisten(rig.listener);
		rig.listener = NULL;
	}
	lock_drop(&rig.control);
	rig_connect(ep, &rig.address, NULL, 0);
	rig_expect_ending(ep, TRANSPORT_REFUSED);
}

/* The lock holds back the second try until the listener is there. */
TEST(a_listener_that_is_a_moment_late_is_found)
{
	struct ep *active = rig_ep(NULL);
	struct ep *passive = rig_ep(NULL);

	lock_take(&rig.control, RANK_CONTROL);
	transport_unlisten(rig.listener);
	ck_assert_int_eq(transport_connect(active->transport, &rig.address, "hi", 2), 0);
	ck_assert_int_eq(transport_listen(rig.adapter, rig.address.port, NULL, &rig.listener), 0);
	lock_drop(&rig.control);
	rig_accept(passive, NULL, 0);
	ck_assert(rig.size == 2 && !memcmp(rig.data, "hi", 2));
	AWAIT(active->is_established && passive->is_established);
	rig_exchange(passive, active);
}

static const char *const bad_replies[] = {
	"HTTP/1.1 400 Bad Request\r\n",
	"MPA ID Rep Frame\x80\x01\x00\x00",
	"MPA ID Rep Frame\x00\x01\x00\x09",
};

static void take_call(struct ep *ep)
{
	struct transport_address address;
	int listener = peer_listen(&address);

	rig_connect(ep, &address, NULL, 0);
	peer.fd = accept(listener, NULL, NULL);
	peer_hear_greeting(false);
}

LOOP_TEST(a_bad_reply_is_a_refusal, 0, UNIT_COUNT(bad_replies))
{
	struct ep *ep = rig_ep(NULL);

	take_call(ep);
	peer_say(peer.fd, bad_replies[_i], WIRE_GREETING_HEAD);
	close(peer.fd);
	rig_expect_ending(ep, TRANSPORT_REFUSED);
}

TEST(a_reject_without_the_version_word_is_not_the_consumers)
{
	struct ep *ep = rig_ep(NULL);

	take_call(ep);
	peer_greet(peer.fd, &(struct wire_greeting){ .is_reply = true,
						     .flags = WIRE_REJECT,
						     .revision = 1,
						     .data = (const uint8_t *)"too busy",
						     .size = 8 });
	rig_expect_ending(ep, TRANSPORT_REFUSED);
}

static const struct {
	uint16_t asked_in, asked_out, granted_in, granted_out;
} read_depths[] = {
	{ 0, 1, 128, 0 },
	{ 2, 200, 128, 2 },
	{ 100, 0, 128, 4 },
	{ 0x3fff, 0x3fff, 0x3fff, 0x3fff },
};

LOOP_TEST(a_reply_keeps_within_the_callers_read_depths, 0, UNIT_COUNT(read_depths))
{
	peer.fd = peer_dial();
	peer_greet(peer.fd, &(struct wire_greeting){ .flags = WIRE_ENHANCED,
						     .revision = 2,
						     .reads_in = read_depths[_i].asked_in,
						     .reads_out = read_depths[_i].asked_out });
	rig_accept(rig_ep(NULL), NULL, 0);
	peer_hear_greeting(true);
	ck_assert_uint_eq(peer.greeting.reads_in, read_depths[_i].granted_in);
	ck_assert_uint_eq(peer.greeting.reads_out, read_depths[_i].granted_out);
}

TEST(a_reject_leaves_unstated_read_depths_unstated)
{
	CONTROLLED(rig.on_call = transport_refuse);
	peer.fd = peer_dial();
	peer_greet(peer.fd, &(struct wire_greeting){ .flags = WIRE_ENHANCED,
						     .revision = 2,
						     .reads_in = 0x3fff,
						     .reads_out = 0x3fff });
	peer_hear_greeting(true);
	ck_assert(peer.greeting.flags & WIRE_REJECT);
	ck_assert(peer.greeting.reads_in == 0x3fff && peer.greeting.reads_out == 0x3fff);
}

TEST(a_peer_that_allows_no_reads_is_sent_none)
{
	struct ep *ep = rig_ep(NULL);
	struct memory *memory = rig_pattern(8);
	DAT_LMR_TRIPLET segment = rig_segment(memory, 0, 8);
	struct transport_request read = { .operation = TRANSPORT_READ,
					  .segments = &segment,
					  .count = 1 };

	unit_capture_stderr();
	take_call(ep);
	peer_greet(peer.fd, &(struct wire_greeting){ .is_reply = true,
						     .flags = WIRE_ENHANCED | WIRE_DAPL_NG_REPLY,
						     .revision = 2 });
	AWAIT(ep->is_established);
	ck_assert_int_eq(rig_post(ep, &read), EINVAL);
	ck_assert_contains(unit_stderr(), "read depth is 0");
	rig_transfer(ep, TRANSPORT_SEND, memory, NULL);
	peer_expect_after_probes(WIRE_SEND);
}

TEST(a_reply_that_wants_another_ready_frame_is_refused)
{
	struct ep *ep = rig_ep(NULL);

	take_call(ep);
	peer_greet(peer.fd, &(struct wire_greeting){ .is_reply = true,
						     .flags = WIRE_ENHANCED,
						     .revision = 2,
						     .peer_to_peer = true,
						     .ready_by_read = true });
	rig_expect_ending(ep, TRANSPORT_REFUSED);
	peer_expect_terminate((enum wire_fault)0x2007);
}

LOOP_TEST(a_caller_is_given_time_to_finish_its_first_frame, 0, 2)
{
	struct ep *ep = rig_ep(NULL);

	peer.fd = peer_dial();
	peer_greet(peer.fd, &(struct wire_greeting){ .flags = WIRE_ENHANCED,
						     .revision = 2,
						     .peer_to_peer = true,
						     .ready_by_write = true });
	rig_accept(ep, NULL, 0);
	peer_hear_greeting(true);
	size_t size = peer_compose(&(struct wire_header){ .last = true }, NULL);
	uint64_t start = clock_now();

	peer_say(peer.fd, peer.bytes, size - 1);
	AWAIT(ep->is_established);
	rig_transfer(ep, TRANSPORT_SEND, rig_pattern(8), NULL);
	if (_i)
		peer_say(peer.fd, peer.bytes + size - 1, 1);
	peer_expect_after_probes(WIRE_SEND);
	ck_assert(_i || clock_now() - start >= 400 * NS_PER_MS);
}

TEST(a_reply_that_wants_too_many_reads_is_refused)
{
	struct ep *ep = rig_ep(NULL);

	take_call(ep);
	peer_greet(peer.fd, &(struct wire_greeting){ .is_reply = true,
						     .flags = WIRE_ENHANCED,
						     .revision = 2,
						     .reads_out = peer.greeting.reads_in + 1 });
	rig_expect_ending(ep, TRANSPORT_REFUSED);
	peer_expect_terminate((enum wire_fault)0x2006);
}

TEST(an_echo_of_our_flags_is_another_stack)
{
	struct ep *ep = rig_ep(NULL);
	DAT_LMR_TRIPLET segment = rig_segment(rig_pattern(8), 0, 8);
	struct transport_request add = { .operation = TRANSPORT_FETCH_ADD,
					 .segments = &segment,
					 .count = 1 };

	unit_capture_stderr();
	take_call(ep);
	ck_assert(!peer.greeting.peer_to_peer && !peer.greeting.ready_by_write && !peer.uses_crc);
	peer.greeting.is_reply = true;
	peer_greet(peer.fd, &peer.greeting);
	/* The first says "ready to receive", and the others wake a peer that overlooked it. */
	for (int i = 0; i < 3; i++) {
		peer_expect(WIRE_WRITE);
		ck_assert_uint_eq(peer.header.length, 0);
	}
	AWAIT(ep->is_established);
	ck_assert_int_eq(rig_post(ep, &add), EOPNOTSUPP);
}

TEST(a_connect_waits_for_a_full_backlog)
{
	struct transport_address address;
	int listener = peer_listen(&address);
	struct ep *eps[3];

	for (int i = 0; i < 3; i++) {
		eps[i] = rig_ep(NULL);
		rig_connect(eps[i], &address, NULL, 0);
	}
	for (int i = 0; i < 3; i++) {
		peer.fd = accept(listener, NULL, NULL);
		peer_hear_greeting(false);
		peer_greet(peer.fd, &(struct wire_greeting){ .is_reply = true, .revision = 1 });
	}
	for (int i = 0; i < 3; i++)
		AWAIT(eps[i]->is_established);
}

/* The filter drops any packet that is long enough to be the request, as a full backlog would. */
TEST(a_connect_that_is_reset_before_it_is_heard_is_tried_again)
{
	struct sock_filter short_only[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 100, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
	};
	struct sock_fprog filter = { UNIT_COUNT(short_only), short_only };
	const uint8_t *data = rig_pattern(100)->bytes;
	struct transport_address address;
	int listener = peer_listen(&address);
	struct ep *ep = rig_ep(NULL);

	if (setsockopt(listener, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter))) {
		ck_assert_int_eq(errno, EPERM);
		unit_unavailable("this kernel lets only root filter a TCP socket");
	}
	rig_connect(ep, &address, data, 100);
	int first = accept(listener, NULL, NULL);

	ck_assert(!setsockopt(listener, SOL_SOCKET, SO_DETACH_FILTER, &first, sizeof(first)));
	setsockopt(first, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	close(first);
	ck_assert(peer_has_input(listener, 20000));
	peer.fd = accept(listener, NULL, NULL);
	peer_hear_greeting(false);
	ck_assert(peer.greeting.size == 100 && !memcmp(peer.greeting.data, data, 100));
	peer_greet(peer.fd, &(struct wire_greeting){ .is_reply = true, .revision = 1 });
	AWAIT(ep->is_established);
}

LOOP_TEST(the_setting_asks_for_a_crc, 0, 2)
{
	rig_reopen_with("DAPL_TCP_CRC", "1");
	struct ep *ep = rig_ep(NULL);

	if (_i)
		take_call(ep);
	else
		peer_join(ep, 0);
	ck_assert(peer.uses_crc);
}

/* Such a caller sends no "ready to receive", so we wait a limited time for its first frame. */
LOOP_TEST(a_plain_caller_is_answered_plainly_and_given_time, 0, 2)
{
	struct ep *ep = rig_ep(NULL);
	struct memory *memory = rig_pattern(8);

	peer.fd = peer_dial();
	peer_greet(peer.fd, &(struct wire_greeting){ .revision = 1 });
	uint64_t start = clock_now();

	rig_accept(ep, NULL, 0);
	peer_hear_greeting(true);
	ck_assert(peer.greeting.revision == 1 && !peer.greeting.flags);
	AWAIT(ep->is_established);
	rig_transfer(ep, TRANSPORT_SEND, memory, NULL);
	if (_i)
		peer_send(&(struct wire_header){ .last = true }, NULL);
	peer_expect_after_probes(WIRE_SEND);
	ck_assert(_i || clock_now() - start >= 400 * NS_PER_MS);
}

TEST(a_caller_that_needs_markers_is_turned_away)
{
	unit_capture_stderr();
	peer.fd = peer_dial();
	peer_greet(peer.fd, &(struct wire_greeting){ .revision = 1, .flags = WIRE_MARKERS });
	peer_hear_greeting(true);
	ck_assert_int_eq(peer.greeting.flags, WIRE_REJECT);
	peer_expect_close(peer.fd);
	ck_assert_uint_eq(rig.calls, 0);
}

static const struct {
	const char *bytes;
	size_t size;
} bad_requests[] = {
	{ "", 0 },
	{ "MPA ID Req Frame\x00\x01\x00\x08half", 24 },
	{ "MPA ID Req Frame\x00\x01\xff\xff", 20 },
	{ "GET / HTTP/1.1\r\nHost: a\r\n\r\n", 27 },
};

LOOP_TEST(a_stalled_or_bad_request_is_dropped, 0, UNIT_COUNT(bad_requests))
{
	rig_reopen_with("DAPL_TCP_HANDSHAKE_MS", _i < 2 ? "1000" : "100000");
	int fd = peer_dial();

	peer_say(fd, bad_requests[_i].bytes, bad_requests[_i].size);
	join(NULL);
	peer_expect_close(fd);
	ck_assert_uint_eq(rig.calls, 1);
	rig_exchange(a, b);
}

LOOP_TEST(an_accept_ends_if_the_caller_leaves_or_stalls, 0, 2)
{
	rig_reopen_with("DAPL_TCP_HANDSHAKE_MS", "1000");
	struct ep *ep = rig_ep(NULL);
	int fd = peer_dial();

	peer_greet(fd, &(struct wire_greeting){
			       .flags = WIRE_ENHANCED, .revision = 2, .peer_to_peer = true });
	AWAIT(rig.unanswered);
	if (_i)
		close(fd);
	rig_accept(ep, NULL, 0);
	rig_expect_ending(ep, _i ? TRANSPORT_CLOSED : TRANSPORT_UNREACHABLE);
	ck_assert(!ep->is_established);
}

/* The oldest silent caller is dropped to make room, long before its deadline. */
TEST(silent_callers_do_not_shut_others_out)
{
	rig_allow_descriptors(2048);
	int oldest = peer_dial();
	uint64_t start = clock_now();

	for (int i = 0; i < 550; i++)
		peer_dial();
	rig_join(rig_ep(NULL), rig_ep(NULL));
	peer_expect_close(oldest);
	ck_assert_uint_lt(clock_now() - start, 15 * NS_PER_S);
}

TEST(a_listener_outlives_a_shortage_of_descriptors)
{
	struct ep *ep = rig_ep(NULL);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	unit_capture_stderr();
	rig_allow_descriptors(3);
	ck_assert_int_eq(peer_connect(fd), 0);
	peer_greet(fd, &(struct wire_greeting){ .revision = 1 });
	CONTROLLED(
		ck_assert_int_eq(transport_connect(ep->transport, &rig.address, NULL, 0), EMFILE));
	double used = usage_cpu_seconds();

	rig_sleep(500);
	ck_assert_double_lt(usage_cpu_seconds() - used, 0.1);
	ck_assert_uint_eq(rig.calls, 0);
	rig_allow_descriptors(256);
	rig_accept(ep, NULL, 0);
	AWAIT(ep->is_established);
	ck_assert_contains(unit_stderr(), "Too many open files");
}

TEST(a_listener_has_its_own_address_only)
{
	struct transport_address other =
		ip_address((struct in_addr){ htonl(INADDR_LOOPBACK + 1) }, rig.address.port);
	struct transport_listener *second;
	struct ep *ep = rig_ep(NULL);

	CONTROLLED(ck_assert_int_eq(transport_listen(rig.adapter, rig.address.port, NULL, &second),
				    EADDRINUSE));
	rig_connect(ep, &other, NULL, 0);
	rig_expect_ending(ep, TRANSPORT_REFUSED);
}

TEST(a_forked_child_keeps_no_connection_or_port_alive)
{
	struct ep *active = rig_ep(NULL);
	struct ep *passive = rig_ep(NULL);
	int gate[2];

	rig_join(active, passive);
	ck_assert_int_eq(pipe(gate), 0);
	pid_t child = fork();

	if (!child) {
		close(gate[1]);
		_exit((int)read(gate[0], gate, 1));
	}
	rig_disconnect(passive, false);
	rig_expect_ending(active, TRANSPORT_CLOSED);
	lock_take(&rig.control, RANK_CONTROL);
	transport_unlisten(rig.listener);
	ck_assert_int_eq(transport_listen(rig.adapter, rig.address.port, NULL, &rig.listener), 0);
	lock_drop(&rig.control);
	close(gate[1]);
	waitpid(child, NULL, 0);
}

TEST(an_absent_interface_is_named)
{
	struct transport_adapter *adapter;
	struct transport_info info;

	unit_capture_stderr();
	CONTROLLED(ck_assert_int_eq(
		transport_open("mine", "absent9 0", NULL, rig.loop, &info, &adapter), ENODEV));
	ck_assert_contains(unit_stderr(), "cannot open mine: ");
}
