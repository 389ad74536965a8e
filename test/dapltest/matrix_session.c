#include "test/dapltest/matrix_session.h"

#include "test/dapltest/listeners.h"
#include "test/dapltest/matrix_message.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <sys/param.h>

/* How long a client that has failed waits for the server's cause. */
static const double VERDICT_SECONDS = 5;

bool trial_lives(struct trial *trial)
{
	*trial->alive_at = clock_now();
	return true;
}

bool session_has_hung(double alive_at)
{
	return clock_now() - alive_at > 2 * common_options.timeout + 1;
}

static bool control_is_gone(void *context)
{
	const struct trial *trial = context;
	DAT_BOOLEAN receives, requests;
	DAT_EP_STATE state;

	return dat_ep_get_status(trial->control->link.ep, &state, &receives, &requests) ==
		       DAT_SUCCESS &&
	       state == DAT_EP_STATE_DISCONNECTED;
}

static void trial_begin(struct trial *trial)
{
	trial->objects.adapter = trial->control->objects.adapter;
	trial->waiter = (struct waiter){ .peer_is_gone = control_is_gone, .context = trial };
	wait_show_life(trial->alive_at);
	trial_lives(trial);
}

/* Nothing else reads the adapter's events, and a shared queue leaves one for each endpoint. */
static bool trial_finish(struct trial *trial)
{
	DAT_EVENT event;

	while (dat_evd_dequeue(trial->objects.adapter->async_evd, &event) == DAT_SUCCESS)
		continue;
	return trial_lives(trial) && objects_free(&trial->objects) && trial_lives(trial);
}

static const struct trial_steps *steps_of(const struct trial *trial)
{
	static const struct trial_steps *const steps[FAMILIES] = {
		[FAMILY_TRANSFER] = &transfer_steps,
		[FAMILY_CONNECTION] = &connection_steps,
		[FAMILY_DATAGRAM] = &datagram_steps,
	};

	return steps[trial->spec.family];
}

static bool send_message(struct control *control, enum message_kind kind, struct message *message)
{
	message->kind = htole32(kind);
	return control_send(control, message, sizeof(*message));
}

static void take_verdict(struct trial *trial, const struct message *message)
{
	trial->server_has_ruled = true;
	trial->skipped = decode_verdict(message, trial->result->server) == VERDICT_SKIPPED;
}

/* The server's verdict may come in place of any message. A failing one gives the cause. */
static bool await_message(struct trial *trial, enum message_kind kind, struct message *message,
			  const char *what)
{
	if (!trial_lives(trial) ||
	    !control_receive(trial->control, &plain_wait, message, sizeof(*message), what))
		return false;
	trial_lives(trial);
	if (!trial->is_server && le32toh(message->kind) == MESSAGE_VERDICT) {
		take_verdict(trial, message);
		if (trial->result->server[0])
			return false;
	}
	return le32toh(message->kind) == kind || fail("another message came in place of %s", what);
}

bool trial_send_step(struct trial *trial)
{
	return trial_lives(trial) &&
	       send_message(trial->control, MESSAGE_STEP, &(struct message){ 0 });
}

bool trial_await_step(struct trial *trial, const char *what)
{
	struct message message;

	return await_message(trial, MESSAGE_STEP, &message, what);
}

/* The client */

static bool propose(struct trial *trial)
{
	struct message message = encode_case(&trial->spec, trial->seed, &trial->memory);

	if (!trial_lives(trial) || !send_message(trial->control, MESSAGE_CASE, &message) ||
	    !await_message(trial, MESSAGE_READY, &message, "the server to be ready"))
		return false;
	trial->listener.qualifier = le32toh(message.qualifier);
	trial->peer_memory = decode_memory(message.memory, true, 0);
	return true;
}

/* When one end fails, the other often sees only a lost connection, so both causes are wanted. */
static void await_verdict(struct trial *trial)
{
	const struct waiter brief = { .extra_seconds =
					      MIN(VERDICT_SECONDS - common_options.timeout, 0) };
	struct message message;

	for (int i = 0; i < CONTROL_RECEIVES && !trial->server_has_ruled; i++) {
		if (!control_receive(trial->control, &brief, &message, sizeof(message),
				     "a verdict"))
			return;
		if (le32toh(message.kind) == MESSAGE_VERDICT)
			take_verdict(trial, &message);
	}
	trial->skipped = false;
}

