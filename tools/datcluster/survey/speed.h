/* What counts as slow. Only pairs on the same path are compared. */
#ifndef TOOLS_DATCLUSTER_SURVEY_SPEED_H
#define TOOLS_DATCLUSTER_SURVEY_SPEED_H

#include "tools/datcluster/survey/survey.h"

/* NAN where nothing was measured. The latency is a test's least, which a busy host leaves alone. */
struct norm {
	double mb_per_s, latency_us;
	bool is_rough;     /* so only a gross shortfall counts */
	const char *words; /* that come before either: "the median is" */
};

enum standard {
	STANDARD_MEDIAN,
	STANDARD_QUARTILE, /* what a quarter of the pairs beat */
	STANDARD_DECILE,   /* or a tenth */
};

/* Of the pairs on that path that have no symptom. */
struct norm speed_norm(const struct pair *pairs, size_t count, const char *path,
		       enum standard standard);

/* How many times worse than allowed the pair is. Above 1, it is slow. */
double speed_shortfall(const struct survey *survey, const struct pair *pair, struct norm norm);

/* The same in words, as seen from one of its hosts. The caller frees them. */
char *speed_words(const struct survey *survey, const struct pair *pair, struct norm norm,
		  uint32_t host);

#endif
