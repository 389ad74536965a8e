/* The floor on verbs: one thread, on rdma_cm and libibverbs, doing the least that works. */
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <string.h>

#include "test/bench/bench.h"

#define MUST(call) must(#call, !(call))
#define MADE(pointer) must(#pointer, (pointer) != NULL)

enum {
	RESOLVE_MS = 60000,
	INLINE_SIZE = 64,
	CQ_SIZE = 2047,
	BACKLOG = 16384,
};

const struct measure *const stack_measures[] = { transfer_measures, scale_measures, object_measures,
						 thread_measures, NULL };
const bool stack_is_connectionless = false;

static struct rdma_event_channel *channel;
static struct rdma_cm_id *anchor;
static struct ibv_pd *pd;
static struct ibv_cq *lanes[MAX_LANES];
static unsigned int queue_depth;
static struct rdma_conn_param terms = { .retry_count = 7, .rnr_retry_count = 7 };

static void must(const char *what, bool succeeded)
{
	if (!succeeded)
		give_up("%s: %s", what, strerror(errno));
}

static struct rdma_cm_id *id_of(struct link *link)
{
	return (struct rdma_cm_id *)link;
}

/* The server's address leads to the device on either host. */
void stack_open(void)
{
	struct rdma_cm_event *event;

	channel = rdma_create_event_channel();
	MADE(channel);
	MUST(rdma_create_id(channel, &anchor, NULL, RDMA_PS_TCP));
	MUST(rdma_resolve_addr(anchor, NULL, (struct sockaddr *)&settings.server, RESOLVE_MS));
	MUST(rdma_get_cm_event(channel, &event));
	rdma_ack_cm_event(event);
	MADE(anchor->verbs);
}

void stack_prepare(unsigned int links, unsigned int depth)
{
	(void)links;
	queue_depth = depth;
	pd = ibv_alloc_pd(anchor->verbs);
	MADE(pd);
	for (int i = 0; i < MAX_LANES; i++) {
		lanes[i] = ibv_create_cq(anchor->verbs, CQ_SIZE, NULL,
					 ibv_create_comp_channel(anchor->verbs), 0);
		MADE(lanes[i]);
	}
}

/* Destroying an id tells its peer. */
void stack_close(struct link **links, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		stack_free(links[i]);
	rdma_destroy_id(anchor);
	rdma_destroy_event_channel(channel);
}

void stack_listen(uint16_t port)
{
	struct sockaddr_in address = settings.server;
	struct rdma_cm_id *listener;

	address.sin_port = htons(port);
	MUST(rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	MUST(rdma_bind_addr(listener, (struct sockaddr *)&address));
	MUST(rdma_listen(listener, BACKLOG));
}

struct link *stack_connect(const struct sockaddr_in *peer, unsigned int lane)
{
	struct rdma_cm_id *id;

	MUST(rdma_create_id(channel, &id, lanes[lane], RDMA_PS_TCP));
	MUST(rdma_resolve_addr(id, NULL, (struct sockaddr *)peer, RESOLVE_MS));
	return (struct link *)id;
}

static void make_qp(struct rdma_cm_id *id, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr attributes = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { queue_depth, queue_depth, 1, 1, INLINE_SIZE },
		.qp_type = IBV_QPT_RC,
	};

	MUST(rdma_create_qp(id, pd, &attributes));
}

static void advance(struct rdma_cm_id *id, enum rdma_cm_event_type type, unsigned int lane)
{
	if (type == RDMA_CM_EVENT_ADDR_RESOLVED) {
		MUST(rdma_resolve_route(id, RESOLVE_MS));
	} else if (type == RDMA_CM_EVENT_ROUTE_RESOLVED) {
		make_qp(id, id->context);
		MUST(rdma_connect(id, &terms));
	} else if (type == RDMA_CM_EVENT_CONNECT_REQUEST) {
		make_qp(id, lanes[lane]);
		MUST(rdma_accept(id, &terms));
	} else if (type != RDMA_CM_EVENT_TIMEWAIT_EXIT) {
		give_up("%s", rdma_event_str(type));
	}
}

enum news stack_await(unsigned int lane, struct link **link)
{
	for (;;) {
		struct rdma_cm_event *event;

		MUST(rdma_get_cm_event(channel, &event));
		enum rdma_cm_event_type type = event->event;

		*link = (struct link *)event->id;
		rdma_ack_cm_event(event);
		if (type == RDMA_CM_EVENT_ESTABLISHED)
			return NEWS_ESTABLISHED;
		if (type == RDMA_CM_EVENT_DISCONNECTED) {
			stack_disconnect(*link);
			return NEWS_DISCONNECTED;
		}
		advance(id_of(*link), type, lane);
	}
}

void stack_disconnect(struct link *link)
{
	MUST(rdma_disconnect(id_of(link)));
}

void stack_free(struct link *link)
{
	rdma_destroy_qp(id_of(link));
	MUST(rdma_destroy_id(id_of(link)));
}

void stack_register(struct memory *memory)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, memory->bytes, memory->size,
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);

	MADE(mr);
	memory->region = mr;
	memory->local_key = mr->lkey;
	memory->remote_key = mr->rkey;
}

void stack_deregister(struct memory *memory)
{
	MUST(ibv_dereg_mr(memory->region));
}

void stack_post_receive(struct link *link, const struct memory *memory)
{
	struct ibv_sge segment = { (uintptr_t)memory->bytes, memory->size, memory->local_key };
	struct ibv_recv_wr work = { .wr_id = RECEIVED, .sg_list = &segment, .num_sge = 1 },
			   *refused;

	MUST(ibv_post_recv(id_of(link)->qp, &work, &refused));
}

void stack_write(struct link *link, const struct memory *memory, const struct target *target)
{
	struct ibv_sge segment = { (uintptr_t)memory->bytes, memory->size, memory->local_key };
	struct ibv_send_wr work = { .wr_id = SENT, .sg_list = &segment, .num_sge = 1 }, *refused;

	work.opcode = target ? IBV_WR_RDMA_WRITE : IBV_WR_SEND;
	work.send_flags = IBV_SEND_SIGNALED | (memory->size <= INLINE_SIZE ? IBV_SEND_INLINE : 0);
	if (target) {
		work.wr.rdma.remote_addr = target->address;
		work.wr.rdma.rkey = target->key;
	}
	MUST(ibv_post_send(id_of(link)->qp, &work, &refused));
}

void stack_read(struct link *link, const struct memory *memory, const struct target *target)
{
	(void)link, (void)memory, (void)target;
	give_up("no trial reads on raw verbs");
}

void stack_send(struct link *link, const struct memory *memory)
{
	stack_write(link, memory, NULL);
}

enum outcome stack_poll(unsigned int lane)
{
	struct ibv_wc done;

	if (ibv_poll_cq(lanes[lane], 1, &done) != 1)
		return NOTHING_YET;
	if (done.status != IBV_WC_SUCCESS)
		give_up("%s", ibv_wc_status_str(done.status));
	return (enum outcome)done.wr_id;
}

enum outcome stack_wait(unsigned int lane)
{
	enum outcome outcome = stack_poll(lane);
	struct ibv_cq *cq;
	void *context;

	if (outcome != NOTHING_YET)
		return outcome;
	MUST(ibv_req_notify_cq(lanes[lane], 0));
	outcome = stack_poll(lane);
	if (outcome == NOTHING_YET) {
		MUST(ibv_get_cq_event(lanes[lane]->channel, &cq, &context));
		ibv_ack_cq_events(cq, 1);
	}
	return outcome;
}
