/* Who moves the data, and what a program that polls its memory sees. */
#include <linux/sockios.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/socket.h"
#include "test/unit/tcp/rig.h"

static void drive_until_done(struct ep *ep, struct inbox *inbox)
{
	while (inbox->added == inbox->taken)
		rig_drive(ep->cq);
	rig_expect(inbox, DAT_DTO_SUCCESS);
}

static void poll_until_the_thread_stands_by(void)
{
	struct memory *source = rig_pattern(8);
	struct memory *sink = rig_memory(8, RIG_RIGHTS);

	do {
		rig_receive(b, sink);
		rig_transfer(a, TRANSPORT_SEND, source, NULL);
		rig_drive(a->cq);
		drive_until_done(b, &b->receives);
		drive_until_done(a, &a->requests);
	} while (rig.adapter->progress.state != PROGRESS_STANDING_BY);
}

/* With no tick to fall back on, the thread does only what it is woken for. */
static void stand_by_for_good(void)
{
	struct progress *progress = &rig.adapter->progress;

	progress->tick = 3600 * NS_PER_S;
	do {
		poll_until_the_thread_stands_by();
		rig_sleep(10);
	} while (poll(&(struct pollfd){ progress->bell, POLLIN, 0 }, 1, 0) ||
		 progress->state != PROGRESS_STANDING_BY);
}

static void hold_batches_for_good(void)
{
	rig.adapter->progress.longest_batch = 3600 * NS_PER_S;
}

static long context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

GROUP("driving", rig_open, rig_close);

TEST(an_idle_adapter_uses_no_cpu)
{
	join(NULL);
	poll_until_the_thread_stands_by();
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(8), NULL); /* it stays parked */
	AWAIT(rig.adapter->progress.state == PROGRESS_WATCHING);
	rig_sleep(100);
	long switches = context_switches();
	double used = usage_cpu_seconds();

	rig_sleep(500);
	ck_assert_double_lt(usage_cpu_seconds() - used, 0.02);
	ck_assert_int_lt(context_switches() - switches, 20);
}

TEST(data_still_moves_when_the_polling_stops)
{
	join(NULL);
	poll_until_the_thread_stands_by();
	rig_exchange(a, b);
}

TEST(a_caller_that_goes_to_sleep_recalls_the_thread)
{
	join(NULL);
	stand_by_for_good();
	ck_assert_int_eq(transport_cq_arm(a->cq, false), -1);
	rig_exchange(a, b);
}

TEST(input_wakes_the_sleeper_that_is_lent_the_sockets)
{
	join(NULL);
	stand_by_for_good();
	struct pollfd lent = { transport_cq_arm(b->cq, true), POLLIN, 0 };

	rig_transfer(a, TRANSPORT_SEND, rig_pattern(8), NULL);
	AWAIT(poll(&lent, 1, 0) == 1);
	transport_cq_disarm(b->cq, true);
}

LOOP_TEST(one_sleeper_is_lent_the_sockets, 0, 2)
{
	join(NULL);
	if (_i)
		poll_until_the_thread_stands_by();
	int descriptor = transport_cq_arm(a->cq, true);

	ck_assert_int_ge(descriptor, 0);
	ck_assert_int_eq(transport_cq_arm(b->cq, true), -1);
	AWAIT(poll(&(struct pollfd){ descriptor, POLLIN, 0 }, 1, 0) == 0);
	transport_cq_disarm(a->cq, false);
	ck_assert_int_eq(transport_cq_arm(b->cq, true), descriptor);
	transport_cq_disarm(b->cq, true);
	rig_drive(b->cq);
	rig_drive(NULL);
	rig_exchange(a, b);
}

/* Small messages are copied as they are posted, so one buffer serves them all. */
LOOP_TEST(a_burst_arrives_whole_and_in_order, 0, 2)
{
	enum {
		COUNT = 203
	};
	struct memory *source = rig_memory(1, RIG_RIGHTS);
	struct ep *sender = rig_ep(NULL);

	join(NULL);
	peer_join(sender, PEER_TAKES_ACKS);
	peer_expect(WIRE_ACK);
	stand_by_for_good();
	hold_batches_for_good();
	for (int i = 0; i < COUNT; i++) {
		source->bytes[0] = i;
		rig_transfer(sender, TRANSPORT_SEND, source, NULL);
	}
	ck_assert(sender->transport->tx.is_batching);
	if (_i)
		rig_disconnect(sender, false);
	else
		transport_idle(rig.adapter, true);
	for (int i = 0; i < COUNT; i++) {
		peer_expect(WIRE_SEND);
		ck_assert_int_eq(peer.payload[0], i);
	}
}

static uintptr_t *last_word(const struct memory *memory)
{
	return (uintptr_t *)(void *)(memory->bytes + memory->size) - 1;
}

