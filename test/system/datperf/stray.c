/*
 * Calls a datperf server as no client should, and prints its answer.
 *
 *	stray ADAPTER HOST PORT stranger|version|task|size|empty|quit|silent
 */
#include "tools/datperf/protocol.h"
#include "tools/lib/address.h"
#include "tools/lib/options.h"
#include "tools/lib/wait.h"
#include "tools/measure/on_dat.h"

#include <err.h>
#include <stdarg.h>
#include <stdlib.h>

static const char *mode;

void give_up(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	verrx(STATUS_FAILED, format, arguments);
}

static bool is(const char *name)
{
	return strcmp(mode, name) == 0;
}

static uint64_t give_order(void)
{
	struct order order = { .task = is("quit") ? TASK_QUIT : TASK_LATENCY, .trial.size = 8 };

	if (is("task"))
		order.task = TASKS;
	if (is("size"))
		order.trial.size = MAX_SIZE + 1;
	if (is("empty"))
		order.trial.size = 0;
	say("connected");
	if (is("silent"))
		wait_seconds(common_options.timeout);
	return talk_ask_and_nudge(order_encode(&order)).words[0];
}

static uint64_t call(union address *server, DAT_CONN_QUAL qualifier)
{
	struct greeting greeting = greeting_make(REFUSAL_NONE);
	DAT_EP_HANDLE ep = on_dat_endpoint();

	greeting.version += is("version");
	talk_hold(ep, false);
	MUST(dat_ep_connect, ep, &server->any, qualifier, DAT_TIMEOUT_INFINITE,
	     is("stranger") ? 0 : sizeof(greeting), &greeting, DAT_QOS_BEST_EFFORT,
	     DAT_CONNECT_DEFAULT_FLAG);

	DAT_EVENT event = on_dat_next_event(ep, "the server");
	const DAT_CONNECTION_EVENT_DATA *about = &event.event_data.connect_event_data;

	if (event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
		return give_order();
	if (!greeting_read(about->private_data, about->private_data_size, &greeting))
		give_up("%s", event_words(event.event_number));
	return greeting.refusal;
}

int main(int argc, char **argv)
{
	struct adapter adapter;
	struct objects objects = { .adapter = &adapter };
	union address server;

	report_begin("stray");
	if (argc != 5)
		give_up("it needs four arguments");
	mode = argv[4];
	if (!adapter_open(&adapter, argv[1]) || !address_resolve(argv[2], &server.ipv4))
		return report_end();
	on_dat_use(&objects, true);

	uint64_t refusal = call(&server, strtoul(argv[3], NULL, 10));

	say("%s", refusal == REFUSAL_NONE ? "accepted" : refusal_words(refusal));
	on_dat_close();
	return report_end();
}
