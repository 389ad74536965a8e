/*
 * Fuzzes what the tools receive from their peers. The first byte chooses the kind of message.
 * Whatever a decoder accepts must be within the limits and survive being encoded again, a refusal
 * must have a cause, and the side channel must behave the same however its stream is cut.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "test/dapltest/matrix_message.h"
#include "test/dtest/greeting.h"
#include "test/dtest/side_channel.h"
#include "test/fuzz/fuzz.h"
#include "tools/lib/report.h"

enum kind {
	KIND_COMMAND, /* the used part of the client's first message, then its second */
	KIND_ANSWER,
	KIND_MATRIX,
	KIND_GREETING,    /* the size that is expected, then the private data */
	KIND_FROM_SERVER, /* the size of a cut, then the side channel's stream */
	KIND_FROM_CLIENT,
	KINDS
};

enum {
	CLIENT_INFO_SIZE = 16,
	MAX_STREAM = 4096,
};

static char cause[512];

/* Messages have a fixed size, so a short input is padded. */
static void fill(void *message, size_t room, const uint8_t *data, size_t size)
{
	memset(message, 0, room);
	memcpy(message, data, MIN(size, room));
}

/* ---- dapltest ---- */

static void check_limits(const struct command *command)
{
	REQUIRE(command->iterations && command->threads && command->endpoints);
	REQUIRE(command->threads <= MAX_THREADS &&
		command->endpoints <= MAX_CONNECTIONS / command->threads);
	REQUIRE(command->operation_count && command->operation_count <= MAX_OPERATIONS);
	for (uint32_t i = 0; i < command->operation_count; i++) {
		const struct operation *operation = &command->operations[i];

		REQUIRE(operation->kind <= SEND_RECEIVE);
		REQUIRE(operation->segments && operation->segments <= MAX_SEGMENTS);
		REQUIRE(operation->segment_size <= MAX_OPERATION_BYTES / operation->segments);
	}
}

static void require_same_command(const struct command *one, const struct command *other)
{
	REQUIRE(one->request == other->request && one->iterations == other->iterations);
	REQUIRE(one->threads == other->threads && one->endpoints == other->endpoints);
	REQUIRE(one->validate == other->validate && one->poll == other->poll);
	REQUIRE(one->use_cno == other->use_cno && one->reserve == other->reserve);
	REQUIRE(one->operation_count == other->operation_count);
	for (uint32_t i = 0; i < one->operation_count; i++) {
		const struct operation *first = &one->operations[i],
				       *second = &other->operations[i];

		REQUIRE(first->by_server == second->by_server && first->kind == second->kind);
		REQUIRE(first->segments == second->segments &&
			first->segment_size == second->segment_size);
		REQUIRE(first->reap_late == second->reap_late);
	}
}

static void try_command(const uint8_t *data, size_t size)
{
	uint8_t message[CONTROL_MESSAGE_SIZE];
	size_t head = MIN(size, CLIENT_INFO_SIZE);
	struct command command, again;

	fill(message, sizeof(message), data, head);
	if (decode_client_info(message, &command))
		return;
	fill(message, sizeof(message), data + head, size - head);
	if (decode_command(message, &command))
		return;
	if (command.request != REQUEST_QUIT && command.request != REQUEST_MATRIX)
		check_limits(&command);
	encode_client_info(message, &command);
	REQUIRE(!decode_client_info(message, &again));
	encode_command(message, &command, "adapter");
	REQUIRE(!decode_command(message, &again));
	require_same_command(&command, &again);
}

static void try_answer(const uint8_t *data, size_t size)
{
	uint8_t message[CONTROL_MESSAGE_SIZE], entry[MEMORY_ENTRY_SIZE];
	struct answer answer, again;

	fill(message, sizeof(message), data, size);
	DAT_RMR_TRIPLET memory = decode_memory(message, size % 2, 0);

	encode_memory(entry, size % 2, &memory);
	REQUIRE(memcmp(entry, message, sizeof(entry)) == 0);
	if (decode_answer(message, &answer))
		return;
	REQUIRE(memchr(answer.refusal, '\0', sizeof(answer.refusal)));
	encode_answer(message, &answer);
	REQUIRE(!decode_answer(message, &again));
	REQUIRE(again.first_qualifier == answer.first_qualifier);
	REQUIRE(strcmp(again.refusal, answer.refusal) == 0);
}

