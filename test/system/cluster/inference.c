/* datcluster's rounds and its inference, on made-up clusters. */
#include "test/system/cluster/fabric.h"
#include "test/unit/unit.h"
#undef fail /* check has a macro of that name */
#include "tools/datcluster/survey/survey.h"
#include "tools/lib/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MOST_HOSTS = 1024,
	MOST_FLAWS = 8,
	NEVER = -1,
};

static struct flaw flaws[MOST_FLAWS];
static struct fabric fabric;
static struct survey survey;
static const struct cluster *const cluster = &survey.cluster;
static struct agent each[MOST_HOSTS];
static struct agents agents;
static char names[MOST_HOSTS][8];
/* The exchanges at which a host is lost, and at which Ctrl-C comes. */
static int exchanges, loss_at, interrupt_at;
static uint32_t lost_host;

static bool exchange(struct agents *unused)
{
	(void)unused;
	if (exchanges == loss_at)
		each[lost_host].lost = "it hung";
	for (uint32_t i = 0; i < agents.count; i++) {
		struct agent *agent = &each[i];

		json_object_put(agent->reply);
		agent->reply = NULL;
		if (agent->lost)
			json_object_put(agent->order);
		else if (agent->order)
			agent->reply = fabric_answer(&fabric, i, agent->order);
		agent->order = NULL;
	}
	return exchanges++ != interrupt_at;
}

static void set_up(void)
{
	report_begin("inference");
	fabric = (struct fabric){ .flaws = flaws };
	loss_at = interrupt_at = NEVER;
}

static void tear_down(void)
{
	survey_free(&survey);
	for (size_t i = 0; i < agents.count; i++)
		json_object_put(each[i].reply);
}

static void plant(struct flaw flaw)
{
	flaws[fabric.flaw_count++] = flaw;
}

static void run(uint32_t hosts, uint32_t rounds)
{
	for (uint32_t i = 0; i < hosts; i++) {
		snprintf(names[i], sizeof(names[i]), "n%u", i % MOST_HOSTS);
		each[i].name = names[i];
	}
	agents = (struct agents){ .each = each, .count = hosts, .exchange = exchange };
	survey = (struct survey){ .agents = &agents, .port = 1, .rounds = rounds };
	survey_run(&survey);
}

static size_t count_findings(void)
{
	size_t count = 0;

	for (const struct finding *finding = cluster->findings; finding; finding = finding->next)
		count++;
	return count;
}

static const struct finding *expect_finding(enum kind kind, uint32_t first, uint32_t last,
					    size_t count)
{
	const struct finding *finding = cluster->findings;

	while (finding && !(finding->kind == kind && finding->count == count &&
			    finding->hosts[0] == first && finding->hosts[count - 1] == last))
		finding = finding->next;
	ck_assert_msg(finding, "no %s finding for n%u to n%u", kind_name(kind), first, last);
	return finding;
}

/* Each flaw has its finding, and there is no other. */
static void expect_planted(void)
{
	for (const struct flaw *flaw = flaws; flaw < flaws + fabric.flaw_count; flaw++) {
		bool is_of_pair = flaw->peer_first == flaw->peer_last;

		expect_finding(flaw->kind, flaw->first, is_of_pair ? flaw->peer_first : flaw->first,
			       1 + is_of_pair);
	}
	if (fabric.odd_mtu_host)
		expect_finding(KIND_MTU, fabric.odd_mtu_host - 1, fabric.odd_mtu_host - 1, 1);
	ck_assert_uint_eq(count_findings(), fabric.flaw_count + !!fabric.odd_mtu_host);
}

GROUP("rounds", set_up, tear_down);

static void expect_disjoint_and_distinct(uint32_t hosts)
{
	bool *met = calloc((size_t)hosts * hosts, sizeof(*met));
	uint32_t last_round[MOST_HOSTS] = { 0 };
	bool is_sound = met != NULL;

	for (size_t i = 0; i < cluster->pair_count && is_sound; i++) {
		const struct pair *pair = &cluster->pairs[i];
		const uint32_t low = pair->hosts[0], high = pair->hosts[1];

		is_sound = low < high && high < hosts && !met[low * hosts + high] &&
			   last_round[low] < pair->round && last_round[high] < pair->round;
		met[low * hosts + high] = true;
		last_round[low] = last_round[high] = pair->round;
	}
	free(met);
	ck_assert(is_sound);
}

