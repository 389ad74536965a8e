/* Gets the text of dat.conf into memory. */
#include "dat/conf.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/log.h"
#include "util/setting.h"
#include "util/shortage.h"
#include "util/utf16.h"

#define FIRST_CAPACITY 16384

struct text {
	char *bytes;
	size_t size;
};

/*
 * A folder that we can see but not search may hide the site's file, so that counts as a file and
 * the error gets reported. One that we cannot even reach does not: an install that was copied
 * still looks in the prefix that it was built for, which may be in another user's home.
 */
static bool may_exist(const char *path)
{
	char folder[PATH_MAX];
	struct stat status;

	if (stat(path, &status) == 0 || is_shortage(errno))
		return true;
	if (errno == ENOENT || errno == ENOTDIR)
		return false;
	snprintf(folder, sizeof(folder), "%.*s", (int)(basename(path) - path), path);
	return stat(folder, &status) == 0;
}

const char *conf_locate(const char *const *places)
{
	const char *override = setting_text(SETTING_DAT_OVERRIDE);

	if (override)
		return override;
	for (; *places; places++)
		if (may_exist(*places))
			return *places;
	return NULL;
}

/* The file may be a pipe, so its size is not known ahead. Returns 0 or an errno value. */
static int read_all(int fd, struct text *text)
{
	size_t capacity = 0;
	ssize_t length;

	do {
		if (text->size > CONF_MAX_FILE_SIZE)
			return EFBIG;
		if (text->size == capacity) {
			char *bytes;

			capacity = 2 * capacity + FIRST_CAPACITY;
			if (capacity > CONF_MAX_FILE_SIZE)
				capacity = CONF_MAX_FILE_SIZE + 1;
			bytes = realloc(text->bytes, capacity);
			if (!bytes)
				return ENOMEM;
			text->bytes = bytes;
		}
		length = TEMP_FAILURE_RETRY(
			read(fd, text->bytes + text->size, capacity - text->size));
		if (length < 0)
			return errno;
		text->size += length;
	} while (length);
	return 0;
}

static bool load(const char *path, struct text *text)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	int error = fd < 0 ? errno : read_all(fd, text);

	if (fd >= 0)
		close(fd);
	if (error == EFBIG) {
		log_line(LOG_ERROR, "%s: larger than the limit of %d MiB; none of it is used", path,
			 CONF_MAX_FILE_SIZE >> 20);
	} else if (error) {
		log_line(LOG_ERROR, "%s: cannot read it: %s", path, strerror(error));
	} else {
		error = utf16_decode(&text->bytes, &text->size);
		if (error)
			log_line(LOG_ERROR, "%s: cannot read it as UTF-16: %s", path,
				 strerror(error));
	}
	return !error;
}

bool conf_read(const char *path, struct entry_list *list)
{
	struct text text = { 0 };
	bool loaded = load(path, &text);

	if (loaded)
		conf_parse(path, text.bytes, text.size, list);
	free(text.bytes);
	return loaded;
}
