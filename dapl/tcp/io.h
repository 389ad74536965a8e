/* What the data path needs beside a stream: epoll without cancellation points, and buffers. */
#ifndef DAPL_TCP_IO_H
#define DAPL_TCP_IO_H

#include <sys/epoll.h>

#include "util/lock.h"

#ifndef __has_feature
#define __has_feature(name) 0
#endif

/* ThreadSanitizer knows the order that libc's socket and epoll calls give, but not raw ones'. */
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define HAPPENS_BEFORE(channel) __tsan_release(&(channel))
#define HAPPENS_AFTER(channel) __tsan_acquire(&(channel))
#define io_fence() __sync_synchronize() /* GCC warns of the other kind here */
#else
#define HAPPENS_BEFORE(channel) (void)(channel)
#define HAPPENS_AFTER(channel) (void)(channel)
#define io_fence() atomic_thread_fence(memory_order_seq_cst)
#endif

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
/* Waits until each buffer that is in use now has been returned. */
void scratch_await_users(struct scratch_pool *pool, enum lock_rank rank);

#endif
