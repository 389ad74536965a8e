/* The contender on the public DAT API. The same binary runs on any DAT library. */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "test/bench/bench.h"
#include "tools/lib/call.h"

#define MUST(function, ...) must(#function, function(__VA_ARGS__))
#define PATIENCE_US 300000000

const struct measure *const stack_measures[] = { transfer_measures, scale_measures,
						 object_measures,   counted_measures,
						 pattern_measures,  NULL };
const bool stack_is_connectionless = false;

static DAT_IA_HANDLE ia;
static DAT_PZ_HANDLE pz;
static DAT_EVD_HANDLE connection_events, lanes[MAX_LANES];
static DAT_EP_ATTR attributes;

static void must(const char *function, DAT_RETURN status)
{
	if (status != DAT_SUCCESS)
		give_up("%s: %s", function, return_words(status));
}

void stack_open(void)
{
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;

	MUST(dat_ia_open, (char *)settings.adapter, 8, &async, &ia);
}

void stack_prepare(unsigned int links, unsigned int depth)
{
	DAT_COUNT reads = settings.reads ? WINDOW : 0;

	MUST(dat_pz_create, ia, &pz);
	MUST(dat_evd_create, ia, MIN(2 * links + 8, 32000), NULL,
	     DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG, &connection_events);
	for (int i = 0; i < MAX_LANES; i++)
		MUST(dat_evd_create, ia, 1023, NULL, DAT_EVD_DTO_FLAG, &lanes[i]);
	attributes = (DAT_EP_ATTR){ .service_type = DAT_SERVICE_TYPE_RC,
				    .max_message_size = settings.size,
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
	MUST(dat_ia_close, ia, DAT_CLOSE_ABRUPT_FLAG);
}

void stack_listen(uint16_t port)
{
	DAT_PSP_HANDLE psp;
	DAT_IA_ATTR own;

	MUST(dat_ia_query, ia, NULL, DAT_IA_FIELD_ALL, &own, 0, NULL);
	memcpy(&settings.listener, own.ia_address_ptr, sizeof(settings.listener.address));
	MUST(dat_psp_create, ia, port, connection_events, DAT_PSP_CONSUMER_FLAG, &psp);
}

static DAT_EP_HANDLE make_ep(unsigned int lane)
{
	DAT_EP_HANDLE ep;

	MUST(dat_ep_create, ia, pz, lanes[lane], lanes[lane], connection_events, &attributes, &ep);
	return ep;
}

struct link *stack_connect(const struct sockaddr_in *peer, unsigned int lane)
{
	DAT_EP_HANDLE ep = make_ep(lane);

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
		MUST(dat_cr_accept, event.event_data.cr_arrival_event_data.cr_handle, make_ep(lane),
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

void stack_register(struct memory *memory)
{
	DAT_VLEN size;
	DAT_VADDR address;

	MUST(dat_lmr_create, ia, DAT_MEM_TYPE_VIRTUAL,
	     (DAT_REGION_DESCRIPTION){ .for_va = memory->bytes }, memory->size, pz,
	     DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &memory->region, &memory->local_key,
	     &memory->remote_key, &size, &address);
}

void stack_deregister(struct memory *memory)
{
	MUST(dat_lmr_free, memory->region);
}

static DAT_LMR_TRIPLET segment_of(const struct memory *memory)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)memory->bytes, memory->size, memory->local_key };
}

void stack_post_receive(struct link *link, const struct memory *memory)
{
	DAT_LMR_TRIPLET segment = segment_of(memory);

	MUST(dat_ep_post_recv, link, 1, &segment, (DAT_DTO_COOKIE){ .as_64 = RECEIVED },
	     DAT_COMPLETION_DEFAULT_FLAG);
}

void stack_send(struct link *link, const struct memory *memory)
{
	DAT_LMR_TRIPLET segment = segment_of(memory);

	MUST(dat_ep_post_send, link, 1, &segment, (DAT_DTO_COOKIE){ .as_64 = SENT },
	     DAT_COMPLETION_DEFAULT_FLAG);
}

void stack_write(struct link *link, const struct memory *memory, const struct target *target)
{
	DAT_LMR_TRIPLET segment = segment_of(memory);
	DAT_RMR_TRIPLET remote = { target->address, memory->size, target->key };

	MUST(dat_ep_post_rdma_write, link, 1, &segment, (DAT_DTO_COOKIE){ .as_64 = SENT }, &remote,
	     DAT_COMPLETION_DEFAULT_FLAG);
}

void stack_read(struct link *link, const struct memory *memory, const struct target *target)
{
	DAT_LMR_TRIPLET segment = segment_of(memory);
	DAT_RMR_TRIPLET remote = { target->address, memory->size, target->key };

	MUST(dat_ep_post_rdma_read, link, 1, &segment, (DAT_DTO_COOKIE){ .as_64 = SENT }, &remote,
	     DAT_COMPLETION_DEFAULT_FLAG);
}

static enum outcome outcome_of(const DAT_EVENT *event)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event->event_data.dto_completion_event_data;

	if (done->status != DAT_DTO_SUCCESS)
		give_up("%s", completion_words(done->status));
	return (enum outcome)done->user_cookie.as_64;
}

enum outcome stack_poll(unsigned int lane)
{
	DAT_EVENT event;
	DAT_RETURN status = dat_evd_dequeue(lanes[lane], &event);

	if (DAT_GET_TYPE(status) == DAT_QUEUE_EMPTY)
		return NOTHING_YET;
	must("dat_evd_dequeue", status);
	return outcome_of(&event);
}

enum outcome stack_wait(unsigned int lane)
{
	DAT_EVENT event = await_event(lanes[lane]);

	return outcome_of(&event);
}
