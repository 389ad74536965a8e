/* The consumer's moves. Each is made in any state, and a call that fails must change nothing. */
#include "test/unit/core/sim/model.h"
#include "util/thread.h"

static const DAT_EP_ATTR attributes = { .max_recv_dtos = DEPTH, .max_request_dtos = DEPTH };

static DAT_EVD_HANDLE any_evd(void)
{
	return world.evds[below(EVDS)];
}

static DAT_EP_STATE state_of(const struct endpoint *endpoint)
{
	DAT_EP_STATE state;

	EXPECT(!dat_ep_get_status(endpoint->handle, &state, NULL, NULL));
	return state;
}

/* ---- Endpoints ---- */

static DAT_EP_PARAM choose_parameters(void)
{
	DAT_EP_PARAM parameters = { .pz_handle = world.pz, .ep_attr = attributes };

	parameters.recv_evd_handle = one_in(12) ? NULL : any_evd();
	parameters.request_evd_handle = one_in(12) ? NULL : any_evd();
	parameters.connect_evd_handle = any_evd();
	return parameters;
}

static struct endpoint *add_endpoint(DAT_EP_HANDLE handle, const DAT_EP_PARAM *parameters)
{
	struct endpoint *endpoint = model_add_endpoint(handle);

	endpoint->connect_evd = parameters->connect_evd_handle;
	endpoint->streams[REQUESTS].evd = parameters->request_evd_handle;
	endpoint->streams[RECEIVES].evd = parameters->recv_evd_handle;
	return endpoint;
}

static void create_endpoint(struct endpoint **seat)
{
	if (*seat)
		return;
	const DAT_EP_PARAM with = choose_parameters();
	bool shares = one_in(3);
	DAT_EP_HANDLE handle;

	if (shares ? dat_ep_create_with_srq(world.ia, world.pz, with.recv_evd_handle,
					    with.request_evd_handle, with.connect_evd_handle,
					    world.srq, &attributes, &handle)
		   : dat_ep_create(world.ia, world.pz, with.recv_evd_handle,
				   with.request_evd_handle, with.connect_evd_handle, &attributes,
				   &handle))
		return;
	*seat = add_endpoint(handle, &with);
	(*seat)->shares_receives = shares;
}

static void free_endpoint(struct endpoint **seat)
{
	struct attempt *attempt = open_attempt(*seat);

	if (dat_ep_free((*seat)->handle)) {
		EXPECT(!present_attempt(*seat) && state_of(*seat) != DAT_EP_STATE_UNCONNECTED);
		return;
	}
	if (attempt)
		attempt->ending = DAT_CONNECTION_EVENT_DISCONNECTED;
	EXPECT(DAT_GET_TYPE(dat_ep_free((*seat)->handle)) == DAT_INVALID_HANDLE);
	*seat = NULL;
}

static void resize_receive_queue(struct endpoint **seat)
{
	const DAT_EP_PARAM wanted = { .ep_attr.max_recv_dtos = (DAT_COUNT)below(SCRIPTED_DEPTH) };

	if (!dat_ep_modify((*seat)->handle, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &wanted))
		EXPECT(!present_attempt(*seat));
}

static DAT_EP_STATE state_due(const struct attempt *attempt)
{
	if (attempt->ending)
		return DAT_EP_STATE_DISCONNECTED;
	if (attempt->is_up)
		return attempt->is_draining ? DAT_EP_STATE_DISCONNECT_PENDING
					    : DAT_EP_STATE_CONNECTED;
	return attempt->is_active ? DAT_EP_STATE_ACTIVE_CONNECTION_PENDING
				  : DAT_EP_STATE_COMPLETION_PENDING;
}

static void query(struct endpoint **seat)
{
	const struct attempt *attempt = present_attempt(*seat);
	DAT_BOOLEAN receives, requests;
	DAT_EP_STATE state;

	EXPECT(!dat_ep_get_status((*seat)->handle, &state, &receives, &requests));
	if (attempt)
		EXPECT(state == state_due(attempt) && !(attempt->ending && (receives || requests)));
}

/* ---- Connections ---- */

static void begin_attempt(struct endpoint *endpoint, bool is_active, uint64_t deadline)
{
	EXPECT(!present_attempt(endpoint));
	endpoint->attempts[endpoint->attempt_count++] =
		(struct attempt){ .transport = scripted_ep(endpoint->handle),
				  .deadline = deadline,
				  .is_active = is_active };
}

