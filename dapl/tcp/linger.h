/*
 * Closing sockets. Closing one with input unread, or still to come, sends a reset and discards its
 * output, which holds the last acks or a Terminate. Under the control lock.
 */
#ifndef DAPL_TCP_LINGER_H
#define DAPL_TCP_LINGER_H

#include <sys/uio.h>

#include "dapl/transport.h"

/* Takes the socket over: sends the last words, shuts it, and reads until the peer closes too. */
void linger(struct transport_adapter *adapter, int fd, const struct iovec *final_bytes,
	    size_t count);
/* Closes it now, even if a forked child holds it too. */
void linger_not(int fd);
void linger_drop_all(struct transport_adapter *adapter);

#endif
