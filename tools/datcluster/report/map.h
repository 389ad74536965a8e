/* One heat map, while it is drawn. Lengths are in pixels, from the corner of its first cell. */
#ifndef TOOLS_DATCLUSTER_REPORT_MAP_H
#define TOOLS_DATCLUSTER_REPORT_MAP_H

#include "tools/datcluster/report/grid.h"

#include <stdio.h>

enum {
	CELL_WITH_VALUE = 40, /* five digits fit */
	CELL_WITH_BORDER = 8,
};

struct map {
	FILE *page;
	const struct digest *digest;
	struct grid grid;
	const char *unit;
	size_t cell, side;
};

static inline bool shows_values(const struct map *map)
{
	return map->cell >= CELL_WITH_VALUE;
}

/* ---- map_labels.c ---- */

struct margins {
	size_t left, top, right, bottom;
};

/* The room that the labels need. */
struct margins map_margins(const struct map *map);
/* Draws the axes, and points out the hosts and paths at fault. */
void map_label(const struct map *map);

#endif
