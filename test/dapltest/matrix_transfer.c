/*
 * The matrix's transfer cases. The client and then the server start the operation on every
 * endpoint (lane), and each has a second turn. The target of a turn gets one message on each lane:
 * the data of a send, the immediate data of a write, or else a note that follows the operation.
 * Every turn has memory of its own, laid out alike at both ends, and all receives are posted first.
 */
#include "test/dapltest/matrix_traffic.h"
#include "tools/lib/progress.h"
#include "tools/lib/report.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

enum {
	NOTE_SIZE = 8,
	REQUESTS = 2, /* an operation and its note */
};

enum place {
	LOCAL,   /* the segments of an operation that we start */
	EXPOSED, /* what the peer's RDMA reaches */
	INBOX,
	OUTBOX, /* for a note */
	PLACES
};

enum purpose {
	DATA,
	NOTE,
	OPERAND, /* of an atomic, or immediate data */
	PURPOSES
};

struct lane {
	struct area areas[TURNS][PLACES];
	uint64_t posted, reaped; /* requests; a cookie holds the lane and one of these numbers */
	unsigned heard;          /* messages */
	bool inbox_used[TURNS];
	uint64_t counters[DCNT_EP_ALL_COUNTERS]; /* what the library should have counted */
};

struct transfer {
	struct trial *trial;
	enum matrix_operation operation;
	struct traffic traffic;
	enum place watched;
	DAT_EP_HANDLE eps[MAX_CASE_ENDPOINTS];
	struct lane lanes[MAX_CASE_ENDPOINTS];
};

static const struct area *area_of(const struct transfer *test, unsigned lane, enum place place)
{
	return &test->lanes[lane].areas[test->traffic.turn][place];
}

/* Whether the operation brings data back to the end that starts it. */
static bool fetches(const struct transfer *test)
{
	return test->operation == OPERATION_READ || operation_is_atomic(test->operation);
}

static enum operation_kind kind_of(const struct transfer *test)
{
	return test->operation == OPERATION_SEND ? SEND_RECEIVE
	       : fetches(test)                   ? RDMA_READ
						 : RDMA_WRITE;
}

/* Payloads */

static uint8_t *payload(struct transfer *test, bool ours, unsigned lane, enum purpose purpose)
{
	const size_t size = purpose == DATA ? test->traffic.bytes : NOTE_SIZE;
	const uint32_t serial = traffic_serial(&test->traffic, test->trial, ours, lane);

	return traffic_payload(&test->traffic, size,
			       test->trial->seed + serial * PURPOSES + purpose, lane);
}

static uint64_t payload_word(struct transfer *test, bool ours, unsigned lane, enum purpose purpose)
{
	uint64_t word;

	memcpy(&word, payload(test, ours, lane, purpose), sizeof(word));
	return le64toh(word);
}

static const uint8_t *as_bytes(struct transfer *test, uint64_t word)
{
	return memcpy(test->traffic.scratch, &word, sizeof(word));
}

/* An atomic's word is a number, which each host keeps in its own order. */
static const uint8_t *data(struct transfer *test, bool ours, unsigned lane)
{
	return operation_is_atomic(test->operation)
		       ? as_bytes(test, payload_word(test, ours, lane, DATA))
		       : payload(test, ours, lane, DATA);
}

/* A compare and swap hits in the first turn, and misses in the second. */
static const uint8_t *data_left_at_target(struct transfer *test, unsigned lane)
{
	if (test->operation == OPERATION_FETCH_ADD)
		return as_bytes(test, payload_word(test, false, lane, DATA) +
					      payload_word(test, false, lane, OPERAND));
	if (test->operation == OPERATION_COMPARE_SWAP && test->traffic.turn == 0)
		return as_bytes(test, payload_word(test, false, lane, OPERAND));
	return data(test, false, lane);
}

static bool check(const struct transfer *test, const struct area *area, const uint8_t *bytes,
		  const char *noun, unsigned lane)
{
	return area_check(area, bytes, noun, test->traffic.turn, lane) && trial_lives(test->trial);
}

static bool check_fetched(struct transfer *test)
{
	for (unsigned lane = 0; lane < test->traffic.width; lane++)
		if (!check(test, area_of(test, lane, LOCAL), data(test, true, lane),
			   "the data fetched", lane))
			return false;
	return true;
}

