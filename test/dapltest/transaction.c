/*
 * The transaction test. Each thread runs the list of operations on all of its endpoints (lanes) in
 * step. One receive is always posted on each lane, so a lost peer shows as a flush.
 */
#include "test/dapltest/area.h"
#include "test/dapltest/listeners.h"
#include "test/dapltest/protocol.h"
#include "test/dapltest/tests.h"
#include "tools/lib/pattern.h"
#include "tools/lib/progress.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* A lane has an area for each operation, and these. A receive's cookie is its area's number. */
enum {
	TABLE_IN = MAX_OPERATIONS,
	TABLE_OUT,
	SYNC_IN,
	SYNC_OUT,
	AREAS
};

enum {
	TABLE_SIZE = MAX_OPERATIONS * MEMORY_ENTRY_SIZE,
	SYNC_SIZE = 64,
	OTHER_MESSAGES = 3 /* the table and two syncs */
};

static const char GREETING[] = "DAPL and RDMA rule! Test 4321.";

struct lane {
	DAT_EP_HANDLE ep;
	struct buffer memory;
	struct area areas[AREAS];
	DAT_RMR_TRIPLET peer_memory[MAX_OPERATIONS];
};

struct worker {
	const struct run *run;
	size_t number;
	pthread_t thread;
	struct evds evds;
	DAT_EVD_HANDLE requests;
	struct waiter waiter;
	struct lane *lanes;
	size_t width;
	size_t arrived[AREAS]; /* receives that have completed and are not yet accounted for */
	size_t unreaped;
	double began, ended;
};

struct transaction {
	struct worker *workers;
	struct lane *lanes;
	struct partner partner;
	atomic_bool failed; /* stops the other workers */
};

static bool is_ours(const struct run *run, const struct operation *operation)
{
	return operation->by_server == run->is_server;
}

static bool is_incoming(const struct run *run, const struct operation *operation)
{
	return operation->kind == SEND_RECEIVE && !is_ours(run, operation);
}

static bool is_rdma_target(const struct run *run, const struct operation *operation)
{
	return operation->kind != SEND_RECEIVE && !is_ours(run, operation);
}

static bool is_source(const struct run *run, const struct operation *operation)
{
	return is_ours(run, operation) != (operation->kind == RDMA_READ);
}

/* Setting up */

static void plan_lane(const struct run *run, struct lane *lane)
{
	struct buffer *memory = &lane->memory;

	for (uint32_t i = 0; i < run->command.operation_count; i++) {
		const struct operation *operation = &run->command.operations[i];

		/* RDMA gathers into, or scatters from, one piece of the target's memory. */
		if (is_rdma_target(run, operation))
			lane->areas[i] = area_plan(memory, 1, (uint32_t)operation_bytes(operation));
		else
			lane->areas[i] =
				area_plan(memory, operation->segments, operation->segment_size);
	}
	for (int i = TABLE_IN; i < AREAS; i++)
		lane->areas[i] = area_plan(memory, 1, i < SYNC_IN ? TABLE_SIZE : SYNC_SIZE);
}

static bool post_first_receives(const struct run *run, const struct lane *lane)
{
	bool ok = area_post_receive(&lane->areas[TABLE_IN], lane->ep, TABLE_IN) &&
		  area_post_receive(&lane->areas[SYNC_IN], lane->ep, SYNC_IN);

	for (uint32_t i = 0; ok && i < run->command.operation_count; i++)
		if (is_incoming(run, &run->command.operations[i]))
			ok = area_post_receive(&lane->areas[i], lane->ep, i);
	return ok;
}

static bool prepare_worker(struct run *run, struct worker *worker, uint32_t segments)
{
	const struct command *command = &run->command;
	struct objects *objects = &run->objects;
	size_t depth = command->operation_count + OTHER_MESSAGES;
	DAT_EP_ATTR attributes =
		area_ep_attributes(objects->adapter, (DAT_COUNT)depth, (DAT_COUNT)depth, segments);

	worker->waiter.mode = command->poll ? WAIT_POLL : command->use_cno ? WAIT_CNO : WAIT_BLOCK;
	if ((worker->waiter.mode == WAIT_CNO && !make_cno(objects, &worker->waiter.cno)) ||
	    !make_evds(objects, depth, depth, worker->width, worker->waiter.cno, &worker->evds) ||
	    (run->is_server &&
	     !make_evd(objects, worker->width + 1, DAT_EVD_CR_FLAG, NULL, &worker->requests)))
		return false;
	for (struct lane *lane = worker->lanes; lane < worker->lanes + worker->width; lane++)
		if (!make_buffer(objects, lane->memory.size, DAT_MEM_PRIV_ALL_FLAG,
				 &lane->memory) ||
		    !make_ep(objects, &worker->evds, NULL, &attributes, &lane->ep) ||
		    !post_first_receives(run, lane))
			return false;
	return true;
}

