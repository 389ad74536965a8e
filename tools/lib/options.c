#include "config.h"

#include "tools/lib/options.h"

#include "tools/lib/junit.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <errno.h>
#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_OPTIONS = 64,
	USUAL_TIMEOUT = 15,
	MAX_TIMEOUT = 1000000
};

struct common_options common_options = { .timeout = USUAL_TIMEOUT };

static const char *timeout_text;
static bool help_wanted, version_wanted;

static const struct option_spec common_table[] = {
	{ 0, "self", NULL, "run both server and client on this host",
	  .flag = &common_options.self },
	{ 0, "timeout", "SECONDS", "give up after this long without progress (15)",
	  .text = &timeout_text },
	{ 0, "json", "FILE", "write the verdict, settings and figures to FILE (- for stdout)",
	  .text = &common_options.json },
	{ 0, "junit", "FILE", "write the verdict to FILE as JUnit XML (- for stdout)",
	  .text = &common_options.junit },
	{ 0, "version", NULL, "print the version", .flag = &version_wanted },
	{ 0, "help", NULL, "print this help", .flag = &help_wanted },
	{ 0 },
};

/* Text options and operands point into popt's memory, so each parser is kept. */
static struct parser {
	struct parser *earlier;
	poptContext context;
	int count;
	const struct option_spec *specs[MAX_OPTIONS];
	char *values[MAX_OPTIONS];
	bool given[MAX_OPTIONS];
	struct poptOption popt[MAX_OPTIONS + 1];
} * latest;

void options_ask_for_help(void)
{
	help_wanted = true;
}

bool options_number(const char *what, const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	bool hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
	const char *digits = hex ? text + 2 : text;

	if (!digits[0] || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return fail_usage("%s needs a whole number from %ju to %ju, not \"%s\"", what,
				  (uintmax_t)min, (uintmax_t)max, text);
	errno = 0;

	uint64_t number = strtoull(digits, NULL, hex ? 16 : 10);

	if (errno || number < min || number > max)
		return fail_usage("%s must be from %ju to %ju, not %s", what, (uintmax_t)min,
				  (uintmax_t)max, text);
	*value = number;
	return true;
}

/* Finds word number "place" of "a|b|c" and returns its length, or 0 past the last. */
static size_t choice_word(const char *words, int place, const char **word)
{
	for (; place > 0; place--) {
		words = strchr(words, '|');
		if (!words)
			return 0;
		words++;
	}
	*word = words;
	return strcspn(words, "|");
}

static bool choose(const char *what, const struct option_spec *spec, const char *text)
{
	const char *word = NULL;
	size_t length;

	for (int place = 0; (length = choice_word(spec->argument, place, &word)); place++) {
		if (strlen(text) == length && strncasecmp(text, word, length) == 0) {
			*spec->choice = place;
			return true;
		}
	}
	return fail_usage("%s needs one of %s, not \"%s\"", what, spec->argument, text);
}

static bool apply(const struct option_spec *spec, const char *text)
{
	char what[64];

	if (spec->letter)
		snprintf(what, sizeof(what), "-%c (--%s)", spec->letter, spec->name);
	else
		snprintf(what, sizeof(what), "--%s", spec->name);
	if (spec->number && !options_number(what, text, spec->min, spec->max, spec->number))
		return false;
	if (spec->choice && !choose(what, spec, text))
		return false;
	if (spec->text) {
		*spec->text = text[0] ? text : NULL;
		if (!text[0])
			return fail_usage("%s needs a value that is not empty", what);
	}
	if (spec->flag)
		*spec->flag = true;
	if (spec->then)
		spec->then();
	return true;
}

bool options_set_timeout(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || text[strspn(text, "0123456789.")] || seconds <= 0 || seconds > MAX_TIMEOUT)
		return fail_usage("--timeout needs seconds, above 0 and up to %d, not \"%s\"",
				  MAX_TIMEOUT, text);
	common_options.timeout = seconds;
	common_options.timeout_given = true;
	return true;
}

static void add_table(struct parser *parser, const struct option_spec *spec)
{
	for (; spec->name && parser->count < MAX_OPTIONS; spec++) {
		parser->specs[parser->count] = spec;
		parser->popt[parser->count] = (struct poptOption){
			.longName = spec->name,
			.shortName = spec->letter,
			.argInfo = spec->argument ? POPT_ARG_STRING : POPT_ARG_NONE,
			.val = parser->count + 1,
			.descrip = spec->help,
			.argDescrip = spec->argument,
		};
		parser->count++;
	}
}

