/* The --html page: the findings, the heat maps and the hosts. It is well-formed XML too. */
#include "config.h"

#include "tools/datcluster/report/formats.h"
#include "tools/datcluster/report/heatmap.h"
#include "tools/datcluster/report/html.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Longer tables are folded away, so that the maps stay near the top and the page opens quickly. */
enum {
	MOST_FINDINGS = 20,
	MOST_HOSTS = 32,
};

static const char STYLE[] =
	"body{font:15px/1.45 system-ui,sans-serif;color:#1b1b1b;background:#fff;max-width:1440px;"
	"margin:0 auto;padding:16px 24px;print-color-adjust:exact;-webkit-print-color-adjust:exact}\n"
	"header{border-left:6px solid #777;padding:2px 14px;margin:8px 0 16px}\n"
	"header.bad{border-color:#a30f19}header.good{border-color:#1d7a3c}\n"
	"h1{font-size:24px;margin:0}h2{font-size:18px;margin:24px 0 4px;break-after:avoid}\n"
	"p{margin:4px 0;overflow-wrap:anywhere}.hint{color:#555;font-size:13px}\n"
	"table{border-collapse:collapse;margin:4px 0 12px}tr{break-inside:avoid}\n"
	"th,td{text-align:left;vertical-align:top;padding:3px 20px 3px 0;"
	"border-bottom:1px solid #ddd}\n"
	"th{font-size:13px;color:#555;border-color:#999}td.bad{color:#a30f19;font-weight:700}\n"
	".findings td{overflow-wrap:break-word;max-width:60vw}\n"
	".findings td:first-child{font-weight:700;max-width:40vw}\n"
	".hosts{font-size:13px}.hosts td{overflow-wrap:break-word;max-width:20vw}\n"
	".number{text-align:right;font-variant-numeric:tabular-nums}\n"
	".note{max-height:4.4em;overflow:auto}\n"
	"summary{cursor:pointer;margin:4px 0}\n"
	"@media print{body{font-size:12px;padding:0}.hosts{font-size:10px}th,td{padding-right:8px}"
	".note{max-height:none}}\n";

/* Paper cannot be unfolded. */
static const char SCRIPT[] =
	"onbeforeprint = () => { document.getElementById('more').open = true; };";

static void put_verdict(FILE *page, const struct digest *digest)
{
	size_t count = digest ? digest->finding_count : 0;

	if (!digest)
		fputs("Unfinished", page);
	else if (digest->cluster->is_interrupted)
		fprintf(page, "Interrupted, with %zu finding%s so far", count, plural(count));
	else if (count > 0)
		fprintf(page, "%zu finding%s", count, plural(count));
	else
		fputs(digest->cluster->pair_count ? "No findings" : "Nothing was tested", page);
}

static void put_head(FILE *page, const struct digest *digest)
{
	fputs("<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>\n"
	      "<meta name='viewport' content='width=device-width'/>\n"
	      "<link rel='icon' href='data:,'/>\n<title>datcluster: ",
	      page);
	put_verdict(page, digest);
	fprintf(page, "</title>\n<style>\n%s%s</style></head><body>\n", STYLE, HEATMAP_STYLE);
}

static const char *mood_of(const struct cluster *cluster)
{
	if (cluster->findings)
		return "bad";
	return cluster->is_interrupted || cluster->pair_count == 0 ? "unsure" : "good";
}

static void put_header(FILE *page, const struct digest *digest)
{
	const struct cluster *cluster = digest->cluster;
	time_t now = time(NULL);
	struct tm utc;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%F %R UTC", gmtime_r(&now, &utc));
	fprintf(page, "<header class='%s'><h1>", mood_of(cluster));
	put_verdict(page, digest);
	fprintf(page, "</h1>\n<p>%zu host%s, %s</p>\n", cluster->host_count,
		plural(cluster->host_count), digest->headline);
	fprintf(page, "<p class='hint'>datcluster %s ran for %s s, until %s</p></header>\n",
		PACKAGE_VERSION, FIGURE_TEXT(cluster->seconds), stamp);
}

static void put_cell(FILE *page, const char *text, bool is_bad)
{
	fputs(is_bad ? "<td class='bad'>" : "<td>", page);
	html_text(page, text);
	fputs("</td>", page);
}

/* A table of up to `most` findings, which it steps over. */
static bool put_finding_table(FILE *page, const struct cluster *cluster,
			      const struct finding **next, size_t most)
{
	fputs("<table class='findings'><thead><tr><th>Hosts</th><th>Kind</th><th>What is wrong</th>"
	      "</tr></thead><tbody>\n",
	      page);
	for (; *next && most > 0; *next = (*next)->next, most--) {
		char *hosts = fold_hosts(cluster, (*next)->hosts, (*next)->count);

		if (!hosts)
			return false;
		fputs("<tr>", page);
		put_cell(page, hosts, false);
		put_cell(page, kind_name((*next)->kind), true);
		put_cell(page, (*next)->message, false);
		fputs("</tr>\n", page);
		free(hosts);
	}
	fputs("</tbody></table>\n", page);
	return true;
}