static void try_matrix(const uint8_t *data, size_t size)
{
	struct case_result result = { 0 };
	struct matrix_case spec, again;
	struct message message;
	DAT_RMR_TRIPLET memory;
	uint32_t seed;

	fill(&message, sizeof(message), data, size);
	bool has_passed = decode_verdict(&message, result.server) == VERDICT_PASSED;

	REQUIRE(has_passed == !result_words(&result));
	if (decode_case(&message, &spec, &seed, &memory))
		return;
	REQUIRE(spec.family < FAMILIES && strlen(case_name(&spec)) < CASE_NAME_SIZE - 1);
	for (int axis = 0; axis < AXES; axis++)
		if (axes[axis].belongs_to[spec.family])
			REQUIRE(spec.values[axis] >= axes[axis].min &&
				spec.values[axis] <= axes[axis].max);
		else
			REQUIRE(spec.values[axis] == 0);
	struct message encoded = encode_case(&spec, seed, &memory);

	REQUIRE(encoded.seed == message.seed);
	REQUIRE(memcmp(encoded.memory, message.memory, sizeof(message.memory)) == 0);
	REQUIRE(!decode_case(&encoded, &again, &seed, &memory));
	REQUIRE(memcmp(&again, &spec, sizeof(spec)) == 0);
}

/* ---- dtest's greeting ---- */

static void try_greeting(uint8_t expected, const uint8_t *data, size_t size)
{
	DAT_EVENT event = { .event_number = DAT_CONNECTION_EVENT_ESTABLISHED };
	bool is_right = size >= expected;

	for (size_t i = 0; is_right && i < expected; i++)
		is_right = data[i] == (uint8_t)(i + 2);
	event.event_data.connect_event_data.private_data = size ? (void *)data : NULL;
	event.event_data.connect_event_data.private_data_size = (DAT_COUNT)size;
	greeting_options.size = expected;
	session.adapter.provider.max_private_data_size = UINT8_MAX;
	cause[0] = '\0';
	REQUIRE(greeting_prepare());
	REQUIRE(greeting_check_outcome(&event, false) == is_right && is_right == !cause[0]);
	REQUIRE(!greeting_check_outcome(&event, true));
}

/* ---- dtest's side channel, on a socket pair as under --self ---- */

struct meeting {
	int steps; /* that went well */
	char cause[sizeof(cause)], adapter[DAT_NAME_MAX_LENGTH];
	uint64_t qualifier, accept_delay;
	union address address;
	ssize_t said_size;
	uint8_t said[MAX_STREAM];
};

static struct sockaddr_in6 *port_address; /* of our adapter, or NULL for IPv4 */
static size_t cut;                        /* the most that a read of part of a message gives */

ssize_t receive_a_little(int fd, void *bytes, size_t size, int flags) IN_PLACE_OF(recv);
ssize_t real_recv(int fd, void *bytes, size_t size, int flags) THE_REAL(recv);
const struct failure *own_failure(void) IN_PLACE_OF(report_failure);

ssize_t receive_a_little(int fd, void *bytes, size_t size, int flags)
{
	return real_recv(fd, bytes, MIN(size, cut), flags);
}

/* A real failure would stay on record, and stop every later run. */
const struct failure *own_failure(void)
{
	static const struct failure failure = { .step = "step", .message = "message" };

	return &failure;
}

static void converse(struct meeting *meeting)
{
	common_options.self = true;
	bool met = session.server ? side_channel_meet_client()
				  : side_channel_meet_server(meeting->adapter) &&
					    side_channel_answer_server();
	bool in_step = met && session.peer_is_ours && side_channel_keep_step();

	meeting->steps = met + in_step;
	REQUIRE(!cause[0] == (in_step || (met && !session.peer_is_ours)));
	common_options.self = false;
	if (!in_step)
		cut = SIZE_MAX; /* last words count only if they have all come */
	side_channel_part(in_step);
}

