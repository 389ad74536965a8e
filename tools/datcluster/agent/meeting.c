#include "tools/datcluster/agent/meeting.h"

#include "tools/datcluster/agent/end.h"
#include "tools/datcluster/agent/port.h"
#include "tools/lib/address.h"
#include "tools/lib/pattern.h"
#include "tools/lib/timing.h"
#include "tools/lib/wait.h"
#include "tools/measure/on_dat.h"
#include "tools/measure/talk.h"
#include "util/route.h"

#include <arpa/inet.h>

enum {
	PORTS_TRIED = 256, /* a host can have an agent for each of its processors */
	SCM_PORT_OFFSET = 1000,
	PRIVATE_SIZE = 32,
	DAMAGE_LIMIT = 8, /* private data with more wrong bytes is a stranger's */
};

enum greeting {
	CLIENT_CALL,
	SERVER_CALL,
	ACCEPTANCE,
	GREETINGS
};

/* For the timeout of a call to be told, and for the peer's order to have come later than ours. */
static const double GRACE_SECONDS = 1;

struct meeting {
	union address peer;
	DAT_EP_HANDLE caller, callee;
	double began;
	DAT_EVENT_NUMBER outcome; /* of our call; 0 while it has none */
	bool is_answered;         /* the peer's call is rejected, or established */
};

static void describe_place(struct place *place, const union address *address)
{
	if (!address_is_port(address)) {
		inet_ntop(AF_INET, &address->ipv4.sin_addr, place->address, sizeof(place->address));
		return;
	}
	inet_ntop(AF_INET6, &address->port.sin6_addr, place->address, sizeof(place->address));
	place->lid = ntohs(address->port.sin6_port);
	place->qp_number = ntohl(address->port.sin6_flowinfo);
	place->scope = ntohl(address->port.sin6_scope_id);
}

static union address address_at(const struct place *place)
{
	union address address = { .port = { .sin6_family = AF_INET6,
					    .sin6_port = htons((uint16_t)place->lid),
					    .sin6_flowinfo = htonl(place->qp_number),
					    .sin6_scope_id = htonl(place->scope) } };

	if (inet_pton(AF_INET6, place->address, &address.port.sin6_addr) != 1) {
		address.ipv4.sin_family = AF_INET;
		inet_pton(AF_INET, place->address, &address.ipv4.sin_addr);
	}
	return address;
}

void meeting_listen(void)
{
	const union address own = address_of(&test_end.adapter);
	struct place *place = &test_end.reply->place;
	DAT_PSP_HANDLE psp;
	DAT_RETURN code;

	describe_place(place, &own);
	for (place->port = test_end.order.port;; place->port++) {
		code = dat_psp_create(test_end.adapter.ia, place->port, on_dat_connection_evd(),
				      DAT_PSP_CONSUMER_FLAG, &psp);
		if (DAT_GET_TYPE(code) != DAT_CONN_QUAL_IN_USE || place->port == UINT16_MAX ||
		    place->port == test_end.order.port + PORTS_TRIED - 1)
			break;
	}
	if (code != DAT_SUCCESS)
		end_with(KIND_NO_ADAPTER, "cannot listen on port %u: %s", place->port,
			 return_words(code));
	end_require(objects_adopt(&test_end.objects, psp, dat_psp_free, "PSP free"));
}

static uint64_t seed_of(enum greeting greeting)
{
	return (uint64_t)test_end.order.ticket * GREETINGS + greeting;
}

static void write_greeting(uint8_t *bytes, enum greeting greeting)
{
	pattern_fill(bytes, 0, PRIVATE_SIZE, seed_of(greeting));
}

/* Private data may arrive padded. */
static bool resembles(const uint8_t *bytes, DAT_COUNT size, enum greeting greeting)
{
	uint8_t expected[PRIVATE_SIZE];
	int wrong = 0;

	if (!bytes || size < PRIVATE_SIZE)
		return false;
	write_greeting(expected, greeting);
	for (int i = 0; i < PRIVATE_SIZE; i++)
		wrong += bytes[i] != expected[i];
	return wrong <= DAMAGE_LIMIT;
}

static void check_greeting(const uint8_t *bytes, enum greeting greeting)
{
	end_require(pattern_check("the private data", bytes, 0, PRIVATE_SIZE, seed_of(greeting)));
}

static void call(struct meeting *meeting)
{
	const struct order *order = &test_end.order;
	uint8_t greeting[PRIVATE_SIZE];

	if (!address_suits(&test_end.adapter, &meeting->peer))
		end_with(KIND_UNREACHABLE, "%s", test_end.trouble);
	write_greeting(greeting, order->is_server ? SERVER_CALL : CLIENT_CALL);
	meeting->caller = on_dat_endpoint();
	if (!order->is_server)
		talk_hold(meeting->caller, false);
	meeting->began = clock_now();

	DAT_RETURN code =
		dat_ep_connect(meeting->caller, &meeting->peer.any, order->peer.port,
			       (DAT_TIMEOUT)(order->patience * MICROSECONDS), PRIVATE_SIZE,
			       greeting, DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);

	if (code != DAT_SUCCESS)
		end_with(KIND_UNREACHABLE, "cannot connect to %s: %s", address_text(&meeting->peer),
			 return_words(code));
}

