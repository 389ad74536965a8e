/* dattest: checks that an adapter behaves as DAT 2.0 and its consumers require. */
#include "config.h"

#include "runner.h"
#include "settings.h"
#include "tools/lib/adapter.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_SCALE 0.01
#define GREATEST_SCALE 100.0

enum {
	OPEN_SECONDS = 60
};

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
	{ "json", 0, POPT_ARG_STRING, (void *)&common_options.json, 0,
	  "write the verdict and the cases to FILE (- for stdout)", "FILE" },
	{ "junit", 0, POPT_ARG_STRING, (void *)&common_options.junit, 0,
	  "write them to FILE as JUnit XML (- for stdout)", "FILE" },
	{ "version", 'V', POPT_ARG_NONE, &wants_version, 0, "print the version", NULL },
	POPT_AUTOHELP POPT_TABLEEND
};

static bool bad_usage(const char *subject, const char *cause)
{
	fail_usage("%s: %s", subject, cause);
	remark("see dattest --help");
	return false;
}

/* Reads on past a mistake, so that a later --json still records it. */
static bool read_options(poptContext context)
{
	bool ok = true;

	for (int error; (error = poptGetNextOpt(context)) < -1;) {
		ok = ok &&
		     bad_usage(poptBadOption(context, POPT_BADOPTION_NOALIAS), poptStrerror(error));
		if (error == POPT_ERROR_NOARG)
			break;
	}
	settings.adapter = poptGetArg(context);
	return ok && (!poptPeekArg(context) ||
		      bad_usage(poptPeekArg(context), "only one adapter is tested at a time"));
}

static bool check_values(void)
{
	if (!(settings.timeout_scale >= LEAST_SCALE && settings.timeout_scale <= GREATEST_SCALE))
		return bad_usage("--timeout-scale", "must be from 0.01 to 100");
	if (unreachable && inet_pton(AF_INET, unreachable, &settings.unreachable) != 1)
		return bad_usage(unreachable, "not an IPv4 address");
	settings.has_unreachable = unreachable != NULL;
	for (const char **pattern = patterns; pattern && *pattern; pattern++)
		if (count_cases((const char *[]){ *pattern, NULL }) == 0)
			return bad_usage(*pattern, "no case matches; --list names them");
	if (wants_list && (settings.adapter || settings.timeout_scale != 1 || common_options.json ||
			   common_options.junit))
		return bad_usage("--list",
				 "runs nothing, so it takes only --filter and --unreachable");
	return true;
}

/* What the child that first opens the adapter tells its parent. */
struct opened {
	char name[DAT_NAME_MAX_LENGTH];
	char provider[sizeof(settings.provider)];
	char choice[ADAPTER_CHOICE_SIZE];
	struct adapter_attributes attributes;
};

static _Noreturn void open_in_child(struct opened *opened)
{
	struct adapter adapter;

	/* Stdout belongs to TAP. Some libraries log there, and the parent names a default. */
	dup2(settings.adapter ? STDERR_FILENO : open("/dev/null", O_WRONLY), STDOUT_FILENO);
	alarm((unsigned int)(OPEN_SECONDS * settings.timeout_scale) + 1);
	if (adapter_open(&adapter, settings.adapter)) {
		const char *provider = adapter_attribute(&adapter, "DAT_IB_PROVIDER_NAME");

		snprintf(opened->provider, sizeof(opened->provider), "%s",
			 provider ? provider : "");
		snprintf(opened->choice, sizeof(opened->choice), "%s", adapter_choice_words());
		adapter_copy_attributes(&adapter, &opened->attributes);
		memcpy(opened->name, adapter.name, sizeof(opened->name));
	}
	_exit(STATUS_PASSED); /* a failure is reported through shared memory */
}

/* This process never opens the adapter: a child cannot use RDMA state that it inherits. */
static bool find_adapter(void)
{
	struct opened *opened = mmap(NULL, sizeof(*opened), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = opened == MAP_FAILED ? -1 : fork();
	int status;

	if (child == 0)
		open_in_child(opened);
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return fail("cannot start a process: %s", strerror(errno));
	if (WIFSIGNALED(status))
		return fail("opening the adapter: %s", WTERMSIG(status) == SIGALRM
							       ? "the call did not return"
							       : strsignal(WTERMSIG(status)));
	if (!opened->name[0])
		return !report_failure() &&
		       fail("opening the adapter: the library ended the process");
	if (!settings.adapter)
		say("# %s", opened->choice);
	settings.adapter = opened->name;
	memcpy(settings.provider, opened->provider, sizeof(settings.provider));
	results_identify("adapter", settings.adapter);
	adapter_record_attributes(&opened->attributes);
	return true;
}

static void record_filters(void)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	for (const char **pattern = patterns; stream && pattern && *pattern; pattern++)
		fprintf(stream, "%s%s", pattern == patterns ? "" : " ", *pattern);
	if (stream && fclose(stream) == 0)
		results_setting_text("filter", text);
	free(text);
}

static void note_unused_address(void)
{
	const int with_address = count_cases(patterns);

	if (!unreachable)
		return;
	settings.has_unreachable = false;
	if (count_cases(patterns) == with_address)
		say("# Note: --unreachable has no effect, as the filter leaves out its case");
	settings.has_unreachable = true;
}

static void run(poptContext context)
{
	bool ok = read_options(context);

	if (ok && wants_version) {
		puts("dattest (" PACKAGE_NAME ") " PACKAGE_VERSION);
		return;
	}
	ok = ok && check_values();
	results_identify("role", "self");
	record_filters();
	results_setting_seconds("timeout-scale", settings.timeout_scale);
	results_setting_text("unreachable", unreachable);
	if (!options_open_reports() || !ok)
		return;
	if (wants_list) {
		list_cases(patterns);
	} else if (find_adapter()) {
		note_unused_address();
		run_cases(patterns);
	}
}

int main(int argc, const char **argv)
{
	poptContext context = poptGetContext("dattest", argc, argv, options, 0);

	report_begin("dattest");
	common_options.self = true;
	poptSetOtherOptionHelp(context, "[OPTION...] [ADAPTER]");
	run(context);
	report_started();
	if (fflush(stdout) != 0 || ferror(stdout))
		fail("cannot write the output");
	poptFreeContext(context);
	return report_end();
}
