/* An endpoint's connection, from the connect or accept to its one ending. */
#ifndef DAPL_CORE_CONNECTION_H
#define DAPL_CORE_CONNECTION_H

#include "dapl/core/ep.h"

enum {
	CONNECTION_CAUSE_SIZE = 256
};

enum connection_alert {
	ALERT_EARLY_DATA = 1 << 0,
	ALERT_FAILURE = 1 << 1,
	ALERT_DRAINED = 1 << 2,
	ALERT_SOFT_WATERMARK = 1 << 3,
	ALERT_HARD_WATERMARK = 1 << 4,
};

/* Has the control thread act on what the data path noticed. May be called under any lock. */
void connection_alert(struct ep *ep, enum connection_alert alert);
void connection_alert_failure(struct ep *ep, DAT_DTO_COMPLETION_STATUS status);

/* Whether one is being made, is up, or is draining; or a datagram endpoint is at work. */
static inline bool connection_exists(const struct ep *ep)
{
	return ep_rule(ep->state, EP_BROKEN)->allowed;
}

/* ---- Under the control lock ---- */

struct private_data {
	const void *bytes;
	uint32_t size;
};

/* Checks the size and the pointer, which are arguments `position` and the next. */
DAT_RETURN private_data_check(DAT_COUNT size, const void *bytes, uint32_t limit,
			      unsigned int position, struct private_data *data);

/* ep_permits for a connect or an accept, of which a datagram endpoint may make any number. */
DAT_RETURN connection_permits(const struct ep *ep, enum ep_input input);

/* Whether the endpoint has what a connection needs, its state aside. */
DAT_RETURN connection_check_ready(const struct ep *ep);

/* Accepts `caller`, or connects if that is NULL. A failure leaves the endpoint as it was. */
DAT_RETURN connection_begin(struct ep *ep, enum ep_input input, const struct trace_call *call,
			    struct transport_caller *caller, struct private_data data);

/* `input` must be one that ends a connection in this state. */
void connection_end(struct ep *ep, enum ep_input input);

/* The same, when a time has run out. It logs the cause. */
void connection_give_up(struct ep *ep, enum ep_input input, const char *cause);

/* Records that the adapter is closing under the endpoint, which gets no event. */
void connection_abandon(struct ep *ep);

/* Cancels the timers and the watch that a connection may have. */
void connection_stop_watching(struct ep *ep);

/* ---- What look-ups share with connections. Under the control lock. ---- */

/* Under the EP's lock too. Gives the transport the receives, and holds back their completions. */
int connection_prepare(struct ep *ep);
/* Undoes that, whether or not it succeeded. */
void connection_unprepare(struct ep *ep);

enum ep_input connection_input_of(enum transport_ending ending);
void connection_count_ending(struct ia *ia, enum ep_input input);
/* As "no accept within the timeout: the peer's host has...". `detail` may be NULL. */
const char *connection_describe_stage(enum connect_stage stage, const char *when,
				      const char *detail, char text[static CONNECTION_CAUSE_SIZE]);
void connection_log_failure(const struct ia *ia, DAT_EP_STATE state,
			    const struct transport_address *peer, const char *cause);

#endif