static void meet(struct meeting *meeting, bool as_server, size_t most, const uint8_t *data,
		 size_t size)
{
	int ends[2];

	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	REQUIRE(write(ends[1], data, size) == (ssize_t)size && shutdown(ends[1], SHUT_WR) == 0);
	session =
		(struct session){ .server = as_server,
				  .channel = ends[0],
				  .side_channel = SIDE_CHANNEL_TWO_WAY,
				  .terms = "-b 1",
				  .adapter.name = "adapter",
				  .adapter.ia = &session,
				  .adapter.limits.ia_address_ptr = (DAT_IA_ADDRESS_PTR)port_address,
				  .adapter.address.sin_addr.s_addr =
					  port_address ? 0 : htonl(INADDR_LOOPBACK) };
	memset(meeting, 0, sizeof(*meeting));
	cut = most;
	cause[0] = '\0';
	fuzz_listen();
	converse(meeting);
	struct printed printed = fuzz_heard();

	REQUIRE(is_plain_text(printed.err, printed.err_size));
	REQUIRE(is_plain_text(meeting->adapter, strlen(meeting->adapter)));
	memcpy(meeting->cause, cause, strlen(cause));
	meeting->qualifier = session.qualifier;
	meeting->accept_delay = session.accept_delay;
	meeting->address = session.peer;
	REQUIRE(is_plain_text(address_text(&session.peer), strlen(address_text(&session.peer))));
	/* Only a peer of ours sends a GID. */
	REQUIRE(!address_is_port(&session.peer) ||
		IN6_IS_ADDR_UNSPECIFIED(&session.peer.port.sin6_addr) ||
		memmem(data, size, as_server ? "dapl-ng" : "DAPL-NG", sizeof("dapl-ng")));
	meeting->said_size = read(ends[1], meeting->said, sizeof(meeting->said));
	close(ends[1]);
}

static void try_side_channel(bool as_server, size_t most, const uint8_t *data, size_t size)
{
	static struct meeting whole, in_pieces;

	meet(&whole, as_server, SIZE_MAX, data, size);
	meet(&in_pieces, as_server, most, data, size);
	REQUIRE(whole.steps == in_pieces.steps && strcmp(whole.cause, in_pieces.cause) == 0);
	REQUIRE(strcmp(whole.adapter, in_pieces.adapter) == 0);
	REQUIRE(whole.qualifier == in_pieces.qualifier);
	REQUIRE(memcmp(&whole.address.port, &in_pieces.address.port, sizeof(whole.address.port)) ==
		0);
	REQUIRE(whole.accept_delay == in_pieces.accept_delay && whole.accept_delay <= 86400);
	REQUIRE(whole.said_size == in_pieces.said_size);
	REQUIRE(memcmp(whole.said, in_pieces.said, sizeof(whole.said)) == 0);
}

void target_begin(void)
{
	report_begin("tool");
	report_capture(cause, sizeof(cause));
}

void target_run(const uint8_t *data, size_t size)
{
	if (size < 2)
		return;
	enum kind kind = data[0] % KINDS;

	if (kind == KIND_COMMAND)
		try_command(data + 1, size - 1);
	else if (kind == KIND_ANSWER)
		try_answer(data + 1, size - 1);
	else if (kind == KIND_MATRIX)
		try_matrix(data + 1, size - 1);
	else if (kind == KIND_GREETING)
		try_greeting(data[1], data + 2, size - 2);
	else
		try_side_channel(kind == KIND_FROM_CLIENT, data[1] + 1, data + 2,
				 MIN(size - 2, MAX_STREAM));
}

/* ---- Seeds ---- */

