#include "tools/lib/call.h"

#include "tools/lib/report.h"
#include "tools/lib/stall.h"
#include "tools/lib/timing.h"

#include <stdio.h>

static _Thread_local double call_began;

bool call_succeeded(const char *function, DAT_RETURN code)
{
	return code == DAT_SUCCESS || fail("%s failed: %s", function, return_words(code));
}

void call_begin(void)
{
	call_began = clock_now();
}

DAT_RETURN call_end(const char *label, DAT_RETURN code)
{
	if (code == DAT_SUCCESS)
		timing_note(label, call_began);
	return code;
}

const char *return_words(DAT_RETURN code)
{
	static _Thread_local char words[128];
	const char *type, *subtype;

	if (dat_strerror(code, &type, &subtype) != DAT_SUCCESS)
		snprintf(words, sizeof(words), "code %#x", code);
	else if (DAT_GET_SUBTYPE(code) == DAT_NO_SUBTYPE)
		snprintf(words, sizeof(words), "%s", type);
	else
		snprintf(words, sizeof(words), "%s, %s", type, subtype);
	return words;
}

static const char *joined(const char *start, const char *rest)
{
	static _Thread_local char words[sizeof(report_failure()->message)];

	snprintf(words, sizeof(words), "%s%s", start, rest);
	return words;
}

/* The event does not say why a connection ended. A stall before it points to the network. */
static const char *ending(const char *sudden, const char *after_stall)
{
	const char *stall = stall_ending_words();

	return stall[0] ? joined(after_stall, stall) : sudden;
}

const char *event_words(DAT_EVENT_NUMBER number)
{
	switch ((int)number) {
	case DAT_DTO_COMPLETION_EVENT:
	case DAT_IB_DTO_EVENT:
		return "a transfer completed";
	case DAT_CONNECTION_REQUEST_EVENT:
		return "a connection request arrived";
	case DAT_CONNECTION_EVENT_ESTABLISHED:
		return "the connection was accepted (ESTABLISHED)";
	case DAT_CONNECTION_EVENT_PEER_REJECTED:
		return "the peer rejected the connection (PEER_REJECTED)";
	case DAT_CONNECTION_EVENT_NON_PEER_REJECTED:
		return joined("the connection was refused (NON_PEER_REJECTED)", stall_call_words());
	case DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR:
		return "the accept did not complete: the peer left, or its answer was lost (ACCEPT_COMPLETION_ERROR)";
	case DAT_CONNECTION_EVENT_DISCONNECTED:
		return ending("the peer disconnected or died (DISCONNECTED)",
			      "the connection was lost (DISCONNECTED)");
	case DAT_CONNECTION_EVENT_BROKEN:
		return joined("the connection to the peer broke (BROKEN)", stall_ending_words());
	case DAT_CONNECTION_EVENT_TIMED_OUT:
		return joined("no answer came in time (TIMED_OUT)", stall_call_words());
	case DAT_CONNECTION_EVENT_UNREACHABLE:
		return joined("the peer cannot be reached (UNREACHABLE)", stall_call_words());
	case DAT_IB_UD_CONNECTION_REQUEST_EVENT:
		return "a request from a UD endpoint arrived";
	case DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED:
		return "the look-up was accepted (UD_CONNECTION_EVENT_ESTABLISHED)";
	case DAT_IB_UD_CONNECTION_REJECT_EVENT:
		return "the look-up was rejected or refused (UD_CONNECTION_REJECT_EVENT)";
	case DAT_IB_UD_CONNECTION_ERROR_EVENT:
		return joined("the look-up failed (UD_CONNECTION_ERROR_EVENT)", stall_call_words());
	case DAT_ASYNC_ERROR_EVD_OVERFLOW:
		return "an event queue overflowed (EVD_OVERFLOW)";
	case DAT_ASYNC_ERROR_IA_CATASTROPHIC:
		return "the adapter failed (IA_CATASTROPHIC)";
	case DAT_ASYNC_ERROR_EP_BROKEN:
		return "an endpoint stopped (EP_BROKEN)";
	default:
		return "an event of an unexpected kind arrived";
	}
}

const char *completion_words(DAT_DTO_COMPLETION_STATUS status)
{
	switch (status) {
	case DAT_DTO_SUCCESS:
		return "success";
	case DAT_DTO_ERR_FLUSHED:
		return ending(
			"the connection was lost: the peer disconnected or died, or a transfer failed (FLUSHED)",
			"the connection was lost (FLUSHED)");
	case DAT_DTO_ERR_LOCAL_LENGTH:
		return "the message is longer than the receive; has the peer other options? (LOCAL_LENGTH)";
	case DAT_DTO_ERR_LOCAL_EP:
		return "the endpoint refused the operation (LOCAL_EP)";
	case DAT_DTO_ERR_LOCAL_PROTECTION:
		return "local memory is not registered for this use (LOCAL_PROTECTION)";
	case DAT_DTO_ERR_BAD_RESPONSE:
		return "the peer's response was malformed (BAD_RESPONSE)";
	case DAT_DTO_ERR_REMOTE_ACCESS:
		return "the peer refused access to its memory (REMOTE_ACCESS)";
	case DAT_DTO_ERR_REMOTE_RESPONDER:
		return "the peer could not carry out the operation (REMOTE_RESPONDER)";
	case DAT_DTO_ERR_TRANSPORT:
		return joined("the connection was lost: no retry was acknowledged (TRANSPORT)",
			      stall_ending_words());
	case DAT_DTO_ERR_RECEIVER_NOT_READY:
		return "the peer had no receive posted (RECEIVER_NOT_READY)";
	default:
		return "the provider reported an error";
	}
}
