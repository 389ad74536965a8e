/*
 * A request that succeeds is in the target's memory, and a send is in a completed receive.
 * So no way of ending can lose it, and what did not arrive completes with an error.
 */
#define TOPIC "placed"
#include "fixture.h"

#include <signal.h>

enum {
	MESSAGES = 16,
	AWAITED = MESSAGES / 2, /* the successes that come before the ending */
	SLOT = 100 * KIB,
	TOTAL = MESSAGES * SLOT
};

static const struct traffic {
	const char *name;
	int receives; /* those posted before the ending; writes need none */
	bool shared_queue;
} traffics[] = {
	{ "writes", 0, false },
	{ "sends", MESSAGES, false },
	{ "slow_receiver", AWAITED, false },
	{ "slow_shared_queue", AWAITED, true },
};

/* From ABRUPT on, the EP survives and can report what became of its work. */
enum ending {
	EXIT,
	RAW_EXIT,
	KILL,
	CLOSE,
	FREE,
	ABRUPT,
	GRACEFUL,
	CROSSING,
	ENDINGS
};

static const char *const endings[ENDINGS] = { "exit",    "_exit",  "sigkill",  "ia_close",
					      "ep_free", "abrupt", "graceful", "crossing" };

/* Shared by the two processes, so that each can judge the other after it has gone. */
static struct scene {
	const struct traffic *traffic;
	enum ending ending;
	uint8_t *landed;
	DAT_RMR_TRIPLET remote;
	atomic_int succeeded, received;
	atomic_bool disconnecting;
} * scene;

static size_t size_of(int message)
{
	static const size_t sizes[] = { 8, 300, PAGE, SLOT };

	return sizes[message % COUNT_OF(sizes)];
}

static size_t offset_of(int message)
{
	return (size_t)message * SLOT;
}

static void expect_landed(int message)
{
	expect_pattern(scene->landed + offset_of(message), size_of(message), message);
}

/* The receiver */

static struct buffer inbox;
static DAT_SRQ_HANDLE queue;

static void post_slot(const struct end *end, int message)
{
	DAT_LMR_TRIPLET slot = buffer_segment(&inbox, offset_of(message), SLOT);

	if (queue)
		OK(dat_srq_post_recv(queue, 1, &slot, cookie_of(message)));
	else
		OK(post_recv(end, slot, message));
}

static struct end make_receiver(void)
{
	queue = scene->traffic->shared_queue ? make_srq(MESSAGES) : NULL;
	inbox = register_memory(scene->landed, TOTAL, adapter.pz, DAT_MEM_PRIV_ALL_FLAG);
	scene->remote = remote_all(&inbox);

	struct end end = make_end_on(queue);

	for (int i = 0; i < scene->traffic->receives; i++)
		post_slot(&end, i);
	return end;
}

/* Call it once the connection has ended. */
static void count_received(const struct end *end)
{
	DAT_EVENT event;

	while (dat_evd_dequeue(end->recv, &event) == DAT_SUCCESS) {
		DAT_DTO_COMPLETION_EVENT_DATA done = event.event_data.dto_completion_event_data;

		if (done.status != DAT_DTO_SUCCESS)
			continue;
		ck_assert_uint_eq(done.user_cookie.as_64, scene->received);
		ck_assert_uint_eq(done.transfered_length, size_of(scene->received));
		scene->received++;
	}
}

static void expect_successes_received(void)
{
	if (scene->traffic->receives && scene->succeeded > scene->received)
		ck_abort_msg("%d sends succeeded, but %d were received", scene->succeeded,
			     scene->received);
}

/* The sender */

static void post_messages(const struct end *end)
{
	struct buffer source = make_buffer(TOTAL);

	for (int i = 0; i < MESSAGES; i++)
		fill_pattern(source.bytes + offset_of(i), size_of(i), i);
	for (int i = 0; i < MESSAGES; i++) {
		DAT_LMR_TRIPLET local = buffer_segment(&source, offset_of(i), size_of(i));
		DAT_RMR_TRIPLET remote = scene->remote;

		remote.virtual_address += offset_of(i);
		remote.segment_length = SLOT;
		OK(scene->traffic->receives ? post_send(end, local, i)
					    : post_write(end, local, remote, i));
	}
}

static void await_successes(const struct end *end)
{
	for (int i = 0; i < AWAITED; i++) {
		expect_done(end->request, i, size_of(i));
		scene->succeeded++;
	}
}

/* Every request completes, in order, and none succeeds after one has failed. */
static void reap_the_rest(const struct end *end)
{
	for (int i = scene->succeeded; i < MESSAGES; i++)
		if (next_completion(end->request, i).status == DAT_DTO_SUCCESS)
			ck_assert_int_eq(scene->succeeded++, i);
}

/* Endings */

static bool receiver_is_slow(void)
{
	return scene->traffic->receives == AWAITED;
}

