/* The matrix's connection cases: one request, its private data, and what becomes of it. */
#include "test/dapltest/matrix_session.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <string.h>

enum {
	RECEIVE_SIZE = 64,
	RECEIVE_COOKIE = 77,
};

static const double CONNECT_TIMEOUT = 0.25;

struct attempt {
	struct link link;
	struct buffer memory;
};

static bool prepare(struct trial *trial)
{
	struct objects *objects = &trial->objects;
	const struct adapter *adapter = objects->adapter;
	struct attempt *attempt = trial->state = make_memory(objects, 1, sizeof(*attempt));
	DAT_EP_ATTR attributes = area_ep_attributes(adapter, 2, 2, 1);

	if (!attempt || !trial_prepare_private_data(trial))
		return false;

	const struct area inbox = area_plan(&attempt->memory, 1, RECEIVE_SIZE);

	return make_buffer(objects, attempt->memory.size, DAT_MEM_PRIV_ALL_FLAG,
			   &attempt->memory) &&
	       make_link(objects, &attributes, &attempt->link) &&
	       area_post_receive(&inbox, attempt->link.ep, RECEIVE_COOKIE);
}

static bool await(struct trial *trial, DAT_EVENT_NUMBER number, const char *what, DAT_EVENT *event)
{
	const struct attempt *attempt = trial->state;

	return trial_lives(trial) &&
	       wait_expected(&trial->waiter, attempt->link.evds.connection, number, what, event);
}

static bool check_state(const struct attempt *attempt, DAT_EP_STATE expected, const char *name)
{
	DAT_BOOLEAN receives, requests;
	DAT_EP_STATE state;

	return CALL(dat_ep_get_status, attempt->link.ep, &state, &receives, &requests) &&
	       (state == expected || fail("the endpoint's state is %d, not %s", state, name));
}

static bool await_disconnect(struct trial *trial)
{
	return await(trial, DAT_CONNECTION_EVENT_DISCONNECTED, "the disconnect", NULL) &&
	       check_state(trial->state, DAT_EP_STATE_DISCONNECTED, "DISCONNECTED");
}

static bool await_flush(struct trial *trial)
{
	const struct attempt *attempt = trial->state;
	DAT_EVENT event;

	return wait_event(&trial->waiter, attempt->link.evds.receive,
			  "the posted receive to be flushed", &event) &&
	       ((completion_of(&event)->status == DAT_DTO_ERR_FLUSHED &&
		 completion_of(&event)->user_cookie.as_64 == RECEIVE_COOKIE) ||
		fail("the posted receive was not flushed: %s",
		     completion_words(completion_of(&event)->status)));
}

/* The client */

static bool await_answer(struct trial *trial, DAT_EVENT_NUMBER number, const char *what)
{
	DAT_EVENT event;
	const DAT_CONNECTION_EVENT_DATA *answer = &event.event_data.connect_event_data;

	return await(trial, number, what, &event) &&
	       trial_check_private_data(trial, answer->private_data, answer->private_data_size);
}

static bool disconnect(struct trial *trial)
{
	const struct attempt *attempt = trial->state;
	bool graceful = trial->spec.values[AXIS_END] == END_GRACEFUL;

	return CALL(dat_ep_disconnect, attempt->link.ep,
		    graceful ? DAT_CLOSE_GRACEFUL_FLAG : DAT_CLOSE_ABRUPT_FLAG) &&
	       await_disconnect(trial);
}

static bool await_timeout(struct trial *trial, double began)
{
	if (!await(trial, DAT_CONNECTION_EVENT_TIMED_OUT, "the timeout", NULL))
		return false;

	double lasted = clock_now() - began;

	/* A provider may round to milliseconds. */
	return lasted > CONNECT_TIMEOUT - 1e-3 ||
	       fail("a timeout of %g s came after %g s", CONNECT_TIMEOUT, lasted);
}

