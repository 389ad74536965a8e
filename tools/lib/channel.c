#include "tools/lib/channel.h"

#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/stall.h"
#include "tools/lib/timing.h"
#include "tools/lib/wait.h"
#include "util/route.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static const double RETRY_INTERVAL = 0.1;
static const struct waiter plain_wait;
static const int on = 1;

static bool open_socket(int *fd)
{
	*fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (*fd < 0)
		return fail("cannot make a socket: %s", strerror(errno));
	setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	setsockopt(*fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return true;
}

bool channel_listen(uint16_t port, int *listener)
{
	const struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(port) };

	if (!open_socket(listener))
		return false;
	if (bind(*listener, (const struct sockaddr *)&any, sizeof(any)) == 0 &&
	    listen(*listener, SOMAXCONN) == 0)
		return true;
	fail("cannot listen on TCP port %u: %s", port,
	     errno == EADDRINUSE ? "it is in use; is another server running?" : strerror(errno));
	close(*listener);
	return false;
}

/* Returns 0 or an error number. */
static int connect_by(int fd, const struct sockaddr_in *address, double deadline)
{
	struct pollfd connected = { .fd = fd, .events = POLLOUT };
	int error = 0;
	socklen_t size = sizeof(error);

	if (connect(fd, (const struct sockaddr *)address, sizeof(*address)) != 0 &&
	    errno != EINPROGRESS)
		return errno;
	while (poll(&connected, 1, (int)(RETRY_INTERVAL * 1000)) <= 0)
		if (clock_now() > deadline || report_interrupted())
			return ETIMEDOUT;
	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	return error;
}

static bool fail_to_connect(const struct sockaddr_in *address, int error)
{
	const struct route_ends ends = { .peer = address->sin_addr };
	uint16_t port = ntohs(address->sin_port);

	if (error == ECONNREFUSED)
		return fail("no server answers on TCP port %u: %s", port, strerror(error));
	struct stage_words words = stage_words(route_stage_after(&ends, error));

	return fail("no server answers on TCP port %u: %s: %s (%s)", port, words.name, words.reason,
		    strerror(error));
}

bool channel_connect(struct sockaddr_in address, uint16_t port, int *fd)
{
	double deadline = clock_now() + common_options.timeout;
	int error;

	address.sin_port = htons(port);
	do {
		if (!open_socket(fd))
			return false;
		error = connect_by(*fd, &address, deadline);
		if (!error)
			return true;
		close(*fd);
		*fd = -1;
	} while (error != ENETUNREACH && clock_now() < deadline && wait_seconds(RETRY_INTERVAL));
	return report_may_go_on() && fail_to_connect(&address, error);
}

bool channel_send(int fd, const void *message, size_t size)
{
	return send(fd, message, size, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size ||
	       fail("the peer disconnected or died: %s", strerror(errno));
}

bool channel_receive(int fd, void *message, size_t size, const char *what)
{
	for (size_t have = 0; have < size;) {
		if (!wait_descriptor(&plain_wait, fd, POLLIN, what))
			return false;

		ssize_t got = recv(fd, (char *)message + have, size - have, MSG_DONTWAIT);

		if (got > 0)
			have += (size_t)got;
		else if (got == 0 || errno != EAGAIN)
			return fail("%s", stall_loss_words(what));
	}
	return true;
}
