/* Connects, accepts and transfers that do not move. */
#include <string.h>

#include "tools/datinfo/process/finding.h"
#include "util/stage.h"

enum {
	/* A device shows nothing until a request completes, so a long one is given time. */
	SLOWEST_BYTES_PER_MS = 128
};

static bool has_lasted(json_object *row, const char *key, uint64_t watch_ms)
{
	return has(row, key) && number_in(row, key) >= watch_ms;
}

static struct words time_in(json_object *row, const char *key)
{
	return time_words(number_in(row, key));
}

/* While connections are being made, a handshake may only be waiting its turn. */
static bool has_new_connection(json_object *adapter, uint64_t watch_ms)
{
	for_each_row(ep, adapter, "endpoints")
		if (!strcmp(text_in(ep, "state"), "CONNECTED") &&
		    !has_lasted(ep, "state_ms", watch_ms))
			return true;
	return false;
}

static void check_request(struct subject request, uint64_t watch_ms, bool is_likely)
{
	json_object *row = request.row;

	if (has_lasted(row, "age_ms", watch_ms))
		finding_add(
			FINDING_REQUEST_NOT_ACCEPTED, is_likely, request,
			"A request from %s to port %s came to EVD %s %s ago, and has had no answer.",
			peer_words(row).text, text_in(row, "port"), text_in(row, "evd"),
			time_in(row, "age_ms").text);
}

static void check_handshake(struct subject ep, uint64_t watch_ms, bool is_likely)
{
	json_object *row = ep.row;
	bool has_arrived = !strcmp(text_in(row, "connect_stage"), stage_words(STAGE_ACCEPT).name);

	if (has_lasted(row, "connecting_ms", watch_ms))
		finding_add(has_arrived ? FINDING_CONNECT_NOT_ACCEPTED : FINDING_CONNECT_STUCK,
			    is_likely, ep,
			    "Endpoint %s has been connecting to %s for %s, with %s: %s.",
			    text_in(row, "number"), peer_words(row).text,
			    time_in(row, "connecting_ms").text, text_in(row, "connect_stage"),
			    text_in(row, "connect_stage_reason"));
	if (!strcmp(text_in(row, "state"), "COMPLETION_PENDING") && !flag_in(row, "datagram") &&
	    has_lasted(row, "state_ms", watch_ms))
		finding_add(FINDING_ACCEPT_STUCK, is_likely, ep,
			    "Endpoint %s accepted %s %s ago, and the caller has not confirmed it.",
			    text_in(row, "number"), peer_words(row).text,
			    time_in(row, "state_ms").text);
}

static void check_arrivals(struct subject ep, uint64_t watch_ms)
{
	json_object *row = ep.row;

	if (has_lasted(row, "peer_send_waiting_ms", watch_ms))
		finding_add(FINDING_NO_RECEIVE_POSTED, true, ep,
			    "A send from %s has waited at least %s at endpoint %s, %s.",
			    peer_words(row).text, time_in(row, "peer_send_waiting_ms").text,
			    text_in(row, "number"),
			    has(row, "srq")
				    ? words("whose SRQ %s is empty", text_in(row, "srq")).text
				    : "which has no receive");
}

static void add_stall(enum finding_kind kind, bool is_likely, struct subject ep, const char *why)
{
	json_object *row = ep.row;

	finding_add(kind, is_likely, ep,
		    "Endpoint %s's %s of %s%s has not moved for at least %s. %s",
		    text_in(row, "number"), text_in(row, "oldest_request"),
		    count_words(number_in(row, "oldest_request_bytes"), "byte").text,
		    has(row, "peer") ? words(", with %s,", peer_words(row).text).text : "",
		    time_in(row, "oldest_request_still_ms").text, why);
}

static bool takes_receive(json_object *row)
{
	const char *operation = text_in(row, "oldest_request");

	return !flag_in(row, "datagram") &&
	       (!strcmp(operation, "send") || !strcmp(operation, "write with immediate data"));
}

static void check_requests_on_device(struct subject ep, uint64_t watch_ms)
{
	uint64_t allowance = number_in(ep.row, "oldest_request_bytes") / SLOWEST_BYTES_PER_MS;
	/* The watch itself is ample for what fits in a tenth of it. */
	bool is_overdue = allowance <= watch_ms / 10 ||
			  has_lasted(ep.row, "oldest_request_still_ms", watch_ms + allowance);

	if (!is_overdue)
		add_stall(
			takes_receive(ep.row) ? FINDING_SEND_WITHOUT_RECEIVE
					      : FINDING_REQUEST_STALLED,
			false, ep,
			"The device shows nothing until it completes, so the link may only be slow.");
	else if (takes_receive(ep.row))
		add_stall(
			FINDING_SEND_WITHOUT_RECEIVE, true, ep,
			"The device does not say why: either the peer has no receive, or packets are being lost.");
	else
		add_stall(FINDING_REQUEST_STALLED, true, ep, "The peer does not answer it.");
}

static void check_requests(struct subject ep, uint64_t watch_ms)
{
	uint64_t retransmissions = number_in(ep.row, "retransmissions");

	if (!has_lasted(ep.row, "oldest_request_still_ms", watch_ms))
		return;
	if (!has(ep.row, "send_waits_for_receive"))
		check_requests_on_device(ep, watch_ms);
	else if (flag_in(ep.row, "send_waits_for_receive"))
		add_stall(FINDING_SEND_WITHOUT_RECEIVE, true, ep,
			  "The peer's host has it, but its program has no receive or is stopped.");
	else if (retransmissions)
		add_stall(FINDING_REQUEST_STALLED, true, ep,
			  words("TCP has had no answer to %s.",
				count_words(retransmissions, "retransmission").text)
				  .text);
	else
		add_stall(FINDING_REQUEST_STALLED, true, ep,
			  "The peer's program takes no data, so it is probably stopped.");
}

static void check_adapter(json_object *adapter, size_t number, uint64_t watch_ms)
{
	bool is_at_standstill = !has_new_connection(adapter, watch_ms);

	if (flag_in(adapter, "has_failed"))
		finding_add(FINDING_ADAPTER_FAILED, true, (struct subject){ .adapter = number },
			    "%s has failed, and all its connections have ended.",
			    text_in(adapter, "name"));
	for_each_row(row, adapter, "connection_requests")
		check_request((struct subject){ number, "connection_request", row }, watch_ms,
			      is_at_standstill);
	for_each_row(row, adapter, "endpoints") {
		struct subject ep = { number, "endpoint", row };

		check_handshake(ep, watch_ms, is_at_standstill);
		check_arrivals(ep, watch_ms);
		check_requests(ep, watch_ms);
	}
}

void diagnose_connections(uint64_t watch_ms)
{
	for (size_t i = 0; i < count_in(document, "adapters"); i++)
		check_adapter(row_in(document, "adapters", i), i + 1, watch_ms);
}
