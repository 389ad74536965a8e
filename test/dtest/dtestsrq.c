/* dtestsrq: bursts of messages on many connections, received through one shared queue. */
#include "test/dtest/session.h"
#include "tools/lib/address.h"
#include "tools/lib/pattern.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_CONNECTIONS = 1000,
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

/* Private data. OFA DAPL's tool sends and reads only the first field. */
struct hello {
	uint32_t connection;
	char signature[8];
	uint32_t connections, messages, bursts, size;
};

/* They differ, so that a server's echo does not pass for a signature. */
static const char CLIENT_SIGNATURE[] = "dapl-ng", SERVER_SIGNATURE[] = "DAPL-NG";

static struct {
	uint64_t connections, messages, bursts, size, port, srq, ignored;
	bool ud;
} options = { .connections = 1, .messages = 1, .bursts = 3, .port = 45248, .srq = 1 };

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
	{ 'u', "ud", NULL, "refused: UD is not offered", .flag = &options.ud },
	{ 0 },
};

static const struct option_spec ignored_option_table[] = {
	{ 'q', "qpn", "N", "ignored: a ucm server's QP number", .number = &options.ignored,
	  .max = UINT32_MAX },
	{ 'l', "lid", "N", "ignored: a ucm server's LID", .number = &options.ignored,
	  .max = UINT32_MAX },
	{ 0 },
};

static struct evds evds;
static DAT_SRQ_HANDLE srq;
static struct buffer inbox, outbox; /* a slot for each message of a burst */
static size_t slots, unreaped;
static struct waiter waiter;
static bool peer_is_ours; /* so its messages are known to the last byte */
static struct {
	bool accepted;
	uint32_t sent, received;
} connections[MAX_CONNECTIONS];

static const char *queue_kind(void)
{
	return options.srq ? "SRQ" : "none SRQ";
}

