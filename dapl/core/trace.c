/* Writes each record with one append, which the kernel keeps whole among other writers. */
#include "dapl/core/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "dapl/core/ep.h"
#include "dapl/core/json_line.h"
#include "util/libc.h"
#include "util/log.h"
#include "util/setting.h"
#include "util/thread.h"

enum {
	DETAIL_SIZE = 256
};

static uint64_t wall_clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return ((uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec) / NS_PER_US;
}

void trace_open(struct trace *trace, const char *adapter)
{
	const char *path = setting_text(SETTING_TRACE);

	if (!path)
		return;
	/* Without O_NONBLOCK, a FIFO that nobody reads would hang the open. */
	trace->fd =
		open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
	trace->is_on = trace->fd >= 0;
	if (!trace->is_on || fcntl(trace->fd, F_SETFL, O_APPEND) ||
	    !random_fill(&trace->session, sizeof(trace->session))) {
		log_once(LOG_ERROR, "DAPL_TRACE: cannot write to %s: %m; there is no trace", path);
		trace_close(trace);
	}
	json_copy_plainly(trace->adapter, sizeof(trace->adapter), adapter);
}

void trace_close(struct trace *trace)
{
	if (trace->is_on)
		close(trace->fd);
	trace->is_on = false;
}

struct trace_note trace_note_now(const struct trace *trace, uint32_t private_data_size)
{
	return (struct trace_note){ .time_us = trace->is_on ? wall_clock_us() : 0,
				    .private_data_size = private_data_size };
}

static void begin(struct json_line *line, struct ia *ia, const struct trace_call *call,
		  const struct trace_note *note)
{
	struct trace *trace = &ia->trace;
	const char *side = call->is_active ? "active" : "passive";

	lock_assert_held(&ia->object.lock);
	line->length = 0;
	json_add(line, "{\"version\":%d", TRACE_VERSION);
	json_add_id(line, "time_us", note->time_us ? note->time_us : wall_clock_us());
	json_add(line, ",\"session\":\"%016" PRIx64 "\"", trace->session);
	json_add_id(line, "record", ++trace->records);
	json_add_id(line, "pid", getpid());
	json_add_text(line, "adapter", trace->adapter);
	json_add_id(line, "connection", call->number);
	json_add_text(line, "side", call->number ? side : NULL);
	json_add_host(line, "local", &ia->info.address);
	json_add_id(line, "local_port", call->local_port);
	json_add_host(line, "peer", &call->peer);
	json_add_id(line, "peer_port", call->peer.port);
	if (call->is_datagram)
		json_add(line, ",\"datagram\":true");
}

/* After a failure nothing more is written, so that the trace has no gap in the middle. */
static void finish(struct json_line *line, struct trace *trace, const char *cause,
		   DAT_EVENT_NUMBER event, const struct trace_note *note)
{
	char detail[DETAIL_SIZE];

	json_copy_plainly(detail, sizeof(detail), note->detail ? note->detail : "");
	json_add_text(line, "cause", cause);
	json_add_text(line, "detail", *detail ? detail : NULL);
	json_add_text(line, "event", ep_event_name(event));
	if (note->path)
		json_add_text(line, "path", note->path);
	json_add(line, ",\"private_data_size\":%" PRIu32 "}\n", note->private_data_size);
	int error = log_write(trace->fd, line->text, line->length);

	if (!error)
		return;
	log_once(LOG_ERROR, "DAPL_TRACE: cannot write: %s; the trace of %s stops here",
		 strerror(error), trace->adapter);
	trace_close(trace);
}

void trace_step(struct ia *ia, uint64_t *number, const struct trace_call *call, DAT_EP_STATE state,
		enum ep_input input, const struct trace_note *note)
{
	const struct ep_rule *rule = ep_rule(state, input);
	struct json_line line;

	if (!ia->trace.is_on)
		return;
	if (!*number)
		*number = ++ia->trace.endpoints;
	begin(&line, ia, call, note);
	json_add_id(&line, "endpoint", *number);
	json_add_text(&line, "old_state", ep_state_name(state));
	json_add_text(&line, "new_state", ep_state_name(rule->next));
	finish(&line, &ia->trace, ep_input_name(input), rule->event, note);
}

void trace_endpoint(struct ep *ep, enum ep_input input, const struct trace_note *note)
{
	static const struct trace_note no_note;
	DAT_EP_STATE next = ep_rule(ep->state, input)->next;
	struct ia *ia = ep->object.ia;

	if (!ia->trace.is_on)
		return;
	if (ep->call.is_active && ep->transport)
		ep->call.local_port = transport_local_port(ep->transport);
	trace_step(ia, &ep->trace_number, &ep->call, ep->state, input, note ? note : &no_note);
	if (next == DAT_EP_STATE_UNCONNECTED || next == DAT_EP_STATE_DISCONNECTED)
		ep->call = (struct trace_call){ 0 };
}

void trace_request(struct ia *ia, const struct trace_call *call, enum trace_request_step step,
		   const struct trace_note *note)
{
	struct json_line line;

	if (!ia->trace.is_on)
		return;
	begin(&line, ia, call, note);
	json_add(&line, ",\"endpoint\":null,\"old_state\":null,\"new_state\":null");
	finish(&line, &ia->trace, trace_request_step_name(step), trace_request_event(step), note);
}
