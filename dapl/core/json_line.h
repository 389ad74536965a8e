/* A line of JSON, for the trace and for datinfo. Each json_add_ function adds a member. */
#ifndef DAPL_CORE_JSON_LINE_H
#define DAPL_CORE_JSON_LINE_H

#include "dapl/transport.h"

enum {
	JSON_LINE_SIZE = 2048 /* twice the longest record, and within PIPE_BUF */
};

struct json_line {
	size_t length;
	char text[JSON_LINE_SIZE];
};

/* Replaces each character that a JSON string would have to escape. */
void json_copy_plainly(char *out, size_t size, const char *text);

void json_add(struct json_line *line, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The text must be plain, or NULL. */
void json_add_text(struct json_line *line, const char *key, const char *text);
void json_add_number(struct json_line *line, const char *key, uint64_t number);
/* For numbers that start at 1: 0 becomes null. */
void json_add_id(struct json_line *line, const char *key, uint64_t number);
void json_add_flag(struct json_line *line, const char *key, bool flag);
void json_add_host(struct json_line *line, const char *key,
		   const struct transport_address *address);

#endif
