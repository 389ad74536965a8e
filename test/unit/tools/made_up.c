#include "test/unit/tools/made_up.h"

#include "test/require.h"
#include "tools/datcluster/hostlist.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct cluster cluster;
static char names[MAX_HOSTS][24];

static void add_host(void)
{
	struct host *host = &cluster.hosts[cluster.host_count++];
	char *name = names[cluster.host_count - 1];

	snprintf(name, sizeof(*names), "n%zu", cluster.host_count);
	*host = (struct host){ name,    HOST_HEALTHY, "tcp-eth0", "10.0.0.1", "dapl-ng 0.2.0",
			       "0.2.0", .mtu = 9000 };
}

static void add_pair(uint32_t one, uint32_t other, uint32_t round)
{
	cluster.pairs[cluster.pair_count++] = (struct pair){
		.hosts = { one < other ? one : other, one < other ? other : one },
		.round = round,
		.path = "tcp",
		.latency_us = 10,
		.least_latency_us = 9.5,
		.mb_per_s = { 400, 420 },
		.loss_percent = { 0, 0.25 },
		.connect_us = 300,
		.disconnect_us = 80,
		.close_us = 40,
		.seconds = 0.5,
	};
}

void make_cluster(uint32_t hosts, uint32_t rounds)
{
	const uint32_t last = hosts - 1;

	cluster = (struct cluster){ .rounds = rounds, .is_sample = rounds < last, .seconds = 4 };
	cluster.hosts = calloc(hosts, sizeof(*cluster.hosts));
	cluster.pairs = calloc((size_t)hosts / 2 * rounds + 1, sizeof(*cluster.pairs));
	REQUIRE(cluster.hosts && cluster.pairs);
	while (cluster.host_count < hosts)
		add_host();
	for (uint32_t round = 0; round < rounds; round++) {
		uint32_t turn = round * last / rounds / (cluster.is_sample ? 2 : 1);

		add_pair(turn, last, round + 1);
		for (uint32_t i = 1; i < hosts / 2; i++)
			add_pair((turn + i) % last, (turn + last - i) % last, round + 1);
	}
}

struct pair *pair_of(uint32_t lower, uint32_t higher)
{
	for (size_t i = 0; i < cluster.pair_count; i++)
		if (cluster.pairs[i].hosts[0] == lower - 1 &&
		    cluster.pairs[i].hosts[1] == higher - 1)
			return &cluster.pairs[i];
	return NULL;
}

static bool includes(const struct pair *pair, uint32_t host)
{
	return pair->hosts[0] == host - 1 || pair->hosts[1] == host - 1;
}

struct finding *blame(enum kind kind, const char *message, uint32_t host, uint32_t other)
{
	struct finding *finding = calloc(1, sizeof(*finding) + 2 * sizeof(*finding->hosts));
	struct finding **link = &cluster.findings;

	REQUIRE(finding);
	*finding = (struct finding){ NULL, kind, (char *)message, other ? 2 : 1 };
	finding->hosts[0] = host - 1;
	finding->hosts[1] = other - 1;
	for (size_t i = 0; i < finding->count; i++)
		cluster.hosts[finding->hosts[i]].standing = HOST_NAMED;
	while (*link)
		link = &(*link)->next;
	*link = finding;
	for (struct pair *pair = cluster.pairs; pair < cluster.pairs + cluster.pair_count; pair++) {
		if (!pair->finding && includes(pair, host) && (!other || includes(pair, other))) {
			pair->finding = finding;
			pair->symptom = kind;
		}
	}
	return finding;
}

void lose_figures(struct pair *pair)
{
	pair->latency_us = pair->least_latency_us = NAN;
	pair->mb_per_s[0] = pair->mb_per_s[1] = NAN;
	pair->loss_percent[0] = pair->loss_percent[1] = NAN;
	pair->connect_us = pair->disconnect_us = pair->close_us = NAN;
}

void make_faulty_cluster(void)
{
	static struct pair retest;

	make_cluster(8, 7);
	blame(KIND_BLOCKED, "no TCP handshake", 2, 6);
	blame(KIND_LOSS, "4.9% sent again", 3, 0);
	blame(KIND_SLOW, "sends 25 MB/s", 7, 0);
	lose_figures(pair_of(2, 6));
	for (uint32_t peer = 1; peer < 7; peer++)
		pair_of(peer, 7)->mb_per_s[1] = 25;
	pair_of(7, 8)->mb_per_s[0] = 25;
	pair_of(1, 3)->message = "5.1% sent again";
	retest = *pair_of(1, 7);
	retest.round = 0;
	cluster.retests = &retest;
	cluster.retest_count = 1;
}