/* Also finds the most segments that any of our areas has. */
static bool check_adapter(const struct run *run, const struct lane *lane, uint32_t *segments)
{
	for (uint32_t i = 0; i < run->command.operation_count; i++) {
		const struct area *area = &lane->areas[i];
		const char *obstacle =
			area_obstacle(run->objects.adapter, run->command.operations[i].kind,
				      area->segments, area->segment_size);

		if (obstacle)
			return fail("%s", obstacle);
		*segments = MAX(*segments, area->segments);
	}
	return true;
}

static bool prepare(struct run *run)
{
	const size_t threads = run->command.threads, width = run->command.endpoints;
	struct transaction *test = run->state = make_memory(&run->objects, 1, sizeof(*test));
	uint32_t segments = 1;

	if (!test)
		return false;
	test->workers = make_memory(&run->objects, threads, sizeof(*test->workers));
	test->lanes = make_memory(&run->objects, threads * width, sizeof(*test->lanes));
	if (!test->workers || !test->lanes)
		return false;
	for (size_t i = 0; i < threads * width; i++)
		plan_lane(run, &test->lanes[i]);

	bool ok = check_adapter(run, test->lanes, &segments) &&
		  memory_claim(&run->objects, (uint64_t)test->lanes->memory.size * threads * width);

	for (size_t i = 0; ok && i < threads; i++) {
		test->workers[i] = (struct worker){
			.run = run, .number = i, .lanes = &test->lanes[i * width], .width = width
		};
		ok = prepare_worker(run, &test->workers[i], segments);
	}
	return ok;
}

static bool listen_for_lanes(struct run *run, uint32_t *first_qualifier)
{
	const struct transaction *test = run->state;
	size_t count = run->command.threads * run->command.endpoints;
	struct listener *listeners = make_memory(&run->objects, count, sizeof(*listeners));

	if (!listeners)
		return false;
	for (size_t i = 0; i < count; i++) {
		listeners[i].requests = test->workers[i / run->command.endpoints].requests;
		listeners[i].reserved = run->command.reserve ? test->lanes[i].ep : NULL;
	}
	return listeners_make(&run->objects, listeners, count, first_qualifier);
}

/* Moving data */

static bool reap(struct worker *worker)
{
	for (; worker->unreaped > 0; worker->unreaped--)
		if (!wait_completion(&worker->waiter, worker->evds.request,
				     "a transfer to complete", NULL))
			return false;
	return true;
}

/* One lane's next message may come before another's last, so they are counted as they come. */
static bool receive(struct worker *worker, size_t area, size_t count)
{
	while (worker->arrived[area] < count) {
		DAT_EVENT event;

		if (!wait_completion(&worker->waiter, worker->evds.receive, "a message", &event))
			return false;

		uint64_t cookie = completion_of(&event)->user_cookie.as_64;

		if (cookie >= AREAS)
			return fail("a receive completed with a cookie that was never posted");
		if (!check_length(&event, area_bytes(&worker->lanes->areas[cookie]), "a message"))
			return false;
		worker->arrived[cookie]++;
	}
	worker->arrived[area] -= count;
	return true;
}

static bool post_receives(struct worker *worker, size_t area)
{
	for (const struct lane *lane = worker->lanes; lane < worker->lanes + worker->width; lane++)
		if (!area_post_receive(&lane->areas[area], lane->ep, area))
			return false;
	return true;
}

static bool post(struct worker *worker, const struct lane *lane, size_t area,
		 enum operation_kind kind)
{
	worker->unreaped++;
	return area_post(&lane->areas[area], lane->ep, kind,
			 kind == SEND_RECEIVE ? NULL : &lane->peer_memory[area], area);
}

static bool post_on_all(struct worker *worker, size_t area, enum operation_kind kind)
{
	for (const struct lane *lane = worker->lanes; lane < worker->lanes + worker->width; lane++)
		if (!post(worker, lane, area, kind))
			return false;
	return true;
}

