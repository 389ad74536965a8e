/*
 * The test matrix. This process never opens an adapter: it forks a worker to run the cases, and
 * under --self a server, and watches them. After a case fails, hangs or crashes, they are replaced
 * and the run goes on with the next.
 */
#include "test/dapltest/client.h"
#include "test/dapltest/dapltest.h"
#include "test/dapltest/matrix_report.h"
#include "test/dapltest/matrix_session.h"
#include "test/dapltest/settings.h"
#include "tools/lib/held.h"
#include "tools/lib/options.h"
#include "tools/lib/paths.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	POLL_MILLISECONDS = 10,
	HUNG = -1, /* in place of a wait status */
};

static const double TEARDOWN_SECONDS = 5;

/* Shared with the worker, which alone writes to it for as long as it lives. */
static struct shared {
	_Atomic double alive_at;
	atomic_bool introduced; /* the next three are filled in */
	char adapter[DAT_NAME_MAX_LENGTH], peer[64];
	struct adapter_attributes attributes;
	atomic_size_t begun, finished; /* cases */
	_Atomic double begun_at;
	struct paths paths;
	struct case_result results[MAX_CASES];
} * shared;

static struct plan plan;

/* The worker */

static void introduce(const struct client *client)
{
	if (shared->introduced)
		return;
	memcpy(shared->adapter, client->adapter.name, sizeof(shared->adapter));
	memcpy(shared->peer, client->peer, sizeof(shared->peer));
	adapter_copy_attributes(&client->adapter, &shared->attributes);
	shared->introduced = true;
	say("Running %zu case%s on %s with %s, seed %ju", plan.count, plan.count == 1 ? "" : "s",
	    shared->adapter, shared->peer, (uintmax_t)settings.seed);
}

static bool begin_session(struct client *client, int channel)
{
	if (!client_open(client, channel))
		return false;
	introduce(client);
	shared->alive_at = clock_now();
	return client_ask_for_matrix(client);
}

static void run_case(struct client *client, const struct matrix_case *spec,
		     struct case_result *result)
{
	if (spec->family == FAMILY_DATAGRAM && !client->server_has_datagrams)
		*result = (struct case_result){ VERDICT_SKIPPED,
						.server = "its dapltest has no datagram cases" };
	else
		session_run_case(&client->control, &client->server, spec,
				 case_seed(spec, (uint32_t)settings.seed), result,
				 &shared->alive_at);
}

/* The library logs a connect that times out, or is withdrawn late, even if a case asks for that. */
static bool gives_up(const struct matrix_case *spec)
{
	return spec->family == FAMILY_CONNECTION &&
	       (spec->values[AXIS_OUTCOME] == OUTCOME_TIMEOUT ||
		spec->values[AXIS_OUTCOME] == OUTCOME_CANCEL);
}

/* Returns whether the session came to its end. */
static bool run_cases(struct client *client)
{
	for (size_t i = shared->finished; i < plan.count; i++) {
		struct case_result *result = &shared->results[i];

		shared->begun_at = clock_now();
		shared->begun = i + 1;
		if (gives_up(&plan.cases[i]))
			held_begin(HELD_STDERR);
		run_case(client, &plan.cases[i], result);
		held_end(result->verdict == VERDICT_FAILED ? NULL : held_is_no_failed_connect,
			 NULL);
		if (result->verdict == VERDICT_FAILED && (report_interrupted() || report_failure()))
			return false;
		shared->finished = i + 1;
		if (result->verdict == VERDICT_FAILED)
			return false;
	}
	report_started();
	return session_end(&client->control);
}

static void work(int channel)
{
	struct client client = { 0 };

	paths_count_in(&shared->paths);

	bool began = begin_session(&client, channel);

	/* After a failed case, nothing more is asked of the library. */
	if (began && !run_cases(&client) && !report_interrupted())
		return;
	shared->alive_at = clock_now();
	if (began && channel >= 0 && !report_interrupted() && control_close(&client.control))
		client_ask_to_quit(&client);
	shared->alive_at = clock_now();
	client_close(&client);
}

/* The watcher */

/* The child closes the other end of the channel. Returns -1 on failure. */
static pid_t spawn(void (*job)(int channel), int channel, int other_end)
{
	fflush(NULL);

	pid_t parent = getpid(), child = fork();

	if (child < 0)
		fail("cannot start a process: %s", strerror(errno));
	if (child != 0)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (other_end >= 0)
		close(other_end);
	if (getppid() == parent)
		job(channel);
	fflush(stdout);
	_exit(STATUS_PASSED); /* failures are reported through shared memory */
}

static pid_t spawn_worker(int channel, int other_end)
{
	held_share();
	return spawn(work, channel, other_end);
}

