#include "test/dtest/greeting.h"

#include "tools/lib/pattern.h"
#include "tools/lib/report.h"

#include <stdio.h>
#include <string.h>

enum {
	USUAL_SIZE = 48,
	MAX_SIZE = 65535
};

struct greeting_options greeting_options = { .size = USUAL_SIZE };

const struct option_spec greeting_option_table[] = {
	{ 0, "reject", NULL, "the server rejects, with its answer as private data",
	  .flag = &greeting_options.reject },
	{ 0, "private-data", "N", "bytes of private data, up to the adapter's maximum (48)",
	  .number = &greeting_options.size, .max = MAX_SIZE },
	{ 0, "close", "abrupt|graceful", "how to disconnect and to close the adapter (abrupt)",
	  .choice = &session_options.close },
	{ 0 },
};

_Static_assert(DAT_CLOSE_ABRUPT_FLAG == 0 && DAT_CLOSE_GRACEFUL_FLAG == 1, "the order of --close");

static uint8_t counting[MAX_SIZE + 1];
static uint8_t *const greeting = counting, *const answer = counting + 1;

void greeting_settle_options(void)
{
	size_t used = strlen(session.terms);

	snprintf(session.terms + used, sizeof(session.terms) - used, " --private-data %ju%s",
		 (uintmax_t)greeting_options.size, greeting_options.reject ? " --reject" : "");
	options_record(greeting_option_table);
}

bool greeting_prepare(void)
{
	DAT_COUNT most = session.adapter.provider.max_private_data_size;

	for (size_t i = 0; i <= greeting_options.size; i++)
		counting[i] = (uint8_t)(i + 1);
	return (DAT_COUNT)greeting_options.size <= most ||
	       fail_usage("--private-data is %ju, but %s carries at most %d bytes",
			  (uintmax_t)greeting_options.size, session.adapter.name, most);
}

const void *greeting_bytes(void)
{
	return greeting;
}

/* InfiniBand pads private data, so more than was sent may arrive. */
static bool check(const char *what, const void *data, DAT_COUNT size, const uint8_t *expected)
{
	if (size < (DAT_COUNT)greeting_options.size)
		return fail("%s has %d bytes, not %ju", what, size,
			    (uintmax_t)greeting_options.size);
	return pattern_check_copy(what, data, expected, greeting_options.size);
}

bool greeting_answer(const struct waiter *waiter, DAT_EP_HANDLE ep)
{
	DAT_COUNT size = (DAT_COUNT)greeting_options.size;
	DAT_CR_HANDLE request;
	DAT_CR_PARAM about;

	if (!session_next_request(waiter, &request, &about))
		return false;
	if (!check("the client's private data", about.private_data, about.private_data_size,
		   greeting) ||
	    !wait_seconds((double)session.accept_delay)) {
		dat_cr_reject(request, 0, NULL);
		return false;
	}
	if (ep)
		return TIMED_CALL("accept", dat_cr_accept, request, ep, size, answer);
	return TIMED_CALL("reject", dat_cr_reject, request, size, answer);
}

bool greeting_check_outcome(const DAT_EVENT *event, bool reject)
{
	const DAT_CONNECTION_EVENT_DATA *data = &event->event_data.connect_event_data;

	if (event->event_number != (reject ? session_rejected_event() : session_accepted_event()))
		return fail("%s%s", event_words(event->event_number),
			    !reject             ? ""
			    : session.datagrams ? ", but we expected a reject"
						: ", but we expected PEER_REJECTED");
	return check("the server's private data", data->private_data, data->private_data_size,
		     answer);
}