LOOP_TEST(every_pair_meets_once, 2, 14)
{
	run(_i, 0);
	ck_assert_uint_eq(cluster->pair_count, _i * (_i - 1) / 2);
	ck_assert_uint_eq(cluster->rounds, _i % 2 ? _i : _i - 1);
	ck_assert(!cluster->is_sample);
	expect_disjoint_and_distinct(_i);
	ck_assert_uint_eq(count_findings() + cluster->retest_count, 0);
	ck_assert_int_eq(cluster->hosts[_i - 1].standing, HOST_HEALTHY);
}
END_TEST

TEST(a_sample_has_the_rounds_asked_for)
{
	run(100, 5);
	ck_assert_uint_eq(cluster->pair_count, 250);
	ck_assert(cluster->is_sample);
	expect_disjoint_and_distinct(100);
	unsigned int fifths = 0;

	for (size_t i = 0; i < cluster->pair_count; i++)
		if (cluster->pairs[i].hosts[0] == 0)
			fifths |= 1U << (cluster->pairs[i].hosts[1] + 1) % 100 / 20;
	ck_assert_uint_eq(fifths, 0x1f);
}
END_TEST

LOOP_TEST(no_host_sits_out_a_whole_sample, 0, 5)
{
	plant(flaw_of_host(KIND_BLOCKED, _i));
	run(5, 1);
	expect_planted();
}
END_TEST

GROUP("blame", set_up, tear_down);

static uint32_t pick(uint32_t below)
{
	return (uint32_t)lrand48() % below;
}

/* Each flaw has hosts of its own, and at least three hosts have none. */
static void plant_at_random(uint32_t hosts)
{
	static const enum kind of_pairs[] = { KIND_UNREACHABLE, KIND_BLOCKED, KIND_CORRUPT,
					      KIND_MTU,         KIND_LOSS,    KIND_SLOW };

	for (uint32_t host = pick(2); host + 5 <= hosts && fabric.flaw_count < 5;
	     host += 1 + pick(3)) {
		uint32_t choice = pick(10);

		if (choice == 0 && !fabric.odd_mtu_host) {
			fabric.odd_mtu_host = host + 1;
		} else if (choice < 4) {
			plant(flaw_of_pair(of_pairs[pick(UNIT_COUNT(of_pairs))], host, host + 1));
			host++;
		} else {
			plant(flaw_of_host(1 + pick(KINDS - 1), host));
		}
	}
}

LOOP_TEST(exactly_the_guilty_are_named, 0, 200)
{
	srand48(_i);
	const uint32_t hosts = 5 + pick(20);

	fabric.seed = _i;
	fabric.noise_percent = hosts > 11 && _i % 2 ? 10 : 0;
	plant_at_random(hosts);
	run(hosts, 0);
	expect_planted();
}
END_TEST

LOOP_TEST(noise_alone_gives_no_finding, 1, 10)
{
	fabric.noise_percent = 10 * _i;
	run(12, 0);
	ck_assert_uint_gt(cluster->retest_count, 0);
	ck_assert_uint_eq(count_findings(), 0);
}
END_TEST

LOOP_TEST(a_slow_path_is_found_among_many_slowed_by_noise, 0, 5)
{
	fabric.seed = _i;
	fabric.noise_percent = 40;
	plant(flaw_of_pair(KIND_SLOW, 20, 41));
	run(64, 0);
	expect_planted();
}
END_TEST

LOOP_TEST(three_hosts_are_enough_to_name_one, KIND_UNREACHABLE, KINDS)
{
	plant(flaw_of_host(_i, 1));
	run(3, 0);
	expect_planted();
}
END_TEST

