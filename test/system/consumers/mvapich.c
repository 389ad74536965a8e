/*
 * MVAPICH2's uDAPL channel in on-demand mode. A thread answers requests until it is cancelled,
 * and half of the pairs connect to each other at the same moment.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "test/system/consumers/scenarios.h"
#include "test/system/consumers/support.h"
#include "tools/lib/pattern.h"

enum {
	DTO_EVD_LENGTH = 6000,
	CONNECTION_EVD_LENGTH = 64,
	DEPTH = 200,
	SEGMENTS = 20,
	READS = 4,
	QUALIFIER_STEP = 1024,
	LISTEN_TRIES = 32,
	BUFFER_SIZE = 6144,
	SENDS = 4,
	RECEIVES = SENDS + 2, /* some are still posted at the end */
	RENDEZVOUS_SIZE = 32768,
	/* Cookies, and messages' numbers, beside those of the receives. */
	A_SEND = RECEIVES,
	THE_WRITE,
	THE_READ,
	COMPLETIONS = 2 * SENDS + 2
};

/* The memory for one peer. */
struct buffers {
	uint8_t sent[SENDS][BUFFER_SIZE], received[RECEIVES][BUFFER_SIZE];
	uint8_t fast_out[BUFFER_SIZE], fast_in[BUFFER_SIZE];
	uint8_t offered[RENDEZVOUS_SIZE], fetched[RENDEZVOUS_SIZE];
};

struct card {
	union passed_address address;
	DAT_CONN_QUAL qualifier;
	struct window windows[JOB_MAX_RANKS];
};

static struct channel {
	DAT_EP_HANDLE ep;
	struct buffer region;
	struct buffers *buffers;
	atomic_bool dialled, rejected;
	bool established, disconnected;
	unsigned int completions, receives;
} channels[JOB_MAX_RANKS];

static struct adapter adapter;
static DAT_EVD_HANDLE dto_evd, connection_evd, request_evd;
static DAT_PSP_HANDLE psp;
static struct card *cards;
static atomic_int requests_answered;

static bool crosses(int peer)
{
	return (job.rank + peer) % 2;
}

/* Which of two ranks ends up as the active side. Of two that cross, it is the higher. */
static bool is_active_towards(int peer)
{
	return (job.rank + peer) % 4 ? job.rank > peer : job.rank < peer;
}

static size_t size_of_send(unsigned int number)
{
	static const size_t sizes[SENDS] = { 1, 65, BUFFER_SIZE, 1021 };

	return sizes[number];
}

static int peer_of(DAT_EP_HANDLE ep)
{
	for_each_peer(peer)
		if (channels[peer].ep == ep)
			return peer;
	fail("an event names an endpoint that is not ours");
	job_abort();
}

/* Like MVAPICH2, this asks for the adapter's own limits, except for the reads. */
static void create_channel(int peer)
{
	const DAT_IA_ATTR *limits = &adapter.limits;
	const DAT_EP_ATTR attr = {
		.service_type = DAT_SERVICE_TYPE_RC,
		.max_mtu_size = limits->max_mtu_size,
		.max_rdma_size = limits->max_rdma_size,
		.recv_completion_flags = DAT_COMPLETION_DEFAULT_FLAG,
		.request_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG,
		.max_recv_dtos = MIN(DEPTH, limits->max_dto_per_ep),
		.max_request_dtos = MIN(DEPTH, limits->max_dto_per_ep),
		.max_recv_iov = MIN(SEGMENTS, limits->max_iov_segments_per_dto),
		.max_request_iov = MIN(SEGMENTS, limits->max_iov_segments_per_dto),
		.max_rdma_read_in = READS,
		.max_rdma_read_out = READS,
	};
	struct channel *channel = &channels[peer];
	DAT_EP_PARAM param;

	MUST(dat_ep_create(adapter.ia, adapter.pz, dto_evd, dto_evd, connection_evd, &attr,
			   &channel->ep));
	MUST(dat_ep_query(channel->ep, DAT_EP_FIELD_ALL, &param));
	CHECK(param.ep_attr.max_mtu_size == limits->max_mtu_size);
	channel->region = region_create(&adapter, sizeof(struct buffers));
	channel->buffers = (struct buffers *)channel->region.bytes;
	pattern_fill(channel->buffers->offered, 0, RENDEZVOUS_SIZE,
		     message_seed(job.rank, peer, THE_READ));
	cards[job.rank].windows[peer] = window_of(&channel->region);
}

