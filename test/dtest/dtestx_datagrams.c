/*
 * dtestx on UD endpoints. Both ends listen, look the other up -U times, and send -U descriptors.
 * Only endpoint 0 is used, except with -m: then look-up i is accepted on endpoint i, and the client
 * also makes it from its endpoint i.
 */
#include "test/dtest/dtestx.h"
#include "tools/lib/datagram.h"
#include "tools/lib/pattern.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

enum {
	CLIENT_QUALIFIER = 31111,
	RECEIVE_SIZE = DATAGRAM_HEADER + DESCRIPTOR_SIZE,
};

/* Private data, big-endian. OFA DAPL's tool sends and reads only the first field. */
struct hello {
	uint32_t endpoint;
	uint32_t qualifier; /* where the sender listens */
};

static const struct evds *evds;
static struct buffer inbox, outbox; /* a slot for each datagram */
static struct waiter waiter;
static DAT_CONN_QUAL own_qualifier;
static struct destination destinations[MAX_UD_ENDPOINTS]; /* by the peer's endpoint */
static size_t found_by_us, found_by_peer;

/* The endpoint, at either end, that takes the look-up or the datagram of that number. */
static size_t endpoint_for(size_t number)
{
	return options.spread ? number : 0;
}

static bool post_receives(void)
{
	for (size_t i = 0; i < options.endpoints; i++) {
		DAT_LMR_TRIPLET slot = buffer_segment(&inbox, i * RECEIVE_SIZE, RECEIVE_SIZE);

		if (!CALL(dat_ep_post_recv, session.eps[endpoint_for(i)], 1, &slot, cookie_of(i),
			  DAT_COMPLETION_DEFAULT_FLAG))
			return false;
	}
	return true;
}

bool datagrams_prepare(struct evds *made)
{
	const size_t count = options.endpoints;
	DAT_EP_ATTR attributes = datagram_attributes(
		&session.adapter, options.spread ? 1 : (DAT_COUNT)count, LINK_REQUESTS);
	struct objects *objects = &session.objects;

	evds = made;
	waiter = session_waiter(WAIT_BLOCK);
	own_qualifier = CLIENT_QUALIFIER;
	return datagram_check_offer(&session.adapter, options.size) &&
	       make_buffer(objects, count * RECEIVE_SIZE, DAT_MEM_PRIV_ALL_FLAG, &inbox) &&
	       make_buffer(objects, count * DESCRIPTOR_SIZE, DAT_MEM_PRIV_ALL_FLAG, &outbox) &&
	       make_evd(objects, count, DAT_EVD_DTO_FLAG, NULL, &made->receive) &&
	       make_evd(objects, count, DAT_EVD_DTO_FLAG, NULL, &made->request) &&
	       make_evd(objects, 2 * count, DAT_EVD_CONNECTION_FLAG, NULL, &made->connection) &&
	       session_make_eps(made, NULL, &attributes, endpoint_for(count - 1) + 1) &&
	       post_receives() && (session.server || session_listen(&own_qualifier));
}

static bool read_hello(const void *data, DAT_COUNT size, struct hello *hello)
{
	*hello = (struct hello){ 0 };
	if (size < (DAT_COUNT)sizeof(hello->endpoint))
		return fail("the peer's private data has only %d bytes; is it dtestx?", size);
	memcpy(hello, data, MIN((size_t)size, sizeof(*hello)));
	return be32toh(hello->endpoint) <= endpoint_for(options.endpoints - 1) ||
	       fail("the peer names endpoint %u, which we lack; has it other options?",
		    be32toh(hello->endpoint));
}

static bool look_up(size_t number)
{
	const struct hello hello = { htobe32(endpoint_for(number)), htobe32(own_qualifier) };

	return session_connect(session.eps[session.server ? 0 : endpoint_for(number)], 0, &hello,
			       sizeof(hello));
}

static bool accept_one(void)
{
	DAT_CR_HANDLE request;
	DAT_CR_PARAM about;
	struct hello hello;

	if (!session_next_request(&waiter, &request, &about))
		return false;
	if (!read_hello(about.private_data, about.private_data_size, &hello)) {
		dat_cr_reject(request, 0, NULL);
		return false;
	}
	if (session.server)
		session.qualifier =
			session.peer_is_ours ? be32toh(hello.qualifier) : CLIENT_QUALIFIER;
	return TIMED_CALL("accept", dat_cr_accept, request, session.eps[be32toh(hello.endpoint)],
			  sizeof(hello.endpoint), &hello.endpoint);
}

