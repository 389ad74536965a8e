/* What the unit tests share. Each suite is a program of its own, linked with libunit.la. */
#ifndef TEST_UNIT_UNIT_H
#define TEST_UNIT_UNIT_H

#include <check.h>

#define UNIT_COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))

/* A group or a test. Each adds itself before main, so that none can be left out. */
struct unit_entry {
	const char *file;
	int line;
	const char *group, *device;
	SFun set_up, tear_down;
	const TTest *test;
	int exit_status, first, end;
	struct unit_entry *next;
};

void unit_add(struct unit_entry *entry);

#define UNIT_PASTE(prefix, line) prefix##line
#define UNIT_ENTRY(line, ...)                                                       \
	__attribute__((constructor)) static void UNIT_PASTE(add_entry_, line)(void) \
	{                                                                           \
		static struct unit_entry entry;                                     \
		entry = (struct unit_entry){ __FILE__, line, __VA_ARGS__ };         \
		unit_add(&entry);                                                   \
	}                                                                           \
	struct unit_entry

/*
 * The tests below this line belong to the group. Each runs in a process of its own, between the
 * two functions, which may be NULL. A program's groups run at the same time.
 */
#define GROUP(name, before, after) \
	UNIT_ENTRY(__LINE__, .group = (name), .set_up = (before), .tear_down = (after))
/* For one kind of device: "any", "rxe" or "siw". These groups share a port, so they take turns. */
#define DEVICE_GROUP(name, kind, before) \
	UNIT_ENTRY(__LINE__, .group = (name), .device = (kind), .set_up = (before))

/* The body runs for each `_i` from `from` up to `to` - 1, and must exit with that status. */
#define EXIT_TEST(name, status, from, to)                                              \
	static const TTest *name;                                                      \
	UNIT_ENTRY(__LINE__, .test = (name), .exit_status = (status), .first = (from), \
		   .end = (to));                                                       \
	START_TEST(name)
#define LOOP_TEST(name, from, to) EXIT_TEST(name, 0, from, to)
#define TEST(name) LOOP_TEST(name, 0, 1)

/* Ends the test as skipped, for something that this machine lacks. With CI=true it fails. */
void unit_unavailable(const char *reason);

/* A folder for the running test alone; it goes when the suite ends. */
const char *unit_folder(void);

/* Writes a file below that folder, making the folders on the way. Its path lasts until the next. */
const char *unit_write(const char *relative_path, const char *content);

/* Diverts this test's stderr. */
void unit_capture_stderr(void);

/* What has gone to stderr since the last call; it lasts until the next. */
const char *unit_stderr(void);

#define ck_assert_contains(text, part) unit_assert_contains(text, part, __FILE__, __LINE__)
void unit_assert_contains(const char *text, const char *part, const char *file, int line);

#endif
