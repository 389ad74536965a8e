/* Making and mapping a connection's shared memory. It has no name, so it ends with its users. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "dapl/tcp/shm.h"
#include "util/libc.h"
#include "util/seccomp.h"

/* Older C libraries lack these names. */
enum {
	MEMFD_CLOEXEC_AND_SEALABLE = 3,
	ADD_SEALS = 1033,
	GET_SEALS = 1034,
	SEALED_SIZE = 7, /* against further seals, shrinking and growing */
};

enum {
	/* The program keeps most of its mappings (vm.max_map_count) and its address space. */
	MOST_SEGMENTS = sizeof(void *) < 8 ? 512 : 16384,
};

static_assert(offsetof(struct shm_segment, sides[2]) <= 20480, "idle connections stay small");
static_assert(offsetof(struct shm_segment, bulk) == SHM_LARGEST_PAGE, "its pages can be freed");
static_assert(offsetof(struct shm_segment, nonce) % SHM_LARGEST_PAGE == 0, "it can be hidden");

static atomic_uint segments;

static struct shm_segment *map_segment(int fd)
{
	void *segment =
		mmap(NULL, sizeof(struct shm_segment), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (segment == MAP_FAILED)
		return NULL;
	/* Huge pages would make all of it resident. The kernel may not have them. */
	madvise(segment, sizeof(struct shm_segment), MADV_NOHUGEPAGE);
	if (!madvise(segment, sizeof(struct shm_segment), MADV_DONTFORK))
		return segment;
	munmap(segment, sizeof(struct shm_segment));
	return NULL;
}

static struct shm *join(int fd, enum shm_role role, pid_t peer)
{
	struct shm *shm = segments < MOST_SEGMENTS ? malloc(sizeof(*shm)) : NULL;
	struct shm_segment *segment = shm ? map_segment(fd) : NULL;

	if (!segment) {
		errno = shm ? errno : ENOMEM;
		free(shm);
		return NULL;
	}
	*shm = (struct shm){ .own = &segment->sides[role],
			     .peer = &segment->sides[!role],
			     .own_bulk = segment->bulk[role],
			     .peer_bulk = segment->bulk[!role],
			     .segment = segment,
			     .nonce = segment->nonce,
			     .pid = peer };
	shm->own->address = (uintptr_t)segment;
	shm->own->wants_bell = true;
	segments++;
	return shm;
}

/* Growing a file past the limit would raise SIGXFSZ. */
static bool set_size(int fd)
{
	struct rlimit file = { 0 };

	getrlimit(RLIMIT_FSIZE, &file);
	errno = EFBIG;
	return file.rlim_cur >= sizeof(struct shm_segment) &&
	       !ftruncate(fd, sizeof(struct shm_segment)) && !fcntl(fd, ADD_SEALS, SEALED_SIZE);
}

struct shm *shm_create(pid_t peer, int *fd)
{
	uint64_t nonce;

	if (!seccomp_spares(SECCOMP_MEMFD_CREATE))
		return NULL;
	*fd = (int)syscall(SYS_memfd_create, "dapl-ng", MEMFD_CLOEXEC_AND_SEALABLE);
	if (*fd < 0)
		return NULL;
	bool is_ready = random_fill(&nonce, sizeof(nonce)) && set_size(*fd);
	struct shm *shm = is_ready ? join(*fd, SHM_CALLER, peer) : NULL;
	int error = errno;

	if (shm) {
		shm->segment->magic = SHM_MAGIC;
		shm->segment->nonce = shm->nonce = nonce;
	} else {
		close(*fd);
	}
	errno = error;
	return shm;
}

/* Touching it must never raise SIGBUS, as it could if it shrank, or were made of huge pages. */
static bool is_safe(int fd)
{
	int seals = fcntl(fd, GET_SEALS);
	struct statfs system;
	struct stat file;

	return seals >= 0 && (seals & SEALED_SIZE) == SEALED_SIZE && !fstatfs(fd, &system) &&
	       system.f_type == TMPFS_MAGIC && !fstat(fd, &file) &&
	       file.st_size == sizeof(struct shm_segment);
}

struct shm *shm_attach(pid_t peer, int fd)
{
	if (is_safe(fd)) {
		struct shm *shm = join(fd, SHM_LISTENER, peer);

		if (!shm || shm->segment->magic == SHM_MAGIC)
			return shm;
		shm_release(shm);
	}
	errno = EPROTO;
	return NULL;
}

void shm_release(struct shm *shm)
{
	if (!shm)
		return;
	munmap(shm->segment, sizeof(*shm->segment));
	segments--;
	free(shm);
}
