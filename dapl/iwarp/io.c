#include "dapl/iwarp/io.h"

#include <errno.h>
#include <sched.h>
#include <stdalign.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/util/list.h"
#include "dapl/util/lock.h"

/* ThreadSanitizer knows that libc's send comes before its recv, but does not see raw calls. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
static char network;
#define BEFORE_SENDING() __tsan_release(&network)
#define AFTER_RECEIVING() __tsan_acquire(&network)
#else
#define BEFORE_SENDING() (void)0
#define AFTER_RECEIVING() (void)0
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
	BEFORE_SENDING();
	return outcome(syscall(SYS_sendto, fd, bytes, size, SEND_FLAGS, NULL, 0));
}

ssize_t io_send(int fd, const struct iovec *pieces, size_t count)
{
	if (count == 1)
		return io_send_bytes(fd, pieces->iov_base, pieces->iov_len);
	struct msghdr message = { .msg_iov = (struct iovec *)pieces, .msg_iovlen = count };

	BEFORE_SENDING();
	return outcome(syscall(SYS_sendmsg, fd, &message, SEND_FLAGS));
}

ssize_t io_receive(int fd, const struct iovec *pieces, size_t count)
{
	struct msghdr message = { .msg_iov = (struct iovec *)pieces, .msg_iovlen = count };
	ssize_t size = outcome(count == 1 ? syscall(SYS_recvfrom, fd, pieces->iov_base,
						    pieces->iov_len, MSG_DONTWAIT, NULL, NULL)
					  : syscall(SYS_recvmsg, fd, &message, MSG_DONTWAIT));

	AFTER_RECEIVING();
	return size;
}

int io_ready(int epoll, struct epoll_event *events, int room)
{
	return (int)syscall(SYS_epoll_pwait, epoll, events, room, 0, NULL, 0);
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

void *scratch_take(struct scratch_pool *pool)
{
	unsigned int first = (unsigned int)sched_getcpu() % SCRATCH_COUNT;

	for (unsigned int i = 0; i < SCRATCH_COUNT; i++) {
		struct scratch *scratch = &pool->at[(first + i) % SCRATCH_COUNT];

		if (lock_try(&scratch->lock))
			return scratch->bytes;
	}
	lock_take(&pool->at[first].lock);
	return pool->at[first].bytes;
}

void scratch_return(void *bytes)
{
	lock_drop(&container_of(bytes, struct scratch, bytes)->lock);
}
