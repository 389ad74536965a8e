#include "tools/lib/outfile.h"

#include "tools/lib/options.h"
#include "tools/lib/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct outfile *opened;

bool is_same_file(const char *one, const char *other)
{
	struct stat first, second;

	if (strcmp(one, "-") == 0 || strcmp(other, "-") == 0)
		return false;
	if (stat(one, &first) != 0 || stat(other, &second) != 0)
		return strcmp(one, other) == 0;
	return S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool outfile_spares_conf(const char *option, const char *path)
{
	const char *conf = getenv("DAT_OVERRIDE");

	return !conf || !is_same_file(path, conf) ||
	       fail_usage("--%s would overwrite %s, which DAT_OVERRIDE names", option, path);
}

static bool collide(const char *one, const char *other)
{
	return strcmp(one, "-") == 0 ? strcmp(other, "-") == 0 : is_same_file(one, other);
}

/* The option whose report goes there, or NULL. */
static const char *owner_of(const char *path)
{
	if (common_options.json && collide(path, common_options.json))
		return "json";
	for (const struct outfile *file = opened; file; file = file->next)
		if (collide(path, file->path))
			return file->option;
	return NULL;
}

static bool refuse(const struct outfile *file)
{
	return fail("cannot write %s %s: %s", file->what, file->path, strerror(errno));
}

bool outfile_open(struct outfile *file, const char *path)
{
	const char *owner = owner_of(path);
	struct stat status;

	if (owner)
		return fail_usage("--%s and --%s cannot both write to %s", file->option, owner,
				  path);
	if (!outfile_spares_conf(file->option, path))
		return false;
	file->path = path;
	if (strcmp(path, "-") == 0) {
		file->stream =
			fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
		dup2(STDERR_FILENO, STDOUT_FILENO);
	} else {
		file->stream = fopen(path, "we");
		file->is_rewritable = file->stream && fstat(fileno(file->stream), &status) == 0 &&
				      S_ISREG(status.st_mode);
	}
	if (!file->stream)
		return refuse(file);
	file->next = opened;
	opened = file;
	return true;
}

bool outfile_write(struct outfile *file, void (*print)(FILE *stream, const void *data),
		   const void *data)
{
	FILE *stream = file->stream;

	if (file->is_rewritable &&
	    (fseek(stream, 0, SEEK_SET) != 0 || ftruncate(fileno(stream), 0) != 0))
		return refuse(file);
	print(stream, data);
	return (fflush(stream) == 0 && !ferror(stream)) || refuse(file);
}
