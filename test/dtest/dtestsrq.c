/* dtestsrq: bursts of messages on many connections, received through one shared queue. */
#include "test/dtest/dtestsrq.h"

#include "tools/lib/pattern.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <endian.h>
#include <string.h>

enum {
	MAX_MESSAGES = 1000,
	FROM_CLIENT = 0x55,
	FROM_SERVER = 0xaa
};

/* How each message starts. Numbers on the wire are big-endian. */
struct header {
	uint8_t sender;
	uint8_t unused[3];
	uint32_t connection;
	uint32_t sequence; /* on that connection, from 1 */
};

struct dtestsrq_options options = {
	.connections = 1, .messages = 1, .bursts = 3, .port = 45248, .srq = 1
};
struct dtestsrq dtestsrq;

static void take_port_address(void)
{
	session.port_given.port = (struct sockaddr_in6){
		.sin6_family = AF_INET6,
		.sin6_port = htobe16((uint16_t)options.lid),
		.sin6_flowinfo = htobe32((uint32_t)options.qp_number),
	};
}

static const struct option_spec option_table[] = {
	{ 'c', "connections", "N", "connections (1)", .number = &options.connections, .min = 1,
	  .max = MAX_CONNECTIONS },
	{ 'B', "messages", "N", "messages on each connection in a burst (1)",
	  .number = &options.messages, .min = 1, .max = MAX_MESSAGES },
	{ 't', "bursts", "N", "bursts (3)", .number = &options.bursts, .min = 1, .max = INT32_MAX },
	{ 'b', "bytes", "N", "bytes in each message (the adapter's MTU)", .number = &options.size,
	  .min = sizeof(struct header), .max = 1 << 30 },
	{ 'p', "port", "QUALIFIER", "where the server listens (45248)", .number = &options.port,
	  .min = 1, .max = INT64_MAX },
	{ 'S', "srq", "0|1", "whether to share a receive queue (1)", .number = &options.srq,
	  .max = 1 },
	{ 'u', "ud", NULL, "use UD endpoints", .flag = &session.datagrams },
	{ 'q', "qpn", "N", "be the client of the ucm server with this QP number",
	  .number = &options.qp_number, .max = UINT32_MAX, .then = take_port_address },
	{ 'l', "lid", "N", "and with this LID", .number = &options.lid, .max = UINT16_MAX,
	  .then = take_port_address },
	{ 0 },
};

static DAT_SRQ_HANDLE srq;
static struct buffer inbox, outbox; /* a slot for each message of a burst */
static size_t slots, unreaped;

static const char *queue_kind(void)
{
	if (session.datagrams)
		return options.srq ? "UD SRQ" : "UD none SRQ";
	return options.srq ? "RC SRQ" : "RC none SRQ";
}

/* What comes before the message in a receive. */
static size_t lead_size(void)
{
	return session.datagrams ? DATAGRAM_HEADER : 0;
}

static size_t receive_size(void)
{
	return lead_size() + options.size;
}

static bool post_receive(size_t slot)
{
	DAT_LMR_TRIPLET segment = buffer_segment(&inbox, slot * receive_size(), receive_size());

	if (srq)
		return CALL(dat_srq_post_recv, srq, 1, &segment, cookie_of(slot));
	return CALL(dat_ep_post_recv, endpoint_for(slot / options.messages), 1, &segment,
		    cookie_of(slot), DAT_COMPLETION_DEFAULT_FLAG);
}

static bool post_receives(void)
{
	for (size_t slot = 0; slot < slots; slot++)
		if (!post_receive(slot))
			return false;
	return true;
}

static bool settle_size(void)
{
	const struct adapter *adapter = &session.adapter;

	if (!options.size)
		options.size = adapter_mtu(adapter);
	options_record(option_table);
	if (session.datagrams && !datagram_check_offer(adapter, options.size))
		return false;
	if (options.size < sizeof(struct header))
		return fail("%s reports no MTU; give a size with -b", adapter->name);
	if (options.size > adapter->limits.max_message_size)
		return fail("%s sends at most %u bytes at a time", adapter->name,
			    adapter->limits.max_message_size);
	return slots <= (size_t)adapter->limits.max_evd_qlen ||
	       fail("a burst is %zu messages, but the EVDs of %s hold only %d", slots,
		    adapter->name, adapter->limits.max_evd_qlen);
}

