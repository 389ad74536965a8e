/* Works out which hosts and which paths explain the failed pairs, and tests them again alone. */
#ifndef TOOLS_DATCLUSTER_SURVEY_BLAME_H
#define TOOLS_DATCLUSTER_SURVEY_BLAME_H

#include "tools/datcluster/survey/survey.h"

void blame(struct survey *survey);

#endif
