#include "test/unit/core/scripted.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dapl/core/ia.h"
#include "dapl/ip.h"
#include "util/thread.h"

enum {
	CQ_SIZE = 128,
	MANY = 1024,
	PORTS = 8,
	SETTLING_TURNS = 3
};

struct transport_cq {
	struct evd *owner;
	struct lock lock;
	struct transport_completion entries[CQ_SIZE];
	uint32_t count;
	int bell;
	bool armed;
};

struct transport_srq {
	struct posted receives;
};

struct transport_listener {
	uint16_t port;
};

struct transport_lookup {
	struct lookup *owner;
};

struct script script;

static struct ia *adapter_owner;
static struct list endpoints;
static struct service_point *listening[PORTS];

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance_data);

static _Noreturn void give_up(const char *why)
{
	fprintf(stderr, "# %s\n", why);
	abort();
}

bool scripted_fails_now(void)
{
	return script.calls_until_failure && !--script.calls_until_failure;
}

/* `slot` points to a pointer of any type. */
static int make(void *slot, size_t size)
{
	if (scripted_fails_now())
		return ENOMEM;
	void *made = calloc(1, size);

	if (!made)
		return ENOMEM;
	memcpy(slot, &made, sizeof(made));
	script.live_objects++;
	return 0;
}

static void unmake(void *made)
{
	script.live_objects--;
	free(made);
}

/* ---- What the core calls ---- */

int transport_open(const char *name, const char *instance_data, struct ia *owner, struct loop *loop,
		   struct transport_info *info, struct transport_adapter **adapter)
{
	(void)name, (void)instance_data, (void)loop;
	adapter_owner = owner;
	list_init(&endpoints);
	*info = (struct transport_info){
		.attributes = { .max_dto_per_ep = SCRIPTED_DEPTH,
				.max_recv_per_srq = SCRIPTED_DEPTH,
				.max_evd_qlen = MANY,
				.max_message_size = SCRIPTED_MESSAGE,
				.max_rdma_size = SCRIPTED_RDMA,
				.max_eps = MANY + 1,
				.max_evds = MANY + 2,
				.max_pzs = MANY + 3,
				.max_lmrs = MANY + 4,
				.max_srqs = MANY + 5,
				.max_rmrs = MANY,
				.max_iov_segments_per_dto = 4,
				.max_iov_segments_per_rdma_read = 4 },
		.address = ip_address((struct in_addr){ htonl(INADDR_LOOPBACK) }, 0),
		.has_immediate_data = true,
		.has_atomics = true,
		.has_invalidate = true,
		.has_datagrams = script.has_datagrams,
		.shows_refused_lookup_as_reject = script.shows_refused_lookup_as_reject,
		.mtu = SCRIPTED_MTU,
		.max_unpolled_requests = MANY,
		.flushes_before_close = script.flushes_before_close,
	};
	return make(adapter, 1);
}

bool transport_is_lingering(struct transport_adapter *adapter)
{
	(void)adapter;
	return false;
}

void transport_close(struct transport_adapter *adapter)
{
	unmake(adapter);
}

int transport_pz_create(struct transport_adapter *adapter, struct transport_pz **pz)
{
	(void)adapter;
	return make(pz, 1);
}

void transport_pz_destroy(struct transport_pz *pz)
{
	unmake(pz);
}

int transport_region_register(struct transport_pz *pz, void *address, uint64_t length,
			      DAT_MEM_PRIV_FLAGS rights, struct transport_keys *keys,
			      struct transport_region **region)
{
	static uint32_t last_key;

	(void)pz, (void)address, (void)length, (void)rights;
	keys->local = ++last_key;
	keys->remote = ++last_key;
	return make(region, 1);
}

int transport_region_deregister(struct transport_region *region)
{
	unmake(region);
	return 0;
}

int transport_window_create(struct transport_pz *pz, bool for_ep, struct transport_window **window)
{
	(void)pz, (void)for_ep;
	return make(window, 1);
}

void transport_window_destroy(struct transport_window *window)
{
	unmake(window);
}

int transport_cq_create(struct transport_adapter *adapter, struct evd *owner, uint32_t length,
			struct transport_cq **cq)
{
	(void)adapter, (void)length;
	int error = make(cq, sizeof(**cq));

	if (!error)
		**cq = (struct transport_cq){ .owner = owner, .bell = bell_open() };
	return error;
}

void transport_cq_destroy(struct transport_cq *cq)
{
	close(cq->bell);
	unmake(cq);
}

