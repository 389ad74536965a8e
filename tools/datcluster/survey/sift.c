#include "tools/datcluster/survey/sift.h"

#include "tools/datcluster/survey/memory.h"
#include "tools/datcluster/survey/pairs.h"

#include <stdlib.h>

enum {
	FEW = 8,      /* to test alone */
	THINNING = 4, /* each pass runs this many times fewer pairs at once than the last */
};

/* Moves at most `width` pairs that share no host to the front, and counts them. */
static size_t gather_disjoint(const struct survey *survey, struct pair **pairs, size_t count,
			      size_t width)
{
	bool *is_busy = allocated(calloc(survey->cluster.host_count, sizeof(*is_busy)));
	size_t gathered = 0;

	for (size_t i = 0; i < count && gathered < width; i++) {
		struct pair *pair = pairs[i];

		if (is_busy[pair->hosts[0]] || is_busy[pair->hosts[1]] || pair->finding)
			continue;
		is_busy[pair->hosts[0]] = is_busy[pair->hosts[1]] = true;
		pairs[i] = pairs[gathered];
		pairs[gathered++] = pair;
	}
	free(is_busy);
	return gathered;
}

/* Appends those that are not cleared to the kept ones, which may lie just before them. */
static size_t test_batch(const struct suspects *suspects, struct pair **batch, size_t count,
			 struct pair **kept)
{
	struct survey *survey = suspects->survey;
	struct pair *tests = allocated(calloc(count, sizeof(*tests)));
	size_t left = 0;

	for (size_t i = 0; i < count; i++)
		tests[i] = pair_between(batch[i]->hosts[0], batch[i]->hosts[1], 0);
	const struct pair *done = pairs_retest(survey, tests, count, EFFORT_ROUND);

	for (size_t i = 0; i < count && done; i++)
		if (done[i].symptom != KIND_NONE ||
		    speed_shortfall(survey, &done[i], suspects_norm(suspects, batch[i])) > 1)
			kept[left++] = batch[i];
	free(tests);
	return left;
}

static size_t sift_once(const struct suspects *suspects, struct pair **pairs, size_t count,
			size_t width)
{
	size_t done = 0, left = 0;

	for (size_t batch;
	     (batch = gather_disjoint(suspects->survey, pairs + done, count - done, width));
	     done += batch) {
		report_progress(done, count);
		left += test_batch(suspects, pairs + done, batch, pairs + left);
	}
	return left;
}

size_t sift(const struct suspects *suspects, struct pair **pairs, size_t count)
{
	size_t width = suspects->survey->cluster.host_count / 2;

	while (count > FEW && (width /= THINNING) > 1)
		count = sift_once(suspects, pairs, count, width);
	return count;
}
