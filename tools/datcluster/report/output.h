/* Tells people and programs what a run found. */
#ifndef TOOLS_DATCLUSTER_REPORT_OUTPUT_H
#define TOOLS_DATCLUSTER_REPORT_OUTPUT_H

#include "tools/datcluster/cluster.h"

/*
 * Creates the files before the run, so that a bad path costs no time and no earlier verdict
 * outlives a killed run. Either may be NULL. False, with the reason reported.
 */
bool output_open(const char *junit_path, const char *html_path);

/* Prints the summary, writes those files, and adds the cluster to the --json results. */
bool output_write(const struct cluster *cluster);

#endif
