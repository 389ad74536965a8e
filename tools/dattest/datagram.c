/* Datagram endpoints: their look-ups, and the handles that those give. */
#define TOPIC "datagram"
#include "datagram.h"

enum {
	THREADS = 4,
	ROUNDS = 25,
};

static void expect_data(struct outcome outcome, const char *text)
{
	ck_assert_int_eq(outcome.shown.private_data_size, (int)strlen(text));
	ck_assert_mem_eq(outcome.shown.private_data, text, strlen(text));
}

static DAT_RETURN free_context(const struct end *end, struct outcome outcome)
{
	return dat_ib_ud_cm_free(end->ep, outcome.extension.context.as_ptr);
}

static void expect_refused_handle(const struct end *end, DAT_IB_ADDR_HANDLE handle)
{
	struct buffer source = make_buffer(8);

	FAILS(post_datagram(end, all_of(&source), handle, 0), DAT_INVALID_HANDLE);
	FAILS(dat_ib_ud_ah_free(end->ep, &handle), DAT_INVALID_HANDLE);
	expect_empty(end->request);
}

CASE(message_size_above_the_mtu_is_refused)
{
	DAT_EP_ATTR attr = datagram_attr();
	struct end end = make_evds();

	attr.max_message_size++;
	FAILS(create_ep(&end, &attr), DAT_INVALID_PARAMETER);
}

