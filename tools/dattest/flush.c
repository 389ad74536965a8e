/* Work that is outstanding when a connection ends completes once, however late the device is. */
#define TOPIC "flush"
#include "fixture.h"

enum {
	MOST_RACERS = 1000,
	SHARERS = 12,
	LONG_MESSAGE = 8 * MIB,
};

static void expect_flushes(DAT_EVD_HANDLE evd, int count)
{
	for (int i = 0; i < count; i++)
		expect_status(evd, i, DAT_DTO_ERR_FLUSHED);
}

static void post_receives(const struct end *end, const struct buffer *buffer, int count)
{
	for (int i = 0; i < count; i++)
		OK(post_recv(end, all_of(buffer), i));
}

static const struct {
	const char *name;
	bool writes;
} racers[] = { { "receive", false }, { "write", true } };

TABLE_CASE(post_that_races_the_peers_close_is_taken, racers)
{
	DAT_EP_ATTR attr = usual_attr();

	attr.max_recv_dtos = attr.max_request_dtos = MOST_RACERS;
	struct pair pair = connected_pair_with(attr);
	const struct end *end = &pair.passive;
	struct buffer buffer = make_buffer(PAGE);
	DAT_EVENT ending;
	int posted = 0;

	OK(dat_ep_disconnect(pair.active.ep, DAT_CLOSE_ABRUPT_FLAG));
	for (; posted < MOST_RACERS && dat_evd_dequeue(end->connect, &ending); posted++) {
		OK(racers[row].writes
			   ? post_write(end, all_of(&buffer), remote_all(&buffer), posted)
			   : post_recv(end, all_of(&buffer), posted));
		usleep(MILLISECOND);
	}
	if (posted == MOST_RACERS)
		ending = next_event(end->connect);
	if (!racers[row].writes) {
		ck_assert_int_eq(ending.event_number, DAT_CONNECTION_EVENT_DISCONNECTED);
		expect_flushes(end->recv, posted);
	}
	for (int i = 0; i < posted && racers[row].writes; i++)
		next_completion(end->request, i);
}

static const struct {
	const char *name;
	bool is_answered;
} freeings[] = { { "connecting", false }, { "connected", true } };

/* The device's own flushes must not surface on the EVD once the EP's memory has been reused. */
TABLE_CASE(freed_ep_leaves_nothing_behind, freeings)
{
	struct pair doomed = make_pair();
	struct end heir = doomed.active;
	struct buffer buffer = make_buffer(PAGE);
	DAT_EP_ATTR attr = usual_attr();

	post_receives(&doomed.active, &buffer, DEPTH);
	DAT_CR_HANDLE cr = request_from(&doomed.active, &doomed.listener);

	if (freeings[row].is_answered)
		accept_request(&doomed, cr);
	OK(dat_ep_free(doomed.active.ep));
	expect_flushes(heir.recv, DEPTH);

	heir.connect = make_evd(DAT_EVD_CONNECTION_FLAG);
	OK(create_ep(&heir, &attr));
	struct pair pair = pair_of(heir, make_end());

	post_receives(&heir, &buffer, DEPTH);
	connect_pair(&pair);
	expect_quiet(heir.recv);
	if (!freeings[row].is_answered)
		OK(dat_cr_reject(cr, 0, NULL));
	expect_quiet(heir.recv);
	OK(post_send(&pair.passive, all_of(&buffer), 1));
	expect_done(heir.recv, 0, PAGE);
	expect_empty(heir.connect);
}

/* Together the queues are many times as deep as the EVD is long. */
CASE(one_evd_holds_the_flushes_of_many_eps)
{
	struct pair pairs[SHARERS];
	struct end shared = make_evds();
	struct buffer buffer = make_buffer(PAGE);
	DAT_EP_ATTR attr = usual_attr();

	for (int i = 0; i < SHARERS; i++) {
		OK(create_ep(&shared, &attr));
		pairs[i] = pair_of(make_end(), shared);
		post_receives(&shared, &buffer, DEPTH);
		connect_pair(&pairs[i]);
	}
	for (int i = 0; i < SHARERS; i++)
		OK(dat_ep_disconnect(pairs[i].passive.ep, DAT_CLOSE_ABRUPT_FLAG));
	for (int i = 0; i < SHARERS; i++)
		expect_flushes(shared.recv, DEPTH);
	expect_quiet(shared.recv);
}

/* The sender has been told of success, and nobody has looked at the receiver's EVD. */
CASE(freed_ep_gives_back_its_shared_buffers)
{
	need_placed_completions();
	DAT_SRQ_HANDLE srq = make_srq(DEPTH);
	struct pair pair = pair_of(make_end(), make_end_on(srq));
	struct buffer source = patterned_buffer(PAGE, 1), target = make_buffer(PAGE);
	DAT_LMR_TRIPLET segment = all_of(&target);
	DAT_SRQ_PARAM param;

	connect_pair(&pair);
	OK(dat_srq_post_recv(srq, 1, &segment, cookie_of(1)));
	OK(post_send(&pair.active, all_of(&source), 2));
	expect_done(pair.active.request, 2, PAGE);
	OK(dat_ep_free(pair.passive.ep));
	expect_done(pair.passive.recv, 1, PAGE);
	OK(dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &param));
	ck_assert_int_eq(param.outstanding_dto_count, 0);
}

/* False if the message had not begun. It may also just have ended, so either status will do. */
static bool free_inside_a_message(const struct buffer *source, const struct buffer *target,
				  useconds_t delay)
{
	DAT_SRQ_HANDLE srq = make_srq(DEPTH);
	struct pair pair = pair_of(make_end(), make_end_on(srq));
	DAT_LMR_TRIPLET segment = all_of(target);
	DAT_SRQ_PARAM param;

	connect_pair(&pair);
	*target->bytes = 0;
	OK(dat_srq_post_recv(srq, 1, &segment, cookie_of(1)));
	OK(post_send(&pair.active, all_of(source), 2));
	usleep(delay);
	OK(dat_ep_free(pair.passive.ep));
	if (!*target->bytes)
		return false;
	next_completion(pair.passive.recv, 1);
	OK(dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &param));
	ck_assert_int_eq(param.outstanding_dto_count, 0);
	return true;
}

CASE(eps_freed_inside_a_message_give_back_their_shared_buffers)
{
	struct buffer source = patterned_buffer(LONG_MESSAGE, 1), target = make_buffer(source.size);
	useconds_t delay = MILLISECOND / 10;

	for (int freed = 0; freed < 2; delay *= 2) {
		ck_assert_msg(delay < patience(), "the message never began");
		freed += free_inside_a_message(&source, &target, delay);
	}
}

/* The provider hears of the endings as it closes, when it can no longer collect their flushes. */
CASE(close_that_races_the_peers_disconnect_succeeds)
{
	for (int i = 0; i < SHARERS; i++) {
		struct pair pair = connected_pair();
		struct buffer buffer = make_buffer(PAGE);

		post_receives(&pair.passive, &buffer, DEPTH);
		OK(dat_ep_disconnect(pair.active.ep, DAT_CLOSE_ABRUPT_FLAG));
		close_adapter(DAT_CLOSE_ABRUPT_FLAG);
		open_adapter();
	}
}
