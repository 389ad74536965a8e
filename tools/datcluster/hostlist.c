/* Expands lists of hosts as Slurm and pdsh write them. */
#include "tools/datcluster/hostrange.h"
#include "tools/lib/report.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One word of the list, and the name that is being made from it. */
struct word {
	struct host_reader *reader;
	const char *start, *end;
	char name[MAX_HOST_NAME + 1];
};

struct range {
	uint64_t first, last;
	int width;
};

bool host_reader_refuse(const struct host_reader *reader, const char *place, const char *cause)
{
	size_t character = 1;

	if (reader->path)
		return fail_usage("%s:%zu: %s", reader->path, reader->line, cause);
	for (const char *byte = reader->text; byte < place; byte++)
		character += (*byte & 0xc0) != 0x80;
	return fail_usage("--hosts, at character %zu: %s", character, cause);
}

static bool refuse_name(const struct word *word, const char *fault)
{
	char cause[2 * MAX_HOST_NAME];

	snprintf(cause, sizeof(cause), "the host \"%s\" %s", word->name, fault);
	return host_reader_refuse(word->reader, word->start, cause);
}

static bool refuse_count(const struct word *word)
{
	char cause[64];

	snprintf(cause, sizeof(cause), "more than the limit of %d hosts", MAX_HOSTS);
	return host_reader_refuse(word->reader, word->start, cause);
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(one, other);
}

static bool store_name(struct host_reader *reader, const char *name)
{
	struct hostlist *list = reader->list;
	char *copy = strdup(name);

	if (!list->names)
		list->names = calloc(MAX_HOSTS, sizeof(*list->names));
	if (!copy || !list->names || !tsearch(copy, &reader->seen, compare_names)) {
		free(copy);
		return fail("out of memory");
	}
	list->names[list->count++] = copy;
	return true;
}

static bool add_name(struct word *word)
{
	char original[sizeof(word->name)];

	memcpy(original, word->name, sizeof(original));
	text_clean(word->name, false);
	if (strcmp(original, word->name) != 0)
		return refuse_name(word, "has a control character, or a byte that is not UTF-8");
	if (word->name[0] == '-')
		return refuse_name(word, "starts with '-', as an option does");
	if (tfind(word->name, &word->reader->seen, compare_names))
		return refuse_name(word, "is named twice");
	if (word->reader->list->count == MAX_HOSTS)
		return refuse_count(word);
	return store_name(word->reader, word->name);
}

static bool append(struct word *word, size_t *length, const char *text, size_t size)
{
	if (size > MAX_HOST_NAME - *length)
		return host_reader_refuse(word->reader, word->start,
					  "a host's name is longer than 255 bytes");
	memcpy(word->name + *length, text, size);
	*length += size;
	word->name[*length] = '\0';
	return true;
}

static bool read_number(const struct word *word, const char **at, uint64_t *number)
{
	size_t digits = strspn(*at, DIGITS);

	if (!digits)
		return host_reader_refuse(word->reader, *at,
					  "a range needs a number here, as in n[1-4,7]");
	if (digits > MAX_DIGITS)
		return host_reader_refuse(word->reader, *at, "the number has too many digits");
	*number = strtoull(*at, NULL, 10);
	*at += digits;
	return true;
}

/* Reads "7" or "01-16". The first number's digits set the width of all. */
static bool read_range(const struct word *word, const char **at, struct range *range)
{
	const char *first = *at, *last = *at;

	if (!read_number(word, at, &range->first))
		return false;
	range->width = (int)(*at - first);
	range->last = range->first;
	if (**at == '-') {
		last = ++*at;
		if (!read_number(word, at, &range->last))
			return false;
	}
	if (**at != ',' && **at != ']')
		return host_reader_refuse(word->reader, *at, "a range needs ',' or ']' here");
	if (range->last < range->first)
		return host_reader_refuse(word->reader, first, "the range runs backwards");
	if (*last == '0' && *at - last != range->width)
		return host_reader_refuse(word->reader, first,
					  "the ends of the range are padded to different widths");
	return range->last - range->first < MAX_HOSTS || refuse_count(word);
}

static bool expand(struct word *word, const char *rest, size_t length);

static bool expand_range(struct word *word, struct range range, const char *rest, size_t length)
{
	for (uint64_t number = range.first; number <= range.last; number++) {
		char digits[MAX_HOST_NAME];
		size_t size = snprintf(digits, sizeof(digits), "%0*" PRIu64, range.width, number);
		size_t longer = length;

		if (!append(word, &longer, digits, size) || !expand(word, rest, longer))
			return false;
	}
	return true;
}

/* Adds each name that has the first `length` bytes of the present one, and then matches `rest`. */
static bool expand(struct word *word, const char *rest, size_t length)
{
	const char *at = rest + strcspn(rest, "[]," SPACES), *closing;
	struct range range = { 0 };

	if (!append(word, &length, rest, at - rest))
		return false;
	if (*at == ']')
		return host_reader_refuse(word->reader, at, "this ']' has no '['");
	if (*at != '[') {
		word->end = at;
		return add_name(word);
	}
	closing = strchr(at, ']');
	if (!closing)
		return host_reader_refuse(word->reader, at, "this '[' has no ']'");
	while (at++ < closing)
		if (!read_range(word, &at, &range) ||
		    !expand_range(word, range, closing + 1, length))
			return false;
	return true;
}

bool host_reader_add(struct host_reader *reader)
{
	const char *at = reader->text;

	for (;;) {
		at += strspn(at, SPACES);
		struct word word = { .reader = reader, .start = at, .end = at };

		if (*at == ',' || !*at)
			return host_reader_refuse(reader, at, "a host's name is empty");
		if (!expand(&word, at, 0))
			return false;
		at = word.end + strspn(word.end, SPACES);
		if (!*at)
			return true;
		at += *at == ',';
	}
}

static void keep_name(void *name)
{
	(void)name;
}

bool host_reader_end(struct host_reader *reader, bool ok)
{
	tdestroy(reader->seen, keep_name);
	if (!ok)
		hostlist_free(reader->list);
	return ok;
}

bool hostlist_parse(struct hostlist *list, const char *text)
{
	struct host_reader reader = { .list = list, .text = text };

	hostlist_free(list);
	return host_reader_end(&reader, host_reader_add(&reader));
}

void hostlist_free(struct hostlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->names[i]);
	free(list->names);
	*list = (struct hostlist){ 0 };
}
