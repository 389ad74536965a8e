/* The performance test: the client times RDMA on memory that the server lends it. */
#include "test/dapltest/area.h"
#include "test/dapltest/listeners.h"
#include "test/dapltest/protocol.h"
#include "test/dapltest/tests.h"
#include "tools/lib/progress.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
	MESSAGES = 2,
	MEBIBYTE = 1 << 20,
	SEND_BUFFER = 4 * MEBIBYTE, /* the most that Linux gives a socket by default */
	ROUND_TRIP_BYTES = 16384,   /* a slow link carries this much in a long round trip */
};

/* In microseconds. */
struct samples {
	uint64_t count;
	double total, min, max;
};

/* The calls of one kind, by whether the thread lost the CPU during them. */
struct calls {
	struct samples undisturbed, switched;
};

struct cpu_ticks {
	double all, idle;
};

struct performance {
	struct link link;
	DAT_EVD_HANDLE requests;
	struct waiter waiter;
	struct buffer memory;
	struct area data, message_in, message_out;
	DAT_RMR_TRIPLET peer_memory;
	uint64_t pipeline;
	bool completes_early;
	uint8_t mark; /* what the server last put in the first byte of its data */
	long switches;
	struct calls posts, reaps;
	struct samples latency;
	double seconds, cpu_percent;
};

static uint64_t pipeline_depth(const struct run *run)
{
	const DAT_IA_ATTR *limits = &run->objects.adapter->limits;
	uint64_t allowed = (uint64_t)MIN(limits->max_dto_per_ep, limits->max_evd_qlen);
	uint64_t wanted = run->command.pipeline;

	if (wanted > allowed)
		say("Note: the adapter allows a pipeline of only %ju", (uintmax_t)allowed);
	return MIN(MIN(wanted ? wanted : allowed, allowed), run->command.iterations);
}

static bool prepare(struct run *run)
{
	const struct operation *operation = run->command.operations;
	struct objects *objects = &run->objects;
	struct performance *test = run->state = make_memory(objects, 1, sizeof(*test));

	if (!test)
		return false;
	test->pipeline = run->is_server ? 1 : pipeline_depth(run);
	test->completes_early =
		operation->kind == RDMA_WRITE && writes_complete_early(objects->adapter);
	test->waiter.mode = run->command.poll ? WAIT_POLL : WAIT_BLOCK;
	test->data =
		run->is_server
			? area_plan(&test->memory, 1, (uint32_t)operation_bytes(operation))
			: area_plan(&test->memory, operation->segments, operation->segment_size);
	test->message_in = area_plan(&test->memory, 1, MEMORY_ENTRY_SIZE);
	test->message_out = area_plan(&test->memory, 1, MEMORY_ENTRY_SIZE);

	const char *obstacle = area_obstacle(objects->adapter, operation->kind, test->data.segments,
					     test->data.segment_size);
	DAT_EP_ATTR attributes =
		area_ep_attributes(objects->adapter, MESSAGES,
				   (DAT_COUNT)MAX(test->pipeline, MESSAGES), test->data.segments);

	if (obstacle)
		return fail("%s", obstacle);
	if (run->is_server)
		attributes.max_rdma_read_in = objects->adapter->limits.max_rdma_read_per_ep_in;
	return memory_claim(objects, test->memory.size) &&
	       make_buffer(objects, test->memory.size, DAT_MEM_PRIV_ALL_FLAG, &test->memory) &&
	       make_link(objects, &attributes, &test->link) &&
	       area_post_receive(&test->message_in, test->link.ep, 0);
}

static bool listen_for_client(struct run *run, uint32_t *first_qualifier)
{
	struct performance *test = run->state;

	return make_evd(&run->objects, MESSAGES, DAT_EVD_CR_FLAG, NULL, &test->requests) &&
	       listeners_make(&run->objects, &(struct listener){ .requests = test->requests }, 1,
			      first_qualifier);
}

static bool send_message(struct performance *test)
{
	return area_post(&test->message_out, test->link.ep, SEND_RECEIVE, NULL, 0) &&
	       wait_completion(&plain_wait, test->link.evds.request, "a message to go", NULL);
}

static bool receive_message(struct performance *test, const struct waiter *waiter, const char *what)
{
	DAT_EVENT event;

	return wait_completion(waiter, test->link.evds.receive, what, &event) &&
	       check_length(&event, MEMORY_ENTRY_SIZE, what);
}

static bool both_are_little_endian(const struct command *command)
{
	return command->client_is_little_endian && command->server_is_little_endian;
}

/*
 * Writes raise no event at their target, so we race with them for a byte that nobody checks. The
 * mark changes, because the client may write any value.
 */
__attribute__((no_sanitize_thread)) static bool writes_are_landing(void *context)
{
	struct performance *test = context;
	volatile uint8_t *target = area_segment(&test->data, 0);
	const bool is_overwritten = *target != test->mark;

	*target = ++test->mark;
	return is_overwritten;
}

