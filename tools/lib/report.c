#include "tools/lib/report.h"

#include "tools/lib/ends.h"
#include "tools/lib/file_limit.h"
#include "tools/lib/options.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <locale.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <wchar.h>

enum {
	TEARDOWN_SECONDS = 30,
	LAST_CODE_POINT = 0x10ffff
};

static const double PROGRESS_INTERVAL = 0.5;

/* In shared memory, so that the two processes of --self have one verdict. */
static struct verdict {
	atomic_bool signalled;
	atomic_bool claimed; /* by the one caller that fills in the failure */
	atomic_bool failed;
	struct failure failure;
} * verdict;

bool report_verbose;

static const char *tool_name;
static pid_t first_process;
static rlim_t usual_file_limit;
static locale_t utf8;
static bool on_terminal;
static atomic_bool started;
static atomic_bool progress_shown;
static _Atomic double progress_due;
static _Thread_local struct failure here;
static _Thread_local bool forgiving;
static _Thread_local char *captured;
static _Thread_local size_t captured_size;

static void on_signal(int number)
{
	(void)number;
	/* The alarm ends a teardown that is itself stuck. */
	if (!atomic_exchange(&verdict->signalled, true))
		alarm(TEARDOWN_SECONDS);
}

/* Over TCP each connection is an open file, and the limit at the open decides max_eps. */
static void allow_all_files(void)
{
	struct rlimit files;

	if (usual_file_limit || getrlimit(RLIMIT_NOFILE, &files) != 0)
		return;
	usual_file_limit = files.rlim_cur;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

void report_restore_file_limit(void)
{
	struct rlimit files;

	if (usual_file_limit && getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ usual_file_limit, files.rlim_max });
}

void report_begin(const char *tool)
{
	const struct sigaction stop = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	tool_name = tool;
	first_process = getpid();
	verdict = mmap(NULL, sizeof(*verdict), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (verdict == MAP_FAILED || !ends_begin()) {
		perror(tool);
		exit(STATUS_CANNOT_START);
	}
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	on_terminal = isatty(STDERR_FILENO);
	progress_due = clock_now() + 2 * PROGRESS_INTERVAL;
	setvbuf(stdout, NULL, _IOLBF, 0);
	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	signal(SIGPIPE, SIG_IGN);
	allow_all_files();
	results_begin();
}

static void erase_progress(void)
{
	if (atomic_exchange(&progress_shown, false))
		fputs("\r\033[K", stderr);
}

int report_end(void)
{
	erase_progress();
	if (!results_write() && !verdict->failed)
		return STATUS_FAILED;
	return verdict->failed ? (int)verdict->failure.status : STATUS_PASSED;
}

const char *report_tool(void)
{
	return tool_name;
}

void text_clean(char *text, bool keep_controls)
{
	locale_t previous = uselocale(utf8);

	for (size_t left = strlen(text); left > 0;) {
		mbstate_t state = { 0 };
		wchar_t code = 0;
		size_t length = mbrtowc(&code, text, left, &state);
		bool control = code < ' ' || (code >= 0x7f && code < 0xa0);

		if (length > left || code > LAST_CODE_POINT || (control && !keep_controls)) {
			*text = '?';
			length = 1;
		}
		text += length;
		left -= length;
	}
	uselocale(previous);
}

void text_clean_for_xml(char *text)
{
	text_clean(text, false);
	for (char *at = text; (at = strstr(at, "\xef\xbf")); at++)
		if ((unsigned char)at[2] >= 0xbe)
			memset(at, '?', 3);
}

__attribute__((format(printf, 1, 0))) static void print_line(const char *format, va_list arguments)
{
	erase_progress();
	flockfile(stdout);
	vprintf(format, arguments);
	putchar('\n');
	funlockfile(stdout);
}

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(format, arguments);
	va_end(arguments);
}

void detail(const char *format, ...)
{
	va_list arguments;

	if (!report_verbose)
		return;
	va_start(arguments, format);
	print_line(format, arguments);
	va_end(arguments);
}

void remark(const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_clean(line, false);
	erase_progress();
	fprintf(stderr, "%s: %s\n", tool_name, line);
}

void report_progress(uint64_t done, uint64_t total)
{
	if (!on_terminal || clock_now() < progress_due || getpid() != first_process)
		return;
	progress_due = clock_now() + PROGRESS_INTERVAL;
	progress_shown = true;
	fprintf(stderr, "\r%s: %ju of %ju\033[K", here.step, (uintmax_t)done, (uintmax_t)total);
}

void report_step(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(here.step, sizeof(here.step), format, arguments);
	va_end(arguments);
}

void report_peer(const char *peer)
{
	snprintf(here.peer, sizeof(here.peer), "%s", peer);
	results_identify("peer", peer);
}

const char *report_peer_name(void)
{
	return here.peer;
}

void report_started(void)
{
	started = true;
}

void report_forgive(bool forgive)
{
	forgiving = forgive;
}

void report_capture(char *text, size_t size)
{
	captured = text;
	captured_size = size;
}

const char *failure_words(const struct failure *failure, char words[static FAILURE_WORDS_SIZE])
{
	if (failure->status == STATUS_BAD_USAGE || !failure->step[0])
		return failure->message;
	snprintf(words, FAILURE_WORDS_SIZE, "%s%s%s: %s", failure->step,
		 failure->peer[0] ? ", with " : "", failure->peer, failure->message);
	return words;
}

/* Keeps this thread's failure if it is the run's first, and prints it. */
static bool publish(enum exit_status status)
{
	if (captured) {
		if (!captured[0])
			snprintf(captured, captured_size, "%s", here.message);
		return false;
	}

	bool first = !forgiving && !atomic_exchange(&verdict->claimed, true);

	here.status = verdict->signalled ? STATUS_FAILED : status;
	here.interrupted = verdict->signalled;
	if (here.interrupted)
		strcpy(here.message, "interrupted");
	if (first) {
		verdict->failure = here;
		verdict->failed = true;
	} else if (here.interrupted || (common_options.self && !forgiving)) {
		return false; /* only an echo of the first */
	}
	char words[FAILURE_WORDS_SIZE];

	remark("%s", failure_words(&here, words));
	return false;
}

bool vfail(const char *format, va_list arguments)
{
	vsnprintf(here.message, sizeof(here.message), format, arguments);
	file_limit_explain(here.message, sizeof(here.message), 0);
	return publish(started ? STATUS_FAILED : STATUS_CANNOT_START);
}

bool fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfail(format, arguments);
	va_end(arguments);
	return false;
}

bool fail_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(here.message, sizeof(here.message), format, arguments);
	va_end(arguments);
	return publish(STATUS_BAD_USAGE);
}

void report_further_cause(const char *format, ...)
{
	char cause[sizeof(here.message)], *message = verdict->failure.message;
	size_t used = strlen(message);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	remark("%s", cause);
	snprintf(message + used, sizeof(cause) - used, "; %.*s", (int)sizeof(cause) / 2, cause);
}

const struct failure *report_failure(void)
{
	return verdict->failed ? &verdict->failure : NULL;
}

bool report_interrupted(void)
{
	return verdict->signalled;
}

bool report_may_go_on(void)
{
	if (verdict->signalled)
		return fail("interrupted");
	return !(common_options.self && verdict->failed);
}
