/* The threads share one record of the flows, under its lock. Each keeps its own view of that. */
#include "tools/lib/progress.h"

#include "tools/lib/options.h"
#include "tools/lib/timing.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
	/* Between two looks, this much may be keepalive probes. */
	PROBE_BYTES = 64,
	PROBE_PACKETS = 2,
	PSN_MASK = 0xffffff,
	LOOKS_IN_TIMEOUT = 10,
	REST_FACTOR = 20,                 /* a look at thousands of connections is slow */
	SLOWEST_BYTES_PER_S = 128 * 1024, /* as for a graceful disconnect */
};

static const double SHORTEST_INTERVAL = 0.1, LONGEST_INTERVAL = 1;
/* A failure this soon after a slow wait is taken to be its end. */
static const double AFTERMATH = 1;

struct tracked {
	struct net_flow flow; /* `sent` is the furthest that it has come, since a retry goes back */
	double moved_at;
};

struct record {
	struct tracked *flows; /* in order */
	size_t count, room;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct record record;
static double looked_at, look_took;
static atomic_bool uses_rdma;

static _Thread_local struct view {
	uint64_t expected;
	double many_reads; /* bytes */
	bool expects_reads;
	bool is_visible;
	bool shows_arrivals; /* a driver may only repeat the numbers that a queue pair began with */
	double looked_at, moved_at, asked_at;
	struct port_counters counters; /* when the standstill began */
	struct standstill standstill;
} view;

void progress_note_partner(const struct partner *partner)
{
	view.standstill = (struct standstill){ .partner = *partner };
	if (partner->carrier == CARRIER_RDMA)
		uses_rdma = true;
}

struct partner progress_partner(void)
{
	return view.standstill.partner;
}

void progress_expect_many_reads(double bytes)
{
	view.many_reads = bytes;
}

void progress_expect(uint64_t bytes, bool are_read)
{
	view.expected = bytes;
	view.expects_reads = are_read;
}

/* ---- The record ---- */

static int compare(const void *left, const void *right)
{
	const struct net_flow *a = left, *b = right;

	return a->is_tcp != b->is_tcp ? a->is_tcp - b->is_tcp : (a->id > b->id) - (a->id < b->id);
}

static void collect(const struct net_flow *flow, void *context)
{
	struct record *fresh = context;

	if (fresh->count == fresh->room) {
		size_t room = 2 * fresh->room + 8;
		struct tracked *flows = realloc(fresh->flows, room * sizeof(*flows));

		if (!flows)
			return;
		fresh->flows = flows;
		fresh->room = room;
	}
	fresh->flows[fresh->count++] = (struct tracked){ .flow = *flow };
}

/* On a queue pair the library sends two in each period. We take the peer's period to be ours. */
static double probes_within(double seconds)
{
	const char *setting = getenv("DAPL_KEEPALIVE_MS");
	const double period = setting ? strtod(setting, NULL) / 1000 : 0;

	return PROBE_PACKETS + (period > 0 ? floor(2 * seconds / period) : 0);
}

/* Packet numbers wrap, and those that arrive never go back. */
static bool packets_have_moved(const struct net_flow *before, struct net_flow *now, double probes)
{
	uint64_t sent = (now->sent - before->sent) & PSN_MASK;
	uint64_t received = (now->received - before->received) & PSN_MASK;

	if (sent > PSN_MASK / 2) {
		now->sent = before->sent;
		sent = 0;
	}
	return (double)MAX(sent, received) > probes;
}

static bool has_moved(const struct net_flow *before, struct net_flow *now, double probes)
{
	if (!now->is_tcp)
		return packets_have_moved(before, now, probes);
	return MAX(now->sent - before->sent, now->received - before->received) > PROBE_BYTES;
}

static void renew_record(void)
{
	const double began = clock_now(), probes = probes_within(began - looked_at + look_took);
	struct record fresh = { 0 };

	sockets_visit(collect, &fresh);
	if (uses_rdma)
		queue_pairs_visit(collect, &fresh);
	if (fresh.count)
		qsort(fresh.flows, fresh.count, sizeof(*fresh.flows), compare);
	looked_at = clock_now();
	look_took = looked_at - began;
	for (size_t i = 0; i < fresh.count && record.count; i++) {
		struct tracked *now = &fresh.flows[i];
		const struct tracked *before =
			bsearch(now, record.flows, record.count, sizeof(*now), compare);

		if (before)
			now->moved_at = has_moved(&before->flow, &now->flow, probes)
						? looked_at
						: before->moved_at;
	}
	free(record.flows);
	record = fresh;
}

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

static void guard_forks(void)
{
	pthread_atfork(take_lock, drop_lock, drop_lock);
}

/* ---- A thread's view ---- */

static bool carries_data(const struct net_flow *flow)
{
	return view.standstill.partner.carrier == (flow->is_tcp ? CARRIER_TCP : CARRIER_RDMA);
}

static bool concerns_us(const struct net_flow *flow)
{
	const in_addr_t peer = view.standstill.partner.peer.s_addr;

	if (!flow->is_tcp)
		return carries_data(flow);
	return !peer || flow->tcp.peer.sin_addr.s_addr == peer;
}

static bool is_in_trouble(const struct net_flow *flow)
{
	return flow->is_tcp && (flow->tcp.is_connecting || flow->tcp.retries || flow->tcp.unsent);
}

static bool is_our_latest(const struct net_flow *flow)
{
	return flow->is_tcp && ntohs(flow->tcp.peer.sin_port) == view.standstill.partner.peer_port;
}

/* Of connections in no trouble, the test's own is a queue pair, our latest, or the busiest. */
static bool says_more(const struct net_flow *flow, const struct net_flow *other)
{
	if (is_in_trouble(flow) != is_in_trouble(other))
		return is_in_trouble(flow);
	if (flow->is_tcp != other->is_tcp)
		return !flow->is_tcp;
	if (is_our_latest(flow) != is_our_latest(other))
		return is_our_latest(flow);
	return flow->sent + flow->received > other->sent + other->received;
}

/* Returns the flow that says most, or NULL. */
static const struct net_flow *read_record(void)
{
	const struct net_flow *chosen = NULL;

	view.is_visible = false;
	for (size_t i = 0; i < record.count; i++) {
		const struct net_flow *flow = &record.flows[i].flow;

		if (!concerns_us(flow))
			continue;
		view.moved_at = fmax(view.moved_at, record.flows[i].moved_at);
		view.is_visible |= carries_data(flow) && (!flow->is_tcp || flow->tcp.has_counts);
		view.shows_arrivals |=
			carries_data(flow) &&
			(flow->is_tcp ? flow->tcp.has_counts : record.flows[i].moved_at > 0);
		if (!chosen || says_more(flow, chosen))
			chosen = flow;
	}
	return chosen;
}

static double interval(void)
{
	return fmin(fmax(common_options.timeout / LOOKS_IN_TIMEOUT, SHORTEST_INTERVAL),
		    LONGEST_INTERVAL);
}

static bool has_closed(const struct net_flow *flow)
{
	return !record.count ||
	       !bsearch(flow, record.flows, record.count, sizeof(*record.flows), compare);
}

/* The library closes a connection that has failed, and then the last sight of it says most. */
static void choose_flow(const struct net_flow *flow, bool is_fresh_start)
{
	struct standstill *standstill = &view.standstill;

	if (!is_fresh_start && standstill->has_flow && has_closed(&standstill->flow) &&
	    (!flow || says_more(&standstill->flow, flow)))
		return;
	standstill->has_flow = flow;
	if (flow)
		standstill->flow = *flow;
}

/* Takes what another thread saw, unless that is older than the age. */
static void look(double age, bool is_new_wait)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct standstill *standstill = &view.standstill;
	const double moved_before = view.moved_at;

