/*
 * --self: the tool forks, the child serves and the parent is its client. They share one verdict,
 * so the first failure of either is the run's and stops the other.
 *
 *	if (!self_fork(&is_server, &channel))
 *		return;
 *	is_server ? serve(channel) : run_client(channel);
 *	self_join();
 */
#ifndef TOOLS_LIB_SELF_H
#define TOOLS_LIB_SELF_H

#include <stdbool.h>

/*
 * Call before opening any adapter or starting any thread. Each process gets one end of a stream
 * socket, over which the server can say where it listens (see channel.h).
 */
bool self_fork(bool *is_server, int *channel);

/* In the server: discards its stdout from here on, unless verbose. Call once it has an adapter. */
void self_hush(void);

/* The server exits here. The client waits for that, and returns whether both passed. */
bool self_join(void);

#endif
