/* Small sends and writes are copied during the post, and programs reuse their buffers at once. */
#define TOPIC "small"
#include "fixture.h"

enum {
	SMALL = 64,
	MOST_SEGMENTS = 3,
	/* mlx5 gives this depth only with less inline data. */
	VERY_DEEP = 8000,
	BURST = 16,
};

static const struct shape {
	const char *name;
	int segments;
	bool writes;
	bool is_deep;
} shapes[] = {
	{ "send", 1, false, false },
	{ "write", 1, true, false },
	{ "gathered_send", 2, false, false },
	{ "gathered_write", MOST_SEGMENTS, true, false },
	{ "send_on_a_deep_queue", 1, false, true },
};

static const size_t sizes[BURST] = { 3, 4, 8, 15, 16, 17, 31, 32, 40, 47, 48, 49, 60, 61, 63, 64 };

/* A shallow queue makes the posts go round it several times. */
static struct pair connect_for(const struct shape *shape)
{
	DAT_EP_ATTR attr = usual_attr();
	struct end sender = make_evds();

	attr.max_request_dtos = shape->is_deep ? VERY_DEEP : BURST + 2;
	if (create_ep(&sender, &attr) != DAT_SUCCESS) {
		attr.max_request_dtos = adapter.limits.max_dto_per_ep;
		ck_assert_int_lt(attr.max_request_dtos, VERY_DEEP);
		OK(create_ep(&sender, &attr));
	}
	struct pair pair = pair_of(sender, make_end());

	connect_pair(&pair);
	return pair;
}

/* The segments lie in `source` with a gap after each. They are overwritten after the post. */
static void post_small(const struct end *end, const struct shape *shape,
		       const struct buffer *source, DAT_RMR_TRIPLET remote, int seed)
{
	DAT_LMR_TRIPLET iov[MOST_SEGMENTS];
	uint8_t whole[SMALL];
	size_t size = remote.segment_length, done = 0;

	fill_pattern(whole, size, seed);
	for (int i = 0; i < shape->segments; i++) {
		size_t length = (size - done) / (shape->segments - i);

		iov[i] = buffer_segment(source, (size_t)i * 2 * SMALL, length);
		memcpy(source->bytes + (size_t)i * 2 * SMALL, whole + done, length);
		done += length;
	}
	if (shape->writes)
		OK(dat_ep_post_rdma_write(end->ep, shape->segments, iov, cookie_of(seed), &remote,
					  DAT_COMPLETION_DEFAULT_FLAG));
	else
		OK(dat_ep_post_send(end->ep, shape->segments, iov, cookie_of(seed),
				    DAT_COMPLETION_DEFAULT_FLAG));
	memset(source->bytes, 0, source->size);
}

static void post_receives(const struct end *end, const struct shape *shape,
			  const struct buffer *target)
{
	OK(dat_ep_post_recv(end->ep, 0, NULL, cookie_of(BURST), DAT_COMPLETION_DEFAULT_FLAG));
	for (size_t i = 0; i < BURST && !shape->writes; i++)
		OK(post_recv(end, buffer_segment(target, i * SMALL, SMALL), i));
}

/*
 * The small requests wait behind a send that has no receive yet. An iWARP device does not allow
 * that, so there only a long write delays them.
 */
TABLE_CASE(is_copied_during_the_post, shapes)
{
	const struct shape *shape = &shapes[row];
	struct pair pair = connect_for(shape);
	struct buffer large = make_buffer(MIB), source = make_buffer(PAGE),
		      target = make_buffer((size_t)BURST * SMALL);

	for (int first = 1; first < 3 * BURST; first += BURST) {
		if (is_iwarp_device())
			post_receives(&pair.passive, shape, &target);
		OK(post_write(&pair.active, buffer_segment(&large, 0, MIB / 2),
			      remote_part(&large, MIB / 2, MIB / 2), 0));
		OK(dat_ep_post_send(pair.active.ep, 0, NULL, cookie_of(0),
				    DAT_COMPLETION_DEFAULT_FLAG));
		for (size_t i = 0; i < BURST; i++)
			post_small(&pair.active, shape, &source,
				   remote_part(&target, i * SMALL, sizes[i]), first + (int)i);
		if (!is_iwarp_device())
			post_receives(&pair.passive, shape, &target);
		expect_done(pair.active.request, 0, MIB / 2);
		expect_done(pair.active.request, 0, 0);
		expect_done(pair.passive.recv, BURST, 0);
		for (size_t i = 0; i < BURST; i++) {
			expect_done(pair.active.request, first + i, sizes[i]);
			if (!shape->writes)
				expect_done(pair.passive.recv, i, sizes[i]);
		}
		pass_message(&pair.active, &pair.passive);
		for (size_t i = 0; i < BURST; i++)
			expect_pattern(target.bytes + i * SMALL, sizes[i], first + (int)i);
	}
}

/* Some devices keep a small message in its completion, and nobody has asked for that yet. */
CASE(is_placed_before_its_lmr_is_freed)
{
	need_placed_completions();
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(sizeof(uint64_t), 1),
		      target = make_buffer(source.size);

	OK(post_recv(&pair.passive, all_of(&target), 1));
	OK(post_send(&pair.active, all_of(&source), 2));
	expect_done(pair.active.request, 2, source.size);
	OK(dat_lmr_free(target.lmr));
	expect_pattern(target.bytes, target.size, 1);
	expect_done(pair.passive.recv, 1, target.size);
}
