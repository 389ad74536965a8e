/* The TCP socket as a stream: opening it, noticing a vanished peer, and closing it. */
#ifndef DAPL_TCP_SOCKET_H
#define DAPL_TCP_SOCKET_H

#include "dapl/tcp/path.h"
#include "dapl/tcp/stream.h"

/* ---- socket.c ---- */

extern const struct stream_ops socket_ops;

/* A socket bound as the path says, or -1 with errno set. */
int socket_open(const struct transport_adapter *adapter, const struct path *path, uint16_t port);
bool socket_set_option(int fd, int level, int name, uint32_t value);
uint16_t socket_port(int fd);

/* ---- keepalive.c. Under the control lock. ---- */

/* In milliseconds; 0 for none. */
uint32_t keepalive_setting(void);
/* Has the kernel probe a quiet peer, if the setting asks for that. Accepted sockets inherit it. */
void keepalive_enable(const struct transport_adapter *adapter, int fd);
/* Breaks the connection once its peer has vanished. */
void keepalive_watch(struct transport_ep *ep);

struct liveness {
	bool is_unanswered;  /* the kernel has had to retransmit, and still has no answer */
	bool has_expired;    /* and the peer has been silent for as long as the setting allows */
	uint64_t next_check; /* in nanoseconds from now */
};

struct liveness keepalive_inspect(const struct transport_adapter *adapter, int fd);

/* ---- linger.c. Under the control lock. ---- */

/* The stream's `close`. It sends the final bytes, and reads until the peer closes too. */
void linger(struct stream *stream, struct transport_adapter *adapter,
	    const struct iovec *final_bytes, size_t count);
void linger_drop_all(struct transport_adapter *adapter);

#endif
