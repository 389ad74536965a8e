#include "tools/datcluster/launch/links.h"

#include "tools/datcluster/launch/children.h"
#include "tools/datcluster/launch/line.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	TICK_MILLISECONDS = 50,
	EVENTS_AT_ONCE = 256,
	READ_SIZE = 32768,
	LAST_READS = 16, /* enough to empty a stream, and an end to one that is endless */
};

static const double LONGEST_STEP = 0.25, EXIT_SECONDS = 1;

struct stream {
	struct link *link;
	int fd; /* -1 when closed */
	struct line line;
	char last_words[MAX_NOISE + 1];
};

struct link {
	struct agent *agent;
	struct stream talk;   /* the child's stdin and stdout */
	struct stream errors; /* its stderr */
	bool has_greeted, is_awaited;
	double heard; /* or when it got its order, or closed its output */
};

static struct link *links;
static size_t link_count, awaited;
static int poller = -1;
static const char *child_name;
/* Seconds spent listening. Time in which we were busy or stopped is not an agent's silence. */
static double now;
static double last_greeting;

static void close_stream(struct stream *stream)
{
	if (stream->fd < 0)
		return;
	epoll_ctl(poller, EPOLL_CTL_DEL, stream->fd, NULL);
	close(stream->fd);
	stream->fd = -1;
}

static void close_link(struct link *link)
{
	close_stream(&link->talk);
	close_stream(&link->errors);
	line_free(&link->talk.line);
	line_free(&link->errors.line);
}

/* ---- Losing an agent ---- */

static bool is_telling(const char *text)
{
	static const char *const chatter[] = { "debug", "Warning: Permanently added" };

	for (size_t i = 0; i < sizeof(chatter) / sizeof(*chatter); i++)
		if (strncmp(text, chatter[i], strlen(chatter[i])) == 0)
			return false;
	while (*text && !isalnum((unsigned char)*text))
		text++;
	return *text;
}

static void note_words(struct stream *stream)
{
	const struct line *line = &stream->line;

	if (!line->length || line_is_marked(line) || !is_telling(line->text))
		return;
	size_t length = strlen(line->text);

	while (isspace((unsigned char)line->text[length - 1]))
		length--;
	snprintf(stream->last_words, sizeof(stream->last_words), "%.*s", (int)length, line->text);
}

static void stop_awaiting(struct link *link)
{
	awaited -= link->is_awaited;
	link->is_awaited = false;
}

static void lose(struct link *link, const char *cause)
{
	static char no_memory[] = "out of memory";
	struct agent *agent = link->agent;

	if (agent->lost)
		return;
	note_words(&link->errors);
	note_words(&link->talk);
	/* A shell that refuses a login says so on stdout. */
	const char *words = (*link->errors.last_words ? &link->errors : &link->talk)->last_words;

	if (asprintf(&agent->lost, "%s%s%s", cause, *words ? ": " : "", words) < 0)
		agent->lost = no_memory;
	text_clean(agent->lost, false);
	stop_awaiting(link);
	children_kill(link - links);
	close_link(link);
}

/* ---- Reading ---- */

static void send_order(struct link *link)
{
	json_object *object = line_wrap("order", link->agent->order);

	link->agent->order = NULL;
	json_object_object_add(object, "timeout", json_object_new_double(common_options.timeout));
	if (link->talk.fd < 0)
		json_object_put(object);
	else if (line_send(link->talk.fd, TO_AGENT, object))
		return;
	else if (errno == EMSGSIZE)
		lose(link, "its order is too long to send");
	else if (errno == EAGAIN)
		lose(link, "the agent does not read its orders");
	/* Otherwise it is ending, and its status will say why. */
}

static void drain(struct stream *stream);

/* A banner, or a warning that the agent survived, explains no later failure. */
static void forget_words(struct link *link)
{
	drain(&link->errors);
	line_free(&link->errors.line);
	link->errors.last_words[0] = link->talk.last_words[0] = '\0';
}

/* The first order waits for this, since a shell on the way could swallow it. */
static void take_greeting(struct link *link)
{
	link->has_greeted = true;
	last_greeting = now;
	forget_words(link);
	if (link->is_awaited)
		send_order(link);
}

static void take_message(struct link *link)
{
	json_object *object = line_parse(&link->talk.line);
	json_object *reply = json_object_object_get(object, "reply");

	line_free(&link->talk.line);
	if (link->is_awaited)
		link->heard = now;
	if (!object || (reply && !json_object_is_type(reply, json_type_object))) {
		lose(link, "the agent's reply is garbled or too long");
	} else if (!link->has_greeted) {
		take_greeting(link);
	} else if (reply && link->is_awaited) {
		link->agent->reply = json_object_get(reply);
		forget_words(link);
		stop_awaiting(link);
	}
	json_object_put(object);
}

/* Reads once, so that no stream can starve the others. False if nothing was there. */
static bool read_stream(struct stream *stream)
{
	char bytes[READ_SIZE];
	ssize_t size = stream->fd < 0 ? -1 : read(stream->fd, bytes, sizeof(bytes));

	if (stream->fd >= 0 && (size == 0 || (size < 0 && errno != EAGAIN))) {
		close_stream(stream);
		if (stream == &stream->link->talk)
			stream->link->heard = now;
	}
	if (size <= 0)
		return false;
	for (const char *next = bytes; next < bytes + size && stream->fd >= 0;) {
		if (!line_gather(&stream->line, &next, bytes + size))
			break;
		if (line_is_marked(&stream->line))
			take_message(stream->link);
		else
			note_words(stream);
	}
	return true;
}

static void drain(struct stream *stream)
{
	for (int reads = 0; reads < LAST_READS && read_stream(stream);)
		reads++;
}

