/* The cells of a heat map. In a large cluster, each row and column is a bin of several hosts. */
#ifndef TOOLS_DATCLUSTER_REPORT_GRID_H
#define TOOLS_DATCLUSTER_REPORT_GRID_H

#include "tools/datcluster/report/digest.h"

/* The worst of the pairs that it covers. A failed pair is worse than any other. */
struct cell {
	double value; /* NAN if none was measured */
	uint32_t from, to;
	enum kind failure;
};

struct grid {
	enum figure figure;
	size_t size; /* rows, and columns */
	size_t hosts_per_bin;
	struct cell *cells; /* row by row; the caller frees them */
};

/* For FIGURE_LATENCY or FIGURE_SENT, and at least one pair. False if there is no memory. */
bool grid_make(struct grid *grid, const struct cluster *cluster, enum figure figure);

#endif
