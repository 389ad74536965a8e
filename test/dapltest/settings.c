/* Each test has its own options, so -T is found first. Operands may be followed by more options. */
#include "test/dapltest/settings.h"

#include "test/dapltest/outputs.h"
#include "test/dapltest/script.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/unused.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define TEST_LETTERS "S|T|P|Q|L|F|M"

static const struct settings usual_settings = {
	.qualifier = 62000,
	.command = { .iterations = 1000, .threads = 1, .endpoints = 1 },
	.maximum = 1000,
	.width = 1,
	.feature = -1,
	.seed = 1,
};

struct settings settings;

static struct command *const command = &settings.command;
static int test_choice, qos_choice, mode_choice;
static const char *script_name;
static uint64_t unused_number;

static const struct option_spec shared_table[] = {
	{ 'T', "test", TEST_LETTERS,
	  "server, transaction, performance, quit, limits, functional or matrix (S); "
	  "-T X --help lists the options of each",
	  .choice = &test_choice },
	{ 'D', "adapter", "NAME", "the adapter (ofa-v2-ib0, or the first RDMA adapter that works)",
	  .text = &settings.adapter },
	{ 'n', "port", "N", "the server's qualifier (62000)", .number = &settings.qualifier,
	  .min = 1, .max = INT32_MAX },
	{ 'R', "qos", "BE|HT|LL|EC|PM", "quality of service (BE)", .choice = &qos_choice },
	{ 'd', "debug", NULL, "print more", .flag = &report_verbose },
	{ 0 },
};

/* Only for the help: script_expand() has taken the option out by the time that popt looks. */
static const struct option_spec script_table[] = {
	{ 'f', "script", "FILE", "read the arguments from FILE, in place of -T",
	  .text = &script_name },
	{ 0 },
};

static const struct option_spec client_table[] = {
	{ 's', "server", "HOST", "the server's name or address", .text = &settings.server },
	{ 0 },
};

static const struct option_spec transaction_table[] = {
	{ 'i', "iterations", "N", "times to run the operations (1000)",
	  .number = &settings.command.iterations, .min = 1, .max = INT32_MAX },
	{ 't', "threads", "N", "threads at each end (1)", .number = &settings.command.threads,
	  .min = 1, .max = MAX_THREADS },
	{ 'w', "endpoints", "N", "endpoints in each thread (1)",
	  .number = &settings.command.endpoints, .min = 1, .max = MAX_CONNECTIONS },
	{ 'V', "validate", NULL, "check every byte", .flag = &settings.command.validate },
	{ 'P', "poll", NULL, "poll for completions", .flag = &settings.command.poll },
	{ 'Q', "cno", NULL, "wait for completions through a CNO",
	  .flag = &settings.command.use_cno },
	{ 'r', "reserve", NULL, "listen with reserved service points",
	  .flag = &settings.command.reserve },
	{ 0 },
};

static const struct option_spec performance_table[] = {
	{ 'i', "iterations", "N", "operations to time (1000)",
	  .number = &settings.command.iterations, .min = 1, .max = INT32_MAX },
	{ 'p', "pipeline", "N", "operations in flight (as many as allowed)",
	  .number = &settings.command.pipeline, .min = 1, .max = INT32_MAX },
	{ 'm', "mode", "b|p", "block or poll for completions (b)", .choice = &mode_choice },
	{ 0 },
};

static const struct option_spec limits_table[] = {
	{ 'm', "maximum", "N", "stop at this many objects (1000)", .number = &settings.maximum,
	  .min = 1, .max = INT32_MAX },
	{ 'w', "width", "N", "spread them over this many opens of the adapter (1)",
	  .number = &settings.width, .min = 1, .max = 1024 },
	{ 0 },
};

static const struct option_spec functional_table[] = {
	{ 'f', "feature", "hwconn|endpoint|pz|mem|connmgt|queryinfo", "the group of cases to run",
	  .choice = &settings.feature },
	{ 0 },
};

