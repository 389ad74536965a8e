/* A connection that has outlived the address handle of its peer. This takes over a minute. */
#define TOPIC "aged"
#include "tools/dattest/fixture.h"

enum {
	LIFETIME_S = 60
};

static void disconnect_and_die(const struct end *end)
{
	sleep(LIFETIME_S + 1);
	OK(dat_ep_disconnect(end->ep, DAT_CLOSE_ABRUPT_FLAG));
	_exit(EXIT_SUCCESS);
}

BARE_CASE(a_disconnect_has_left_when_the_call_returns)
{
	setenv("DAPL_KEEPALIVE_MS", "0", true);
	struct peer peer = start_peer(disconnect_and_die);

	open_adapter();
	struct end end = accept_peer(&peer);

	expect_end(&end, DAT_CONNECTION_EVENT_DISCONNECTED);
}