static void start_up(void)
{
	struct card *card = &cards[job.rank];

	adapter_open(&adapter, job.adapter);
	dto_evd = evd_create(&adapter, MIN(DTO_EVD_LENGTH, adapter.limits.max_evd_qlen),
			     DAT_EVD_DTO_FLAG);
	connection_evd = evd_create(&adapter, CONNECTION_EVD_LENGTH, DAT_EVD_CONNECTION_FLAG);
	request_evd = evd_create(&adapter, CONNECTION_EVD_LENGTH, DAT_EVD_CR_FLAG);
	card->address = pass_address(adapter.limits.ia_address_ptr);
	card->qualifier = (DAT_CONN_QUAL)getpid();
	for (int tries = 0; !psp; tries++) {
		CHECK(tries < LISTEN_TRIES);
		card->qualifier += QUALIFIER_STEP;
		dat_psp_create(adapter.ia, card->qualifier, request_evd, DAT_PSP_CONSUMER_FLAG,
			       &psp);
	}
	for_each_peer(peer)
		create_channel(peer);
}

static void dial(int peer)
{
	channels[peer].dialled = true;
	MUST(dat_ep_connect(channels[peer].ep, &cards[peer].address.bare, cards[peer].qualifier,
			    DAT_TIMEOUT_INFINITE, sizeof(job.rank), &job.rank, DAT_QOS_BEST_EFFORT,
			    DAT_CONNECT_DEFAULT_FLAG));
}

/*
 * When two connects cross, the loser finds its EP busy. It accepts the same request again once its
 * own connect has been refused.
 */
static void give_way(struct channel *channel, DAT_CR_HANDLE cr)
{
	REFUSED(dat_cr_accept(cr, channel->ep, sizeof(job.rank), &job.rank), DAT_INVALID_STATE);
	while (!channel->rejected)
		job_poll("the reject of a crossing request");
	MUST(dat_ep_reset(channel->ep));
}

static void answer(const DAT_CR_ARRIVAL_EVENT_DATA *request)
{
	DAT_CR_PARAM param;
	int peer;

	CHECK(request->sp_handle.psp_handle == psp);
	CHECK(request->conn_qual == cards[job.rank].qualifier);
	MUST(dat_cr_query(request->cr_handle, DAT_CR_FIELD_ALL, &param));
	CHECK(param.private_data_size >= (DAT_COUNT)sizeof(peer));
	peer = *(int *)param.private_data;
	CHECK(peer >= 0 && peer < job.size && channels[peer].dialled == crosses(peer));
	if (crosses(peer) && is_active_towards(peer)) {
		MUST(dat_cr_reject(REJECTION(request->cr_handle)));
		return;
	}
	if (crosses(peer))
		give_way(&channels[peer], request->cr_handle);
	MUST(dat_cr_accept(request->cr_handle, channels[peer].ep, sizeof(job.rank), &job.rank));
}

static void *answer_requests(void *unused)
{
	static DAT_EVENT event;
	static DAT_COUNT more;

	/* As MVAPICH2 does. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;) {
		DAT_RETURN status =
			dat_evd_wait(request_evd, DAT_TIMEOUT_INFINITE, 1, &event, &more);

		if (DAT_GET_TYPE(status) == DAT_INVALID_STATE)
			continue; /* cancel_waiter was looking for us */
		MUST(status);
		check_event(&event, DAT_CONNECTION_REQUEST_EVENT);
		answer(&event.event_data.cr_arrival_event_data);
		requests_answered++;
	}
	return unused;
}

/* Either side sends as soon as it is connected, and posts its receives only afterwards. */
static void start_traffic(int peer)
{
	struct channel *channel = &channels[peer];
	const struct buffer *region = &channel->region;
	struct buffers *own = channel->buffers;
	struct window theirs = cards[peer].windows[job.rank];

	for (unsigned int i = 0; i < SENDS; i++) {
		pattern_fill(own->sent[i], 0, size_of_send(i), message_seed(job.rank, peer, i));
		post_send(channel->ep, local_segment(region, own->sent[i], size_of_send(i)),
			  A_SEND);
	}
	marked_fill(own->fast_out, BUFFER_SIZE, message_seed(job.rank, peer, THE_WRITE));
	post_write(channel->ep, local_segment(region, own->fast_out, BUFFER_SIZE),
		   remote_segment(theirs, offsetof(struct buffers, fast_in), BUFFER_SIZE),
		   THE_WRITE);
	post_read(channel->ep, local_segment(region, own->fetched, RENDEZVOUS_SIZE),
		  remote_segment(theirs, offsetof(struct buffers, offered), RENDEZVOUS_SIZE),
		  THE_READ);
	for (unsigned int i = 0; i < RECEIVES; i++)
		post_receive(channel->ep, local_segment(region, own->received[i], BUFFER_SIZE), i);
}

