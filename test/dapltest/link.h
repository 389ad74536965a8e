/* Connecting and disconnecting, and a connection with EVDs of its own. */
#ifndef TEST_DAPLTEST_LINK_H
#define TEST_DAPLTEST_LINK_H

#include "tools/lib/address.h"
#include "tools/lib/objects.h"
#include "tools/lib/wait.h"

/* A server, as its clients know it. */
struct target {
	union address address;
	DAT_CONN_QUAL qualifier;
};

struct link {
	struct evds evds;
	DAT_EP_HANDLE ep;
};

extern const struct waiter plain_wait;

/* The CNO may be null. */
bool make_evds(struct objects *objects, size_t receives, size_t requests, size_t endpoints,
	       DAT_CNO_HANDLE cno, struct evds *evds);
bool make_link(struct objects *objects, DAT_EP_ATTR *attributes, struct link *link);

/* Only starts to connect. */
bool ep_connect(DAT_EP_HANDLE ep, const struct target *target, double seconds, const void *data,
		size_t size);
/* Connects to a listener that is known to be up. */
bool ep_establish(DAT_EP_HANDLE ep, DAT_EVD_HANDLE connections, const struct target *target,
		  const void *data, size_t size);

/* The description is good until the request is answered. */
bool request_await(const struct waiter *waiter, DAT_EVD_HANDLE requests,
		   DAT_CR_ARRIVAL_EVENT_DATA *request, DAT_CR_PARAM *description);
/* Accepts without private data, and waits for the connection. An RSP's request needs no EP. */
bool request_accept(DAT_CR_HANDLE request, DAT_EP_HANDLE ep, DAT_EVD_HANDLE connections);

/* Waits for a connection whose work is done to end, however the peer ends it. */
bool await_end(DAT_EVD_HANDLE connections);

/* Fails unless the receive brought exactly that many bytes. */
bool check_length(const DAT_EVENT *event, size_t expected, const char *what);
/* Fails if either EVD still holds a completion. */
bool check_nothing_more(const struct evds *evds);

static inline const DAT_DTO_COMPLETION_EVENT_DATA *completion_of(const DAT_EVENT *event)
{
	return &event->event_data.dto_completion_event_data;
}

#endif
