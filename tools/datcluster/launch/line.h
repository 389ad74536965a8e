/*
 * The lines between the coordinator and an agent: a marker, then a JSON object.
 *
 *	@datcluster-to-agent {"order":{...},"timeout":15.0}
 *	@datcluster-from-agent {"reply":{...}}
 *	@datcluster-from-agent {}
 *
 * The last is an agent's greeting, and its sign of life. Any line without the marker is noise.
 * Each way has its own marker, so that a terminal's echo is noise too.
 */
#ifndef TOOLS_DATCLUSTER_LAUNCH_LINE_H
#define TOOLS_DATCLUSTER_LAUNCH_LINE_H

#include "tools/datcluster/agents.h"

#define TO_AGENT "@datcluster-to-agent "
#define FROM_AGENT "@datcluster-from-agent "

enum {
	MAX_LINE = MAX_MESSAGE + 128,
	MAX_NOISE = 200 /* the rest of a longer line is dropped */
};

/* Gathers a stream's bytes into lines. */
struct line {
	const char *marker; /* NULL if all is noise */
	char *text;
	size_t length;
	bool is_whole;
};

/* Takes bytes up to the end of a line. True if the line is then whole, until the next call. */
bool line_gather(struct line *line, const char **bytes, const char *end);
bool line_is_marked(const struct line *line);
/* The object in a marked line, which the caller frees. NULL if it is garbled or too long. */
json_object *line_parse(const struct line *line);
void line_free(struct line *line);

/* An object with one member, which it takes over. */
json_object *line_wrap(const char *key, json_object *member);
/* Sends the object in one write, and frees it. False, with errno set, unless all of it went. */
bool line_send(int fd, const char *marker, json_object *object);

#endif
