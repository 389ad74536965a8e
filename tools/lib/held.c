#include "tools/lib/held.h"

#include "util/libc.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define PREFIX "dapl-ng: "

static int file = -1, real_out = -1, real_err = -1;
static bool is_shared;

static bool log_is_wanted(void)
{
	return getenv("DAPL_DBG_TYPE") || getenv("DAPL_DBG_LEVEL") || getenv("DAT_DBG_TYPE");
}

static bool open_file(void)
{
	if (file < 0 && (file = memory_file_open("held")) >= 0)
		fcntl(file, F_SETFL, O_APPEND);
	return file >= 0;
}

/* Returns a copy of the real stream, or -1 if it stays as it is. */
static int divert(int stream)
{
	int real = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (real >= 0)
		dup2(file, stream);
	return real;
}

static void restore(int stream, int *real)
{
	if (*real < 0)
		return;
	dup2(*real, stream);
	close(*real);
	*real = -1;
}

void held_begin(enum held_streams streams)
{
	if (real_err >= 0 || log_is_wanted() || !open_file())
		return;
	fflush(stdout);
	real_err = divert(STDERR_FILENO);
	if (streams == HELD_BOTH)
		real_out = divert(STDOUT_FILENO);
}

/* Empties the file. The caller frees the text, which is NULL if there is none. */
static char *take_text(void)
{
	struct stat status;

	if (file < 0 || fstat(file, &status) != 0 || status.st_size == 0)
		return NULL;

	char *text = calloc((size_t)status.st_size + 1, 1);

	if (text && pread(file, text, (size_t)status.st_size, 0) > 0 && ftruncate(file, 0) == 0)
		return text;
	free(text);
	return NULL;
}

void held_end(held_filter *shows, void *context)
{
	fflush(stdout);
	restore(STDOUT_FILENO, &real_out);
	restore(STDERR_FILENO, &real_err);

	char *text = take_text();

	if (file >= 0 && !is_shared) {
		close(file);
		file = -1;
	}
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line && (!shows || shows(line, context)))
			fprintf(stderr, "%s%s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", line);
	free(text);
}

void held_share(void)
{
	is_shared = open_file();
}

void held_unshare(void)
{
	is_shared = false;
	held_end(NULL, NULL);
}

bool held_is_ours(const char *line)
{
	return strncmp(line, PREFIX, strlen(PREFIX)) == 0;
}

bool held_is_foreign(const char *line, void *unused)
{
	(void)unused;
	return !held_is_ours(line);
}

bool held_is_no_failed_connect(const char *line, void *unused)
{
	(void)unused;
	return !held_is_ours(line) || !strstr(line, ": cannot connect to ");
}

const char *held_cause_of_open(const char *line)
{
	static const char start[] = PREFIX "cannot open ";

	if (strncmp(line, start, strlen(start)) != 0)
		return NULL;
	line += strlen(start);

	/* The registry quotes the adapter's name, and the providers do not. */
	const char *after_name = *line == '"' ? "\": " : ": ";
	const char *found = strstr(line, after_name);

	return found ? found + strlen(after_name) : NULL;
}
