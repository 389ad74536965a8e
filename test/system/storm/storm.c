/*
 * Many connects at once, then rounds on each, then their endings. It fails if the crowd's ledger
 * is wrong, or if a descriptor or thread outlasts the adapter. Which endings are right depends on
 * what was done to it meanwhile, so it prints how many there were of each kind.
 *
 *	storm -s [OPTION...]	 serves until SIGUSR1, and then until every connection has ended
 *	storm -h HOST [OPTION...]
 */
#include "test/system/storm/crowd.h"
#include "test/system/storm/usage.h"
#include "tools/lib/address.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"
#include "tools/lib/wait.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	PORT = 15900,
	SPARE_DESCRIPTORS = 64,
};

enum halfway {
	GO_ON,
	DIE,
	STOP
};

static struct crowd crowd = { .size = 100, .message_size = 1024, .port = PORT };
static const char *adapter_name, *host;
static uint64_t rounds = 2, connect_ms = 600000, delay_ms, backlog;
static int fate, halfway;
static bool is_server, holds, retries, abandons, stays;
static atomic_bool is_signalled, is_dismissed;

static const struct option_spec options[] = {
	{ 'P', "provider", "NAME", "the adapter", .text = &adapter_name },
	{ 's', "server", NULL, "accept the connections", .flag = &is_server },
	{ 'h', "host", "HOST", "connect to this server, or to the address that it printed",
	  .text = &host },
	{ 'p', "port", "N", "the server's", .number = &crowd.port, .min = 1, .max = UINT16_MAX },
	{ 'c', "connections", "N", "at once", .number = &crowd.size, .min = 1, .max = 1 << 18 },
	{ 'b', "bytes", "N", "in the longest message; the same on both sides",
	  .number = &crowd.message_size, .min = 1, .max = 1 << 24 },
	{ 0, "evd", "N", "the length of the transfer and connection EVDs",
	  .number = &crowd.evd_length, .min = 1, .max = INT32_MAX },
	{ 0, "halfway", "go-on|die|stop", "what to do once half are established",
	  .choice = &halfway },
	{ 0, "backlog", "N", "server: the length of the listener's EVD", .number = &backlog,
	  .min = 1, .max = INT32_MAX },
	{ 0, "delay", "MS", "server: sleep before each accept", .number = &delay_ms, .max = 60000 },
	{ 'r', "rounds", "N", "client: on each connection", .number = &rounds, .max = UINT32_MAX },
	{ 0, "end", FATE_WORDS, "client: how connections end", .choice = &fate },
	{ 0, "patience", "MS", "client: the timeout of a connect", .number = &connect_ms, .min = 1,
	  .max = 4000000 },
	{ 0, "retry", NULL, "client: connect again if refused", .flag = &retries },
	{ 0, "hold", NULL, "client: stay idle until SIGUSR1 once connected", .flag = &holds },
	{ 0, "stay", NULL, "client: keep the adapter open until SIGUSR2", .flag = &stays },
	{ 0, "close", NULL, "client: post one round on each, and close the adapter",
	  .flag = &abandons },
	{ 0 },
};

static void note_signal(int number)
{
	*(number == SIGUSR1 ? &is_signalled : &is_dismissed) = true;
}

static bool count_established(struct member *member)
{
	(void)member;
	if (crowd.tally.established == crowd.size)
		say("all are established");
	if (halfway != GO_ON && crowd.tally.established == crowd.size / 2) {
		say("halfway");
		raise(halfway == DIE ? SIGKILL : SIGSTOP);
	}
	return true;
}

static bool retry(struct member *member, DAT_EVENT_NUMBER ending)
{
	return ending != DAT_CONNECTION_EVENT_NON_PEER_REJECTED ||
	       crowd_connect(&crowd, member->plan);
}

static bool dawdle(DAT_CR_HANDLE request, const struct plan *plan)
{
	(void)request, (void)plan;
	return wait_seconds((double)delay_ms / 1000);
}

static bool await_endings(void)
{
	while (crowd.live)
		if (!crowd_turn(&crowd))
			return false;
	return true;
}

