#include "tools/datcluster/survey/census.h"

#include "tools/datcluster/survey/findings.h"
#include "tools/datcluster/survey/memory.h"
#include "tools/datcluster/survey/orders.h"

#include <stdlib.h>
#include <string.h>

/* One word from each of some hosts. */
struct poll {
	char **words;
	size_t count;
};

static int compare_words(const void *first, const void *second)
{
	return strverscmp(*(char *const *)first, *(char *const *)second);
}

/* The commonest word, or of several the highest, and how many gave it. */
static size_t poll_winner(struct poll *poll, const char **winner)
{
	size_t most = 0, run = 0;

	*winner = "";
	qsort((void *)poll->words, poll->count, sizeof(*poll->words), compare_words);
	for (size_t i = 0; i < poll->count; i++) {
		run = i && strcmp(poll->words[i], poll->words[i - 1]) == 0 ? run + 1 : 1;
		if (run >= most) {
			most = run;
			*winner = poll->words[i];
		}
	}
	return most;
}

static struct poll poll_open(const struct cluster *cluster)
{
	return (struct poll){ (char **)allocated(calloc(cluster->host_count, sizeof(char *))), 0 };
}

static void poll_close(struct poll *poll)
{
	while (poll->count)
		free(poll->words[--poll->count]);
	free((void *)poll->words);
}

static char *copy(const char *text)
{
	return *text ? text_of("%s", text) : NULL;
}

static char *software_of(const struct host *host)
{
	return text_of("%s\n%s", host->library, host->agent ? host->agent : "");
}

static void compare_software(struct cluster *cluster)
{
	const struct host *end = cluster->hosts + cluster->host_count;
	struct poll poll = poll_open(cluster);
	const char *usual;

	for (const struct host *host = cluster->hosts; host < end; host++)
		if (host->library)
			poll.words[poll.count++] = software_of(host);
	poll_winner(&poll, &usual);
	for (struct host *host = cluster->hosts; host < end; host++) {
		char *software = host->library ? software_of(host) : NULL;

		host->differs = software && strcmp(software, usual) != 0;
		free(software);
	}
	poll_close(&poll);
}

/* TCP hides a smaller MTU by agreeing on it, so no test of a pair would show one. */
static void compare_mtus(struct survey *survey)
{
	struct cluster *cluster = &survey->cluster;
	struct poll poll = poll_open(cluster);
	const char *winner;

	for (size_t i = 0; i < cluster->host_count; i++)
		if (cluster->hosts[i].mtu)
			poll.words[poll.count++] = text_of("%u", cluster->hosts[i].mtu);
	size_t agreed = poll_winner(&poll, &winner);
	unsigned long usual = strtoul(winner, NULL, 10);

	for (uint32_t i = 0; i < cluster->host_count; i++) {
		uint32_t mtu = cluster->hosts[i].mtu;

		if (!mtu || mtu == usual)
			continue;
		char *message;

		if (agreed == 1)
			message = text_of("%u; another host has %lu", mtu, usual);
		else if (agreed + 1 == poll.count)
			message = text_of("%u; the others have %lu", mtu, usual);
		else
			message = text_of("%u; %zu others have %lu", mtu, agreed, usual);
		survey->members[i].odd_mtu = findings_add(cluster, KIND_MTU, &i, 1, message);
	}
	poll_close(&poll);
}

static int compare_addresses(const void *a, const void *b, void *hosts)
{
	const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
	int order = strcmp(((struct host *)hosts)[first].address,
			   ((struct host *)hosts)[second].address);

	return order ? order : (first > second) - (first < second);
}

/* These hosts have one address. That is right only for agents on one host. */
static void judge_sharers(struct survey *survey, const uint32_t *hosts, size_t count)
{
	struct member *members = survey->members;
	bool is_one_host = true;

	for (size_t i = 1; i < count; i++)
		is_one_host &= strcmp(members[hosts[0]].network, members[hosts[i]].network) == 0;
	if (is_one_host)
		return;
	struct finding *finding = findings_add(
		&survey->cluster, KIND_UNREACHABLE, hosts, count,
		text_of("they have the same address, %s", survey->cluster.hosts[hosts[0]].address));

	for (size_t i = 0; i < count; i++) {
		members[hosts[i]].finding = finding;
		members[hosts[i]].is_out = true;
	}
}

/* Otherwise whichever answers ARP first would pass, and its peers would get the blame. */
static void find_shared_addresses(struct survey *survey)
{
	struct host *hosts = survey->cluster.hosts;
	uint32_t *sorted = allocated(calloc(survey->cluster.host_count, sizeof(*sorted)));
	size_t count = 0;

	for (uint32_t i = 0; i < survey->cluster.host_count; i++)
		if (hosts[i].address)
			sorted[count++] = i;
	qsort_r(sorted, count, sizeof(*sorted), compare_addresses, hosts);
	for (size_t first = 0, next = 1; next <= count; next++) {
		if (next < count &&
		    strcmp(hosts[sorted[first]].address, hosts[sorted[next]].address) == 0)
			continue;
		judge_sharers(survey, &sorted[first], next - first);
		first = next;
	}
	free(sorted);
}

static void note_reply(struct survey *survey, uint32_t index, struct poll *kernels)
{
	const struct reply reply = orders_reply(survey, index);
	struct host *host = &survey->cluster.hosts[index];

	host->agent = copy(reply.version);
	if (reply.kind != KIND_NONE) {
		findings_retire(survey, index, reply.kind, text_of("%s", reply.message));
		return;
	}
	host->adapter = copy(reply.adapter);
	host->address = copy(reply.address);
	host->library = copy(reply.library);
	host->identity = reply.identity;
	host->mtu = reply.mtu;
	survey->members[index].network = text_of("%s %u", reply.kernel, reply.network);
	kernels->words[kernels->count++] = text_of("%s", reply.kernel);
}

void census_take(struct survey *survey)
{
	struct cluster *cluster = &survey->cluster;
	const char *busiest;

	report_step("asking the hosts");
	for (uint32_t i = 0; i < cluster->host_count; i++) {
		const struct order order = orders_draft(survey, i, TASK_DESCRIBE);

		orders_give(survey, i, &order);
	}
	if (!orders_exchange(survey))
		return;
	struct poll kernels = poll_open(cluster);

	for (uint32_t i = 0; i < cluster->host_count; i++)
		note_reply(survey, i, &kernels);
	/* Agents that share processors would starve each other if they polled. */
	survey->waits = poll_winner(&kernels, &busiest) > 1;
	poll_close(&kernels);
	find_shared_addresses(survey);
	compare_software(cluster);
	compare_mtus(survey);
}
