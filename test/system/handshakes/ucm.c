/* ucm against a bare datagram queue pair that acts as a hostile peer. It needs a port with a LID.
 */
#define TOPIC "ucm"
#include <infiniband/verbs.h>
#include <malloc.h>

#include "test/system/handshakes/wire.h"
#include "tools/dattest/fixture.h"

enum {
	KEY = 0x78654321,
	GRH = 40,
};

static struct {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_ah *route;
	struct ibv_mr *mr;
	struct wire_address target;
	struct {
		struct wire_message out;
		uint8_t grh[GRH];
		struct wire_message in;
	} memory;
} stranger;

static void move_to(enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attributes = { .qp_state = state, .port_num = 1, .qkey = KEY };

	ck_assert_int_eq(ibv_modify_qp(stranger.qp, &attributes, IBV_QP_STATE | mask), 0);
}

static void make_stranger(void)
{
	struct ibv_context *context = ibv_open_device(*ibv_get_device_list(NULL));
	struct ibv_pd *pd = ibv_alloc_pd(context);

	memcpy(&stranger.target, own_address(), sizeof(stranger.target));
	stranger.cq = ibv_create_cq(context, 8, NULL, NULL, 0);
	stranger.qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){ .send_cq = stranger.cq,
								    .recv_cq = stranger.cq,
								    .cap = { 1, 1, 1, 1, 0 },
								    .qp_type = IBV_QPT_UD });
	stranger.mr =
		ibv_reg_mr(pd, &stranger.memory, sizeof(stranger.memory), IBV_ACCESS_LOCAL_WRITE);
	stranger.route = ibv_create_ah(
		pd, &(struct ibv_ah_attr){ .dlid = ntohs(stranger.target.lid), .port_num = 1 });
	ck_assert(stranger.qp && stranger.mr && stranger.route);
	move_to(IBV_QPS_INIT, IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY);
	move_to(IBV_QPS_RTR, 0);
	move_to(IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

static void await_completions(int count)
{
	struct ibv_wc done;

	for (uint64_t started = now(); count; keep_trying(started, "a datagram")) {
		if (ibv_poll_cq(stranger.cq, 1, &done) == 1) {
			ck_assert_int_eq(done.status, IBV_WC_SUCCESS);
			count--;
		}
	}
}

static void post(const struct wire_message *message, uint32_t length)
{
	struct ibv_sge segment = { (uintptr_t)&stranger.memory.out, length, stranger.mr->lkey };
	struct ibv_send_wr *refused;
	struct ibv_send_wr work = { .sg_list = &segment,
				    .num_sge = 1,
				    .opcode = IBV_WR_SEND,
				    .send_flags = IBV_SEND_SIGNALED,
				    .wr.ud = { stranger.route, ntohl(stranger.target.qp), KEY } };

	stranger.memory.out = *message;
	ck_assert_int_eq(ibv_post_send(stranger.qp, &work, &refused), 0);
}

static void tell(const struct wire_message *message, uint32_t length)
{
	post(message, length);
	await_completions(1);
}

static const struct wire_message *ask(const struct wire_message *message)
{
	struct ibv_sge segment = { (uintptr_t)stranger.memory.grh, GRH + sizeof(*message),
				   stranger.mr->lkey };
	struct ibv_recv_wr work = { .sg_list = &segment, .num_sge = 1 }, *refused;

	ck_assert_int_eq(ibv_post_recv(stranger.qp, &work, &refused), 0);
	post(message, HEADER);
	await_completions(2);
	return &stranger.memory.in;
}

static struct wire_message addressed(uint16_t operation, DAT_CONN_QUAL qualifier, uint16_t size)
{
	struct wire_message message = wire_message(9, operation, size);

	message.source_port = htons(1);
	message.target_port = htons((uint16_t)qualifier);
	message.source_qp = htonl(stranger.qp->qp_num);
	message.target_qp = stranger.target.qp;
	message.endpoint.lid = stranger.target.lid;
	return message;
}

/* The answer also shows that all before it has been read. */
static void expect_no_listener(DAT_CONN_QUAL qualifier)
{
	struct wire_message request = addressed(REQ, qualifier, 0);
	const struct wire_message *answer = ask(&request);

	ck_assert_int_eq(ntohs(answer->operation), REJ_CM);
	ck_assert_int_eq(answer->source_port, request.target_port);
	ck_assert_int_eq(answer->endpoint.lid, stranger.target.lid);
	ck_assert_int_eq(answer->endpoint.type, request.endpoint.type);
}

static const struct junk {
	const char *name;
	uint16_t size;
	uint32_t length;
	size_t spoilt; /* the offset of a byte to change, if not 0 */
} junk[] = {
	{ "one_byte", 0, 1, 0 },
	{ "short", 0, HEADER - 1, 0 },
	{ "short_data", 50, HEADER + 49, 0 },
	{ "oversized", 200, HEADER + 200, 0 },
	{ "whole_mtu", 0, 4096, 0 },
	{ "version_6", 0, HEADER, offsetof(struct wire_message, version) + 1 },
	{ "unknown_operation", 0, HEADER, offsetof(struct wire_message, operation) },
	{ "false_queue_pair", 0, HEADER, offsetof(struct wire_message, source_qp) + 1 },
	{ "false_lid", 0, HEADER, offsetof(struct wire_message, endpoint.lid) + 1 },
	{ "for_another", 0, HEADER, offsetof(struct wire_message, target_qp) + 1 },
	{ "unknown_type", 0, HEADER, offsetof(struct wire_message, endpoint.type) },
};

TABLE_CASE(a_bad_request_costs_only_itself, junk)
{
	struct pair pair = make_pair();

	make_stranger();
	struct wire_message request = addressed(REQ, pair.listener.qual, junk[row].size);

	if (junk[row].spoilt)
		((uint8_t *)&request)[junk[row].spoilt] ^= 15;
	tell(&request, junk[row].length);
	expect_no_listener(pair.listener.qual ^ 1);
	expect_empty(pair.listener.evd);
	connect_pair(&pair);
	exchange(&pair);
}

CASE(a_stranger_cannot_end_a_connection)
{
	struct pair pair = connected_pair();

	make_stranger();
	for (int forges = 0; forges < 2; forges++) {
		for (int operation = REP; operation <= DREP; operation++) {
			struct wire_message message = addressed(operation, pair.listener.qual, 0);

			message.source_port = htons(query_ep(&pair.active).local_port_qual);
			message.source_qp = forges ? stranger.target.qp : message.source_qp;
			tell(&message, HEADER);
		}
	}
	expect_quiet(pair.passive.connect);
	exchange(&pair);
}

CASE(a_repeated_request_gets_the_same_reject)
{
	struct listener listener = make_listener();

	make_stranger();
	struct wire_message request = addressed(REQ, listener.qual, 0);

	tell(&request, HEADER);
	OK(dat_cr_reject(next_request(&listener), 2, "no"));
	expect_quiet(listener.evd);
	request.repeats = 1;
	const struct wire_message *answer = ask(&request);

	ck_assert_int_eq(ntohs(answer->operation), REJ_USER);
	ck_assert_int_eq(ntohs(answer->size), 2);
	ck_assert_mem_eq(answer->rest, "no", 2);
	expect_empty(listener.evd);
}

static void flood(const struct listener *listener, int count)
{
	static uint32_t id;

	for (int i = 0; i < count; i++) {
		struct wire_message request = addressed(REQ, listener->qual, 0);

		request.source_id = ++id;
		request.source_port = (uint16_t)id;
		ck_assert_int_eq(ntohs(ask(&request)->operation), REJ_CM);
	}
}

/* The listener's EVD is full, so each is turned away and remembered, up to 8,192 of them. */
BARE_CASE(a_flood_of_requests_takes_bounded_memory)
{
	setenv("DAPL_UCM_WAIT_TIME", "3600000", true); /* or a slow host would forget some */
	open_adapter();
	struct pair pair = make_pair();
	struct listener full = listen_on(make_sized_evd(DAT_EVD_CR_FLAG, 1), DAT_PSP_CONSUMER_FLAG);

	make_stranger();
	struct wire_message first = addressed(REQ, full.qual, 0);

	tell(&first, HEADER);
	flood(&full, 8200);
	size_t heap = mallinfo2().uordblks;

	flood(&full, 1000);
	ck_assert_uint_le(mallinfo2().uordblks, heap + (size_t)64 * KIB);
	connect_pair(&pair);
	exchange(&pair);
}
