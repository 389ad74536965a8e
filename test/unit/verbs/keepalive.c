/* DAPL_KEEPALIVE_MS. */
#include <stdlib.h>

#include "dapl/verbs/cm.h"
#include "test/unit/verbs/rig.h"

/* Each device rounds a queue up to exactly this depth, so no spare slot can hide a fault. */
#define DEPTH (rig.adapter->is_iwarp ? 8 : 7)

static struct ep active, passive;

static void set_up(void)
{
	setenv("DAPL_KEEPALIVE_MS", "2000", 1);
	rig_open();
	rig_make(&active, DEPTH, NULL);
	rig_make(&passive, DEPTH, NULL);
	rig_join(&active, &passive);
}

/* Long enough for each end to have given up, if it were going to. */
static void assert_both_live_on(void)
{
	AWAIT(rig.reaps >= 10 || rig_has_ended(&active) || rig_has_ended(&passive));
	ck_assert(!rig_has_ended(&active) && !rig_has_ended(&passive));
}

DEVICE_GROUP("keepalive", "any", set_up);

TEST(an_idle_connection_lives_on)
{
	struct transport_request write = rig_request(TRANSPORT_WRITE, 8, 8);

	assert_both_live_on();
	ck_assert_int_eq(rig_run(&active, &write), DAT_DTO_SUCCESS);
}

DEVICE_GROUP("keepalive on RoCE", "rxe", set_up);

TEST(a_full_queue_may_wait_for_receives)
{
	for (int i = 0; i < DEPTH; i++) {
		struct transport_request send = rig_request(TRANSPORT_SEND, 0, 0);

		ck_assert_int_eq(transport_post_request(active.transport, &send), 0);
		active.is_busy = true;
		/* The other sends queue behind the probe, which must not take a slot of theirs. */
		AWAIT(active.transport->keepalive.probe != PROBE_NONE);
	}
	assert_both_live_on();
	for (int i = 0; i < DEPTH; i++) {
		rig_receive(&passive, 2, 0, 0);
		ck_assert_int_eq(rig_reap(request_cq).status, DAT_DTO_SUCCESS);
	}
}

/* A halted queue pair drops what comes, and rdma_cm has nothing to say. */
TEST(a_peer_that_falls_silent_is_noticed)
{
	keepalive_stop(passive.transport);
	ep_halt(passive.transport);
	/* The peer counts as alive while its messages arrive, even if the probe has no answer. */
	active.is_receiving = true;
	AWAIT(active.arrivals >= 4 || rig_has_ended(&active));
	ck_assert(!rig_has_ended(&active));
	active.is_receiving = false;
	rig_expect_ending(&active, TRANSPORT_BROKEN);
}
