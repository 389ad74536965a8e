/*
 * Stands in for the core, so that a test can drive a transport directly. It opens one adapter,
 * called the rig, and records all that the transport reports.
 */
#ifndef TEST_UNIT_FAKE_CORE_H
#define TEST_UNIT_FAKE_CORE_H

#include "dapl/transport.h"
#include "test/require.h"
#include "util/thread.h"

enum {
	RIG_DEPTH = 256,
	RIG_MAX_CALLERS = 512,
	RIG_RIGHTS = DAT_MEM_PRIV_ALL_FLAG | DAT_MEM_PRIV_EXTENSION_BASE,
	RIG_NO_ENDING = -1,
};

/* The completions of one queue that came through core_complete. */
struct inbox {
	atomic_uint added;
	unsigned int taken;
	struct transport_completion at[RIG_DEPTH];
};

struct ep {
	struct transport_ep *transport;
	struct transport_cq *cq; /* of its requests */
	struct inbox requests;
	struct inbox receives;
	atomic_int ending;
	char cause[128];
	unsigned int established_before_ending; /* how many endpoints were */
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];
	uint32_t size;
	atomic_bool is_established;

	/* What to answer when the transport asks whether requests wait, and messages arrive. */
	bool is_busy;
	bool is_receiving;
	uint64_t arrivals;

	struct ep *next;
};

struct lookup {
	struct transport_lookup *transport;
	struct transport_found found;
	atomic_int ending; /* if it failed */
	atomic_bool is_over;
};

struct memory {
	uint8_t *bytes;
	uint32_t size;
	uint32_t key; /* the remote one */
	uint32_t local_key;
	struct transport_region *region;
	struct memory *next;
};

extern struct ia {
	struct lock control;
	struct loop *loop;
	bool test_turns_loop;
	struct transport_adapter *adapter;
	struct transport_info info;
	struct transport_pz *pz;
	struct transport_listener *listener;
	struct transport_address address; /* that it listens on */
	struct memory *memories;

	/* A test may set these, to act at once on the transport's news. */
	void (*on_call)(struct transport_caller *caller); /* must answer the caller */
	void (*on_established)(struct ep *ep);
	void (*on_completion)(const struct transport_completion *completion);

	struct transport_caller *callers[RIG_MAX_CALLERS];
	atomic_uint unanswered;
	atomic_uint calls;
	unsigned int established;
	unsigned int reaps; /* of requests, that the transport asked for */

	/* Of the latest call. */
	struct transport_address peer;
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];
	uint32_t size;
} rig;

#define CONTROLLED(statement) \
	do {                  \
		rig_lock();   \
		statement;    \
		rig_unlock(); \
	} while (0)

/* Makes no call that would move data. */
#define AWAIT(condition)                                   \
	for (uint64_t start_ = clock_now(); !(condition);) \
	rig_pause(start_, __FILE__, __LINE__, #condition)

/*
 * If `test_turns_loop`, the test holds the control lock until rig_stop, and news comes only
 * inside AWAIT and rig_sleep. Otherwise it comes at any time, from the loop's own thread.
 */
void rig_start(const char *instance_data, bool test_turns_loop);
/* The test has destroyed its endpoints and CQs. */
void rig_stop(void);
void rig_lock(void);
void rig_unlock(void);
void rig_pause(uint64_t start, const char *file, int line, const char *awaited);
void rig_sleep(unsigned int milliseconds);

/* The memory is zeroed, and rig_stop frees it. */
struct memory *rig_memory(uint32_t size, unsigned int rights);
struct memory *rig_memory_in(struct transport_pz *pz, uint32_t size, unsigned int rights);
void rig_deregister(struct memory *memory);
DAT_LMR_TRIPLET rig_segment(const struct memory *memory, uint32_t offset, uint32_t length);

/* Fills in the owner and the PZ. */
void rig_create_ep(struct ep *ep, struct transport_ep_config config);
int rig_listen(DAT_CONN_QUAL qualifier);
void rig_connect(struct ep *ep, const struct transport_address *address, const void *data,
		 uint32_t size);
/* Waits for a caller, and takes the latest. */
struct transport_caller *rig_caller(void);
void rig_accept(struct ep *ep, const void *data, uint32_t size);
void rig_join(struct ep *active, struct ep *passive);
void rig_disconnect(struct ep *ep, bool broken);
bool rig_has_ended(const struct ep *ep);
void rig_expect_ending(struct ep *ep, enum transport_ending ending);

/* A completion with this token goes to that inbox of the endpoint. */
transport_token rig_token(const struct ep *ep, const struct inbox *inbox);
struct transport_cq *rig_cq(uint32_t length);
/* Moves what data can move now. `cq` may be NULL. */
void rig_drive(struct transport_cq *cq);
/* Waits for a completion of a transport that keeps them in its CQs. */
struct transport_completion rig_reap(struct transport_cq *cq);

#endif