static bool check_exposed(struct transfer *test)
{
	for (unsigned lane = 0; test->operation != OPERATION_SEND && lane < test->traffic.width;
	     lane++)
		if (!check(test, area_of(test, lane, EXPOSED), data_left_at_target(test, lane),
			   "the target's memory", lane))
			return false;
	return true;
}

/* Setting up */

static bool check_offer(struct transfer *test)
{
	static const char *const attributes[] = {
		[OPERATION_WRITE_IMMEDIATE] = DAT_IB_ATTR_IMMED_DATA,
		[OPERATION_FETCH_ADD] = DAT_IB_ATTR_FETCH_AND_ADD,
		[OPERATION_COMPARE_SWAP] = DAT_IB_ATTR_CMP_AND_SWAP,
	};
	struct trial *trial = test->trial;
	const struct adapter *adapter = trial->objects.adapter;
	const char *needed = attributes[test->operation];
	const char *obstacle = area_obstacle(adapter, kind_of(test), test->traffic.segments,
					     test->traffic.segment_size);

	if (needed && !adapter_offers(adapter, needed))
		return SKIP(trial, "%s does not offer %s", adapter->name, needed);
	/* OFA DAPL's shared queues, which it does not advertise, drop immediate data. */
	if (test->operation == OPERATION_WRITE_IMMEDIATE &&
	    trial->spec.values[AXIS_RECEIVE_QUEUE] == QUEUE_SHARED && adapter->limits.max_srqs <= 0)
		return SKIP(trial, "%s does not offer immediate data on a shared queue",
			    adapter->name);
	return !obstacle || SKIP(trial, "%s", obstacle);
}

static bool make_areas(struct transfer *test)
{
	struct objects *objects = &test->trial->objects;
	struct buffer *memory = &test->traffic.memory;
	const bool sends = test->operation == OPERATION_SEND;
	const int atomic = operation_is_atomic(test->operation) ? DAT_IB_MEM_PRIV_REMOTE_ATOMIC : 0;

	for (unsigned lane = 0; lane < test->traffic.width; lane++)
		for (unsigned turn = 0; turn < TURNS; turn++) {
			struct area *areas = test->lanes[lane].areas[turn];

			areas[LOCAL] = area_plan(memory, test->traffic.segments,
						 test->traffic.segment_size);
			areas[EXPOSED] = area_plan(memory, 1, sends ? 0 : test->traffic.bytes);
			areas[INBOX] = sends ? area_plan(memory, test->traffic.segments,
							 test->traffic.segment_size)
					     : area_plan(memory, 1, NOTE_SIZE);
			areas[OUTBOX] = area_plan(memory, 1, NOTE_SIZE);
		}
	if (!memory_claim(objects, memory->size + test->traffic.bytes) ||
	    !make_buffer(objects, memory->size, DAT_MEM_PRIV_ALL_FLAG | atomic, memory))
		return false;
	test->trial->memory = (DAT_RMR_TRIPLET){ .virtual_address = (uintptr_t)memory->bytes,
						 .rmr_context = memory->rmr_context };
	test->traffic.scratch = make_memory(objects, MAX(test->traffic.bytes, NOTE_SIZE), 1);
	return test->traffic.scratch;
}

static bool make_endpoints(struct transfer *test)
{
	struct objects *objects = &test->trial->objects;
	DAT_EP_ATTR attributes =
		area_ep_attributes(objects->adapter, TURNS, REQUESTS, test->traffic.segments);
	bool ok = make_evds(objects, TURNS, REQUESTS, test->traffic.width,
			    test->traffic.notifier.cno, &test->traffic.evds) &&
		  trial_make_queue(test->trial, TURNS * test->traffic.width,
				   area_of(test, 0, INBOX)->segments, &test->traffic.srq);

	for (unsigned lane = 0; ok && lane < test->traffic.width; lane++)
		ok = make_ep(objects, &test->traffic.evds, test->traffic.srq, &attributes,
			     &test->eps[lane]) &&
		     trial_lives(test->trial);
	return ok;
}

/* Each counter of bytes comes right after its counter of operations in the enumeration. */
static void count(struct transfer *test, unsigned lane, DAT_EP_COUNTERS counter, size_t bytes)
{
	test->lanes[lane].counters[counter]++;
	test->lanes[lane].counters[counter + 1] += bytes;
}

