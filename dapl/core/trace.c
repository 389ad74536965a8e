/* Writes each record with one append, which the kernel keeps whole among other writers. */
#include "dapl/core/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "dapl/core/ep.h"
#include "util/libc.h"
#include "util/log.h"
#include "util/setting.h"
#include "util/thread.h"

enum {
	DETAIL_SIZE = 256,
	LINE_SIZE = 2048, /* twice the longest record, and within PIPE_BUF */
};

struct line {
	size_t length;
	char text[LINE_SIZE];
};

/* Replaces each character that a JSON string would have to escape. */
static void copy_plainly(char *out, size_t size, const char *text)
{
	for (; *text && size > 1; text++, size--)
		*out++ = *text >= ' ' && *text <= '~' && !strchr("\"\\", *text) ? *text : '?';
	*out = '\0';
}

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
	copy_plainly(trace->adapter, sizeof(trace->adapter), adapter);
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

__attribute__((format(printf, 2, 3))) static void add(struct line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line->text + line->length, sizeof(line->text) - line->length, format, arguments);
	va_end(arguments);
	line->length += strlen(line->text + line->length);
}

static void add_text(struct line *line, const char *key, const char *text)
{
	if (text)
		add(line, ",\"%s\":\"%s\"", key, text);
	else
		add(line, ",\"%s\":null", key);
}

/* Numbers start at 1, and 0 is none. */
static void add_number(struct line *line, const char *key, uint64_t number)
{
	if (number)
		add(line, ",\"%s\":%" PRIu64, key, number);
	else
		add_text(line, key, NULL);
}

static void add_host(struct line *line, const char *key, const struct transport_address *address)
{
	char text[TRANSPORT_HOST_TEXT];

	add_text(line, key, transport_format_host(address, text) ? text : NULL);
}

static void begin(struct line *line, struct ia *ia, const struct trace_call *call,
		  const struct trace_note *note)
{
	struct trace *trace = &ia->trace;
	const char *side = call->is_active ? "active" : "passive";

	lock_assert_held(&ia->object.lock);
	line->length = 0;
	add(line, "{\"version\":%d", TRACE_VERSION);
	add_number(line, "time_us", note->time_us ? note->time_us : wall_clock_us());
	add(line, ",\"session\":\"%016" PRIx64 "\"", trace->session);
	add_number(line, "record", ++trace->records);
	add_number(line, "pid", getpid());
	add_text(line, "adapter", trace->adapter);
	add_number(line, "connection", call->number);
	add_text(line, "side", call->number ? side : NULL);
	add_host(line, "local", &ia->info.address);
	add_number(line, "local_port", call->local_port);
	add_host(line, "peer", &call->peer);
	add_number(line, "peer_port", call->peer.port);
	if (call->is_datagram)
		add(line, ",\"datagram\":true");
}

/* After a failure nothing more is written, so that the trace has no gap in the middle. */
static void finish(struct line *line, struct trace *trace, const char *cause,
		   DAT_EVENT_NUMBER event, const struct trace_note *note)
{
	char detail[DETAIL_SIZE];

	copy_plainly(detail, sizeof(detail), note->detail ? note->detail : "");
	add_text(line, "cause", cause);
	add_text(line, "detail", *detail ? detail : NULL);
	add_text(line, "event", ep_event_name(event));
	if (note->path)
		add_text(line, "path", note->path);
	add(line, ",\"private_data_size\":%" PRIu32 "}\n", note->private_data_size);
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
	struct line line;

	if (!ia->trace.is_on)
		return;
	if (!*number)
		*number = ++ia->trace.endpoints;
	begin(&line, ia, call, note);
	add_number(&line, "endpoint", *number);
	add_text(&line, "old_state", ep_state_name(state));
	add_text(&line, "new_state", ep_state_name(rule->next));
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
	struct line line;

	if (!ia->trace.is_on)
		return;
	begin(&line, ia, call, note);
	add(&line, ",\"endpoint\":null,\"old_state\":null,\"new_state\":null");
	finish(&line, &ia->trace, trace_request_step_name(step), trace_request_event(step), note);
}
