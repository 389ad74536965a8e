/*
 * Stands in for the core, so that the verbs transport can be driven directly, on the lab's ib0.
 * The test's own thread turns the loop, so news comes only inside rig_await.
 */
#ifndef TEST_UNIT_VERBS_RIG_H
#define TEST_UNIT_VERBS_RIG_H

#include "dapl/ip.h"
#include "test/unit/unit.h"
#include "util/thread.h"

enum {
	RIG_PORT = 5000,
	RIG_MEMORY = 1 << 16,
	RIG_MAX_CALLERS = 512,
};

/* What an endpoint has been told. */
struct ep {
	struct transport_ep *transport;
	bool established;
	bool ended;
	bool is_busy;    /* what to say of its requests */
	bool is_hearing; /* and of its receives */
	uint64_t arrivals;
	enum transport_ending ending;
	uint32_t size;
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];
};

struct ia {
	struct lock control;
	struct loop *loop;
	struct transport_info info;
	struct transport_adapter *adapter;
	struct transport_pz *pz;
	struct transport_cq *request_cq;
	struct transport_cq *receive_cq;
	struct transport_listener *listener;
	struct transport_region *region;
	struct transport_keys keys;
	uint8_t *memory;

	struct transport_caller *callers[RIG_MAX_CALLERS];
	int caller_count;
	int reaps;           /* that the transport asked for */
	struct ep last_call; /* only its data */
};

extern struct ia rig;

void rig_open(void); /* it listens on RIG_PORT */
void rig_close(void);

/* Turns the loop until the condition holds. */
#define rig_await(condition)                                                           \
	for (uint64_t give_up = clock_now() + 30 * NS_PER_S; !(condition); rig_turn()) \
	ck_assert_msg(clock_now() < give_up, "waited in vain for %s", #condition)
void rig_turn(void);
void rig_idle(uint32_t milliseconds); /* turns it for that long */

/* Queues of `depth`, with two segments. The SRQ may be NULL. */
void rig_make(struct ep *ep, uint32_t depth, struct transport_srq *srq);
void rig_call(struct ep *ep, uint16_t port, const void *data, uint32_t size);
struct transport_caller *rig_caller(void); /* waits for one */
void rig_join(struct ep *active, struct ep *passive);

DAT_LMR_TRIPLET rig_segment(uint32_t offset, uint32_t length);
void rig_receive(struct ep *ep, transport_token token, uint32_t offset, uint32_t length);
/* Takes bytes from the start of the memory, or puts them there; the remote side is at `offset`. */
struct transport_request rig_request(enum transport_operation operation, uint32_t length,
				     uint32_t offset);
/* Posts it, and gives the status of its completion. */
DAT_DTO_COMPLETION_STATUS rig_run(struct ep *ep, struct transport_request *request);
struct transport_completion rig_reap(struct transport_cq *cq); /* waits for one */

void add_connection_tests(Suite *suite);
void add_keepalive_tests(Suite *suite);
void add_transfer_tests(Suite *suite);

#endif
