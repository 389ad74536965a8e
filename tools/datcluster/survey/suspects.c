#include "tools/datcluster/survey/suspects.h"

#include "tools/datcluster/survey/findings.h"
#include "tools/datcluster/survey/memory.h"

#include <stdlib.h>

enum {
	SMALL_CLUSTER = 16
};

static const double PRIME_GUILT = 0.75;

/* The median will not do, since a few slow hosts are in most pairs of a small cluster. */
static void mark_slow_pairs(struct suspects *suspects, const char *path)
{
	const struct survey *survey = suspects->survey;
	const struct cluster *cluster = &survey->cluster;
	const struct norm norm = speed_norm(cluster->pairs, cluster->pair_count, path,
					    cluster->host_count > SMALL_CLUSTER ? STANDARD_QUARTILE
										: STANDARD_DECILE);

	for (size_t i = 0; i < cluster->pair_count; i++) {
		struct pair *pair = &cluster->pairs[i];

		if (pair->path != path)
			continue;
		suspects->norms[i] = norm;
		if (pair->symptom != KIND_NONE || speed_shortfall(survey, pair, norm) <= 1)
			continue;
		char *words = speed_words(survey, pair, norm, pair->hosts[0]);

		pair->symptom = KIND_SLOW;
		pair->message = text_of("%s %s", cluster->hosts[pair->hosts[0]].name, words);
		free(words);
	}
}

struct suspects suspects_open(struct survey *survey)
{
	const struct cluster *cluster = &survey->cluster;
	struct suspects suspects = {
		.survey = survey,
		.records = allocated(calloc(cluster->host_count, sizeof(struct record))),
		.norms = allocated(calloc(cluster->pair_count, sizeof(struct norm))),
	};

	for (size_t i = 0; i < cluster->pair_count; i++)
		if (!suspects.norms[i].words)
			mark_slow_pairs(&suspects, cluster->pairs[i].path);
	suspects_recount(&suspects);
	return suspects;
}

void suspects_close(struct suspects *suspects)
{
	free(suspects->records);
	free(suspects->norms);
}

void suspects_recount(struct suspects *suspects)
{
	const struct cluster *cluster = &suspects->survey->cluster;

	for (size_t i = 0; i < cluster->host_count; i++)
		suspects->records[i] = (struct record){ .is_tried = suspects->records[i].is_tried };
	for (size_t i = 0; i < 2 * cluster->pair_count; i++) {
		const struct pair *pair = &cluster->pairs[i / 2];
		struct record *record = &suspects->records[pair->hosts[i % 2]];

		record->peers++;
		record->passed += pair->symptom == KIND_NONE;
		if (!pair_is_unexplained(pair))
			continue;
		record->failed++;
		record->corrupt += pair->symptom == KIND_CORRUPT;
		record->lossy += pair->symptom == KIND_LOSS;
		if (pair->symptom != KIND_CORRUPT &&
		    (record->worst == KIND_NONE || pair->symptom < record->worst))
			record->worst = pair->symptom;
	}
}

double suspects_guilt(const struct suspects *suspects, uint32_t host)
{
	const struct record *record = &suspects->records[host];

	return record->failed ? (double)record->failed / (record->failed + record->passed) : 0;
}

enum kind suspects_symptom(const struct suspects *suspects, uint32_t host, uint32_t witness)
{
	const struct cluster *cluster = &suspects->survey->cluster;
	const struct record *record = &suspects->records[host];

	/* Wrong data with one peer alone may be that peer's doing. */
	for (size_t i = 0; i < cluster->pair_count && record->corrupt; i++) {
		const struct pair *pair = &cluster->pairs[i];

		if (pair->symptom == KIND_CORRUPT && !pair->finding && pair_has(pair, host) &&
		    !pair_has(pair, witness))
			return KIND_CORRUPT;
	}
	/* Loss can bring about any other symptom. */
	if (record->lossy > 1 || (record->lossy && record->failed <= 3))
		return KIND_LOSS;
	return record->worst == KIND_NONE ? KIND_SLOW : record->worst;
}

/* A wrong byte is rare even on a host that makes them, so two count for more than any share. */
static double weight(const struct suspects *suspects, uint32_t host)
{
	const struct record *record = &suspects->records[host];
	double guilt = record->failed > 1 ? suspects_guilt(suspects, host) : 0;

	if (record->is_tried || suspects->survey->members[host].finding)
		return 0;
	return guilt + (record->corrupt > 1 ? record->corrupt : 0);
}

uint32_t suspects_prime(const struct suspects *suspects, uint32_t *worst)
{
	uint32_t count = 0;

	*worst = 0;
	for (uint32_t i = 0; i < suspects->survey->cluster.host_count; i++) {
		count += weight(suspects, i) >= PRIME_GUILT;
		if (weight(suspects, i) > weight(suspects, *worst))
			*worst = i;
	}
	return count;
}

/* It must have passed with some host other than the suspect. */
static bool may_testify(const struct suspects *suspects, uint32_t witness, uint32_t host,
			bool passed_with_it)
{
	const struct member *member = &suspects->survey->members[witness];

	/* Small packets pass any black hole. */
	if (member->odd_mtu && suspects->records[host].worst == KIND_MTU)
		return false;
	return witness != host && !member->finding &&
	       suspects->records[witness].passed > passed_with_it &&
	       suspects_guilt(suspects, witness) <= suspects_guilt(suspects, host);
}

static uint32_t cleaner(const struct suspects *suspects, uint32_t best, uint32_t other)
{
	return best == NO_HOST || suspects_guilt(suspects, other) < suspects_guilt(suspects, best)
		       ? other
		       : best;
}

/*
 * One that passed with it comes first, so that a split network is not laid on one side's hosts,
 * unless that side is small.
 * One with an odd MTU comes last, since it is slower as a matter of course.
 */
uint32_t suspects_witness(const struct suspects *suspects, uint32_t host, uint32_t barred)
{
	const struct cluster *cluster = &suspects->survey->cluster;
	bool *passed = allocated(calloc(cluster->host_count, sizeof(*passed)));
	uint32_t best[4] = { NO_HOST, NO_HOST, NO_HOST, NO_HOST };
	size_t rank = 0;

	for (size_t i = 0; i < cluster->pair_count; i++)
		if (pair_has(&cluster->pairs[i], host) && cluster->pairs[i].symptom == KIND_NONE)
			passed[pair_other(&cluster->pairs[i], host)] = true;
	for (uint32_t i = 0; i < cluster->host_count; i++) {
		bool is_mate = passed[i] && suspects_guilt(suspects, i) < PRIME_GUILT;
		uint32_t *kept = &best[(suspects->survey->members[i].odd_mtu ? 2 : 0) + !is_mate];

		if (i != barred && may_testify(suspects, i, host, passed[i]))
			*kept = cleaner(suspects, *kept, i);
	}
	free(passed);
	while (rank < 3 && best[rank] == NO_HOST)
		rank++;
	return best[rank];
}
