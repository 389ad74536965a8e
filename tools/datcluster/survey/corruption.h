/* Wrong data is never noise, so each sighting gets a finding, even one that did not come again. */
#ifndef TOOLS_DATCLUSTER_SURVEY_CORRUPTION_H
#define TOOLS_DATCLUSTER_SURVEY_CORRUPTION_H

#include "tools/datcluster/survey/survey.h"

/* Call it after the last retest, since any test can see wrong data. */
void corruption_report(struct survey *survey);

#endif
