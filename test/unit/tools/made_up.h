/* Clusters for the tests of datcluster's outputs. They are never freed. */
#ifndef TEST_UNIT_TOOLS_MADE_UP_H
#define TEST_UNIT_TOOLS_MADE_UP_H

#include "tools/datcluster/cluster.h"

extern struct cluster cluster;

/*
 * An even number of healthy hosts, n1 onward, after that many rounds. Every pair takes 10 us, and
 * moves 400 MB/s from its lower host and 420 MB/s back.
 */
void make_cluster(uint32_t hosts, uint32_t rounds);

/* Hosts count from 1 here, as their names do. */
struct pair *pair_of(uint32_t lower, uint32_t higher);
/* Names one host, or else two, and fails their pairs. Add findings in the order of their hosts. */
struct finding *blame(enum kind kind, const char *message, uint32_t host, uint32_t other);
void lose_figures(struct pair *pair);

/* Eight hosts: n2 and n6 are blocked, n3 loses segments, and n7 sends 25 MB/s. */
void make_faulty_cluster(void);

#endif
