/* dtestcm: makes many connections in bursts, ends them, and reports how long each step took. */
#include "test/dtest/greeting.h"
#include "test/dtest/side_channel.h"
#include "tools/lib/datagram.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"
#include "tools/lib/unused.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	USUAL_CONNECTIONS = 1000,
	SELF_CONNECTIONS = 100,
	MAX_CONNECTIONS = 1000000
};
enum {
	MAX_LISTENERS = 10000
};

static struct {
	uint64_t connections, burst, port;
	bool many_listeners, wait;
} options = { .burst = 100, .port = 45248 };

static const struct option_spec option_table[] = {
	{ 'c', "connections", "N", "connections to make (1000)", .number = &options.connections,
	  .min = 1, .max = MAX_CONNECTIONS },
	{ 'b', "burst", "N", "connects in progress at a time (100)", .number = &options.burst,
	  .min = 1, .max = MAX_CONNECTIONS },
	{ 'p', "port", "QUALIFIER", "where the server listens (45248)", .number = &options.port,
	  .min = 1, .max = INT64_MAX },
	{ 'm', "many-listeners", NULL, "one listener for each place in the burst",
	  .flag = &options.many_listeners },
	{ 'w', "wait", NULL, "wait for events instead of polling", .flag = &options.wait },
	{ 'd', "delay", "SECONDS", "wait this long before each accept (0)",
	  .number = &session.accept_delay, .max = 86400 },
	{ 'u', "ud", NULL, "look up UD endpoints instead of connecting",
	  .flag = &session.datagrams },
	{ 0 },
};

static struct evds evds;
static struct waiter waiter;
static double *began; /* for each endpoint, when its connect, accept or disconnect was called */
static double connecting_s;
static uint64_t connecting_polls;
static size_t established, disconnected; /* as the server has seen */

static bool settle_options(void)
{
	if (!options.connections)
		options.connections = common_options.self ? SELF_CONNECTIONS : USUAL_CONNECTIONS;
	if (session_only_serves() && !options.many_listeners)
		unused_note("burst", "at the server without -m: the client's applies");
	options.burst = MIN(options.burst, options.connections);
	session.qualifier = options.port;
	session.listeners = options.many_listeners ? options.burst : 1;
	session.backlog = options.connections;
	snprintf(session.terms, sizeof(session.terms), "dtestcm%s -c %ju -p %ju%s%.0zu",
		 session.datagrams ? " -u" : "", (uintmax_t)options.connections,
		 (uintmax_t)options.port, options.many_listeners ? " -m -b " : "",
		 options.many_listeners ? session.listeners : 0);
	greeting_settle_options();
	options_record(option_table);
	return session.listeners <= MAX_LISTENERS ||
	       fail_usage("with -m, -b may be at most %d", MAX_LISTENERS);
}

static bool prepare(void)
{
	DAT_EP_ATTR attributes = session.datagrams ? datagram_attributes(&session.adapter, 1, 1)
						   : ep_attributes(&session.adapter, 1, 1, 0);

	say(" Running %s on %s with %ju %s connections", session_role(), session.adapter.name,
	    (uintmax_t)options.connections, session.datagrams ? "UD" : "RC");
	say("%d Local IA Address - %s", getpid(), session_address_words());
	waiter = session_waiter(options.wait ? WAIT_BLOCK : WAIT_POLL);
	began = calloc(options.connections, sizeof(*began));
	if (!began)
		return fail("out of memory");
	if (!greeting_prepare() ||
	    (session.datagrams && !datagram_check_offer(&session.adapter, 0)))
		return false;
	if (session.server && greeting_options.reject)
		return true;
	if (!make_evd(&session.objects, 2 * options.connections, DAT_EVD_CONNECTION_FLAG, NULL,
		      &evds.connection) ||
	    !make_evd(&session.objects, 8, DAT_EVD_DTO_FLAG, NULL, &evds.request))
		return false;
	evds.receive = evds.request;
	return session_make_eps(&evds, NULL, &attributes, options.connections);
}

static void announce(void)
{
	say(" Server ready on port %ju", (uintmax_t)session.qualifier);
	say("%d Conn server waiting for client, port %d ", getpid(), SIDE_CHANNEL_PORT);
}

static bool note_time(const char *label, const DAT_EVENT *event)
{
	size_t number;

	if (!session_ep_number(event->event_data.connect_event_data.ep_handle, &number))
		return false;
	timing_note(label, began[number]);
	return true;
}

/* A look-up leaves nothing to disconnect. */
static bool leaves_connections(void)
{
	return !greeting_options.reject && !session.datagrams;
}

static void finish_connecting(void)
{
	connecting_s = clock_now() - session.first_connect;
	connecting_polls = wait_empty_polls();
	say("\n ALL %ju %s on %s!\n", (uintmax_t)options.connections,
	    greeting_options.reject ? "REJECTED" : "CONNECTED",
	    session.server ? "Server" : "Client");
	RESULTS_FIGURE(greeting_options.reject ? "rejections" : "connections",
		       { "count", options.connections },
		       { "total_us", connecting_s * MICROSECONDS },
		       { "per_s", (double)options.connections / connecting_s });
}

static bool connect_burst(size_t first, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		began[first + i] = clock_now();
		if (!session_connect(session.eps[first + i], i % session.listeners,
				     greeting_bytes(), greeting_options.size))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		DAT_EVENT event;

		if (!wait_event(&waiter, evds.connection, "the server's answer", &event) ||
		    !greeting_check_outcome(&event, greeting_options.reject) ||
		    !note_time(greeting_options.reject ? "reject" : "connect", &event))
			return false;
	}
	return true;
}

