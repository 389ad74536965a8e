/* dtest: one connection, its private data, every kind of transfer, and a timed teardown. */
#include "test/dtest/dtest.h"

#include "test/dtest/greeting.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"
#include "tools/lib/unused.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	QUALIFIER = 45248,
	DESCRIPTORS = 3,
	USUAL_SIZE = 4 << 20,
	USUAL_WRITES = 1000,
	USUAL_SIGNAL_EVERY = 10,
	SELF_SIZE = 64 << 10,
	SELF_WRITES = 100,
	MAX_SIZE = 1 << 30,
};

/* A size or count of 0 is one that was not given. */
struct dtest_options options;
struct dtest dtest = { .link = { .messages = DESCRIPTORS, .message_size = DESCRIPTOR_SIZE } };

static bool writes_came_first; /* -B came before -W or -D, and not again after them */

static void choose_ping_pong(void)
{
	options.ping_pong = true;
	writes_came_first = options.writes != 0;
}

static void choose_writes(void)
{
	writes_came_first = false;
}

static void choose_sweep(void)
{
	options.sweep = true;
}

static const struct option_spec option_table[] = {
	{ 'b', "bytes", "N", "bytes in each transfer (4194304)", .number = &options.size, .min = 1,
	  .max = MAX_SIZE },
	{ 'B', "writes", "N", "writes from each side (1000)", .number = &options.writes, .min = 1,
	  .max = INT32_MAX, .then = choose_writes },
	{ 'S', "signal-every", "N", "writes for each completion (10; 1 with -W or -D)",
	  .number = &options.signal_every, .min = 1, .max = INT32_MAX },
	{ 'u', "one-way", NULL, "only the client writes", .flag = &options.one_way },
	{ 'w', "write-only", NULL, "stop after the writes", .flag = &options.write_only },
	{ 'W', "ping-pong", NULL, "RDMA write ping-pong", .flag = &options.ping_pong,
	  .then = choose_ping_pong },
	{ 'D', "check-data", NULL, "validate data: as -W, but echoed and checked",
	  .flag = &options.check_data, .then = choose_ping_pong },
	{ 'a', "all-sizes", NULL, "as -W or -D, for each power of two up to -b",
	  .flag = &options.sweep },
	{ 'i', "increment", "N", "as -W or -D, for each multiple of N up to -b",
	  .number = &options.increment, .max = MAX_SIZE, .then = choose_sweep },
	{ 'p', "poll", NULL, "poll for completions", .flag = &options.poll },
	{ 'c', "cno", NULL, "wait for completions through a CNO", .flag = &options.cno },
	{ 't', "timings", NULL, "print the time of every set-up and teardown step",
	  .flag = &options.timings },
	{ 'd', "delay", "SECONDS", "wait this long before accepting (0)",
	  .number = &session.accept_delay, .max = 86400 },
	{ 'U', "usage", NULL, "the same as --help", .then = options_ask_for_help },
	{ 0 },
};

static void state_terms(void)
{
	char mode[64];

	if (!options.ping_pong)
		snprintf(mode, sizeof(mode), "%s%s", options.write_only ? " -w" : "",
			 options.one_way ? " -u" : "");
	else if (options.increment)
		snprintf(mode, sizeof(mode), " -%c -B %ju -i %ju", options.check_data ? 'D' : 'W',
			 (uintmax_t)options.writes, (uintmax_t)options.increment);
	else
		snprintf(mode, sizeof(mode), " -%c -B %ju%s", options.check_data ? 'D' : 'W',
			 (uintmax_t)options.writes, options.sweep ? " -a" : "");
	snprintf(session.terms, sizeof(session.terms), "dtest%s -b %ju", mode,
		 (uintmax_t)options.size);
}

/* OFA DAPL's dtest takes all of these, and its dtest_suite.sh passes -u and -w beside -D. */
static void note_unused_options(void)
{
	if (options.ping_pong)
		unused_note("one-way write-only", "in the ping-pong of -W and -D");
	if (options.poll)
		unused_note("cno", "with -p");
	if (options.one_way && !options.ping_pong && session_only_serves())
		unused_note("writes signal-every",
			    "at the server with -u, as only the client writes");
	else if (options.signal_every > LINK_REQUESTS / 2)
		say("Note: -S (--signal-every) is lowered to %d, to fit the queue",
		    LINK_REQUESTS / 2);
}

static bool settle_options(void)
{
	if (greeting_options.reject &&
	    !unused_refuse("bytes writes signal-every one-way write-only ping-pong check-data "
			   "all-sizes increment poll cno",
			   "with --reject, which moves no data"))
		return false;
	options.ping_pong |= options.sweep;
	if (!options.signal_every)
		options.signal_every = options.ping_pong ? 1 : USUAL_SIGNAL_EVERY;
	if (!options.size && options.ping_pong && !options.check_data && !options.sweep)
		options.size = 1;
	if (!options.size)
		options.size = common_options.self ? SELF_SIZE : USUAL_SIZE;
	if (!options.writes)
		options.writes = common_options.self ? SELF_WRITES : USUAL_WRITES;
	note_unused_options();
	options.timings |= common_options.self;
	dtest.link.mode = options.poll ? WAIT_POLL : options.cno ? WAIT_CNO : WAIT_BLOCK;
	state_terms();
	greeting_settle_options();
	options_record(option_table);
	return !options.ping_pong || options.increment <= options.size ||
	       fail_usage("-i is larger than -b, which leaves no size to try");
}

