/* What the consumer and the transport have done in a schedule, and so what the core owes them. */
#ifndef TEST_UNIT_CORE_SIM_MODEL_H
#define TEST_UNIT_CORE_SIM_MODEL_H

#include "test/unit/core/scripted.h"
#include "test/unit/core/sim/machine.h"

enum {
	MAX_STEPS = 200, /* the moves in a schedule, and so a bound on all that they make */
	SEATS = 3,       /* endpoints alive at once */
	EVDS = 2,
	PORTS = 2,
	DEPTH = 4,
	DRAIN_SECONDS = 7,
	MAX_QUIET_SLEEPS = 64, /* enough for a graceful disconnect to stall */
};

enum direction {
	REQUESTS,
	RECEIVES,
	DIRECTIONS
};

struct operation {
	uint64_t cookie;
	uint32_t attempt;                 /* the number of the one that it belongs to */
	DAT_DTO_COMPLETION_STATUS status; /* as the transport said in time, or else flushed */
	uint32_t length;
	bool is_suppressed;
	bool is_with_transport; /* or will be, once there is a connection */
	bool follows_ending;
};

/* The operations of one queue in the order posted, or an SRQ's in the order taken. */
struct stream {
	DAT_EVD_HANDLE evd; /* NULL if the consumer wants no events */
	uint32_t count;
	uint32_t finished;        /* by the events so far */
	uint32_t next_to_succeed; /* the first attempt in which none of them has failed */
	struct operation *operations;
};

/* A connect or an accept. These fields no longer change once it has ended. */
struct attempt {
	struct transport_ep *transport;
	uint64_t deadline;
	uint64_t moved_at; /* when its requests last moved, or it began to drain */
	bool is_active;
	bool is_up;
	bool is_draining;
	bool has_early_data;
	bool has_failure;      /* a transfer failed in a way that breaks the connection */
	bool core_has_failure; /* and the core cannot have missed it */
	bool had_repeat;       /* of a completion */
	bool was_announced;
	DAT_EVENT_NUMBER ending; /* 0 until then */
};

struct endpoint {
	DAT_EP_HANDLE handle;
	DAT_EVD_HANDLE connect_evd;
	bool shares_receives;
	bool is_providers;
	bool has_had_watermark;
	uint32_t resets; /* and so the number of the present or the next attempt */
	uint32_t attempt_count;
	uint32_t endings; /* by the events so far */
	struct attempt *attempts;
	struct stream streams[DIRECTIONS];
};

struct world {
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_CNO_HANDLE cno;
	DAT_EVD_HANDLE evds[EVDS];
	DAT_HANDLE points[PORTS];
	bool is_reserved[PORTS];
	bool has_failed;

	DAT_SRQ_HANDLE srq;
	uint64_t buffers_posted;
	uint64_t buffers_taken;

	uint32_t requests_due; /* admitted, and not yet dequeued */
	uint32_t request_count;
	DAT_CR_HANDLE requests[MAX_STEPS];

	struct endpoint *seats[SEATS];
	uint32_t endpoint_count; /* freed ones too, since their events may still be queued */
};

/* How often each outcome came, in all the schedules together. */
enum outcome {
	SEEN_ESTABLISHED,
	SEEN_ASSUMED,
	SEEN_REJECTED,
	SEEN_REFUSED,
	SEEN_UNREACHABLE,
	SEEN_TIMED_OUT,
	SEEN_ACCEPT_ERROR,
	SEEN_DISCONNECTED,
	SEEN_DRAINED,
	SEEN_STALLED,
	SEEN_BROKEN,
	SEEN_SUCCESS,
	SEEN_SHARED,
	SEEN_FLUSH,
	SEEN_FAILURE,
	SEEN_REPEAT,
	SEEN_SUCCESS_AFTER_REPEAT,
	OUTCOMES
};

extern struct world world;
extern uint64_t outcomes[OUTCOMES];

/* ---- rules.c ---- */

struct endpoint *model_add_endpoint(DAT_EP_HANDLE handle);
struct endpoint *model_find_endpoint(DAT_EP_HANDLE handle);
struct operation *model_add_operation(struct endpoint *endpoint, enum direction direction,
				      uint64_t cookie);

/* The endpoint's attempt since its last reset, or NULL. open_attempt ignores one that has ended. */
struct attempt *present_attempt(const struct endpoint *endpoint);
struct attempt *open_attempt(const struct endpoint *endpoint);

/* Notes what the core has done of its own accord, which must have had a cause. */
void check_progress(void);
/* The control loop sleeps, so it must have left nothing undone. */
void check_nothing_is_due(void);
void check_event(const DAT_EVENT *event);
/* Every endpoint is freed and every EVD empty. */
void check_nothing_is_owed(void);

/* ---- Moves. Each gets a seat, which is taken unless the move says that it need not be. ---- */

struct move {
	const char *name;
	void (*make)(struct endpoint **seat);
	uint32_t weight;
	bool needs_endpoint;
};

/* Each list ends with a null name. */
extern const struct move consumer_moves[];
extern const struct move transport_moves[];

/* ---- consumer.c ---- */

void consumer_open(void);
/* An orderly close frees each object and checks the events that are owed. The other frees none. */
void consumer_close(bool is_orderly);

/* ---- simulation.c ---- */

/* False if the schedule has no step left. */
bool make_consumer_move(void);

#endif