static bool post_receive(size_t slot)
{
	DAT_LMR_TRIPLET segment = buffer_segment(&inbox, slot * options.size, options.size);

	if (srq)
		return CALL(dat_srq_post_recv, srq, 1, &segment, cookie_of(slot));
	return CALL(dat_ep_post_recv, session.eps[slot / options.messages], 1, &segment,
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
	const char *mtu = adapter_attribute(adapter, "DAT_IB_TRANSPORT_MTU");

	if (!options.size && mtu)
		options.size = strtoull(mtu, NULL, 10);
	options_record(option_table);
	if (options.size < sizeof(struct header))
		return fail("%s reports no MTU; give a size with -b", adapter->name);
	if (options.size > adapter->limits.max_message_size)
		return fail("%s sends at most %u bytes at a time", adapter->name,
			    adapter->limits.max_message_size);
	return slots <= (size_t)adapter->limits.max_evd_qlen ||
	       fail("a burst is %zu messages, but the EVDs of %s hold only %d", slots,
		    adapter->name, adapter->limits.max_evd_qlen);
}

static bool prepare(void)
{
	const DAT_MEM_PRIV_FLAGS rights =
		DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
	const DAT_COUNT depth = (DAT_COUNT)options.messages;
	DAT_EP_ATTR attributes = ep_attributes(&session.adapter, depth, depth, 0);
	struct objects *objects = &session.objects;

	say(" Running RC %s test as %s: on %s with %ju connections, %ju bursts of %ju messages",
	    queue_kind(), session.server ? "SERVER" : "CLIENT", session.adapter.name,
	    (uintmax_t)options.connections, (uintmax_t)options.bursts, (uintmax_t)options.messages);
	say(" Local Address AF_INET - %s port %ju", address_text(&session.adapter.address),
	    (uintmax_t)session.qualifier);
	slots = options.connections * options.messages;
	waiter = session_waiter(WAIT_BLOCK);
	/* A refused connect would flush the client's receives, so it posts them later. */
	return settle_size() && make_buffer(objects, slots * options.size, rights, &inbox) &&
	       make_buffer(objects, slots * options.size, rights, &outbox) &&
	       make_evd(objects, slots, DAT_EVD_DTO_FLAG, NULL, &evds.receive) &&
	       make_evd(objects, slots, DAT_EVD_DTO_FLAG, NULL, &evds.request) &&
	       make_evd(objects, 2 * options.connections, DAT_EVD_CONNECTION_FLAG, NULL,
			&evds.connection) &&
	       (!options.srq || make_srq(objects, (DAT_COUNT)slots, &srq)) &&
	       session_make_eps(&evds, srq, &attributes, options.connections) &&
	       (!session.server || post_receives());
}

static void announce(void)
{
	say(" server ready on port %ju", (uintmax_t)session.qualifier);
}

static struct hello our_hello(size_t connection)
{
	struct hello hello = { .connection = htobe32(connection),
			       .connections = htobe32(options.connections),
			       .messages = htobe32(options.messages),
			       .bursts = htobe32(options.bursts),
			       .size = htobe32(options.size) };

	memcpy(hello.signature, session.server ? SERVER_SIGNATURE : CLIENT_SIGNATURE,
	       sizeof(hello.signature));
	return hello;
}

/* Gives the connection's number, or fails if the peer shows that it has other options. */
static bool read_hello(const void *data, DAT_COUNT size, size_t *connection)
{
	struct hello theirs = { 0 };

	if (size < (DAT_COUNT)sizeof(theirs.connection))
		return fail("the peer's private data has only %d bytes; is it dtestsrq?", size);
	memcpy(&theirs, data, (size_t)size < sizeof(theirs) ? (size_t)size : sizeof(theirs));
	*connection = be32toh(theirs.connection);
	peer_is_ours =
		memcmp(theirs.signature, session.server ? CLIENT_SIGNATURE : SERVER_SIGNATURE,
		       sizeof(theirs.signature)) == 0;
	if (peer_is_ours &&
	    (be32toh(theirs.connections) != options.connections ||
	     be32toh(theirs.messages) != options.messages ||
	     be32toh(theirs.bursts) != options.bursts || be32toh(theirs.size) != options.size))
		return fail("the two ends have different options: \"-c %ju -B %ju -t %ju -b %ju\" "
			    "here, \"-c %u -B %u -t %u -b %u\" at the %s",
			    (uintmax_t)options.connections, (uintmax_t)options.messages,
			    (uintmax_t)options.bursts, (uintmax_t)options.size,
			    be32toh(theirs.connections), be32toh(theirs.messages),
			    be32toh(theirs.bursts), be32toh(theirs.size), session_peer_role());
	return *connection < options.connections ||
	       fail("the peer names connection %zu, but -c is %ju here; has it other options?",
		    *connection, (uintmax_t)options.connections);
}

static bool accept_one(bool first)
{
	struct waiter patient = waiter;
	DAT_CR_HANDLE request;
	DAT_CR_PARAM about;
	size_t number = 0;

	if (first && !common_options.timeout_given && !common_options.self)
		patient.extra_seconds = WAIT_FOR_EVER;
	if (!session_next_request(&patient, &request, &about))
		return false;
	report_started();
	report_peer(address_text(about.remote_ia_address_ptr));

	bool welcome = read_hello(about.private_data, about.private_data_size, &number) &&
		       (!connections[number].accepted ||
			fail("connection %zu was asked for twice; are there two clients?", number));
	struct hello hello = our_hello(number);

	if (!welcome) {
		dat_cr_reject(request, sizeof(hello), &hello);
		return false;
	}
	connections[number].accepted = true;
	return TIMED_CALL("accept", dat_cr_accept, request, session.eps[number], sizeof(hello),
			  &hello);
}

static bool accept_all(void)
{
	say(" Accepting...");
	for (size_t i = 0; i < options.connections; i++) {
		if (!accept_one(i == 0))
			return false;
		/* If the client dies, its first connection ends. */
		waiter.eps = session.eps;
		waiter.ep_count = 1;
	}
	for (size_t i = 0; i < options.connections; i++)
		if (!wait_expected(&waiter, evds.connection, DAT_CONNECTION_EVENT_ESTABLISHED,
				   "a connection", NULL))
			return false;
	return true;
}

static bool connect_one(size_t number)
{
	const struct hello hello = our_hello(number);
	DAT_EVENT event;
	const DAT_CONNECTION_EVENT_DATA *answer = &event.event_data.connect_event_data;
	size_t echoed = 0;
	double began;

	do {
		began = clock_now();
		if (!CALL(dat_ep_reset, session.eps[number]) ||
		    !session_connect(session.eps[number], 0, &hello, sizeof(hello)) ||
		    !wait_event(&waiter, evds.connection, "the server's answer", &event))
			return false;
	} while (number == 0 && session_should_retry(event.event_number));

	bool accepted = event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
	bool explained = event.event_number == DAT_CONNECTION_EVENT_PEER_REJECTED &&
			 answer->private_data_size >= (DAT_COUNT)sizeof(hello);

	if (accepted || explained) {
		report_started();
		if (!read_hello(answer->private_data, answer->private_data_size, &echoed))
			return false;
	}
	if (!accepted)
		return fail("%s%s", number || explained ? "" : "no server answers: ",
			    event_words(event.event_number));
	timing_note("connect", began);
	return echoed == number ||
	       fail("the server's private data is corrupt: it names connection %zu, not %zu",
		    echoed, number);
}

static bool connect_all(void)
{
	say(" Address: %s port %ju", address_text(&session.server_address),
	    (uintmax_t)session.qualifier);
	say(" Connecting...");
	for (size_t i = 0; i < options.connections; i++)
		if (!connect_one(i))
			return false;
	/* OFA DAPL's server may post its receives only once it has seen every connection. */
	return post_receives() && wait_seconds(peer_is_ours ? 0 : 0.2);
}

static uint64_t seed(size_t connection, uint32_t sequence, bool server)
{
	return ((uint64_t)sequence * MAX_CONNECTIONS + connection) * 2 + server;
}

static bool reap_sends(void)
{
	for (; unreaped > 0; unreaped--)
		if (!wait_completion(&waiter, evds.request, "a send to complete", NULL))
			return false;
	return true;
}

static bool send_burst(void)
{
	if (!reap_sends())
		return false;
	for (size_t slot = 0; slot < slots; slot++, unreaped++) {
		size_t number = slot % options.connections;
		uint32_t sequence = ++connections[number].sent;
		const struct header header = { .sender = session.server ? FROM_SERVER : FROM_CLIENT,
					       .connection = htobe32(number),
					       .sequence = htobe32(sequence) };
		DAT_LMR_TRIPLET segment =
			buffer_segment(&outbox, slot * options.size, options.size);
		uint8_t *message = outbox.bytes + slot * options.size;

		memcpy(message, &header, sizeof(header));
		pattern_fill(message, sizeof(header), options.size,
			     seed(number, sequence, session.server));
		if (!CALL(dat_ep_post_send, session.eps[number], 1, &segment, cookie_of(slot),
			  DAT_COMPLETION_DEFAULT_FLAG))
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
	if (ep != srq && !session_ep_number(ep, &number))
		return false;
	if (number >= options.connections)
		return fail("a message is corrupt: it names connection %zu", number);

	uint32_t sequence = ++connections[number].received;

	expected.connection = htobe32(number);
	expected.sequence = htobe32(sequence);
	if (!peer_is_ours)
		memcpy(expected.unused, found.unused, sizeof(found.unused));
	return pattern_check_copy("a message's header", &found, &expected, sizeof(found)) &&
	       (!peer_is_ours || pattern_check("a message", message, sizeof(found), options.size,
					       seed(number, sequence, !session.server)));
}

static bool receive_burst(void)
{
	for (size_t i = 0; i < slots; i++) {
		DAT_EVENT event;
		const DAT_DTO_COMPLETION_EVENT_DATA *done =
			&event.event_data.dto_completion_event_data;

		if (!wait_completion(&waiter, evds.receive, "a message", &event))
			return false;
		if (done->transfered_length != options.size)
			return fail(
				"the two ends have different options: -b %ju here, -b %u at the %s",
				(uintmax_t)options.size, done->transfered_length,
				session_peer_role());
		if (!check_message(inbox.bytes + done->user_cookie.as_64 * options.size,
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
	waiter.eps = session.eps;
	waiter.ep_count = options.connections;
	for (uint64_t burst = 0; burst < options.bursts; burst++) {
		report_progress(burst, options.bursts);
		if (!(session.server ? receive_burst() && send_burst()
				     : send_burst() && receive_burst()))
			return false;
		detail(" Burst %ju is done", (uintmax_t)burst + 1);
	}

	double total_us = (clock_now() - began) * MICROSECONDS;
	double count = 2 * (double)slots * (double)options.bursts;

	say(" Messages: %.0f x %ju in %.2f usec, %.0f per second", count, (uintmax_t)options.size,
	    total_us, count / total_us * MICROSECONDS);
	RESULTS_FIGURE("messages", { "count", count }, { "bytes", options.size },
		       { "total_us", total_us }, { "per_s", count / total_us * MICROSECONDS },
		       { "mb_per_s", count * (double)options.size / total_us });
	return true;
}

/* The disconnects may overtake the completions of the server's last sends, so it skips those. */
static bool disconnect_all(void)
{
	report_step("disconnecting");
	if (!session.server && !(reap_sends() && wait_seconds(peer_is_ours ? 0 : 0.2)))
		return false;
	waiter.ep_count = 0;
	for (size_t i = 0; i < options.connections; i++) {
		double began = clock_now();

		if (!session.server &&
		    !CALL(dat_ep_disconnect, session.eps[i], DAT_CLOSE_ABRUPT_FLAG))
			return false;
		if (!wait_expected(&waiter, evds.connection, DAT_CONNECTION_EVENT_DISCONNECTED,
				   "a disconnect", NULL))
			return false;
		timing_note("disconnect", began);
	}
	return true;
}

static bool test(void)
{
	report_step("connecting");
	if (!(session.server ? accept_all() : connect_all()))
		return false;
	say("\n ALL %ju CONNECTED on %s!\n", (uintmax_t)options.connections, session_role());
	return trade_bursts() && disconnect_all();
}

int main(int argc, const char **argv)
{
	const struct option_spec *const tables[] = { session_option_table, option_table,
						     ignored_option_table, NULL };

	report_begin("dtestsrq");
	session.prepare = prepare;
	session.announce = announce;
	session.test = test;
	if (session_parse_options(argc, argv, tables) && session_refuse_ud(options.ud)) {
		session.qualifier = options.port;
		session.backlog = options.connections;
		options_record(option_table);
		if (session_run())
			say(" DAPL RC %s Test Complete.\n", queue_kind());
	}
	return report_end();
}
