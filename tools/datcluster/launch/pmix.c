/*
 * Agents in a job of srun or mpirun. Each rank forks its agent before PMIx starts threads, times
 * it as a launched one is timed, and relays its messages in the job's mail:
 *
 *	from rank 0	{"orders":{"RANK":{...},...},"timeout":15.0} or {"end":true}
 *	from any rank	{"host":"n1"} first; then {"reply":{...}}, {"lost":"why"} or {"stop":true}
 *
 * A rank with a busy agent holds up a beat for a second at most, so beats are signs of life too.
 */
#include "config.h"

#include "tools/datcluster/hostlist.h"
#include "tools/datcluster/launch/job.h"
#include "tools/datcluster/launch/line.h"
#include "tools/datcluster/launch/links.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool pmix_is_offered(void)
{
	return getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK");
}

#ifndef HAVE_PMIX

bool pmix_join(struct agents *agents, void (*serve)(const struct coordinator *coordinator))
{
	const char *rank = getenv("PMIX_RANK");

	(void)agents;
	(void)serve;
	if (rank && strcmp(rank, "0") != 0)
		exit(STATUS_PASSED);
	return fail("this build has no PMIx, which srun and mpirun need; rebuild it with libpmix, "
		    "or run it once with --hosts");
}

#else

enum {
	TICK_MILLISECONDS = 50,
	HOLD_SECONDS = 1,
	SPARE_SECONDS = 5,   /* for a beat, beyond --timeout */
	START_SECONDS = 120, /* for the first, which waits for every rank to be started */
};

static uint32_t rank, size;
static struct agents own; /* this rank's one agent */
static bool is_working;   /* that agent has an order */

/* ---- Every rank ---- */

static bool fork_agent(void (*serve)(const struct coordinator *coordinator))
{
	pid_t child = links_open(&own, 1, "the agent") ? links_fork(0, "") : -1;

	if (child == 0) {
		/* Its failures and signals are not the rank's. */
		report_begin(report_tool());
		serve(launched_coordinator());
		exit(STATUS_PASSED);
	}
	return child > 0;
}

static json_object *introduction(void)
{
	char name[HOST_NAME_MAX + 1] = "";

	gethostname(name, sizeof(name) - 1);
	return line_wrap("host", json_object_new_string(name));
}

static void take_order(json_object *mail)
{
	char key[16];

	snprintf(key, sizeof(key), "%" PRIu32, rank);
	json_object *order = json_object_object_get(json_object_object_get(mail, "orders"), key);

	if (!order)
		return;
	common_options.timeout = json_object_get_double(json_object_object_get(mail, "timeout"));
	json_object_put(own.each->order);
	own.each->order = json_object_get(order);
	links_send();
	is_working = true;
}

/* Returns this rank's news for the next beat, or NULL. */
static json_object *await_news(void)
{
	if (report_interrupted())
		return line_wrap("stop", json_object_new_boolean(true));
	if (!is_working || !links_listen(HOLD_SECONDS))
		return NULL;
	is_working = false;
	if (own.each->lost)
		return line_wrap("lost", json_object_new_string(own.each->lost));
	return line_wrap("reply", json_object_get(own.each->reply));
}

/* ---- The other ranks ---- */

/* Rank 0 alone judges whether a beat is late. If it dies, the launcher ends the job. */
static bool relay(void)
{
	for (json_object *news = introduction(), *mail;; news = await_news()) {
		if (!job_post(news))
			return false;
		while (!job_await(-1))
			continue;
		if (!job_read(0, &mail))
			return false;
		bool is_over = json_object_object_get(mail, "end");

		take_order(mail);
		json_object_put(mail);
		if (is_over)
			return true;
	}
}

static _Noreturn void follow(void)
{
	bool ok = relay();

	own.dismiss(&own);
	if (ok)
		job_leave();
	exit(ok ? STATUS_PASSED : STATUS_FAILED);
}

/* ---- Rank 0 ---- */

static bool *is_awaited;
static size_t awaited;
static bool is_broken;

static bool await_beat(double seconds, bool may_be_interrupted)
{
	/* Ticks are counted, so time in which the job was suspended is not. */
	for (long ticks = lround(seconds * 1000 / TICK_MILLISECONDS); ticks > 0; ticks--) {
		if (job_await(TICK_MILLISECONDS))
			return true;
		if (may_be_interrupted && report_interrupted())
			return false;
	}
	return false;
}

static bool beat(json_object *mail, double seconds)
{
	if (job_post(mail) && await_beat(seconds, true))
		return true;
	if (report_interrupted())
		return false;
	is_broken = true;
	return fail("a rank was silent for %g s, and PMIx cannot tell which; --hosts can name it",
		    seconds);
}

static bool read_mail(uint32_t sender, json_object **mail)
{
	is_broken = is_broken || !job_read(sender, mail);
	return !is_broken;
}

