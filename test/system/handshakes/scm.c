/* scm against bare sockets that act as old, faulty and hostile peers. */
#define TOPIC "scm"
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>

#include "test/system/handshakes/wire.h"
#include "tools/dattest/fixture.h"

enum {
	PORT_OFFSET = 1000,
	MOST_UNFINISHED = 512,
};

static struct sockaddr_in socket_address(DAT_CONN_QUAL qualifier)
{
	struct sockaddr_in address;

	memcpy(&address, own_address(), sizeof(address));
	address.sin_port = htons((uint16_t)(qualifier + PORT_OFFSET));
	return address;
}

static int dial(const struct listener *listener)
{
	struct sockaddr_in address = socket_address(listener->qual);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ true }, sizeof(int));
	ck_assert_int_eq(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

static int open_door(DAT_CONN_QUAL qualifier)
{
	struct sockaddr_in address = socket_address(qualifier);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ true }, sizeof(int));
	ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	ck_assert_int_eq(listen(fd, 1), 0);
	return fd;
}

static void await_input(int fd)
{
	ck_assert_int_eq(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, patience() / MILLISECOND), 1);
}

static void put(int fd, const void *bytes, size_t size)
{
	ck_assert_int_eq(send(fd, bytes, size, MSG_NOSIGNAL), size);
}

/* In one read, as OFA DAPL needs. */
static struct wire_message take(int fd, size_t size)
{
	struct wire_message message;

	await_input(fd);
	ck_assert_int_eq(recv(fd, &message, sizeof(message), 0), size);
	return message;
}

static void expect_hang_up(int fd)
{
	await_input(fd);
	ck_assert_int_le(recv(fd, &(char){ 0 }, 1, 0), 0);
	close(fd);
}

static int take_call(int door)
{
	await_input(door);
	return accept(door, NULL, NULL);
}

/* With "data" after `gap` bytes of junk. */
static struct wire_message with_data(uint16_t version, uint16_t operation, size_t gap)
{
	struct wire_message message = wire_message(version, operation, 4);

	memcpy(message.rest, "??", gap);
	memcpy(message.rest + gap, "data", 4);
	return message;
}

static void expect_data(DAT_COUNT size, const void *data)
{
	ck_assert_int_eq(size, 4);
	ck_assert_mem_eq(data, "data", 4);
}

static const struct form {
	const char *name;
	uint16_t version;
	uint16_t gap, answer_gap;
	bool is_split;
} forms[] = {
	{ "current", 9, 0, 0, false },          { "current_split", 9, 0, 0, true },
	{ "current_but_long", 9, 2, 0, false }, { "version_8", 8, 0, 0, false },
	{ "version_7", 7, 2, 2, false },        { "version_7_split", 7, 2, 2, true },
};

static void put_in_form(int fd, const struct wire_message *message, const struct form *form)
{
	size_t length = HEADER + form->gap + 4;

	for (size_t sent = 0, step = form->is_split ? 51 : length; sent < length; sent += step) {
		put(fd, (const uint8_t *)message + sent, MIN(step, length - sent));
		if (form->is_split)
			pause_briefly();
	}
}

TABLE_CASE(a_request_is_rejected_in_its_own_form, forms)
{
	struct listener listener = make_listener();
	struct wire_message request = with_data(forms[row].version, REQ, forms[row].gap);
	int fd = dial(&listener);

	put_in_form(fd, &request, &forms[row]);
	DAT_CR_HANDLE cr = next_request(&listener);

	expect_data(query_cr(cr).private_data_size, query_cr(cr).private_data);
	OK(dat_cr_reject(cr, 2, "no"));
	struct wire_message reject = take(fd, HEADER + forms[row].answer_gap + 2);

	ck_assert_int_eq(ntohs(reject.version), forms[row].version);
	ck_assert_int_eq(ntohs(reject.operation), REJ_USER);
	ck_assert_int_eq(reject.endpoint.type, request.endpoint.type);
	ck_assert_mem_eq(reject.rest + forms[row].answer_gap, "no", 2);
	expect_hang_up(fd);
}

static const struct junk {
	const char *name;
	uint16_t version, operation, size;
	size_t length;
} junk[] = {
	{ "short", 9, REP, 0, HEADER - 1 },           { "short_data", 9, REQ, 50, HEADER + 49 },
	{ "oversized", 9, REQ, 3000, HEADER + 3000 }, { "version_6", 6, REQ, 0, HEADER },
	{ "unknown_operation", 9, 99, 0, HEADER },    { "disconnect", 9, DREQ, 0, HEADER },
};

