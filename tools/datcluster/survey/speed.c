#include "tools/datcluster/survey/speed.h"

#include "tools/datcluster/survey/memory.h"
#include "tools/lib/timing.h"

#include <math.h>
#include <stdlib.h>

/* A link that came up at half its rate must count. */
static const double LEAST_SHARE = 0.6, ROUGH_SHARE = 0.2;
/* More switches on the way can triple a latency, and waking from sleep adds to it. */
static const double LATENCY_FACTOR = 4, POLLING_SLACK_US = 5, WAITING_SLACK_US = 100;

struct sample {
	double *values;
	size_t count;
};

static void add(struct sample *sample, double value)
{
	if (!isnan(value))
		sample->values[sample->count++] = value;
}

/* Frees the sample. */
static double quantile(struct sample *sample, double share)
{
	sort_samples(sample->values, sample->count);
	double value =
		sample->count ? sample->values[(size_t)(share * (double)sample->count)] : NAN;

	free(sample->values);
	return value;
}

struct norm speed_norm(const struct pair *pairs, size_t count, const char *path,
		       enum standard standard)
{
	static const double shares[] = {
		[STANDARD_MEDIAN] = 0.5, [STANDARD_QUARTILE] = 0.75, [STANDARD_DECILE] = 0.9
	};
	const double share = shares[standard];
	struct sample rates = { allocated(calloc(2 * count + 1, sizeof(double))), 0 };
	struct sample latencies = { allocated(calloc(count + 1, sizeof(double))), 0 };

	for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
		if (pair->path != path || pair->symptom != KIND_NONE)
			continue;
		add(&rates, pair->mb_per_s[0]);
		add(&rates, pair->mb_per_s[1]);
		add(&latencies, pair->least_latency_us);
	}
	return (struct norm){ quantile(&rates, share), quantile(&latencies, 1 - share), false,
			      standard == STANDARD_MEDIAN ? "the median is" : "fast pairs have" };
}

/* A smaller MTU is a finding of its own, and may well cost half the rate. */
static double least_rate(const struct survey *survey, const struct pair *pair, struct norm norm)
{
	bool has_odd_mtu =
		survey->members[pair->hosts[0]].odd_mtu || survey->members[pair->hosts[1]].odd_mtu;

	return norm.mb_per_s * (norm.is_rough || has_odd_mtu ? ROUGH_SHARE : LEAST_SHARE);
}

static double latency_shortfall(const struct survey *survey, const struct pair *pair,
				struct norm norm)
{
	double slack = survey->waits ? WAITING_SLACK_US : POLLING_SLACK_US;

	return pair->least_latency_us / (LATENCY_FACTOR * norm.latency_us + slack);
}

double speed_shortfall(const struct survey *survey, const struct pair *pair, struct norm norm)
{
	return fmax(least_rate(survey, pair, norm) / fmin(pair->mb_per_s[0], pair->mb_per_s[1]),
		    fmax(latency_shortfall(survey, pair, norm), 0));
}

static int decimals(double value)
{
	return value < 1 ? 2 : value < 10;
}

static char *rate_words(const struct pair *pair, struct norm norm, int end)
{
	double out = pair->mb_per_s[end], in = pair->mb_per_s[!end], usual = norm.mb_per_s;
	bool sends_slowly = out <= in;
	double rate = fmin(out, in);

	if (fmax(out, in) < fmin(2 * rate, LEAST_SHARE * usual))
		return text_of("sends %.*f MB/s and receives %.*f; %s %.*f", decimals(out), out,
			       decimals(in), in, norm.words, decimals(usual), usual);
	return text_of("%s %.*f MB/s; %s %.*f", sends_slowly ? "sends" : "receives", decimals(rate),
		       rate, norm.words, decimals(usual), usual);
}

char *speed_words(const struct survey *survey, const struct pair *pair, struct norm norm,
		  uint32_t host)
{
	double latency = pair->least_latency_us;

	/* A long delay lowers the rate too, so it is the better clue. */
	if (latency_shortfall(survey, pair, norm) > 1)
		return text_of("has a latency of %.*f us at best; %s %.*f", decimals(latency),
			       latency, norm.words, decimals(norm.latency_us), norm.latency_us);
	return rate_words(pair, norm, pair->hosts[1] == host);
}