static bool post_receive(struct transfer *test, unsigned lane)
{
	const struct area *inbox = area_of(test, lane, INBOX);
	const uint64_t cookie = (uint64_t)lane * TURNS + test->traffic.turn;
	DAT_LMR_TRIPLET triplets[MAX_SEGMENTS];

	if (!test->traffic.srq) {
		count(test, lane, DCNT_EP_POST_RECV, area_bytes(inbox));
		return area_post_receive(inbox, test->eps[lane], cookie);
	}
	area_describe(inbox, triplets);
	return CALL(dat_srq_post_recv, test->traffic.srq, (DAT_COUNT)inbox->segments, triplets,
		    cookie_of(cookie));
}

static bool prepare_turns(struct transfer *test)
{
	for (test->traffic.turn = 0; test->traffic.turn < TURNS; test->traffic.turn++)
		for (unsigned lane = 0; lane < test->traffic.width; lane++) {
			if (fetches(test))
				area_fill(area_of(test, lane, EXPOSED), data(test, false, lane));
			else
				area_fill(area_of(test, lane, LOCAL), data(test, true, lane));
			area_fill(area_of(test, lane, OUTBOX), payload(test, true, lane, NOTE));
			if (!post_receive(test, lane) || !trial_lives(test->trial))
				return false;
		}
	return true;
}

static bool prepare(struct trial *trial)
{
	struct transfer *test = trial->state = make_memory(&trial->objects, 1, sizeof(*test));

	if (!test)
		return false;
	test->trial = trial;
	test->operation = trial->spec.values[AXIS_OPERATION];
	test->traffic = traffic_of(trial);
	progress_expect((uint64_t)test->traffic.bytes * test->traffic.width, fetches(test));
	return check_offer(test) && notifier_make(trial, &test->traffic.notifier) &&
	       make_areas(test) && make_endpoints(test) && prepare_turns(test);
}

/* Memory polling */

/* A shared queue may use its buffers in any order, so those of all turns are counted. */
static bool all_have_landed(void *argument)
{
	const struct transfer *test = argument;
	unsigned landed = 0;

	for (unsigned lane = 0; lane < test->traffic.width; lane++)
		for (unsigned turn = 0; turn < TURNS; turn++)
			landed += area_has_landed(&test->lanes[lane].areas[turn][test->watched]);
	return landed >= (test->traffic.turn + 1) * test->traffic.width;
}

static bool watch(struct transfer *test, enum place place)
{
	test->watched = place;
	return wait_until(&test->trial->waiter, all_have_landed, test, "the last byte to land");
}

/* Starting operations */

static uint64_t next_cookie(struct transfer *test, unsigned lane)
{
	return test->lanes[lane].posted++ * MAX_CASE_ENDPOINTS + lane;
}

static bool post_extension(struct transfer *test, unsigned lane, DAT_RMR_TRIPLET *remote)
{
	const DAT_COMPLETION_FLAGS flags = DAT_COMPLETION_DEFAULT_FLAG;
	const DAT_DTO_COOKIE cookie = cookie_of(next_cookie(test, lane));
	const uint64_t operand = payload_word(test, true, lane, OPERAND);
	DAT_EP_HANDLE ep = test->eps[lane];
	DAT_LMR_TRIPLET local[MAX_SEGMENTS];

	area_describe(area_of(test, lane, LOCAL), local);
	if (test->operation == OPERATION_WRITE_IMMEDIATE) {
		count(test, lane, DCNT_EP_POST_WRITE_IMM, test->traffic.bytes);
		return CALL(dat_ib_post_rdma_write_immed, ep, test->traffic.segments, local, cookie,
			    remote, operand, flags);
	}
	if (test->operation == OPERATION_FETCH_ADD) {
		test->lanes[lane].counters[DCNT_EP_POST_FETCH_ADD]++;
		return CALL(dat_ib_post_fetch_and_add, ep, operand, local, cookie, remote, flags);
	}

	/* The failing compare differs only in the top bit. */
	uint64_t compare =
		payload_word(test, true, lane, DATA) ^ ((uint64_t)test->traffic.turn << 63);

	test->lanes[lane].counters[DCNT_EP_POST_CMP_SWAP]++;
	return CALL(dat_ib_post_cmp_and_swap, ep, compare, operand, local, cookie, remote, flags);
}

