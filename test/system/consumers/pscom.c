/* ParaStation's pscom4dapl: RDMA writes into a ring whose slots the receiver polls. */
#include <string.h>
#include <unistd.h>

#include "test/system/consumers/scenarios.h"
#include "test/system/consumers/support.h"
#include "tools/lib/pattern.h"

enum {
	MAX_ADAPTERS = 64,
	LISTEN_TRIES = 100,
	SLOTS = 16,
	SLOT_SIZE = 16384,
	EVD_LENGTH = SLOTS,
	LAPS = 2,
	RENDEZVOUS_SIZE = 32768,
	/* Cookies beside the slots' numbers. */
	THE_CREDIT = SLOTS,
	THE_READ
};

/* A message is written so that it ends where the slot does. */
struct slot {
	uint8_t payload[SLOT_SIZE - 2 * sizeof(uint32_t)];
	uint32_t size;
	uint32_t lap; /* from 1: the word that is polled */
};

struct buffers {
	struct slot out[SLOTS], in[SLOTS];
	uint32_t laps_read_here, laps_read_there;
	uint8_t offered[RENDEZVOUS_SIZE], fetched[RENDEZVOUS_SIZE];
};

/* The private data of both connect and accept. */
struct introduction {
	struct window window;
	uint64_t rank;
	uint64_t seal;
};

struct card {
	union passed_address address;
	DAT_CONN_QUAL qualifier;
};

static const uint64_t SEAL = 0x0123456789abcdefU;

static struct connection {
	DAT_EP_HANDLE ep;
	DAT_EVD_HANDLE dto_evd, connection_evd;
	struct buffer region;
	struct buffers *buffers;
	struct window theirs;
} connections[JOB_MAX_RANKS];

static struct adapter adapter;
static DAT_EVD_HANDLE request_evd;
static struct card *cards;

static void open_first_that_works(void)
{
	static DAT_PROVIDER_INFO infos[MAX_ADAPTERS];
	int count = list_adapters(infos, MAX_ADAPTERS), i = 0;

	while (i < count &&
	       dat_ia_open(infos[i].ia_name, EVD_LENGTH, &adapter.async_evd, &adapter.ia))
		i++;
	CHECK(i < count && strcmp(infos[i].ia_name, job.adapter) == 0);
	adapter_prepare(&adapter);
}

/* Every rank starts from the same pid, as in containers, so all but one find that port in use. */
static void listen_on_pid(void)
{
	struct card *card = &cards[job.rank];
	DAT_PSP_HANDLE psp;

	request_evd = evd_create(&adapter, EVD_LENGTH, DAT_EVD_CR_FLAG);
	card->address = pass_address(adapter.limits.ia_address_ptr);
	for (int tries = 0;; tries++) {
		CHECK(tries < LISTEN_TRIES);
		card->qualifier = (DAT_CONN_QUAL)getppid() + (DAT_CONN_QUAL)tries;
		DAT_RETURN status = dat_psp_create(adapter.ia, card->qualifier, request_evd,
						   DAT_PSP_CONSUMER_FLAG, &psp);

		if (status == DAT_SUCCESS)
			return;
		REFUSED(status, DAT_CONN_QUAL_IN_USE);
	}
}

static struct introduction prepare_connection(int peer)
{
	struct connection *to = &connections[peer];

