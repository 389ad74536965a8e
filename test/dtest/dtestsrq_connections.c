/* dtestsrq's connections, or with -u its look-ups, and the options that travel with them. */
#include "test/dtest/dtestsrq.h"
#include "tools/lib/ends.h"
#include "tools/lib/progress.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <endian.h>
#include <string.h>

/* Private data. OFA DAPL's tool sends and reads only the first field. */
struct hello {
	uint32_t connection;
	char signature[8];
	uint32_t connections, messages, bursts, size;
};

/* They differ, so that a server's echo does not pass for a signature. */
static const char CLIENT_SIGNATURE[] = "dapl-ng", SERVER_SIGNATURE[] = "DAPL-NG";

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

static bool is_signed_by_peer(const void *data, DAT_COUNT size)
{
	return size >= (DAT_COUNT)sizeof(struct hello) &&
	       memcmp((const char *)data + offsetof(struct hello, signature),
		      session.server ? CLIENT_SIGNATURE : SERVER_SIGNATURE,
		      sizeof(CLIENT_SIGNATURE)) == 0;
}

/* Gives the connection's number, or fails if the peer shows that it has other options. */
static bool read_hello(const void *data, DAT_COUNT size, size_t *connection)
{
	struct hello theirs = { 0 };

	if (size < (DAT_COUNT)sizeof(theirs.connection))
		return fail("the peer's private data has only %d bytes; is it dtestsrq?", size);
	memcpy(&theirs, data, (size_t)size < sizeof(theirs) ? (size_t)size : sizeof(theirs));
	*connection = be32toh(theirs.connection);
	dtestsrq.peer_is_ours = is_signed_by_peer(data, size);
	if (*connection == 0)
		ends_note_silent_peer(report_peer_name(), "", dtestsrq.peer_is_ours);
	if (dtestsrq.peer_is_ours &&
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
	struct waiter patient = dtestsrq.waiter;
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
		       (!dtestsrq.connections[number].accepted ||
			fail("connection %zu was asked for twice; are there two clients?", number));
	struct hello hello = our_hello(number);

	if (!welcome) {
		dat_cr_reject(request, sizeof(hello), &hello);
		return false;
	}
	dtestsrq.connections[number].accepted = true;
	return TIMED_CALL("accept", dat_cr_accept, request, session.eps[number], sizeof(hello),
			  &hello);
}

/* The passive side's event repeats the request's data, which names the connection. */
static bool await_established(void)
{
	DAT_EVENT event;
	const DAT_CONNECTION_EVENT_DATA *request = &event.event_data.connect_event_data;
	size_t number = 0;

	if (!wait_expected(&dtestsrq.waiter, dtestsrq.evds.connection, session_accepted_event(),
			   "a connection", &event))
		return false;
	return !session.datagrams ||
	       (read_hello(request->private_data, request->private_data_size, &number) &&
		destination_take(&event, &dtestsrq.connections[number].destination));
}

bool accept_all(void)
{
	say(" Accepting...");
	progress_expect(options.connections * options.size, false);
	for (size_t i = 0; i < options.connections; i++) {
		if (!accept_one(i == 0))
			return false;
		/* If the client dies, its first connection ends. */
		dtestsrq.waiter.eps = session.eps;
		dtestsrq.waiter.ep_count = 1;
	}
	for (size_t i = 0; i < options.connections; i++)
		if (!await_established())
			return false;
	return true;
}

static bool connect_one(size_t number)
{
	const struct hello hello = our_hello(number);
	DAT_EVENT event;
	const DAT_CONNECTION_EVENT_DATA *answer = &event.event_data.connect_event_data;
	size_t echoed = 0;
	bool explained;
	double began;

	do {
		began = clock_now();
		if (!(session.datagrams || CALL(dat_ep_reset, session.eps[number])) ||
		    !session_connect(endpoint_for(number), 0, &hello, sizeof(hello)) ||
		    !wait_event(&dtestsrq.waiter, dtestsrq.evds.connection, "the server's answer",
				&event))
			return false;
		explained = event.event_number == session_rejected_event() &&
			    is_signed_by_peer(answer->private_data, answer->private_data_size);
	} while (number == 0 && !explained && session_should_retry(event.event_number));

	bool accepted = event.event_number == session_accepted_event();

	if (accepted || explained) {
		report_started();
		if (!read_hello(answer->private_data, answer->private_data_size, &echoed))
			return false;
	}
	if (!accepted)
		return fail("%s%s", number || explained ? "" : "no server answers: ",
			    event_words(event.event_number));
	timing_note("connect", began);
	if (echoed != number)
		return fail(
			"the server's private data is corrupt: it names connection %zu, not %zu",
			echoed, number);
	return !session.datagrams ||
	       destination_take(&event, &dtestsrq.connections[number].destination);
}

bool connect_all(void)
{
	say(" Address: %s port %ju", address_text(&session.peer), (uintmax_t)session.qualifier);
	say(" Connecting...");
	progress_expect(options.connections * options.size, false);
	for (size_t i = 0; i < options.connections; i++)
		if (!connect_one(i))
			return false;
	return true;
}

bool disconnect_all(void)
{
	dtestsrq.waiter.ep_count = 0;
	for (size_t i = 0; i < options.connections; i++) {
		double began = clock_now();

		if (!session.server &&
		    !CALL(dat_ep_disconnect, session.eps[i], DAT_CLOSE_ABRUPT_FLAG))
			return false;
		if (!wait_expected(&dtestsrq.waiter, dtestsrq.evds.connection,
				   DAT_CONNECTION_EVENT_DISCONNECTED, "a disconnect", NULL))
			return false;
		timing_note("disconnect", began);
	}
	return true;
}
