#include "tools/datcluster/survey/retest.h"

#include "tools/datcluster/survey/findings.h"
#include "tools/datcluster/survey/memory.h"
#include "tools/datcluster/survey/pairs.h"
#include "tools/datcluster/survey/speed.h"

#include <math.h>
#include <string.h>

/* How often a symptom must show, with no pass between. Noise can imitate the mild ones. */
static const unsigned int SIGHTINGS[KINDS] = {
	[KIND_UNREACHABLE] = 1, [KIND_NO_ADAPTER] = 2, [KIND_BLOCKED] = 1, [KIND_CORRUPT] = 1,
	[KIND_MTU] = 1,         [KIND_LOSS] = 3,       [KIND_SLOW] = 6,
};

static const double LEAST_LOSS_PERCENT = 0.01, HEAVY_LOSS_PERCENT = 15;

struct hearing {
	struct survey *survey;
	struct controls *controls;
	uint32_t suspect, peer;
	struct pair best;        /* of each speed so far, with the sum of the losses */
	struct controls fastest; /* in place of the controls, if no pair is healthy */
	unsigned int sightings[KINDS];
};

/* NULL if the test could not be finished. Valid until the next. */
static struct pair *test_alone(struct survey *survey, uint32_t first, uint32_t second,
			       enum effort effort)
{
	const struct pair pair = pair_between(first, second, 0);

	if (survey->members[first].is_out || survey->members[second].is_out)
		return NULL;
	struct pair *done = pairs_retest(survey, &pair, 1, effort);

	return done && !done->finding ? done : NULL;
}

static bool may_be_control(const struct hearing *hearing, const struct pair *pair)
{
	for (int end = 0; end < 2; end++) {
		const struct member *member = &hearing->survey->members[pair->hosts[end]];

		if (member->finding || member->odd_mtu)
			return false;
	}
	return pair->symptom == KIND_NONE && pair->path == hearing->best.path &&
	       !pair_has(pair, hearing->suspect);
}

/* Each is another pair, so that one which is unusually fast or slow does not set the norm. */
static bool find_control(const struct hearing *hearing, const struct pair **found)
{
	const struct cluster *cluster = &hearing->survey->cluster;
	size_t start = hearing->controls->count * cluster->pair_count / KEPT_CONTROLS;

	for (size_t i = 0; i < cluster->pair_count; i++) {
		*found = &cluster->pairs[(start + i) % cluster->pair_count];
		if (may_be_control(hearing, *found))
			return true;
	}
	return false;
}

static double top_rate(const struct pair *pair)
{
	return fmax(fmax(pair->mb_per_s[0], pair->mb_per_s[1]), 0);
}

static const struct pair *fastest_pair(const struct hearing *hearing)
{
	const struct cluster *cluster = &hearing->survey->cluster;
	const struct pair *fastest = &hearing->best;

	for (size_t i = 0; i < cluster->pair_count; i++) {
		const struct pair *pair = &cluster->pairs[i];

		if (pair->path == fastest->path && !pair->finding &&
		    top_rate(pair) > top_rate(fastest))
			fastest = pair;
	}
	return fastest;
}

static void run_control(struct hearing *hearing)
{
	const struct pair *pair;
	const bool is_healthy = find_control(hearing, &pair);
	struct controls *controls = is_healthy ? hearing->controls : &hearing->fastest;

	if (!is_healthy)
		pair = fastest_pair(hearing);
	pair = test_alone(hearing->survey, pair->hosts[0], pair->hosts[1], EFFORT_ALONE);
	if (!pair)
		return;
	struct pair *kept = &controls->kept[controls->count++ % KEPT_CONTROLS];

	*kept = *pair;
	if (!is_healthy)
		kept->mb_per_s[0] = kept->mb_per_s[1] = top_rate(pair);
}

static struct norm control_norm(const struct hearing *hearing)
{
	const char *path = hearing->best.path;
	struct norm norm =
		speed_norm(hearing->controls->kept, KEPT_CONTROLS, path, STANDARD_MEDIAN);

	if (!isnan(norm.mb_per_s))
		return norm;
	norm = speed_norm(hearing->fastest.kept, KEPT_CONTROLS, path, STANDARD_MEDIAN);
	norm.is_rough = true;
	norm.words = "the highest is";
	return norm;
}

