/* datcluster: tests every pair of hosts in a cluster, and names those at fault. */
#include "tools/datcluster/agent/agent.h"
#include "tools/datcluster/hostlist.h"
#include "tools/datcluster/report/output.h"
#include "tools/datcluster/survey/survey.h"
#include "tools/lib/options.h"
#include "tools/lib/outfile.h"
#include "tools/lib/report.h"
#include "tools/lib/unused.h"
#include "util/libc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
	USUAL_PORT = 62000, /* above those that Linux gives to outgoing connections */
};

/* With no terminal, plain ssh tries empty passwords, which can lock an account. */
static const char USUAL_LAUNCHER[] = "ssh -o BatchMode=yes";

static const char *hosts_text, *hostfile, *launcher, *command, *adapter, *html;
static uint64_t port = USUAL_PORT, rounds;
static bool is_agent;

static const struct option_spec options[] = {
	{ 'w', "hosts", "LIST", "the hosts, such as n[1-8],gpu[01-04]", .text = &hosts_text },
	{ 'f', "hostfile", "FILE", "the hosts, one on each line", .text = &hostfile },
	{ 'P', "adapter", "NAME", "the adapter (ofa-v2-ib0, or the first RDMA adapter that works)",
	  .text = &adapter },
	{ 'p', "port", "N", "the port to test on (62000)", .number = &port, .min = 1,
	  .max = UINT16_MAX },
	{ 0, "rounds", "N", "test each host with only N others", .number = &rounds, .min = 1,
	  .max = MAX_HOSTS },
	{ 0, "launch", "COMMAND", "what runs a command on a host (ssh)", .text = &launcher },
	{ 0, "command", "PATH", "where datcluster is on the hosts (where it is here)",
	  .text = &command },
	{ 0, "html", "FILE", "write the findings and heat maps to FILE", .text = &html },
	{ 0 },
};

static const struct option_spec agent_options[] = {
	{ 0, "agent", NULL, "serve another datcluster, on stdin and stdout", .flag = &is_agent },
	{ 0 },
};

/* Forgets a report's path if opening it would destroy the list of hosts. */
static bool spares_hostfile(const char *option, const char **path)
{
	if (!hostfile || !*path || !is_same_file(*path, hostfile))
		return true;
	*path = NULL;
	return fail_usage("--%s would overwrite the hostfile %s; name another file", option,
			  hostfile);
}

/* After bad usage too, so that no earlier verdict stays in them. */
static bool open_reports(void)
{
	bool ok = spares_hostfile("json", &common_options.json);

	ok &= spares_hostfile("junit", &common_options.junit);
	ok &= spares_hostfile("html", &html);
	ok &= options_open_reports();
	return output_open(common_options.junit, html) && ok;
}

static bool check_options(bool is_in_job)
{
	if (common_options.self)
		return fail_usage(
			"--self does not apply to a cluster; datperf --self tests one host");
	if (adapter && strlen(adapter) >= NAME_SIZE)
		return fail_usage("an adapter's name has at most %d bytes", NAME_SIZE - 1);
	if (hosts_text && hostfile)
		return fail_usage("give --hosts or --hostfile, not both");
	if (!is_in_job && !hosts_text && !hostfile)
		return fail_usage(
			"give --hosts or --hostfile, or run it under srun --mpi=pmix or mpirun");
	if (is_in_job && (launcher || command))
		return fail_usage("--launch and --command need --hosts or --hostfile");
	return true;
}

static bool check_size(size_t hosts)
{
	if (hosts < 2)
		return fail_usage("a cluster needs two hosts or more");
	if (rounds * (hosts / 2) > MAX_PAIRS && hosts * (hosts - 1) / 2 > MAX_PAIRS)
		return fail_usage(
			"a run tests at most %d pairs, which for %zu hosts is --rounds %zu",
			MAX_PAIRS, hosts, MAX_PAIRS / (hosts / 2));
	return true;
}

static bool launch(struct agents *agents, const struct hostlist *list)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self && !command)
		return fail("cannot find this program's path, so give --command: %s",
			    strerror(errno));
	bool is_launched =
		launch_agents(agents, list->names, list->count,
			      launcher ? launcher : USUAL_LAUNCHER, command ? command : self);

	free(self);
	return is_launched;
}

static void give_verdict(const struct cluster *cluster)
{
	size_t count = 0;

	for (const struct finding *finding = cluster->findings; finding; finding = finding->next)
		count++;
	report_step("%s", "");
	if (cluster->is_interrupted)
		fail("interrupted");
	else if (count)
		fail("%zu finding%s", count, count == 1 ? "" : "s");
}

static void coordinate(struct agents *agents)
{
	struct survey survey = { .agents = agents,
				 .adapter = adapter,
				 .port = (uint16_t)port,
				 .rounds = (uint32_t)rounds };

	random_fill(&survey.ticket, sizeof(survey.ticket));
	report_started();
	survey_run(&survey);
	agents->dismiss(agents);
	output_write(&survey.cluster);
	give_verdict(&survey.cluster);
	survey_free(&survey);
}

static void run_on_hosts(void)
{
	static struct agents agents;
	static struct hostlist list;

	if ((hosts_text ? hostlist_parse(&list, hosts_text) : hostlist_read(&list, hostfile)) &&
	    check_size(list.count) && launch(&agents, &list))
		coordinate(&agents);
}

static void serve_as_agent(void)
{
	if (unused_refuse("hosts hostfile adapter port rounds launch command html",
			  "with --agent, which takes its orders on stdin"))
		agent_serve(launched_coordinator());
}

static bool names_hosts(int argc, const char **argv)
{
	for (int i = 1; i < argc; i++)
		if (strncmp(argv[i], "--host", strlen("--host")) == 0 ||
		    strncmp(argv[i], "-w", 2) == 0 || strncmp(argv[i], "-f", 2) == 0 ||
		    strcmp(argv[i], "--agent") == 0)
			return true;
	return false;
}

int main(int argc, const char **argv)
{
	const struct option_spec *const tables[] = { options, agent_options, NULL };
	const bool is_in_job = pmix_is_offered() && !names_hosts(argc, argv);
	static struct agents job;

	report_begin("datcluster");
	/* Only rank 0 comes back, so no other opens the files that the options name. */
	if (is_in_job && !pmix_join(&job, agent_serve))
		return report_end();
	common_options.tool_opens_reports = true;

	bool is_parsed = options_parse(argc, argv, "--hosts LIST [OPTION...]", tables, NULL);

	options_record(options);

	bool is_ready = open_reports() && is_parsed;

	if (is_ready && is_agent)
		serve_as_agent();
	else if (is_ready && check_options(is_in_job) && !is_in_job)
		run_on_hosts();
	else if (!report_failure() && check_size(job.count))
		coordinate(&job);
	else if (is_in_job)
		job.dismiss(&job);
	return report_end();
}
