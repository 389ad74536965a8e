#include "config.h"

#include "tools/datinfo/output.h"
#include "tools/lib/identity.h"
#include "tools/lib/number.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
	SCHEMA_VERSION = 1,
	MAX_COLUMNS = 16,
	CELL_SIZE = 256,
	LINE_SIZE = 8192,
};

bool output_is_json;
json_object *document;

void *allocated(void *memory)
{
	if (!memory) {
		remark("out of memory");
		exit(STATUS_CANNOT_START);
	}
	return memory;
}

json_object *put(json_object *parent, const char *key, json_object *value)
{
	char clean[CELL_SIZE];

	if (!key) {
		json_object_array_add(parent, value);
		return value;
	}
	snprintf(clean, sizeof(clean), "%s", key);
	text_clean(clean, true);
	json_object_object_add(parent, clean, value);
	return value;
}

json_object *put_text(json_object *parent, const char *key, const char *text)
{
	if (!text || !*text)
		return put(parent, key, NULL);
	char *clean = allocated(strdup(text));

	text_clean(clean, true);
	json_object *value = allocated(json_object_new_string(clean));

	free(clean);
	return put(parent, key, value);
}

json_object *put_number(json_object *parent, const char *key, uint64_t number)
{
	return put(parent, key, allocated(new_whole_number(number)));
}

json_object *put_flag(json_object *parent, const char *key, bool flag)
{
	return put(parent, key, allocated(json_object_new_boolean(flag)));
}

json_object *put_object(json_object *parent, const char *key)
{
	return put(parent, key, allocated(json_object_new_object()));
}

json_object *put_array(json_object *parent, const char *key)
{
	return put(parent, key, allocated(json_object_new_array()));
}

void output_begin(void)
{
	document = allocated(json_object_new_object());
	put_text(document, "schema", "dapl-ng-datinfo");
	put_number(document, "schema_version", SCHEMA_VERSION);
	put_text(document, "tool_version", PACKAGE_VERSION);
	put_text(document, "host", identity_of(NULL).host);
	put(document, "mode", NULL);
	put(document, "exit_status", NULL);
	put(document, "error", NULL);
}

int output_end(enum exit_status status)
{
	const int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

	put_number(document, "exit_status", status);
	if (output_is_json)
		puts(allocated((void *)json_object_to_json_string_ext(document, style)));
	json_object_put(document);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return (int)status;
	remark("cannot write the output: %m");
	return STATUS_FAILED;
}

void print(const char *format, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	if (output_is_json)
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_clean(line, false);
	puts(line);
}

enum exit_status refuse(enum exit_status status, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	remark("%s", line);
	put_text(document, "error", line);
	return status;
}

static const char *cell(json_object *row, const struct column *column)
{
	json_object *value = row ? json_object_object_get(row, column->key) : NULL;

	if (!value)
		return row ? "-" : column->heading;
	if (json_object_is_type(value, json_type_boolean))
		return json_object_get_boolean(value) ? "yes" : "no";
	return json_object_get_string(value);
}

/* Prints the headings if `row` is NULL. */
static void print_row(json_object *row, const struct column *columns, const int *widths)
{
	char line[MAX_COLUMNS * (CELL_SIZE + 2) + 1] = "", *end = line;

	for (int i = 0; columns[i].key; i++)
		end += sprintf(end, "%-*.*s", columns[i + 1].key ? widths[i] + 2 : 0, CELL_SIZE,
			       cell(row, &columns[i]));
	print("%s", line);
}

void print_table(json_object *rows, const struct column *columns)
{
	size_t count = json_object_array_length(rows);
	int widths[MAX_COLUMNS] = { 0 };

	for (int i = 0; columns[i].key; i++) {
		size_t width = strlen(columns[i].heading);

		for (size_t row = 0; row < count; row++)
			width = MAX(width,
				    strnlen(cell(json_object_array_get_idx(rows, row), &columns[i]),
					    CELL_SIZE));
		widths[i] = (int)width;
	}
	print_row(NULL, columns, widths);
	for (size_t row = 0; row < count; row++)
		print_row(json_object_array_get_idx(rows, row), columns, widths);
}

const char *text_of(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

struct dotted dotted(struct in_addr address)
{
	struct dotted result = { "" };

	if (address.s_addr)
		inet_ntop(AF_INET, &address, result.text, sizeof(result.text));
	return result;
}
