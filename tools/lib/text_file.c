#include "tools/lib/text_file.h"

#include "tools/lib/report.h"
#include "util/utf16.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_BYTES = 1 << 20
};

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

/* The text has room for one byte past the limit, and starts as zeros. */
static bool read_whole(const char *path, FILE *file, char **text)
{
	size_t size = fread(*text, 1, MAX_BYTES + 1, file), mark = strlen(BYTE_ORDER_MARK);

	if (ferror(file))
		return fail_usage("cannot read %s: %s", path, strerror(errno));
	if (size > MAX_BYTES)
		return fail_usage("%s is larger than the limit of 1 MiB", path);
	int error = utf16_decode(text, &size);

	if (error)
		return fail_usage("cannot read %s as UTF-16: %s", path, strerror(error));
	if (strlen(*text) < size)
		return fail_usage("%s holds a NUL byte, so it is not text; save it as UTF-8", path);
	if (strncmp(*text, BYTE_ORDER_MARK, mark) == 0)
		memmove(*text, *text + mark, size - mark + 1);
	return true;
}

char *text_file_read(const char *path)
{
	FILE *file = fopen(path, "re");

	if (!file) {
		fail_usage("cannot read %s: %s", path, strerror(errno));
		return NULL;
	}

	char *text = calloc(MAX_BYTES + 1, 1);
	bool ok = text ? read_whole(path, file, &text) : fail("out of memory");

	fclose(file);
	if (ok)
		return text;
	free(text);
	return NULL;
}
