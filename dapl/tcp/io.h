/* The data path's system calls, which neither block nor are cancellation points, and its buffers.
 */
#ifndef DAPL_TCP_IO_H
#define DAPL_TCP_IO_H

#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "util/lock.h"

/* These return a count of bytes, or a negated errno value. */
ssize_t io_send(int fd, const struct iovec *pieces, size_t count);
ssize_t io_send_bytes(int fd, const void *bytes, size_t size);
/* The kernel keeps these until the next send, io_uncork or the close. */
ssize_t io_send_corked(int fd, const void *bytes, size_t size);
ssize_t io_receive(int fd, const struct iovec *pieces, size_t count);
/* True too if the socket has closed, or the call failed. */
bool io_has_input(int fd);
bool io_peer_has_closed(int fd);
void io_uncork(int fd);

/* How many bytes the peer's TCP has yet to acknowledge. A FIN counts as one. */
size_t io_unacknowledged(int fd);
/* Has the acknowledgement of each send raise EPOLLERR, until io_clear_reports. */
bool io_report_acknowledgements(int fd);
void io_clear_reports(int fd);

/* As epoll_ctl, and epoll_wait that does not wait. */
int io_watch(int epoll, int operation, int fd, struct epoll_event event);
int io_ready(int epoll, struct epoll_event *events, int room);

/* Buffers that connections borrow for one turn. Threads on different CPUs get different ones. */
struct scratch_pool;

enum {
	SCRATCH_SIZE = 176 * 1024
};

struct scratch_pool *scratch_pool_create(void);
void scratch_pool_destroy(struct scratch_pool *pool);
void *scratch_take(struct scratch_pool *pool, enum lock_rank rank);
void scratch_return(void *bytes);

#endif
