/* Reads the host files of MPIs, Slurm and pdsh. All but the hosts is blanked out of each line. */
#include "tools/datcluster/hostrange.h"
#include "tools/lib/report.h"
#include "tools/lib/text_file.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Pasting and joining files bring these: no-break and zero-width spaces, a BOM, DOS's end mark. */
static void blank_invisibles(char *text)
{
	static const char *const marks[] = { "\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf", "\x1a",
					     "\t" };

	for (char *at = text; *at; at++)
		for (size_t i = 0; i < sizeof(marks) / sizeof(*marks); i++)
			if (*at == *marks[i] && strncmp(at, marks[i], strlen(marks[i])) == 0)
				memset(at, ' ', strlen(marks[i]));
}

static char *skip_spaces(char *text)
{
	return text + strspn(text, " ");
}

static char *word_end(char *word)
{
	return word + strcspn(word, " ");
}

static bool is_address(int family, const char *text, size_t length)
{
	char copy[INET6_ADDRSTRLEN + 1];
	struct in6_addr address;

	snprintf(copy, sizeof(copy), "%.*s", (int)length, text);
	return inet_pton(family, copy, &address) == 1;
}

/* The counts of processes: MPICH's "n1:4", MVAPICH's "n1:4:mlx5_0" and Slurm's "n1*4". */
static void blank_counts(char *line)
{
	for (char *name = line; *name; name += strspn(name, ", ")) {
		char *end = name + strcspn(name, ", "), *mark = name + strcspn(name, ":*, ");
		size_t digits = mark < end ? strspn(mark + 1, DIGITS) : 0;

		if (digits && mark > name && strchr(":, ", mark[1 + digits]) &&
		    !is_address(AF_INET6, name, strcspn(name, "%, ")))
			memset(mark, ' ', end - mark);
		name = end;
	}
}

/* Open MPI's "slots=4" and the like, which may have spaces around the '='. */
static bool blank_settings(const struct host_reader *reader, char *line)
{
	for (char *word = line, *end; *word; word = skip_spaces(end)) {
		char *sign = skip_spaces(word + strcspn(word, "= "));

		end = word_end(*sign == '=' ? skip_spaces(sign + 1) : word);
		if (*sign != '=')
			continue;
		if (word == line)
			return host_reader_refuse(reader, word,
						  "a setting must follow a host and a space");
		memset(word, ' ', end - word);
	}
	return true;
}

/* A table's other columns must not be taken for hosts. */
static bool check_columns(const struct host_reader *reader, char *line)
{
	char *second = skip_spaces(word_end(line));
	size_t length = word_end(second) - second;

	if (!length || word_end(line)[-1] == ',')
		return true;
	if (strspn(second, DIGITS) == length)
		return host_reader_refuse(reader, second,
					  "a number follows the host; remove it, or write slots=N");
	if (is_address(AF_INET, line, word_end(line) - line) != is_address(AF_INET, second, length))
		return host_reader_refuse(
			reader, second,
			"an address and a name may be one host; keep one, or put a comma between");
	return true;
}

static bool read_line(struct host_reader *reader, char *line)
{
	line[strcspn(line, "#")] = '\0';
	line = skip_spaces(line);
	reader->text = line;
	if (!*line)
		return true;
	if (!blank_settings(reader, line))
		return false;
	blank_counts(line);
	return check_columns(reader, line) && host_reader_add(reader);
}

static bool read_lines(struct host_reader *reader, char *text)
{
	blank_invisibles(text);
	for (char *line = text, *next; *line; line = next) {
		char *end = line + strcspn(line, "\r\n");

		next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
		*end = '\0';
		reader->line++;
		if (!read_line(reader, line))
			return false;
	}
	return reader->list->count || fail_usage("%s names no host", reader->path);
}

bool hostlist_read(struct hostlist *list, const char *path)
{
	struct host_reader reader = { .list = list, .path = path };
	char *text = text_file_read(path);

	hostlist_free(list);
	bool ok = text && read_lines(&reader, text);

	free(text);
	return host_reader_end(&reader, ok);
}
