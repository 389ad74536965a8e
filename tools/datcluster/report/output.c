#include "tools/datcluster/report/output.h"

#include "tools/datcluster/report/formats.h"
#include "tools/lib/junit.h"
#include "tools/lib/options.h"
#include "tools/lib/outfile.h"
#include "tools/lib/report.h"

static struct outfile html = { .option = "html", .what = "the HTML page" };
static bool wants_junit;
static bool lacks_memory;

static void print_page(FILE *page, const void *digest)
{
	lacks_memory |= !html_print(page, digest);
}

static bool open_page(const char *path)
{
	return outfile_open(&html, path) &&
	       (!html.is_rewritable || outfile_write(&html, print_page, NULL));
}

bool output_open(const char *junit_path, const char *html_path)
{
	/* Try both, so that neither keeps an earlier verdict because of the other. */
	bool ok = !junit_path || junit_open(junit_path, "datcluster");

	wants_junit = junit_path && ok;
	return (!html_path || open_page(html_path)) && ok;
}

/* Why the run must not look like a pass, if no failed case would say so. */
static const char *run_error(const struct cluster *cluster)
{
	const struct failure *failure = report_failure();

	if (cluster->is_interrupted)
		return "interrupted";
	return failure && (!cluster->findings || lacks_memory) ? failure->message : NULL;
}

static bool write_formats(const struct digest *digest)
{
	lacks_memory |= !summary_print(digest);
	lacks_memory |= common_options.json && !json_record(digest->cluster);
	lacks_memory |= wants_junit && !junit_record(digest);
	return !html.stream || outfile_write(&html, print_page, digest);
}

bool output_write(const struct cluster *cluster)
{
	struct digest digest;

	lacks_memory = !digest_make(&digest, cluster);

	bool ok = !lacks_memory && write_formats(&digest);

	digest_free(&digest);
	if (lacks_memory)
		ok = fail("cannot write all the results: out of memory");
	/* Last, so that it can tell of a failure above. */
	return (!wants_junit || junit_write(run_error(cluster))) && ok;
}
