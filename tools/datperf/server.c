/*
 * The server runs what it is told. A caller becomes its client with a first good order; until then
 * nothing that the caller does can fail the server. Others are refused until that client has quit.
 */
#include "tools/datperf/server.h"

#include "tools/datperf/connection.h"
#include "tools/datperf/protocol.h"
#include "tools/lib/channel.h"
#include "tools/lib/directory.h"
#include "tools/lib/options.h"
#include "tools/lib/self.h"
#include "tools/lib/wait.h"
#include "tools/measure/await.h"

#include <math.h>

enum {
	BACKLOG = 64
};

static const double LONGEST_PAUSE = 1, SLICE = 0.1; /* seconds */

static struct adapter adapter;
static DAT_EVD_HANDLE requests;

static DAT_EP_HANDLE ep;
static DAT_CR_HANDLE request;
static struct greeting caller, client;
static bool has_client, is_finished;
static double idle_since;
static char ignored[sizeof(report_failure()->message)];

static enum refusal judge_caller(const DAT_EVENT *event, const DAT_CR_PARAM *about)
{
	if (event->event_number != DAT_CONNECTION_REQUEST_EVENT ||
	    !greeting_read(about->private_data, about->private_data_size, &caller))
		return REFUSAL_STRANGER;
	if (caller.version != PROTOCOL_VERSION)
		return REFUSAL_VERSION;
	if (has_client && memcmp(caller.client, client.client, sizeof(client.client)) != 0)
		return REFUSAL_BUSY;
	return REFUSAL_NONE;
}

static bool admit(const DAT_EVENT *event)
{
	DAT_CR_PARAM about = { 0 };

	request = event->event_data.cr_arrival_event_data.cr_handle;
	dat_cr_query(request, DAT_CR_FIELD_ALL, &about);

	const char *address = address_text(about.remote_ia_address_ptr);
	enum refusal refusal = judge_caller(event, &about);
	struct greeting reply = greeting_make(refusal);

	if (refusal == REFUSAL_NONE) {
		report_peer(address);
		return true;
	}
	remark("turned away %s: %s", address, refusal_words(refusal));
	dat_cr_reject(request, sizeof(reply), &reply);
	return false;
}

static void await_caller(void)
{
	bool is_limited = has_client || (common_options.timeout_given && !settings.forever);
	DAT_EVENT event;

	ep = connection_begin(&adapter, true);
	talk_expect_nudge();
	report_step("waiting for a client");
	for (;;) {
		int found = wait_briefly(requests, SLICE, &event);

		if (found < 0)
			give_up("cannot wait for a client");
		if (found && admit(&event))
			return;
		waiting.extra_seconds = has_client ? LONGEST_PAUSE : 0;
		check_patience(is_limited ? clock_now() - idle_since : 0,
			       has_client ? "the client's next measure" : "a client");
	}
}

/* A caller has little time, because others are waiting. But a device takes over 4 s to resend. */
static double first_order_seconds(void)
{
	return adapter_attribute_is(&adapter, "DAT_IB_PROVIDER_NAME", "TCP") ? 3 : 12;
}

static struct note accept_and_hear(void)
{
	report_step("accepting");
	waiting.extra_seconds = has_client || common_options.self
					? 0
					: fmin(0, first_order_seconds() - common_options.timeout);
	MUST(dat_cr_accept, request, ep, 0, NULL);

	DAT_EVENT_NUMBER outcome = on_dat_next_event(ep, "the connection").event_number;

	if (outcome != DAT_CONNECTION_EVENT_ESTABLISHED)
		give_up("%s", event_words(outcome));
	return talk_hear();
}

static void take_client(void)
{
	if (!has_client)
		say("Serving a client");
	has_client = true;
	client = caller;
	waiting.extra_seconds = 0;
	report_started();
	report_forgive(settings.forever);
}

static void answer_last(void)
{
	talk_answer((struct note){ { REFUSAL_NONE } });
	on_dat_await_disconnect(ep);
}

/* The client may leave before our last send has completed, and siw then fails the send. */
static void part(void)
{
	report_capture(ignored, sizeof(ignored));
	attempt(answer_last);
	report_capture(NULL, 0);
}

static void run_measure(const struct order *order)
{
	report_step("measuring");
	waiting.sleeps = order->waits;
	talk_answer((struct note){ { REFUSAL_NONE } });
	if (order->task == TASK_LATENCY)
		measure_latency(ep, true, &order->trial);
	else
		measure_stream(ep, true, &order->trial);
	talk_hear();
}

static void meet(void)
{
	talk_answer((struct note){ { REFUSAL_NONE } });
	trade_identities(true);
	talk_hear();
}

static void serve_caller(void)
{
	struct note note = accept_and_hear();
	struct order order;
	enum refusal refusal = order_decode(&note, &adapter, &order);

	if (refusal == REFUSAL_NONE && order.task == TASK_QUIT && !has_client)
		refusal = REFUSAL_ORDER;
	if (refusal != REFUSAL_NONE) {
		talk_answer((struct note){ { refusal } });
		give_up("%s", refusal_words(refusal));
	}
	take_client();
	if (order.task <= TASK_BANDWIDTH)
		run_measure(&order);
	else if (order.task == TASK_MEET)
		meet();
	part();
	is_finished = order.task == TASK_QUIT;
	idle_since = clock_now();
}

/* False if the server cannot go on. */
static bool serve_connection(void)
{
	bool had_client = has_client;

	report_forgive(settings.forever && has_client);

	bool was_called = attempt(await_caller);

	report_forgive(!common_options.self && (settings.forever || !has_client));

	bool ok = was_called && attempt(serve_caller);

	connection_end();
	report_forgive(false);
	if (is_finished)
		say("The client has finished");
	if (!ok || is_finished)
		has_client = false;
	if (settings.forever)
		is_finished = false;
	return (was_called || had_client) && !report_failure() && !is_finished;
}

static bool listen_and_tell(struct objects *objects, int channel)
{
	struct venue venue = { .address = address_of(&adapter), .qualifier = settings.port };

	report_step("setting up");
	if (!make_evd(objects, BACKLOG, DAT_EVD_CR_FLAG, NULL, &requests) ||
	    !make_listeners(objects, requests, 1, common_options.self, &venue.qualifier))
		return false;
	memcpy(venue.adapter, adapter.name, sizeof(venue.adapter));
	if (common_options.self)
		return channel_send(channel, &venue, sizeof(venue));
	if (!directory_open(objects, venue.qualifier))
		return false;
	say("Listening on %s, %s, port %ju. The client chooses what to measure.", adapter.name,
	    address_text(&venue.address), (uintmax_t)venue.qualifier);
	return true;
}

void server_run(int channel)
{
	struct objects objects = { .adapter = &adapter };

	if (!adapter_open(&adapter, settings.adapter))
		return;
	self_hush();
	idle_since = clock_now();
	if (listen_and_tell(&objects, channel))
		while (serve_connection())
			continue;
	objects_free(&objects);
	adapter_close(&adapter, DAT_CLOSE_ABRUPT_FLAG);
}
