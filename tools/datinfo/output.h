/* A command gives its answer both as lines and as a document, and --json chooses between them. */
#ifndef TOOLS_DATINFO_OUTPUT_H
#define TOOLS_DATINFO_OUTPUT_H

#include <json.h>
#include <netinet/in.h>

#include "tools/lib/report.h"

extern bool output_is_json;
extern json_object *document;

void output_begin(void);
/* Writes the document if it was asked for. Returns the exit status. */
int output_end(enum exit_status status);

/* Prints a line on stdout, without any control characters. */
void print(const char *format, ...) PRINTF_LIKE(1);

/* Says on stderr and in the document why there is no answer. Returns `status`. */
enum exit_status refuse(enum exit_status status, const char *format, ...) PRINTF_LIKE(2);

/* Returns `memory`, or exits if it is NULL. */
void *allocated(void *memory);

/* Each adds a member to an object, or to an array if `key` is NULL. Empty text becomes null. */
json_object *put(json_object *parent, const char *key, json_object *value);
json_object *put_text(json_object *parent, const char *key, const char *text);
json_object *put_number(json_object *parent, const char *key, uint64_t number);
json_object *put_flag(json_object *parent, const char *key, bool flag);
json_object *put_object(json_object *parent, const char *key);
json_object *put_array(json_object *parent, const char *key);

/* A member as text, or NULL if it is null or absent. */
const char *text_of(json_object *object, const char *key);

struct column {
	const char *heading, *key;
};

/* Prints those members of each object in an array. A column with no key is the last. */
void print_table(json_object *rows, const struct column *columns);

struct dotted {
	char text[INET_ADDRSTRLEN];
};

/* Empty for 0.0.0.0. */
struct dotted dotted(struct in_addr address);

#endif
