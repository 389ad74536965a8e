/* What a run has learnt about a cluster. Any text here may hold any bytes, and may be NULL. */
#ifndef TOOLS_DATCLUSTER_CLUSTER_H
#define TOOLS_DATCLUSTER_CLUSTER_H

#include "tools/lib/identity.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum kind {
	KIND_NONE,
	KIND_UNREACHABLE,
	KIND_NO_ADAPTER,
	KIND_BLOCKED,
	KIND_CORRUPT,
	KIND_MTU,
	KIND_LOSS,
	KIND_SLOW,
	KINDS
};

/* "no_adapter", or NULL for none. */
static inline const char *kind_name(enum kind kind)
{
	static const char *const names[KINDS] = { NULL,      "unreachable", "no_adapter", "blocked",
						  "corrupt", "mtu",         "loss",       "slow" };

	return names[kind];
}

/* One host is at fault, or else the path between the hosts named. */
struct finding {
	struct finding *next;
	enum kind kind;
	char *message;
	size_t count;
	uint32_t hosts[];
};

enum standing {
	HOST_UNTESTED, /* nothing is known against it, but it finished no pair, or Ctrl-C came */
	HOST_HEALTHY,
	HOST_NAMED, /* by a finding */
};

struct host {
	const char *name;
	enum standing standing;
	char *adapter, *address;
	char *library; /* with its version: "dapl-ng 0.2.0" */
	char *agent;   /* datcluster's version there */
	struct identity identity;
	uint32_t mtu; /* 0 if it is not known */
	bool differs; /* in library or agent, from most hosts */
};

/* A figure is NAN if it was not measured. Of two, the first is what hosts[0] sent. */
struct pair {
	uint32_t hosts[2];
	uint32_t round;   /* from 1; 0 for a retest */
	const char *path; /* "tcp", "shm" or "rdma" */
	double latency_us, least_latency_us, mb_per_s[2], loss_percent[2];
	uint32_t lost[2], delivered[2]; /* the packets behind those percentages */
	char counter[32];               /* the port's that counted them; empty for TCP's */
	double connect_us, disconnect_us, close_us;
	double seconds;
	/* What was wrong in this one test. It fails only if a finding explains it. */
	enum kind symptom;
	char *message;
	const struct finding *finding;
};

struct cluster {
	struct host *hosts;
	size_t host_count;
	struct pair *pairs; /* of the rounds */
	size_t pair_count;
	struct pair *retests; /* of suspects, in order */
	size_t retest_count;
	struct finding *findings; /* in the order of their first hosts */
	uint32_t rounds;
	bool is_sample;      /* the rounds did not cover every pair */
	bool is_interrupted; /* so suspects may not have been judged */
	double seconds;
};

#endif