CASE(lookup_gives_each_side_a_handle)
{
	struct link link = make_link();

	pass_datagram(&link.pair.active, link.to_passive, &link.pair.passive);
	pass_datagram(&link.pair.passive, link.to_active, &link.pair.active);
	expect_state(&link.pair.active, DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
	expect_state(&link.pair.passive, DAT_EP_STATE_COMPLETION_PENDING);
	expect_empty(link.pair.active.connect);
	expect_empty(link.pair.passive.connect);
}

CASE(each_event_keeps_its_own_private_data)
{
	static char *const requests[] = { "first request", "2nd" },
			   *answers[] = { "a", "a long one" };
	struct pair pair = make_datagram_pair();
	struct outcome active[2], passive[2];

	for (int i = 0; i < 2; i++) {
		OK(connect_with(&pair.active, pair.listener.qual, DAT_TIMEOUT_INFINITE,
				(DAT_COUNT)strlen(requests[i]), requests[i]));
		DAT_CR_HANDLE cr = next_lookup(&pair.listener);

		ck_assert_int_eq(query_cr(cr).private_data_size, (int)strlen(requests[i]));
		OK(dat_cr_accept(cr, pair.passive.ep, (DAT_COUNT)strlen(answers[i]), answers[i]));
		active[i] = expect_handle(&pair.active, DAT_IB_UD_REMOTE_AH);
		passive[i] = expect_handle(&pair.passive, DAT_IB_UD_PASSIVE_REMOTE_AH);
	}
	for (int i = 0; i < 2; i++) {
		expect_data(active[i], answers[i]);
		expect_data(passive[i], requests[i]);
	}
}

CASE(largest_private_data_arrives_whole)
{
	struct pair pair = make_datagram_pair();
	DAT_COUNT size = adapter.provider.max_private_data_size;
	uint8_t *data = patterned_buffer((size_t)size + 1, 3).bytes;

	FAILS(connect_with(&pair.active, pair.listener.qual, patience(), size + 1, data),
	      DAT_INVALID_PARAMETER);
	OK(connect_with(&pair.active, pair.listener.qual, patience(), size, data));
	OK(dat_cr_accept(next_lookup(&pair.listener), pair.passive.ep, size, data));
	const struct outcome outcomes[] = { expect_handle(&pair.active, DAT_IB_UD_REMOTE_AH),
					    expect_handle(&pair.passive,
							  DAT_IB_UD_PASSIVE_REMOTE_AH) };

	for (int i = 0; i < COUNT_OF(outcomes); i++) {
		ck_assert_int_eq(outcomes[i].shown.private_data_size, size);
		expect_pattern(outcomes[i].shown.private_data, (size_t)size, 3);
	}
}

CASE(endpoint_can_look_itself_up)
{
	struct end end = make_datagram_end();
	struct listener listener = make_listener();
	unsigned int types = 0;

	OK(dat_cr_accept(lookup_from(&end, &listener), end.ep, 0, NULL));
	for (int i = 0; i < 2; i++) {
		DAT_EVENT event = expect_event(end.connect, UD_EVENT(EVENT_ESTABLISHED));

		types |= 1U << extension_of(&event).type;
		pass_datagram(&end, extension_of(&event).remote_ah, &end);
	}
	ck_assert_uint_eq(types, 1U << DAT_IB_UD_REMOTE_AH | 1U << DAT_IB_UD_PASSIVE_REMOTE_AH);
}

CASE(passive_handle_has_an_address_to_call_back)
{
	struct link link = make_link();
	struct pair back = pair_of(link.pair.passive, link.pair.active);

	OK(dat_ep_connect(back.active.ep, (DAT_IA_ADDRESS_PTR)&link.to_active.ia_addr,
			  back.listener.qual, patience(), 0, NULL, DAT_QOS_BEST_EFFORT,
			  DAT_CONNECT_DEFAULT_FLAG));
	ck_assert_uint_eq(accept_lookup(back, next_lookup(&back.listener)).to_passive.qpn,
			  link.to_active.qpn);
}

CASE(reject_carries_its_data_and_spares_the_endpoint)
{
	struct pair pair = make_datagram_pair();

	OK(connect_with(&pair.active, pair.listener.qual, patience(), 9, "a request"));
	OK(dat_cr_reject(next_lookup(&pair.listener), 2, "no"));
	struct outcome outcome =
		expect_outcome(&pair.active, UD_EVENT(REJECT_EVENT), DAT_IB_UD_CONNECT_REJECT);

	expect_data(outcome, "no");
	OK(free_context(&pair.active, outcome));
	pass_datagram(&pair.active, link_pair(pair).to_passive, &pair.passive);
}

CASE(no_listener_spares_the_endpoint)
{
	struct pair pair = make_datagram_pair();

	start_connect(&pair.active, free_qualifier());
	if (adapter_attribute_is(&adapter, "DAT_IB_PROVIDER_NAME", "UCM"))
		expect_outcome(&pair.active, UD_EVENT(REJECT_EVENT), DAT_IB_UD_CONNECT_REJECT);
	else
		expect_connection(&pair.active, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	pass_datagram(&pair.active, link_pair(pair).to_passive, &pair.passive);
}

CASE(timeout_withdraws_only_its_own_lookup)
{
	struct pair pair = make_datagram_pair();
	DAT_CR_HANDLE patient = lookup_from(&pair.active, &pair.listener);
	struct end late = make_datagram_end();
	DAT_TIMEOUT timeout = patience() / 50;
	uint64_t started = now();

	OK(connect_with(&pair.active, pair.listener.qual, timeout, 0, NULL));
	DAT_CR_HANDLE withdrawn = next_lookup(&pair.listener);

	expect_connection(&pair.active, DAT_CONNECTION_EVENT_TIMED_OUT);
	ck_assert_uint_ge(now() - started, timeout);
	OK(dat_cr_accept(withdrawn, late.ep, 0, NULL));
	expect_outcome(&late, UD_EVENT(ERROR_EVENT), DAT_IB_UD_CONNECT_ERROR);
	pass_datagram(&pair.active, accept_lookup(pair, patient).to_passive, &pair.passive);
	expect_quiet(pair.active.connect);
}

CASE(wrong_kind_of_endpoint_cannot_accept)
{
	struct pair datagrams = make_datagram_pair(), connected = make_pair();
	DAT_CR_HANDLE lookup = lookup_from(&datagrams.active, &datagrams.listener);
	DAT_CR_HANDLE request = request_from(&connected.active, &connected.listener);

	FAILS(dat_cr_accept(lookup, connected.passive.ep, 0, NULL), DAT_INVALID_HANDLE);
	FAILS(dat_cr_accept(request, datagrams.passive.ep, 0, NULL), DAT_INVALID_HANDLE);
	accept_request(&connected, request);
	pass_datagram(&datagrams.active, accept_lookup(datagrams, lookup).to_passive,
		      &datagrams.passive);
}

CASE(provider_makes_a_datagram_endpoint_for_a_lookup)
{
	struct end caller = make_datagram_end();
	struct listener listener = listen_on(make_evd(DAT_EVD_CR_FLAG), DAT_PSP_PROVIDER_FLAG);
	DAT_CR_HANDLE cr = lookup_from(&caller, &listener);
	struct end made = adopt_ep(query_cr(cr).local_ep_handle);

	OK(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
	pass_datagram(&caller, expect_handle(&caller, DAT_IB_UD_REMOTE_AH).extension.remote_ah,
		      &made);
}

CASE(disconnect_does_nothing)
{
	struct link link = make_link();

	OK(dat_ep_disconnect(link.pair.active.ep, DAT_CLOSE_ABRUPT_FLAG));
	OK(dat_ep_disconnect(link.pair.passive.ep, DAT_CLOSE_GRACEFUL_FLAG));
	pass_datagram(&link.pair.active, link.to_passive, &link.pair.passive);
	expect_empty(link.pair.active.connect);
	expect_empty(link.pair.passive.connect);
}

CASE(free_ends_each_unfinished_lookup)
{
	struct pair pair = make_datagram_pair();

	lookup_from(&pair.active, &pair.listener);
	lookup_from(&pair.active, &pair.listener);
	OK(dat_ep_free(pair.active.ep));
	expect_connection(&pair.active, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_connection(&pair.active, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_quiet(pair.active.connect);
}

/* ---- Handles ---- */

CASE(context_is_freed_once_and_its_handle_lives_on)
{
	struct pair pair = make_datagram_pair();

	OK(dat_cr_accept(lookup_from(&pair.active, &pair.listener), pair.passive.ep, 0, NULL));
	struct outcome outcome = expect_handle(&pair.active, DAT_IB_UD_REMOTE_AH);

	FAILS(free_context(&pair.passive, outcome), DAT_INVALID_HANDLE);
	OK(free_context(&pair.active, outcome));
	FAILS(free_context(&pair.active, outcome), DAT_INVALID_HANDLE);
	FAILS(dat_ib_ud_cm_free(pair.active.ep, NULL), DAT_INVALID_HANDLE);
	pass_datagram(&pair.active, outcome.extension.remote_ah, &pair.passive);
}

CASE(freed_handle_is_stale_and_its_twin_is_not)
{
	struct link link = make_link(), twin = link_pair(link.pair);

	OK(dat_ib_ud_ah_free(link.pair.active.ep, &link.to_passive));
	link_pair(link.pair); /* which may reuse its memory */
	expect_refused_handle(&link.pair.active, link.to_passive);
	pass_datagram(&link.pair.active, twin.to_passive, &link.pair.passive);
}

CASE(made_up_handle_is_refused)
{
	struct link link = make_link();
	void *const values[] = { NULL, (void *)8, &link, link.pair.active.ep };

	for (int i = 0; i < COUNT_OF(values); i++) {
		DAT_IB_ADDR_HANDLE handle = link.to_passive;

		handle.ah = values[i];
		expect_refused_handle(&link.pair.active, handle);
	}
	FAILS(dat_ib_post_send_ud(link.pair.active.ep, 0, NULL, NULL, cookie_of(0), 0),
	      DAT_INVALID_PARAMETER);
	FAILS(dat_ib_ud_ah_free(link.pair.active.ep, NULL), DAT_INVALID_PARAMETER);
}

CASE(handle_of_another_pz_or_adapter_is_refused)
{
	struct link link = make_link();
	struct adapter first = adapter;

	adapter.pz = make_pz();
	struct link in_other_pz = make_link();

	expect_refused_handle(&in_other_pz.pair.active, link.to_passive);
	open_adapter();
	struct link on_other_adapter = make_link();

	expect_refused_handle(&on_other_adapter.pair.active, link.to_passive);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	adapter = first;
	pass_datagram(&link.pair.active, link.to_passive, &link.pair.passive);
}

CASE(handle_serves_its_pz_until_its_endpoint_is_freed)
{
	struct link link = make_link();
	struct end other = make_datagram_end();

	pass_datagram(&other, link.to_passive, &link.pair.passive);
	OK(dat_ep_free(link.pair.active.ep));
	expect_refused_handle(&other, link.to_passive);
}

CASE(handle_can_be_freed_under_its_sends)
{
	struct link link = make_link();
	size_t mtu = datagram_mtu();
	struct buffer source = patterned_buffer(mtu, 1), target = make_buffer(HEADER + mtu);

	for (int i = 0; i < DEPTH; i++)
		OK(post_recv(&link.pair.passive, all_of(&target), i));
	for (int i = 0; i < DEPTH; i++)
		OK(post_datagram(&link.pair.active, all_of(&source), link.to_passive, i));
	OK(dat_ib_ud_ah_free(link.pair.active.ep, &link.to_passive));
	for (int i = 0; i < DEPTH; i++) {
		expect_sent(&link.pair.active, i, mtu);
		expect_received(&link.pair.passive, i, mtu);
	}
}

CASE(lookups_leave_no_descriptor_behind)
{
	struct link link = make_link();
	int descriptors = usage_descriptors();
	uint64_t started = now();

	for (int i = 0; i < ROUNDS; i++)
		link_pair(link.pair);
	while (usage_descriptors() > descriptors)
		keep_trying(started, "the look-ups' descriptors to be closed");
}

/* ---- Threads ---- */

/* Each thread sends with its neighbour's latest handle, which that thread may be freeing. */
static struct sharer {
	struct pair pair;
	struct buffer source;
	struct sharer *neighbour;
	pthread_mutex_t lock;
	DAT_IB_ADDR_HANDLE latest;
} sharers[THREADS];

static void send_with_neighbours_handle(struct sharer *self)
{
	pthread_mutex_lock(&self->neighbour->lock);
	DAT_IB_ADDR_HANDLE handle = self->neighbour->latest;
	pthread_mutex_unlock(&self->neighbour->lock);
	DAT_RETURN posted = post_datagram(&self->pair.active, all_of(&self->source), handle, 0);

	if (posted == DAT_SUCCESS)
		expect_sent(&self->pair.active, 0, self->source.size);
	else
		FAILS(posted, DAT_INVALID_HANDLE);
}

static void *share_handles(void *argument)
{
	struct sharer *self = argument;

	for (int round = 0; round < ROUNDS; round++) {
		struct link link = link_pair(self->pair);

		pthread_mutex_lock(&self->lock);
		self->latest = link.to_passive;
		pthread_mutex_unlock(&self->lock);
		for (int i = 0; i < THREADS; i++)
			send_with_neighbours_handle(self);
		OK(post_datagram(&self->pair.active, all_of(&self->source), link.to_passive, 1));
		OK(dat_ib_ud_ah_free(self->pair.active.ep, &link.to_passive));
		expect_sent(&self->pair.active, 1, self->source.size);
	}
	return NULL;
}

CASE(threads_look_up_use_and_free_handles)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		sharers[i] = (struct sharer){ .pair = make_datagram_pair(),
					      .source = make_buffer(100),
					      .neighbour = &sharers[(i + 1) % THREADS],
					      .lock = PTHREAD_MUTEX_INITIALIZER };
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(share_handles, &sharers[i]);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
}

static DAT_IB_ADDR_HANDLE contested[ROUNDS];
static atomic_int successful_frees;

static void *free_all_handles(void *ep)
{
	for (int i = 0; i < ROUNDS; i++) {
		DAT_RETURN freed = dat_ib_ud_ah_free(ep, &contested[i]);

		if (freed == DAT_SUCCESS)
			successful_frees++;
		else
			FAILS(freed, DAT_INVALID_HANDLE);
	}
	return NULL;
}

CASE(of_racing_frees_exactly_one_succeeds)
{
	struct pair pair = make_datagram_pair();
	pthread_t threads[THREADS];

	for (int i = 0; i < ROUNDS; i++)
		contested[i] = link_pair(pair).to_passive;
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(free_all_handles, pair.active.ep);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	ck_assert_int_eq(successful_frees, ROUNDS);
}
