/* The fake core on the lab's ib0. The test's own thread turns the loop. */
#ifndef TEST_UNIT_VERBS_RIG_H
#define TEST_UNIT_VERBS_RIG_H

#include "test/unit/fake_core.h"
#include "test/unit/unit.h"

enum {
	RIG_PORT = 5000,
	RIG_MEMORY = 1 << 16,
};

/* All the endpoints share these. */
extern struct transport_cq *request_cq, *receive_cq;
extern struct memory *memory;

void rig_open(void); /* it listens on RIG_PORT */
void rig_close(void);

/* Queues of `depth`, with two segments. The SRQ may be NULL. */
void rig_make(struct ep *ep, uint32_t depth, struct transport_srq *srq);
void rig_call(struct ep *ep, uint16_t port, const void *data, uint32_t size);

void rig_receive(struct ep *ep, transport_token token, uint32_t offset, uint32_t length);
/* Takes bytes from the start of the memory, or puts them there; the remote side is at `offset`. */
struct transport_request rig_request(enum transport_operation operation, uint32_t length,
				     uint32_t offset);
/* Posts it, and gives the status of its completion. */
DAT_DTO_COMPLETION_STATUS rig_run(struct ep *ep, struct transport_request *request);

#endif
