/*
 * Fuzzes dapltest's files: each input is read as a plan and as a script. A refusal must give its
 * cause. A plan's cases must be runnable and distinct, read the same when written out, and leave
 * the JUnit file well formed. A script's layout must not matter, and a server must accept its
 * command.
 */
#include <libxml/parser.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/dapltest/matrix_report.h"
#include "test/dapltest/protocol.h"
#include "test/dapltest/settings.h"
#include "test/fuzz/fuzz.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"

enum {
	FEW_CASES = 128, /* more would only slow the costly checks */
	JUNIT_FILE = 1,
};

static const char *junit_path;
static char cause[512];
static jmp_buf after_exit;
static bool is_reading_script;

/* A script can say --help, and can name any file for its results. */
_Noreturn void catch_exit(int status) IN_PLACE_OF(exit);
_Noreturn void real_exit(int status) THE_REAL(exit);
bool open_no_results(const char *path) IN_PLACE_OF(results_open);

void catch_exit(int status)
{
	if (!is_reading_script)
		real_exit(status);
	REQUIRE(status == STATUS_PASSED);
	longjmp(after_exit, 1);
}

bool open_no_results(const char *path)
{
	return path;
}

/* ---- Plans ---- */

static bool read_plan(struct plan *plan, const void *text, size_t size)
{
	const char *path = fuzz_file(0, text, size);

	plan->count = 0;
	cause[0] = '\0';
	bool is_good = plan_read(plan, path, NULL);

	REQUIRE(is_good ? !cause[0] && plan->count : strstr(cause, path) && !plan->count);
	return is_good;
}

static void put_block(FILE *out, const struct matrix_case *chosen)
{
	fputs("{ \"comment\": null", out);
	for (int axis = 0; axis < AXES; axis++) {
		const struct axis_spec *spec = &axes[axis];

		if (spec->belongs_to[chosen->family] && spec->words[0])
			fprintf(out, ", \"%s\": \"%s\"", spec->key,
				spec->words[chosen->values[axis]]);
		else if (spec->belongs_to[chosen->family])
			fprintf(out, ", \"%s\": [%u]", spec->key, chosen->values[axis]);
	}
	fputs(" }", out);
}

/* Writes a plan with one block for each case. The caller frees the text. */
static char *write_plan(const struct matrix_case *cases, size_t count)
{
	char *text;
	size_t size, done = 0;
	FILE *out = open_memstream(&text, &size);

	REQUIRE(out);
	fputs("{ \"version\": 1, \"name\": \"\\u00e9<&\"", out);
	for (enum family family = 0; family < FAMILIES; family++) {
		fprintf(out, ",\n\"%s\": [", family_keys[family]);
		for (size_t first = done; done < count && cases[done].family == family; done++) {
			fputs(done > first ? ",\n" : "", out);
			put_block(out, &cases[done]);
		}
		fputs("]", out);
	}
	fputs(" }\n", out);
	fclose(out);
	return text;
}

/* This shows the cases to be distinct too, since the reader drops a repeat. */
static void check_round_trip(const struct plan *plan)
{
	static struct plan again;
	char *text = write_plan(plan->cases, plan->count);

	REQUIRE(read_plan(&again, text, strlen(text)) && again.count == plan->count);
	REQUIRE(memcmp(again.cases, plan->cases, plan->count * sizeof(*plan->cases)) == 0);
	free(text);
}

static void check_junit(const struct plan *plan)
{
	static const struct case_result results[FEW_CASES];

	REQUIRE(matrix_junit_finish(&(struct matrix_run){ plan, results, "", "", 0 }));
	xmlDoc *document = xmlReadFile(junit_path, NULL, XML_PARSE_NONET);

	REQUIRE(document);
	xmlFreeDoc(document);
}

static void try_as_plan(const uint8_t *data, size_t size)
{
	static struct plan plan;

	if (!read_plan(&plan, data, size))
		return;
	REQUIRE(plan.count <= MAX_CASES);
	for (size_t i = 0; i < plan.count; i++)
		REQUIRE(!case_problem(&plan.cases[i]));
	if (plan.count <= FEW_CASES) {
		check_round_trip(&plan);
		check_junit(&plan);
	}
}

/* ---- Scripts ---- */

enum reading {
	REFUSED,
	ACCEPTED,
	ANSWERED, /* with the help or the version */
};

