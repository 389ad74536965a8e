#include "test/dapltest/control.h"

#include "test/dapltest/protocol.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <string.h>

static const double RETRY_INTERVAL = 0.2;

/* The private data of both ends. OFA DAPL's dapltest sends none, and ignores it. */
static char mark[] = "dapl-ng";

static bool is_mark(const void *data, DAT_COUNT size)
{
	return data && size >= (DAT_COUNT)sizeof(mark) && memcmp(data, mark, sizeof(mark)) == 0;
}

static bool control_open(struct control *control, struct adapter *adapter)
{
	DAT_EP_ATTR attributes = area_ep_attributes(adapter, CONTROL_RECEIVES, CONTROL_RECEIVES, 1);
	struct buffer *memory = &control->memory;

	*control = (struct control){ .objects.adapter = adapter };
	control->outbox = area_plan(memory, 1, CONTROL_MESSAGE_SIZE);
	for (size_t i = 0; i < CONTROL_RECEIVES; i++)
		control->inbox[i] = area_plan(memory, 1, CONTROL_MESSAGE_SIZE);
	return make_buffer(&control->objects, memory->size,
			   DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG, memory) &&
	       make_link(&control->objects, &attributes, &control->link);
}

static bool post_receives(struct control *control)
{
	for (size_t i = 0; i < CONTROL_RECEIVES; i++)
		if (!area_post_receive(&control->inbox[i], control->link.ep, i))
			return false;
	return true;
}

bool control_connect(struct control *control, struct adapter *adapter, const struct target *server)
{
	const struct waiter patient = { .extra_seconds = 1 };
	const double deadline = clock_now() + common_options.timeout;
	DAT_EVENT event;
	const DAT_CONNECTION_EVENT_DATA *answer = &event.event_data.connect_event_data;

	for (;;) {
		report_step("connecting");
		if (!control_open(control, adapter) ||
		    !ep_connect(control->link.ep, server, deadline - clock_now(), mark,
				sizeof(mark)) ||
		    !wait_event(&patient, control->link.evds.connection, "the server", &event))
			return false;
		if (event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED) {
			control->peer_is_ours =
				is_mark(answer->private_data, answer->private_data_size);
			return post_receives(control);
		}
		if (clock_now() + 2 * RETRY_INTERVAL > deadline)
			return fail("no server answers on port %ju: %s",
				    (uintmax_t)server->qualifier, event_words(event.event_number));
		if (!wait_seconds(RETRY_INTERVAL) || !control_close(control))
			return false;
	}
}

bool control_accept(struct control *control, struct adapter *adapter, DAT_CR_HANDLE request)
{
	DAT_CR_PARAM description;

	if (!control_open(control, adapter) || !post_receives(control) ||
	    !CALL(dat_cr_query, request, DAT_CR_FIELD_ALL, &description)) {
		dat_cr_reject(request, 0, NULL);
		return false;
	}
	wait_note_caller(description.remote_ia_address_ptr);
	control->peer_is_ours = is_mark(description.private_data, description.private_data_size);
	return CALL(dat_cr_accept, request, control->link.ep, sizeof(mark), mark) &&
	       wait_expected(&plain_wait, control->link.evds.connection,
			     DAT_CONNECTION_EVENT_ESTABLISHED, "the connection", NULL);
}

bool control_send(struct control *control, const void *message, size_t size)
{
	struct area part = control->outbox;

	part.segment_size = (uint32_t)size;
	memcpy(area_segment(&part, 0), message, size);
	return area_post(&part, control->link.ep, SEND_RECEIVE, NULL, 0) &&
	       wait_completion(&plain_wait, control->link.evds.request, "a control message to go",
			       NULL);
}

bool control_receive(struct control *control, const struct waiter *waiter, void *message,
		     size_t size, const char *what)
{
	DAT_EVENT event;

	if (!wait_completion(waiter, control->link.evds.receive, what, &event) ||
	    !check_length(&event, size, what))
		return false;

	size_t slot = completion_of(&event)->user_cookie.as_64 % CONTROL_RECEIVES;
	DAT_LMR_TRIPLET triplet;

	memcpy(message, area_segment(&control->inbox[slot], 0), size);
	area_describe(&control->inbox[slot], &triplet);
	/* This can fail if the peer has disconnected, which the next wait will report. */
	dat_ep_post_recv(control->link.ep, 1, &triplet, cookie_of(slot),
			 DAT_COMPLETION_DEFAULT_FLAG);
	return true;
}

bool control_hang_up(struct control *control)
{
	return CALL(dat_ep_disconnect, control->link.ep, DAT_CLOSE_GRACEFUL_FLAG) &&
	       await_end(control->link.evds.connection);
}

bool control_close(struct control *control)
{
	return objects_free(&control->objects);
}
