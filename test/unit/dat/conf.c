/* Tests of how dat.conf is found and read. */
#include "dat/conf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/unit/unit.h"

#define KEY "a u2.0 nonthreadsafe default "
#define START KEY "lib.so dapl.2.0 "
#define CLEAN START "\"ib0 1\" \"\""
#define ROUNDS 3000

static const char *const as_clean[] = {
	CLEAN "\n",
	CLEAN,
	CLEAN "\r\n",
	CLEAN "\r",
	CLEAN "\r\r\n\x1a",
	"\xef\xbb\xbf" CLEAN,
	"\xef\xbb\xbf# comment \"\n\n \t\n  " CLEAN " \t\n\n",
	CLEAN " # comment \"",
	CLEAN "#comment",
	START "\"ib0 1\"",
	START "\"ib0 1\" # seven fields",
	START "ib0 1",
	START "\"i\\b0 1\" \"#\\\"\"",
	START "\xe2\x80\x9cib0\xc2\xa0"
	      "1\xe2\x80\x9d\xc2\xa0\xe2\x80\x9c\xe2\x80\x9d\xe2\x80\x8b",
	"a\tu2.0\tnonthreadsafe\t\tdefault\tlib.so\tdapl.2.0\t\"ib0 1\"\t\"\"",
	"a U2.0 NonThreadSafe DEFAULT lib.so DAPL.2.0 \"ib0 1\" \"\"",
	"\"a\" \"u2.0\" nonthreadsafe, defaults \"lib.so\" x.y.2.0 \"ib0 1\" word",
};

static const char *const faulty[][2] = {
	{ "a", "7 or 8 fields on one line, not 1" },
	{ KEY "\\", "not 5" },
	{ START "ib0 0 \"\"", "not 9" },
	{ START "\"ib0 0\" \"", "field 8 has no closing quote" },
	{ START "\"ib0 0\\", "field 7 has no closing quote" },
	{ "\"\" u2.0 threadsafe default l d.2.0 x", "the name has 0 bytes" },
	{ "a 2.0 threadsafe default l d.2.0 x", "field 2 is \"2.0\"" },
	{ "a \"\" threadsafe default l d.2.0 x", "field 2 is \"\"" },
	{ "a u2 threadsafe default l d.2.0 x", "field 2" },
	{ "a u2.-1 threadsafe default l d.2.0 x", "field 2" },
	{ "a u2.0x threadsafe default l d.2.0 x", "field 2" },
	{ "a u4294967298.0 threadsafe default l d.2.0 x", "field 2" },
	{ "a u2.0 \033[2J default l d.2.0 x", "field 3 is \"\\x1b[2J\"" },
	{ "a u2.0 threadsafe non l d.2.0 x", "field 4 is \"non\"" },
	{ KEY "\"\" d.2.0 x", "field 5 names no library" },
	{ KEY "lib.so \"ib0 0\" \"\"", "field 6 is \"ib0 0\"" },
};

static struct entry_list list;
static unsigned int seed = 1;

static void parse(const char *text, size_t size)
{
	entry_list_free(&list);
	conf_parse("file", text, size, &list);
}

static void expect_clean(const struct entry *entry)
{
	ck_assert(key_equals(&entry->info, &(DAT_PROVIDER_INFO){ "a", 2, 0, DAT_FALSE }));
	ck_assert(!entry->nondefault && !entry->for_kernel);
	ck_assert_str_eq(entry->library, "lib.so");
	ck_assert_str_eq(entry->instance_data, "ib0 1");
}

GROUP("conf", unit_capture_stderr, NULL);

LOOP_TEST(a_file_as_people_save_it_reads_as_the_clean_one, 0, UNIT_COUNT(as_clean))
{
	parse(as_clean[_i], strlen(as_clean[_i]));
	ck_assert_str_eq(unit_stderr(), "");
	ck_assert_uint_eq(list.count, 1);
	expect_clean(list.entries);
}

LOOP_TEST(a_bad_line_is_named_and_the_others_work, 0, UNIT_COUNT(faulty))
{
	char text[512];
	const char *report;

	parse(text, snprintf(text, sizeof(text), CLEAN "\r\n\r\r\n%s\n" CLEAN, faulty[_i][0]));
	report = unit_stderr();
	ck_assert_contains(report, "file:3: ");
	ck_assert_contains(report, faulty[_i][1]);
	ck_assert_str_eq(strchr(report, '\n'), "\n");
	ck_assert_uint_eq(list.count, 2);
	ck_assert_uint_eq(list.entries[1].line, 4);
	expect_clean(&list.entries[1]);
}

TEST(every_field_is_kept)
{
	static const char text[] = "b#1 k1.12 threadsafe nondefault C:\\x.dll ri.1.1 word \"\"";

	parse(text, strlen(text));
	ck_assert_uint_eq(list.count, 1);
	ck_assert(key_equals(&list.entries->info, &(DAT_PROVIDER_INFO){ "b#1", 1, 12, DAT_TRUE }));
	ck_assert(list.entries->for_kernel && list.entries->nondefault);
	ck_assert_str_eq(list.entries->library, "C:\\x.dll");
	ck_assert_str_eq(list.entries->instance_data, "word");
}