	pthread_once(&once, guard_forks);
	take_lock();
	if (clock_now() - looked_at >= fmin(fmax(age, REST_FACTOR * look_took), 4 * age))
		renew_record();

	const struct net_flow *flow = read_record();
	const bool is_fresh_start = is_new_wait || view.moved_at > moved_before;

	choose_flow(flow, is_fresh_start);
	drop_lock();
	view.looked_at = clock_now();
	if (is_fresh_start && standstill->has_flow && !standstill->flow.is_tcp)
		view.counters = port_counters_read(&standstill->flow.port);
}

/* Whole seconds are enough, since the limit itself covers the rest. */
static double allowance(void)
{
	const enum carrier carrier = view.standstill.partner.carrier;
	bool is_hidden = carrier == CARRIER_RDMA ? view.expects_reads || !view.is_visible
						 : carrier == CARRIER_TCP && !view.is_visible;
	double bytes = fmax(is_hidden ? (double)view.expected : 0,
			    view.shows_arrivals ? 0 : view.many_reads);

	return floor(bytes / SLOWEST_BYTES_PER_S);
}

static bool is_overdue(double waited, double limit)
{
	struct standstill *standstill = &view.standstill;

	standstill->seconds = fmin(waited, view.asked_at - view.moved_at);
	standstill->allowance = allowance();
	return standstill->seconds > limit + standstill->allowance;
}

bool progress_has_stopped(double waited, double limit)
{
	if (waited < SHORTEST_INTERVAL / 2 && waited <= limit)
		return false;
	view.asked_at = clock_now();

	const bool is_new_wait = view.looked_at < view.asked_at - waited;

	if (waited >= interval() / 2 &&
	    (is_new_wait || view.asked_at - view.looked_at >= interval()))
		look(interval() / 2, is_new_wait);
	else if (is_new_wait)
		view.standstill.has_flow = false;
	if (!is_overdue(waited, limit))
		return false;
	look(SHORTEST_INTERVAL / 2, false);
	return is_overdue(waited, limit);
}

struct standstill progress_standstill(void)
{
	struct standstill standstill = view.standstill;

	if (clock_now() - view.asked_at > AFTERMATH)
		return (struct standstill){ 0 };
	if (standstill.has_flow && !standstill.flow.is_tcp) {
		const struct port_counters now = port_counters_read(&standstill.flow.port);

		standstill.losses = port_losses_between(&view.counters, &now);
	}
	return standstill;
}
