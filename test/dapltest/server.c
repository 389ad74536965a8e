/*
 * The server. The main thread only listens, and each client gets a thread of its own, so one that
 * is slow, silent or wrong holds up no other. Only a transaction or performance test that starts
 * and then fails counts against the server's exit status: the matrix's verdict is its client's.
 */
#include "test/dapltest/client.h"
#include "test/dapltest/dapltest.h"
#include "test/dapltest/listeners.h"
#include "test/dapltest/matrix_session.h"
#include "test/dapltest/settings.h"
#include "test/dapltest/tests.h"
#include "tools/lib/channel.h"
#include "tools/lib/directory.h"
#include "tools/lib/ends.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/self.h"
#include "tools/lib/timing.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_CLIENTS = 256
};

static const double POLL_INTERVAL = 0.1;

struct session {
	pthread_t thread;
	atomic_bool over;
	_Atomic double alive_at; /* 0 unless it runs the matrix */
	DAT_CR_HANDLE request;
	char peer[64];
	struct control control;
	struct run run;
};

static struct adapter adapter;
static struct session *sessions[MAX_CLIENTS]; /* the main thread's */
static atomic_bool quitting;

static void announce(void)
{
	if (!common_options.self)
		say("Dapltest: Service Point Ready - %s", adapter.name);
}

/* A client's own thread */

/* We receive both messages before checking either, so that the client is ready for a refusal. */
static bool receive_command(struct session *session, const char **problem)
{
	uint8_t info[CONTROL_MESSAGE_SIZE], command[CONTROL_MESSAGE_SIZE];

	if (!control_accept(&session->control, &adapter, session->request) ||
	    !control_receive(&session->control, &plain_wait, info, sizeof(info),
			     "the client's introduction") ||
	    !control_receive(&session->control, &plain_wait, command, sizeof(command),
			     "the client's command"))
		return false;
	session->run.peer_is_ours = session->control.peer_is_ours;
	note_peer(&session->control, info, session->peer);
	*problem = decode_client_info(info, &session->run.command);
	if (!*problem)
		*problem = decode_command(command, &session->run.command);
	return true;
}

static bool has_steps(const struct command *command)
{
	return command->request == REQUEST_TRANSACTION || command->request == REQUEST_PERFORMANCE;
}

static void prepare(struct run *run, const char *problem, struct answer *answer)
{
	const struct test_steps *steps = steps_for(run->command.request);

	report_capture(answer->refusal, sizeof(answer->refusal));
	if (problem)
		fail("%s", problem);
	else if (run->command.request == REQUEST_MATRIX)
		answer->first_qualifier = MATRIX_HAS_DATAGRAMS;
	else if (has_steps(&run->command) && steps->prepare(run))
		steps->listen(run, &answer->first_qualifier);
	report_capture(NULL, 0);
}

/* True if the client now expects what it asked for. */
static bool negotiate(struct session *session)
{
	uint8_t message[CONTROL_MESSAGE_SIZE];
	struct answer answer = { 0 };
	const char *problem = NULL;

	report_step("taking a client's command");
	if (!receive_command(session, &problem))
		return false;
	prepare(&session->run, problem, &answer);
	if (answer.refusal[0] && !common_options.self)
		fail("refused: %s", answer.refusal);
	encode_answer(message, &answer);
	if (session->control.peer_is_ours)
		encode_identity(message, ends_own());
	return control_send(&session->control, message, sizeof(message)) &&
	       ((session->run.command.request == REQUEST_MATRIX && !answer.refusal[0]) ||
		control_hang_up(&session->control)) &&
	       !answer.refusal[0];
}

static void *serve(void *argument)
{
	struct session *session = argument;
	struct run *run = &session->run;

	report_peer(session->peer);
	report_forgive(true);

	bool agreed = negotiate(session);

	if (agreed && run->command.request == REQUEST_QUIT)
		quitting = true;
	else if (!quitting && !report_interrupted())
		announce();
	if (agreed && run->command.request == REQUEST_MATRIX)
		session_serve(&session->control, &session->alive_at);
	control_close(&session->control);
	report_forgive(!agreed);
	if (agreed && has_steps(&run->command))
		steps_for(run->command.request)->perform(run);
	objects_free(&run->objects);
	session->over = true;
	return NULL;
}

/* The main thread */

static bool is_stuck(const struct session *session)
{
	return session && session->alive_at > 0 && session_has_hung(session->alive_at);
}

static bool any_is_stuck(void)
{
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		if (is_stuck(sessions[i]))
			return true;
	return false;
}

