/* datinfo: this host's adapters, whether they work, and what their connections did and do. */
#include "config.h"

#include "tools/datinfo/datinfo.h"

#include <popt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tools/datinfo/cases.h"
#include "tools/datinfo/site.h"
#include "tools/lib/options.h"
#include "util/setting.h"

enum mode {
	MODE_LIST,
	MODE_CHECK,
	MODE_LOOKUP,
	MODE_CONF,
	MODE_TRACE,
	MODE_PID,
	MODES
};

enum {
	OPTION_VERBOSE = MODES,
	OPTION_QUIET,
	OPTION_JSON,
	OPTION_JUNIT,
	OPTION_TCP,
	OPTION_API,
	OPTION_THREADSAFE,
	OPTION_BYTES,
	OPTION_TIMEOUT,
	OPTION_WATCH,
	OPTION_VERSION,
	OPTION_HELP,
};

enum {
	LEAST_BYTES = 4096,
	DEFAULT_BYTES = 1 << 20,
	DEFAULT_WATCH = 2,
	LONGEST_WATCH = 3600,
};

#define TAKES(option) (1U << OPTION_##option)
#define TAKEN_BY_ALL (TAKES(JSON) | TAKES(JUNIT))
#define TAKEN_TO_OPEN (TAKES(VERBOSE) | TAKES(API) | TAKES(THREADSAFE) | TAKES(TIMEOUT))

static const struct {
	const char *name;
	size_t least_operands, most_operands;
	const char *operand;
	unsigned int options; /* those that have an effect on it, besides TAKEN_BY_ALL */
} modes[MODES] = {
	[MODE_LIST] = { "list", 0, 0, NULL, TAKEN_TO_OPEN },
	[MODE_CHECK] = { "check", 0, 1, NULL, TAKEN_TO_OPEN | TAKES(BYTES) },
	[MODE_LOOKUP] = { "lookup", 1, 1, "a name or an address", TAKES(API) },
	[MODE_CONF] = { "conf", 0, 0, NULL, TAKES(API) | TAKES(TCP) },
	[MODE_TRACE] = { "trace", 1, SIZE_MAX, "a file", TAKES(QUIET) },
	[MODE_PID] = { "pid", 0, 1, NULL, TAKES(VERBOSE) | TAKES(TIMEOUT) | TAKES(WATCH) },
};

/* clang-format off */
static const struct poptOption options[] = {
	{ "check", 0, POPT_ARG_NONE, NULL, MODE_CHECK,
	  "open NAME (or each adapter), register memory and connect it to itself", NULL },
	{ "lookup", 0, POPT_ARG_NONE, NULL, MODE_LOOKUP,
	  "find the adapters for X: an adapter, interface, device, address or host", NULL },
	{ "conf", 0, POPT_ARG_NONE, NULL, MODE_CONF, "print a dat.conf for this host", NULL },
	{ "trace", 0, POPT_ARG_NONE, NULL, MODE_TRACE,
	  "check the FILEs that DAPL_TRACE wrote, and show each connection", NULL },
	{ "pid", 0, POPT_ARG_NONE, NULL, MODE_PID,
	  "show what the running process PID waits for (or list the DAT processes)", NULL },
	{ "verbose", 'v', POPT_ARG_NONE, NULL, OPTION_VERBOSE,
	  "show every entry, the adapters' attributes and the settings in force", NULL },
	{ "quiet", 'q', POPT_ARG_NONE, NULL, OPTION_QUIET,
	  "with --trace, leave out the timelines", NULL },
	{ "json", 0, POPT_ARG_NONE, NULL, OPTION_JSON, "write the answer as JSON, to stdout", NULL },
	{ "junit", 0, POPT_ARG_STRING, NULL, OPTION_JUNIT,
	  "write a JUnit report to FILE (- for stdout)", "FILE" },
	{ "tcp", 0, POPT_ARG_NONE, NULL, OPTION_TCP,
	  "with --conf, let programs fall back to TCP", NULL },
	{ "api", 0, POPT_ARG_STRING, NULL, OPTION_API,
	  "open as a program of this DAT version (2.0)", "MAJOR.MINOR" },
	{ "threadsafe", 0, POPT_ARG_NONE, NULL, OPTION_THREADSAFE,
	  "open as a program that asks for thread safety", NULL },
	{ "bytes", 0, POPT_ARG_STRING, NULL, OPTION_BYTES,
	  "how much memory --check registers (1048576)", "N" },
	{ "timeout", 0, POPT_ARG_STRING, NULL, OPTION_TIMEOUT,
	  "give up on an adapter after this long without progress (15; 5 with --pid)", "SECONDS" },
	{ "watch", 0, POPT_ARG_STRING, NULL, OPTION_WATCH,
	  "with --pid, what does not move for this long is stuck (2)", "SECONDS" },
	{ "version", 0, POPT_ARG_NONE, NULL, OPTION_VERSION, "print the version", NULL },
	{ "help", 0, POPT_ARG_NONE, NULL, OPTION_HELP, "print this help", NULL },
	POPT_TABLEEND
};
/* clang-format on */

