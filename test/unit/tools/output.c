/* datcluster's outputs, each parsed back. */
#include "tools/datcluster/report/output.h"

#include "test/unit/tools/made_up.h"
#include "tools/lib/junit.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <dlfcn.h>
#include <json.h>
#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/unit/unit.h"

#define MARKUP "<b>&amp;\"']]></script>%s"
#define AWKWARD MARKUP "\n\033[2J\xc2\x9b\xff\xef\xbf\xbf"
#define AS_XML MARKUP "??[2J??????"

#define LATENCY "//figure[1]"
#define BANDWIDTH "//figure[2]"

static xmlDoc *document;
static json_object *results;

static void set_up(void)
{
	ck_assert_int_eq(chdir(unit_folder()), 0);
	ck_assert_ptr_nonnull(freopen("summary", "w", stdout));
	unit_capture_stderr();
	report_begin("datcluster");
	common_options.json = "results.json";
	ck_assert(results_open(common_options.json));
}

static void write_all(void)
{
	ck_assert(output_open("junit.xml", "page.html"));
	ck_assert(output_write(&cluster));
	ck_assert(results_write());
	ck_assert_str_eq(unit_stderr(), "");
}

static const char *summary(void)
{
	static char text[4096];
	FILE *file = fopen("summary", "r");

	ck_assert_ptr_nonnull(file);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}

static void parse(const char *path)
{
	xmlFreeDoc(document);
	document = xmlReadFile(path, NULL, XML_PARSE_NONET);
	ck_assert_msg(document, "%s is not well formed: %.500s", path, unit_stderr());
}

/* An XPath's value as text. It lasts until the next. */
static const char *xml(const char *path)
{
	static xmlChar *text;
	xmlXPathContext *context = xmlXPathNewContext(document);
	xmlXPathObject *value = xmlXPathEval(BAD_CAST path, context);

	ck_assert_ptr_nonnull(value);
	xmlFree(text);
	text = xmlXPathCastToString(value);
	xmlXPathFreeObject(value);
	xmlXPathFreeContext(context);
	return (const char *)text;
}

#define expect_xml(path, text) ck_assert_str_eq(xml(path), text)

/* "TESTS FAILURES SKIPPED ERRORS", both as the suite says and as counted. */
static void expect_cases(const char *counts)
{
	parse("junit.xml");
	expect_xml("concat(//@tests, ' ', //@failures, ' ', //@skipped, ' ', //@errors)", counts);
	expect_xml("concat(count(//testcase), ' ', count(//failure), ' ', count(//skipped), ' ', "
		   "count(//error))",
		   counts);
}

static json_object *json_at(const char *pointer)
{
	json_object *value;

	if (!results)
		results = json_object_from_file("results.json");
	ck_assert_msg(json_pointer_get(results, pointer, &value) == 0, "no %s", pointer);
	return value;
}

static const char *compact(json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN |
							     JSON_C_TO_STRING_NOSLASHESCAPE);
}

#define expect_json(pointer, text) ck_assert_str_eq(compact(json_at(pointer)), text)

static const char *json_pair(uint32_t lower, uint32_t higher)
{
	size_t index = (size_t)(pair_of(lower, higher) - cluster.pairs);

	return compact(json_object_array_get_idx(json_at("/pairs"), index));
}

/* What the script is given for a cell of the bandwidth map. It lasts until the next. */
static const char *cell_data(size_t size, size_t row, size_t column)
{
	char *rest = (char *)xml(BANDWIDTH "//@data-cells");

	for (size_t i = 0; i < row * size + column; i++)
		strsep(&rest, " ");
	ck_assert_ptr_nonnull(rest);
	return strsep(&rest, " ");
}

static off_t size_of(const char *path)
{
	struct stat status;

	ck_assert_int_eq(stat(path, &status), 0);
	return status.st_size;
}

