/*
 * A transport that moves nothing and does only what a test tells it, for the faults and orderings
 * that no device produces on demand.
 */
#ifndef TEST_UNIT_CORE_SCRIPTED_H
#define TEST_UNIT_CORE_SCRIPTED_H

#include "dapl/transport.h"

#define SCRIPTED_DEPTH 8
#define SCRIPTED_MESSAGE (1U << 30)
#define SCRIPTED_MTU 1024
#define SCRIPTED_RDMA (1U << 31)

/* Set before scripted_open. */
struct script {
	bool reports_when_polled;
	bool flushes_before_close;
	bool has_datagrams;
	bool shows_refused_lookup_as_reject;
	bool calls_are_lookups;
	bool is_late;            /* polls find nothing yet */
	uint32_t srq_room;       /* unless 0, an SRQ never holds more */
	int calls_until_failure; /* the call that brings this to 0 fails with ENOMEM */

	const char *cause; /* of the endings that scripted_end reports */
	enum connect_stage stage;

	int live_objects;
	int destinations;
	struct transport_lookup *last_lookup; /* to be begun */
	int refusals;
	int catch_ups;
	int assumptions; /* calls of transport_assume_established */
};

extern struct script script;

/* What has been posted and not yet completed, oldest first. */
struct posted {
	transport_token tokens[SCRIPTED_DEPTH];
	uint32_t count;

	struct transport_completion last; /* to complete */
	struct transport_ep *last_ep;     /* NULL if there was none, or its endpoint is gone */
};

struct transport_ep {
	struct list link;
	struct transport_ep_config config;
	struct posted requests;
	struct posted receives;
	_Atomic uint64_t progress;
	bool has_begun;
	bool is_assumed; /* to be established */
	atomic_bool has_ended;
	bool ended_broken;
};

DAT_RETURN scripted_open(DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia);

/* Counts a call that can fail, and says whether this one is to. */
bool scripted_fails_now(void);

bool scripted_is_listening(uint16_t port);

/* NULL if the endpoint has none just now. */
struct transport_ep *scripted_ep(DAT_EP_HANDLE ep);

/* Where this endpoint's receives come from: its own queue or its SRQ. */
struct posted *scripted_receives(struct transport_ep *ep);

/* Completes the operation at `index`. The core's thread may not have seen it on return. */
void scripted_complete(struct transport_ep *ep, struct posted *queue, uint32_t index,
		       struct transport_completion outcome);

/* Reports the queue's last completion again, as siw can. False if this endpoint has none there. */
bool scripted_repeat(struct transport_ep *ep, struct posted *queue);

/* Each returns once the core has acted. */
bool scripted_call(uint16_t port); /* false if the caller was turned away */
void scripted_establish(struct transport_ep *ep);
void scripted_end(struct transport_ep *ep, enum transport_ending ending);
void scripted_find(struct transport_lookup *lookup, const char *data);
void scripted_fail(struct transport_lookup *lookup, enum transport_ending ending, const char *data);
void scripted_lose_adapter(void);

/* For a test that has kept the core's thread from starting: takes one turn in its place. */
void scripted_turn(void);

/* Returns once the core's thread has done all that is due. */
void scripted_settle(void);

#endif