/* MVAPICH2 tells the active side from the passive one by the size of the private data. */
static void on_connection_event(const DAT_EVENT *event)
{
	const DAT_CONNECTION_EVENT_DATA *data = &event->event_data.connect_event_data;
	int peer = peer_of(data->ep_handle);

	if (crosses(peer) && !is_active_towards(peer) && !channels[peer].rejected) {
		check_event(event, DAT_CONNECTION_EVENT_PEER_REJECTED);
		channels[peer].rejected = true;
		return;
	}
	check_event(event, DAT_CONNECTION_EVENT_ESTABLISHED);
	CHECK(!channels[peer].established);
	CHECK((data->private_data_size != 0) == is_active_towards(peer));
	CHECK(!data->private_data_size || *(int *)data->private_data == peer);
	channels[peer].established = true;
	start_traffic(peer);
}

static void on_completion(DAT_DTO_COMPLETION_EVENT_DATA done)
{
	int peer = peer_of(done.ep_handle);
	struct channel *channel = &channels[peer];
	unsigned int id = (unsigned int)done.user_cookie.as_64;

	channel->completions++;
	if (id == THE_READ)
		message_check(channel->buffers->fetched, RENDEZVOUS_SIZE,
			      message_seed(peer, job.rank, id));
	if (id >= RECEIVES)
		return;
	CHECK(id < SENDS && id == channel->receives);
	CHECK(done.transfered_length == size_of_send(id));
	message_check(channel->buffers->received[id], size_of_send(id),
		      message_seed(peer, job.rank, id));
	channel->receives++;
}

static void exchange(void)
{
	DAT_EVENT event;

	for_each_peer(peer) {
		while (channels[peer].completions < COMPLETIONS) {
			if (try_dequeue(connection_evd, &event))
				on_connection_event(&event);
			else if (try_dequeue(dto_evd, &event))
				on_completion(completion_of(event));
			else
				job_poll("connections and completions");
		}
	}
	for_each_peer(peer) {
		CHECK(channels[peer].receives == SENDS);
		marked_await(channels[peer].buffers->fast_in, BUFFER_SIZE,
			     message_seed(peer, job.rank, THE_WRITE), is_tcp(&adapter));
	}
}

/* Memory goes first, with receives still posted. Then both sides disconnect at once. */
static void disconnect(void)
{
	DAT_EVENT event;

	for_each_peer(peer)
		region_free(&channels[peer].region);
	job_barrier();
	for_each_peer(peer)
		MUST(dat_ep_disconnect(channels[peer].ep, DAT_CLOSE_GRACEFUL_FLAG));
	for (int ended = 1; ended < job.size; ended++) {
		event = await_event(connection_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
		struct channel *channel =
			&channels[peer_of(event.event_data.connect_event_data.ep_handle)];

		CHECK(!channel->disconnected);
		channel->disconnected = true;
	}
	for_each_peer(peer)
		MUST(dat_ep_free(channels[peer].ep));
	CHECK(!try_dequeue(connection_evd, &event));
}

/* Cancels the thread once it is inside its wait, which shows when a second wait is refused. */
static void cancel_waiter(pthread_t thread)
{
	int expected = 0;
	DAT_EVENT event;
	DAT_COUNT more;
	void *result;

	for_each_peer(peer)
		expected += crosses(peer) || !is_active_towards(peer);
	while (requests_answered < expected ||
	       DAT_GET_TYPE(dat_evd_wait(request_evd, 0, 1, &event, &more)) != DAT_INVALID_STATE)
		job_poll("the thread to wait for requests");
	CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
	CHECK(result == PTHREAD_CANCELED);
}

static void rank_main(void)
{
	pthread_t thread;

	cards = job.board;
	start_up();
	job_barrier();
	/* Nobody answers yet, so these requests are sure to cross. */
	for_each_peer(peer)
		if (crosses(peer))
			dial(peer);
	job_barrier();
	CHECK(pthread_create(&thread, NULL, answer_requests, NULL) == 0);
	for_each_peer(peer)
		if (!crosses(peer) && is_active_towards(peer))
			dial(peer);
	exchange();
	job_barrier();
	disconnect();
	cancel_waiter(thread);
	MUST(dat_psp_free(psp));
	MUST(dat_evd_free(request_evd));
	MUST(dat_evd_free(connection_evd));
	MUST(dat_evd_free(dto_evd));
	MUST(dat_pz_free(adapter.pz));
	MUST(dat_ia_close(adapter.ia, DAT_CLOSE_GRACEFUL_FLAG));
}

void run_mvapich(void)
{
	job_run(JOB_MAX_RANKS, JOB_MAX_RANKS * sizeof(struct card), rank_main);
}
