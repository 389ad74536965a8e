/* The one connection of dtest or dtestx, and the descriptors that its two ends trade. */
#ifndef TEST_DTEST_LINK_H
#define TEST_DTEST_LINK_H

#include "test/dtest/session.h"

enum {
	LINK_REQUESTS = 128,
	LINK_READS = 4,
	LINK_MAX_MESSAGES = 8,
	DESCRIPTOR_SIZE = 16
};

/* On the wire, big-endian. */
struct descriptor {
	uint64_t address;
	uint32_t length;
	uint32_t rmr_context;
};

_Static_assert(sizeof(struct descriptor) == DESCRIPTOR_SIZE, "the wire format");

struct link {
	/* Set by the tool. */
	enum wait_mode mode;
	size_t messages;     /* receives to post before connecting, and the most sent */
	size_t message_size; /* of each receive: at least DESCRIPTOR_SIZE */

	struct evds evds;
	DAT_EP_HANDLE ep;
	struct buffer inbox, outbox;
	size_t sent;
	size_t unreaped;      /* requests whose completions are still to come */
	struct waiter waiter; /* for transfers */
	DAT_RMR_TRIPLET peer; /* the latest descriptor received */
};

/* Makes the endpoint and posts its receives. The session closes it, unless the tool does. */
bool link_open(struct link *link);
bool link_close(void);

/* Client: connects, trying again while the server is not yet listening, and gives the outcome. */
bool link_connect(struct link *link, const void *data, size_t size, DAT_EVENT *outcome);
/* Server: waits for an accept to complete. */
bool link_await_established(struct link *link);
/* Disconnects if it is our turn to, and waits for the connection's end. */
bool link_end(struct link *link, bool our_turn);

/* Tells the peer where a buffer is. The completion is left for link_reap(). */
bool link_send_descriptor(struct link *link, const struct buffer *buffer, size_t size);
/* Takes a descriptor from a receive's completion. It must be for a buffer of this size. */
bool link_take_descriptor(struct link *link, const DAT_EVENT *event, size_t size);
bool link_receive_descriptor(struct link *link, size_t size);
/* The first trade, in which the client speaks first, as iWARP requires. */
bool link_introduce(struct link *link, const struct buffer *buffer, size_t size);

/* Waits until no more than this many requests are unreaped. */
bool link_reap(struct link *link, size_t at_most);

/* The messages that have arrived when this end has played its part in so many round trips. */
static inline double link_crossings(uint64_t rounds)
{
	return 2 * (double)rounds - session.server;
}

/* Whether a completion is that of this extended operation. */
bool is_extended(const DAT_EVENT *event, DAT_IB_EXT_TYPE type);
/* Whether a receive was used up by a write with immediate data; and a check of that data. */
bool is_immediate(const DAT_EVENT *event);
bool check_immediate(const DAT_EVENT *event, uint32_t value, size_t size);

#endif