/* A client gets the time at which the server had done all before this, and nothing after it. */
static bool synchronise(struct worker *worker, double *when)
{
	if (!worker->run->is_server && !receive(worker, SYNC_IN, worker->width))
		return false;
	*when = clock_now();
	return post_on_all(worker, SYNC_OUT, SEND_RECEIVE) && reap(worker) &&
	       (!worker->run->is_server || receive(worker, SYNC_IN, worker->width));
}

/* Connecting */

/* A table is written in the byte order of its reader. */
static bool send_table(struct worker *worker, struct lane *lane)
{
	const struct run *run = worker->run;
	const struct command *command = &run->command;
	bool order = run->is_server ? command->client_is_little_endian
				    : command->server_is_little_endian;

	for (size_t i = 0; i < command->operation_count; i++) {
		const DAT_RMR_TRIPLET memory = area_expose(&lane->areas[i]);

		if (is_rdma_target(run, &command->operations[i]))
			encode_memory(area_segment(&lane->areas[TABLE_OUT], 0) +
					      i * MEMORY_ENTRY_SIZE,
				      order, &memory);
	}
	return post(worker, lane, TABLE_OUT, SEND_RECEIVE) && reap(worker);
}

static bool receive_table(struct worker *worker, struct lane *lane)
{
	const uint8_t *table = area_segment(&lane->areas[TABLE_IN], 0);

	if (!receive(worker, TABLE_IN, 1))
		return false;
	for (size_t i = 0; i < worker->run->command.operation_count; i++)
		lane->peer_memory[i] =
			decode_memory(table + i * MEMORY_ENTRY_SIZE, HOST_IS_LITTLE_ENDIAN,
				      area_bytes(&lane->areas[i]));
	return true;
}

static bool accept_lane(struct worker *worker, struct lane *lane)
{
	const size_t size = strlen(GREETING);
	DAT_CR_ARRIVAL_EVENT_DATA request;
	DAT_CR_PARAM description;

	if (!request_await(&plain_wait, worker->requests, &request, &description))
		return false;
	if ((size_t)description.private_data_size < size ||
	    memcmp(description.private_data, GREETING, size) != 0) {
		dat_cr_reject(request.cr_handle, 0, NULL);
		return fail("the private data of the connection request is corrupt");
	}
	return request_accept(request.cr_handle, worker->run->command.reserve ? NULL : lane->ep,
			      worker->evds.connection) &&
	       receive_table(worker, lane) && send_table(worker, lane);
}

static bool connect_lane(struct worker *worker, struct lane *lane)
{
	struct target target = worker->run->first;

	target.qualifier += worker->number * worker->width + (size_t)(lane - worker->lanes);
	return ep_establish(lane->ep, worker->evds.connection, &target, GREETING,
			    strlen(GREETING)) &&
	       send_table(worker, lane) && receive_table(worker, lane);
}

static bool connect_lanes(struct worker *worker)
{
	report_step("connecting the test's endpoints");
	for (struct lane *lane = worker->lanes; lane < worker->lanes + worker->width; lane++)
		if (!(worker->run->is_server ? accept_lane : connect_lane)(worker, lane))
			return false;
	return true;
}

/* The client sends last, so it is the one to know that both ends are done. */
static bool disconnect_lanes(struct worker *worker)
{
	bool ok = true;

	report_step("disconnecting");
	for (size_t i = 0; ok && !worker->run->is_server && i < worker->width; i++)
		ok = CALL(dat_ep_disconnect, worker->lanes[i].ep, DAT_CLOSE_GRACEFUL_FLAG);
	for (size_t i = 0; ok && i < worker->width; i++)
		ok = await_end(worker->evds.connection);
	return ok;
}

/* Validation: every byte is the number of the iteration. */

static uint32_t validated_operations(const struct command *command)
{
	return command->validate ? command->operation_count - VALIDATION_OPERATIONS : 0;
}

static void fill_sources(const struct worker *worker, uint64_t iteration)
{
	const struct command *command = &worker->run->command;

	for (const struct lane *lane = worker->lanes; lane < worker->lanes + worker->width; lane++)
		for (uint32_t i = 0; i < validated_operations(command); i++) {
			const struct area *area = &lane->areas[i];

			if (!is_source(worker->run, &command->operations[i]))
				continue;
			for (uint32_t segment = 0; segment < area->segments; segment++)
				memset(area_segment(area, segment), (uint8_t)iteration,
				       area->segment_size);
		}
}