/* The client does all the operations twice. An empty write leaves no more trace than a read. */
static struct waiter watch_client(const struct run *run, struct performance *test)
{
	const struct operation *operation = run->command.operations;
	const uint64_t size = operation_bytes(operation), count = run->command.iterations;
	const uint64_t at_once = (uint64_t)run->objects.adapter->limits.max_rdma_read_per_ep_in;

	if (operation->kind == RDMA_WRITE && size) {
		progress_expect(size, false);
		return (struct waiter){ .peer_made_progress = writes_are_landing, .context = test };
	}
	progress_expect(size * MIN(count, at_once), true);
	progress_expect_many_reads(2 * (double)count * (double)MAX(size, ROUND_TRIP_BYTES));
	return plain_wait;
}

static bool lend_memory(const struct run *run, struct performance *test)
{
	const DAT_RMR_TRIPLET memory = area_expose(&test->data);
	DAT_CR_ARRIVAL_EVENT_DATA request;
	DAT_CR_PARAM description;

	encode_memory(area_segment(&test->message_out, 0), both_are_little_endian(&run->command),
		      &memory);
	if (!request_await(&plain_wait, test->requests, &request, &description) ||
	    !request_accept(request.cr_handle, test->link.ep, test->link.evds.connection) ||
	    !send_message(test))
		return false;

	const struct waiter watcher = watch_client(run, test);

	if (!receive_message(test, &watcher, "the client to finish"))
		return false;
	progress_expect_many_reads(0);
	say("Server: Finished performance test.  Detaching.");
	if (!await_end(test->link.evds.connection))
		return false;
	say("Server: Finished performance test.  Exiting.");
	return true;
}

/* Measuring */

static void add_sample(struct samples *samples, double began)
{
	double value = (clock_now() - began) * MICROSECONDS;

	samples->min = samples->count++ ? MIN(samples->min, value) : value;
	samples->max = MAX(samples->max, value);
	samples->total += value;
}

static double mean(const struct samples *samples)
{
	return samples->count ? samples->total / (double)samples->count : 0;
}

static long context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Counting the switches is a system call, so it is done once the clock has been read. */
static void add_call(struct performance *test, struct calls *calls, double began)
{
	struct calls after = *calls;
	long before = test->switches;

	add_sample(&after.undisturbed, began);
	test->switches = context_switches();
	if (test->switches == before)
		calls->undisturbed = after.undisturbed;
	else
		add_sample(&calls->switched, began);
}

/* Counts the whole host, as a software adapter works outside this process. Zero without /proc. */
static struct cpu_ticks cpu_ticks(void)
{
	enum {
		IDLE = 3,
		WAITING_FOR_IO = 4,
		COLUMNS = 8
	};
	struct cpu_ticks ticks = { 0 };
	FILE *file = fopen("/proc/stat", "re");
	char line[256] = "cpu", *next = line + strlen("cpu");

	if (!file)
		return ticks;
	if (fgets(line, sizeof(line), file))
		for (int column = 0; column < COLUMNS; column++) {
			double value = strtod(next, &next);

			ticks.all += value;
			ticks.idle += column == IDLE || column == WAITING_FOR_IO ? value : 0;
		}
	fclose(file);
	return ticks;
}

static bool post(const struct run *run, struct performance *test)
{
	return area_post(&test->data, test->link.ep, run->command.operations->kind,
			 &test->peer_memory, 0);
}

static bool reap(struct performance *test)
{
	return wait_completion(&test->waiter, test->link.evds.request, "a transfer to complete",
			       NULL);
}

static bool await_arrival(struct performance *test)
{
	return !test->completes_early ||
	       (area_post_byte_read(&test->message_in, test->link.ep, &test->peer_memory) &&
		reap(test));
}

static bool measure_bandwidth(const struct run *run, struct performance *test)
{
	const uint64_t count = run->command.iterations;
	const struct cpu_ticks before = cpu_ticks();
	const double start = clock_now();

	report_step("measuring bandwidth");
	test->switches = context_switches();
	for (uint64_t posted = 0, reaped = 0; reaped < count;) {
		bool has_room = posted < count && posted - reaped < test->pipeline;
		double began = clock_now();

		if (!(has_room ? post(run, test) : reap(test)))
			return false;
		add_call(test, has_room ? &test->posts : &test->reaps, began);
		if (has_room)
			posted++;
		else
			report_progress(++reaped, count);
	}
	if (!await_arrival(test))
		return false;
	test->seconds = clock_now() - start;

	const struct cpu_ticks after = cpu_ticks();

	if (after.all > before.all)
		test->cpu_percent =
			100 - 100 * (after.idle - before.idle) / (after.all - before.all);
	return true;
}

