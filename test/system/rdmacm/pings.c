/* Connects on a host with jumbo frames that answers no ping. */
#define TOPIC "pings"
#include "tools/dattest/fixture.h"

enum {
	WHILE_PINGING = 70 * MILLISECOND
};

CASE(one_connect_gives_up_and_another_goes_on)
{
	struct pair pair = make_pair();
	struct end impatient = make_end();

	OK(connect_with(&impatient, pair.listener.qual, WHILE_PINGING, 0, NULL));
	start_connect(&pair.active, pair.listener.qual);
	expect_end(&impatient, DAT_CONNECTION_EVENT_TIMED_OUT);
	OK(dat_ep_free(impatient.ep));
	accept_request(&pair, next_request(&pair.listener));
	exchange(&pair);
	expect_quiet(pair.listener.evd);
}

CASE(the_adapter_closes_meanwhile_and_leaves_nothing)
{
	DAT_CONN_QUAL qual = free_qualifier();

	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	int descriptors = usage_descriptors();

	open_adapter();
	struct end end = make_end();

	OK(connect_with(&end, qual, WHILE_PINGING, 0, NULL));
	expect_end(&end, DAT_CONNECTION_EVENT_TIMED_OUT);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	ck_assert_int_eq(usage_descriptors(), descriptors);
}
