/*
 * NetPIPE's NPudapl: ping-pong by send or by RDMA write, with each way of noticing a message,
 * on queues of 50,000 whose completions are suppressed. The argument is the largest message.
 */
#include <stdlib.h>

#include "test/system/consumers/scenarios.h"
#include "test/system/consumers/support.h"
#include "tools/lib/pattern.h"

#define QUIETLY (DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_UNSIGNALLED_FLAG)

enum {
	QUALIFIER = 1040,
	DEPTH = 50000,
	EVD_LENGTH = 1024,
	MAX_MESSAGE = 8 << 20,
	SEGMENTS = 4,
	READS = 4,
	STREAM_MESSAGE = 8
};

enum rank {
	SERVER,
	CLIENT
};

enum notice {
	LOCAL_POLL,
	DQ_POLL,
	EVD_WAIT,
	CNO_WAIT,
	NOTICES
};

/* What NetPIPE sends over its TCP side channel. */
struct card {
	struct in_addr host;
	struct window inbox;
};

static struct adapter adapter;
static DAT_EVD_HANDLE request_evd, connection_evd, send_evd, receive_evd;
static DAT_CNO_HANDLE cno;
static DAT_PSP_HANDLE psp;
static DAT_EP_HANDLE ep;
static struct buffer outbox, inbox;
static DAT_LMR_HANDLE inbox_again;
static struct card *cards;

static size_t box_size;
static enum notice notice;
static bool by_write;

static int peer(void)
{
	return job.rank == SERVER ? CLIENT : SERVER;
}

