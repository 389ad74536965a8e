/* A completion confirms that the data is placed, and comes without anybody asking for it. */
#define TOPIC "confirm"
#include "fixture.h"

static const struct {
	const char *name;
	size_t size;
} writes[] = { { "small", 8 }, { "medium", (size_t)64 * KIB }, { "large", (size_t)2 * MIB } };

/* MVAPICH2's one-sided calls rely on this. Only the completion orders the two connections. */
TABLE_CASE(write_is_there_when_another_ep_announces_it, writes)
{
	need_placed_completions();

	size_t size = writes[row].size;
	struct buffer source = make_buffer(size);
	struct end writer = make_end(), announcer = make_end();

	open_adapter();

	struct buffer target = make_buffer(size);
	struct pair data = pair_of(writer, make_end()), notes = pair_of(announcer, make_end());

	connect_pair(&data);
	connect_pair(&notes);
	for (int round = 0; round < (size < MIB ? 100 : 8); round++) {
		fill_pattern(source.bytes, size, round);
		OK(dat_ep_post_recv(notes.passive.ep, 0, NULL, cookie_of(round), 0));
		OK(post_write(&writer, all_of(&source), remote_all(&target), round));
		expect_done(writer.request, round, size);
		OK(dat_ep_post_send(announcer.ep, 0, NULL, cookie_of(round), 0));
		expect_done(notes.passive.recv, round, 0);
		ck_assert_uint_eq(target.bytes[size - 1], source.bytes[size - 1]);
		expect_pattern(target.bytes, size, round);
		expect_done(announcer.request, round, 0);
	}
}

CASE(receive_has_completed_when_its_send_has)
{
	need_placed_completions();

	struct buffer source = patterned_buffer(PAGE, 1);
	struct end sender = make_end();

	open_adapter();

	struct buffer target = make_buffer(PAGE);
	struct pair pair = pair_of(sender, make_end());
	DAT_EVENT event;

	connect_pair(&pair);
	for (int round = 0; round < 100; round++) {
		OK(post_recv(&pair.passive, all_of(&target), round));
		OK(post_send(&sender, all_of(&source), round));
		expect_done(sender.request, round, PAGE);
		OK(dat_evd_dequeue(pair.passive.recv, &event));
		ck_assert_uint_eq(event.event_data.dto_completion_event_data.user_cookie.as_64,
				  round);
	}
}

enum {
	SHALLOW = 4,
	MARKER = 1000
};

static const struct unattended {
	const char *name;
	bool sends;
	DAT_COMPLETION_FLAGS flags;
} unattended[] = {
	{ "suppressed_writes", false, DAT_COMPLETION_SUPPRESS_FLAG },
	{ "suppressed_sends", true, DAT_COMPLETION_SUPPRESS_FLAG },
	{ "unwaited_writes", false, DAT_COMPLETION_DEFAULT_FLAG },
	{ "unwaited_sends", true, DAT_COMPLETION_DEFAULT_FLAG },
};

/* A requester, and a peer that has told where its memory is and then makes no call. */
struct idlers {
	struct peer peer;
	struct end end;
	DAT_COUNT depth;
	DAT_LMR_TRIPLET local;
	DAT_RMR_TRIPLET remote;
};

static void offer_memory_and_idle(const struct end *end)
{
	struct buffer buffer = make_buffer(PAGE), offer = make_buffer(sizeof(DAT_RMR_TRIPLET));

	*(DAT_RMR_TRIPLET *)offer.bytes = remote_all(&buffer);
	for (int i = 0; i < DEPTH; i++)
		OK(post_recv(end, all_of(&buffer), i));
	OK(post_send(end, all_of(&offer), 0));
	for (;;)
		pause();
}

static struct idlers make_idlers(void)
{
	struct idlers idlers = { .peer = start_peer(offer_memory_and_idle) };

	open_adapter();

	struct buffer buffer = make_buffer(sizeof(DAT_RMR_TRIPLET));
	DAT_EP_ATTR attr = usual_attr();

	attr.max_request_dtos = SHALLOW;
	idlers.end = make_end_with(attr);
	idlers.depth = query_ep(&idlers.end).ep_attr.max_request_dtos;
	idlers.local = all_of(&buffer);
	OK(post_recv(&idlers.end, idlers.local, 0));
	accept_peer_on(&idlers.peer, idlers.end);
	expect_done(idlers.end.recv, 0, buffer.size);
	idlers.remote = *(DAT_RMR_TRIPLET *)buffer.bytes;
	return idlers;
}

/* Returns how many requests the queue took. */
static int fill_queue(struct idlers *idlers, bool sends, DAT_COMPLETION_FLAGS flags)
{
	DAT_EP_HANDLE ep = idlers->end.ep;

	for (int i = 0; i < idlers->depth; i++) {
		DAT_RETURN posted =
			sends ? dat_ep_post_send(ep, 1, &idlers->local, cookie_of(i), flags)
			      : dat_ep_post_rdma_write(ep, 1, &idlers->local, cookie_of(i),
						       &idlers->remote, flags);

		if (posted != DAT_SUCCESS) {
			FAILS(posted, DAT_INSUFFICIENT_RESOURCES);
			return i;
		}
	}
	return idlers->depth;
}

static int dequeue_successes(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;
	int count = 0;

	for (; dat_evd_dequeue(evd, &event) == DAT_SUCCESS; count++)
		ck_assert_int_eq(event.event_data.dto_completion_event_data.status,
				 DAT_DTO_SUCCESS);
	return count;
}

static void empty_queue(const struct idlers *idlers)
{
	uint64_t started = now();

	while (post_write(&idlers->end, idlers->local, idlers->remote, MARKER) != DAT_SUCCESS) {
		dequeue_successes(idlers->end.request);
		keep_trying(started, "a free request slot");
	}
	while (next_event(idlers->end.request)
		       .event_data.dto_completion_event_data.user_cookie.as_64 != MARKER)
		;
}

/* The peer is stopped before we dequeue, so our calls cannot be what fetches the confirmation. */
static bool confirmed_within(struct idlers *idlers, const struct unattended *how, DAT_TIMEOUT time)
{
	ck_assert_int_eq(fill_queue(idlers, how->sends, how->flags), idlers->depth);
	usleep(time);
	stop_peer(&idlers->peer);

	int events = dequeue_successes(idlers->end.request);
	int free_slots = fill_queue(idlers, false, DAT_COMPLETION_SUPPRESS_FLAG);

	resume_peer(&idlers->peer);
	empty_queue(idlers);
	return free_slots == idlers->depth &&
	       events == (how->flags == DAT_COMPLETION_SUPPRESS_FLAG ? 0 : idlers->depth);
}

static const char *name_unattended(int row)
{
	return unattended[row].name;
}

/* Waiting would itself be a call, so each round sleeps for longer until one succeeds. */
DEFINE_CASE(no_call_is_needed_for, false, COUNT_OF(unattended), name_unattended)
{
	struct idlers idlers = make_idlers();

	for (DAT_TIMEOUT time = patience() / 256;
	     !confirmed_within(&idlers, &unattended[row], time); time *= 4)
		if (time > patience() / 8)
			ck_abort_msg("requests that were left alone did not free their slots");
	kill_peer(&idlers.peer);
}
