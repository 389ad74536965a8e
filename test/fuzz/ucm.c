/*
 * Fuzzes ucm's reader and its state machine. An input is a list of steps: datagrams from a peer,
 * a consumer's calls, and time. Besides the rules of test/unit/handshakes/world.h, a datagram gets
 * two answers at most, calls with another host are left alone, and all is freed in the end.
 */
#include <stdlib.h>

#include "test/fuzz/fuzz.h"
#include "test/unit/handshakes/world.h"

#define OURS (&world.hosts[0])
#define THEIRS (&world.hosts[1])
#define BYSTANDER (&world.hosts[2])

enum {
	PORT = 1,
	ENDS = 4,
	STEP_SIZE = 2, /* its kind, and a number */
};

enum step {
	/* A datagram follows. The number is how much longer it is than a header. */
	STEP_RAW,
	STEP_ADDRESSED, /* it is given the addresses that get it past the mailbox */
	STEP_ANSWER,    /* and the ports and ids that answer our latest message */

	STEP_CONNECT,
	STEP_ACCEPT,
	STEP_REJECT,
	STEP_RELEASE,
	STEP_WAIT,
	STEP_BREAK_PATH,
	STEPS
};

static const struct private_data greeting = { 5, "hello" };
static struct end ends[ENDS], calling, connected; /* the last two are with the bystander */
static struct transport_caller *waiting;
static struct message latest;
static uint32_t sends;

static void take_datagram(const struct datagram *datagram, const struct message *message)
{
	struct message read;

	REQUIRE(datagram_read(datagram->bytes, datagram->length, &read));
	REQUIRE(read.operation == message->operation && read.size == message->size);
	latest = read;
	sends++;
}

static void take_request(const struct request *request)
{
	if (waiting)
		request_refuse(request->caller);
	else
		waiting = request->caller;
}

static void address(struct message *message, const struct host *from, enum step step)
{
	struct message own = world_envelope(from, OURS);

	message->source_qp = own.source_qp;
	message->target_qp = own.target_qp;
	message->endpoint.lid = own.endpoint.lid;
	message->endpoint.gid = own.endpoint.gid;
	if (step != STEP_ANSWER)
		return;
	message->source_port = latest.target_port;
	message->target_port = latest.source_port;
	message->target_id = latest.source_id;
}

static void check_reading(const uint8_t *bytes, size_t length, const struct message *message)
{
	uint8_t first[MESSAGE_MOST], second[MESSAGE_MOST];
	struct message again;
	size_t written = datagram_write(message, first);

	REQUIRE(MESSAGE_HEADER + (size_t)message->size <= length);
	REQUIRE(memcmp(message->data, bytes + MESSAGE_HEADER, message->size) == 0);
	REQUIRE(datagram_read(first, written, &again));
	REQUIRE(datagram_write(&again, second) == written && memcmp(first, second, written) == 0);
}

static void receive(enum step step, const uint8_t *given, size_t length)
{
	struct datagram datagram = { THEIRS, OURS, length, { 0 } };
	uint8_t *bytes = fuzz_copy(given, length);
	struct message message;
	bool is_valid = datagram_read(bytes, length, &message);
	uint32_t sends_before = sends, blocks_before = world.blocks;

	if (is_valid)
		check_reading(bytes, length, &message);
	memcpy(datagram.bytes, bytes, MIN(length, MESSAGE_MOST));
	if (is_valid && step != STEP_RAW) {
		address(&message, THEIRS, step);
		datagram.length = datagram_write(&message, datagram.bytes);
	}
	world_deliver(&datagram);
	REQUIRE(sends - sends_before <= (is_valid ? 2 : 0));
	REQUIRE(world.blocks <= blocks_before + is_valid);
	free(bytes);
}

static struct end *fresh_end(uint8_t number)
{
	struct end *end = &ends[number % ENDS];

	end_release(end);
	*end = (struct end){ .host = OURS,
			     .qp_number = number,
			     .is_datagram = number & 4,
			     .device_error = number & 8 ? EINVAL : 0 };
	return end;
}

