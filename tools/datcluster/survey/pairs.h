/* Tests pairs of hosts, and makes one record of the two ends' replies. */
#ifndef TOOLS_DATCLUSTER_SURVEY_PAIRS_H
#define TOOLS_DATCLUSTER_SURVEY_PAIRS_H

#include "tools/datcluster/survey/survey.h"

enum effort {
	EFFORT_ROUND,
	EFFORT_ALONE,    /* waits longer for a peer */
	EFFORT_THOROUGH, /* and checks more data, to catch a rare loss or a rare wrong byte */
};

/* Not yet tested. */
struct pair pair_between(uint32_t first, uint32_t second, uint32_t round);

/* Of what that end sent. */
void pair_add_losses(struct pair *pair, int end, uint32_t lost, uint32_t delivered);
/* For the direction that lost more. The caller frees them. */
char *pair_loss_words(const struct survey *survey, const struct pair *pair);

/*
 * Tests them all at once; no host may be in two. A host that is lost, or whose adapter keeps
 * failing, is retired. False on Ctrl-C, and the records are then of no use.
 */
bool pairs_test(struct survey *survey, struct pair *pairs, size_t count, enum effort effort);

/* The same, and they are added to the retests. Returns those until the next call, or NULL. */
struct pair *pairs_retest(struct survey *survey, const struct pair *pairs, size_t count,
			  enum effort effort);

#endif
