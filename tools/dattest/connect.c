/* Making and ending connections: each ends with exactly one event. */
#define TOPIC "connect"
#include "fixture.h"

enum {
	SHORT_TIMEOUT = 50 * MILLISECOND
};

static void expect_one_end(const struct end *end, DAT_EVENT_NUMBER number)
{
	expect_end(end, number);
	expect_quiet(end->connect);
}

static void post_receives(const struct end *end, int count)
{
	struct buffer buffer = make_buffer(PAGE);

	for (int i = 0; i < count; i++)
		OK(post_recv(end, all_of(&buffer), i));
}

static void expect_flushed_receives(const struct end *end, int count)
{
	for (int i = 0; i < count; i++)
		expect_status(end->recv, i, DAT_DTO_ERR_FLUSHED);
	expect_empty(end->recv);
}

CASE(both_sides_are_established)
{
	struct pair pair = connected_pair();

	expect_state(&pair.active, DAT_EP_STATE_CONNECTED);
	expect_state(&pair.passive, DAT_EP_STATE_CONNECTED);
	exchange(&pair);
	disconnect_pair(&pair);
	expect_empty(adapter.async_evd);
}

CASE(addresses_and_ports_are_true)
{
	struct pair pair = make_pair();
	DAT_CR_HANDLE cr = request_from(&pair.active, &pair.listener);
	DAT_CR_PARAM request = query_cr(cr);

	expect_own_address(request.remote_ia_address_ptr);
	ck_assert_ptr_null(request.local_ep_handle);
	accept_request(&pair, cr);

	DAT_EP_PARAM active = query_ep(&pair.active), passive = query_ep(&pair.passive);

	expect_own_address(active.local_ia_address_ptr);
	expect_own_address(active.remote_ia_address_ptr);
	expect_own_address(passive.local_ia_address_ptr);
	expect_own_address(passive.remote_ia_address_ptr);
	ck_assert_uint_eq(active.remote_port_qual, pair.listener.qual);
	ck_assert_uint_eq(passive.local_port_qual, pair.listener.qual);
	ck_assert_uint_ne(active.local_port_qual, 0);
	ck_assert_uint_eq(passive.remote_port_qual, active.local_port_qual);
	if (is_provider("SCM") || is_provider("UCM"))
		ck_assert_uint_eq(request.remote_port_qual, 0);
	else
		ck_assert_uint_eq(request.remote_port_qual, active.local_port_qual);
}

CASE(reject_is_the_peers)
{
	struct pair pair = make_pair();

	post_receives(&pair.active, 3);
	OK(dat_cr_reject(request_from(&pair.active, &pair.listener), 0, NULL));
	expect_one_end(&pair.active, DAT_CONNECTION_EVENT_PEER_REJECTED);
	expect_flushed_receives(&pair.active, 3);
	expect_empty(pair.listener.evd);
}

CASE(no_listener_is_not_the_peers_reject)
{
	struct end end = make_end();

	post_receives(&end, 3);
	start_connect(&end, free_qualifier());
	expect_one_end(&end, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	expect_flushed_receives(&end, 3);
}

static const char *if_address_given(int row)
{
	(void)row;
	return settings.has_unreachable ? "" : NULL;
}

/* The suite cannot know an address that is safe to try, so the user has to name one. */
DEFINE_CASE(absent_host_is_unreachable, true, 1, if_address_given)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = settings.unreachable };
	struct end end = make_end();

	post_receives(&end, 3);

	DAT_RETURN connected = dat_ep_connect(end.ep, (DAT_IA_ADDRESS_PTR)&address,
					      free_qualifier(), DAT_TIMEOUT_INFINITE, 0, NULL,
					      DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);

	if (connected != DAT_SUCCESS) {
		FAILS(connected, DAT_INVALID_ADDRESS);
		expect_state(&end, DAT_EP_STATE_UNCONNECTED);
		return;
	}
	expect_one_end(&end, DAT_CONNECTION_EVENT_UNREACHABLE);
	expect_flushed_receives(&end, 3);
}

