/*
 * Noticing a peer whose host has vanished. Its kernel answers for it, so a peer that is stopped,
 * or posts no receives, still counts as there. TCP_USER_TIMEOUT would end those connections too.
 */
#ifndef DAPL_TCP_KEEPALIVE_H
#define DAPL_TCP_KEEPALIVE_H

#include "dapl/transport.h"

/* In milliseconds; 0 for none. */
uint32_t keepalive_setting(void);
/* Has the kernel probe a quiet peer, if the adapter asks for that. Accepted sockets inherit it. */
void keepalive_enable(const struct transport_adapter *adapter, int fd);
/* Breaks the connection once its peer has vanished. Under the control lock. */
void keepalive_watch(struct transport_ep *ep);

/* Whether the kernel has had to repeat itself, and is still unanswered. */
bool keepalive_is_unanswered(int fd);
/* Never, unless the adapter sets a time. */
bool keepalive_has_expired(const struct transport_adapter *adapter, int fd);

#endif
