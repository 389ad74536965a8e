#include "util/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/lock.h"
#include "util/maps.h"

enum {
	MAX_DESCRIPTORS = 1 << 24, /* the pages of the set cost nothing until they are used */
	MOST_PROBED = 1 << 16,
	WORD_BITS = 32,
	SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC,
};

/* Keeps a fork from coming between the creation of a socket and its entry in the set. */
static struct lock lock;
static uint32_t owned[MAX_DESCRIPTORS / WORD_BITS];
static int end; /* above all that were ever owned */

static uint32_t bit_of(int fd)
{
	return UINT32_C(1) << fd % WORD_BITS;
}

static int own_and_unlock(int fd)
{
	int error = errno;

	if (fd >= 0 && fd < MAX_DESCRIPTORS) {
		owned[fd / WORD_BITS] |= bit_of(fd);
		end = fd < end ? end : fd + 1;
	}
	lock_drop(&lock);
	errno = error;
	return fd;
}

int descriptor_open_ip(int type, int protocol)
{
	lock_take(&lock, RANK_LEAF);
	return own_and_unlock(socket(AF_INET, type | SOCKET_FLAGS, protocol));
}

int descriptor_open_socket(void)
{
	return descriptor_open_ip(SOCK_STREAM, 0);
}

int descriptor_open_local(void)
{
	lock_take(&lock, RANK_LEAF);
	return own_and_unlock(socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0));
}

int descriptor_accept(int listener, struct sockaddr_in *peer)
{
	socklen_t size = sizeof(*peer);

	lock_take(&lock, RANK_LEAF);
	return own_and_unlock(
		accept4(listener, (struct sockaddr *)peer, peer ? &size : NULL, SOCKET_FLAGS));
}

void descriptor_own(int fd)
{
	lock_take(&lock, RANK_LEAF);
	own_and_unlock(fd);
}

void descriptor_disown(int fd)
{
	lock_take(&lock, RANK_LEAF);
	if (fd >= 0 && fd < end)
		owned[fd / WORD_BITS] &= ~bit_of(fd);
	lock_drop(&lock);
}

void descriptor_close(int fd)
{
	descriptor_disown(fd);
	close(fd);
}

void descriptor_shut(int fd)
{
	shutdown(fd, SHUT_RDWR);
	descriptor_close(fd);
}

/* How many open descriptors match, leaving out the one that reads the list. -1 with no list. */
static int count_listed(bool (*matches)(int fd, const void *wanted), const void *wanted)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	if (!folder)
		return -1;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		count += *entry->d_name != '.' && fd != dirfd(folder) && matches(fd, wanted);
	}
	closedir(folder);
	return count;
}

static bool is_below(int fd, const void *limit)
{
	return fd < *(const int *)limit;
}

static int count_probed(int limit)
{
	int count = 0;

	for (int fd = 0; fd < MIN(limit, MOST_PROBED); fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

int descriptors_left(void)
{
	struct rlimit files = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_NOFILE, &files);
	int limit = (int)MIN(files.rlim_cur, MAX_DESCRIPTORS);
	int listed = count_listed(is_below, &limit);

	return limit - (listed < 0 ? count_probed(limit) : listed);
}

void descriptors_lock(void)
{
	lock_take(&lock, RANK_LEAF);
}

void descriptors_unlock(void)
{
	lock_drop(&lock);
}

static bool is_for_file(int fd, const void *wanted)
{
	const struct stat *file = wanted;
	struct stat own;

	return !fstat(fd, &own) && own.st_dev == file->st_dev && own.st_ino == file->st_ino;
}

static void unmap(const struct stat *file)
{
	FILE *maps = maps_open();

	if (!maps)
		return;
	for (struct mapping mapping; maps_next(maps, &mapping);)
		if (mapping.device == file->st_dev && mapping.inode == file->st_ino)
			munmap((void *)mapping.start, mapping.end - mapping.start);
	fclose(maps);
}

/*
 * A driver's mappings keep its device open too, and so the parent's queue pairs alive. Nothing says
 * which descriptor a mapping came from, so they go only with the last descriptor for that device.
 */
static void release(int fd)
{
	struct stat file;
	bool is_device = !fstat(fd, &file) && S_ISCHR(file.st_mode);

	syscall(SYS_close, fd); /* close() would make fork a cancellation point */
	if (is_device && count_listed(is_for_file, &file) == 0)
		unmap(&file);
}

void descriptors_after_fork_in_child(void)
{
	for (int fd = 0; fd < end; fd++) {
		if (owned[fd / WORD_BITS] & bit_of(fd)) {
			owned[fd / WORD_BITS] &= ~bit_of(fd);
			release(fd);
		}
	}
	lock_drop(&lock);
}