static bool request(struct trial *trial, struct attempt *attempt, enum outcome outcome)
{
	const double began = clock_now();

	if (!ep_connect(attempt->link.ep, &trial->listener,
			outcome == OUTCOME_TIMEOUT ? CONNECT_TIMEOUT : WAIT_FOR_EVER,
			trial->private_data, trial->spec.values[AXIS_PRIVATE_DATA]))
		return false;
	switch (outcome) {
	case OUTCOME_ACCEPT:
		return await_answer(trial, DAT_CONNECTION_EVENT_ESTABLISHED, "the accept") &&
		       check_state(attempt, DAT_EP_STATE_CONNECTED, "CONNECTED") &&
		       trial_await_step(trial, "the server to be connected") && disconnect(trial) &&
		       await_flush(trial);
	case OUTCOME_REJECT:
		return await_answer(trial, DAT_CONNECTION_EVENT_PEER_REJECTED, "the reject") &&
		       trial_send_step(trial);
	case OUTCOME_TIMEOUT:
		return await_timeout(trial, began) && trial_send_step(trial);
	default:
		return trial_await_step(trial, "the server to get the request") &&
		       disconnect(trial) && trial_send_step(trial);
	}
}

/* The server */

/* The client has given up by then, so a provider may well refuse the reject. */
static bool turn_away(DAT_CR_HANDLE withdrawn)
{
	dat_cr_reject(withdrawn, 0, NULL);
	return true;
}

static bool take_request(struct trial *trial, DAT_CR_HANDLE *handle)
{
	DAT_CR_ARRIVAL_EVENT_DATA arrival;
	DAT_CR_PARAM description;

	if (!request_await(&trial->waiter, trial->requests, &arrival, &description))
		return false;
	*handle = arrival.cr_handle;
	if (trial_check_private_data(trial, description.private_data,
				     description.private_data_size))
		return true;
	turn_away(*handle);
	return false;
}

/* On a slow host, the client may time out before its request has even left. */
static bool leave_unanswered(struct trial *trial)
{
	DAT_CR_PARAM description;
	DAT_EVENT event;

	if (!trial_await_step(trial, "the client to time out"))
		return false;

	int found = wait_briefly(trial->requests, 0, &event);

	if (found <= 0)
		return found == 0;

	DAT_CR_HANDLE handle = event.event_data.cr_arrival_event_data.cr_handle;
	bool ok = CALL(dat_cr_query, handle, DAT_CR_FIELD_ALL, &description) &&
		  trial_check_private_data(trial, description.private_data,
					   description.private_data_size);

	return turn_away(handle) && ok;
}

static bool answer(struct trial *trial, struct attempt *attempt, enum outcome outcome)
{
	const DAT_COUNT size = (DAT_COUNT)trial->spec.values[AXIS_PRIVATE_DATA];
	void *data = size ? trial->private_data : NULL;
	DAT_CR_HANDLE handle;

	if (outcome == OUTCOME_TIMEOUT)
		return leave_unanswered(trial);
	if (!take_request(trial, &handle))
		return false;
	if (outcome == OUTCOME_REJECT)
		return CALL(dat_cr_reject, handle, size, data) &&
		       trial_await_step(trial, "the client to see the reject");
	if (outcome == OUTCOME_CANCEL) {
		bool ok = trial_send_step(trial) && trial_await_step(trial, "the client to cancel");

		return turn_away(handle) && ok;
	}
	return CALL(dat_cr_accept, handle, attempt->link.ep, size, data) &&
	       await(trial, DAT_CONNECTION_EVENT_ESTABLISHED, "the connection", NULL) &&
	       check_state(attempt, DAT_EP_STATE_CONNECTED, "CONNECTED") &&
	       trial_send_step(trial) && await_disconnect(trial) && await_flush(trial);
}

static bool perform(struct trial *trial)
{
	return (trial->is_server ? answer : request)(trial, trial->state,
						     trial->spec.values[AXIS_OUTCOME]);
}

const struct trial_steps connection_steps = { prepare, perform };
