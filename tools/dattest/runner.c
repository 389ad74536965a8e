/* Selects cases, has check run each in a process of its own, and prints TAP. */
#include "runner.h"

#include "fixture.h"
#undef fail /* check's */
#include "tools/lib/file_limit.h"
#include "tools/lib/held.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
	CASE_SECONDS = 60,
	NAME_SIZE = 160,
	MESSAGE_SIZE = 1024
};

/* What a case leaves for the runner. The strings are constants, so they outlive the fork. */
struct trail {
	const char *file;
	int line;
	const char *skipped_for;
	bool finished;
	_Atomic pid_t group; /* of the case's processes */
};

struct selection {
	const struct test_case *test;
	int row;
	char name[NAME_SIZE];
};

struct totals {
	int passed, failed, skipped;
};

static struct test_case *cases;
static struct trail *trail;
static struct selection running;
static struct sigaction usual_stop;

static bool comes_before(const struct test_case *a, const struct test_case *b)
{
	int order = strcmp(a->topic, b->topic);

	return order < 0 || (order == 0 && a->line < b->line);
}

void add_case(struct test_case *test)
{
	struct test_case **link = &cases;

	while (*link && comes_before(*link, test))
		link = &(*link)->next;
	test->next = *link;
	*link = test;
}

const char *cell_name(const char *row, const char *column)
{
	static char name[NAME_SIZE / 2];

	snprintf(name, sizeof(name), "%s/%s", row, column);
	return name;
}

void skip_case(const char *limit)
{
	trail->skipped_for = limit;
	_exit(0);
}

void note_line(const char *file, int line)
{
	/* Some cases assert from several threads. */
	__atomic_store_n(&trail->file, file, __ATOMIC_RELAXED);
	__atomic_store_n(&trail->line, line, __ATOMIC_RELAXED);
}

static bool matches(const char *name, const char *const *patterns)
{
	if (!patterns)
		return true;
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, name, FNM_LEADING_DIR) == 0)
			return true;
	return false;
}

static bool name_selection(struct selection *at)
{
	const struct test_case *test = at->test;
	const char *row = test->row_name ? test->row_name(at->row) : "";

	if (!row)
		return false;
	snprintf(at->name, sizeof(at->name), "%s/%s%s%s", test->topic, test->name, *row ? "/" : "",
		 row);
	return true;
}

/* Steps to the next selected case. Start with a zeroed selection. */
static bool select_next(struct selection *at, const char *const *patterns)
{
	for (;;) {
		if (!at->test || ++at->row == at->test->rows) {
			at->test = at->test ? at->test->next : cases;
			at->row = 0;
		}
		if (!at->test)
			return false;
		if (name_selection(at) && matches(at->name, patterns))
			return true;
	}
}

int count_cases(const char *const *patterns)
{
	struct selection at = { 0 };
	int count = 0;

	while (select_next(&at, patterns))
		count++;
	return count;
}

void list_cases(const char *const *patterns)
{
	struct selection at = { 0 };

	while (select_next(&at, patterns))
		puts(at.name);
}

static void mask_stops(int how)
{
	sigset_t stops;

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigprocmask(how, &stops, NULL);
}

static void stop_case(int number)
{
	const int error = errno;

	usual_stop.sa_handler(number);
	if (trail->group)
		kill(-trail->group, SIGKILL);
	errno = error;
}

