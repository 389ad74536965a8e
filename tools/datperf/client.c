#include "tools/datperf/client.h"

#include "tools/datperf/connection.h"
#include "tools/datperf/protocol.h"
#include "tools/lib/channel.h"
#include "tools/lib/directory.h"
#include "tools/lib/held.h"
#include "tools/lib/options.h"
#include "tools/lib/wait.h"
#include "tools/measure/histogram.h"
#include "util/libc.h"

#include <math.h>

enum {
	MAX_CYCLES = 200,      /* each may use up a TCP port for a minute */
	ENOUGH_BOTH_WAYS = 32, /* messages */
};

static const double FIRST_RETRY = 0.1, LONGEST_RETRY = 1, LONGEST_CONNECT = 3600;
static const double LONGEST_BOTH_WAYS = 2;

/* The second is opened and closed in each cycle of the connect measure. */
static struct adapter adapter, passing_adapter;
static struct venue venue;
static struct greeting greeting;
static bool has_met;
static DAT_EP_HANDLE ep;

static bool find_server(void)
{
	report_step("reaching the server");
	report_peer(settings.host);
	venue.qualifier = settings.port;
	return address_resolve(settings.host, &venue.address.ipv4) &&
	       directory_ask(&adapter, venue.qualifier, &venue.address);
}

static bool check_sizes(void)
{
	for (const struct job *job = plan.jobs; job < plan.jobs + plan.job_count; job++)
		if (!adapter_can_carry(&adapter, &job->trial))
			return fail("%s cannot carry %s", adapter.name, job->figures->title);
	return true;
}

bool client_open(int channel)
{
	greeting = greeting_make(REFUSAL_NONE);
	if (!random_fill(greeting.client, sizeof(greeting.client)))
		return fail("cannot get random bytes");
	if (!common_options.self)
		return adapter_open(&adapter, settings.adapter) && check_sizes() && find_server();
	return channel_receive(channel, &venue, sizeof(venue), "the server's address") &&
	       adapter_open(&adapter, venue.adapter) && check_sizes();
}

const char *client_adapter(void)
{
	return adapter.name;
}

static noreturn void explain(const DAT_EVENT *outcome)
{
	const DAT_CONNECTION_EVENT_DATA *about = &outcome->event_data.connect_event_data;
	struct greeting reply;

	if (outcome->event_number == DAT_CONNECTION_EVENT_PEER_REJECTED &&
	    greeting_read(about->private_data, about->private_data_size, &reply))
		give_up("%s", refusal_words(reply.refusal));
	if (has_met)
		give_up("%s", event_words(outcome->event_number));
	give_up("no datperf server answers on port %ju: %s", (uintmax_t)venue.qualifier,
		event_words(outcome->event_number));
}

/* The library's timeout comes before ours, because it can say how far the connect came. */
static DAT_EVENT try_to_connect(struct adapter *through, double *microseconds)
{
	double limit = 0.9 * fmin(common_options.timeout, LONGEST_CONNECT);

	ep = connection_begin(through, false);

	double began = clock_now();

	MUST(dat_ep_connect, ep, &venue.address.any, venue.qualifier,
	     (DAT_TIMEOUT)ceil(limit * MICROSECONDS), sizeof(greeting), &greeting,
	     DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);

	DAT_EVENT outcome = on_dat_next_event(ep, "the server to accept");

	*microseconds = (clock_now() - began) * MICROSECONDS;
	return outcome;
}

/* At first the server may still be starting. On iWARP its refusal can show as BROKEN. */
static double connect_through(struct adapter *through)
{
	double deadline = clock_now() + common_options.timeout, microseconds;

	/* A server that starts late is no error, though the library logs each refusal. */
	if (!has_met)
		held_begin(HELD_STDERR);
	for (int tries = 0;; tries++) {
		DAT_EVENT outcome = try_to_connect(through, &microseconds);
		double pause = fmin(ldexp(FIRST_RETRY, tries), LONGEST_RETRY);
		bool is_absent = outcome.event_number == DAT_CONNECTION_EVENT_NON_PEER_REJECTED ||
				 outcome.event_number == DAT_CONNECTION_EVENT_BROKEN;

		if (outcome.event_number == DAT_CONNECTION_EVENT_ESTABLISHED) {
			held_end(held_is_no_failed_connect, NULL);
			return microseconds;
		}
		if (has_met || !is_absent || clock_now() + pause > deadline || !wait_seconds(pause))
			explain(&outcome);
		connection_end();
		report_step("reaching the server");
	}
}

