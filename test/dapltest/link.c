#include "test/dapltest/link.h"

#include "test/dapltest/settings.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/stall.h"
#include "tools/lib/timing.h"

#include <sys/param.h>

enum {
	EVENTS_PER_CONNECTION = 4
};

const struct waiter plain_wait;

bool make_evds(struct objects *objects, size_t receives, size_t requests, size_t endpoints,
	       DAT_CNO_HANDLE cno, struct evds *evds)
{
	return make_evd(objects, receives * endpoints, DAT_EVD_DTO_FLAG, cno, &evds->receive) &&
	       make_evd(objects, requests * endpoints, DAT_EVD_DTO_FLAG, cno, &evds->request) &&
	       make_evd(objects, EVENTS_PER_CONNECTION * endpoints, DAT_EVD_CONNECTION_FLAG, NULL,
			&evds->connection);
}

bool make_link(struct objects *objects, DAT_EP_ATTR *attributes, struct link *link)
{
	return make_evds(objects, (size_t)attributes->max_recv_dtos,
			 (size_t)attributes->max_request_dtos, 1, NULL, &link->evds) &&
	       make_ep(objects, &link->evds, NULL, attributes, &link->ep);
}

bool ep_connect(DAT_EP_HANDLE ep, const struct target *target, double seconds, const void *data,
		size_t size)
{
	union address address = target->address;
	double microseconds = MIN(MAX(seconds * MICROSECONDS, 1), DAT_TIMEOUT_INFINITE);

	stall_note_call(&address, target->qualifier);
	return CALL(dat_ep_connect, ep, &address.any, target->qualifier, (DAT_TIMEOUT)microseconds,
		    (DAT_COUNT)size, size ? (void *)data : NULL, settings.qos,
		    DAT_CONNECT_DEFAULT_FLAG);
}

bool ep_establish(DAT_EP_HANDLE ep, DAT_EVD_HANDLE connections, const struct target *target,
		  const void *data, size_t size)
{
	return ep_connect(ep, target, WAIT_FOR_EVER, data, size) &&
	       wait_expected(&plain_wait, connections, DAT_CONNECTION_EVENT_ESTABLISHED,
			     "the server to accept", NULL);
}

bool request_await(const struct waiter *waiter, DAT_EVD_HANDLE requests,
		   DAT_CR_ARRIVAL_EVENT_DATA *request, DAT_CR_PARAM *description)
{
	DAT_EVENT event;

	if (!wait_expected(waiter, requests, DAT_CONNECTION_REQUEST_EVENT, "the client to connect",
			   &event))
		return false;
	*request = event.event_data.cr_arrival_event_data;
	return CALL(dat_cr_query, request->cr_handle, DAT_CR_FIELD_ALL, description);
}

bool request_accept(DAT_CR_HANDLE request, DAT_EP_HANDLE ep, DAT_EVD_HANDLE connections)
{
	return CALL(dat_cr_accept, request, ep, 0, NULL) &&
	       wait_expected(&plain_wait, connections, DAT_CONNECTION_EVENT_ESTABLISHED,
			     "the connection", NULL);
}

bool await_end(DAT_EVD_HANDLE connections)
{
	DAT_EVENT event;

	return wait_event(&plain_wait, connections, "the disconnect", &event) &&
	       (event.event_number == DAT_CONNECTION_EVENT_DISCONNECTED ||
		event.event_number == DAT_CONNECTION_EVENT_BROKEN ||
		fail("waiting for the disconnect: %s", event_words(event.event_number)));
}

bool check_length(const DAT_EVENT *event, size_t expected, const char *what)
{
	DAT_SEG_LENGTH length = completion_of(event)->transfered_length;

	return length == expected || fail("%s has %u bytes, not %zu", what, length, expected);
}

bool check_nothing_more(const struct evds *evds)
{
	DAT_EVENT event;

	return (wait_briefly(evds->request, 0, &event) == 0 &&
		wait_briefly(evds->receive, 0, &event) == 0) ||
	       fail("more completions came than were posted");
}