static json_object *collect_orders(struct agents *agents)
{
	json_object *orders = json_object_new_object(), *mail = line_wrap("orders", orders);

	for (uint32_t i = 0; i < size; i++) {
		json_object *order = agents->each[i].order;
		char key[16];

		if (!order)
			continue;
		snprintf(key, sizeof(key), "%" PRIu32, i);
		json_object_object_add(orders, key, order);
		agents->each[i].order = NULL;
	}
	json_object_object_add(mail, "timeout", json_object_new_double(common_options.timeout));
	return mail;
}

static void take_news(struct agents *agents, uint32_t sender, json_object *news)
{
	struct agent *agent = &agents->each[sender];
	const char *lost = json_object_get_string(json_object_object_get(news, "lost"));

	/* A launcher may signal the ranks in any order. */
	if (json_object_object_get(news, "stop"))
		raise(SIGINT);
	else if (news) {
		agent->reply = json_object_get(json_object_object_get(news, "reply"));
		agent->lost = lost ? strdup(lost) : NULL;
		is_awaited[sender] = false;
		awaited--;
	}
	json_object_put(news);
}

/* The first beat of an exchange carries orders, and can bring no news. */
static bool run_beat(struct agents *agents, bool is_first)
{
	take_news(agents, 0, await_news());
	json_object *mail = collect_orders(agents), *news;
	bool ok = beat(json_object_get(mail), common_options.timeout + SPARE_SECONDS);

	if (ok)
		take_order(mail);
	json_object_put(mail);
	for (uint32_t i = 1; ok && !is_first && i < size; i++)
		if (is_awaited[i] && (ok = read_mail(i, &news)))
			take_news(agents, i, news);
	return ok;
}

static bool exchange(struct agents *agents)
{
	bool ok = !is_broken && !report_interrupted();

	awaited = 0;
	for (uint32_t i = 0; i < size; i++) {
		struct agent *agent = &agents->each[i];

		json_object_put(agent->reply);
		agent->reply = NULL;
		if (agent->lost || !ok) {
			json_object_put(agent->order);
			agent->order = NULL;
		}
		is_awaited[i] = agent->order;
		awaited += is_awaited[i];
	}
	for (bool is_first = true; ok && awaited; is_first = false)
		ok = run_beat(agents, is_first) && !report_interrupted();
	return ok;
}

/* The ranks go at exit: mpirun kills them a second after Ctrl-C, and the results come first. */
static void dismiss(struct agents *agents)
{
	(void)agents;
}

static void end_job(int status, void *unused)
{
	(void)unused;
	fflush(NULL);
	bool ok = !is_broken && await_beat(SPARE_SECONDS, false) &&
		  job_post(line_wrap("end", json_object_new_boolean(true)));

	own.dismiss(&own);
	if (ok && await_beat(common_options.timeout + SPARE_SECONDS, false))
		job_leave();
	else
		job_abort(status ? status : STATUS_FAILED);
}

/* Adds the rank to the name of each agent that shares its host. */
static bool name_agents(struct agents *agents, json_object *hosts, json_object *is_shared)
{
	for (uint32_t i = 0; i < size; i++) {
		const char *host = json_object_get_string(json_object_array_get_idx(hosts, i));
		char *name;
		int length = json_object_get_boolean(json_object_object_get(is_shared, host))
				     ? asprintf(&name, "%s/rank%" PRIu32, host, i)
				     : asprintf(&name, "%s", host);

		if (length < 0)
			return fail("out of memory");
		agents->each[i].name = name;
	}
	return true;
}

static bool meet_ranks(struct agents *agents)
{
	json_object *hosts = json_object_new_array(), *is_shared = json_object_new_object(), *mail;
	bool ok = beat(introduction(), START_SECONDS);

	for (uint32_t i = 0; ok && i < size && (ok = read_mail(i, &mail)); i++) {
		const char *host = json_object_get_string(json_object_object_get(mail, "host"));

		host = host ? host : "";
		json_object_array_add(hosts, json_object_new_string(host));
		json_object_object_add(
			is_shared, host,
			json_object_new_boolean(json_object_object_get_ex(is_shared, host, NULL)));
		json_object_put(mail);
	}
	ok = ok && name_agents(agents, hosts, is_shared);
	json_object_put(hosts);
	json_object_put(is_shared);
	return report_may_go_on() && ok;
}

static bool lead(struct agents *agents)
{
	on_exit(end_job, NULL);
	*agents = (struct agents){ calloc(size, sizeof(*agents->each)), size, exchange, dismiss };
	is_awaited = calloc(size, sizeof(*is_awaited));
	if (!agents->each || !is_awaited)
		return fail("out of memory");
	if (size > MAX_HOSTS)
		return fail_usage("the job has more than the limit of %d ranks", MAX_HOSTS);
	return meet_ranks(agents);
}

bool pmix_join(struct agents *agents, void (*serve)(const struct coordinator *coordinator))
{
	if (!fork_agent(serve) || !job_join(&rank, &size)) {
		own.dismiss(&own);
		return false;
	}
	if (rank != 0)
		follow();
	return lead(agents);
}

#endif
