/* Keeps the findings, and ties failed pairs to them. Each function takes over its message. */
#ifndef TOOLS_DATCLUSTER_SURVEY_FINDINGS_H
#define TOOLS_DATCLUSTER_SURVEY_FINDINGS_H

#include "tools/datcluster/survey/survey.h"

/* A fault that only slows a pair down, and that noise can imitate. */
static inline bool kind_is_mild(enum kind kind)
{
	return kind == KIND_LOSS || kind == KIND_SLOW;
}

static inline bool pair_has(const struct pair *pair, uint32_t host)
{
	return pair->hosts[0] == host || pair->hosts[1] == host;
}

static inline uint32_t pair_other(const struct pair *pair, uint32_t host)
{
	return pair->hosts[pair->hosts[0] == host];
}

static inline bool pair_is_unexplained(const struct pair *pair)
{
	return pair->symptom != KIND_NONE && !pair->finding;
}

/* Whether a host with that finding, which may be NULL, would give its pairs this symptom. */
bool finding_explains(const struct finding *finding, enum kind symptom);

/* The hosts must be in rising order. */
struct finding *findings_add(struct cluster *cluster, enum kind kind, const uint32_t *hosts,
			     size_t count, char *message);

/* Names one host. That explains its failed pairs. */
void findings_blame(struct survey *survey, uint32_t host, enum kind kind, char *message);
/* Lets its finding explain all that one of this kind would. */
void findings_explain(struct survey *survey, uint32_t host, enum kind kind);
/* Names one host, which is tested no more. */
void findings_retire(struct survey *survey, uint32_t host, enum kind kind, char *message);

void findings_free(struct cluster *cluster);

#endif