	to->dto_evd = evd_create(&adapter, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	to->connection_evd = evd_create(&adapter, EVD_LENGTH, DAT_EVD_CONNECTION_FLAG);
	MUST(dat_ep_create(adapter.ia, adapter.pz, to->dto_evd, to->dto_evd, to->connection_evd,
			   NULL, &to->ep));
	to->region = region_create(&adapter, sizeof(struct buffers));
	to->buffers = (struct buffers *)to->region.bytes;
	pattern_fill(to->buffers->offered, 0, RENDEZVOUS_SIZE, message_seed(job.rank, peer, 0));
	return (struct introduction){ window_of(&to->region), (uint64_t)job.rank, SEAL };
}

/* pscom reads the private data through a cast. Returns the sender's rank. */
static int take_introduction(const void *data, DAT_COUNT size)
{
	const struct introduction *theirs = data;

	CHECK(size >= (DAT_COUNT)sizeof(*theirs) &&
	      (uintptr_t)data % _Alignof(struct introduction) == 0);
	CHECK(theirs->seal == SEAL && theirs->rank < (uint64_t)job.size);
	connections[theirs->rank].theirs = theirs->window;
	return (int)theirs->rank;
}

static void connect_to(int peer)
{
	struct introduction ours = prepare_connection(peer);
	DAT_CONNECTION_EVENT_DATA answer;

	MUST(dat_ep_connect(connections[peer].ep, &cards[peer].address.bare, cards[peer].qualifier,
			    DAT_TIMEOUT_INFINITE, sizeof(ours), &ours, DAT_QOS_BEST_EFFORT,
			    DAT_CONNECT_DEFAULT_FLAG));
	answer = await_event(connections[peer].connection_evd, DAT_CONNECTION_EVENT_ESTABLISHED)
			 .event_data.connect_event_data;
	CHECK(take_introduction(answer.private_data, answer.private_data_size) == peer);
}

static void accept_one(void)
{
	DAT_EVENT event = await_event(request_evd, DAT_CONNECTION_REQUEST_EVENT);
	DAT_CR_HANDLE cr = event.event_data.cr_arrival_event_data.cr_handle;
	DAT_CR_PARAM param;

	MUST(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	int peer = take_introduction(param.private_data, param.private_data_size);
	struct introduction ours = prepare_connection(peer);

	MUST(dat_cr_accept(cr, connections[peer].ep, sizeof(ours), &ours));
	await_event(connections[peer].connection_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
}

static size_t size_of_message(unsigned int lap, unsigned int slot)
{
	return slot == lap ? sizeof(((struct slot *)0)->payload)
			   : 1 + (lap * 331 + slot * 97) % 1500;
}

static uint8_t *message_in(struct slot *slot, size_t size)
{
	return slot->payload + sizeof(slot->payload) - size;
}

static void await_word(const uint32_t *word, uint32_t value, const char *what)
{
	while (__atomic_load_n(word, __ATOMIC_ACQUIRE) < value)
		job_poll(what);
}

/* Fills the ring, so that all 16 writes are outstanding. */
static void write_lap(int peer, unsigned int lap)
{
	struct connection *to = &connections[peer];

	await_word(&to->buffers->laps_read_there, lap - 1, "room in a ring");
	for (unsigned int i = 0; i < SLOTS; i++) {
		struct slot *slot = &to->buffers->out[i];
		size_t size = size_of_message(lap, i);
		uint8_t *start = message_in(slot, size);
		size_t skipped = (size_t)(start - slot->payload), length = SLOT_SIZE - skipped;
		size_t target = offsetof(struct buffers, in) + i * sizeof(*slot) + skipped;

		marked_fill(start, size, message_seed(job.rank, peer, lap * SLOTS + i));
		slot->size = (uint32_t)size;
		slot->lap = lap;
		post_write(to->ep, local_segment(&to->region, start, length),
			   remote_segment(to->theirs, target, length), i);
	}
}

static void reap(const struct connection *connection, uint64_t id)
{
	CHECK(completion_of(poll_event(connection->dto_evd)).user_cookie.as_64 == id);
}

static void read_slot(int peer, unsigned int lap, unsigned int number)
{
	struct slot *slot = &connections[peer].buffers->in[number];
	size_t size = size_of_message(lap, number);
	uint64_t seed = message_seed(peer, job.rank, lap * SLOTS + number);

	await_word(&slot->lap, lap, "a slot's last word");
	if (is_tcp(&adapter))
		message_check(message_in(slot, size), size - 1, seed);
	else
		await_word(&slot->size, 1, "a slot's size");
	marked_await(message_in(slot, size), size, seed, is_tcp(&adapter));
	CHECK(slot->lap == lap && slot->size == size);
	slot->size = 0;
}

static void read_lap(int peer, unsigned int lap)
{
	struct connection *from = &connections[peer];
	uint32_t *credit = &from->buffers->laps_read_here;

	for (unsigned int i = 0; i < SLOTS; i++)
		read_slot(peer, lap, i);
	for (unsigned int i = 0; i < SLOTS; i++)
		reap(from, i);
	*credit = lap;
	post_write(from->ep, local_segment(&from->region, credit, sizeof(*credit)),
		   remote_segment(from->theirs, offsetof(struct buffers, laps_read_there),
				  sizeof(*credit)),
		   THE_CREDIT);
	reap(from, THE_CREDIT);
}

static void rendezvous(int peer)
{
	struct connection *from = &connections[peer];

	post_read(from->ep, local_segment(&from->region, from->buffers->fetched, RENDEZVOUS_SIZE),
		  remote_segment(from->theirs, offsetof(struct buffers, offered), RENDEZVOUS_SIZE),
		  THE_READ);
	reap(from, THE_READ);
	message_check(from->buffers->fetched, RENDEZVOUS_SIZE, message_seed(peer, job.rank, 0));
}

static void hang_up(const struct connection *connection)
{
	MUST(dat_ep_disconnect(connection->ep, DAT_CLOSE_ABRUPT_FLAG));
	await_event(connection->connection_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	MUST(dat_ep_free(connection->ep));
	region_free(&connection->region);
	MUST(dat_evd_free(connection->dto_evd));
	MUST(dat_evd_free(connection->connection_evd));
}

/* pscom asserts that these codes have names, and reopens with the closed adapter's EVD. */
static void make_its_mistakes(void)
{
	const char *major, *minor;

	for (DAT_RETURN status = DAT_DTO_ERR_FLUSHED; status <= DAT_RMR_OPERATION_FAILED; status++)
		MUST(dat_strerror(status, &major, &minor));
	REFUSED(dat_ia_open(job.adapter, EVD_LENGTH, &adapter.async_evd, &adapter.ia),
		DAT_INVALID_HANDLE);
}

static void rank_main(void)
{
	cards = job.board;
	open_first_that_works();
	listen_on_pid();
	job_barrier();
	for (int peer = 0; peer < job.rank; peer++)
		connect_to(peer);
	for (int peer = job.rank + 1; peer < job.size; peer++)
		accept_one();
	for (unsigned int lap = 1; lap <= LAPS; lap++) {
		for_each_peer(peer)
			write_lap(peer, lap);
		for_each_peer(peer)
			read_lap(peer, lap);
	}
	for_each_peer(peer)
		rendezvous(peer);
	job_barrier();
	for_each_peer(peer)
		hang_up(&connections[peer]);
	MUST(dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
	make_its_mistakes();
}

void run_pscom(void)
{
	job_run(JOB_MAX_RANKS, JOB_MAX_RANKS * sizeof(struct card), rank_main);
}
