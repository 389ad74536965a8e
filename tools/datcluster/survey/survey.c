#include "tools/datcluster/survey/survey.h"

#include "tools/datcluster/survey/blame.h"
#include "tools/datcluster/survey/census.h"
#include "tools/datcluster/survey/findings.h"
#include "tools/datcluster/survey/memory.h"
#include "tools/datcluster/survey/pairs.h"
#include "tools/lib/timing.h"

#include <stdlib.h>
#include <sys/param.h>

/* A round-robin tournament. With an odd number of hosts, one sits out each round. */
struct schedule {
	uint32_t *hosts;
	uint32_t count;
	uint32_t all_rounds;
};

static struct schedule plan(const struct survey *survey)
{
	const size_t room = survey->cluster.host_count;
	struct schedule schedule = { .hosts = allocated(calloc(room, sizeof(uint32_t))) };

	for (uint32_t i = 0; i < room; i++)
		if (!survey->members[i].is_out)
			schedule.hosts[schedule.count++] = i;
	schedule.all_rounds = schedule.count < 2 ? 0 : (schedule.count - 1) | 1;
	return schedule;
}

/* The circle method: one seat is fixed, and the others face each other across a turning table. */
static size_t seat_pairs(const struct survey *survey, const struct schedule *schedule,
			 uint32_t turn, struct pair *pairs)
{
	const uint32_t seats = schedule->all_rounds;
	size_t count = 0;

	for (uint32_t i = 0; i <= seats / 2; i++) {
		uint32_t near = (turn + i) % seats, far = i ? (turn + seats - i) % seats : seats;

		if (far == schedule->count)
			continue;
		near = schedule->hosts[near];
		far = schedule->hosts[far];
		if (!survey->members[near].is_out && !survey->members[far].is_out)
			pairs[count++] = pair_between(near, far, survey->cluster.rounds + 1);
	}
	return count;
}

/*
 * The seats of a turn's pairs add up to twice the turn. A sample spreads those sums evenly, so that
 * each host gets peers from all over the list.
 */
static uint32_t turn_of(const struct schedule *schedule, uint32_t round, uint32_t rounds)
{
	const uint32_t sum = round * schedule->all_rounds / rounds;

	return (sum % 2 ? sum + schedule->all_rounds : sum) / 2;
}

static void play_rounds(struct survey *survey, const struct schedule *schedule)
{
	struct cluster *cluster = &survey->cluster;
	const uint32_t each = schedule->count / 2;
	uint32_t rounds = MIN(schedule->all_rounds, MAX_PAIRS / each);

	if (survey->rounds)
		rounds = MIN(rounds, survey->rounds);
	if (rounds == 1 && schedule->count % 2)
		rounds++; /* for the host that sat out */
	cluster->is_sample = rounds < schedule->all_rounds;
	cluster->pairs = allocated(calloc((size_t)rounds * each, sizeof(*cluster->pairs)));
	report_step("round");
	for (; cluster->rounds < rounds; cluster->rounds++) {
		uint32_t turn = turn_of(schedule, cluster->rounds, rounds);
		struct pair *pairs = cluster->pairs + cluster->pair_count;
		size_t count = seat_pairs(survey, schedule, turn, pairs);

		report_progress(cluster->rounds + 1, rounds);
		if (!pairs_test(survey, pairs, count, EFFORT_ROUND))
			return;
		cluster->pair_count += count;
	}
}

static void pass_hosts(struct cluster *cluster, const struct pair *pairs, size_t count)
{
	for (const struct pair *pair = pairs; pair < pairs + count; pair++)
		for (int end = 0; end < 2 && pair->symptom == KIND_NONE; end++)
			cluster->hosts[pair->hosts[end]].standing = HOST_HEALTHY;
}

static void rank_hosts(struct cluster *cluster)
{
	if (!cluster->is_interrupted) {
		pass_hosts(cluster, cluster->pairs, cluster->pair_count);
		pass_hosts(cluster, cluster->retests, cluster->retest_count);
	}
	for (const struct finding *finding = cluster->findings; finding; finding = finding->next)
		for (size_t i = 0; i < finding->count; i++)
			cluster->hosts[finding->hosts[i]].standing = HOST_NAMED;
}

void survey_run(struct survey *survey)
{
	struct cluster *cluster = &survey->cluster;
	double began = clock_now();

	cluster->host_count = survey->agents->count;
	cluster->hosts = allocated(calloc(cluster->host_count, sizeof(*cluster->hosts)));
	survey->members = allocated(calloc(cluster->host_count, sizeof(*survey->members)));
	for (size_t i = 0; i < cluster->host_count; i++)
		cluster->hosts[i].name = survey->agents->each[i].name;
	census_take(survey);

	const struct schedule schedule = plan(survey);

	if (schedule.count >= 2 && !cluster->is_interrupted)
		play_rounds(survey, &schedule);
	free(schedule.hosts);
	if (cluster->pair_count && !cluster->is_interrupted)
		blame(survey);
	rank_hosts(cluster);
	cluster->seconds = clock_now() - began;
}

static void free_pairs(struct pair *pairs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(pairs[i].message);
	free(pairs);
}

void survey_free(struct survey *survey)
{
	struct cluster *cluster = &survey->cluster;

	for (size_t i = 0; i < cluster->host_count; i++) {
		free(cluster->hosts[i].adapter);
		free(cluster->hosts[i].address);
		free(cluster->hosts[i].library);
		free(cluster->hosts[i].agent);
		free(survey->members[i].network);
	}
	free_pairs(cluster->pairs, cluster->pair_count);
	free_pairs(cluster->retests, cluster->retest_count);
	findings_free(cluster);
	free(cluster->hosts);
	free(survey->members);
}
