/* The agent's end of its lines to the coordinator. */
#include "tools/datcluster/launch/line.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
	IDLE_MILLISECONDS = 1000,
	SPARE_SECONDS = 5
};

static int input = -1, output = -1;
static double timeout; /* the coordinator's; 0 before its first order */
static double last_sent;
static timer_t deadline;
static bool has_deadline, is_cut_off;

/*
 * An agent that is stopped or stuck cannot see its input end, and no signal from the coordinator
 * reaches another host. So the kernel kills it, well after the coordinator has given it up.
 */
static void put_off_deadline(void)
{
	const struct itimerspec when = { .it_value.tv_sec = (time_t)(2 * timeout) + SPARE_SECONDS };

	if (has_deadline && timeout > 0)
		timer_settime(deadline, 0, &when, NULL);
}

static void send_object(json_object *object)
{
	last_sent = clock_now();
	if (line_send(output, FROM_AGENT, object))
		return;
	if (errno == EMSGSIZE)
		remark("a reply is longer than the limit of %d bytes", MAX_MESSAGE);
	is_cut_off = true;
}

static bool may_go_on(void)
{
	put_off_deadline();
	return !is_cut_off && !report_interrupted();
}

/* Returns the size read, or 0 if there will be no more. */
static size_t read_input(char *bytes, size_t size)
{
	struct pollfd watch = { .fd = input, .events = POLLIN };

	while (may_go_on()) {
		if (poll(&watch, 1, IDLE_MILLISECONDS) <= 0)
			continue;
		ssize_t length = read(input, bytes, size);

		if (length > 0)
			return length;
		is_cut_off = length == 0 || (errno != EINTR && errno != EAGAIN);
	}
	return 0;
}

static json_object *open_order(json_object *object)
{
	json_object *order = json_object_get(json_object_object_get(object, "order"));

	timeout = json_object_get_double(json_object_object_get(object, "timeout"));
	json_object_put(object);
	put_off_deadline();
	if (!order)
		remark("an order arrived garbled");
	return order;
}

static json_object *take_order(void)
{
	static struct line line = { .marker = TO_AGENT };
	static char bytes[4096];
	static const char *next, *end;

	for (;;) {
		if (next == end) {
			next = bytes;
			end = bytes + read_input(bytes, sizeof(bytes));
		}
		if (next == end)
			return NULL;
		if (line_gather(&line, &next, end) && line_is_marked(&line)) {
			last_sent = clock_now();
			return open_order(line_parse(&line));
		}
	}
}

static void reply(json_object *object)
{
	send_object(line_wrap("reply", object));
}

static bool keep_alive(void)
{
	struct pollfd watch = { .fd = input, .events = POLLRDHUP };

	if (poll(&watch, 1, 0) > 0)
		is_cut_off = true;
	else if (clock_now() - last_sent >= fmin(1, timeout / 4))
		send_object(json_object_new_object());
	return may_go_on();
}

/* Moves the streams out of the way of whatever else reads stdin or prints. */
static bool take_streams(void)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	bool ok = input >= 0 && output >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
		  dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;

	if (nothing > STDERR_FILENO)
		close(nothing);
	return ok;
}

const struct coordinator *launched_coordinator(void)
{
	static const struct coordinator coordinator = { take_order, reply, keep_alive };
	struct sigevent killing = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };

	has_deadline = timer_create(CLOCK_MONOTONIC, &killing, &deadline) == 0;
	is_cut_off = !take_streams();
	if (is_cut_off)
		remark("the agent cannot take over its standard streams: %m");
	else
		send_object(json_object_new_object());
	return &coordinator;
}
