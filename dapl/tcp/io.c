#include "dapl/tcp/io.h"

#include <sched.h>
#include <stdalign.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/list.h"

enum {
	SCRATCH_COUNT = 32
};

static char epolls; /* for ThreadSanitizer */

struct scratch {
	struct lock lock;
	alignas(64) char bytes[SCRATCH_SIZE];
};

struct scratch_pool {
	struct scratch at[SCRATCH_COUNT];
};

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

void scratch_await_users(struct scratch_pool *pool, enum lock_rank rank)
{
	for (unsigned int i = 0; i < SCRATCH_COUNT; i++)
		lock_await_holder(&pool->at[i].lock, rank);
}
