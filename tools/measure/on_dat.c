#include "tools/measure/on_dat.h"

#include "tools/lib/wait.h"
#include "tools/measure/await.h"
#include "tools/measure/measure.h"
#include "tools/measure/talk.h"

enum {
	LANE_LENGTH = 2047,
	CONNECTION_EVENTS = 64,
	SLICE_US = 100000, /* of a wait */
};

_Static_assert(MAX_RECEIVES + MAX_WINDOW < LANE_LENGTH, "a lane must hold all that is posted");

static struct objects *kept;
static DAT_EVD_HANDLE connection_events, lanes[MAX_LANES];

void on_dat_must(const char *function, DAT_RETURN code)
{
	if (code != DAT_SUCCESS)
		give_up("%s failed: %s", function, return_words(code));
}

static bool is_gone(struct link *link)
{
	DAT_EP_STATE state;
	DAT_BOOLEAN receives, requests;

	return dat_ep_get_status(link, &state, &receives, &requests) == DAT_SUCCESS &&
	       state == DAT_EP_STATE_DISCONNECTED;
}

void on_dat_use(struct objects *objects, bool waits)
{
	bool made = make_evd(objects, CONNECTION_EVENTS, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG,
			     NULL, &connection_events);

	for (int i = 0; i < MAX_LANES && made; i++)
		made = make_evd(objects, LANE_LENGTH, DAT_EVD_DTO_FLAG, NULL, &lanes[i]);
	if (!made)
		give_up("cannot create an EVD");
	kept = objects;
	waiting.sleeps = waits;
	waiting.is_gone = is_gone;
}

DAT_EVD_HANDLE on_dat_connection_evd(void)
{
	return connection_events;
}

DAT_EVD_HANDLE on_dat_lane(unsigned int lane)
{
	return lanes[lane];
}

DAT_EP_HANDLE on_dat_endpoint_in(struct objects *objects)
{
	const struct evds evds = { lanes[0], lanes[0], connection_events };
	/* A client's receive for a note comes on top of a stream's. */
	DAT_EP_ATTR attributes =
		ep_attributes(objects->adapter, MAX_RECEIVES + 1, MAX_WINDOW, USUAL_WINDOW);
	DAT_EP_HANDLE ep;

	if (!make_ep(objects, &evds, NULL, &attributes, &ep))
		give_up("cannot create an endpoint");
	return ep;
}

DAT_EP_HANDLE on_dat_endpoint(void)
{
	return on_dat_endpoint_in(kept);
}

DAT_EVENT on_dat_next_event(DAT_EP_HANDLE ep, const char *what)
{
	for (double began = clock_now();; check_patience(clock_now() - began, what)) {
		DAT_EVENT event;
		int found = wait_briefly(connection_events, SLICE_US / MICROSECONDS, &event);

		if (found < 0)
			give_up("cannot wait for %s", what);
		if (found && event.event_number == DAT_CONNECTION_REQUEST_EVENT)
			dat_cr_reject(event.event_data.cr_arrival_event_data.cr_handle, 0, NULL);
		else if (found && event.event_data.connect_event_data.ep_handle == ep)
			return event;
	}
}

void on_dat_drain(void)
{
	DAT_EVENT event;

	while (dat_evd_dequeue(lanes[0], &event) == DAT_SUCCESS)
		continue;
}

static void await_ending(DAT_EP_HANDLE ep)
{
	DAT_EVENT_NUMBER number = on_dat_next_event(ep, "the disconnect").event_number;

	if (number != DAT_CONNECTION_EVENT_DISCONNECTED)
		give_up("waiting for the disconnect: %s", event_words(number));
}

double on_dat_disconnect(DAT_EP_HANDLE ep)
{
	double began = clock_now();

	MUST(dat_ep_disconnect, ep, DAT_CLOSE_GRACEFUL_FLAG);
	await_ending(ep);

	double took = clock_now() - began;

	on_dat_drain();
	return took * MICROSECONDS;
}

void on_dat_await_disconnect(DAT_EP_HANDLE ep)
{
	await_ending(ep);
	on_dat_drain();
}

double on_dat_close(void)
{
	struct adapter *adapter = kept->adapter;
	DAT_IA_HANDLE ia = adapter->ia;

	if (!objects_free(kept))
		give_up("cannot free the adapter's objects");
	talk_release();
	report_step("closing the adapter");
	adapter->ia = DAT_HANDLE_NULL;

	double began = clock_now();

	MUST(dat_ia_close, ia, DAT_CLOSE_ABRUPT_FLAG);
	return (clock_now() - began) * MICROSECONDS;
}

void stack_register(struct memory *memory)
{
	DAT_VLEN size;
	DAT_VADDR address;

	MUST(dat_lmr_create, kept->adapter->ia, DAT_MEM_TYPE_VIRTUAL,
	     (DAT_REGION_DESCRIPTION){ .for_va = memory->bytes }, memory->size, kept->adapter->pz,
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
	DAT_RETURN code = dat_evd_dequeue(lanes[lane], &event);

	if (DAT_GET_TYPE(code) == DAT_QUEUE_EMPTY)
		return NOTHING_YET;
	on_dat_must("dat_evd_dequeue", code);
	return outcome_of(&event);
}

enum outcome stack_wait(unsigned int lane)
{
	DAT_EVENT event;
	DAT_COUNT more;
	DAT_RETURN code = dat_evd_wait(lanes[lane], SLICE_US, 1, &event, &more);

	if (DAT_GET_TYPE(code) == DAT_TIMEOUT_EXPIRED || DAT_GET_TYPE(code) == DAT_INTERRUPTED_CALL)
		return NOTHING_YET;
	on_dat_must("dat_evd_wait", code);
	return outcome_of(&event);
}
