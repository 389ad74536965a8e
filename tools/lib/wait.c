#include "tools/lib/wait.h"

#include "tools/lib/options.h"
#include "tools/lib/paths.h"
#include "tools/lib/progress.h"
#include "tools/lib/report.h"
#include "tools/lib/stall.h"
#include "tools/lib/timing.h"

#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>

/* Between slices of this many seconds, a wait checks for Ctrl-C, a dead peer and the timeout. */
static const double SLICE = 0.1;
/* A spin that lasts longer than this offers the CPU to the threads that it may be waiting for. */
static const double POLITE_AFTER = 50e-6;

enum {
	LOOKS_BETWEEN_CLOCKS = 16
};

static _Thread_local uint64_t empty_polls;
static _Thread_local _Atomic double *life_sign;

/* Returns 1 on success, 0 if there is nothing yet, and -1 after reporting a failure. */
typedef int attempt_fn(const struct waiter *waiter, void *argument);

static bool peer_is_gone(const struct waiter *waiter)
{
	for (size_t i = 0; i < waiter->ep_count; i++) {
		DAT_EP_STATE state;
		DAT_BOOLEAN receives, requests;

		if (dat_ep_get_status(waiter->eps[i], &state, &receives, &requests) ==
			    DAT_SUCCESS &&
		    state == DAT_EP_STATE_DISCONNECTED)
			return true;
	}
	return waiter->peer_is_gone && waiter->peer_is_gone(waiter->context);
}

/* Spins for one slice. It reads the clock only if the answer is slow to come. */
static int spin(const struct waiter *waiter, attempt_fn *attempt, void *argument)
{
	for (double began = 0;;) {
		for (int i = 0; i < LOOKS_BETWEEN_CLOCKS; i++) {
			int result = attempt(waiter, argument);

			if (result)
				return result;
		}

		double now = clock_now();

		if (began == 0)
			began = now;
		if (now - began > SLICE)
			return 0;
		if (now - began > POLITE_AFTER)
			sched_yield();
	}
}

static bool persist(const struct waiter *waiter, attempt_fn *attempt, void *argument, bool spinning,
		    const char *what)
{
	double limit = common_options.timeout + waiter->extra_seconds;
	double since = 0;
	bool gone = false;

	while (report_may_go_on()) {
		int result = spinning ? spin(waiter, attempt, argument) : attempt(waiter, argument);

		if (result)
			return result > 0;
		/* We have waited one more slice, for anything that the peer sent before it left. */
		if (gone)
			return fail("%s", stall_loss_words(what));
		gone = peer_is_gone(waiter);
		if (life_sign)
			*life_sign = clock_now();
		if (since == 0 ||
		    (waiter->peer_made_progress && waiter->peer_made_progress(waiter->context)))
			since = clock_now();
		if (!gone && progress_has_stopped(clock_now() - since, limit))
			return fail("%s", stall_timeout_words(limit, what));
	}
	return false;
}

/* Providers differ on whether these codes carry the error bit, so only the type counts. */
static int outcome(const char *function, DAT_RETURN code)
{
	DAT_RETURN type = DAT_GET_TYPE(code);

	if (type == DAT_QUEUE_EMPTY || type == DAT_TIMEOUT_EXPIRED || type == DAT_INTERRUPTED_CALL)
		return 0;
	return call_succeeded(function, code) ? 1 : -1;
}

static int take_event(DAT_EVD_HANDLE evd, double seconds, DAT_EVENT *event)
{
	DAT_COUNT more;

	if (seconds == 0)
		return outcome("dat_evd_dequeue", dat_evd_dequeue(evd, event));
	return outcome("dat_evd_wait",
		       dat_evd_wait(evd, (DAT_TIMEOUT)(seconds * MICROSECONDS), 1, event, &more));
}

static const char *path_in(const DAT_EP_ATTR *attributes)
{
	for (DAT_COUNT i = 0; i < attributes->ep_transport_specific_count; i++)
		if (strcmp(attributes->ep_transport_specific[i].name, "DAT_CONNECTION_PATH") == 0)
			return attributes->ep_transport_specific[i].value;
	return NULL;
}

/* OFA DAPL names no path, and has only RDMA. */
static enum carrier carrier_of(const char *path)
{
	if (path && strcmp(path, "shm") == 0)
		return CARRIER_MEMORY;
	return path && strcmp(path, "tcp") == 0 ? CARRIER_TCP : CARRIER_RDMA;
}

/* On RoCE, a port address has it in the GID. */
static struct in_addr ipv4_in(const DAT_SOCK_ADDR *given)
{
	const union address *address = (const void *)given;
	struct in_addr ipv4 = { 0 };

	if (given && given->sa_family == AF_INET)
		ipv4 = address->ipv4.sin_addr;
	else if (given && address_is_port(address) &&
		 IN6_IS_ADDR_V4MAPPED(&address->port.sin6_addr))
		ipv4.s_addr = address->port.sin6_addr.s6_addr32[3];
	return ipv4;
}

