/* Runs the tests of a program, and prints TAP. */
#include "test/unit/unit.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/require.h"

#define TIME_LIMIT_SECONDS 60
#define SKIP_MARK "# SKIP "

static char scratch[PATH_MAX / 4];
static off_t stderr_read;
static struct unit_entry *entries; /* in the order of the source */

static bool comes_before(const struct unit_entry *a, const struct unit_entry *b)
{
	int order = strcmp(a->file, b->file);

	return order < 0 || (order == 0 && a->line < b->line);
}

void unit_add(struct unit_entry *entry)
{
	struct unit_entry **link = &entries;

	while (*link && comes_before(*link, entry))
		link = &(*link)->next;
	entry->next = *link;
	*link = entry;
}

/* check has no skips, so this fails with a mark that print_result knows. */
void unit_unavailable(const char *reason)
{
	const char *ci = getenv("CI");

	ck_abort_msg("%s%s", ci && strcmp(ci, "true") == 0 ? "" : SKIP_MARK, reason);
}

const char *unit_folder(void)
{
	static char folder[PATH_MAX / 2];

	if (!*folder) {
		snprintf(folder, sizeof(folder), "%s/XXXXXX", scratch);
		ck_assert_ptr_nonnull(mkdtemp(folder));
	}
	return folder;
}

const char *unit_write(const char *relative_path, const char *content)
{
	static char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", unit_folder(), relative_path);
	for (char *slash = path + strlen(unit_folder()); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		ck_assert(mkdir(path, 0700) == 0 || errno == EEXIST);
		*slash = '/';
	}
	file = fopen(path, "w");
	ck_assert_ptr_nonnull(file);
	fputs(content, file);
	ck_assert_int_eq(fclose(file), 0);
	return path;
}

void unit_capture_stderr(void)
{
	int fd = memfd_create("stderr", 0);

	ck_assert_int_eq(dup2(fd, STDERR_FILENO), STDERR_FILENO);
	close(fd);
	stderr_read = 0;
}

const char *unit_stderr(void)
{
	static char text[1 << 16];
	ssize_t length = pread(STDERR_FILENO, text, sizeof(text) - 1, stderr_read);

	ck_assert_int_ge(length, 0);
	stderr_read += length;
	text[length] = '\0';
	return text;
}

void unit_assert_contains(const char *text, const char *part, const char *file, int line)
{
	ck_assert_msg(strstr(text, part), "%s:%d: no \"%s\" in \"%.1000s\"", file, line, part,
		      text);
}

void require_failed(const char *file, int line, const char *property)
{
	ck_abort_msg("%s:%d: not so: %s", file, line, property);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static const char *report_path(pid_t runner)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%d.tap", scratch, runner);
	return path;
}

static _Noreturn void run_group(const struct unit_entry *group)
{
	Suite *suite = suite_create(program_invocation_short_name);
	TCase *tests = tcase_create(group->group);
	SRunner *runner = srunner_create(suite);

	tcase_set_timeout(tests, TIME_LIMIT_SECONDS);
	tcase_set_tags(tests, group->device);
	tcase_add_checked_fixture(tests, group->set_up, group->tear_down);
	for (const struct unit_entry *at = group->next; at && at->test; at = at->next)
		tcase_add_loop_exit_test(tests, at->test, at->exit_status, at->first, at->end);
	suite_add_tcase(suite, tests);
	srunner_set_tap(runner, report_path(getpid()));
	srunner_run_all(runner, CK_SILENT);
	exit(EXIT_SUCCESS);
}

/* Prints a line of a group's report under a new number. False if it is a failure. */
static bool print_result(const char *line, int *count)
{
	const char *title = strstr(line, " - ");
	bool is_failure = strncmp(line, "not ok ", 7) == 0;

	if (title && (is_failure || strncmp(line, "ok ", 3) == 0)) {
		is_failure = is_failure && !strstr(title, ": " SKIP_MARK);
		printf("%sok %d%s", is_failure ? "not " : "", ++*count, title);
	} else if (strncmp(line, "1..", 3) != 0) {
		printf("# %s", line);
	}
	return !is_failure;
}

/* Waits for each running group, and prints its results. True if all passed. */
static bool collect_groups(int *count)
{
	bool passed = true;
	char line[BUFSIZ];
	int status;

	for (pid_t runner; (runner = wait(&status)) > 0;) {
		FILE *report = fopen(report_path(runner), "re");

		passed = passed && report && status == 0;
		while (report && fgets(line, sizeof(line), report))
			passed &= print_result(line, count);
		if (report)
			fclose(report);
		fflush(stdout);
	}
	return passed;
}

int main(void)
{
	const char *temporary = getenv("TMPDIR");
	bool passed = true;
	int count = 0;

	if (!entries->group) {
		printf("Bail out! %s has a test before its first GROUP\n", entries->file);
		return EXIT_FAILURE;
	}
	snprintf(scratch, sizeof(scratch), "%s/dapl-unit-XXXXXX", temporary ? temporary : "/tmp");
	if (!mkdtemp(scratch)) {
		printf("Bail out! cannot make %s: %s\n", scratch, strerror(errno));
		return EXIT_FAILURE;
	}
	for (const struct unit_entry *entry = entries; entry; entry = entry->next) {
		if (!entry->group)
			continue;
		pid_t runner = fork();

		if (runner == 0)
			run_group(entry);
		passed &= runner > 0;
		if (entry->device)
			passed &= collect_groups(&count);
	}
	passed &= collect_groups(&count);
	printf("1..%d\n", count);
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
