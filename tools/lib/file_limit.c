#include "tools/lib/file_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
	MARGIN = 16 /* a call that fails closes the files that it had opened */
};

static const char MARK[] = "(ulimit -n)";

/* The lowest descriptors are used first, so with room to spare the search ends at once. */
static bool has_room(int limit, size_t wanted)
{
	for (int fd = limit - 1; fd >= 0 && wanted > 0; fd--)
		wanted -= fcntl(fd, F_GETFD) < 0;
	return wanted == 0;
}

bool file_limit_explain(char *message, size_t size, size_t wanted)
{
	struct rlimit files;
	char words[64];

	if (strstr(message, MARK))
		return true;
	if (getrlimit(RLIMIT_NOFILE, &files) != 0)
		return false;

	int limit = (int)MIN(files.rlim_cur, INT_MAX);

	if (!strstr(message, strerror(EMFILE)) && has_room(limit, wanted + MARGIN))
		return false;

	size_t length = (size_t)snprintf(words, sizeof(words), "; open files are limited to %d %s",
					 limit, MARK);

	if (length < size)
		memcpy(message + MIN(strlen(message), size - length - 1), words, length + 1);
	return length < size;
}