static bool take_oldest(struct transport_cq *cq, struct transport_completion *completion)
{
	lock_take(&cq->lock, RANK_TABLE);
	bool has_one = cq->count && !script.is_late;

	if (has_one) {
		*completion = cq->entries[0];
		memmove(cq->entries, cq->entries + 1, --cq->count * sizeof(*completion));
	}
	lock_drop(&cq->lock);
	return has_one;
}

void transport_cq_poll(struct transport_cq *cq, bool is_waiter)
{
	(void)is_waiter;
	for (struct transport_completion completion; take_oldest(cq, &completion);)
		core_complete_locked(cq->owner, &completion);
}

int transport_cq_arm(struct transport_cq *cq, bool is_waiter)
{
	(void)is_waiter;
	lock_take(&cq->lock, RANK_TABLE);
	cq->armed = true;
	lock_drop(&cq->lock);
	return script.reports_when_polled ? cq->bell : -1;
}

void transport_cq_disarm(struct transport_cq *cq, bool was_readable)
{
	if (was_readable)
		bell_clear(cq->bell);
}

void transport_catch_up(struct transport_adapter *adapter)
{
	(void)adapter;
	script.catch_ups++;
}

void transport_idle(struct transport_adapter *adapter, bool will_sleep)
{
	(void)adapter, (void)will_sleep;
}

static int post(struct posted *queue, uint32_t depth, transport_token token)
{
	if (scripted_fails_now())
		return ENOMEM;
	if (queue->count >= depth || queue->count == SCRIPTED_DEPTH)
		give_up("the core posted past a queue's depth");
	queue->tokens[queue->count++] = token;
	return 0;
}

int transport_srq_create(struct transport_pz *pz, uint32_t depth, uint32_t segments,
			 struct transport_srq **srq)
{
	(void)pz, (void)depth, (void)segments;
	return make(srq, sizeof(**srq));
}

int transport_srq_grow(struct transport_srq *srq, uint32_t *depth)
{
	(void)srq;
	if (script.srq_room)
		*depth = script.srq_room;
	return scripted_fails_now() ? ENOMEM : 0;
}

void transport_srq_destroy(struct transport_srq *srq)
{
	unmake(srq);
}

int transport_srq_post(struct transport_srq *srq, transport_token token,
		       const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	(void)segments, (void)count;
	return post(&srq->receives, script.srq_room ? script.srq_room : SCRIPTED_DEPTH, token);
}

int transport_ep_create(struct transport_adapter *adapter, const struct transport_ep_config *config,
			struct transport_ep **ep)
{
	(void)adapter;
	int error = make(ep, sizeof(**ep));

	if (!error) {
		(*ep)->config = *config;
		(*ep)->has_begun = config->is_datagram;
		list_append(&endpoints, &(*ep)->link);
	}
	return error;
}

void transport_ep_destroy(struct transport_ep *ep)
{
	struct transport_cq *cq = ep->config.receive_cq;

	lock_take(&cq->lock, RANK_TABLE);
	for (uint32_t i = 0; i < cq->count; i++)
		if (cq->entries[i].owner == ep->config.owner)
			cq->entries[i].owner = NULL;
	lock_drop(&cq->lock);
	if (scripted_receives(ep)->last_ep == ep)
		scripted_receives(ep)->last_ep = NULL;
	list_remove(&ep->link);
	unmake(ep);
}

int transport_post_request(struct transport_ep *ep, struct transport_request *request)
{
	if (!ep->has_begun || ep->has_ended)
		give_up("the core posted a request with no connection");
	return post(&ep->requests, ep->config.request_depth, request->token);
}

int transport_post_receive(struct transport_ep *ep, transport_token token,
			   const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	(void)segments, (void)count;
	return post(&ep->receives, ep->config.receive_depth, token);
}

bool transport_bytes_moved(struct transport_ep *ep, uint64_t *moved)
{
	if (!ep->has_begun || ep->has_ended)
		give_up("the core asked for the progress of an endpoint with no connection");
	*moved = ep->progress;
	return !script.reports_when_polled;
}

struct transport_insight transport_ep_insight(struct transport_ep *ep)
{
	if (!ep->has_begun || ep->has_ended)
		give_up("the core looked into an endpoint with no connection");
	return (struct transport_insight){ 0 };
}

bool transport_gave_up_on_peer(const struct transport_ep *ep)
{
	(void)ep;
	return false;
}

int transport_listen(struct transport_adapter *adapter, DAT_CONN_QUAL qualifier,
		     struct service_point *owner, struct transport_listener **listener)
{
	uint16_t port = ip_port(qualifier);

