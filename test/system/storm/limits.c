/* The TCP provider's limits work, and one more is refused, under a cap on memory and time. */
#include "tools/lib/objects.h"
#include "tools/lib/report.h"
#include "tools/lib/wait.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
	MEMORY_CAP = 512 << 20,
	SECONDS_CAP = 100,
	DEPTH = 65536,
	SEGMENTS = 64,
	SEGMENT_SIZE = 64 << 20, /* so that all of them make 4 GiB */
	DESCRIPTORS = 64,
};

#define REFUSED(type, function, ...) is_refused(#function, type, function(__VA_ARGS__))

static const struct waiter patiently = { .extra_seconds = SECONDS_CAP };
static struct adapter adapter;
static struct objects objects = { .adapter = &adapter };
static struct buffer buffer;
static struct evds evds;
static DAT_EVD_HANDLE callers;
static DAT_CONN_QUAL port;

static bool is_refused(const char *function, DAT_RETURN type, DAT_RETURN code)
{
	return DAT_GET_TYPE(code) == type ||
	       fail("past the limit, %s gave %s", function, return_words(code));
}

static bool make_end(DAT_COUNT depth, DAT_COUNT segments, DAT_EP_HANDLE *ep)
{
	DAT_EP_ATTR attributes = ep_attributes(&adapter, depth, depth, 1);

	attributes.max_recv_iov = attributes.max_request_iov = segments;
	return make_ep(&objects, &evds, NULL, &attributes, ep);
}

static DAT_RETURN call(DAT_EP_HANDLE ep)
{
	return dat_ep_connect(ep, (DAT_IA_ADDRESS_PTR)&adapter.address, port, DAT_TIMEOUT_INFINITE,
			      0, NULL, DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
}

static bool join(DAT_EP_HANDLE active, DAT_EP_HANDLE passive)
{
	DAT_EVENT event;

	if (!CALL(call, active) ||
	    !wait_expected(&patiently, callers, DAT_CONNECTION_REQUEST_EVENT, "a caller", &event) ||
	    !CALL(dat_cr_accept, event.event_data.cr_arrival_event_data.cr_handle, passive, 0,
		  NULL))
		return false;
	for (int i = 0; i < 2; i++)
		if (!wait_expected(&patiently, evds.connection, DAT_CONNECTION_EVENT_ESTABLISHED,
				   "a connection", NULL))
			return false;
	return true;
}

static bool receive_queue_is_bounded(DAT_EP_HANDLE ep)
{
	DAT_LMR_TRIPLET word = buffer_segment(&buffer, 0, 8);

	for (int i = 0; i < DEPTH; i++)
		if (!CALL(dat_ep_post_recv, ep, 1, &word, cookie_of(i), 0))
			return false;
	return REFUSED(DAT_INSUFFICIENT_RESOURCES, dat_ep_post_recv, ep, 1, &word, cookie_of(0), 0);
}

/* The first send is too long for the socket and finds no receive, so none completes. */
static bool request_queue_is_bounded(DAT_EP_HANDLE ep)
{
	DAT_LMR_TRIPLET all = buffer_segment(&buffer, 0, SEGMENT_SIZE);

	for (int i = 0; i < DEPTH; i++)
		if (!CALL(dat_ep_post_send, ep, 1, &all, cookie_of(i), 0))
			return false;
	return REFUSED(DAT_INSUFFICIENT_RESOURCES, dat_ep_post_send, ep, 1, &all, cookie_of(0), 0);
}

static bool queues_are_bounded(void)
{
	DAT_EP_HANDLE active, passive;

	report_step("queue depths");
	return make_end(DEPTH, 1, &active) && make_end(1, 1, &passive) && join(active, passive) &&
	       receive_queue_is_bounded(active) && request_queue_is_bounded(active);
}

/* The 2 GiB that the adapter reports work. All the segments are the same memory. */
static bool messages_are_bounded(void)
{
	DAT_LMR_TRIPLET segments[SEGMENTS];
	DAT_EP_HANDLE active, passive;

	report_step("message size");
	for (int i = 0; i < SEGMENTS; i++)
		segments[i] = buffer_segment(&buffer, 0, SEGMENT_SIZE);
	if (!make_end(1, SEGMENTS, &active) || !make_end(1, SEGMENTS, &passive) ||
	    !join(active, passive) ||
	    !CALL(dat_ep_post_recv, passive, SEGMENTS, segments, cookie_of(0), 0) ||
	    !CALL(dat_ep_post_send, active, SEGMENTS / 2, segments, cookie_of(0), 0) ||
	    !wait_completion(&patiently, evds.receive, "a receive", NULL) ||
	    !wait_completion(&patiently, evds.request, "a send", NULL))
		return false;
	return REFUSED(DAT_LENGTH_ERROR, dat_ep_post_send, active, SEGMENTS, segments, cookie_of(0),
		       0);
}

static bool connections_are_bounded(void)
{
	DAT_RETURN code = DAT_SUCCESS;
	DAT_EP_HANDLE ep;

	report_step("descriptors");
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ DESCRIPTORS, DESCRIPTORS });
	for (int i = 0; i < DESCRIPTORS && code == DAT_SUCCESS; i++) {
		if (!make_end(1, 1, &ep))
			return false;
		code = call(ep);
	}
	return is_refused("dat_ep_connect", DAT_INSUFFICIENT_RESOURCES, code);
}

static bool set_up(void)
{
	if (!adapter_open(&adapter, "tcp-lo"))
		return false;
	report_started();
	return make_evd(&objects, DEPTH, DAT_EVD_DTO_FLAG, NULL, &evds.receive) &&
	       make_evd(&objects, DEPTH, DAT_EVD_DTO_FLAG, NULL, &evds.request) &&
	       make_evd(&objects, DESCRIPTORS, DAT_EVD_CONNECTION_FLAG, NULL, &evds.connection) &&
	       make_evd(&objects, DESCRIPTORS, DAT_EVD_CR_FLAG, NULL, &callers) &&
	       make_buffer(&objects, SEGMENT_SIZE, DAT_MEM_PRIV_ALL_FLAG, &buffer) &&
	       make_listeners(&objects, callers, 1, true, &port);
}

int main(void)
{
	report_begin("limits");
	alarm(SECONDS_CAP);
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MEMORY_CAP, MEMORY_CAP });
	if (set_up() && messages_are_bounded() && queues_are_bounded() &&
	    connections_are_bounded() && CALL(dat_ia_close, adapter.ia, DAT_CLOSE_ABRUPT_FLAG))
		say("PASSED");
	return report_end();
}
