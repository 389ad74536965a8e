#include "dapl/tcp/io.h"

#include <errno.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <stdalign.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/list.h"
#include "util/lock.h"

#if defined(__SANITIZE_THREAD__)
#define HAS_THREAD_SANITIZER 1
#elif defined(__has_feature)
#define HAS_THREAD_SANITIZER __has_feature(thread_sanitizer)
#else
#define HAS_THREAD_SANITIZER 0
#endif

/* ThreadSanitizer knows the order that libc's socket and epoll calls give, but not raw ones'. */
#if HAS_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
static char sockets, epolls;
#define HAPPENS_BEFORE(channel) __tsan_release(&(channel))
#define HAPPENS_AFTER(channel) __tsan_acquire(&(channel))
#else
#define HAPPENS_BEFORE(channel) (void)0
#define HAPPENS_AFTER(channel) (void)0
#endif

enum {
	SCRATCH_COUNT = 32,
	SEND_FLAGS = MSG_DONTWAIT | MSG_NOSIGNAL,
};

struct scratch {
	struct lock lock;
	alignas(64) char bytes[SCRATCH_SIZE];
};

struct scratch_pool {
	struct scratch at[SCRATCH_COUNT];
};

static ssize_t outcome(long result)
{
	return result < 0 ? -errno : result;
}

ssize_t io_send_bytes(int fd, const void *bytes, size_t size)
{
	HAPPENS_BEFORE(sockets);
	return outcome(syscall(SYS_sendto, fd, bytes, size, SEND_FLAGS, NULL, 0));
}

ssize_t io_send_corked(int fd, const void *bytes, size_t size)
{
	HAPPENS_BEFORE(sockets);
	return outcome(syscall(SYS_sendto, fd, bytes, size, SEND_FLAGS | MSG_MORE, NULL, 0));
}

/* Setting the option pushes what is pending, even if it was set already. */
void io_uncork(int fd)
{
	int on = 1;

	HAPPENS_BEFORE(sockets);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

ssize_t io_send(int fd, const struct iovec *pieces, size_t count)
{
	if (count == 1)
		return io_send_bytes(fd, pieces->iov_base, pieces->iov_len);
	struct msghdr message = { .msg_iov = (struct iovec *)pieces, .msg_iovlen = count };

	HAPPENS_BEFORE(sockets);
	return outcome(syscall(SYS_sendmsg, fd, &message, SEND_FLAGS));
}

ssize_t io_receive(int fd, const struct iovec *pieces, size_t count)
{
	struct msghdr message = { .msg_iov = (struct iovec *)pieces, .msg_iovlen = count };
	ssize_t size = outcome(count == 1 ? syscall(SYS_recvfrom, fd, pieces->iov_base,
						    pieces->iov_len, MSG_DONTWAIT, NULL, NULL)
					  : syscall(SYS_recvmsg, fd, &message, MSG_DONTWAIT));

	HAPPENS_AFTER(sockets);
	return size;
}

static int poll_once(int fd, short events)
{
	struct pollfd watched = { .fd = fd, .events = events };
	struct timespec at_once = { 0 };

	return syscall(SYS_ppoll, &watched, 1, &at_once, NULL, 0) < 0 ? POLLERR : watched.revents;
}

bool io_has_input(int fd)
{
	return poll_once(fd, POLLIN) != 0;
}

bool io_peer_has_closed(int fd)
{
	return poll_once(fd, POLLRDHUP) & POLLRDHUP;
}

size_t io_unacknowledged(int fd)
{
	int size = 0;

	ioctl(fd, SIOCOUTQ, &size);
	return size;
}

bool io_report_acknowledgements(int fd)
{
	int flags = SOF_TIMESTAMPING_TX_ACK | SOF_TIMESTAMPING_OPT_TSONLY;

	return setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPING, &flags, sizeof(flags)) == 0;
}

void io_clear_reports(int fd)
{
	struct msghdr report = { 0 };

	while (syscall(SYS_recvmsg, fd, &report, MSG_ERRQUEUE | MSG_DONTWAIT) >= 0 &&
	       (report.msg_flags & MSG_ERRQUEUE))
		;
}

int io_watch(int epoll, int operation, int fd, struct epoll_event event)
{
	HAPPENS_BEFORE(epolls);
	return epoll_ctl(epoll, operation, fd, &event);
}

int io_ready(int epoll, struct epoll_event *events, int room)
{
	int count = (int)syscall(SYS_epoll_pwait, epoll, events, room, 0, NULL, 0);

	HAPPENS_AFTER(epolls);
	return count;
}

/* Mapped, so that only the pages in use cost memory. */
struct scratch_pool *scratch_pool_create(void)
{
	struct scratch_pool *pool = mmap(NULL, sizeof(*pool), PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pool == MAP_FAILED)
		return NULL;
	madvise(pool, sizeof(*pool), MADV_NOHUGEPAGE);
	return pool;
}

void scratch_pool_destroy(struct scratch_pool *pool)
{
	if (pool)
		munmap(pool, sizeof(*pool));
}

void *scratch_take(struct scratch_pool *pool, enum lock_rank rank)
{
	unsigned int first = (unsigned int)sched_getcpu() % SCRATCH_COUNT;

	for (unsigned int i = 0; i < SCRATCH_COUNT; i++) {
		struct scratch *scratch = &pool->at[(first + i) % SCRATCH_COUNT];

		if (lock_try(&scratch->lock, rank))
			return scratch->bytes;
	}
	lock_take(&pool->at[first].lock, rank);
	return pool->at[first].bytes;
}

void scratch_return(void *bytes)
{
	lock_drop(&container_of(bytes, struct scratch, bytes)->lock);
}
