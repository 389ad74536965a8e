#include "tools/datcluster/survey/orders.h"

#include "tools/lib/options.h"

#include <stdio.h>

/* A round waits for its slowest pair, so it gives up early. A test alone makes sure. */
static const double PATIENCE_IN_ROUNDS = 0.2; /* of --timeout */

struct order orders_draft(const struct survey *survey, uint32_t host, enum task task)
{
	const char *adapter =
		survey->adapter ? survey->adapter : survey->cluster.hosts[host].adapter;
	struct order order = { .task = task,
			       .port = survey->port,
			       .timeout = common_options.timeout,
			       .patience = common_options.timeout * PATIENCE_IN_ROUNDS,
			       .waits = survey->waits };

	snprintf(order.adapter, sizeof(order.adapter), "%s", adapter ? adapter : "");
	return order;
}

void orders_give(struct survey *survey, uint32_t host, const struct order *order)
{
	survey->agents->each[host].order = order_encode(order);
}

bool orders_exchange(struct survey *survey)
{
	if (!survey->cluster.is_interrupted && !survey->agents->exchange(survey->agents))
		survey->cluster.is_interrupted = true;
	return !survey->cluster.is_interrupted;
}

struct reply orders_reply(const struct survey *survey, uint32_t host)
{
	const struct agent *agent = &survey->agents->each[host];
	struct reply reply;

	if (agent->reply && reply_decode(agent->reply, &reply))
		return reply;
	reply = reply_blank();
	reply.kind = KIND_UNREACHABLE;
	snprintf(reply.message, sizeof(reply.message), "%s",
		 agent->lost ? agent->lost
			     : "its datcluster is of a version that this one cannot work with");
	return reply;
}
