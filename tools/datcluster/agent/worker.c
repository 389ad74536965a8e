#include "tools/datcluster/agent/worker.h"

#include "tools/datcluster/agent/child.h"
#include "tools/datcluster/agent/end.h"
#include "tools/datcluster/agent/meeting.h"
#include "tools/datcluster/agent/port.h"
#include "tools/lib/address.h"
#include "tools/lib/options.h"
#include "tools/lib/paths.h"
#include "tools/measure/measure.h"
#include "tools/measure/on_dat.h"
#include "tools/measure/talk.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	SMALL = 8,
	CHECKED_SIZE = 16384,
	/* Fewer would miss a rare loss, so a slow link gets up to CHECKED_SECONDS to carry them. */
	LEAST_CHECKED = 1000,
	STREAM_SIZE = 65536,
	WARM_UP = 4,
	/* A check of the adapter registers what a test will. */
	REGISTERED = 1 << 20,
};

static const double CHECKED_SECONDS = 0.5, LATENCY_SECONDS = 0.02, STREAM_SECONDS = 0.05;

/* Each is a little under a usual MTU of InfiniBand or of Ethernet, and the last is over them all.
 */
static const uint32_t PROBES[] = { SMALL, 200, 400, 900, 1300, 1900, 3900, 8900, 65536 };

#define SET_TEXT(member, ...) \
	snprintf(test_end.reply->member, sizeof(test_end.reply->member), __VA_ARGS__)

static void open_adapter(void)
{
	const char *name = test_end.order.adapter[0] ? test_end.order.adapter : NULL;

	SET_TEXT(adapter, "%s", test_end.order.adapter);
	end_require(adapter_open(&test_end.adapter, name));
	SET_TEXT(adapter, "%s", test_end.adapter.name);
	const char *status = adapter_attribute(&test_end.adapter, "DAT_IB_PORT_STATUS");

	if (status && strcmp(status, "ACTIVE") != 0)
		end_with(KIND_NO_ADAPTER, "the port of %s is %s", test_end.adapter.name, status);
	test_end.objects.adapter = &test_end.adapter;
	on_dat_use(&test_end.objects, test_end.order.waits);
}

static void describe(void)
{
	const struct identity own_identity = identity_of(&test_end.adapter);
	const union address own = address_of(&test_end.adapter);
	struct reply *reply = test_end.reply;
	struct buffer buffer;
	struct stat network;

	end_require(make_buffer(&test_end.objects, REGISTERED, DAT_MEM_PRIV_ALL_FLAG, &buffer));
	SET_TEXT(address, "%s", address_text(&own));
	reply->identity = own_identity;
	SET_TEXT(library, "%s%s%s",
		 own_identity.library[0] ? own_identity.library : own_identity.provider,
		 own_identity.version[0] ? " " : "", own_identity.version);
	read_line("/proc/sys/kernel/random/boot_id", reply->kernel, sizeof(reply->kernel));
	if (stat("/proc/self/ns/net", &network) == 0)
		reply->network = (uint32_t)network.st_ino;
	reply->mtu = port_mtu(&test_end.adapter);
}

static void begin(enum step step)
{
	end_step(step);
	test_end.losses = losses_read(&test_end.adapter);
}

static struct latency ping_pong(struct link *link, struct trial trial)
{
	trial.operation = OPERATION_SEND;
	return measure_latency(link, test_end.order.is_server, &trial);
}

static void probe(struct link *link)
{
	begin(STEP_PROBE);
	if (test_end.order.is_server)
		talk_answer(talk_hear());
	else
		talk_ask_and_nudge((struct note){ { 0 } });
	for (size_t i = 0; i < sizeof(PROBES) / sizeof(*PROBES); i++) {
		begin(STEP_PROBE);
		test_end.probe = PROBES[i];
		ping_pong(link, (struct trial){ .size = PROBES[i], .count = 1, .checks = true });
		test_end.arrived = PROBES[i];
	}
}

/* Both ends get the same figures, and so stop together. */
static void check_data(struct link *link)
{
	const struct trial trial = { .size = CHECKED_SIZE,
				     .seconds = test_end.order.checked_seconds,
				     .checks = true };
	uint64_t count = 0;

	begin(STEP_CHECK);
	for (double seconds = 0; count < LEAST_CHECKED && seconds < CHECKED_SECONDS;) {
		const struct latency done = ping_pong(link, trial);

		count += done.count;
		seconds += fmax(2 * done.mean * (double)done.count / MICROSECONDS, trial.seconds);
	}
	const struct losses after = losses_read(&test_end.adapter);

	test_end.reply->traffic = losses_between(&test_end.losses, &after, count, trial.size);
}

static struct stream stream(struct link *link, enum direction direction)
{
	const struct trial trial = { .operation = OPERATION_SEND,
				     .direction = direction,
				     .size = STREAM_SIZE,
				     .seconds = STREAM_SECONDS };

	begin(STEP_MEASURE);
	return measure_stream(link, test_end.order.is_server, &trial);
}

static void measure(struct link *link)
{
	struct reply *reply = test_end.reply;

	begin(STEP_MEASURE);
	const struct latency latency = ping_pong(
		link,
		(struct trial){ .size = SMALL, .warm_up = WARM_UP, .seconds = LATENCY_SECONDS });

	reply->latency_us = latency.median;
	reply->least_latency_us = latency.min;
	reply->to_server = stream(link, TO_SERVER).to_server.mb_per_second;
	reply->to_client = stream(link, TO_CLIENT).to_client.mb_per_second;
}

static void test(void)
{
	end_show_life_in_waits();
	meeting_listen();
	end_tell(WORKER_LISTENING);
	if (recv(CHILD_CHANNEL, &test_end.order, sizeof(test_end.order), MSG_WAITALL) !=
	    sizeof(test_end.order))
		_exit(STATUS_FAILED);
	struct link *link = meeting_hold();
	const char *path = paths_name(paths_counted());

	SET_TEXT(path, "%s", path ? path : "");
	test_end.connected_at = clock_now();
	test_end.first_losses = losses_read(&test_end.adapter);
	probe(link);
	check_data(link);
	measure(link);
	begin(STEP_DISCONNECT);
	if (test_end.order.is_server)
		on_dat_await_disconnect(link);
	else
		test_end.reply->disconnect_us = on_dat_disconnect(link);
}

void worker_run(const struct order *order, struct reply *reply)
{
	test_end = (struct test_end){ .order = *order, .reply = reply };
	common_options.timeout = order->patience;
	report_begin("datcluster"); /* for a verdict of its own */
	report_capture(test_end.trouble, sizeof(test_end.trouble));
	open_adapter();
	if (order->task == TASK_DESCRIBE)
		describe();
	else
		test();
	end_step(STEP_CLOSE);
	reply->close_us = on_dat_close();
	end_tell(WORKER_DONE);
	_exit(STATUS_PASSED);
}
