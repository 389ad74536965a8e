/* One file for each output. Those that return false have run out of memory, and reported nothing.
 */
#ifndef TOOLS_DATCLUSTER_REPORT_FORMATS_H
#define TOOLS_DATCLUSTER_REPORT_FORMATS_H

#include "tools/datcluster/report/digest.h"

#include <stdio.h>

/* ---- output_summary.c ---- */

/* The lines after the findings, with no control characters in them. The caller frees it. */
char *summary_notes(const struct digest *digest);
bool summary_print(const struct digest *digest);

/* ---- output_json.c ---- */

bool json_record(const struct cluster *cluster);

/* ---- output_junit.c ---- */

bool junit_record(const struct digest *digest);

/* ---- output_html.c ---- */

/* With no digest, the page says that the run is unfinished. */
bool html_print(FILE *page, const struct digest *digest);

#endif
