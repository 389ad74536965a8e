/* Sets of failed pairs, seen as a graph of hosts. */
#ifndef TOOLS_DATCLUSTER_SURVEY_WEB_H
#define TOOLS_DATCLUSTER_SURVEY_WEB_H

#include "tools/datcluster/cluster.h"

struct web {
	struct pair **pairs;
	size_t count;
};

/* The pairs of the rounds that have this symptom and no finding. */
struct web web_of(const struct cluster *cluster, enum kind symptom);

/* For each host, the number of the pairs that it is in. The caller frees it. */
uint32_t *web_degrees(const struct cluster *cluster, const struct web *web);

/* Drops the pairs of hosts that hang on loosely. What is left are tangles, or nothing. */
void web_prune(const struct cluster *cluster, struct web *web);

/* Takes out the first pair, and all that are joined to it through their hosts. They keep their
 * order. */
struct web web_take_tangle(const struct cluster *cluster, struct web *web);

void web_free(struct web *web);

#endif
