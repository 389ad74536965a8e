/* Thins out the slow pairs before they are tested alone, since most were slowed by each other. */
#ifndef TOOLS_DATCLUSTER_SURVEY_SIFT_H
#define TOOLS_DATCLUSTER_SURVEY_SIFT_H

#include "tools/datcluster/survey/suspects.h"

/* Tests them again, fewer and fewer at once. Keeps and counts those that stay slow. */
size_t sift(const struct suspects *suspects, struct pair **pairs, size_t count);

#endif
