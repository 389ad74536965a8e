/* A network that loses, repeats and delays datagrams, and on which others are sent too. */
#include "test/unit/handshakes/simulation.h"

enum {
	MOST_FLIGHTS = 1024,
	KEPT = 16,
	FAIR_LOSSES = 3,
	/* In one schedule. Only answers that are answered without end can reach this. */
	MOST_SENDS = 100000,
	FAR_FROM_ANY_ID = 1 << 20,
};

struct flight {
	struct loop_timer timer;
	struct datagram datagram;
};

static struct flight flights[MOST_FLIGHTS];
static struct flight *spare[MOST_FLIGHTS];
static uint32_t spare_count, used_count;
static struct datagram kept[KEPT]; /* the latest, as patterns for forgeries */
static uint32_t sends;

void network_start(void)
{
	spare_count = used_count = sends = 0;
}

void network_stop(void)
{
	for (uint32_t i = 0; i < used_count; i++)
		loop_timer_stop(NULL, &flights[i].timer);
}

static void note_listener(const struct datagram *datagram, const struct message *request)
{
	struct call *call = call_with_id(datagram->from, request->source_id);

	if (call && !schedule.listeners[index_of(call->callee)][call->port - 1])
		call->found_no_listener = true;
}

static void land(struct loop_timer *timer)
{
	struct flight *flight = container_of(timer, struct flight, timer);
	const struct datagram *datagram = &flight->datagram;
	struct message message;

	if (datagram_read(datagram->bytes, datagram->length, &message)) {
		NOTE("host %d gets operation %u from host %d: ports %u to %u, ids %x to %x",
		     index_of(datagram->to), message.operation, index_of(datagram->from),
		     message.source_port, message.target_port, message.source_id,
		     message.target_id);
		if (message.operation == OP_REQUEST)
			note_listener(datagram, &message);
	}
	world_deliver(datagram);
	spare[spare_count++] = flight;
}

static void launch(const struct datagram *datagram)
{
	uint64_t delay = below(one_in(3) ? schedule.longest_delay : NS_PER_MS);

	REQUIRE(spare_count || used_count < MOST_FLIGHTS);
	struct flight *flight = spare_count ? spare[--spare_count] : &flights[used_count++];

	flight->datagram = *datagram;
	loop_timer_start(NULL, &flight->timer, delay, land);
}

static bool is_lost(const struct datagram *datagram, const struct message *message)
{
	struct call *call = call_with_id(datagram->from, message->source_id);

	if (!call)
		call = call_with_id(datagram->to, message->target_id);
	if (below(100) >= schedule.loss)
		return false;
	return !schedule.is_fair || !call || call->losses++ < FAIR_LOSSES;
}

void network_send(const struct datagram *datagram, const struct message *message)
{
	REQUIRE(sends < MOST_SENDS);
	kept[sends++ % KEPT] = *datagram;
	if (index_of(datagram->to) >= PLAYERS || is_lost(datagram, message))
		return;
	launch(datagram);
	if (below(100) < schedule.repetition)
		launch(datagram);
}

/* Another host says the same, with the same ports and ids. */
static void make_foreign(struct datagram *datagram, struct message *message)
{
	datagram->from = &world.hosts[PLAYERS];
	struct message own = world_envelope(datagram->from, datagram->to);

	message->source_qp = own.source_qp;
	message->endpoint.lid = own.endpoint.lid;
	message->endpoint.gid = own.endpoint.gid;
	message->version = VERSION_PADDED + below(3);
	message->is_dapl_ng = one_in(2);
}

/* It is from an earlier process that had the sender's queue pair. */
static void make_stale(struct message *message)
{
	message->source_id += FAR_FROM_ANY_ID;
	message->target_id = one_in(2) ? 0 : message->target_id + FAR_FROM_ANY_ID;
}

void network_forge(void)
{
	struct message message;

	if (!sends)
		return;
	struct datagram datagram = kept[below(MIN(sends, KEPT))];
	bool is_foreign = one_in(2);

	if (index_of(datagram.to) >= PLAYERS)
		return;
	REQUIRE(datagram_read(datagram.bytes, datagram.length, &message));
	if (one_in(2))
		message.operation = one_in(8) ? OP_WAIT : below(OP_DISCONNECTED + 2);
	if (is_foreign)
		make_foreign(&datagram, &message);
	else
		make_stale(&message);
	datagram.length = datagram_write(&message, datagram.bytes);
	if (is_foreign && one_in(4))
		datagram.bytes[below(datagram.length)] = (uint8_t)below(256);
	if (one_in(8))
		datagram.length = below(datagram.length);
	launch(&datagram);
}
