#include "dapl/util/descriptor.h"

#include <errno.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/util/lock.h"

enum {
	MAX_DESCRIPTORS = 1 << 24, /* the pages of the set cost nothing until they are used */
	WORD_BITS = 32,
	SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC,
};

/* A leaf. It keeps a fork from falling between a socket's making and its entry in the set. */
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

int descriptor_open_socket(void)
{
	lock_take(&lock);
	return own_and_unlock(socket(AF_INET, SOCK_STREAM | SOCKET_FLAGS, 0));
}

int descriptor_accept(int listener, struct sockaddr_in *peer)
{
	socklen_t size = sizeof(*peer);

	lock_take(&lock);
	return own_and_unlock(accept4(listener, (struct sockaddr *)peer, &size, SOCKET_FLAGS));
}

void descriptor_own(int fd)
{
	lock_take(&lock);
	own_and_unlock(fd);
}

void descriptor_disown(int fd)
{
	lock_take(&lock);
	if (fd >= 0 && fd < end)
		owned[fd / WORD_BITS] &= ~bit_of(fd);
	lock_drop(&lock);
}

void descriptor_close(int fd)
{
	descriptor_disown(fd);
	close(fd);
}

void descriptors_before_fork(void)
{
	lock_take(&lock);
}

void descriptors_after_fork_in_parent(void)
{
	lock_drop(&lock);
}

/* Not by close(), which would make fork a cancellation point. */
void descriptors_after_fork_in_child(void)
{
	for (int fd = 0; fd < end; fd++) {
		if (owned[fd / WORD_BITS] & bit_of(fd)) {
			owned[fd / WORD_BITS] &= ~bit_of(fd);
			syscall(SYS_close, fd);
		}
	}
	lock_drop(&lock);
}
