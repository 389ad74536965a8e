/* Asks each host what it has, and compares the answers. */
#ifndef TOOLS_DATCLUSTER_SURVEY_CENSUS_H
#define TOOLS_DATCLUSTER_SURVEY_CENSUS_H

#include "tools/datcluster/survey/survey.h"

void census_take(struct survey *survey);

#endif