/* As middleware does: wait for the last word, clear it at once, and trust all before it. */
LOOP_TEST(the_last_byte_comes_last_and_once, 0, 12)
{
	static const uint32_t sizes[] = { 8, 104, 1000, 4096, 65480, 300000 };
	uint32_t size = sizes[_i / 2];
	struct memory *source = rig_memory(size, RIG_RIGHTS);
	struct memory *sink = rig_memory(size, RIG_RIGHTS);
	uintptr_t *flag = last_word(sink);
	bool is_send = _i % 2;

	join(NULL);
	for (unsigned int round = 1; round <= 100; round++) {
		memset(source->bytes, (int)round, size);
		if (is_send)
			rig_receive(b, sink);
		rig_transfer(a, is_send ? TRANSPORT_SEND : TRANSPORT_WRITE, source, sink);
		for (unsigned int spins = 1; !__atomic_load_n(flag, __ATOMIC_ACQUIRE); spins++)
			if (spins % 65536 == 0)
				sched_yield();
		uintptr_t seen = __atomic_exchange_n(flag, 0, __ATOMIC_ACQ_REL);

		for (uintptr_t *word = flag; word > (uintptr_t *)(void *)sink->bytes;)
			if (*--word != seen)
				ck_abort_msg("the word %td before the last was late", flag - word);
		rig_drive(b->cq);
		ck_assert(seen == *last_word(source) && b->receives.added == (is_send ? round : 0));
		rig_expect(&a->requests, DAT_DTO_SUCCESS);
		ck_assert_uint_eq(__atomic_load_n(flag, __ATOMIC_ACQUIRE), 0);
	}
}

TEST(the_tail_waits_for_the_end_of_its_frame)
{
	struct memory *sink = rig_memory(1000, RIG_RIGHTS);
	struct wire_header header = {
		(uintptr_t)sink->bytes, sink->key, 0, 1000, WIRE_WRITE, true
	};

	a = rig_ep(NULL);
	peer_join(a, 0);
	size_t size = peer_compose(&header, NULL);

	peer_say(peer.fd, peer.bytes, size - 1);
	rig_sleep(100);
	for (size_t i = 0; i < 64 / sizeof(uintptr_t); i++)
		ck_assert(!__atomic_load_n(last_word(sink) - i, __ATOMIC_RELAXED));
	peer_say(peer.fd, peer.bytes + size - 1, 1);
	AWAIT(__atomic_load_n(last_word(sink), __ATOMIC_ACQUIRE));
	ck_assert(!memchr(sink->bytes, 0, 1000));
}

static void *poll_for_b(void *unused)
{
	rig_drive(b->cq);
	return unused;
}

/* A claim lapses after the data thread's next round, so each try makes it afresh. */
static bool b_is_left_to_its_poller(void)
{
	pthread_t other;

	ck_assert_int_eq(pthread_create(&other, NULL, poll_for_b, NULL), 0);
	pthread_join(other, NULL);
	return !poller_may_serve(b->transport);
}

TEST(a_poller_leaves_alone_what_another_thread_polls_for)
{
	join(NULL);
	rig_exchange(a, b);
	AWAIT(b_is_left_to_its_poller());
	ck_assert(poller_may_serve(a->transport));
	AWAIT((rig_exchange(a, b), poller_may_serve(b->transport)));
	AWAIT(b_is_left_to_its_poller());
	rig_drive(b->cq);
	ck_assert(poller_may_serve(b->transport));
}

static struct ep *post_a_batch(uint32_t size)
{
	struct ep *sender = rig_ep(NULL);
	struct memory *source = rig_pattern(size);

	join(NULL);
	peer_join(sender, PEER_TAKES_ACKS);
	peer_expect(WIRE_ACK);
	stand_by_for_good();
	for (int i = 0; i < 2 * CONN_PROMPT_POSTS; i++)
		rig_transfer(sender, TRANSPORT_WRITE, source, source);
	for (int i = 0; i < CONN_PROMPT_POSTS; i++)
		peer_expect(WIRE_WRITE);
	return sender;
}

LOOP_TEST(a_batch_goes_when_the_confirmation_comes, 0, 2)
{
	hold_batches_for_good();
	struct ep *sender = post_a_batch(_i ? 8 : 8192);

	ck_assert(!peer_has_input(peer.fd, 0));
	peer_ack(peer.heard, 0);
	AWAIT((conn_lock_and_serve(sender->transport, EPOLLIN), peer_has_input(peer.fd, 0)));
	for (int i = 0; i < CONN_PROMPT_POSTS; i++)
		peer_expect(WIRE_WRITE);
}

/* Only the alarm can send it. */
TEST(a_batch_goes_with_no_confirmation_and_no_call)
{
	post_a_batch(8);
	for (int i = 0; i < CONN_PROMPT_POSTS; i++)
		peer_expect(WIRE_WRITE);
}

static void trade_a_write(struct ep *from, struct ep *to, struct memory *memory)
{
	rig_transfer(from, TRANSPORT_WRITE, memory, rig_memory(8, RIG_RIGHTS));
	rig_drive(to->cq);
}

/* After so many answers, both paths hold a confirmation back for the next one. */
TEST(a_write_that_is_not_answered_still_completes)
{
	struct memory *memory = rig_pattern(8);

	join(NULL);
	stand_by_for_good();
	for (int i = 0; i < 4 * LEAST_STREAK; i++) {
		trade_a_write(a, b, memory);
		trade_a_write(b, a, memory);
	}
	for (int i = 0; i < 1000; i++) /* long enough to answer any bell */
		rig_drive(a->cq);
	trade_a_write(a, b, memory);
	for (int i = 0; i <= 4 * LEAST_STREAK; i++)
		drive_until_done(a, &a->requests);
}

