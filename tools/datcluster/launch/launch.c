/* Starts an agent on each host, through a launcher such as ssh. */
#include "tools/datcluster/launch/links.h"
#include "tools/lib/report.h"

#include <errno.h>
#include <fcntl.h>
#include <popt.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	SPARE_DESCRIPTORS = 32
};

struct launch {
	const char **launcher; /* its words, in one block */
	const char **words;    /* those, the host and the command */
	int host_word;
	char *input;
};

static bool check_file_limit(size_t hosts)
{
	rlim_t needed = hosts * DESCRIPTORS_PER_LINK + SPARE_DESCRIPTORS;
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) != 0)
		return fail("cannot read the limit on open files: %m");
	return files.rlim_cur >= needed ||
	       fail("%zu hosts need %ju open files, and the limit (ulimit -Hn) is %ju", hosts,
		    (uintmax_t)needed, (uintmax_t)files.rlim_cur);
}

static bool is_plain_word(const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-";

	return text[0] != '-' && text[strspn(text, plain)] == '\0';
}

/* The caller frees it. */
static char *script_for(const char *command)
{
	char *script = malloc(4 * strlen(command) + sizeof("exec '' --agent\n"));

	if (!script)
		return NULL;
	char *end = stpcpy(script, "exec '");

	for (; *command; command++)
		end = *command == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, command, 1);
	stpcpy(end, "' --agent\n");
	return script;
}

/*
 * ssh gives its words to a shell, and "ip netns exec" does not, so no quoting suits both. A path
 * that would need any goes to the input of /bin/sh instead.
 */
static bool compose(struct launch *launch, const char *launcher, const char *command)
{
	int error = poptParseArgvString(launcher, &launch->host_word, &launch->launcher);
	bool is_plain = is_plain_word(command);

	if (error == POPT_ERROR_NOARG || !*command)
		return fail_usage("%s is empty", *command ? "--launch" : "--command");
	if (error)
		return fail_usage("--launch \"%s\": %s", launcher, poptStrerror(error));
	launch->words = calloc(launch->host_word + 4, sizeof(*launch->words));
	launch->input = is_plain ? strdup("") : script_for(command);
	if (!launch->words || !launch->input)
		return fail("out of memory");
	memcpy(launch->words, launch->launcher, launch->host_word * sizeof(*launch->words));
	launch->words[launch->host_word + 1] = is_plain ? command : "/bin/sh";
	launch->words[launch->host_word + 2] = is_plain ? "--agent" : NULL;
	return true;
}

/* If it cannot, it writes errno to the pipe, or with none gives the reason as a launcher would. */
static _Noreturn void run_launcher(const struct launch *launch, int error_pipe)
{
	signal(SIGPIPE, SIG_DFL);
	report_restore_file_limit();
	/* With no terminal, ssh would ask for each password in a window. */
	setenv("SSH_ASKPASS", "/bin/false", 1);
	execvp(launch->words[0], (char *const *)launch->words);
	int error = errno;

	if (error_pipe < 0 || write(error_pipe, &error, sizeof(error)) < 0)
		dprintf(STDERR_FILENO, "%s\n", strerror(error));
	_exit(STATUS_CANNOT_START);
}

static bool start_agent(struct launch *launch, size_t index, const char *host, int error_pipe)
{
	launch->words[launch->host_word] = host;
	pid_t child = links_fork(index, launch->input);

	if (child == 0)
		run_launcher(launch, error_pipe);
	return child > 0;
}

/* Only the first launcher is seen to start. On a busy host, a wait for each would take minutes. */
static bool start_first_agent(struct launch *launch, const char *host)
{
	int ends[2], error = 0;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return fail("cannot make a pipe: %m");
	bool ok = start_agent(launch, 0, host, ends[1]);

	close(ends[1]);
	if (TEMP_FAILURE_RETRY(read(ends[0], &error, sizeof(error))) > 0)
		ok = fail("cannot run the launcher %s: %s", launch->words[0], strerror(error));
	close(ends[0]);
	return ok;
}

static bool start_agents(struct agents *agents, char *const *hosts, size_t count,
			 struct launch *launch)
{
	static char name[64];

	snprintf(name, sizeof(name), "%s", basename(launch->launcher[0]));
	bool ok = links_open(agents, count, name);

	for (size_t i = 0; i < agents->count; i++)
		agents->each[i].name = hosts[i];
	/* After Ctrl-C, the first exchange fails. */
	for (size_t i = 0; ok && i < count && !report_interrupted(); i++) {
		ok = i ? start_agent(launch, i, hosts[i], -1) : start_first_agent(launch, hosts[i]);
		report_progress(i + 1, count);
	}
	if (!ok)
		agents->dismiss(agents);
	return ok;
}

bool launch_agents(struct agents *agents, char *const *hosts, size_t count, const char *launcher,
		   const char *command)
{
	struct launch launch = { 0 };
	bool ok = compose(&launch, launcher, command) && check_file_limit(count) &&
		  start_agents(agents, hosts, count, &launch);

	free(launch.launcher);
	free(launch.words);
	free(launch.input);
	return ok;
}