/* A sanitizer holds freed memory back. */
static void expect_memory_under(long megabytes)
{
	struct rusage usage;

	ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
	if (!dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace"))
		ck_assert_int_lt(usage.ru_maxrss, megabytes * 1024);
}

GROUP("summary", set_up, NULL);

TEST(findings_are_aligned)
{
	make_faulty_cluster();
	write_all();
	ck_assert_str_eq(summary(), "28 pairs in 7 rounds; suspects were tested again alone\n"
				    "n2, n6  blocked  no TCP handshake\n"
				    "n3      loss     4.9% sent again\n"
				    "n7      slow     sends 25 MB/s\n"
				    "Median latency 10 us, bandwidth 400 MB/s\n"
				    "Healthy: n[1,4-5,8]\n");
}

TEST(a_sample_and_versions_are_told)
{
	make_cluster(100, 1);
	cluster.hosts[0].library = cluster.hosts[8].library = "OFA DAPL";
	cluster.hosts[4].agent = "0.1.0";
	cluster.hosts[0].differs = cluster.hosts[4].differs = cluster.hosts[8].differs = true;
	cluster.hosts[99].standing = HOST_UNTESTED;
	write_all();
	ck_assert_str_eq(summary(), "50 pairs in 1 round, a sample of the 4950 possible\n"
				    "Median latency 10 us, bandwidth 410 MB/s\n"
				    "Different version on n1, n9: OFA DAPL and datcluster 0.2.0; "
				    "most have dapl-ng 0.2.0 and datcluster 0.2.0\n"
				    "Different version on n5: dapl-ng 0.2.0 and datcluster 0.1.0; "
				    "most have dapl-ng 0.2.0 and datcluster 0.2.0\n"
				    "Healthy: n[1-99]\n"
				    "Not tested: n100\n");
	expect_cases("100 0 1 0");
	expect_json("/findings", "[]");
	expect_json("/sampled", "true");
}

GROUP("json", set_up, NULL);

TEST(it_has_the_findings_and_hosts)
{
	make_faulty_cluster();
	write_all();
	expect_json("/schema_version", "1");
	expect_json("/rounds", "7");
	ck_assert_uint_eq(json_object_array_length(json_at("/findings")), 3);
	expect_json(
		"/findings/0",
		"{\"kind\":\"blocked\",\"hosts\":[\"n2\",\"n6\"],\"message\":\"no TCP handshake\"}");
	ck_assert_uint_eq(json_object_array_length(json_at("/hosts")), 8);
	expect_json("/hosts/2",
		    "{\"name\":\"n3\",\"standing\":\"named\",\"adapter\":\"tcp-eth0\","
		    "\"address\":\"10.0.0.1\",\"mtu\":9000,\"library\":\"dapl-ng 0.2.0\","
		    "\"agent_version\":\"0.2.0\",\"differs\":false}");
}

TEST(it_has_every_figure_or_null)
{
	make_faulty_cluster();
	write_all();
	ck_assert_uint_eq(json_object_array_length(json_at("/pairs")), 28);
	ck_assert_str_eq(
		json_pair(1, 8),
		"{\"hosts\":[\"n1\",\"n8\"],\"round\":1,\"path\":\"tcp\",\"latency_us\":10,"
		"\"least_latency_us\":9.5,\"mb_per_s\":[400,420],\"loss_percent\":[0,0.25],"
		"\"connect_us\":300,\"disconnect_us\":80,\"close_us\":40,\"elapsed_s\":0.5,"
		"\"symptom\":null,\"message\":null,\"failed\":false}");
	ck_assert_contains(json_pair(2, 6), "\"least_latency_us\":null,\"mb_per_s\":[null,null]");
	ck_assert_contains(json_pair(2, 6), "\"blocked\",\"message\":null,\"failed\":true");
	ck_assert_uint_eq(json_object_array_length(json_at("/retests")), 1);
	expect_json("/retests/0/mb_per_s", "[400,25]");
	ck_assert_contains(compact(json_at("/retests/0")), "\"round\":null");
}

GROUP("junit", set_up, NULL);

TEST(guilty_hosts_and_their_pairs_fail)
{
	make_faulty_cluster();
	write_all();
	/* Two hosts, one path, and the 13 pairs of those hosts. */
	expect_cases("22 16 0 0");
	expect_xml("//testcase[@name='n3']/failure/@message", "loss: 4.9% sent again");
	expect_xml("//testcase[@name='n3']/failure", "loss: 4.9% sent again");
	expect_xml("count(//testcase[@name='n2' or @name='n6'][not(*)])", "2");
	expect_xml("//testcase[@name='n2, n6']/failure", "blocked: no TCP handshake");
	expect_xml("//testcase[@name='n1, n3']/failure", "explained by n3 (loss): 5.1% sent again");
	expect_xml("//testcase[@name='n7, n8']/failure", "explained by n7 (slow): sends 25 MB/s");
}

TEST(a_host_has_one_case_for_all_its_findings)
{
	make_cluster(4, 0);
	blame(KIND_BLOCKED, "first", 1, 2);
	blame(KIND_MTU, "second", 2, 0);
	blame(KIND_BLOCKED, "third", 2, 3);
	blame(KIND_SLOW, NULL, 2, 0);
	blame(KIND_SLOW, "fifth", 3, 0);
	write_all();
	expect_cases("6 4 0 0");
	expect_xml("//testcase[@name='n2']/failure", "mtu: second; slow: no details");
}

TEST(a_symptom_that_no_finding_explains_fails_nothing)
{
	make_cluster(4, 3);
	pair_of(1, 2)->symptom = KIND_SLOW;
	write_all();
	expect_cases("4 0 0 0");
	ck_assert_contains(json_pair(1, 2), "\"slow\",\"message\":null,\"failed\":false");
	parse("page.html");
	expect_xml("//h1", "No findings");
	expect_xml("count(//*[@class='map']//*[@class='corner'])", "0");
}

TEST(each_suite_has_its_own_counts_and_properties)
{
	ck_assert(junit_open("junit.xml", "tool"));
	junit_suite("first", 1);
	junit_case("a", NAN, JUNIT_FAILED, "why");
	junit_suite("second", 2);
	junit_case("b", 0, JUNIT_PASSED, NULL);
	junit_property("late", NULL);
	junit_case("c", 0, JUNIT_SKIPPED, NULL);
	ck_assert(junit_write(NULL));
	parse("junit.xml");
	expect_xml("concat(//testsuite[1]/@tests, ' ', //testsuite[2]/@tests)", "1 2");
	expect_xml("//testsuite[@failures=1]/testcase/@time", "0.000");
	expect_xml("//testsuite[*[1]/property/@name='late']/@name", "second");
}

GROUP("html", set_up, NULL);

TEST(a_small_page_shows_every_value)
{
	make_faulty_cluster();
	write_all();
	parse("page.html");
	expect_xml("//h1", "3 findings");
	expect_xml("//table[@class='findings']/tbody/tr[1]", "n2, n6blockedno TCP handshake");
	expect_xml("count(" LATENCY "//g[@class='values']/text[.='10'])", "54");
	expect_xml("count(" LATENCY "//g[@class='values']/text[.='fail'])", "2");
	expect_xml("count(" LATENCY "//g[@class='values']/path)", "26");
	expect_xml("concat(" BANDWIDTH "//text[@class='bad'][1], ', ', " BANDWIDTH
		   "//text[@class='bad'][2])",
		   "n3 loss, n7 slow");
	/* The darkest shade is n7's row alone, on both sides of the diagonal. */
	expect_xml(BANDWIDTH "//g/path[@class='l4']/@d", "M0 288h288m48 0h48");
	expect_xml(BANDWIDTH "//li[5]", "under 100");
	ck_assert_str_eq(cell_data(8, 6, 0), "25,slow");
	ck_assert_str_eq(cell_data(8, 0, 6), "400,slow");
	ck_assert_str_eq(cell_data(8, 5, 1), ",blocked");
	expect_xml("count(//table[@class='hosts']/tbody/tr)", "8");
	expect_xml("concat(//tr[td='n7']/td[5], ' ', //tr[td='n7']/td[6])", "25 400");
	expect_xml("count(//@src | //@href[not(starts-with(., 'data:'))])", "0");
}

TEST(each_of_256_hosts_has_a_row)
{
	make_cluster(256, 255);
	blame(KIND_LOSS, "lossy", 101, 0);
	write_all();
	parse("page.html");
	ck_assert_contains(xml(LATENCY "//g/path[@class='l6']/@d"), "M0 200h200m2 0h310");
	expect_xml(LATENCY "//text[@class='bad']", "n101 loss");
	ck_assert_int_lt(size_of("page.html"), 1 << 20);
}

TEST(a_bin_shows_its_worst_pair)
{
	make_cluster(300, 299);
	pair_of(1, 4)->mb_per_s[0] = 50;
	lose_figures(pair_of(2, 3));
	pair_of(1, 5)->mb_per_s[0] = 50;
	blame(KIND_CORRUPT, "a wrong byte", 2, 6);
	pair_of(2, 7)->latency_us = 99;
	write_all();
	parse("page.html");
	ck_assert_str_eq(cell_data(150, 0, 1), "50,,0,3");
	ck_assert_str_eq(cell_data(150, 0, 2), "400,corrupt,1,5");
	expect_xml(LATENCY "//g/path[@class='l4']/@d", "M9 0h3M0 9h3");
}

TEST(findings_beyond_the_first_are_folded_but_kept)
{
	make_cluster(64, 1);
	for (uint32_t host = 1; host <= 50; host++)
		blame(KIND_UNREACHABLE, "silent", host, 0);
	write_all();
	parse("page.html");
	expect_xml("count(//table[@class='findings']/tbody/tr)", "50");
	expect_xml("//details[@id='more']/summary", "30 more");
	expect_xml("count(//details/table[@class='hosts']/tbody/tr)", "64");
}

GROUP("all formats", set_up, NULL);

TEST(an_interrupted_run_is_no_pass)
{
	make_cluster(4, 3);
	cluster.is_interrupted = true;
	write_all();
	ck_assert_contains(summary(), "6 pairs in 3 rounds; interrupted");
	expect_cases("5 0 0 1");
	expect_xml("//error/@message", "interrupted");
	parse("page.html");
	ck_assert_contains(xml("//h1"), "Interrupted");
}

TEST(there_may_be_no_pairs)
{
	make_cluster(2, 0);
	cluster.hosts[0] = (struct host){ .name = "n1" };
	cluster.hosts[1] = (struct host){ .name = "n2" };
	blame(KIND_UNREACHABLE, "silent", 2, 0);
	write_all();
	ck_assert_str_eq(summary(), "0 pairs in 0 rounds\n"
				    "n2  unreachable  silent\n"
				    "Not tested: n1\n");
	expect_cases("2 1 1 0");
	expect_json("/pairs", "[]");
	ck_assert_contains(compact(json_at("/hosts/0")), "\"address\":null,\"mtu\":null");
	parse("page.html");
	expect_xml("concat(count(//figure), ' ', count(//table[@class='hosts']//tr))", "0 3");
}

TEST(no_pair_may_have_a_figure)
{
	make_cluster(2, 1);
	lose_figures(pair_of(1, 2));
	blame(KIND_BLOCKED, "refused", 1, 2);
	write_all();
	ck_assert_str_eq(summary(), "1 pair in 1 round\nn1, n2  blocked  refused\n");
	parse("page.html");
	expect_xml("count(//text[.='fail'])", "4");
	expect_xml("contains(//body, 'nan')", "false");
}

static void write_awkward_cluster(void)
{
	make_cluster(4, 3);
	cluster.hosts[0] = (struct host){ AWKWARD, HOST_NAMED, AWKWARD,        AWKWARD,
					  AWKWARD, AWKWARD,    .differs = true };
	cluster.hosts[1].name = cluster.hosts[1].library = AWKWARD "2";
	cluster.hosts[2].name = NULL;
	blame(KIND_CORRUPT, AWKWARD, 1, 0);
	pair_of(1, 4)->message = AWKWARD;
	write_all();
}

TEST(no_control_character_reaches_the_terminal)
{
	size_t lines = 0;

	write_awkward_cluster();
	for (const char *at = summary(); *at; at++) {
		lines += *at == '\n';
		ck_assert(*at == '\n' ||
			  ((unsigned char)*at >= ' ' && *at != '\xc2' && *at != '\xff'));
	}
	ck_assert_uint_eq(lines, 5);
	ck_assert_contains(summary(), "  corrupt  " MARKUP "??[2J???");
}

TEST(text_stays_text_in_every_file)
{
	write_awkward_cluster();
	ck_assert_contains(json_object_get_string(json_at("/findings/0/message")),
			   MARKUP "\n\033[2J");
	ck_assert_contains(json_object_get_string(json_at("/hosts/0/name")), MARKUP "\n\033[2J");
	ck_assert_ptr_null(strchr(compact(results), '\xff'));
	expect_cases("7 4 0 0");
	expect_xml("//testcase[1]/@name", AS_XML);
	expect_xml("//testcase[1]/failure", "corrupt: " AS_XML);
	parse("page.html");
	expect_xml("//table[@class='findings']//td[3]", AS_XML);
	expect_xml("//table[@class='hosts']//td[9]", AS_XML);
	expect_xml("//@data-names", AS_XML "\n" AS_XML "2\n?\nn4");
	expect_xml("count(//script)", "1");
}

TEST(a_large_sample_stays_small)
{
	make_cluster(4096, 16);
	blame(KIND_SLOW, "slow", 1000, 0);
	write_all();
	expect_memory_under(100);
	ck_assert_int_lt(size_of("page.html"), 2 << 20);
	expect_cases("4112 17 0 0");
	ck_assert_uint_eq(json_object_array_length(json_at("/pairs")), 32768);
	parse("page.html");
	expect_xml(LATENCY "//@data-bin", "64");
	expect_xml(LATENCY "//text[@class='bad']", "n1000 slow");
}

GROUP("files", set_up, NULL);

TEST(a_killed_run_leaves_no_earlier_verdict)
{
	unit_write("junit.xml", "<passed/>");
	unit_write("page.html", "<h1>No findings</h1>");
	ck_assert(output_open("junit.xml", "page.html"));
	expect_cases("1 0 0 1");
	expect_xml("//error", "unfinished");
	parse("page.html");
	expect_xml("//h1", "Unfinished");
}

TEST(no_file_is_needed)
{
	make_cluster(2, 1);
	ck_assert(output_open(NULL, NULL) && output_write(&cluster));
	ck_assert_contains(summary(), "Healthy: n1, n2\n");
}

static const struct {
	const char *junit, *html, *message;
	enum exit_status status;
} refusals[] = {
	{ "absent/a", "b", "the JUnit file absent/a: No such file", STATUS_CANNOT_START },
	{ "a", ".", "the HTML page .: Is a directory", STATUS_CANNOT_START },
	{ "a", "./a", "--html and --junit cannot both write to ./a", STATUS_BAD_USAGE },
	{ "-", "-", "--html and --junit cannot both write to -", STATUS_BAD_USAGE },
	{ NULL, "results.json", "--html and --json cannot both", STATUS_BAD_USAGE },
};

LOOP_TEST(a_bad_path_is_refused_at_once, 0, UNIT_COUNT(refusals))
{
	ck_assert(!output_open(refusals[_i].junit, refusals[_i].html));
	ck_assert_contains(unit_stderr(), refusals[_i].message);
	ck_assert_int_eq(report_failure()->status, refusals[_i].status);
}

TEST(a_full_disk_for_junit_is_reported_once)
{
	make_cluster(256, 1);
	ck_assert(output_open("/dev/full", "page.html"));
	ck_assert(!output_write(&cluster));
	ck_assert_str_eq(unit_stderr(), "datcluster: cannot write the JUnit file /dev/full: "
					"No space left on device\n");
	parse("page.html");
	expect_xml("//h1", "No findings");
}

TEST(a_full_disk_for_the_page_is_a_junit_error)
{
	make_cluster(4, 3);
	ck_assert(output_open("junit.xml", "/dev/full"));
	ck_assert(!output_write(&cluster));
	expect_cases("5 0 0 1");
	expect_xml("//error", "cannot write the HTML page /dev/full: No space left on device");
}
