/* What the unit tests share. Each suite is a program of its own, linked with libunit.la. */
#ifndef TEST_UNIT_UNIT_H
#define TEST_UNIT_UNIT_H

#include <check.h>

#define UNIT_COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))

/* Defined by each suite's file. */
Suite *unit_suite(void);

/* Adds a test case, with a time limit that a busy machine can keep. */
TCase *unit_case(Suite *suite, const char *name);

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