/* Noise only ever makes a pair slower, so its best figures are held against fresh controls. */
static bool is_slow(struct hearing *hearing, const struct pair *latest)
{
	struct pair *best = &hearing->best;

	best->path = latest->path;
	best->least_latency_us = fmin(best->least_latency_us, latest->least_latency_us);
	for (int end = 0; end < 2; end++)
		best->mb_per_s[end] = fmax(best->mb_per_s[end], latest->mb_per_s[end]);
	struct norm norm = control_norm(hearing);

	if (!norm.is_rough && speed_shortfall(hearing->survey, best, norm) <= 1)
		return false;
	/* A control can fail too. */
	for (int tries = 0; tries == 0 || (tries < KEPT_CONTROLS && isnan(norm.mb_per_s));
	     tries++) {
		run_control(hearing);
		norm = control_norm(hearing);
	}
	return speed_shortfall(hearing->survey, best, norm) > 1;
}

static double loss_of(const struct pair *pair)
{
	return fmax(pair->loss_percent[0], pair->loss_percent[1]);
}

/* A test that loss brought to a halt has no disconnect, and may have no percentage. */
static bool is_lossy(const struct pair *pair)
{
	return pair->symptom == KIND_LOSS &&
	       (isnan(pair->disconnect_us) || loss_of(pair) >= LEAST_LOSS_PERCENT);
}

/* One test sees too few losses to give their rate. */
static void pool_losses(struct pair *sum, const struct pair *latest)
{
	for (int end = 0; end < 2; end++)
		pair_add_losses(sum, end, latest->lost[end], latest->delivered[end]);
	if (latest->counter[0])
		memcpy(sum->counter, latest->counter, sizeof(sum->counter));
}

static char *words_for(const struct hearing *hearing, enum kind kind)
{
	const struct cluster *cluster = &hearing->survey->cluster;

	if (kind == KIND_SLOW)
		return speed_words(hearing->survey, &hearing->best, control_norm(hearing),
				   hearing->suspect);
	if (kind == KIND_LOSS && loss_of(&hearing->best) > 0)
		return pair_loss_words(hearing->survey, &hearing->best);
	return text_of("%s", cluster->retests[cluster->retest_count - 1].message);
}

static enum kind hear_once(struct hearing *hearing, enum kind symptom)
{
	struct survey *survey = hearing->survey;
	bool is_thorough = symptom == KIND_LOSS || symptom == KIND_CORRUPT;
	const struct pair *latest = test_alone(survey, hearing->suspect, hearing->peer,
					       is_thorough ? EFFORT_THOROUGH : EFFORT_ALONE);

	if (!latest)
		return KIND_NONE;
	pool_losses(&hearing->best, latest);
	if (is_lossy(latest))
		return KIND_LOSS;
	if (latest->symptom != KIND_NONE && !kind_is_mild(latest->symptom))
		return latest->symptom;
	return is_slow(hearing, latest) && !survey->cluster.is_interrupted ? KIND_SLOW : KIND_NONE;
}

/* Wrong data that was not expected may be the peer's, so it only costs the hearing a test. */
static unsigned int sightings_needed(const struct hearing *hearing, enum kind expected,
				     enum kind seen)
{
	if (seen == KIND_CORRUPT)
		return SIGHTINGS[expected == KIND_CORRUPT ? KIND_CORRUPT : KIND_SLOW];
	if (kind_is_mild(seen))
		return SIGHTINGS[seen];
	/* Heavy loss can stop a connect or a probe by chance. */
	return SIGHTINGS[seen] + kind_is_mild(expected) + hearing->sightings[KIND_LOSS];
}

struct verdict retest(struct survey *survey, struct controls *controls, uint32_t suspect,
		      uint32_t peer, enum kind symptom)
{
	struct hearing hearing = { .survey = survey,
				   .controls = controls,
				   .suspect = suspect,
				   .peer = peer,
				   .best = pair_between(suspect, peer, 0) };

	for (enum kind seen = symptom; (seen = hear_once(&hearing, seen)) != KIND_NONE;) {
		if (++hearing.sightings[seen] < sightings_needed(&hearing, symptom, seen))
			continue;
		if (seen == KIND_CORRUPT && symptom != KIND_CORRUPT)
			break;
		return (struct verdict){ seen, words_for(&hearing, seen),
					 seen == KIND_LOSS &&
						 !(loss_of(&hearing.best) < HEAVY_LOSS_PERCENT) };
	}
	return (struct verdict){ .kind = KIND_NONE };
}