static void answer(struct meeting *meeting, DAT_CR_HANDLE request)
{
	const bool is_server = test_end.order.is_server;
	const enum greeting expected = is_server ? CLIENT_CALL : SERVER_CALL;
	uint8_t greeting[PRIVATE_SIZE];
	DAT_CR_PARAM found;

	end_require(CALL(dat_cr_query, request, DAT_CR_FIELD_ALL, &found));
	bool is_peer = !meeting->callee &&
		       resembles(found.private_data, found.private_data_size, expected);

	if (is_peer)
		check_greeting(found.private_data, expected);
	if (!is_peer || !is_server) {
		dat_cr_reject(request, 0, NULL);
		meeting->is_answered |= is_peer;
		return;
	}
	write_greeting(greeting, ACCEPTANCE);
	meeting->callee = on_dat_endpoint();
	talk_hold(meeting->callee, true);
	talk_expect_nudge();
	/* It fails if the caller has given up, which the caller reports. */
	dat_cr_accept(request, meeting->callee, PRIVATE_SIZE, greeting);
}

static void take_outcome(struct meeting *meeting, const DAT_EVENT *event)
{
	const DAT_CONNECTION_EVENT_DATA *data = &event->event_data.connect_event_data;

	meeting->outcome = event->event_number;
	if (meeting->outcome != DAT_CONNECTION_EVENT_ESTABLISHED)
		return;
	if (test_end.order.is_server ||
	    !resembles(data->private_data, data->private_data_size, ACCEPTANCE))
		end_with(KIND_UNREACHABLE, "another program answers at %s",
			 address_text(&meeting->peer));
	test_end.reply->connect_us = (clock_now() - meeting->began) * MICROSECONDS;
	check_greeting(data->private_data, ACCEPTANCE);
}

static void take_event(struct meeting *meeting, const DAT_EVENT *event)
{
	if (event->event_number == DAT_CONNECTION_REQUEST_EVENT)
		answer(meeting, event->event_data.cr_arrival_event_data.cr_handle);
	else if (event->event_data.connect_event_data.ep_handle != meeting->caller)
		meeting->is_answered |= event->event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
	else if (!meeting->outcome)
		take_outcome(meeting, event);
}

static uint32_t port_on_wire(uint32_t qualifier)
{
	bool is_scm = adapter_attribute_is(&test_end.adapter, "DAT_IB_PROVIDER_NAME", "SCM");

	return is_scm ? (uint16_t)(qualifier + SCM_PORT_OFFSET) : qualifier;
}

/* Our library says how far a connect came. For any other, the kernel knows of routes and ARP. */
static enum connect_stage stage_reached(const struct meeting *meeting)
{
	const struct route_ends ends = { .source = test_end.adapter.address.sin_addr,
					 .peer = meeting->peer.ipv4.sin_addr };

	for (enum connect_stage stage = 0; stage < CONNECT_STAGES; stage++)
		if (end_library_said(stage_words(stage).reason))
			return stage;
	return address_is_port(&meeting->peer) ? STAGE_MAILBOX : route_stage(&ends, STAGE_ANSWER);
}

static noreturn void explain_call(const struct meeting *meeting)
{
	const uint32_t port = port_on_wire(test_end.order.peer.port);
	const enum connect_stage stage = stage_reached(meeting);
	const struct stage_words words = stage_words(stage);

	if (stage <= STAGE_PATH)
		end_with(KIND_UNREACHABLE, "%s: %s", words.name, words.reason);
	if (meeting->outcome == DAT_CONNECTION_EVENT_PEER_REJECTED)
		end_with(KIND_UNREACHABLE, "another program answers at %s",
			 address_text(&meeting->peer));
	if (meeting->outcome == DAT_CONNECTION_EVENT_NON_PEER_REJECTED || stage == STAGE_BARRED)
		end_with(KIND_BLOCKED, "connects to port %u are refused on the way", port);
	if (test_end.order.peer.port != test_end.order.port)
		end_with(KIND_BLOCKED,
			 "%s on port %u, which stands in for %u because that is in use", words.name,
			 port, port_on_wire(test_end.order.port));
	end_with(KIND_BLOCKED, "%s on port %u", words.name, port);
}

/* On iWARP a reject can look like a refusal, so there only the client knows if the call came. */
static bool has_call_passed(const struct meeting *meeting)
{
	if (!test_end.order.is_server)
		return meeting->outcome == DAT_CONNECTION_EVENT_ESTABLISHED;
	return meeting->outcome == DAT_CONNECTION_EVENT_PEER_REJECTED ||
	       (meeting->outcome == DAT_CONNECTION_EVENT_NON_PEER_REJECTED && meeting->is_answered);
}

DAT_EP_HANDLE meeting_hold(void)
{
	struct meeting meeting = { .peer = address_at(&test_end.order.peer) };
	const double deadline = clock_now() + test_end.order.patience + GRACE_SECONDS;
	DAT_EVENT event;

	end_step(STEP_CALL);
	call(&meeting);
	while ((!meeting.outcome || !meeting.is_answered) && clock_now() < deadline) {
		int taken = wait_briefly(on_dat_connection_evd(), GRACE_SECONDS / 10, &event);

		end_require(taken >= 0);
		if (taken)
			take_event(&meeting, &event);
	}
	if (!has_call_passed(&meeting))
		explain_call(&meeting);
	end_step(STEP_ANSWER);
	if (!meeting.is_answered)
		end_with(KIND_BLOCKED, "connects to port %u are refused on the way",
			 port_on_wire(test_end.reply->place.port));
	return test_end.order.is_server ? meeting.callee : meeting.caller;
}
