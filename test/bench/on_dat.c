/* The contender on the public DAT API, with the transfers of tools/measure/on_dat.c. */
#include <string.h>
#include <sys/param.h>

#include "test/bench/bench.h"
#include "tools/measure/on_dat.h"
#include "tools/measure/talk.h"

#define PATIENCE_US 300000000

const struct measure *const stack_measures[] = { transfer_measures,
						 scale_measures,
						 object_measures,
						 counted_measures,
						 pattern_measures,
						 thread_measures,
						 NULL };
const bool stack_is_connectionless = false;

static struct adapter adapter;
static struct objects objects = { .adapter = &adapter };
static DAT_EVD_HANDLE connection_events;
static DAT_EP_ATTR attributes;

/* Opening is measured, so it does without the queries of adapter_open. */
void stack_open(void)
{
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;

	MUST(dat_ia_open, (char *)settings.adapter, 8, &async, &adapter.ia);
}

void stack_prepare(unsigned int links, unsigned int depth)
{
	DAT_COUNT reads = settings.reads ? WINDOW : 0;

	MUST(adapter_query, &adapter);
	MUST(dat_pz_create, adapter.ia, &adapter.pz);
	MUST(dat_evd_create, adapter.ia, MIN(2 * links + 8, 32000), NULL,
	     DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG, &connection_events);
	on_dat_use(&objects, waiting.sleeps);
	attributes = (DAT_EP_ATTR){ .service_type = DAT_SERVICE_TYPE_RC,
				    .max_message_size = MAX(settings.size, 2 * sizeof(struct note)),
				    .max_rdma_size = settings.size,
				    .max_recv_dtos = depth,
				    .max_request_dtos = depth,
				    .max_recv_iov = 1,
				    .max_request_iov = 1,
				    .max_rdma_read_in = reads,
				    .max_rdma_read_out = reads,
				    .max_rdma_read_iov = reads > 0,
				    .max_rdma_write_iov = 1 };
}

void stack_close(struct link **links, unsigned int count)
{
	(void)links, (void)count;
	MUST(dat_ia_close, adapter.ia, DAT_CLOSE_ABRUPT_FLAG);
}

void stack_listen(uint16_t port)
{
	DAT_PSP_HANDLE psp;

	memcpy(&settings.listener, adapter.limits.ia_address_ptr,
	       sizeof(settings.listener.address));
	MUST(dat_psp_create, adapter.ia, port, connection_events, DAT_PSP_CONSUMER_FLAG, &psp);
}

static DAT_EP_HANDLE new_ep(unsigned int lane)
{
	DAT_EP_HANDLE ep;

	MUST(dat_ep_create, adapter.ia, adapter.pz, on_dat_lane(lane), on_dat_lane(lane),
	     connection_events, &attributes, &ep);
	return ep;
}

struct link *stack_connect(const struct sockaddr_in *peer, unsigned int lane)
{
	DAT_EP_HANDLE ep = new_ep(lane);

	MUST(dat_ep_connect, ep, (DAT_IA_ADDRESS_PTR)&settings.listener, ntohs(peer->sin_port),
	     PATIENCE_US, 0, NULL, DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
	return ep;
}

static DAT_EVENT await_event(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;
	DAT_COUNT more;

	MUST(dat_evd_wait, evd, DAT_TIMEOUT_INFINITE, 1, &event, &more);
	return event;
}

enum news stack_await(unsigned int lane, struct link **link)
{
	DAT_EVENT event = await_event(connection_events);

	for (; event.event_number == DAT_CONNECTION_REQUEST_EVENT;
	     event = await_event(connection_events))
		MUST(dat_cr_accept, event.event_data.cr_arrival_event_data.cr_handle, new_ep(lane),
		     0, NULL);
	*link = event.event_data.connect_event_data.ep_handle;
	if (event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
		return NEWS_ESTABLISHED;
	if (event.event_number != DAT_CONNECTION_EVENT_DISCONNECTED)
		give_up("%s", event_words(event.event_number));
	return NEWS_DISCONNECTED;
}

void stack_disconnect(struct link *link)
{
	MUST(dat_ep_disconnect, link, DAT_CLOSE_ABRUPT_FLAG);
	await_news(NEWS_DISCONNECTED, 0);
}

void stack_free(struct link *link)
{
	MUST(dat_ep_free, link);
}
