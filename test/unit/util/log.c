/* Tests of util/log.c. The linker hands its calls of syslog to this file. */
#include "util/log.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "test/unit/unit.h"

static char syslog_text[256];
static int syslog_priority;

void mock_syslog(int priority, const char *format, const char *text) __asm__("__wrap_syslog");
void mock_fortified_syslog(int priority, int flag, const char *format,
			   const char *text) __asm__("__wrap___syslog_chk");

void mock_syslog(int priority, const char *format, const char *text)
{
	ck_assert_str_eq(format, "%s");
	snprintf(syslog_text, sizeof(syslog_text), "%s", text);
	syslog_priority = priority;
}

void mock_fortified_syslog(int priority, int flag, const char *format, const char *text)
{
	(void)flag;
	mock_syslog(priority, format, text);
}

GROUP("log", unit_capture_stderr, NULL);

TEST(errors_and_warnings_show_by_default)
{
	log_line(LOG_ERROR, "one %d", 1);
	log_line(LOG_CM, "hidden");
	log_line(LOG_WARN, "two");
	ck_assert_str_eq(unit_stderr(), "dapl-ng: one 1\ndapl-ng: two\n");
	ck_assert_str_eq(syslog_text, "");
}

TEST(mask_and_destination_choose)
{
	log_configure(LOG_CM, 1);
	log_line(LOG_ERROR, "hidden");
	log_line(LOG_CM, "shown");
	ck_assert_str_eq(unit_stderr(), "dapl-ng: shown\n");
	log_configure(LOG_ERROR, 2);
	log_line(LOG_ERROR, "100%%s");
	ck_assert_str_eq(unit_stderr(), "");
	ck_assert_str_eq(syslog_text, "dapl-ng: 100%s\n");
	ck_assert_int_eq(syslog_priority, LOG_ERR);
}

TEST(control_characters_are_escaped)
{
	log_line(LOG_ERROR, "%s", "a\nb\033[2J\177\xc3\xa9");
	ck_assert_str_eq(unit_stderr(), "dapl-ng: a\\x0ab\\x1b[2J\\x7f\xc3\xa9\n");
}

TEST(a_long_text_is_cut_to_one_line)
{
	static char text[10000];
	const char *line;

	memset(text, '\n', sizeof(text) - 1);
	log_line(LOG_ERROR, "%s", text);
	line = unit_stderr();
	ck_assert_str_eq(strchr(line, '\n') - 3, "...\n");
}

TEST(once_means_once_for_each_text)
{
	log_once(LOG_CM, "a");
	for (int i = 0; i < 3; i++) {
		log_once(LOG_ERROR, "a");
		log_once(LOG_ERROR, "%s", "b");
	}
	ck_assert_str_eq(unit_stderr(), "dapl-ng: a\ndapl-ng: b\n");
	for (int i = 0; i < 2000; i++)
		log_once(LOG_ERROR, "%d", i);
	ck_assert_contains(unit_stderr(), "dapl-ng: 1999\n");
}

TEST(a_broken_pipe_raises_no_signal_and_keeps_errno)
{
	sigset_t signals;
	int ends[2];

	signal(SIGPIPE, SIG_DFL);
	ck_assert_int_eq(pipe(ends), 0);
	close(ends[0]);
	dup2(ends[1], STDERR_FILENO);
	errno = EDOM;
	log_line(LOG_ERROR, "lost");
	ck_assert_int_eq(errno, EDOM);
	sigprocmask(SIG_BLOCK, NULL, &signals);
	ck_assert(!sigismember(&signals, SIGPIPE));
}