static void stop(pid_t child)
{
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void tell_of_finished_cases(void)
{
	static size_t told;

	for (size_t finished = shared->finished; told < finished; told++) {
		const struct case_result *result = &shared->results[told];

		if (result->verdict == VERDICT_FAILED)
			remark("FAIL %s, with %s: %s", case_name(&plan.cases[told]), shared->peer,
			       result_words(result));
		else
			detail("%s %s", result->verdict == VERDICT_PASSED ? "ok  " : "skip",
			       case_name(&plan.cases[told]));
	}
	report_progress(told, plan.count);
}

/* Returns the child's wait status, or HUNG once it has been killed. */
static int watch(pid_t child)
{
	double deadline = WAIT_FOR_EVER;
	int status = 0;

	shared->alive_at = clock_now();
	while (waitpid(child, &status, WNOHANG) == 0) {
		tell_of_finished_cases();
		if (report_interrupted())
			deadline = MIN(deadline, clock_now() + TEARDOWN_SECONDS);
		if (session_has_hung(shared->alive_at) || clock_now() > deadline) {
			stop(child);
			return HUNG;
		}
		poll(NULL, 0, POLL_MILLISECONDS);
	}
	return status;
}

static const char *status_words(int status)
{
	static char words[96];

	if (status == HUNG)
		return "hung: a call did not return, and the process was killed";
	if (WIFSIGNALED(status))
		snprintf(words, sizeof(words), "the process ended with: %s",
			 strsignal(WTERMSIG(status)));
	else
		snprintf(words, sizeof(words), "the process exited with status %d",
			 WEXITSTATUS(status));
	return words;
}

/* The case that the worker was in has failed, unless the whole run is being stopped. */
static void close_unfinished_case(int status)
{
	struct case_result *result = &shared->results[shared->finished];

	if (report_interrupted() || report_failure()) {
		*result = (struct case_result){ 0 };
		return;
	}
	if (!result->client[0])
		snprintf(result->client, sizeof(result->client), "%s", status_words(status));
	result->verdict = VERDICT_FAILED;
	result->seconds = clock_now() - shared->begun_at;
	shared->finished++;
}

/* Returns whether the worker ended its session, so that a server of ours is on its way out. */
static bool watch_worker(pid_t worker)
{
	const size_t first = shared->finished;
	int status = watch(worker);

	held_unshare();
	if (shared->begun > 0)
		report_started();
	if (shared->begun > shared->finished)
		close_unfinished_case(status);
	else if (status != 0)
		fail("the client, outside any case: %s", status_words(status));
	tell_of_finished_cases();
	return report_interrupted() ||
	       (!report_failure() && shared->finished > first &&
		shared->results[shared->finished - 1].verdict != VERDICT_FAILED);
}

static void run_against_own_server(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
		fail("cannot make a socket pair: %s", strerror(errno));
		return;
	}

	pid_t server = spawn(server_run, ends[0], ends[1]);
	pid_t worker = server < 0 ? -1 : spawn_worker(ends[1], ends[0]);

	close(ends[0]);
	close(ends[1]);
	if (worker >= 0 && watch_worker(worker)) {
		int status = watch(server);

		if (status != 0)
			fail("the server, after the last case: %s", status_words(status));
	} else if (server >= 0) {
		stop(server);
	}
}

static void run_against_named_server(void)
{
	pid_t worker = spawn_worker(-1, -1);

	if (worker >= 0)
		watch_worker(worker);
}

static void take_introduction(void)
{
	settings.adapter = shared->adapter; /* a new worker need not choose again */
	results_identify("adapter", shared->adapter);
	report_peer(shared->peer);
	adapter_record_attributes(&shared->attributes);
}

static void run_plan(void)
{
	results_identify("role", common_options.self ? "self" : "client");
	report_step("the matrix");
	while (report_may_go_on() && !report_failure() && shared->finished < plan.count) {
		if (common_options.self)
			run_against_own_server();
		else
			run_against_named_server();
		if (shared->introduced)
			take_introduction();
	}
	/* Only now, or the servers that we fork would count there too. */
	paths_count_in(&shared->paths);
}

/* A run in which every case was skipped has tested nothing, so it fails. */
static void conclude(const struct matrix_run *run)
{
	size_t counts[VERDICTS], first = 0;

	matrix_count(run, counts);
	if (plan.count > 0 && counts[VERDICT_SKIPPED] == plan.count)
		fail("every case was skipped");
	matrix_junit_finish(run);
	if (!counts[VERDICT_FAILED])
		return;
	while (run->results[first].verdict != VERDICT_FAILED)
		first++;
	fail("%zu of %zu cases failed; to repeat the first, add --filter '^%s$' --seed %ju",
	     counts[VERDICT_FAILED], plan.count, case_name(&plan.cases[first]),
	     (uintmax_t)settings.seed);
}

void matrix_run(bool usage_is_good)
{
	const double began = clock_now();

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (shared == MAP_FAILED) {
		fail("out of memory");
		return;
	}

	struct matrix_run run = { &plan, shared->results, shared->adapter, shared->peer, 0 };
	bool ready = (!common_options.junit || matrix_junit_open(common_options.junit)) &&
		     usage_is_good && plan_read(&plan, settings.plan, settings.filter);

	for (size_t i = 0; ready && settings.list && i < plan.count; i++)
		say("%s", case_name(&plan.cases[i]));
	if (ready && !settings.list)
		run_plan();
	run.seconds = clock_now() - began;
	matrix_print(&run);
	conclude(&run);
}