static bool make_endpoints(void)
{
	const DAT_COUNT depth = (DAT_COUNT)(has_one_endpoint() ? slots : options.messages);
	DAT_EP_ATTR attributes = session.datagrams
					 ? datagram_attributes(&session.adapter, depth, depth)
					 : ep_attributes(&session.adapter, depth, depth, 0);

	return session_make_eps(&dtestsrq.evds, srq, &attributes,
				has_one_endpoint() ? 1 : options.connections);
}

static bool prepare(void)
{
	const DAT_MEM_PRIV_FLAGS rights =
		DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
	struct objects *objects = &session.objects;

	say(" Running %s test as %s: on %s with %ju connections, %ju bursts of %ju messages",
	    queue_kind(), session.server ? "SERVER" : "CLIENT", session.adapter.name,
	    (uintmax_t)options.connections, (uintmax_t)options.bursts, (uintmax_t)options.messages);
	say(" Local Address %s - %s", session_address_family(), session_address_words());
	slots = options.connections * options.messages;
	dtestsrq.waiter = session_waiter(WAIT_BLOCK);
	/* A refused connect would flush the client's receives, so it posts them later. */
	return settle_size() && make_buffer(objects, slots * receive_size(), rights, &inbox) &&
	       make_buffer(objects, slots * options.size, rights, &outbox) &&
	       make_evd(objects, slots, DAT_EVD_DTO_FLAG, NULL, &dtestsrq.evds.receive) &&
	       make_evd(objects, slots, DAT_EVD_DTO_FLAG, NULL, &dtestsrq.evds.request) &&
	       make_evd(objects, 2 * options.connections, DAT_EVD_CONNECTION_FLAG, NULL,
			&dtestsrq.evds.connection) &&
	       (!options.srq || make_srq(objects, (DAT_COUNT)slots, &srq)) && make_endpoints() &&
	       (!session.server || post_receives());
}

static void announce(void)
{
	say(" server ready on port %ju", (uintmax_t)session.qualifier);
}

/* OFA DAPL's server may lag: it can post its receives late, and take a disconnect for an error. */
static bool pause_for_peer(void)
{
	return wait_seconds(dtestsrq.peer_is_ours ? 0 : 0.2);
}

static uint64_t seed(size_t connection, uint32_t sequence, bool server)
{
	return ((uint64_t)sequence * MAX_CONNECTIONS + connection) * 2 + server;
}

static bool reap_sends(void)
{
	for (; unreaped > 0; unreaped--)
		if (!wait_completion(&dtestsrq.waiter, dtestsrq.evds.request, "a send to complete",
				     NULL))
			return false;
	return true;
}

static bool post_send(size_t number, DAT_LMR_TRIPLET *segment, size_t slot)
{
	if (session.datagrams)
		return destination_send(&dtestsrq.connections[number].destination, 1, segment,
					slot);
	return CALL(dat_ep_post_send, session.eps[number], 1, segment, cookie_of(slot),
		    DAT_COMPLETION_DEFAULT_FLAG);
}

static bool send_burst(void)
{
	if (!reap_sends())
		return false;
	for (size_t slot = 0; slot < slots; slot++, unreaped++) {
		size_t number = slot % options.connections;
		uint32_t sequence = ++dtestsrq.connections[number].sent;
		const struct header header = { .sender = session.server ? FROM_SERVER : FROM_CLIENT,
					       .connection = htobe32(number),
					       .sequence = htobe32(sequence) };
		DAT_LMR_TRIPLET segment =
			buffer_segment(&outbox, slot * options.size, options.size);
		uint8_t *message = outbox.bytes + slot * options.size;

		memcpy(message, &header, sizeof(header));
		pattern_fill(message, sizeof(header), options.size,
			     seed(number, sequence, session.server));
		if (!post_send(number, &segment, slot))
			return false;
	}
	return true;
}

