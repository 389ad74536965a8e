/*
 * First each host that failed most of its pairs is tried against a healthy peer. Then each pair
 * that is still unexplained is tried, worst first. If it fails again, so are its two hosts; if they
 * pass, the path between them is at fault.
 */
#include "tools/datcluster/survey/blame.h"

#include "tools/datcluster/survey/findings.h"
#include "tools/datcluster/survey/memory.h"
#include "tools/datcluster/survey/retest.h"
#include "tools/datcluster/survey/sift.h"

#include <stdlib.h>

enum {
	/* Of a web of failed pairs. If these fail again, the rest are taken to be the same fault.
	 */
	SAMPLES = 3,
};

struct inquiry {
	struct survey *survey;
	struct cluster *cluster;
	struct suspects suspects;
	struct controls controls;
};

static const char *name_of(const struct inquiry *inquiry, uint32_t host)
{
	return inquiry->cluster->hosts[host].name;
}

/* Frees the cause. */
static char *with_peers(const struct record *record, enum kind kind, char *cause)
{
	uint32_t failed = kind == KIND_CORRUPT ? record->corrupt : record->failed;
	uint32_t all = record->failed + record->passed;
	char *message;

	if (kind == KIND_SLOW || failed < 2)
		return cause;
	if (failed == all)
		message = text_of("%s, with all %u peers", cause, all);
	else
		message = text_of("%s, with %u of %u peers", cause, failed, all);
	free(cause);
	return message;
}

/*
 * Wrong data is never noise, so it stands even if it does not come again. It is a host's fault if
 * it came with two peers that had none with anyone else.
 */
static struct verdict recall_corruption(const struct inquiry *inquiry, uint32_t host)
{
	const struct cluster *cluster = inquiry->cluster;
	unsigned int peers = 0;

	for (size_t i = 0; i < cluster->pair_count; i++) {
		const struct pair *pair = &cluster->pairs[i];

		if (pair_has(pair, host) && pair->symptom == KIND_CORRUPT && !pair->finding &&
		    inquiry->suspects.records[pair_other(pair, host)].corrupt == 1 && ++peers == 2)
			return (struct verdict){ KIND_CORRUPT, text_of("%s", pair->message) };
	}
	return (struct verdict){ KIND_NONE, NULL };
}

static struct verdict hear_host(struct inquiry *inquiry, uint32_t host, uint32_t barred)
{
	const struct member *members = inquiry->survey->members;
	struct verdict verdict = { KIND_NONE, NULL };
	uint32_t witness;

	do {
		witness = suspects_witness(&inquiry->suspects, host, barred);
		if (witness != NO_HOST)
			verdict = retest(inquiry->survey, &inquiry->controls, host, witness,
					 inquiry->suspects.records[host].symptom);
	} while (witness != NO_HOST && members[witness].is_out && !verdict.message);
	suspects_recount(&inquiry->suspects);
	if (verdict.kind == KIND_NONE && !members[host].is_out)
		return recall_corruption(inquiry, host);
	return verdict;
}

static void try_host(struct inquiry *inquiry, uint32_t host, uint32_t barred)
{
	struct record *record = &inquiry->suspects.records[host];

	if (record->is_tried || inquiry->survey->members[host].finding)
		return;
	record->is_tried = true;
	struct verdict verdict = hear_host(inquiry, host, barred);

	if (verdict.kind == KIND_NONE)
		return;
	findings_blame(inquiry->survey, host, verdict.kind,
		       with_peers(record, verdict.kind, verdict.message));
	suspects_recount(&inquiry->suspects);
}

static bool is_explained_by_a_host(const struct inquiry *inquiry, struct pair *pair, enum kind kind)
{
	for (int end = 0; end < 2 && !pair->finding; end++) {
		const struct finding *finding = inquiry->survey->members[pair->hosts[end]].finding;

		if (finding_explains(finding, kind))
			pair->finding = finding;
	}
	return pair->finding;
}

/* With no healthy peer to show it, a host's own MTU is still the likely cause. */
static void blame_odd_mtu(struct inquiry *inquiry, const struct pair *pair, const char *cause)
{
	for (int end = 0; end < 2; end++) {
		const struct member *member = &inquiry->survey->members[pair->hosts[end]];

		if (member->odd_mtu && !member->finding && !pair->finding)
			findings_blame(inquiry->survey, pair->hosts[end], KIND_MTU,
				       text_of("%s", cause));
	}
}

/* Has a message only if the path is at fault. */
static struct verdict try_pair(struct inquiry *inquiry, struct pair *pair)
{
	const struct suspects *suspects = &inquiry->suspects;
	int worse =
		suspects_guilt(suspects, pair->hosts[1]) > suspects_guilt(suspects, pair->hosts[0]);
	const uint32_t first = pair->hosts[worse], second = pair->hosts[!worse];
	struct verdict verdict =
		retest(inquiry->survey, &inquiry->controls, first, second, pair->symptom);
	char *cause = verdict.message;

	if (verdict.kind == KIND_NONE && pair->symptom == KIND_CORRUPT)
		return (struct verdict){ KIND_CORRUPT,
					 text_of("%s; it did not happen again", pair->message) };
	if (verdict.kind == KIND_NONE)
		return verdict;
	if (!is_explained_by_a_host(inquiry, pair, verdict.kind))
		try_host(inquiry, first, second);
	if (!is_explained_by_a_host(inquiry, pair, verdict.kind))
		try_host(inquiry, second, first);
	if (verdict.kind == KIND_MTU)
		blame_odd_mtu(inquiry, pair, cause);
	if (is_explained_by_a_host(inquiry, pair, verdict.kind) || inquiry->cluster->is_interrupted)
		verdict.message = NULL;
	else if (verdict.kind == KIND_SLOW)
		verdict.message = text_of("%s %s", name_of(inquiry, first), cause);
	else
		return verdict;
	free(cause);
	return verdict;
}

