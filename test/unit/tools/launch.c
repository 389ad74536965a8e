/* How datcluster starts agents and talks to them. Each launcher here is a line of shell. */
#include "tools/datcluster/agents.h"
#include "tools/datcluster/hostlist.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Last, since check has a macro named fail. */
#include "test/unit/unit.h"

#define AGENT BUILD_FOLDER "/test/unit/tools/echo_agent"
#define RUN "exec \"$@\""
#define RUN_AS_SSH_DOES "exec sh -c \"$*\""

static struct hostlist hosts;
static struct agents agents;

static void set_up(void)
{
	report_begin("datcluster");
	unit_capture_stderr();
	ck_assert_int_eq(chdir(unit_folder()), 0);
}

static void tear_down(void)
{
	if (agents.dismiss)
		agents.dismiss(&agents);
}

static bool launch(const char *list, const char *launcher, const char *command)
{
	ck_assert(hostlist_parse(&hosts, list));
	return launch_agents(&agents, hosts.names, hosts.count, launcher, command);
}

/* The script has the host in $host, and the command in its arguments. */
static void start_command(const char *list, const char *script, const char *command)
{
	char text[1024];

	snprintf(text, sizeof(text), "host=$1; shift\n%s\n", script);
	unit_write("the launcher", text);
	ck_assert(launch(list, "sh 'the launcher'", command));
}

static void start(const char *list, const char *script)
{
	start_command(list, script, AGENT);
}

static bool order_all(const char *order)
{
	for (size_t i = 0; i < agents.count; i++)
		agents.each[i].order = json_tokener_parse(order);
	return agents.exchange(&agents);
}

/* Returns the agent's process. */
static pid_t expect_reply(size_t index)
{
	const struct agent *agent = &agents.each[index];

	ck_assert_msg(!agent->lost, "%s is lost: %s", agent->name, agent->lost);
	ck_assert_ptr_nonnull(agent->reply);
	return json_object_get_int(json_object_object_get(agent->reply, "pid"));
}

static void expect_lost(size_t index, const char *cause)
{
	ck_assert_ptr_null(agents.each[index].reply);
	ck_assert_pstr_eq(agents.each[index].lost, cause);
}

static bool is_running(pid_t process)
{
	char path[32], state = 'Z';

	snprintf(path, sizeof(path), "/proc/%d/stat", process);
	FILE *file = fopen(path, "r");

	if (!file)
		return false;
	bool is_read = fscanf(file, "%*s %*s %c", &state) == 1;

	fclose(file);
	return is_read && state != 'Z';
}

static void expect_gone(pid_t process, double seconds)
{
	for (double end = clock_now() + seconds; is_running(process); poll(NULL, 0, 10))
		if (clock_now() > end) {
			kill(process, SIGKILL);
			ck_abort_msg("the agent is still there");
		}
}

GROUP("talk", set_up, tear_down);

TEST(only_agents_with_orders_reply)
{
	start("a,b", RUN);
	ck_assert(order_all("{}"));
	ck_assert_int_ne(expect_reply(0), expect_reply(1));
	agents.each[1].order = json_tokener_parse("{\"text\":\"\\n\\u0001\xff\"}");
	ck_assert(agents.exchange(&agents));
	ck_assert(!agents.each[0].reply && !agents.each[1].order);
	ck_assert_str_eq(
		json_object_get_string(json_object_object_get(agents.each[1].reply, "text")),
		"\n\001\xff");
}

static json_object *message_of(int size)
{
	static char text[2 * MAX_MESSAGE];

	snprintf(text, sizeof(text), "{\"a\":\"%*s\"}", size - 8, "");
	return json_tokener_parse(text);
}

TEST(a_message_has_a_limit)
{
	start("a,b", RUN);
	agents.each[0].order = message_of(MAX_MESSAGE);
	agents.each[1].order = message_of(MAX_MESSAGE + 1000);
	ck_assert(agents.exchange(&agents));
	expect_reply(0);
	expect_lost(1, "its order is too long to send");
}

static const char *const noises[] = {
	"printf 'Welcome\\r\\n{\"reply\":{}}\\n\\0\\377no newline'; " RUN,
	"head -c 3000000 /dev/zero; head -c 3000000 /dev/zero >&2; " RUN,
	"yes & yes >&2 & " RUN,
	"timeout 0.2 cat >/dev/null; " RUN,
	"\"$@\" | sed -u 's/$/\\r/'",
	"exec 3>&1; while read -r line; do echo \"$line\" >&3; echo \"$line\"; done | " RUN,
};

LOOP_TEST(noise_does_no_harm, 0, UNIT_COUNT(noises))
{
	start("a", noises[_i]);
	for (int i = 0; i < 2; i++) {
		ck_assert(order_all("{}"));
		ck_assert_int_gt(expect_reply(0), 0);
	}
}

LOOP_TEST(an_odd_path_stays_text, 0, 2)
{
	const char *path = "./a b'\"$HOME;`c`\\\n*";

	ck_assert_int_eq(chmod(unit_write(path, "#!/bin/sh\nexec " AGENT "\n"), 0700), 0);
	start_command("a", _i ? RUN_AS_SSH_DOES : RUN, path);
	ck_assert(order_all("{}"));
	expect_reply(0);
}

