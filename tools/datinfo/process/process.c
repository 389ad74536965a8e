/* datinfo --pid: one running process, or a list of them. */
#include <dirent.h>
#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "tools/datinfo/datinfo.h"
#include "tools/datinfo/process/ask.h"
#include "tools/datinfo/process/finding.h"
#include "tools/datinfo/process/tables.h"
#include "tools/lib/options.h"

#define USUAL_PATIENCE 5.0

/* The cause follows "process N". */
static const struct {
	const char *name, *cause;
} outcomes[OUTCOMES] = {
	[OUTCOME_ANSWERED] = { "answered", NULL },
	[OUTCOME_SILENT] = { "no_answer", "does not answer" },
	[OUTCOME_STOPPED] = { "stopped", "is stopped" },
	[OUTCOME_CUT_SHORT] = { "cut_short",
				"broke off its answer: it may have closed the adapter, so ask again" },
	[OUTCOME_GARBLED] = { "garbled", "gave an answer that makes no sense" },
	[OUTCOME_TOO_NEW] = { "too_new", "has a newer dapl-ng: use the datinfo that came with it" },
	[OUTCOME_TOO_LONG] = { "too_long", "has over a million objects on one adapter" },
	[OUTCOME_NO_SOCKET] = { "no_socket",
				"cannot be asked: datinfo is out of memory or descriptors (ulimit -n)" },
	[OUTCOME_OTHER_NETWORK] = { "other_network",
				    "is in another network namespace: run datinfo there, or as root" },
	[OUTCOME_REFUSED] = { "refused",
			      "refused: only root and its own user may ask, and only root once it has changed its user" },
	[OUTCOME_HIDDEN] = { "hidden",
			     "is another user's, or privileged: only root and a process's own user may ask" },
	[OUTCOME_NO_DAT] = { "no_dat", "has loaded no DAT library" },
	[OUTCOME_NO_ADAPTER] = { "no_adapter", "has no adapter open" },
	[OUTCOME_OTHER_LIBRARY] = { "other_library",
				    "uses a provider that is not dapl-ng's, such as OFA DAPL's, which cannot be asked" },
	[OUTCOME_UNKNOWN_LIBRARY] = { "unknown_library",
				      "has no adapter of dapl-ng's open, and its provider's file cannot be read" },
	[OUTCOME_TURNED_OFF] = { "turned_off",
				 "has an adapter open but takes no questions: DAPL_INSPECT is 0, the program is set-user-ID, or its dapl-ng is older" },
};

static double patience(void)
{
	return common_options.timeout_given ? common_options.timeout : USUAL_PATIENCE;
}

static enum outcome why_no_adapter(const struct process *process)
{
	static const enum outcome by_library[] = {
		[LIBRARY_HIDDEN] = OUTCOME_HIDDEN,
		[LIBRARY_NONE] = OUTCOME_NO_DAT,
		[LIBRARY_REGISTRY] = OUTCOME_NO_ADAPTER,
		[LIBRARY_OURS] = OUTCOME_NO_ADAPTER,
		[LIBRARY_OTHER] = OUTCOME_OTHER_LIBRARY,
		[LIBRARY_UNREADABLE] = OUTCOME_UNKNOWN_LIBRARY,
	};
	enum library library = process_library(process);

	return library == LIBRARY_OURS && process_has_kept_adapter(process) ? OUTCOME_TURNED_OFF
									    : by_library[library];
}

static size_t count_outcomes(const struct questions *questions, pid_t pid, enum outcome outcome)
{
	size_t count = 0;

	for (size_t i = 0; i < questions->count; i++)
		count += questions->all[i].process.pid == pid &&
			 questions->all[i].outcome == outcome;
	return count;
}

/* Adds the process's members to `row`, and its "adapters" to `parent`. */
static enum outcome put_process(json_object *row, json_object *parent,
				const struct process *process, const struct questions *questions)
{
	const struct passwd *user = getpwuid(process->users[0]);
	enum outcome outcome = OUTCOME_GONE;

	put_number(row, "pid", process->pid);
	put_number(row, "uid", process->users[0]);
	put_text(row, "user", user ? user->pw_name : text_in(row, "uid"));
	put_text(row, "command", process->command);
	put_number(row, "threads", process->threads);
	json_object *adapters = put_array(parent, "adapters");

	for (size_t i = 0; i < questions->count; i++) {
		const struct question *next = &questions->all[i];

		if (next->process.pid != process->pid)
			continue;
		outcome = MAX(outcome, next->outcome);
		if (next->outcome == OUTCOME_ANSWERED)
			put(adapters, NULL, json_object_get(next->answer.adapter));
	}
	if (outcome == OUTCOME_GONE)
		outcome = why_no_adapter(process);
	if (outcome == OUTCOME_TURNED_OFF && count_outcomes(questions, process->pid, OUTCOME_GONE))
		outcome = OUTCOME_CUT_SHORT; /* it has closed one adapter and opened another */
	put_text(row, "status", outcomes[outcome].name);
	return outcome;
}

/* ---- One process ---- */

/* The library measures how long each thing has been still from the first time that it is asked. */
static void look_twice(struct questions *questions, pid_t pid)
{
	struct timespec left = { .tv_sec = (time_t)request.watch };

	questions_ask(questions, ANSWER_SKIMMED, patience());
	if (!count_outcomes(questions, pid, OUTCOME_ANSWERED))
		return;
	while (nanosleep(&left, &left) && errno == EINTR)
		continue;
	questions_ask(questions, ANSWER_WHOLE, patience());
}