static const struct option_spec matrix_table[] = {
	{ 0, "plan", "FILE", "run this plan, not the built-in one", .text = &settings.plan },
	{ 0, "filter", "REGEX", "only the cases whose names match", .text = &settings.filter },
	{ 0, "seed", "N", "choose the bytes that are moved (1)", .number = &settings.seed,
	  .max = UINT32_MAX },
	{ 0, "list", NULL, "print the names of the cases, and run none", .flag = &settings.list },
	{ 0 },
};

/* OFA DAPL's scripts pass these to cases that have no use for them. */
static const struct option_spec ignored_table[] = {
	{ 's', "server", "HOST", "ignored", .text = &settings.server },
	{ 'i', "iterations", "N", "ignored", .number = &unused_number, .max = INT32_MAX },
	{ 't', "threads", "N", "ignored", .number = &unused_number, .max = INT32_MAX },
	{ 'v', "endpoints", "N", "ignored", .number = &unused_number, .max = INT32_MAX },
	{ 0 },
};

/* Each of these takes one operand or operation from *words, and steps past it. */
typedef bool operand_fn(const char ***words);

static bool refuse_operand(const char ***words)
{
	return fail_usage("unexpected argument \"%s\"", **words);
}

static bool take_word(const char ***words)
{
	if (settings.chosen_count == MAX_WORDS_CHOSEN)
		return fail_usage("at most %d tests or cases may be named", MAX_WORDS_CHOSEN);
	settings.chosen[settings.chosen_count++] = *(*words)++;
	return true;
}

static bool take_if(const char ***words, const char *word)
{
	bool matches = **words && strcasecmp(**words, word) == 0;

	*words += matches;
	return matches;
}

static bool take_number(const char ***words, const char *what, uint64_t min, uint64_t max,
			uint32_t *value)
{
	const char *word = **words;
	uint64_t number;

	if (!word || (word[0] == '-' && !isdigit((unsigned char)word[1])) ||
	    strcasecmp(word, "client") == 0 || strcasecmp(word, "server") == 0)
		return true;
	if (!options_number(what, *(*words)++, min, max, &number))
		return false;
	*value = (uint32_t)number;
	return true;
}

static bool take_transfer(const char ***words)
{
	struct operation operation = { .segments = 1, .segment_size = USUAL_SEGMENT_SIZE };

	if (command->operation_count == MAX_OPERATIONS)
		return fail_usage("there may be at most %d operations", MAX_OPERATIONS);
	if (!**words)
		return fail_usage("the last operation needs SR, RW or RR");
	while (!take_if(words, operation_names[operation.kind]))
		if (operation.kind++ == SEND_RECEIVE)
			return fail_usage("an operation is SR, RW or RR, not \"%s\"", **words);
	if (!take_number(words, "a segment size", 0, MAX_OPERATION_BYTES,
			 &operation.segment_size) ||
	    !take_number(words, "a segment count", 1, MAX_SEGMENTS, &operation.segments))
		return false;
	command->operations[command->operation_count++] = operation;
	return true;
}

static bool take_operation(const char ***words)
{
	bool by_server = take_if(words, "server");

	if (!by_server && !take_if(words, "client"))
		return fail_usage("an operation begins with client or server, not \"%s\"", **words);
	if (!take_transfer(words))
		return false;

	struct operation *operation = &command->operations[command->operation_count - 1];

	operation->by_server = by_server;
	operation->reap_late = take_if(words, "-f");
	return true;
}

static const struct syntax {
	const char *synopsis;
	const struct option_spec *tables[4];
	operand_fn *take_operand;
} syntaxes[] = {
	[TEST_SERVER] = { "[-T " TEST_LETTERS " | -f FILE | --self] [OPTION...]",
			  { shared_table, script_table },
			  refuse_operand },
	[TEST_TRANSACTION] = { "-T T -s HOST [OPTION...] "
			       "{client|server SR|RW|RR [SIZE [SEGMENTS]] [-f]}...",
			       { shared_table, client_table, transaction_table },
			       take_operation },
	[TEST_PERFORMANCE] = { "-T P -s HOST [OPTION...] RW|RR [SIZE [SEGMENTS]]",
			       { shared_table, client_table, performance_table },
			       take_transfer },
	[TEST_QUIT] = { "-T Q -s HOST [OPTION...]",
			{ shared_table, client_table },
			refuse_operand },
	[TEST_LIMITS] = { "-T L [OPTION...] "
			  "[limit_{ia|pz|cno|evd|ep|rsp|psp|lmr|rpost|size_lmr}]...",
			  { shared_table, limits_table },
			  take_word },
	[TEST_FUNCTIONAL] = { "-T F -f FEATURE [OPTION...] [caseN]...",
			      { shared_table, functional_table, ignored_table },
			      take_word },
	[TEST_MATRIX] = { "-T M {-s HOST | --self | --list} [OPTION...]",
			  { shared_table, client_table, matrix_table },
			  refuse_operand },
};