TEST(two_hosts_share_the_blame)
{
	plant(flaw_of_host(KIND_LOSS, 1));
	run(2, 0);
	ck_assert_str_eq(expect_finding(KIND_LOSS, 0, 1, 2)->message,
			 "150 of 3150 segments from n0 to n1 were sent again (4.8%)");
	ck_assert_uint_eq(count_findings(), 1);
}
END_TEST

TEST(loss_that_stops_the_data_is_still_loss)
{
	fabric.loss_stalls = true;
	plant(flaw_of_host(KIND_LOSS, 1));
	run(8, 0);
	expect_planted();
}
END_TEST

LOOP_TEST(an_mtu_that_also_stops_data_is_one_finding, 2, 6)
{
	fabric.odd_mtu_host = 2;
	plant(flaw_of_host(KIND_MTU, 1));
	run(_i, 0);
	ck_assert_contains(expect_finding(KIND_MTU, 1, 1, 1)->message, " 9000; planted");
	ck_assert_uint_eq(count_findings(), 1);
}
END_TEST

LOOP_TEST(loss_that_stops_some_connects_is_one_finding, 0, 8)
{
	fabric.loss_stalls = fabric.loss_blocks = true;
	plant(flaw_of_host(KIND_LOSS, _i));
	run(8, 0);
	expect_planted();
}
END_TEST

TEST(a_long_delay_is_slow)
{
	fabric.is_slow_by_delay = true;
	plant(flaw_of_host(KIND_SLOW, 2));
	run(8, 0);
	ck_assert_str_eq(expect_finding(KIND_SLOW, 2, 2, 1)->message,
			 "has a latency of 500 us at best; the median is 10");
	expect_planted();
}
END_TEST

LOOP_TEST(most_hosts_can_be_bad, KIND_UNREACHABLE, KINDS)
{
	for (uint32_t host = 0; host < 5; host++)
		plant(flaw_of_host(_i, host));
	run(8, 0);
	expect_planted();
}
END_TEST

LOOP_TEST(a_sample_is_enough_to_name_a_host, 1, 5)
{
	plant(flaw_of_host(KIND_BLOCKED, 17));
	plant(flaw_of_host(KIND_SLOW, 600));
	run(MOST_HOSTS, _i);
	expect_planted();
}
END_TEST

LOOP_TEST(a_split_network_is_one_finding, KIND_BLOCKED, KINDS)
{
	plant((struct flaw){ _i, 0, 19, 20, 39, 100 });
	run(40, 0);
	ck_assert_contains(expect_finding(_i, 0, 39, 40)->message, "400 pairs of these hosts fail");
	ck_assert_uint_eq(count_findings(), 1);
	ck_assert_uint_lt(cluster->retest_count, 100);
}
END_TEST

/* It is one finding, or one for each host of a small side, and never one for each pair. */
LOOP_TEST(an_uneven_split_takes_few_retests, 0, 200)
{
	const uint32_t side = 1 + _i % 10, hosts = 2 * side + 1 + _i / 10 * 2;

	plant((struct flaw){ KIND_BLOCKED, 0, side - 1, side, hosts, 100 });
	run(hosts, 0);
	if (count_findings() == side)
		expect_finding(KIND_BLOCKED, side - 1, side - 1, 1);
	else
		expect_finding(KIND_BLOCKED, 0, hosts - 1, hosts);
	ck_assert_uint_le(cluster->retest_count, 20);
}
END_TEST

TEST(a_firewall_on_every_host_is_one_finding)
{
	plant((struct flaw){ KIND_BLOCKED, 0, 7, 0, 7, 100 });
	run(8, 0);
	expect_finding(KIND_BLOCKED, 0, 7, 8);
	ck_assert_uint_eq(count_findings(), 1);
	ck_assert_uint_eq(cluster->retest_count, 3);
}
END_TEST

TEST(a_slow_host_does_not_hide_its_blocked_path)
{
	plant(flaw_of_host(KIND_SLOW, 2));
	plant(flaw_of_pair(KIND_BLOCKED, 2, 5));
	run(8, 0);
	expect_planted();
}
END_TEST

static size_t count_corrupt(const struct pair *pairs, size_t count)
{
	size_t seen = 0;

	for (size_t i = 0; i < count; i++)
		seen += pairs[i].symptom == KIND_CORRUPT;
	return seen;
}

