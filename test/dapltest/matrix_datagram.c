/*
 * The matrix's datagram cases. The server rejects one look-up, and then accepts one for each UD
 * endpoint (lane). The client and then the server send a datagram on every lane, and each has a
 * second turn. Every turn has memory of its own, and all receives are posted first.
 */
#include "test/dapltest/matrix_traffic.h"
#include "tools/lib/datagram.h"
#include "tools/lib/report.h"

struct slot {
	struct area outbox, header, inbox; /* a receive is the header and then the inbox */
	bool is_used;
};

struct lane {
	DAT_EP_HANDLE ep;
	struct destination destination;
	struct slot slots[TURNS];
	unsigned heard;
};

struct exchange {
	struct trial *trial;
	struct traffic traffic;
	struct lane lanes[MAX_CASE_ENDPOINTS];
};

static const uint8_t *payload(struct exchange *test, bool ours, unsigned lane)
{
	const uint32_t serial = traffic_serial(&test->traffic, test->trial, ours, lane);

	return traffic_payload(&test->traffic, test->traffic.bytes, test->trial->seed + serial,
			       lane);
}

static bool on_every_lane(struct exchange *test, bool (*act)(struct exchange *, unsigned))
{
	for (unsigned lane = 0; lane < test->traffic.width; lane++)
		if (!act(test, lane) || !trial_lives(test->trial))
			return false;
	return true;
}

/* Setting up */

static bool check_offer(struct exchange *test)
{
	struct trial *trial = test->trial;
	const struct adapter *adapter = trial->objects.adapter;
	const char *obstacle = area_obstacle(adapter, SEND_RECEIVE, test->traffic.segments + 1, 1);

	if (!datagram_check_offer(adapter, test->traffic.bytes)) {
		trial->skipped = true;
		return false;
	}
	if (obstacle)
		return SKIP(trial, "%s, and the header takes one", obstacle);
	return trial_prepare_private_data(trial);
}

static bool plan_lane(struct exchange *test, unsigned lane)
{
	for (unsigned turn = 0; turn < TURNS; turn++) {
		struct slot *slot = &test->lanes[lane].slots[turn];

		slot->outbox = area_plan(&test->traffic.memory, test->traffic.segments,
					 test->traffic.segment_size);
		slot->header = area_plan(&test->traffic.memory, 1, DATAGRAM_HEADER);
		slot->inbox = area_plan(&test->traffic.memory, test->traffic.segments,
					test->traffic.segment_size);
	}
	return true;
}

static bool post_receive(struct exchange *test, unsigned lane, unsigned turn)
{
	const struct slot *slot = &test->lanes[lane].slots[turn];
	const DAT_DTO_COOKIE cookie = cookie_of((uint64_t)lane * TURNS + turn);
	const DAT_COUNT count = (DAT_COUNT)test->traffic.segments + 1;
	DAT_LMR_TRIPLET triplets[MAX_SEGMENTS + 1];

	area_describe(&slot->header, triplets);
	area_describe(&slot->inbox, triplets + 1);
	if (test->traffic.srq)
		return CALL(dat_srq_post_recv, test->traffic.srq, count, triplets, cookie);
	return CALL(dat_ep_post_recv, test->lanes[lane].ep, count, triplets, cookie,
		    DAT_COMPLETION_DEFAULT_FLAG);
}

static bool make_lane(struct exchange *test, unsigned lane)
{
	struct objects *objects = &test->trial->objects;
	DAT_EP_ATTR attributes = datagram_attributes(objects->adapter, TURNS, 1);

	attributes.max_request_iov = (DAT_COUNT)test->traffic.segments;
	attributes.max_recv_iov = (DAT_COUNT)test->traffic.segments + 1;
	if (!make_ep(objects, &test->traffic.evds, test->traffic.srq, &attributes,
		     &test->lanes[lane].ep))
		return false;
	for (unsigned turn = 0; turn < TURNS; turn++)
		if (!post_receive(test, lane, turn))
			return false;
	return true;
}

