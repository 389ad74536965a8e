/*
 * Sends a dapltest server what no client should: bad_client -T Q -D ADAPTER -s HOST.
 * It prints TAP, and leaves the server running.
 */
#include "test/dapltest/client.h"
#include "test/dapltest/settings.h"
#include "tools/lib/pattern.h"
#include "tools/lib/report.h"

#include <stdio.h>
#include <string.h>

enum {
	INFO,
	COMMAND
};

enum {
	ROUNDS_OF_NOISE = 40
};

static const struct command transaction = {
	.request = REQUEST_TRANSACTION,
	.iterations = 1,
	.threads = 1,
	.endpoints = 2048,
	.operation_count = 2,
	.operations = { { false, SEND_RECEIVE, 1, 64, false },
			{ true, SEND_RECEIVE, 1, 64, false } },
};

static const struct command performance = {
	.request = REQUEST_PERFORMANCE,
	.iterations = 1,
	.operation_count = 1,
	.operations = { { false, RDMA_WRITE, 2, 64, false } },
};

/* A good command with one field changed. */
static const struct damage {
	const struct command *command;
	int message;
	uint32_t offset, value;
	const char *refusal;
} damages[] = {
	{ &transaction, INFO, 0, 5, "version 6" },
	{ &transaction, INFO, 8, 3, "does not know" },
	{ &transaction, COMMAND, 264, 0, "one iteration" },
	{ &transaction, COMMAND, 268, 0, "threads" },
	{ &transaction, COMMAND, 268, UINT32_MAX, "threads" },
	{ &transaction, COMMAND, 268, 2, "times endpoints" },
	{ &transaction, COMMAND, 272, 0, "times endpoints" },
	{ &transaction, COMMAND, 288, 1, "validation needs" },
	{ &transaction, COMMAND, 564, 0, "each need an SR" },
	{ &transaction, COMMAND, 564, 101, "at most 100" },
	{ &transaction, COMMAND, 564, UINT32_MAX, "at most 100" },
	{ &transaction, COMMAND, 572, UINT32_MAX, "SR, RW or RR" },
	{ &transaction, COMMAND, 576, 0, "1024 segments" },
	{ &transaction, COMMAND, 576, 1024, "allows at most" },
	{ &transaction, COMMAND, 580, UINT32_MAX, "1 GiB" },
	{ &transaction, COMMAND, 580, 1 << 30, "half of memory" },
	{ &transaction, COMMAND, 584, 1, "pairs" },
	{ &performance, COMMAND, 540, SEND_RECEIVE, "RW or RR" },
	{ &performance, COMMAND, 544, 1U << 31, "1 GiB" },
};

static struct client client;
static uint8_t messages[2][CONTROL_MESSAGE_SIZE];
static int results;

static void encode(const struct command *command)
{
	encode_client_info(messages[INFO], command);
	encode_command(messages[COMMAND], command, client.adapter.name);
}

static bool connect_and_send(size_t count, size_t size)
{
	bool ok = control_connect(&client.control, &client.adapter, &client.server);

	for (size_t i = 0; ok && i < count; i++)
		ok = control_send(&client.control, messages[i], size);
	return ok;
}

static bool is_refused(const char *cause)
{
	struct answer answer;

	return connect_and_send(2, CONTROL_MESSAGE_SIZE) &&
	       control_receive(&client.control, &plain_wait, messages[INFO], CONTROL_MESSAGE_SIZE,
			       "the refusal") &&
	       !decode_answer(messages[INFO], &answer) &&
	       ((answer.refusal[0] && strstr(answer.refusal, cause)) ||
		fail("the refusal is \"%s\"", answer.refusal)) &&
	       await_end(client.control.link.evds.connection) && control_close(&client.control);
}

static bool damage_is_refused(const struct damage *damage)
{
	uint32_t value = htole32(damage->value);

	encode(damage->command);
	memcpy(messages[damage->message] + damage->offset, &value, sizeof(value));
	return is_refused(damage->refusal);
}

static bool noise_is_refused(void)
{
	bool ok = true;

	for (uint64_t seed = 0; ok && seed < ROUNDS_OF_NOISE; seed++) {
		encode(seed % 2 ? &transaction : &performance);
		pattern_fill(messages[seed % 3 ? COMMAND : INFO], 0, CONTROL_MESSAGE_SIZE, seed);
		ok = is_refused("");
	}
	return ok;
}

static void tell(bool ok, const char *what)
{
	ok = control_close(&client.control) && ok;
	say("%sok %d - %s", ok ? "" : "not ", ++results, what);
}

int main(int argc, const char **argv)
{
	char what[128];

	report_begin("bad_client");
	if (!settings_read(argc, argv) || !client_open(&client, -1))
		return report_end();
	for (size_t i = 0; i < sizeof(damages) / sizeof(*damages); i++) {
		snprintf(what, sizeof(what), "%u at offset %u is refused", damages[i].value,
			 damages[i].offset);
		tell(damage_is_refused(&damages[i]), what);
	}
	tell(noise_is_refused(), "noise is refused");
	encode(&performance);
	tell(connect_and_send(1, 16) && await_end(client.control.link.evds.connection),
	     "a short message ends the connection");
	tell(connect_and_send(1, CONTROL_MESSAGE_SIZE), "a client may leave after one message");
	tell(connect_and_send(0, 0), "a client may leave at once");
	say("1..%d", results);
	client_close(&client);
	return report_end();
}
