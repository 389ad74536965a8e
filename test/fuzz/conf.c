/*
 * Fuzzes the reader of dat.conf. Its entries must be well formed, read the same when written out
 * again, and depend neither on the lines around them nor on the file's encoding.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dat/conf.h"
#include "test/fuzz/fuzz.h"
#include "util/log.h"

static struct entry_list parse(const void *text, size_t size)
{
	struct entry_list list = { 0 };
	char *copy = fuzz_copy(text, size);

	conf_parse("dat.conf", copy, size, &list);
	free(copy);
	return list;
}

static void require_same(const struct entry *one, const struct entry *other)
{
	REQUIRE(key_equals(&one->info, &other->info));
	REQUIRE(strcmp(one->library, other->library) == 0);
	REQUIRE(strcmp(one->instance_data, other->instance_data) == 0);
	REQUIRE(one->for_kernel == other->for_kernel && one->nondefault == other->nondefault);
}

static void check_form(const struct entry_list *list)
{
	REQUIRE(list->count <= CONF_MAX_ENTRIES && list->skipped_count <= CONF_MAX_REPORTS);
	for (size_t i = 0; i < list->count; i++) {
		const struct entry *entry = &list->entries[i];

		REQUIRE(*entry->info.ia_name && *entry->library);
		REQUIRE(memchr(entry->info.ia_name, '\0', sizeof(entry->info.ia_name)));
		REQUIRE(entry->line > (i ? entry[-1].line : 0));
		for (size_t j = 0; j < list->skipped_count; j++)
			REQUIRE(list->skipped[j].line != entry->line && *list->skipped[j].cause);
	}
}

/* Every byte is escaped, so that no pair of them reads as a no-break space or the like. */
static void put_field(FILE *out, const char *text)
{
	fputc('"', out);
	for (; *text; text++)
		fprintf(out, "\\%c", *text);
	fputs("\" ", out);
}

static void check_round_trip(const struct entry *entry)
{
	char *line;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	REQUIRE(out);
	put_field(out, entry->info.ia_name);
	fprintf(out, "%c%u.%u %sthreadsafe %sdefault ", entry->for_kernel ? 'k' : 'u',
		entry->info.dapl_version_major, entry->info.dapl_version_minor,
		entry->info.is_thread_safe ? "" : "non", entry->nondefault ? "non" : "");
	put_field(out, entry->library);
	fputs("dapl.2.0 ", out);
	put_field(out, entry->instance_data);
	fclose(out);
	struct entry_list again = parse(line, size);

	REQUIRE(again.count == (size <= CONF_MAX_LINE_LENGTH));
	if (again.count)
		require_same(entry, again.entries);
	entry_list_free(&again);
	free(line);
}

static void check_lines_alone(const uint8_t *data, size_t size, const struct entry_list *whole)
{
	size_t count = 0;

	for (size_t start = 0, end = 0; start < size && count < CONF_MAX_ENTRIES; start = ++end) {
		while (end < size && data[end] != '\n' && data[end] != '\r')
			end++;
		struct entry_list alone = parse(data + start, end - start);

		REQUIRE(alone.count + alone.skipped_count <= 1);
		REQUIRE(count + alone.count <= whole->count);
		if (alone.count)
			require_same(alone.entries, &whole->entries[count++]);
		entry_list_free(&alone);
	}
	REQUIRE(count == whole->count);
}

static void check_file(const void *data, size_t size, const struct entry_list *expected)
{
	struct entry_list list = { 0 };
	bool was_read = conf_read(fuzz_file(0, data, size), &list);

	check_form(&list);
	REQUIRE(was_read || !list.count);
	if (expected) {
		REQUIRE(was_read && list.count == expected->count);
		for (size_t i = 0; i < list.count; i++) {
			require_same(&list.entries[i], &expected->entries[i]);
			REQUIRE(list.entries[i].line == expected->entries[i].line);
		}
	}
	entry_list_free(&list);
}

/* Only ASCII input is tried, because it converts to UTF-16 without a table. */
static void check_as_utf16(const uint8_t *data, size_t size, const struct entry_list *expected)
{
	uint16_t *wide = calloc(size + 1, sizeof(*wide));
	size_t length = 0;

	REQUIRE(wide);
	wide[0] = 0xfeff;
	for (; length < size && data[length] < 0x80; length++)
		wide[length + 1] = data[length];
	if (length == size)
		check_file(wide, (size + 1) * sizeof(*wide), expected);
	free(wide);
}

void target_begin(void)
{
	log_configure(LOG_ERROR, 0);
}

void target_run(const uint8_t *data, size_t size)
{
	struct entry_list list = parse(data, size);
	bool may_be_utf16 = size && data[0] >= 0xfe;

	check_form(&list);
	for (size_t i = 0; i < list.count; i++)
		check_round_trip(&list.entries[i]);
	check_lines_alone(data, size, &list);
	check_file(data, size, may_be_utf16 ? NULL : &list);
	check_as_utf16(data, size, &list);
	entry_list_free(&list);
}

/* test/release/builds/fuzz adds what datinfo --conf writes. */
void target_seeds(seed_fn *take)
{
	static const char *const texts[] = {
		"a u2.0 nonthreadsafe default libdapltcp.so.2 dapl.2.0 \"lo 0\" \"\" # b\n",
		"\xef\xbb\xbf# c\r\n\"a\\\"b\"\xc2\xa0k1.2 threadsafe nondefault l x.1.2 mlx4_0 2\r\x1a",
		"a u2.0 threadsafe default l d.2.0 \xe2\x80\x9cib0 0\xe2\x80\x9d\xe2\x80\x8b\nb u2\n",
	};
	static const uint16_t wide[] = u"\ufeff\u00e9 u2.0 threadsafe default l d.2.0 ib0\r\n";
	char longest[CONF_MAX_LINE_LENGTH];

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
		take(texts[i], strlen(texts[i]));
	take(wide, sizeof(wide) - sizeof(*wide));
	memset(longest, 'x', sizeof(longest));
	memcpy(longest, texts[0], strcspn(texts[0], "\""));
	take(longest, sizeof(longest));
}