static void place_order(enum task task, const struct trial *trial)
{
	const struct order order = { task, *trial, settings.waits };
	uint64_t refusal = talk_ask_and_nudge(order_encode(&order)).words[0];

	if (refusal != REFUSAL_NONE)
		give_up("%s", refusal_words(refusal));
	has_met = true;
	report_started();
}

static void hang_up(void)
{
	on_dat_disconnect(ep);
	connection_end();
}

static void measure_transfers(const struct job *job, struct reading *readings)
{
	connect_through(&adapter);
	report_step("%s", job->figures->title);
	place_order(job->task, &job->trial);
	detail("Measuring %s", job->figures->title);
	if (job->task == TASK_LATENCY) {
		readings->latency = measure_latency(ep, false, &job->trial);
	} else {
		struct stream stream = measure_stream(ep, false, &job->trial);

		readings[0].flow =
			job->trial.direction == TO_CLIENT ? stream.to_client : stream.to_server;
		readings[1].flow = stream.to_client;
	}
	talk_ask((struct note){ { 0 } });
	hang_up();
}

/* The direction that ends a batch first waits for the other. That skews a few messages badly. */
static void lengthen_if_skewed(const struct job *job, struct reading *readings)
{
	const struct flow *flow = &readings->flow;
	struct job longer = *job;

	if (!settings.is_length_free || job->trial.direction != BOTH_WAYS ||
	    flow->count >= ENOUGH_BOTH_WAYS)
		return;

	double rate = fmin(flow->per_second, readings[1].flow.per_second);

	longer.trial.seconds = fmin(ENOUGH_BOTH_WAYS / rate, LONGEST_BOTH_WAYS);
	if (longer.trial.seconds > 2 * fmax(job->trial.seconds, flow->seconds))
		measure_transfers(&longer, readings);
}

static void cycle(const struct job *job, double microseconds[MAX_JOB_FIGURES])
{
	if (!adapter_open(&passing_adapter, adapter.name))
		give_up("cannot open the adapter a second time");
	report_step("connect");
	microseconds[0] = connect_through(&passing_adapter);
	place_order(TASK_CONNECT, &job->trial);
	report_step("disconnect");
	microseconds[1] = on_dat_disconnect(ep);
	microseconds[2] = on_dat_close();
}

static void measure_connections(const struct job *job, struct reading *readings)
{
	static struct histogram samples[MAX_JOB_FIGURES];
	const struct trial *trial = &job->trial;
	double microseconds[MAX_JOB_FIGURES];

	memset(samples, 0, sizeof(samples));
	if (trial->warm_up)
		cycle(job, microseconds);

	double deadline = clock_now() + trial->seconds;

	do {
		cycle(job, microseconds);
		for (int i = 0; i < MAX_JOB_FIGURES; i++)
			histogram_add(&samples[i], microseconds[i], 1);
	} while (samples->count < MAX_CYCLES &&
		 (trial->count ? samples->count < trial->count : clock_now() < deadline));
	for (int i = 0; i < MAX_JOB_FIGURES; i++)
		readings[i].latency = histogram_summary(&samples[i]);
}

void client_meet(void)
{
	report_step("reaching the server");
	connect_through(&adapter);
	place_order(TASK_MEET, &(struct trial){ 0 });
	trade_identities(false);
	talk_ask((struct note){ { 0 } });
	hang_up();
}

void client_measure(const struct job *job, struct reading readings[MAX_JOB_FIGURES])
{
	memset(readings, 0, MAX_JOB_FIGURES * sizeof(*readings));
	report_step("%s", job->figures->title);
	if (job->task == TASK_CONNECT) {
		measure_connections(job, readings);
	} else {
		measure_transfers(job, readings);
		lengthen_if_skewed(job, readings);
	}
}

void client_quit(void)
{
	report_step("ending the run");
	connect_through(&adapter);
	place_order(TASK_QUIT, &(struct trial){ 0 });
	hang_up();
}

void client_close(void)
{
	held_end(NULL, NULL);
	connection_end();
	adapter_close(&passing_adapter, DAT_CLOSE_ABRUPT_FLAG);
	adapter_close(&adapter, DAT_CLOSE_ABRUPT_FLAG);
}