static bool prepare(struct trial *trial)
{
	struct objects *objects = &trial->objects;
	struct exchange *test = trial->state = make_memory(objects, 1, sizeof(*test));

	if (!test)
		return false;
	test->trial = trial;
	test->traffic = traffic_of(trial);
	if (!check_offer(test) || !notifier_make(trial, &test->traffic.notifier))
		return false;
	test->traffic.scratch = make_memory(objects, test->traffic.bytes, 1);
	return test->traffic.scratch && on_every_lane(test, plan_lane) &&
	       memory_claim(objects, test->traffic.memory.size) &&
	       make_buffer(objects, test->traffic.memory.size, DAT_MEM_PRIV_ALL_FLAG,
			   &test->traffic.memory) &&
	       make_evds(objects, TURNS, 1, test->traffic.width, test->traffic.notifier.cno,
			 &test->traffic.evds) &&
	       trial_make_queue(trial, TURNS * test->traffic.width, test->traffic.segments + 1,
				&test->traffic.srq) &&
	       on_every_lane(test, make_lane);
}

/* Look-ups */

static bool await_outcome(struct exchange *test, unsigned lane, DAT_IB_EVENT_NUMBER number,
			  const char *what, DAT_EVENT *event)
{
	const DAT_CONNECTION_EVENT_DATA *outcome = &event->event_data.connect_event_data;

	return wait_expected(&test->trial->waiter, test->traffic.evds.connection,
			     (DAT_EVENT_NUMBER)number, what, event) &&
	       (outcome->ep_handle == test->lanes[lane].ep ||
		fail("the event for %s names another endpoint", what)) &&
	       trial_check_private_data(test->trial, outcome->private_data,
					outcome->private_data_size);
}

static bool start_look_up(struct exchange *test, unsigned lane)
{
	const struct trial *trial = test->trial;

	return ep_connect(test->lanes[lane].ep, &trial->listener, WAIT_FOR_EVER,
			  trial->private_data, trial->spec.values[AXIS_PRIVATE_DATA]);
}

