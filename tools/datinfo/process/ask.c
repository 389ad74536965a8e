#include "tools/datinfo/process/ask.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/lib/timing.h"
#include "util/libc.h"

enum {
	TICK_MS = 20,        /* no event says that a full backlog has room again */
	LONGEST_ANSWER = 20, /* times the patience, so that a trickle ends too */
	READ_SIZE = 64 * 1024,
};

struct addition {
	struct questions *questions;
	const struct process *process;
};

static void add(const char *name, void *context)
{
	const struct addition *addition = context;
	struct questions *questions = addition->questions;
	struct question question = {
		.process = *addition->process,
		.address.sun_family = AF_UNIX,
		.address_size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name),
		.outcome = addition->process->is_stopped ? OUTCOME_STOPPED : OUTCOME_ANSWERED,
	};

	if (question.address_size > sizeof(question.address))
		return;
	memcpy(question.address.sun_path + 1, name, strlen(name));
	questions->all =
		allocated(array_resize(questions->all, questions->count + 1, sizeof(question)));
	questions->all[questions->count++] = question;
}

/* By descriptor, which is usually the order of opening. */
static int compare_names(const void *a, const void *b)
{
	const struct question *first = a, *second = b;

	return strverscmp(first->address.sun_path + 1, second->address.sun_path + 1);
}

void questions_add(struct questions *questions, const struct process *process)
{
	size_t before = questions->count;

	process_find_sockets(process, add, &(struct addition){ questions, process });
	if (questions->count > before)
		qsort(questions->all + before, questions->count - before, sizeof(*questions->all),
		      compare_names);
}

static void finish(struct question *question, enum outcome outcome)
{
	if (question->socket >= 0)
		close(question->socket);
	question->socket = -1;
	question->outcome = outcome;
}

static void try_to_connect(struct question *question)
{
	question->is_connected = !connect(question->socket, (struct sockaddr *)&question->address,
					  question->address_size);
	if (question->is_connected ? !process_is_peer(&question->process, question->socket)
				   : errno != EAGAIN)
		finish(question, OUTCOME_GONE);
}

static void begin(struct question *question, enum answer_extent extent, double deadline)
{
	json_object_put(question->answer.adapter);
	question->answer = (struct answer){ .extent = extent };
	question->outcome = OUTCOME_PENDING;
	question->deadline = deadline;
	question->socket = process_open_socket(&question->process);
	if (question->socket >= 0)
		try_to_connect(question);
	else
		finish(question, errno == EPERM ? OUTCOME_OTHER_NETWORK : OUTCOME_NO_SOCKET);
}

static void take_input(struct question *question, double patience)
{
	static const enum outcome outcomes[] = {
		[ANSWER_UNFINISHED] = OUTCOME_CUT_SHORT, [ANSWER_COMPLETE] = OUTCOME_ANSWERED,
		[ANSWER_REFUSED] = OUTCOME_REFUSED,      [ANSWER_GARBLED] = OUTCOME_GARBLED,
		[ANSWER_TOO_NEW] = OUTCOME_TOO_NEW,      [ANSWER_TOO_LONG] = OUTCOME_TOO_LONG,
	};
	static char bytes[READ_SIZE];
	ssize_t size = recv(question->socket, bytes, sizeof(bytes), 0);

	if (size < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (size > 0)
		answer_feed(&question->answer, bytes, (size_t)size);
	question->deadline = clock_now() + patience;
	if (size <= 0 || question->answer.state != ANSWER_UNFINISHED)
		finish(question, outcomes[question->answer.state]);
}

/* False once none is pending. */
static bool watch(const struct questions *questions, struct pollfd *watched)
{
	bool is_any_pending = false;

	for (size_t i = 0; i < questions->count; i++) {
		const struct question *question = &questions->all[i];
		bool is_pending = question->outcome == OUTCOME_PENDING;

		is_any_pending |= is_pending;
		watched[i] = (struct pollfd){
			.fd = is_pending && question->is_connected ? question->socket : -1,
			.events = POLLIN,
		};
	}
	return is_any_pending;
}

static void advance(struct question *question, bool is_readable, double patience, double end)
{
	if (clock_now() > end || (!is_readable && clock_now() > question->deadline))
		finish(question, OUTCOME_SILENT);
	else if (is_readable)
		take_input(question, patience);
	else if (!question->is_connected)
		try_to_connect(question);
}

void questions_ask(struct questions *questions, enum answer_extent extent, double patience)
{
	struct pollfd *watched = allocated(calloc(questions->count + 1, sizeof(*watched)));
	double end = clock_now() + LONGEST_ANSWER * patience;

	for (size_t i = 0; i < questions->count; i++)
		if (questions->all[i].outcome == OUTCOME_ANSWERED)
			begin(&questions->all[i], extent, clock_now() + patience);
	while (watch(questions, watched)) {
		poll(watched, questions->count, TICK_MS);
		for (size_t i = 0; i < questions->count; i++)
			if (questions->all[i].outcome == OUTCOME_PENDING)
				advance(&questions->all[i], watched[i].revents, patience, end);
	}
	free(watched);
}

void questions_free(struct questions *questions)
{
	for (size_t i = 0; i < questions->count; i++)
		json_object_put(questions->all[i].answer.adapter);
	free(questions->all);
	process_forget_sockets();
}
