#include "tools/datcluster/launch/line.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool line_is_marked(const struct line *line)
{
	return line->marker && line->length &&
	       strncmp(line->text, line->marker, strlen(line->marker)) == 0;
}

/* Appends what fits within the limit, and returns how much that was. */
static size_t append(struct line *line, const char *bytes, size_t size, size_t limit)
{
	size_t room = line->length < limit ? limit - line->length : 0;
	size_t taken = size < room ? size : room;
	char *text = taken ? realloc(line->text, line->length + taken + 1) : NULL;

	if (!text)
		return 0;
	memcpy(text + line->length, bytes, taken);
	line->text = text;
	line->length += taken;
	text[line->length] = '\0';
	return taken;
}

bool line_gather(struct line *line, const char **bytes, const char *end)
{
	const char *start = *bytes, *newline = memchr(start, '\n', end - start);
	size_t size = (newline ? newline : end) - start, taken;

	if (line->is_whole)
		line->length = 0;
	taken = append(line, start, size, MAX_NOISE);
	if (line_is_marked(line))
		append(line, start + taken, size - taken, MAX_LINE);
	*bytes = newline ? newline + 1 : end;
	line->is_whole = newline;
	return line->is_whole;
}

json_object *line_parse(const struct line *line)
{
	json_object *object = json_tokener_parse(line->text + strlen(line->marker));

	if (json_object_is_type(object, json_type_object))
		return object;
	json_object_put(object);
	return NULL;
}

void line_free(struct line *line)
{
	free(line->text);
	*line = (struct line){ .marker = line->marker };
}

json_object *line_wrap(const char *key, json_object *member)
{
	json_object *object = json_object_new_object();

	if (!object || json_object_object_add(object, key, member) != 0)
		json_object_put(member);
	return object;
}

bool line_send(int fd, const char *marker, json_object *object)
{
	char text[MAX_LINE];
	/* The first newline ends any noise that has none of its own. */
	int length = snprintf(text, sizeof(text), "\n%s%s\n", marker,
			      json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN));
	ssize_t written = 0;

	json_object_put(object);
	if (length >= MAX_LINE) {
		errno = EMSGSIZE;
		return false;
	}
	for (int done = 0; done < length && written >= 0; done += (int)written)
		written = TEMP_FAILURE_RETRY(write(fd, text + done, length - done));
	return written >= 0;
}