static bool prepare(void)
{
	const struct adapter *adapter = &session.adapter;
	size_t size = options.ping_pong ? ping_pong_largest_size() : options.size;
	size_t most = MIN(adapter->limits.max_message_size, adapter->limits.max_rdma_size);

	if (session.server)
		say("%d Running as server - %s v2", getpid(), adapter->name);
	else
		say("%d Running as %s client v2", getpid(), adapter->name);
	say("%d Local Address %s - %s", getpid(), session_address_family(),
	    session_address_words());
	if (!greeting_prepare())
		return false;
	if (greeting_options.reject)
		return true;
	if (size > most)
		return fail("%s moves at most %zu bytes at a time, not %zu", adapter->name, most,
			    size);
	return make_buffer(&session.objects, size, DAT_MEM_PRIV_ALL_FLAG, &dtest.out) &&
	       make_buffer(&session.objects, size, DAT_MEM_PRIV_ALL_FLAG, &dtest.in) &&
	       (options.ping_pong || options.write_only ||
		make_buffer(&session.objects, size, DAT_MEM_PRIV_ALL_FLAG, &dtest.offer));
}

/* Scripts look for either phrase, and OFA DAPL's dtest_suite.sh for one line with "waiting". */
static void announce(void)
{
	say("%d Server is waiting for client connection to send server info. "
	    "Server waiting for connect request on port %jx",
	    getpid(), (uintmax_t)session.qualifier);
}

static bool greet(bool reject)
{
	const struct waiter waiter = session_waiter(WAIT_BLOCK);
	struct link *link = &dtest.link;
	DAT_EVENT outcome;

	report_step("connecting");
	if (session.server && reject)
		return greeting_answer(&waiter, NULL);
	if (!link_open(link))
		return false;
	if (session.server)
		return greeting_answer(&waiter, link->ep) && link_await_established(link);
	say("%d Server Net Address: %s port %jx", getpid(), address_text(&session.peer),
	    (uintmax_t)session.qualifier);
	return link_connect(link, greeting_bytes(), greeting_options.size, &outcome) &&
	       greeting_check_outcome(&outcome, reject);
}

static bool reject_round_trip(void)
{
	if (!greet(true))
		return false;
	say("\n%d REJECTED, as intended, with %ju bytes of private data checked\n", getpid(),
	    (uintmax_t)greeting_options.size);
	return link_close();
}

static bool accept_round_trip(void)
{
	if (!greet(false))
		return false;
	say("\n%d CONNECTED!\n", getpid());
	say("%d Checked %ju bytes of private data", getpid(), (uintmax_t)greeting_options.size);
	return true;
}

/* The two ends must count alike, and OFA DAPL's -W and -D undo a -B that came before them. */
static void count_as_the_peer_does(void)
{
	if (!writes_came_first || session.peer_is_ours)
		return;
	unused_note("writes",
		    "before -W or -D when the peer is OFA DAPL's dtest; put it after them");
	options.writes = USUAL_WRITES;
	options_record(option_table);
}

static bool transfer(void)
{
	count_as_the_peer_does();
	if (options.ping_pong)
		return ping_pong_phase();
	if (!write_phase())
		return false;
	if (options.write_only || !adapter_offers(&session.adapter, "DAT_IB_RDMA_READ"))
		return true;
	return read_phase() && message_phase();
}

static bool test(void)
{
	bool ok = true;

	if (greeting_options.reject || common_options.self)
		ok = reject_round_trip();
	if (ok && !greeting_options.reject)
		ok = accept_round_trip() && link_introduce(&dtest.link, &dtest.in, options.size) &&
		     transfer() && link_end(&dtest.link, !session.server);
	return ok;
}

static void print_timings(void)
{
	const char *label;
	double total = 0;

	say("%s", "");
	for (size_t i = 0; (label = timing_label(i)); i++) {
		double spent = timing_summary(label).total_us;
		char heading[32];

		snprintf(heading, sizeof(heading), "%s:", label);
		say("%d: %-12s%10.2f usec", getpid(), heading, spent);
		total += spent;
	}
	say("%d: %-12s%10.2f usec", getpid(), "TOTAL:", total);
}

static void run(void)
{
	session.side_channel = SIDE_CHANNEL_ONE_WAY;
	session.qualifier = QUALIFIER;
	session.prepare = prepare;
	session.announce = announce;
	session.test = test;

	bool passed = session_run();

	if (passed && options.timings)
		print_timings();
	if (passed || report_failure()->status == STATUS_FAILED)
		say("\n%d: DAPL Test Complete. %s\n", getpid(), passed ? "PASSED" : "FAILED");
}

int main(int argc, const char **argv)
{
	const struct option_spec *const tables[] = { session_option_table, option_table,
						     greeting_option_table, NULL };

	report_begin("dtest");
	if (session_parse_options(argc, argv, tables) && settle_options())
		run();
	return report_end();
}
