/* What the readers of --hosts and --hostfile share. */
#ifndef TOOLS_DATCLUSTER_HOSTRANGE_H
#define TOOLS_DATCLUSTER_HOSTRANGE_H

#include "tools/datcluster/hostlist.h"

#define DIGITS "0123456789"
#define SPACES " \t\r\n"

enum {
	MAX_HOST_NAME = 255,
	MAX_DIGITS = 18 /* of a number in a range */
};

struct host_reader {
	struct hostlist *list;
	const char *path; /* NULL for --hosts */
	size_t line;
	const char *text; /* of the option, or of that line */
	void *seen;       /* the list's names, as a tree */
};

/* Adds the hosts of the reader's text. */
bool host_reader_add(struct host_reader *reader);
/* Reports bad usage at that place in the text. */
bool host_reader_refuse(const struct host_reader *reader, const char *place, const char *cause);
/* Empties the list unless all is well, and returns that. */
bool host_reader_end(struct host_reader *reader, bool ok);

#endif
