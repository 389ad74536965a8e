#include "tools/datcluster/survey/findings.h"

#include "tools/datcluster/survey/memory.h"

#include <stdlib.h>
#include <string.h>

bool finding_explains(const struct finding *finding, enum kind symptom)
{
	if (symptom == KIND_CORRUPT)
		return finding && finding->kind == KIND_CORRUPT;
	return finding && (!kind_is_mild(finding->kind) || symptom >= finding->kind);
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

void findings_blame(struct survey *survey, uint32_t host, enum kind kind, char *message)
{
	struct cluster *cluster = &survey->cluster;
	struct member *member = &survey->members[host];

	if (kind == KIND_MTU && member->odd_mtu)
		member->finding = extend(member->odd_mtu, message);
	else
		member->finding = findings_add(cluster, kind, &host, 1, message);
	for (struct pair *pair = cluster->pairs; pair < cluster->pairs + cluster->pair_count;
	     pair++)
		if (pair_has(pair, host) && pair_is_unexplained(pair) &&
		    finding_explains(member->finding, pair->symptom))
			pair->finding = member->finding;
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