static void note_connection(DAT_EP_HANDLE ep)
{
	const DAT_EP_PARAM_MASK wanted =
		DAT_EP_FIELD_EP_ATTR_ALL | DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR |
		DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR | DAT_EP_FIELD_REMOTE_PORT_QUAL;
	DAT_EP_PARAM found = { 0 };

	stall_note_call(NULL, 0);
	if (dat_ep_query(ep, wanted, &found) != DAT_SUCCESS)
		return;

	const char *path = path_in(&found.ep_attr);

	paths_note(path);
	progress_note_partner(
		&(struct partner){ carrier_of(path), ipv4_in(found.local_ia_address_ptr),
				   ipv4_in(found.remote_ia_address_ptr), found.remote_port_qual });
}

void wait_note_caller(const DAT_SOCK_ADDR *address)
{
	progress_note_partner(&(struct partner){ .peer = ipv4_in(address) });
}

int wait_briefly(DAT_EVD_HANDLE evd, double seconds, DAT_EVENT *event)
{
	int result = take_event(evd, seconds, event);

	if (result > 0 && event->event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
		note_connection(event->event_data.connect_event_data.ep_handle);
	else if (result > 0 && (int)event->event_number == DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED)
		stall_note_call(NULL, 0);
	return result;
}

struct wanted_event {
	DAT_EVD_HANDLE evd;
	DAT_EVENT *event;
};

static int attempt_event(const struct waiter *waiter, void *argument)
{
	const struct wanted_event *wanted = argument;
	int result =
		wait_briefly(wanted->evd, waiter->mode == WAIT_BLOCK ? SLICE : 0, wanted->event);

	empty_polls += result == 0 && waiter->mode == WAIT_POLL;
	if (result || waiter->mode != WAIT_CNO)
		return result;

	/* The EVD that a CNO names is only a hint. */
	DAT_EVD_HANDLE hint;
	DAT_RETURN code = dat_cno_wait(waiter->cno, (DAT_TIMEOUT)(SLICE * MICROSECONDS), &hint);

	return outcome("dat_cno_wait", code) < 0 ? -1 : wait_briefly(wanted->evd, 0, wanted->event);
}

bool wait_event(const struct waiter *waiter, DAT_EVD_HANDLE evd, const char *what, DAT_EVENT *event)
{
	struct wanted_event wanted = { evd, event };

	return persist(waiter, attempt_event, &wanted, waiter->mode == WAIT_POLL, what);
}

bool wait_expected(const struct waiter *waiter, DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number,
		   const char *what, DAT_EVENT *event)
{
	DAT_EVENT unwanted;

	if (!event)
		event = &unwanted;
	return wait_event(waiter, evd, what, event) &&
	       (event->event_number == number ||
		fail("waiting for %s: %s", what, event_words(event->event_number)));
}

bool check_completion(const DAT_EVENT *event, const char *what)
{
	DAT_DTO_COMPLETION_STATUS status = event->event_data.dto_completion_event_data.status;

	if (event->event_number != DAT_DTO_COMPLETION_EVENT &&
	    (int)event->event_number != DAT_IB_DTO_EVENT)
		return fail("waiting for %s: %s", what, event_words(event->event_number));
	return status == DAT_DTO_SUCCESS ||
	       fail("waiting for %s: %s", what, completion_words(status));
}

bool wait_completion(const struct waiter *waiter, DAT_EVD_HANDLE evd, const char *what,
		     DAT_EVENT *event)
{
	DAT_EVENT unwanted;

	if (!event)
		event = &unwanted;
	return wait_event(waiter, evd, what, event) && check_completion(event, what);
}

struct condition {
	bool (*done)(void *);
	void *argument;
};

static int attempt_condition(const struct waiter *waiter, void *argument)
{
	const struct condition *condition = argument;

	(void)waiter;
	return condition->done(condition->argument);
}

bool wait_until(const struct waiter *waiter, bool (*done)(void *), void *argument, const char *what)
{
	struct condition condition = { done, argument };

	return persist(waiter, attempt_condition, &condition, true, what);
}

static int attempt_descriptor(const struct waiter *waiter, void *argument)
{
	(void)waiter;
	return poll(argument, 1, (int)(SLICE * 1000)) > 0;
}

bool wait_descriptor(const struct waiter *waiter, int fd, short events, const char *what)
{
	struct pollfd wanted = { .fd = fd, .events = events };

	return persist(waiter, attempt_descriptor, &wanted, false, what);
}

bool wait_seconds(double seconds)
{
	for (double end = clock_now() + seconds; report_may_go_on();) {
		double left = end - clock_now();

		if (left <= 0)
			return true;
		poll(NULL, 0, (int)(MIN(left, SLICE) * 1000) + 1);
	}
	return false;
}

void wait_show_life(_Atomic double *alive_at)
{
	life_sign = alive_at;
}

uint64_t wait_empty_polls(void)
{
	return empty_polls;
}