/* check's own handler would signal our whole process group, with the script that started us. */
static void take_back_stops(void)
{
	const struct sigaction stop = { .sa_handler = stop_case, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	mask_stops(SIG_UNBLOCK);
}

/* A case gets the signals of an ordinary program, so that a SIGPIPE from the library fails it. */
static void prepare_process(void)
{
	trail->group = getpid();
	if (report_interrupted())
		_exit(0);
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	signal(SIGPIPE, SIG_DFL);
	/* Some libraries log to stdout, which belongs to TAP. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	held_begin(HELD_BOTH);
}

START_TEST(selected_case)
{
	prepare_process();
	if (running.test->opens_adapter)
		open_adapter();
	running.test->body(running.row);
	if (adapter.ia)
		close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	trail->finished = true;
}
END_TEST

/* Why the test failed, and where; null if it did not. */
static const char *judge(SRunner *runner)
{
	static char message[MESSAGE_SIZE];
	TestResult **failures = srunner_failures(runner);
	TestResult *failure = srunner_ntests_failed(runner) ? failures[0] : NULL;

	free((void *)failures);
	if (!failure)
		return trail->finished || trail->skipped_for ? NULL
							     : "the case did not run to its end";
	if (tr_rtype(failure) == CK_FAILURE && tr_lfile(failure) &&
	    !strstr(tr_lfile(failure), "fixture/")) {
		static char file[NAME_SIZE];

		snprintf(file, sizeof(file), "%s", basename(tr_lfile(failure)));
		note_line(file, tr_lno(failure));
	}
	snprintf(message, sizeof(message), "%s", tr_msg(failure));
	return message;
}

static const char *run_in_child(void)
{
	Suite *suite = suite_create("dattest");
	TCase *tcase = tcase_create("case");
	SRunner *runner = srunner_create(suite);

	*trail = (struct trail){ .file = __FILE__, .line = __LINE__ };
	tcase_set_timeout(tcase, CASE_SECONDS * settings.timeout_scale);
	tcase_add_unchecked_fixture(tcase, take_back_stops, NULL);
	tcase_add_test(tcase, selected_case);
	suite_add_tcase(suite, tcase);
	srunner_set_fork_status(runner, CK_FORK);
	fflush(stdout);
	sigaction(SIGINT, NULL, &usual_stop);
	mask_stops(SIG_BLOCK);
	srunner_run(runner, "dattest", "case", CK_SILENT);
	mask_stops(SIG_UNBLOCK);

	const char *failure = judge(runner);

	srunner_free(runner);
	return failure;
}

static void record_failure(int number, const char *cause, double seconds)
{
	char message[MESSAGE_SIZE + NAME_SIZE];

	snprintf(message, sizeof(message), "%s:%d: %s", basename(trail->file), trail->line, cause);
	file_limit_explain(message, sizeof(message), 0);
	say("not ok %d - %s\n# %s", number, running.name, message);
	results_case(running.name, "failed", message, seconds);
}

static void run_selected(int number, struct totals *totals)
{
	const double began = clock_now();

	held_share();

	const char *failure = run_in_child();
	const double seconds = clock_now() - began;

	/* The library rightly complains of the errors that a case makes on purpose. */
	if (!failure)
		held_end(held_is_foreign, NULL);
	held_unshare();
	if (report_interrupted()) {
		results_case(running.name, "not_run", NULL, seconds);
	} else if (failure) {
		totals->failed++;
		record_failure(number, failure, seconds);
	} else if (trail->skipped_for) {
		totals->skipped++;
		say("ok %d - %s # SKIP %s", number, running.name, trail->skipped_for);
		results_case(running.name, "skipped", trail->skipped_for, seconds);
	} else {
		totals->passed++;
		say("ok %d - %s", number, running.name);
		results_case(running.name, "passed", NULL, seconds);
	}
}

void run_cases(const char *const *patterns)
{
	const int count = count_cases(patterns);
	struct totals totals = { 0 };

	trail = mmap(NULL, sizeof(*trail), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (trail == MAP_FAILED) {
		fail("out of memory");
		return;
	}
	report_started();
	say("1..%d", count);
	for (int number = 1; select_next(&running, patterns); number++) {
		if (report_interrupted())
			results_case(running.name, "not_run", NULL, 0);
		else
			run_selected(number, &totals);
	}
	say("# %d passed, %d failed, %d skipped", totals.passed, totals.failed, totals.skipped);
	if (report_may_go_on() && totals.failed)
		fail("%d of %d cases failed", totals.failed, count);
}
