/* What the rounds say for and against each host. */
#ifndef TOOLS_DATCLUSTER_SURVEY_SUSPECTS_H
#define TOOLS_DATCLUSTER_SURVEY_SUSPECTS_H

#include "tools/datcluster/survey/speed.h"

#define NO_HOST UINT32_MAX

struct record {
	uint32_t peers, passed;
	uint32_t failed, corrupt, lossy; /* of those that no finding explains */
	enum kind worst;                 /* of those, but for wrong data */
	bool is_tried;
};

struct suspects {
	struct survey *survey;
	struct record *records; /* as the hosts */
	struct norm *norms;     /* as the pairs */
};

/* Gives `slow` as its symptom to each pair that is. */
struct suspects suspects_open(struct survey *survey);
void suspects_close(struct suspects *suspects);

/* What a pair of the rounds was held against. */
static inline struct norm suspects_norm(const struct suspects *suspects, const struct pair *pair)
{
	return suspects->norms[pair - suspects->survey->cluster.pairs];
}

/* Call it after each new finding. */
void suspects_recount(struct suspects *suspects);

/* The share of its pairs that failed. */
double suspects_guilt(const struct suspects *suspects, uint32_t host);

/* What to look for when the host is tested with that witness. */
enum kind suspects_symptom(const struct suspects *suspects, uint32_t host, uint32_t witness);

/* Counts the hosts whose own pairs point at them, and that are not yet tried. Gives the worst. */
uint32_t suspects_prime(const struct suspects *suspects, uint32_t *worst);

/* The healthy peer with which a host has the best chance, other than `barred`. Or NO_HOST. */
uint32_t suspects_witness(const struct suspects *suspects, uint32_t host, uint32_t barred);

#endif
