/* Many threads on one adapter, on one endpoint, and on the registry. */
#define TOPIC "threads"
#include "test/system/host/traffic.h"

enum {
	THREADS = 8,
	HALF = THREADS / 2,
	ROUNDS = 6,
	POSTS = 400, /* by each thread */
};

static struct pair pair;
static struct buffer buffer;

/* ---- A connection each ---- */

static void live_many_lives(int number)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct flow flow = make_flow(number % 2);

		connect_pair(&flow.pair);
		while (flow.rounds < ROUNDS)
			make_round(&flow);
		disconnect_pair(&flow.pair);
		free_end(&flow.pair.active);
		free_end(&flow.pair.passive);
		OK(dat_psp_free(flow.pair.listener.sp));
		OK(dat_evd_free(flow.pair.listener.evd));
		OK(dat_lmr_free(flow.source.lmr));
		OK(dat_lmr_free(flow.target.lmr));
	}
}

CASE(each_makes_uses_and_frees_its_own_connections)
{
	run_threads(THREADS, live_many_lives);
	OK(dat_pz_free(adapter.pz));
	close_adapter(DAT_CLOSE_GRACEFUL_FLAG);
}

/* ---- One connection for all. Message n is the number n, and has that cookie. ---- */

enum {
	MESSAGES = HALF * POSTS
};

static DAT_SRQ_HANDLE srq;
static atomic_int sends_done[MESSAGES], receives_done[MESSAGES], arrivals[MESSAGES];
static atomic_int sent, received;

static uint64_t *word(int index)
{
	return (uint64_t *)(void *)buffer.bytes + index;
}

static DAT_LMR_TRIPLET word_segment(int index)
{
	return buffer_segment(&buffer, index * sizeof(uint64_t), sizeof(uint64_t));
}

static DAT_RETURN post_message(bool sends, int n)
{
	DAT_LMR_TRIPLET target = word_segment(MESSAGES + n);

	if (sends)
		return post_send(&pair.active, word_segment(n), n);
	return srq ? dat_srq_post_recv(srq, 1, &target, cookie_of(n))
		   : post_recv(&pair.passive, target, n);
}

static void take_completion(bool sends)
{
	DAT_EVENT event;
	DAT_RETURN taken = dat_evd_dequeue(sends ? pair.active.request : pair.passive.recv, &event);
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event.event_data.dto_completion_event_data;

	if (DAT_GET_TYPE(taken) == DAT_QUEUE_EMPTY)
		return;
	OK(taken);
	EXPECT(done->status == DAT_DTO_SUCCESS && done->user_cookie.as_64 < MESSAGES);
	int n = (int)done->user_cookie.as_64;

	if (sends) {
		sends_done[n]++;
		sent++;
		return;
	}
	EXPECT(*word(MESSAGES + n) < MESSAGES);
	arrivals[*word(MESSAGES + n)]++;
	receives_done[n]++;
	received++;
}

static void post_and_take(int number)
{
	bool sends = number < HALF;
	const atomic_int *done = sends ? &sent : &received;
	int next = number % HALF * POSTS, end = next + POSTS;
	uint64_t started = now();

	for (int seen = 0; seen < MESSAGES; take_completion(sends)) {
		DAT_RETURN posted =
			next < end ? post_message(sends, next) : DAT_INSUFFICIENT_RESOURCES;

		if (posted)
			FAILS(posted, DAT_INSUFFICIENT_RESOURCES);
		next += !posted;
		if (seen != *done)
			started = now();
		else
			keep_trying(started, "a completion");
		seen = *done;
	}
}

static const struct {
	const char *name;
	bool shares;
} receive_queues[] = { { "own_queue", false }, { "srq", true } };

TABLE_CASE(all_post_and_dequeue_on_one_connection, receive_queues)
{
	DAT_EP_ATTR attr = usual_attr();

	need_patient_sends();
	pair = make_pair();
	if (receive_queues[row].shares) {
		srq = make_srq(DEPTH);
		OK(dat_ep_create_with_srq(adapter.ia, adapter.pz, pair.passive.recv,
					  pair.passive.request, pair.passive.connect, srq, &attr,
					  &pair.passive.ep));
	}
	connect_pair(&pair);
	buffer = make_buffer(sizeof(uint64_t) * 2 * MESSAGES);
	for (int n = 0; n < MESSAGES; n++)
		*word(n) = n;
	run_threads(THREADS, post_and_take);
	for (int n = 0; n < MESSAGES; n++)
		EXPECT(sends_done[n] == 1 && receives_done[n] == 1 && arrivals[n] == 1);
	expect_empty(pair.active.request);
	expect_empty(pair.passive.recv);
}

/* ---- An ending in the midst of posts ---- */

static atomic_int posts, completions;
static atomic_bool is_over;

static void await_posts(int count)
{
	for (uint64_t started = now(); posts < count;)
		keep_trying(started, "posts");
}

static DAT_RETURN post_one(int number)
{
	return number % 2 ? post_write(&pair.active, word_segment(0),
				       remote_part(&buffer, sizeof(uint64_t), sizeof(uint64_t)), 0)
			  : post_recv(&pair.active, word_segment(2), 0);
}

static bool count_completion(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;
	bool found = dat_evd_dequeue(evd, &event) == DAT_SUCCESS;

	completions += found;
	return found;
}

