/*
 * The TCP side channel of the session.
 *
 * The server sends its card. A client that finds it signed answers with its own, and the two then
 * trade notes of 512 bytes, each a NUL-terminated text:
 *
 *	terms QUALIFIER DELAY OPTIONS	first, from each; its second half is a struct identity
 *	here				at each point where the test needs both to have arrived
 *	passed, or failed CAUSE		last, from each
 */
#ifndef TEST_DTEST_SIDE_CHANNEL_H
#define TEST_DTEST_SIDE_CHANNEL_H

#include "tools/lib/client.h"

enum {
	SIDE_CHANNEL_PORT = 15828
};

bool side_channel_meet_client(void);
/* Sets the session's peer, and stores the name of the server's adapter. */
bool side_channel_meet_server(char adapter_name[static DAT_NAME_MAX_LENGTH]);
/* Follows that, once the client's adapter is open. */
bool side_channel_answer_server(void);

/* Returns once the peer has come to the same point. Only for a peer of ours. */
bool side_channel_keep_step(void);
bool side_channel_peer_is_gone(void *unused);

/* Trades verdicts with a peer of ours, so that neither passes alone, and closes the channel. */
void side_channel_part(bool passed);

#endif