/* Keeps the first destination that our own look-ups give for each endpoint, and frees the rest. */
static bool take_outcome(const DAT_EVENT *event)
{
	const DAT_CONNECTION_EVENT_DATA *outcome = &event->event_data.connect_event_data;
	const bool is_ours = extension_of(event).type == DAT_IB_UD_REMOTE_AH;
	struct destination found;
	struct hello hello;

	if (event->event_number != session_accepted_event())
		return fail("%s", event_words(event->event_number));
	if (!read_hello(outcome->private_data, outcome->private_data_size, &hello) ||
	    !destination_take(event, &found))
		return false;
	++*(is_ours ? &found_by_us : &found_by_peer);
	if (!is_ours || destinations[be32toh(hello.endpoint)].ep)
		return destination_free(&found);
	destinations[be32toh(hello.endpoint)] = found;
	return true;
}

/* The client tries its first alone, since the server may not be listening yet. */
static bool make_first_look_up(void)
{
	DAT_EVENT event;

	do {
		if (!look_up(0) ||
		    !wait_event(&waiter, evds->connection, "the server's answer", &event))
			return false;
	} while (session_should_retry(event.event_number));
	return take_outcome(&event);
}

static bool look_up_all(void)
{
	const size_t count = options.endpoints;

	report_step("looking up the peer");
	if (!(session.server ? accept_one() && address_suits(&session.adapter, &session.peer)
			     : make_first_look_up()))
		return false;
	for (size_t i = !session.server; i < count; i++)
		if (!look_up(i))
			return false;
	for (size_t i = session.server; i < count; i++)
		if (!accept_one())
			return false;
	for (DAT_EVENT event; found_by_us + found_by_peer < 2 * count;)
		if (!wait_event(&waiter, evds->connection, "a look-up", &event) ||
		    !take_outcome(&event))
			return false;
	return found_by_us == count ||
	       fail("%zu look-ups ended as ours, but we made %zu", found_by_us, count);
}

/* Nothing is written to the memory that it describes, so ours holds numbers that can be checked. */
static struct descriptor descriptor_for(size_t number, bool from_server)
{
	return (struct descriptor){ htobe64(number), htobe32(options.size), htobe32(from_server) };
}

static bool send_one(size_t number)
{
	const struct descriptor descriptor = descriptor_for(number, session.server);
	DAT_LMR_TRIPLET slot = buffer_segment(&outbox, number * DESCRIPTOR_SIZE, DESCRIPTOR_SIZE);
	struct destination *destination = &destinations[endpoint_for(number)];

	if (!destination->ep)
		return fail("the peer never named its endpoint %zu; has it other options?", number);
	memcpy(outbox.bytes + number * DESCRIPTOR_SIZE, &descriptor, DESCRIPTOR_SIZE);
	return destination_send(destination, 1, &slot, number) &&
	       wait_completion(&waiter, evds->request, "a datagram to go", NULL);
}

static bool receive_one(void)
{
	DAT_EVENT event;
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event.event_data.dto_completion_event_data;
	struct descriptor found;

	if (!wait_completion(&waiter, evds->receive, "a datagram", &event))
		return false;

	const size_t slot = done->user_cookie.as_64;
	const struct descriptor expected = descriptor_for(slot, !session.server);

	if (done->transfered_length != RECEIVE_SIZE)
		return fail("a receive has %u bytes, not %d", done->transfered_length,
			    RECEIVE_SIZE);
	memcpy(&found, inbox.bytes + slot * RECEIVE_SIZE + DATAGRAM_HEADER, sizeof(found));
	if (session.peer_is_ours)
		return pattern_check_copy("a datagram", &found, &expected, sizeof(found));
	return found.length == expected.length ||
	       fail("the two ends have different options: -b %ju here, -b %u at the %s",
		    (uintmax_t)options.size, be32toh(found.length), session_peer_role());
}

static bool trade_datagrams(void)
{
	const double began = clock_now();

	report_step("trading datagrams");
	for (size_t i = 0; i < options.endpoints; i++)
		if (!send_one(i))
			return false;
	for (size_t i = 0; i < options.endpoints; i++)
		if (!receive_one())
			return false;
	RESULTS_FIGURE("datagrams", { "count", 2 * options.endpoints },
		       { "bytes", DESCRIPTOR_SIZE },
		       { "total_us", (clock_now() - began) * MICROSECONDS });
	say("Sent and received %ju datagrams", (uintmax_t)options.endpoints);
	return true;
}

bool datagrams_test(void)
{
	if (session.server)
		own_qualifier = session.qualifier;
	if (!look_up_all())
		return false;
	say("Connected! %ju endpoints", (uintmax_t)options.endpoints);
	if (!trade_datagrams())
		return false;
	report_step("freeing the address handles");
	for (size_t i = 0; i < options.endpoints; i++)
		if (!destination_free(&destinations[i]))
			return false;
	return true;
}