CASE(unanswered_request_times_out)
{
	struct pair pair = make_pair();
	uint64_t started = now();

	post_receives(&pair.active, 3);
	OK(connect_with(&pair.active, pair.listener.qual, SHORT_TIMEOUT, 0, NULL));
	expect_end(&pair.active, DAT_CONNECTION_EVENT_TIMED_OUT);
	ck_assert(now() - started >= SHORT_TIMEOUT);
	expect_flushed_receives(&pair.active, 3);
	expect_quiet(pair.active.connect);
}

/* Doubles the timeout until the request arrives before it expires. */
static DAT_CR_HANDLE request_with_timeout(struct pair *pair, DAT_TIMEOUT *timeout)
{
	DAT_EVENT event;
	DAT_COUNT more;

	for (*timeout = 2 * SHORT_TIMEOUT; *timeout < patience(); *timeout *= 2) {
		*pair = make_pair();
		OK(connect_with(&pair->active, pair->listener.qual, *timeout, 0, NULL));
		if (dat_evd_wait(pair->listener.evd, *timeout / 4, 1, &event, &more) == DAT_SUCCESS)
			return event.event_data.cr_arrival_event_data.cr_handle;
	}
	ck_abort_msg("no request arrived");
}

/* A late reply and the timer may cross, but the timer must not end a live connection. */
CASE(timeout_stops_once_established)
{
	for (int attempt = 0; attempt < 5; attempt++) {
		struct pair pair;
		DAT_TIMEOUT timeout;
		DAT_CR_HANDLE cr = request_with_timeout(&pair, &timeout);

		OK(dat_cr_accept(cr, pair.passive.ep, 0, NULL));
		if (next_event(pair.active.connect).event_number == DAT_CONNECTION_EVENT_TIMED_OUT)
			continue;
		expect_connection(&pair.passive, DAT_CONNECTION_EVENT_ESTABLISHED);
		usleep(timeout);
		expect_empty(pair.active.connect);
		exchange(&pair);
		return;
	}
	ck_abort_msg("every accepted request timed out");
}

/* The passive side may believe for a moment that it is connected, but must come to an end. */
static void expect_failed_accept(const struct end *end)
{
	DAT_EVENT_NUMBER first = next_event(end->connect).event_number;

	if (first == DAT_CONNECTION_EVENT_ESTABLISHED)
		expect_any_end(end);
	else
		ck_assert_msg(first == DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR,
			      "a late accept got %s", event_name(first));
	expect_state(end, DAT_EP_STATE_DISCONNECTED);
	expect_quiet(end->connect);
}

enum withdrawal {
	BY_TIMEOUT,
	BY_DISCONNECT,
	BY_FREE
};

static const struct {
	const char *name;
} withdrawals[] = { { "timeout" }, { "disconnect" }, { "free" } };

static DAT_CR_HANDLE withdrawn_request(struct pair *pair, enum withdrawal how)
{
	DAT_TIMEOUT timeout;
	DAT_CR_HANDLE cr;

	if (how == BY_TIMEOUT) {
		cr = request_with_timeout(pair, &timeout);
		expect_end(&pair->active, DAT_CONNECTION_EVENT_TIMED_OUT);
		return cr;
	}
	*pair = make_pair();
	cr = request_from(&pair->active, &pair->listener);
	if (how == BY_FREE) {
		DAT_EVENT event;

		/* A freed EP may or may not be told that it is disconnected. */
		OK(dat_ep_free(pair->active.ep));
		if (dat_evd_dequeue(pair->active.connect, &event) == DAT_SUCCESS)
			ck_assert_int_eq(event.event_number, DAT_CONNECTION_EVENT_DISCONNECTED);
	} else {
		OK(dat_ep_disconnect(pair->active.ep, DAT_CLOSE_ABRUPT_FLAG));
		expect_end(&pair->active, DAT_CONNECTION_EVENT_DISCONNECTED);
	}
	return cr;
}