struct request request = {
	.bytes = DEFAULT_BYTES,
	.watch = DEFAULT_WATCH,
	.key = { .dapl_version_major = DAT_VERSION_MAJOR, .dapl_version_minor = DAT_VERSION_MINOR },
};

static enum mode mode;
static unsigned int given_options;
static char *junit_path;
static struct rlimit open_files; /* before report_begin raises it */
static bool help_wanted, version_wanted;

static bool read_api(char *text)
{
	char *dot = strchr(text, '.');
	uint64_t major, minor;

	if (!dot)
		return fail_usage("--api needs a version such as 2.0, not \"%s\"", text);
	*dot = '\0';
	if (!options_number("--api", text, 0, UINT32_MAX, &major) ||
	    !options_number("--api", dot + 1, 0, UINT32_MAX, &minor))
		return false;
	request.key.dapl_version_major = major;
	request.key.dapl_version_minor = minor;
	return true;
}

static bool apply(int option, char *value)
{
	given_options |= option >= MODES ? 1U << option : 0;
	switch (option) {
	case OPTION_JUNIT:
		free(junit_path);
		junit_path = *value ? allocated(strdup(value)) : NULL;
		return junit_path || fail_usage("--junit needs a file's name");
	case OPTION_API:
		return read_api(value);
	case OPTION_BYTES:
		return options_number("--bytes", value, LEAST_BYTES, UINT32_MAX, &request.bytes);
	case OPTION_WATCH:
		return options_number("--watch", value, 1, LONGEST_WATCH, &request.watch);
	case OPTION_TIMEOUT:
		return options_set_timeout(value);
	default:
		break;
	}
	request.verbose |= option == OPTION_VERBOSE;
	request.quiet |= option == OPTION_QUIET;
	request.with_tcp |= option == OPTION_TCP;
	request.key.is_thread_safe |= option == OPTION_THREADSAFE;
	output_is_json |= option == OPTION_JSON;
	version_wanted |= option == OPTION_VERSION;
	help_wanted |= option == OPTION_HELP;
	if (option >= MODES)
		return true;
	if (mode != MODE_LIST && mode != (enum mode)option)
		return fail_usage("--%s and --%s do not go together", modes[mode].name,
				  modes[option].name);
	mode = option;
	return true;
}

/* Reads on past a mistake, so that a later --json still records it. */
static bool read_options(poptContext context)
{
	bool ok = true;

	for (int code; (code = poptGetNextOpt(context)) != -1;) {
		char *value = code < 0 ? NULL : poptGetOptArg(context);

		if (code < 0)
			ok = fail_usage("%s: %s", poptBadOption(context, 0), poptStrerror(code));
		else
			ok &= apply(code, value ? value : "");
		free(value);
		if (code < 0 && code != POPT_ERROR_BADOPT)
			break;
	}
	return ok;
}

static bool check_options(void)
{
	unsigned int idle = given_options & ~(modes[mode].options | TAKEN_BY_ALL);

	for (const struct poptOption *option = options; option->longName; option++)
		if (idle & 1U << option->val)
			return fail_usage("--%s has no effect on %s%s", option->longName,
					  mode == MODE_LIST ? "the " : "--", modes[mode].name);
	return true;
}

static bool check_operands(const char *const *operands)
{
	size_t count = 0;

	while (operands[count])
		count++;
	if (count < modes[mode].least_operands)
		return fail_usage("--%s needs %s", modes[mode].name, modes[mode].operand);
	return count <= modes[mode].most_operands ||
	       fail_usage("unexpected argument \"%s\"%s", operands[modes[mode].most_operands],
			  output_is_json ? "; --json takes none, and writes to stdout" : "");
}

static bool read_pid(const char *operand)
{
	if (operand)
		return options_number("--pid", operand, 1, INT32_MAX, &request.pid);
	return !(given_options & (TAKES(WATCH) | TAKES(VERBOSE))) ||
	       fail_usage("--%s has no effect on --pid without a PID",
			  given_options & TAKES(WATCH) ? "watch" : "verbose");
}

static void put_other_defaults(json_object *row, enum setting setting)
{
	static const char *const members[SETTING_PROVIDERS] = {
		[ON_SCM] = "value_on_scm", [ON_UCM] = "value_on_ucm", [ON_TCP] = "value_on_tcp"
	};

	for (enum setting_provider provider = ON_SCM; provider < SETTING_PROVIDERS; provider++)
		if (setting_number_on(provider, setting) != setting_number(setting))
			put_number(row, members[provider], setting_number_on(provider, setting));
}

