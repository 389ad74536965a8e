/* The system calls that can fail for want of something, each with an error that it can give.
 * Those that only set a flag, such as setsockopt and fcntl, cannot. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "test/system/faults/inject.h"

#define LIBRARY "libc.so.6"

FALLIBLE(int, eventfd, (unsigned int count, int flags), (count, flags), EMFILE, -1)
FALLIBLE(int, epoll_create1, (int flags), (flags), EMFILE, -1)
FALLIBLE(int, epoll_wait, (int epoll, struct epoll_event *events, int room, int timeout),
	 (epoll, events, room, timeout), EINTR, -1)
FALLIBLE(int, getifaddrs, (struct ifaddrs * *list), (list), EMFILE, -1)
FALLIBLE(int, socket, (int domain, int type, int protocol), (domain, type, protocol), EMFILE, -1)
FALLIBLE(int, bind, (int fd, const void *address, socklen_t size), (fd, address, size), ENOMEM, -1)
FALLIBLE(int, listen, (int fd, int backlog), (fd, backlog), ENOMEM, -1)
FALLIBLE(int, connect, (int fd, const void *address, socklen_t size), (fd, address, size), ENOBUFS,
	 -1)
FALLIBLE(int, accept4, (int fd, void *address, socklen_t *size, int flags),
	 (fd, address, size, flags), EMFILE, -1)
FALLIBLE(int, getsockname, (int fd, void *address, socklen_t *size), (fd, address, size), ENOBUFS,
	 -1)
FALLIBLE(ssize_t, recv, (int fd, void *bytes, size_t size, int flags), (fd, bytes, size, flags),
	 ENOMEM, -1)
FALLIBLE(ssize_t, send, (int fd, const void *bytes, size_t size, int flags),
	 (fd, bytes, size, flags), ENOMEM, -1)
FALLIBLE(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags),
	 ENOMEM, -1)
FALLIBLE(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags),
	 ENOMEM, -1)
FALLIBLE(int, ftruncate, (int fd, off_t size), (fd, size), ENOSPC, -1)
FALLIBLE(FILE *, fopen, (const char *path, const char *mode), (path, mode), EMFILE, NULL)
FALLIBLE(DIR *, opendir, (const char *path), (path), EMFILE, NULL)
FALLIBLE(int, scandir, (const char *path, struct dirent ***list, void *filter, void *compare),
	 (path, list, filter, compare), EMFILE, -1)
FALLIBLE(int, pthread_create,
	 (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *),
	  void *argument),
	 (thread, attributes, run, argument), EAGAIN, EAGAIN)

INTERPOSE(int, open, (const char *path, int flags, ...))
{
	va_list rest;

	va_start(rest, flags);
	int mode = flags & O_CREAT ? va_arg(rest, int) : 0;

	va_end(rest);
	return STRIKES(open, EMFILE) ? -1 : REAL(open)(path, flags, mode);
}

/* Only adding allocates. */
INTERPOSE(int, epoll_ctl, (int epoll, int operation, int fd, struct epoll_event *event))
{
	if (operation == EPOLL_CTL_ADD && STRIKES(epoll_ctl, ENOSPC))
		return -1;
	return REAL(epoll_ctl)(epoll, operation, fd, event);
}

INTERPOSE(void *, mmap, (void *at, size_t size, int protection, int flags, int fd, off_t offset))
{
	void *mapped = STRIKES(mmap, ENOMEM) ? MAP_FAILED
					     : REAL(mmap)(at, size, protection, flags, fd, offset);

	/* A fixed mapping takes the place of one that has been counted. */
	if (mapped != MAP_FAILED && !(flags & MAP_FIXED) && is_ours(CALLER))
		count_mapped((long)size);
	return mapped;
}

INTERPOSE(int, munmap, (void *at, size_t size))
{
	if (is_ours(CALLER))
		count_mapped(-(long)size);
	return REAL(munmap)(at, size);
}

static bool moves_bytes(long number)
{
	return number == SYS_sendmsg || number == SYS_sendto || number == SYS_recvmsg ||
	       number == SYS_recvfrom;
}

/* The TCP transport goes this way to avoid cancellation points. */
INTERPOSE(long, syscall, (long number, ...))
{
	long words[6];
	va_list rest;

	if (moves_bytes(number) && STRIKES(sendmsg or recvmsg, ENOMEM))
		return -1;
	if (number == SYS_memfd_create && STRIKES(memfd_create, EMFILE))
		return -1;
	va_start(rest, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