static bool has_word(const char **words, const char *word)
{
	for (; *words; words++)
		if (strcmp(*words, word) == 0)
			return true;
	return false;
}

/* A wrong letter is left for popt to report. Plain --self is a transaction test. */
static enum test find_test(const char **words)
{
	const char *letter = option_find(words, 'T', "test", NULL, NULL);

	if (!letter)
		return has_word(words, "--self") ? TEST_TRANSACTION : TEST_SERVER;

	const char *place = isalpha((unsigned char)letter[0]) && !letter[1]
				    ? strchr(TEST_LETTERS, toupper((unsigned char)letter[0]))
				    : NULL;

	return place ? (enum test)((place - TEST_LETTERS) / 2) : TEST_SERVER;
}

/* words[0] is passed over, as the name of a program is. */
static bool read_words(const struct syntax *syntax, const char **words)
{
	for (;;) {
		int count = 0;

		while (words[count])
			count++;
		if (!options_parse(count, words, syntax->synopsis, syntax->tables, &words))
			return false;
		if (!*words)
			return true;
		do {
			if (!syntax->take_operand(&words))
				return false;
		} while (*words && **words != '-');
		words--;
	}
}

static void record_operations(void)
{
	char text[MAX_OPERATIONS * 32] = "";
	size_t used = 0;

	for (uint32_t i = 0; i < command->operation_count; i++) {
		const struct operation *operation = &command->operations[i];
		const char *who = operation->by_server ? "server " : "client ";

		used += (size_t)snprintf(text + used, sizeof(text) - used, "%s%s%s %u %u%s",
					 i ? " " : "", settings.test == TEST_TRANSACTION ? who : "",
					 operation_names[operation->kind], operation->segment_size,
					 operation->segments, operation->reap_late ? " -f" : "");
	}
	results_setting_text("operations", text);
}

static bool choose_usual_operations(void)
{
	static const char *usual[] = { "client", "SR",     "client", "RW",     "client",
				       "RR",     "server", "SR",     "server", "RW",
				       "server", "RR",     NULL };

	command->validate = true;
	for (const char **words = usual; *words;)
		if (!take_operation(&words))
			return false;
	return true;
}

static bool settle_command(enum request request)
{
	command->request = request;
	if (request == REQUEST_PERFORMANCE)
		command->poll = mode_choice;
	if (request == REQUEST_TRANSACTION && !command->operation_count &&
	    !(common_options.self ? choose_usual_operations()
				  : fail_usage("name the operations, as in: client SR server SR")))
		return false;
	if (request != REQUEST_QUIT)
		record_operations();
	if (command->poll && command->use_cno)
		return fail_usage("-P polls and -Q waits on a CNO; choose one");
	if (command->validate && !command_add_validation(command))
		return fail_usage("-V adds three operations, and there may be at most %d",
				  MAX_OPERATIONS);

	const char *problem = command_problem(command);

	return !problem || fail_usage("%s", problem);
}

static bool check_server_named(void)
{
	if (common_options.self)
		return !settings.server || fail_usage("--self and -s do not go together");
	return settings.server || fail_usage("name the server with -s, or use --self");
}

/* OFA DAPL's dapltest takes -R with every test, and scripts give each test the same options. */
static void note_unused_options(void)
{
	const bool is_local = settings.test == TEST_LIMITS || settings.test == TEST_FUNCTIONAL;

	if (settings.test == TEST_SERVER)
		unused_note("qos", "at the server: the client's applies");
	if (is_local)
		unused_note("qos timeout", "in a test that makes no connection");
	if (settings.test == TEST_FUNCTIONAL)
		unused_note("server iterations threads endpoints", "on the cases of -T F");
	if (settings.test == TEST_LIMITS && !settings_choose("limit_rsp") &&
	    !settings_choose("limit_psp"))
		unused_note("port", "without limit_rsp or limit_psp");
	if (settings.test == TEST_LIMITS && settings.chosen_count == 1 &&
	    settings_choose("limit_size_lmr"))
		unused_note("maximum width", "on limit_size_lmr");
}

