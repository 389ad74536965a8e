#include "test/dapltest/matrix_report.h"

#include "tools/lib/paths.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <stdio.h>
#include <string.h>

enum {
	CELL_SIZE = 32,
	MAX_REASONS = 16,
};

static const struct grid {
	const char *corner;
	enum axis rows, columns;
} grids[FAMILIES] = {
	[FAMILY_TRANSFER] = { "", AXIS_OPERATION, AXIS_COMPLETION },
	[FAMILY_CONNECTION] = { "", AXIS_OUTCOME, AXIS_END },
	[FAMILY_DATAGRAM] = { "datagrams", AXIS_RECEIVE_QUEUE, AXIS_COMPLETION },
};

void matrix_count(const struct matrix_run *run, size_t counts[VERDICTS])
{
	memset(counts, 0, VERDICTS * sizeof(*counts));
	for (size_t i = 0; i < run->plan->count; i++)
		counts[run->results[i].verdict]++;
}

/* "8 ok" if all passed. Otherwise the worst that happened, and to how many of all: "1/8 FAIL". */
static void describe_cell(const size_t counts[VERDICTS], char *cell)
{
	static const char *const words[VERDICTS] = { "not run", "ok", "FAIL", "skip" };
	size_t all = 0;
	enum verdict worst = counts[VERDICT_FAILED]    ? VERDICT_FAILED
			     : counts[VERDICT_NOT_RUN] ? VERDICT_NOT_RUN
			     : counts[VERDICT_SKIPPED] ? VERDICT_SKIPPED
						       : VERDICT_PASSED;

	for (int verdict = 0; verdict < VERDICTS; verdict++)
		all += counts[verdict];
	if (all == 0)
		snprintf(cell, CELL_SIZE, "-");
	else if (counts[worst] == all)
		snprintf(cell, CELL_SIZE, "%u %s", (unsigned)all, words[worst]);
	else
		snprintf(cell, CELL_SIZE, "%u/%u %s", (unsigned)counts[worst], (unsigned)all,
			 words[worst]);
}

static void print_row(const char *heading, const char *const *cells, size_t count)
{
	char line[(MAX_AXIS_WORDS + 1) * (CELL_SIZE + 1)];
	int used = snprintf(line, sizeof(line), "%-15s", heading);

	for (size_t i = 0; i < count; i++)
		used += snprintf(line + used, sizeof(line) - (size_t)used, " %12s", cells[i]);
	say("%s", line);
}

static void print_grid(const struct matrix_run *run, enum family family)
{
	const struct grid *grid = &grids[family];
	const struct axis_spec *rows = &axes[grid->rows], *columns = &axes[grid->columns];
	size_t counts[MAX_AXIS_WORDS][MAX_AXIS_WORDS][VERDICTS] = { 0 };
	bool row_used[MAX_AXIS_WORDS] = { false }, headed = false;

	for (size_t i = 0; i < run->plan->count; i++) {
		const uint32_t *values = run->plan->cases[i].values;

		if (run->plan->cases[i].family != family)
			continue;
		counts[values[grid->rows]][values[grid->columns]][run->results[i].verdict]++;
		row_used[values[grid->rows]] = true;
	}
	for (uint32_t row = 0; row <= rows->max; row++) {
		char texts[MAX_AXIS_WORDS][CELL_SIZE];
		const char *cells[MAX_AXIS_WORDS];

		if (!row_used[row])
			continue;
		if (!headed) {
			say("%s", "");
			print_row(grid->corner, columns->words, columns->max + 1);
			headed = true;
		}
		for (uint32_t column = 0; column <= columns->max; column++) {
			describe_cell(counts[row][column], texts[column]);
			cells[column] = texts[column];
		}
		print_row(rows->words[row], cells, columns->max + 1);
	}
}

static bool same_reason(const struct case_result *one, const struct case_result *other)
{
	return strcmp(one->client, other->client) == 0 && strcmp(one->server, other->server) == 0;
}

static void print_skips(const struct matrix_run *run)
{
	struct {
		const struct case_result *first;
		size_t count;
	} reasons[MAX_REASONS] = { 0 };
	char line[3 * CAUSE_SIZE];

	for (const struct case_result *result = run->results;
	     result < run->results + run->plan->count; result++)
		for (size_t i = 0; result->verdict == VERDICT_SKIPPED && i < MAX_REASONS; i++) {
			if (!reasons[i].first)
				reasons[i].first = result;
			if (same_reason(reasons[i].first, result)) {
				reasons[i].count++;
				break;
			}
		}
	for (size_t i = 0; i < MAX_REASONS && reasons[i].first; i++) {
		snprintf(line, sizeof(line), "%zu skipped: %s", reasons[i].count,
			 result_words(reasons[i].first));
		text_clean(line, false);
		say("%s", line);
	}
}

void matrix_print(const struct matrix_run *run)
{
	static const char *const verdicts[VERDICTS] = { "not_run", "passed", "failed", "skipped" };
	size_t counts[VERDICTS];

	for (size_t i = 0; i < run->plan->count; i++) {
		const struct case_result *result = &run->results[i];

		results_case(case_name(&run->plan->cases[i]), verdicts[result->verdict],
			     result_words(result), result->seconds);
	}
	matrix_count(run, counts);
	if (counts[VERDICT_NOT_RUN] == run->plan->count)
		return;
	for (enum family family = 0; family < FAMILIES; family++)
		print_grid(run, family);
	say("%s", "");
	paths_say();
	print_skips(run);
	say("%zu passed, %zu failed, %zu skipped, %zu not run, in %.1f s", counts[VERDICT_PASSED],
	    counts[VERDICT_FAILED], counts[VERDICT_SKIPPED], counts[VERDICT_NOT_RUN], run->seconds);
}
