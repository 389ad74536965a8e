/* datcluster's --hosts and --hostfile. */
#include "tools/datcluster/hostlist.h"
#include "tools/lib/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Last, since check has a macro named fail. */
#include "test/unit/unit.h"

struct example {
	const char *text, *expected;
};

static struct hostlist list;

static void set_up(void)
{
	report_begin("datcluster");
	unit_capture_stderr();
}

static void tear_down(void)
{
	hostlist_free(&list);
}

static void expect_names(const char *expected)
{
	char text[512] = "", *end = text;

	for (size_t i = 0; i < list.count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), list.names[i]);
	ck_assert_str_eq(text, expected);
}

static void expect_refusal(bool ok, const char *cause)
{
	ck_assert(!ok);
	ck_assert_uint_eq(list.count, 0);
	ck_assert_contains(unit_stderr(), cause);
	ck_assert_int_eq(report_failure()->status, STATUS_BAD_USAGE);
}

static const char *write_bytes(const void *bytes, size_t size)
{
	const char *path = unit_write("hosts", "");
	FILE *file = fopen(path, "w");

	ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
	fclose(file);
	return path;
}

GROUP("list", set_up, tear_down);

static const struct example lists[] = {
	{ "n[1-3]", "n1 n2 n3" },
	{ "n[8-10],gpu[01-02,07]", "n8 n9 n10 gpu01 gpu02 gpu07" },
	{ "n[098-100]", "n098 n099 n100" },
	{ "n[1,01]", "n1 n01" },
	{ "r[1-2]n[0,5]-ib", "r1n0-ib r1n5-ib r2n0-ib r2n5-ib" },
	{ "[1-2][3-4]", "13 14 23 24" },
	{ " a, b\nc ,d ", "a b c d" },
	{ "me@192.0.2.[1-2],fe80::1", "me@192.0.2.1 me@192.0.2.2 fe80::1" },
	{ "$(a);'<&\"%s", "$(a);'<&\"%s" },
};

LOOP_TEST(a_list_expands_in_order, 0, UNIT_COUNT(lists))
{
	ck_assert(hostlist_parse(&list, lists[_i].text));
	expect_names(lists[_i].expected);
}

static const struct example bad_lists[] = {
	{ "", "character 1: a host's name is empty" },
	{ "a,,b", "character 3: a host's name is empty" },
	{ "a,", "character 3: a host's name is empty" },
	{ "n[1-3", "character 2: this '[' has no ']'" },
	{ "n1-3]", "character 5: this ']' has no '['" },
	{ "n[]", "character 3: a range needs a number" },
	{ "n[1-]", "character 5: a range needs a number" },
	{ "n[1,]", "character 5: a range needs a number" },
	{ "n[a-c]", "character 3: a range needs a number" },
	{ "n[1..3]", "character 4: a range needs ',' or ']'" },
	{ "n[1[2]]", "character 4: a range needs ',' or ']'" },
	{ "n[1,5-3]", "character 5: the range runs backwards" },
	{ "n[1-003]", "character 3: the ends of the range are padded" },
	{ "n[99999999999999999999]", "character 3: the number has too many digits" },
	{ "n[1-4],n3", "character 8: the host \"n3\" is named twice" },
	{ "a,-oProxyCommand=b", "character 3: the host \"-oProxyCommand=b\" starts with '-'" },
	{ "a\033b", "character 1: the host \"a?b\" has a control character" },
	{ "a\xff", "character 1: the host \"a?\" has a control character, or a byte" },
	{ "n[1-99999999999]", "character 1: more than the limit of 16384 hosts" },
	{ "n[1-9999]x[1-9999]y[1-9999]", "more than the limit" },
	{ "n[1-16384],a", "character 12: more than the limit" },
};

LOOP_TEST(a_bad_list_is_refused_with_its_place, 0, UNIT_COUNT(bad_lists))
{
	expect_refusal(hostlist_parse(&list, bad_lists[_i].text), bad_lists[_i].expected);
}