TEST(a_launcher_cannot_prompt)
{
	start("a", "read -r _ _ _ _ _ session _ </proc/$$/stat\n"
		   "[ $session = $$ ] && [ $SSH_ASKPASS = /bin/false ] && " RUN);
	ck_assert(order_all("{}"));
	expect_reply(0);
}

GROUP("loss", set_up, tear_down);

static const struct {
	const char *script, *cause;
} deaths[] = {
	{ "printf 'Hello\\nConnection refused\\r\\n***\\n\\n' >&2; exit 255",
	  "sh exited with status 255: Connection refused" },
	{ "printf 'No login\\033'; exit 1", "sh exited with status 1: No login?" },
	{ "sleep 100 & exit 7", "sh exited with status 7" },
	{ "exec sleep 100 <&- >&-", "sh closed its output" },
	{ "echo '@datcluster-from-agent {\"reply\":'; sleep 100",
	  "the agent's reply is garbled or too long" },
};

LOOP_TEST(a_dead_host_is_lost_at_once, 0, UNIT_COUNT(deaths))
{
	common_options.timeout = 1000;
	start("a", deaths[_i].script);
	for (int i = 0; i < 2; i++) {
		ck_assert(order_all("{}"));
		expect_lost(0, deaths[_i].cause);
	}
}

TEST(a_banner_is_not_blamed_for_a_later_death)
{
	start("a", "echo Welcome; echo Welcome >&2; " RUN);
	ck_assert(order_all("{}"));
	kill(expect_reply(0), SIGKILL);
	ck_assert(order_all("{}"));
	expect_lost(0, "sh was ended by signal 9 (Killed)");
}

TEST(hung_hosts_cost_one_timeout_whatever_they_print)
{
	common_options.timeout = 1;
	start("n[1-40]", "[ $host != n1 ] || exec yes {}; exec sleep 100");
	double began = clock_now();

	ck_assert(order_all("{}"));
	ck_assert_double_ge(clock_now() - began, 1);
	ck_assert_double_lt(clock_now() - began, 10);
	for (size_t i = 0; i < agents.count; i++)
		expect_lost(i, "no agent answered for 1 s");
}

TEST(a_busy_agent_is_kept_and_a_stopped_one_is_not)
{
	start("a,b", RUN);
	ck_assert(order_all("{}"));
	pid_t stopped = expect_reply(1);

	kill(stopped, SIGSTOP);
	common_options.timeout = 1;
	ck_assert(order_all("{\"work\":2}"));
	expect_reply(0);
	expect_lost(1, "the agent was silent for 1 s");
	expect_gone(stopped, 2);
}

GROUP("start", set_up, tear_down);

TEST(a_missing_launcher_is_a_failure_to_start)
{
	ck_assert(!launch("a,b", "absent -x", AGENT));
	ck_assert_str_eq(unit_stderr(),
			 "datcluster: cannot run the launcher absent: No such file or directory\n");
	ck_assert_int_eq(report_failure()->status, STATUS_CANNOT_START);
}

TEST(an_empty_launcher_is_bad_usage)
{
	ck_assert(!launch("a", " ", AGENT));
	ck_assert_int_eq(report_failure()->status, STATUS_BAD_USAGE);
}

static void set_up_with_few_files(void)
{
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 100 }), 0);
	set_up();
}

GROUP("files", set_up_with_few_files, tear_down);

TEST(the_limit_on_files_is_raised_or_named)
{
	ck_assert(!launch("n[1-50]", "env", AGENT));
	ck_assert_contains(unit_stderr(), "need 132 open files, and the limit (ulimit -Hn) is 100");
	start("n[1-30]", "[ $(ulimit -n) = 32 ] && " RUN);
	ck_assert(order_all("{}"));
	expect_reply(29);
}

GROUP("end", set_up, tear_down);

/* Its launcher stays between us and it. */
static pid_t start_stopped_agent(const char *script)
{
	start("a", script);
	ck_assert(order_all("{}"));
	pid_t agent = expect_reply(0);

	ck_assert_int_eq(kill(agent, SIGSTOP), 0);
	return agent;
}

TEST(dismissal_ends_a_stopped_agent)
{
	pid_t agent = start_stopped_agent("\"$@\"; true");

	agents.dismiss(&agents);
	expect_gone(agent, 2);
}

TEST(a_killed_coordinator_leaves_no_agent)
{
	int ends[2];
	pid_t agent;

	ck_assert_int_eq(pipe(ends), 0);
	if (fork() == 0) {
		agent = start_stopped_agent("\"$@\"; true");
		ck_assert_int_eq(write(ends[1], &agent, sizeof(agent)), sizeof(agent));
		raise(SIGKILL);
	}
	ck_assert_int_eq(read(ends[0], &agent, sizeof(agent)), sizeof(agent));
	expect_gone(agent, 5);
}

TEST(ctrl_c_ends_an_exchange)
{
	start("a", "kill -INT $PPID; " RUN);
	ck_assert(!order_all("{\"work\":1000}"));
}

GROUP("remote", set_up, tear_down);

/* In a session of its own, it is as far from our signals as on another host. */
TEST(a_stopped_agent_on_another_host_ends_by_itself)
{
	common_options.timeout = 1.5;
	pid_t agent = start_stopped_agent("setsid \"$@\"; true");

	agents.dismiss(&agents);
	ck_assert(is_running(agent));
	expect_gone(agent, 12);
}