static void start_connect(struct endpoint **seat)
{
	struct sockaddr_in peer = { .sin_family = AF_INET,
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	DAT_TIMEOUT timeout = one_in(3) ? DAT_TIMEOUT_INFINITE : 1 + below(8000);
	DAT_EP_STATE before = state_of(*seat);
	bool may_fail = script.calls_until_failure || before != DAT_EP_STATE_UNCONNECTED;

	if (dat_ep_connect((*seat)->handle, (DAT_IA_ADDRESS_PTR)&peer, 1, timeout, 0, NULL, 0, 0))
		EXPECT(may_fail && state_of(*seat) == before);
	else
		begin_attempt(*seat, true,
			      timeout == DAT_TIMEOUT_INFINITE ? CLOCK_NEVER
							      : machine.now + timeout * NS_PER_US);
}

static void disconnect(struct endpoint *endpoint, DAT_CLOSE_FLAGS flags)
{
	struct attempt *attempt = open_attempt(endpoint);
	bool may_fail = script.calls_until_failure && flags == DAT_CLOSE_GRACEFUL_FLAG;

	if (dat_ep_disconnect(endpoint->handle, flags)) {
		EXPECT(may_fail || !present_attempt(endpoint));
	} else if (attempt && attempt->is_up && flags == DAT_CLOSE_GRACEFUL_FLAG) {
		if (!attempt->is_draining)
			attempt->moved_at = machine.now;
		attempt->is_draining = true;
	} else if (attempt) {
		EXPECT(attempt->transport->has_ended);
		attempt->ending = DAT_CONNECTION_EVENT_DISCONNECTED;
	}
}

static void disconnect_gracefully(struct endpoint **seat)
{
	disconnect(*seat, DAT_CLOSE_GRACEFUL_FLAG);
}

static void disconnect_abruptly(struct endpoint **seat)
{
	disconnect(*seat, DAT_CLOSE_ABRUPT_FLAG);
}

static void reset(struct endpoint **seat)
{
	if (dat_ep_reset((*seat)->handle) || !present_attempt(*seat))
		return;
	EXPECT(!open_attempt(*seat));
	(*seat)->resets++;
}

/* ---- Listening ---- */

static void start_listening(struct endpoint **seat)
{
	uint32_t port = below(PORTS);
	bool is_reserved = one_in(4);
	DAT_PSP_FLAGS flags = one_in(4) ? DAT_PSP_PROVIDER_FLAG : DAT_PSP_CONSUMER_FLAG;
	DAT_HANDLE point;

	if (is_reserved ? dat_rsp_create(world.ia, port + 1, *seat ? (*seat)->handle : NULL,
					 any_evd(), &point)
			: dat_psp_create(world.ia, port + 1, any_evd(), flags, &point))
		return;
	EXPECT(!world.points[port]);
	world.points[port] = point;
	world.is_reserved[port] = is_reserved;
}

static void free_point(uint32_t port)
{
	DAT_HANDLE point = world.points[port];

	if (point)
		EXPECT(!(world.is_reserved[port] ? dat_rsp_free(point) : dat_psp_free(point)));
	world.points[port] = NULL;
}

static void stop_listening(struct endpoint **seat)
{
	(void)seat;
	free_point(below(PORTS));
}

/* Moves one of the unanswered requests to the end of the list, and returns it. */
static DAT_CR_HANDLE choose_request(void)
{
	uint32_t index = below(world.request_count);
	DAT_CR_HANDLE chosen = world.requests[index];

	world.requests[index] = world.requests[world.request_count - 1];
	world.requests[world.request_count - 1] = chosen;
	return chosen;
}

static DAT_EP_HANDLE endpoint_with(DAT_CR_HANDLE request)
{
	DAT_CR_PARAM parameters;

	EXPECT(!dat_cr_query(request, DAT_CR_FIELD_ALL, &parameters));
	return parameters.local_ep_handle;
}

/* Puts an endpoint that the provider made in this seat, replacing any other. NULL on failure. */
static struct endpoint *adopt(struct endpoint **seat, DAT_EP_HANDLE handle)
{
	const DAT_EP_PARAM with = choose_parameters();

	if (*seat)
		free_endpoint(seat);
	if (*seat || dat_ep_modify(handle,
				   DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE |
					   DAT_EP_FIELD_REQUEST_EVD_HANDLE |
					   DAT_EP_FIELD_CONNECT_EVD_HANDLE |
					   DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS,
				   &with))
		return NULL;
	*seat = add_endpoint(handle, &with);
	(*seat)->is_providers = true;
	return *seat;
}

static void accept_request(struct endpoint **seat)
{
	if (!world.request_count)
		return;
	DAT_CR_HANDLE request = choose_request();
	DAT_EP_HANDLE own = endpoint_with(request);
	struct endpoint *endpoint = own ? model_find_endpoint(own) : *seat;

	if (own && !endpoint)
		endpoint = adopt(seat, own);
	if (!endpoint)
		return;
	DAT_EP_STATE before = state_of(endpoint);
	bool may_fail = script.calls_until_failure || (!own && before != DAT_EP_STATE_UNCONNECTED);

	if (dat_cr_accept(request, own ? NULL : endpoint->handle, 0, NULL)) {
		EXPECT(may_fail && state_of(endpoint) == before);
		return;
	}
	world.request_count--;
	endpoint->is_providers = false;
	begin_attempt(endpoint, false, CLOCK_NEVER);
}

/* Rejects a request, or hands it to the service point with `qualifier`. */
static void dismiss_request(DAT_CONN_QUAL qualifier)
{
	DAT_CR_HANDLE request = choose_request();
	DAT_EP_HANDLE own = endpoint_with(request);

	if (qualifier ? dat_cr_handoff(request, qualifier) : dat_cr_reject(request, 0, NULL))
		return;
	world.request_count--;
	world.requests_due += qualifier != 0;
	EXPECT(DAT_GET_TYPE(dat_cr_reject(request, 0, NULL)) == DAT_INVALID_HANDLE);
	for (int i = 0; i < SEATS; i++)
		if (world.seats[i] && world.seats[i]->handle == own && world.seats[i]->is_providers)
			world.seats[i] = NULL;
}

static void reject_or_hand_off(struct endpoint **seat)
{
	(void)seat;
	if (world.request_count)
		dismiss_request(below(PORTS + 1));
}

/* ---- Transfers ---- */

static void post_request(struct endpoint **seat)
{
	const struct attempt *attempt = present_attempt(*seat);
	const DAT_DTO_COOKIE cookie = { .as_64 = (*seat)->streams[REQUESTS].count };
	bool is_suppressed = one_in(3);
	bool is_allowed = attempt && (attempt->ending || (attempt->is_up && !attempt->is_draining));
	DAT_RETURN status = dat_ep_post_send((*seat)->handle, 0, NULL, cookie,
					     is_suppressed ? DAT_COMPLETION_SUPPRESS_FLAG : 0);

	EXPECT(is_allowed == (DAT_GET_TYPE(status) != DAT_INVALID_STATE));
	if (!status)
		model_add_operation(*seat, REQUESTS, cookie.as_64)->is_suppressed = is_suppressed;
}

static void post_receive(struct endpoint **seat)
{
	const DAT_DTO_COOKIE own = { .as_64 = (*seat)->streams[RECEIVES].count };
	const DAT_DTO_COOKIE shared = { .as_64 = world.buffers_posted };

	if ((*seat)->shares_receives)
		world.buffers_posted += !dat_srq_post_recv(world.srq, 0, NULL, shared);
	else if (!dat_ep_post_recv((*seat)->handle, 0, NULL, own, 0))
		model_add_operation(*seat, RECEIVES, own.as_64);
}

static void adjust_srq(struct endpoint **seat)
{
	DAT_COUNT count = (DAT_COUNT)below(DEPTH);

	if (one_in(3)) {
		dat_srq_resize(world.srq, 2 * count + 1);
	} else if (one_in(2)) {
		dat_srq_set_lw(world.srq, count);
	} else {
		EXPECT(!dat_ep_set_watermark((*seat)->handle, count, count + 1));
		(*seat)->has_had_watermark = (*seat)->shares_receives;
	}
}

/* ---- Events ---- */

static bool take_event(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;
	DAT_COUNT more;
	DAT_RETURN status =
		one_in(4) ? dat_evd_wait(evd, 0, 1, &event, &more) : dat_evd_dequeue(evd, &event);

	if (status)
		EXPECT(DAT_GET_TYPE(status) == DAT_QUEUE_EMPTY ||
		       DAT_GET_TYPE(status) == DAT_TIMEOUT_EXPIRED);
	else
		check_event(&event);
	return !status;
}

static void dequeue(struct endpoint **seat)
{
	DAT_EVD_HANDLE evd = any_evd();

	(void)seat;
	while (take_event(evd) && !one_in(4))
		continue;
}

/* An agent runs inside a turn of the loop, so its move falls between the loop's own steps. */
static void act_as_agent(DAT_PVOID data, DAT_EVD_HANDLE evd)
{
	(void)data;
	if (evd)
		make_consumer_move();
}

static void adjust_evd(struct endpoint **seat)
{
	DAT_EVD_HANDLE evd = any_evd();

	(void)seat;
	if (one_in(3)) {
		dat_evd_resize(evd, 1 + (DAT_COUNT)below(32));
		return;
	}
	dat_evd_modify_cno(evd, one_in(3) ? NULL : world.cno);
	EXPECT(!dat_cno_modify_agent(world.cno, (DAT_OS_WAIT_PROXY_AGENT){ NULL, act_as_agent }));
}

const struct move consumer_moves[] = {
	{ "create an endpoint", create_endpoint, 4, false },
	{ "free", free_endpoint, 1, true },
	{ "resize the receive queue", resize_receive_queue, 1, true },
	{ "query", query, 2, true },
	{ "connect", start_connect, 4, true },
	{ "disconnect gracefully", disconnect_gracefully, 2, true },
	{ "disconnect abruptly", disconnect_abruptly, 1, true },
	{ "reset", reset, 7, true },
	{ "listen", start_listening, 2, false },
	{ "stop listening", stop_listening, 1, false },
	{ "accept", accept_request, 9, false },
	{ "reject or hand off", reject_or_hand_off, 2, false },
	{ "post a request", post_request, 16, true },
	{ "post a receive", post_receive, 12, true },
	{ "adjust the SRQ", adjust_srq, 2, true },
	{ "dequeue", dequeue, 10, false },
	{ "adjust an EVD", adjust_evd, 2, false },
	{ NULL, NULL, 0, false },
};

/* ---- The beginning and the end ---- */

void consumer_open(void)
{
	DAT_SRQ_ATTR shared = { .max_recv_dtos = DEPTH };
	DAT_EVD_HANDLE async_evd;

	world = (struct world){ 0 };
	EXPECT(!scripted_open(&async_evd, &world.ia) && !dat_pz_create(world.ia, &world.pz));
	EXPECT(!dat_cno_create(world.ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &world.cno));
	EXPECT(!dat_srq_create(world.ia, world.pz, &shared, &world.srq));
	for (int i = 0; i < EVDS; i++)
		EXPECT(!dat_evd_create(world.ia, 1 + (DAT_COUNT)below(16), NULL,
				       DAT_EVD_DEFAULT_FLAG, &world.evds[i]));
	for (uint32_t i = below(SEATS); i < SEATS; i++)
		create_endpoint(&world.seats[i]);
	start_listening(&world.seats[0]);
}

static void empty_evds(void)
{
	for (int i = 0; i < EVDS; i++)
		while (take_event(world.evds[i]))
			continue;
}

static void check_no_buffer_is_lost(void)
{
	DAT_SRQ_PARAM counts;

	EXPECT(!dat_srq_query(world.srq, DAT_SRQ_FIELD_ALL, &counts));
	EXPECT(counts.available_dto_count ==
	       (DAT_COUNT)(world.buffers_posted - world.buffers_taken));
	EXPECT(counts.outstanding_dto_count == counts.available_dto_count);
}

static void free_everything(void)
{
	for (uint32_t port = 0; port < PORTS; port++)
		free_point(port);
	empty_evds();
	for (uint32_t left = world.request_count; left; left--)
		dismiss_request(0);
	for (int i = 0; i < SEATS; i++)
		if (world.seats[i])
			free_endpoint(&world.seats[i]);
	empty_evds();
	check_nothing_is_owed();
	check_no_buffer_is_lost();
	for (int i = 0; i < EVDS; i++)
		EXPECT(!dat_evd_free(world.evds[i]));
	EXPECT(!dat_srq_free(world.srq) && !dat_cno_free(world.cno) && !dat_pz_free(world.pz));
}

void consumer_close(bool is_orderly)
{
	if (is_orderly)
		free_everything();
	EXPECT(!dat_ia_close(world.ia,
			     is_orderly ? DAT_CLOSE_GRACEFUL_FLAG : DAT_CLOSE_ABRUPT_FLAG));
}
