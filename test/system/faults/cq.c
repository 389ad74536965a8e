/* A device that will not make a completion queue, or cannot read one. It must be an RDMA adapter.
 */
#define TOPIC "cq"
#include <errno.h>

#include "test/system/faults/inject.h"
#include "tools/dattest/fixture.h"

/* Both of the active end's queues fill before either is read. */
static void fill_queues(const struct pair *pair)
{
	struct buffer source = make_buffer(PAGE), target = make_buffer(PAGE);

	for (int i = 0; i < DEPTH; i++) {
		OK(post_recv(&pair->active, all_of(&target), i));
		OK(post_recv(&pair->passive, all_of(&target), i));
		OK(post_send(&pair->active, all_of(&source), i));
		OK(post_send(&pair->passive, all_of(&source), i));
	}
	for (int i = 0; i < DEPTH; i++) {
		expect_done(pair->passive.recv, i, PAGE);
		expect_done(pair->passive.request, i, PAGE);
	}
	for (int i = 0; i < DEPTH; i++) {
		expect_done(pair->active.recv, i, PAGE);
		expect_done(pair->active.request, i, PAGE);
	}
}

/* The fixture's EVDs are twice as long as its queues, and a first CQ is as long as its EVD. */
CASE(the_needed_size_serves_if_a_roomy_one_is_refused)
{
	struct end passive = make_end(), active = make_evds();
	DAT_EP_ATTR attr = usual_attr();

	ck_assert(last_cq_size() >= 2 * DEPTH);
	inject_cq_limit(DEPTH - 1);
	FAILS(create_ep(&active, &attr), DAT_INSUFFICIENT_RESOURCES);
	inject_cq_limit(2 * DEPTH - 1);
	OK(create_ep(&active, &attr));
	ck_assert_int_eq(last_cq_size(), DEPTH);

	struct pair pair = pair_of(active, passive);

	connect_pair(&pair);
	fill_queues(&pair);
	exchange(&pair);

	/* The small queues have no room to spare for another EP. */
	attr.max_recv_dtos = attr.max_request_dtos = DEPTH / 2;
	OK(create_ep(&active, &attr));
	ck_assert_int_eq(last_cq_size(), DEPTH / 2);
}

enum {
	CHELSIO = 0x1425
};

static const struct {
	const char *name;
	bool lasts;
	unsigned int vendor;
} poll_failures[] = {
	{ "brief", false, 0 },
	{ "lasting", true, 0 },
	/* Its completions are read one at a time, by other code. */
	{ "lasting_on_chelsio", true, CHELSIO },
};

static const char *name_poll_failure(int row)
{
	return poll_failures[row].name;
}

/* The lab's case looks for the cause in the log. */
DEFINE_CASE(a_failed_poll_fails_the_adapter, false, COUNT_OF(poll_failures), name_poll_failure)
{
	inject_vendor(poll_failures[row].vendor);
	open_adapter();
	struct pair busy = connected_pair(), idle = connected_pair();
	const struct end *ends[] = { &busy.active, &busy.passive, &idle.active, &idle.passive };
	struct buffer source = patterned_buffer(PAGE, 1), target = make_buffer(PAGE);
	DAT_EVENT event;

	for (int i = 0; i < COUNT_OF(ends); i++)
		OK(post_recv(ends[i], all_of(&target), i));
	/* The device finishes this write, and its completion waits in the queue that fails. */
	OK(post_write(&busy.active, all_of(&source), remote_all(&target), 10));
	for (uint64_t started = now(); !((volatile uint8_t *)target.bytes)[PAGE - 1];)
		keep_trying(started, "the write to land");
	pause_briefly();
	inject_always("ibv_poll_cq", EIO);
	bool is_taken = dat_evd_dequeue(busy.active.request, &event) == DAT_SUCCESS;

	ck_assert_ptr_nonnull(injected());
	if (!poll_failures[row].lasts)
		inject_always(NULL, 0);

	expect_event(adapter.async_evd, DAT_ASYNC_ERROR_IA_CATASTROPHIC);
	for (int i = 0; i < COUNT_OF(ends); i++) {
		expect_end(ends[i], DAT_CONNECTION_EVENT_BROKEN);
		expect_status(ends[i]->recv, i, DAT_DTO_ERR_FLUSHED);
	}
	if (!is_taken)
		event = next_event(busy.active.request);
	DAT_DTO_COMPLETION_EVENT_DATA write = event.event_data.dto_completion_event_data;

	ck_assert_uint_eq(write.user_cookie.as_64, 10);
	if (poll_failures[row].lasts || write.status != DAT_DTO_SUCCESS)
		ck_assert_int_eq(write.status, DAT_DTO_ERR_FLUSHED);
	expect_no_spinning();

	/* What the device still holds must not complete a post for the second time. */
	inject_always(NULL, 0);
	for (int i = 0; i < COUNT_OF(ends); i++) {
		expect_empty(ends[i]->recv);
		expect_empty(ends[i]->request);
		expect_empty(ends[i]->connect);
	}
	expect_quiet(adapter.async_evd);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
}
