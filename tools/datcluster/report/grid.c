#include "tools/datcluster/report/grid.h"

#include <math.h>
#include <stdlib.h>

enum {
	MOST_BINS = 256,
	MOST_SPARSE_BINS = 64, /* so that the few pairs of a bad host still make a line */
};

static size_t most_bins(const struct cluster *cluster)
{
	size_t possible = cluster->host_count * (cluster->host_count - 1) / 2;

	return cluster->pair_count < possible / 4 ? MOST_SPARSE_BINS : MOST_BINS;
}

static bool is_worse(const struct cell *cell, const struct cell *than, enum figure figure)
{
	bool failed = cell->failure != KIND_NONE;

	if (failed != (than->failure != KIND_NONE))
		return failed;
	/* No figure at all is the worst of failures, but hides nothing that passed. */
	if (isnan(cell->value) || isnan(than->value))
		return failed ? !isnan(than->value) : !isnan(cell->value);
	return figure == FIGURE_LATENCY ? cell->value > than->value : cell->value < than->value;
}

static void add_direction(struct grid *grid, const struct pair *pair, size_t side)
{
	double value = pair_figure(pair, grid->figure, side);
	struct cell cell = { isfinite(value) ? value : NAN, pair->hosts[side],
			     pair->hosts[1 - side],
			     pair->finding ? pair->finding->kind : KIND_NONE };
	size_t row = cell.from / grid->hosts_per_bin, column = cell.to / grid->hosts_per_bin;
	struct cell *worst = &grid->cells[row * grid->size + column];

	if (is_worse(&cell, worst, grid->figure))
		*worst = cell;
}

bool grid_make(struct grid *grid, const struct cluster *cluster, enum figure figure)
{
	grid->figure = figure;
	grid->hosts_per_bin = (cluster->host_count - 1) / most_bins(cluster) + 1;
	grid->size = (cluster->host_count - 1) / grid->hosts_per_bin + 1;
	grid->cells = calloc(grid->size * grid->size, sizeof(*grid->cells));
	if (!grid->cells)
		return false;
	for (size_t i = 0; i < grid->size * grid->size; i++)
		grid->cells[i].value = NAN;
	for (size_t i = 0; i < 2 * cluster->pair_count; i++)
		add_direction(grid, &cluster->pairs[i / 2], i % 2);
	return true;
}
