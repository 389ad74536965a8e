/* Service points and the requests that they announce. */
#define TOPIC "listen"
#include "fixture.h"

static void expect_refused_call(DAT_CONN_QUAL qual)
{
	struct end caller = make_end();

	start_connect(&caller, qual);
	expect_end(&caller, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

static DAT_RETURN listen_at(struct listener *listener)
{
	listener->evd = make_evd(DAT_EVD_CR_FLAG);
	return dat_psp_create(adapter.ia, listener->qual, listener->evd, DAT_PSP_CONSUMER_FLAG,
			      &listener->sp);
}

CASE(psp_query_is_true)
{
	struct listener listener = make_listener();
	DAT_PSP_PARAM param;

	OK(dat_psp_query(listener.sp, DAT_PSP_FIELD_ALL, &param));
	ck_assert_uint_eq(param.conn_qual, listener.qual);
	ck_assert_ptr_eq(param.evd_handle, listener.evd);
	ck_assert_int_eq(param.psp_flags, DAT_PSP_CONSUMER_FLAG);
}

CASE(request_event_is_filled_in)
{
	struct pair pair = make_pair();

	start_connect(&pair.active, pair.listener.qual);

	DAT_EVENT event = expect_event(pair.listener.evd, DAT_CONNECTION_REQUEST_EVENT);

	expect_own_address(event.event_data.cr_arrival_event_data.local_ia_address_ptr);
	ck_assert_int_eq(event.event_data.cr_arrival_event_data.truncate_flag, DAT_FALSE);
}

CASE(taken_qualifier_is_in_use)
{
	struct pair pair = make_pair();
	struct listener rival = { .qual = pair.listener.qual };

	FAILS(listen_at(&rival), DAT_CONN_QUAL_IN_USE);
	OK(dat_evd_free(rival.evd));
	connect_pair(&pair);
}

CASE(qualifier_taken_by_another_ia_is_a_bare_in_use)
{
	struct listener first = make_listener(), rival = { .qual = first.qual };

	open_adapter();
	if (!is_provider("UCM")) {
		RETURNS(listen_at(&rival), DAT_CONN_QUAL_IN_USE);
		return;
	}
	/* Each open of ucm has an address of its own, and so its own qualifiers. */
	OK(listen_at(&rival));
	connect_pair(&(struct pair){ make_end(), make_end(), rival });
	expect_empty(first.evd);
}

CASE(create_any_picks_free_qualifiers)
{
	struct listener listeners[2];

	for (int i = 0; i < 2; i++) {
		struct pair pair = { make_end(), make_end(), { .evd = make_evd(DAT_EVD_CR_FLAG) } };

		OK(dat_psp_create_any(adapter.ia, &pair.listener.qual, pair.listener.evd,
				      DAT_PSP_CONSUMER_FLAG, &pair.listener.sp));
		ck_assert_uint_ge(pair.listener.qual, 1024);
		ck_assert_uint_le(pair.listener.qual, UINT16_MAX);
		connect_pair(&pair);
		listeners[i] = pair.listener;
	}
	ck_assert_uint_ne(listeners[0].qual, listeners[1].qual);
}

CASE(wide_qualifier_is_echoed_and_folds_onto_a_port)
{
	struct pair pair = { make_end(), make_end(), { 0 } };
	struct listener rival = { 0 };
	struct end caller = make_end();

	pair.listener.qual = free_wide_qualifier(&rival.qual);
	OK(listen_at(&pair.listener));
	connect_pair(&pair);
	FAILS(listen_at(&rival), DAT_CONN_QUAL_IN_USE);
	start_connect(&caller, rival.qual);
	next_request(&pair.listener);
}

CASE(freed_psp_refuses_only_new_callers)
{
	struct pair made = connected_pair();
	struct pair pending = { make_end(), make_end(), made.listener };
	DAT_CR_HANDLE cr = request_from(&pending.active, &made.listener);

	OK(dat_psp_free(made.listener.sp));
	expect_refused_call(made.listener.qual);
	expect_empty(made.listener.evd);
	expect_own_address(query_cr(cr).remote_ia_address_ptr);
	accept_request(&pending, cr);
	exchange(&pending);
	exchange(&made);
}

CASE(freed_qualifier_can_be_used_again_at_once)
{
	struct pair first = connected_pair();
	struct pair second = { make_end(), make_end(), first.listener };

	OK(dat_psp_free(first.listener.sp));
	OK(listen_at(&second.listener));
	connect_pair(&second);
	exchange(&first);
}

/* Linux does not answer an iWARP request that arrives just as the listener is freed. */
static void expect_no_listener(const struct end *caller)
{
	DAT_EVENT_NUMBER number = next_event(caller->connect).event_number;

	if (number != DAT_CONNECTION_EVENT_NON_PEER_REJECTED &&
	    !(number == DAT_CONNECTION_EVENT_UNREACHABLE && is_iwarp_device()))
		ck_abort_msg("got %s, not a refusal", event_name(number));
	expect_state(caller, DAT_EP_STATE_DISCONNECTED);
}

CASE(request_racing_the_free_gets_an_answer)
{
	for (int i = 0; i < 8; i++) {
		struct pair pair = make_pair();
		DAT_EVENT event;

		start_connect(&pair.active, pair.listener.qual);
		usleep(i * i * 50);
		OK(dat_psp_free(pair.listener.sp));
		if (dat_evd_dequeue(pair.listener.evd, &event) == DAT_SUCCESS)
			accept_request(&pair, event.event_data.cr_arrival_event_data.cr_handle);
		else
			expect_no_listener(&pair.active);
	}
}

CASE(full_evd_refuses_the_caller)
{
	struct listener listener =
		listen_on(make_sized_evd(DAT_EVD_CR_FLAG, 2), DAT_PSP_CONSUMER_FLAG);
	DAT_COUNT backlog = query_evd(listener.evd).evd_qlen;
	struct end caller = make_evds();

	for (int i = 0; i <= backlog; i++) {
		OK(create_ep(&caller, NULL));
		start_connect(&caller, listener.qual);
	}
	expect_event(caller.connect, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	for (int i = 0; i < backlog; i++) {
		OK(dat_cr_reject(next_request(&listener), 0, NULL));
		expect_event(caller.connect, DAT_CONNECTION_EVENT_PEER_REJECTED);
	}
	expect_empty(listener.evd);
}

CASE(failed_accept_leaves_the_request_usable)
{
	struct pair pair = make_pair();
	DAT_CR_HANDLE cr = request_from(&pair.active, &pair.listener);
	uint8_t *data = map_memory(MIB);

	FAILS(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL), DAT_INVALID_HANDLE);
	FAILS(dat_cr_accept(cr, pair.passive.ep, 4, NULL), DAT_INVALID_PARAMETER);
	FAILS(dat_cr_accept(cr, pair.passive.ep, -1, data), DAT_INVALID_PARAMETER);
	FAILS(dat_cr_accept(cr, pair.passive.ep, MIB, data), DAT_INVALID_PARAMETER);
	expect_state(&pair.passive, DAT_EP_STATE_UNCONNECTED);
	accept_request(&pair, cr);
	exchange(&pair);
}

CASE(accepted_request_is_gone)
{
	struct pair pair = make_pair();
	DAT_CR_HANDLE cr = request_from(&pair.active, &pair.listener);

	accept_request(&pair, cr);
	FAILS(dat_cr_reject(cr, 0, NULL), DAT_INVALID_HANDLE);
	exchange(&pair);
}

CASE(provider_makes_an_ep_for_each_request)
{
	struct listener listener = listen_on(make_evd(DAT_EVD_CR_FLAG), DAT_PSP_PROVIDER_FLAG);

	for (int i = 0; i < 2; i++) {
		struct pair pair = { .active = make_end() };
		DAT_CR_HANDLE cr = request_from(&pair.active, &listener);

		pair.passive.ep = query_cr(cr).local_ep_handle;

		DAT_EP_PARAM param = query_ep(&pair.passive);

		ck_assert_int_eq(param.ep_state, DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING);
		ck_assert(!param.pz_handle && !param.recv_evd_handle && !param.request_evd_handle &&
			  !param.connect_evd_handle);
		FAILS(dat_cr_accept(cr, make_end().ep, 0, NULL), DAT_INVALID_HANDLE);
		pair.passive = adopt_ep(pair.passive.ep);
		OK(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
		expect_established(&pair);
		exchange(&pair);
		OK(dat_ep_free(pair.passive.ep));
	}
}

CASE(rsp_takes_one_caller)
{
	struct pair pair = { make_end(), make_end(), { 0 } };
	DAT_RSP_PARAM param;

	pair.listener = reserve(pair.passive.ep);
	OK(dat_rsp_query(pair.listener.sp, DAT_RSP_FIELD_ALL, &param));
	ck_assert_uint_eq(param.conn_qual, pair.listener.qual);
	ck_assert_ptr_eq(param.evd_handle, pair.listener.evd);
	ck_assert_ptr_eq(param.ep_handle, pair.passive.ep);

	DAT_CR_HANDLE cr = request_from(&pair.active, &pair.listener);

	ck_assert_ptr_eq(query_cr(cr).local_ep_handle, pair.passive.ep);
	expect_refused_call(pair.listener.qual);
	expect_empty(pair.listener.evd);
	OK(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
	expect_established(&pair);
	exchange(&pair);
	OK(dat_rsp_free(pair.listener.sp));
}

CASE(freed_rsp_leaves_its_request_usable)
{
	struct pair pair = { make_end(), make_end(), { 0 } };

	pair.listener = reserve(pair.passive.ep);

	DAT_CR_HANDLE cr = request_from(&pair.active, &pair.listener);

	OK(dat_rsp_free(pair.listener.sp));
	OK(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
	expect_established(&pair);
	exchange(&pair);
}

CASE(rsp_without_an_ep_gets_one)
{
	struct pair pair = { .active = make_end(), .listener = reserve(DAT_HANDLE_NULL) };
	DAT_CR_HANDLE cr = request_from(&pair.active, &pair.listener);

	pair.passive = adopt_ep(query_cr(cr).local_ep_handle);
	OK(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
	expect_established(&pair);
	exchange(&pair);
}

CASE(failed_rsp_leaves_its_ep_alone)
{
	struct pair pair = make_pair();
	DAT_RSP_HANDLE rsp;

	FAILS(dat_rsp_create(adapter.ia, pair.listener.qual, pair.passive.ep, pair.listener.evd,
			     &rsp),
	      DAT_CONN_QUAL_IN_USE);
	expect_state(&pair.passive, DAT_EP_STATE_UNCONNECTED);
	OK(dat_ep_free(pair.passive.ep));
}

CASE(handoff_moves_a_request)
{
	struct listener first = make_listener();
	struct pair pair = make_pair();
	uint8_t data[32];

	fill_pattern(data, sizeof(data), 1);
	OK(connect_with(&pair.active, first.qual, patience(), sizeof(data), data));

	DAT_CR_HANDLE cr = next_request(&first);

	FAILS(dat_cr_handoff(cr, free_qualifier()), DAT_INVALID_PARAMETER);
	OK(dat_cr_handoff(cr, pair.listener.qual));
	OK(dat_psp_free(first.sp));
	cr = next_request(&pair.listener);
	expect_pattern(query_cr(cr).private_data, sizeof(data), 1);
	accept_request(&pair, cr);
	exchange(&pair);
}

CASE(handoff_to_an_rsp_brings_its_ep)
{
	struct listener first = make_listener();
	struct pair pair = { make_end(), make_end(), { 0 } };

	pair.listener = reserve(pair.passive.ep);
	OK(dat_cr_handoff(request_from(&pair.active, &first), pair.listener.qual));

	DAT_CR_HANDLE cr = next_request(&pair.listener);

	expect_state(&pair.passive, DAT_EP_STATE_PASSIVE_CONNECTION_PENDING);
	OK(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
	expect_established(&pair);
}

static DAT_RETURN create_csp(struct listener *listener, struct sockaddr_in *address, DAT_COMM comm)
{
	need_socket_addresses();
	*address = adapter.address;
	address->sin_port = htons((uint16_t)listener->qual);
	listener->evd = make_evd(DAT_EVD_CR_FLAG);
	return LATE(dat_csp_create)(adapter.ia, &comm, (DAT_IA_ADDRESS_PTR)address, listener->evd,
				    &listener->sp);
}

CASE(csp_takes_a_common_connect)
{
	struct pair pair = { make_end(), make_end(), { .qual = free_qualifier() } };
	DAT_EP_PARAM ep_param = { .comm = tcp_comm() };
	struct sockaddr_in address;
	DAT_CSP_PARAM param;
	uint8_t data[32];

	fill_pattern(data, sizeof(data), 1);
	OK(create_csp(&pair.listener, &address, tcp_comm()));
	OK(LATE(dat_csp_query)(pair.listener.sp, DAT_CSP_FIELD_ALL, &param));
	ck_assert_ptr_eq(param.evd_handle, pair.listener.evd);
	ck_assert_int_eq(param.comm->type, SOCK_STREAM);
	expect_own_address(param.address_ptr);
	ck_assert_uint_eq(((struct sockaddr_in *)param.address_ptr)->sin_port, address.sin_port);

	OK(dat_ep_modify(pair.active.ep, DAT_EP_FIELD_COMM, &ep_param));
	OK(LATE(dat_ep_common_connect)(pair.active.ep, (DAT_IA_ADDRESS_PTR)&address, patience(),
				       sizeof(data), data));

	DAT_CR_HANDLE cr = next_request(&pair.listener);

	expect_pattern(query_cr(cr).private_data, sizeof(data), 1);
	accept_request(&pair, cr);
	OK(LATE(dat_csp_free)(pair.listener.sp));
	expect_refused_call(pair.listener.qual);
	exchange(&pair);
}

CASE(csp_refuses_a_taken_port_and_datagrams)
{
	struct listener listener = { .qual = make_listener().qual };
	DAT_COMM udp = { AF_INET, SOCK_DGRAM, IPPROTO_UDP };
	struct sockaddr_in address;
	DAT_RETURN type = DAT_GET_TYPE(create_csp(&listener, &address, tcp_comm()));

	ck_assert(type == DAT_CONN_QUAL_IN_USE || type == DAT_PORT_IN_USE);
	listener.qual = free_qualifier();
	REFUSED(create_csp(&listener, &address, udp));
}

/* An end on a newly opened IA, whose connection events go to an EVD of the earlier one. */
static struct end end_on_another_ia(DAT_EVD_HANDLE connect)
{
	DAT_EP_ATTR attr = usual_attr();

	open_adapter();

	struct end end = { .recv = make_evd(DAT_EVD_DTO_FLAG),
			   .request = make_evd(DAT_EVD_DTO_FLAG),
			   .connect = connect };

	OK(create_ep(&end, &attr));
	return end;
}

CASE(connection_evd_may_be_of_another_ia)
{
	struct end active = end_on_another_ia(make_evd(DAT_EVD_CONNECTION_FLAG));
	struct pair pair = pair_of(active, make_end());

	ck_assert_ptr_eq(query_ep(&active).connect_evd_handle, active.connect);
	connect_pair(&pair);
	exchange(&pair);
	disconnect_pair(&pair);
	FAILS(dat_evd_free(active.connect), DAT_INVALID_STATE);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	OK(dat_evd_free(active.connect));
}

CASE(ep_outlives_the_ia_of_its_connection_evd)
{
	DAT_IA_HANDLE lender = adapter.ia;
	struct end active = end_on_another_ia(make_evd(DAT_EVD_CONNECTION_FLAG));
	struct pair pair = pair_of(active, make_end());

	connect_pair(&pair);
	FAILS(dat_ia_close(lender, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE);
	OK(dat_ia_close(lender, DAT_CLOSE_ABRUPT_FLAG));
	exchange(&pair);
	OK(dat_ep_disconnect(active.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_DISCONNECTED);
	OK(dat_ep_reset(active.ep));
	FAILS_WITH(connect_with(&active, pair.listener.qual, DAT_TIMEOUT_INFINITE, 0, NULL),
		   DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CONN);

	pair.active.connect = make_evd(DAT_EVD_CONNECTION_FLAG);
	OK(dat_ep_modify(active.ep, DAT_EP_FIELD_CONNECT_EVD_HANDLE,
			 &(DAT_EP_PARAM){ .connect_evd_handle = pair.active.connect }));
	OK(dat_ep_reset(pair.passive.ep));
	connect_pair(&pair);
}
