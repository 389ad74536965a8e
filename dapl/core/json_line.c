#include "dapl/core/json_line.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void json_copy_plainly(char *out, size_t size, const char *text)
{
	for (; *text && size > 1; text++, size--)
		*out++ = *text >= ' ' && *text <= '~' && !strchr("\"\\", *text) ? *text : '?';
	*out = '\0';
}

void json_add(struct json_line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line->text + line->length, sizeof(line->text) - line->length, format, arguments);
	va_end(arguments);
	line->length += strlen(line->text + line->length);
}

void json_add_text(struct json_line *line, const char *key, const char *text)
{
	if (text)
		json_add(line, ",\"%s\":\"%s\"", key, text);
	else
		json_add(line, ",\"%s\":null", key);
}

void json_add_number(struct json_line *line, const char *key, uint64_t number)
{
	json_add(line, ",\"%s\":%" PRIu64, key, number);
}

void json_add_id(struct json_line *line, const char *key, uint64_t number)
{
	if (number)
		json_add_number(line, key, number);
	else
		json_add_text(line, key, NULL);
}

void json_add_flag(struct json_line *line, const char *key, bool flag)
{
	json_add(line, ",\"%s\":%s", key, flag ? "true" : "false");
}

void json_add_host(struct json_line *line, const char *key, const struct transport_address *address)
{
	char text[TRANSPORT_HOST_TEXT];

	json_add_text(line, key, transport_format_host(address, text) ? text : NULL);
}
