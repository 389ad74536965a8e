#include "test/dtest/side_channel.h"

#include "test/dtest/session.h"
#include "tools/lib/address.h"
#include "tools/lib/channel.h"
#include "tools/lib/report.h"

#include <endian.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	CARD_SIZE = 128,
	CARD_QP = 5,
	CARD_SCOPE = 14,
	CARD_ADDRESS = 23,
	CARD_NAME = 32,
	CARD_GID = 104, /* only with a port address */
	CARD_SIGNATURE = 120,
	NOTE_SIZE = 512,
	MAX_DELAY = 86400,
	GLANCE_MS = 1,
	LAST_WORDS_MS = 200,
};

/* The two differ because OFA DAPL's dtestx writes its answer over the card that it was sent. */
static const char SIGNATURES[2][CARD_SIZE - CARD_SIGNATURE] = { "dapl-ng", "DAPL-NG" };
static const char TERMS[] = "terms ", HERE[] = "here", PASSED[] = "passed", FAILED[] = "failed ";

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* Each field but the scope is sent as a little-endian host would print its network-order bytes. */
static bool send_card(void)
{
	const union address own = address_of(&session.adapter);
	const struct sockaddr_in6 port =
		address_is_port(&own) ? own.port : (struct sockaddr_in6){ 0 };
	const int room = address_is_port(&own) ? CARD_GID : CARD_SIGNATURE;
	char card[CARD_SIZE] = { 0 };

	memcpy(card + CARD_GID, &port.sin6_addr, sizeof(port.sin6_addr));
	if (snprintf(card, (size_t)room, "%04x:%08x:%08x:%08x:%s", le16toh(port.sin6_port),
		     le32toh(port.sin6_flowinfo), be32toh(port.sin6_scope_id),
		     le32toh(session.adapter.address.sin_addr.s_addr),
		     session.adapter.name) >= room)
		return fail("the side channel has room for an adapter name of only %d bytes",
			    room - CARD_NAME - 1);
	memcpy(card + CARD_SIGNATURE, SIGNATURES[session.server], sizeof(SIGNATURES[0]));
	return channel_send(session.channel, card, sizeof(card));
}

static bool is_card(const char *card)
{
	static const char form[CARD_NAME + 1] = "xxxx:xxxxxxxx:xxxxxxxx:xxxxxxxx:";

	for (size_t i = 0; i < CARD_NAME; i++)
		if (form[i] == ':' ? card[i] != ':' : !strspn(card + i, "0123456789abcdefABCDEF"))
			return false;
	return true;
}

static uint32_t field_at(const char *digits)
{
	return (uint32_t)strtoul(digits, NULL, 16);
}

static union address address_on(const char *card)
{
	union address address = { .port = { 0 } };

	if (field_at(card + CARD_ADDRESS)) {
		address.ipv4.sin_family = AF_INET;
		address.ipv4.sin_addr.s_addr = htole32(field_at(card + CARD_ADDRESS));
		return address;
	}
	address.port.sin6_family = AF_INET6;
	address.port.sin6_port = htole16((uint16_t)field_at(card));
	address.port.sin6_flowinfo = htole32(field_at(card + CARD_QP));
	address.port.sin6_scope_id = htobe32(field_at(card + CARD_SCOPE));
	if (session.peer_is_ours)
		memcpy(&address.port.sin6_addr, card + CARD_GID, sizeof(address.port.sin6_addr));
	return address;
}

static bool receive_card(char card[CARD_SIZE + 1])
{
	card[CARD_SIZE] = '\0';
	if (!channel_receive(session.channel, card, CARD_SIZE, "its address"))
		return false;
	if (!is_card(card))
		return fail("what came over TCP port %d is not from a DAPL test tool",
			    SIDE_CHANNEL_PORT);
	session.peer_is_ours = memcmp(card + CARD_SIGNATURE, SIGNATURES[!session.server],
				      sizeof(SIGNATURES[0])) == 0;
	session.peer = address_on(card);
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

static bool agree_on_terms(void)
{
	char note[NOTE_SIZE], *rest = note + strlen(TERMS);

	snprintf(note, sizeof(note), "%s%ju %ju %s", TERMS, (uintmax_t)session.qualifier,
		 (uintmax_t)session.accept_delay, session.terms);
	if (!send_note(note) || !receive_note(note, TERMS, "its options"))
		return false;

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

static bool accept_client(void)
{
	int listener;

	if (!channel_listen(SIDE_CHANNEL_PORT, &listener))
		return false;
	session.announce();

	bool ok = channel_accept(listener, &session.channel);

	close(listener);
	return ok;
}

static bool client_has_acted(void *answers)
{
	struct pollfd incoming = { .fd = session.channel, .events = POLLIN };
	char first;

	if (poll(&incoming, 1, GLANCE_MS) <= 0)
		return wait_briefly(session.requests, 0, &session.early_request) != 0;
	*(bool *)answers = recv(session.channel, &first, 1, MSG_PEEK | MSG_DONTWAIT) == 1;
	return true;
}

/* A client of OFA DAPL's dtest or dtestcm says nothing here: it just connects. */
static bool client_answers(bool *answers)
{
	const struct waiter plain = { 0 };

	*answers = false;
	return wait_until(&plain, client_has_acted, answers, "the client to connect");
}

bool side_channel_meet_client(void)
{
	char card[CARD_SIZE + 1];
	bool answers;

	report_step("meeting the client");
	if (common_options.self)
		report_peer("the client of --self");
	else if (!accept_client())
		return false;
	if (!send_card() || !client_answers(&answers) || (answers && !receive_card(card)))
		return false;
	return !session.peer_is_ours || agree_on_terms();
}

bool side_channel_meet_server(char *adapter_name)
{
	char card[CARD_SIZE + 1];

	if (common_options.self)
		report_peer("the server of --self");
	else if (!channel_connect(session.peer.ipv4, SIDE_CHANNEL_PORT, &session.channel))
		return false;
	if (!receive_card(card))
		return false;
	snprintf(adapter_name, DAT_NAME_MAX_LENGTH, "%s", card + CARD_NAME);
	text_clean(adapter_name, false);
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
		remark("the %s failed: %s", session_peer_role(), note + strlen(FAILED));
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
