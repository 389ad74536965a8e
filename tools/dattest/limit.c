/* The limit reported is a limit that works, and one more is refused. */
#define TOPIC "limit"
#include "fixture.h"

/* Stands for a limit so high that reaching it would take minutes or gigabytes. */
enum {
	MANY = 100,
	LONGEST_TRIED = 16 * MIB
};

CASE(evd_length)
{
	DAT_COUNT limit = adapter.limits.max_evd_qlen;
	DAT_EVD_HANDLE evd = make_sized_evd(DAT_EVD_DTO_FLAG, limit), other;

	ck_assert_int_ge(query_evd(evd).evd_qlen, limit);
	if (limit == INT_MAX)
		return;
	FAILS(dat_evd_create(adapter.ia, limit + 1, NULL, DAT_EVD_DTO_FLAG, &other),
	      DAT_INSUFFICIENT_RESOURCES);
	FAILS(dat_evd_resize(evd, limit + 1), DAT_INVALID_PARAMETER);
}

static const struct {
	const char *name;
	size_t in_ep, in_ia;
} ep_limits[] = {
#define EP_LIMIT(in_ep, in_ia)                                                     \
	{                                                                          \
#in_ep, offsetof(DAT_EP_ATTR, in_ep), offsetof(DAT_IA_ATTR, in_ia) \
	}
	EP_LIMIT(max_recv_dtos, max_dto_per_ep),
	EP_LIMIT(max_request_dtos, max_dto_per_ep),
	EP_LIMIT(max_recv_iov, max_iov_segments_per_dto),
	EP_LIMIT(max_request_iov, max_iov_segments_per_dto),
	EP_LIMIT(max_rdma_read_in, max_rdma_read_per_ep_in),
	EP_LIMIT(max_rdma_read_out, max_rdma_read_per_ep_out),
};

/*
 * An mlx5 reports the depth that works with the most segments, which is at most a quarter of its
 * ring of 32,768 blocks, and grants more with fewer. An mlx4 reports its true limit, near 16,384.
 */
static bool may_exceed_reported_depth(void)
{
	return is_vendor("Mellanox") && adapter.limits.max_dto_per_ep <= 32768 / 4;
}

TABLE_CASE(ep_attribute, ep_limits)
{
	DAT_COUNT limit = *(DAT_COUNT *)((char *)&adapter.limits + ep_limits[row].in_ia);
	DAT_EP_ATTR attr = usual_attr();
	DAT_COUNT *asked = (DAT_COUNT *)((char *)&attr + ep_limits[row].in_ep);
	struct end end = make_evds();

	*asked = limit;
	OK(create_ep(&end, &attr));

	struct pair pair = pair_of(end, make_end());

	connect_pair(&pair);
	exchange(&pair);
	*asked = limit + 1;
	if (ep_limits[row].in_ia != offsetof(DAT_IA_ATTR, max_dto_per_ep) ||
	    !may_exceed_reported_depth())
		FAILS(create_ep(&end, &attr), DAT_INVALID_PARAMETER);
	*asked = INT_MAX;
	FAILS(create_ep(&end, &attr), DAT_INVALID_PARAMETER);
	*asked = -1;
	FAILS(create_ep(&end, &attr), DAT_INVALID_PARAMETER);
}

CASE(every_ep_attribute_at_once)
{
	DAT_EP_ATTR attr = usual_attr();
	struct end end = make_evds(), other = make_evds();

	for (int i = 0; i < COUNT_OF(ep_limits); i++)
		*(DAT_COUNT *)((char *)&attr + ep_limits[i].in_ep) =
			*(DAT_COUNT *)((char *)&adapter.limits + ep_limits[i].in_ia);
	OK(create_ep(&end, &attr));

	struct pair pair = pair_of(end, make_end());

	connect_pair(&pair);
	exchange(&pair);
	attr.max_request_dtos++;
	FAILS(create_ep(&other, &attr), DAT_INVALID_PARAMETER);
}

CASE(the_adapter_allows_the_reads_of_one_ep)
{
	ck_assert_int_ge(adapter.limits.max_rdma_read_in, adapter.limits.max_rdma_read_per_ep_in);
	ck_assert_int_ge(adapter.limits.max_rdma_read_out, adapter.limits.max_rdma_read_per_ep_out);
}

static DAT_LMR_TRIPLET *cut_up(const struct buffer *buffer, int segments)
{
	DAT_LMR_TRIPLET *iov = (DAT_LMR_TRIPLET *)map_memory(segments * sizeof(*iov));
	size_t size = buffer->size / segments;

	for (int i = 0; i < segments; i++)
		iov[i] = buffer_segment(buffer, i * size, size);
	return iov;
}

static const struct {
	const char *name;
	size_t in_ia;
} segment_limits[] = {
	{ "send", offsetof(DAT_IA_ATTR, max_iov_segments_per_dto) },
	{ "write", offsetof(DAT_IA_ATTR, max_iov_segments_per_rdma_write) },
	{ "read", offsetof(DAT_IA_ATTR, max_iov_segments_per_rdma_read) },
};

