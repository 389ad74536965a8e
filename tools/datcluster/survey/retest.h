/* Tests a suspect pair again and again, with nothing else running, until it passes or is sure. */
#ifndef TOOLS_DATCLUSTER_SURVEY_RETEST_H
#define TOOLS_DATCLUSTER_SURVEY_RETEST_H

#include "tools/datcluster/survey/survey.h"

enum {
	KEPT_CONTROLS = 7
};

/* The latest tests of healthy pairs alone, which are what a suspect's speed is held against. */
struct controls {
	struct pair kept[KEPT_CONTROLS];
	size_t count; /* ever made */
};

struct verdict {
	enum kind kind; /* none if the pair passed, a host was retired, or Ctrl-C came */
	char *message;  /* the caller frees it. For `slow`, its subject is the suspect, unnamed */
	bool is_heavy_loss; /* enough to stop connects and probes too */
};

struct verdict retest(struct survey *survey, struct controls *controls, uint32_t suspect,
		      uint32_t peer, enum kind symptom);

#endif