/* The unexplained pairs with one symptom, worst first, and the hosts that they join. */
struct web {
	struct pair **pairs;
	uint32_t *hosts;
	size_t pair_count, host_count;
};

static int compare_pairs(const void *a, const void *b, void *context)
{
	const struct inquiry *inquiry = context;
	const struct pair *first = *(struct pair *const *)a, *second = *(struct pair *const *)b;
	double one =
		speed_shortfall(inquiry->survey, first, suspects_norm(&inquiry->suspects, first));
	double other =
		speed_shortfall(inquiry->survey, second, suspects_norm(&inquiry->suspects, second));

	return one != other ? (one < other) - (one > other) : (first > second) - (first < second);
}

static struct web web_of(struct inquiry *inquiry, enum kind symptom)
{
	const struct cluster *cluster = inquiry->cluster;
	bool *is_in = allocated(calloc(cluster->host_count, sizeof(*is_in)));
	struct web web = {
		.pairs = (struct pair **)allocated(calloc(cluster->pair_count, sizeof(void *))),
		.hosts = allocated(calloc(cluster->host_count, sizeof(*web.hosts))),
	};

	for (struct pair *pair = cluster->pairs; pair < cluster->pairs + cluster->pair_count;
	     pair++) {
		if (pair->symptom != symptom || pair->finding)
			continue;
		web.pairs[web.pair_count++] = pair;
		is_in[pair->hosts[0]] = is_in[pair->hosts[1]] = true;
	}
	for (uint32_t i = 0; i < cluster->host_count; i++)
		if (is_in[i])
			web.hosts[web.host_count++] = i;
	free(is_in);
	qsort_r((void *)web.pairs, web.pair_count, sizeof(void *), compare_pairs, inquiry);
	return web;
}

static void web_free(struct web *web)
{
	free((void *)web->pairs);
	free(web->hosts);
}

/* More failed pairs than hosts in them is a fault that they share, as of a switch or a firewall. */
static void try_as_one(struct inquiry *inquiry, const struct web *web)
{
	struct verdict verdict = { KIND_NONE, NULL };
	const struct pair *sample = NULL;

	for (size_t i = 0; i < SAMPLES; i++) {
		/* The worst, the middle one, and one near the mildest. */
		struct pair *pair = web->pairs[i * (web->pair_count - 1) / SAMPLES];

		free(verdict.message);
		verdict = try_pair(inquiry, pair);
		sample = pair;
		if (!verdict.message)
			return;
	}
	const struct finding *finding =
		findings_add(inquiry->cluster, verdict.kind, web->hosts, web->host_count,
			     text_of("%zu pairs of these hosts fail, such as %s and %s: %s",
				     web->pair_count, name_of(inquiry, sample->hosts[0]),
				     name_of(inquiry, sample->hosts[1]), verdict.message));

	free(verdict.message);
	for (size_t i = 0; i < web->pair_count; i++)
		web->pairs[i]->finding = finding;
}

static void try_one_by_one(struct inquiry *inquiry, const struct web *web)
{
	for (size_t i = 0; i < web->pair_count; i++) {
		struct pair *pair = web->pairs[i];

		if (pair->finding || inquiry->cluster->is_interrupted)
			continue;
		report_progress(i + 1, web->pair_count);
		struct verdict verdict = try_pair(inquiry, pair);

		if (verdict.message)
			pair->finding = findings_add(inquiry->cluster, verdict.kind, pair->hosts, 2,
						     verdict.message);
	}
}

static void try_pairs(struct inquiry *inquiry, enum kind symptom)
{
	struct web web = web_of(inquiry, symptom);

	report_step("testing %s pairs again", kind_name(symptom));
	if (web.pair_count >= web.host_count && web.pair_count)
		try_as_one(inquiry, &web);
	if (symptom == KIND_SLOW)
		web.pair_count = sift(&inquiry->suspects, web.pairs, web.pair_count);
	try_one_by_one(inquiry, &web);
	web_free(&web);
	suspects_recount(&inquiry->suspects);
}

/* A host that was retired in the rounds explains the slow pairs that are marked only now. */
static void explain_by_retired(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->cluster->pair_count; i++)
		if (inquiry->cluster->pairs[i].symptom != KIND_NONE)
			is_explained_by_a_host(inquiry, &inquiry->cluster->pairs[i], KIND_SLOW);
	suspects_recount(&inquiry->suspects);
}

static bool has_a_pass(const struct cluster *cluster)
{
	for (size_t i = 0; i < cluster->pair_count; i++)
		if (cluster->pairs[i].symptom == KIND_NONE)
			return true;
	return false;
}

static void try_prime_suspects(struct inquiry *inquiry)
{
	uint32_t host, left;

	report_step("testing hosts alone");
	for (uint32_t done = 0; (left = suspects_prime(&inquiry->suspects, &host)) &&
				!inquiry->cluster->is_interrupted;
	     done++) {
		report_progress(done + 1, done + left);
		try_host(inquiry, host, NO_HOST);
	}
}

void blame(struct survey *survey)
{
	struct cluster *cluster = &survey->cluster;
	struct inquiry inquiry = { .survey = survey,
				   .cluster = cluster,
				   .suspects = suspects_open(survey) };

	explain_by_retired(&inquiry);
	if (has_a_pass(cluster))
		try_prime_suspects(&inquiry);
	for (enum kind symptom = KIND_NONE + 1; symptom < KINDS && !cluster->is_interrupted;
	     symptom++)
		try_pairs(&inquiry, symptom);
	suspects_close(&inquiry.suspects);
}
