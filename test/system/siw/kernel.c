/*
 * The TCP provider's requests to the kernel's siw, on a host that has both on ib0. The adapter on
 * the command line is the peer's.
 */
#define TOPIC "kernel"
#include "tools/dattest/fixture.h"

static const struct {
	const char *name;
	bool is_ours_active;
} roles[] = { { "calling", true }, { "called", false } };

struct side {
	struct adapter adapter;
	struct end end;
	struct buffer memory;
};

static struct side ours, theirs;

static struct side make_side(void)
{
	return (struct side){ adapter, make_end(), make_buffer(MIB) };
}

static void join(int row)
{
	theirs = make_side();
	settings.adapter = "tcp-ib0";
	open_adapter();
	ours = make_side();
	const struct side *active = roles[row].is_ours_active ? &ours : &theirs;
	const struct side *passive = roles[row].is_ours_active ? &theirs : &ours;

	adapter = passive->adapter;
	struct pair pair = pair_of(active->end, passive->end);

	connect_pair(&pair);
}

TABLE_CASE(write_is_there_when_it_completes, roles)
{
	join(row);
	for (int round = 0; round < 60; round++) {
		size_t size = (size_t)8 << round % 18;

		fill_pattern(ours.memory.bytes, size, round);
		OK(post_write(&ours.end, buffer_segment(&ours.memory, 0, size),
			      remote_part(&theirs.memory, 0, size), round));
		expect_done(ours.end.request, round, size);
		ck_assert_uint_eq(theirs.memory.bytes[size - 1], ours.memory.bytes[size - 1]);
		expect_pattern(theirs.memory.bytes, size, round);
	}
}

TABLE_CASE(receive_has_completed_when_its_send_has, roles)
{
	DAT_EVENT event;

	join(row);
	for (int round = 0; round < 100; round++) {
		OK(post_recv(&theirs.end, all_of(&theirs.memory), round));
		OK(post_send(&ours.end, buffer_segment(&ours.memory, 0, 8), round));
		expect_done(ours.end.request, round, 8);
		OK(dat_evd_dequeue(theirs.end.recv, &event));
	}
}

/* The refused write is long, as a short one might be confirmed before siw had refused it. */
TABLE_CASE(refused_write_fails, roles)
{
	join(row);
	OK(post_write(&ours.end, buffer_segment(&ours.memory, 0, 8), remote_all(&theirs.memory),
		      1));
	OK(post_write(&ours.end, all_of(&ours.memory), remote_part(&theirs.memory, MIB, MIB), 2));
	expect_done(ours.end.request, 1, 8);
	expect_status(ours.end.request, 2, DAT_DTO_ERR_REMOTE_ACCESS);
}

static void *send_from(void *argument)
{
	const struct side *side = argument;

	for (int round = 0; round < 10 * DEPTH; round++) {
		const struct side *other = side == &ours ? &theirs : &ours;

		OK(post_recv(&other->end, buffer_segment(&other->memory, PAGE, 8), round));
		OK(post_send(&side->end, buffer_segment(&side->memory, 0, 8), round));
		expect_done(side->end.request, round, 8);
		expect_done(other->end.recv, round, 8);
	}
	return NULL;
}

/* An empty read that met one of siw's own sends would end the connection. */
TABLE_CASE(sends_cross, roles)
{
	join(row);
	pthread_t thread = start_thread(send_from, &theirs);

	send_from(&ours);
	join_thread(thread);
}