static bool post_operation(struct transfer *test, unsigned lane)
{
	static const DAT_EP_COUNTERS counters[] = { [RDMA_READ] = DCNT_EP_POST_READ,
						    [RDMA_WRITE] = DCNT_EP_POST_WRITE,
						    [SEND_RECEIVE] = DCNT_EP_POST_SEND };
	DAT_RMR_TRIPLET remote = test->trial->peer_memory;

	remote.virtual_address += area_of(test, lane, EXPOSED)->offset;
	remote.segment_length = test->traffic.bytes;
	if (test->operation >= OPERATION_WRITE_IMMEDIATE)
		return post_extension(test, lane, &remote);
	count(test, lane, counters[kind_of(test)], test->traffic.bytes);
	return area_post(area_of(test, lane, LOCAL), test->eps[lane], kind_of(test), &remote,
			 next_cookie(test, lane));
}

static bool post_note(struct transfer *test, unsigned lane)
{
	count(test, lane, DCNT_EP_POST_SEND, NOTE_SIZE);
	return area_post(area_of(test, lane, OUTBOX), test->eps[lane], SEND_RECEIVE, NULL,
			 next_cookie(test, lane));
}

static bool on_every_lane(struct transfer *test, bool (*act)(struct transfer *, unsigned))
{
	for (unsigned lane = 0; lane < test->traffic.width; lane++)
		if (!act(test, lane) || !trial_lives(test->trial))
			return false;
	return true;
}

/* Completions of other lanes are taken as they come. */
static bool reap(struct transfer *test, unsigned wanted)
{
	while (test->lanes[wanted].reaped < test->lanes[wanted].posted) {
		DAT_EVENT event;

		if (!notifier_wait(&test->traffic.notifier, test->traffic.evds.request,
				   "a request to complete", &event))
			return false;

		const uint64_t cookie = completion_of(&event)->user_cookie.as_64;
		const unsigned lane = cookie % MAX_CASE_ENDPOINTS;

		if (completion_of(&event)->ep_handle != test->eps[lane] ||
		    cookie / MAX_CASE_ENDPOINTS != test->lanes[lane].reaped++)
			return fail("a request completed out of order, or with a wrong cookie or "
				    "endpoint");
	}
	return true;
}

static bool take_turn(struct transfer *test)
{
	const bool watching = test->traffic.notifier.mode == COMPLETION_MEMORY;

	if (!on_every_lane(test, post_operation))
		return false;
	if (fetches(test) && !((!watching || (watch(test, LOCAL) && check_fetched(test))) &&
			       on_every_lane(test, reap) && check_fetched(test)))
		return false;
	if ((fetches(test) || test->operation == OPERATION_WRITE) &&
	    !on_every_lane(test, post_note))
		return false;
	return on_every_lane(test, reap);
}

/* Being the target */

static bool check_immediate(struct transfer *test, const DAT_EVENT *event, unsigned lane)
{
	const uint32_t found = extension_of(event).val.immed.data;
	const uint32_t expected = (uint32_t)payload_word(test, false, lane, OPERAND);

	count(test, lane, DCNT_EP_RECV_RDMA_IMM, test->traffic.bytes);
	if ((int)event->event_number != DAT_IB_DTO_EVENT ||
	    extension_of(event).type != DAT_IB_RDMA_WRITE_IMMED_DATA)
		return fail("a message came in place of the immediate data");
	return (found == expected ||
		fail("the immediate data is corrupt: it is %#x, not %#x", found, expected)) &&
	       check_length(event, test->traffic.bytes, "the write with immediate data");
}

static bool check_message(struct transfer *test, const DAT_EVENT *event, const struct area *inbox,
			  unsigned lane)
{
	const bool is_data = test->operation == OPERATION_SEND;

	count(test, lane, DCNT_EP_RECV, area_bytes(inbox));
	return check_length(event, area_bytes(inbox), "a message") &&
	       check(test, inbox, payload(test, false, lane, is_data ? DATA : NOTE),
		     is_data ? "the message" : "the note", lane);
}