static bool disconnect_burst(size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++) {
		began[i] = clock_now();
		if (!CALL(dat_ep_disconnect, session.eps[i], session_options.close))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		DAT_EVENT event;

		if (!wait_expected(&waiter, evds.connection, DAT_CONNECTION_EVENT_DISCONNECTED,
				   "a disconnect", &event) ||
		    !note_time("disconnect", &event))
			return false;
	}
	return true;
}

static bool in_bursts(const char *step, bool (*burst)(size_t first, size_t count))
{
	report_step("%s", step);
	for (size_t done = 0; done < options.connections; done += options.burst) {
		report_progress(done, options.connections);
		if (!burst(done, MIN(options.burst, options.connections - done)))
			return false;
	}
	return true;
}

static bool run_client(void)
{
	/* OFA DAPL's server treats a disconnect as an error until it has seen every connection. */
	const double grace = session.peer_is_ours ? 0 : 0.2;

	say(" Address: %s port %ju", address_text(&session.peer), (uintmax_t)session.qualifier);
	say(" Connecting...");
	waiter.extra_seconds = (double)session.accept_delay;
	if (!in_bursts("connecting", connect_burst))
		return false;
	finish_connecting();
	return !leaves_connections() ||
	       (wait_seconds(grace) && in_bursts("disconnecting", disconnect_burst));
}

/* The client may start on its disconnects before we have seen the last connection complete. */
static bool count_event(const DAT_EVENT *event, bool all_accepted)
{
	if (event->event_number == session_accepted_event()) {
		established++;
		return note_time("connect", event);
	}
	disconnected++;
	return (all_accepted && event->event_number == DAT_CONNECTION_EVENT_DISCONNECTED) ||
	       fail("%s after %zu of %ju connections", event_words(event->event_number),
		    established, (uintmax_t)options.connections);
}

static bool count_events_until(const size_t *counter, const char *what)
{
	for (DAT_EVENT event; *counter < options.connections;) {
		report_progress(*counter, options.connections);
		if (!wait_event(&waiter, evds.connection, what, &event) ||
		    !count_event(&event, true))
			return false;
	}
	return true;
}

static bool accept_one(size_t number)
{
	struct waiter watchful = waiter;
	DAT_EVENT event;
	int found = 0;

	/* If the client dies, its first connection ends. */
	watchful.eps = session.eps;
	watchful.ep_count = MIN(number, 1);
	while (number && (found = wait_briefly(evds.connection, 0, &event)) > 0)
		if (!count_event(&event, false))
			return false;
	if (found < 0 || !greeting_answer(&watchful, session.eps[number]))
		return false;
	began[number] = clock_now();
	return true;
}

static bool run_server(void)
{
	report_step(greeting_options.reject ? "rejecting" : "accepting");
	say(greeting_options.reject ? " Rejecting..." : " Accepting...");
	for (size_t i = 0; i < options.connections; i++) {
		report_progress(i, options.connections);
		if (!(greeting_options.reject ? greeting_answer(&waiter, NULL) : accept_one(i)))
			return false;
	}
	if (!greeting_options.reject && !count_events_until(&established, "a connection"))
		return false;
	finish_connecting();
	report_step("disconnecting");
	return !leaves_connections() || count_events_until(&disconnected, "a disconnect");
}

static bool test(void)
{
	return session.server ? run_server() : run_client();
}

static void print_total(const char *label)
{
	say(" %s:%*.2f usec", label, 21 - (int)strlen(label), timing_summary(label).total_us);
}

static void print_average(const char *label)
{
	struct timing_summary times = timing_summary(label);

	if (times.count)
		say(" %s:%*.2f usec avg", label, 21 - (int)strlen(label),
		    times.total_us / (double)times.count);
}

static void print_spread(const char *name, const char *label)
{
	struct timing_summary times = timing_summary(label);

	if (times.count)
		say(" %-11s median %.2f usec, p99 %.2f usec, max %.2f usec", name, times.median_us,
		    times.p99_us, times.max_us);
}

static void print_results(double total_s)
{
	static const char *const totals[] = { "open",    "close",      "PZ create",
					      "PZ free", "EVD create", "EVD free" };
	double count = (double)options.connections;

	say(" DAPL Connection Test Complete.");
	for (size_t i = 0; i < sizeof(totals) / sizeof(totals[0]); i++)
		print_total(totals[i]);
	print_average("EP create");
	print_average("EP free");
	say(" Connections: %8.2f usec, CPS %7.2f Total %4.2f secs, poll_cnt=%ju, Num=%ju",
	    connecting_s * MICROSECONDS / count, count / connecting_s, connecting_s,
	    (uintmax_t)connecting_polls, (uintmax_t)options.connections);
	print_spread("connect:", "connect");
	print_spread("reject:", "reject");
	print_spread("disconnect:", "disconnect");
	print_spread("free:", "EP free");
	say(" TOTAL:     %4.2f sec", total_s);
}

int main(int argc, const char **argv)
{
	const struct option_spec *const tables[] = { session_option_table, option_table,
						     greeting_option_table, NULL };
	double start = clock_now();

	report_begin("dtestcm");
	session.side_channel = SIDE_CHANNEL_ONE_WAY;
	session.never_retries = true;
	session.prepare = prepare;
	session.announce = announce;
	session.test = test;
	if (session_parse_options(argc, argv, tables) && settle_options() && session_run())
		print_results(clock_now() - start);
	free(began);
	return report_end();
}
