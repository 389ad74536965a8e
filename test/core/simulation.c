/*
 * Seeded schedules of calls, news and failures in any order, doubled, late or missing. Each
 * connection must end once, and each post complete once, in order and truthfully.
 * SIMULATION_SEED and SIMULATION_SCHEDULES choose the first seed and how many follow.
 */
#include <stdlib.h>
#include <string.h>

#include "test/core/scripted.h"
#include "test/unit/unit.h"

enum {
	ENDPOINTS = 2,
	STEPS = 120,
	SCHEDULES = 1000,
	PORT = 1,
	DEPTH = 4,
	EVD_LENGTH = 64
};
enum {
	REQUESTS,
	RECEIVES,
	DIRECTIONS
};

#define EXPECT(condition)                                                        \
	do {                                                                     \
		if (!(condition))                                                \
			ck_abort_msg("seed %u: not true: %s", seed, #condition); \
	} while (0)

struct operation {
	transport_token token;
	bool suppressed;
	bool succeeded;    /* so the transport said */
	bool must_succeed; /* it said so in turn, on a sound connection */
};

struct stream {
	struct operation operations[STEPS];
	uint32_t posted;
	uint32_t reported;
	uint32_t first_of_connection;
	bool has_failed;
};

struct model {
	DAT_EP_HANDLE handle;
	struct stream streams[DIRECTIONS];
	uint32_t attempts;
	uint32_t endings;
	bool is_established; /* by the events so far */
};

static unsigned int seed;
static unsigned int generator;
static DAT_IA_HANDLE ia;
static DAT_EVD_HANDLE evd;
static DAT_CR_HANDLE waiting_request;
static struct model models[ENDPOINTS];
static unsigned long successes_seen;

static uint32_t below(uint32_t limit)
{
	return (uint32_t)rand_r(&generator) % limit;
}

static DAT_EP_STATE state_of(const struct model *model)
{
	DAT_EP_STATE state;

	EXPECT(dat_ep_get_status(model->handle, &state, NULL, NULL) == DAT_SUCCESS);
	return state;
}

/* ---- The rules ---- */

static struct model *model_of(DAT_EP_HANDLE handle)
{
	for (int i = 1; i < ENDPOINTS; i++)
		if (models[i].handle == handle)
			return &models[i];
	EXPECT(models[0].handle == handle);
	return models;
}

/* Only suppressed successes may pass without an event. */
static void pass_silently(struct stream *stream, uint32_t end)
{
	for (; stream->reported < end; stream->reported++) {
		const struct operation *silent = &stream->operations[stream->reported];

		EXPECT(silent->suppressed && silent->succeeded);
	}
}

static void check_completion(const DAT_DTO_COMPLETION_EVENT_DATA *completion)
{
	struct model *model = model_of(completion->ep_handle);
	struct stream *stream =
		&model->streams[completion->operation == DAT_DTO_RECEIVE ? RECEIVES : REQUESTS];
	uint32_t number = (uint32_t)completion->user_cookie.as_64;

	EXPECT(number >= stream->reported && number < stream->posted);
	pass_silently(stream, number);
	const struct operation *operation = &stream->operations[stream->reported++];

	if (completion->status != DAT_DTO_SUCCESS) {
		EXPECT(!operation->must_succeed);
		stream->has_failed = true;
		return;
	}
	EXPECT(operation->succeeded && !operation->suppressed);
	EXPECT(model->is_established && !stream->has_failed);
	successes_seen++;
}

static void check_connection_event(const DAT_EVENT *event)
{
	struct model *model = model_of(event->event_data.connect_event_data.ep_handle);

	EXPECT(model->endings < model->attempts);
	if (event->event_number != DAT_CONNECTION_EVENT_ESTABLISHED) {
		model->endings++;
		model->is_established = false;
		return;
	}
	EXPECT(!model->is_established);
	model->is_established = true;
	model->streams[REQUESTS].has_failed = false;
	model->streams[RECEIVES].has_failed = false;
}

static bool take_event(void)
{
	DAT_EVENT event;

	if (dat_evd_dequeue(evd, &event) != DAT_SUCCESS)
		return false;
	if (event.event_number == DAT_DTO_COMPLETION_EVENT)
		check_completion(&event.event_data.dto_completion_event_data);
	else if (event.event_number == DAT_CONNECTION_REQUEST_EVENT)
		waiting_request = event.event_data.cr_arrival_event_data.cr_handle;
	else
		check_connection_event(&event);
	return true;
}

/* ---- The consumer's moves ---- */

static void post(struct model *model, int direction)
{
	struct stream *stream = &model->streams[direction];
	const DAT_DTO_COOKIE cookie = { .as_64 = stream->posted };
	bool suppressed = direction == REQUESTS && !below(3);
	DAT_RETURN status =
		direction == RECEIVES
			? dat_ep_post_recv(model->handle, 0, NULL, cookie, 0)
			: dat_ep_post_send(model->handle, 0, NULL, cookie,
					   suppressed ? DAT_COMPLETION_SUPPRESS_FLAG : 0);

	if (status == DAT_SUCCESS)
		stream->operations[stream->posted++].suppressed = suppressed;
}

static void post_request(struct model *model)
{
	post(model, REQUESTS);
}

static void post_receive(struct model *model)
{
	post(model, RECEIVES);
}

static void begin_connection(struct model *model)
{
	struct sockaddr_in peer = { .sin_family = AF_INET,
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	DAT_EP_STATE before = state_of(model);
	DAT_RETURN status = waiting_request
				    ? dat_cr_accept(waiting_request, model->handle, 0, NULL)
				    : dat_ep_connect(model->handle, (DAT_IA_ADDRESS_PTR)&peer, PORT,
						     DAT_TIMEOUT_INFINITE, 0, NULL, 0, 0);

	if (status != DAT_SUCCESS) {
		EXPECT(state_of(model) == before);
		return;
	}
	EXPECT(before == DAT_EP_STATE_UNCONNECTED);
	waiting_request = DAT_HANDLE_NULL;
	model->attempts++;
}

static void disconnect(struct model *model)
{
	dat_ep_disconnect(model->handle,
			  below(3) ? DAT_CLOSE_GRACEFUL_FLAG : DAT_CLOSE_ABRUPT_FLAG);
}

static void reset(struct model *model)
{
	if (state_of(model) != DAT_EP_STATE_DISCONNECTED)
		return;
	EXPECT(dat_ep_reset(model->handle) == DAT_SUCCESS);
	for (int direction = 0; direction < DIRECTIONS; direction++)
		model->streams[direction].first_of_connection = model->streams[direction].posted;
}

static void resize_receive_queue(struct model *model)
{
	const DAT_EP_PARAM parameters = { .ep_attr.max_recv_dtos =
						  (DAT_COUNT)below(SCRIPTED_DEPTH) };

	dat_ep_modify(model->handle, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &parameters);
}

static void dequeue(struct model *model)
{
	(void)model;
	take_event();
}

/* ---- The transport's moves ---- */

/* The nth operation of this connection on which the transport has not reported. */
static struct operation *unreported(struct stream *stream, uint32_t n, bool *is_in_turn)
{
	*is_in_turn = true;
	for (uint32_t i = stream->first_of_connection; i < stream->posted; i++) {
		struct operation *operation = &stream->operations[i];

		if (!operation->token && !n--)
			return operation;
		*is_in_turn &= operation->must_succeed;
	}
	EXPECT(!"the transport holds an operation that was never posted");
	return stream->operations;
}

static void complete(struct model *model)
{
	struct transport_ep *ep = scripted_ep(model->handle);
	int direction = (int)below(DIRECTIONS);

	if (!ep || !ep->has_begun)
		return;
	struct posted *queue = direction == REQUESTS ? &ep->requests : &ep->receives;

	if (!queue->count)
		return;
	uint32_t index = direction == REQUESTS && !below(4) ? below(queue->count) : 0;
	bool is_in_turn;
	struct operation *operation = unreported(&model->streams[direction], index, &is_in_turn);
	struct transport_completion outcome = { 0 };

	if (!below(12))
		outcome.status = below(2) ? DAT_DTO_ERR_FLUSHED : DAT_DTO_ERR_REMOTE_ACCESS;
	operation->token = queue->tokens[index];
	operation->succeeded = !outcome.status && !ep->has_ended;
	operation->must_succeed = operation->succeeded && is_in_turn &&
				  state_of(model) != DAT_EP_STATE_ACTIVE_CONNECTION_PENDING &&
				  (state_of(model) != DAT_EP_STATE_COMPLETION_PENDING);
	scripted_complete(ep, queue, index, outcome);
}

static void establish(struct model *model)
{
	struct transport_ep *ep = scripted_ep(model->handle);

	if (ep)
		scripted_establish(ep);
}

static void end(struct model *model)
{
	struct transport_ep *ep = scripted_ep(model->handle);

	if (ep)
		scripted_end(ep, (enum transport_ending)below(TRANSPORT_BROKEN + 1));
}

static void call(struct model *model)
{
	(void)model;
	scripted_call(PORT);
}

static void arrange_failure(struct model *model)
{
	(void)model;
	script.calls_until_failure = 1 + (int)below(3);
}

/* ---- A schedule ---- */

static void make_move(void)
{
	static const struct {
		void (*move)(struct model *model);
		uint32_t weight;
	} moves[] = {
		{ post_request, 14 }, { post_receive, 12 }, { begin_connection, 10 },
		{ disconnect, 3 },    { reset, 8 },         { resize_receive_queue, 2 },
		{ dequeue, 12 },      { complete, 24 },     { establish, 8 },
		{ end, 2 },           { call, 3 },          { arrange_failure, 2 },
	};
	uint32_t roll = below(100);
	int chosen = 0;

	for (; roll >= moves[chosen].weight; chosen++)
		roll -= moves[chosen].weight;
	moves[chosen].move(&models[below(ENDPOINTS)]);
	scripted_settle();
}

static void set_up(void)
{
	const DAT_EP_ATTR attributes = { .max_recv_dtos = DEPTH, .max_request_dtos = DEPTH };
	DAT_EVD_HANDLE async_evd;
	DAT_PSP_HANDLE psp;
	DAT_PZ_HANDLE pz;

	generator = seed;
	script = (struct script){ .is_polled = below(2), .flushes_before_close = below(2) };
	memset(models, 0, sizeof(models));
	waiting_request = DAT_HANDLE_NULL;
	EXPECT(!scripted_open(&async_evd, &ia) && !dat_pz_create(ia, &pz));
	EXPECT(!dat_evd_create(ia, EVD_LENGTH, NULL, DAT_EVD_DEFAULT_FLAG, &evd));
	EXPECT(!dat_psp_create(ia, PORT, evd, DAT_PSP_CONSUMER_FLAG, &psp));
	for (int i = 0; i < ENDPOINTS; i++)
		EXPECT(!dat_ep_create(ia, pz, evd, evd, evd, &attributes, &models[i].handle));
}

static void wind_up(void)
{
	for (int i = 0; i < ENDPOINTS; i++)
		EXPECT(!dat_ep_free(models[i].handle));
	while (take_event())
		continue;
	for (int i = 0; i < ENDPOINTS; i++) {
		EXPECT(models[i].endings == models[i].attempts);
		for (int direction = 0; direction < DIRECTIONS; direction++)
			pass_silently(&models[i].streams[direction],
				      models[i].streams[direction].posted);
	}
	EXPECT(!dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG) && !script.live_objects);
}

static unsigned int setting(const char *name, unsigned int fallback)
{
	const char *text = getenv(name);

	return text ? (unsigned int)strtoul(text, NULL, 0) : fallback;
}

START_TEST(every_schedule_keeps_the_rules)
{
	unsigned int first = setting("SIMULATION_SEED", 1);
	unsigned int count = setting("SIMULATION_SCHEDULES", SCHEDULES);

	for (seed = first; seed - first < count; seed++) {
		set_up();
		for (int step = 0; step < STEPS; step++)
			make_move();
		wind_up();
	}
	/* The schedules must get as far as moving data. */
	if (count >= SCHEDULES)
		ck_assert_uint_gt(successes_seen, count);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("simulation");
	TCase *tests = unit_case(suite, "schedules");

	tcase_set_timeout(tests, getenv("SIMULATION_SCHEDULES") ? 0 : 600);
	tcase_add_test(tests, every_schedule_keeps_the_rules);
	return suite;
}
