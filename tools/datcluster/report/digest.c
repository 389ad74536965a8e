#include "tools/datcluster/report/digest.h"

#include "tools/datcluster/hostlist.h"
#include "tools/lib/report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct sample {
	double value;
	uint32_t host;
};

double pair_figure(const struct pair *pair, enum figure figure, size_t side)
{
	if (figure == FIGURE_LATENCY)
		return pair->latency_us;
	return pair->mb_per_s[figure == FIGURE_SENT ? side : 1 - side];
}

struct figure_text figure_format(double value)
{
	struct figure_text figure;

	snprintf(figure.text, sizeof(figure.text), value < 99.95 ? "%.3g" : "%.0f", value);
	return figure;
}

char *fold_hosts(const struct cluster *cluster, const uint32_t *hosts, size_t count)
{
	const char **names = calloc(count + 1, sizeof(*names));

	if (!names)
		return NULL;
	for (size_t i = 0; i < count; i++)
		names[i] = host_name(cluster, hosts[i]);

	char *folded = hostlist_fold(names, count);

	free(names);
	if (folded)
		text_clean(folded, false);
	return folded;
}

static int by_value(const void *one, const void *other)
{
	const struct sample *a = one, *b = other;

	return (a->value > b->value) - (a->value < b->value);
}

static int by_host_and_value(const void *one, const void *other)
{
	const struct sample *a = one, *b = other;

	return a->host == b->host ? by_value(a, b) : (a->host > b->host) - (a->host < b->host);
}

static double median_of(const struct sample *sorted, size_t count)
{
	return count ? (sorted[(count - 1) / 2].value + sorted[count / 2].value) / 2 : NAN;
}

/* There is room for two samples of each pair. */
static void find_medians(struct digest *digest, enum figure figure, struct sample *samples)
{
	const struct cluster *cluster = digest->cluster;
	size_t count = 0, end = 0;

	for (size_t i = 0; i < 2 * cluster->pair_count; i++) {
		const struct pair *pair = &cluster->pairs[i / 2];
		double value = pair_figure(pair, figure, i % 2);

		if (isfinite(value))
			samples[count++] = (struct sample){ value, pair->hosts[i % 2] };
	}
	qsort(samples, count, sizeof(*samples), by_value);
	digest->medians[figure] = median_of(samples, count);
	qsort(samples, count, sizeof(*samples), by_host_and_value);
	for (size_t host = 0; host < cluster->host_count; host++) {
		size_t first = end;

		while (end < count && samples[end].host == host)
			end++;
		digest->hosts[host].medians[figure] = median_of(samples + first, end - first);
	}
}

static void index_hosts(struct digest *digest)
{
	const struct cluster *cluster = digest->cluster;

	for (size_t i = 0; i < 2 * cluster->pair_count; i++)
		digest->hosts[cluster->pairs[i / 2].hosts[i % 2]].pairs++;
	for (const struct finding *finding = cluster->findings; finding; finding = finding->next) {
		digest->finding_count++;
		for (size_t i = 0; i < finding->count; i++) {
			struct host_digest *host = &digest->hosts[finding->hosts[i]];

			if (!host->finding || (finding->count == 1 && host->finding->count > 1))
				host->finding = finding;
		}
	}
}

static void write_headline(struct digest *digest)
{
	const struct cluster *cluster = digest->cluster;
	size_t hosts = cluster->host_count;
	char sample[64] = "";

	if (cluster->is_sample && cluster->pair_count > 0)
		snprintf(sample, sizeof(sample), ", a sample of the %zu possible",
			 hosts * (hosts - 1) / 2);
	snprintf(digest->headline, sizeof(digest->headline), "%zu pair%s in %zu round%s%s%s%s",
		 cluster->pair_count, plural(cluster->pair_count), (size_t)cluster->rounds,
		 plural(cluster->rounds), sample,
		 cluster->retest_count ? "; suspects were tested again alone" : "",
		 cluster->is_interrupted ? "; interrupted, so there may be more faults" : "");
}

bool digest_make(struct digest *digest, const struct cluster *cluster)
{
	struct sample *samples = calloc(2 * cluster->pair_count + 1, sizeof(*samples));

	*digest = (struct digest){ .cluster = cluster };
	digest->hosts = calloc(cluster->host_count + 1, sizeof(*digest->hosts));

	bool ok = samples && digest->hosts;

	if (ok) {
		index_hosts(digest);
		for (enum figure figure = 0; figure < FIGURES; figure++)
			find_medians(digest, figure, samples);
		write_headline(digest);
	}
	free(samples);
	return ok;
}

void digest_free(struct digest *digest)
{
	free(digest->hosts);
}
