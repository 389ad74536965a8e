#include "test/dapltest/client.h"

#include "test/dapltest/dapltest.h"
#include "test/dapltest/settings.h"
#include "test/dapltest/tests.h"
#include "tools/lib/channel.h"
#include "tools/lib/directory.h"
#include "tools/lib/ends.h"
#include "tools/lib/held.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <stdio.h>

static const double HANG_UP_SECONDS = 0.5;

bool client_open(struct client *client, int channel)
{
	struct self_server server = { .target.qualifier = settings.qualifier };

	report_step("finding the server");
	if (channel < 0
		    ? !address_resolve(settings.server, &server.target.address.ipv4)
		    : !channel_receive(channel, &server, sizeof(server), "the server to listen"))
		return false;
	client->server = server.target;
	snprintf(client->peer, sizeof(client->peer), "%s", address_text(&server.target.address));
	if (!adapter_open(&client->adapter, channel < 0 ? settings.adapter : server.adapter))
		return false;
	report_peer(client->peer);
	report_step("finding the server");
	return channel >= 0 ||
	       directory_ask(&client->adapter, settings.qualifier, &client->server.address);
}

/* A server that starts late is no error, though the library logs each refusal. */
static bool connect_to_server(struct client *client)
{
	held_begin(HELD_STDERR);

	bool ok = control_connect(&client->control, &client->adapter, &client->server);

	held_end(ok ? held_is_no_failed_connect : NULL, NULL);
	return ok;
}

void note_peer(const struct control *control, const uint8_t *message, const char *address)
{
	if (control->peer_is_ours)
		ends_hear_peer(message + IDENTITY_OFFSET);
	else
		ends_note_silent_peer(address, "", false);
}

static bool ask(struct client *client, const struct command *command, struct answer *answer)
{
	struct control *control = &client->control;
	uint8_t message[CONTROL_MESSAGE_SIZE];

	report_step("asking for the test");
	encode_client_info(message, command);
	if (control->peer_is_ours)
		encode_identity(message, ends_own());
	if (!control_send(control, message, sizeof(message)))
		return false;
	encode_command(message, command, client->adapter.name);
	if (!control_send(control, message, sizeof(message)) ||
	    !control_receive(control, &plain_wait, message, sizeof(message), "the server's answer"))
		return false;

	const char *problem = decode_answer(message, answer);

	if (problem)
		return fail("%s", problem);
	note_peer(control, message, client->peer);
	return !answer->refusal[0] || fail("the server refuses: %s", answer->refusal);
}

/*
 * The server hangs up once it has answered. On scm, OFA DAPL's manages that only for its first
 * client, and waits for the others to do it.
 */
static bool await_hang_up(struct control *control)
{
	DAT_EVENT event;

	if (control->peer_is_ours)
		return await_end(control->link.evds.connection);

	int found = wait_briefly(control->link.evds.connection, HANG_UP_SECONDS, &event);

	return found ? found > 0 : control_hang_up(control);
}

static bool ask_and_part(struct client *client, const struct command *command,
			 struct answer *answer)
{
	return ask(client, command, answer) && await_hang_up(&client->control) &&
	       control_close(&client->control);
}

bool client_ask_to_quit(struct client *client)
{
	const struct command quit = { .request = REQUEST_QUIT };
	struct answer answer;

	return connect_to_server(client) && ask_and_part(client, &quit, &answer);
}

/* Call once the test is prepared and the server is connected. */
static bool ask_for_test(struct client *client, struct run *run)
{
	struct answer answer;

	run->peer_is_ours = client->control.peer_is_ours;
	if (!ask_and_part(client, &run->command, &answer))
		return false;
	run->command.client_is_little_endian = HOST_IS_LITTLE_ENDIAN;
	run->command.server_is_little_endian = answer.is_little_endian;
	run->first = (struct target){ client->server.address, answer.first_qualifier };
	return true;
}

/* OFA DAPL's server exits if a client asks for what it does not know, so it gets a tiny test. */
static void spare_old_server(struct client *client)
{
	struct run run = {
		.objects.adapter = &client->adapter,
		.command = { .request = REQUEST_TRANSACTION,
			     .iterations = 1,
			     .threads = 1,
			     .endpoints = 1,
			     .operation_count = 2,
			     .operations = { { false, SEND_RECEIVE, 1, 1, false },
					     { true, SEND_RECEIVE, 1, 1, false } } },
		.peer = client->peer,
		.quiet = true,
	};

	if (transaction_steps.prepare(&run) && ask_for_test(client, &run))
		transaction_steps.perform(&run);
	objects_free(&run.objects);
}

bool client_ask_for_matrix(struct client *client)
{
	const struct command matrix = { .request = REQUEST_MATRIX };
	struct answer answer;

	if (!connect_to_server(client))
		return false;
	if (!client->control.peer_is_ours) {
		fail("the server has no matrix; it must be dapl-ng's dapltest");
		spare_old_server(client);
		return false;
	}
	if (!ask(client, &matrix, &answer))
		return false;
	client->server_has_datagrams = answer.first_qualifier & MATRIX_HAS_DATAGRAMS;
	return true;
}

bool client_close(struct client *client)
{
	bool closed = control_close(&client->control);

	return adapter_close(&client->adapter, DAT_CLOSE_ABRUPT_FLAG) && closed;
}

static bool run_test(struct client *client, struct run *run)
{
	const struct test_steps *steps = steps_for(run->command.request);

	report_step("preparing the test");
	if (!steps->prepare(run) || !connect_to_server(client) || !ask_for_test(client, run))
		return false;
	report_started();
	say("DT_cs_Client: Starting Test ... ");
	return steps->perform(run);
}

static bool run_quit(struct client *client)
{
	if (!client_ask_to_quit(client))
		return false;
	say("DT_cs_Client: Starting Test ... ");
	say("Quit_Cmd.server_name: %s", settings.server ? settings.server : client->peer);
	say("Quit_Cmd.device_name: %s", client->adapter.name);
	return true;
}

static void introduce(const struct client *client, const struct command *command)
{
	for (uint32_t i = VALIDATION_OPERATIONS; command->validate && i > 0; i--)
		say("NOTE: Adding OP \"%s SR\" - for validation",
		    command->operations[command->operation_count - i].by_server ? "server"
										: "client");
	say("Server Name: %s ", settings.server ? settings.server : client->peer);
	say("Server Net Address: %s", client->peer);
}

void client_run(int channel)
{
	struct client client = { 0 };
	struct run run = { .objects.adapter = &client.adapter,
			   .command = settings.command,
			   .peer = client.peer };
	bool quitting = run.command.request == REQUEST_QUIT;

	if (channel < 0)
		results_identify("role", "client");
	if (!client_open(&client, channel))
		return;
	introduce(&client, &run.command);

	bool ok = quitting ? run_quit(&client) : run_test(&client, &run);

	ok = objects_free(&run.objects) && ok &&
	     (channel < 0 || quitting || client_ask_to_quit(&client));
	if (client_close(&client) && ok)
		say("DT_cs_Client: ========== End of Work -- Client Exiting");
}
