/*
 * Endpoints. The EP's lock guards posting; the state and the configuration change only under
 * both it and the control lock, so either is enough to read them.
 */
#ifndef DAPL_CORE_EP_H
#define DAPL_CORE_EP_H

#include "dapl/core/drain.h"
#include "dapl/core/ep_state.h"
#include "dapl/core/memory.h"
#include "dapl/core/work.h"

#define COMPLETION_FLAGS ((uint32_t)DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG * 2 - 1)

/* What the consumer chose. Any of the objects may be NULL. */
struct ep_config {
	struct pz *pz;
	struct evd *receive_evd;
	struct evd *request_evd;
	struct evd_ref connect_evd; /* it may be another IA's, as OFA DAPL allows */
	struct srq *srq;
	DAT_EP_ATTR attributes;
	DAT_COMM comm;
};

struct ep {
	struct object object;
	struct transport_ep *transport; /* NULL until there is a PZ, and after a reset */
	/* The adapter's limits. Those in the attributes are not enforced: programs leave them 0. */
	uint32_t max_message_size;
	uint32_t max_rdma_size;
	struct work_queue requests;
	struct work_queue receives;
	uint64_t counters[DCNT_EP_ALL_COUNTERS]; /* the receive EVD's lock guards DCNT_EP_RECV* */
	DAT_EP_STATE state;
	struct ep_config config;

	/* Receives stay here until a connect or accept, so that dat_ep_modify can move them. */
	DAT_LMR_TRIPLET *early_segments;

	/* The connection. Under the control lock. */
	struct transport_address peer;
	DAT_PORT_QUAL local_port;
	DAT_NAMED_ATTR path; /* for dat_ep_query, of its latest connection */
	struct loop_timer connect_timeout;
	struct drain drain;
	uint64_t private_data[TRANSPORT_MAX_PRIVATE_DATA / sizeof(uint64_t)];

	/* What the data path has noticed, for the loop to act on. */
	atomic_uint alerts;
	atomic_bool is_ending; /* the flushes that follow are not failures */
	_Atomic DAT_DTO_COMPLETION_STATUS first_failure;
	struct loop_task alert_task;

	/* With an SRQ. The counts are under the receive EVD's lock. */
	struct list srq_link;
	bool watches_receives;
	uint32_t held;
	uint32_t soft_watermark;
	uint32_t hard_watermark;

	/* For the trace. Under the control lock. */
	uint64_t trace_number;
	struct trace_call call;

	/* A datagram endpoint's look-ups, and the handles that they gave. Under the control lock.
	 */
	struct {
		struct list unfinished;
		struct list finished;
		struct id_table contexts;
		struct list handles;
	} ud;

	/* For datinfo. Under the control lock. */
	uint64_t state_since;
	struct {
		struct stillness traffic, oldest_request, arrivals;
	} still;
};

static inline bool ep_config_is_datagram(const struct ep_config *config)
{
	return config->attributes.service_type == (DAT_SERVICE_TYPE)DAT_IB_SERVICE_TYPE_UD;
}

static inline bool ep_is_datagram(const struct ep *ep)
{
	return ep_config_is_datagram(&ep->config);
}

static inline void ep_lock(struct ep *ep)
{
	lock_take(&ep->object.lock, RANK_POSTING);
}

static inline void ep_unlock(struct ep *ep)
{
	lock_drop(&ep->object.lock);
}

/* Whether the state table lets the consumer do this now. */
static inline DAT_RETURN ep_permits(const struct ep *ep, enum ep_input input)
{
	return ep_rule(ep->state, input)->allowed ? DAT_SUCCESS
						  : bad_state(ep_state_subtype(ep->state));
}

/* ---- Under the control lock ---- */

void ep_default_config(const struct ia *ia, struct ep_config *config);
DAT_RETURN ep_create(struct ia *ia, const struct ep_config *config, struct ep **created);
/* For an endpoint that has no connection. Its receives complete as flushed. */
void ep_flush_and_destroy(struct ep *ep);
/* Flushes nothing and announces nothing. */
void ep_destroy(struct object *object);
/* The same, for a closing IA, whose endpoints may be in any state. */
void ep_abandon(struct object *object);

/* Makes the state change that the table gives, where no connection begins or ends. */
void ep_step(struct ep *ep, enum ep_input input);

/* ---- Under the EP's lock too ---- */

/* Makes the state change that the table gives. The caller does all that goes with it. */
void ep_advance(struct ep *ep, enum ep_input input, const struct trace_note *note);
/* For a datagram endpoint at work, whose look-ups stand for it in the trace. */
void ep_enter_state(struct ep *ep, DAT_EP_STATE state);

/* Replaces the configuration, keeping the receives that are posted. */
DAT_RETURN ep_configure(struct ep *ep, const struct ep_config *config);
void ep_unconfigure(struct ep *ep);

/* Makes the transport's endpoint unless it is there. The EP must have a PZ. */
int ep_open_transport(struct ep *ep);
/* The queues must have been flushed or taken back, so that they ignore late completions. */
void ep_close_transport(struct ep *ep);

bool ep_allocate_early_segments(const struct work_queue *receives, DAT_LMR_TRIPLET **segments);

/* Where a receive that awaits the connection keeps its segments. */
static inline DAT_LMR_TRIPLET *ep_early_segments(const struct ep *ep, const struct work *work)
{
	return &ep->early_segments[(size_t)(work - ep->receives.ring) * ep->receives.max_segments];
}

#endif
