/*
 * Mixed, checked traffic and reconnects between two processes of this host, which fail unless
 * their memory, descriptors and threads stay flat.
 *
 * A few veteran connections last the whole run; the others come and go, ending in every way. For
 * each sample the client lets those end, and makes a request that tells the server to sample too.
 */
#include "test/system/storm/crowd.h"
#include "test/system/storm/usage.h"
#include "tools/lib/channel.h"
#include "tools/lib/options.h"
#include "tools/lib/pattern.h"
#include "tools/lib/report.h"
#include "tools/lib/self.h"
#include "tools/lib/timing.h"
#include "tools/lib/wait.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	VETERANS = 4,
	SAMPLES = 40,
	QUARTER = SAMPLES / 4,
	MOST_ROUNDS = 16,
	CONNECTS_A_REOPENING = 100,
	/* The library keeps the memory of some closed adapters, to catch stale handles. */
	WARMING_OPENS = 100,
	BACKLOG = 4096,
	/* The allocator's caches count as in use. */
	HEAP_SLACK_KIB = 128,
	RESIDENT_SLACK_KIB = 512,
	/* The TCP provider touches other buffers on each CPU that a thread visits. */
	RESIDENT_SLACK_A_CPU_KIB = 320,
};

#define SAMPLE_SERIAL 0

static const char *adapter_name;
static uint64_t seconds = 1800, cpu_percent = 5, connections = 32, message_size = 256 << 10;
static uint64_t planted_leak;

static const struct option_spec options[] = {
	{ 'P', "provider", "NAME", "the adapter", .text = &adapter_name },
	{ 't', "seconds", "N", "how long to run", .number = &seconds, .min = 1, .max = INT32_MAX },
	{ 0, "cpu", "PERCENT", "of one core, that the client may use; the server uses as much",
	  .number = &cpu_percent, .min = 1, .max = 100 },
	{ 'c', "connections", "N", "at a time", .number = &connections, .min = VETERANS + 1,
	  .max = 1000 },
	{ 'b', "bytes", "N", "in the longest message", .number = &message_size, .min = 1,
	  .max = 1 << 24 },
	{ 0, "leak", "BYTES", "lose so much at each connect, to show that it is noticed",
	  .number = &planted_leak, .max = 1 << 20 },
	{ 0 },
};

static struct crowd crowd;
static const char *role;
static long heap[SAMPLES + 1], resident[SAMPLES + 1];
static int descriptors, threads;
static int samples;
static DAT_CR_HANDLE sample_request;
static void *volatile lost;

/* The sockets of ended connections close a moment later. */
static bool await_first_counts(void)
{
	double deadline = clock_now() + common_options.timeout;

	while (usage_descriptors() > descriptors || usage_threads() > threads) {
		if (clock_now() > deadline)
			return fail("the %s has %d descriptors and %d threads, up from %d and %d",
				    role, usage_descriptors(), usage_threads(), descriptors,
				    threads);
		if (!wait_seconds(0.005))
			return false;
	}
	return true;
}

static bool sample(void)
{
	if (!samples) {
		descriptors = usage_descriptors();
		threads = usage_threads();
	}
	if (!await_first_counts())
		return false;
	heap[samples] = usage_heap_kib();
	resident[samples] = usage_resident_kib();
	say("%s: sample %d after %" PRIu64 " connections: heap %ld KiB, resident %ld KiB, "
	    "%d descriptors, %d threads",
	    role, samples, crowd.tally.begun, heap[samples], resident[samples], usage_descriptors(),
	    usage_threads());
	samples++;
	return true;
}

static long peak_of_quarter(const long *series, int quarter)
{
	long peak = 0;

	for (int i = 1; i <= QUARTER; i++)
		peak = MAX(peak, series[(quarter - 1) * QUARTER + i]);
	return peak;
}

/* The first quarter of the samples is ignored, because pools and caches fill then. */
static bool is_flat(const char *what, const long *series, long slack)
{
	long early = peak_of_quarter(series, 2), late = peak_of_quarter(series, 4);

	say("%s: %s peaked at %ld KiB in the second quarter and %ld KiB in the last", role, what,
	    early, late);
	return late <= early + slack ||
	       fail("the %s's %s grew by %ld KiB", role, what, late - early);
}

static bool judge(double began)
{
	crowd_report(&crowd, role);
	say("%s: used %.1f%% of a core for %.0f s", role,
	    100 * usage_cpu_seconds() / (clock_now() - began), clock_now() - began);
	return is_flat("heap", heap, HEAP_SLACK_KIB) &&
	       is_flat("resident memory", resident,
		       RESIDENT_SLACK_KIB +
			       RESIDENT_SLACK_A_CPU_KIB * sysconf(_SC_NPROCESSORS_ONLN));
}

