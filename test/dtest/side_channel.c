#include "test/dtest/side_channel.h"

#include "test/dtest/callers.h"
#include "test/dtest/session.h"
#include "tools/lib/address.h"
#include "tools/lib/channel.h"
#include "tools/lib/ends.h"
#include "tools/lib/report.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	NOTE_SIZE = 512,
	TERMS_IDENTITY = NOTE_SIZE - sizeof(struct identity),
	MAX_DELAY = 86400,
	LAST_WORDS_MS = 200,
};

static const char TERMS[] = "terms ", HERE[] = "here", PASSED[] = "passed", FAILED[] = "failed ";

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool send_card(void)
{
	struct card card;

	return card_make(&card, &session.adapter, session.server) &&
	       channel_send(session.channel, &card, sizeof(card));
}

static void take_card(const struct card *card)
{
	char adapter[DAT_NAME_MAX_LENGTH];

	session.peer_is_ours = card_is_ours(card, !session.server);
	session.peer = card_address(card, session.peer_is_ours);
	card_adapter(card, adapter);
	if (!session.peer_is_ours)
		ends_note_silent_peer(report_peer_name(), adapter, false);
}

static bool receive_card(struct card *card)
{
	if (!channel_receive(session.channel, card, sizeof(*card), "its address"))
		return false;
	if (!card_begins_well(card, sizeof(*card)))
		return fail("what came over TCP port %d is not from a DAPL test tool",
			    SIDE_CHANNEL_PORT);
	take_card(card);
	return true;
}

static bool send_note(const char *text)
{
	char note[NOTE_SIZE] = { 0 };

	snprintf(note, sizeof(note), "%s", text);
	return channel_send(session.channel, note, sizeof(note));
}

static bool receive_note(char note[NOTE_SIZE], const char *expected, const char *what)
{
	if (!channel_receive(session.channel, note, NOTE_SIZE, what))
		return false;
	note[NOTE_SIZE - 1] = '\0';
	if (starts_with(note, FAILED))
		return fail("the %s failed: %s", session_peer_role(), note + strlen(FAILED));
	return starts_with(note, expected) || fail("the peer sent \"%s\", not %s", note, what);
}

static bool send_terms(void)
{
	char note[NOTE_SIZE] = { 0 };

	snprintf(note, TERMS_IDENTITY, "%s%ju %ju %s", TERMS, (uintmax_t)session.qualifier,
		 (uintmax_t)session.accept_delay, session.terms);
	memcpy(note + TERMS_IDENTITY, ends_own(), sizeof(struct identity));
	return channel_send(session.channel, note, sizeof(note));
}

static bool agree_on_terms(void)
{
	char note[NOTE_SIZE], *rest = note + strlen(TERMS);

	if (!send_terms() || !receive_note(note, TERMS, "its options"))
		return false;
	ends_hear_peer(note + TERMS_IDENTITY);

	DAT_CONN_QUAL qualifier = strtoull(rest, &rest, 10);
	uint64_t delay = strtoull(rest, &rest, 10);

	if (!session.server)
		session.accept_delay = MIN(delay, MAX_DELAY);
	if (!session.server && common_options.self)
		session.qualifier = qualifier;
	rest += strspn(rest, " ");
	if (strcmp(rest, session.terms) == 0)
		return true;
	report_started();
	return fail("the two ends have different options: \"%s\" here, \"%s\" at the %s",
		    session.terms, rest, session_peer_role());
}

static bool meet_own_client(void)
{
	report_peer("the client of --self");
	return send_card() && receive_card(&(struct card){ "" });
}

static bool meet_any_client(void)
{
	struct card own, answer;
	int listener;

	if (!card_make(&own, &session.adapter, true) ||
	    !channel_listen(SIDE_CHANNEL_PORT, &listener))
		return false;
	session.announce();

	bool is_met = callers_await_client(listener, &own, &answer);

	close(listener);
	if (is_met && answer.bytes[0])
		take_card(&answer);
	else if (is_met)
		ends_note_silent_peer(report_peer_name(), "", false);
	return is_met;
}

bool side_channel_meet_client(void)
{
	report_step("meeting the client");
	return (common_options.self ? meet_own_client() : meet_any_client()) &&
	       (!session.peer_is_ours || agree_on_terms());
}

bool side_channel_meet_server(char adapter_name[static DAT_NAME_MAX_LENGTH])
{
	struct card card;

	if (common_options.self)
		report_peer("the server of --self");
	else if (!channel_connect(session.peer.ipv4, SIDE_CHANNEL_PORT, &session.channel))
		return false;
	if (!receive_card(&card))
		return false;
	card_adapter(&card, adapter_name);
	return true;
}

bool side_channel_answer_server(void)
{
	if ((session.peer_is_ours || session.side_channel == SIDE_CHANNEL_TWO_WAY) && !send_card())
		return false;
	return !session.peer_is_ours || agree_on_terms();
}

bool side_channel_keep_step(void)
{
	char note[NOTE_SIZE];

	return send_note(HERE) && receive_note(note, HERE, "word that it is ready");
}

bool side_channel_peer_is_gone(void *unused)
{
	struct pollfd hangup = { .fd = session.channel, .events = POLLRDHUP };

	(void)unused;
	return session.peer_is_ours && poll(&hangup, 1, 0) > 0;
}

/* Our failure may only be a result of the peer's, so we report the peer's cause too. */
static void trade_verdicts(const struct failure *failure)
{
	struct pollfd incoming = { .fd = session.channel, .events = POLLIN };
	char note[NOTE_SIZE] = { 0 };
	bool peer_was_first = recv(session.channel, note, NOTE_SIZE, MSG_DONTWAIT) == NOTE_SIZE &&
			      starts_with(note, FAILED);

	note[NOTE_SIZE - 1] = '\0';
	if (peer_was_first) {
		report_further_cause("the %s failed: %s", session_peer_role(),
				     note + strlen(FAILED));
		return;
	}
	memset(note, 0, sizeof(note));
	snprintf(note, sizeof(note), "%s%s: %.400s", FAILED, failure->step, failure->message);
	send(session.channel, note, sizeof(note), MSG_DONTWAIT | MSG_NOSIGNAL);
	/* Closing with unread data would reset the connection, and might take the note with it. */
	shutdown(session.channel, SHUT_WR);
	poll(&incoming, 1, LAST_WORDS_MS);
}

void side_channel_part(bool passed)
{
	char note[NOTE_SIZE];

	if (session.peer_is_ours && passed) {
		report_step("trading verdicts");
		if (send_note(PASSED))
			receive_note(note, PASSED, "its verdict");
	} else if (session.peer_is_ours && !common_options.self && report_failure()) {
		trade_verdicts(report_failure());
	}
	if (session.channel >= 0)
		close(session.channel);
	session.peer_is_ours = false;
}