static void diagnose_silence(const struct process *process, const struct questions *questions)
{
	size_t silent = count_outcomes(questions, process->pid, OUTCOME_SILENT);
	size_t stopped = count_outcomes(questions, process->pid, OUTCOME_STOPPED);

	if (process->is_stopped || stopped)
		finding_add(FINDING_STOPPED, true, (struct subject){ 0 },
			    "It cannot answer for its %s, and its peers may be waiting for it.",
			    count_words(stopped + silent + count_in(document, "adapters"),
					"open adapter")
				    .text);
	else if (silent)
		finding_add(
			FINDING_NO_ANSWER, true, (struct subject){ 0 },
			"%s gave no answer in %g s. %s", count_words(silent, "adapter").text,
			patience(),
			process_is_out_of_descriptors(process)
				? "The process has used all its descriptors (ulimit -n), so it can take no connection."
				: "A CNO's agent may not have returned, or the process may be frozen.");
}

static enum exit_status report(const struct process *process, const struct questions *questions)
{
	json_object *row = put_object(document, "process");
	enum outcome outcome = put_process(row, document, process, questions);
	uint64_t watch_ms = request.watch * 1000;

	if (outcome > OUTCOME_STOPPED)
		return refuse(STATUS_CANNOT_START, "process %d %s", (int)process->pid,
			      outcomes[outcome].cause);
	put_number(document, "watch_ms", watch_ms);
	findings_begin();
	diagnose_silence(process, questions);
	diagnose_connections(watch_ms);
	diagnose_waits(watch_ms, process->threads);
	print("Process %d: %s, user %s, %s", (int)process->pid, process->command,
	      text_in(row, "user"), count_words(process->threads, "thread").text);
	tables_print(watch_ms, request.verbose);
	findings_print(request.verbose);
	return count_in(document, "findings") ? STATUS_FAILED : STATUS_PASSED;
}

/* False if it has ended. */
static bool read_again(struct process *process, const struct questions *questions)
{
	const struct process before = *process;

	if (!process_read(process->pid, process))
		return false;
	/* An adapter that was opened since may have a socket that we did not see. */
	process->first_control_thread = before.first_control_thread;
	/* A thread that a CNO's agent starts inherits the control thread's name. */
	size_t named = MIN(before.control_threads, process->control_threads);

	if (questions->count && named > questions->count)
		process->threads += named - questions->count;
	return true;
}

enum exit_status inspect_process(pid_t pid)
{
	struct questions questions = { 0 };
	struct process process;

	if (!process_read(pid, &process))
		return refuse(STATUS_CANNOT_START, "there is no process %d", (int)pid);
	questions_add(&questions, &process);
	look_twice(&questions, process.pid);
	enum exit_status status =
		read_again(&process, &questions)
			? report(&process, &questions)
			: refuse(STATUS_CANNOT_START, "process %d has just ended", (int)pid);

	questions_free(&questions);
	return status;
}

/* ---- The list ---- */

struct processes {
	struct process *all;
	size_t count;
};

static void consider(struct processes *processes, pid_t pid)
{
	struct process process;

	if (pid <= 0 || pid == getpid() || !process_read(pid, &process) ||
	    (geteuid() && process.users[0] != geteuid()))
		return;
	if (!process.control_threads && process_library(&process) <= LIBRARY_NONE)
		return;
	processes->all =
		allocated(realloc(processes->all, (processes->count + 1) * sizeof(process)));
	processes->all[processes->count++] = process;
}

static void add_line(json_object *lines, json_object *row, enum outcome outcome)
{
	json_object *line = put_object(lines, NULL);
	struct words names = { "" };
	uint64_t endpoints = 0, listeners = 0;

	for_each_row(adapter, row, "adapters") {
		names = words("%s%s%s", names.text, *names.text ? "," : "",
			      text_in(adapter, "name"));
		endpoints += number_in(adapter, "endpoint_count");
		listeners += number_in(adapter, "listener_count");
	}
	put_text(line, "pid", text_in(row, "pid"));
	put_text(line, "user", text_in(row, "user"));
	put_text(line, "command", text_in(row, "command"));
	put_text(line, "adapters", names.text);
	put_text(line, "note", outcomes[outcome].cause);
	if (!*names.text)
		return;
	put_number(line, "endpoints", endpoints);
	put_number(line, "listeners", listeners);
}

static void print_list(const struct processes *processes, const struct questions *questions)
{
	static const struct column columns[] = {
		{ "PID", "pid" },
		{ "USER", "user" },
		{ "COMMAND", "command" },
		{ "ADAPTERS", "adapters" },
		{ "LISTENERS", "listeners" },
		{ "ENDPOINTS", "endpoints" },
		{ "NOTE", "note" },
		{ 0 },
	};
	json_object *rows = put_array(document, "processes");
	json_object *lines = allocated(json_object_new_array());

	for (size_t i = 0; i < processes->count; i++) {
		json_object *row = put_object(rows, NULL);

		add_line(lines, row, put_process(row, row, &processes->all[i], questions));
	}
	if (processes->count)
		print_table(lines, columns);
	else
		print("No process %suses DAT.", geteuid() ? "of this user " : "");
	json_object_put(lines);
}

enum exit_status list_processes(void)
{
	struct processes processes = { 0 };
	struct questions questions = { 0 };
	DIR *folder = opendir("/proc");

	if (!folder)
		return refuse(STATUS_CANNOT_START, "cannot read /proc: %s", strerror(errno));
	for (const struct dirent *entry; (entry = readdir(folder));)
		consider(&processes, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
	for (size_t i = 0; i < processes.count; i++)
		questions_add(&questions, &processes.all[i]);
	questions_ask(&questions, ANSWER_HEADING, patience());
	print_list(&processes, &questions);
	questions_free(&questions);
	free(processes.all);
	return STATUS_PASSED;
}
