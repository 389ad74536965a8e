/*
 * Holds back what the DAT library prints, around calls that are meant or likely to fail. The
 * streams are the whole process's, so no other thread of the tool may print meanwhile.
 */
#ifndef TOOLS_LIB_HELD_H
#define TOOLS_LIB_HELD_H

#include <stdbool.h>

enum held_streams {
	HELD_STDERR,
	HELD_BOTH, /* OFA DAPL's library prints on stdout */
};

/* Holds nothing if the user has asked for the library's log, as with DAPL_DBG_TYPE. */
void held_begin(enum held_streams streams);

/* Prints each held line for which "shows" is true, or with NULL all. Harmless if none is held. */
typedef bool held_filter(const char *line, void *context);
void held_end(held_filter *shows, void *context);

/* Children forked between these two hold their lines where we can print what a crash leaves. */
void held_share(void);
void held_unshare(void);

/* Whether dapl-ng's libraries wrote the line. */
bool held_is_ours(const char *line);

/* A filter that drops our libraries' lines, and shows the rest, such as a sanitizer's. */
bool held_is_foreign(const char *line, void *unused);

/* A filter for connects that were meant to fail, or that failed before one succeeded. */
bool held_is_no_failed_connect(const char *line, void *unused);

/* If the line is the library's report that an open failed, returns the cause in it. */
const char *held_cause_of_open(const char *line);

#endif
