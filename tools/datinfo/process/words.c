#include "tools/datinfo/process/words.h"

#include <inttypes.h>
#include <stdio.h>

struct words words(const char *format, ...)
{
	struct words result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

/* Rounded down, since many of these times are "at least". */
struct words time_words(uint64_t milliseconds)
{
	uint64_t seconds = milliseconds / 1000, minutes = seconds / 60;

	if (minutes >= 120)
		return words("%" PRIu64 " h", minutes / 60);
	if (minutes >= 2)
		return words("%" PRIu64 " min", minutes);
	return words("%" PRIu64 ".%" PRIu64 " s", seconds, milliseconds % 1000 / 100);
}

struct words count_words(uint64_t count, const char *noun)
{
	return words("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct words peer_words(json_object *row)
{
	if (!has(row, "peer") || !has(row, "peer_port"))
		return words("%s", text_in(row, "peer"));
	return words("%s:%s", text_in(row, "peer"), text_in(row, "peer_port"));
}
