#include "test/system/cluster/fabric.h"

#include "tools/lib/pattern.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	PACKETS = 1000,
	USUAL_RATE = 1000
};

struct flaw flaw_of_host(enum kind kind, uint32_t host)
{
	return (struct flaw){ kind, host, host, 0, UINT32_MAX, 100 };
}

struct flaw flaw_of_pair(enum kind kind, uint32_t host, uint32_t peer)
{
	return (struct flaw){ kind, host, host, peer, peer, 100 };
}

/* From 0 to 99, and the same at both ends of a test. */
static uint32_t chance(const struct fabric *fabric, const struct order *order, uint32_t purpose)
{
	uint32_t number;

	pattern_fill((uint8_t *)&number, 0, sizeof(number),
		     (fabric->seed * 256 + purpose) * 2654435761U ^ order->ticket);
	return number % 100;
}

static bool joins(const struct flaw *flaw, uint32_t host, uint32_t peer)
{
	return host >= flaw->first && host <= flaw->last && peer >= flaw->peer_first &&
	       peer <= flaw->peer_last;
}

static enum kind worst_flaw(const struct fabric *fabric, uint32_t host, const struct order *order)
{
	const uint32_t peer = order->peer.lid;
	const bool has_small_packets =
		host + 1 == fabric->odd_mtu_host || peer + 1 == fabric->odd_mtu_host;
	enum kind worst = KINDS;

	for (uint32_t i = 0; i < fabric->flaw_count; i++) {
		const struct flaw *flaw = &fabric->flaws[i];

		if ((joins(flaw, host, peer) || joins(flaw, peer, host)) && flaw->kind < worst &&
		    chance(fabric, order, 3 + i) < flaw->percent &&
		    !(flaw->kind == KIND_MTU && has_small_packets &&
		      flaw->first + 1 != fabric->odd_mtu_host))
			worst = flaw->kind;
	}
	return worst == KINDS ? KIND_NONE : worst;
}

static enum kind noise(const struct fabric *fabric, const struct order *order)
{
	static const enum kind kinds[] = { KIND_SLOW, KIND_SLOW, KIND_LOSS, KIND_BLOCKED };
	const bool is_alone = order->patience > order->timeout / 3;

	if (is_alone || chance(fabric, order, 0) >= fabric->noise_percent)
		return KIND_NONE;
	return kinds[chance(fabric, order, 1) % 4];
}

static void test(const struct fabric *fabric, uint32_t host, const struct order *order,
		 struct reply *reply)
{
	enum kind kind = worst_flaw(fabric, host, order);

	if (kind == KIND_LOSS && fabric->loss_blocks && order->ticket % 3 == 0)
		kind = KIND_BLOCKED;
	if (kind == KIND_NONE)
		kind = noise(fabric, order);
	if (kind != KIND_NONE && (kind < KIND_LOSS || (kind == KIND_LOSS && fabric->loss_stalls))) {
		reply->kind = kind;
		reply->step = kind < KIND_CORRUPT ? STEP_CALL : STEP_PROBE;
		snprintf(reply->message, sizeof(reply->message), "planted");
		return;
	}
	reply->step = STEP_CLOSE;
	snprintf(reply->path, sizeof(reply->path), "tcp");
	reply->traffic = (struct traffic){ .packets = PACKETS,
					   .lost_out = kind == KIND_LOSS ? PACKETS / 20 : 0 };
	reply->to_server = reply->to_client =
		(USUAL_RATE + chance(fabric, order, 2)) * (kind == KIND_NONE ? 1 : 0.1);
	if (kind == KIND_SLOW && fabric->is_slow_one_way)
		reply->to_client = USUAL_RATE;
	reply->latency_us = reply->least_latency_us = 10;
	if (kind == KIND_SLOW && fabric->is_slow_by_delay) {
		reply->to_server = reply->to_client = USUAL_RATE;
		reply->latency_us = reply->least_latency_us = 500;
	}
	reply->connect_us = reply->disconnect_us = reply->close_us = 100;
}

static void describe(const struct fabric *fabric, uint32_t host, struct reply *reply)
{
	snprintf(reply->adapter, sizeof(reply->adapter), "made-up");
	snprintf(reply->library, sizeof(reply->library), "made-up 1");
	snprintf(reply->kernel, sizeof(reply->kernel), "%u", host);
	reply->mtu = host + 1 == fabric->odd_mtu_host ? 1500 : 9000;
	for (size_t i = 0; i < fabric->flaw_count; i++)
		if (fabric->flaws[i].kind == KIND_NO_ADAPTER && fabric->flaws[i].first == host)
			reply->kind = KIND_NO_ADAPTER;
}

json_object *fabric_answer(const struct fabric *fabric, uint32_t host, json_object *message)
{
	struct reply reply = reply_blank();
	struct order order;

	if (!order_decode(message, &order))
		errx(EXIT_FAILURE, "a bad order");
	json_object_put(message);
	if (order.task == TASK_DESCRIBE)
		describe(fabric, host, &reply);
	else if (order.task == TASK_LISTEN)
		reply.place.lid = host;
	else
		test(fabric, host, &order, &reply);
	return reply_encode(&reply);
}
