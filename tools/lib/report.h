/*
 * What a tool tells its user: lines, failures, progress and the exit status.
 *
 * A function of this library that returns false has already reported why, so callers just
 * pass the false upward. Everything here may be called from any thread.
 *
 *	int main(int argc, const char **argv)
 *	{
 *		report_begin("tool");
 *		if (options_parse(...))
 *			run();
 *		return report_end();
 *	}
 */
#ifndef TOOLS_LIB_REPORT_H
#define TOOLS_LIB_REPORT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

enum exit_status {
	STATUS_PASSED,
	STATUS_FAILED, /* Ctrl-C too */
	STATUS_BAD_USAGE,
	STATUS_CANNOT_START,
};

/* The first failure of the run, which decides its verdict. */
struct failure {
	enum exit_status status;
	bool interrupted;
	char step[96];
	char peer[96];
	char message[512];
};

enum {
	FAILURE_WORDS_SIZE = sizeof(struct failure) + 16
};

/* "step, with peer: cause", as it is printed. The result may or may not be `words`. */
const char *failure_words(const struct failure *failure, char words[static FAILURE_WORDS_SIZE]);

/*
 * Call first. Makes stdout flush each line, turns SIGINT and SIGTERM into a stop request, and
 * raises the soft limit on open files.
 */
void report_begin(const char *tool);
/* Puts that limit back, for a child that stands for the user's own programs. */
void report_restore_file_limit(void);
/* Call last. Writes the reports and returns the exit status. */
int report_end(void);
const char *report_tool(void);

/* Lines on stdout; the newline is added. detail() prints only while report_verbose is set. */
extern bool report_verbose;
void say(const char *format, ...) PRINTF_LIKE(1);
void detail(const char *format, ...) PRINTF_LIKE(1);
/* A line on stderr that leaves the verdict alone. */
void remark(const char *format, ...) PRINTF_LIKE(1);
/* Shows "step: done of total" while stderr is a terminal. Cheap enough for inner loops. */
void report_progress(uint64_t done, uint64_t total);

/* What this thread is doing, and with whom: both go into its failure messages. */
void report_step(const char *format, ...) PRINTF_LIKE(1);
void report_peer(const char *peer);
const char *report_peer_name(void);
/* The peer has been reached: from here on, a failure is STATUS_FAILED, not STATUS_CANNOT_START. */
void report_started(void);
/* This thread's failures are printed but leave the verdict alone, as a server's bad clients do. */
void report_forgive(bool forgive);
/*
 * Until it is called with NULL, this thread's failures are neither printed nor counted. The
 * message of the first is stored in the text, unless that holds something already.
 */
void report_capture(char *text, size_t size);

/* These print "tool: step, with peer: cause" on stderr, keep the first failure and return false. */
bool fail(const char *format, ...) PRINTF_LIKE(1);
bool vfail(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
bool fail_usage(const char *format, ...) PRINTF_LIKE(1);

/* Prints a further cause of the failure, such as the peer's, and adds it to the reports. */
void report_further_cause(const char *format, ...) PRINTF_LIKE(1);

/* NULL while nothing has failed. */
const struct failure *report_failure(void);
/* Whether a signal asked the tool to stop. Reports nothing. */
bool report_interrupted(void);
/* False, with the failure reported, after such a signal or once the other half of --self failed. */
bool report_may_go_on(void);

/* Replaces bytes that are not UTF-8 with '?', and control characters too unless they are kept. */
void text_clean(char *text, bool keep_controls);
/* XML has no way to write most control characters, U+FFFE or U+FFFF, so it replaces those too. */
void text_clean_for_xml(char *text);

#endif
