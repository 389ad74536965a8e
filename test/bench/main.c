/* The command line of a contender, and the side channel that keeps its two ends in step. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/bench/bench.h"
#include "tools/lib/address.h"
#include "tools/lib/channel.h"
#include "tools/lib/options.h"
#include "tools/lib/wait.h"

struct settings settings = { .adapter = "tcp-lo", .size = 8, .count = 1, .pairs = 1 };

static const char *host = "127.0.0.1";
static uint64_t port = 20000, milliseconds = 300;
static bool yields;
static int channel = -1;
static unsigned int own_pair;

/* Shared by the processes at one end. */
static struct {
	pthread_barrier_t barrier;
	char items[2 * MAX_PAIRS * MAX_GATHERED];
} * crowd;

static const struct option_spec options[] = {
	{ 's', "server", NULL, "be the server", .flag = &settings.is_server },
	{ 'h', "host", "ADDRESS", "the server's address", .text = &host },
	{ 'P', "adapter", "NAME", "the DAT adapter, or libfabric's provider",
	  .text = &settings.adapter },
	{ 'p', "port", "N", "the first of three ports a pair", .number = &port, .min = 1024,
	  .max = 65000 },
	{ 'b', "size", "N", "bytes in a message", .number = &settings.size, .min = 1,
	  .max = 1 << 26 },
	{ 'n', "count", "N", "objects, threads or bursts", .number = &settings.count, .min = 1,
	  .max = 100000 },
	{ 't', "time", "MS", "how long to measure", .number = &milliseconds, .min = 1,
	  .max = 60000 },
	{ 'w', "wait", NULL, "sleep for completions", .flag = &waiting.sleeps },
	{ 0, "processes", "N", "pairs at once", .number = &settings.pairs, .min = 1,
	  .max = MAX_PAIRS },
	{ 0, "yield", NULL, "yield the CPU after an empty poll", .flag = &yields },
	{ 0 },
};

void give_up(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfail(format, arguments);
	va_end(arguments);
	quick_exit(STATUS_FAILED);
}

static void require(bool succeeded)
{
	if (!succeeded)
		_exit(report_end());
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		give_up("out of memory");
	return memory;
}

void figure(const char *name, double value)
{
	if (!settings.is_server)
		say("%s %.6g", name, value);
}

void rest(double seconds)
{
	struct timespec time = { (time_t)seconds, (long)(fmod(seconds, 1) * 1e9) };

	nanosleep(&time, NULL);
}

void exchange(const void *mine, void *theirs, size_t size)
{
	require(channel_send(channel, mine, size) &&
		channel_receive(channel, theirs, size, "the other end"));
}

uint64_t agree(uint64_t number)
{
	uint64_t theirs;

	exchange(&number, &theirs, sizeof(number));
	return settings.is_server ? theirs : number;
}

void meet(void)
{
	agree(0);
}

void start_together(void)
{
	pthread_barrier_wait(&crowd->barrier);
}

unsigned int gather(const void *mine, void *all, size_t size)
{
	unsigned int client = own_pair, server = settings.pairs + own_pair;
	unsigned int own = settings.is_server ? server : client;

	memcpy(&crowd->items[own * size], mine, size);
	exchange(mine, &crowd->items[(client + server - own) * size], size);
	start_together();
	memcpy(all, crowd->items, 2 * settings.pairs * size);
	start_together();
	return own;
}

static const struct measure *find_measure(const char *name)
{
	for (const struct measure *const *table = stack_measures; name && *table; table++)
		for (const struct measure *measure = *table; measure->name; measure++)
			if (strcmp(measure->name, name) == 0)
				return measure;
	fail_usage("name a measure that this contender has");
	_exit(STATUS_BAD_USAGE);
}

/* The reference can crash, and its peer would then wait for ever. A server ends with its client. */
static void *watch_other_end(void *unused)
{
	struct pollfd hang_up = { channel, POLLRDHUP, 0 };

	while (poll(&hang_up, 1, -1) < 0)
		continue;
	if (!settings.is_server)
		give_up("the server has gone");
	quick_exit(STATUS_PASSED);
	return unused;
}

static void accept_client(uint16_t number)
{
	const struct waiter patient = { .extra_seconds =
						common_options.timeout_given ? 0 : WAIT_FOR_EVER };
	int listener;

	require(channel_listen(number, &listener) &&
		wait_descriptor(&patient, listener, POLLIN, "a client"));
	channel = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	if (channel < 0)
		give_up("cannot accept a client: %m");
}

/* It leaves by quick_exit: what a library does at exit is no part of any measure. */
static noreturn void run(const struct measure *measure, uint16_t first_port)
{
	pthread_t watcher;

	if (settings.is_server)
		accept_client(first_port);
	else if (!measure->is_alone)
		require(channel_connect(settings.server, first_port, &channel));
	if (pthread_create(&watcher, NULL, watch_other_end, NULL))
		give_up("cannot start a thread");
	settings.server.sin_port = htons(first_port + 1);
	report_started();
	report_step("%s", measure->name);
	measure->run();
	if (settings.is_server)
		pthread_join(watcher, NULL);
	quick_exit(STATUS_PASSED);
}

static void prepare_crowd(void)
{
	pthread_barrierattr_t shared;

	crowd = mmap(NULL, sizeof(*crowd), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (crowd == MAP_FAILED)
		give_up("mmap: %s", strerror(errno));
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&crowd->barrier, &shared, settings.pairs);
}

static int run_crowd(const struct measure *measure)
{
	int status, failed = 0;

	for (own_pair = 0; own_pair < settings.pairs; own_pair++) {
		pid_t child = fork();

		if (child < 0)
			give_up("fork: %s", strerror(errno));
		if (child == 0)
			run(measure, port + 3UL * own_pair);
	}
	while (wait(&status) > 0)
		failed |= status != 0;
	return failed;
}

int main(int argc, const char **argv)
{
	const struct option_spec *const tables[] = { options, NULL };
	const char **operands;

	report_begin(program_invocation_short_name);
	/* A polling loop would not notice a request to stop. */
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	require(options_parse(argc, argv, "[OPTION...] MEASURE", tables, &operands) &&
		address_resolve(host, &settings.server));
	const struct measure *measure = find_measure(operands ? operands[0] : NULL);

	settings.seconds = (double)milliseconds / 1000;
	waiting.yields = yields ? YIELD_ALWAYS : YIELD_NEVER;
	prepare_crowd();
	if (settings.pairs == 1)
		run(measure, port);
	return run_crowd(measure);
}