static bool put_findings(FILE *page, const struct digest *digest)
{
	const struct finding *next = digest->cluster->findings;

	if (next && !put_finding_table(page, digest->cluster, &next, MOST_FINDINGS))
		return false;
	if (!next)
		return true;
	fprintf(page, "<details id='more'><summary>%zu more</summary>\n",
		digest->finding_count - MOST_FINDINGS);

	bool ok = put_finding_table(page, digest->cluster, &next, SIZE_MAX);

	fprintf(page, "</details><script>%s</script>\n", SCRIPT);
	return ok;
}

static bool put_notes(FILE *page, const struct digest *digest)
{
	char *notes = summary_notes(digest), *rest;

	if (!notes)
		return false;
	for (char *line = strtok_r(notes, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		fputs("<p class='note'>", page);
		html_text(page, line);
		fputs("</p>\n", page);
	}
	free(notes);
	return true;
}

static void put_number(FILE *page, double value)
{
	fputs("<td class='number'>", page);
	if (!isnan(value))
		fputs(FIGURE_TEXT(value), page);
	fputs("</td>", page);
}

static void put_state(FILE *page, const struct host *host, const struct finding *finding)
{
	if (!finding)
		fputs(host->standing == HOST_HEALTHY ? "<td>healthy" : "<td>not tested", page);
	else
		fprintf(page, "<td class='bad'>%s%s", kind_name(finding->kind),
			finding->count > 1 ? " on a path" : "");
	fputs(host->differs ? ", <b>different version</b></td>" : "</td>", page);
}

static void put_host(FILE *page, const struct digest *digest, size_t index)
{
	const struct host *host = &digest->cluster->hosts[index];
	const struct host_digest *facts = &digest->hosts[index];

	fputs("<tr>", page);
	put_cell(page, host_name(digest->cluster, index), false);
	put_state(page, host, facts->finding);
	put_number(page, facts->pairs);
	for (enum figure figure = 0; figure < FIGURES; figure++)
		put_number(page, facts->medians[figure]);
	put_number(page, host->mtu ? (double)host->mtu : NAN);
	put_cell(page, host->adapter, false);
	put_cell(page, host->address, false);
	put_cell(page, host->library, false);
	put_cell(page, host->agent, false);
	fputs("</tr>\n", page);
}

static void put_host_table(FILE *page, const struct digest *digest, bool only_named)
{
	size_t left = only_named ? MOST_HOSTS : SIZE_MAX;

	fputs("<table class='hosts'><thead><tr><th>Host</th><th>State</th>"
	      "<th class='number'>Pairs</th><th class='number'>Latency, &#181;s</th>"
	      "<th class='number'>Sends, MB/s</th><th class='number'>Receives, MB/s</th>"
	      "<th class='number'>MTU</th><th>Adapter</th><th>Address</th><th>Library</th>"
	      "<th>Agent</th></tr></thead><tbody>\n",
	      page);
	for (size_t i = 0; i < digest->cluster->host_count && left > 0; i++) {
		if (only_named && !digest->hosts[i].finding)
			continue;
		put_host(page, digest, i);
		left--;
	}
	fputs("</tbody></table>\n", page);
}

static void put_hosts(FILE *page, const struct digest *digest)
{
	size_t count = digest->cluster->host_count;

	fputs("<h2>Hosts</h2>\n<p class='hint'>Each figure is the median of the host's pairs.</p>\n",
	      page);
	if (count <= MOST_HOSTS) {
		put_host_table(page, digest, false);
		return;
	}
	if (digest->finding_count > 0)
		put_host_table(page, digest, true);
	fprintf(page, "<details><summary>All %zu hosts</summary>\n", count);
	put_host_table(page, digest, false);
	fputs("</details>\n", page);
}

static bool put_body(FILE *page, const struct digest *digest)
{
	put_header(page, digest);
	if (!put_findings(page, digest) || !put_notes(page, digest))
		return false;
	if (digest->cluster->pair_count > 0 && !heatmaps_print(page, digest))
		return false;
	put_hosts(page, digest);
	return true;
}

bool html_print(FILE *page, const struct digest *digest)
{
	bool ok = true;

	put_head(page, digest);
	if (digest)
		ok = put_body(page, digest);
	else
		fputs("<header><h1>Unfinished</h1>\n<p>datcluster is still running, or it ended "
		      "before it had results.</p></header>\n",
		      page);
	fputs("</body></html>\n", page);
	return ok;
}