TEST(the_limits_themselves_are_allowed)
{
	char name[257] = "";

	ck_assert(hostlist_parse(&list, "n[1-16384]"));
	ck_assert_uint_eq(list.count, MAX_HOSTS);
	ck_assert(hostlist_parse(&list, memset(name, 'x', 255)));
	expect_refusal(hostlist_parse(&list, memset(name, 'x', 256)), "longer than 255 bytes");
}

static const struct example folds[] = {
	{ "n1,n4", "n1, n4" },
	{ "n1,n2,n3,n5,gpu07", "n[1-3,5], gpu07" },
	{ "n9,n10,n11,n011,n012", "n[9-11,011-012]" },
	{ "n10.ib0,n11.ib0,n12.ib0,n13.ib1", "n[10-12].ib0, n13.ib1" },
	{ "r[1-2]n[1-3]", "r1n[1-3], r2n[1-3]" },
	{ "n3,n2,n1,n", "n[3,2,1], n" },
};

LOOP_TEST(neighbours_fold_into_ranges, 0, UNIT_COUNT(folds))
{
	ck_assert(hostlist_parse(&list, folds[_i].text));
	char *text = hostlist_fold((const char *const *)list.names, list.count);

	ck_assert_str_eq(text, folds[_i].expected);
	free(text);
}

GROUP("file", set_up, tear_down);

static const struct example files[] = {
	{ "\xef\xbb\xbf# caf\xe9\r\n\r\n  n1 # one\r\n\tn[2-3]", "n1 n2 n3" },
	{ "n1\rn2\r\x1a", "n1 n2" },
	{ "n1 slots=4 max_slots=8\nn2\tslots = 4\nn3\xc2\xa0slots=2\n", "n1 n2 n3" },
	{ "n1:4\nn2:2 binding=user:0,2\nn3:2:mlx5_0\nn4*8,n[5-6]:2\n", "n1 n2 n3 n4 n5 n6" },
	{ "2001:1::4\nfe80::1%ib0\n192.0.2.1:4\n", "2001:1::4 fe80::1%ib0 192.0.2.1" },
	{ "n1 n2, n3\n192.0.2.1, n4\n", "n1 n2 n3 192.0.2.1 n4" },
};

LOOP_TEST(a_file_is_read_as_people_save_it, 0, UNIT_COUNT(files))
{
	ck_assert(hostlist_read(&list, unit_write("hosts", files[_i].text)));
	expect_names(files[_i].expected);
}

static const struct example bad_files[] = {
	{ "# none\n\n", "hosts names no host" },
	{ "n1\r\n\r\nn1 slots=2\r\n", "hosts:3: the host \"n1\" is named twice" },
	{ "n1\nn[2-\n3]\n", "hosts:2: this '[' has no ']'" },
	{ "n1\nslots=4\n", "hosts:2: a setting must follow a host" },
	{ "n1 4 all.q@n1\n", "hosts:1: a number follows the host" },
	{ "192.0.2.1 n1\n", "hosts:1: an address and a name may be one host" },
	{ "\xff\xfen", "hosts as UTF-16" },
};

LOOP_TEST(a_bad_file_is_refused_with_its_line, 0, UNIT_COUNT(bad_files))
{
	expect_refusal(hostlist_read(&list, unit_write("hosts", bad_files[_i].text)),
		       bad_files[_i].expected);
}

TEST(utf16_is_read_in_either_byte_order)
{
	ck_assert(hostlist_read(&list, write_bytes("\xff\xfex\0\r\0\n\0y\0", 10)));
	expect_names("x y");
	ck_assert(hostlist_read(&list, write_bytes("\xfe\xff\0y\0\n\0z", 8)));
	expect_names("y z");
}

TEST(what_is_not_a_text_file_is_refused)
{
	expect_refusal(hostlist_read(&list, write_bytes("n1\n\0n2\n", 7)), "it is not text");
	expect_refusal(hostlist_read(&list, "/dev/zero"), "larger than the limit");
	expect_refusal(hostlist_read(&list, unit_folder()), "Is a directory");
}