/* A poll would serve the other end too. */
static void serve_until_done(struct ep *ep, struct inbox *inbox)
{
	while (inbox->added == inbox->taken)
		conn_lock_and_serve(ep->transport, EPOLLIN);
	rig_expect(inbox, DAT_DTO_SUCCESS);
}

/* It needs the grant that `b` has already given, since `a` makes no further call. */
static void send_more_than_the_window(void)
{
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(CONN_WINDOW + 1), NULL);
	serve_until_done(b, &b->receives);
}

TEST(a_grant_counts_though_a_reply_brought_its_ack)
{
	struct memory *memory = rig_memory(CONN_WINDOW + 1, RIG_RIGHTS);

	join(NULL);
	stand_by_for_good();
	rig_receive(b, memory);
	rig_receive(b, memory);
	rig_transfer(a, TRANSPORT_SEND, rig_pattern(8), NULL);
	serve_until_done(b, &b->receives);
	rig_transfer(b, TRANSPORT_WRITE, rig_pattern(8), rig_pattern(8));
	serve_until_done(a, &a->requests);
	send_more_than_the_window();
}

static uint32_t granted_once_polled(struct ep *ep)
{
	conn_lock_and_serve(ep->transport, EPOLLIN);
	return ep->transport->tx.granted - ep->transport->tx.cursor.sends;
}

/* As a caller's first frame does, for the receives that it posted before it connected. */
TEST(a_grant_that_a_probe_brought_is_not_lost)
{
	join(NULL);
	stand_by_for_good();
	rig_receive(b, rig_memory(CONN_WINDOW + 1, RIG_RIGHTS));
	lock_take(&b->transport->lock, RANK_CONNECTION);
	tx_probe(b->transport);
	lock_drop(&b->transport->lock);
	AWAIT(granted_once_polled(a) == 1);
	rig_transfer(a, TRANSPORT_WRITE, rig_pattern(8), rig_pattern(8));
	ck_assert_uint_eq(granted_once_polled(a), 1);
	send_more_than_the_window();
}

/* The most recent connection is not the only one that it looks at. */
TEST(a_poller_that_shares_its_cpu_finds_all_input_before_it_yields)
{
	struct memory *memory = rig_memory(8, RIG_RIGHTS);

	join(NULL);
	stand_by_for_good();
	rig_receive(a, memory);
	rig_transfer(b, TRANSPORT_SEND, rig_pattern(8), NULL);
	AWAIT(a->transport->polled_place ||
	      a->transport->stream.ops->poll(&a->transport->stream, EPOLLIN));
	b->cq->spin = 0;
	b->cq->sweep_debt = 0;
	a->cq->poller = 0;
	rig_drive(b->cq);
	ck_assert_uint_eq(a->receives.added - a->receives.taken, 1);
}

static bool peer_has_sent_all(void)
{
	int unsent;

	ck_assert_int_eq(ioctl(peer.fd, SIOCOUTQ, &unsent), 0);
	return !unsent;
}

/* They take more reads than one turn allows. */
TEST(all_messages_that_have_arrived_are_placed_before_their_memory_is_freed)
{
	enum {
		SIZE = 16 * 1024,
		COUNT = 40
	};
	struct memory *sink = rig_memory(COUNT * SIZE, RIG_RIGHTS);
	struct ep *target = rig_ep(NULL);

	join(NULL);
	peer_join(target, 0);
	/* Unlike SO_RCVBUF, this grows the socket's buffer past rmem_max. */
	socket_set_option(target->transport->stream.socket, SOL_SOCKET, SO_RCVLOWAT,
			  2 * sink->size);
	socket_set_option(target->transport->stream.socket, SOL_SOCKET, SO_RCVLOWAT, 1);
	stand_by_for_good();
	for (size_t offset = 0; offset < sink->size; offset += SIZE)
		peer_send(&(struct wire_header){ (uintptr_t)sink->bytes + offset, sink->key, 0,
						 SIZE, WIRE_WRITE, true },
			  NULL);
	AWAIT(peer_has_sent_all());
	ck_assert(rig_is_blank(sink));
	rig_deregister(sink);
	ck_assert(!memchr(sink->bytes, 0, sink->size));
}

TEST(only_a_connections_first_send_pauses_after_its_receive_is_posted)
{
	struct memory *memory = rig_pattern(8);

	join(NULL);
	for (int i = 0; i < 2; i++)
		rig_transfer(a, TRANSPORT_SEND, memory, NULL);
	AWAIT(b->transport->rx.parked != b->transport->rx.last_parked);
	uint64_t posted_at = clock_now();

	rig_receive(b, memory);
	rig_expect(&b->receives, DAT_DTO_SUCCESS);
	ck_assert_uint_ge(clock_now() - posted_at, 640 * NS_PER_US);
	rig_receive(b, memory);
	ck_assert_uint_eq(b->receives.added, 2);
}