TEST(names_and_lines_reach_their_limits_and_no_further)
{
	static char text[5 * CONF_MAX_LINE_LENGTH];
	int rest = CONF_MAX_LINE_LENGTH - strlen(START);

	parse(text, snprintf(text, sizeof(text),
			     "%0254d" CLEAN "\n%0255d" CLEAN "\n" START "%0*d\r\n" START
			     "%0*d\n#%05000d\n" CLEAN "%c",
			     0, 0, rest, 0, rest + 1, 0, 0, 0));
	ck_assert_str_eq(unit_stderr(),
			 "dapl-ng: file:2: the name has 256 bytes, not 1 to 255; line skipped\n"
			 "dapl-ng: file:4: longer than the limit of 4096 bytes; line skipped\n"
			 "dapl-ng: file:6: holds a NUL byte, so it is not text; line skipped\n");
	ck_assert_uint_eq(list.count, 2);
	ck_assert_uint_eq(strlen(list.entries[0].info.ia_name), 255);
	ck_assert_uint_eq(strlen(list.entries[1].instance_data), rest);
}

TEST(entries_and_reports_are_limited)
{
	static char text[(CONF_MAX_ENTRIES + CONF_MAX_REPORTS + 7) * sizeof(CLEAN) + 1];
	const char *report;

	for (char *end = text; end < text + sizeof(text) - 1;)
		end = stpcpy(end, CLEAN "\n");
	ck_assert(conf_read(unit_write("dat.conf", text), &list));
	ck_assert_uint_eq(list.count, CONF_MAX_ENTRIES);
	report = unit_stderr();
	ck_assert_contains(report, "dat.conf:4097: past the limit of 4096 entries");
	ck_assert_contains(report, "dat.conf: 7 more lines skipped");
}

TEST(a_file_that_cannot_be_used_says_why)
{
	ck_assert(!conf_read("/dev/zero", &list));
	ck_assert_contains(unit_stderr(), "/dev/zero: larger than the limit of 16 MiB");
	ck_assert(!conf_read(unit_folder(), &list));
	ck_assert_contains(unit_stderr(), "cannot read it: Is a directory");
	ck_assert(!conf_read("/dev/null/x", &list));
	ck_assert_contains(unit_stderr(), "/dev/null/x: cannot read it: Not a directory");
	ck_assert(!conf_read(unit_write("odd", "\xff\xfex"), &list));
	ck_assert_contains(unit_stderr(), "cannot read it as UTF-16");
	ck_assert(conf_read("/dev/null", &list));
	ck_assert_uint_eq(list.count, 0);
}

TEST(utf16_is_read_in_either_byte_order)
{
	for (int big = 0; big < 2; big++) {
		const char *path = unit_write("dat.conf", big ? "\xfe\xff" : "\xff\xfe");
		FILE *file = fopen(path, "a");

		for (const char *c = CLEAN "\r\n"; *c; c++)
			fprintf(file, "%c%c", big ? 0 : *c, big ? *c : 0);
		fclose(file);
		ck_assert(conf_read(path, &list));
		ck_assert_uint_eq(list.count, big + 1);
		expect_clean(&list.entries[big]);
	}
}

TEST(the_override_comes_first_and_then_the_first_that_exists)
{
	const char *places[] = { "", "/dev/null/x", unit_write("dat.conf", ""), "/", NULL };

	setenv("DAT_OVERRIDE", "absent", 1);
	ck_assert_str_eq(conf_locate(places), "absent");
	setenv("DAT_OVERRIDE", "", 1);
	ck_assert_ptr_eq(conf_locate(places), places[2]);
	places[2] = NULL;
	ck_assert_ptr_null(conf_locate(places));
}

TEST(the_example_is_clean)
{
	ck_assert(conf_read(SOURCE_FOLDER "/dat.conf.example", &list));
	ck_assert_str_eq(unit_stderr(), "");
	ck_assert_str_eq(list.entries->info.ia_name, "ofa-v2-ib0");
}

static unsigned int below(unsigned int limit)
{
	return rand_r(&seed) % limit;
}

/* Makes up a value, and writes it as a quoted field followed by blanks. */
static char *write_field(char *out, char value[static 32])
{
	static const char alphabet[] = "ab0. \t#\"\\'%";
	unsigned int length = 1 + below(31);

	*out++ = '"';
	for (unsigned int i = 0; i < length; i++) {
		value[i] = alphabet[below(sizeof(alphabet) - 1)];
		if (value[i] == '"' || value[i] == '\\' || !below(8))
			*out++ = '\\';
		*out++ = value[i];
	}
	value[length] = '\0';
	return stpcpy(out, below(2) ? "\" " : "\"\t ");
}

TEST(whatever_is_written_is_read_back)
{
	static const char *const ends[] = { "", "\n", "\"\"\r\n", "x # y\r", "#\"\n" };

	for (int round = 0; round < ROUNDS; round++) {
		char text[512], name[32], library[32], data[32];
		char *end = stpcpy(write_field(text, name), "u2.0 threadsafe default ");

		end = stpcpy(write_field(end, library), "dapl.2.0 ");
		end = stpcpy(write_field(end, data), ends[below(UNIT_COUNT(ends))]);
		parse(text, end - text);
		ck_assert_msg(list.count == 1 && !strcmp(list.entries->info.ia_name, name) &&
				      !strcmp(list.entries->library, library) &&
				      !strcmp(list.entries->instance_data, data),
			      "misread: %s", text);
	}
}

TEST(no_damage_to_a_line_harms_the_next)
{
	static const char likely[] = "\"\\ #\n\r\0\xe2\x80";

	for (int round = 0; round < ROUNDS; round++) {
		char text[] = CLEAN "\n" CLEAN;
		size_t cut = below(sizeof(CLEAN));

		for (unsigned int edits = below(6); edits; edits--)
			text[below(strlen(CLEAN))] =
				below(2) ? likely[below(sizeof(likely))] : (char)below(256);
		if (below(2))
			memset(text + cut, '\n', strlen(CLEAN) - cut);
		parse(text, sizeof(text) - 1);
		ck_assert_uint_ge(list.count, 1);
		expect_clean(&list.entries[list.count - 1]);
	}
}
