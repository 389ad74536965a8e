#include "test/unit/handshakes/peer.h"

enum {
	INBOX = 32
};

struct peer peer;
struct end own;
const struct private_data no_data, question = { 8, "question" }, reply = { 5, "reply" };

static struct transport_listener *listener;
static struct datagram inbox[INBOX];
static uint32_t sent, taken;

static void take_datagram(const struct datagram *datagram, const struct message *message)
{
	(void)message;
	REQUIRE(datagram->to == THEIRS);
	inbox[sent++ % INBOX] = *datagram;
}

static void take_request(const struct request *request)
{
	peer.requests++;
	peer.request = *request;
}

void peer_start(void)
{
	world.sent = take_datagram;
	world.called = take_request;
	world_start(false);
	peer = (struct peer){ .version = VERSION_CURRENT };
	own = (struct end){ .host = OURS, .qp_number = OWN_QP, .reads_in = 4, .reads_out = 6 };
	listener = host_listen(OURS, PORT);
}

void peer_stop(void)
{
	end_release(&own);
	host_unlisten(listener);
	world_stop();
}

static struct message introduce(enum message_operation operation, uint8_t qp_type)
{
	struct message message = world_envelope(THEIRS, OURS);

	message.version = peer.version;
	message.operation = operation;
	message.source_id = PEER_ID;
	message.endpoint.qp_number = PEER_QP;
	message.endpoint.qp_type = qp_type;
	message.reads_in = 5;
	message.mtu = IBV_MTU_1024;
	message.is_dapl_ng = peer.is_dapl_ng;
	return message;
}

struct message peer_request(uint16_t port, uint8_t qp_type)
{
	struct message request = introduce(OP_REQUEST, qp_type);

	request.source_port = 1;
	request.target_port = port;
	message_set_data(&request, question.bytes, question.size);
	return request;
}

struct message peer_answer(const struct message *heard, enum message_operation operation)
{
	struct message answer = introduce(operation, heard->endpoint.qp_type);

	answer.source_port = heard->target_port;
	answer.target_port = heard->source_port;
	answer.target_id = heard->source_id;
	if (operation == OP_REPLY || operation == OP_REJECT)
		message_set_data(&answer, reply.bytes, reply.size);
	return answer;
}

static void send_without(const struct message *message, size_t missing)
{
	struct datagram datagram = { .from = THEIRS, .to = OURS };

	datagram.length = datagram_write(message, datagram.bytes) - missing;
	world_deliver(&datagram);
	world_run(0);
}

void peer_send(struct message message)
{
	send_without(&message, 0);
}

void peer_send_bare(struct message message)
{
	message_set_data(&message, question.bytes, question.size);
	send_without(&message, question.size);
}

struct message peer_expect(enum message_operation operation)
{
	const struct datagram *datagram = &inbox[taken % INBOX];
	struct message message, raw;

	ck_assert_msg(taken != sent, "operation %d was not sent", operation);
	ck_assert_uint_le(sent - taken++, INBOX);
	ck_assert(datagram_read(datagram->bytes, datagram->length, &message));
	ck_assert(message_decode(datagram->bytes, &raw));
	ck_assert_uint_eq(message.operation, operation);
	peer.length = datagram->length;
	peer.source_qp = raw.source_qp;
	return message;
}

uint32_t peer_discard(void)
{
	uint32_t count = sent - taken;

	taken = sent;
	return count;
}

struct message own_connect(void)
{
	ck_assert_int_eq(end_connect(&own, THEIRS, PORT, &question), 0);
	return peer_expect(OP_REQUEST);
}

struct message own_accept(struct message request)
{
	uint32_t before = peer.requests;

	peer_send(request);
	ck_assert_uint_eq(peer.requests, before + 1);
	ck_assert(private_data_equals(&peer.request.data, &question));
	end_accept(&own, peer.request.caller, &reply);
	return peer_expect(OP_REPLY);
}