static bool settle(void)
{
	static const DAT_QOS qualities[] = { DAT_QOS_BEST_EFFORT, DAT_QOS_HIGH_THROUGHPUT,
					     DAT_QOS_LOW_LATENCY, DAT_QOS_ECONOMY,
					     DAT_QOS_PREMIUM };

	settings.qos = qualities[qos_choice];
	if (test_choice != (int)settings.test)
		return fail_usage("-T may be given only once");
	if (script_name)
		return fail_usage("-f FILE takes the place of -T, and may be given only once");
	note_unused_options();
	switch (settings.test) {
	case TEST_SERVER:
		return !common_options.self || fail_usage("--self goes with a test, not with -T S");
	case TEST_TRANSACTION:
		return settle_command(REQUEST_TRANSACTION) && check_server_named();
	case TEST_PERFORMANCE:
		return settle_command(REQUEST_PERFORMANCE) && check_server_named();
	case TEST_QUIT:
		return settle_command(REQUEST_QUIT) && check_server_named();
	case TEST_MATRIX:
		if (settings.list)
			unused_remark("server self adapter port qos seed timeout", "with --list");
		return settings.list || check_server_named();
	case TEST_FUNCTIONAL:
		return settings.feature >= 0 ||
		       fail_usage("-T F needs -f and one of %s", functional_table[0].argument);
	default:
		return true;
	}
}

/* A script that cannot be read is bad usage, which the reports must still record. */
static void open_report(const char **words, const char *option, const char **path)
{
	if (*path)
		return;
	*path = option_find(words, 0, option, NULL, NULL);
	if (*path)
		options_open_reports();
}

/* After -T T and -T F, -f names no file. */
static const char *find_script(const char **argv)
{
	enum test test = find_test(argv);
	bool has_other_meaning = option_find(argv, 'T', "test", NULL, NULL) &&
				 (test == TEST_TRANSACTION || test == TEST_FUNCTIONAL);

	return has_other_meaning ? NULL : option_find(argv, 'f', "script", NULL, NULL);
}

/* Expands any script file. It runs before an output file is opened. */
static bool gather_words(const char ***words)
{
	const char **argv = *words;
	const char *script = find_script(argv);
	bool is_whole = option_find(argv, 'T', "test", NULL, NULL) || script_expand(words);
	const char **heeded = is_whole ? *words : argv;

	bool is_json_safe = output_spares_inputs(heeded, "json", script);
	bool is_junit_safe = output_spares_inputs(heeded, "junit", script);

	if (is_whole && is_json_safe && is_junit_safe)
		return true;
	if (is_json_safe)
		open_report(heeded, "json", &common_options.json);
	if (is_junit_safe)
		open_report(heeded, "junit", &common_options.junit);
	return false;
}

bool settings_read(int argc, const char **argv)
{
	const char **words = argv;

	settings = usual_settings;
	qos_choice = mode_choice = 0;
	script_name = NULL;
	if (argc < 1 || !gather_words(&words))
		return false;
	settings.test = find_test(words);
	test_choice = (int)settings.test;

	const struct syntax *syntax = &syntaxes[settings.test];

	/* An option after an operand may still name another file. */
	common_options.tool_opens_reports = true;

	bool ok = read_words(syntax, words) && settle();

	ok = options_open_reports() && ok;
	open_report(words, "json", &common_options.json);
	open_report(words, "junit", &common_options.junit);
	for (const struct option_spec *const *table = syntax->tables; ok && *table; table++)
		if (*table != ignored_table && *table != script_table)
			options_record(*table);
	return ok;
}

bool settings_choose(const char *word)
{
	for (int i = 0; i < settings.chosen_count; i++)
		if (strcmp(settings.chosen[i], word) == 0)
			return true;
	return settings.chosen_count == 0;
}
