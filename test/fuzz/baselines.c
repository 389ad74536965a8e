/*
 * Fuzzes datperf's baselines. A refusal must name the file. One that is taken must give every
 * figure a limit, so that none can pass unjudged.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "test/fuzz/fuzz.h"
#include "tools/datperf/baseline.h"

static char cause[512];

static bool read_baseline(const void *data, size_t size)
{
	const char *path = fuzz_file(0, data, size);

	for (size_t i = 0; i < plan.figure_count; i++)
		plan.figures[i].baseline = plan.figures[i].limit = 0;
	cause[0] = '\0';
	bool is_good = baseline_read(path);

	REQUIRE(is_good ? !cause[0] : strstr(cause, path) != NULL);
	return is_good;
}

void target_begin(void)
{
	const char *words[] = { "datperf", "--self", "-s8", "--operations=send", NULL };

	report_begin("datperf");
	REQUIRE(settings_read(4, words));
	plan_make();
	report_capture(cause, sizeof(cause));
}

void target_run(const uint8_t *data, size_t size)
{
	if (!read_baseline(data, size))
		return;
	for (const struct figure *figure = plan.figures; figure < plan.figures + plan.figure_count;
	     figure++) {
		double slack = figure->is_rate ? figure->baseline / figure->limit
					       : figure->limit / figure->baseline;

		REQUIRE(figure->baseline > 0 && isfinite(figure->limit));
		REQUIRE(slack > 1.19 && slack < 2.41);
	}
}

void target_seeds(seed_fn *take)
{
	static const char seed[] =
		"{\"schema\": \"dapl-ng-results\", \"schema_version\": 1, \"tool\": \"datperf\",\n"
		"\"verdict\": \"passed\", \"role\": \"self\", \"adapter\": \"tcp-lo\",\n"
		"\"settings\": {\"self\": true, \"iters\": 0, \"duration\": 0.1, \"warm-up\": 1000,\n"
		"\"tx-depth\": 64, \"bidirectional\": false, \"reversed\": false, \"events\": false,\n"
		"\"check\": false}, \"figures\": [\n"
		"{\"name\": \"send_latency\", \"bytes\": 8, \"median_us\": 1.5e0, \"spread_percent\": 7},\n"
		"{\"name\": \"send_to_server\", \"bytes\": 8, \"mb_per_s\": 20}]}";

	REQUIRE(read_baseline(seed, strlen(seed)));
	take(seed, strlen(seed));
}
