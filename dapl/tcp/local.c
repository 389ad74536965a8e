#include "dapl/tcp/local.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "dapl/tcp/shm.h"
#include "dapl/tcp/socket.h"
#include "util/descriptor.h"
#include "util/libc.h"
#include "util/log.h"

enum {
	FIRST_PORT = 1024,
	PORTS_TRIED = 16,
};

/* A message with one descriptor. Its bytes begin with the caller's address. */
struct offer {
	struct iovec pieces[2];
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

struct name {
	struct sockaddr_un address;
	socklen_t size;
};

static void append(struct name *name, const char *word, const struct sockaddr_in *address)
{
	char host[INET_ADDRSTRLEN];

	inet_ntop(AF_INET, &address->sin_addr, host, sizeof(host));
	name->size +=
		snprintf((char *)&name->address + name->size, sizeof(name->address) - name->size,
			 "%s/%s:%u", word, host, ntohs(address->sin_port));
}

static struct name name_of(const struct sockaddr_in *listener)
{
	struct name name = { { .sun_family = AF_UNIX },
			     offsetof(struct sockaddr_un, sun_path) + 1 };

	append(&name, "dapl-ng", listener);
	return name;
}

static bool bind_to(int fd, const struct name *name)
{
	return !bind(fd, (const struct sockaddr *)&name->address, name->size);
}

int local_bind(const struct sockaddr_in *address)
{
	struct name name = name_of(address);
	int fd = descriptor_open_local();

	if (fd >= 0 && bind_to(fd, &name))
		return fd;
	log_line(LOG_CM, "port %u takes no calls through shared memory: %m",
		 ntohs(address->sin_port));
	if (fd >= 0)
		descriptor_close(fd);
	return -1;
}

static bool is_same_user(int fd, pid_t *pid)
{
	struct ucred peer;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }))
		return false;
	*pid = peer.pid;
	errno = EACCES;
	return peer.uid == geteuid();
}

/* The exact length leaves the kernel no room for a second descriptor. */
static struct cmsghdr *prepare(struct offer *offer, struct sockaddr_in *caller)
{
	*offer = (struct offer){ .pieces = { { caller, sizeof(*caller) } },
				 .message = { .msg_iov = offer->pieces,
					      .msg_iovlen = 1,
					      .msg_control = offer->control,
					      .msg_controllen = CMSG_LEN(sizeof(int)) } };
	return CMSG_FIRSTHDR(&offer->message);
}

/* ---- The caller ---- */

/* The socket's name holds the port, so no other such call to that listener has it. */
static bool choose_port(int fd, struct sockaddr_in *own, const struct sockaddr_in *listener)
{
	uint16_t draws[PORTS_TRIED];

	if (!random_fill(draws, sizeof(draws)))
		return false;
	for (int i = 0; i < PORTS_TRIED; i++) {
		struct name name = name_of(listener);

		own->sin_port = htons(FIRST_PORT + draws[i] % (UINT16_MAX + 1 - FIRST_PORT));
		append(&name, "/from", own);
		if (bind_to(fd, &name))
			return true;
	}
	return false;
}

static bool send_offer(int fd, struct sockaddr_in *own, const struct iovec *request, int memory)
{
	struct offer offer;
	struct cmsghdr *rights = prepare(&offer, own);

	rights->cmsg_len = CMSG_LEN(sizeof(memory));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &memory, sizeof(memory));
	offer.pieces[offer.message.msg_iovlen++] = *request;
	return sendmsg(fd, &offer.message, MSG_NOSIGNAL) ==
	       (ssize_t)(sizeof(*own) + request->iov_len);
}

static struct shm *offer_memory(int fd, pid_t peer, struct sockaddr_in *own,
				const struct iovec *request)
{
	int memory;

	descriptors_lock();
	struct shm *shm = shm_create(peer, &memory);

	if (shm) {
		if (!send_offer(fd, own, request, memory)) {
			shm_release(shm);
			shm = NULL;
		}
		close(memory);
	}
	descriptors_unlock();
	return shm;
}

bool local_call(struct sockaddr_in *own, const struct sockaddr_in *listener,
		const struct iovec *request, struct stream *stream)
{
	struct name name = name_of(listener);
	int fd = descriptor_open_local();
	struct shm *shm = NULL;
	pid_t peer;

	if (fd >= 0 && !connect(fd, (const struct sockaddr *)&name.address, name.size) &&
	    is_same_user(fd, &peer) && choose_port(fd, own, listener))
		shm = offer_memory(fd, peer, own, request);
	if (shm) {
		*stream = (struct stream){ &socket_ops, fd, shm };
		return true;
	}
	log_line(LOG_CM, "calling port %u over TCP, and not through shared memory: %m",
		 ntohs(listener->sin_port));
	if (fd >= 0)
		descriptor_shut(fd);
	return false;
}

bool local_is_announced(const struct stream *stream)
{
	return stream->shm->segment->is_announced;
}

/* ---- The listener ---- */

static int receive_offer(struct stream *stream, pid_t peer, struct sockaddr_in *caller)
{
	struct offer offer;
	const struct cmsghdr *rights = prepare(&offer, caller);
	ssize_t size = recvmsg(stream->socket, &offer.message, MSG_CMSG_CLOEXEC);
	int memory;

	if (size <= 0)
		return size ? errno : ECONNRESET;
	if (rights->cmsg_len != CMSG_LEN(sizeof(memory)) || rights->cmsg_type != SCM_RIGHTS)
		return offer.message.msg_flags & MSG_CTRUNC ? EMFILE : EPROTO;
	memcpy(&memory, CMSG_DATA(rights), sizeof(memory));
	errno = EPROTO;
	if (size == sizeof(*caller) && caller->sin_family == AF_INET)
		stream->shm = shm_attach(peer, memory);
	int error = stream->shm ? 0 : errno;

	close(memory);
	return error;
}

int local_take_offer(struct stream *stream, struct sockaddr_in *caller)
{
	pid_t peer;

	if (!is_same_user(stream->socket, &peer))
		return errno;
	descriptors_lock();
	int error = receive_offer(stream, peer, caller);

	descriptors_unlock();
	return error;
}

void local_note_announced(struct stream *stream)
{
	stream->shm->segment->is_announced = true;
}