static bool measure_latency(const struct run *run, struct performance *test)
{
	report_step("measuring latency");
	for (uint64_t done = 0; done < run->command.iterations; done++) {
		double began = clock_now();

		if (!post(run, test) || !reap(test) || !await_arrival(test))
			return false;
		add_sample(&test->latency, began);
		report_progress(done, run->command.iterations);
	}
	return true;
}

/* Reporting */

static void print_samples(const struct samples *samples)
{
	if (samples->count) {
		say("    Arithmetic mean      : %.2f us", mean(samples));
		say("    maximum              : %.2f us", samples->max);
		say("    minimum              : %.2f us", samples->min);
	}
	say("%s", "");
}

static void print_calls(const char *heading, const char *noun, const struct calls *calls)
{
	say("Time Per %s", heading);
	say("    %ju %s without context switches", (uintmax_t)calls->undisturbed.count, noun);
	print_samples(&calls->undisturbed);
	say("    %ju %s with context switches", (uintmax_t)calls->switched.count, noun);
	print_samples(&calls->switched);
}

static void print_statistics(const struct command *command, const struct performance *test)
{
	static const char rule[] =
		"---------------------------------------------------------------------";
	const struct operation *operation = command->operations;
	const char *name = operation_names[operation->kind];
	const double count = (double)command->iterations, size = (double)operation_bytes(operation);
	const double rate = count / test->seconds;

	say("------------------------- Statistics -------------------------");
	say("    Mode                 : %s", command->poll ? "polling" : "blocking");
	say("    Operation Type       : %s", name);
	say("    Number of Operations : %.0f", count);
	say("    Segment Size         : %u", operation->segment_size);
	say("    Number of Segments   : %u ", operation->segments);
	say("    Pipeline Length      : %ju\n", (uintmax_t)test->pipeline);
	say("    Total Time           : %.2f sec", test->seconds);
	say("    Total Data Exchanged : %.2f MB", count * size / MEBIBYTE);
	say("    CPU Utilization      : %.2f", test->cpu_percent);
	say("    Operation Throughput : %.2f ops/sec", rate);
	say("    Bandwidth            : %.2f MB/sec\n", rate * size / MEBIBYTE);
	say("Latency");
	print_samples(&test->latency);
	print_calls("Post", "posts", &test->posts);
	print_calls("Reap", "reaps", &test->reaps);
	say("NOTE: 1 MB = 1024 KB = 1048576 B \n%s", rule);
	say("raw: %s, %.0f, %u, %u, %ju, %.2f, %.2f, %.2f, %.2f, %.2f, %.2f \n%s", name, count,
	    operation->segment_size, operation->segments, (uintmax_t)test->pipeline,
	    test->cpu_percent, rate, rate * size / MEBIBYTE, mean(&test->latency),
	    mean(&test->posts.undisturbed), mean(&test->reaps.undisturbed), rule);
	RESULTS_FIGURE(
		operation->kind == RDMA_READ ? "rdma_read" : "rdma_write", { "count", count },
		{ "bytes", size }, { "pipeline", (double)test->pipeline },
		{ "total_us", test->seconds * MICROSECONDS }, { "mb_per_s", rate * size / 1e6 },
		{ "latency_us", mean(&test->latency) }, { "cpu_percent", test->cpu_percent });
}

static bool measure(const struct run *run, struct performance *test)
{
	if (!ep_establish(test->link.ep, test->link.evds.connection, &run->first, NULL, 0) ||
	    !receive_message(test, &plain_wait, "the address of the server's memory"))
		return false;
	test->peer_memory =
		decode_memory(area_segment(&test->message_in, 0),
			      both_are_little_endian(&run->command), area_bytes(&test->data));
	detail("Connected; the measurements begin");
	if (!measure_bandwidth(run, test) || !measure_latency(run, test))
		return false;
	report_step("disconnecting");
	if (!send_message(test) ||
	    !CALL(dat_ep_disconnect, test->link.ep, DAT_CLOSE_GRACEFUL_FLAG) ||
	    !await_end(test->link.evds.connection))
		return false;
	print_statistics(&run->command, test);
	return true;
}

/* Writes that have completed early wait in a buffer, which can hold several megabytes. */
static uint64_t unseen_bytes(const struct run *run, const struct performance *test)
{
	const uint64_t size = operation_bytes(run->command.operations);

	return test->completes_early ? MIN(size * run->command.iterations, size + SEND_BUFFER)
				     : size;
}

static bool perform(struct run *run)
{
	const struct operation *operation = run->command.operations;

	report_step("the performance test");
	if (run->is_server)
		return lend_memory(run, run->state);
	progress_expect(unseen_bytes(run, run->state), operation->kind == RDMA_READ);
	return measure(run, run->state);
}

const struct test_steps performance_steps = { prepare, listen_for_client, perform };
