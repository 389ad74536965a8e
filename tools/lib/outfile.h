/* A report's file. It is created before the run, so that a bad path costs no time. */
#ifndef TOOLS_LIB_OUTFILE_H
#define TOOLS_LIB_OUTFILE_H

#include <stdbool.h>
#include <stdio.h>

/* It must be static. Set the first two members. */
struct outfile {
	const char *option; /* "junit" */
	const char *what;   /* "the JUnit file" */
	const char *path;
	FILE *stream; /* NULL until it is open */
	bool is_rewritable;
	struct outfile *next;
};

/*
 * With "-" it gets stdout to itself, and the tool's ordinary lines move to stderr. A path that
 * --json or another report has taken is bad usage.
 */
bool outfile_open(struct outfile *file, const char *path);
/* Empties the file if it is rewritable, and lets `print` fill it. Reports any failed write. */
bool outfile_write(struct outfile *file, void (*print)(FILE *stream, const void *data),
		   const void *data);

/* It is bad usage for a report to go to the dat.conf that DAT_OVERRIDE names. */
bool outfile_spares_conf(const char *option, const char *path);

/* Whether writing to the one would destroy the other. "-" is no file. */
bool is_same_file(const char *one, const char *other);

#endif
