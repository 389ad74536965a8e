#include "tools/datcluster/survey/corruption.h"

#include "tools/datcluster/survey/findings.h"
#include "tools/datcluster/survey/memory.h"
#include "tools/datcluster/survey/web.h"

#include <stdlib.h>

static size_t test_count(const struct cluster *cluster)
{
	return cluster->pair_count + cluster->retest_count;
}

static struct pair *test_at(const struct cluster *cluster, size_t index)
{
	return index < cluster->pair_count ? &cluster->pairs[index]
					   : &cluster->retests[index - cluster->pair_count];
}

static bool names(const struct finding *finding, uint32_t host)
{
	for (size_t i = 0; i < finding->count; i++)
		if (finding->hosts[i] == host)
			return true;
	return false;
}

static const struct finding *explanation_of(const struct cluster *cluster, const struct pair *pair)
{
	const struct finding *finding = cluster->findings;

	for (; finding; finding = finding->next) {
		size_t named = names(finding, pair->hosts[0]) + names(finding, pair->hosts[1]);

		if (finding->kind == KIND_CORRUPT && named == (finding->count == 1 ? 1 : 2))
			break;
	}
	return finding;
}

static bool has_hosts_of(const struct web *web, const struct pair *pair)
{
	for (size_t i = 0; i < web->count; i++)
		if (pair_has(web->pairs[i], pair->hosts[0]) &&
		    pair_has(web->pairs[i], pair->hosts[1]))
			return true;
	return false;
}

/* One for each two hosts. */
static struct web unexplained_sightings(const struct cluster *cluster)
{
	struct web web = { (struct pair **)allocated(calloc(test_count(cluster), sizeof(void *))),
			   0 };

	for (size_t i = 0; i < test_count(cluster); i++) {
		struct pair *test = test_at(cluster, i);

		if (test->symptom != KIND_CORRUPT || test->finding)
			continue;
		test->finding = explanation_of(cluster, test);
		if (!test->finding && !has_hosts_of(&web, test))
			web.pairs[web.count++] = test;
	}
	return web;
}

/* The host with the most peers is at fault if it has two. With one, it may be the peer. */
static void report_one(struct survey *survey, const struct web *web)
{
	uint32_t *peers = web_degrees(&survey->cluster, web);
	const struct pair *pair = web->pairs[0];
	uint32_t host = pair->hosts[0];

	for (size_t i = 0; i < 2 * web->count; i++) {
		if (peers[web->pairs[i / 2]->hosts[i % 2]] <= peers[host])
			continue;
		pair = web->pairs[i / 2];
		host = pair->hosts[i % 2];
	}
	if (peers[host] > 1)
		findings_blame(survey, host, KIND_CORRUPT,
			       text_of("%s, with %u peers", pair->message, peers[host]));
	else
		findings_add(&survey->cluster, KIND_CORRUPT, pair->hosts, 2,
			     text_of("%s", pair->message));
	free(peers);
}

void corruption_report(struct survey *survey)
{
	for (bool is_done = false; !is_done;) {
		struct web web = unexplained_sightings(&survey->cluster);

		is_done = !web.count;
		if (!is_done)
			report_one(survey, &web);
		web_free(&web);
	}
}