/* Beside other faults and noise, so that it also shows in controls and with witnesses. */
LOOP_TEST(rare_corruption_is_neither_dismissed_nor_laid_on_another, 0, 100)
{
	const uint32_t culprit = _i % 2 ? 0 : 6;
	size_t findings = 0;

	fabric.seed = _i;
	fabric.noise_percent = _i % 3 ? 0 : 20;
	plant(flaw_of_host(KIND_LOSS, 6));
	plant(flaw_of_host(KIND_SLOW, 4));
	plant(flaw_of_host(KIND_CORRUPT, culprit));
	flaws[2].percent = 8;
	run(_i % 3 ? 8 : 32, 0);
	for (const struct finding *finding = cluster->findings; finding; finding = finding->next) {
		if (finding->kind != KIND_CORRUPT)
			continue;
		ck_assert(finding->hosts[0] == culprit ||
			  finding->hosts[finding->count - 1] == culprit);
		findings++;
	}
	ck_assert_uint_eq(findings,
			  count_corrupt(cluster->pairs, cluster->pair_count) +
					  count_corrupt(cluster->retests, cluster->retest_count) >
				  0);
	expect_finding(KIND_SLOW, 4, 4, 1);
}
END_TEST

LOOP_TEST(slow_hosts_are_found_with_no_healthy_pair_to_compare, 2, 6)
{
	fabric.is_slow_one_way = true;
	for (int host = 0; host < _i - 1; host++)
		plant(flaw_of_host(KIND_SLOW, host));
	run(_i, 0);
	ck_assert_contains(expect_finding(KIND_SLOW, 0, _i - 1, _i)->message, "the highest is");
}
END_TEST

LOOP_TEST(a_wrong_mtu_hides_no_other_fault, 0, 4)
{
	fabric.odd_mtu_host = 1;
	fabric.is_slow_one_way = true;
	plant(flaw_of_host(_i % 2 ? KIND_SLOW : KIND_BLOCKED, _i / 2));
	run(3, 0);
	expect_planted();
}
END_TEST

LOOP_TEST(a_split_takes_in_no_other_fault_and_no_noise, 0, 20)
{
	const enum kind kind = _i % 2 ? KIND_SLOW : KIND_BLOCKED;

	fabric.seed = _i;
	fabric.noise_percent = 5;
	plant((struct flaw){ kind, 0, 3, 4, 7, 100 });
	plant(flaw_of_pair(kind, 10, 11));
	run(12, 0);
	expect_finding(kind, 0, 7, 8);
	expect_finding(kind, 10, 11, 2);
	ck_assert_uint_eq(count_findings(), 2);
}
END_TEST

LOOP_TEST(a_bad_path_among_three_hosts_is_not_laid_on_one, 0, 20)
{
	fabric.seed = _i;
	fabric.noise_percent = 40;
	plant(flaw_of_pair(KIND_LOSS, 0, 1));
	run(3, 0);
	expect_planted();
}
END_TEST

GROUP("mishaps", set_up, tear_down);

/* Eight hosts take 15 exchanges for the rounds. Host 0 is then the first witness. */
LOOP_TEST(a_host_may_be_lost_at_any_point, 0, 19)
{
	plant(flaw_of_host(KIND_LOSS, 5));
	loss_at = _i;
	run(8, 0);
	plant(flaw_of_host(KIND_UNREACHABLE, lost_host));
	expect_planted();
}
END_TEST

LOOP_TEST(ctrl_c_passes_nobody_and_condemns_nobody, 0, 21)
{
	plant(flaw_of_host(KIND_LOSS, 5));
	interrupt_at = _i;
	run(8, 0);
	ck_assert(cluster->is_interrupted);
	ck_assert_int_eq(exchanges, _i + 1);
	ck_assert_uint_eq(count_findings(), 0);
	for (size_t i = 0; i < cluster->host_count; i++)
		ck_assert_int_eq(cluster->hosts[i].standing, HOST_UNTESTED);
}
END_TEST
