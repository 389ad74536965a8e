#include "test/dtest/callers.h"

#include "test/dtest/session.h"
#include "test/dtest/side_channel.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
	MAX_CALLERS = 64, /* the next takes the place of the oldest */
	/* A request cannot be polled for with the sockets. One is likely just after a greeting. */
	GLANCE_MS = 1,
	IDLE_MS = 100,
};

static const double EAGER_SECONDS = 1;

static struct pollfd sockets[MAX_CALLERS + 1], *const listening = &sockets[MAX_CALLERS];
static struct caller {
	struct sockaddr_in address;
	struct card card;
	size_t heard;
} callers[MAX_CALLERS];
static size_t greeted;
static bool has_request;
static double greeted_at;

static void drop(size_t place)
{
	if (sockets[place].fd >= 0)
		close(sockets[place].fd);
	sockets[place] = (struct pollfd){ .fd = -1, .events = POLLIN };
}

static bool greet(const struct card *own)
{
	const size_t place = greeted % MAX_CALLERS;
	struct caller *caller = &callers[place];
	socklen_t size = sizeof(caller->address);

	drop(place);
	caller->heard = 0;
	sockets[place].fd =
		accept4(listening->fd, (struct sockaddr *)&caller->address, &size, SOCK_CLOEXEC);
	if (sockets[place].fd < 0)
		return errno == EAGAIN || errno == ECONNABORTED ||
		       fail("cannot accept a client: %s", strerror(errno));
	send(sockets[place].fd, own, sizeof(*own), MSG_NOSIGNAL | MSG_DONTWAIT);
	greeted++;
	greeted_at = clock_now();
	return true;
}

/* Returns whether the caller has now sent a whole card. */
static bool hear(size_t place)
{
	struct caller *caller = &callers[place];
	ssize_t size = recv(sockets[place].fd, caller->card.bytes + caller->heard,
			    sizeof(caller->card) - caller->heard, MSG_DONTWAIT);

	if (size < 0 && errno == EAGAIN)
		return false;
	if (size > 0)
		caller->heard += (size_t)size;
	if (size > 0 && card_begins_well(&caller->card, caller->heard))
		return caller->heard == sizeof(caller->card);
	if (caller->heard)
		say("Ignoring %s, which is not a DAPL test tool", address_text(&caller->address));
	drop(place);
	return false;
}

static bool find_answer(struct card *answer)
{
	for (size_t place = 0; place < MAX_CALLERS; place++) {
		if (!sockets[place].revents || !hear(place))
			continue;
		*answer = callers[place].card;
		session.channel = sockets[place].fd;
		sockets[place].fd = -1;
		report_peer(address_text(&callers[place].address));
		return true;
	}
	return false;
}

static bool give_up(void)
{
	if (has_request)
		return fail(
			"timed out after %g s waiting for the client's address on TCP port %d, though a connection request came; is the client another tool?",
			common_options.timeout, SIDE_CHANNEL_PORT);
	if (!greeted)
		return fail("timed out after %g s waiting for a client", common_options.timeout);
	return fail("timed out after %g s waiting for a client: %s took the server's address, "
		    "but sent no connection request",
		    common_options.timeout,
		    address_text(&callers[(greeted - 1) % MAX_CALLERS].address));
}

static bool await_client(const struct card *own, struct card *answer)
{
	for (double since = clock_now(); report_may_go_on();) {
		poll(sockets, MAX_CALLERS + 1,
		     greeted && clock_now() - greeted_at < EAGER_SECONDS ? GLANCE_MS : IDLE_MS);
		if (find_answer(answer))
			return true;

		int found =
			has_request ? 0 : wait_briefly(session.requests, 0, &session.early_request);

		/* If every client sends a card, we need it, and the request has only overtaken it.
		 */
		if (found < 0 || (found && session.side_channel != SIDE_CHANNEL_TWO_WAY))
			return found > 0;
		has_request |= found;
		/* Only the first caller gains time, or a health check would keep us for ever. */
		if (found || (listening->revents && !greeted))
			since = clock_now();
		if (listening->revents && !greet(own))
			return false;
		if ((common_options.timeout_given || has_request) &&
		    clock_now() - since > common_options.timeout)
			return give_up();
	}
	return false;
}

/* It is the same host, but a request on ucm names only a port. */
static void name_silent_client(void)
{
	DAT_CR_PARAM about;

	if (dat_cr_query(session.early_request.event_data.cr_arrival_event_data.cr_handle,
			 DAT_CR_FIELD_ALL, &about) == DAT_SUCCESS)
		report_peer(address_text(greeted == 1 ? (void *)&callers->address
						      : (void *)about.remote_ia_address_ptr));
}

bool callers_await_client(int listener, const struct card *own, struct card *answer)
{
	*answer = (struct card){ "" };
	for (size_t place = 0; place < MAX_CALLERS; place++)
		sockets[place] = (struct pollfd){ .fd = -1, .events = POLLIN };
	*listening = (struct pollfd){ .fd = listener, .events = POLLIN };

	bool is_found = await_client(own, answer);

	if (is_found && !answer->bytes[0])
		name_silent_client();
	for (size_t place = 0; place < MAX_CALLERS; place++)
		drop(place);
	return is_found;
}