static void disconnect(const struct end *end, DAT_CLOSE_FLAGS flags)
{
	OK(dat_ep_disconnect(end->ep, flags));
	scene->disconnecting = true;
	expect_any_end(end);
}

/* Returns only if the EP outlives the ending. */
static void leave(const struct end *end)
{
	switch (scene->ending) {
	case EXIT:
		exit(EXIT_SUCCESS);
	case KILL:
		raise(SIGKILL);
		break;
	case CLOSE:
		close_adapter(DAT_CLOSE_ABRUPT_FLAG);
		break;
	case FREE:
		OK(dat_ep_free(end->ep));
		break;
	case RAW_EXIT:
		break;
	default:
		disconnect(end, scene->ending == ABRUPT ? DAT_CLOSE_ABRUPT_FLAG
							: DAT_CLOSE_GRACEFUL_FLAG);
		return;
	}
	_exit(EXIT_SUCCESS);
}

static void await_departure(const struct peer *peer)
{
	if (scene->ending == KILL)
		expect_killed(peer->pid);
	else
		expect_clean_exit(peer->pid);
}

static void await_disconnecting(void)
{
	for (uint64_t started = now(); !scene->disconnecting;)
		keep_trying(started, "the peer to disconnect");
}

static struct peer set_scene(int traffic, enum ending ending, struct end (*make)(void),
			     void (*then)(const struct end *end))
{
	scene = map_shared_memory(sizeof(*scene));
	scene->traffic = &traffics[traffic];
	scene->ending = ending;
	scene->landed = map_shared_memory(TOTAL);

	struct peer peer = start_peer_with(make, then);

	open_adapter();
	need_placed_completions();
	return peer;
}

static const char *name_cell(int cell)
{
	return cell_name(endings[cell / COUNT_OF(traffics)],
			 traffics[cell % COUNT_OF(traffics)].name);
}

/* The rest are still on their way, unless they have no receive: then they must stay pending. */
static void send_and_leave(const struct end *end)
{
	post_messages(end);
	await_successes(end);
	if (receiver_is_slow())
		expect_quiet(end->request);
	leave(end);
	reap_the_rest(end);
}

static void catch_up(const struct end *end)
{
	await_disconnecting();
	for (int i = AWAITED; i < MESSAGES; i++) {
		pause_briefly();
		post_slot(end, i);
	}
}

DEFINE_CASE(sender_ends_by, false, ENDINGS *COUNT_OF(traffics), name_cell)
{
	struct peer peer = set_scene(row % COUNT_OF(traffics), row / COUNT_OF(traffics), make_end,
				     send_and_leave);
	struct end end = accept_peer_on(&peer, make_receiver());

	if (scene->ending == GRACEFUL && receiver_is_slow())
		catch_up(&end);
	if (scene->ending == CROSSING) {
		await_disconnecting();
		OK(dat_ep_disconnect(end.ep, DAT_CLOSE_GRACEFUL_FLAG));
	}
	await_departure(&peer);
	expect_any_end(&end);
	count_received(&end);
	expect_successes_received();
	ck_assert_int_ge(scene->succeeded, scene->ending == GRACEFUL ? MESSAGES : AWAITED);
	for (int i = 0; i < scene->succeeded; i++)
		expect_landed(i);
}

static void receive_and_leave(const struct end *end)
{
	for (uint64_t started = now(); scene->succeeded < AWAITED;)
		keep_trying(started, "the sender's successes");
	leave(end);
	count_received(end);
}

/* CROSSING is left out here, because it is the same from either side. */
DEFINE_CASE(receiver_ends_by, false, CROSSING *COUNT_OF(traffics), name_cell)
{
	struct peer peer = set_scene(row % COUNT_OF(traffics), row / COUNT_OF(traffics),
				     make_receiver, receive_and_leave);
	struct end end = accept_peer(&peer);

	post_messages(&end);
	await_successes(&end);
	await_departure(&peer);
	expect_any_end(&end);
	reap_the_rest(&end);
	if (scene->ending >= ABRUPT)
		expect_successes_received();
	if (receiver_is_slow())
		ck_assert_int_eq(scene->succeeded, AWAITED);
	for (int i = 0; i < scene->succeeded; i++)
		expect_landed(i);
}

static const char *name_traffic(int row)
{
	return traffics[row].name;
}

/* A device places data for a stopped process, but the TCP provider cannot. */
DEFINE_CASE(stopped_receiver_is_killed, false, COUNT_OF(traffics), name_traffic)
{
	struct peer peer = set_scene(row, KILL, make_receiver, NULL);
	struct end end = accept_peer(&peer);

	stop_peer(&peer);
	post_messages(&end);
	pause_briefly();
	kill_peer(&peer);
	expect_any_end(&end);
	reap_the_rest(&end);
	for (int i = 0; i < scene->succeeded; i++)
		expect_landed(i);
}
