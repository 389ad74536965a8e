/*
 * First each host that failed most of its pairs is tried against a healthy peer. Then each pair
 * that is still unexplained is tried, worst first. If it fails again, so are its two hosts; if they
 * pass, the path between them is at fault.
 */
#include "tools/datcluster/survey/blame.h"

#include "tools/datcluster/survey/corruption.h"
#include "tools/datcluster/survey/findings.h"
#include "tools/datcluster/survey/memory.h"
#include "tools/datcluster/survey/retest.h"
#include "tools/datcluster/survey/sift.h"
#include "tools/datcluster/survey/web.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
	SAMPLES = 3,   /* of a tangle. If these fail again, the rest have the same fault */
	FEW_PEERS = 3, /* one bad path and some noise can fail this many of a host's pairs */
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
	uint32_t failed = kind == KIND_CORRUPT ? record->corrupt : record->peers - record->passed;
	uint32_t all = record->peers;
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

static struct verdict hear_with(struct inquiry *inquiry, uint32_t host, uint32_t witness)
{
	return retest(inquiry->survey, &inquiry->controls, host, witness,
		      suspects_symptom(&inquiry->suspects, host, witness));
}

/* The fault may lie on the path to the first witness. */
static bool has_second_opinion(struct inquiry *inquiry, uint32_t host, uint32_t first)
{
	const uint32_t second = suspects_witness(&inquiry->suspects, host, first);

	if (second == NO_HOST)
		return true;
	struct verdict verdict = hear_with(inquiry, host, second);

	free(verdict.message);
	return verdict.kind != KIND_NONE;
}

static struct verdict hear_host(struct inquiry *inquiry, uint32_t host, uint32_t barred)
{
	const bool needs_two =
		barred == NO_HOST && inquiry->suspects.records[host].failed <= FEW_PEERS;
	struct verdict verdict = { .kind = KIND_NONE };
	uint32_t witness;

	do {
		witness = suspects_witness(&inquiry->suspects, host, barred);
		if (witness != NO_HOST)
			verdict = hear_with(inquiry, host, witness);
	} while (witness != NO_HOST && inquiry->survey->members[witness].is_out &&
		 !verdict.message);
	if (needs_two && kind_is_mild(verdict.kind) &&
	    !has_second_opinion(inquiry, host, witness)) {
		free(verdict.message);
		verdict = (struct verdict){ .kind = KIND_NONE };
	}
	suspects_recount(&inquiry->suspects);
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
	if (verdict.is_heavy_loss)
		findings_explain(inquiry->survey, host, KIND_UNREACHABLE);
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

	if (verdict.kind == KIND_NONE ||
	    (pair->symptom == KIND_CORRUPT && verdict.kind != KIND_CORRUPT)) {
		free(cause);
		return (struct verdict){ .kind = KIND_NONE };
	}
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

static void report_tangle(struct inquiry *inquiry, const struct web *tangle,
			  const struct pair *sample, struct verdict verdict)
{
	uint32_t *hosts = web_degrees(inquiry->cluster, tangle);
	size_t count = 0;

	for (uint32_t i = 0; i < inquiry->cluster->host_count; i++)
		if (hosts[i])
			hosts[count++] = i;
	const struct finding *finding =
		findings_add(inquiry->cluster, verdict.kind, hosts, count,
			     text_of("%zu pairs of these hosts fail, such as %s and %s: %s",
				     tangle->count, name_of(inquiry, sample->hosts[0]),
				     name_of(inquiry, sample->hosts[1]), verdict.message));

	for (size_t i = 0; i < tangle->count; i++)
		tangle->pairs[i]->finding = finding;
	free(hosts);
}

/* Hosts that each fail with several of the others share a fault, as of a switch or a firewall. */
static void try_tangle(struct inquiry *inquiry, const struct web *tangle)
{
	const size_t last = tangle->count - 1,
		     samples[SAMPLES + 1] = { 0, last / 2, last, MAX(last / 4, 1) };

	/* One pass is allowed for, since noise may have added a pair. */
	for (size_t i = 0, failed = 0; failed < SAMPLES && i - failed <= 1; i++) {
		struct pair *pair = tangle->pairs[samples[i]];
		struct verdict verdict = try_pair(inquiry, pair);

		if (pair->finding)
			return;
		if (verdict.message && ++failed == SAMPLES)
			report_tangle(inquiry, tangle, pair, verdict);
		free(verdict.message);
	}
}

static struct web worst_first(struct inquiry *inquiry, enum kind symptom)
{
	struct web web = web_of(inquiry->cluster, symptom);

	qsort_r((void *)web.pairs, web.count, sizeof(void *), compare_pairs, inquiry);
	return web;
}

static void try_tangles(struct inquiry *inquiry, enum kind symptom)
{
	struct web web = worst_first(inquiry, symptom);

	web_prune(inquiry->cluster, &web);
	while (web.count) {
		struct web tangle = web_take_tangle(inquiry->cluster, &web);

		try_tangle(inquiry, &tangle);
		web_free(&tangle);
	}
	web_free(&web);
}

static void try_pairs(struct inquiry *inquiry, enum kind symptom)
{
	struct web web = worst_first(inquiry, symptom);

	if (symptom == KIND_SLOW)
		web.count = sift(&inquiry->suspects, web.pairs, web.count);
	for (size_t i = 0; i < web.count && !inquiry->cluster->is_interrupted; i++) {
		struct pair *pair = web.pairs[i];

		if (pair->finding)
			continue;
		report_progress(i + 1, web.count);
		struct verdict verdict = try_pair(inquiry, pair);

		/* Wrong data waits for all the evidence, which may yet point at one of the two. */
		if (verdict.message && verdict.kind != KIND_CORRUPT)
			pair->finding = findings_add(inquiry->cluster, verdict.kind, pair->hosts, 2,
						     verdict.message);
		else
			free(verdict.message);
	}
	web_free(&web);
}

/* A host that was retired in the rounds explains the slow pairs that are marked only now. */
static void explain_by_retired(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->cluster->pair_count; i++) {
		struct pair *pair = &inquiry->cluster->pairs[i];

		if (pair->symptom != KIND_NONE)
			is_explained_by_a_host(inquiry, pair, pair->symptom);
	}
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
	     symptom++) {
		report_step("testing %s pairs again", kind_name(symptom));
		try_tangles(&inquiry, symptom);
		try_pairs(&inquiry, symptom);
		suspects_recount(&inquiry.suspects);
	}
	corruption_report(survey);
	suspects_close(&inquiry.suspects);
}