	(void)adapter;
	if (port >= PORTS || listening[port])
		return EADDRINUSE;
	int error = make(listener, sizeof(**listener));

	if (!error) {
		(*listener)->port = port;
		listening[port] = owner;
	}
	return error;
}

void transport_unlisten(struct transport_listener *listener)
{
	listening[listener->port] = NULL;
	unmake(listener);
}

int transport_connect(struct transport_ep *ep, const struct transport_address *peer,
		      const void *data, uint32_t size)
{
	(void)peer, (void)data, (void)size;
	if (ep->has_begun)
		give_up("the core used one endpoint for two connections");
	ep->has_begun = true;
	if (!scripted_fails_now())
		return 0;
	/* A queue pair that fails halfway gives back what it was handed. */
	if (ep->receives.count)
		scripted_complete(ep, &ep->receives, 0,
				  (struct transport_completion){ .status = DAT_DTO_ERR_FLUSHED });
	return ENOMEM;
}

int transport_accept(struct transport_ep *ep, struct transport_caller *caller, const void *data,
		     uint32_t size)
{
	int error = transport_connect(ep, NULL, data, size);

	if (!error)
		unmake(caller);
	return error;
}

int transport_reject(struct transport_caller *caller, const void *data, uint32_t size)
{
	(void)data, (void)size;
	if (scripted_fails_now())
		return ENOMEM;
	unmake(caller);
	return 0;
}

void transport_refuse(struct transport_caller *caller)
{
	script.refusals++;
	unmake(caller);
}

void transport_assume_established(struct transport_ep *ep)
{
	ep->is_assumed = true;
	script.assumptions++;
}

enum connect_stage transport_connect_stage(struct transport_ep *ep)
{
	if (!ep->has_begun || ep->has_ended)
		give_up("the core asked for the stage of an endpoint that is not connecting");
	return script.stage;
}

DAT_PORT_QUAL transport_local_port(const struct transport_ep *ep)
{
	(void)ep;
	return PORTS;
}

const char *transport_ep_path(const struct transport_ep *ep)
{
	(void)ep;
	return "scripted";
}

void transport_disconnect(struct transport_ep *ep, bool broken)
{
	if (!ep->has_begun || ep->has_ended)
		give_up("the core disconnected an endpoint with no connection");
	ep->ended_broken = broken;
	ep->has_ended = true;
}

bool transport_caller_is_datagram(const struct transport_caller *caller)
{
	(void)caller;
	return script.calls_are_lookups;
}

int transport_lookup_connect(struct transport_ep *ep, struct lookup *owner,
			     const struct transport_address *peer, const void *data, uint32_t size,
			     struct transport_lookup **lookup)
{
	(void)peer, (void)data, (void)size;
	if (!ep->config.is_datagram || ep->has_ended)
		give_up("the core made a look-up on an endpoint that takes no datagrams");
	int error = make(lookup, sizeof(**lookup));

	if (!error) {
		(*lookup)->owner = owner;
		script.last_lookup = *lookup;
	}
	return error;
}

int transport_lookup_accept(struct transport_ep *ep, struct lookup *owner,
			    struct transport_caller *caller, const void *data, uint32_t size,
			    struct transport_lookup **lookup)
{
	int error = transport_lookup_connect(ep, owner, NULL, data, size, lookup);

	if (!error)
		unmake(caller);
	return error;
}

DAT_PORT_QUAL transport_lookup_port(struct transport_lookup *lookup)
{
	(void)lookup;
	return PORTS;
}

enum connect_stage transport_lookup_stage(struct transport_lookup *lookup)
{
	(void)lookup;
	return script.stage;
}

void transport_lookup_release(struct transport_lookup *lookup)
{
	unmake(lookup);
}

void transport_destination_destroy(struct transport_destination *destination)
{
	script.destinations--;
	unmake(destination);
}

int transport_post_datagram(struct transport_ep *ep, struct transport_request *request,
			    struct transport_destination *destination, uint32_t qp_number)
{
	(void)destination, (void)qp_number;
	return transport_post_request(ep, request);
}

/* ---- What a test calls ---- */

DAT_RETURN scripted_open(DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia)
{
	static DAT_PROVIDER_INFO info = { "scripted", 2, 0, DAT_FALSE };
	static bool is_registered;

	if (!is_registered) {
		setenv("DAT_OVERRIDE", "/dev/null", 1);
		setenv("DAPL_DBG_TYPE", "0", 0);
		dat_provider_init(&info, "");
		is_registered = true;
	}
	*async_evd = DAT_HANDLE_NULL;
	return dat_ia_open(info.ia_name, 1, async_evd, ia);
}