static void take_seed(seed_fn *take, enum kind kind, const void *head, size_t head_size,
		      const void *rest, size_t rest_size)
{
	uint8_t seed[1 + CLIENT_INFO_SIZE + CONTROL_MESSAGE_SIZE] = { kind };
	uint8_t *end = mempcpy(mempcpy(seed + 1, head, head_size), rest, rest_size);

	while (kind < KIND_GREETING && end > seed + 2 && !end[-1])
		end--;
	take(seed, end - seed);
}

static void seed_dapltest(seed_fn *take)
{
	static const enum request requests[] = { REQUEST_PERFORMANCE, REQUEST_QUIT, REQUEST_MATRIX,
						 REQUEST_TRANSACTION };
	struct command command = { .iterations = 2, .threads = 2, .endpoints = 2 };
	uint8_t info[CONTROL_MESSAGE_SIZE], message[CONTROL_MESSAGE_SIZE];

	command.operations[command.operation_count++] =
		(struct operation){ .kind = RDMA_WRITE, .segments = 2, .segment_size = 100 };
	command.validate = command_add_validation(&command);
	for (size_t i = 0; i < sizeof(requests) / sizeof(*requests); i++) {
		command.request = requests[i];
		encode_client_info(info, &command);
		encode_command(message, &command, "adapter");
		take_seed(take, KIND_COMMAND, info, CLIENT_INFO_SIZE, message, sizeof(message));
		encode_answer(message, &(struct answer){ .refusal = { (char)('a' * (i % 2)) } });
		take_seed(take, KIND_ANSWER, "", 0, message, sizeof(message));
	}
	for (enum family family = 0; family < FAMILIES; family++) {
		struct matrix_case spec = { .family = family };

		for (int axis = 0; axis < AXES; axis++)
			spec.values[axis] = axes[axis].usual[family];
		struct message proposal = encode_case(&spec, 1, &(DAT_RMR_TRIPLET){ 1, 2, 3 });

		take_seed(take, KIND_MATRIX, "", 0, &proposal, sizeof(proposal));
		/* A value on an axis of another family. */
		proposal.values[family == FAMILY_CONNECTION ? AXIS_SIZE : AXIS_OUTCOME] = 1;
		take_seed(take, KIND_MATRIX, "", 0, &proposal, sizeof(proposal));
	}
}

/* Each end is given all that the other has said so far, until both have said everything. */
static void seed_side_channel(seed_fn *take)
{
	static struct meeting server, client;
	const uint8_t cut_size = 99;

	for (int round = 0; round < 5; round++) {
		meet(&server, true, SIZE_MAX, client.said, MAX(client.said_size, 0));
		meet(&client, false, SIZE_MAX, server.said, server.said_size);
		take_seed(take, KIND_FROM_SERVER, &cut_size, 1, server.said, server.said_size);
		take_seed(take, KIND_FROM_CLIENT, &cut_size, 1, client.said, client.said_size);
		/* Drop the client's last message, which only says that it was cut short. */
		if (client.steps < 2)
			client.said_size -= 512;
	}
	REQUIRE(server.steps == 2 && client.steps == 2);
}

/* The card of a ucm adapter must give back every byte of its address. */
static void seed_port_address(seed_fn *take)
{
	static struct meeting server, client;
	struct sockaddr_in6 port = { AF_INET6,
				     htons(0x201),
				     htonl(0x31),
				     { .s6_addr = { 0xfe, 0x80, [15] = 9 } },
				     htonl(0xc0000004) };
	const uint8_t cut_size = 99;

	port_address = &port;
	meet(&server, true, SIZE_MAX, (const uint8_t *)"", 0);
	port_address = NULL;
	meet(&client, false, SIZE_MAX, server.said, server.said_size);
	REQUIRE(memcmp(&client.address.port, &port, sizeof(port)) == 0);
	take_seed(take, KIND_FROM_SERVER, &cut_size, 1, server.said, server.said_size);
}

void target_seeds(seed_fn *take)
{
	const uint8_t size = 48;

	seed_dapltest(take);
	seed_side_channel(take);
	seed_port_address(take);
	try_greeting(size, NULL, 0);
	take_seed(take, KIND_GREETING, &size, 1, (const uint8_t *)greeting_bytes() + 1, size);
}
