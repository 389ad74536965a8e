/* A made-up cluster that answers datcluster's orders, for sizes and mixes that the lab cannot
 * build. */
#ifndef TEST_SYSTEM_CLUSTER_FABRIC_H
#define TEST_SYSTEM_CLUSTER_FABRIC_H

#include "tools/datcluster/protocol.h"

/* It affects each pair that has one host from each range. A host's own fault has all as the second.
 */
struct flaw {
	enum kind kind;
	uint32_t first, last, peer_first, peer_last;
	uint32_t percent; /* of the tests in which it shows */
};

struct fabric {
	const struct flaw *flaws;
	size_t flaw_count;
	uint32_t odd_mtu_host; /* counted from 1; 0 for none */
	bool loss_stalls;      /* so that a lossy test ends with no figures */
	bool is_slow_one_way;  /* from the pair's first host */
	bool is_slow_by_delay; /* at the full rate */
	bool loss_blocks;      /* in every third test */
	uint32_t seed;
	/* The tests in the rounds that noise makes slow, lossy or late. */
	uint32_t noise_percent;
};

struct flaw flaw_of_host(enum kind kind, uint32_t host);
struct flaw flaw_of_pair(enum kind kind, uint32_t host, uint32_t peer);

/* Frees the order. */
json_object *fabric_answer(const struct fabric *fabric, uint32_t host, json_object *message);

#endif
