#include "tools/datcluster/survey/pairs.h"

#include "tools/datcluster/survey/findings.h"
#include "tools/datcluster/survey/memory.h"
#include "tools/datcluster/survey/orders.h"
#include "tools/lib/timing.h"
#include "util/libc.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
	CLIENT,
	SERVER,
	MAX_STRIKES = 2,
};

static const double PATIENCE_ALONE = 0.5; /* of --timeout */
static const double CHECKED_SECONDS = 0.05, THOROUGH_SECONDS = 1;

struct pair pair_between(uint32_t first, uint32_t second, uint32_t round)
{
	return (struct pair){ .hosts = { MIN(first, second), MAX(first, second) },
			      .round = round,
			      .latency_us = NAN,
			      .least_latency_us = NAN,
			      .mb_per_s = { NAN, NAN },
			      .loss_percent = { NAN, NAN },
			      .connect_us = NAN,
			      .disconnect_us = NAN,
			      .close_us = NAN };
}

static struct order draft(const struct survey *survey, uint32_t host, enum task task,
			  enum effort effort)
{
	struct order order = orders_draft(survey, host, task);

	if (effort != EFFORT_ROUND)
		order.patience = order.timeout * PATIENCE_ALONE;
	order.checked_seconds = effort == EFFORT_THOROUGH ? THOROUGH_SECONDS : CHECKED_SECONDS;
	return order;
}

static const char *name_of(const struct survey *survey, const struct pair *pair, int end)
{
	return survey->cluster.hosts[pair->hosts[end]].name;
}

/* The lower is the cause, and the other its echo. Once connected, the ends' steps may differ by
 * one. */
static int precedence(const struct reply *reply)
{
	if (reply->kind == KIND_NONE)
		return INT_MAX;
	if (reply->kind == KIND_CORRUPT || reply->kind == KIND_NO_ADAPTER)
		return -1;
	if (reply->step < STEP_PROBE)
		return (int)reply->step;
	return STEP_PROBE + (int)(reply->kind == KIND_BLOCKED ? KINDS : reply->kind);
}

static void note_failure(const struct survey *survey, struct pair *pair, const struct reply ends[2])
{
	int end = precedence(&ends[SERVER]) < precedence(&ends[CLIENT]);
	const struct reply *cause = &ends[end];
	const char *here = name_of(survey, pair, end), *there = name_of(survey, pair, !end);
	bool is_one_way = precedence(&ends[!end]) != precedence(cause);

	pair->symptom = cause->kind;
	if (cause->kind == KIND_NONE)
		return;
	if (cause->kind == KIND_NO_ADAPTER || cause->step == STEP_OPEN)
		pair->message = text_of("on %s: %s", here, cause->message);
	else if (is_one_way && cause->step == STEP_CALL)
		pair->message = text_of("%s (from %s to %s)", cause->message, here, there);
	else if (is_one_way && cause->step == STEP_ANSWER)
		pair->message = text_of("%s (from %s to %s)", cause->message, there, here);
	else
		pair->message = text_of("%s", cause->message);
}

void pair_add_losses(struct pair *pair, int end, uint32_t lost, uint32_t delivered)
{
	pair->lost[end] += lost;
	pair->delivered[end] += delivered;
	if (pair->delivered[end])
		pair->loss_percent[end] =
			100.0 * pair->lost[end] / ((double)pair->delivered[end] + pair->lost[end]);
}

char *pair_loss_words(const struct survey *survey, const struct pair *pair)
{
	const int end = pair->lost[SERVER] > pair->lost[CLIENT];
	const char *counter = pair->counter;

	return text_of("%u of %u %s from %s to %s were %s%s (%.2g%%)", pair->lost[end],
		       pair->lost[end] + pair->delivered[end], *counter ? "packets" : "segments",
		       name_of(survey, pair, end), name_of(survey, pair, !end),
		       *counter ? "lost, by the port's " : "sent again", counter,
		       pair->loss_percent[end]);
}

/* The sender may count what it sent again, and the receiver what came damaged. */
static void note_loss(const struct survey *survey, struct pair *pair, const struct reply ends[2])
{
	for (int end = 0; end < 2; end++) {
		const struct traffic *sent = &ends[end].traffic, *taken = &ends[!end].traffic;
		const uint32_t lost = MAX(sent->lost_out, taken->lost_in);

		if (!sent->packets)
			continue;
		pair_add_losses(pair, end, lost, sent->packets);
		if (lost > pair->lost[!end])
			snprintf(pair->counter, sizeof(pair->counter), "%.31s",
				 (sent->lost_out == lost ? sent : taken)->counter);
	}
	if ((!pair->lost[CLIENT] && !pair->lost[SERVER]) ||
	    (pair->symptom && pair->symptom != KIND_LOSS))
		return;
	pair->symptom = KIND_LOSS;
	free(pair->message);
	pair->message = pair_loss_words(survey, pair);
}