static enum reading read_words(const char **words)
{
	if (setjmp(after_exit))
		return ANSWERED;
	return settings_read(3, words) ? ACCEPTED : REFUSED;
}

static enum reading read_script(const void *text, size_t size)
{
	const char *words[] = { "dapltest", "-f", fuzz_file(0, text, size), NULL };

	options_forget();
	report_verbose = false;
	cause[0] = '\0';
	fuzz_listen();
	is_reading_script = true;
	enum reading reading = read_words(words);

	is_reading_script = false;
	struct printed printed = fuzz_heard();

	REQUIRE(is_plain_text(printed.err, printed.err_size));
	REQUIRE((reading == REFUSED) == (cause[0] != '\0'));
	return reading;
}

static bool has_command(void)
{
	return settings.test == TEST_TRANSACTION || settings.test == TEST_PERFORMANCE ||
	       settings.test == TEST_QUIT;
}

static void check_server_agrees(uint8_t *message)
{
	const struct command *sent = &settings.command;
	struct command taken;

	encode_client_info(message, sent);
	REQUIRE(!decode_client_info(message, &taken));
	encode_command(message, sent, "");
	REQUIRE(!decode_command(message, &taken));
	REQUIRE(taken.request == sent->request && taken.operation_count == sent->operation_count);
	for (uint32_t i = 0; i < sent->operation_count; i++)
		REQUIRE(taken.operations[i].kind == sent->operations[i].kind &&
			operation_bytes(&taken.operations[i]) ==
				operation_bytes(&sent->operations[i]));
}

/* Puts each word on its own line, with comments and DOS line ends. The caller frees the text. */
static char *lay_out_again(const uint8_t *data, size_t size, size_t *new_size)
{
	char *text;
	FILE *out = open_memstream(&text, new_size);
	bool in_comment = false;

	REQUIRE(out);
	for (size_t i = 0; i < size; i++) {
		in_comment = data[i] == '#' || (in_comment && data[i] != '\n' && data[i] != '\r');
		if (data[i] == ' ' && !in_comment)
			fputs("\t# -T\r\n", out);
		else
			fputc(data[i], out);
	}
	fclose(out);
	return text;
}

static void try_as_script(const uint8_t *data, size_t size)
{
	static uint8_t first[CONTROL_MESSAGE_SIZE], second[CONTROL_MESSAGE_SIZE];
	enum reading reading = read_script(data, size);
	enum test test = settings.test;
	size_t new_size;

	if (reading != ACCEPTED)
		return;
	if (has_command())
		check_server_agrees(first);
	char *text = lay_out_again(data, size, &new_size);

	REQUIRE(read_script(text, new_size) == ACCEPTED && settings.test == test);
	if (has_command()) {
		check_server_agrees(second);
		REQUIRE(memcmp(first, second, sizeof(first)) == 0);
	}
	free(text);
}

void target_begin(void)
{
	report_begin("dapltest");
	report_capture(cause, sizeof(cause));
	junit_path = fuzz_file(JUNIT_FILE, "", 0);
	REQUIRE(matrix_junit_open(junit_path));
}

void target_run(const uint8_t *data, size_t size)
{
	try_as_plan(data, size);
	try_as_script(data, size);
}

/* test/release/builds/fuzz adds the full plan. */
void target_seeds(seed_fn *take)
{
	static const char *const scripts[] = {
		"dapltest -T T -s host \\\n-D a -i 7 -t 2 -w 3 -V -P -r client SR 10 2 -f server SR -f",
		"\xef\xbb\xbf-TT --self -Q -R LL -d # and\r\nserver RW 0x10 client\xc2\xa0SR server SR -n 5",
		"-T P -s host -p 4 -m p RR 100 2 --timeout 1.5 --json=out",
		"-T Q --server=host",
		"--test S --help --version",
		"-T L -m 5 -w 2 limit_ia limit_pz",
		"-T F -f connmgt -s host -v 2 case1",
		"-T M --list --plan a --filter b --seed 3 --junit c",
	};
	static struct plan built_in;

	for (size_t i = 0; i < sizeof(scripts) / sizeof(*scripts); i++)
		take(scripts[i], strlen(scripts[i]));
	REQUIRE(plan_read(&built_in, NULL, NULL));
	for (size_t i = 0; i + 2 <= built_in.count; i += 15) {
		char *text = write_plan(&built_in.cases[i], 2);

		take(text, strlen(text));
		free(text);
	}
}
