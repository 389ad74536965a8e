/* The coordinator: it asks the hosts about themselves, tests pairs, and finds who is at fault. */
#ifndef TOOLS_DATCLUSTER_SURVEY_SURVEY_H
#define TOOLS_DATCLUSTER_SURVEY_SURVEY_H

#include "tools/datcluster/agents.h"
#include "tools/datcluster/protocol.h"

enum {
	MAX_PAIRS = 262144
};

/* What the coordinator knows of a host, beyond what it reports. */
struct member {
	struct finding *finding; /* that names it alone, other than for its MTU setting */
	struct finding *odd_mtu;
	char *network;    /* the same for agents that share their interfaces */
	uint32_t strikes; /* tests in a row in which its own adapter failed */
	bool is_out;      /* it takes no further part */
};

struct survey {
	struct agents *agents;
	const char *adapter; /* NULL lets each host choose */
	uint16_t port;
	uint32_t rounds; /* 0 for as many as MAX_PAIRS allows */
	uint32_t ticket; /* of the last test. A random start tells this run from others */

	struct cluster cluster;
	struct member *members; /* as cluster.hosts */
	bool waits;
};

/* Does it all, and fills in the cluster. After Ctrl-C, that holds what was known. */
void survey_run(struct survey *survey);
void survey_free(struct survey *survey);

#endif