/* Reads on past a mistake, so that a later --json still records it. */
static bool read_options(struct parser *parser)
{
	bool ok = true;

	for (int code; (code = poptGetNextOpt(parser->context)) != -1;) {
		if (code < 0) {
			if (ok)
				fail_usage("%s: %s", poptBadOption(parser->context, 0),
					   poptStrerror(code));
			ok = false;
			if (code != POPT_ERROR_BADOPT)
				break;
			continue;
		}

		char *value = poptGetOptArg(parser->context);

		ok = apply(parser->specs[code - 1], value ? value : "") && ok;
		free(parser->values[code - 1]);
		parser->values[code - 1] = value;
		parser->given[code - 1] = true;
	}
	return ok;
}

static void answer_and_exit(struct parser *parser, const char *synopsis)
{
	if (help_wanted) {
		poptSetOtherOptionHelp(parser->context, synopsis);
		poptPrintHelp(parser->context, stdout, 0);
		say("\nExit status: 0 passed, 1 failed, 2 bad usage, 3 cannot start. See %s(1).",
		    report_tool());
	} else {
		say("%s (%s) %s", report_tool(), PACKAGE_NAME, PACKAGE_VERSION);
	}
	exit(STATUS_PASSED);
}

bool options_parse(int argc, const char **argv, const char *synopsis,
		   const struct option_spec *const tables[], const char ***operands)
{
	static const char *none[] = { NULL };
	struct parser *parser = calloc(1, sizeof(*parser));

	if (!parser)
		return fail("out of memory");
	parser->earlier = latest;
	latest = parser;
	for (; *tables; tables++)
		add_table(parser, *tables);
	add_table(parser, common_table);
	parser->context = poptGetContext(report_tool(), argc, argv, parser->popt,
					 operands ? POPT_CONTEXT_POSIXMEHARDER : 0);

	bool ok = read_options(parser);
	const char **rest = poptGetArgs(parser->context);

	if (ok && (help_wanted || version_wanted))
		answer_and_exit(parser, synopsis);
	if (operands)
		*operands = rest ? rest : none;
	else if (ok && rest)
		ok = fail_usage("unexpected argument \"%s\"", rest[0]);
	ok = ok && (!timeout_text || options_set_timeout(timeout_text));
	if (!ok)
		remark("see %s --help", report_tool());
	results_setting_flag("self", common_options.self);
	results_setting_seconds("timeout", common_options.timeout);
	results_setting_text("junit", common_options.junit);
	return (common_options.tool_opens_reports || options_open_reports()) && ok;
}

bool options_open_reports(void)
{
	/* Try both, so that neither keeps an earlier verdict because of the other. */
	bool ok = !common_options.json || results_open(common_options.json);

	return (!common_options.junit || junit_open(common_options.junit, report_tool())) && ok;
}

const struct option_spec *options_given(const char *name)
{
	for (const struct parser *parser = latest; parser; parser = parser->earlier)
		for (int i = 0; i < parser->count; i++)
			if (parser->given[i] && strcmp(parser->specs[i]->name, name) == 0)
				return parser->specs[i];
	return NULL;
}

void options_forget(void)
{
	for (struct parser *parser; (parser = latest); free(parser)) {
		latest = parser->earlier;
		poptFreeContext(parser->context);
		for (int i = 0; i < parser->count; i++)
			free(parser->values[i]);
	}
	common_options = (struct common_options){ .timeout = USUAL_TIMEOUT };
	timeout_text = NULL;
	help_wanted = version_wanted = false;
}

void options_record(const struct option_spec *spec)
{
	for (; spec->name; spec++) {
		if (spec->flag) {
			results_setting_flag(spec->name, *spec->flag);
		} else if (spec->number) {
			results_setting_number(spec->name, *spec->number);
		} else if (spec->text) {
			results_setting_text(spec->name, *spec->text);
		} else if (spec->choice) {
			const char *word = "";
			int length = (int)choice_word(spec->argument, *spec->choice, &word);
			char text[64];

			snprintf(text, sizeof(text), "%.*s", length, word);
			results_setting_text(spec->name, text);
		}
	}
}
