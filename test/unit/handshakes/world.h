/*
 * ucm's real state machine, on adapters that have no device. The clock, the loop, the mailbox, the
 * queue pairs and the core are simulated. Whatever the test does, the world requires the rules of
 * transport.h: one outcome and one ending for each call, from the loop, and nothing after release.
 */
#ifndef TEST_UNIT_HANDSHAKES_WORLD_H
#define TEST_UNIT_HANDSHAKES_WORLD_H

#include "dapl/verbs/cm/ucm/datagram.h"
#include "dapl/verbs/cm/ucm/ucm.h"
#include "test/require.h"

enum {
	HOSTS = 4
};

struct host {
	struct transport_adapter adapter;
	struct cm_adapter cm;
	struct transport_address address;
	int path_errors[HOSTS]; /* why it cannot send to each host */
};

struct private_data {
	uint32_t size;
	uint8_t bytes[MESSAGE_OLD_DATA];
};

/* A request, as the core was told of it. */
struct request {
	struct host *host;
	struct transport_caller *caller;
	struct transport_address from;
	struct private_data data;
};

/* One side of a call, as the core sees it. The test sets the first six. */
struct end {
	struct host *host;
	uint32_t qp_number;
	uint8_t reads_in, reads_out;
	bool is_datagram;
	int device_error; /* for any attempt to ready its queue pair */

	bool is_active, is_held, is_established, has_ended;
	enum transport_ending ending;
	struct private_data data; /* of the accept or the reject */
	uint32_t peer_qp_number;
	struct ibv_qp_attr receiving, sending;

	struct transport_ep ep;
	struct ibv_qp qp;
	struct transport_lookup *lookup;
};

struct datagram {
	struct host *from, *to;
	size_t length;
	uint8_t bytes[MESSAGE_MOST];
};

struct world {
	/* The test sets these. The second may answer, and the last may release the end. */
	void (*sent)(const struct datagram *datagram, const struct message *message);
	void (*called)(const struct request *request);
	void (*changed)(struct end *end); /* or NULL */
	bool fails_next_allocation;

	struct host hosts[HOSTS];
	uint64_t now;
	uint32_t blocks; /* that the transport holds on the heap */
	uint32_t depth;  /* of the calls into the transport */
	bool is_in_loop;
};

extern struct world world;

/* machine.c */
void machine_start(void);
/* Runs the tasks, and the timers that are due in that time. */
void world_run(uint64_t duration);
bool world_is_idle(void);

/* world.c. The adapters have the default settings. */
void world_start(bool is_roce);
/* Every end and request must have been released. Requires that nothing is left. */
void world_stop(void);
/* From the loop, or between runs. It is dropped unless it is a message that names its true ends. */
void world_deliver(const struct datagram *datagram);
/* A message from one host to another, with only their addresses filled in. */
struct message world_envelope(const struct host *from, const struct host *to);

struct transport_listener *host_listen(struct host *host, uint16_t port); /* or NULL */
void host_unlisten(struct transport_listener *listener);

/* ends.c. An ending releases the end, and so does a look-up's success. */
int end_connect(struct end *end, const struct host *to, uint16_t port,
		const struct private_data *data);
int end_accept(struct end *end, struct transport_caller *caller, const struct private_data *data);
void end_release(struct end *end);
void request_reject(struct transport_caller *caller, const struct private_data *data);
void request_refuse(struct transport_caller *caller);

struct private_data private_data_of(const void *bytes, uint32_t size);

static inline bool private_data_equals(const struct private_data *a, const struct private_data *b)
{
	return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

#endif
