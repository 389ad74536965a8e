/* What the registry logs for a program that opens each entry in turn. */
#include <stdlib.h>
#include <string.h>

#include "test/unit/dat/rig.h"

#define ABSENT(name) ENTRY(name PLAIN, "libdaplofa.so.2", "refuses 0")

static void configure_stock(void)
{
	install_libdat2();
	install("libdaplofa.so.2");
	configure(ABSENT("a") ENTRY("old u1.2 nonthreadsafe default", "libdaplcma.so.1", "ib0 0")
			  ABSENT("b") ENTRY("c" PLAIN, "libnone.so", "x") MOCK("d", "x") ABSENT("a")
				  MOCK("e", "refuses") ABSENT("f"));
}

/* Returns how many lines that logged. */
static int open_each(const char *names)
{
	char *rest = strdupa(names);
	int lines = 0;

	for (char *name; (name = strsep(&rest, " "));)
		ck_assert_int_eq(open_ia(name) == DAT_SUCCESS, strcmp(name, "d") == 0);
	for (const char *text = unit_stderr(); *text; text++)
		lines += *text == '\n';
	return lines;
}

static const struct {
	const char *names;
	int lines;
} walks[] = {
	{ "a old b c d e f", 1 },           /* the list */
	{ "a old b c d a e f", 1 },         /* the file */
	{ "a b c d e f", 1 },               /* only what is for this API */
	{ "a a b b c c d d e e f f", 1 },   /* a second try of each */
	{ "a b c d e f a b c d e f d", 1 }, /* twice, and then the one that worked */
	{ "b c e f", 4 },                   /* chosen names, even if they are neighbours */
	{ "a c f", 3 },
	{ "a d b", 2 }, /* a name out of turn ends the walk */
};

GROUP("walk", configure_stock, NULL);

LOOP_TEST(only_a_walk_is_cut_to_one_line, 0, UNIT_COUNT(walks))
{
	ck_assert_int_eq(open_each(walks[_i].names), walks[_i].lines);
}

TEST(the_one_line_tells_how_to_see_the_others)
{
	expect_failure("a", DAT_INVALID_ADDRESS, "DAT_DBG_TYPE=3 logs why)\n");
}

TEST(the_debug_mask_shows_every_failure_of_a_walk)
{
	setenv("DAT_DBG_TYPE", "3", 1);
	ck_assert_int_eq(open_each("a old b c d e f"), 6);
}

TEST(a_name_that_is_asked_for_after_a_walk_has_its_cause_logged)
{
	ck_assert_int_eq(open_each("a b c d e f"), 1);
	expect(open_ia("c"), NOT_FOUND);
	ck_assert_contains(unit_stderr(), "\"c\": libnone.so does not load");
	expect(open_ia("f"), DAT_INVALID_ADDRESS);
	ck_assert_contains(unit_stderr(), "named refuses (dat.conf:8)");
}

TEST(a_walk_reports_a_broken_provider_whose_interface_is_there)
{
	unit_write("libdapltcp.so.2", "text");
	configure(ABSENT("a") ABSENT("b") ENTRY("c" PLAIN, "libdapltcp.so.2", "lo 0"));
	ck_assert_int_eq(open_each("a b"), 1);
	expect_failure("c", NOT_FOUND, "file too short");
}