static bool check_ending(struct member *member, DAT_EVENT_NUMBER ending)
{
	enum fate fate = member->plan.fate;
	bool is_orderly = fate == FATE_GRACEFUL || fate == FATE_ABRUPT || fate == FATE_SERVER;
	DAT_EVENT_NUMBER wanted = fate == FATE_REJECT ? DAT_CONNECTION_EVENT_PEER_REJECTED
						      : DAT_CONNECTION_EVENT_DISCONNECTED;

	if (fate == FATE_WITHDRAW && ending == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR)
		return true;
	if (ending != wanted)
		return fail("at the %s, with fate %d, %s", role, fate, event_words(ending));
	if (member->plan.rounds == UINT32_MAX)
		return samples > SAMPLES || fail("a veteran connection ended early");
	/* The server's disconnect can flush a question whose answer has already come. */
	uint32_t rounds = member->round + (fate == FATE_SERVER && member->has_message);

	return !is_orderly || rounds == member->plan.rounds ||
	       fail("at the %s, with fate %d, a connection ended after %" PRIu32 " of %" PRIu32
		    " rounds",
		    role, fate, rounds, member->plan.rounds);
}

static bool admit(DAT_CR_HANDLE request, const struct plan *plan)
{
	if (plan->serial == SAMPLE_SERIAL)
		sample_request = request;
	return plan->serial != SAMPLE_SERIAL;
}

static bool serve(int channel)
{
	crowd.backlog = BACKLOG;
	crowd.admit = admit;
	if (!crowd_open(&crowd, adapter_name) ||
	    !channel_send(channel, &crowd.port, sizeof(crowd.port)))
		return false;
	report_started();
	while (samples <= SAMPLES || crowd.live) {
		if (!crowd_turn(&crowd))
			return false;
		if (!sample_request || crowd.live > VETERANS)
			continue;
		if (!sample() || !CALL(dat_cr_reject, sample_request, 0, NULL))
			return false;
		sample_request = NULL;
	}
	return true;
}

static bool await_veterans_alone(void)
{
	while (crowd.live > VETERANS || crowd.connecting)
		if (!crowd_turn(&crowd))
			return false;
	return true;
}

static bool sample_both(void)
{
	if (!await_veterans_alone())
		return false;
	crowd.is_running = false;
	while (crowd.in_round)
		if (!crowd_turn(&crowd))
			return false;
	return crowd_connect(&crowd, (struct plan){ SAMPLE_SERIAL, 1, FATE_REJECT }) &&
	       await_veterans_alone() && sample();
}

static bool open_and_close_another(void)
{
	struct adapter second = { 0 };

	return adapter_open(&second, crowd.adapter.name) &&
	       adapter_close(&second, DAT_CLOSE_GRACEFUL_FLAG);
}

static bool connect_another(void)
{
	struct plan plan = { .serial = crowd.tally.begun + 1 };
	uint8_t dice[2];

	pattern_fill(dice, 0, sizeof(dice), plan.serial);
	plan.rounds = 1 + dice[0] % MOST_ROUNDS;
	plan.fate = dice[1] % FATES;
	if (planted_leak)
		lost = malloc(planted_leak);
	if (plan.serial % CONNECTS_A_REOPENING == 0 && !open_and_close_another())
		return false;
	return crowd_connect(&crowd, plan);
}

static bool churn(double began, double until)
{
	if (!crowd_run(&crowd))
		return false;
	do {
		double rested = began + usage_cpu_seconds() * 100 / (double)cpu_percent;

		if (!wait_seconds(MIN(rested, until) - clock_now()))
			return false;
		while (crowd.idle)
			if (!connect_another())
				return false;
		if (!crowd_turn(&crowd))
			return false;
	} while (clock_now() < until);
	return true;
}

static bool dismiss_veterans(void)
{
	for (size_t i = 0; i < crowd.size; i++)
		if (crowd.members[i].is_live &&
		    !rounds_leave(&crowd.members[i], DAT_CLOSE_GRACEFUL_FLAG))
			return false;
	while (crowd.live)
		if (!crowd_turn(&crowd))
			return false;
	return true;
}

static bool drive(int channel)
{
	if (!channel_receive(channel, &crowd.port, sizeof(crowd.port), "the server's port") ||
	    !crowd_open(&crowd, adapter_name))
		return false;
	report_started();
	memcpy(&crowd.server, &crowd.adapter.address, sizeof(crowd.adapter.address));
	crowd.connect_timeout = (DAT_TIMEOUT)(common_options.timeout * MICROSECONDS);
	for (int i = 0; i < WARMING_OPENS; i++)
		if (!open_and_close_another())
			return false;
	for (uint64_t serial = 1; serial <= VETERANS; serial++)
		if (!crowd_connect(&crowd, (struct plan){ serial, UINT32_MAX, FATE_GRACEFUL }))
			return false;
	double began = clock_now();

	while (sample_both()) {
		if (samples > SAMPLES)
			return dismiss_veterans();
		if (!churn(began, began + (double)seconds * samples / SAMPLES))
			break;
	}
	return false;
}

int main(int argc, const char **argv)
{
	const struct option_spec *const tables[] = { options, NULL };
	double began = clock_now();
	bool is_server;
	int channel;

	report_begin("soak");
	if (!options_parse(argc, argv, "[OPTION...]", tables, NULL))
		return report_end();
	common_options.self = true;
	if (!self_fork(&is_server, &channel))
		return report_end();
	role = is_server ? "server" : "client";
	crowd = (struct crowd){ .size = connections,
				.message_size = message_size,
				.evd_length = 4 * connections,
				.on_ending = check_ending };
	if ((is_server ? serve(channel) : drive(channel)) && judge(began))
		crowd_close(&crowd);
	if (self_join())
		say("PASSED");
	return report_end();
}
