/*
 * Open MPI's uDAPL transport. Each pair has two connections, whose sides learn who the other is
 * from its first message. Both EVDs grow while they are in use.
 */
#include <string.h>

#include "test/system/consumers/scenarios.h"
#include "test/system/consumers/support.h"
#include "tools/lib/pattern.h"

enum {
	MAX_ADAPTERS = 8,
	FIRST_EVD_LENGTH = 16,
	DEPTH = 8,
	EAGER_SIZE = 8192,
	MAX_SEND_SIZE = 65536,
	PUT_SIZE = 131072
};

enum lane {
	LANE_EAGER,
	LANE_LARGE,
	LANES
};

/* A cookie is an operation and the number of its link. */
enum operation {
	GREETING_SENT,
	GREETING_RECEIVED,
	DATA_SENT,
	DATA_RECEIVED,
	PUT,
	OPERATIONS
};

struct greeting {
	struct sockaddr_in address; /* with the qualifier as its port */
	enum lane lane;             /* as the active side has it */
};

struct buffers {
	struct greeting greeting_out, greeting_in;
	uint8_t sent[MAX_SEND_SIZE], received[MAX_SEND_SIZE], put[PUT_SIZE];
};

struct card {
	struct sockaddr_in address;
	struct window landing; /* PUT_SIZE bytes for each rank */
};

static struct link {
	DAT_EP_HANDLE ep;
	struct buffer region;
	struct buffers *buffers;
	bool is_active;
	enum lane lane;
	int peer;
} links[LANES * JOB_MAX_RANKS];

static struct adapter adapter;
static DAT_EVD_HANDLE dto_evd, connection_evd;
static DAT_EP_ATTR ep_attr;
static struct card *cards;
static struct buffer landing;
static int link_count, completed[OPERATIONS];
static bool has_data[JOB_MAX_RANKS][LANES];

static uint64_t id_of(const struct link *link, enum operation operation)
{
	return (uint64_t)(link - links) * OPERATIONS + operation;
}

static size_t size_on(enum lane lane)
{
	return lane == LANE_EAGER ? EAGER_SIZE : MAX_SEND_SIZE;
}

/* Open MPI opens every listed adapter and leaves them open. The job runs on the one named. */
static void open_adapters(void)
{
	DAT_PROVIDER_INFO infos[MAX_ADAPTERS];
	int count = list_adapters(infos, MAX_ADAPTERS);

	for (int i = 0; i < count; i++) {
		struct adapter next = { 0 };

		if (dat_ia_open(infos[i].ia_name, DEPTH, &next.async_evd, &next.ia) != DAT_SUCCESS)
			continue;
		adapter_prepare(&next);
		if (strcmp(infos[i].ia_name, job.adapter) == 0)
			adapter = next;
	}
	CHECK(adapter.ia);
}

/* Every EP gets the adapter's defaults, with other depths. */
static void learn_attributes(void)
{
	DAT_EP_HANDLE sample;
	DAT_EP_PARAM param;

	MUST(dat_ep_create(adapter.ia, adapter.pz, dto_evd, dto_evd, connection_evd, NULL,
			   &sample));
	MUST(dat_ep_query(sample, DAT_EP_FIELD_ALL, &param));
	MUST(dat_ep_free(sample));
	ep_attr = param.ep_attr;
	CHECK(ep_attr.max_message_size >= MAX_SEND_SIZE && ep_attr.max_rdma_size >= PUT_SIZE);
	ep_attr.max_recv_dtos = DEPTH;
	ep_attr.max_request_dtos = DEPTH;
}

static void start_up(void)
{
	struct card *card = &cards[job.rank];
	DAT_CONN_QUAL qualifier;
	DAT_PSP_HANDLE psp;

	open_adapters();
	dto_evd = evd_create(&adapter, FIRST_EVD_LENGTH, DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG);
	connection_evd =
		evd_create(&adapter, FIRST_EVD_LENGTH, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG);
	MUST(dat_psp_create_any(adapter.ia, &qualifier, connection_evd, DAT_PSP_CONSUMER_FLAG,
				&psp));
	CHECK(qualifier <= UINT16_MAX);
	memcpy(&card->address, adapter.limits.ia_address_ptr, sizeof(card->address));
	card->address.sin_port = htons((uint16_t)qualifier);
	learn_attributes();
	landing = region_create(&adapter, (size_t)job.size * PUT_SIZE);
	card->landing = window_of(&landing);
}

static void enlarge(DAT_EVD_HANDLE evd, DAT_COUNT more)
{
	DAT_EVD_PARAM before, after;

	MUST(dat_evd_query(evd, DAT_EVD_FIELD_EVD_QLEN, &before));
	MUST(dat_evd_resize(evd, before.evd_qlen + more));
	MUST(dat_evd_query(evd, DAT_EVD_FIELD_EVD_QLEN, &after));
	CHECK(after.evd_qlen >= before.evd_qlen + more);
}

static struct link *add_link(void)
{
	CHECK(link_count < LANES * (job.size - 1));
	struct link *link = &links[link_count++];

	enlarge(dto_evd, 2 * DEPTH);
	enlarge(connection_evd, 2);
	MUST(dat_ep_create(adapter.ia, adapter.pz, dto_evd, dto_evd, connection_evd, &ep_attr,
			   &link->ep));
	link->region = region_create(&adapter, sizeof(struct buffers));
	link->buffers = (struct buffers *)link->region.bytes;
	return link;
}

