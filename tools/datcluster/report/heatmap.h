/* The page's heat maps, as SVG. They need no script, except for the values under the pointer. */
#ifndef TOOLS_DATCLUSTER_REPORT_HEATMAP_H
#define TOOLS_DATCLUSTER_REPORT_HEATMAP_H

#include "tools/datcluster/report/digest.h"

#include <stdio.h>

extern const char HEATMAP_STYLE[], HEATMAP_SCRIPT[];

/* A section with both maps. The cluster must have a pair. False if there is no memory. */
bool heatmaps_print(FILE *page, const struct digest *digest);

#endif
