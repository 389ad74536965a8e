/* The lines on stdout. */
#include "tools/datcluster/report/formats.h"
#include "tools/lib/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
	WIDEST_COLUMN = 48 /* a longer list of hosts pushes only its own line aside */
};

static void put_clean(FILE *stream, const char *text)
{
	char *clean = strdup(text);

	if (clean)
		text_clean(clean, false);
	fputs(clean ? clean : "?", stream);
	free(clean);
}

static bool put_hosts(FILE *stream, const struct cluster *cluster, const uint32_t *hosts,
		      size_t count)
{
	char *folded = fold_hosts(cluster, hosts, count);

	if (!folded)
		return false;
	fputs(folded, stream);
	free(folded);
	return true;
}

static void put_medians(FILE *stream, const struct digest *digest)
{
	double latency = digest->medians[FIGURE_LATENCY], bandwidth = digest->medians[FIGURE_SENT];

	if (isnan(latency) && isnan(bandwidth))
		return;
	fputs("Median", stream);
	if (!isnan(latency))
		fprintf(stream, " latency %s us%s", FIGURE_TEXT(latency),
			isnan(bandwidth) ? "" : ",");
	if (!isnan(bandwidth))
		fprintf(stream, " bandwidth %s MB/s", FIGURE_TEXT(bandwidth));
	fputc('\n', stream);
}

static int compare_versions(const struct host *a, const struct host *b)
{
	int order = strcmp(text_or(a->library, ""), text_or(b->library, ""));

	return order ? order : strcmp(text_or(a->agent, ""), text_or(b->agent, ""));
}

static int by_version(const void *one, const void *other, void *hosts)
{
	const struct host *all = hosts;
	uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
	int order = compare_versions(&all[a], &all[b]);

	return order ? order : (a > b) - (a < b);
}

static void put_version(FILE *stream, const struct host *host)
{
	put_clean(stream, text_or(host->library, "an unknown library"));
	fputs(" and datcluster ", stream);
	put_clean(stream, text_or(host->agent, "of an unknown version"));
}

static bool put_odd_group(FILE *stream, const struct cluster *cluster, const uint32_t *hosts,
			  size_t count, const struct host *usual)
{
	fputs("Different version on ", stream);

	bool ok = put_hosts(stream, cluster, hosts, count);

	fputs(": ", stream);
	put_version(stream, &cluster->hosts[hosts[0]]);
	if (usual) {
		fputs("; most have ", stream);
		put_version(stream, usual);
	}
	fputc('\n', stream);
	return ok;
}

/* `chosen` has room for every host. */
static bool put_versions(FILE *stream, const struct cluster *cluster, uint32_t *chosen)
{
	struct host *hosts = cluster->hosts;
	const struct host *usual = NULL;
	size_t count = 0;

	for (uint32_t i = 0; i < cluster->host_count; i++) {
		if (hosts[i].differs)
			chosen[count++] = i;
		else if (!usual && hosts[i].library)
			usual = &hosts[i];
	}
	qsort_r(chosen, count, sizeof(*chosen), by_version, hosts);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_versions(&hosts[chosen[first]], &hosts[chosen[end]]))
			end++;
		if (!put_odd_group(stream, cluster, chosen + first, end - first, usual))
			return false;
	}
	return true;
}

static bool put_standing(FILE *stream, const struct cluster *cluster, uint32_t *chosen,
			 enum standing standing)
{
	size_t count = 0;

	for (uint32_t i = 0; i < cluster->host_count; i++)
		if (cluster->hosts[i].standing == standing)
			chosen[count++] = i;
	if (count == 0)
		return true;
	fputs(standing == HOST_HEALTHY ? "Healthy: " : "Not tested: ", stream);

	bool ok = put_hosts(stream, cluster, chosen, count);

	fputc('\n', stream);
	return ok;
}

char *summary_notes(const struct digest *digest)
{
	const struct cluster *cluster = digest->cluster;
	char *notes = NULL;
	size_t size;
	FILE *stream = open_memstream(&notes, &size);

	if (!stream)
		return NULL;
	put_medians(stream, digest);

	uint32_t *chosen = calloc(cluster->host_count + 1, sizeof(*chosen));
	bool ok = chosen && put_versions(stream, cluster, chosen) &&
		  put_standing(stream, cluster, chosen, HOST_HEALTHY) &&
		  put_standing(stream, cluster, chosen, HOST_UNTESTED) && !ferror(stream);

	free(chosen);
	if (fclose(stream) == 0 && ok)
		return notes;
	free(notes);
	return NULL;
}

/* In characters of UTF-8. */
static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += ((unsigned char)*text & 0xc0) != 0x80;
	return width;
}

struct columns {
	int hosts, kind;
};

static struct columns measure_columns(const struct cluster *cluster)
{
	struct columns widths = { 0 };

	for (const struct finding *finding = cluster->findings; finding; finding = finding->next) {
		char *hosts = fold_hosts(cluster, finding->hosts, finding->count);
		int width = hosts ? width_of(hosts) : 0, kind = width_of(kind_name(finding->kind));

		if (width > widths.hosts && width <= WIDEST_COLUMN)
			widths.hosts = width;
		if (kind > widths.kind)
			widths.kind = kind;
		free(hosts);
	}
	return widths;
}

static bool print_finding(const struct cluster *cluster, const struct finding *finding,
			  struct columns widths)
{
	char *hosts = fold_hosts(cluster, finding->hosts, finding->count);

	if (!hosts)
		return false;

	int padding = widths.hosts - width_of(hosts);

	printf("%s%*s  %-*s  ", hosts, padding > 0 ? padding : 0, "", widths.kind,
	       kind_name(finding->kind));
	put_clean(stdout, text_or(finding->message, ""));
	putchar('\n');
	free(hosts);
	return true;
}

bool summary_print(const struct digest *digest)
{
	const struct cluster *cluster = digest->cluster;
	struct columns widths = measure_columns(cluster);

	say("%s", digest->headline);
	for (const struct finding *finding = cluster->findings; finding; finding = finding->next)
		if (!print_finding(cluster, finding, widths))
			return false;

	char *notes = summary_notes(digest);

	if (!notes)
		return false;
	fputs(notes, stdout);
	free(notes);
	return true;
}
