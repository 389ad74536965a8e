/* dattest: checks that an adapter behaves as DAT 2.0 and its consumers require. */
#include "config.h"

#include "case.h"
#include "runner.h"

#include <arpa/inet.h>
#include <popt.h>
#include <stdio.h>

enum {
	EXIT_PASSED,
	EXIT_FAILED,
	EXIT_USAGE,
	EXIT_CANNOT_START
};

#define LEAST_SCALE 0.01
#define GREATEST_SCALE 100.0

struct settings settings = { .timeout_scale = 1 };

static const char **patterns;
static char *unreachable;
static int wants_list;
static int wants_version;

static const struct poptOption options[] = {
	{ "filter", 'f', POPT_ARG_ARGV, (void *)&patterns, 0,
	  "run only this topic or case, or those that match this shell pattern (may be repeated)",
	  "PATTERN" },
	{ "list", 'l', POPT_ARG_NONE, &wants_list, 0, "name the cases instead of running them",
	  NULL },
	{ "timeout-scale", 't', POPT_ARG_DOUBLE, &settings.timeout_scale, 0,
	  "multiply every time limit by this (default 1)", "FACTOR" },
	{ "unreachable", 'u', POPT_ARG_STRING, (void *)&unreachable, 0,
	  "also try a connect to this IPv4 address, which no host may have", "ADDRESS" },
	{ "version", 'V', POPT_ARG_NONE, &wants_version, 0, "print the version", NULL },
	POPT_AUTOHELP POPT_TABLEEND
};

static int bad_usage(const char *subject, const char *cause)
{
	fputs("dattest: ", stderr);
	print_subject(subject);
	fprintf(stderr, ": %s\nTry 'dattest --help'.\n", cause);
	return EXIT_USAGE;
}

static int check_values(void)
{
	if (!(settings.timeout_scale >= LEAST_SCALE && settings.timeout_scale <= GREATEST_SCALE))
		return bad_usage("--timeout-scale", "must be from 0.01 to 100");
	if (unreachable && inet_pton(AF_INET, unreachable, &settings.unreachable) != 1)
		return bad_usage(unreachable, "not an IPv4 address");
	settings.has_unreachable = unreachable != NULL;
	for (const char **pattern = patterns; pattern && *pattern; pattern++)
		if (count_cases((const char *[]){ *pattern, NULL }) == 0)
			return bad_usage(*pattern, "no case matches; --list names them");
	return EXIT_PASSED;
}

static int run(poptContext context)
{
	int error = poptGetNextOpt(context);

	if (error < -1)
		return bad_usage(poptBadOption(context, POPT_BADOPTION_NOALIAS),
				 poptStrerror(error));
	if (wants_version) {
		puts("dattest (" PACKAGE_NAME ") " PACKAGE_VERSION);
		return EXIT_PASSED;
	}
	settings.adapter = poptGetArg(context);
	if (poptPeekArg(context))
		return bad_usage(poptPeekArg(context), "only one adapter is tested at a time");
	if (check_values() != EXIT_PASSED)
		return EXIT_USAGE;
	if (wants_list) {
		list_cases(patterns);
		return EXIT_PASSED;
	}
	if (!settings.adapter)
		return bad_usage("ADAPTER", "missing; name one, such as tcp-lo or ofa-v2-ib0");
	if (!prepare_run())
		return EXIT_CANNOT_START;
	return run_cases(patterns) ? EXIT_FAILED : EXIT_PASSED;
}

int main(int argc, const char **argv)
{
	poptContext context = poptGetContext("dattest", argc, argv, options, 0);

	poptSetOtherOptionHelp(context, "[OPTION...] ADAPTER");

	int status = run(context);

	poptFreeContext(context);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		fputs("dattest: cannot write the output\n", stderr);
		return EXIT_FAILED;
	}
	return status;
}
