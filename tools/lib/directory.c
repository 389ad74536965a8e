#include "tools/lib/directory.h"

#include "tools/lib/channel.h"
#include "tools/lib/report.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define SIGNATURE "dapl-ng"

enum {
	SHORTAGE_MS = 100
};

struct entry {
	char signature[sizeof(SIGNATURE)];
	struct sockaddr_in6 address;
};

_Static_assert(sizeof(struct entry) == 36, "the wire format");

struct directory {
	struct entry entry;
	int listener;
	pthread_t thread;
};

/* Runs until the listener is shut down. */
static void *answer_callers(void *argument)
{
	const struct directory *directory = argument;
	struct pollfd callers = { .fd = directory->listener, .events = POLLIN };

	while (poll(&callers, 1, -1) < 0 || !(callers.revents & POLLHUP)) {
		int fd = accept4(directory->listener, NULL, NULL, SOCK_CLOEXEC);

		if (fd >= 0) {
			send(fd, &directory->entry, sizeof(directory->entry),
			     MSG_NOSIGNAL | MSG_DONTWAIT);
			close(fd);
		} else if (errno != EAGAIN) {
			poll(NULL, 0, SHORTAGE_MS); /* the caller is still queued */
		}
	}
	return NULL;
}

static DAT_RETURN close_directory(DAT_HANDLE handle)
{
	struct directory *directory = handle;

	shutdown(directory->listener, SHUT_RDWR);
	pthread_join(directory->thread, NULL);
	close(directory->listener);
	return DAT_SUCCESS;
}

bool directory_open(struct objects *objects, DAT_CONN_QUAL qualifier)
{
	const union address own = address_of(objects->adapter);

	if (!address_is_port(&own))
		return true;

	struct directory *directory = make_memory(objects, 1, sizeof(*directory));

	if (!directory || !channel_listen((uint16_t)qualifier, &directory->listener))
		return false;
	directory->entry = (struct entry){ SIGNATURE, own.port };

	int error = pthread_create(&directory->thread, NULL, answer_callers, directory);

	if (!error)
		return objects_adopt(objects, directory, close_directory, "directory free");
	close(directory->listener);
	return fail("cannot start a thread: %s", strerror(error));
}

bool directory_ask(const struct adapter *adapter, DAT_CONN_QUAL qualifier, union address *server)
{
	const union address own = address_of(adapter);
	struct entry entry;
	int fd;

	if (!address_is_port(&own))
		return true;
	if (!channel_connect(server->ipv4, (uint16_t)qualifier, &fd))
		return false;

	bool heard = channel_receive(fd, &entry, sizeof(entry), "the server's port address");

	close(fd);
	if (!heard)
		return false;
	if (memcmp(entry.signature, SIGNATURE, sizeof(SIGNATURE)) != 0)
		return fail("what came over TCP port %u is not a port address",
			    (uint16_t)qualifier);
	server->port = entry.address;
	server->port.sin6_family = AF_INET6; /* the server's is in its own byte order */
	return address_suits(adapter, server);
}
