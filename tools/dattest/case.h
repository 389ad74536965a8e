/*
 * How a case is declared. A file defines TOPIC, and each case in it is named
 * TOPIC/NAME, or TOPIC/NAME/ROW if it is run once for each row of a table.
 */
#ifndef TOOLS_DATTEST_CASE_H
#define TOOLS_DATTEST_CASE_H

#include "tools/dattest/settings.h"

#include <check.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Names a row. A null name means that there is no such row in this run. */
typedef const char *row_namer(int row);

struct test_case {
	const char *topic;
	const char *name;
	int line;
	void (*body)(int row);
	bool opens_adapter;
	int rows;
	row_namer *row_name;
	struct test_case *next;
};

void add_case(struct test_case *test);

#define DEFINE_CASE(id, opens, rows, namer)                                        \
	static void case_##id(int row);                                            \
	__attribute__((constructor)) static void add_##id(void)                    \
	{                                                                          \
		static struct test_case test = { TOPIC, #id,  __LINE__, case_##id, \
						 opens, rows, namer,    NULL };    \
		add_case(&test);                                                   \
	}                                                                          \
	static void case_##id(__attribute__((unused)) int row)

/* The adapter is open when the body starts, and is closed abruptly after it. */
#define CASE(id) DEFINE_CASE(id, true, 1, NULL)

/* The body opens the adapter itself, if it needs one. */
#define BARE_CASE(id) DEFINE_CASE(id, false, 1, NULL)

/* One case for each element of an array of structures that have a name. */
#define TABLE_CASE(id, table)                    \
	static const char *name_in_##id(int row) \
	{                                        \
		return (table)[row].name;        \
	}                                        \
	DEFINE_CASE(id, true, COUNT_OF(table), name_in_##id)

/* Joins the names of a row and a column. The result lasts until the next call. */
const char *cell_name(const char *row, const char *column);

/* Ends the case as skipped. The reason must be a limit of the device or its handshake. */
_Noreturn void skip_case(const char *limit);

/* Remembers how far the case has come, for the report of a failure, a crash or a hang. */
void note_line(const char *file, int line);

#endif
