/*
 * The TCP side channel of the session.
 *
 * The server sends a card of 128 bytes: "LLLL:QQQQQQQQ:SSSSSSSS:AAAAAAAA:adapter" and a NUL,
 * where A is its adapter's IPv4 address. On ucm A is zero, and L, Q and S are the LID, the QP
 * number and the last four bytes of its port address. OFA DAPL's tools stop there. Ours add the GID
 * and a signature in the card's last bytes, which those never look at. A client that finds the
 * signature answers with a signed card, and the two then trade notes of 512 bytes, each a
 * NUL-terminated text:
 *
 *	terms QUALIFIER DELAY OPTIONS	first, from each
 *	here				at each point where the test needs both to have arrived
 *	passed, or failed CAUSE		last, from each
 */
#ifndef TEST_DTEST_SIDE_CHANNEL_H
#define TEST_DTEST_SIDE_CHANNEL_H

#include <stdbool.h>

enum {
	SIDE_CHANNEL_PORT = 15828
};

bool side_channel_meet_client(void);
/* Sets the session's peer, and stores the name of the server's adapter. */
bool side_channel_meet_server(char *adapter_name);
/* Follows that, once the client's adapter is open. */
bool side_channel_answer_server(void);

/* Returns once the peer has come to the same point. Only for a peer of ours. */
bool side_channel_keep_step(void);
bool side_channel_peer_is_gone(void *unused);

/* Trades verdicts with a peer of ours, so that neither passes alone, and closes the channel. */
void side_channel_part(bool passed);

#endif