static void create_objects(void)
{
	const DAT_EP_ATTR attr = {
		.service_type = DAT_SERVICE_TYPE_RC,
		.max_mtu_size = MAX_MESSAGE,
		.max_rdma_size = MAX_MESSAGE,
		.request_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG,
		.max_recv_dtos = DEPTH,
		.max_request_dtos = DEPTH,
		.max_recv_iov = SEGMENTS,
		.max_request_iov = SEGMENTS,
		.max_rdma_read_in = READS,
		.max_rdma_read_out = READS,
	};

	adapter_open(&adapter, job.adapter);
	MUST(dat_cno_create(adapter.ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &cno));
	request_evd = evd_create(&adapter, EVD_LENGTH, DAT_EVD_CR_FLAG);
	connection_evd = evd_create(&adapter, EVD_LENGTH, DAT_EVD_CONNECTION_FLAG);
	send_evd = evd_create(&adapter, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	MUST(dat_evd_create(adapter.ia, EVD_LENGTH, cno, DAT_EVD_DTO_FLAG, &receive_evd));
	MUST(dat_ep_create(adapter.ia, adapter.pz, receive_evd, send_evd, connection_evd, &attr,
			   &ep));
}

/* NetPIPE registers the inbox twice, the second time with NULL for the last outputs. */
static void register_memory(void)
{
	outbox = region_create(&adapter, box_size);
	inbox = region_create(&adapter, box_size);
	MUST(dat_lmr_create(adapter.ia, DAT_MEM_TYPE_VIRTUAL,
			    (DAT_REGION_DESCRIPTION){ .for_va = inbox.bytes }, box_size, adapter.pz,
			    PRIVILEGES(DAT_MEM_PRIV_ALL_FLAG), &inbox_again, &inbox.lmr_context,
			    NULL, NULL, NULL));
}

/* The client builds the address itself, as from a host name. */
static void set_up(void)
{
	cards = job.board;
	create_objects();
	register_memory();
	cards[job.rank].host = ((struct sockaddr_in *)adapter.limits.ia_address_ptr)->sin_addr;
	cards[job.rank].inbox = window_of(&inbox);
	if (job.rank == SERVER)
		MUST(dat_psp_create(adapter.ia, QUALIFIER, request_evd, DAT_PSP_CONSUMER_FLAG,
				    &psp));
	job_barrier();
	if (job.rank == SERVER) {
		DAT_EVENT event = await_event(request_evd, DAT_CONNECTION_REQUEST_EVENT);

		MUST(dat_cr_accept(event.event_data.cr_arrival_event_data.cr_handle, ep, 0, NULL));
	} else {
		struct sockaddr_in server = { .sin_family = AF_INET,
					      .sin_addr = cards[SERVER].host };

		MUST(dat_ep_connect(ep, (DAT_IA_ADDRESS_PTR)&server, QUALIFIER,
				    DAT_TIMEOUT_INFINITE, 0, NULL, DAT_QOS_BEST_EFFORT,
				    DAT_CONNECT_DEFAULT_FLAG));
	}
	await_event(connection_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
}

/* NetPIPE exchanges empty messages between runs. This send's completion must be the only one. */
static void reset(void)
{
	DAT_EVENT event;

	MUST(dat_ep_post_recv(ep, 0, NULL, cookie_of(0), DAT_COMPLETION_DEFAULT_FLAG));
	MUST(dat_ep_post_send(ep, 0, NULL, cookie_of(UINT64_MAX), DAT_COMPLETION_DEFAULT_FLAG));
	CHECK(completion_of(poll_event(send_evd)).user_cookie.as_64 == UINT64_MAX);
	CHECK(completion_of(poll_event(receive_evd)).transfered_length == 0);
	CHECK(!try_dequeue(send_evd, &event));
}

static void tear_down(void)
{
	job_barrier();
	if (job.rank == CLIENT)
		MUST(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
	await_event(connection_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	MUST(dat_ep_free(ep));
	MUST(dat_lmr_free(inbox_again));
	region_free(&inbox);
	region_free(&outbox);
	MUST(dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
}

/* A write raises no event, so where one is awaited an empty send follows it. */
static bool needs_receive(void)
{
	return !by_write || notice != LOCAL_POLL;
}

static void prepare_to_receive(size_t size)
{
	if (!by_write)
		post_receive(ep, local_segment(&inbox, inbox.bytes, size), size);
	else if (needs_receive())
		MUST(dat_ep_post_recv(ep, 0, NULL, cookie_of(size), DAT_COMPLETION_DEFAULT_FLAG));
}

static void send_message(size_t size, unsigned int number)
{
	DAT_LMR_TRIPLET local = local_segment(&outbox, outbox.bytes, size);
	DAT_RMR_TRIPLET remote = remote_segment(cards[peer()].inbox, 0, size);

	marked_fill(outbox.bytes, size, message_seed(job.rank, peer(), number));
	if (by_write)
		MUST(dat_ep_post_rdma_write(ep, 1, &local, cookie_of(0), &remote, QUIETLY));
	if (needs_receive())
		MUST(dat_ep_post_send(ep, by_write ? 0 : 1, by_write ? NULL : &local, cookie_of(0),
				      QUIETLY));
}

static DAT_EVENT await_through_cno(void)
{
	DAT_EVD_HANDLE triggered;
	DAT_EVENT event;

	do {
		MUST(dat_cno_wait(cno, JOB_PATIENCE_US, &triggered));
		CHECK(triggered == receive_evd);
	} while (!try_dequeue(receive_evd, &event));
	return event;
}

/* Once the last byte shows, TCP has the completion ready. A device may still be writing it. */
static DAT_EVENT next_receive(void)
{
	DAT_EVENT event;

	if (notice == EVD_WAIT)
		return await_event(receive_evd, DAT_DTO_COMPLETION_EVENT);
	if (notice == CNO_WAIT)
		return await_through_cno();
	if (notice == DQ_POLL || !is_tcp(&adapter))
		return poll_event(receive_evd);
	MUST(dat_evd_dequeue(receive_evd, &event));
	return event;
}

static void receive_message(size_t size, unsigned int number)
{
	uint64_t seed = message_seed(peer(), job.rank, number);

	if (notice == LOCAL_POLL)
		marked_await(inbox.bytes, size, seed, is_tcp(&adapter));
	if (needs_receive()) {
		DAT_DTO_COMPLETION_EVENT_DATA done = completion_of(next_receive());

		CHECK(done.user_cookie.as_64 == size &&
		      done.transfered_length == (by_write ? 0 : size));
	}
	if (notice != LOCAL_POLL) {
		CHECK(inbox.bytes[size - 1]);
		marked_await(inbox.bytes, size, seed, true);
	}
}

static void ping_pong(size_t size)
{
	static unsigned int number;

	number++;
	prepare_to_receive(size);
	if (job.rank == CLIENT)
		send_message(size, number);
	receive_message(size, number);
	if (job.rank == SERVER)
		send_message(size, number);
}

/* Like NetPIPE, this also tries 3 bytes less and 3 bytes more than each size. */
static void run_sizes(void)
{
	report_step("rank %d, %s, notice %d", job.rank, by_write ? "write" : "send", notice);
	for (size_t size = 4; size < box_size; size *= 8) {
		ping_pong(size - 3);
		ping_pong(size);
		ping_pong(size + 3);
	}
	ping_pong(box_size);
	reset();
}

static void run_modes(void)
{
	set_up();
	for (int mode = 0; mode < 2 * NOTICES; mode++) {
		by_write = mode >= NOTICES;
		notice = mode % NOTICES;
		run_sizes();
	}
	tear_down();
}

void run_netpipe(void)
{
	box_size = *job.arguments ? strtoul(*job.arguments, NULL, 10) : MAX_MESSAGE;
	CHECK(box_size > 0 && box_size <= MAX_MESSAGE && box_size % 1024 == 0);
	job_run(2, 2 * sizeof(struct card), run_modes);
}

/* NetPIPE asks for a completion only when the queue is full, and makes no other call meanwhile. */
static void send_stream(void)
{
	pattern_fill(outbox.bytes, 0, box_size, message_seed(CLIENT, SERVER, 0));
	job_barrier();
	for (size_t i = 0; i < DEPTH; i++) {
		DAT_LMR_TRIPLET local =
			local_segment(&outbox, outbox.bytes + i * STREAM_MESSAGE, STREAM_MESSAGE);

		MUST(dat_ep_post_send(ep, 1, &local, cookie_of(i),
				      i + 1 < DEPTH ? QUIETLY : DAT_COMPLETION_DEFAULT_FLAG));
	}
	job_barrier();
	CHECK(completion_of(poll_event(send_evd)).user_cookie.as_64 == DEPTH - 1);
}

static void receive_stream(void)
{
	for (size_t i = 0; i < DEPTH; i++)
		post_receive(
			ep, local_segment(&inbox, inbox.bytes + i * STREAM_MESSAGE, STREAM_MESSAGE),
			i);
	job_barrier();
	for (size_t i = 0; i < DEPTH; i++) {
		DAT_DTO_COMPLETION_EVENT_DATA done = completion_of(poll_event(receive_evd));

		CHECK(done.user_cookie.as_64 == i && done.transfered_length == STREAM_MESSAGE);
	}
	message_check(inbox.bytes, box_size, message_seed(CLIENT, SERVER, 0));
	job_barrier();
}

static void run_stream(void)
{
	set_up();
	if (job.rank == CLIENT)
		send_stream();
	else
		receive_stream();
	reset();
	tear_down();
}

void run_netpipe_stream(void)
{
	box_size = (size_t)DEPTH * STREAM_MESSAGE;
	job_run(2, 2 * sizeof(struct card), run_stream);
}
