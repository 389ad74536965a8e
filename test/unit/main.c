/* Runs a suite, each test in a process of its own, and prints TAP. */
#include "test/unit/unit.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/require.h"

#define TIME_LIMIT_SECONDS 60

static char scratch[PATH_MAX / 4];
static off_t stderr_read;

TCase *unit_case(Suite *suite, const char *name)
{
	TCase *tests = tcase_create(name);

	tcase_set_timeout(tests, TIME_LIMIT_SECONDS);
	suite_add_tcase(suite, tests);
	return tests;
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

int main(void)
{
	const char *temporary = getenv("TMPDIR");
	SRunner *runner;
	int failed;

	snprintf(scratch, sizeof(scratch), "%s/dapl-unit-XXXXXX", temporary ? temporary : "/tmp");
	if (!mkdtemp(scratch)) {
		printf("Bail out! cannot make %s: %s\n", scratch, strerror(errno));
		return EXIT_FAILURE;
	}
	runner = srunner_create(unit_suite());
	srunner_set_tap(runner, "-");
	srunner_run_all(runner, CK_SILENT);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
