/* The fake core on loopback, where the loop has its own thread, and a scripted peer. */
#ifndef TEST_UNIT_TCP_RIG_H
#define TEST_UNIT_TCP_RIG_H

#include "dapl/ip.h"
#include "dapl/tcp/wire.h"
#include "test/unit/fake_core.h"
#include "test/unit/unit.h"
#include "tools/lib/usage.h"

void rig_open(void);
void rig_close(void);
void rig_reopen_with(const char *variable, const char *value);
void rig_allow_descriptors(unsigned int count);

/* rig_close frees what these make. */
struct ep *rig_ep(struct transport_srq *srq);
struct ep *rig_datagram_ep(struct transport_srq *srq);
struct memory *rig_pattern(uint32_t size);
bool rig_is_blank(const struct memory *memory);

/*
 * Makes `a` and `b`, and connects them by the path that DAPL_TCP_SHM asks for. `b` takes its
 * receives from the SRQ, unless that is NULL.
 */
void join(struct transport_srq *srq);
extern struct ep *a, *b;

/* Fills in the token and the length. */
int rig_post(struct ep *ep, struct transport_request *request);
/* Posts a request for all of `local`. `remote` may be NULL. */
void rig_transfer(struct ep *ep, enum transport_operation operation, const struct memory *local,
		  const struct memory *remote);
void rig_receive(struct ep *ep, const struct memory *memory);
void rig_receive_into(struct ep *ep, const DAT_LMR_TRIPLET *segments, uint32_t count);
struct transport_completion rig_expect(struct inbox *inbox, DAT_DTO_COMPLETION_STATUS status);
/* Shows that a connection works, both ways. */
void rig_exchange(struct ep *one, struct ep *other);

/* ---- A scripted peer on a plain socket ---- */

enum {
	PEER_TAKES_ACKS = WIRE_DAPL_NG_REQUEST | WIRE_ACKS
};

extern struct peer {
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
} peer;

/* Connects a socket to the rig's listener, and returns what connect does. */
int peer_connect(int fd);
/* A connection to the rig's listener, on which nothing has been said. */
int peer_dial(void);
/* A listening socket of the test's own. */
int peer_listen(struct transport_address *address);
void peer_say(int fd, const void *bytes, size_t size);
void peer_greet(int fd, const struct wire_greeting *greeting);
void peer_hear_greeting(bool is_reply);
/* Connects as another iWARP stack would, and has `ep` accept. */
void peer_join(struct ep *ep, uint8_t flags);
/* Builds a frame in peer.bytes. With no `payload`, the payload is all ones. */
size_t peer_compose(const struct wire_header *header, const void *payload);
void peer_send(const struct wire_header *header, const void *payload);
void peer_ack(uint64_t placed, uint32_t granted);
/* Expects an empty read, and answers it. */
void peer_confirm(void);
/* Returns how many whole sends the kernel took before TCP held the peer back. */
uint32_t peer_send_until_held_back(uint32_t length);
/* WIRE_OPCODES stands for any. */
void peer_expect(enum wire_opcode opcode);
void peer_expect_after_probes(enum wire_opcode opcode);
/* Passes over the frames before it, and expects a close after it. */
void peer_expect_terminate(enum wire_fault fault);
void peer_expect_close(int fd);
bool peer_has_input(int fd, int milliseconds);

#endif