static void put_settings(void)
{
	json_object *settings = put_array(document, "settings");
	struct rlimit limit;

	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		json_object *row = put_object(settings, NULL);

		put_text(row, "name", setting_name(setting));
		if (setting_is_number(setting))
			put_number(row, "value", setting_number(setting));
		else
			put_text(row, "value", setting_text(setting));
		if (setting_is_number(setting))
			put_other_defaults(row, setting);
		put_text(row, "environment", setting_text(setting));
	}
	if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
		put_number(document, "locked_memory_limit", limit.rlim_cur);
	else
		put(document, "locked_memory_limit", NULL);
	put_number(document, "open_file_limit", open_files.rlim_cur);
}

static void print_settings(void)
{
	static const struct column columns[] = {
		{ "SETTING", "name" },
		{ "IN FORCE", "value" },
		{ "BUT ON TCP", "value_on_tcp" },
		{ "ON SCM", "value_on_scm" },
		{ "ON UCM", "value_on_ucm" },
		{ "IN THE ENVIRONMENT", "environment" },
		{ 0 },
	};
	json_object *limit = json_object_object_get(document, "locked_memory_limit");

	print("%s", "");
	print_table(json_object_object_get(document, "settings"), columns);
	print("%s", "");
	print("Locked memory (ulimit -l): %s%s",
	      limit ? json_object_get_string(limit) : "unlimited", limit ? " bytes" : "");
	print("Open files (ulimit -n): %s", text_of(document, "open_file_limit"));
}

static enum exit_status examine(const struct registry *registry, const char *operand)
{
	if (registry->error)
		return refuse(STATUS_CANNOT_START, "cannot list the network interfaces: %s",
			      strerror(registry->error));
	switch (mode) {
	case MODE_CHECK:
		return check_adapters(registry, operand);
	case MODE_LOOKUP:
		return look_up(registry, operand);
	case MODE_CONF:
		return print_conf(registry);
	default:
		return list_adapters(registry);
	}
}

static enum exit_status examine_host(const char *operand)
{
	bool shows_settings = request.verbose && (mode == MODE_LIST || mode == MODE_CHECK);
	struct registry registry;

	if (shows_settings)
		put_settings();
	enum exit_status status = site_begin(&registry, operand)
					  ? examine(&registry, operand)
					  : refuse(STATUS_CANNOT_START, "out of memory");

	registry_end(&registry);
	if (shows_settings)
		print_settings();
	return status;
}

static enum exit_status run(poptContext context)
{
	static const char *const none[] = { NULL };
	bool ok = read_options(context);
	const char *const *operands = poptGetArgs(context);

	if (ok && (help_wanted || version_wanted)) {
		output_is_json = false;
		if (help_wanted) {
			poptPrintHelp(context, stdout, 0);
			say("\nExit status: 0 passed, 1 failed or not found, 2 bad usage or input, 3 cannot start.\nSee datinfo(1).");
		} else {
			say("datinfo (%s) %s", PACKAGE_NAME, PACKAGE_VERSION);
		}
		return STATUS_PASSED;
	}
	if (!operands)
		operands = none;
	put_text(document, "mode", modes[mode].name);
	ok = ok && check_options() && check_operands(operands) &&
	     (mode != MODE_PID || read_pid(*operands));
	if (junit_path)
		ok &= cases_open(junit_path, mode == MODE_TRACE ? operands : none);
	if (!ok) {
		put_text(document, "error", report_failure()->message);
		if (report_failure()->status == STATUS_BAD_USAGE)
			remark("see datinfo --help");
		return report_failure()->status;
	}
	if (mode == MODE_PID)
		return request.pid ? inspect_process((pid_t)request.pid) : list_processes();
	return mode == MODE_TRACE ? read_traces(operands) : examine_host(*operands);
}

/* There is nothing to tear down: a probe's process dies with this one. */
static void stop(int number)
{
	static const char message[] = "datinfo: interrupted\n";

	(void)number;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(STATUS_FAILED);
}

int main(int argc, const char **argv)
{
	getrlimit(RLIMIT_NOFILE, &open_files);
	report_begin("datinfo");
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	signal(SIGPIPE, SIG_DFL);
	output_begin();
	poptContext context = allocated(poptGetContext("datinfo", argc, argv, options, 0));

	poptSetOtherOptionHelp(
		context,
		"[OPTION...] [--check [NAME] | --lookup X | --conf | --trace FILE... | --pid [PID]]");
	int status = output_end(cases_write(run(context)));

	free(junit_path);
	poptFreeContext(context);
	return status;
}
