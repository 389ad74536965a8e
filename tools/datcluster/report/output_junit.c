/* The JUnit cases: every host, every finding about a path, and every pair that a finding fails. */
#include "tools/datcluster/report/formats.h"
#include "tools/lib/junit.h"

#include <stdlib.h>
#include <string.h>

enum {
	MAX_TEXT = 4096
};

static void describe(char text[MAX_TEXT], const struct finding *finding)
{
	size_t used = strlen(text);

	snprintf(text + used, MAX_TEXT - used, "%s%s: %s", used ? "; " : "",
		 kind_name(finding->kind), text_or(finding->message, "no details"));
}

static void record_host(const struct digest *digest, size_t host)
{
	const char *name = host_name(digest->cluster, host);
	char faults[MAX_TEXT] = "";

	for (const struct finding *finding = digest->hosts[host].finding;
	     finding && finding->hosts[0] == host; finding = finding->next)
		if (finding->count == 1)
			describe(faults, finding);
	identity_to_junit(&digest->cluster->hosts[host].identity, name);
	if (faults[0])
		junit_case(name, 0, JUNIT_FAILED, faults);
	else if (digest->cluster->hosts[host].standing == HOST_UNTESTED)
		junit_case(name, 0, JUNIT_SKIPPED, "not tested");
	else
		junit_case(name, 0, JUNIT_PASSED, NULL);
}

static bool record_path(const struct cluster *cluster, const struct finding *finding)
{
	char *name = fold_hosts(cluster, finding->hosts, finding->count);
	char fault[MAX_TEXT] = "";

	if (!name)
		return false;
	describe(fault, finding);
	junit_case(name, 0, JUNIT_FAILED, fault);
	free(name);
	return true;
}

/* Then the finding's own case stands for the pair. */
static bool names_just(const struct finding *finding, const struct pair *pair)
{
	const uint32_t *a = finding->hosts, *b = pair->hosts;

	return finding->count == 2 &&
	       ((a[0] == b[0] && a[1] == b[1]) || (a[0] == b[1] && a[1] == b[0]));
}

static void record_pair(const struct cluster *cluster, const struct pair *pair)
{
	const struct finding *finding = pair->finding;
	char name[MAX_TEXT], others[48] = "", fault[MAX_TEXT];

	snprintf(name, sizeof(name), "%s, %s", host_name(cluster, pair->hosts[0]),
		 host_name(cluster, pair->hosts[1]));
	if (finding->count > 1)
		snprintf(others, sizeof(others), " and %zu more", finding->count - 1);
	snprintf(fault, sizeof(fault), "explained by %s%s (%s): %s",
		 host_name(cluster, finding->hosts[0]), others, kind_name(finding->kind),
		 text_or(pair->message, text_or(finding->message, "no details")));
	junit_case(name, pair->seconds, JUNIT_FAILED, fault);
}

bool junit_record(const struct digest *digest)
{
	const struct cluster *cluster = digest->cluster;

	junit_suite("datcluster", cluster->seconds);
	junit_property("summary", digest->headline);
	for (size_t i = 0; i < cluster->host_count; i++)
		record_host(digest, i);
	for (const struct finding *finding = cluster->findings; finding; finding = finding->next)
		if (finding->count > 1 && !record_path(cluster, finding))
			return false;
	for (size_t i = 0; i < cluster->pair_count; i++) {
		const struct pair *pair = &cluster->pairs[i];

		if (pair->finding && !names_just(pair->finding, pair))
			record_pair(cluster, pair);
	}
	return true;
}
