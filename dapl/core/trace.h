/*
 * The connection trace that DAPL_TRACE asks for; datinfo(1) gives its format. Each open adapter
 * has its own descriptor and numbers, under its control lock, so a fork needs no care.
 */
#ifndef DAPL_CORE_TRACE_H
#define DAPL_CORE_TRACE_H

#include <stdint.h>

#include "dapl/core/ep_state.h"
#include "dapl/transport.h"

#define TRACE_VERSION 1

struct ep;
struct ia;

/* An adapter's trace. All zeroes is off. */
struct trace {
	bool is_on;
	int fd;
	uint64_t session; /* random, since hosts and containers repeat process ids */
	uint64_t records, endpoints, connections;
	char adapter[DAT_NAME_MAX_LENGTH];
};

/* The connect, ours or a peer's, that a request or an endpoint belongs to. Zeroes are none. */
struct trace_call {
	uint64_t number; /* counted by `connections` above */
	bool is_active;
	bool is_datagram;
	struct transport_address peer;
	DAT_PORT_QUAL local_port; /* on the passive side, the one that was called */
	uint64_t began;           /* on the active side, by clock_now */
};

/* What a record says beyond the step itself. */
struct trace_note {
	uint64_t time_us; /* 0 for now */
	uint32_t private_data_size;
	const char *detail;
	const char *path; /* only when a connection is established */
};

/* The steps of a connection request that has no endpoint yet. */
enum trace_request_step {
	TRACE_ARRIVED,
	TRACE_HANDED_OFF,
	TRACE_REJECTED,
	TRACE_TURNED_AWAY,
	TRACE_REQUEST_STEPS
};

static inline const char *trace_request_step_name(enum trace_request_step step)
{
	static const char *const names[TRACE_REQUEST_STEPS] = { "request arrived", "handoff",
								"reject", "turned away" };

	return names[step];
}

/* The event that goes with it, or 0. */
static inline DAT_EVENT_NUMBER trace_request_event(enum trace_request_step step)
{
	return step == TRACE_ARRIVED || step == TRACE_HANDED_OFF ? DAT_CONNECTION_REQUEST_EVENT : 0;
}

/* A file that cannot be written gets a warning, and the adapter works without it. */
void trace_open(struct trace *trace, const char *adapter);
void trace_close(struct trace *trace);

/* Take this before telling the peer, or the peer's record could have an earlier time than ours. */
struct trace_note trace_note_now(const struct trace *trace, uint32_t private_data_size);

/* Records what the table makes of `input`, before the state changes. The note may be NULL. */
void trace_endpoint(struct ep *ep, enum ep_input input, const struct trace_note *note);

/* Likewise for a look-up, which has an endpoint's number of its own. That is given if it is 0. */
void trace_step(struct ia *ia, uint64_t *number, const struct trace_call *call, DAT_EP_STATE state,
		enum ep_input input, const struct trace_note *note);

void trace_request(struct ia *ia, const struct trace_call *call, enum trace_request_step step,
		   const struct trace_note *note);

#endif