void session_run_case(struct control *control, const struct target *server,
		      const struct matrix_case *spec, uint32_t seed, struct case_result *result,
		      _Atomic double *alive_at)
{
	struct trial trial = { .spec = *spec,
			       .seed = seed,
			       .listener = *server,
			       .control = control,
			       .result = result,
			       .alive_at = alive_at };
	const double began = clock_now();
	struct message message;

	trial_begin(&trial);
	report_capture(result->client, sizeof(result->client));

	bool prepared = steps_of(&trial)->prepare(&trial);
	bool ok = prepared && propose(&trial) && steps_of(&trial)->perform(&trial) &&
		  await_message(&trial, MESSAGE_VERDICT, &message, "the server's verdict");

	if (!trial_finish(&trial))
		ok = trial.skipped = false;
	if (!ok && prepared && !trial.server_has_ruled)
		await_verdict(&trial);
	report_capture(NULL, 0);
	result->seconds = clock_now() - began;
	result->verdict = ok ? VERDICT_PASSED : trial.skipped ? VERDICT_SKIPPED : VERDICT_FAILED;
}

bool session_end(struct control *control)
{
	report_step("ending the session");
	return send_message(control, MESSAGE_END, &(struct message){ 0 }) &&
	       control_hang_up(control);
}

/* The server */

static bool take_case(struct trial *trial, const struct message *message)
{
	const char *problem = decode_case(message, &trial->spec, &trial->seed, &trial->peer_memory);

	return !problem || fail("%s", problem);
}

/* Each case has its own qualifier, so that a late request from the last case cannot reach it. */
static bool get_ready(struct trial *trial)
{
	struct message message = { 0 };
	uint32_t qualifier;

	if (!make_evd(&trial->objects, MAX_CASE_ENDPOINTS, DAT_EVD_CR_FLAG, NULL,
		      &trial->requests) ||
	    !listeners_make(&trial->objects, &(struct listener){ .requests = trial->requests }, 1,
			    &qualifier))
		return false;
	message.qualifier = htole32(qualifier);
	encode_memory(message.memory, true, &trial->memory);
	return trial_lives(trial) && send_message(trial->control, MESSAGE_READY, &message);
}

/* Returns whether the session goes on. */
static bool serve_case(struct trial *trial, const struct message *request)
{
	struct message ruling = { 0 };
	char ignored[CAUSE_SIZE] = "";

	trial_begin(trial);
	report_capture(ruling.cause, sizeof(ruling.cause));

	bool known = take_case(trial, request);
	bool ok = known && steps_of(trial)->prepare(trial) && get_ready(trial) &&
		  steps_of(trial)->perform(trial);

	if (!trial_finish(trial))
		ok = trial->skipped = false;
	ruling.verdict = htole32(ok               ? VERDICT_PASSED
				 : trial->skipped ? VERDICT_SKIPPED
						  : VERDICT_FAILED);
	report_capture(ignored, sizeof(ignored));

	bool told = send_message(trial->control, MESSAGE_VERDICT, &ruling);

	report_capture(NULL, 0);
	report_step("%s", known ? case_name(&trial->spec) : "taking a case");
	if (!ok && !trial->skipped && !common_options.self)
		fail("%s", ruling.cause);
	return told && (ok || trial->skipped);
}

void session_serve(struct control *control, _Atomic double *alive_at)
{
	struct message request;
	char ignored[CAUSE_SIZE] = "";

	for (bool going = true; going;) {
		struct trial trial = { .is_server = true,
				       .control = control,
				       .alive_at = alive_at };

		report_step("the matrix");
		/* Under --self, the client says all that there is to say. */
		if (common_options.self)
			report_capture(ignored, sizeof(ignored));
		going = trial_lives(&trial) &&
			control_receive(control, &plain_wait, &request, sizeof(request),
					"the next case") &&
			le32toh(request.kind) != MESSAGE_END && serve_case(&trial, &request);
	}
	/* The client disconnects once it has read our verdict. */
	*alive_at = clock_now();
	report_capture(ignored, sizeof(ignored));
	await_end(control->link.evds.connection);
	report_capture(NULL, 0);
}