/* OFA DAPL names no path, and has only one. */
static const char *path_of(const struct reply *reply)
{
	static const char *const paths[] = { "tcp", "shm" };

	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++)
		if (strcmp(reply->path, paths[i]) == 0)
			return paths[i];
	return isnan(reply->connect_us) ? NULL : "rdma";
}

static void note_figures(struct pair *pair, const struct reply ends[2])
{
	const struct reply *client = &ends[CLIENT];

	pair->path = path_of(client);
	pair->latency_us = client->latency_us;
	pair->least_latency_us = client->least_latency_us;
	pair->mb_per_s[CLIENT] = client->to_server;
	pair->mb_per_s[SERVER] = client->to_client;
	pair->connect_us = client->connect_us;
	pair->disconnect_us = client->disconnect_us;
	pair->close_us = fmax(client->close_us, ends[SERVER].close_us);
}

/* A fault of the host's own needs no peer to confirm it, and would hold up every round. */
static void note_health(struct survey *survey, struct pair *pair, int end,
			const struct reply *reply)
{
	struct member *member = &survey->members[pair->hosts[end]];
	bool is_lost = reply->kind == KIND_UNREACHABLE && reply->step == STEP_OPEN;

	member->strikes = reply->kind == KIND_NO_ADAPTER ? member->strikes + 1 : 0;
	if (!is_lost && member->strikes < MAX_STRIKES)
		return;
	findings_retire(survey, pair->hosts[end], reply->kind, text_of("%s", reply->message));
	pair->finding = member->finding;
}

static void conclude(struct survey *survey, struct pair *pair, const struct reply ends[2])
{
	note_figures(pair, ends);
	note_failure(survey, pair, ends);
	note_loss(survey, pair, ends);
	for (int end = 0; end < 2; end++)
		note_health(survey, pair, end, &ends[end]);
}

static void read_ends(const struct survey *survey, const struct pair *pair, struct reply ends[2])
{
	for (int end = 0; end < 2; end++)
		ends[end] = orders_reply(survey, pair->hosts[end]);
}

/* Tells each end where the other listens. */
static void introduce(struct survey *survey, struct pair *pair, enum effort effort)
{
	struct reply ends[2];

	read_ends(survey, pair, ends);
	if (ends[CLIENT].kind != KIND_NONE || ends[SERVER].kind != KIND_NONE) {
		conclude(survey, pair, ends);
		return;
	}
	survey->ticket++;
	for (int end = 0; end < 2; end++) {
		struct order order = draft(survey, pair->hosts[end], TASK_TEST, effort);

		order.is_server = end == SERVER;
		order.peer = ends[!end].place;
		order.ticket = survey->ticket;
		orders_give(survey, pair->hosts[end], &order);
	}
}

bool pairs_test(struct survey *survey, struct pair *pairs, size_t count, enum effort effort)
{
	double began = clock_now();
	struct reply ends[2];

	for (size_t i = 0; i < 2 * count; i++) {
		uint32_t host = pairs[i / 2].hosts[i % 2];
		const struct order order = draft(survey, host, TASK_LISTEN, effort);

		orders_give(survey, host, &order);
	}
	if (!orders_exchange(survey))
		return false;
	for (size_t i = 0; i < count; i++)
		introduce(survey, &pairs[i], effort);
	bool is_done = orders_exchange(survey);

	for (struct pair *pair = pairs; pair < pairs + count; pair++) {
		pair->seconds = clock_now() - began;
		if (!is_done) {
			free(pair->message);
		} else if (pair->symptom == KIND_NONE) {
			read_ends(survey, pair, ends);
			conclude(survey, pair, ends);
		}
	}
	return is_done;
}

struct pair *pairs_retest(struct survey *survey, const struct pair *pairs, size_t count,
			  enum effort effort)
{
	struct cluster *cluster = &survey->cluster;

	cluster->retests = allocated(
		array_resize(cluster->retests, cluster->retest_count + count, sizeof(*pairs)));
	struct pair *added =
		memcpy(cluster->retests + cluster->retest_count, pairs, count * sizeof(*pairs));

	if (!pairs_test(survey, added, count, effort))
		return NULL;
	cluster->retest_count += count;
	return added;
}
