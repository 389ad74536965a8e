/* The endpoint state table: what each call, and each transport event, does in each state. */
#ifndef DAPL_CORE_EP_STATE_H
#define DAPL_CORE_EP_STATE_H

#include <dat2/udat.h>
#include <stdbool.h>

enum ep_input {
	/* From the consumer. */
	EP_CONNECT,
	EP_RESERVE,
	EP_UNRESERVE,
	EP_ACCEPT,
	EP_ACCEPT_OWN, /* on the endpoint that came with the request */
	EP_REJECT,
	EP_DISCONNECT_GRACEFUL,
	EP_DISCONNECT_ABRUPT,
	EP_RESET,
	EP_MODIFY,
	EP_FREE,
	EP_POST_REQUEST,
	EP_CLOSE_ADAPTER,
	/* From the transport and the clock. */
	EP_CALLED,
	EP_ESTABLISHED,
	EP_DRAINED,
	EP_STALLED,
	EP_REJECTED,
	EP_REFUSED,
	EP_UNREACHABLE,
	EP_TIMED_OUT,
	EP_CLOSED,
	EP_BROKEN,
	EP_FOUND, /* only for a datagram endpoint's look-up */
	EP_INPUTS
};

#define EP_STATES (DAT_EP_STATE_COMPLETION_PENDING + 1)

struct ep_rule {
	bool allowed; /* if not, a call is refused and a transport event is ignored */
	DAT_EP_STATE next;
	DAT_EVENT_NUMBER event; /* for the connect EVD, or 0 */
};

const struct ep_rule *ep_rule(DAT_EP_STATE state, enum ep_input input);

/* The subtype with which a call is refused in this state. */
DAT_RETURN_SUBTYPE ep_state_subtype(DAT_EP_STATE state);

/* These names are part of the trace's format. */
const char *ep_state_name(DAT_EP_STATE state);
const char *ep_input_name(enum ep_input input);
/* NULL unless it is a connection event or a request's. */
const char *ep_event_name(DAT_EVENT_NUMBER event);

#endif