TABLE_CASE(accept_after, withdrawals)
{
	struct pair pair;
	DAT_CR_HANDLE cr = withdrawn_request(&pair, row);

	pause_briefly();
	expect_own_address(query_cr(cr).remote_ia_address_ptr);
	post_receives(&pair.passive, 3);
	OK(dat_cr_accept(cr, pair.passive.ep, 0, NULL));
	expect_failed_accept(&pair.passive);
	expect_flushed_receives(&pair.passive, 3);
	expect_empty(pair.active.connect);
}

TABLE_CASE(reject_after, withdrawals)
{
	struct pair pair;
	DAT_CR_HANDLE cr = withdrawn_request(&pair, row);

	pause_briefly();
	OK(dat_cr_reject(cr, 0, NULL));
	expect_quiet(pair.active.connect);
}

CASE(withdrawal_at_once_ends_once)
{
	struct pair pair = make_pair();

	for (int i = 0; i < 10; i++) {
		start_connect(&pair.active, pair.listener.qual);
		OK(dat_ep_disconnect(pair.active.ep, DAT_CLOSE_ABRUPT_FLAG));
		expect_end(&pair.active, DAT_CONNECTION_EVENT_DISCONNECTED);
		OK(dat_ep_reset(pair.active.ep));
	}
	expect_quiet(pair.active.connect);
}

