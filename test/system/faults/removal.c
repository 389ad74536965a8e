/* The device goes away. These cases need an RDMA adapter. */
#define TOPIC "removal"
#include <errno.h>
#include <stdio.h>

#include "test/system/faults/inject.h"
#include "tools/dattest/fixture.h"

/* Keeps writes in flight until one fails, and then collects the rest. */
static void write_until_it_ends(const struct end *end)
{
	struct buffer source = make_buffer(PAGE), target = make_buffer(PAGE);
	uint64_t started = now(), posted = 0, done = 0;

	for (bool has_failed = false; !has_failed || done < posted;) {
		while (!has_failed && posted - done < 8)
			OK(post_write(end, all_of(&source), remote_all(&target), posted++));
		has_failed |= next_completion(end->request, done++).status != DAT_DTO_SUCCESS;
		if (done == 100)
			fputs("ready for the removal\n", stderr);
		keep_trying(started, "the device to go");
	}
	ck_assert_uint_gt(done, 100);
}

/* The lab's case removes the device when this says that it is ready. */
BARE_CASE(everything_ends_and_the_adapter_closes)
{
	open_adapter();
	close_adapter(DAT_CLOSE_ABRUPT_FLAG); /* librdmacm keeps a descriptor or two from here on */
	struct holdings before = holdings_now();

	open_adapter();
	struct pair busy = connected_pair(), idle = connected_pair();
	struct end caller = make_end();
	DAT_CR_HANDLE unanswered = request_from(&caller, &idle.listener);
	struct buffer buffer = make_buffer(PAGE);

	OK(post_recv(&idle.passive, all_of(&buffer), 1));
	struct waiter *flushed = start_evd_waiter(idle.passive.recv, 1);
	struct waiter *unconcerned = start_evd_waiter(idle.active.recv, 1);

	write_until_it_ends(&busy.active);
	expect_event(adapter.async_evd, DAT_ASYNC_ERROR_IA_CATASTROPHIC);
	OK(finish_waiter(flushed));
	ck_assert_int_eq(flushed->event.event_data.dto_completion_event_data.status,
			 DAT_DTO_ERR_FLUSHED);
	expect_any_end(&busy.active);
	expect_any_end(&busy.passive);
	expect_any_end(&idle.active);
	expect_any_end(&idle.passive);
	ck_assert_int_ne(next_event(caller.connect).event_number, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_state(&caller, DAT_EP_STATE_DISCONNECTED);
	expect_no_spinning();

	OK(dat_cr_reject(unanswered, 0, NULL));
	OK(dat_psp_free(busy.listener.sp));
	OK(dat_ep_free(busy.active.ep));
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	FAILS(finish_waiter(unconcerned), DAT_ABORT);
	before.blocks = LONG_MAX;
	before.descriptors += 2; /* the fixture holds each listener's port */
	expect_holdings(before, "the removal");
}

/* Hardware drivers, unlike the software ones, leave a channel ready and its reads failing. */
CASE(a_dead_completion_channel_makes_nobody_spin)
{
	struct pair pair = connected_pair();
	struct buffer buffer = make_buffer(PAGE);
	struct waiter *waiter = start_evd_waiter(pair.passive.recv, 2);

	OK(dat_evd_modify_cno(pair.active.request, make_cno()));
	inject_always("ibv_get_cq_event", EIO);
	OK(post_recv(&pair.passive, all_of(&buffer), 1));
	OK(post_send(&pair.active, all_of(&buffer), 2));
	for (uint64_t started = now(); !injected();)
		keep_trying(started, "a channel to be read");
	expect_no_spinning();
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	FAILS(finish_waiter(waiter), DAT_ABORT);
}