TABLE_CASE(segments, segment_limits)
{
	DAT_COUNT limit = *(DAT_COUNT *)((char *)&adapter.limits + segment_limits[row].in_ia);
	DAT_EP_ATTR attr = usual_attr();

	ck_assert_int_ge(limit, 1);
	attr.max_recv_iov = attr.max_request_iov = adapter.limits.max_iov_segments_per_dto;

	struct pair pair = connected_pair_with(attr);
	struct buffer source = patterned_buffer((size_t)limit * 300, 1),
		      target = make_buffer(source.size);
	DAT_RMR_TRIPLET remote = remote_all(row == 1 ? &target : &source);

	if (row == 0) {
		OK(dat_ep_post_recv(pair.passive.ep, limit, cut_up(&target, limit), cookie_of(2),
				    0));
		OK(dat_ep_post_send(pair.active.ep, limit, cut_up(&source, limit), cookie_of(1),
				    0));
		expect_done(pair.passive.recv, 2, source.size);
	} else if (row == 1) {
		OK(dat_ep_post_rdma_write(pair.active.ep, limit, cut_up(&source, limit),
					  cookie_of(1), &remote, 0));
	} else {
		OK(dat_ep_post_rdma_read(pair.active.ep, limit, cut_up(&target, limit),
					 cookie_of(1), &remote, 0));
	}
	expect_done(pair.active.request, 1, source.size);
	REFUSED(dat_ep_post_send(pair.active.ep, attr.max_request_iov + 1,
				 cut_up(&source, attr.max_request_iov + 1), cookie_of(3), 0));
	exchange(&pair);
	expect_pattern(target.bytes, target.size, 1);
}

CASE(reads_in_flight)
{
	DAT_EP_ATTR attr = usual_attr();
	int reads = (int)MIN(adapter.limits.max_rdma_read_per_ep_in,
			     adapter.limits.max_rdma_read_per_ep_out);

	attr.max_rdma_read_in = attr.max_rdma_read_out = attr.max_request_dtos = reads;

	struct pair pair = pair_of(make_evds(), make_end_with(attr));
	struct buffer source = patterned_buffer(PAGE, 1),
		      target = make_buffer((size_t)reads * PAGE);

	pair.active.request = make_sized_evd(DAT_EVD_DTO_FLAG, reads);
	OK(create_ep(&pair.active, &attr));
	connect_pair(&pair);
	for (size_t i = 0; i < (size_t)reads; i++)
		OK(post_read(&pair.active, buffer_segment(&target, i * PAGE, PAGE),
			     remote_all(&source), i));
	for (size_t i = 0; i < (size_t)reads; i++) {
		expect_done(pair.active.request, i, PAGE);
		expect_pattern(target.bytes + i * PAGE, PAGE, 1);
	}
}

CASE(message_size_up_to_16_mib)
{
	size_t size = MIN(MIN(adapter.limits.max_message_size, adapter.limits.max_rdma_size),
			  LONGEST_TRIED);
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(size, 1), target = make_buffer(size);

	ck_assert_uint_ge(adapter.limits.max_lmr_block_size, size);
	OK(post_recv(&pair.passive, all_of(&target), 1));
	OK(post_send(&pair.active, all_of(&source), 2));
	expect_done(pair.passive.recv, 1, size);
	ck_assert(memcmp(source.bytes, target.bytes, size) == 0);
}

CASE(srq_depth)
{
	DAT_SRQ_ATTR attr = { adapter.limits.max_recv_per_srq + 1, 1, DAT_SRQ_LW_DEFAULT };
	DAT_SRQ_HANDLE srq = make_srq(adapter.limits.max_recv_per_srq), other;

	ck_assert_int_ge(adapter.limits.max_ep_per_srq, 1);
	REFUSED(dat_srq_create(adapter.ia, adapter.pz, &attr, &other));
	REFUSED(dat_srq_resize(srq, attr.max_recv_dtos));
}

static const struct {
	const char *name;
	DAT_HANDLE_TYPE type;
	size_t in_ia;
} object_limits[] = {
	{ "evds", DAT_HANDLE_TYPE_EVD, offsetof(DAT_IA_ATTR, max_evds) },
	{ "eps", DAT_HANDLE_TYPE_EP, offsetof(DAT_IA_ATTR, max_eps) },
	{ "lmrs", DAT_HANDLE_TYPE_LMR, offsetof(DAT_IA_ATTR, max_lmrs) },
	{ "pzs", DAT_HANDLE_TYPE_PZ, offsetof(DAT_IA_ATTR, max_pzs) },
	{ "rmrs", DAT_HANDLE_TYPE_RMR, offsetof(DAT_IA_ATTR, max_rmrs) },
	{ "srqs", DAT_HANDLE_TYPE_SRQ, offsetof(DAT_IA_ATTR, max_srqs) },
};

/* Other processes share these limits of the device, so the case stays below them. */
TABLE_CASE(up_to_100, object_limits)
{
	DAT_COUNT limit = *(DAT_COUNT *)((char *)&adapter.limits + object_limits[row].in_ia);

	make_object(object_limits[row].type);
	ck_assert_int_ge(limit, 1);
	for (long made = 1; made < MIN(limit / 2, MANY); made++)
		make_object(object_limits[row].type);
}