static void put_junk(int fd, const struct junk *kind)
{
	struct wire_message message = wire_message(kind->version, kind->operation, kind->size);

	put(fd, &message, kind->length);
	shutdown(fd, SHUT_WR);
}

TABLE_CASE(a_bad_request_costs_only_itself, junk)
{
	struct pair pair = make_pair();
	int fd = dial(&pair.listener);

	put_junk(fd, &junk[row]);
	expect_hang_up(fd);
	expect_empty(pair.listener.evd);
	connect_pair(&pair);
	exchange(&pair);
}

TABLE_CASE(a_bad_answer_refuses_the_connect, junk)
{
	DAT_CONN_QUAL qualifier = free_qualifier();
	int door = open_door(qualifier);
	struct end end = make_end();

	start_connect(&end, qualifier);
	int fd = take_call(door);

	take(fd, HEADER);
	put_junk(fd, &junk[row]);
	expect_end(&end, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	expect_quiet(end.connect);
}

/* 2.1.10 answers a version 7 request with no gap. */
static const struct form rejects[] = { { "long", 7, 2, 0, false },
				       { "long_split", 7, 2, 0, true },
				       { "short", 7, 0, 0, false } };

TABLE_CASE(a_listener_that_hangs_up_is_asked_as_version_7, rejects)
{
	DAT_CONN_QUAL qualifier = free_qualifier();
	int door = open_door(qualifier);
	struct end end = make_end();

	OK(connect_with(&end, qualifier, patience(), 4, "data"));
	int fd = take_call(door);

	ck_assert_int_eq(ntohs(take(fd, HEADER + 4).version), 9);
	close(fd);
	fd = take_call(door);
	struct wire_message message = take(fd, HEADER + 2 + 4);

	ck_assert_int_eq(ntohs(message.version), 7);
	expect_data(ntohs(message.size), message.rest + 2);
	message = with_data(7, REJ_USER, rejects[row].gap);
	put_in_form(fd, &message, &rejects[row]);
	close(fd);
	DAT_CONNECTION_EVENT_DATA event =
		expect_connection(&end, DAT_CONNECTION_EVENT_PEER_REJECTED);

	expect_data(event.private_data_size, event.private_data);
}

/* Version 7 must see that it cannot read this request, and later versions must read it whole. */
CASE(two_bytes_of_data_cannot_pass_for_padding)
{
	DAT_CONN_QUAL qualifier = free_qualifier();
	int door = open_door(qualifier);
	struct end end = make_end();

	OK(connect_with(&end, qualifier, patience(), 2, "hi"));
	int fd = take_call(door);

	ck_assert_int_eq(ntohs(take(fd, HEADER).size), 2);
	ck_assert_int_eq(sockatmark(fd), 1);
	struct wire_message data = take(fd, 2);

	ck_assert_mem_eq(&data, "hi", 2);
	close(fd);
	struct wire_message again = take(take_call(door), HEADER + 2 + 2);

	ck_assert_mem_eq(again.rest + 2, "hi", 2);
}

/* This passes on our own requests as a firewall does that clears the urgent flag. */
CASE(two_bytes_of_data_pass_a_firewall_that_clears_the_urgent_flag)
{
	struct listener listener = make_listener();
	DAT_CONN_QUAL qualifier = free_qualifier();
	int door = open_door(qualifier), onward = dial(&listener);
	struct end end = make_end();
	struct wire_message request;

	setsockopt(door, SOL_SOCKET, SO_OOBINLINE, &(int){ true }, sizeof(int));
	OK(connect_with(&end, qualifier, patience(), 2, "hi"));
	int fd = take_call(door);

	for (size_t size = 0; size < 1 + HEADER + 1 + 2; size++)
		ck_assert_int_eq(recv(fd, (uint8_t *)&request + size, 1, 0), 1);
	ck_assert_int_eq(ntohs(request.version), 0);
	put(onward, &request, 1 + HEADER + 1 + 2);
	expect_hang_up(onward);
	close(fd);

	request = take(take_call(door), HEADER + 2 + 2);
	ck_assert_mem_eq(request.rest, "hihi", 4);
	put(dial(&listener), &request, HEADER + 2 + 2);
	DAT_CR_PARAM shown = query_cr(next_request(&listener));

	ck_assert_int_eq(shown.private_data_size, 2);
	ck_assert_mem_eq(shown.private_data, "hi", 2);
}

CASE(a_timeout_closes_the_socket)
{
	DAT_CONN_QUAL qualifier = free_qualifier();
	int door = open_door(qualifier);
	struct end end = make_end();

	OK(connect_with(&end, qualifier, 500 * MILLISECOND, 0, NULL));
	int fd = take_call(door);

	take(fd, HEADER);
	expect_end(&end, DAT_CONNECTION_EVENT_TIMED_OUT);
	expect_hang_up(fd);
}

static struct wire_message true_request(const struct end *end)
{
	DAT_CONN_QUAL qualifier = free_qualifier();
	int door = open_door(qualifier);

	start_connect(end, qualifier);
	return take(take_call(door), HEADER);
}

/* Takes a true request from one of our endpoints, and has the listener accept a copy of it. */
static int have_copy_accepted(const struct pair *pair)
{
	struct wire_message request = true_request(&pair->active);
	int fd = dial(&pair->listener);

	put(fd, &request, HEADER);
	OK(dat_cr_accept(next_request(&pair->listener), pair->passive.ep, 0, NULL));
	ck_assert_int_eq(ntohs(take(fd, HEADER).operation), REP);
	return fd;
}

/* Nobody has that link-local GID, and the kernel takes a second to find that out. */
CASE(an_accept_does_not_wait_for_an_absent_port)
{
	struct pair pair = make_pair();
	struct end doomed = make_end();
	struct wire_message request = wire_message(9, REQ, 0);
	int fd = dial(&pair.listener);

	request.endpoint.qp = htonl(99);
	inet_pton(AF_INET6, "fe80::1:2:3:4", request.endpoint.gid);
	put(fd, &request, HEADER);
	OK(dat_cr_accept(next_request(&pair.listener), doomed.ep, 0, NULL));
	ck_assert_int_eq(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0), 0);
	expect_end(&doomed, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	ck_assert_int_eq(ntohs(take(fd, HEADER).operation), REJ_CM);
	connect_pair(&pair);
	exchange(&pair);
}

/* The request is one of ours, but nobody has the IPv4 GID that it offers. */
CASE(the_first_gid_serves_if_the_routable_one_does_not)
{
	static const uint8_t none[16];
	struct pair pair = make_pair();
	struct wire_message request = true_request(&pair.active);
	uint8_t *routable = request.unused + 8;
	int fd = dial(&pair.listener);

	ck_assert_mem_ne(routable, none, sizeof(none));
	routable[15] = 77;
	put(fd, &request, HEADER);
	OK(dat_cr_accept(next_request(&pair.listener), pair.passive.ep, 0, NULL));
	struct wire_message reply = take(fd, HEADER);

	ck_assert_int_eq(ntohs(reply.operation), REP);
	ck_assert_mem_eq(reply.unused + 8, none, sizeof(none));
}

CASE(a_split_confirmation_establishes_and_a_disconnect_is_spelt_out)
{
	struct pair pair = make_pair();
	int fd = have_copy_accepted(&pair);

	put(fd, "\0\11\0", 3);
	expect_quiet(pair.passive.connect);
	put(fd, "\5", 1);
	expect_connection(&pair.passive, DAT_CONNECTION_EVENT_ESTABLISHED);
	OK(dat_ep_disconnect(pair.passive.ep, DAT_CLOSE_ABRUPT_FLAG));
	struct wire_message last = take(fd, 4);

	ck_assert_mem_eq(&last, "\0\0\xde\xad", 4);
	expect_hang_up(fd);
}

CASE(anything_but_a_confirmation_fails_the_accept)
{
	struct pair pair = make_pair();
	int fd = have_copy_accepted(&pair);

	put(fd, "\0\0\xde\xad", 4);
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	expect_hang_up(fd);
}

BARE_CASE(silent_callers_meet_their_deadlines)
{
	setenv("DAPL_TCP_HANDSHAKE_MS", "400", true);
	open_adapter();
	struct pair pair = make_pair();
	int fd = have_copy_accepted(&pair), partial = dial(&pair.listener);

	put(partial, "\0\11", 2);
	expect_hang_up(partial);
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	expect_hang_up(fd);
}

CASE(a_crowd_of_silent_callers_is_capped_and_keeps_nobody_out)
{
	const int crowd = MOST_UNFINISHED + 100;
	struct pair pair = make_pair();
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	int before = usage_descriptors();

	for (int i = 0; i < crowd; i++)
		put(dial(&pair.listener), "\0", 1);
	connect_pair(&pair);
	exchange(&pair);
	ck_assert_int_le(usage_descriptors() - before - crowd, MOST_UNFINISHED + 2);
}