/* Frees the clients that have finished. Returns how many are still running and not hung. */
static size_t reap_clients(void)
{
	size_t remaining = 0;

	for (size_t i = 0; i < MAX_CLIENTS; i++) {
		if (sessions[i] && sessions[i]->over) {
			pthread_join(sessions[i]->thread, NULL);
			free(sessions[i]);
			sessions[i] = NULL;
		}
		remaining += sessions[i] && !is_stuck(sessions[i]);
	}
	return remaining;
}

/* Starts a thread for the client. Returns why it cannot, or NULL. */
static const char *admit(DAT_CR_HANDLE request)
{
	DAT_CR_PARAM description;
	size_t place = 0;

	if (quitting)
		return "the server was told to quit";
	while (sessions[place])
		if (++place == MAX_CLIENTS)
			return "the server has 256 already";
	if (dat_cr_query(request, DAT_CR_FIELD_ALL, &description) != DAT_SUCCESS)
		return "its request cannot be read";

	struct session *session = calloc(1, sizeof(*session));

	if (!session)
		return "out of memory";
	session->request = request;
	session->run = (struct run){ .objects.adapter = &adapter,
				     .is_server = true,
				     .peer = session->peer };
	snprintf(session->peer, sizeof(session->peer), "%s",
		 address_text(description.remote_ia_address_ptr));
	detail("A client connects from %s", session->peer);
	if (pthread_create(&session->thread, NULL, serve, session) != 0) {
		free(session);
		return "no thread can be started for it";
	}
	sessions[place] = session;
	return NULL;
}

/* Nothing else reads them, and a server may run for months. */
static void drain_asynchronous_events(void)
{
	DAT_EVENT event;

	while (dat_evd_dequeue(adapter.async_evd, &event) == DAT_SUCCESS)
		detail("The adapter reports that %s", event_words(event.event_number));
}

static void take_clients(DAT_EVD_HANDLE requests)
{
	double deadline = clock_now() + (common_options.timeout_given && !common_options.self
						 ? common_options.timeout
						 : WAIT_FOR_EVER);

	while ((reap_clients() || !quitting) && report_may_go_on()) {
		DAT_EVENT event;
		int found = wait_briefly(requests, quitting ? POLL_INTERVAL / 10 : POLL_INTERVAL,
					 &event);

		drain_asynchronous_events();
		if (found < 0 ||
		    (!found && clock_now() > deadline &&
		     !fail("timed out after %g s waiting for a client", common_options.timeout)))
			return;
		if (!found || event.event_number != DAT_CONNECTION_REQUEST_EVENT)
			continue;
		deadline = WAIT_FOR_EVER;
		if (!common_options.self)
			report_started();

		DAT_CR_HANDLE request = event.event_data.cr_arrival_event_data.cr_handle;
		const char *obstacle = admit(request);

		if (obstacle) {
			remark("turned a client away: %s", obstacle);
			dat_cr_reject(request, 0, NULL);
		}
	}
}

static bool start_listening(struct objects *objects, int channel, DAT_EVD_HANDLE *requests)
{
	struct self_server here = { .target = { address_of(&adapter), settings.qualifier } };

	report_step("listening");
	if (!make_evd(objects, MAX_CLIENTS, DAT_EVD_CR_FLAG, NULL, requests) ||
	    !make_listeners(objects, *requests, 1, channel >= 0 && !options_given("port"),
			    &here.target.qualifier))
		return false;
	listeners_begin_above(here.target.qualifier);
	if (channel < 0)
		return directory_open(objects, here.target.qualifier);
	self_hush();
	report_started();
	memcpy(here.adapter, adapter.name, sizeof(here.adapter));
	return channel_send(channel, &here, sizeof(here));
}

void server_run(int channel)
{
	struct objects objects = { .adapter = &adapter };
	DAT_EVD_HANDLE requests;

	results_identify("role", "server");
	if (!adapter_open(&adapter, settings.adapter))
		return;
	if (start_listening(&objects, channel, &requests)) {
		announce();
		report_step("waiting for clients");
		take_clients(requests);
		while (reap_clients())
			poll(NULL, 0, (int)(POLL_INTERVAL * 1000));
		if (!common_options.self)
			say("DT_cs_Server (%s):  Exiting.", adapter.name);
	}
	if (any_is_stuck()) {
		fail("a call hung in a case of the matrix, so the adapter is left open");
		return;
	}
	objects_free(&objects);
	adapter_close(&adapter, DAT_CLOSE_ABRUPT_FLAG);
}