CASE(timeout_racing_the_accept_ends_once)
{
	for (DAT_TIMEOUT timeout = 50; timeout < 60 * MILLISECOND; timeout *= 3) {
		struct pair pair = make_pair();
		DAT_EVENT event;
		DAT_COUNT more;

		OK(connect_with(&pair.active, pair.listener.qual, timeout, 0, NULL));
		if (dat_evd_wait(pair.listener.evd, timeout, 1, &event, &more) == DAT_SUCCESS)
			OK(dat_cr_accept(event.event_data.cr_arrival_event_data.cr_handle,
					 pair.passive.ep, 0, NULL));
		event = next_event(pair.active.connect);
		if (event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
			expect_connection(&pair.passive, DAT_CONNECTION_EVENT_ESTABLISHED);
		else
			ck_assert_int_eq(event.event_number, DAT_CONNECTION_EVENT_TIMED_OUT);
		expect_quiet(pair.active.connect);
	}
}

CASE(refused_connect_leaves_the_ep_usable)
{
	struct pair pair = make_pair();
	DAT_CONN_QUAL qual = pair.listener.qual;

	FAILS(connect_with(&pair.active, qual, 0, 0, NULL), DAT_INVALID_PARAMETER);
	if (!(adapter.provider.dat_qos_supported & DAT_QOS_PREMIUM))
		FAILS(dat_ep_connect(pair.active.ep, own_address(), qual, patience(), 0, NULL,
				     DAT_QOS_PREMIUM, DAT_CONNECT_DEFAULT_FLAG),
		      DAT_MODEL_NOT_SUPPORTED);
	if (!adapter.provider.supports_multipath)
		FAILS(dat_ep_connect(pair.active.ep, own_address(), qual, patience(), 0, NULL,
				     DAT_QOS_BEST_EFFORT, DAT_CONNECT_MULTIPATH_REQUIRED_FLAG),
		      DAT_MODEL_NOT_SUPPORTED);
	expect_state(&pair.active, DAT_EP_STATE_UNCONNECTED);
	connect_pair(&pair);
}

CASE(dup_connect_reaches_the_same_listener)
{
	struct pair first = connected_pair();
	struct pair second = { make_end(), make_end(), first.listener };
	uint8_t data[32];

	fill_pattern(data, sizeof(data), 1);
	FAILS(dat_ep_dup_connect(second.active.ep, second.passive.ep, patience(), 0, NULL,
				 DAT_QOS_BEST_EFFORT),
	      DAT_INVALID_STATE);
	OK(dat_ep_dup_connect(second.active.ep, first.active.ep, patience(), sizeof(data), data,
			      DAT_QOS_BEST_EFFORT));

	DAT_CR_HANDLE cr = next_request(&first.listener);

	expect_pattern(query_cr(cr).private_data, sizeof(data), 1);
	accept_request(&second, cr);
	exchange(&second);
	exchange(&first);
}

static const struct {
	const char *name;
	DAT_CLOSE_FLAGS flags;
	bool by_passive;
} closings[] = {
	{ "graceful_active", DAT_CLOSE_GRACEFUL_FLAG, false },
	{ "graceful_passive", DAT_CLOSE_GRACEFUL_FLAG, true },
	{ "abrupt_active", DAT_CLOSE_ABRUPT_FLAG, false },
	{ "abrupt_passive", DAT_CLOSE_ABRUPT_FLAG, true },
};

TABLE_CASE(disconnect_flushes_both_sides, closings)
{
	struct pair pair = connected_pair();
	const struct end *near = closings[row].by_passive ? &pair.passive : &pair.active;
	const struct end *far = closings[row].by_passive ? &pair.active : &pair.passive;
	DAT_EVENT event;

	post_receives(near, 5);
	post_receives(far, 5);
	OK(dat_ep_disconnect(near->ep, closings[row].flags));

	/* The caller's receives have been flushed by the time that the call returns. */
	for (int i = 0; i < 5; i++) {
		OK(dat_evd_dequeue(near->recv, &event));
		ck_assert_uint_eq(event.event_data.dto_completion_event_data.user_cookie.as_64, i);
		ck_assert_int_eq(event.event_data.dto_completion_event_data.status,
				 DAT_DTO_ERR_FLUSHED);
	}
	expect_end(near, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_one_end(far, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_flushed_receives(far, 5);
	expect_empty(near->connect);
}

CASE(abrupt_disconnect_allows_a_reset_at_once)
{
	struct pair pair = connected_pair();

	OK(dat_ep_disconnect(pair.active.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_state(&pair.active, DAT_EP_STATE_DISCONNECTED);
	OK(dat_ep_reset(pair.active.ep));
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_DISCONNECTED);
}

static void *close_gracefully(void *end)
{
	OK(dat_ep_disconnect(((struct end *)end)->ep, DAT_CLOSE_GRACEFUL_FLAG));
	return NULL;
}

CASE(crossing_disconnects_end_once_each)
{
	struct pair pair = make_pair();

	for (int round = 0; round < 8; round++) {
		connect_pair(&pair);
		post_receives(&pair.active, 2);
		post_receives(&pair.passive, 2);

		pthread_t other = start_thread(close_gracefully, &pair.passive);

		close_gracefully(&pair.active);
		join_thread(other);
		expect_end(&pair.active, DAT_CONNECTION_EVENT_DISCONNECTED);
		expect_end(&pair.passive, DAT_CONNECTION_EVENT_DISCONNECTED);
		expect_flushed_receives(&pair.active, 2);
		expect_flushed_receives(&pair.passive, 2);
		OK(dat_ep_reset(pair.active.ep));
		OK(dat_ep_reset(pair.passive.ep));
	}
	expect_quiet(pair.active.connect);
	expect_empty(pair.passive.connect);
}

CASE(graceful_disconnect_lets_requests_finish)
{
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(MIB, 1);
	struct buffer targets[] = { make_buffer(MIB), make_buffer(MIB), make_buffer(MIB) };

	OK(post_recv(&pair.passive, all_of(&targets[2]), 0));
	OK(post_write(&pair.active, all_of(&source), remote_all(&targets[0]), 0));
	OK(post_read(&pair.active, all_of(&targets[1]), remote_all(&source), 1));
	OK(post_send(&pair.active, all_of(&source), 2));
	disconnect_pair(&pair);
	expect_done(pair.passive.recv, 0, MIB);
	for (int i = 0; i < COUNT_OF(targets); i++) {
		expect_done(pair.active.request, i, MIB);
		expect_pattern(targets[i].bytes, MIB, 1);
	}
}

CASE(graceful_disconnect_waits_for_a_slow_receiver)
{
	struct pair pair = connected_pair();
	struct backlog backlog = stall_sends(&pair.active);
	struct buffer target = make_buffer(backlog.size);

	OK(dat_ep_disconnect(pair.active.ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_quiet(pair.active.connect);
	for (int i = 0; i < backlog.count; i++)
		OK(post_recv(&pair.passive, all_of(&target), i));
	for (int i = 0; i < backlog.count; i++) {
		expect_done(pair.active.request, i, backlog.size);
		expect_done(pair.passive.recv, i, backlog.size);
	}
	expect_pattern(target.bytes, backlog.size, 0);
	expect_end(&pair.active, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_DISCONNECTED);
}

CASE(graceful_disconnect_waits_until_a_small_send_is_received)
{
	need_patient_sends();
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(8, 1);
	struct buffer target = make_buffer(8);

	OK(post_send(&pair.active, all_of(&source), 1));
	OK(dat_ep_disconnect(pair.active.ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_quiet(pair.active.connect);
	expect_empty(pair.active.request);
	OK(post_recv(&pair.passive, all_of(&target), 2));
	expect_done(pair.passive.recv, 2, 8);
	expect_pattern(target.bytes, 8, 1);
	expect_end(&pair.active, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_done(pair.active.request, 1, 8);
	expect_empty(pair.active.request);
}

CASE(abrupt_disconnect_flushes_requests_in_order)
{
	struct pair pair = connected_pair();
	struct backlog backlog = stall_sends(&pair.active);
	struct buffer marker = make_buffer(PAGE);

	OK(dat_ep_disconnect(pair.active.ep, DAT_CLOSE_ABRUPT_FLAG));
	OK(post_send(&pair.active, all_of(&marker), backlog.count));
	for (int i = 0; i <= backlog.count; i++)
		expect_status(pair.active.request, i, DAT_DTO_ERR_FLUSHED);
	expect_one_end(&pair.active, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_empty(pair.active.request);
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_DISCONNECTED);
}

CASE(marker_is_flushed_last)
{
	struct pair pair = connected_pair();
	struct buffer marker = make_buffer(PAGE);

	post_receives(&pair.passive, DEPTH - 1);
	disconnect_pair(&pair);
	OK(post_recv(&pair.passive, all_of(&marker), DEPTH - 1));
	expect_flushed_receives(&pair.passive, DEPTH);
}

CASE(flush_is_an_ordinary_completion)
{
	struct pair pair = connected_pair();

	post_receives(&pair.active, 1);
	disconnect_pair(&pair);

	DAT_EVENT event = expect_event(pair.active.recv, DAT_DTO_COMPLETION_EVENT);

	ck_assert_ptr_eq(event.event_data.dto_completion_event_data.ep_handle, pair.active.ep);
	ck_assert_int_eq(event.event_data.dto_completion_event_data.operation, DAT_DTO_RECEIVE);
}

CASE(reset_eps_connect_again_in_either_role)
{
	struct pair pair = make_pair();

	for (int round = 0; round < 4; round++) {
		connect_pair(&pair);
		exchange(&pair);
		disconnect_pair(&pair);
		OK(dat_ep_reset(pair.active.ep));
		OK(dat_ep_reset(pair.passive.ep));
		pair = (struct pair){ pair.passive, pair.active, pair.listener };
	}
}

CASE(refused_ep_connects_after_a_reset)
{
	struct pair pair = make_pair();

	start_connect(&pair.active, free_qualifier());
	next_event(pair.active.connect);
	OK(dat_ep_reset(pair.active.ep));
	connect_pair(&pair);
	exchange(&pair);
}

CASE(burst_of_connects_is_served)
{
	enum {
		CALLERS = 50
	};
	struct listener listener = make_listener();
	struct end caller = make_evds(), callee = make_evds();

	for (int i = 0; i < CALLERS; i++) {
		OK(create_ep(&caller, NULL));
		start_connect(&caller, listener.qual);
	}
	for (int i = 0; i < CALLERS; i++) {
		OK(create_ep(&callee, NULL));
		OK(dat_cr_accept(next_request(&listener), callee.ep, 0, NULL));
	}
	for (int i = 0; i < CALLERS; i++) {
		expect_event(caller.connect, DAT_CONNECTION_EVENT_ESTABLISHED);
		expect_event(callee.connect, DAT_CONNECTION_EVENT_ESTABLISHED);
	}
}
