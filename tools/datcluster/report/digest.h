/* What the outputs work out from a cluster, and the words that they share. */
#ifndef TOOLS_DATCLUSTER_REPORT_DIGEST_H
#define TOOLS_DATCLUSTER_REPORT_DIGEST_H

#include "tools/datcluster/cluster.h"

enum figure {
	FIGURE_LATENCY,
	FIGURE_SENT, /* bandwidth */
	FIGURE_RECEIVED,
	FIGURES
};

struct host_digest {
	const struct finding
		*finding; /* the first to name it alone, or else the first to name it */
	uint32_t pairs;
	double medians[FIGURES]; /* NAN if there is no such figure */
};

struct digest {
	const struct cluster *cluster;
	struct host_digest *hosts;
	size_t finding_count;
	double medians[FIGURES];
	char headline[192]; /* "28 pairs in 7 rounds" */
};

/* False if there is no memory. Free it either way. */
bool digest_make(struct digest *digest, const struct cluster *cluster);
void digest_free(struct digest *digest);

/* As the pair's hosts[side] sees it. */
double pair_figure(const struct pair *pair, enum figure figure, size_t side);

/* "430", "12.3" or "0.26". The text lasts until the end of the caller's statement. */
struct figure_text {
	char text[24];
};
struct figure_text figure_format(double value);
#define FIGURE_TEXT(value) (figure_format(value).text)

static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static inline const char *text_or(const char *text, const char *otherwise)
{
	return text && text[0] ? text : otherwise;
}

static inline const char *host_name(const struct cluster *cluster, size_t host)
{
	return text_or(cluster->hosts[host].name, "?");
}

/* "n[1-3], gpu07", with no control characters. The caller frees it. NULL if there is no memory. */
char *fold_hosts(const struct cluster *cluster, const uint32_t *hosts, size_t count);

#endif