static bool check_message(const uint8_t *message, DAT_EP_HANDLE ep)
{
	struct header found, expected = { .sender = session.server ? FROM_CLIENT : FROM_SERVER };

	memcpy(&found, message, sizeof(found));

	size_t number = be32toh(found.connection);

	/* OFA DAPL's completion names the SRQ, not the endpoint, so we must trust the header. */
	if (ep != srq && !has_one_endpoint() && !session_ep_number(ep, &number))
		return false;
	if (number >= options.connections)
		return fail("a message is corrupt: it names connection %zu", number);

	uint32_t sequence = ++dtestsrq.connections[number].received;

	if (session.datagrams && be32toh(found.sequence) > sequence)
		return fail("datagram %u of connection %zu was lost or overtaken by number %u",
			    sequence, number, be32toh(found.sequence));
	expected.connection = htobe32(number);
	expected.sequence = htobe32(sequence);
	if (!dtestsrq.peer_is_ours)
		memcpy(expected.unused, found.unused, sizeof(found.unused));
	return pattern_check_copy("a message's header", &found, &expected, sizeof(found)) &&
	       (!dtestsrq.peer_is_ours ||
		pattern_check("a message", message, sizeof(found), options.size,
			      seed(number, sequence, !session.server)));
}

static bool receive_burst(void)
{
	for (size_t i = 0; i < slots; i++) {
		DAT_EVENT event;
		const DAT_DTO_COMPLETION_EVENT_DATA *done =
			&event.event_data.dto_completion_event_data;

		if (!wait_completion(&dtestsrq.waiter, dtestsrq.evds.receive, "a message", &event))
			return false;
		if (done->transfered_length != receive_size())
			return fail(
				"the two ends have different options: -b %ju here, -b %zu at the %s",
				(uintmax_t)options.size, done->transfered_length - lead_size(),
				session_peer_role());
		if (!check_message(inbox.bytes + done->user_cookie.as_64 * receive_size() +
					   lead_size(),
				   done->ep_handle) ||
		    !post_receive(done->user_cookie.as_64))
			return false;
	}
	return true;
}

static bool trade_bursts(void)
{
	double began = clock_now();

	report_step("trading messages");
	dtestsrq.waiter.eps = session.eps;
	dtestsrq.waiter.ep_count = session.datagrams ? 0 : options.connections;
	for (uint64_t burst = 0; burst < options.bursts; burst++) {
		report_progress(burst, options.bursts);
		if (!(session.server ? receive_burst() && send_burst()
				     : send_burst() && receive_burst()))
			return false;
		detail(" Burst %ju is done", (uintmax_t)burst + 1);
	}

	double total_us = (clock_now() - began) * MICROSECONDS;
	/* The server's last burst is still on its way. */
	double count = (double)slots * (2 * (double)options.bursts - session.server);

	say(" Messages: %.0f x %ju in %.2f usec, %.0f per second", count, (uintmax_t)options.size,
	    total_us, count / total_us * MICROSECONDS);
	RESULTS_FIGURE("messages", { "count", count }, { "bytes", options.size },
		       { "total_us", total_us }, { "per_s", count / total_us * MICROSECONDS },
		       { "mb_per_s", count * (double)options.size / total_us });
	return true;
}

/*
 * Disconnects may overtake the completions of the server's last sends, so it skips those. With UD
 * there are none, and an endpoint that is freed too early would lose its last datagrams.
 */
static bool finish(void)
{
	if (session.datagrams)
		return reap_sends();
	report_step("disconnecting");
	return (session.server || (reap_sends() && pause_for_peer())) && disconnect_all();
}

static bool test(void)
{
	report_step("connecting");
	if (!(session.server ? accept_all() : connect_all() && post_receives() && pause_for_peer()))
		return false;
	say("\n ALL %ju CONNECTED on %s!\n", (uintmax_t)options.connections, session_role());
	return trade_bursts() && finish();
}

static bool settle_options(void)
{
	session.qualifier = options.port;
	session.backlog = options.connections;
	options_record(option_table);
	return session_options.host || !address_is_port(&session.port_given) ||
	       (options.qp_number && options.lid) ||
	       fail_usage(
		       "-q and -l go together, and neither may be 0; or name the server with -h");
}

int main(int argc, const char **argv)
{
	const struct option_spec *const tables[] = { session_option_table, option_table, NULL };

	report_begin("dtestsrq");
	session.prepare = prepare;
	session.announce = announce;
	session.test = test;
	if (session_parse_options(argc, argv, tables) && settle_options() && session_run())
		say(" DAPL %s Test Complete.\n", queue_kind());
	return report_end();
}