static void dial(int peer, enum lane lane)
{
	struct sockaddr_in *address = &cards[peer].address;
	struct link *link = add_link();

	link->is_active = true;
	link->lane = lane;
	link->peer = peer;
	MUST(dat_ep_connect(link->ep, (DAT_IA_ADDRESS_PTR)address, ntohs(address->sin_port),
			    JOB_PATIENCE_US, 0, NULL, DAT_QOS_BEST_EFFORT,
			    DAT_CONNECT_DEFAULT_FLAG));
}

static void greet(struct link *link)
{
	struct buffers *own = link->buffers;

	own->greeting_out = (struct greeting){ cards[job.rank].address, link->lane };
	post_receive(link->ep,
		     local_segment(&link->region, &own->greeting_in, sizeof(struct greeting)),
		     id_of(link, GREETING_RECEIVED));
	post_send(link->ep,
		  local_segment(&link->region, &own->greeting_out, sizeof(struct greeting)),
		  id_of(link, GREETING_SENT));
}

static void on_connection_event(const DAT_EVENT *event)
{
	struct link *link = links;

	if (event->event_number == DAT_CONNECTION_REQUEST_EVENT) {
		MUST(dat_cr_accept(event->event_data.cr_arrival_event_data.cr_handle,
				   add_link()->ep, 0, NULL));
		return;
	}
	check_event(event, DAT_CONNECTION_EVENT_ESTABLISHED);
	while (link < links + link_count &&
	       link->ep != event->event_data.connect_event_data.ep_handle)
		link++;
	CHECK(link < links + link_count);
	greet(link);
}

static int identify(const struct greeting *greeting)
{
	for_each_peer(peer)
		if (memcmp(&cards[peer].address, &greeting->address, sizeof(DAT_SOCK_ADDR)) == 0)
			return peer;
	fail("a greeting has no peer's address");
	job_abort();
}

/* The data may well arrive before the peer has posted a receive for it. */
static void send_data(struct link *link)
{
	struct buffers *own = link->buffers;
	size_t size = size_on(link->lane);

	pattern_fill(own->sent, 0, size, message_seed(job.rank, link->peer, link->lane));
	post_send(link->ep, local_segment(&link->region, own->sent, size), id_of(link, DATA_SENT));
	post_receive(link->ep, local_segment(&link->region, own->received, size),
		     id_of(link, DATA_RECEIVED));
	if (link->lane == LANE_EAGER)
		return;
	marked_fill(own->put, PUT_SIZE, message_seed(job.rank, link->peer, LANES));
	post_write(link->ep, local_segment(&link->region, own->put, PUT_SIZE),
		   remote_segment(cards[link->peer].landing, (size_t)job.rank * PUT_SIZE, PUT_SIZE),
		   id_of(link, PUT));
}

static void on_greeting(struct link *link)
{
	const struct greeting *greeting = &link->buffers->greeting_in;
	int peer = identify(greeting);

	if (link->is_active) {
		CHECK(peer == link->peer);
	} else {
		CHECK(greeting->lane < LANES);
		link->peer = peer;
		link->lane = greeting->lane;
	}
	send_data(link);
	if (link->is_active && link->lane == LANE_EAGER)
		dial(peer, LANE_LARGE);
}

static void on_completion(DAT_DTO_COMPLETION_EVENT_DATA done)
{
	enum operation operation = done.user_cookie.as_64 % OPERATIONS;

	CHECK(done.user_cookie.as_64 / OPERATIONS < (uint64_t)link_count);
	struct link *link = &links[done.user_cookie.as_64 / OPERATIONS];

	CHECK(done.ep_handle == link->ep);
	completed[operation]++;
	if (operation == GREETING_RECEIVED) {
		CHECK(done.transfered_length == sizeof(struct greeting));
		on_greeting(link);
	} else if (operation == DATA_RECEIVED) {
		CHECK(done.transfered_length == size_on(link->lane) &&
		      !has_data[link->peer][link->lane]);
		message_check(link->buffers->received, size_on(link->lane),
			      message_seed(link->peer, job.rank, link->lane));
		has_data[link->peer][link->lane] = true;
	}
}

static void exchange(void)
{
	DAT_EVENT event;

	for (int operation = 0; operation < OPERATIONS; operation++) {
		while (completed[operation] < (operation == PUT ? 1 : LANES) * (job.size - 1)) {
			if (try_dequeue(connection_evd, &event))
				on_connection_event(&event);
			else if (try_dequeue(dto_evd, &event))
				on_completion(completion_of(event));
			else
				job_poll("connections and completions");
		}
	}
	for_each_peer(peer)
		marked_await(landing.bytes + (size_t)peer * PUT_SIZE, PUT_SIZE,
			     message_seed(peer, job.rank, LANES), is_tcp(&adapter));
}

/* The PSP is never freed, so two calls fail, and the process ends with its adapters open. */
static void finish(void)
{
	for (struct link *link = links; link < links + link_count; link++) {
		MUST(dat_ep_free(link->ep));
		region_free(&link->region);
	}
	region_free(&landing);
	MUST(dat_evd_free(dto_evd));
	REFUSED(dat_evd_free(connection_evd), DAT_INVALID_STATE);
	MUST(dat_pz_free(adapter.pz));
	REFUSED(dat_ia_close(adapter.ia, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE);
}

static void rank_main(void)
{
	cards = job.board;
	start_up();
	job_barrier();
	for (int peer = job.rank + 1; peer < job.size; peer++)
		dial(peer, LANE_EAGER);
	exchange();
	job_barrier();
	finish();
}

void run_openmpi(void)
{
	job_run(JOB_MAX_RANKS, JOB_MAX_RANKS * sizeof(struct card), rank_main);
}