static bool holds_only(const uint8_t *bytes, size_t size, uint8_t value)
{
	return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static bool check_sink(const struct worker *worker, const struct lane *lane, uint32_t number,
		       uint64_t iteration)
{
	const struct operation *operation = &worker->run->command.operations[number];
	const struct area *area = &lane->areas[number];
	char what[160];

	for (uint32_t segment = 0; segment < area->segments; segment++) {
		const uint8_t *bytes = area_segment(area, segment);

		if (holds_only(bytes, area->segment_size, (uint8_t)iteration))
			continue;
		snprintf(what, sizeof(what),
			 "in iteration %ju on endpoint %zu, segment %u of operation %u (%s %s)",
			 (uintmax_t)iteration,
			 worker->number * worker->width + (size_t)(lane - worker->lanes) + 1,
			 segment + 1, number + 1, operation->by_server ? "server" : "client",
			 operation_names[operation->kind]);
		if (!pattern_check_constant(what, bytes, area->segment_size, (uint8_t)iteration))
			return false;
	}
	return area_check_gaps(area, "a transfer");
}

static bool validate(const struct worker *worker, uint64_t iteration)
{
	const struct command *command = &worker->run->command;

	for (const struct lane *lane = worker->lanes; lane < worker->lanes + worker->width; lane++)
		for (uint32_t i = 0; i < validated_operations(command); i++)
			if (!is_source(worker->run, &command->operations[i]) &&
			    !check_sink(worker, lane, i, iteration))
				return false;
	fill_sources(worker, iteration + 1);
	return true;
}

/* The appended messages stay zeros here, but OFA DAPL's dapltest makes no promise about its own. */
static bool check_appended(const struct worker *worker, uint32_t number)
{
	const struct run *run = worker->run;

	if (!run->command.validate || !run->peer_is_ours ||
	    number < validated_operations(&run->command))
		return true;
	for (const struct lane *lane = worker->lanes; lane < worker->lanes + worker->width;
	     lane++) {
		const struct area *area = &lane->areas[number];

		if (!holds_only(area_segment(area, 0), area->segment_size, 0))
			return pattern_check_constant("a message that -V appends",
						      area_segment(area, 0), area->segment_size, 0);
	}
	return true;
}

/* Running */

static bool run_operation(struct worker *worker, uint32_t number, bool last_time)
{
	const struct operation *operation = &worker->run->command.operations[number];

	if (is_ours(worker->run, operation))
		return post_on_all(worker, number, operation->kind) &&
		       (operation->reap_late || reap(worker));
	return !is_incoming(worker->run, operation) ||
	       (receive(worker, number, worker->width) && check_appended(worker, number) &&
		reap(worker) && (last_time || post_receives(worker, number)));
}

static bool run_iteration(struct worker *worker, uint64_t iteration)
{
	const struct command *command = &worker->run->command;
	/* Each side checks just after it has received one of the appended messages. */
	uint32_t check_after = validated_operations(command) + worker->run->is_server;
	bool last = iteration == command->iterations;

	if (last && !post_receives(worker, SYNC_IN))
		return false;
	for (uint32_t i = 0; i < command->operation_count; i++)
		if (!run_operation(worker, i, last) ||
		    (command->validate && i == check_after && !validate(worker, iteration)))
			return false;
	return true;
}

/* The server's last sync follows our sends, but not any write that comes after them. */
static bool await_trailing_write(struct worker *worker)
{
	const struct run *run = worker->run;
	const struct operation *operations = run->command.operations;
	size_t last = run->command.operation_count - 1;

	if (run->is_server || !writes_complete_early(run->objects.adapter))
		return true;
	/* The client always has a send, so this ends. */
	while (operations[last].by_server ||
	       (operations[last].kind == RDMA_WRITE && !operation_bytes(&operations[last])))
		last--;
	if (operations[last].kind != RDMA_WRITE)
		return true;
	for (const struct lane *lane = worker->lanes; lane < worker->lanes + worker->width;
	     lane++) {
		worker->unreaped++;
		if (!area_post_byte_read(&lane->areas[TABLE_IN], lane->ep,
					 &lane->peer_memory[last]))
			return false;
	}
	return reap(worker);
}

/* Every endpoint may have one under way, on the one link. */
static void expect_an_iteration(const struct command *command)
{
	uint64_t bytes = 0;
	bool has_read = false;

	for (uint32_t i = 0; i < command->operation_count; i++) {
		bytes += operation_bytes(&command->operations[i]);
		has_read |= command->operations[i].kind == RDMA_READ;
	}
	progress_expect(bytes * command->threads * command->endpoints, has_read);
}

static bool run_iterations(struct worker *worker)
{
	const struct transaction *test = worker->run->state;
	uint64_t iterations = worker->run->command.iterations;

	report_step("the transaction test");
	fill_sources(worker, 1);
	expect_an_iteration(&worker->run->command);
	if (!synchronise(worker, &worker->began))
		return false;
	detail("Thread %zu has connected and begins", worker->number + 1);
	for (uint64_t iteration = 1; iteration <= iterations; iteration++) {
		if (test->failed || !run_iteration(worker, iteration))
			return false;
		if (worker->number == 0 && !worker->run->is_server)
			report_progress(iteration, iterations);
	}
	return await_trailing_write(worker) && synchronise(worker, &worker->ended);
}

static void *run_worker(void *argument)
{
	struct worker *worker = argument;
	struct transaction *test = worker->run->state;

	report_peer(worker->run->peer);
	progress_note_partner(&test->partner);
	if (connect_lanes(worker) && run_iterations(worker) && disconnect_lanes(worker))
		return NULL;
	test->failed = true;
	return NULL;
}

static void print_traffic(const char *heading, const char *name, double count, double bytes,
			  double seconds)
{
	say("Total %-11s: %10.2f MB - %10.2f MB/Sec", heading, bytes / 1e6, bytes / 1e6 / seconds);
	RESULTS_FIGURE(name, { "count", count }, { "total_bytes", bytes },
		       { "total_us", seconds * MICROSECONDS },
		       { "mb_per_s", bytes / 1e6 / seconds });
}

static void print_statistics(const struct run *run, const struct worker *workers)
{
	enum {
		RECEIVED = SEND_RECEIVE + 1
	};
	const struct command *command = &run->command;
	double began = workers->began, ended = workers->ended;
	double count[RECEIVED + 1] = { 0 }, bytes[RECEIVED + 1] = { 0 };
	double times = (double)(command->iterations * command->threads * command->endpoints);

	for (size_t i = 1; i < command->threads; i++) {
		began = MIN(began, workers[i].began);
		ended = MAX(ended, workers[i].ended);
	}
	for (uint32_t i = 0; i < command->operation_count; i++) {
		const struct operation *operation = &command->operations[i];
		int column = is_incoming(run, operation) ? RECEIVED : (int)operation->kind;

		count[column] += times;
		bytes[column] += times * (double)operation_bytes(operation);
	}

	double seconds = ended - began, total = times * command->operation_count;

	say("----- Stats ---- : %ju threads, %ju EPs", (uintmax_t)command->threads,
	    (uintmax_t)command->endpoints);
	say("Total WQE        : %10.2f WQE/Sec", total / seconds);
	say("Total Time       : %10.2f sec", seconds);
	RESULTS_FIGURE("transaction", { "count", total }, { "total_us", seconds * MICROSECONDS },
		       { "operations_per_s", total / seconds });
	print_traffic("Send", "transaction_send", count[SEND_RECEIVE], bytes[SEND_RECEIVE],
		      seconds);
	print_traffic("Recv", "transaction_receive", count[RECEIVED], bytes[RECEIVED], seconds);
	print_traffic("RDMA Read", "transaction_read", count[RDMA_READ], bytes[RDMA_READ], seconds);
	print_traffic("RDMA Write", "transaction_write", count[RDMA_WRITE], bytes[RDMA_WRITE],
		      seconds);
}

static bool perform(struct run *run)
{
	struct transaction *test = run->state;
	size_t started = 0;

	test->partner = progress_partner();
	for (; started < run->command.threads; started++) {
		struct worker *worker = &test->workers[started];
		int error = pthread_create(&worker->thread, NULL, run_worker, worker);

		if (error) {
			fail("cannot start a thread: %s", strerror(error));
			test->failed = true;
			break;
		}
	}
	for (size_t i = 0; i < started; i++)
		pthread_join(test->workers[i].thread, NULL);
	if (test->failed)
		return false;
	if (run->is_server)
		say("Server: Transaction Test Finished for this client");
	else if (!run->quiet)
		print_statistics(run, test->workers);
	return true;
}

const struct test_steps transaction_steps = { prepare, listen_for_lanes, perform };