/* Threads 0 and 1 end the connection, each from its own side. */
static void post_or_disconnect(int number)
{
	if (number < 2) {
		const struct end *end = number ? &pair.active : &pair.passive;

		await_posts(4 * DEPTH);
		OK(dat_ep_disconnect(end->ep,
				     posts % 2 ? DAT_CLOSE_ABRUPT_FLAG : DAT_CLOSE_GRACEFUL_FLAG));
		expect_any_end(end);
		is_over |= number;
	}
	while (!is_over) {
		DAT_RETURN posted = DAT_GET_TYPE(post_one(number));

		EXPECT(!posted || posted == DAT_INSUFFICIENT_RESOURCES ||
		       posted == DAT_INVALID_STATE);
		posts += !posted;
		if (!count_completion(number % 2 ? pair.active.request : pair.active.recv))
			sched_yield();
	}
}

CASE(posts_that_race_both_disconnects_complete_once)
{
	pair = make_pair();
	buffer = make_buffer(PAGE);
	for (int round = 0; round < ROUNDS; round++) {
		posts = completions = 0;
		is_over = false;
		connect_pair(&pair);
		run_threads(THREADS, post_or_disconnect);
		while (count_completion(pair.active.request) || count_completion(pair.active.recv))
			continue;
		ck_assert_int_eq(completions, posts);
		expect_quiet(pair.active.connect);
		expect_empty(pair.passive.connect);
		OK(dat_ep_reset(pair.active.ep));
		OK(dat_ep_reset(pair.passive.ep));
	}
}

static DAT_RETURN make_call(int number)
{
	DAT_EP_STATE state;
	DAT_EVENT event;
	DAT_COUNT more;

	switch (number) {
	case 1:
	case 2:
		return post_one(number);
	case 3:
		return dat_evd_dequeue(pair.active.request, &event);
	case 4:
		return dat_evd_wait(pair.passive.recv, DAT_TIMEOUT_INFINITE, 1, &event, &more);
	case 5:
		return dat_evd_wait(pair.listener.evd, MILLISECOND, 1, &event, &more);
	case 6:
		return dat_ep_get_status(pair.passive.ep, &state, NULL, NULL);
	default:
		return dat_pz_create(adapter.ia, &event.evd_handle);
	}
}

static void call_or_close(int number)
{
	if (!number) {
		await_posts(4 * DEPTH);
		OK(dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
		is_over = true;
		return;
	}
	while (!is_over) {
		posts += make_call(number) == DAT_SUCCESS && number == 1;
		sched_yield();
	}
	FAILS(make_call(number), DAT_INVALID_HANDLE);
}

BARE_CASE(close_in_the_midst_of_calls_leaves_only_stale_handles)
{
	for (int round = 0; round < ROUNDS; round++) {
		posts = 0;
		is_over = false;
		open_adapter();
		pair = connected_pair();
		buffer = make_buffer(PAGE);
		run_threads(THREADS, call_or_close);
		adapter.ia = DAT_HANDLE_NULL;
	}
}

/* ---- Objects and adapters ---- */

static DAT_HANDLE objects[KINDS];
static atomic_int frees[KINDS];

static void free_each(int number)
{
	(void)number;
	for (int i = 0; i < KINDS; i++) {
		DAT_RETURN freed =
			objects[i] ? free_object(kinds[i].type, objects[i]) : DAT_SUCCESS;

		if (freed)
			FAILS(freed, DAT_INVALID_HANDLE);
		else
			frees[i]++;
	}
}

CASE(only_one_frees_an_object)
{
	for (int i = 0; i < KINDS; i++)
		if (kinds[i].type != DAT_HANDLE_TYPE_IA &&
		    (kinds[i].type != DAT_HANDLE_TYPE_RMR || adapter.limits.max_rmrs))
			objects[i] = make_object(kinds[i].type);
	run_threads(THREADS, free_each);
	for (int i = 0; i < KINDS; i++)
		EXPECT(!objects[i] || frees[i] == 1);
}

static union address first_address;

/* On ucm each open has a queue pair of its own, and the rest of the address is the same. */
static bool is_of_this_adapter(DAT_IA_ADDRESS_PTR address)
{
	struct sockaddr_in6 other;

	if (!is_provider("UCM"))
		return !memcmp(address, &first_address, sizeof(first_address.ipv4));
	memcpy(&other, address, sizeof(other));
	other.sin6_flowinfo = first_address.port.sin6_flowinfo;
	return !memcmp(&other, &first_address.port, sizeof(other));
}

static void open_query_and_close(int number)
{
	for (int round = 0; round < 3 * ROUNDS; round++) {
		DAT_EVD_HANDLE async = number % 4 ? DAT_HANDLE_NULL : DAT_EVD_ASYNC_EXISTS;
		DAT_PROVIDER_INFO info, *list = &info;
		DAT_PROVIDER_ATTR provider;
		DAT_IA_HANDLE ia;
		DAT_PZ_PARAM zone;
		DAT_PZ_HANDLE pz;
		DAT_IA_ATTR attr;
		DAT_COUNT count;

		OK(dat_registry_list_providers(1, &count, &list));
		OK(open_ia(&async, &ia));
		OK(dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, &attr, DAT_PROVIDER_FIELD_ALL,
				&provider));
		EXPECT(is_of_this_adapter(attr.ia_address_ptr));
		OK(dat_pz_create(ia, &pz));
		OK(dat_pz_query(pz, DAT_PZ_FIELD_ALL, &zone));
		EXPECT(zone.ia_handle == ia);
		OK(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	}
}

/* No adapter stays open, so the provider comes and goes too. */
CASE(all_open_query_and_close)
{
	first_address = copy_own_address();
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	int descriptors = usage_descriptors();
	int threads = usage_threads();

	run_threads(THREADS, open_query_and_close);
	ck_assert_int_eq(usage_descriptors(), descriptors);
	for (uint64_t started = now(); usage_threads() > threads;)
		keep_trying(started, "the threads to end");
}
