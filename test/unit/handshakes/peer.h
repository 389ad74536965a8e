/* A scripted peer for one simulated ucm adapter. It speaks as OFA DAPL unless it is told not to. */
#ifndef TEST_UNIT_HANDSHAKES_PEER_H
#define TEST_UNIT_HANDSHAKES_PEER_H

#include "test/unit/handshakes/world.h"
#include "test/unit/unit.h"

#define OURS (&world.hosts[0])
#define THEIRS (&world.hosts[2])
#define SECONDS(count) ((uint64_t)((count)*1000) * NS_PER_MS)

enum {
	PORT = 5000, /* on which both sides listen */
	PEER_ID = 2,
	PEER_QP = 0x32,
	OWN_QP = 0x77,
};

struct peer {
	uint16_t version;
	bool is_dapl_ng;
	uint32_t requests;      /* how many our core has had */
	struct request request; /* the latest */
	size_t length;          /* of the datagram that peer_expect last took */
	uint32_t source_qp;     /* in it, as OFA DAPL reads that */
};

extern struct peer peer;
extern struct end own; /* our side of the call */
extern const struct private_data no_data, question, reply;

void peer_start(void);
void peer_stop(void);

struct message peer_request(uint16_t port, uint8_t qp_type);
/* The peer's next message in the call that `heard` is part of. */
struct message peer_answer(const struct message *heard, enum message_operation operation);
void peer_send(struct message message);
/* With no data, but with the size of the request's still in the header, as OFA DAPL does. */
void peer_send_bare(struct message message);

/* Takes the oldest message that the peer has yet to read. */
struct message peer_expect(enum message_operation operation);
uint32_t peer_discard(void); /* returns how many there were */

/* Our side calls, or accepts a call. Each returns what it sent. */
struct message own_connect(void);
struct message own_accept(struct message request);

#define expect_silence() ck_assert_uint_eq(peer_discard(), 0)
#define expect_ending(wanted) ck_assert(own.has_ended &&own.ending == (wanted))

#endif