/* Gives a number past the lanes if there is none. */
static unsigned find_lane(const struct transfer *test, const DAT_EVENT *event,
			  const struct area *inbox)
{
	DAT_HANDLE named = completion_of(event)->ep_handle;
	unsigned lane = 0;

	if (test->traffic.srq && named == test->traffic.srq)
		return *area_segment(inbox, 0) - 1U;
	while (lane < test->traffic.width && test->eps[lane] != named)
		lane++;
	return lane;
}

static bool hear_one(struct transfer *test)
{
	DAT_EVENT event;

	if (!notifier_wait(&test->traffic.notifier, test->traffic.evds.receive, "a message",
			   &event))
		return false;

	const uint64_t cookie = completion_of(&event)->user_cookie.as_64;

	if (cookie / TURNS >= test->traffic.width ||
	    test->lanes[cookie / TURNS].inbox_used[cookie % TURNS])
		return fail("a receive completed with a cookie that is not posted");

	struct lane *owner = &test->lanes[cookie / TURNS];
	const struct area *inbox = &owner->areas[cookie % TURNS][INBOX];
	const unsigned lane = find_lane(test, &event, inbox);

	owner->inbox_used[cookie % TURNS] = true;
	if (lane >= test->traffic.width || test->lanes[lane].heard++ != test->traffic.turn ||
	    (!test->traffic.srq && inbox != area_of(test, lane, INBOX)))
		return fail("a message came on the wrong endpoint or out of order");
	return test->operation == OPERATION_WRITE_IMMEDIATE
		       ? check_immediate(test, &event, lane)
		       : check_message(test, &event, inbox, lane);
}

/* A program that polls memory takes the last byte of a write to mean that all of it is there. */
static bool be_target(struct transfer *test)
{
	if (test->traffic.notifier.mode == COMPLETION_MEMORY && !fetches(test) &&
	    !(watch(test, test->operation == OPERATION_SEND ? INBOX : EXPOSED) &&
	      check_exposed(test)))
		return false;
	for (unsigned heard = 0; heard < test->traffic.width; heard++)
		if (!hear_one(test))
			return false;
	return check_exposed(test);
}

/* The whole case */

static bool connect_lane(struct transfer *test, unsigned lane)
{
	struct trial *trial = test->trial;
	DAT_CR_ARRIVAL_EVENT_DATA request;
	DAT_CR_PARAM description;

	if (!trial->is_server)
		return ep_establish(test->eps[lane], test->traffic.evds.connection,
				    &trial->listener, NULL, 0);
	return request_await(&trial->waiter, trial->requests, &request, &description) &&
	       request_accept(request.cr_handle, test->eps[lane], test->traffic.evds.connection);
}

static bool check_gaps(struct transfer *test, unsigned lane)
{
	for (unsigned turn = 0; turn < TURNS; turn++)
		for (enum place place = 0; place < PLACES; place++)
			if (!area_check_gaps(&test->lanes[lane].areas[turn][place], "a transfer"))
				return false;
	return true;
}

static bool check_counters(struct transfer *test, unsigned lane)
{
	return trial_check_counters(test->trial, test->eps[lane], lane, test->lanes[lane].counters);
}

static bool disconnect_lane(struct transfer *test, unsigned lane)
{
	return (test->trial->is_server ||
		CALL(dat_ep_disconnect, test->eps[lane], DAT_CLOSE_GRACEFUL_FLAG)) &&
	       wait_expected(&plain_wait, test->traffic.evds.connection,
			     DAT_CONNECTION_EVENT_DISCONNECTED, "the disconnect", NULL);
}

static bool perform(struct trial *trial)
{
	struct transfer *test = trial->state;
	bool ok = on_every_lane(test, connect_lane);

	trial->waiter.eps = test->eps;
	trial->waiter.ep_count = test->traffic.width;
	for (test->traffic.turn = 0; ok && test->traffic.turn < TURNS; test->traffic.turn++)
		ok = trial->is_server ? be_target(test) && take_turn(test)
				      : take_turn(test) && be_target(test);
	return ok && on_every_lane(test, check_gaps) && on_every_lane(test, check_counters) &&
	       check_nothing_more(&test->traffic.evds) &&
	       (trial->is_server ? trial_send_step(trial)
				 : trial_await_step(trial, "the server to finish")) &&
	       on_every_lane(test, disconnect_lane);
}

const struct trial_steps transfer_steps = { prepare, perform };