struct transport_ep *scripted_ep(DAT_EP_HANDLE ep)
{
	list_for_each(node, &endpoints) {
		struct transport_ep *known = container_of(node, struct transport_ep, link);

		if (handle_of(known->config.owner) == ep)
			return known;
	}
	return NULL;
}

struct posted *scripted_receives(struct transport_ep *ep)
{
	return ep->config.srq ? &ep->config.srq->receives : &ep->receives;
}

static struct transport_cq *cq_of(const struct transport_ep *ep, const struct posted *queue)
{
	return queue == &ep->requests ? ep->config.request_cq : ep->config.receive_cq;
}

static void report_last(const struct posted *queue)
{
	struct transport_cq *cq = cq_of(queue->last_ep, queue);

	if (!script.reports_when_polled) {
		core_complete(cq->owner, &queue->last, 1);
		return;
	}
	lock_take(&cq->lock, RANK_TABLE);
	if (cq->count == CQ_SIZE)
		give_up("a CQ overran");
	cq->entries[cq->count++] = queue->last;
	if (cq->armed)
		bell_ring(cq->bell);
	cq->armed = false;
	lock_drop(&cq->lock);
}

void scripted_complete(struct transport_ep *ep, struct posted *queue, uint32_t index,
		       struct transport_completion outcome)
{
	if (index >= queue->count)
		give_up("the test completed what was not posted");
	outcome.token = queue->tokens[index];
	outcome.owner = outcome.token & TRANSPORT_TOKEN_SHARED ? ep->config.owner : NULL;
	queue->count--;
	memmove(&queue->tokens[index], &queue->tokens[index + 1],
		(queue->count - index) * sizeof(transport_token));
	queue->last = outcome;
	queue->last_ep = ep;
	report_last(queue);
}

bool scripted_repeat(struct transport_ep *ep, struct posted *queue)
{
	if (queue->last_ep != ep)
		return false;
	report_last(queue);
	return true;
}

bool scripted_is_listening(uint16_t port)
{
	return listening[port] != NULL;
}

bool scripted_call(uint16_t port)
{
	const struct transport_address peer = ip_address((struct in_addr){ 0 }, 0);
	struct transport_caller *caller;
	SCOPE(scope);

	scope_begin(&scope, adapter_owner);
	int refusals = script.refusals;

	if (make(&caller, 1))
		return false;
	core_called(listening[port], caller, &peer, NULL, 0);
	return script.refusals == refusals;
}

void scripted_establish(struct transport_ep *ep)
{
	SCOPE(scope);

	scope_begin(&scope, adapter_owner);
	core_established(ep->config.owner, NULL, 0);
}

void scripted_end(struct transport_ep *ep, enum transport_ending ending)
{
	SCOPE(scope);

	scope_begin(&scope, adapter_owner);
	core_ended(ep->config.owner, ending, script.cause, NULL, 0);
}

void scripted_find(struct transport_lookup *lookup, const char *data)
{
	struct transport_found found = { 0 };
	SCOPE(scope);

	scope_begin(&scope, adapter_owner);
	if (make(&found.destination, 1))
		give_up("the test could not make a destination");
	script.destinations++;
	core_lookup_found(lookup->owner, &found, data, strlen(data));
}

void scripted_fail(struct transport_lookup *lookup, enum transport_ending ending, const char *data)
{
	SCOPE(scope);

	scope_begin(&scope, adapter_owner);
	core_lookup_failed(lookup->owner, ending, script.cause, data, strlen(data));
}

void scripted_lose_adapter(void)
{
	SCOPE(scope);

	scope_begin(&scope, adapter_owner);
	core_adapter_failed(adapter_owner, "the test removed it");
}

void scripted_turn(void)
{
	SCOPE(scope);

	scope_begin(&scope, adapter_owner);
	loop_turn(adapter_owner->loop, CLOCK_NEVER);
}

struct marker {
	struct loop_task task;
	sem_t reached;
};

static void reach(struct loop_task *task)
{
	sem_post(&container_of(task, struct marker, task)->reached);
}

/* A watch can defer a task, and that task another; taking the lock ends a turn for certain. */
void scripted_settle(void)
{
	struct marker marker = { 0 };

	sem_init(&marker.reached, 0, 0);
	for (int turn = 0; turn < SETTLING_TURNS; turn++) {
		SCOPE(scope);

		loop_task_defer(adapter_owner->loop, &marker.task, reach);
		sem_wait(&marker.reached);
		scope_begin(&scope, adapter_owner);
	}
	sem_destroy(&marker.reached);
}
