/* The calls that are the same on UCX and libfabric, which have one lane and no connections. */
#include "test/bench/peers.h"

const struct measure *const stack_measures[] = { transfer_measures, pattern_measures, NULL };
const bool stack_is_connectionless = true;

unsigned int unreaped_sends, unreaped_receives;

enum news stack_await(unsigned int lane, struct link **link)
{
	(void)lane, (void)link;
	give_up("this measure needs connections");
}

enum outcome stack_poll(unsigned int lane)
{
	(void)lane;
	if (!unreaped_sends && !unreaped_receives)
		peer_progress();
	if (unreaped_receives) {
		unreaped_receives--;
		return RECEIVED;
	}
	if (unreaped_sends) {
		unreaped_sends--;
		return SENT;
	}
	return NOTHING_YET;
}

enum outcome stack_wait(unsigned int lane)
{
	(void)lane;
	give_up("this contender can only poll");
}