/* ucm's address differs in every process, so a client must be told it. */
static void say_where(void)
{
	const DAT_SOCK_ADDR *address = crowd.adapter.limits.ia_address_ptr;
	char hex[2 * sizeof(crowd.server) + 1] = "";

	for (size_t i = 0; address->sa_family == AF_INET6 && i < sizeof(crowd.server); i++)
		sprintf(hex + 2 * i, "%02x", ((const uint8_t *)address)[i]);
	say("listening%s%s", *hex ? " at " : "", hex);
}

static bool find_server(void)
{
	uint8_t *bytes = (uint8_t *)&crowd.server;

	if (strspn(host, "0123456789abcdef") != 2 * sizeof(crowd.server))
		return address_resolve(host, (struct sockaddr_in *)bytes);
	for (size_t i = 0; i < sizeof(crowd.server); i++)
		bytes[i] = (uint8_t)strtoul((char[]){ host[2 * i], host[2 * i + 1], 0 }, NULL, 16);
	return true;
}

static bool serve(void)
{
	say_where();
	while (!is_signalled)
		if (!crowd_turn(&crowd))
			return false;
	return await_endings();
}

static bool connect_all(void)
{
	double began = clock_now();

	crowd.connect_timeout = (DAT_TIMEOUT)(connect_ms * 1000);
	for (uint64_t serial = 1; serial <= crowd.size; serial++)
		if (!crowd_connect(&crowd, (struct plan){ serial, rounds, fate }))
			return false;
	say("all are asked for");
	while (crowd.connecting)
		if (!crowd_turn(&crowd))
			return false;
	say("the connects took %.2f s", clock_now() - began);
	return true;
}

static bool drive(void)
{
	if (!find_server() || !connect_all())
		return false;
	while (holds && !is_signalled && crowd.live)
		if (!crowd_turn(&crowd))
			return false;
	double began = clock_now();

	if (!crowd_run(&crowd))
		return false;
	say("running");
	if (abandons)
		return true;
	if (!await_endings())
		return false;
	say("the rounds and endings took %.2f s", clock_now() - began);
	while (stays && !is_dismissed)
		if (!crowd_turn(&crowd))
			return false;
	return true;
}

static bool close_adapter(void)
{
	double began = clock_now();

	if (!(abandons ? crowd_abandon(&crowd) : crowd_close(&crowd)))
		return false;
	say("the close took %.0f ms", (clock_now() - began) * 1000);
	return true;
}

/* A thread is still listed for a moment after it has been joined. */
static bool is_single_threaded(void *unused)
{
	(void)unused;
	return usage_threads() == 1;
}

static bool run(void)
{
	struct adapter first = { 0 };

	if (is_server == (host != NULL))
		return fail_usage("give either -s or -h");
	if (!usage_allow_descriptors(crowd.size + SPARE_DESCRIPTORS))
		return fail("the limit on descriptors is too low (ulimit -Hn)");
	/* librdmacm keeps what its first use opens. */
	if (!adapter_open(&first, adapter_name) || !adapter_close(&first, DAT_CLOSE_ABRUPT_FLAG))
		return false;
	int descriptors = usage_descriptors();

	crowd.backlog = !is_server ? 0 : backlog ? backlog : crowd.size;
	crowd.evd_length = crowd.evd_length ? crowd.evd_length : 4 * crowd.size;
	crowd.on_established = count_established;
	crowd.on_ending = retries ? retry : NULL;
	crowd.admit = dawdle;
	if (!crowd_open(&crowd, adapter_name))
		return false;
	report_started();
	bool is_done = is_server ? serve() : drive();

	crowd_report(&crowd, is_server ? "server" : "client");
	return is_done && close_adapter() &&
	       wait_until(&(struct waiter){ 0 }, is_single_threaded, NULL, "the threads to end") &&
	       (usage_descriptors() == descriptors ||
		fail("%d descriptors were leaked", usage_descriptors() - descriptors));
}

int main(int argc, const char **argv)
{
	const struct option_spec *const tables[] = { options, NULL };

	report_begin("storm");
	signal(SIGUSR1, note_signal);
	signal(SIGUSR2, note_signal);
	if (options_parse(argc, argv, "-s | -h HOST [OPTION...]", tables, NULL) && run())
		say("PASSED");
	return report_end();
}
