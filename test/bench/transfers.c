/* Latency, message rate and bandwidth, by the measures of tools/measure. */
#include "test/bench/bench.h"
#include "tools/measure/talk.h"

/* Completes a trial, and returns once both ends are ready for it. It warms up for as long as it
 * may. */
static struct trial prepare(struct link *link, struct trial trial)
{
	trial.size = settings.size;
	trial.seconds = settings.seconds;
	trial.warm_up = UINT32_MAX;
	trial.mean_only = true;
	talk_hold(link, settings.is_server);
	meet();
	if (!settings.is_server)
		start_together();
	return trial;
}

static double time_trips(struct link *link, struct trial trial)
{
	trial = prepare(link, trial);
	double mean = measure_latency(link, settings.is_server, &trial).mean;

	meet();
	return mean;
}

double time_ping_pong(struct link *link)
{
	return time_trips(link, (struct trial){ .operation = OPERATION_SEND });
}

static void send_latency(void)
{
	double latency = time_ping_pong(connect_one(2 * WINDOW));

	figure("latency", latency);
	figure("trips", MICROSECONDS / 2 / latency);
}

static void time_writes(bool reaps_late)
{
	const struct trial trial = { .operation = OPERATION_WRITE, .reaps_late = reaps_late };

	figure("latency", time_trips(connect_one(2 * WINDOW), trial));
}

/* Each end reaps its own write, and then watches memory and makes no call. */
static void write_latency(void)
{
	time_writes(false);
}

/* Each end reaps its write only once it has the answer, so no call can bring the answer. */
static void unaided_latency(void)
{
	time_writes(true);
}

static void stream(enum operation operation, enum direction direction)
{
	struct link *link = connect_one(MAX_RECEIVES + 1);
	struct trial trial =
		prepare(link, (struct trial){ .operation = operation, .direction = direction });
	struct stream flows = measure_stream(link, settings.is_server, &trial);

	meet();
	figure("rate", (flows.to_server.per_second + flows.to_client.per_second) / 1e6);
	figure("bandwidth", flows.to_server.mb_per_second + flows.to_client.mb_per_second);
}

static void send_stream(void)
{
	stream(OPERATION_SEND, TO_SERVER);
}

static void write_stream(void)
{
	stream(OPERATION_WRITE, TO_SERVER);
}

static void read_stream(void)
{
	settings.reads = true;
	stream(OPERATION_READ, TO_CLIENT);
}

static void two_way_stream(void)
{
	stream(OPERATION_SEND, BOTH_WAYS);
}

const struct measure transfer_measures[] = {
	{ "send-latency", send_latency, false },       { "write-latency", write_latency, false },
	{ "unaided-latency", unaided_latency, false }, { "send-stream", send_stream, false },
	{ "write-stream", write_stream, false },       { "read-stream", read_stream, false },
	{ "two-way-stream", two_way_stream, false },   { 0 },
};
