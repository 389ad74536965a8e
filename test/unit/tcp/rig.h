/* Stands in for the core, so that tests drive the transport itself, on loopback. */
#ifndef TEST_UNIT_TCP_RIG_H
#define TEST_UNIT_TCP_RIG_H

#include "dapl/ip.h"
#include "dapl/tcp/wire.h"
#include "test/unit/unit.h"
#include "util/thread.h"

enum {
	RIG_DEPTH = 256,
	RIG_RIGHTS = DAT_MEM_PRIV_ALL_FLAG | DAT_MEM_PRIV_EXTENSION_BASE,
	RIG_NO_ENDING = -1,
};

struct inbox {
	atomic_uint added;
	unsigned int taken;
	struct transport_completion at[RIG_DEPTH];
};

struct ep {
	struct transport_ep *transport;
	struct transport_cq *cq;
	struct inbox requests;
	struct inbox receives;
	atomic_bool is_established;
	atomic_int ending;
	char cause[128];
	unsigned int established_before_ending; /* of all the endpoints */
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];
	uint32_t size;
	struct ep *next;
};

struct memory {
	uint8_t *bytes;
	uint32_t size;
	uint32_t key;
	struct transport_region *region;
	struct memory *next;
};

extern struct rig {
	struct lock control;
	struct loop *loop;
	struct transport_adapter *adapter;
	struct transport_info info;
	struct transport_pz *pz;
	struct transport_listener *listener;
	struct sockaddr_in address;         /* that it listens on */
	struct transport_address listening; /* the same */

	struct transport_caller *_Atomic caller; /* the latest, until it is taken */
	atomic_uint calls;
	unsigned int established;
	bool refuses;
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];
	uint32_t size;

	struct ep *eps;
	struct memory *memories;
} rig;

#define CONTROLLED(statement)                          \
	do {                                           \
		lock_take(&rig.control, RANK_CONTROL); \
		statement;                             \
		lock_drop(&rig.control);               \
	} while (0)

/* Makes no call that would move data. */
#define AWAIT(condition)                                   \
	for (uint64_t start_ = clock_now(); !(condition);) \
	rig_pause(start_, #condition)

void rig_pause(uint64_t start, const char *awaited);
void rig_sleep(unsigned int milliseconds);
/* Of the whole process. */
uint64_t rig_cpu_time(void);

void rig_open(void);
void rig_close(void);
void rig_reopen_with(const char *variable, const char *value);
void rig_allow_descriptors(unsigned int count);
/* Adds a case whose tests each have an open rig. */
TCase *rig_case(Suite *suite, const char *name);

/* The rig frees what these make. The memory is zeroed. */
struct ep *rig_ep(struct transport_srq *srq);
struct memory *rig_memory(uint32_t size, unsigned int rights);
struct memory *rig_memory_in(struct transport_pz *pz, uint32_t size, unsigned int rights);
struct memory *rig_pattern(uint32_t size);
void rig_deregister(struct memory *memory);
bool rig_is_blank(const struct memory *memory);
DAT_LMR_TRIPLET rig_segment(const struct memory *memory, uint32_t offset, uint32_t length);

void rig_connect(struct ep *ep, const struct sockaddr_in *address, const void *data, uint32_t size);
struct transport_caller *rig_caller(void);
void rig_accept(struct ep *ep, const void *data, uint32_t size);
void rig_join(struct ep *active, struct ep *passive);
void rig_disconnect(struct ep *ep, bool broken);
void rig_expect_ending(struct ep *ep, enum transport_ending ending);

/* Fills in the token and the length. */
int rig_post(struct ep *ep, struct transport_request *request);
/* With all of `local`; `remote` may be NULL. */
void rig_transfer(struct ep *ep, enum transport_operation operation, const struct memory *local,
		  const struct memory *remote);
void rig_receive(struct ep *ep, const struct memory *memory);
void rig_receive_into(struct ep *ep, const DAT_LMR_TRIPLET *segments, uint32_t count);
struct transport_completion rig_expect(struct inbox *inbox, DAT_DTO_COMPLETION_STATUS status);
/* Shows that a connection works, both ways. */
void rig_exchange(struct ep *a, struct ep *b);

/* ---- A scripted peer on a plain socket ---- */

enum {
	PEER_TAKES_ACKS = WIRE_DAPL_NG_REQUEST | WIRE_ACKS
};

struct peer {
	int fd;
	bool uses_crc;
	bool allows_no_reads;
	uint32_t acks;                 /* that it has sent */
	uint64_t position;             /* the size of all that went by peer_send */
	uint64_t heard;                /* and of all the frames that it has heard */
	struct wire_greeting greeting; /* the last that it heard */
	struct wire_header header;     /* of the last frame that it heard */
	const uint8_t *payload;
	uint8_t bytes[1 << 17];
};

/* A connection to the rig's listener, on which nothing has been said. */
int peer_dial(void);
/* A listening socket of the test's own. */
int peer_listen(struct sockaddr_in *address);
void peer_say(int fd, const void *bytes, size_t size);
void peer_greet(int fd, const struct wire_greeting *greeting);
void peer_hear_greeting(struct peer *peer, bool is_reply);
/* Connects as another iWARP stack would, and has `ep` accept. */
void peer_join(struct peer *peer, struct ep *ep, uint8_t flags);
/* Into the peer's own bytes. With no `payload`, it is all ones. */
size_t peer_compose(struct peer *peer, const struct wire_header *header, const void *payload);
void peer_send(struct peer *peer, const struct wire_header *header, const void *payload);
void peer_ack(struct peer *peer, uint64_t placed, uint32_t granted);
/* Expects an empty read, and answers it. */
void peer_confirm(struct peer *peer);
/* Returns how many whole sends the kernel took before TCP held the peer back. */
uint32_t peer_send_until_held_back(struct peer *peer, uint32_t length);
/* WIRE_OPCODES stands for any. */
void peer_expect(struct peer *peer, enum wire_opcode opcode);
void peer_expect_after_nudges(struct peer *peer, enum wire_opcode opcode);
/* Passes over the frames before it, and expects a close after it. */
void peer_expect_terminate(struct peer *peer, enum wire_fault fault);
void peer_expect_close(int fd);
bool peer_has_input(int fd, int milliseconds);

void add_connection_tests(Suite *suite);
void add_ending_tests(Suite *suite);
void add_transfer_tests(Suite *suite);
void add_confirmation_tests(Suite *suite);
void add_driving_tests(Suite *suite);
void add_violation_tests(Suite *suite);
void add_flood_tests(Suite *suite);

#endif
