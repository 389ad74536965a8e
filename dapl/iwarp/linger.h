/*
 * Closing sockets. Closing one with input unread, or still to come, sends a reset and discards
 * its output, which holds sends that have completed. Under the control lock, unless they take none.
 */
#ifndef DAPL_IWARP_LINGER_H
#define DAPL_IWARP_LINGER_H

#include <sys/uio.h>

#include "dapl/iwarp/wire.h"
#include "dapl/transport.h"
#include "dapl/util/thread.h"

/* How long a consumer gets to post each receive for the sends of a peer that has closed. */
#define LINGER_GRACE_TIME (500 * NS_PER_MS)

/*
 * Takes the socket over: sends the last words, shuts it, and reads until the peer closes too. If
 * the peer is our kin, `parser` says where its input stands; otherwise it is NULL.
 */
void linger(struct transport_adapter *adapter, int fd, const struct iovec *last_words, size_t count,
	    const struct wire_parser *parser);
/* Closes it now, even if a forked child holds it too. */
void linger_not(int fd);
void linger_drop_all(struct transport_adapter *adapter);

/* These need no lock. */
/* Whether the peer's host has yet to confirm something that was sent. */
bool linger_is_unconfirmed(int fd);
bool linger_peer_has_closed(int fd);
/* Waits until the kernel has sent all that it was given, or until `deadline`. */
void linger_until_sent(int fd, uint64_t deadline);

/* The same for every lingering socket. Under the adapter's linger_lock alone. */
void linger_until_all_sent(struct transport_adapter *adapter, uint64_t deadline);

#endif
