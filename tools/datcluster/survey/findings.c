#include "tools/datcluster/survey/findings.h"

#include "tools/datcluster/survey/memory.h"

#include <stdlib.h>
#include <string.h>

static bool kind_explains(enum kind kind, enum kind symptom)
{
	if (symptom == KIND_CORRUPT)
		return kind == KIND_CORRUPT;
	return !kind_is_mild(kind) || symptom >= kind;
}

bool finding_explains(const struct finding *finding, enum kind symptom)
{
	return finding && kind_explains(finding->kind, symptom);
}

/* Single hosts come first. */
static bool comes_before(const struct finding *first, const struct finding *second)
{
	if ((first->count == 1) != (second->count == 1))
		return first->count == 1;
	return first->hosts[0] <= second->hosts[0];
}

struct finding *findings_add(struct cluster *cluster, enum kind kind, const uint32_t *hosts,
			     size_t count, char *message)
{
	struct finding *finding = allocated(malloc(sizeof(*finding) + count * sizeof(*hosts)));
	struct finding **place = &cluster->findings;

	finding->kind = kind;
	finding->message = message;
	finding->count = count;
	memcpy(finding->hosts, hosts, count * sizeof(*hosts));
	while (*place && comes_before(*place, finding))
		place = &(*place)->next;
	finding->next = *place;
	*place = finding;
	return finding;
}

/* A wrong MTU that also stops large messages is one fault. */
static struct finding *extend(struct finding *finding, char *message)
{
	char *setting = finding->message;

	finding->message = text_of("%s; %s", setting, message);
	free(setting);
	free(message);
	return finding;
}

void findings_explain(struct survey *survey, uint32_t host, enum kind kind)
{
	for (size_t i = 0; i < survey->cluster.pair_count; i++) {
		struct pair *pair = &survey->cluster.pairs[i];

		if (pair_has(pair, host) && pair_is_unexplained(pair) &&
		    kind_explains(kind, pair->symptom))
			pair->finding = survey->members[host].finding;
	}
}

void findings_blame(struct survey *survey, uint32_t host, enum kind kind, char *message)
{
	struct cluster *cluster = &survey->cluster;
	struct member *member = &survey->members[host];

	if (kind == KIND_MTU && member->odd_mtu)
		member->finding = extend(member->odd_mtu, message);
	else
		member->finding = findings_add(cluster, kind, &host, 1, message);
	findings_explain(survey, host, kind);
}

void findings_retire(struct survey *survey, uint32_t host, enum kind kind, char *message)
{
	survey->members[host].is_out = true;
	findings_blame(survey, host, kind, message);
}

void findings_free(struct cluster *cluster)
{
	for (struct finding *finding; (finding = cluster->findings); free(finding)) {
		cluster->findings = finding->next;
		free(finding->message);
	}
}