/* With no endpoint, it rejects. */
static bool answer(struct trial *trial, DAT_EP_HANDLE ep)
{
	const DAT_COUNT size = (DAT_COUNT)trial->spec.values[AXIS_PRIVATE_DATA];
	void *data = size ? trial->private_data : NULL;
	DAT_CR_PARAM description;
	DAT_EVENT event;

	if (!wait_expected(&trial->waiter, trial->requests,
			   (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_REQUEST_EVENT, "a look-up",
			   &event))
		return false;

	DAT_CR_HANDLE request = event.event_data.cr_arrival_event_data.cr_handle;

	if (!CALL(dat_cr_query, request, DAT_CR_FIELD_ALL, &description) ||
	    !trial_check_private_data(trial, description.private_data,
				      description.private_data_size)) {
		dat_cr_reject(request, 0, NULL);
		return false;
	}
	return ep ? CALL(dat_cr_accept, request, ep, size, data)
		  : CALL(dat_cr_reject, request, size, data);
}

static bool reject_one(struct exchange *test)
{
	DAT_EVENT event;

	if (test->trial->is_server)
		return answer(test->trial, DAT_HANDLE_NULL);
	return start_look_up(test, 0) &&
	       await_outcome(test, 0, DAT_IB_UD_CONNECTION_REJECT_EVENT, "the reject", &event);
}

static bool look_up(struct exchange *test, unsigned lane)
{
	const bool is_server = test->trial->is_server;
	DAT_EVENT event;

	if (!(is_server ? answer(test->trial, test->lanes[lane].ep) : start_look_up(test, lane)) ||
	    !await_outcome(test, lane, DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED, "the address handle",
			   &event))
		return false;
	if (extension_of(&event).type !=
	    (is_server ? DAT_IB_UD_PASSIVE_REMOTE_AH : DAT_IB_UD_REMOTE_AH))
		return fail("the address handle's event has type %d", extension_of(&event).type);
	return destination_take(&event, &test->lanes[lane].destination);
}

/* Datagrams */

static bool send_one(struct exchange *test, unsigned lane)
{
	const struct area *outbox = &test->lanes[lane].slots[test->traffic.turn].outbox;
	DAT_LMR_TRIPLET triplets[MAX_SEGMENTS];
	DAT_EVENT event;

	area_fill(outbox, payload(test, true, lane));
	area_describe(outbox, triplets);
	if (!destination_send(&test->lanes[lane].destination, (DAT_COUNT)test->traffic.segments,
			      triplets, lane) ||
	    !notifier_wait(&test->traffic.notifier, test->traffic.evds.request, "a datagram to go",
			   &event))
		return false;
	return (completion_of(&event)->ep_handle == test->lanes[lane].ep &&
		completion_of(&event)->user_cookie.as_64 == lane) ||
	       fail("a send completed with a wrong cookie or endpoint");
}

/* A shared queue may use its buffers in any order, so those of all turns are counted. */
static bool all_have_landed(void *argument)
{
	const struct exchange *test = argument;
	unsigned landed = 0;

	for (unsigned slot = 0; slot < test->traffic.width * TURNS; slot++)
		landed += area_has_landed(&test->lanes[slot / TURNS].slots[slot % TURNS].inbox);
	return landed >= (test->traffic.turn + 1) * test->traffic.width;
}

static bool hear_one(struct exchange *test)
{
	DAT_EVENT event;

	if (!notifier_wait(&test->traffic.notifier, test->traffic.evds.receive, "a datagram",
			   &event) ||
	    !check_length(&event, DATAGRAM_HEADER + test->traffic.bytes,
			  "a datagram with its header"))
		return false;

	const uint64_t cookie = completion_of(&event)->user_cookie.as_64;

	if (cookie / TURNS >= test->traffic.width ||
	    test->lanes[cookie / TURNS].slots[cookie % TURNS].is_used)
		return fail("a receive completed with a cookie that is not posted");

	struct slot *slot = &test->lanes[cookie / TURNS].slots[cookie % TURNS];
	const unsigned lane = *area_segment(&slot->inbox, 0) - 1U;
	DAT_HANDLE named = completion_of(&event)->ep_handle;

	slot->is_used = true;
	if (lane >= test->traffic.width || test->lanes[lane].heard++ != test->traffic.turn ||
	    (named != test->lanes[lane].ep && !(test->traffic.srq && named == test->traffic.srq)) ||
	    (!test->traffic.srq && slot != &test->lanes[lane].slots[test->traffic.turn]))
		return fail("a datagram is corrupt, or came on the wrong endpoint or out of order");
	return area_check(&slot->inbox, payload(test, false, lane), "the datagram",
			  test->traffic.turn, lane) &&
	       area_check_gaps(&slot->header, "a datagram's header") &&
	       area_check_gaps(&slot->inbox, "a datagram");
}

static bool hear_all(struct exchange *test)
{
	if (test->traffic.notifier.mode == COMPLETION_MEMORY &&
	    !wait_until(&test->trial->waiter, all_have_landed, test, "the last byte to land"))
		return false;
	for (unsigned heard = 0; heard < test->traffic.width; heard++)
		if (!hear_one(test))
			return false;
	return true;
}

/* The whole case */

static bool check_counters(struct exchange *test, unsigned lane)
{
	const uint64_t expected[DCNT_EP_ALL_COUNTERS] = {
		[DCNT_EP_POST_RECV] = test->traffic.srq ? 0 : TURNS,
		[DCNT_EP_POST_RECV_DATA] =
			test->traffic.srq ? 0 : TURNS * (DATAGRAM_HEADER + test->traffic.bytes),
		[DCNT_EP_POST_SEND_UD] = TURNS,
		[DCNT_EP_POST_SEND_UD_DATA] = (uint64_t)TURNS * test->traffic.bytes,
		[DCNT_EP_RECV_UD] = TURNS,
		[DCNT_EP_RECV_UD_DATA] = (uint64_t)TURNS * (DATAGRAM_HEADER + test->traffic.bytes),
	};

	return trial_check_counters(test->trial, test->lanes[lane].ep, lane, expected);
}

static bool free_destination(struct exchange *test, unsigned lane)
{
	return destination_free(&test->lanes[lane].destination);
}

static bool perform(struct trial *trial)
{
	struct exchange *test = trial->state;
	bool ok = reject_one(test) && on_every_lane(test, look_up);

	for (test->traffic.turn = 0; ok && test->traffic.turn < TURNS; test->traffic.turn++)
		ok = trial->is_server ? hear_all(test) && on_every_lane(test, send_one)
				      : on_every_lane(test, send_one) && hear_all(test);
	return ok && on_every_lane(test, check_counters) &&
	       check_nothing_more(&test->traffic.evds) && on_every_lane(test, free_destination);
}

const struct trial_steps datagram_steps = { prepare, perform };