/* ---- Waiting ---- */

static void take_ending(struct link *link, int status)
{
	char cause[256];

	drain(&link->talk);
	drain(&link->errors);
	if (WIFEXITED(status))
		snprintf(cause, sizeof(cause), "%s exited with status %d", child_name,
			 WEXITSTATUS(status));
	else
		snprintf(cause, sizeof(cause), "%s was ended by signal %d (%s)", child_name,
			 WTERMSIG(status), strsignal(WTERMSIG(status)));
	lose(link, cause);
}

static void check_silence(struct link *link)
{
	char cause[256];

	/* While others are still starting, this host may be what holds them all up. */
	if (link->talk.fd >= 0 && now - fmax(link->heard, last_greeting) >= common_options.timeout)
		snprintf(cause, sizeof(cause), "%s for %g s",
			 link->has_greeted ? "the agent was silent" : "no agent answered",
			 common_options.timeout);
	else if (link->talk.fd < 0 && now - link->heard >= EXIT_SECONDS)
		snprintf(cause, sizeof(cause), "%s closed its output", child_name);
	else
		return;
	/* With many streams ready, its turn may not have come. */
	double heard = link->heard;

	drain(&link->talk);
	if (link->is_awaited && link->heard <= heard)
		lose(link, cause);
}

static void check_links(void)
{
	size_t index;
	int status;

	while (children_reap(&index, &status))
		take_ending(&links[index], status);
	for (size_t i = 0; i < link_count; i++)
		if (links[i].is_awaited)
			check_silence(&links[i]);
}

static void listen_once(void)
{
	struct epoll_event events[EVENTS_AT_ONCE];
	double began = clock_now();
	int count = epoll_wait(poller, events, EVENTS_AT_ONCE, TICK_MILLISECONDS);

	for (int i = 0; i < count; i++)
		read_stream(events[i].data.ptr);
	now += fmin(clock_now() - began, LONGEST_STEP);
}

static void give_order(struct link *link)
{
	json_object_put(link->agent->reply);
	link->agent->reply = NULL;
	if (!link->agent->order || link->agent->lost)
		return;
	link->is_awaited = true;
	link->heard = now;
	awaited++;
	if (link->has_greeted)
		send_order(link);
}

void links_send(void)
{
	for (size_t i = 0; i < link_count; i++)
		give_order(&links[i]);
}

bool links_listen(double seconds)
{
	double end = now + seconds, checked = now;

	while (awaited && now < end && !report_interrupted()) {
		listen_once();
		if (now - checked >= TICK_MILLISECONDS / 1e3) {
			check_links();
			checked = now;
		}
	}
	return !awaited;
}

static bool exchange(struct agents *agents)
{
	links_send();
	links_listen(INFINITY);
	for (size_t i = 0; i < link_count; i++) {
		stop_awaiting(&links[i]);
		json_object_put(agents->each[i].order);
		agents->each[i].order = NULL;
	}
	return !report_interrupted();
}

/* ---- Beginning and ending ---- */

static void dismiss(struct agents *agents)
{
	(void)agents;
	/* Their output stays open, so that a launcher can see its agent out. */
	for (size_t i = 0; i < link_count; i++)
		if (links[i].talk.fd >= 0)
			shutdown(links[i].talk.fd, SHUT_WR);
	children_end();
	for (size_t i = 0; i < link_count; i++)
		close_link(&links[i]);
	if (poller >= 0)
		close(poller);
	free(links);
	links = NULL;
	link_count = 0;
	poller = -1;
}

bool links_open(struct agents *agents, size_t count, const char *child)
{
	*agents = (struct agents){ .exchange = exchange, .dismiss = dismiss };
	if (!children_begin(count))
		return false;
	poller = epoll_create1(EPOLL_CLOEXEC);
	agents->each = calloc(count, sizeof(*agents->each));
	links = calloc(count, sizeof(*links));
	if (poller < 0 || !agents->each || !links)
		return fail("cannot prepare for %zu agents: %m", count);
	for (struct link *link = links; link < links + count; link++) {
		link->agent = &agents->each[link - links];
		link->talk = (struct stream){ .link = link, .fd = -1, .line.marker = FROM_AGENT };
		link->errors = (struct stream){ .link = link, .fd = -1 };
	}
	agents->count = link_count = count;
	child_name = child;
	return true;
}

static bool watch(struct stream *stream, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = stream };

	stream->fd = fd;
	return fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
	       epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void become_child(const struct link *link, int talk, int errors)
{
	close(poller);
	close(link->talk.fd);
	close(link->errors.fd);
	if (dup2(talk, STDIN_FILENO) < 0 || dup2(talk, STDOUT_FILENO) < 0 ||
	    dup2(errors, STDERR_FILENO) < 0)
		_exit(STATUS_CANNOT_START);
}

pid_t links_fork(size_t index, const char *input)
{
	struct link *link = &links[index];
	int talk[2] = { -1, -1 }, errors[2] = { -1, -1 };
	bool is_ready = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, talk) == 0 &&
			watch(&link->talk, talk[0]) && pipe2(errors, O_CLOEXEC) == 0 &&
			watch(&link->errors, errors[0]) &&
			write(talk[0], input, strlen(input)) == (ssize_t)strlen(input);
	pid_t child = is_ready ? children_fork(index) : -1;

	if (child < 0)
		fail("cannot start agent %zu of %zu: %m%s", index + 1, link_count,
		     errno == EAGAIN ? "; see the limit on processes (ulimit -u)" : "");
	if (child == 0)
		become_child(link, talk[1], errors[1]);
	close(talk[1]);
	close(errors[1]);
	return child;
}