static void act(enum step step, uint8_t number)
{
	struct transport_caller *caller = waiting;

	if (step == STEP_ACCEPT || step == STEP_REJECT)
		waiting = NULL;
	if (step == STEP_CONNECT)
		REQUIRE(end_connect(fresh_end(number), THEIRS, PORT, &greeting) == 0);
	else if (step == STEP_ACCEPT && caller)
		end_accept(fresh_end(number), caller, &greeting);
	else if (step == STEP_REJECT && caller)
		request_reject(caller, &greeting);
	else if (step == STEP_RELEASE)
		end_release(&ends[number % ENDS]);
	else if (step == STEP_WAIT)
		world_run(NS_PER_MS << number % 20);
	else if (step == STEP_BREAK_PATH)
		OURS->path_errors[THEIRS - world.hosts] = number;
}

static void call_bystander(void)
{
	struct message reply = { VERSION_CURRENT, OP_REPLY, .endpoint.qp_type = QP_CONNECTED };
	struct datagram datagram = { .from = BYSTANDER, .to = OURS };

	calling = connected = (struct end){ .host = OURS };
	REQUIRE(end_connect(&calling, BYSTANDER, PORT, &greeting) == 0);
	REQUIRE(end_connect(&connected, BYSTANDER, PORT, &greeting) == 0);
	address(&reply, BYSTANDER, STEP_ANSWER);
	datagram.length = datagram_write(&reply, datagram.bytes);
	world_deliver(&datagram);
}

static void wind_up(struct transport_listener *listener)
{
	REQUIRE(connected.is_established && !connected.has_ended && !calling.is_established);
	REQUIRE(!calling.has_ended || calling.ending == TRANSPORT_UNREACHABLE);
	host_unlisten(listener);
	act(STEP_REJECT, 0);
	world_run(1000 * NS_PER_S);
	for (int i = 0; i < ENDS; i++) {
		REQUIRE(!ends[i].is_held || ends[i].is_established);
		end_release(&ends[i]);
	}
	end_release(&connected);
	world_run(1000 * NS_PER_S);
	REQUIRE(!world.blocks);
	world_stop();
}

void target_begin(void)
{
	world.sent = take_datagram;
	world.called = take_request;
}

/* The first byte chooses between InfiniBand and RoCE. */
void target_run(const uint8_t *data, size_t size)
{
	world_start(size && data[0] % 2);
	struct transport_listener *listener = host_listen(OURS, PORT);

	call_bystander();
	for (size_t at = 1; at + STEP_SIZE <= size;) {
		enum step step = data[at] % STEPS;
		uint8_t number = data[at + 1];

		at += STEP_SIZE;
		if (step <= STEP_ANSWER) {
			size_t length = MIN(size - at, (size_t)MESSAGE_HEADER + number);

			receive(step, data + at, length);
			at += length;
		} else {
			act(step, number);
		}
	}
	wind_up(listener);
}

/* A letter is a consumer's step or a wait, and a digit is the peer's operation. */
static void give(seed_fn *take, const char *story, uint16_t version, bool is_datagram)
{
	static const char letters[] = "CARXW";
	uint8_t input[8 * (STEP_SIZE + MESSAGE_MOST)] = { version % 2 }, *at = input + 1;
	struct message message = { version,
				   .source_port = 9,
				   .target_port = PORT,
				   .source_id = 2,
				   .endpoint.qp_type = is_datagram ? QP_DATAGRAM : QP_CONNECTED,
				   .is_dapl_ng = version == VERSION_CURRENT,
				   .size = 4 };

	for (; *story; story++, at += STEP_SIZE) {
		const char *letter = strchr(letters, *story);

		if (letter) {
			at[0] = (uint8_t)(STEP_CONNECT + (letter - letters));
			at[1] = *story == 'W' ? 10 : 4 * is_datagram;
			continue;
		}
		message.operation = *story == '9' ? OP_WAIT : *story - '0';
		size_t length = datagram_write(&message, at + STEP_SIZE);

		at[0] = message.operation == OP_REQUEST ? STEP_ADDRESSED : STEP_ANSWER;
		at[1] = (uint8_t)(length - MESSAGE_HEADER);
		at += length;
	}
	take(input, (size_t)(at - input));
}

void target_seeds(seed_fn *take)
{
	static const char *const stories[] = { "C22X27", "CW93",  "C4",   "CX2",  "C26",
					       "11A156", "1AWX6", "1R1W", "11A4", "1A6" };

	for (size_t i = 0; i < sizeof(stories) / sizeof(*stories); i++)
		for (int version = VERSION_PADDED; version <= VERSION_CURRENT; version++)
			for (int is_datagram = 0; is_datagram <= 1; is_datagram++)
				give(take, stories[i], version, is_datagram);
}
